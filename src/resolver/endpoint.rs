//! The result of a client's resolver, before it is classified against the config.

use super::address::{Address, Url, decode_percent};
use super::{Connection, TargetClass, TargetKind};
use crate::model::value::has_placeholder;

/// The `Namespace` parameter that `--all-namespaces` produces.
pub const ALL_NAMESPACES: &str = "*";
pub const AMBIGUOUS_URL: &str = "the URL can be read in more than one way";
pub const REROUTING_OPTION: &str = "an option could change the endpoint";

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub kind: TargetKind,
    pub name: String,
    /// The origin of the endpoint, such as a config file, if it is not the command line.
    pub source: Option<String>,
    /// The class that applies if nothing guards the endpoint.
    pub class: TargetClass,
    pub labels: Vec<Label>,
    /// Whether the user's ssh, kube or cloud config names the endpoint.
    pub is_user_configured: bool,
    /// The reason that the endpoint cannot be `Verified`.
    pub unverified_reason: Option<&'static str>,
    pub connection: Option<Connection>,
}

/// An identifier of the endpoint, and its relation to the endpoint.
#[derive(Clone, Debug)]
pub struct Label {
    pub identifier: Identifier,
    pub relation: LabelRelation,
}

#[derive(Clone, Debug)]
pub enum Identifier {
    Host(Address),
    Database {
        address: Address,
        name: String,
    },
    Context {
        name: String,
        namespace: String,
    },
    Account(String),
    /// An app, stage, directory or file.
    Name(String),
    /// The variable that holds the target.
    Variable(String),
    /// A possible name of a configured environment.
    Environment(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelRelation {
    /// The label identifies what the client contacts, so it can guard, unguard or verify the endpoint.
    Exact,
    /// The label can only guard the endpoint.
    Alias,
    /// The label is another context on the same cluster. It guards only if a guarded environment lists it and
    /// no unguarded environment lists the endpoint.
    SameCluster,
}

impl Endpoint {
    pub fn new(kind: TargetKind, name: impl Into<String>, class: TargetClass) -> Self {
        Self {
            kind,
            name: name.into(),
            source: None,
            class,
            labels: Vec::new(),
            is_user_configured: false,
            unverified_reason: None,
            connection: None,
        }
    }

    pub fn from_address(kind: TargetKind, address: Address) -> Self {
        let class = if address.is_local() {
            TargetClass::Local
        } else if has_placeholder(&address.host) {
            TargetClass::Unresolved
        } else {
            TargetClass::Remote
        };
        let mut endpoint = Self::new(kind, address.to_string(), class);
        endpoint.add_label(LabelRelation::Exact, Identifier::Host(address));
        endpoint
    }

    pub fn from_url(kind: TargetKind, text: &str) -> Self {
        let url = Url::parse(text);
        let mut endpoint = Self::from_address(kind, Address::parse(&decode_percent(url.hosts)));
        endpoint.mark_unverified_if(url.is_ambiguous, AMBIGUOUS_URL);
        endpoint
    }

    pub fn add_label(&mut self, relation: LabelRelation, identifier: Identifier) {
        self.labels.push(Label { identifier, relation });
    }

    pub fn add_name(&mut self, name: impl Into<String>) {
        self.add_label(LabelRelation::Alias, Identifier::Name(name.into()));
    }

    pub fn add_names<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        for name in names {
            self.add_name(name);
        }
    }

    /// Adds the labels of `other` as aliases, so that whatever guards `other` also guards this endpoint.
    pub fn inherit_labels(&mut self, other: Self) {
        for label in other.labels {
            self.add_label(LabelRelation::Alias, label.identifier);
        }
    }

    /// Prevents the class `Verified`. Only the first `reason` is kept.
    pub fn mark_unverified(&mut self, reason: &'static str) {
        self.unverified_reason.get_or_insert(reason);
    }

    pub fn mark_unverified_if(&mut self, condition: bool, reason: &'static str) {
        if condition {
            self.mark_unverified(reason);
        }
    }

    /// Marks the endpoint `Unresolved` if there is an `error`, since the client may accept a config file that
    /// tagout cannot read.
    pub fn mark_unresolved_on_error(&mut self, error: Option<&String>) {
        if let Some(error) = error {
            self.class = TargetClass::Unresolved;
            self.source = Some(error.clone());
            self.unverified_reason = Some("the client's config cannot be read");
        }
    }

    /// Lowers `Unresolved` to `Remote`, for clients whose unresolved targets do not ask.
    pub fn cap_class_at_remote(self) -> Self {
        Self { class: self.class.min(TargetClass::Remote), ..self }
    }

    pub fn get_address(&self) -> Option<&Address> {
        self.labels.iter().find_map(|label| match &label.identifier {
            Identifier::Host(address) if label.relation == LabelRelation::Exact => Some(address),
            _ => None,
        })
    }
}
