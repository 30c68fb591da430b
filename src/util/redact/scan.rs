//! Scans for words and values in text whose depth of quoting is unknown.

use std::ops::Range;

pub fn is_quote_or_backslash(byte: u8) -> bool {
    matches!(byte, b'\'' | b'"' | b'\\')
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

pub fn is_word_terminator(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b';' | b'&' | b'|')
}

pub fn slice_from(text: &str, from: usize) -> &str {
    text.get(from..).unwrap_or_default()
}

/// Returns the first offset at or after `from` whose byte fails `predicate`.
pub fn skip_while(text: &str, from: usize, predicate: impl Fn(u8) -> bool) -> usize {
    from + text.as_bytes().get(from..).unwrap_or_default().iter().take_while(|&&byte| predicate(byte)).count()
}

/// Skips spaces, and a backslash that continues the line.
pub fn skip_blanks(text: &str, from: usize) -> usize {
    let is_blank = |byte| matches!(byte, b' ' | b'\t');
    let next = skip_while(text, from, is_blank);
    if slice_from(text, next).starts_with("\\\n") { skip_while(text, next + 2, is_blank) } else { next }
}

/// Calls `find` with each name and its offset, and collects the results. Scanning resumes after each returned range.
pub fn scan_names<'a>(
    text: &'a str,
    mut find: impl FnMut(&'a str, usize) -> Option<Range<usize>>,
) -> Vec<Range<usize>> {
    let (mut found, mut position) = (Vec::new(), 0);
    while position < text.len() {
        let start = skip_while(text, position, |byte| !is_name_byte(byte));
        position = skip_while(text, start, is_name_byte);
        if let Some(range) = text.get(start..position).and_then(|name| find(name, start)) {
            position = position.max(range.end);
            found.push(range);
        }
    }
    found
}

/// Returns the range of the value at `from`, without its quotes, or `None` for a variable reference, which discloses
/// nothing.
pub fn find_value(text: &str, from: usize, is_terminator: impl Fn(u8) -> bool) -> Option<Range<usize>> {
    let from = from + usize::from(slice_from(text, from).starts_with("$'"));
    let start = skip_while(text, from, is_quote_or_backslash);
    let opener = text.get(from..start)?;
    if !opener.contains('\'') && is_reference(slice_from(text, start)) {
        return None;
    }
    // In `'-pa b'` the quote opens before the flag.
    let before = text.get(..from).filter(|_| opener.is_empty()).unwrap_or_default();
    let before = before.strip_suffix('=').unwrap_or(before);
    let before_flag = before.trim_end_matches(|c| u8::try_from(c).is_ok_and(is_name_byte));
    let is_quoted_flag =
        before_flag.ends_with(" '") && slice_from(before, before_flag.len()).starts_with('-');
    if is_quoted_flag {
        return Some(find_quoted_value(text, "'", start));
    }
    Some(if opener.contains(['\'', '"']) {
        find_quoted_value(text, opener, start)
    } else {
        find_unquoted_value(text, from, is_terminator)
    })
}

fn is_reference(text: &str) -> bool {
    let Some(name) = text.strip_prefix('$') else { return false };
    let end = skip_while(name, 0, |byte| byte.is_ascii_uppercase() || byte == b'_');
    let is_whole = end > 0 && name.as_bytes().get(end).is_none_or(|&byte| !is_name_byte(byte));
    is_whole || name.starts_with(['(', '{'])
}

fn find_unquoted_value(text: &str, start: usize, is_terminator: impl Fn(u8) -> bool) -> Range<usize> {
    let mut escaped = false;
    let is_inside = |&byte: &u8| std::mem::replace(&mut escaped, byte == b'\\') || !is_terminator(byte);
    let end = start + slice_from(text, start).bytes().take_while(is_inside).count();
    start..start + text.get(start..end).unwrap_or_default().trim_end_matches(['\'', '"', '\\', ' ']).len()
}

/// Returns the range of the quoted value at `start`. A quote closes it only at the end of a word, which handles an
/// embedded `''` or `'\''`.
pub fn find_quoted_value(text: &str, opener: &str, start: usize) -> Range<usize> {
    let ends_at = |offset: usize| {
        text.as_bytes().get(offset).is_none_or(|&b| is_word_terminator(b) || b",)}]:@".contains(&b))
    };
    if opener.len().is_multiple_of(2) && !opener.contains('\\') && ends_at(start) {
        return start..start;
    }
    let quote = opener.trim_end_matches('\\').chars().next_back().unwrap_or('\'');
    let mut position = start;
    while position < text.len() {
        let end = skip_while(text, position, |byte| !is_quote_or_backslash(byte));
        position = skip_while(text, end, is_quote_or_backslash);
        let closer = text.get(end..position).unwrap_or_default();
        let is_escaped = closer.len() == 2 && closer.starts_with('\\') && !opener.contains('\\');
        if closer.contains(quote) && !is_escaped && ends_at(position) {
            return start..end;
        }
    }
    start..text.len()
}

/// The value after the blanks at `from`, unless that is a flag or a redirection.
pub fn find_next_word(text: &str, from: usize) -> Option<Range<usize>> {
    let start = skip_blanks(text, from);
    (start > from && !slice_from(text, start).starts_with(['-', '<', '>']))
        .then(|| find_value(text, start, is_word_terminator))?
}

/// The arguments from `from` to the end of the command or its first redirection, without their quotes.
/// Variable references are left out.
pub fn find_arguments(text: &str, mut from: usize) -> Vec<Range<usize>> {
    let mut arguments = Vec::new();
    loop {
        let start = skip_blanks(text, from);
        // A reason shows the ACL rule `>password` of Redis without its quotes.
        let is_redirection =
            matches!(slice_from(text, start).as_bytes(), [b'<', ..] | [b'>', b' ' | b'>' | b'&' | b'/', ..]);
        if is_redirection || text.as_bytes().get(start).is_none_or(|&byte| is_word_terminator(byte)) {
            return arguments;
        }
        let argument = find_value(text, start, is_word_terminator).map(|argument| {
            // In `NAME='a b'` the quote opens inside the word.
            let name_end = skip_while(text, start, is_name_byte);
            let assigned = slice_from(text, name_end)
                .starts_with('=')
                .then(|| find_value(text, name_end + 1, is_word_terminator));
            argument.start..assigned.flatten().map_or(argument.end, |assigned| assigned.end.max(argument.end))
        });
        let end = argument.as_ref().map_or(start, |argument| argument.end);
        from = skip_while(text, end, |byte| !is_word_terminator(byte)).max(start + 1);
        arguments.extend(argument);
    }
}
