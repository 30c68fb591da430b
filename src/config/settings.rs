//! The values that settings take.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use ipnet::IpNet;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Deserializer};

use crate::host::Host;
use crate::model::rule::Rule;
use crate::model::sql::Dialect;

/// In order of strictness.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    serde::Serialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Off,
    /// Reports violations without stopping the call.
    Warn,
    #[default]
    Interactive,
    /// An ask becomes a denial.
    Strict,
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::deserialize(StrDeserializer::new(&text.to_ascii_lowercase()))
    }
}

/// In order of strictness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RuleVerdict {
    Off,
    Ask,
    /// An untrusted file's `ask`: a rule that denies still denies.
    #[serde(skip)]
    AtLeastAsk,
    Deny,
}

/// Whether `name` is the rule's id or its family.
pub(crate) fn matches_rule(name: &str, rule: Rule) -> bool {
    let family = name.strip_suffix(".*").unwrap_or(name);
    rule.id().strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Returns the verdict of the last of `entries` that names `rule` or its family.
pub(super) fn find_rule_verdict(entries: &[(String, RuleVerdict)], rule: Rule) -> Option<RuleVerdict> {
    entries.iter().rev().find_map(|(name, verdict)| matches_rule(name, rule).then_some(*verdict))
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Environment {
    pub name: String,
    /// Names, globs, addresses and CIDR ranges.
    pub hosts: Vec<String>,
    /// `host:port`, `host/name` or `name`.
    pub databases: Vec<String>,
    /// `context` or `context/namespace`.
    pub kube_contexts: Vec<String>,
    pub cloud_accounts: Vec<String>,
    pub guarded: bool,
    pub live_facts: bool,
    /// Whether the user's file or a trusted file defines the environment, without `vouched = false`.
    pub trusted: bool,
    /// Whether the managed file defines the environment.
    pub is_managed: bool,
}

/// Parses a CIDR range. The standard library parses the address several times as fast as `IpNet` does.
pub(crate) fn parse_range(text: &str) -> Option<IpNet> {
    let (address, length) = text.rsplit_once('/')?;
    IpNet::new(address.parse().ok()?, length.parse().ok()?).ok()
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PatternList {
    pub commands: Vec<String>,
    pub paths: Vec<String>,
    /// Regular expressions. They are not compiled on loading, so they may be invalid.
    pub patterns: Vec<String>,
}

impl PatternList {
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.paths.is_empty() && self.patterns.is_empty()
    }

    pub(super) fn extend(&mut self, other: Self) {
        self.commands.extend(other.commands);
        self.paths.extend(other.paths);
        self.patterns.extend(other.patterns);
    }
}

/// The configured description of an MCP tool. Unset fields are inferred from the tool's name and input.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpTool {
    /// The field that holds SQL.
    pub sql: Option<String>,
    /// The field that holds a shell command.
    pub command: Option<String>,
    /// The field that names the host or environment.
    pub host: Option<String>,
    /// The field that holds the path of a file that the tool writes.
    pub path: Option<String>,
    #[serde(deserialize_with = "deserialize_dialect")]
    pub dialect: Option<Dialect>,
    /// The environment or host that the tool always acts on.
    pub environment: Option<String>,
    pub does: Option<McpAccess>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum McpAccess {
    /// The tool only reads.
    Read,
    /// The tool always writes.
    Write,
}

impl McpTool {
    pub(super) fn with_defaults(self, defaults: Self) -> Self {
        Self {
            sql: self.sql.or(defaults.sql),
            command: self.command.or(defaults.command),
            host: self.host.or(defaults.host),
            path: self.path.or(defaults.path),
            dialect: self.dialect.or(defaults.dialect),
            environment: self.environment.or(defaults.environment),
            does: self.does.or(defaults.does),
        }
    }
}

fn deserialize_dialect<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Dialect>, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum DialectName {
        Postgres,
        Postgresql,
        Mysql,
        Mariadb,
        Sqlite,
    }
    Ok(Some(match DialectName::deserialize(deserializer)? {
        DialectName::Postgres | DialectName::Postgresql => Dialect::Postgres,
        DialectName::Mysql | DialectName::Mariadb => Dialect::MySql,
        DialectName::Sqlite => Dialect::Sqlite,
    }))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linter {
    pub glob: String,
    /// A program and its arguments, to which the file path is appended. Empty disables linting for `glob`.
    pub command: Vec<String>,
}

/// A program that decides an ask by its exit status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApprovalCommand {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// The directory of the config file that sets the command, in which it runs.
    pub directory: PathBuf,
    pub is_managed: bool,
}

impl ApprovalCommand {
    /// Yields `words`, with a leading `~/` expanded. A managed command does not depend on the user's `HOME`.
    pub fn iter_expanded_words(&self, host: &dyn Host) -> impl Iterator<Item = PathBuf> {
        let home = host.get_home_directory().filter(|_| !self.is_managed);
        self.words.iter().map(move |word| match home.as_ref().zip(word.strip_prefix("~/")) {
            Some((home, rest)) => home.join(rest),
            None => word.into(),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApprovalSettings {
    /// The hook asks on the page even where the agent has a prompt of its own.
    pub page: bool,
    pub timeout: Duration,
    pub open_browser: bool,
    /// Without a terminal, `tagout run` requires `--reason` before it opens the page.
    pub require_reason: bool,
    /// Replaces the agent's prompt, the page and the terminal.
    pub command: Option<ApprovalCommand>,
}

impl Default for ApprovalSettings {
    fn default() -> Self {
        Self {
            page: false,
            timeout: Duration::from_secs(120),
            open_browser: true,
            require_reason: true,
            command: None,
        }
    }
}
