//! `echo` and `printf`, whose output may be run further down a pipe.

use super::options::BuiltinOptions;
use crate::analysis::Interpreter;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::model::action::{Effect, UnknownReason};
use crate::model::value::{Placeholder, SymbolicString};
use crate::util::limits::MAX_TEXT_BYTES;

impl Interpreter<'_> {
    #[inline(never)]
    pub(super) fn eval_echo(&mut self, frame: &Frame, arguments: &[SymbolicString]) {
        let is_flag = |word: &&SymbolicString| {
            word.text
                .strip_prefix('-')
                .is_some_and(|flags| !flags.is_empty() && flags.chars().all(|c| "neE".contains(c)))
        };
        let (flags, words) = arguments.split_at(arguments.iter().take_while(is_flag).count());
        let has_flag = |letter: char| flags.iter().any(|flag| flag.text.contains(letter));
        let mut text = self.dataflow.join_words(words);
        let unescaped = unescape(&text.text);
        if has_flag('e') {
            text.text = unescaped;
        } else if unescaped != text.text {
            // zsh and dash read escapes without `-e`, and Bash does not. Code is judged in both forms, but a value
            // must fit both.
            text.text = match self.dataflow.get(frame.stdout).is_some_and(|stream| stream.is_substituted) {
                true => mask_escapes(&text.text),
                false => format!("{}\n{unescaped}\n{}", text.text, Placeholder::AnyText.sentinel()),
            };
        }
        if !has_flag('n') {
            text.text.push('\n');
        }
        self.trace_text(frame, frame.stdout, &text);
        self.dataflow.print(frame.stdout, Chunk::Text(text));
    }

    #[inline(never)]
    pub(super) fn eval_printf(&mut self, frame: &Frame, arguments: &[SymbolicString]) {
        let options = BuiltinOptions::parse("v:", arguments);
        if let Some(word) = options.find_possible_option() {
            self.emit(frame, Effect::Unknown(UnknownReason::Argument(word.to_string())));
        }
        let Some((format, values)) = options.operands.split_first() else { return };
        let mut text = self.dataflow.join_words(options.operands);
        // If a value may split, it is unknown which conversion receives each of the later values.
        let is_aligned = values.len() < 2 || !values.iter().any(|value| value.may_split);
        text.text = render_printf(&format.text, values)
            .filter(|_| is_aligned)
            .unwrap_or_else(|| Placeholder::AnyText.sentinel().into());
        match options.get_value('v') {
            Some(name) => self.assign_named(frame, name, text),
            None => {
                self.trace_formatted_text(frame, &text, options.operands);
                self.dataflow.print(frame.stdout, Chunk::Text(text));
            }
        }
    }
}

/// Returns the output of `printf`, or `None` if `format` has an unsupported conversion.
fn render_printf(format: &str, values: &[SymbolicString]) -> Option<String> {
    let (mut text, mut values) = (String::new(), values.iter());
    loop {
        let (remaining_count, mut segments) = (values.len(), format.split('%'));
        text.push_str(&unescape(segments.next()?));
        while let Some(segment) = segments.next() {
            let mut next_value = || values.next().map_or("", |value| &value.text);
            let (converted, rest) = match segment.split_at_checked(1) {
                None if segment.is_empty() => ("%".to_owned(), segments.next()?),
                Some(("s", rest)) => (next_value().to_owned(), rest),
                Some(("b", rest)) => (unescape(next_value()), rest),
                Some(("q", rest)) => (shlex::try_quote(next_value()).ok()?.into_owned(), rest),
                Some(("d", rest)) => (format_decimal(next_value()), rest),
                _ => return None,
            };
            text.extend([converted, unescape(rest)]);
        }
        if values.len() == 0 || values.len() == remaining_count || text.len() > MAX_TEXT_BYTES {
            return Some(text);
        }
    }
}

fn format_decimal(text: &str) -> String {
    text.parse::<i64>().map_or_else(|_| Placeholder::Word.sentinel().into(), |number| number.to_string())
}

/// Replaces each escape that `unescape` changes with a placeholder.
fn mask_escapes(text: &str) -> String {
    unescape(
        &["\\\\", "\\n", "\\t", "\\r"]
            .iter()
            .fold(text.to_owned(), |text, escape| text.replace(escape, "\\c")),
    )
}

/// Expands backslash escapes. A numeric escape, `\c` or an escaped quote becomes a placeholder.
fn unescape(text: &str) -> String {
    let (mut unescaped, mut characters) = (String::with_capacity(text.len()), text.chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            None => unescaped.push(character),
            Some('n') => unescaped.push('\n'),
            Some('t') => unescaped.push('\t'),
            Some('r') => unescaped.push('\r'),
            Some('\\') => unescaped.push('\\'),
            Some('0'..='7' | 'x' | 'u' | 'U' | 'c' | '"' | '\'') => {
                unescaped.push(Placeholder::AnyText.sentinel())
            }
            Some(other) => unescaped.extend(['\\', other]),
        }
    }
    unescaped
}
