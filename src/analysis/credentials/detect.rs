//! Finds the live credentials in a text, and tests whether other text shows one.

use std::ops::Range;

use super::passwords::find_guarded_passwords;
use crate::resolver::Resolver;
use crate::syntax::formats::fields::{Field, scan_fields};
use crate::util::credentials::{CredentialKind, find_credentials};

/// A line of a private key that is at least this long discloses a part of it.
const MIN_KEY_LINE_BYTES: usize = 32;
/// A value up to this length is only disclosed as a whole.
const MAX_SHORT_VALUE_BYTES: usize = 12;

#[derive(Clone)]
pub struct LiveCredential {
    /// The variable or setting that holds it.
    pub key: Option<String>,
    pub kind: CredentialKind,
    pub value: String,
}

impl LiveCredential {
    pub fn is_multiline(&self) -> bool {
        self.value.contains('\n')
    }

    /// Whether `text` has two thirds of the value from either end, or a line of a private key. A prefix that only
    /// identifies a token does not count.
    pub fn is_shown_in(&self, text: &str) -> bool {
        let value = self.value.as_str();
        if self.is_multiline() || value.contains("\\n") {
            let lines = value.split("\\n").flat_map(str::split_whitespace);
            let mut key_lines = lines.filter(|line| line.len() >= MIN_KEY_LINE_BYTES);
            return text.contains(value) || key_lines.any(|line| text.contains(line));
        }
        let hidden_bytes = if value.len() > MAX_SHORT_VALUE_BYTES { value.len() / 3 } else { 0 };
        let parts = [value.get(hidden_bytes..), value.get(..value.len() - hidden_bytes)];
        parts.into_iter().any(|part| text.contains(part.unwrap_or(value)))
    }
}

/// Returns the tokens and private keys in `text`. With a `resolver`, also returns the passwords of guarded targets.
pub fn find_live_credentials(text: &str, resolver: Option<&Resolver>) -> Vec<LiveCredential> {
    let mut found: Vec<(Range<usize>, CredentialKind)> =
        find_credentials(text).into_iter().map(|found| (found.range, found.kind)).collect();
    let fields = scan_fields(text);
    for range in resolver.map(|resolver| find_guarded_passwords(text, &fields, resolver)).unwrap_or_default()
    {
        if !found.iter().any(|(other, _)| are_overlapping(other, &range)) {
            found.push((range, CredentialKind::PASSWORD));
        }
    }
    found.sort_by_key(|(range, _)| range.start);
    found.truncate(crate::util::limits::MAX_CREDENTIALS_PER_TEXT);
    let convert = |(range, kind): &(Range<usize>, CredentialKind)| {
        // In `https://TOKEN:x@host`, the token has the position of a key.
        let is_public =
            |field: &&Field| !found.iter().any(|(other, _)| are_overlapping(other, &field.key_range));
        let key = find_field(text, &fields, range.start).filter(is_public).map(|field| field.key.to_owned());
        Some(LiveCredential { key, kind: *kind, value: text.get(range.clone())?.to_owned() })
    };
    found.iter().filter_map(convert).collect()
}

/// Returns the outermost field whose value includes `offset`, or else the last one before it on its line.
fn find_field<'f, 't>(text: &str, fields: &'f [Field<'t>], offset: usize) -> Option<&'f Field<'t>> {
    let line_start = text.get(..offset)?.rfind('\n').unwrap_or_default();
    let count_before = |end: usize| fields.partition_point(|field| field.value_range.start <= end);
    let on_line = fields.get(count_before(line_start)..count_before(offset))?;
    on_line.iter().find(|field| field.value_range.contains(&offset)).or(on_line.last())
}

fn are_overlapping(left: &Range<usize>, right: &Range<usize>) -> bool {
    left.start < right.end && right.start < left.end
}
