//! `*` and `?` matching with nothing to compile, for the catalog's and ssh's patterns.

use std::path::Path;

use memchr::arch::all::memchr::Three;

/// A constant list of wildcard patterns. It holds no pointers, so that a process that does not use the list touches no
/// page for it.
#[derive(Clone, Copy, Debug)]
pub struct PatternSet {
    /// The patterns, separated by `|`.
    pub(super) patterns: &'static str,
    /// Sorted rows that are keyed by the first byte of each pattern.
    pub(super) index: &'static [PatternRow],
    /// Sorted rows that are keyed by the first byte of the last path component of each pattern.
    pub(super) name_index: &'static [PatternRow],
}

/// A key, which is 0 for a wildcard, the length of a pattern, and its offset in little-endian order.
type PatternRow = [u8; 4];

impl PatternSet {
    pub fn matches(self, text: &str) -> bool {
        let text = text.as_bytes();
        self.any_candidate(self.index, text, |pattern| match_bytes(pattern, text))
    }

    /// Whether a pattern matches as many trailing components of `path` as it has itself.
    pub fn matches_path_suffix(self, path: &Path) -> bool {
        let mut path = path.as_os_str().as_encoded_bytes();
        while let [directory @ .., b'/'] = path {
            path = directory;
        }
        let name = path.rsplit(|byte| *byte == b'/').next().unwrap_or_default();
        self.any_candidate(self.name_index, name, |pattern| match_path_suffix(pattern, path))
    }

    /// Whether `text` contains one of the patterns, which have no wildcards.
    pub fn occurs_in(self, text: &str) -> bool {
        let text = text.as_bytes();
        self.index.iter().any(|row @ [key, ..]| {
            let mut starts = text.iter().enumerate().filter(|(_, byte)| *byte == key);
            starts.any(|(start, _)| text.split_at(start).1.starts_with(self.get_pattern(row)))
        })
    }

    /// Whether `is_match` accepts one of the patterns that can match the first and the last byte of `text`.
    fn any_candidate(self, rows: &[PatternRow], text: &[u8], is_match: impl Fn(&[u8]) -> bool) -> bool {
        // The rows of the wildcards come first.
        let (mut key, text_key) = (0, text.first().copied().unwrap_or_default());
        let mut rest = rows;
        while let [row @ [row_key, ..], tail @ ..] = rest {
            if *row_key == key {
                let pattern = self.get_pattern(row);
                if can_match_byte(pattern.last(), text.last()) && is_match(pattern) {
                    return true;
                }
                rest = tail;
            } else if key == text_key {
                break;
            } else {
                key = text_key;
                rest = rest.split_at(rest.partition_point(|[row_key, ..]| *row_key < key)).1;
            }
        }
        false
    }

    fn get_pattern(self, &[_, length, low, high]: &PatternRow) -> &'static [u8] {
        let start = usize::from(u16::from_le_bytes([low, high]));
        self.patterns.as_bytes().get(start..start + usize::from(length)).unwrap_or_default()
    }

    /// The patterns with their separators, for a substring search.
    pub fn as_str(self) -> &'static str {
        self.patterns
    }

    pub fn iter(self) -> impl Iterator<Item = &'static str> + Clone {
        self.patterns.split('|')
    }
}

/// `*` matches any run of characters, `/` included; `?` matches one.
pub fn matches(pattern: &str, text: &str) -> bool {
    match_bytes(pattern.as_bytes(), text.as_bytes())
}

/// Whether any of the `|`-separated patterns matches.
pub fn any_matches(patterns: &str, text: &str) -> bool {
    find_matching(patterns, text, |_| true)
}

/// Passes each of the `|`-separated patterns that matches to `accepts`, until that returns true. Returns whether it did.
pub fn find_matching(patterns: &str, text: &str, mut accepts: impl FnMut(&[u8]) -> bool) -> bool {
    let (patterns, text) = (patterns.as_bytes(), text.as_bytes());
    let mut is_match = |pattern: &[u8]| {
        can_match_byte(pattern.last(), text.last()) && match_bytes(pattern, text) && accepts(pattern)
    };
    let Some(first) = text.first() else { return split_patterns(patterns).any(is_match) };
    // Only the patterns that start with the text's first byte or with a wildcard are tried.
    Three::new(*first, b'*', b'?').iter(patterns).any(|start| {
        let (before, rest) = patterns.split_at(start);
        matches!(before, [] | [.., b'|']) && split_patterns(rest).next().is_some_and(&mut is_match)
    })
}

