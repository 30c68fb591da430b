//! Collects the distinct violations of a call. The violations of one command that differ only in a path are merged.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::rc::Rc;

use super::origin::{Category, LocatedViolation};
use super::words;
use crate::model::action::{Action, Effect, Invocation};
use crate::model::risk::Risk;
use crate::model::rule::Rule;
use crate::model::source::SourceFile;
use crate::model::verdict::Decision;

/// After this many findings, further ones are only counted, unless their severity is rare.
const MAX_FINDINGS: usize = 1000;
/// The number of findings of each severity that are kept in any case.
const MIN_FINDINGS_PER_SEVERITY: usize = 16;

/// Violations with equal keys become one finding.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FindingKey<'a> {
    span_start: usize,
    /// The commands of a script share the span of the command that runs it.
    source_position: Option<(*const SourceFile, usize)>,
    /// The statements of SQL that is not in the call's text share the span of their client.
    statement_start: Option<usize>,
    command_id: Option<usize>,
    target_name: Option<&'a str>,
    rule: Rule,
    decision: Decision,
    message: String,
}

/// Returns the violations that become findings, and those past `MAX_FINDINGS`. Each has its final decision.
#[inline(never)]
pub fn collect_findings(violations: Vec<LocatedViolation>) -> (Vec<LocatedViolation>, Vec<LocatedViolation>) {
    let mut collector = FindingCollector::default();
    violations.into_iter().for_each(|located| collector.add_violation(located));
    (collector.kept, collector.omitted)
}

#[derive(Default)]
struct FindingCollector<'a> {
    /// The violations that become findings, in action order.
    kept: Vec<LocatedViolation<'a>>,
    /// The distinct violations past `MAX_FINDINGS`.
    omitted: Vec<LocatedViolation<'a>>,
    /// The index in `kept` for each key, or `None` for an omitted violation.
    indices: BTreeMap<FindingKey<'a>, Option<usize>>,
    counts_by_severity: BTreeMap<(Decision, Risk), usize>,
    command_ids_by_words: BTreeMap<Vec<&'a str>, usize>,
    /// A command has an action for each operand, so its words are compared only once.
    command_ids_by_address: BTreeMap<*const Invocation, usize>,
}

impl<'a> FindingCollector<'a> {
    fn add_violation(&mut self, located: LocatedViolation<'a>) {
        let key = self.build_key(&located);
        match self.indices.entry(key) {
            Entry::Occupied(entry) => {
                if let Some(earlier) = entry.get().and_then(|index| self.kept.get_mut(index)) {
                    earlier.merge(located);
                }
            }
            Entry::Vacant(entry) => {
                let severity = (located.violation.decision, located.get_risk());
                let count = self.counts_by_severity.entry(severity).or_default();
                *count += 1;
                let is_kept = self.kept.len() < MAX_FINDINGS
                    || *count <= MIN_FINDINGS_PER_SEVERITY
                    || located.is_from_front_end()
                    || self.kept.last().is_some_and(|last| located.has_same_action(last));
                // A specific rule replaces the generic one, as it does among the findings.
                self.omitted.pop_if(|last| {
                    last.violation.rule == Rule::PROD_WRITE
                        && located.get_category() == Category::Change
                        && located.has_same_action(last)
                });
                entry.insert(is_kept.then_some(self.kept.len()));
                if is_kept { &mut self.kept } else { &mut self.omitted }.push(located);
            }
        }
    }

    fn build_key(&mut self, located: &LocatedViolation<'a>) -> FindingKey<'a> {
        let action = located.get_action();
        let source = action.and_then(|action| action.source.as_ref());
        FindingKey {
            span_start: located.get_span().start,
            source_position: source.map(|source| (Rc::as_ptr(&source.file), source.span.start)),
            statement_start: action.and_then(|action| match &action.effect {
                Effect::Sql(statement) => Some(statement.span.start),
                _ => None,
            }),
            command_id: action.map(|action| self.get_command_id(action)),
            target_name: located.get_target().map(|target| target.name.as_str()),
            rule: located.violation.rule,
            decision: located.violation.decision,
            message: located.violation.message.clone(),
        }
    }

    /// Returns a number that is equal for commands with equal words.
    fn get_command_id(&mut self, action: &'a Action<'a>) -> usize {
        *self.command_ids_by_address.entry(Rc::as_ptr(&action.command)).or_insert_with(|| {
            let next_id = self.command_ids_by_words.len();
            let texts = words::get_command_words(action).iter().map(|word| word.text.as_str());
            *self.command_ids_by_words.entry(texts.collect()).or_insert(next_id)
        })
    }
}
