//! Evaluates the commands, scripts and queries that a program receives in its arguments or on standard input.

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::catalog::{OutputKind, Role};
use crate::model::action::{Effect, UnknownReason};
use crate::model::value::{SymbolicString, could_hold_syntax};
use crate::util::text::is_variable_name;

impl<'a> Interpreter<'a> {
    /// Returns whether the evaluated code handled the standard input and output of `call`.
    pub(in crate::analysis) fn eval_code_arguments(&mut self, call: &ProgramCall<'_, 'a>) -> bool {
        let command = call.command;
        let collect_values = |role| command.get_values(role).cloned().collect::<Vec<SymbolicString>>();
        let (words, scripts, files) =
            (collect_values(Role::Command), collect_values(Role::Script), collect_values(Role::ScriptFile));
        let is_stdin = |word: &SymbolicString| matches!(word.text.as_str(), "-" | "/dev/stdin");
        let is_command = |word: &&SymbolicString| {
            !word.text.split_once('=').is_some_and(|(name, _)| is_variable_name(name))
        };
        if words.iter().find(is_command).is_some_and(|program| !is_stdin(program)) {
            let words = if command.entry.output_kind == OutputKind::Files {
                self.bind_file_placeholder(call, words)
            } else {
                words
            };
            self.eval_on_target(call, |interpreter, frame| interpreter.eval_wrapped_command(frame, &words));
        } else if !scripts.is_empty() {
            let scripts = if command.accepts_many_operands(Role::Script) {
                vec![self.dataflow.join_words(&scripts)]
            } else {
                scripts
            };
            for script in &scripts {
                self.eval_on_target(call, |interpreter, frame| {
                    interpreter.eval_shell_with_arguments(frame, script, &collect_values(Role::Argument))
                });
            }
        } else if command.get_values(Role::CommandLine).next().is_some() {
            for line in command.get_values(Role::CommandLine) {
                self.eval_on_target(call, |interpreter, frame| interpreter.eval_command_line(frame, line));
            }
        } else if files.first().is_some_and(|file| !is_stdin(file)) {
            self.eval_script_file(call.client_frame, &[files, collect_values(Role::Argument)].concat());
        } else if !self.eval_sql_arguments(call) {
            return self.eval_inline_programs(call) || self.eval_stdin(call);
        }
        true
    }

    /// Evaluates `line`, which some versions of a server pass to a shell and others only split into words. The second
    /// form makes each shell operator an argument, so `sed p f ; ls -i` edits `f`.
    pub(in crate::analysis) fn eval_command_line(&mut self, frame: &Frame, line: &SymbolicString) {
        self.eval_in_new_shell(frame, line);
        if has_unquoted_operator(&line.text) {
            match shlex::split(&line.text.replace('#', "\\#")) {
                Some(words) => {
                    let argv = Vec::from_iter(words.into_iter().map(|word| line.with_text(word)));
                    self.eval_wrapped_command(frame, &argv);
                }
                None => self.emit(frame, Effect::Unknown(UnknownReason::Code)),
            }
        }
    }

    #[inline(never)]
    fn eval_stdin(&mut self, call: &ProgramCall<'_, 'a>) -> bool {
        let Some(role) = call.command.get_stdin_role().filter(|role| *role != Role::Text) else {
            return false;
        };
        if role == Role::Diff {
            self.eval_diff(call, call.client_frame.stdin);
            return false;
        }
        if role == Role::Body {
            let body = call.client_frame.stdin.map(|stdin| self.dataflow.get_text(stdin, self.host));
            if body.is_some_and(|body| !matches!(body.text.trim(), "" | "Q" | "QUIT")) {
                self.emit(call.target_frame, Effect::Unknown(UnknownReason::Code));
            }
            return false;
        }
        let Some(stdin) = call.client_frame.stdin else {
            self.emit(call.target_frame, Effect::Unknown(UnknownReason::Session));
            return false;
        };
        let code = if role == Role::Sql {
            self.read_sql_stream(call.client_frame, stdin)
        } else {
            self.read_code(call.client_frame, stdin)
        };
        // The code came from standard input, so it has no separate input to read.
        let (client_frame, target_frame) = (
            Frame { stdin: None, ..call.client_frame.clone() },
            Frame { stdin: None, ..call.target_frame.clone() },
        );
        let call = &ProgramCall { client_frame: &client_frame, target_frame: &target_frame, ..*call };
        match role {
            Role::Script => {
                let mut arguments = vec![SymbolicString::from(call.name)];
                arguments.extend(call.command.get_values(Role::Argument).cloned());
                // Unknown code is never allowed, so the guess can only add findings.
                let guess = code.could_hold_syntax().then(|| self.guess_generated_code(stdin)).flatten();
                for code in [&code].into_iter().chain(&guess) {
                    self.eval_on_target(call, |interpreter, frame| {
                        interpreter.eval_shell_with_arguments(frame, code, &arguments)
                    });
                }
                return true;
            }
            Role::Sql => self.eval_client_sql(call, &mut Default::default(), &code),
            Role::Redis => self.eval_redis_lines(call, &code),
            Role::Program(language) => self.eval_inline_program(call, language, &code),
            _ => self.emit(call.target_frame, Effect::Unknown(UnknownReason::Code)),
        }
        self.dataflow.print(client_frame.stdout, Chunk::Unknown);
        true
    }

    /// Evaluates each of `lines` as if it were appended to the client's arguments.
    fn eval_redis_lines(&mut self, call: &ProgramCall<'_, 'a>, lines: &SymbolicString) {
        for line in lines.text.lines().filter(|line| !line.trim().is_empty()) {
            match shlex::split(line).filter(|words| words.iter().take(1).all(|word| !word.starts_with('-'))) {
                Some(words) if !could_hold_syntax(line) => {
                    let argv = call
                        .client_frame
                        .command
                        .argv
                        .iter()
                        .cloned()
                        .chain(words.into_iter().map(SymbolicString::from));
                    self.eval_wrapped_command(call.client_frame, &argv.collect::<Vec<_>>());
                }
                _ => self.emit(call.target_frame, Effect::Unknown(UnknownReason::Code)),
            }
        }
    }
}

/// Whether a shell would find an operator, a substitution or a comment outside the quotes of `line`.
fn has_unquoted_operator(line: &str) -> bool {
    let (mut open_quote, mut characters) = (None, line.chars());
    while let Some(character) = characters.next() {
        match (open_quote, character) {
            (None | Some('"'), '\\') => _ = characters.next(),
            (None, '"' | '\'') => open_quote = Some(character),
            (None, ';' | '&' | '|' | '<' | '>' | '(' | '{' | '`' | '#' | '\n') => return true,
            _ => _ = open_quote.take_if(|quote| *quote == character),
        }
    }
    false
}
