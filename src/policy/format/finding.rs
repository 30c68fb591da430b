//! Builds the text of each finding.

use std::rc::Rc;

use super::subject::{self, Redaction};
use super::{disclosure, implied, variants};
use crate::model::action::{Action, Effect};
use crate::model::rule::Rule;
use crate::model::source::SourceLocation;
use crate::model::span::Span;
use crate::model::target::{Target, TargetClass};
use crate::model::value::SymbolicString;
use crate::model::verdict::Finding;
use crate::policy::origin::{Category, LocatedViolation};
use crate::util::printable::{escape_control_characters, is_plain_line, truncate_chars};
use crate::util::redact::redact_secrets;

/// The subject of a finding that has no command.
const WHOLE_CALL: &str = "this call";
const MAX_LINE_CHARS: usize = 400;
const MAX_PATH_CHARS: usize = 160;

/// A finding, and the parts of its text from which the reason of the whole call is built.
pub struct FormattedFinding {
    pub finding: Finding,
    pub category: Category,
    pub program: Option<String>,
    pub predicate: String,
    /// The name of the source file, and the line number in it.
    pub source_line: Option<(String, usize)>,
    /// The changed paths that the subject does not show.
    pub extra_paths: Vec<String>,
}

/// Returns a finding for each of `violations`.
pub fn format_findings(violations: &[LocatedViolation]) -> Vec<FormattedFinding> {
    let is_vault_write = |located: &&LocatedViolation| located.violation.rule == Rule::SECRETS_VAULT_WRITE;
    let vault_writes = Vec::from_iter(violations.iter().filter(is_vault_write));
    let mut line_counter = LineCounter::default();
    let mut findings = Vec::from_iter(violations.iter().map(|located| {
        // The arguments of a command that writes to a vault can hold the plaintext, whichever finding shows them.
        let redaction = (vault_writes.iter().find(|write| are_overlapping(write, located)))
            .map_or(Redaction::Secrets, |write| {
                Redaction::VaultContent(write.violation.vault_path.as_deref())
            });
        format_finding(located, redaction, &mut line_counter)
    }));
    if findings.len() > 1 {
        implied::mark_generic_findings(&mut findings);
        implied::mark_commands_of_unproven_wrappers(violations, &mut findings);
    }
    findings
}

fn are_overlapping(left: &LocatedViolation, right: &LocatedViolation) -> bool {
    let overlap = |left: Span, right: Span| left.start < right.end && right.start < left.end;
    overlap(left.get_span(), right.get_span())
        && match left.get_source().zip(right.get_source()) {
            Some((left, right)) if Rc::ptr_eq(&left.file, &right.file) => overlap(left.span, right.span),
            _ => true,
        }
}

#[inline(never)]
fn format_finding<'a>(
    located: &LocatedViolation<'a>,
    redaction: Redaction,
    line_counter: &mut LineCounter<'a>,
) -> FormattedFinding {
    let (action, violation) = (located.get_action(), &located.violation);
    let command = action.map(|action| subject::format_command(action, redaction)).unwrap_or_default();
    let subject =
        if command.is_empty() { WHOLE_CALL.to_owned() } else { format_line(&format!("`{command}`")) };
    let extra_paths = find_extra_paths(located, &command);
    let mut predicate = located.format_message();
    if let Some(action) = action {
        predicate = disclosure::conceal_message(predicate, action);
    }
    if !extra_paths.is_empty() {
        predicate
            .extend([": ", &variants::merge_words(&Vec::from_iter(extra_paths.iter().map(String::as_str)))]);
    }
    let predicate = format_line(&predicate);
    let source_line = (located.get_source())
        .map(|source| (format_line(&source.file.name), line_counter.get_line_number(source)));
    let position =
        source_line.as_ref().map(|(name, number)| format!(" ({name}:{number})")).unwrap_or_default();
    let suggestion = violation.suggestion.clone().or_else(|| format_read_hint(located, &command));
    let suggestion = suggestion.as_deref().map(format_line);
    let target = located.get_target().cloned();
    let lines = [
        Some(format!("tagout [{}]: {subject} {predicate}{position}.", violation.rule.id())),
        target.as_deref().and_then(format_target_line),
        suggestion.clone(),
    ];
    let finding = Finding {
        rule: violation.rule,
        decision: violation.decision,
        risk: located.get_risk(),
        span: located.get_span(),
        source: located.get_source().cloned(),
        reason: Vec::from_iter(lines.into_iter().flatten()).join("\n"),
        message: format!("{subject} {predicate}."),
        subject,
        suggestion,
        target,
        sql: action.and_then(|action| match &action.effect {
            Effect::Sql(statement) if !statement.kind.is_read() => Some(statement.clone()),
            _ => None,
        }),
        vault_path: violation.vault_path.clone(),
        is_implied: false,
    };
    let program = action.and_then(subject::format_program).as_deref().map(format_line);
    FormattedFinding {
        finding,
        category: located.get_category(),
        program,
        predicate,
        source_line,
        extra_paths,
    }
}

