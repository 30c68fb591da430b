//! `while`, `until`, `for` and `select` loops.

use std::rc::Rc;

use super::state::{Flow, Jump};
use crate::analysis::Interpreter;
use crate::analysis::dataflow::Dataflow;
use crate::analysis::frame::Frame;
use crate::analysis::scope::{Scope, merge_scopes};
use crate::syntax::bash::{StatementList, Word};
use crate::util::limits::MAX_UNROLLED_ITERATIONS;

impl<'a> Interpreter<'a> {
    /// Evaluates `body` once, and returns the scope in which the next iteration starts.
    fn eval_iteration(
        &mut self,
        frame: &Frame,
        scope: Option<Scope<'a>>,
        body: &StatementList,
    ) -> Option<Scope<'a>> {
        let first_jump_index = self.shell.get_jump_count();
        let end_scope =
            self.eval_from_scope(frame, scope, |interpreter| interpreter.eval_list(frame, body)).into_scope();
        merge_scopes(end_scope, self.shell.take_jumps(first_jump_index, Jump::Continue))
    }

    /// Repeats `iterate` until the scope reaches a fixed point. `iterate` returns the scope after one iteration,
    /// and whether that iteration certainly runs.
    fn find_fixed_point(
        &mut self,
        mut iterate: impl FnMut(&mut Self) -> (Option<Scope<'a>>, bool),
    ) -> Scope<'a> {
        let (mut entry_scope, mut has_merged) = (self.shell.scope.clone(), false);
        for iteration in 0.. {
            let (Some(end_scope), is_certain) = self.with_branch(&mut iterate) else { break };
            if is_certain
                && !has_merged
                && iteration < MAX_UNROLLED_ITERATIONS
                && entry_scope.clone().merge(&end_scope)
            {
                entry_scope = end_scope;
            } else {
                let has_grown =
                    if has_merged { entry_scope.widen(&end_scope) } else { entry_scope.merge(&end_scope) };
                if !has_grown {
                    break;
                }
                has_merged = true;
            }
            self.shell.scope = entry_scope.clone();
        }
        entry_scope
    }

    pub(super) fn eval_while_loop(
        &mut self,
        frame: &Frame,
        is_until: bool,
        condition: &StatementList,
        body: &StatementList,
    ) -> Flow<'a> {
        let Some(chunks) = self.split_loop_input(frame, condition).filter(|_| !is_until) else {
            return self.eval_while_to_fixed_point(frame, is_until, condition, body);
        };
        for chunk in chunks {
            // An earlier chunk may have ended the loop, so its scope stays possible.
            let previous_scope = self.shell.scope.clone();
            self.eval_while_to_fixed_point(
                &Frame { stdin: Some(chunk), ..frame.clone() },
                is_until,
                condition,
                body,
            );
            self.shell.scope.merge(&previous_scope);
        }
        self.dataflow
            .update(frame.stdin.unwrap_or(Dataflow::DISCARDED), |stream| stream.is_partly_read = true);
        self.shell.exit_with_status(None)
    }

    fn eval_while_to_fixed_point(
        &mut self,
        frame: &Frame,
        is_until: bool,
        condition: &StatementList,
        body: &StatementList,
    ) -> Flow<'a> {
        let (first_jump_index, mut exit_scope) = (self.shell.get_jump_count(), None);
        let fixed_point = self.find_fixed_point(|interpreter| {
            let condition_flow = interpreter.eval_condition(frame, condition);
            let Flow { succeeded, failed } = if is_until { condition_flow.negate() } else { condition_flow };
            let is_certain = failed.is_none();
            exit_scope = merge_scopes(exit_scope.take(), failed);
            (interpreter.eval_iteration(frame, succeeded, body), is_certain)
        });
        self.shell.scope = merge_scopes(exit_scope, self.shell.take_jumps(first_jump_index, Jump::Break))
            .unwrap_or(fixed_point);
        self.shell.exit_with_status(None)
    }

    pub(super) fn eval_for_loop(
        &mut self,
        frame: &Frame,
        name: &str,
        words: &[Word],
        body: &StatementList,
    ) -> Flow<'a> {
        let (first_jump_index, items) = (self.shell.get_jump_count(), self.expand_words(frame, words));
        let mut next_scope = Some(self.shell.scope.clone());
        self.budget.add_for_loop(items.len());
        if items.is_empty() {
            self.eval_iteration(frame, None, body);
        }
        for mut item in items {
            let is_single_item = item.as_literal().is_some();
            item.may_split = false;
            let iterate = |interpreter: &mut Self| {
                interpreter.assign(frame, name, vec![Rc::new([item.clone()])]);
                (interpreter.eval_iteration(frame, Some(interpreter.shell.scope.clone()), body), false)
            };
            // After `select`, or a `break` that appeared certain, the later items are still evaluated.
            let previous_scope = next_scope.take().unwrap_or_else(|| self.shell.scope.clone());
            self.shell.scope = previous_scope;
            next_scope = if is_single_item { iterate(self).0 } else { Some(self.find_fixed_point(iterate)) };
        }
        if let Some(scope) = merge_scopes(next_scope, self.shell.take_jumps(first_jump_index, Jump::Break)) {
            self.shell.scope = scope;
        }
        self.shell.exit_with_status(None)
    }
}
