//! Marks the findings that add nothing to another one, so that a command is listed and counted once.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::finding::FormattedFinding;
use crate::model::action::Invocation;
use crate::model::rule::Rule;
use crate::policy::origin::{Category, LocatedViolation};

/// Marks each generic finding of the `prod` policy whose command has a specific finding that says as much.
#[inline(never)]
pub fn mark_generic_findings(findings: &mut [FormattedFinding]) {
    let mut indices_by_command: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, FormattedFinding { finding, .. }) in findings.iter().enumerate() {
        let positions = (
            finding.span.start,
            finding.source.as_ref().map(|source| source.span.start),
            finding.sql.as_ref().map(|statement| statement.span.start),
        );
        let target_name = finding.target.as_ref().map(|target| &target.name);
        indices_by_command.entry((positions, &finding.subject, target_name)).or_default().push(index);
    }
    let is_implied = |index: &usize, peer_indices: &[usize]| {
        let implies = |peer_index: &usize| {
            let pair = findings.get(*peer_index).zip(findings.get(*index));
            pair.is_some_and(|(peer, generic)| peer.implies(generic, peer_index < index))
        };
        peer_indices.iter().any(implies)
    };
    let implied_indices = Vec::from_iter(
        (indices_by_command.values())
            .flat_map(|indices| indices.iter().copied().filter(|index| is_implied(index, indices))),
    );
    for index in implied_indices {
        findings.get_mut(index).into_iter().for_each(|implied| implied.finding.is_implied = true);
    }
}

/// Marks the unproven commands that are only a part of an unproven wrapper, as `report.py` is of `python3 report.py`.
#[inline(never)]
pub fn mark_commands_of_unproven_wrappers(
    violations: &[LocatedViolation],
    findings: &mut [FormattedFinding],
) {
    let get_key = |located: &LocatedViolation, command: &Rc<Invocation>| {
        let position = located.get_source().map(|source| source.span.start);
        let target_name = located.get_target().map(|target| target.name.clone());
        (located.violation.rule == Rule::PROD_UNPROVEN).then_some((
            Rc::as_ptr(command),
            position,
            target_name,
        ))
    };
    let get_severity = |located: &LocatedViolation| (located.violation.decision, located.get_risk());
    let severities = BTreeMap::from_iter(violations.iter().filter_map(|located| {
        Some((get_key(located, &located.get_action()?.command)?, get_severity(located)))
    }));
    for (located, FormattedFinding { finding, .. }) in violations.iter().zip(findings) {
        let wrapper = located.get_action().and_then(|action| action.command.wrapper.as_ref());
        let key = wrapper
            .filter(|_| located.get_unknown_command().is_some())
            .and_then(|wrapper| get_key(located, wrapper));
        finding.is_implied |= key.is_some_and(|key| severities.get(&key) >= Some(&get_severity(located)));
    }
}

impl FormattedFinding {
    /// Whether `self` says all that `other`, a finding on the same command, does. Of several reasons why a
    /// command is unproven, one that `is_earlier` is enough.
    fn implies(&self, other: &Self, is_earlier: bool) -> bool {
        let (own, generic) = (&self.finding, &other.finding);
        let is_more_specific = match other.category {
            Category::Change => {
                self.category == Category::Change && (own.rule != generic.rule || own.risk > generic.risk)
            }
            _ if own.rule == generic.rule && self.category == other.category => is_earlier,
            _ => matches!(own.rule, Rule::CLI_DELETE | Rule::MCP_DELETE | Rule::MCP_RELEASE),
        };
        generic.rule.family() == "prod"
            && is_more_specific
            && (own.decision, own.risk) >= (generic.decision, generic.risk)
            && other.extra_paths.iter().all(|path| self.predicate.contains(path))
    }
}
