//! The cluster and namespace that kubectl would use.

mod account;
pub(super) mod config;

use std::path::Path;
use std::rc::Rc;

use account::ClusterOrigin;
use config::{Kubeconfig, KubeconfigEntry};

use super::address::{Address, Url};
use super::context::ResolveContext;
use super::endpoint::{ALL_NAMESPACES, Endpoint, Identifier, LabelRelation};
use super::{DiscoveredTarget, TargetClass, TargetKind};
use crate::catalog::TargetParameter;
use crate::model::value::has_placeholder;

const DEFAULT_NAMESPACE: &str = "default";

/// The files of `KUBECONFIG`. The first file that sets a value takes precedence.
#[derive(Default)]
struct KubeconfigSet {
    configs: Vec<Rc<Kubeconfig>>,
    /// The file name, if the command specifies exactly one file.
    explicit_file_name: Option<String>,
    /// Whether any file is not the user's own. A kubeconfig can run a program.
    has_untrusted_file: bool,
    error: Option<String>,
}

#[inline(never)]
pub fn resolve_endpoints(context: &ResolveContext) -> Vec<Endpoint> {
    let files = KubeconfigSet::read(context);
    let name = files.find_context_name(context);
    let kube_context = name.and_then(|name| files.contexts().find(|kube_context| kube_context.name == name));
    let context_namespace = kube_context
        .and_then(|kube_context| kube_context.fields.namespace.as_deref())
        .filter(|name| !name.is_empty());
    let namespace = context.get_last_parameter(TargetParameter::Namespace).or(context_namespace);
    let cluster = context
        .get_last_parameter(TargetParameter::Cluster)
        .or_else(|| kube_context?.fields.cluster.as_deref());
    let server = context.get_last_parameter(TargetParameter::Host).or_else(|| files.find_server(cluster?));
    let is_redirected =
        context.has_parameter(TargetParameter::Cluster) || context.has_parameter(TargetParameter::Host);

    let mut endpoint = match (server, name.or(cluster)) {
        (Some(server), _) => Endpoint::from_url(TargetKind::Cluster, server),
        (None, Some(_)) => Endpoint::new(TargetKind::Cluster, "", TargetClass::Remote),
        (None, None) => Endpoint::new(TargetKind::Cluster, "", TargetClass::Local),
    };
    endpoint.name = format_name(name, namespace, &endpoint);
    endpoint.source = name
        .filter(|_| !context.has_parameter(TargetParameter::Context))
        .map(|name| format!("the current context is {name}"));
    let namespace = namespace.unwrap_or(DEFAULT_NAMESPACE);
    let identifier =
        Identifier::Context { name: name.unwrap_or_default().to_owned(), namespace: namespace.to_owned() };
    endpoint.add_label(if is_redirected { LabelRelation::Alias } else { LabelRelation::Exact }, identifier);
    endpoint.add_names(files.explicit_file_name.as_deref().into_iter().chain(cluster));
    if let Some(server) = server {
        files.add_other_contexts(server, namespace, &mut endpoint);
    }
    endpoint.mark_unverified_if(files.has_untrusted_file, "the command chooses a kubeconfig outside ~/.kube");
    let could_be_production = has_placeholder(namespace) && endpoint.class == TargetClass::Remote;
    if could_be_production || name.into_iter().chain(cluster).any(has_placeholder) {
        endpoint.class = TargetClass::Unresolved;
    }
    endpoint.mark_unresolved_on_error(files.error.as_ref());
    vec![endpoint]
}

/// Returns the identifiers that guard a cluster which no list and no production word applies to: its account, and the
/// contexts that a cluster name such as that of `tsh kube login NAME` refers to.
#[inline(never)]
pub fn list_indirect_identifiers(context: &ResolveContext) -> Vec<Identifier> {
    let files = KubeconfigSet::read(context);
    let Some(name) = files.find_context_name(context) else { return Vec::new() };
    let list_accounts =
        |origin: ClusterOrigin| origin.list_account_names(context).into_iter().map(Identifier::Account);
    if let Some(kube_context) = files.contexts().find(|kube_context| kube_context.name == name) {
        return list_accounts(ClusterOrigin::from_context(&files, kube_context)).collect();
    }
    let account = context.get_last_parameter(TargetParameter::Account);
    let namespace = context.get_last_parameter(TargetParameter::Namespace).unwrap_or(DEFAULT_NAMESPACE);
    let mut identifiers = Vec::new();
    for kube_context in files.contexts().filter(|kube_context| kube_context.name.ends_with(name)) {
        let origin = ClusterOrigin::from_context(&files, kube_context);
        if origin.cluster_name.as_deref() == Some(name)
            && !account.is_some_and(|account| origin.is_in_other_account(account))
        {
            identifiers.push(Identifier::Context {
                name: kube_context.name.clone(),
                namespace: namespace.to_owned(),
            });
            identifiers.extend(list_accounts(origin));
        }
    }
    identifiers
}

/// Returns each context of the user's kubeconfig, with its server's host and the names of its account.
pub fn discover_contexts(context: &ResolveContext) -> Vec<DiscoveredTarget> {
    let files = KubeconfigSet::read(context);
    let describe_context = |kube_context: &KubeconfigEntry| {
        let server = kube_context.fields.cluster.as_deref().and_then(|cluster| files.find_server(cluster));
        DiscoveredTarget {
            name: kube_context.name.clone(),
            address: server
                .map(|server| get_server_key(server).0)
                .filter(|address| !address.is_local())
                .map(|address| address.host),
            account_names: ClusterOrigin::from_context(&files, kube_context).list_account_names(context),
        }
    };
    files.contexts().map(describe_context).collect()
}

