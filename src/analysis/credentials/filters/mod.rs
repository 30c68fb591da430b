//! Computes which parts of its input a filter prints.
//!
//! Unlike `line_filters`, whose output must be exact, these functions only have to keep or drop the right values. Each
//! returns `None` for a usage that it does not model, and the filter is then taken to print all of its input.

mod awk;
mod grep;
mod jq;
mod lines;
mod program;
mod sed;

use std::path::Path;
use std::rc::Rc;

use regex::{Regex, RegexBuilder};

use crate::analysis::Interpreter;
use crate::analysis::command::convert_basic_regex;
use crate::catalog::{Language, ParsedCommand, Role};
use crate::model::action::Invocation;
use crate::model::call::{LineRange, SearchQuery};
use crate::model::paths::get_file_name;

/// What an edge of the dataflow does to its input.
pub enum OutputFilter {
    Copy,
    Discard,
    /// An expansion with an unknown part. That part is not from a sourced file, whose values are known.
    UnknownText,
    /// The text of each line before the first of these separators.
    FirstField(String),
    /// A program in the catalog.
    Command(Rc<Invocation>),
    /// The text of an inline program in a general-purpose language.
    Program(Rc<str>),
    /// An agent's search tool.
    Search(SearchQuery),
    /// An agent's read tool.
    Lines(LineRange),
}

#[derive(Clone)]
pub struct FilteredText {
    pub text: Rc<str>,
    /// The lines are those of one whole input, in order, so their numbers are known.
    is_ordered: bool,
    /// The file that the text is the content of, and whether a recursive search found it.
    file: Option<(Rc<Path>, bool)>,
}

impl FilteredText {
    pub fn new_unordered(text: String) -> Self {
        Self { text: text.into(), is_ordered: false, file: None }
    }

    pub fn from_file(text: Rc<str>, path: &Path, is_in_tree: bool) -> Self {
        Self { text, is_ordered: true, file: Some((path.into(), is_in_tree)) }
    }
}

impl Interpreter<'_> {
    pub(super) fn apply_output_filter(&self, filter: &OutputFilter, input: &FilteredText) -> FilteredText {
        let mut is_ordered = input.is_ordered;
        let output = match filter {
            OutputFilter::UnknownText
                if input.file.as_ref().is_some_and(|(path, _)| self.source_files.is_sourced(path)) =>
            {
                Some(String::new())
            }
            OutputFilter::Copy | OutputFilter::UnknownText => return input.clone(),
            OutputFilter::Discard => Some(String::new()),
            OutputFilter::FirstField(separators) => {
                let lines = input.text.lines().map(str::trim_start);
                Some(join_lines(lines.filter_map(|line| line.split(|c| separators.contains(c)).next())))
            }
            OutputFilter::Program(text) => program::select_printed_part(text, &input.text),
            OutputFilter::Search(query) => grep::apply_search_tool(query, &input.text),
            OutputFilter::Lines(range) => {
                Some(join_lines(input.text.lines().skip(range.skipped_count).take(range.count)))
            }
            OutputFilter::Command(invocation) => self.parse_invocation(invocation).and_then(|command| {
                let program = get_file_name(&invocation.argv.first()?.text);
                let has_several_inputs = command.get_values(Role::File).nth(1).is_some()
                    || input.file.as_ref().is_some_and(|(_, is_in_tree)| *is_in_tree);
                is_ordered &= !has_several_inputs;
                apply_command(program, &command, invocation, input, has_several_inputs)
            }),
        };
        match output {
            Some(text) => FilteredText { text: text.into(), is_ordered, file: None },
            None => FilteredText { text: input.text.clone(), is_ordered: false, file: None },
        }
    }
}

fn apply_command(
    program: &str,
    command: &ParsedCommand,
    invocation: &Invocation,
    input: &FilteredText,
    has_several_inputs: bool,
) -> Option<String> {
    let get_program = |language| {
        let fragments = command.get_values(Role::Program(language)).map(|fragment| fragment.as_literal());
        Some(fragments.collect::<Option<Vec<_>>>()?.join("\n"))
    };
    // sed and awk number the lines of all their files together.
    let is_numbered = input.is_ordered && !has_several_inputs;
    match program {
        "cat" | "tee" => Some(input.text.to_string()),
        "grep" | "egrep" | "fgrep" | "ggrep" | "rgrep" | "rg" | "ag" | "ack" | "git" => {
            grep::apply_grep(program, command, invocation, input, has_several_inputs)
        }
        "head" | "tail" => lines::apply_head_or_tail(program, command, invocation, input),
        "cut" => lines::apply_cut(command, &input.text),
        "sed" | "gsed" => sed::apply_sed(&get_program(Language::Sed)?, command, &input.text, is_numbered),
        "awk" | "gawk" | "mawk" | "nawk" => {
            awk::apply_awk(&get_program(Language::Awk)?, command, invocation, &input.text, is_numbered)
        }
        "jq" | "gojq" | "yq" => jq::apply_jq(&get_program(Language::Jq)?, command, &input.text),
        _ => None,
    }
}

fn join_lines(lines: impl Iterator<Item = impl AsRef<str>>) -> String {
    lines.fold(String::new(), |text, line| text + line.as_ref() + "\n")
}

fn compile_regex(pattern: &str, is_basic: bool, ignores_case: bool) -> Option<Regex> {
    let pattern = if is_basic { convert_basic_regex(pattern) } else { pattern.to_owned() };
    RegexBuilder::new(&pattern).case_insensitive(ignores_case).build().ok()
}

/// Splits `text` at each of `separators` that is outside brackets and double quotes.
fn split_top_level<'t>(text: &'t str, separators: &[char]) -> Vec<&'t str> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0_usize, false, false);
    let is_separator = |character: char| {
        match character {
            _ if std::mem::take(&mut is_escaped) => return false,
            '\\' => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            '(' | '[' | '{' if !is_quoted => depth += 1,
            ')' | ']' | '}' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && !is_quoted && separators.contains(&character)
    };
    text.split(is_separator).map(str::trim).collect()
}

/// Returns the text before the first unescaped `delimiter`, with that escape removed, and the text after it.
fn split_delimited(text: &str, delimiter: char) -> Option<(String, &str)> {
    let (mut content, mut characters) = (String::new(), text.chars());
    loop {
        match characters.next()? {
            character if character == delimiter => return Some((content, characters.as_str())),
            '\\' => {
                let escaped = characters.next()?;
                content.extend((escaped != delimiter).then_some('\\').into_iter().chain([escaped]));
            }
            character => content.push(character),
        }
    }
}

/// Returns the number in an argument such as `-5`.
fn find_numeric_flag(invocation: &Invocation) -> Option<usize> {
    invocation.argv.iter().find_map(|word| word.text.strip_prefix('-')?.parse().ok())
}
