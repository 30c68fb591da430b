//! Library calls that start a process, whose command goes back to the shell's interpreter.

use super::Evaluator;
use super::arguments::LibraryCall;
use super::value::{Value, expand_alternatives, is_informative};
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::model::action::{Effect, UnknownReason};
use crate::model::library::ArgumentRole;
use crate::model::value::SymbolicString;
use crate::util::text::is_variable_name;

impl Evaluator<'_, '_> {
    pub(super) fn run_command(&mut self, call: &LibraryCall) {
        let mut words = Vec::from_iter(call.entry.text.split_whitespace().map(Value::from_text));
        let (mut operand_count, mut has_list) = (0, false);
        for value in call.get_all(ArgumentRole::Command).filter(|value| !matches!(value, Value::Null)) {
            operand_count += 1;
            match self.heap.get_collection(value) {
                Some(list) => {
                    has_list = true;
                    words.extend_from_slice(&list.elements);
                }
                None => words.push(value.clone()),
            }
        }
        let uses_shell = call.is_enabled(ArgumentRole::Shell) || (words.len() == 1 && !has_list);
        // With `shell=True`, Python runs only the first element of a list.
        if uses_shell && operand_count == 1 {
            words.truncate(1);
        }
        for combination in expand_alternatives(&words) {
            self.consume_steps(combination.len());
            let words = Vec::from_iter(combination.iter().map(|word| self.expand_tilde(&word.to_text())));
            match words.iter().any(is_informative) {
                true => self.start_process(call, &words, uses_shell),
                false => self.effect_count += 1,
            }
        }
    }

    fn start_process(&mut self, call: &LibraryCall, words: &[SymbolicString], uses_shell: bool) {
        let directory = call.get(ArgumentRole::Directory).map(|directory| self.resolve_directory(directory));
        let variables = self.list_passed_variables(call);
        let input = call.get(ArgumentRole::Input).and_then(Value::as_text).cloned();
        let code = input.clone().unwrap_or_default();
        self.emit_effect(call.span, &code, |interpreter, frame| {
            if let Some(directory) = directory {
                interpreter.shell.scope.set_cwd(directory);
            }
            for (name, value) in variables {
                interpreter.export(frame, &name, Some(value));
            }
            let stdin = input.map(|input| match input.stream.filter(|_| !is_informative(&input)) {
                Some(file) => file,
                None => interpreter.dataflow.open_with(Chunk::Text(input)),
            });
            let frame = &Frame { stdin: stdin.or(frame.stdin), ..frame.clone() };
            if uses_shell {
                interpreter.emit(frame, Effect::Unknown(UnknownReason::Code));
                interpreter.eval_in_new_shell(frame, &SymbolicString::join(words, " "));
            } else {
                interpreter.eval_wrapped_command(frame, words);
            }
        });
    }

    /// Returns the variables of an `env` option, or of the hash that Ruby takes before the command.
    fn list_passed_variables(&self, call: &LibraryCall) -> Vec<(String, SymbolicString)> {
        let environment = call.get(ArgumentRole::Environment).or(call.arguments.positional.first());
        let members = environment
            .and_then(|map| self.heap.get_collection(map))
            .into_iter()
            .flat_map(|map| &map.members);
        let variables = members.filter(|(name, _)| is_variable_name(name));
        variables.map(|(name, value)| (name.to_string(), value.to_text())).collect()
    }
}