/// Like `any_matches`, but a pattern with N components is matched against the last N components of `path`.
pub fn any_matches_path_suffix(patterns: &str, path: &str) -> bool {
    let path = path.as_bytes();
    let (patterns, Some(last)) = (patterns.as_bytes(), path.last()) else { return any_matches(patterns, "") };
    Three::new(*last, b'*', b'?').iter(patterns).any(|end| {
        let (start, [] | [b'|', ..]) = patterns.split_at(end + 1) else { return false };
        match_path_suffix(split_patterns(start).next_back().unwrap_or_default(), path)
    })
}

fn match_path_suffix(pattern: &[u8], path: &[u8]) -> bool {
    let slashes = pattern.iter().filter(|byte| **byte == b'/').count();
    let before = path.rsplitn(slashes + 2, |byte| *byte == b'/').nth(slashes + 1);
    match_bytes(pattern, path.get(before.map_or(0, |before| before.len() + 1)..).unwrap_or_default())
}

/// Whether `name` equals one of the `|`-separated `alternatives`.
pub fn any_equals(alternatives: &str, name: &str) -> bool {
    alternatives.len() >= name.len()
        && split_patterns(alternatives.as_bytes()).any(|alternative| alternative == name.as_bytes())
}

fn split_patterns(patterns: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    patterns.split(|byte| *byte == b'|')
}

/// Whether the pattern byte `expected` can match the text byte `actual`. This rejects most patterns early.
fn can_match_byte(expected: Option<&u8>, actual: Option<&u8>) -> bool {
    expected == actual || matches!(expected, Some(b'*' | b'?'))
}

fn match_bytes(mut pattern: &[u8], mut text: &[u8]) -> bool {
    let mut last_star: Option<(&[u8], &[u8])> = None;
    loop {
        (pattern, text) = match (pattern, text, last_star) {
            ([], [], _) | ([b'*'], _, _) => return true,
            ([b'*', after @ ..], _, _) => {
                last_star = Some((after, text));
                (after, text)
            }
            ([b'?', after @ ..], [_, ..], _) => (after, skip_first_character(text)),
            ([expected, after @ ..], [actual, rest @ ..], _) if expected == actual => (after, rest),
            (_, _, Some((after_star, skipped @ [_, ..]))) => {
                let mut rest = skip_first_character(skipped);
                while !rest.is_empty() && !can_match_byte(after_star.first(), rest.first()) {
                    rest.split_off_first();
                }
                last_star = Some((after_star, rest));
                (after_star, rest)
            }
            _ => return false,
        };
    }
}

fn skip_first_character(mut text: &[u8]) -> &[u8] {
    text.split_off_first();
    while let [0x80..=0xBF, rest @ ..] = text {
        text = rest;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_and_question_marks() {
        assert!(matches("*.prod.*", "db.prod.example.com"));
        assert!(matches("w?b*", "wéb"));
        assert!(matches("*", ""));
        assert!(!matches("a*b", "abc"));
        assert!(!matches("a?", "a"));
        assert!(
            any_matches_path_suffix("x|.ssh/id_*", "/home/.ssh/id_rsa")
                && !any_matches_path_suffix("ssh/*", "/.ssh/a")
        );
        assert!(any_matches("GET|HEAD", "HEAD"));
    }

    #[test]
    fn an_indexed_list_matches_as_its_text_does() {
        use crate::util::lists::{programs, secrets, variables};
        let lists =
            [secrets::CREDENTIALS, secrets::ENVIRONMENTS, programs::PACKAGE_DIRECTORIES, variables::SECRET];
        let samples = lists.iter().flat_map(|list| list.iter()).flat_map(|pattern| {
            let text = pattern.replace(['*', '?'], "x");
            [format!("/srv/{text}"), format!("a{text}"), pattern.replace('*', ""), text]
        });
        for text in samples.chain([String::new()]) {
            for list in lists {
                assert_eq!(list.matches(&text), any_matches(list.as_str(), &text), "{text}");
                let expected = any_matches_path_suffix(list.as_str(), text.trim_end_matches('/'));
                assert_eq!(list.matches_path_suffix(text.as_ref()), expected, "{text}");
            }
        }
    }

    proptest::proptest! {
        #[test]
        fn a_list_matches_as_its_regular_expression_does(patterns in "[abé*?|]{0,12}", text in "[abé|*]{0,5}") {
            let regex = format!("^({})$", patterns.replace('?', ".").replace('*', ".*"));
            proptest::prop_assert_eq!(any_matches(&patterns, &text), regex::Regex::new(&regex).unwrap().is_match(&text));
        }
    }
}
