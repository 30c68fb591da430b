//! Assigns a `TargetClass` to an endpoint: whether it is guarded, and whether it is verified.

use std::collections::BTreeSet;

use super::address::{Address, is_loopback, is_plain_name};
use super::context::ResolveContext;
use super::endpoint::{Endpoint, Identifier, Label, LabelRelation};
use super::environment_match::{MatchStrength, match_environment};
use super::ssh::aliases::{add_aliases, may_have_aliases};
use super::{Target, TargetClass, TargetKind, has_production_word};
use crate::catalog::{Client, TargetParameter};
use crate::config::{Config, Environment};
use crate::model::value::SymbolicString;
use crate::util::printable::is_plain_line;

/// Classifies each of `endpoints`, and merges the results into the strictest target.
pub fn classify_endpoints(context: &ResolveContext, endpoints: Vec<Endpoint>) -> Target {
    let classify_local =
        || classify_endpoint(context, Endpoint::new(TargetKind::Service, "this machine", TargetClass::Local));
    endpoints
        .into_iter()
        .map(|endpoint| classify_endpoint(context, endpoint))
        .reduce(Target::merge_stricter)
        .unwrap_or_else(classify_local)
}

impl Target {
    /// Merges two targets into the stricter class. The result is `Verified` only if both are.
    pub(crate) fn merge_stricter(self, other: Self) -> Self {
        let guarded = [&self, &other].into_iter().filter(|target| target.class.is_guarded());
        let names: BTreeSet<String> = guarded.flat_map(|target| &target.environments).cloned().collect();
        let (is_local, is_same_class) = (self.is_local && other.is_local, self.class == other.class);
        let loopback_port = self.loopback_port.or(other.loopback_port);
        let (mut stricter, laxer) = if other.class > self.class { (other, self) } else { (self, other) };
        stricter.add_guarded_parts(&laxer);
        let class = if stricter.class == TargetClass::Verified && !is_same_class {
            TargetClass::Guarded
        } else {
            stricter.class
        };
        Self {
            class,
            is_local,
            loopback_port,
            connection: None,
            environments: if names.is_empty() { stricter.environments } else { Vec::from_iter(names) },
            ..stricter
        }
    }
}

fn classify_endpoint(context: &ResolveContext, mut endpoint: Endpoint) -> Target {
    context.add_shared_labels(&mut endpoint);
    let mut matches = find_environment_matches(context.config, &endpoint);
    // Aliases cannot change a guarded and verified match, so the ssh config is not read for it. Under a managed policy
    // they can, unless the match is managed.
    let is_final = |matched: &EnvironmentMatch| {
        matched.verifies_target()
            && matched.environment.guarded
            && (matched.environment.is_managed || context.config.managed.is_none())
    };
    if !matches.iter().any(is_final) && may_have_aliases(context, &endpoint) {
        add_aliases(context, &mut endpoint);
        matches = find_environment_matches(context.config, &endpoint);
    }
    // A managed environment that guards `endpoint` takes precedence over the environments of all other layers.
    let managed_matches =
        Vec::from_iter(matches.iter().copied().filter(|matched| matched.environment.is_managed));
    let classification = match (!managed_matches.is_empty())
        .then(|| find_classification_reason(&endpoint, &managed_matches))
    {
        Some(managed @ ClassificationReason::Listed(Environment { guarded: true, .. })) => managed,
        _ => find_classification_reason(&endpoint, &matches),
    };
    let environment =
        if let ClassificationReason::Listed(environment) = classification { Some(environment) } else { None };
    let is_trusted = environment.is_none_or(|environment| environment.trusted);
    let classify_guarded = |reason| match find_unverified_reason(&endpoint, &matches, is_trusted) {
        Some(cause) => (TargetClass::Guarded, format!("{reason}; not vouched for, as {cause}")),
        None => (TargetClass::Verified, reason),
    };
    let (class, reason) = match classification {
        ClassificationReason::Listed(Environment { guarded: false, name, .. }) => {
            (TargetClass::Unguarded, format!("listed as unguarded in environment {name}"))
        }
        ClassificationReason::Listed(Environment { name, .. }) => {
            classify_guarded(format!("listed in environment {name}"))
        }
        // A URL or a JSON document may contain a password, so `name` is not quoted.
        ClassificationReason::ProductionWord(name) if name.contains(['@', '{']) => {
            classify_guarded("an argument has a production word".to_owned())
        }
        ClassificationReason::ProductionWord(name) => {
            classify_guarded(format!("`{name}` has a production word"))
        }
        ClassificationReason::None => (endpoint.class, describe_unguarded_class(endpoint.class).to_owned()),
    };
    let source = endpoint.source.as_ref().map(|source| [source, "; "].concat()).unwrap_or_default();
    let name = match find_guarding_name(context, &endpoint, classification, &matches) {
        // The client may not use its default endpoint at all, as `argocd` does not use the kube context.
        Some(name) if endpoint.source.is_some() => name.to_owned(),
        Some(name) => format!("{name} ({})", endpoint.name),
        None => endpoint.name.clone(),
    };
    // Table statistics connect before approval, so only to an endpoint that the user has configured.
    let may_connect = class != TargetClass::Guarded
        && endpoint.unverified_reason.is_none()
        && !context.request.has_remote_filesystem;
    let loopback_port = find_loopback_port(context, &endpoint);
    Target {
        kind: endpoint.kind,
        name: format_single_line(name),
        resolution: format_single_line(source + &reason),
        class,
        is_local: endpoint.class <= TargetClass::Local
            || (environment.is_none() && is_sibling_container(context, &endpoint)),
        loopback_port,
        environments: Vec::from_iter(environment.map(|environment| environment.name.clone())),
        guarded_parts: Vec::new(),
        connection: endpoint.connection.filter(|_| may_connect),
    }
}