fn format_name(kube_context: Option<&str>, namespace: Option<&str>, endpoint: &Endpoint) -> String {
    let mut name = kube_context.unwrap_or("the cluster").to_owned();
    if let Some(namespace) = namespace {
        name.extend(["/", namespace]);
    }
    if let Some(address) = endpoint.get_address() {
        name.extend([" (", &address.host, ")"]);
    }
    name
}

impl KubeconfigSet {
    fn read(context: &ResolveContext) -> Self {
        let mut files = Self::default();
        let path_list = context.get_target_variable("KUBECONFIG");
        let explicit_files: Vec<&str> = match context.get_last_parameter(TargetParameter::Config) {
            Some(file) if Some(file) != path_list.as_deref() => vec![file],
            _ => path_list.iter().flat_map(|list| list.split(':')).filter(|file| !file.is_empty()).collect(),
        };
        if let [file] = explicit_files.as_slice() {
            files.explicit_file_name = file.rsplit('/').next().map(str::to_owned);
        }
        if context.request.has_remote_filesystem {
            return files;
        }
        let user_path_list = context.host.get_variable("KUBECONFIG").unwrap_or_default();
        let is_user_path = |path: &Path| {
            context.is_user_file(path, ".kube/") || user_path_list.split(':').any(|file| path == file)
        };
        let default_file =
            explicit_files.is_empty().then(|| context.resolve_in_home(".kube/config")).flatten();
        for path in explicit_files.iter().map(|file| context.resolve_path(file)).chain(default_file.map(Some))
        {
            files.has_untrusted_file |= !path.as_deref().is_some_and(is_user_path);
            match path
                .map_or_else(|| Err("its kubeconfig is unknown".to_owned()), |path| read_file(context, &path))
            {
                Ok(config) => files.configs.extend(config),
                Err(error) => files.error = Some(error),
            }
        }
        // An earlier command of the call may create the file.
        if files.configs.is_empty() && !explicit_files.is_empty() {
            files.error.get_or_insert_with(|| "its kubeconfig does not exist yet".to_owned());
        }
        files
    }

    fn find_context_name<'s, 'c: 's>(&'s self, context: &ResolveContext<'c>) -> Option<&'s str> {
        context
            .get_last_parameter(TargetParameter::Context)
            .or_else(|| self.configs.iter().find_map(|config| config.current_context()))
    }

    fn contexts(&self) -> impl Iterator<Item = &KubeconfigEntry> {
        self.configs.iter().flat_map(|config| config.contexts())
    }

    fn clusters(&self) -> impl Iterator<Item = &KubeconfigEntry> {
        self.configs.iter().flat_map(|config| config.clusters())
    }

    fn find_server(&self, cluster: &str) -> Option<&str> {
        self.clusters().find(|entry| entry.name == cluster)?.fields.server.as_deref()
    }

    /// Labels `endpoint` with every context of `server`. A context for another namespace is only
    /// `SameCluster`.
    fn add_other_contexts(&self, server: &str, namespace: &str, endpoint: &mut Endpoint) {
        let server_key = get_server_key(server);
        let is_same = |cluster: &&KubeconfigEntry| {
            cluster.fields.server.as_deref().is_some_and(|other| get_server_key(other) == server_key)
        };
        let clusters: Vec<&str> =
            self.clusters().filter(is_same).map(|cluster| cluster.name.as_str()).collect();
        endpoint.is_user_configured = !clusters.is_empty();
        let is_on_cluster = |kube_context: &&KubeconfigEntry| {
            kube_context.fields.cluster.as_deref().is_some_and(|name| clusters.contains(&name))
        };
        for kube_context in self.contexts().filter(is_on_cluster) {
            let context_namespace = kube_context
                .fields
                .namespace
                .as_deref()
                .filter(|context_namespace| !matches!(*context_namespace, "" | DEFAULT_NAMESPACE));
            let relation = if context_namespace
                .is_none_or(|context_namespace| context_namespace == namespace || namespace == ALL_NAMESPACES)
            {
                LabelRelation::Alias
            } else {
                LabelRelation::SameCluster
            };
            endpoint.add_label(
                relation,
                Identifier::Context { name: kube_context.name.clone(), namespace: namespace.to_owned() },
            );
        }
    }
}

fn read_file(context: &ResolveContext, path: &Path) -> Result<Option<Rc<Kubeconfig>>, String> {
    let mut parsed = context.cache.kubeconfigs.borrow_mut();
    if !parsed.contains_key(path)
        && let Some(text) = context.read_file(path)?.filter(|text| !text.trim().is_empty())
    {
        let invalid = || format!("{} is not a valid kubeconfig", context.format_path(path));
        parsed.insert(path.to_owned(), Rc::new(Kubeconfig::parse(text).ok_or_else(invalid)?));
    }
    Ok(parsed.get(path).cloned())
}

/// The key includes the URL path, since a proxy such as Rancher serves many clusters from one host.
fn get_server_key(server: &str) -> (Address, &str) {
    let url = Url::parse(server);
    let mut address = Address::parse(url.hosts);
    address.port.take_if(|port| port == "443");
    (address, url.path.trim_end_matches('/'))
}
