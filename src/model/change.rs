//! The kinds of change that `data/changes/` defines, and the tables that select one.

use super::risk::Risk;
use crate::util::hash::get_letter_bit;
use crate::util::wildcard;

include!(concat!(env!("OUT_DIR"), "/changes.rs"));

/// What is known of an action that is not a proven read, on a guarded or unresolved target.
#[derive(Clone, Debug)]
pub enum Classification {
    Change(ChangeKind),
    Unknown(Box<UnknownCommand>),
}

/// A command that the catalog does not describe.
#[derive(Clone, Debug)]
pub struct UnknownCommand {
    pub part: UnknownPart,
    /// The change that a verb in the command suggests.
    pub suspected_change: Option<ChangeKind>,
    /// The program, subcommand words and flag names with which the user could declare the command a read.
    pub read_entry: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnknownPart {
    Program,
    /// The catalog lists the program, but not this use of it.
    Usage,
    McpTool,
}

impl ChangeKind {
    pub fn risk(self) -> Risk {
        ROWS.get(self as usize).map_or(Risk::Critical, |(_, risk, ..)| *risk)
    }

    /// The predicate of a sentence whose subject is the command.
    pub fn phrase(self) -> &'static str {
        let range = ROWS.get(self as usize).map(|&(.., start, end)| usize::from(start)..usize::from(end));
        range.and_then(|range| PHRASES.get(range)).unwrap_or_default()
    }
}

/// Patterns that select a kind, in order of precedence.
#[derive(Clone, Copy)]
pub(crate) struct ChangeTable {
    text: &'static str,
    /// For each pattern, the `get_letter_bit`s that its first word can start with, its bounds in `text`, and its kind.
    rows: &'static [(u32, u16, u16, ChangeKind)],
}

impl ChangeTable {
    /// Returns the kind of the first pattern that matches the start of the lowercase `words`. `has_argument` receives
    /// the alternatives of each pattern word that starts with `+`.
    pub fn find_kind(
        self,
        words: &[impl AsRef<str>],
        has_argument: impl Fn(&str) -> bool,
    ) -> Option<ChangeKind> {
        let is_match = |pattern: &str| {
            let mut words = words.iter();
            pattern.split(' ').all(|expected| match expected.strip_prefix('+') {
                Some(alternatives) => has_argument(alternatives),
                None => words.next().is_some_and(|word| wildcard::any_matches(expected, word.as_ref())),
            })
        };
        let first_letter =
            words.first().and_then(|word| word.as_ref().bytes().next()).map_or(u32::MAX, get_letter_bit);
        let mut candidates = self.rows.iter().filter(|(letters, ..)| letters & first_letter != 0);
        let (.., kind) = candidates.find(|(_, start, end, _)| {
            self.text.get(usize::from(*start)..usize::from(*end)).is_some_and(is_match)
        })?;
        Some(*kind)
    }

    pub fn find_word_kind(self, word: &str) -> Option<ChangeKind> {
        self.find_kind(&[word], |_| false)
    }
}
