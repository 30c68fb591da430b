//! The hosts that Ansible's patterns select from its inventory.

mod inventory;
mod playbook;
mod tasks;

use inventory::Inventory;
use playbook::Plays;

use super::context::ResolveContext;
use super::endpoint::Endpoint;
use super::{TargetClass, TargetKind, ssh};
use crate::catalog::TargetParameter;
use crate::host::FileKind;
use crate::model::value::has_placeholder;
use crate::syntax::formats::ini;
use crate::util::limits::{MAX_CLIENT_CONFIG_FILES, MAX_INVENTORY_HOSTS};
use crate::util::wildcard;

/// The names that Ansible skips in an inventory directory, besides hidden files.
const IGNORED_NAMES: [&str; 3] = ["group_vars", "host_vars", "vars_plugins"];
const IGNORED_SUFFIXES: [&str; 12] =
    [".pyc", ".pyo", ".swp", ".bak", "~", ".rpm", ".md", ".txt", ".rst", ".orig", ".cfg", ".retry"];
const SYSTEM_INVENTORY: &str = "/etc/ansible/hosts";

#[inline(never)]
pub fn resolve_endpoints(context: &ResolveContext) -> Vec<Endpoint> {
    let config_file = context.get_target_variable("ANSIBLE_CONFIG");
    let local_config =
        context.read_or_empty(context.resolve_path(config_file.as_deref().unwrap_or("ansible.cfg")));
    let sources = find_inventory_sources(context, &local_config);
    let patterns: Vec<&str> = context.get_parameters(TargetParameter::Host).collect();
    let mut endpoints = resolve_hosts(context, &sources, &patterns);
    if patterns.iter().any(|pattern| matches!(*pattern, "localhost" | "127.0.0.1")) {
        return endpoints;
    }
    let files: Vec<&str> =
        sources.iter().filter(|source| !source.contains(',')).map(|file| get_path_suffix(file)).collect();
    // An inventory file, ansible.cfg or an option can name a program to run.
    let has_custom_config =
        !files.is_empty() || !local_config.is_empty() || context.has_parameter(TargetParameter::Option);
    let is_unknown = patterns.iter().copied().chain(sources.iter().map(String::as_str)).any(has_placeholder);
    for endpoint in &mut endpoints {
        endpoint.add_names(files.iter().copied().chain(list_included_terms(&patterns)));
        endpoint
            .mark_unverified_if(has_custom_config, "the inventory or ansible.cfg decides how it connects");
        if is_unknown {
            endpoint.class = TargetClass::Unresolved;
        }
    }
    endpoints
}

/// Returns at least one endpoint.
fn resolve_hosts(context: &ResolveContext, sources: &[String], patterns: &[&str]) -> Vec<Endpoint> {
    let mut inventory = Inventory::default();
    for source in sources {
        add_source(context, source, &mut inventory);
    }
    if inventory.exceeds_limit {
        context.record_error(format!("the inventory has more than {MAX_INVENTORY_HOSTS} hosts"));
    }
    let plays = Plays::read(context);
    let mut endpoints = resolve_selected_hosts(context, &inventory, patterns, &plays);
    if patterns.is_empty() {
        let play_terms = plays.patterns.iter().flat_map(|pattern| split_terms(pattern));
        let unlisted =
            play_terms.filter(|term| !term.starts_with(['!', '&']) && !inventory.has_host_or_group(term));
        endpoints.extend(unlisted.flat_map(|term| ssh::resolve_destination(context, term)));
    }
    // A dynamic inventory cannot be read, so the terms of the pattern are resolved as host names.
    if endpoints.is_empty() {
        let names = list_included_terms(patterns).map(|term| term.trim_start_matches('&'));
        endpoints.extend(names.flat_map(|name| ssh::resolve_destination(context, name)));
    }
    let unlisted_delegates = plays.delegates.names.iter().filter(|name| !inventory.has_host_or_group(name));
    endpoints.extend(unlisted_delegates.flat_map(|name| ssh::resolve_destination(context, name)));
    if endpoints.is_empty() {
        let name = if sources.is_empty() { "the inventory".to_owned() } else { sources.join(", ") };
        endpoints.push(Endpoint::new(TargetKind::Host, name, TargetClass::Remote));
    }
    endpoints
}

/// Returns the last three components of `file`, as in `inventories/production/hosts`. Earlier components do
/// not describe the target.
fn get_path_suffix(file: &str) -> &str {
    file.rmatch_indices('/').nth(2).and_then(|(slash, _)| file.get(slash + 1..)).unwrap_or(file)
}

