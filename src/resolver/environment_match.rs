//! Matches an endpoint's identifiers against the lists of an environment.

use std::net::IpAddr;

use super::address::{Address, canonicalize_host, is_loopback, is_plain_name, may_be_address, split_port};
use super::endpoint::{ALL_NAMESPACES, Identifier};
use crate::config::{Environment, parse_range};
use crate::model::value::has_placeholder;
use crate::util::split::split_at_byte;
use crate::util::wildcard;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MatchStrength {
    /// The name could match, depending on the value of a placeholder.
    Possible,
    /// The name matches, but a third party's machine could match too.
    Weak,
    Strong,
}

pub fn match_environment(environment: &Environment, identifier: &Identifier) -> Option<MatchStrength> {
    let match_strongest = |entries: &[String], match_entry: &dyn Fn(&str) -> Option<MatchStrength>| {
        entries.iter().filter_map(|entry| match_entry(entry)).max()
    };
    let match_account =
        |name: &str| match_strongest(&environment.cloud_accounts, &|entry| match_name(entry, name));
    match identifier {
        Identifier::Host(address) => {
            let as_host = match_strongest(&environment.hosts, &|entry| match_host(entry, address));
            as_host
                .max(match_strongest(&environment.databases, &|entry| match_database(entry, address, None)))
        }
        Identifier::Database { address, name } => {
            match_strongest(&environment.databases, &|entry| match_database(entry, address, Some(name)))
        }
        Identifier::Context { name, namespace } => {
            match_strongest(&environment.kube_contexts, &|entry| match_kube_context(entry, name, namespace))
        }
        Identifier::Account(name) => match_account(name),
        Identifier::Name(name) => {
            let is_environment = |part: &str| part.eq_ignore_ascii_case(&environment.name);
            match_account(name).or(name.split(['/', '.']).any(is_environment).then_some(MatchStrength::Weak))
        }
        Identifier::Environment(name) => {
            name.eq_ignore_ascii_case(&environment.name).then_some(MatchStrength::Strong)
        }
        Identifier::Variable(_) => None,
    }
}

fn match_name(entry: &str, name: &str) -> Option<MatchStrength> {
    (!has_prefix_mismatch(entry, name) && wildcard::matches(&entry.to_lowercase(), &name.to_lowercase()))
        .then_some(MatchStrength::Strong)
}

fn match_host(entry: &str, address: &Address) -> Option<MatchStrength> {
    let host = if address.is_socket() { "localhost" } else { &address.host };
    if has_prefix_mismatch(entry, host) && !may_be_address(entry) && !address.is_local() {
        return None;
    }
    match entry.bytes().find(|byte| matches!(byte, b'/' | b'*' | b'?')) {
        Some(b'/') => is_in_range(entry, host).then_some(MatchStrength::Strong),
        Some(_) => {
            let pattern = canonicalize_host(entry);
            let get_strength =
                || if stays_in_domain(&pattern, host) { MatchStrength::Strong } else { MatchStrength::Weak };
            wildcard::matches(&pattern, host).then(get_strength)
        }
        // A global IPv6 address, which is slow to parse, equals no name or IPv4 address and is not loopback.
        None if entry.starts_with(['2', '3']) && entry.contains(':') && !host.contains(':') => None,
        None => {
            let listed = canonicalize_host(entry);
            (listed == host || (is_loopback(&listed) && address.is_local())).then_some(MatchStrength::Strong)
        }
    }
}

/// Fast rejection: true if `entry` and `name` differ at an alphanumeric byte before the first wildcard of
/// `entry`.
fn has_prefix_mismatch(entry: &str, name: &str) -> bool {
    let mut pairs = entry.bytes().zip(name.bytes()).take_while(|(listed, _)| !matches!(listed, b'*' | b'?'));
    let mismatch = pairs.find(|(listed, actual)| !listed.eq_ignore_ascii_case(actual));
    mismatch.is_some_and(|(listed, actual)| listed.is_ascii_alphanumeric() && actual.is_ascii())
}

fn is_in_range(range: &str, host: &str) -> bool {
    // Parsing is slow, so `host` is first rejected if it is not an address of the same IP version.
    let is_ipv6 = |text: &str| text.bytes().any(|byte| byte == b':');
    may_be_address(host)
        && is_ipv6(range) == is_ipv6(host)
        && parse_range(range)
            .zip(host.parse::<IpAddr>().ok())
            .is_some_and(|(range, host)| range.contains(&host))
}

/// Whether the domain of `host` is fixed by the literal part of `pattern`. It is not for `prod-*`, which also
/// matches `prod-1.someone-else.example`.
pub fn stays_in_domain(pattern: &str, host: &str) -> bool {
    let literal_suffix = pattern.rsplit(['*', '?']).next().unwrap_or_default();
    let is_private = [".internal", ".local", ".lan"].iter().any(|domain| literal_suffix.ends_with(domain));
    let has_domain = is_private || literal_suffix.matches('.').count() >= 2;
    is_plain_name(host) && (has_domain || !host.contains('.') || host.parse::<IpAddr>().is_ok())
}

/// `entry` is `host:port`, `host/name`, `host:port/name`, or a single word that is a database name or a host.
fn match_database(entry: &str, address: &Address, name: Option<&str>) -> Option<MatchStrength> {
    let match_part = |expected: &str, actual: &str| {
        match_name(expected, actual).or(has_placeholder(actual).then_some(MatchStrength::Possible))
    };
    let (server, expected_name) =
        split_at_byte(entry, b'/').map_or((entry, None), |(server, name)| (server, Some(name)));
    let (host, expected_port) = split_port(server);
    let by_name = name
        .and_then(|name| match_name(entry, name))
        .map(|_| if address.is_local() { MatchStrength::Strong } else { MatchStrength::Weak });
    let by_server = || {
        let port = expected_port
            .map_or(Some(MatchStrength::Strong), |expected| match_part(expected, address.port.as_deref()?))?;
        let name =
            expected_name.map_or(Some(MatchStrength::Strong), |expected| match_part(expected, name?))?;
        Some(match_host(host, address)?.min(port).min(name))
    };
    by_name.max(by_server())
}

/// Tries the whole of `entry` first, because a context name can contain a slash, as in EKS.
fn match_kube_context(entry: &str, context: &str, namespace: &str) -> Option<MatchStrength> {
    match_name(entry, context).or_else(|| {
        let (expected_context, expected_namespace) = entry.rsplit_once('/')?;
        match_name(expected_context, context)?;
        match_name(expected_namespace, namespace)
            .or((has_placeholder(namespace) || namespace == ALL_NAMESPACES)
                .then_some(MatchStrength::Possible))
    })
}
