//! Finds the entry that matches a sequence of subcommand words.

use super::entry::CatalogEntry;
use super::table::Program;
use crate::util::wildcard;

const ANY_WORDS: &str = "**";

#[derive(Default)]
pub struct SubcommandSearch<'a> {
    /// The most specific entry that the words match in full. A later source wins a tie.
    pub entry: Option<CatalogEntry<&'a str>>,
    /// Whether further words could complete another subcommand name.
    pub can_continue: bool,
    /// Whether a pattern with `**` has matched in full, so that the following words are operands.
    pub completes_recursive_pattern: bool,
}

pub fn find_subcommand<'a>(
    sources: &[Program<'a>],
    words: &[&str],
    allows_recursive_patterns: bool,
) -> SubcommandSearch<'a> {
    let mut search = SubcommandSearch::default();
    let mut best = None;
    for program in sources {
        for (pattern, offset) in program.get_subcommand_patterns(words.first().copied()) {
            match match_name(pattern, words, allows_recursive_patterns) {
                NameMatch::No => {}
                NameMatch::Prefix => search.can_continue = true,
                NameMatch::Full { score, is_recursive } => {
                    search.completes_recursive_pattern |= is_recursive;
                    if best.is_none_or(|(best_score, _, _)| score >= best_score) {
                        best = Some((score, program, offset));
                    }
                }
            }
        }
    }
    let entry = best.and_then(|(_, program, offset)| program.decode_entry(offset));
    search.entry = entry.filter(|entry| has_only_group_prefix(entry.groups, words));
    search
}

/// Whether all `words` but the last are in `groups`. Any other word may be a verb, which would make the last
/// word a resource name.
fn has_only_group_prefix(groups: &str, words: &[&str]) -> bool {
    let is_group = |word: &&str| groups.split_ascii_whitespace().any(|group| group == *word);
    groups.is_empty() || words.iter().rev().skip(1).all(is_group)
}

enum NameMatch {
    No,
    Prefix,
    Full { score: usize, is_recursive: bool },
}

fn match_name(pattern: &str, words: &[&str], allows_recursive_patterns: bool) -> NameMatch {
    let mut parts = pattern.split_ascii_whitespace();
    let mut score = 0;
    for (position, word) in words.iter().enumerate() {
        match parts.next() {
            Some(ANY_WORDS) if allows_recursive_patterns => {
                let tail = words.get(position + 1..).unwrap_or_default();
                let suffix_length = parts.clone().count();
                let scores = parts.rev().zip(tail.iter().rev()).map(|(part, word)| score_match(part, word));
                return match scores.sum::<Option<usize>>() {
                    Some(part_score) if tail.len() >= suffix_length => {
                        NameMatch::Full { score: score + part_score, is_recursive: true }
                    }
                    _ => NameMatch::Prefix,
                };
            }
            Some(ANY_WORDS) | None => return NameMatch::No,
            Some(part) => match score_match(part, word) {
                Some(part_score) => score += part_score,
                None => return NameMatch::No,
            },
        }
    }
    if parts.next().is_some() { NameMatch::Prefix } else { NameMatch::Full { score, is_recursive: false } }
}

/// Scores the alternative of `part` that matches `word` most specifically. An exact match outscores any
/// wildcard.
fn score_match(part: &str, word: &str) -> Option<usize> {
    let mut best_score = None;
    wildcard::find_matching(part, word, |pattern| {
        let is_exact = pattern == word.as_bytes();
        let score = if is_exact { 1000 } else { pattern.iter().filter(|byte| **byte != b'*').count() };
        best_score = best_score.max(Some(score));
        is_exact
    });
    best_score
}
