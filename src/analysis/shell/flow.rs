//! Lists, pipelines and branches.

use super::state::Flow;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::analysis::scope::{Function, FunctionBody, Scope, merge_scopes};
use crate::model::action::Effect;
use crate::model::rule::Rule;
use crate::syntax::bash::{
    CaseArm, Command, CommandKind, Connector, Pipeline, Statement, StatementList, Word,
};

impl<'a> Interpreter<'a> {
    pub(super) fn eval_list(&mut self, frame: &Frame, list: &[Statement]) -> Flow<'a> {
        let mut flow = self.shell.exit_with_status(Some(true));
        for (count, statement) in (1..).zip(list) {
            let first_action_index = self.actions.len();
            flow = self.eval_from_scope(frame, flow.into_scope(), |interpreter| {
                interpreter.eval_statement(frame, statement)
            });
            // A `git stash` whose status nothing tests is assumed to succeed, as it nearly always does.
            if count < list.len()
                && is_simple_command(statement)
                && self.has_changed_git_state(first_action_index)
            {
                flow.failed.take_if(|_| flow.succeeded.is_some());
            }
        }
        flow
    }

    /// Calls `eval` in `scope`. If that is `None`, the code appears unreachable and is evaluated only for its
    /// actions.
    pub(super) fn eval_from_scope(
        &mut self,
        frame: &Frame,
        scope: Option<Scope<'a>>,
        eval: impl FnOnce(&mut Self) -> Flow<'a>,
    ) -> Flow<'a> {
        match scope {
            Some(scope) => {
                self.shell.scope = scope;
                return eval(self);
            }
            None if frame.skips_dead_code => {}
            None => self.eval_dead_code(eval),
        }
        Flow::default()
    }

    #[inline(never)]
    fn eval_dead_code(&mut self, eval: impl FnOnce(&mut Self) -> Flow<'a>) {
        let flow = self.with_branch(eval);
        self.shell.scope = flow.into_scope().unwrap_or_else(|| self.shell.scope.clone());
    }

    /// Calls `eval` for code that may not run, so its output and its context switches are conditional.
    pub(in crate::analysis) fn with_branch<T>(&mut self, eval: impl FnOnce(&mut Self) -> T) -> T {
        let first_switch_index = self.switches.len();
        let result = self.with_conditional_output(eval);
        self.mark_switches_conditional(first_switch_index);
        result
    }

    fn with_conditional_output<T>(&mut self, eval: impl FnOnce(&mut Self) -> T) -> T {
        let outer_branch_start = self.dataflow.enter_branch();
        let result = eval(self);
        self.dataflow.leave_branch(outer_branch_start);
        result
    }

    /// Calls `eval` in the success scope of a flow. Returns the resulting flow and the failure scope.
    fn eval_on_success(
        &mut self,
        frame: &Frame,
        Flow { succeeded, failed }: Flow<'a>,
        eval: impl FnOnce(&mut Self) -> Flow<'a>,
    ) -> (Flow<'a>, Option<Scope<'a>>) {
        // The two scopes are merged afterwards, variable by variable.
        let differing_keys =
            succeeded.as_ref().zip(failed.as_ref()).map(|(scope, other)| scope.find_differing_keys(other));
        self.consume_steps(frame, differing_keys.map_or(0, |keys| keys.len() / 8));
        let flow = match failed {
            Some(_) => self
                .with_conditional_output(|interpreter| interpreter.eval_from_scope(frame, succeeded, eval)),
            None => self.eval_from_scope(frame, succeeded, eval),
        };
        (flow, failed)
    }

    fn eval_statement(&mut self, frame: &Frame, statement: &Statement) -> Flow<'a> {
        if statement.background {
            self.with_subshell(|interpreter| interpreter.eval_and_or_list(frame, statement));
            return self.shell.exit_with_status(Some(true));
        }
        let mut flow = self.eval_and_or_list(frame, statement);
        // Under `set -e` the failure scope is dropped. A command that can only fail keeps it, as it may be in a
        // condition. So does a compound command, whose own statements have dropped the failures that exit.
        if is_simple_command(statement)
            && self.shell.scope.exits_on_error
            && flow.failed.is_some()
            && flow.succeeded.is_some()
        {
            flow.failed.clone_from(&flow.succeeded);
        }
        flow
    }

    fn eval_and_or_list(&mut self, frame: &Frame, statement: &Statement) -> Flow<'a> {
        let mut flow = self.eval_pipeline(frame, &statement.first);
        let first_switch_index = self.switches.len();
        for (connector, pipeline) in &statement.rest {
            let negate_if_or =
                |flow: Flow<'a>| if *connector == Connector::Or { flow.negate() } else { flow };
            let (next, skipped_scope) = self.eval_on_success(frame, negate_if_or(flow), |interpreter| {
                interpreter.eval_pipeline(frame, pipeline)
            });
            flow = next.merge(negate_if_or(Flow { succeeded: None, failed: skipped_scope }));
        }
        self.mark_switches_conditional(first_switch_index);
        flow
    }

    fn eval_pipeline(&mut self, frame: &Frame, pipeline: &Pipeline) -> Flow<'a> {
        let flow = if let [command] = pipeline.commands.as_slice() {
            self.eval_command(frame, command)
        } else {
            let mut stdin = frame.stdin;
            let mut last_scope = None;
            for (position, command) in (1..).zip(&pipeline.commands) {
                let stdout =
                    if position == pipeline.commands.len() { frame.stdout } else { self.dataflow.open() };
                let stage = Frame { stdin, stdout, ..frame.clone() };
                last_scope =
                    self.with_subshell(|interpreter| interpreter.eval_command(&stage, command)).into_scope();
                stdin = Some(stdout);
            }
            // zsh runs the last command of a pipeline in the shell itself.
            if let Some(scope) = last_scope {
                self.shell.scope.merge(&scope);
            }
            self.shell.exit_with_status(None)
        };
        if pipeline.negated { flow.negate() } else { flow }
    }

    pub(super) fn eval_command(&mut self, frame: &Frame, command: &Command) -> Flow<'a> {
        let frame = &frame.with_span(command.span);
        let outer_provenance = self.code_provenance.clone();
        let flow = self.with_depth_guard(frame, |interpreter| {
            interpreter.for_each_fork(frame, command, &|interpreter| match &command.kind {
                CommandKind::Simple { assignments, words } => {
                    let mut flow =
                        interpreter.eval_simple_command(frame, assignments, words, &command.redirects);
                    interpreter.record_git_success(flow.succeeded.as_mut());
                    flow
                }
                _ => interpreter.eval_redirected_compound(frame, command),
            })
        });
        self.code_provenance = outer_provenance;
        flow
    }

    #[inline(never)]
    fn eval_redirected_compound(&mut self, frame: &Frame, command: &Command) -> Flow<'a> {
        self.with_redirects(frame, frame, &command.redirects, |interpreter, frame| {
            interpreter.eval_compound_command(frame, &command.kind)
        })
    }

    fn eval_compound_command(&mut self, frame: &Frame, kind: &CommandKind) -> Flow<'a> {
        match kind {
            CommandKind::Simple { assignments, words } => {
                return self.eval_simple_command(frame, assignments, words, &[]);
            }
            CommandKind::Declaration { prefix, words, assignments } => {
                self.eval_declaration(frame, prefix, words, assignments)
            }
            CommandKind::Subshell(list) => {
                self.with_subshell(|interpreter| interpreter.eval_list(frame, list));
            }
            CommandKind::Coprocess(body) => {
                self.with_subshell(|interpreter| interpreter.eval_command(frame, body));
            }
            CommandKind::Group(list) => return self.eval_list(frame, list),
            CommandKind::If { branches, otherwise } => return self.eval_if(frame, branches, otherwise),
            CommandKind::Loop { until, condition, body } => {
                return self.eval_while_loop(frame, *until, condition, body);
            }
            CommandKind::For { name, words, body, selects } => {
                // `select` prints its words as a menu.
                self.dataflow.has_untraced_text |= *selects;
                let cancelled_flow =
                    Flow { succeeded: None, failed: selects.then(|| self.shell.scope.clone()) };
                return self.eval_for_loop(frame, name, words, body).merge(cancelled_flow);
            }
            CommandKind::Case { subject, arms } => return self.eval_case(frame, subject, arms),
            CommandKind::Test(words) => return self.eval_double_brackets(frame, words),
            CommandKind::Arithmetic(word) => {
                self.eval_arithmetic(frame, word);
            }
            CommandKind::Function { name, body } => {
                if is_fork_bomb(name, body) {
                    self.emit(
                        &frame.with_command(vec![name.as_str().into()]),
                        Effect::Destroy { rule: Rule::SYSTEM_FORK_BOMB },
                    );
                }
                let body = FunctionBody { command: body.clone(), definition: frame.clone().into() };
                self.shell.scope.define_function(name, Function { bodies: vec![body], is_certain: true });
            }
        }
        self.shell.exit_with_status(None)
    }

    fn eval_if(
        &mut self,
        frame: &Frame,
        branches: &[(StatementList, StatementList)],
        otherwise: &StatementList,
    ) -> Flow<'a> {
        let (mut flow, mut else_scope) = (Flow::default(), Some(self.shell.scope.clone()));
        self.with_branch(|interpreter| {
            for (condition, body) in branches {
                let condition_flow = interpreter.eval_from_scope(frame, else_scope.take(), |interpreter| {
                    interpreter.eval_condition(frame, condition)
                });
                let (body_flow, skipped_scope) = interpreter.with_branch(|interpreter| {
                    interpreter.eval_on_success(frame, condition_flow, |interpreter| {
                        interpreter.eval_list(frame, body)
                    })
                });
                (flow, else_scope) = (std::mem::take(&mut flow).merge(body_flow), skipped_scope);
            }
            interpreter
                .eval_from_scope(frame, else_scope.take(), |interpreter| {
                    interpreter.eval_list(frame, otherwise)
                })
                .merge(std::mem::take(&mut flow))
        })
    }

    /// Evaluates a `list` whose exit status is tested, so that `set -e` does not apply.
    pub(super) fn eval_condition(&mut self, frame: &Frame, list: &StatementList) -> Flow<'a> {
        let exits_on_error = std::mem::take(&mut self.shell.scope.exits_on_error);
        self.eval_list(frame, list).update_scopes(|scope| scope.exits_on_error |= exits_on_error)
    }

    fn eval_case(&mut self, frame: &Frame, subject: &Word, arms: &[CaseArm]) -> Flow<'a> {
        let subject = self.expand_word(frame, subject);
        let (mut flow, mut unmatched_scope, mut fallthrough_scope) =
            (Flow::default(), Some(self.shell.scope.clone()), None);
        for arm in arms {
            let matches: Vec<_> =
                arm.patterns.iter().map(|word| self.eval_pattern_match(frame, word, &subject)).collect();
            let entry_scope =
                unmatched_scope.clone().filter(|_| matches.iter().any(|matched| *matched != Some(false)));
            if matches.contains(&Some(true)) && !arm.falls_through {
                unmatched_scope = None;
            }
            let entry_scope = merge_scopes(entry_scope, fallthrough_scope.take());
            let arm_flow = self.with_branch(|interpreter| {
                interpreter.eval_from_scope(frame, entry_scope, |interpreter| {
                    interpreter.eval_list(frame, &arm.body)
                })
            });
            if arm.falls_through {
                fallthrough_scope = merge_scopes(arm_flow.succeeded.clone(), arm_flow.failed.clone());
            }
            flow = flow.merge(arm_flow);
        }
        flow.merge(Flow { succeeded: unmatched_scope, failed: None })
    }
}

fn is_simple_command(statement: &Statement) -> bool {
    statement.rest.is_empty()
        && !statement.first.negated
        && matches!(statement.first.commands.as_slice(), [Command { kind: CommandKind::Simple { .. }, .. }])
}

/// Whether the function `name` unconditionally starts concurrent copies of itself.
fn is_fork_bomb(name: &str, body: &Command) -> bool {
    let (CommandKind::Group(list) | CommandKind::Subshell(list)) = &body.kind else { return false };
    let is_call = |command: &&Command| match &command.kind {
        CommandKind::Simple { words, .. } => words.first().and_then(Word::as_bare_text) == Some(name),
        _ => false,
    };
    let count_calls = |statement: &Statement| statement.first.commands.iter().filter(is_call).count();
    list.iter().any(|statement| count_calls(statement) > usize::from(!statement.background))
}
