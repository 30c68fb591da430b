//! The other names that the user's ssh config has for a host.

use super::config::{self, HostBlock, SshConfig};
use crate::model::target::TargetKind;
use crate::resolver::address::{Address, canonicalize_host, is_loopback};
use crate::resolver::context::ResolveContext;
use crate::resolver::endpoint::{Endpoint, Identifier, LabelRelation};
use crate::util::lists::targets;
use crate::util::wildcard;

const DEFAULT_PORT: &str = "22";

/// A service's default port is more likely to be a local instance than a tunnel.
pub fn may_have_aliases(context: &ResolveContext, endpoint: &Endpoint) -> bool {
    endpoint.get_address().is_some_and(|address| {
        let is_usual_port = || address.port.as_deref().is_none_or(|port| targets::USUAL_PORTS.matches(port));
        !(address.is_local() && (context.request.has_remote_filesystem || is_usual_port()))
    })
}

/// Labels `endpoint` with the names that the user's ssh config has for its host. This applies to every
/// client.
#[inline(never)]
pub fn add_aliases(context: &ResolveContext, endpoint: &mut Endpoint) {
    let Some(address) = endpoint.get_address().cloned() else { return };
    let is_local = address.is_local();
    let was_resolved = endpoint.kind == TargetKind::Host && endpoint.source.is_some();
    let mut aliases = Vec::new();
    SshConfig::load_user_config(context).for_each_block(&mut |block| {
        if is_local {
            aliases.extend(list_forwarded_hosts(block, &address));
        }
        let Some(host_name) = block.host_name else { return };
        let port = block.port.unwrap_or(DEFAULT_PORT);
        // Two aliases with different ports on one address are often different machines behind a gateway.
        let is_other_port =
            (is_local || was_resolved) && port != address.port.as_deref().unwrap_or(DEFAULT_PORT);
        // An alias such as `github-prod` only selects a key for a git host.
        if !is_other_port && block.user != Some("git") {
            let names = list_block_aliases(block, host_name, &address.host);
            endpoint.is_user_configured |=
                !is_local && names.iter().any(|name| block.patterns.contains(&name.as_str()));
            aliases.extend(names);
        }
        if !was_resolved && block.patterns.iter().any(|pattern| pattern.eq_ignore_ascii_case(&address.host)) {
            aliases.push(config::expand_host_tokens(host_name, &address.host));
        }
    });
    for alias in aliases.iter().filter(|alias| !is_loopback(alias)) {
        endpoint.add_label(LabelRelation::Alias, Identifier::Host(Address::new(alias, None)));
    }
}

/// Returns the aliases that `block` maps to `host`.
fn list_block_aliases(block: &HostBlock, host_name: &str, host: &str) -> Vec<String> {
    let patterns = block.patterns.iter().filter(|pattern| !pattern.starts_with('!'));
    let Some((before, after)) = host_name.split_once("%h") else {
        let is_same = canonicalize_host(host_name) == host;
        return patterns.filter(|_| is_same).map(|pattern| (*pattern).to_owned()).collect();
    };
    let alias =
        host.strip_prefix(&before.to_lowercase()).and_then(|rest| rest.strip_suffix(&after.to_lowercase()));
    let matches_block =
        |alias: &&str| patterns.clone().any(|pattern| wildcard::matches(&pattern.to_lowercase(), alias));
    alias.filter(matches_block).map(str::to_owned).into_iter().collect()
}

/// Returns the destinations of the tunnels that `block` opens on the port of `local`.
fn list_forwarded_hosts(block: &HostBlock, local: &Address) -> Vec<String> {
    let is_this_port = |port: &str| local.port.as_deref() == Some(port);
    let destinations = block.forwards.iter().filter(|(port, _)| is_this_port(port)).flat_map(|(_, host)| {
        let block_names = block.patterns.iter().copied().chain(block.host_name);
        if is_loopback(host) { block_names.collect() } else { vec![*host] }
    });
    destinations.map(str::to_owned).collect()
}
