//! A simple command: its words become an argv, which names a function, a builtin or a program.

use std::rc::Rc;

use super::state::{CallStackEntry, Flow, Jump};
use crate::analysis::Interpreter;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::analysis::key::Key;
use crate::analysis::scope::{Function, merge_scopes};
use crate::model::action::{Effect, UnknownReason};
use crate::model::value::SymbolicString;
use crate::syntax::bash::{Assignment, Redirect, Word};

impl<'a> Interpreter<'a> {
    pub(super) fn eval_simple_command(
        &mut self,
        outer_frame: &Frame,
        assignments: &[Assignment],
        words: &[Word],
        redirects: &[Redirect],
    ) -> Flow<'a> {
        let frame = outer_frame.with_command(self.expand_words(outer_frame, words));
        self.trace_xtrace_words(&frame, &frame.command.argv);
        self.with_redirects(outer_frame, &frame, redirects, |interpreter, frame| {
            if frame.command.argv.is_empty() {
                return interpreter.eval_command_without_argv(outer_frame, frame, assignments);
            }
            match assignments {
                [] => interpreter.eval_argv(frame),
                _ => interpreter.eval_with_assignments(outer_frame, frame, assignments),
            }
        })
    }

    #[inline(never)]
    fn eval_with_assignments(
        &mut self,
        outer_frame: &Frame,
        frame: &Frame,
        assignments: &[Assignment],
    ) -> Flow<'a> {
        let previous_scope = self.shell.scope.clone();
        for assignment in assignments {
            self.assign_for_command(outer_frame, frame, assignment);
        }
        let command_scope = self.shell.scope.clone();
        let flow = self.eval_argv(frame);
        let names = assignments.iter().map(|assignment| &assignment.name);
        // A variable that the command made read-only keeps its value.
        if let Some(name) = names.clone().find(|name| self.shell.read_only_names.contains(*name)) {
            self.emit(frame, Effect::Unknown(UnknownReason::Variable(name.clone())));
        }
        // Bash may also keep a variable that the command has exported, assigned or unset.
        let mut changed_keys = flow
            .succeeded
            .iter()
            .chain(&flow.failed)
            .flat_map(|scope| scope.find_differing_keys(&command_scope));
        if changed_keys.any(|key| names.clone().any(|name| key.as_key_ref() == Key::Name(name))) {
            self.emit(frame, Effect::Unknown(UnknownReason::Code));
        }
        flow.update_scopes(|scope| names.clone().for_each(|name| scope.restore(name, &previous_scope)))
    }

    /// Evaluates and exports a `NAME=value` prefix of the command of `frame`, with the streams of `outer_frame`.
    fn assign_for_command(&mut self, outer_frame: &Frame, frame: &Frame, assignment: &Assignment) {
        let first_action_index = self.actions.len();
        self.eval_assignment(&Frame { command: frame.command.clone(), ..outer_frame.clone() }, assignment);
        self.export(frame, &assignment.name, None);
        // `IFS=, read` changes how one line is split, and nothing else.
        if assignment.name == "IFS"
            && frame.command.argv.first().is_some_and(|program| program.text == "read")
        {
            for action in self.actions.iter_mut().skip(first_action_index) {
                if matches!(action.effect, Effect::Unknown(UnknownReason::Variable(_))) {
                    action.effect = Effect::Filter;
                }
            }
        }
    }

    #[inline(never)]
    fn eval_command_without_argv(
        &mut self,
        outer_frame: &Frame,
        frame: &Frame,
        assignments: &[Assignment],
    ) -> Flow<'a> {
        // `$(< file)`
        if let (Some(stdin), true) = (frame.stdin, assignments.is_empty() && frame.stdin != outer_frame.stdin)
        {
            self.dataflow.print(frame.stdout, Chunk::Stream(stdin));
        }
        assignments.iter().for_each(|assignment| self.eval_assignment(outer_frame, assignment));
        self.shell.exit_with_status(None)
    }

    fn eval_argv(&mut self, frame: &Frame) -> Flow<'a> {
        let name = frame.command.argv.first().map_or("", |program| &program.text);
        let Some(function) = self.shell.scope.get_function(name) else {
            return self.eval_builtin_or_program(frame);
        };
        let scope = self.shell.scope.clone();
        let flow = self.eval_function_call(frame, name, &function);
        if function.is_certain {
            return flow;
        }
        flow.merge(
            self.eval_from_scope(frame, Some(scope), |interpreter| {
                interpreter.eval_builtin_or_program(frame)
            }),
        )
    }

    /// Evaluates the argv of `frame` without looking up functions, as `command` does.
    pub(in crate::analysis) fn eval_builtin_or_program(&mut self, frame: &Frame) -> Flow<'a> {
        self.eval_builtin(frame).unwrap_or_else(|| {
            self.eval_program(self.bind_connection_variables(frame).as_ref().unwrap_or(frame));
            self.shell.exit_with_status(None)
        })
    }

    #[inline(never)]
    fn eval_function_call(&mut self, frame: &Frame, name: &str, function: &Function) -> Flow<'a> {
        let (previous_scope, first_jump_index) = (self.shell.scope.clone(), self.shell.get_jump_count());
        let call_arguments = frame.command.argv.get(1..).unwrap_or_default();
        let eval_bodies = |interpreter: &mut Self, arguments: &[SymbolicString]| {
            let end_scopes = function.bodies.iter().map(|body| {
                interpreter.shell.scope = previous_scope.clone();
                interpreter.shell.scope.enter_function();
                interpreter.shell.scope.set_elements(Key::Arguments, arguments.into());
                let flow =
                    interpreter.eval_command(&frame.with_text_position_of(&body.definition), &body.command);
                let end_scope = merge_scopes(
                    flow.into_scope(),
                    interpreter.shell.take_jumps(first_jump_index, Jump::Return),
                );
                end_scope.map(|mut scope| {
                    scope.leave_function(&previous_scope);
                    scope
                })
            });
            end_scopes.fold(None, merge_scopes)
        };
        // A recursive function is evaluated once more, with unknown arguments that represent all deeper calls.
        let any_arguments = [SymbolicString::any_words()];
        let definition = function.bodies.last().map(|body| Rc::as_ptr(&body.command));
        let create_entry = |is_recursive_call| CallStackEntry::Function {
            name: name.to_owned(),
            definition,
            is_recursive_call,
        };
        let end_scope = self
            .with_recursion_guard(create_entry(false), |interpreter| eval_bodies(interpreter, call_arguments))
            .or_else(|| {
                self.with_recursion_guard(create_entry(true), |interpreter| {
                    interpreter.with_branch(|interpreter| eval_bodies(interpreter, &any_arguments))
                })
            })
            .unwrap_or(Some(previous_scope.clone()));
        Flow { succeeded: end_scope.clone(), failed: end_scope }
    }
}
