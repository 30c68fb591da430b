//! Arguments and input that hold a secret only for some commands, as `masking.toml` lists them.

use std::ops::Range;

use super::input;
use super::scan::{
    find_arguments, find_next_word, find_value, is_name_byte, is_quote_or_backslash, is_word_terminator,
    scan_names, skip_blanks, skip_while, slice_from,
};
use crate::util::hash::hash_fnv;
use crate::util::lists::masking::SECRET_COMMANDS;
use crate::util::split::{split_ascii, split_at_byte};
use crate::util::wildcard::matches;

/// A rule of `secret_commands` whose program has been named.
struct ActiveRule {
    /// The words that have yet to match, separated by `/`.
    words: &'static str,
    selectors: Vec<&'static str>,
    rule: &'static str,
    quoting: QuotingState,
}

/// The quoting since a program's name, to tell the end of its command from a `;` in an argument.
#[derive(Default)]
struct QuotingState {
    in_single_quotes: bool,
    in_double_quotes: bool,
    is_ambiguous: bool,
}

impl QuotingState {
    /// Consumes `text` and returns whether it certainly ends the command.
    fn consume(&mut self, text: &str) -> bool {
        let mut is_escaped = false;
        text.bytes().any(|byte| {
            let follows_backslash = std::mem::replace(&mut is_escaped, byte == b'\\');
            self.is_ambiguous |= matches!(byte, b'(' | b'`') || (follows_backslash && byte != b'\n');
            self.in_single_quotes ^= byte == b'\'';
            self.in_double_quotes ^= byte == b'"';
            matches!(byte, b';' | b'|' | b'&' | b'\n')
                && !(follows_backslash || self.is_ambiguous || self.in_single_quotes || self.in_double_quotes)
        })
    }
}

/// Sorted rows of the hash of a program's name, and the bounds of one of its rules in `SECRET_COMMANDS`.
const PROGRAM_INDEX: &[(u32, u16, u16)] = &include!(concat!(env!("OUT_DIR"), "/secret_programs.rs"));

/// The rules whose first word is `program`.
fn find_rules(program: &str) -> impl Iterator<Item = ActiveRule> {
    let program_hash = hash_fnv(program.bytes());
    let rows = PROGRAM_INDEX.iter().skip(PROGRAM_INDEX.partition_point(|(hash, ..)| *hash < program_hash));
    rows.take_while(move |(hash, ..)| *hash == program_hash).filter_map(move |&(_, start, end)| {
        let rule = SECRET_COMMANDS.as_str().get(usize::from(start)..usize::from(end))?;
        let (words, selectors) = split_at_byte(rule, b':')?;
        let (programs, words) = split_at_byte(words, b'/').unwrap_or((words, ""));
        split_ascii(programs, b',').find(|name| *name == program)?;
        Some(ActiveRule {
            words,
            selectors: split_ascii(selectors, b',').collect(),
            rule,
            quoting: QuotingState::default(),
        })
    })
}

pub fn find_secrets(text: &str) -> Vec<Range<usize>> {
    let mut active: Vec<ActiveRule> = Vec::new();
    let (mut operands, mut reader_offsets) = (Vec::new(), Vec::new());
    let (mut previous_end, mut operands_end) = (0, 0);
    let mut found = scan_names(text, |name, start| {
        let end = start + name.len();
        let gap = text.get(std::mem::replace(&mut previous_end, end)..start).unwrap_or_default();
        active.retain_mut(|rule| !rule.selectors.is_empty() && !rule.quoting.consume(gap));
        let mut flag_value = None;
        for rule in &mut active {
            let (expected, remaining) = split_at_byte(rule.words, b'/').unwrap_or((rule.words, ""));
            if rule.words.is_empty() {
                flag_value = flag_value.or_else(|| find_flag_value(text, start..end, &mut rule.selectors));
            } else if split_ascii(expected, b',').any(|pattern| matches(pattern, name)) {
                rule.words = remaining;
            }
        }
        if name.len() > 1 && flag_value.is_none() {
            for rule in find_rules(name) {
                active.retain(|other| !std::ptr::eq(other.rule, rule.rule));
                active.push(rule);
            }
        }
        for rule in active.iter_mut().filter(|rule| rule.words.is_empty()) {
            for selector in rule.selectors.extract_if(.., |selector| !selector.starts_with('-')) {
                if selector == "<" {
                    reader_offsets.push(start);
                } else if end >= operands_end {
                    let arguments = find_arguments(text, end);
                    operands_end = arguments.last().map_or(end, |argument| argument.end);
                    operands.extend(select_operands(text, arguments, selector));
                }
            }
        }
        flag_value
    });
    found.extend(operands);
    found.extend(input::find_literals(text, &reader_offsets));
    found
}

/// The value of the flag at `word`, if it is one of `flags`. Each flag matches once, since a later one can
/// belong to a wrapped command, as in `sshpass -p x ssh -p 22`.
fn find_flag_value(text: &str, word: Range<usize>, flags: &mut Vec<&str>) -> Option<Range<usize>> {
    let name = text.get(word.clone()).filter(|name| name.starts_with('-'))?;
    let (index, length) = flags.iter().enumerate().find_map(|(index, flag)| {
        let length = match flag.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix).then_some(prefix.len()),
            None => find_flag_end(flag, name),
        };
        Some((index, length?))
    })?;
    let end = word.start + length;
    if flags.get(index)?.ends_with('*') {
        return find_value(text, end, is_word_terminator);
    }
    flags.swap_remove(index);
    find_value(
        text,
        skip_blanks(text, end + usize::from(slice_from(text, end).starts_with('='))),
        is_word_terminator,
    )
}

/// Where `flag` ends in `word`, if that is the flag alone, with its value attached, or last in a cluster.
fn find_flag_end(flag: &str, word: &str) -> Option<usize> {
    let letter = flag.strip_prefix('-').filter(|letter| letter.len() == 1);
    let cluster = word.strip_prefix('-').filter(|cluster| !cluster.starts_with('-'));
    match letter.zip(cluster) {
        Some((letter, cluster)) if cluster.starts_with(letter) => Some(flag.len()),
        Some((letter, cluster)) if cluster.ends_with(letter) => Some(word.len()),
        _ => (flag == word).then_some(word.len()),
    }
}

/// The value of each `NAME=VALUE` and, if `selector` is a number, every operand from that index on.
fn select_operands(text: &str, arguments: Vec<Range<usize>>, selector: &str) -> Vec<Range<usize>> {
    let first_index = selector.parse().unwrap_or(usize::MAX);
    let operands =
        arguments.into_iter().filter(|argument| !slice_from(text, argument.start).starts_with('-'));
    let select = |(index, operand): (usize, Range<usize>)| {
        if index >= first_index {
            return Some(operand);
        }
        let name_end = skip_while(text, operand.start, is_name_byte);
        let assigned = slice_from(text, name_end)
            .starts_with('=')
            .then(|| find_value(text, name_end + 1, is_word_terminator))??;
        Some(assigned.start..assigned.end.max(operand.end))
    };
    operands.enumerate().filter_map(select).collect()
}

/// The value in `sops set FILE '["key"]' VALUE`.
pub fn find_sops_values(text: &str) -> Vec<Range<usize>> {
    let mut in_sops = false;
    scan_names(if text.contains(']') { text } else { "" }, |name, start| {
        in_sops |= name == "sops";
        let bracket = skip_while(text, start + name.len(), is_quote_or_backslash);
        let is_index = in_sops && slice_from(text, bracket).starts_with(']');
        is_index.then(|| find_next_word(text, skip_while(text, bracket + 1, is_quote_or_backslash)))?
    })
}
