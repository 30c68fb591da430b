//! grep, ripgrep and the agents' search tools.

use regex::Regex;

use super::{FilteredText, compile_regex, find_numeric_flag, join_lines};
use crate::analysis::command::convert_basic_regex;
use crate::catalog::{ParsedCommand, Role};
use crate::model::action::Invocation;
use crate::model::call::SearchQuery;

/// With these flags, the printed lines are not those that match.
const UNMODELLED_FLAGS: [&str; 6] = ["--file", "--passthru", "--multiline", "--null-data", "-z", "--json"];

pub fn apply_search_tool(query: &SearchQuery, input: &str) -> Option<String> {
    let regex = compile_regex(&query.pattern, false, query.ignores_case)?;
    let lines = select_lines(input, |line| regex.is_match(line), query.lines_before, query.lines_after);
    Some(join_lines(lines.map(|(_, line)| line)))
}

pub fn apply_grep(
    program: &str,
    command: &ParsedCommand,
    invocation: &Invocation,
    input: &FilteredText,
    has_several_inputs: bool,
) -> Option<String> {
    let is_grep = is_grep_family(program);
    if UNMODELLED_FLAGS.iter().any(|flag| command.has_flag(flag)) {
        return None;
    }
    let regex = build_regex(program, command)?;
    let get_count = |flag: &str| match command.get_flag_values(flag).next_back() {
        Some(count) => count.text.parse().ok(),
        None => Some(0),
    };
    let around = get_count("-C")?.max(find_numeric_flag(invocation).unwrap_or_default());
    let (before, after) = (get_count("-B")?.max(around), get_count("-A")?.max(around));
    let is_inverted = command.has_flag("-v");
    let has_context = before.max(after) > 0;
    // In unordered input, such as the environment, any line can be next to a match.
    if has_context && !input.is_ordered && input.text.lines().any(|line| regex.is_match(line) != is_inverted)
    {
        return None;
    }
    let hides_path = command.has_flag(if is_grep { "-h" } else { "-I" }) || command.has_flag("--no-filename");
    let path = input.file.as_ref().filter(|_| (has_several_inputs || command.has_flag("-H")) && !hides_path);
    let path_prefix = path.map(|(path, _)| format!("{}:", path.display())).unwrap_or_default();
    let replacement = command.get_flag_values("--replace").next_back().map(|text| text.text.as_str());
    let format_line = |(index, line): (usize, &str)| {
        let number_prefix = if command.has_flag("-n") { format!("{}:", index + 1) } else { String::new() };
        let parts = match (command.has_flag("-o") && !is_inverted, replacement) {
            (true, _) => regex.captures_iter(line).map(|groups| expand_match(&groups, replacement)).collect(),
            (false, Some(replacement)) => vec![regex.replace_all(line, replacement).into_owned()],
            (false, None) => vec![line.to_owned()],
        };
        parts.iter().map(|part| format!("{path_prefix}{number_prefix}{part}")).collect::<Vec<_>>()
    };
    let lines = select_lines(&input.text, |line| regex.is_match(line) != is_inverted, before, after);
    Some(join_lines(lines.flat_map(format_line)))
}

/// Whether `program` has grep's flags and basic regular expressions. `git` stands for `git grep`.
fn is_grep_family(program: &str) -> bool {
    program.ends_with("grep") || program == "git"
}

fn expand_match(groups: &regex::Captures, replacement: Option<&str>) -> String {
    let mut text = String::new();
    groups.expand(replacement.unwrap_or("$0"), &mut text);
    text
}

fn build_regex(program: &str, command: &ParsedCommand) -> Option<Regex> {
    let is_basic =
        is_grep_family(program) && program != "egrep" && !command.has_flag("-E") && !command.has_flag("-P");
    let is_fixed = program == "fgrep" || command.has_flag("-F") || command.has_flag("-Q");
    let patterns =
        command.get_values(Role::Pattern).map(|pattern| pattern.as_literal()).collect::<Option<Vec<_>>>()?;
    let convert = |pattern: &str| match pattern {
        _ if is_fixed => regex::escape(pattern),
        _ if is_basic => convert_basic_regex(pattern),
        // Without `\K`, the match also has the text before it.
        _ => pattern.replace("\\K", ""),
    };
    let alternatives =
        Vec::from_iter(patterns.iter().flat_map(|pattern| pattern.split('\n')).map(convert)).join("|");
    let pattern = match (command.has_flag("-x"), command.has_flag("-w")) {
        (true, _) => format!("^(?:{alternatives})$"),
        (_, true) => format!(r"\b{{start-half}}(?:{alternatives})\b{{end-half}}"),
        _ => alternatives,
    };
    let is_smart_case = program == "ag" || command.has_flag("--smart-case");
    let ignores_case = command.has_flag("-i") || (is_smart_case && !pattern.contains(char::is_uppercase));
    compile_regex(&pattern, false, ignores_case)
}

/// Yields the index and the text of each line that matches, or is at most `before` lines before or `after` lines after
/// one that does.
fn select_lines(
    input: &str,
    is_match: impl Fn(&str) -> bool,
    before: usize,
    after: usize,
) -> impl Iterator<Item = (usize, &str)> {
    let matches =
        Vec::from_iter(input.lines().enumerate().filter(|(_, line)| is_match(line)).map(|(index, _)| index));
    input.lines().enumerate().filter(move |(index, _)| {
        let nearest = matches.get(matches.partition_point(|matched| matched.saturating_add(after) < *index));
        nearest.is_some_and(|matched| matched.saturating_sub(before) <= *index)
    })
}
