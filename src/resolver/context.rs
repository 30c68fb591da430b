//! A `ResolveRequest` with the lookups that every client's resolver needs.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use super::address::{Address, Url, split_port};
use super::endpoint::{Endpoint, Identifier, LabelRelation};
use super::has_production_word;
use super::kube::config::Kubeconfig;
use super::request::ResolveRequest;
use super::ssh::config::SshConfig;
use crate::catalog::TargetParameter;
use crate::config::Config;
use crate::host::Host;
use crate::model::value::SymbolicString;
use crate::util::lists::clients;

/// The client config files that can be large, each cache at most once per call.
#[derive(Default)]
pub(super) struct ConfigCache {
    pub user_ssh_config: OnceCell<SshConfig>,
    pub system_ssh_config: OnceCell<SshConfig>,
    pub kubeconfigs: RefCell<BTreeMap<PathBuf, Rc<Kubeconfig>>>,
}

pub struct ResolveContext<'a> {
    pub request: &'a ResolveRequest<'a>,
    pub host: &'a dyn Host,
    pub config: &'a Config,
    pub(super) cache: &'a ConfigCache,
    production_variable: OnceCell<String>,
    /// The first error from a file that was treated as empty.
    pub error: OnceCell<String>,
}

impl<'a> ResolveContext<'a> {
    pub(super) fn new(
        request: &'a ResolveRequest<'a>,
        host: &'a dyn Host,
        config: &'a Config,
        cache: &'a ConfigCache,
    ) -> Self {
        let context = Self {
            request,
            host,
            config,
            cache,
            production_variable: OnceCell::new(),
            error: OnceCell::new(),
        };
        let identifies_target = |parameter| {
            !matches!(
                parameter,
                TargetParameter::User
                    | TargetParameter::Password
                    | TargetParameter::Jump
                    | TargetParameter::Option
            )
        };
        for (_, value) in request.parameters.iter().filter(|(parameter, _)| identifies_target(*parameter)) {
            context.record_origin(value);
        }
        context
    }

    pub fn get_parameters(
        &self,
        kind: TargetParameter,
    ) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
        self.request
            .parameters
            .iter()
            .filter(move |(parameter, _)| *parameter == kind)
            .map(|(_, value)| value.text.as_str())
    }

    pub fn get_last_parameter(&self, kind: TargetParameter) -> Option<&'a str> {
        self.get_parameters(kind).next_back().filter(|text| !text.is_empty())
    }

    pub fn has_parameter(&self, kind: TargetParameter) -> bool {
        self.get_parameters(kind).next().is_some()
    }

    /// Yields the file names of the `Config` parameters, without their directories.
    pub fn get_config_file_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.get_parameters(TargetParameter::Config).filter_map(|file| file.rsplit('/').next())
    }

    /// Returns a non-empty variable that selects the target, and records its origin for `add_shared_labels`.
    pub fn get_target_variable(&self, name: &str) -> Option<String> {
        let value = (self.request.get_variable)(name).filter(|value| !value.text.is_empty())?;
        self.record_origin(&value);
        Some(value.text)
    }

    /// Returns a non-empty variable that does not select the target, such as a password.
    pub fn get_variable(&self, name: &str) -> Option<String> {
        (self.request.get_variable)(name).map(|value| value.text).filter(|text| !text.is_empty())
    }

    /// Returns the last parameter of `kind`, or else the first of `variables` that is set.
    pub fn get_setting(&self, kind: TargetParameter, variables: &[&str]) -> Option<String> {
        self.get_last_parameter(kind)
            .map(str::to_owned)
            .or_else(|| variables.iter().find_map(|name| self.get_target_variable(name)))
    }

    /// Whether the call gave any of `names` a value that differs from the user's environment.
    pub fn overrides_any_variable(&self, names: &[&str]) -> bool {
        let is_set = |name: &&str| {
            self.get_variable(name).is_some_and(|value| Some(value) != self.host.get_variable(name))
        };
        names.iter().any(is_set)
    }

    fn record_origin(&self, value: &SymbolicString) {
        if let Some(name) = &value.production_variable {
            self.production_variable.get_or_init(|| name.to_string());
        }
    }

    /// Adds the labels that apply to every client: the `Name` parameters, and the name of a production
    /// variable that supplied the target.
    pub fn add_shared_labels(&self, endpoint: &mut Endpoint) {
        for name in self.get_parameters(TargetParameter::Name) {
            // In `-e 'env=prod prod_count=2 password=x'`, only the values `prod` and `2` become labels.
            let may_name_target = |key: &str| !clients::SECRET_KEYS.matches(&key.to_lowercase());
            let pairs = name.split_whitespace().filter_map(|word| word.split_once('='));
            endpoint.add_names(pairs.filter(|(key, _)| may_name_target(key)).map(|(_, value)| value));
            // An AWS filter, such as `Key=tag:Env,Values=prod`.
            endpoint.add_names(name.split_once(",Values=").map(|(_, values)| values));
            if !name.contains('=') {
                endpoint.add_name(name);
            }
        }
        // An `Address` is in lowercase, which hides the word boundary in `appProduction`.
        let servers =
            [TargetParameter::Host, TargetParameter::Database].map(|kind| self.get_parameters(kind));
        for text in servers.into_iter().flatten().filter(|text| has_production_word(text)) {
            let (host, _) = split_port(Url::parse(text).hosts);
            let is_own_host =
                |address: &Address| address.host != host && address.host.eq_ignore_ascii_case(host);
            if endpoint.get_address().is_some_and(is_own_host) {
                endpoint.add_name(host);
            }
        }
        if let Some(name) = self.production_variable.get() {
            endpoint.add_label(LabelRelation::Alias, Identifier::Variable(name.clone()));
        }
    }
}
