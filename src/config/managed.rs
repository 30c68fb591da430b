//! The managed policy: what the administrator's file sets, and which settings the other layers may loosen.

use std::collections::BTreeMap;
use std::mem;

use serde::Deserialize;

use super::file::{ApprovalTable, ConfigFile, RuleName, SecretsTable};
use super::settings::{Mode, RuleVerdict, find_rule_verdict, matches_rule};
use super::undo::UndoTable;
use crate::model::rule::Rule;

/// The `[permit]` table. Each field lets the other layers loosen one kind of setting.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PermitTable {
    mode: bool,
    /// The rules and families whose verdict may be lowered.
    rules: Vec<RuleName>,
    /// Environments with `guarded = false`. They never apply to a target that the managed file guards.
    unguarded: bool,
    live_facts: bool,
    whitelist: bool,
    reads: bool,
    programs: bool,
    mcp: bool,
    linters: bool,
    approval: bool,
    undo: bool,
    pub(super) grants: bool,
    /// `--yes` and `TAGOUT_BYPASS`.
    pub(super) bypass: bool,
}

#[derive(Default)]
pub struct ManagedPolicy {
    /// The dotted keys that the policy overrode, by the name of their layer.
    pub ignored_keys: BTreeMap<String, Vec<String>>,
    pub(super) permit: PermitTable,
    pub(super) rules: Vec<(String, RuleVerdict)>,
    mode: Mode,
    approval: ApprovalTable,
    linter_globs: Vec<String>,
    syslog: Option<bool>,
    redact_output: Option<bool>,
}

impl ManagedPolicy {
    /// Moves `[permit]` and `[rules]` out of the managed `file`, and copies the settings that bound other layers.
    #[inline(never)]
    pub(super) fn extract_from(file: &mut ConfigFile) -> Self {
        Self {
            ignored_keys: BTreeMap::new(),
            permit: file.permit.take().map(|permit| *permit).unwrap_or_default(),
            rules: mem::take(&mut file.rules).into_iter().map(|(name, verdict)| (name.0, verdict)).collect(),
            mode: file.mode.unwrap_or_default(),
            approval: file.approval.clone(),
            syslog: file.log.syslog,
            redact_output: file.secrets.redact_output,
            linter_globs: file.linters.keys().cloned().collect(),
        }
    }

    pub(super) fn permits_rule(&self, rule: Rule) -> bool {
        self.permit.rules.iter().any(|name| matches_rule(&name.0, rule))
    }

    /// Whether another layer's `verdict` for `rule` has no effect. Turning off `prod.read` removes allows, so it applies.
    pub(super) fn ignores_rule_verdict(&self, rule: Rule, verdict: RuleVerdict) -> bool {
        let is_lower = match find_rule_verdict(&self.rules, rule) {
            Some(managed_verdict) => verdict < managed_verdict,
            None => verdict == RuleVerdict::Off && rule != Rule::PROD_READ,
        };
        is_lower && !self.permits_rule(rule)
    }

    /// Removes the settings of `file` that would loosen the policy, and records their keys under `layer_name`. `rules`
    /// is left as it is, because a family can be permitted in part: `Config::get_rule_verdict` enforces it.
    #[inline(never)]
    pub(super) fn restrict_layer(&mut self, layer_name: String, file: &mut ConfigFile) {
        // The pattern is exhaustive, so a new key does not compile until it is handled here. A `_` can only tighten.
        let ConfigFile {
            mode,
            environments,
            secrets: SecretsTable { vaults: _, redact_output },
            protected: _,
            rules,
            whitelist,
            blacklist: _,
            reads,
            programs,
            mcp,
            linters,
            approval,
            log,
            undo,
            permit: own_permit,
        } = file;
        let permit = &self.permit;
        let mut keys = Vec::new();
        let mut record_key = |key: &str, is_removed: bool| {
            keys.extend(is_removed.then(|| key.to_owned()));
            is_removed
        };
        record_key("mode", mode.take_if(|mode| !permit.mode && *mode < self.mode).is_some());
        environments.retain(|name, table| {
            let removed_live_facts = table.live_facts.take_if(|is_on| *is_on && !permit.live_facts);
            record_key(&format!("environments.{name}.live_facts"), removed_live_facts.is_some());
            !record_key(&format!("environments.{name}"), table.guarded == Some(false) && !permit.unguarded)
        });
        for (RuleName(name), verdict) in &*rules {
            let is_ignored = |rule| matches_rule(name, rule) && self.ignores_rule_verdict(rule, *verdict);
            record_key(&format!("rules.{name}"), Rule::all().any(is_ignored));
        }
        record_key("whitelist", !permit.whitelist && !mem::take(whitelist).is_empty());
        record_key("reads", !permit.reads && !mem::take(reads).is_empty());
        record_key("programs", !permit.programs && programs.take().is_some());
        // Even `does = "write"` can loosen: it replaces the description under which a tool's SQL is denied.
        record_key("mcp", !permit.mcp && !mem::take(mcp).is_empty());
        linters.retain(|glob, command| {
            let is_loosening = command.0.is_empty() || self.linter_globs.contains(glob);
            !record_key(&format!("linters.{glob}"), is_loosening && !permit.linters)
        });
        record_key("undo", !permit.undo && mem::take(undo) != UndoTable::default());
        record_key("log.syslog", remove_override(&mut log.syslog, self.syslog));
        if !self.permits_rule(Rule::SECRETS_SHOW) {
            let redacts_output = self.redact_output.unwrap_or(true).then_some(true);
            record_key("secrets.redact_output", remove_override(redact_output, redacts_output));
        }
        if !permit.approval {
            let managed = &self.approval;
            let ApprovalTable { page, timeout, open_browser, require_reason, command } = approval;
            record_key("approval.command", command.take().is_some());
            record_key("approval.page", remove_override(page, managed.page));
            record_key("approval.timeout", remove_override(timeout, managed.timeout));
            record_key("approval.open_browser", remove_override(open_browser, managed.open_browser));
            let requires_reason = managed.require_reason.unwrap_or(true).then_some(true);
            record_key("approval.require_reason", remove_override(require_reason, requires_reason));
        }
        record_key("permit", own_permit.is_some());
        if !keys.is_empty() {
            self.ignored_keys.insert(layer_name, keys);
        }
    }
}

/// Removes `value` if `managed_value` is set and differs from it, and returns whether it did.
fn remove_override<T: PartialEq>(value: &mut Option<T>, managed_value: Option<T>) -> bool {
    value.take_if(|value| managed_value.is_some_and(|managed_value| managed_value != *value)).is_some()
}
