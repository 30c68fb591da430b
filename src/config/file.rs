//! The schema of one config file.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::Path;

use serde::Deserialize;

use super::error::{ConfigError, find_closest_match};
use super::log::LogTable;
use super::managed::PermitTable;
use super::reads::DeclaredReads;
use super::settings::{Environment, McpTool, Mode, PatternList, RuleVerdict, matches_rule, parse_range};
use super::toml;
use super::undo::UndoTable;
use crate::catalog::Programs;
use crate::model::rule::Rule;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    pub mode: Option<Mode>,
    pub environments: BTreeMap<String, EnvironmentTable>,
    pub secrets: SecretsTable,
    pub protected: ProtectedTable,
    pub rules: BTreeMap<RuleName, RuleVerdict>,
    pub whitelist: PatternList,
    pub blacklist: PatternList,
    pub reads: DeclaredReads,
    pub programs: Option<Programs>,
    pub mcp: BTreeMap<String, McpTool>,
    pub linters: BTreeMap<String, CommandLine>,
    pub approval: ApprovalTable,
    pub log: LogTable,
    pub undo: UndoTable,
    /// Has an effect only in the managed file.
    pub permit: Option<Box<PermitTable>>,
}

impl ConfigFile {
    pub fn parse(path: &Path, text: &str) -> Result<Self, ConfigError> {
        toml::from_str(text).map_err(|error| ConfigError::from_toml_error(path, text, &error))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EnvironmentTable {
    pub hosts: Vec<HostPattern>,
    pub databases: Vec<String>,
    pub kube_contexts: Vec<String>,
    pub cloud_accounts: Vec<String>,
    pub guarded: Option<bool>,
    pub live_facts: Option<bool>,
    /// `false` treats the entries as if they came from an untrusted file: guarded, but never allowed.
    pub vouched: Option<bool>,
}

impl EnvironmentTable {
    /// Appends this table's lists to those of `base`, and overrides its booleans.
    pub fn merge_into(self, base: Environment) -> Environment {
        let concatenate = |entries: Vec<String>, base_entries: Vec<String>| {
            if base_entries.is_empty() { entries } else { [base_entries, entries].concat() }
        };
        Environment {
            hosts: concatenate(self.hosts.into_iter().map(|host| host.0).collect(), base.hosts),
            databases: concatenate(self.databases, base.databases),
            kube_contexts: concatenate(self.kube_contexts, base.kube_contexts),
            cloud_accounts: concatenate(self.cloud_accounts, base.cloud_accounts),
            guarded: self.guarded.unwrap_or(base.guarded),
            live_facts: self.live_facts.unwrap_or(base.live_facts),
            ..base
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SecretsTable {
    pub vaults: Vec<String>,
    pub redact_output: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProtectedTable {
    pub branches: Vec<String>,
    pub paths: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalTable {
    pub page: Option<bool>,
    /// In seconds.
    pub timeout: Option<NonZeroU32>,
    pub open_browser: Option<bool>,
    pub require_reason: Option<bool>,
    /// An empty command removes that of an earlier layer.
    pub command: Option<CommandLine>,
}

/// A validated `hosts` entry. An entry that can never match is an error, because it would silently leave its
/// host unguarded.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern(pub String);

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_valid = match text.bytes().find(|byte| matches!(byte, b'/' | b' ' | b'\t' | b',' | b'@')) {
            Some(b'/') => parse_range(&text).is_some(),
            Some(_) => false,
            // One colon introduces a port. Several colons form an IPv6 address.
            None => !text.is_empty() && text.bytes().filter(|byte| *byte == b':').count() != 1,
        };
        if is_valid {
            return Ok(Self(text));
        }
        Err(format!(
            "`{text}` is not a host name, glob, address or CIDR range; leave out any user, port or scheme"
        ))
    }
}

/// A rule's id or a family. A family sorts before its rules, which therefore override it.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct RuleName(pub String);

impl TryFrom<String> for RuleName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if Rule::all().any(|rule| matches_rule(&name, rule)) {
            return Ok(Self(name));
        }
        let choices = Rule::all().flat_map(|rule| [rule.id(), rule.family()]);
        let suggestion =
            find_closest_match(&name, choices).map(|choice| format!("; did you mean `{choice}`?"));
        Err(format!("unknown rule or family `{name}`{}", suggestion.unwrap_or_default()))
    }
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct CommandLine(pub Vec<String>);

impl TryFrom<String> for CommandLine {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        shlex::split(&text).map(Self).ok_or("the command has an unclosed quote")
    }
}
