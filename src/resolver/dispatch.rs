//! Dispatches each request to the resolver of its client.

use super::context::{ConfigCache, ResolveContext};
use super::database::{mysql, postgres, sqlite};
use super::endpoint::{Endpoint, LabelRelation};
use super::overlay::{TrackedCache, WrittenFiles};
use super::{
    ResolveRequest, Target, TargetClass, TargetKind, ansible, classify, cloud, database, docker, framework,
    kube, service, ssh, stack,
};
use crate::catalog::Client;
use crate::config::Config;
use crate::host::Host;
use crate::model::value::SymbolicString;

/// Resolves the targets of one call, and caches the parsed config files.
pub struct Resolver<'a> {
    host: &'a dyn Host,
    config: &'a Config,
    cache: ConfigCache,
    /// Replaces `cache` once the call has written a file.
    tracked_cache: TrackedCache,
}

impl<'a> Resolver<'a> {
    pub fn new(host: &'a dyn Host, config: &'a Config) -> Self {
        Self { host, config, cache: ConfigCache::default(), tracked_cache: TrackedCache::default() }
    }

    /// `written_files` is `None` if the call has written no file that the client could read.
    pub fn resolve(&self, request: &ResolveRequest, written_files: Option<&dyn WrittenFiles>) -> Target {
        self.resolve_with(request, written_files, resolve_client)
    }

    fn resolve_with(
        &self,
        request: &ResolveRequest,
        written_files: Option<&dyn WrittenFiles>,
        resolve: impl Fn(&ResolveContext) -> Target,
    ) -> Target {
        let resolve_on = |host: &dyn Host, cache: &ConfigCache| {
            resolve(&ResolveContext::new(request, host, self.config, cache))
        };
        match written_files {
            Some(files) => self.tracked_cache.resolve(self.host, files, resolve_on),
            None => resolve_on(self.host, &self.cache),
        }
    }

    /// Resolves a `name` of unknown kind: a host, `user@host`, URL, environment, account or context.
    pub fn resolve_name(&self, name: &str) -> Target {
        self.resolve_names(&[name])
    }

    /// Like `resolve_name`, but also considers `written_files`, as `resolve` does.
    pub fn resolve_name_after_writes(&self, name: &str, written_files: Option<&dyn WrittenFiles>) -> Target {
        self.with_default_request(|request| {
            self.resolve_with(request, written_files, |context| classify_names(context, &[name]))
        })
    }

    /// Returns the strictest target of `names`, which is `Verified` only if they all are.
    pub fn resolve_names(&self, names: &[&str]) -> Target {
        self.with_default_context(|context| classify_names(context, names))
    }

    pub(super) fn with_default_context<T>(&self, callback: impl FnOnce(&ResolveContext) -> T) -> T {
        self.with_default_request(|request| {
            callback(&ResolveContext::new(request, self.host, self.config, &self.cache))
        })
    }

    fn with_default_request<T>(&self, callback: impl FnOnce(&ResolveRequest) -> T) -> T {
        callback(&ResolveRequest {
            client: Client::Platform,
            parameters: &[],
            get_variable: &|name| self.host.get_variable(name).map(SymbolicString::from),
            variable_parameters: &[],
            env_files: &[],
            cwd: None,
            has_remote_filesystem: false,
        })
    }
}

fn classify_names(context: &ResolveContext, names: &[&str]) -> Target {
    let endpoints = names.iter().flat_map(|name| service::resolve_name(context, name.trim()));
    classify::classify_endpoints(context, endpoints.collect())
}

fn resolve_client(context: &ResolveContext) -> Target {
    let target = classify_client_endpoints(context, resolve_endpoints(context));
    // Finding a cluster's account costs a YAML parse, so it is skipped when the cluster itself is listed or named.
    if context.request.client != Client::Kube
        || !matches!(target.class, TargetClass::Local | TargetClass::Remote)
    {
        return target;
    }
    let identifiers = kube::list_indirect_identifiers(context);
    if identifiers.is_empty() {
        return target;
    }
    let mut endpoints = resolve_endpoints(context);
    for endpoint in &mut endpoints {
        identifiers
            .iter()
            .for_each(|identifier| endpoint.add_label(LabelRelation::Alias, identifier.clone()));
    }
    classify_client_endpoints(context, endpoints)
}

fn resolve_endpoints(context: &ResolveContext) -> Vec<Endpoint> {
    match context.request.client {
        Client::Ssh => ssh::resolve_endpoints(context),
        Client::Postgres => postgres::resolve_endpoints(context),
        Client::Mysql => mysql::resolve_endpoints(context),
        Client::Sqlite => sqlite::resolve_endpoints(context),
        Client::Redis => database::resolve_redis(context),
        Client::Mongo => database::resolve_mongo(context),
        Client::Kube => kube::resolve_endpoints(context),
        Client::Docker => docker::resolve_endpoints(context),
        Client::Http => service::resolve_http(context),
        Client::Aws => vec![cloud::resolve_aws(context)],
        Client::Gcloud => vec![cloud::resolve_gcloud(context)],
        Client::Azure => vec![cloud::resolve_azure(context)],
        Client::Terraform => vec![stack::resolve_terraform(context)],
        Client::Pulumi => vec![stack::resolve_pulumi(context)],
        Client::Ansible => ansible::resolve_endpoints(context),
        Client::Framework => framework::resolve_endpoints(context),
        Client::Platform => service::resolve_platform(context),
        Client::None => Vec::new(),
    }
}

/// Classifies `endpoints`, which are unresolved if a config file of their client could not be read.
fn classify_client_endpoints(context: &ResolveContext, mut endpoints: Vec<Endpoint>) -> Target {
    if let Some(error) = context.error.get() {
        if endpoints.is_empty() {
            endpoints.push(Endpoint::new(
                TargetKind::Service,
                "the client's own target",
                TargetClass::Unresolved,
            ));
        }
        endpoints.iter_mut().for_each(|endpoint| endpoint.mark_unresolved_on_error(Some(error)));
    }
    classify::classify_endpoints(context, endpoints)
}
