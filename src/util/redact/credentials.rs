//! Finds secrets by their name or their position in a URL, whatever the program.

use std::ops::Range;

use super::scan::{
    find_next_word, find_value, is_name_byte, is_quote_or_backslash, is_word_terminator, scan_names,
    skip_blanks, skip_while, slice_from,
};
use crate::util::lists::masking;

const MAX_NAME_BYTES: usize = 80;

/// How far after a secret's name a `value` field is taken to hold that secret.
const MAX_VALUE_DISTANCE_BYTES: usize = 100;

const MIN_TOKEN_BYTES: usize = 20;

fn is_secret_name(name: &str) -> bool {
    let mut buffer = [0; MAX_NAME_BYTES];
    let Some(normalized) = buffer.get_mut(..name.len()) else { return false };
    for (normalized, byte) in normalized.iter_mut().zip(name.bytes()) {
        *normalized = if matches!(byte, b'-' | b'.') { b'_' } else { byte.to_ascii_lowercase() };
    }
    let name = str::from_utf8(normalized).unwrap_or_default();
    // A substring test comes first, because the wildcard lists are slow.
    masking::SECRET_NAME_FRAGMENTS.occurs_in(name)
        && masking::SECRET_NAMES.matches(name)
        && !masking::HARMLESS_NAMES.matches(name)
}

/// `NAME=x`, `--name x`, `Name: x`, `"name": "x"`, `<name>x`, `set name x` and `name: NAME, value: x`.
pub fn find_named_values(text: &str) -> Vec<Range<usize>> {
    let mut previous = "";
    let mut secret_name_end = None;
    let has_value_field = text.contains("value") || text.contains("Value");
    scan_names(text, |name, start| {
        let follows_set = std::mem::replace(&mut previous, name).eq_ignore_ascii_case("set");
        let end = start + name.len();
        if name == "--from-literal" {
            return find_value(
                text,
                skip_while(text, skip_while(text, end + 1, is_quote_or_backslash), is_name_byte) + 1,
                is_word_terminator,
            );
        }
        let separator = skip_blanks(text, skip_while(text, end, is_quote_or_backslash));
        let takes_word = matches!(name.as_bytes(), [b'-' | b'_', ..]) || follows_set || name == "Bearer";
        let has_value = takes_word || matches!(text.as_bytes().get(separator), Some(b'=' | b':'));
        let is_tag = text.get(..start).is_some_and(|before| before.ends_with('<'))
            && slice_from(text, end).starts_with('>');
        // Most words are followed by nothing that could be their value.
        let is_secret = (has_value || is_tag || has_value_field) && is_secret_name(name);
        if is_secret {
            secret_name_end = Some(end);
            if is_tag {
                return find_value(text, end + 1, |byte| matches!(byte, b'<' | b'\n'));
            }
        }
        let is_secret_value = secret_name_end
            .is_some_and(|name_end| end - name_end <= MAX_VALUE_DISTANCE_BYTES)
            && masking::VALUE_NAMES.matches(name);
        if !has_value || !(is_secret || is_secret_value || name == "Bearer") {
            return None;
        }
        let after = skip_blanks(text, separator + 1);
        match text.as_bytes().get(separator)? {
            b'=' if separator == end => find_value(text, end + 1, is_word_terminator),
            b'=' => find_value(text, after, is_word_terminator),
            b':' if name.eq_ignore_ascii_case("cookie") => find_value(text, after, |b| b"'\"\n".contains(&b)),
            b':' if after > separator + 1 || name.ends_with("uthorization") => {
                find_value(text, after, |byte| b"'\"\n;&|".contains(&byte))
            }
            b':' => find_value(text, after, is_word_terminator),
            _ => find_next_word(text, end),
        }
    })
}

/// Finds the password in `user:password@host`, with or without a scheme, and a token that is used as the user name.
pub fn find_url_passwords(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut word_end) = (Vec::new(), 0);
    // Only the words with an `@` are split, since most texts have one or none.
    while let Some(at_index) = slice_from(text, word_end).find('@').map(|index| word_end + index) {
        let start =
            text.get(..at_index).unwrap_or_default().trim_end_matches(|c: char| !c.is_whitespace()).len();
        word_end = slice_from(text, at_index)
            .find(char::is_whitespace)
            .map_or(text.len(), |length| at_index + length);
        find_passwords_in_word(text, start..word_end, &mut found);
    }
    found
}

fn find_passwords_in_word(text: &str, range: Range<usize>, found: &mut Vec<Range<usize>>) {
    let mut offset = range.start;
    for word in text.get(range).unwrap_or_default().split_inclusive("://") {
        let has_scheme = text.get(..offset).is_some_and(|before| before.ends_with("://"));
        if let Some((user_info, host)) = word.rsplit_once('@') {
            let end = offset + user_info.len();
            let is_http = text
                .get(..offset)
                .is_some_and(|before| before.ends_with("https://") || before.ends_with("http://"));
            let is_token = |user: &str| {
                has_scheme && (is_http || user.len() >= MIN_TOKEN_BYTES) && !user.contains(['/', '$'])
            };
            match user_info.split_once(':') {
                Some((user, "" | "x-oauth-basic")) if is_token(user) => {
                    found.push(offset..offset + user.len())
                }
                Some((user, password)) if !is_port_or_digest(user, password, host) => {
                    found.push(end - password.len()..end);
                }
                None if is_token(user_info) => {
                    found.push(offset..end);
                }
                _ => {}
            }
        }
        offset += word.len();
    }
}

fn is_port_or_digest(before_colon: &str, after_colon: &str, after_at: &str) -> bool {
    let is_port =
        slice_from(after_colon, skip_while(after_colon, 0, |byte| byte.is_ascii_digit())).starts_with('/');
    is_port || after_at.starts_with("sha256:") || before_colon.ends_with(['"', '\''])
}
