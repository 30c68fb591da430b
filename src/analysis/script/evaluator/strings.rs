//! Operations on strings.

use super::Evaluator;
use super::arguments::LibraryCall;
use super::value::{FileTest, Value};
use crate::model::language::Language;
use crate::model::library::Operation;
use crate::model::value::{SymbolicString, has_placeholder, quote_shell_word};
use crate::syntax::scripts::program::ast::Expression;
use crate::util::limits::MAX_TEXT_BYTES;

/// Copying this many bytes of text costs one step.
pub const BYTES_PER_STEP: usize = 32;

impl Evaluator<'_, '_> {
    pub(super) fn create_text(&mut self, text: SymbolicString) -> Value {
        if self.consume_steps(text.text.len() / BYTES_PER_STEP) {
            Value::from_text(text)
        } else {
            Value::Unknown
        }
    }

    pub(super) fn eval_template(&mut self, parts: &[Expression]) -> Value {
        let values = Vec::from_iter(parts.iter().map(|part| self.eval(part)));
        self.map_combinations(&values, Self::concatenate)
    }

    /// A list among `values` gives its elements with spaces between them, as in Perl and zx.
    pub(super) fn concatenate(&mut self, values: &[Value]) -> Value {
        let convert =
            |value: &Value| match self.heap.get_collection(value).filter(|list| !list.elements.is_empty()) {
                Some(list) => list
                    .elements
                    .iter()
                    .flat_map(|element| [Value::from_text(" "), element.clone()])
                    .skip(1)
                    .collect(),
                None => vec![value.clone()],
            };
        self.join_values(&Vec::from_iter(values.iter().flat_map(convert)), "")
    }

    /// The cost is charged before the result is built, because it can be much larger than the program.
    pub(super) fn join_values(&mut self, values: &[Value], separator: &str) -> Value {
        let get_length = |value: &Value| value.as_text().map_or(0, |text| text.text.len()) + separator.len();
        if !self.consume_steps(values.len() + values.iter().map(get_length).sum::<usize>() / BYTES_PER_STEP) {
            return Value::Unknown;
        }
        Value::from_text(SymbolicString::join(&Vec::from_iter(values.iter().map(Value::to_text)), separator))
    }

    pub(super) fn add_values(&mut self, left: &Value, right: &Value) -> Value {
        let operands = [left.clone(), right.clone()];
        if operands.iter().any(|operand| operand.as_text().is_some()) {
            return self.join_values(&operands, "");
        }
        if operands.iter().all(|operand| self.heap.get_collection(operand).is_none()) {
            return Value::Unknown;
        }
        let mut elements = super::Arguments::default();
        operands.iter().for_each(|operand| self.spread_value(operand, &mut elements));
        self.create_collection(elements)
    }

    /// Evaluates `format % operand`.
    pub(super) fn format_with_operand(&mut self, format: &SymbolicString, operand: &Value) -> Value {
        let mut arguments = super::Arguments::default();
        match self.heap.get_collection(operand) {
            Some(_) => self.spread_value(operand, &mut arguments),
            None => arguments.positional.push(operand.clone()),
        }
        self.format_string(format, ('%', ""), &arguments.positional, &arguments.keywords)
    }

    /// Evaluates `sprintf(format, …)`, or Python's `format.format(…)`.
    pub(super) fn format_call(&mut self, call: &LibraryCall) -> Value {
        let operands = call.get_operands();
        let [Value::Text(format), values @ ..] = operands.as_slice() else { return Value::Unknown };
        let delimiters = if call.path.contains('#') { ('{', "}") } else { ('%', "") };
        self.format_string(format, delimiters, values, &call.arguments.keywords)
    }

    /// Replaces each field of `format`, which has the `delimiters` of either `{name}` or `%(name)s`.
    fn format_string(
        &mut self,
        format: &SymbolicString,
        (opening, closing): (char, &str),
        values: &[Value],
        keywords: &[(std::rc::Rc<str>, Value)],
    ) -> Value {
        let create_part = |text: &str| {
            Value::from_text(format.with_text(if closing.is_empty() {
                text.into()
            } else {
                text.replace("}}", "}")
            }))
        };
        let (mut parts, mut rest, mut next_values) = (Vec::new(), format.text.as_str(), values.iter());
        while let Some((before, after)) = rest.split_once(opening) {
            parts.push(create_part(before));
            let field = match (
                after.strip_prefix(opening),
                after.strip_prefix('(').and_then(|named| named.split_once(')')),
            ) {
                (Some(_), _) => None,
                _ if !closing.is_empty() => after.split_once(closing),
                (_, Some((name, conversion))) => {
                    conversion.split_once(char::is_alphabetic).map(|(_, tail)| (name, tail))
                }
                _ => after.split_once(char::is_alphabetic).map(|(_, tail)| ("", tail)),
            };
            let Some((name, tail)) = field else {
                parts.push(Value::from_text(opening.to_string()));
                rest = after.strip_prefix(opening).unwrap_or(after);
                self.consume_steps(rest.len() / (BYTES_PER_STEP * BYTES_PER_STEP));
                if self.is_exhausted {
                    return Value::Unknown;
                }
                continue;
            };
            let value = match name.split([':', '!']).next().unwrap_or_default() {
                "" => next_values.next(),
                name if let Ok(index) = name.parse::<usize>() => values.get(index),
                name => keywords.iter().find(|(keyword, _)| **keyword == *name).map(|(_, value)| value),
            };
            parts.push(value.cloned().unwrap_or_default());
            rest = tail;
        }
        parts.push(create_part(rest));
        self.map_combinations(&parts, |evaluator, parts| evaluator.join_values(parts, ""))
    }

