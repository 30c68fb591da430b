//! `test` and `[[`. The result is computed when the operands are known, as when a script checks its arguments.

use super::state::Flow;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::analysis::key::Key;
use crate::model::value::SymbolicString;
use crate::syntax::bash::Word;

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(super) fn eval_test(&mut self, frame: &Frame, arguments: &[SymbolicString]) -> Flow<'a> {
        arguments.iter().for_each(|argument| self.eval_subscripts(frame, argument));
        let words: Option<Vec<&str>> = arguments.iter().map(SymbolicString::as_literal).collect();
        let words = words.as_deref().map(|words| words.strip_suffix(&["]"]).unwrap_or(words));
        let mut flow = self.shell.exit_with_status(words.and_then(eval_comparison));
        let (missing_file_scope, path) = match words {
            Some(["-f" | "-e", path]) => (&mut flow.failed, path),
            Some(["!", "-f" | "-e", path]) => (&mut flow.succeeded, path),
            _ => return flow,
        };
        missing_file_scope.iter_mut().for_each(|scope| {
            scope.set(Key::MissingFile, self.shell.to_absolute_path(&SymbolicString::from(*path)))
        });
        flow
    }

    pub(super) fn eval_double_brackets(&mut self, frame: &Frame, words: &[Word]) -> Flow<'a> {
        if let [subject, operator, pattern] = words
            && let Some(operator @ ("=" | "==" | "!=")) = operator.as_bare_text()
        {
            let subject = self.expand_word(frame, subject);
            let matches = self.eval_pattern_match(frame, pattern, &subject);
            return self.shell.exit_with_status(matches.map(|matches| matches != (operator == "!=")));
        }
        let values: Vec<SymbolicString> = words.iter().map(|word| self.expand_word(frame, word)).collect();
        // A numeric comparison evaluates its operands as arithmetic.
        if values.iter().any(|word| matches!(&*word.text, "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge")) {
            values.iter().for_each(|operand| self.mark_exposed_operands(operand));
        }
        // With more words, `==` would be a pattern match.
        let flow = self.eval_test(frame, &values);
        if words.len() > 3 { self.shell.exit_with_status(None) } else { flow }
    }
}

/// Returns the result of the test expression `words`, or `None` if it is not a supported comparison.
fn eval_comparison(words: &[&str]) -> Option<bool> {
    match *words {
        ["-z", text] => Some(text.is_empty()),
        ["-n", text] | [text] => Some(!text.is_empty()),
        [left, "=" | "==", right] => Some(left == right),
        [left, "!=", right] => Some(left != right),
        ["!", ref rest @ ..] if rest.len() <= 3 => eval_comparison(rest).map(|result| !result),
        // `[[` reads a leading zero as octal, and `[` does not.
        [left, _, right]
            if [left, right].iter().any(|operand| {
                operand.len() > 1 && operand.trim_start_matches(['-', '+']).starts_with('0')
            }) =>
        {
            None
        }
        [left, operator, right] => {
            let order = left.parse::<i64>().ok()?.cmp(&right.parse().ok()?);
            match operator {
                "-eq" => Some(order.is_eq()),
                "-ne" => Some(order.is_ne()),
                "-lt" => Some(order.is_lt()),
                "-le" => Some(order.is_le()),
                "-gt" => Some(order.is_gt()),
                "-ge" => Some(order.is_ge()),
                _ => None,
            }
        }
        _ => None,
    }
}
