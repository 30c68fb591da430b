//! The builtins that change the shell itself.

use std::rc::Rc;

use super::options::BuiltinOptions;
use super::parameter::has_known_count;
use super::state::{Flow, Jump};
use crate::analysis::Interpreter;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::analysis::key::Key;
use crate::analysis::scope::{Function, Scope};
use crate::model::action::{Effect, SecretKind, UnknownReason};
use crate::model::value::{Placeholder, SymbolicString};
use crate::util::text::is_variable_name;

/// `set` options that change nothing about which commands run.
const HARMLESS_SET_OPTIONS: [&str; 11] = [
    "errexit",
    "nounset",
    "pipefail",
    "xtrace",
    "verbose",
    "allexport",
    "errtrace",
    "functrace",
    "noclobber",
    "history",
    "monitor",
];
const GLOB_OPTIONS: [&str; 3] = ["nullglob", "extglob", "globstar"];

impl<'a> Interpreter<'a> {
    /// Returns `None` if the command is not a builtin.
    pub(super) fn eval_builtin(&mut self, frame: &Frame) -> Option<Flow<'a>> {
        let (name, arguments) = frame.command.argv.split_first()?;
        let parse_operands = |letters| BuiltinOptions::parse(letters, arguments).operands;
        let first_action_index = self.actions.len();
        let flow = match name.text.as_str() {
            ":" | "true" => self.shell.exit_with_status(Some(true)),
            "false" => self.shell.exit_with_status(Some(false)),
            "exit" | "logout" => Flow::default(),
            "return" => self.shell.record_jump(Jump::Return),
            "break" | "continue" if !arguments.is_empty() => self.shell.record_jump(Jump::MultiLevel),
            "break" => self.shell.record_jump(Jump::Break),
            "continue" => self.shell.record_jump(Jump::Continue),
            "cd" => {
                let destination =
                    parse_operands("LPe@").first().cloned().unwrap_or_else(|| self.shell.scope.get("HOME"));
                self.change_directory(frame, destination)
            }
            "pushd" | "popd" => {
                self.eval_pushd_or_popd(frame, name.text == "pushd", BuiltinOptions::parse("n", arguments))
            }
            "read" | "mapfile" | "readarray" | "getopts" => self.eval_read(frame, &name.text, arguments),
            "test" | "[" => self.eval_test(frame, arguments),
            "eval" => self.eval_in_current_shell(frame, &SymbolicString::join(parse_operands(""), " ")),
            "source" | "." => self.eval_source(frame, arguments),
            "command" | "builtin" | "exec" | "jobs" => {
                self.eval_wrapper_builtin(frame, &name.text, arguments)
            }
            name => {
                self.eval_non_branching_builtin(frame, name, arguments)?;
                self.shell.exit_with_status(None)
            }
        };
        if !self
            .actions
            .get(first_action_index..)?
            .iter()
            .any(|action| Rc::ptr_eq(&action.command, &frame.command))
        {
            self.emit(frame, Effect::Filter);
        }
        Some(flow)
    }

    /// Evaluates a builtin that leaves the same scope on success and on failure. Returns `None` for any other
    /// `name`.
    fn eval_non_branching_builtin(
        &mut self,
        frame: &Frame,
        name: &str,
        arguments: &[SymbolicString],
    ) -> Option<()> {
        match name {
            "echo" => self.eval_echo(frame, arguments),
            "printf" => self.eval_printf(frame, arguments),
            "pwd" => self.dataflow.print_line(frame.stdout, self.shell.get_pwd()),
            "set" => self.eval_set(frame, arguments),
            "shift" => eval_shift(&mut self.shell.scope, arguments),
            "export" | "declare" | "typeset" | "local" | "readonly" => self.eval_declare(frame, Vec::new()),
            "let" => {
                for expression in arguments {
                    self.eval_expression(frame, expression);
                }
            }
            "unset" => self.eval_unset(frame, arguments),
            "trap" => self.eval_trap(frame, BuiltinOptions::parse("lpP", arguments).operands),
            "type" | "dirs" | "times" | "help" | "umask" | "ulimit" => self.emit_shell_query(frame),
            // These options change what a glob matches, but globs are expanded only on the local file system.
            "shopt"
                if frame.location.has_remote_filesystem
                    && arguments
                        .iter()
                        .skip(1)
                        .all(|option| GLOB_OPTIONS.contains(&option.text.as_str())) => {}
            "alias" | "shopt" | "hash" | "enable" | "setopt" => {
                self.emit(frame, Effect::Unknown(UnknownReason::Program))
            }
            "wait" => self.eval_wait(frame, arguments),
            "disown" => {}
            _ => return None,
        }
        Some(())
    }

    /// Evaluates a builtin that can run its operands as a command.
    #[inline(never)]
    fn eval_wrapper_builtin(&mut self, frame: &Frame, name: &str, arguments: &[SymbolicString]) -> Flow<'a> {
        let options = BuiltinOptions::parse(if name == "exec" { "cla:" } else { "pvVlnrsx" }, arguments);
        match name {
            "command" if options.has_flag('v') || options.has_flag('V') => self.emit_shell_query(frame),
            "jobs" if !options.has_flag('x') && options.find_possible_option().is_none() => {
                self.emit_shell_query(frame)
            }
            // The redirects of `exec <file` and `exec >file` are not applied to later commands.
            "exec" if options.operands.is_empty() => {
                self.emit(frame, Effect::Unknown(UnknownReason::Program))
            }
            _ if options.operands.is_empty() => {}
            _ => {
                let inner = frame.with_command(options.operands.to_vec());
                return self
                    .with_depth_guard(frame, |interpreter| interpreter.eval_builtin_or_program(&inner));
            }
        }
        self.shell.exit_with_status(None)
    }

    #[inline(never)]
    fn eval_wait(&mut self, frame: &Frame, arguments: &[SymbolicString]) {
        if let Some(name) = BuiltinOptions::parse("fnp:", arguments).get_value('p') {
            self.assign_named(frame, name, Placeholder::Word.into());
        }
    }

    /// Reports a builtin that only prints information about the shell.
    fn emit_shell_query(&mut self, frame: &Frame) {
        self.dataflow.print(frame.stdout, Chunk::Unknown);
        self.emit(frame, Effect::Read);
    }

    #[inline(never)]
    fn change_directory(&mut self, frame: &Frame, destination: SymbolicString) -> Flow<'a> {
        let previous_scope = self.shell.scope.clone();
        let destination = if destination.text == "-" { self.shell.scope.get("OLDPWD") } else { destination };
        let directory = SymbolicString { may_split: false, ..self.shell.to_normalized_path(&destination) };
        let is_local = !frame.location.has_remote_filesystem;
        let is_on_disk = is_local && self.vfs.is_directory(&directory);
        let is_written = is_local && !is_on_disk && self.vfs.get_written_locally(&directory.text).is_some();
        // `cd` fails on a second operand. `-P` and a missing directory change what `..` means.
        if is_local
            && (frame.command.argv.len() > 2 || destination.text.trim_start_matches("../").contains("/.."))
        {
            self.shell.scope.mark_cwd_assumed();
        }
        self.shell.scope.set("OLDPWD", previous_scope.get_cwd());
        self.shell.record_assignment("OLDPWD");
        self.shell.scope.set_cwd(directory);
        let mut failed = (!is_on_disk && !is_written).then_some(previous_scope);
        // The call is trusted to have created the directory, except for the decision to allow it.
        if is_written && !frame.skips_dead_code {
            failed.insert(self.shell.scope.clone()).mark_cwd_assumed();
        }
        Flow { succeeded: Some(self.shell.scope.clone()), failed }
    }

    #[inline(never)]
    fn eval_pushd_or_popd(&mut self, frame: &Frame, is_push: bool, options: BuiltinOptions) -> Flow<'a> {
        let mut stack = if self.shell.scope.is_set_by_call(Key::DirectoryStack) {
            self.shell.scope.get_elements(Key::DirectoryStack).to_vec()
        } else {
            Vec::new()
        };
        let keeps_cwd = options.has_flag('n');
        let destination = match options.operands.first() {
            Some(destination) if is_push => {
                stack.push(if keeps_cwd { destination.clone() } else { self.shell.scope.get_cwd() });
                Some(destination.clone())
            }
            _ => stack.pop().filter(|_| !is_push),
        };
        self.shell.scope.set_elements(Key::DirectoryStack, stack.into());
        self.dataflow.print(frame.stdout, Chunk::Unknown);
        if keeps_cwd {
            self.shell.exit_with_status(None)
        } else {
            self.change_directory(frame, destination.unwrap_or_else(|| Placeholder::AnyText.into()))
        }
    }

    #[inline(never)]
    fn eval_set(&mut self, frame: &Frame, arguments: &[SymbolicString]) {
        if arguments.is_empty() {
            self.dataflow.print(frame.stdout, Chunk::Unknown);
            return self.emit(frame, Effect::PrintSecret(SecretKind::TargetSecret));
        }
        let mut rest = arguments;
        while let Some((option, after)) =
            rest.split_first().filter(|(word, _)| word.text.starts_with(['-', '+']))
        {
            rest = after;
            if option.text == "--" {
                return self.shell.scope.set_elements(Key::Arguments, rest.into());
            }
            let long_name = if option.text.ends_with('o') {
                rest.split_off_first().map_or("", |name| &name.text)
            } else {
                ""
            };
            let is_enabled = option.text.starts_with('-');
            if option.text.contains('e') || long_name == "errexit" {
                self.shell.scope.exits_on_error = is_enabled;
            }
            if option.text.contains('a') || long_name == "allexport" {
                self.shell.scope.exports_all = is_enabled;
            }
            if option.text.contains('x') || long_name == "xtrace" {
                self.set_xtrace(frame, is_enabled);
            }
            let is_harmless = option.text.chars().all(|letter| "-+euxvoaECTHm".contains(letter));
            if !is_harmless || !(long_name.is_empty() || HARMLESS_SET_OPTIONS.contains(&long_name)) {
                self.emit(frame, Effect::Unknown(UnknownReason::Argument(option.to_string())));
            }
        }
        if !rest.is_empty() {
            self.shell.scope.set_elements(Key::Arguments, rest.into());
        }
    }

    #[inline(never)]
    fn eval_unset(&mut self, frame: &Frame, arguments: &[SymbolicString]) {
        let options = BuiltinOptions::parse("fv", arguments);
        for name in options.operands {
            self.eval_subscripts(frame, name);
            if let Some(function) = self.shell.scope.get_function(&name.text) {
                self.shell.scope.define_function(&name.text, Function { is_certain: false, ..function });
            }
            if !is_variable_name(&name.text) {
                self.emit(frame, Effect::Unknown(UnknownReason::Argument(name.to_string())));
            } else if !options.has_flag('f') {
                self.assign(frame, &name.text, vec![Rc::default()]);
            }
        }
    }
}

#[inline(never)]
fn eval_shift(scope: &mut Scope, arguments: &[SymbolicString]) {
    let count = arguments.first().map_or(Some(1), |count| count.text.parse::<usize>().ok());
    let current = scope.get_elements(Key::Arguments);
    let shifted = match count.filter(|_| has_known_count(&current)) {
        Some(count) => current.get(count..).unwrap_or(&current).into(),
        None => Rc::from([SymbolicString::any_words()]),
    };
    scope.set_elements(Key::Arguments, shifted);
}
