//! An Ansible inventory, in INI, YAML or TOML: its hosts and the groups that they are in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value as Json;
use toml_edit::{DocumentMut, Item};

use crate::syntax::formats::{ini, yaml};
use crate::util::limits::MAX_INVENTORY_HOSTS;

#[derive(Debug, Default)]
pub struct Inventory {
    pub hosts: BTreeMap<String, InventoryHost>,
    /// Whether hosts beyond `MAX_INVENTORY_HOSTS` were omitted.
    pub exceeds_limit: bool,
    /// The groups that each group is a child of.
    parents: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Debug, Default)]
pub struct InventoryHost {
    /// `ansible_host`
    pub address: Option<String>,
    pub is_local: bool,
    groups: BTreeSet<String>,
}

impl Inventory {
    /// Tries the formats in Ansible's order. `None` if `text` is valid in none of them.
    pub fn add_file(&mut self, path: &Path, text: &str) -> Option<()> {
        match path.extension().and_then(|extension| extension.to_str()) {
            _ if text.starts_with("$ANSIBLE_VAULT") => None,
            // The hosts of an inventory script or plugin are unknown until run time.
            _ if text.starts_with("#!") && !text.lines().next()?.contains("ansible") => Some(()),
            Some("toml") => self.add_toml(text),
            Some("ini") => self.add_ini(text),
            _ => match yaml::parse_document(text) {
                Some(Json::Object(fields)) if fields.get("plugin").is_some_and(Json::is_string) => Some(()),
                Some(Json::Object(groups)) if groups.values().any(Json::is_object) => {
                    groups.iter().try_for_each(|(name, group)| self.add_yaml_group(name, group, "all"))
                }
                Some(Json::Object(groups)) if groups.values().all(Json::is_null) => Some(()),
                Some(Json::Null) => Some(()),
                _ => self.add_ini(text),
            },
        }
    }

    /// Whether a host or a group has this name.
    pub fn has_host_or_group(&self, name: &str) -> bool {
        name == "all"
            || self.hosts.contains_key(name)
            || self.hosts.values().any(|host| self.collect_groups(host).contains(name))
    }

    pub fn add_host(&mut self, pattern: &str, group: &str, address: Option<&str>, connection: Option<&str>) {
        let mut patterns = vec![pattern.to_owned()];
        let mut expansion_count = 0;
        while !self.exceeds_limit
            && let Some(name) = patterns.pop()
        {
            self.exceeds_limit = self.hosts.len().max(expansion_count) > MAX_INVENTORY_HOSTS;
            if let Some(expanded) = expand_range(&name) {
                expansion_count += expanded.len();
                patterns.extend(expanded);
                continue;
            }
            let host = self.hosts.entry(name).or_default();
            host.groups.insert(group.to_owned());
            host.address = address.map(str::to_owned).or(host.address.take());
            host.is_local |= connection == Some("local");
        }
    }

    pub fn collect_groups<'a>(&'a self, host: &'a InventoryHost) -> BTreeSet<&'a str> {
        let mut groups = BTreeSet::from(["all"]);
        let mut pending_groups: Vec<&String> = host.groups.iter().collect();
        while let Some(group) = pending_groups.pop() {
            if groups.insert(group) {
                pending_groups.extend(self.parents.get(group).into_iter().flatten());
            }
        }
        groups
    }

    fn add_child(&mut self, name: &str, parent: &str) {
        self.parents.entry(name.to_owned()).or_default().insert(parent.to_owned());
    }

    fn add_host_with_variables<'a>(
        &mut self,
        pattern: &str,
        group: &str,
        get_variable: impl Fn(&str) -> Option<&'a str>,
    ) {
        let address = get_variable("ansible_host").or_else(|| get_variable("ansible_ssh_host"));
        self.add_host(pattern, group, address, get_variable("ansible_connection"));
    }

    fn add_yaml_group(&mut self, name: &str, group: &Json, parent: &str) -> Option<()> {
        self.add_child(name, parent);
        for (pattern, host) in list_members(group.get("hosts"))? {
            self.add_host_with_variables(pattern, name, |key| host.get(key)?.as_str());
        }
        list_members(group.get("children"))?
            .into_iter()
            .try_for_each(|(child, group)| self.add_yaml_group(child, group, name))
    }

    fn add_toml(&mut self, text: &str) -> Option<()> {
        for (name, group) in text.parse::<DocumentMut>().ok()?.iter() {
            for child in group.get("children").and_then(Item::as_array).into_iter().flatten() {
                self.add_child(child.as_str()?, name);
            }
            let Some(hosts) = group.get("hosts") else { continue };
            for (pattern, host) in hosts.as_table_like()?.iter() {
                self.add_host_with_variables(pattern, name, |key| host.get(key)?.as_str());
            }
        }
        Some(())
    }

    fn add_ini(&mut self, text: &str) -> Option<()> {
        for (section, line) in ini::parse_lines(text).filter(|(section, _)| !section.ends_with(":vars")) {
            let words = shlex::split(line)?;
            let Some(name) = words.first().and_then(|word| word.split('#').next()) else { continue };
            // Ansible rejects these names, which result from parsing invalid YAML as INI.
            if name == "---" || (name.ends_with(':') && !name.ends_with("::")) {
                return None;
            }
            match section.strip_suffix(":children") {
                Some(parent) => self.add_child(name, parent),
                None => self.add_host_with_variables(name, section, |key| {
                    words.iter().rev().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
                }),
            }
        }
        Some(())
    }
}

/// The entries of `hosts` or `children`: a mapping, or a single name.
fn list_members(section: Option<&Json>) -> Option<Vec<(&str, &Json)>> {
    match section {
        None | Some(Json::Null) => Some(Vec::new()),
        Some(Json::String(name)) => Some(vec![(name, &Json::Null)]),
        Some(other) => Some(other.as_object()?.iter().map(|(name, value)| (name.as_str(), value)).collect()),
    }
}

/// Expands the first `[01:50]`, `[a:f]` or `[1:9:2]` in `pattern`. A range that is cut at
/// `MAX_INVENTORY_HOSTS` still has enough names to set `exceeds_limit`.
fn expand_range(pattern: &str) -> Option<Vec<String>> {
    // A pattern over 512 bytes is not a host name, and would be copied for each number.
    let (before, rest) = Some(pattern).filter(|pattern| pattern.len() <= 512)?.split_once('[')?;
    let (range, after) = rest.split_once(']')?;
    let (first, rest) = range.split_once(':')?;
    let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
    let step = step.parse::<std::num::NonZeroUsize>().ok()?.get();
    if let (Ok(first @ ('a'..='z' | 'A'..='Z')), Ok(last)) = (first.parse::<char>(), last.parse::<char>()) {
        let letters = (first..=last.min('z')).step_by(step);
        return Some(letters.map(|letter| format!("{before}{letter}{after}")).collect());
    }
    let start: u32 = if first.is_empty() { 0 } else { first.parse().ok()? };
    let numbers = (start..=last.parse().ok()?).step_by(step).take(MAX_INVENTORY_HOSTS + 1);
    Some(
        numbers
            .map(|number| format!("{before}{number:0width$}{after}", width = first.len().min(10)))
            .collect(),
    )
}
