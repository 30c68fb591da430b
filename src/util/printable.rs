//! Makes text safe to print: free of terminal control sequences and invisible characters.

use std::borrow::Cow;

/// Escapes control, zero-width and direction characters. Line breaks and tabs stay.
pub fn escape_control_characters(text: &str) -> String {
    if is_plain_line(text) {
        return text.to_owned();
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_hidden(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Returns the first `max_chars` characters of `text`, followed by `…` if there are more.
pub fn truncate_chars(text: &str, max_chars: usize) -> String {
    let searched = if text.len() > max_chars { text } else { "" };
    match searched.char_indices().nth(max_chars).and_then(|(end, _)| text.get(..end)) {
        Some(start) => [start, "…"].concat(),
        None => text.to_owned(),
    }
}

/// Whether `text` has only printable ASCII characters. This is several times as fast as a search for characters.
pub fn is_plain_line(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

pub fn remove_hidden_characters(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.split('\n').all(is_plain_line) { text } else { text.replace(is_hidden, "").into() }
}

pub fn is_hidden(character: char) -> bool {
    match character {
        ' '..='~' | '\n' | '\t' => false,
        '\u{61C}'
        | '\u{200B}'..='\u{200F}'
        | '\u{2028}'..='\u{202E}'
        | '\u{2060}'..='\u{2069}'
        | '\u{FEFF}' => true,
        _ => character.is_control(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_only_what_would_hide_text() {
        assert_eq!(
            super::escape_control_characters("é\t\u{1b}[2K\r\u{202e}x\n"),
            "é\t\\u{1b}[2K\\r\\u{202e}x\n"
        );
    }
}
