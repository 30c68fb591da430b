//! `trap`, and the evaluation of its handlers when a shell exits.

use std::collections::BTreeSet;

use super::state::{Flow, Trap};
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::analysis::scope::merge_scopes;
use crate::model::action::{Effect, UnknownReason};
use crate::model::value::SymbolicString;
use crate::util::lists::variables;
use crate::util::text::is_variable_name;

impl<'a> Interpreter<'a> {
    /// Defers the handler to the end of the shell, when the variables that it reads have been set.
    pub(super) fn eval_trap(&mut self, frame: &Frame, operands: &[SymbolicString]) {
        if let Some(handler) = operands
            .first()
            .filter(|handler| handler.text != "-" && (handler.may_split || operands.len() > 1))
        {
            self.shell.traps.push(Trap {
                frame: frame.clone(),
                handler: handler.clone(),
                defining_scope: self.shell.scope.clone(),
            });
        }
    }

    /// Calls `eval`, and then evaluates the handlers of the traps that it has set.
    pub(super) fn with_traps(&mut self, eval: impl FnOnce(&mut Self) -> Flow<'a>) -> Flow<'a> {
        let first_trap_index = self.shell.traps.len();
        let flow = eval(self);
        if self.shell.traps.len() > first_trap_index {
            self.eval_trap_handlers(first_trap_index, &flow);
        }
        flow
    }

    #[inline(never)]
    fn eval_trap_handlers(&mut self, first_trap_index: usize, flow: &Flow<'a>) {
        let final_scope = merge_scopes(flow.succeeded.clone(), flow.failed.clone())
            .unwrap_or_else(|| self.shell.scope.clone());
        let mut requeued_handlers = BTreeSet::new();
        while self.shell.traps.len() > first_trap_index
            && let Some(Trap { frame, handler, defining_scope }) = self.shell.traps.pop()
        {
            let pending_count = self.shell.traps.len();
            self.shell.scope = final_scope.clone();
            // A handler can run at any point, with variable values that the final scope no longer holds.
            let mut words = handler.text.split(|c: char| c.is_whitespace() || ";&|()".contains(c));
            let is_constant = |reference: &str| {
                let name = reference.split(['"', '}', '/', ' ']).next().unwrap_or_default();
                is_variable_name(name)
                    && defining_scope.is_set_by_call(name)
                    && !defining_scope.is_in_function()
                    && defining_scope.get_alternatives(name) == final_scope.get_alternatives(name)
                    && !self.shell.names_assigned_under_trap.contains(name)
            };
            let is_script_variable = |reference: &str| {
                let name = reference.trim_start_matches('{');
                !variables::TRACING.matches(name) && !reference.starts_with('?') && !is_constant(name)
            };
            if handler.text.split('$').skip(1).any(is_script_variable)
                || words.any(|word| final_scope.get_function(word).is_some())
            {
                self.emit(&frame, Effect::Unknown(UnknownReason::Code));
            }
            let differing_keys = final_scope.find_differing_keys(&defining_scope);
            self.consume_steps(&frame, differing_keys.len());
            for key in &differing_keys {
                if !final_scope.is_set_by_call(key) {
                    self.shell.scope.restore(key, &defining_scope);
                } else if defining_scope.is_set_by_call(key)
                    && key.as_key_ref().as_name().is_some_and(is_variable_name)
                    && !defining_scope.get(key).text.is_empty()
                {
                    let alternatives =
                        [final_scope.get_alternatives(key), defining_scope.get_alternatives(key)].concat();
                    self.shell.scope.set_alternatives(key, alternatives);
                }
            }
            if self.shell.names_assigned_under_trap.contains("OLDPWD") {
                self.shell.scope.mark_cwd_assumed();
            }
            self.shell.scope.merge_functions(&defining_scope);
            self.with_branch(|interpreter| interpreter.eval_in_current_shell(&frame, &handler));
            // A handler can register itself again, so each handler text is queued only once.
            let added = self.shell.traps.split_off(pending_count.min(self.shell.traps.len()));
            self.shell
                .traps
                .extend(added.into_iter().filter(|trap| requeued_handlers.insert(trap.handler.text.clone())));
        }
    }
}
