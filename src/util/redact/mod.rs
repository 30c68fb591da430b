//! Redacts the passwords and tokens in a command's text, for reasons and the log.
//!
//! The text may be quoted to any depth, so this module does not parse it. Each finder makes one pass, and prefers
//! redacting too much to too little.

mod commands;
mod credentials;
mod input;
mod scan;
mod sql;
mod vault;

use std::ops::Range;

use crate::util::credentials::find_possible_credentials;
use crate::util::printable::{remove_hidden_characters, truncate_chars};
use crate::util::text::merge_ranges;

pub const REDACTION_MARKER: &str = "***";

/// The ratio of scanned text to kept text. The marker of a secret can come after the secret.
const SCAN_FACTOR: usize = 32;

/// The secrets of a whole text, so that an excerpt is redacted even if its context is not shown.
pub struct Redactor<'a> {
    text: &'a str,
    /// Sorted, disjoint and not empty.
    ranges: Vec<Range<usize>>,
}

/// A command that writes to a vault.
pub struct VaultWrite<'a> {
    /// The command's byte range in the text.
    pub range: Range<usize>,
    /// The vault's path, which stays readable.
    pub path: Option<&'a str>,
}

impl<'a> Redactor<'a> {
    /// Finds the secrets in `text`, and the content on the lines of `vault_writes`.
    pub fn new<'w>(text: &'a str, vault_writes: impl IntoIterator<Item = VaultWrite<'w>>) -> Self {
        let mut ranges = find_secrets(text);
        for VaultWrite { range, path } in vault_writes {
            let start =
                text.get(..range.start).and_then(|before| before.rfind('\n')).map_or(0, |index| index + 1);
            let end = scan::skip_while(text, range.end, |byte| byte != b'\n');
            ranges.extend(vault::find_content(text, start..end, path));
        }
        Self::from_ranges(text, ranges)
    }

    fn from_ranges(text: &'a str, ranges: Vec<Range<usize>>) -> Self {
        Self { text, ranges: merge_ranges(ranges) }
    }

    /// The text in `span`, with its secrets replaced and without hidden characters.
    pub fn redact_span(&self, span: Range<usize>) -> String {
        remove_hidden_characters(self.replace_secrets(span).into()).into_owned()
    }

    /// The text in `span`, with its secrets replaced. The caller must escape its hidden characters.
    pub fn replace_secrets(&self, span: Range<usize>) -> String {
        let slice = |range| self.text.get(range).unwrap_or_default();
        let first_index = self.ranges.partition_point(|range| range.end <= span.start);
        let mut redacted = String::new();
        let mut start = span.start;
        for range in self.ranges.iter().skip(first_index).take_while(|range| range.start < span.end) {
            redacted.extend([slice(start..range.start), REDACTION_MARKER]);
            start = range.end;
        }
        redacted + slice(start..span.end)
    }

    fn redact_all(&self) -> String {
        self.redact_span(0..self.text.len())
    }
}

type SecretFinder = fn(&str) -> Vec<Range<usize>>;

/// The finders that apply to any text, not only to a command.
const CREDENTIAL_FINDERS: [SecretFinder; 3] =
    [credentials::find_named_values, credentials::find_url_passwords, find_possible_credentials];

fn find_secrets(text: &str) -> Vec<Range<usize>> {
    let command_finders: [SecretFinder; 3] =
        [commands::find_secrets, commands::find_sops_values, sql::find_literals];
    CREDENTIAL_FINDERS.iter().chain(&command_finders).flat_map(|find| find(text)).collect()
}

/// Whether `text`, the content of a file, has a value that is a credential by its name or its format.
pub fn contains_credentials(text: &str) -> bool {
    CREDENTIAL_FINDERS.iter().any(|find| find(text).iter().any(|range| !range.is_empty()))
}

/// `text` with its secrets replaced, and with no character that could hide or reorder the others.
pub fn redact_secrets(text: &str) -> String {
    Redactor::new(&remove_hidden_characters(text.into()), []).redact_all()
}

/// Returns the first `max_chars` characters of [`redact_secrets`].
pub fn redact_and_truncate(text: &str, max_chars: usize) -> String {
    truncate_chars(&redact_secrets(&truncate_chars(text, SCAN_FACTOR * max_chars)), max_chars)
}

/// Returns the first `max_chars` characters of `text`, any part of which can be content for the vault at `vault_path`.
pub fn redact_vault_write(text: &str, vault_path: Option<&str>, max_chars: usize) -> String {
    let text = truncate_chars(text, SCAN_FACTOR * max_chars);
    let content = vault::find_content(&text, 0..text.len(), vault_path);
    truncate_chars(&Redactor::from_ranges(&text, content).redact_all(), max_chars)
}

#[cfg(test)]
mod tests;
