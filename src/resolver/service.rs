//! Resolves targets that are identified only by a URL or a name.

use super::address::{Address, Url, is_url};
use super::context::ResolveContext;
use super::endpoint::{Endpoint, Identifier, LabelRelation, REROUTING_OPTION};
use super::{TargetClass, TargetKind, database, ssh};
use crate::catalog::TargetParameter;

const REROUTING_VARIABLES: [&str; 7] =
    ["http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "CURL_HOME", "HOME"];

#[inline(never)]
pub fn resolve_http(context: &ResolveContext) -> Vec<Endpoint> {
    let is_rerouted = [TargetParameter::Option, TargetParameter::Jump, TargetParameter::Config]
        .into_iter()
        .any(|parameter| context.has_parameter(parameter))
        || context.overrides_any_variable(&REROUTING_VARIABLES);
    let endpoint = |url| {
        let mut endpoint = build_web_endpoint(url);
        endpoint.mark_unverified_if(is_rerouted, REROUTING_OPTION);
        // As in curl's `--resolve host:port:address`.
        let parts =
            context.get_parameters(TargetParameter::Option).flat_map(|option| option.split([':', ',']));
        for host in parts.filter(|part| part.contains('.')) {
            endpoint.add_label(LabelRelation::Alias, Identifier::Host(Address::new(host, None)));
        }
        endpoint
    };
    context.get_parameters(TargetParameter::Host).map(endpoint).collect()
}

fn build_web_endpoint(url: &str) -> Endpoint {
    Endpoint::from_url(TargetKind::Service, url).cap_class_at_remote()
}

#[inline(never)]
pub fn resolve_platform(context: &ResolveContext) -> Vec<Endpoint> {
    let (urls, databases): (Vec<_>, Vec<_>) =
        context.get_parameters(TargetParameter::Database).partition(|text| is_url(text));
    let kinds = [
        TargetParameter::Name,
        TargetParameter::Account,
        TargetParameter::Context,
        TargetParameter::Cluster,
        TargetParameter::Namespace,
        TargetParameter::Database,
    ];
    let names: Vec<&str> = kinds
        .into_iter()
        .flat_map(|parameter| context.get_parameters(parameter))
        .filter(|text| !is_url(text))
        .collect();
    let mut endpoints = resolve_platform_hosts(context);
    endpoints.extend(urls.into_iter().flat_map(database::resolve_url).map(Endpoint::cap_class_at_remote));
    if endpoints.is_empty() {
        endpoints.push(build_named_endpoint(&names, context));
    }
    for endpoint in &mut endpoints {
        endpoint.add_names(names.iter().copied().chain(context.get_config_file_names()));
        for &name in &databases {
            let address = endpoint.get_address().cloned().unwrap_or_default();
            endpoint.add_label(LabelRelation::Alias, Identifier::Database { address, name: name.to_owned() });
        }
        endpoint.mark_unverified_if(
            context.has_parameter(TargetParameter::Config) || context.has_parameter(TargetParameter::Option),
            REROUTING_OPTION,
        );
    }
    endpoints
}

fn resolve_platform_hosts(context: &ResolveContext) -> Vec<Endpoint> {
    let hosts = context
        .get_parameters(TargetParameter::Host)
        .flat_map(|list| if is_url(list) { vec![list] } else { list.split(',').collect() });
    let with_port = |host: &str| match context.get_last_parameter(TargetParameter::Port) {
        Some(port) if !host.contains([':', '/']) => build_web_endpoint(&format!("{host}:{port}")),
        _ => build_web_endpoint(host),
    };
    hosts.map(with_port).collect()
}

/// Builds the endpoint of a command that specifies no address.
fn build_named_endpoint(names: &[&str], context: &ResolveContext) -> Endpoint {
    let display_names: Vec<&str> = names.iter().copied().filter(|name| !name.contains('=')).collect();
    let name =
        if display_names.is_empty() { "its default target".to_owned() } else { display_names.join(", ") };
    let mut endpoint = Endpoint::new(TargetKind::Service, name, TargetClass::Remote);
    // On a platform such as Heroku, a sole app name identifies the target as an account does.
    let app = context.get_last_parameter(TargetParameter::Name).filter(|_| names.len() == 1);
    for account in context.get_parameters(TargetParameter::Account).chain(app) {
        endpoint.add_label(LabelRelation::Exact, Identifier::Account(account.to_owned()));
    }
    // A Cloud SQL instance is named `project:region:instance`.
    for (project, _) in names.iter().filter_map(|name| name.split_once(':')) {
        endpoint.add_label(LabelRelation::Alias, Identifier::Account(project.to_owned()));
    }
    endpoint
}

pub fn resolve_name(context: &ResolveContext, name: &str) -> Vec<Endpoint> {
    match Url::parse_scheme(name).map(str::to_ascii_lowercase).as_deref() {
        Some("ssh" | "sftp" | "scp" | "rsync") => ssh::resolve_destination(context, name),
        Some("http" | "https" | "ws" | "wss" | "tcp" | "grpc") => vec![build_web_endpoint(name)],
        Some(_) => database::resolve_url(name),
        None => {
            let mut endpoints = ssh::resolve_destination(context, name);
            for endpoint in &mut endpoints {
                endpoint.add_label(LabelRelation::Exact, Identifier::Environment(name.to_owned()));
                endpoint.add_label(LabelRelation::Exact, Identifier::Account(name.to_owned()));
                endpoint.add_label(
                    LabelRelation::Exact,
                    Identifier::Context { name: name.to_owned(), namespace: String::new() },
                );
                let database =
                    Identifier::Database { address: Address::new(name, None), name: name.to_owned() };
                endpoint.add_label(LabelRelation::Alias, database);
            }
            endpoints
        }
    }
}
