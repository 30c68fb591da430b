//! Runs every policy on every action of a call.

use std::cell::{Cell, OnceCell};
use std::path::Path;
use std::rc::Rc;

use super::action_index::ActionIndex;
use super::context::{PolicyContext, TargetLookup};
use super::modified_path::ModifiedPath;
use super::origin::{LocatedViolation, Origin};
use super::repositories::Repositories;
use super::violation::Violation;
use super::{lists, loss, prod, proven_read, secrets, snapshot, tamper};
use crate::config::{Config, RuleVerdict};
use crate::host::{EntryBudget, Host};
use crate::model::action::{Action, Effect};
use crate::model::risk::Risk;
use crate::model::rule::Rule;
use crate::model::snapshot_plan::SnapshotPlan;
use crate::model::target::TargetClass;

/// Owns the caches and budgets that the checks of one call share.
pub struct CallChecker<'a> {
    actions: &'a [Action<'a>],
    host: &'a dyn Host,
    config: &'a Config,
    cwd: &'a Path,
    target_lookup: &'a dyn TargetLookup,
    probe_count: Cell<usize>,
    entry_budget: EntryBudget,
    action_index: ActionIndex<'a>,
    repositories: Repositories<'a>,
    snapshot_plan: Cell<SnapshotPlan>,
}

impl<'a> CallChecker<'a> {
    pub fn new(
        actions: &'a [Action<'a>],
        host: &'a dyn Host,
        config: &'a Config,
        cwd: &'a Path,
        target_lookup: &'a dyn TargetLookup,
    ) -> Self {
        Self {
            actions,
            host,
            config,
            cwd,
            target_lookup,
            probe_count: Cell::new(0),
            entry_budget: EntryBudget::default(),
            action_index: ActionIndex::new(actions),
            repositories: Repositories::new(host),
            snapshot_plan: Cell::default(),
        }
    }

    /// Yields the violations in action order, and then the proven read, if the call is one.
    pub fn iter_violations(&self) -> impl Iterator<Item = LocatedViolation<'_>> {
        let violations = self.actions.iter().enumerate().filter_map(|(index, action)| {
            let context = self.create_context(index, action);
            let violations = run_policies(action, &context);
            // Most actions have no violation, and then nothing is allocated.
            let context = (!violations.is_empty()).then(|| Rc::new(context))?;
            Some(violations.into_iter().map(move |violation| {
                LocatedViolation::new(violation, Origin::Action(action, context.clone()))
            }))
        });
        let proven_read =
            proven_read::find_proven_read(self.actions, |action| self.create_context(0, action)).map(
                |action| LocatedViolation::new(Violation::allow(Rule::PROD_READ), Origin::ProvenRead(action)),
            );
        // The plan reuses the git queries of the checks, so it comes after them.
        let unsaved_files = std::iter::once_with(|| self.plan_snapshot()).flatten();
        violations.flatten().chain(unsaved_files).chain(proven_read)
    }

    /// Returns the files to save before the call runs. It is empty until `iter_violations` is exhausted.
    pub fn take_snapshot_plan(&self) -> SnapshotPlan {
        self.snapshot_plan.take()
    }

    /// Stores the snapshot plan, and returns the violation for the files that are too large for it.
    fn plan_snapshot(&self) -> Option<LocatedViolation<'_>> {
        let is_destructive = |action: &Action| snapshot::may_destroy_content(action, self.actions.len());
        if !self.config.undo.enabled || !self.actions.iter().any(is_destructive) {
            return None;
        }
        let context = self.create_call_context();
        let (plan, unsaved) = snapshot::plan_snapshot(self.actions, &context, &|index, action| {
            self.create_context(index, action)
        });
        self.snapshot_plan.set(plan);
        let (index, violation) = unsaved?;
        let action = self.actions.get(index)?;
        Some(LocatedViolation::new(
            violation,
            Origin::Action(action, Rc::new(self.create_context(index, action))),
        ))
    }

    /// Whether an action could have asked when the files were in an earlier state.
    pub fn has_state_dependent_action(&self) -> bool {
        let is_state_dependent =
            |action| super::past_state::is_state_dependent_action(action, &self.create_context(0, action));
        self.actions.iter().any(is_state_dependent)
    }

    fn create_context(&self, index: usize, action: &Action) -> PolicyContext<'_> {
        PolicyContext {
            earlier_actions: self.actions.get(..index).unwrap_or_default(),
            modified_path: ModifiedPath::from_action(action, self.host),
            ..self.create_call_context()
        }
    }

    /// Returns a context that belongs to no action.
    fn create_call_context(&self) -> PolicyContext<'_> {
        PolicyContext {
            host: self.host,
            config: self.config,
            cwd: self.cwd,
            target_lookup: self.target_lookup,
            earlier_actions: &[],
            modified_path: None,
            probe_count: &self.probe_count,
            entry_budget: &self.entry_budget,
            action_index: &self.action_index,
            repositories: &self.repositories,
            incomplete_cause: OnceCell::new(),
        }
    }
}

fn run_policies(action: &Action, context: &PolicyContext) -> Vec<Violation> {
    let is_unguarded = action.location.get_target_class() == Some(TargetClass::Unguarded);
    let universal_policies = [lists::check_denylist, prod::check_action];
    // Among equal risks the first violation gives the reason. `loss` precedes `tamper`, so that the reason for `rm
    // -rf /` is not about tagout's own files.
    let other_policies = [loss::check_action, tamper::check_action].into_iter().filter(|_| !is_unguarded);
    let mut violations: Vec<_> = universal_policies
        .into_iter()
        .chain(other_policies)
        .filter_map(|policy| policy(action, context))
        .collect();
    // Searching all of `/` or the home directory for vaults takes seconds, and adds nothing to a critical ask.
    let is_critical =
        |violation: &Violation| violation.rule.risk() == Risk::Critical && context.is_enabled(violation);
    let skips_vault_search = matches!(action.effect, Effect::RemoveFile { .. })
        && violations.iter().any(is_critical)
        && context.config.get_rule_verdict(Rule::SECRETS_VAULT_LOSS) != Some(RuleVerdict::Deny);
    if !is_unguarded && !skips_vault_search {
        violations.extend(secrets::check_action(action, context));
    }
    violations.extend(context.incomplete_cause.get().map(|cause| {
        Violation::ask(Rule::GUARD_INCOMPLETE).with_message(format!("could not be checked in full: {cause}"))
    }));
    violations
}