    /// Joins the list among the operands with the string among them, or else with `entry.text`.
    pub(super) fn join_strings(&mut self, call: &LibraryCall) -> Value {
        let (first, second) = (call.get_operand(0), call.get_operand(1));
        let (separator, list) = if first.as_text().is_some() { (first, second) } else { (second, first) };
        let separator =
            if matches!(separator, Value::Null) { Some(call.entry.text) } else { separator.as_literal() };
        // Perl passes the elements as further arguments.
        let elements = match self.heap.get_collection(list) {
            Some(list) if !list.elements.is_empty() => list.elements.clone(),
            None if self.language == Language::Perl => call.get_operands().into_iter().skip(1).collect(),
            _ => return Value::Unknown,
        };
        let Some(separator) = separator else { return Value::Unknown };
        self.map_combinations(&elements, |evaluator, elements| evaluator.join_values(elements, separator))
    }

    pub(super) fn split_string(&mut self, text: &Value, separator: &Value) -> Value {
        let Some(text) = text.as_text().map(|text| self.resolve_content(text)) else { return Value::Unknown };
        let parts = match (separator, separator.as_literal()) {
            (Value::Null, _) => Vec::from_iter(text.text.split_whitespace()),
            (_, Some(separator)) if !separator.is_empty() => Vec::from_iter(text.text.split(separator)),
            _ => return Value::Unknown,
        };
        self.create_word_list(&text, parts)
    }

    pub(super) fn split_shell_words(&mut self, text: &Value) -> Value {
        let words = text.as_text().and_then(|text| Some((text, shlex::split(&text.text)?)));
        words.map(|(text, words)| self.create_word_list(text, words)).unwrap_or_default()
    }

    fn create_word_list(&mut self, text: &SymbolicString, words: Vec<impl Into<String>>) -> Value {
        if !self.consume_steps(words.len() + text.text.len() / BYTES_PER_STEP) {
            return Value::Unknown;
        }
        let create_word = |word| {
            let word = text.with_text(word);
            let provenance = text.provenance.for_field(&text.text, &word.text);
            Value::from_text(SymbolicString { provenance, ..word })
        };
        let words = words.into_iter().map(create_word);
        self.heap.create_list(words, text.could_hold_syntax())
    }

    /// With one argument, Python's `replace` is the method of paths that moves a file.
    pub(super) fn replace_substring(&mut self, call: &LibraryCall) -> Value {
        match call.get_operands().as_slice() {
            [source, destination] => self.run_transfer("mv", source, destination, call.span),
            [Value::Text(text), pattern, replacement] if let Some(pattern) = pattern.as_literal() => {
                let parts = text.text.split(pattern).take(MAX_TEXT_BYTES / BYTES_PER_STEP);
                let parts =
                    parts.flat_map(|part| [replacement.clone(), Value::from_text(text.with_text(part))]);
                return self.join_values(&Vec::from_iter(parts.skip(1)), "");
            }
            _ => {}
        }
        Value::Unknown
    }
}

pub fn quote_word(word: &Value) -> Value {
    let word = word.to_text();
    Value::from_text(if word.is_glob { word } else { word.with_text(quote_shell_word(&word.text)) })
}

pub fn trim(text: &Value, characters: &Value) -> Value {
    let (Some(text), Some(characters)) = (
        text.as_text(),
        if matches!(characters, Value::Null) { Some(" \t\r\n") } else { characters.as_literal() },
    ) else {
        return Value::Unknown;
    };
    // Only the end is trimmed, which is what matters for a path or a URL.
    Value::from_text(text.with_text(text.text.trim_end_matches(|character| characters.contains(character))))
}

/// Evaluates `text.startswith(affix)` or `text.endswith(affix)`.
pub fn test_affix(call: &LibraryCall) -> Value {
    let (Some(text), Some(affix)) = (call.get_operand(0).as_text(), call.get_operand(1).as_literal()) else {
        return Value::Unknown;
    };
    let is_suffix = call.entry.operation == Operation::EndsWith;
    match (text.is_glob, has_placeholder(&text.text)) {
        (true, _) if is_suffix => Value::FileTest(FileTest::HasSuffix(affix.into())),
        (false, false) => {
            Value::Boolean(if is_suffix { text.text.ends_with(affix) } else { text.text.starts_with(affix) })
        }
        _ => Value::Unknown,
    }
}
