//! Counts findings and names their targets, as in "5 changes on prod and beta".

use std::collections::BTreeMap;

use super::finding::{FormattedFinding, format_line};
use super::subject::format_program;
use super::variants::remove_duplicates;
use crate::model::risk::Risk;
use crate::model::target::Target;
use crate::policy::origin::{Category, LocatedViolation};
use crate::util::text::format_count;

const MAX_SUMMARY_TARGETS: usize = 3;
/// The limits for the findings that have no row.
const MAX_REMAINDER_TARGETS: usize = 12;
const MAX_REMAINDER_PROGRAMS: usize = 16;

/// What is needed to count a finding, which may be too far past the limit to have any text.
pub struct CountedFinding<'a> {
    category: Category,
    risk: Risk,
    target: Option<&'a Target>,
    program: Option<String>,
}

impl<'a> CountedFinding<'a> {
    pub fn from_finding(formatted: &'a FormattedFinding) -> Self {
        let FormattedFinding { finding, category, program, .. } = formatted;
        Self {
            category: *category,
            risk: finding.risk,
            target: finding.target.as_deref(),
            program: program.clone(),
        }
    }

    pub fn from_violation(located: &LocatedViolation<'a>) -> Self {
        Self {
            category: located.get_category(),
            risk: located.get_risk(),
            target: located.get_target().map(|target| &**target),
            program: located.get_action().and_then(format_program).as_deref().map(format_line),
        }
    }
}

/// Returns the name of `target` without the address in parentheses.
pub fn get_short_name(target: &Target) -> String {
    match target.name.split(" (").next().unwrap_or_default() {
        name if name.contains(char::is_alphanumeric) => format_line(name),
        _ => "an unknown target".to_owned(),
    }
}

/// Returns the environment of `target`, or else its short name.
pub fn get_label(target: &Target) -> String {
    target.format_environments().map_or_else(|| get_short_name(target), |name| format_line(&name))
}

/// Returns a noun phrase such as "2 changes and 1 unproven command on prod".
pub fn format_summary(findings: &[CountedFinding]) -> String {
    let mut counts: BTreeMap<Category, usize> = BTreeMap::new();
    findings.iter().for_each(|finding| *counts.entry(finding.category).or_default() += 1);
    let phrases = Vec::from_iter(counts.into_iter().map(|(category, count)| {
        let noun = match category {
            Category::Change => "change",
            Category::Disclosure => "secret disclosure",
            Category::Unproven => "unproven command",
            Category::Other => "finding",
        };
        format_count(count, noun)
    }));
    join_as_prose(&phrases, usize::MAX) + &format_targets(findings, get_label, MAX_SUMMARY_TARGETS)
}

/// Returns a line such as "and 2 more on prod: mkdir, cp".
pub fn format_remainder(findings: &[CountedFinding]) -> Option<String> {
    let risk = findings.iter().map(|finding| finding.risk).max()?;
    let risk = if risk >= Risk::High { format!(" (up to {risk} risk)") } else { String::new() };
    let mut programs = remove_duplicates(findings.iter().filter_map(|finding| finding.program.as_deref()));
    if programs.len() > MAX_REMAINDER_PROGRAMS {
        programs.splice(MAX_REMAINDER_PROGRAMS.., ["…"]);
    }
    let colon = if programs.is_empty() { "" } else { ": " };
    let targets = format_targets(findings, get_short_name, MAX_REMAINDER_TARGETS);
    Some(format!("  and {} more{targets}{risk}{colon}{}", findings.len(), programs.join(", ")))
}

/// Returns " on prod and beta", or ", some on prod" if not all `findings` have a target.
fn format_targets(findings: &[CountedFinding], get_name: fn(&Target) -> String, max_count: usize) -> String {
    let mut targets = Vec::from_iter(findings.iter().filter_map(|finding| finding.target));
    targets.sort_by_key(|target| !target.class.is_guarded());
    let names = Vec::from_iter(targets.into_iter().map(get_name));
    let list = join_as_prose(&Vec::from_iter(remove_duplicates(&names).into_iter().cloned()), max_count);
    match names.len() {
        0 => String::new(),
        count if count == findings.len() => format!(" on {list}"),
        count => format!(", {count} on {list}"),
    }
}

/// Returns "a, b and c". Items past `max_count` are counted.
fn join_as_prose(items: &[String], max_count: usize) -> String {
    match (items.split_at_checked(max_count), items.split_last()) {
        (Some((shown, rest @ [_, _, ..])), _) => format!("{} and {} others", shown.join(", "), rest.len()),
        (_, Some((last, rest @ [_, ..]))) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}
