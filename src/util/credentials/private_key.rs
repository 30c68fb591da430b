//! Finds private keys in PEM format, also in JSON strings, after line numbers, and with one label cut off.

use std::ops::Range;

use super::alphabet::Alphabet;
use super::placeholder::is_placeholder;
use super::{Credential, CredentialKind};

const LABEL_NAME: &str = "PRIVATE KEY";

/// The shortest run of base64 that counts as a line of a key.
const MIN_LINE_BYTES: usize = 40;

/// The most text between two lines of a key: PEM headers, or the prefix of a log line.
const MAX_GAP_BYTES: usize = 200;

/// A `-----BEGIN … PRIVATE KEY-----` or `-----END … PRIVATE KEY-----` line.
struct Label {
    range: Range<usize>,
    is_end: bool,
}

fn find_labels(text: &str) -> Vec<Label> {
    /// The length of `-----BEGIN ENCRYPTED `, with a margin.
    const MAX_LABEL_PREFIX_BYTES: usize = 32;
    /// Below this size, the CPU feature detection of `memmem` costs more than its speed saves.
    const MIN_MEMMEM_BYTES: usize = 64 << 10;
    if text.len() < MIN_MEMMEM_BYTES && !text.contains(LABEL_NAME) {
        return Vec::new();
    }
    let parse_label = |offset: usize| {
        let after = text.get(offset + LABEL_NAME.len()..)?;
        let after = after.strip_prefix(" BLOCK").unwrap_or(after).strip_prefix("-----")?;
        let window_start = text.ceil_char_boundary(offset.saturating_sub(MAX_LABEL_PREFIX_BYTES));
        let start = window_start + text.get(window_start..offset)?.rfind("-----")?;
        Some(Label {
            range: start..text.len() - after.len(),
            is_end: text.get(start..)?.starts_with("-----END"),
        })
    };
    memchr::memmem::find_iter(text.as_bytes(), LABEL_NAME).filter_map(parse_label).collect()
}

/// Returns the text from each `BEGIN` label to the next label or the end of `text`, whatever it contains.
pub fn find_labelled_ranges(text: &str) -> Vec<Range<usize>> {
    let labels = find_labels(text);
    let ends = labels.iter().skip(1).map(|label| label.range.start).chain([text.len()]);
    labels
        .iter()
        .zip(ends)
        .filter(|(label, _)| !label.is_end)
        .map(|(label, end)| label.range.end..end)
        .collect()
}

pub fn find_private_keys(text: &str) -> Vec<Credential> {
    let labels = find_labels(text);
    let find_body = |(index, label): (usize, &Label)| {
        let previous = index.checked_sub(1).and_then(|index| labels.get(index));
        let range = match (label.is_end, previous) {
            (false, _) => find_body_after(text, label.range.end, labels.get(index + 1))?,
            (true, Some(Label { is_end: false, .. })) => return None,
            (true, _) => find_body_before(text, label.range.start)?,
        };
        let body = text.get(range.clone())?;
        let start = range.end - body.trim_start().len();
        Some(Credential { kind: CredentialKind::PRIVATE_KEY, range: start..start + body.trim().len() })
    };
    labels.iter().enumerate().filter_map(find_body).collect()
}

fn is_key_line(line: &[u8]) -> bool {
    line.iter().any(u8::is_ascii_uppercase) && line.iter().any(|byte| matches!(byte, b'0'..=b'9' | b'+'))
}

/// Returns the key that starts at `start`. It ends at `next_label`, or at its last line if the label is missing.
fn find_body_after(text: &str, start: usize, next_label: Option<&Label>) -> Option<Range<usize>> {
    let bytes = text.as_bytes().get(..next_label.map_or(text.len(), |label| label.range.start))?;
    let (mut end, mut is_live) = (start, false);
    while let Some(line) = Alphabet::BASE64.find_run(bytes, end, MIN_LINE_BYTES)
        && line.start - end <= MAX_GAP_BYTES
    {
        let first_bytes = bytes.get(line.start..line.start + MIN_LINE_BYTES)?;
        is_live = is_live || is_key_line(bytes.get(line.clone())?) && !is_placeholder(first_bytes);
        end = line.end;
    }
    let reaches_label =
        next_label.is_some_and(|label| label.is_end) && bytes.len() - end <= 2 * MAX_GAP_BYTES;
    is_live.then_some(start..if reaches_label { bytes.len() } else { end })
}

/// Returns the lines of base64 that end at `end`, as `tail` prints them.
fn find_body_before(text: &str, end: usize) -> Option<Range<usize>> {
    let is_base64 = |line: &&str| {
        let line = line.trim().trim_end_matches('=');
        Alphabet::BASE64.count_leading(line.as_bytes()) == line.len()
    };
    let before = text.get(..end)?.trim_end_matches(' ').strip_suffix('\n')?;
    let (mut start, mut is_live) = (before.len() + 1, false);
    for line in before.rsplit('\n').take_while(is_base64) {
        start -= line.len() + 1;
        is_live |= line.len() >= MIN_LINE_BYTES && is_key_line(line.as_bytes());
    }
    is_live.then_some(start..end)
}