fn find_inventory_sources(context: &ResolveContext, local_config: &str) -> Vec<String> {
    if context.has_parameter(TargetParameter::Inventory) {
        return context.get_parameters(TargetParameter::Inventory).map(str::to_owned).collect();
    }
    let parse_inventory_setting = |text: &str| {
        let value = ini::get_python_value(text, "defaults", "inventory")?;
        // Ansible enables inline comments that start with `;`.
        let lines = value.lines().filter_map(|line| line.split(" ;").next()?.split("\t;").next());
        Some(lines.collect::<String>())
    };
    let find_system_inventory = || {
        context
            .host
            .get_file_kind(&context.resolve_path(SYSTEM_INVENTORY)?)
            .map(|_| SYSTEM_INVENTORY.to_owned())
    };
    let list = (context
        .get_target_variable("ANSIBLE_INVENTORY")
        .or_else(|| parse_inventory_setting(local_config)))
    .or_else(|| parse_inventory_setting(&context.read_or_empty(context.resolve_in_home(".ansible.cfg"))))
    .or_else(find_system_inventory);
    list.iter().flat_map(|list| list.split(',')).map(|file| file.trim().to_owned()).collect()
}

/// `source` is a file, a directory of files, or a comma-separated list of hosts.
fn add_source(context: &ResolveContext, source: &str, inventory: &mut Inventory) {
    if source.contains(',') {
        let hosts = source.split(',').map(str::trim).filter(|host| !host.is_empty());
        return hosts.for_each(|host| inventory.add_host(host, "all", None, None));
    }
    let is_inventory = |name: &str| {
        !name.starts_with('.')
            && !IGNORED_NAMES.contains(&name)
            && !IGNORED_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
    };
    let mut pending_paths = Vec::from_iter(context.resolve_path(source));
    for _ in 0..MAX_CLIENT_CONFIG_FILES {
        let Some(path) = pending_paths.pop() else { return };
        if context.host.get_file_kind(&context.host.resolve_symlinks(&path)) == Some(FileKind::Directory) {
            pending_paths.extend(context.list_or_empty(&path, is_inventory).into_iter().rev());
        } else {
            context.parse_file(Some(path.clone()), |text| inventory.add_file(&path, text));
        }
    }
    if !pending_paths.is_empty() {
        context.record_error(format!("{source} has more than {MAX_CLIENT_CONFIG_FILES} inventory files"));
    }
}

/// Resolves the hosts that match all of `patterns` and at least one of `plays`, and the delegates of `plays`.
fn resolve_selected_hosts(
    context: &ResolveContext,
    inventory: &Inventory,
    patterns: &[&str],
    plays: &Plays,
) -> Vec<Endpoint> {
    let mut endpoints = Vec::new();
    for (name, host) in &inventory.hosts {
        let mut names = inventory.collect_groups(host);
        names.insert(name);
        let is_selected = |pattern: &str| {
            pattern_selects_host(pattern, |glob| names.iter().any(|name| wildcard::matches(glob, name)))
        };
        let is_in_play =
            plays.may_reach_any_host || plays.patterns.iter().any(|pattern| is_selected(pattern));
        let is_delegate = names.iter().any(|name| plays.delegates.names.contains(*name));
        if !(is_delegate || (is_in_play && patterns.iter().all(|pattern| is_selected(pattern)))) {
            continue;
        }
        let address = if host.is_local { "localhost" } else { host.address.as_deref().unwrap_or(name) };
        for mut endpoint in ssh::resolve_destination(context, address) {
            endpoint.add_names(names.iter().copied());
            endpoint.inherit_labels(Endpoint::from_url(TargetKind::Host, name));
            endpoints.push(endpoint);
        }
    }
    endpoints
}

fn split_terms(pattern: &str) -> impl Iterator<Item = &str> {
    let has_commas = pattern.contains([',', '[']) || pattern.parse::<std::net::Ipv6Addr>().is_ok();
    pattern.split(if has_commas { ',' } else { ':' }).map(str::trim).filter(|term| !term.is_empty())
}

fn list_included_terms<'a>(patterns: &[&'a str]) -> impl Iterator<Item = &'a str> {
    patterns.iter().flat_map(|pattern| split_terms(pattern)).filter(|term| !term.starts_with('!'))
}

/// Terms without a prefix form a union, `&` intersects and `!` excludes. A regular expression (`~`) or a file
/// (`@`) is assumed to match.
fn pattern_selects_host(pattern: &str, matches_host: impl Fn(&str) -> bool) -> bool {
    let could_match =
        |term: &str| term.starts_with(['~', '@']) || matches_host(term.split('[').next().unwrap_or(term));
    let mut union_terms = split_terms(pattern).filter(|term| !term.starts_with(['!', '&'])).peekable();
    (union_terms.peek().is_none() || union_terms.any(could_match))
        && split_terms(pattern).filter_map(|term| term.strip_prefix('&')).all(could_match)
        && !split_terms(pattern).filter_map(|term| term.strip_prefix('!')).any(&matches_host)
}
