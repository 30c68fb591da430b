//! `head`, `tail` and `cut`.

use std::ops::RangeInclusive;

use super::{FilteredText, find_numeric_flag, join_lines};
use crate::catalog::ParsedCommand;
use crate::model::action::Invocation;

const DEFAULT_LINE_COUNT: usize = 10;

pub fn apply_head_or_tail(
    program: &str,
    command: &ParsedCommand,
    invocation: &Invocation,
    input: &FilteredText,
) -> Option<String> {
    let get_value = |flag| command.get_flag_values(flag).next_back().map(|count| count.text.clone());
    let default_count = find_numeric_flag(invocation).unwrap_or(DEFAULT_LINE_COUNT).to_string();
    let counts_bytes = command.has_flag("-c");
    let count_text = get_value("-c").or(get_value("-n")).unwrap_or(default_count);
    let count: usize = count_text.trim_start_matches(['+', '-']).parse().ok()?;
    // Any of several unordered lines may be the first or the last.
    if !input.is_ordered && (!counts_bytes || input.text.lines().nth(1).is_some()) {
        return None;
    }
    let units = Vec::from_iter(input.text.split_inclusive(|character| counts_bytes || character == '\n'));
    let range = match (program, count_text.chars().next()) {
        ("head", Some('-')) => 0..units.len().saturating_sub(count),
        ("head", _) => 0..count.min(units.len()),
        (_, Some('+')) => count.saturating_sub(1).min(units.len())..units.len(),
        _ => units.len().saturating_sub(count)..units.len(),
    };
    Some(units.get(range)?.concat())
}

pub fn apply_cut(command: &ParsedCommand, input: &str) -> Option<String> {
    let get_value = |flag| command.get_flag_values(flag).next_back().map(|value| value.text.as_str());
    let ranges = parse_ranges(get_value("-f").or(get_value("-c")).or(get_value("-b"))?)?;
    let is_selected = |index: usize| {
        ranges.iter().any(|range| range.contains(&(index + 1))) != command.has_flag("--complement")
    };
    // The matcher reads `-d=` as an empty value.
    let delimiter =
        get_value("-d").map_or("\t", |delimiter| if delimiter.is_empty() { "=" } else { delimiter });
    let cut_line = |line: &str| match (command.has_flag("-f"), line.contains(delimiter)) {
        (false, _) => line
            .chars()
            .enumerate()
            .filter(|(index, _)| is_selected(*index))
            .map(|(_, character)| character)
            .collect(),
        (true, false) if command.has_flag("-s") => String::new(),
        (true, false) => line.to_owned(),
        (true, true) => {
            let fields = line.split(delimiter).enumerate().filter(|(index, _)| is_selected(*index));
            Vec::from_iter(fields.map(|(_, field)| field)).join(delimiter)
        }
    };
    Some(join_lines(input.lines().map(cut_line)))
}

/// Parses a list such as `1,3-5,7-`.
fn parse_ranges(list: &str) -> Option<Vec<RangeInclusive<usize>>> {
    let parse_bound = |text: &str, default| if text.is_empty() { Some(default) } else { text.parse().ok() };
    let parse_range = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(parse_bound(first, 1)?..=parse_bound(last, usize::MAX)?)
    };
    list.split(',').map(parse_range).collect()
}