fn find_loopback_port(context: &ResolveContext, endpoint: &Endpoint) -> Option<u16> {
    // Without a host, the PostgreSQL and MySQL clients use a Unix socket, and the others use TCP.
    let defaults_to_tcp = !matches!(context.request.client, Client::Postgres | Client::Mysql);
    let address = endpoint.get_address()?;
    let is_tcp = is_loopback(&address.host) || (address.host.is_empty() && defaults_to_tcp);
    address.port.as_ref().filter(|_| is_tcp)?.parse().ok()
}

/// Returns the name of an app or release that is the only reason to guard `endpoint`, unless the endpoint's own name
/// shows it.
fn find_guarding_name<'a>(
    context: &ResolveContext,
    endpoint: &Endpoint,
    classification: ClassificationReason<'a>,
    matches: &[EnvironmentMatch<'a>],
) -> Option<&'a str> {
    let name = match classification {
        ClassificationReason::ProductionWord(name) => name,
        // The endpoint's own labels precede the shared ones.
        ClassificationReason::Listed(Environment { guarded: true, .. }) => {
            match &matches.iter().find(|matched| matched.environment.guarded)?.label.identifier {
                Identifier::Name(name) => name,
                _ => return None,
            }
        }
        _ => return None,
    };
    let is_argument = context.get_parameters(TargetParameter::Name).any(|argument| argument == name);
    (is_argument && is_plain_name(name) && !endpoint.name.contains(name)).then_some(name)
}

/// Whether `endpoint` is a container on the client's machine, such as `db` in `ssh prod psql -h db`.
fn is_sibling_container(context: &ResolveContext, endpoint: &Endpoint) -> bool {
    let is_service =
        |host: &str| is_plain_name(host) && !host.contains(['.', ':']) && !has_production_word(host);
    context.request.has_remote_filesystem
        && endpoint.kind == TargetKind::Database
        && endpoint.unverified_reason.is_none()
        && endpoint.get_address().is_some_and(|address| is_service(&address.host))
}

#[derive(Clone, Copy)]
struct EnvironmentMatch<'a> {
    environment: &'a Environment,
    label: &'a Label,
    strength: MatchStrength,
}

impl EnvironmentMatch<'_> {
    fn verifies_target(&self) -> bool {
        self.environment.trusted
            && self.label.relation == LabelRelation::Exact
            && self.strength == MatchStrength::Strong
    }
}

/// The evidence that determines an endpoint's class.
#[derive(Clone, Copy)]
enum ClassificationReason<'a> {
    Listed(&'a Environment),
    ProductionWord(&'a str),
    None,
}

fn find_environment_matches<'a>(config: &'a Config, endpoint: &'a Endpoint) -> Vec<EnvironmentMatch<'a>> {
    let match_labels = |environment: &'a Environment| {
        let match_label = move |label: &'a Label| {
            Some(EnvironmentMatch {
                environment,
                label,
                strength: match_environment(environment, &label.identifier)?,
            })
        };
        endpoint.labels.iter().filter_map(match_label)
    };
    config.environments.iter().flat_map(match_labels).collect()
}

