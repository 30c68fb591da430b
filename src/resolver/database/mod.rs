//! Functions that all database clients share, and the resolvers for Redis and MongoDB.

pub mod mysql;
pub mod postgres;
pub mod sqlite;

use super::address::{Address, Url, decode_percent, is_url, split_port};
use super::context::ResolveContext;
use super::endpoint::{AMBIGUOUS_URL, Endpoint, Identifier, LabelRelation, REROUTING_OPTION};
use super::names::is_test_name;
use super::{TargetClass, TargetKind};
use crate::catalog::TargetParameter;
use crate::model::value::Placeholder;

const POSTGRES_PORT: &str = "5432";
const MYSQL_PORT: &str = "3306";
const REDIS_PORT: &str = "6379";
const MONGO_PORT: &str = "27017";

pub fn build_endpoint(mut address: Address, name: &str, default_port: &str) -> Endpoint {
    let display_name = if name.is_empty() { address.to_string() } else { format!("{address}/{name}") };
    if address.port.is_none() && !default_port.is_empty() {
        address.port = Some(default_port.to_owned());
    }
    let mut endpoint =
        Endpoint { name: display_name, ..Endpoint::from_address(TargetKind::Database, address.clone()) };
    if address.is_local() && is_test_name(name) {
        endpoint.class = TargetClass::Ephemeral;
    }
    endpoint.add_label(LabelRelation::Exact, Identifier::Database { address, name: name.to_owned() });
    endpoint
}

/// Whether the database name `text` starts with a placeholder that could expand to a URL.
fn could_be_url(text: &str) -> bool {
    text.chars()
        .next()
        .and_then(Placeholder::from_sentinel)
        .is_some_and(|placeholder| placeholder != Placeholder::Word)
}

/// Builds an unresolved endpoint with the labels of `fallback`, which applies if the name is not a URL.
fn build_unresolved_endpoint(fallback: Endpoint) -> Endpoint {
    let mut endpoint = Endpoint::new(TargetKind::Database, "an unknown database", TargetClass::Unresolved);
    endpoint.inherit_labels(fallback);
    endpoint
}

/// Resolves the servers in a database URL of any scheme.
pub fn resolve_url(text: &str) -> Vec<Endpoint> {
    let url = Url::parse(text);
    let ports = [
        ("postg", POSTGRES_PORT),
        ("mysql", MYSQL_PORT),
        ("maria", MYSQL_PORT),
        ("redis", REDIS_PORT),
        ("mongo", MONGO_PORT),
    ];
    let port = ports.iter().find(|(scheme, _)| url.scheme.contains(scheme)).map_or("", |(_, port)| port);
    let name = decode_percent(url.path.split(';').next().unwrap_or_default());
    let query_host =
        url.parameters().filter(|(key, _)| key == "host" || key == "socket").map(|(_, host)| host).last();
    let hosts = query_host.unwrap_or_else(|| decode_percent(url.hosts.split(';').next().unwrap_or_default()));
    let build_server_endpoint = |host| {
        let mut endpoint = build_endpoint(Address::parse(host), &name, port);
        endpoint.mark_unverified_if(url.is_ambiguous, AMBIGUOUS_URL);
        endpoint.mark_unverified_if(
            url.parameters().any(|(key, _)| key.starts_with("proxy")),
            "the URL names a proxy",
        );
        endpoint
    };
    hosts.split(',').map(build_server_endpoint).collect()
}

pub fn resolve_redis(context: &ResolveContext) -> Vec<Endpoint> {
    resolve_servers(context, REDIS_PORT, |_| false)
}

/// mongosh parses `host/name`, `host:port` and `host.example.com` as servers, and any other word as a
/// database name.
pub fn resolve_mongo(context: &ResolveContext) -> Vec<Endpoint> {
    resolve_servers(context, MONGO_PORT, |text| text.contains(['/', ':', '.']) && !text.ends_with(".js"))
}

/// Flags and a URL can override each other in either order, so both are resolved.
fn resolve_servers(
    context: &ResolveContext,
    default_port: &str,
    is_server: fn(&str) -> bool,
) -> Vec<Endpoint> {
    let is_server_or_url = |text: &&str| {
        is_url(text)
            || is_server(text)
            || (could_be_url(text) && !context.has_parameter(TargetParameter::Host))
    };
    let (mut urls, names): (Vec<&str>, Vec<&str>) =
        context.get_parameters(TargetParameter::Database).partition(is_server_or_url);
    urls.extend(context.get_parameters(TargetParameter::Host).filter(|text| is_url(text)));
    let resolve_with_default_scheme =
        |url: &str| if is_url(url) { resolve_url(url) } else { resolve_url(&format!("mongodb://{url}")) };
    let mut endpoints: Vec<Endpoint> = urls.iter().flat_map(|url| resolve_with_default_scheme(url)).collect();
    let hosts = context.get_last_parameter(TargetParameter::Host).filter(|text| !is_url(text));
    let port = context.get_last_parameter(TargetParameter::Port);
    if hosts.is_some() || port.is_some() || urls.is_empty() {
        // A replica set is `name/host,host`.
        let hosts = hosts.map_or("", |hosts| {
            hosts.split_once('/').filter(|(set, _)| !set.is_empty()).map_or(hosts, |(_, list)| list)
        });
        endpoints.extend(hosts.split(',').map(split_port).map(|(host, host_port)| {
            build_endpoint(Address::new(host, host_port.or(port)), names.last().unwrap_or(&""), default_port)
        }));
    }
    for endpoint in &mut endpoints {
        endpoint.add_names(names.iter().copied());
        endpoint.mark_unverified_if(
            context.has_parameter(TargetParameter::Config) || context.has_parameter(TargetParameter::Option),
            REROUTING_OPTION,
        );
    }
    endpoints
}
