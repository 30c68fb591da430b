//! Ties a violation to the part of the call that caused it.

use std::rc::Rc;

use super::context::PolicyContext;
use super::violation::Violation;
use crate::model::action::{Action, Effect};
use crate::model::change::{ChangeKind, Classification, UnknownCommand};
use crate::model::risk::Risk;
use crate::model::rule::Rule;
use crate::model::source::SourceLocation;
use crate::model::span::Span;
use crate::model::sql::StatementKind;
use crate::model::target::Target;

pub enum Origin<'a> {
    /// A policy raised the violation for this action. The allowlist is matched in the same context.
    Action(&'a Action<'a>, Rc<PolicyContext<'a>>),
    /// The action shows that the call only reads verified targets.
    ProvenRead(&'a Action<'a>),
    /// A front end raised the violation for the whole call, whose text has this span.
    FrontEnd(Span),
}

pub struct LocatedViolation<'a> {
    pub(super) violation: Violation,
    pub(super) origin: Origin<'a>,
    /// The actions of the violations that were merged into this one.
    merged_actions: Vec<&'a Action<'a>>,
}

/// What a finding is counted as.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    Change,
    Disclosure,
    /// The command may well be a read.
    Unproven,
    Other,
}

impl<'a> LocatedViolation<'a> {
    pub(super) fn new(violation: Violation, origin: Origin<'a>) -> Self {
        Self { violation, origin, merged_actions: Vec::new() }
    }

    pub fn from_front_end(violation: Violation, call_span: Span) -> Self {
        Self::new(violation, Origin::FrontEnd(call_span))
    }

    /// Merges `other`, a violation of the same rule by the same command.
    pub(super) fn merge(&mut self, other: Self) {
        self.merged_actions.extend(other.get_action());
        if let Some((own, added)) = self.violation.lost_files.as_mut().zip(other.violation.lost_files) {
            own.merge(added);
        }
    }

    pub(super) fn iter_actions(&self) -> impl Iterator<Item = &'a Action<'a>> {
        self.get_action().into_iter().chain(self.merged_actions.iter().copied())
    }

    pub(super) fn format_message(&self) -> String {
        match (&self.violation.lost_files, &self.origin) {
            (Some(lost_files), Origin::Action(_, context)) => lost_files.format_message(context),
            _ => self.violation.message.clone(),
        }
    }

    pub(super) fn has_same_action(&self, other: &Self) -> bool {
        self.get_action().zip(other.get_action()).is_some_and(|(own, other)| std::ptr::eq(own, other))
    }

    pub(super) fn get_source(&self) -> Option<&'a SourceLocation> {
        self.get_action()?.source.as_ref()
    }

    pub(super) fn get_action(&self) -> Option<&'a Action<'a>> {
        match self.origin {
            Origin::Action(action, _) | Origin::ProvenRead(action) => Some(action),
            Origin::FrontEnd(_) => None,
        }
    }

    pub(super) fn get_span(&self) -> Span {
        match self.origin {
            Origin::Action(action, _) | Origin::ProvenRead(action) => action.span,
            Origin::FrontEnd(span) => span,
        }
    }

    pub(super) fn get_target(&self) -> Option<&'a Rc<Target>> {
        self.get_action()?.location.target.as_ref()
    }

    pub(super) fn is_from_front_end(&self) -> bool {
        matches!(self.origin, Origin::FrontEnd(_))
    }

    pub(super) fn get_unknown_command(&self) -> Option<&'a UnknownCommand> {
        match self.get_action()?.classification.as_ref()? {
            Classification::Unknown(command) => Some(command),
            Classification::Change(_) => None,
        }
    }

    /// Returns the risk of the change that the action is known to make.
    fn get_change_risk(&self) -> Option<Risk> {
        match self.get_action()?.classification {
            Some(Classification::Change(kind)) => Some(kind.risk()),
            _ => None,
        }
    }

    pub(super) fn get_category(&self) -> Category {
        match self.violation.rule {
            Rule::PROD_WRITE | Rule::PROD_UNRESOLVED
                if self.get_action().is_some_and(is_unlisted_operation) =>
            {
                Category::Unproven
            }
            Rule::PROD_UNRESOLVED if self.get_change_risk().is_some() => Category::Change,
            Rule::PROD_UNPROVEN | Rule::PROD_SESSION | Rule::PROD_UNRESOLVED => Category::Unproven,
            Rule::SECRETS_SHOW | Rule::SECRETS_SEND | Rule::SECRETS_POSSIBLE => Category::Disclosure,
            Rule::GUARD_BLACKLIST | Rule::GUARD_FLAGGED | Rule::PROD_READ => Category::Other,
            rule if rule.family() == "guard" => Category::Unproven,
            _ => Category::Change,
        }
    }

    /// On a guarded target the risk follows the change, and data loss is critical, so that no grant covers it.
    pub(super) fn get_risk(&self) -> Risk {
        let rule = self.violation.rule;
        let Some(action) = self.get_action() else { return rule.risk() };
        // A change that is only suspected, or whose target may not be guarded, is not critical.
        let raise_to = |risk: Option<Risk>| rule.risk().max(risk.unwrap_or(Risk::Low).min(Risk::High));
        match (rule, self.get_category()) {
            (Rule::PROD_UNPROVEN, _) => raise_to(
                self.get_unknown_command().and_then(|command| Some(command.suspected_change?.risk())),
            ),
            (Rule::PROD_UNRESOLVED, _) => raise_to(self.get_change_risk()),
            (Rule::PROD_WRITE, _) | (_, Category::Change) if action.location.is_guarded() => {
                match self.get_change_risk() {
                    _ if destroys_data(rule, &action.effect) => Risk::Critical,
                    Some(risk) if rule == Rule::PROD_WRITE => risk,
                    risk => rule.risk().max(risk.unwrap_or(Risk::Low)),
                }
            }
            _ => rule.risk(),
        }
    }
}

fn is_unlisted_operation(action: &Action) -> bool {
    matches!(
        (&action.effect, &action.classification),
        (Effect::Write, Some(Classification::Change(ChangeKind::UnlistedOperation)))
    )
}

/// Whether `effect`, which violates `rule`, is a destruction that loses data.
fn destroys_data(rule: Rule, effect: &Effect) -> bool {
    let is_loss_rule = |rule: Rule| {
        rule.risk() >= Risk::High
            && !matches!(rule, Rule::PROD_WRITE | Rule::MCP_RELEASE | Rule::MACHINE_POWER)
    };
    match effect {
        Effect::Destroy { rule } => is_loss_rule(*rule),
        Effect::Sql(statement) => matches!(statement.kind, StatementKind::Destroy(_)) && is_loss_rule(rule),
        _ => false,
    }
}