/// Considers untrusted environments only if no trusted environment or production word guards `endpoint`.
fn find_classification_reason<'a>(
    endpoint: &'a Endpoint,
    matches: &[EnvironmentMatch<'a>],
) -> ClassificationReason<'a> {
    let trusted: Vec<EnvironmentMatch> =
        matches.iter().copied().filter(|matched| matched.environment.trusted).collect();
    match find_reason_in_matches(endpoint, &trusted) {
        guarding @ (ClassificationReason::ProductionWord(_)
        | ClassificationReason::Listed(Environment { guarded: true, .. })) => guarding,
        _ => find_reason_in_matches(endpoint, matches),
    }
}

/// In order of precedence: a guarded environment, an unguarded environment, a production word.
fn find_reason_in_matches<'a>(
    endpoint: &'a Endpoint,
    matches: &[EnvironmentMatch<'a>],
) -> ClassificationReason<'a> {
    let find_production_labels =
        || endpoint.labels.iter().filter_map(|label| Some((label, find_production_name(label)?)));
    let host_has_word =
        find_production_labels().any(|(label, _)| matches!(label.identifier, Identifier::Host(_)));
    let is_unguarding = |matched: &&EnvironmentMatch| {
        // A match on the database name alone does not identify the server.
        let is_sufficient = match matched.label.identifier {
            Identifier::Database { .. } if matched.strength == MatchStrength::Weak => {
                !host_has_word && endpoint.class != TargetClass::Unresolved
            }
            _ => matched.strength > MatchStrength::Possible,
        };
        !matched.environment.guarded && matched.label.relation == LabelRelation::Exact && is_sufficient
    };
    let unguarded = matches.iter().find(is_unguarding);
    let is_guarding = |matched: &&EnvironmentMatch| {
        matched.environment.guarded
            && (matched.label.relation != LabelRelation::SameCluster || unguarded.is_none())
    };
    let is_exact = |matched: &&EnvironmentMatch| matched.label.relation == LabelRelation::Exact;
    match matches.iter().rev().filter(is_guarding).max_by_key(is_exact).or(unguarded) {
        Some(matched) => ClassificationReason::Listed(matched.environment),
        None => find_production_labels()
            .next()
            .map_or(ClassificationReason::None, |(_, name)| ClassificationReason::ProductionWord(name)),
    }
}

fn find_production_name(label: &Label) -> Option<&str> {
    let names = match &label.identifier {
        _ if label.relation == LabelRelation::SameCluster => return None,
        Identifier::Host(address) => [&address.host, ""],
        Identifier::Context { name, namespace } => [name.as_str(), namespace],
        Identifier::Database { name, .. }
        | Identifier::Account(name)
        | Identifier::Name(name)
        | Identifier::Variable(name)
        | Identifier::Environment(name) => [name, ""],
    };
    names.into_iter().find(|name| has_production_word(name))
}

/// Whether the jump host `endpoint` has an unqualified name or is named in the user's config.
pub fn is_known_jump_host(context: &ResolveContext, endpoint: &Endpoint) -> bool {
    let is_short = endpoint.get_address().is_some_and(|address| !address.host.contains(['.', ':']));
    endpoint.unverified_reason.is_none()
        && (is_short || is_user_configured(endpoint, &find_environment_matches(context.config, endpoint)))
}

fn is_user_configured(endpoint: &Endpoint, matches: &[EnvironmentMatch]) -> bool {
    let is_short_name = |label: &Label| match &label.identifier {
        Identifier::Host(Address { host, .. }) if label.relation == LabelRelation::Exact => {
            is_plain_name(host) && !host.contains('.') && has_production_word(host)
        }
        _ => false,
    };
    endpoint.is_user_configured
        || matches.iter().any(EnvironmentMatch::verifies_target)
        || endpoint.labels.iter().any(is_short_name)
}

/// Returns the reason that a guarded `endpoint` is not `Verified`, if any.
fn find_unverified_reason(
    endpoint: &Endpoint,
    matches: &[EnvironmentMatch],
    is_trusted: bool,
) -> Option<&'static str> {
    let conditions = [
        (!is_trusted, "only an untrusted list guards it"),
        (endpoint.class == TargetClass::Unresolved, "part of it is unknown"),
        (!is_user_configured(endpoint, matches), "no config of yours names it"),
    ];
    endpoint.unverified_reason.or(conditions.into_iter().find_map(|(is_met, cause)| is_met.then_some(cause)))
}

fn describe_unguarded_class(class: TargetClass) -> &'static str {
    match class {
        TargetClass::Ephemeral => "an ephemeral database",
        TargetClass::Local => "on the machine where the command runs",
        TargetClass::Unresolved => "unknown until run time",
        _ => "nothing guards it",
    }
}

fn format_single_line(text: String) -> String {
    if is_plain_line(&text) {
        text
    } else {
        SymbolicString::from(text.replace(char::is_control, " ")).to_string()
    }
}