/// Returns the distinct paths that a change of a target affects and that are not words of `command`, such as the
/// file of a redirect, or a relative path after a `cd`.
fn find_extra_paths(located: &LocatedViolation, command: &str) -> Vec<String> {
    if !matches!(located.violation.rule, Rule::PROD_WRITE | Rule::PROD_UNRESOLVED) {
        return Vec::new();
    }
    let format_path = |action: &Action| {
        let (Effect::WriteFile { path, .. }
        | Effect::RemoveFile { path, .. }
        | Effect::SetPermissions { path, .. }) = &action.effect
        else {
            return None;
        };
        let text =
            disclosure::conceal(&truncate_chars(&path.text, 4 * MAX_LINE_CHARS), &path.provenance, action);
        let text = redact_secrets(&SymbolicString::from(text).to_string());
        let is_shown =
            !action.is_by_redirect && command.contains(text.trim_start_matches("./").trim_end_matches('/'));
        (!is_shown).then(|| subject::elide_middle(&text, MAX_PATH_CHARS))
    };
    let paths = Vec::from_iter(located.iter_actions().filter_map(format_path));
    variants::remove_duplicates(&paths).into_iter().cloned().collect()
}

/// Returns the command that declares an unknown `command` a read, unless redaction has hidden one of its words.
fn format_read_hint(located: &LocatedViolation, command: &str) -> Option<String> {
    let entry = located.get_unknown_command()?.read_entry.as_ref()?;
    let is_shown = entry
        .split(' ')
        .all(|word| word.starts_with("--") || command.split([' ', '=']).any(|shown| shown == word));
    (is_shown && located.violation.rule == Rule::PROD_UNPROVEN)
        .then(|| format!("If it only reads, the user can run: tagout reads add '{entry}'"))
}

/// Counts lines from the previous location if possible, so that a large file is scanned once for all its findings.
#[derive(Default)]
struct LineCounter<'a> {
    previous: Option<(&'a SourceLocation, usize)>,
}

impl<'a> LineCounter<'a> {
    fn get_line_number(&mut self, source: &'a SourceLocation) -> usize {
        let number = match self.previous {
            Some((previous, number))
                if Rc::ptr_eq(&previous.file, &source.file) && previous.span.start <= source.span.start =>
            {
                let between = Span { start: previous.span.start, end: source.span.start };
                number + between.of(&source.file.text).matches('\n').count()
            }
            _ => source.get_line_number(),
        };
        self.previous = Some((source, number));
        number
    }
}

pub fn format_target_line(target: &Target) -> Option<String> {
    let remark = match target.class {
        TargetClass::Local => return None,
        TargetClass::Unresolved => &format!(" ({})", target.resolution),
        TargetClass::Guarded | TargetClass::Verified => ", which is guarded",
        _ => "",
    };
    Some(format_line(&format!("Target: {}{remark}.", target.name)))
}

/// Returns `text` as one printable line of limited length.
pub fn format_line(text: &str) -> String {
    let line = truncate_chars(text, MAX_LINE_CHARS);
    if is_plain_line(&line) { line } else { escape_control_characters(&line.replace(['\n', '\t'], " ")) }
}
