//! Literal text that a pipe, a here-string or a heredoc passes to a command that reads a secret.

use std::ops::Range;

use super::scan::{
    find_arguments, find_value, is_name_byte, is_quote_or_backslash, is_word_terminator, skip_blanks,
    skip_while, slice_from,
};
use crate::util::lists::masking::PRINTING_PROGRAMS;

/// The literal input of the commands at `reader_offsets`, which are in ascending order. An input belongs to a
/// reader on the same logical line.
pub fn find_literals(text: &str, reader_offsets: &[usize]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut line = LogicalLine::default();
    let mut position = 0;
    while !reader_offsets.is_empty() && line.start < text.len() {
        let remaining = slice_from(text, position);
        if position >= text.len() || remaining.starts_with('\n') {
            let reader_count = reader_offsets.partition_point(|&offset| offset < position);
            let last_reader = reader_offsets.get(..reader_count).and_then(<[usize]>::last);
            position += 1;
            if last_reader.is_some_and(|&offset| offset >= line.start) {
                found.append(&mut line.inputs);
                for delimiter in line.heredoc_delimiters {
                    let body = find_heredoc_body(text, position, delimiter);
                    position = body.end;
                    found.push(body);
                }
            }
            line = LogicalLine { start: position, ..LogicalLine::default() };
        } else {
            position = text.ceil_char_boundary(line.consume_token(text, position).max(position + 1));
        }
    }
    found
}

#[derive(Default)]
struct LogicalLine<'a> {
    start: usize,
    inputs: Vec<Range<usize>>,
    /// The arguments of `echo` and the like, which become input if a pipe follows.
    printed: Vec<Range<usize>>,
    heredoc_delimiters: Vec<&'a str>,
    group_depth: usize,
}

impl<'a> LogicalLine<'a> {
    /// Returns the end of the token at `start`.
    fn consume_token(&mut self, text: &'a str, start: usize) -> usize {
        match slice_from(text, start).as_bytes() {
            [b'\\', b'\n', ..] | [b'|', b'|', ..] => return start + 2,
            [b'<', b'<', b'<', ..] => {
                let word = find_value(text, skip_blanks(text, start + 3), is_word_terminator);
                self.inputs.extend(word.clone());
                return word.map_or(start + 3, |word| word.end);
            }
            [b'<', b'<', ..] => {
                let name_start = skip_while(text, start + 2, |byte| {
                    is_quote_or_backslash(byte) || b"- \t".contains(&byte)
                });
                let name_end = skip_while(text, name_start, is_name_byte);
                self.heredoc_delimiters.extend(text.get(name_start..name_end));
                return name_end;
            }
            [b'|', ..] => {
                self.inputs.append(&mut self.printed);
                return skip_while(text, start + 1, |byte| byte.is_ascii_whitespace());
            }
            [b'(' | b'{', ..] => self.group_depth += 1,
            [b')' | b'}', ..] => self.group_depth = self.group_depth.saturating_sub(1),
            [b';', ..] | [b'&', b'&', ..] if self.group_depth == 0 => self.printed.clear(),
            _ => {}
        }
        let end = skip_while(text, start, is_name_byte);
        if end == start || !PRINTING_PROGRAMS.matches(text.get(start..end).unwrap_or_default()) {
            return end;
        }
        let arguments = find_arguments(text, end);
        let arguments_end = arguments.last().map_or(end, |argument| argument.end);
        let is_substituted = text.get(..start).is_some_and(|before| before.ends_with("<("));
        let is_flag = |argument: &Range<usize>| matches!(text.get(argument.clone()), Some("-n" | "-e"));
        let sink = if is_substituted { &mut self.inputs } else { &mut self.printed };
        sink.extend(arguments.into_iter().filter(|argument| !is_flag(argument)));
        arguments_end
    }
}

/// The lines from `start` up to the one that holds only `delimiter`, or to the end of `text`.
fn find_heredoc_body(text: &str, start: usize, delimiter: &str) -> Range<usize> {
    let is_body =
        |line: &&str| line.trim_start_matches('\t').trim_end_matches(['\n', '\'', '"']) != delimiter;
    let length: usize = slice_from(text, start).split_inclusive('\n').take_while(is_body).map(str::len).sum();
    let body = text.get(start..start + length).unwrap_or_default();
    start..start + body.trim_end_matches('\n').len()
}
