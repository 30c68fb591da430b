//! Finds the content of a vault write. It has no recognisable format and can be anywhere in the call, so only the
//! words that are known to be harmless are kept.

use std::ops::Range;

use crate::util::lists::masking::VAULT_WRITE_WORDS;

/// Returns everything in `range` of `text` except operators, common programs and `vault_path`.
pub fn find_content(text: &str, range: Range<usize>, vault_path: Option<&str>) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    let (mut offset, mut extends_previous) = (range.start, false);
    for chunk in text.get(range).unwrap_or_default().split_inclusive([' ', '\t', '\n']) {
        let word = chunk.trim_end();
        let is_operator = word.len() <= 3 && word.bytes().all(|byte| b"<>|&;".contains(&byte));
        let name = word.trim_matches(['\'', '"', ';']);
        if is_operator || VAULT_WRITE_WORDS.matches(name) || vault_path == Some(name) {
            extends_previous = false;
        } else if let Some(previous) = found.last_mut().filter(|_| extends_previous) {
            previous.end = offset + word.len();
        } else {
            found.push(offset..offset + word.len());
            extends_previous = true;
        }
        offset += chunk.len();
    }
    found
}
