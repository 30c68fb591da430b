//! Finds live credentials in text by their format: providers' tokens (data/credentials) and private keys.
//!
//! The tables are built at compile time and no regex is used, so a scan has no start-up cost.

mod alphabet;
mod placeholder;
mod private_key;
mod table;
mod token;

use std::fmt;
use std::ops::Range;

const MARKER_PREFIX: &str = "[tagout:redacted:";

/// The name of a credential's format, such as `github-token`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CredentialKind(&'static str);

impl CredentialKind {
    pub const PRIVATE_KEY: Self = Self("private-key");
    /// The password of a guarded target. It has no format, so [`find_credentials`] never returns it.
    pub const PASSWORD: Self = Self("password");
    /// A key id or a test-mode key.
    const NOT_LIVE: Self = Self("-");

    pub fn as_str(self) -> &'static str {
        self.0
    }
}

impl fmt::Display for CredentialKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credential {
    pub kind: CredentialKind,
    /// The byte range in the scanned text. For a PEM key, it is the text between the labels.
    pub range: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Strictness {
    /// Only complete credentials that are not placeholders.
    Live,
    /// Also truncated tokens, placeholders, key ids and test-mode keys.
    Possible,
}

/// Returns the live credentials in `text`, sorted and disjoint. Placeholders, hashes and ids are not credentials.
pub fn find_credentials(text: &str) -> Vec<Credential> {
    let mut credentials = private_key::find_private_keys(text);
    credentials.extend(token::find_tokens(text, Strictness::Live));
    remove_overlaps(&mut credentials);
    credentials
}

/// Sorts `credentials` by offset, and merges each one into an earlier one that it overlaps.
pub fn remove_overlaps(credentials: &mut Vec<Credential>) {
    credentials.sort_by_key(|credential| credential.range.start);
    credentials.dedup_by(|next, previous| {
        let overlaps = next.range.start < previous.range.end;
        if overlaps {
            previous.range.end = previous.range.end.max(next.range.end);
        }
        overlaps
    });
}

/// Returns the ranges of `text` that resemble a credential, for masking, where a false positive costs little.
/// The ranges can overlap.
pub fn find_possible_credentials(text: &str) -> Vec<Range<usize>> {
    let tokens = token::find_tokens(text, Strictness::Possible).into_iter().map(|token| token.range);
    tokens.chain(private_key::find_labelled_ranges(text)).collect()
}

/// Returns the text that replaces a credential of `kind` in a tool's output.
pub fn format_marker(kind: CredentialKind) -> String {
    format!("{MARKER_PREFIX}{kind}]")
}

/// Whether `text` contains a result of [`format_marker`].
pub fn contains_marker(text: &str) -> bool {
    let starts_with_kind = |rest: &str| {
        let after_kind = rest.trim_start_matches(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
        after_kind.len() < rest.len() && after_kind.starts_with(']')
    };
    // `contains` is vectorized, and `split` is not.
    text.contains(MARKER_PREFIX) && text.split(MARKER_PREFIX).skip(1).any(starts_with_kind)
}

#[cfg(test)]
mod tests;
