//! Arithmetic expressions: the variables that they assign, and the commands that their subscripts can run.

use std::rc::Rc;

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::model::action::{Effect, UnknownReason};
use crate::model::value::{Placeholder, SymbolicString};
use crate::syntax::bash::Word;
use crate::util::text::is_variable_name;

impl<'a> Interpreter<'a> {
    /// Returns the value of the expression `word`, which is known only if it is a decimal literal.
    pub(super) fn eval_arithmetic(&mut self, frame: &Frame, word: &Word) -> SymbolicString {
        let expression = self.expand_word(frame, word);
        self.eval_expression(frame, &expression)
    }

    pub(super) fn eval_expression(&mut self, frame: &Frame, expression: &SymbolicString) -> SymbolicString {
        let text = expression.text.trim();
        self.eval_subscripts(frame, expression);
        self.mark_exposed_operands(expression);
        let without_comparisons = ["==", "!=", " <= ", " >= "]
            .iter()
            .fold(text.to_owned(), |text, operator| text.replace(operator, " "));
        if without_comparisons.contains('=') || text.contains("++") || text.contains("--") {
            let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            for name in words.filter(|word| is_variable_name(word)) {
                // A non-numeric value makes the expression fail, so the variable may keep that value.
                let mut alternatives = self.shell.scope.get_alternatives(name);
                alternatives.retain(|elements| {
                    elements.iter().any(|value| value.as_literal().is_some_and(is_non_numeric))
                });
                alternatives.push(Rc::new([Placeholder::Word.into()]));
                self.assign(frame, name, alternatives);
            }
        }
        let is_decimal = text.parse::<u32>().is_ok_and(|number| number.to_string() == text);
        if is_decimal { text.into() } else { Placeholder::Word.into() }
    }

    /// Bash prints a value that is not a number in its error message.
    pub(super) fn mark_exposed_operands(&mut self, expression: &SymbolicString) {
        let names = expression
            .text
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| is_variable_name(word));
        for stream in names.map(|name| self.shell.scope.get(name).stream).chain([expression.stream]) {
            self.dataflow.mark_sinks(stream, |sinks| sinks.exposed = true);
        }
    }

    /// Bash runs the commands in `a[$(…)]` whenever that text is used as a number or as a name.
    pub(super) fn eval_subscripts(&mut self, frame: &Frame, value: &SymbolicString) {
        if let Some((name, subscript)) = value.text.split_once('[')
            && (subscript.contains("$(") || subscript.contains('`'))
            && subscript.contains(']')
            && name.contains(|c: char| c.is_ascii_alphabetic() || c == '_')
        {
            self.emit(frame, Effect::Unknown(UnknownReason::Code));
            // Text with spaces before the bracket is far more likely a message than a name.
            if !name.contains(char::is_whitespace) {
                self.eval_in_new_shell(frame, &value.with_text(format!(": {subscript}")));
            }
        }
    }
}

fn is_non_numeric(text: &str) -> bool {
    !text.is_empty() && text.parse::<i64>().is_err()
}
