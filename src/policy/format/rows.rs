//! Groups findings into the rows of a reason, and lays the rows out as a table.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::finding::FormattedFinding;
use super::summary::get_short_name;
use super::variants::{merge_commands, merge_words, remove_duplicates};
use crate::model::verdict::Decision;

/// With the first line and the line for the remaining findings, the reason has about eight lines.
const MAX_ROWS: usize = 6;
/// The width that the agents' prompts leave in a terminal of 80 columns.
pub const MAX_ROW_CHARS: usize = 76;
const MAX_LINE_NUMBERS: usize = 3;
/// More targets of one row are written in brace notation.
const MAX_LISTED_TARGETS: usize = 4;
/// Stands for the target of a command that has none.
const LOCAL_LABEL: &str = "local";

/// Findings with the same severity and predicate.
pub struct Row<'a> {
    first: &'a FormattedFinding,
    pub findings: Vec<&'a FormattedFinding>,
    command: String,
    target: String,
}

/// Returns the rows to show, in the order of `findings`, and the rows that do not fit.
#[inline(never)]
pub fn build_rows<'a>(findings: &[&'a FormattedFinding]) -> (Vec<Row<'a>>, Vec<Row<'a>>) {
    let mut rows = Vec::from_iter(findings.iter().copied().map(Row::from_finding));
    rows = merge_rows(rows, |row| (row.command.clone(), row.target.clone(), row.get_file_name()));
    if rows.len() > MAX_ROWS {
        // The iterations of a loop share a position.
        rows = merge_rows(rows, |row| {
            let position = (row.first.finding.span.start, &row.first.source_line);
            (position, &row.first.program, row.command.split(' ').count(), row.target.clone())
        });
    }
    rows = merge_rows(rows, |row| (row.command.clone(), row.get_file_name()));
    if rows.len() <= MAX_ROWS + 1 {
        return (rows, Vec::new());
    }
    // Among rows of equal severity, each kind of change on each target is shown before any is shown twice.
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    let mut ranks = Vec::from_iter(rows.iter().enumerate().map(|(index, Row { first, target, .. })| {
        let count = counts.entry((&first.predicate, target)).or_default();
        *count += 1;
        (Reverse((first.finding.decision, first.finding.risk)), *count, index)
    }));
    ranks.sort_unstable();
    let shown_indices = Vec::from_iter(ranks.into_iter().take(MAX_ROWS).map(|(.., index)| index));
    let mut indices = 0..;
    rows.into_iter().partition(|_| indices.next().is_some_and(|index| shown_indices.contains(&index)))
}

/// Merges the rows that have the same severity, the same predicate and the same key.
fn merge_rows<'a, Key: Ord>(rows: Vec<Row<'a>>, get_key: impl Fn(&Row<'a>) -> Key) -> Vec<Row<'a>> {
    let mut groups: BTreeMap<_, (usize, Vec<Row>)> = BTreeMap::new();
    for (index, row) in rows.into_iter().enumerate() {
        let FormattedFinding { finding, predicate, .. } = row.first;
        let key = (finding.decision, finding.risk, predicate, get_key(&row));
        groups.entry(key).or_insert((index, Vec::new())).1.push(row);
    }
    let groups_by_index = BTreeMap::from_iter(groups.into_values());
    groups_by_index.into_values().filter_map(|group| Row::from_group(&group)).collect()
}

impl<'a> Row<'a> {
    fn from_finding(first: &'a FormattedFinding) -> Self {
        let subject = &first.finding.subject;
        let command = subject.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')).unwrap_or(subject);
        let target = first.finding.target.as_deref().map_or_else(|| LOCAL_LABEL.to_owned(), get_short_name);
        Self { first, findings: vec![first], command: command.to_owned(), target }
    }

    fn from_group(rows: &[Self]) -> Option<Self> {
        let targets = remove_duplicates(rows.iter().map(|row| row.target.as_str()));
        Some(Self {
            first: rows.first()?.first,
            findings: rows.iter().flat_map(|row| &row.findings).copied().collect(),
            command: merge_commands(&remove_duplicates(rows.iter().map(|row| row.command.as_str()))),
            target: if targets.len() > MAX_LISTED_TARGETS {
                merge_words(&targets)
            } else {
                targets.join(", ")
            },
        })
    }

    fn get_file_name(&self) -> Option<&'a str> {
        self.first.source_line.as_ref().map(|(name, _)| name.as_str())
    }

    /// Returns the predicate, with the number of findings and their position in a file.
    fn format_description(&self, marks_denial: bool) -> String {
        let is_marked = marks_denial && self.first.finding.decision == Decision::Deny;
        let numbers = self.findings.iter().filter_map(|finding| Some(finding.source_line.as_ref()?.1));
        let numbers = remove_duplicates(numbers);
        let position = self.get_file_name().map(|name| {
            let shown = numbers.iter().take(MAX_LINE_NUMBERS).map(usize::to_string);
            let ellipsis = (numbers.len() > MAX_LINE_NUMBERS).then(|| "…".to_owned());
            format!("{name}:{}", Vec::from_iter(shown.chain(ellipsis)).join(","))
        });
        let count = (self.findings.len() > 1).then(|| format!("{} times", self.findings.len()));
        let notes = Vec::from_iter(count.into_iter().chain(position)).join(", ");
        let notes = if notes.is_empty() { notes } else { format!(" ({notes})") };
        [if is_marked { "denied: " } else { "" }, &self.first.predicate, &notes].concat()
    }
}

/// Returns a line for each row, or two if it is too wide. A denied row says so if `marks_denials`.
#[inline(never)]
pub fn format_table(rows: &[Row], shows_targets: bool, marks_denials: bool) -> Vec<String> {
    let get_width = |text: &str| text.chars().count();
    let target_width =
        rows.iter().map(|row| get_width(&row.target)).filter(|width| *width <= MAX_ROW_CHARS / 4).max();
    let cells = Vec::from_iter(rows.iter().map(|row| {
        let width = target_width.unwrap_or_default();
        let target = if shows_targets { format!("{:width$}  ", row.target) } else { String::new() };
        (format!("  {target}{}", row.command), row.format_description(marks_denials))
    }));
    let fits = |width: usize, description: &str| width + 2 + get_width(description) <= MAX_ROW_CHARS;
    let count_aligned = |width: &usize| {
        cells
            .iter()
            .filter(|(command, description)| get_width(command) <= *width && fits(*width, description))
            .count()
    };
    let widths = cells.iter().map(|(command, _)| get_width(command));
    let width = widths.max_by_key(|width| (count_aligned(width), Reverse(*width))).unwrap_or_default();
    let indent = target_width.filter(|_| shows_targets).map_or(4, |width| width + 6);
    let format_row = |(command, description): &(String, String)| {
        if fits(width.max(get_width(command)), description) {
            format!("{command:width$}  {description}")
        } else if fits(get_width(command), description) {
            format!("{command}  {description}")
        } else {
            format!("{command}\n{:indent$}{description}", "")
        }
    };
    cells.iter().map(format_row).collect()
}
