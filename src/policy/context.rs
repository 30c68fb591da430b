//! The inputs of a policy check, other than the action.

use std::cell::{Cell, OnceCell};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::action_index::ActionIndex;
use super::modified_path::ModifiedPath;
use super::patterns::PathGlob;
use super::repositories::Repositories;
use super::violation::Violation;
use crate::config::{Config, RuleVerdict};
use crate::host::paths::abbreviate_home;
use crate::host::{EntryBudget, Host};
use crate::model::action::{Action, Effect, WriteMode};
use crate::model::paths;
use crate::model::rule::Rule;
use crate::model::target::Target;
use crate::model::value::SymbolicString;
use crate::util::limits::MAX_PROBES;

pub const MAX_DISPLAYED_PATHS: usize = 3;

/// Classifies names that a policy finds in a repository's config, such as a git remote and its URL.
pub trait TargetLookup {
    /// Returns the target behind a host, `user@host` or URL.
    fn resolve_endpoint(&self, endpoint: &str) -> Target;
    fn is_production_name(&self, name: &str) -> bool;
}

pub struct PolicyContext<'a> {
    pub host: &'a dyn Host,
    pub config: &'a Config,
    pub cwd: &'a Path,
    pub target_lookup: &'a dyn TargetLookup,
    pub earlier_actions: &'a [Action<'a>],
    /// Resolved once, for all the policies.
    pub modified_path: Option<ModifiedPath>,
    /// The number of directory trees and repositories that the call's checks have probed.
    pub probe_count: &'a Cell<usize>,
    pub entry_budget: &'a EntryBudget,
    pub action_index: &'a ActionIndex<'a>,
    pub repositories: &'a Repositories<'a>,
    /// The first error that cut a check of this action short. It becomes a `guard.incomplete` violation.
    pub incomplete_cause: OnceCell<String>,
}

impl<'a> PolicyContext<'a> {
    pub fn create_glob(&self, glob: &'a str) -> PathGlob<'a> {
        PathGlob { glob, host: self.host, cwd: self.cwd }
    }

    /// Runs a slow check, or asks once the call has used `MAX_PROBES`. An agent runs the call if its hook times out.
    pub fn run_probe(&self, probe: impl FnOnce() -> Option<Violation>) -> Option<Violation> {
        if self.probe_count.replace(self.probe_count.get() + 1) < MAX_PROBES {
            return probe();
        }
        Some(
            Violation::ask(Rule::GUARD_LIMIT)
                .with_message(format!("is past tagout's limit of {MAX_PROBES} directories to check")),
        )
    }

    /// The value of `result`. An error makes the action ask, unless `rule`, which needed the value, is off.
    pub fn check_result<T>(&self, rule: Rule, result: Result<T, impl Display>) -> Option<T> {
        if let Err(error) = &result
            && self.config.get_rule_verdict(rule) != Some(RuleVerdict::Off)
        {
            self.incomplete_cause.get_or_init(|| error.to_string());
        }
        result.ok()
    }

    /// Charges one index entry to `entry_budget`, and returns whether the check for `rule` may continue.
    pub fn consume_entry(&self, rule: Rule) -> bool {
        self.check_result(rule, self.entry_budget.consume(1)).is_some()
    }

    /// Whether the config leaves the rule on. A policy returns one violation, so it must skip a disabled one.
    pub fn is_enabled(&self, violation: &Violation) -> bool {
        self.config.get_rule_verdict(violation.rule) != Some(RuleVerdict::Off)
    }

    /// Returns the mode of the latest earlier action that writes `path`.
    pub fn find_last_write(&self, path: &Path) -> Option<&'a WriteMode<'a>> {
        let index = self.action_index.find_writes(path, self.earlier_actions.len()).last()?;
        match &self.earlier_actions.get(*index)?.effect {
            Effect::WriteFile { write_mode, .. } => Some(write_mode),
            _ => None,
        }
    }

    /// Formats `path` for a reason: relative to `cwd` if it is below it, and otherwise with `~` for the home
    /// directory.
    pub fn display_path(&self, path: &Path) -> String {
        let path = paths::normalize_path(path);
        let abbreviated = match path.strip_prefix(self.cwd) {
            Ok(rest) if self.cwd.parent().is_some() && rest != Path::new("") => rest.to_owned(),
            _ => abbreviate_home(&path, self.host),
        };
        SymbolicString::from(paths::path_to_str(&abbreviated)).to_string()
    }

    pub fn display_paths(&self, paths: &[PathBuf]) -> String {
        let ellipsis = (paths.len() > MAX_DISPLAYED_PATHS).then(|| "…".to_owned());
        paths
            .iter()
            .take(MAX_DISPLAYED_PATHS)
            .map(|path| self.display_path(path))
            .chain(ellipsis)
            .collect::<Vec<_>>()
            .join(", ")
    }
}
