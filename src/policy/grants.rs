//! Waives the asks that a human's grants cover.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::origin::{Category, LocatedViolation};
use super::{lists, words};
use crate::config::matches_rule;
use crate::model::action::{Action, Effect, Invocation, UnknownReason};
use crate::model::grant::{Grant, GrantScope};
use crate::model::risk::Risk;
use crate::model::rule::Rule;
use crate::model::target::GuardedPart;
use crate::model::verdict::Decision;
use crate::util::wildcard;

/// A source of grants.
pub trait Grants {
    /// Returns the grants that have not expired.
    fn read_active(&self) -> Vec<Grant>;
}

/// Waives nothing.
pub struct NoGrants;

impl Grants for NoGrants {
    fn read_active(&self) -> Vec<Grant> {
        Vec::new()
    }
}

/// Whether `located` is of a kind that a grant can cover: an ask on a guarded target, unless it is about tagout itself.
pub(super) fn is_grantable(located: &LocatedViolation) -> bool {
    located.violation.decision == Decision::Ask
        && located.violation.rule.family() != "tamper"
        && located.get_target().is_some_and(|target| target.class.is_guarded())
}

/// Changes each covered ask in `violations` to no opinion. `grants` is read only if there is a grantable ask.
pub(super) fn waive_covered_asks(violations: &mut [LocatedViolation], grants: &dyn Grants) {
    let grants = if violations.iter().any(is_grantable) { grants.read_active() } else { Vec::new() };
    if !grants.is_empty() {
        apply_grants(violations, &grants);
    }
}

#[inline(never)]
fn apply_grants(violations: &mut [LocatedViolation], grants: &[Grant]) {
    let specific_rules = SpecificRules::from_violations(violations);
    for located in violations.iter_mut().filter(|located| is_grantable(located)) {
        let (Some(action), Some(target)) = (located.get_action(), located.get_target()) else { continue };
        let (rules, risk) = (specific_rules.list_rules(located.violation.rule, action), located.get_risk());
        let scopes = Vec::from_iter(grants.iter().map(|grant| &grant.scope).filter(|scope| {
            rules.iter().any(|rule| covers_rule(scope, *rule, risk))
                && scope.command.as_ref().is_none_or(|pattern| matches_command(pattern, action))
        }));
        if target.list_guarded_parts().iter().all(|part| scopes.iter().any(|scope| covers_part(scope, part)))
        {
            located.violation.decision = Decision::NoOpinion;
        }
    }
}

fn covers_rule(scope: &GrantScope, rule: Rule, risk: Risk) -> bool {
    risk <= scope.max_risk
        && match risk {
            Risk::Critical => scope.rules.iter().any(|name| name == rule.id()),
            _ => scope.rules.is_empty() || scope.rules.iter().any(|name| matches_rule(name, rule)),
        }
}

fn covers_part(scope: &GrantScope, part: &GuardedPart) -> bool {
    let full_name = part.name.to_lowercase();
    // A name such as `prod (203.0.113.10)` is also matched by each half.
    let halves = full_name.strip_suffix(')').and_then(|name| name.split_once(" ("));
    let names = halves.into_iter().flat_map(<[&str; 2]>::from).chain([full_name.as_str()]);
    let is_match =
        |pattern: &String| names.clone().any(|name| wildcard::matches(&pattern.to_lowercase(), name));
    scope.environment == part.environment && (scope.targets.is_empty() || scope.targets.iter().any(is_match))
}

/// Whether `pattern` matches the SQL statement or the command of `action`, alone or after its wrappers. A wrapper that
/// does not end with the command, such as `bash deploy.sh`, is not matched, since it can run any other command too.
pub(super) fn matches_command(pattern: &str, action: &Action) -> bool {
    let Some(command) = get_matched_command(action) else { return false };
    let mut texts = words::iter_invocation_texts(command).peekable();
    let own_text = texts.peek().cloned().unwrap_or_default();
    let summary = match &action.effect {
        Effect::Sql(statement) => Some(statement.summary.clone()),
        _ => None,
    };
    (texts.filter(|text| text.ends_with(&own_text)).chain(summary))
        .any(|text| lists::matches_command_entry(pattern, &text))
}

/// Returns the command that a pattern is matched against, or `None` if its words do not show the cause of `action`.
pub(super) fn get_matched_command<'a>(action: &'a Action) -> Option<&'a Invocation> {
    match (&action.effect, words::get_command_words(action), &action.command.wrapper) {
        _ if action.is_by_redirect => None,
        (Effect::Unknown(UnknownReason::Variable(_)), ..) => None,
        // The unknown text of a remote script is evaluated as one command, as in `bash /opt/deploy.sh`.
        (Effect::Unknown(_), [program], Some(interpreter)) if program.as_literal().is_none() => {
            Some(interpreter)
        }
        _ => Some(&action.command),
    }
}

/// The rules that describe a change more specifically than the `prod` policy does. A reason shows only the specific
/// rule, so a grant that names it covers the generic violation too.
#[derive(Default)]
struct SpecificRules<'a> {
    by_action: BTreeMap<*const Action<'a>, BTreeSet<Rule>>,
    by_command: BTreeMap<*const Invocation, BTreeSet<Rule>>,
}

impl<'a> SpecificRules<'a> {
    #[inline(never)]
    fn from_violations(violations: &[LocatedViolation<'a>]) -> Self {
        let mut rules = Self::default();
        for located in violations.iter().filter(|located| located.get_category() == Category::Change) {
            let rule = located.violation.rule;
            if let Some(action) = located.get_action().filter(|_| rule.family() != "prod") {
                rules.by_action.entry(action).or_default().insert(rule);
                if matches!(action.effect, Effect::Destroy { .. } | Effect::Git { .. }) {
                    rules.by_command.entry(Rc::as_ptr(&action.command)).or_default().insert(rule);
                }
            }
        }
        rules
    }

    /// Returns `rule`, which `action` violates, and each specific rule that stands for it.
    fn list_rules(&self, rule: Rule, action: &'a Action<'a>) -> Vec<Rule> {
        let specific = match action.effect {
            _ if rule.family() != "prod" => None,
            // These effects are about the whole command, and the others about one file or statement.
            Effect::Write | Effect::Unknown(UnknownReason::Program | UnknownReason::Argument(_)) => {
                self.by_command.get(&Rc::as_ptr(&action.command))
            }
            _ => self.by_action.get(&std::ptr::from_ref(action)),
        };
        specific.into_iter().flatten().copied().chain([rule]).collect()
    }
}
