//! Applies the config's rules, allowlist and mode, and the grants, to the violations of a call.

use super::findings::collect_findings;
use super::grants::{Grants, waive_covered_asks};
use super::origin::{LocatedViolation, Origin};
use super::similar::derive_similar_scopes;
use super::violation::Violation;
use super::{format, lists};
use crate::config::{Config, Mode, RuleVerdict};
use crate::model::verdict::{Decision, Verdict};

/// Returns the verdict for a call with these `violations`. `grants` is only queried for an ask on a guarded target.
pub fn decide<'a>(
    violations: impl IntoIterator<Item = LocatedViolation<'a>>,
    config: &Config,
    grants: &dyn Grants,
) -> Verdict {
    let mut remaining = Vec::new();
    let mut can_allow = config.errors.is_empty() && !config.disables_allow && config.mode != Mode::Warn;
    let mut proven_read = None;
    for located in violations {
        if matches!(located.origin, Origin::ProvenRead(_)) {
            proven_read = Some(located);
            continue;
        }
        // Even a disabled or allowlisted violation prevents `Decision::Allow`.
        can_allow = false;
        remaining.extend(apply_rule_verdict(located, config).filter(|located| !is_allowlisted(located)));
    }
    let mut similar_scopes = None;
    if !remaining.is_empty() && config.permits_grants() {
        waive_covered_asks(&mut remaining, grants);
        similar_scopes =
            (config.mode == Mode::Interactive).then(|| derive_similar_scopes(&remaining)).flatten();
    }
    for located in &mut remaining {
        located.violation.decision = apply_mode(located, config.mode);
    }
    let (mut kept, omitted) =
        if remaining.len() > 1 { collect_findings(remaining) } else { (remaining, Vec::new()) };
    kept.extend(proven_read.filter(|_| can_allow).and_then(|read| apply_rule_verdict(read, config)));
    let mut verdict =
        if kept.is_empty() { Verdict::default() } else { format::format_verdict(&kept, &omitted) };
    verdict.similar_scopes = similar_scopes.unwrap_or_default();
    let is_warning = config.mode == Mode::Warn && verdict.decision == Decision::NoOpinion && !kept.is_empty();
    let errors = if config.mode == Mode::Off { &[] } else { config.errors.as_slice() };
    verdict.notices = format::format_notices(errors, is_warning.then(|| verdict.reason()));
    verdict
}

fn apply_mode(located: &LocatedViolation, mode: Mode) -> Decision {
    match (mode, located.violation.decision) {
        // A front end's violation stops the call in every mode.
        (Mode::Warn, _) if !located.is_from_front_end() => Decision::NoOpinion,
        (Mode::Strict, Decision::Ask) => Decision::Deny,
        (_, decision) => decision,
    }
}

fn is_allowlisted(LocatedViolation { violation, origin, .. }: &LocatedViolation) -> bool {
    violation.decision == Decision::Ask
        && !matches!(violation.rule.family(), "tamper" | "guard")
        && matches!(origin, Origin::Action(action, context) if lists::is_allowlisted(action, context))
}

/// Applies the config's verdict for the violation's rule. Returns `None` if the result is no opinion.
fn apply_rule_verdict<'a>(
    mut located: LocatedViolation<'a>,
    config: &Config,
) -> Option<LocatedViolation<'a>> {
    let Violation { rule, decision, .. } = located.violation;
    located.violation.decision = match config.get_rule_verdict(rule) {
        None => decision,
        // A verdict for a whole family applies only to the rules that ask or deny by default.
        Some(_) if decision < Decision::Ask && !config.has_rule_entry(rule) => decision,
        Some(RuleVerdict::Off) => Decision::NoOpinion,
        Some(RuleVerdict::Ask) => Decision::Ask,
        Some(RuleVerdict::AtLeastAsk) => decision.max(Decision::Ask),
        Some(RuleVerdict::Deny) => Decision::Deny,
    };
    (located.violation.decision != Decision::NoOpinion).then_some(located)
}
