//! Text helpers that several layers use.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::util::wildcard::PatternSet;

/// Splits `name` into lowercase words: `deleteBucket`, `delete_bucket` and `/delete/bucket` give the same two.
pub fn split_words(name: &str) -> Vec<String> {
    split_runs(name, char::is_alphanumeric).map(str::to_lowercase).collect()
}

/// Yields the runs of characters that `is_word_char` accepts, also split where an uppercase letter follows a
/// lowercase one.
pub fn split_runs(name: &str, is_word_char: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c| !is_word_char(c));
        let mut follows_lowercase = false;
        let ends_run = |c: char| {
            let followed_lowercase = std::mem::replace(&mut follows_lowercase, c.is_lowercase());
            !is_word_char(c) || (followed_lowercase && c.is_uppercase())
        };
        let (run, tail) = rest.split_at_checked(rest.find(ends_run).unwrap_or(rest.len()))?;
        rest = tail;
        (!run.is_empty()).then_some(run)
    })
}

/// Returns the union of `ranges` as sorted, disjoint, non-empty ranges.
pub fn merge_ranges(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, previous| {
        let overlaps = next.start <= previous.end;
        if overlaps {
            previous.end = previous.end.max(next.end);
        }
        overlaps
    });
    ranges
}

/// Returns `count` and `noun`, in the plural unless `count` is 1.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Joins the `messages` that are present with line breaks. Returns `None` if there are none.
pub fn join_messages(messages: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    messages.into_iter().flatten().reduce(|joined, message| joined + "\n" + &message)
}

/// Returns `byte_count` in the largest binary unit that it reaches, as in "1.5 MiB".
pub fn format_size(byte_count: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let Some((shift, unit)) = units.into_iter().find(|(shift, _)| byte_count >> shift > 0) else {
        return format!("{byte_count} B");
    };
    let tenths = byte_count.saturating_mul(10) >> shift;
    format!("{}.{} {unit}", tenths / 10, tenths % 10)
}

/// Whether `text` is a valid name for a shell or environment variable.
pub fn is_variable_name(text: &str) -> bool {
    let is_word = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_word && text.starts_with(|c: char| !c.is_ascii_digit())
}

/// Whether `word` is among the whitespace-separated `words`.
pub fn contains_word(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|listed| listed == word)
}

/// Whether a file's `#!` line names one of `programs`. `None` if it has no such line.
pub fn shebang_matches(programs: PatternSet, start: &[u8]) -> Option<bool> {
    let line = String::from_utf8_lossy(start.split(|byte| *byte == b'\n').next()?);
    let words = line.trim_start_matches('\u{FEFF}').strip_prefix("#!")?.split_whitespace();
    Some(words.filter_map(|path| path.rsplit('/').next()).any(|name| programs.matches(name)))
}

/// Decodes standard Base64, in which white space is ignored.
pub fn decode_base64(encoded: &str) -> Option<Vec<u8>> {
    STANDARD.decode(String::from_iter(encoded.split_ascii_whitespace())).ok()
}

/// Returns `bytes` in lowercase hexadecimal.
pub fn format_hex(bytes: &[u8]) -> String {
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect()
}
