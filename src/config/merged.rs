//! The settings that result from merging all layers.

use std::path::{Path, PathBuf};

use super::error::ConfigError;
use super::log::LogSettings;
use super::managed::ManagedPolicy;
use super::reads::DeclaredReads;
use super::settings::{
    ApprovalSettings, Environment, Linter, McpTool, Mode, PatternList, RuleVerdict, find_rule_verdict,
    matches_rule,
};
use super::undo::UndoSettings;
use crate::catalog::Programs;
use crate::model::rule::Rule;
use crate::util::wildcard;

pub struct Config {
    pub mode: Mode,
    /// While this is not empty, nothing is allowed and a write to any remote target asks.
    pub errors: Vec<ConfigError>,
    /// The project files that were found, the nearest first.
    pub project_files: Vec<ProjectFile>,
    pub environments: Vec<Environment>,
    /// Globs, relative to the root of the vault's repository.
    pub vaults: Vec<String>,
    /// Credentials in the output of shell and MCP tools are replaced with markers.
    pub redacts_output: bool,
    pub protected_branches: Vec<String>,
    pub protected_paths: Vec<String>,
    pub whitelist: PatternList,
    pub blacklist: PatternList,
    pub reads: DeclaredReads,
    pub programs: Programs,
    /// Keyed by tool name or glob. Later entries take precedence. See `get_mcp_tool`.
    pub mcp: Vec<(String, McpTool)>,
    /// A later layer replaces the linter of the same glob.
    pub linters: Vec<Linter>,
    pub approval: ApprovalSettings,
    pub log: LogSettings,
    pub undo: UndoSettings,
    /// True if an untrusted file raised `mode` from `Off` or `Warn`. Prevents `Decision::Allow`, so that such
    /// a file cannot remove the user's prompts.
    pub disables_allow: bool,
    /// `None` if the machine has no managed file.
    pub managed: Option<Box<ManagedPolicy>>,
    /// Keyed by rule id or family. Later entries take precedence.
    pub(super) rules: Vec<(String, RuleVerdict)>,
    /// The `rules` of untrusted files, which can only raise a verdict.
    pub(super) rule_floors: Vec<(String, RuleVerdict)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProjectFile {
    pub path: PathBuf,
    pub trusted: bool,
    /// The keys that have no effect until the file is trusted.
    pub ignored_keys: Vec<&'static str>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            errors: Vec::new(),
            project_files: Vec::new(),
            environments: Vec::new(),
            vaults: Vec::new(),
            redacts_output: true,
            log: LogSettings::default(),
            protected_branches: ["main", "master", "production"].map(String::from).into(),
            protected_paths: Vec::new(),
            whitelist: PatternList::default(),
            blacklist: PatternList::default(),
            reads: DeclaredReads::default(),
            programs: Programs::default(),
            mcp: Vec::new(),
            linters: Vec::new(),
            approval: ApprovalSettings::default(),
            undo: UndoSettings::default(),
            disables_allow: false,
            managed: None,
            rules: Vec::new(),
            rule_floors: Vec::new(),
        }
    }
}

impl Config {
    /// Returns the configured verdict for `rule`, or `None` if its default applies.
    pub fn get_rule_verdict(&self, rule: Rule) -> Option<RuleVerdict> {
        let get_verdict =
            |(name, verdict): &(String, RuleVerdict)| matches_rule(name, rule).then_some(*verdict);
        let configured = find_rule_verdict(&self.rules, rule);
        let floor = self.rule_floors.iter().filter_map(get_verdict).max();
        let (base, floor) = match &self.managed {
            None => (configured, floor),
            Some(managed) if managed.permits_rule(rule) => {
                (configured.or(find_rule_verdict(&managed.rules, rule)), floor)
            }
            Some(managed) => {
                let configured = configured.filter(|verdict| !managed.ignores_rule_verdict(rule, *verdict));
                (find_rule_verdict(&managed.rules, rule), floor.max(configured))
            }
        };
        match (base, floor) {
            (None | Some(RuleVerdict::Off), Some(RuleVerdict::Ask)) => Some(RuleVerdict::AtLeastAsk),
            (base, floor) => base.max(floor),
        }
    }

    /// Whether the config names `rule` by its id, rather than only by its family.
    pub fn has_rule_entry(&self, rule: Rule) -> bool {
        let is_effective = |(_, verdict): &&(String, RuleVerdict)| {
            self.managed.as_ref().is_none_or(|managed| !managed.ignores_rule_verdict(rule, *verdict))
        };
        let managed_rules = self.managed.iter().flat_map(|managed| &managed.rules);
        let other_rules = self.rules.iter().chain(&self.rule_floors).filter(is_effective);
        managed_rules.chain(other_rules).any(|(name, _)| name == rule.id())
    }

    pub fn permits_grants(&self) -> bool {
        self.managed.as_ref().is_none_or(|managed| managed.permit.grants)
    }

    /// Whether `--yes` and `TAGOUT_BYPASS` skip an ask.
    pub fn permits_bypass(&self) -> bool {
        self.managed.as_ref().is_none_or(|managed| managed.permit.bypass)
    }

    /// Whether the managed policy overrides `key` in the file at `path`.
    pub fn is_overridden(&self, path: &Path, key: &str) -> bool {
        let keys = self.managed.as_ref().and_then(|managed| managed.ignored_keys.get(path.to_str()?));
        keys.is_some_and(|keys| keys.iter().any(|ignored| ignored == key))
    }

    /// Merges every entry that matches the tool `name`. The `mcp__` prefix is optional on both sides.
    pub fn get_mcp_tool(&self, name: &str) -> Option<McpTool> {
        let strip_prefix = |name| str::strip_prefix(name, "mcp__").unwrap_or(name);
        let matching = self
            .mcp
            .iter()
            .filter(|(pattern, _)| wildcard::matches(strip_prefix(pattern), strip_prefix(name)));
        matching.map(|(_, tool)| tool.clone()).reduce(|earlier, later| later.with_defaults(earlier))
    }
}
