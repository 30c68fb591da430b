//! Assignments to variables.

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::analysis::scope::Elements;
use crate::model::action::{Effect, UnknownReason};
use crate::model::provenance::Provenance;
use crate::model::value::{Placeholder, SymbolicString};
use crate::syntax::bash::{AssignedValue, Assignment};
use crate::util::text::is_variable_name;

impl<'a> Interpreter<'a> {
    pub(super) fn eval_assignment(&mut self, frame: &Frame, assignment: &Assignment) {
        let mut elements = match &assignment.value {
            AssignedValue::Scalar(word) => vec![self.expand_word(frame, word)],
            AssignedValue::Array(words) => self.expand_words(frame, words),
        };
        // The literal text of a file, or of a script with expansions in it, was not typed by the caller.
        if !self.code_provenance.is_typed() {
            elements.iter_mut().for_each(|value| value.provenance = Provenance::EXTERNAL);
        }
        self.trace_xtrace_words(frame, &elements);
        let old_elements = self.shell.scope.get_elements(&assignment.name);
        let has_keys = matches!(assignment.value, AssignedValue::Array(_))
            && elements.iter().any(|value| value.text.starts_with('['));
        if let Some(index) = &assignment.index {
            self.eval_arithmetic(frame, index);
        }
        if assignment.index.is_some() || has_keys {
            elements.iter().for_each(|value| self.eval_subscripts(frame, value));
            elements = vec![SymbolicString::any_words()];
        } else if assignment.appends
            || old_elements.len() > 1
            || old_elements.iter().any(|value| value.may_split && value.stream.is_some())
        {
            let is_set_by_call = self.shell.scope.is_set_by_call(&assignment.name);
            let is_set = |value: &&SymbolicString| is_set_by_call || !value.is_only(Placeholder::Unset);
            let old_elements: Vec<SymbolicString> = old_elements.iter().filter(is_set).cloned().collect();
            self.consume_copied_bytes(
                frame,
                old_elements.iter().map(|value| size_of_val(value) + value.text.len()).sum(),
            );
            // Appending keeps the stream of only one of the values.
            if assignment.appends {
                elements.iter().for_each(|value| self.dataflow.mark_exposed(value));
            }
            elements = apply_assignment(assignment, &old_elements, elements);
        }
        self.assign(frame, &assignment.name, vec![elements.into()]);
    }

    /// Assigns to a variable whose `name` is the value of a builtin's option, as in `printf -v NAME`.
    pub(super) fn assign_named(&mut self, frame: &Frame, name: &str, value: SymbolicString) {
        if is_variable_name(name) {
            return self.assign(frame, name, vec![[value].into()]);
        }
        let name = SymbolicString::from(name);
        self.eval_subscripts(frame, &name);
        self.emit(frame, Effect::Unknown(UnknownReason::Argument(name.to_string())));
    }

    /// Sets the possible values of `name`. All kinds of assignment call this function.
    pub(super) fn assign(&mut self, frame: &Frame, name: &str, alternatives: Vec<Elements>) {
        alternatives
            .iter()
            .flat_map(|elements| elements.iter())
            .for_each(|value| self.eval_subscripts(frame, value));
        self.shell.scope.set_alternatives(name, alternatives);
        self.check_variable(frame, name);
    }
}

/// Returns the elements of the variable after `assignment`. A scalar assignment changes only the first element.
fn apply_assignment(
    assignment: &Assignment,
    old_elements: &[SymbolicString],
    new_elements: Vec<SymbolicString>,
) -> Vec<SymbolicString> {
    let (first, rest) = old_elements.split_at(old_elements.len().min(1));
    let rest = if first.iter().any(|value| value.may_split) { old_elements } else { rest };
    match (&assignment.value, assignment.appends) {
        (AssignedValue::Array(_), true) => [old_elements, &new_elements].concat(),
        (AssignedValue::Array(_), false) => new_elements,
        (AssignedValue::Scalar(_), true) => {
            [&[SymbolicString::join(&[first, &new_elements].concat(), "")], rest].concat()
        }
        (AssignedValue::Scalar(_), false) => [&new_elements, rest].concat(),
    }
}
