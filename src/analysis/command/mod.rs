//! Converts an argv to actions, using the catalog entry of its program.

mod call;
mod classify;
mod code;
mod compose;
mod container;
mod credentials;
mod database;
mod default_target;
mod diff;
mod file_list;
mod file_mode;
mod files;
mod manifests;
mod mounts;
mod origin;
mod output;
mod output_text;
mod secret_names;
mod switch;
pub(super) mod target;
mod test_database;
mod transfer;
mod tunnel;
mod unknown;

pub use call::ProgramCall;
use call::{get_program_name, is_in_package_directory};
use container::ContainerDefaults;
pub use file_list::{build_path_filter, convert_basic_regex};
pub use switch::ContextSwitch;
pub use transfer::append_parent;

use super::Interpreter;
use super::frame::Frame;
use super::scope::Scope;
use crate::catalog::{Access, Client, ConditionContext, Handler, ParsedCommand, Role};
use crate::model::action::{Effect, Invocation, UnknownReason};
use crate::model::paths::get_parent;
use crate::model::value::SymbolicString;
use crate::syntax::windows::WindowsShell;
use crate::util::limits::MAX_WORDS_PER_STEP;
use crate::util::lists::programs;
use crate::util::text::is_variable_name;
use crate::util::wildcard;

impl<'a> Interpreter<'a> {
    /// Evaluates `words`, the command that a wrapper such as `sudo` or `xargs` runs.
    pub(super) fn eval_wrapped_command(&mut self, frame: &Frame, words: &[SymbolicString]) {
        let assignment_count = words.iter().take_while(|word| self.export_word(frame, word)).count();
        let words = words.get(assignment_count..).unwrap_or_default();
        // Each wrapper copies its argv, so a long argv costs extra steps.
        if !words.is_empty() && self.consume_steps(frame, words.len().saturating_sub(MAX_WORDS_PER_STEP)) {
            let frame = frame.with_command(words.to_vec());
            self.with_depth_guard(&frame, |interpreter| {
                interpreter.with_child_scope(interpreter.shell.scope.clone(), |interpreter| {
                    interpreter.eval_builtin_or_program(&frame)
                })
            });
        }
    }

    pub(super) fn eval_program(&mut self, frame: &Frame) {
        let Some((path, arguments)) = frame.command.argv.split_first() else { return };
        let is_installed =
            !path.text.contains('/') || programs::SYSTEM_DIRECTORIES.matches(get_parent(&path.text));
        if !is_installed && self.is_shell_script(frame, path) {
            return self.eval_script_file(frame, &frame.command.argv);
        }
        let name = get_program_name(&path.text);
        let programs = &self.config.programs;
        let may_be_listed_by_path = !is_installed && path.text.starts_with('/') && !path.text.contains("..");
        let by_path =
            may_be_listed_by_path.then(|| programs.parse_command(&path.text, arguments, self)).flatten();
        let is_trusted = is_installed || by_path.is_some() || is_in_package_directory(&path.text);
        let Some(command) = by_path.or_else(|| programs.parse_command(name, arguments, self)) else {
            return self.eval_unknown_program(frame, path, arguments);
        };
        // A Windows program reads Windows' config files, so its target cannot be verified.
        if !is_trusted
            || path.as_literal().is_none()
            || path.text.contains('@')
            || path.text.ends_with(".exe")
        {
            self.emit(frame, Effect::Unknown(UnknownReason::Program));
        }
        let outer_scope = self.shell.scope.clone();
        if !command.entry.runs_inside {
            let settings = self.get_scope_settings(frame, &command);
            self.apply_scope_settings(frame, &settings);
        }
        let target_frame = self.resolve_target(frame, &command, &[]);
        let call = ProgramCall { name, command: &command, client_frame: frame, target_frame: &target_frame };
        self.trace_program_output(&call);
        match command.entry.handler {
            None if command.entry.passes_credentials => self.eval_credential_wrapper(&call),
            None | Some(Handler::None) => self.eval_by_roles(&call),
            Some(Handler::AzureScript) => self.eval_azure_script(&call),
            Some(Handler::Cmd) => self.eval_windows_program(&call, WindowsShell::Cmd),
            Some(Handler::Powershell) => self.eval_windows_program(&call, WindowsShell::PowerShell),
            Some(Handler::ComposeUp) => self.eval_compose_up(&call),
            Some(Handler::Crontab) => self.eval_crontab(&call),
            Some(Handler::Find) => self.eval_find(&call),
            Some(Handler::Gate) => self.eval_gate(&call),
            Some(Handler::Git) => self.eval_git(&call),
            Some(Handler::HerokuRun) => self.eval_heroku_run(&call),
            Some(Handler::Http) => self.eval_http(&call),
            Some(Handler::Just) => self.eval_just(&call),
            Some(Handler::Make) => self.eval_make(&call),
            Some(Handler::NpmScript | Handler::PackageScript) => self.eval_package_script(&call),
            Some(Handler::NpmScripts) => self.eval_script_patterns(&call),
            Some(Handler::Rsync | Handler::Scp) => self.eval_remote_copy(&call),
            Some(Handler::Ssm) => self.eval_ssm_document(&call),
            Some(Handler::Pack) => self.eval_pack(&call, &outer_scope.get_cwd()),
            Some(Handler::Unpack) => self.eval_unpack(&call),
            Some(Handler::Parallel | Handler::Xargs) => self.eval_xargs(&call),
        }
        self.shell.scope = outer_scope;
    }

    /// Matches an already evaluated `command` against the catalog.
    pub(super) fn parse_invocation(&self, command: &Invocation) -> Option<Box<ParsedCommand<'a>>> {
        let (program, arguments) = command.argv.split_first()?;
        self.config.programs.parse_command(get_program_name(&program.text), arguments, self)
    }

    /// Returns the working directories and `NAME=value` words that `command` sets for itself and its wrapped command.
    fn get_scope_settings(
        &mut self,
        frame: &Frame,
        command: &ParsedCommand<'a>,
    ) -> Vec<(Role, SymbolicString)> {
        let mut settings = Vec::new();
        for (role, value) in command.roles() {
            match role {
                // `docker run -e NAME` passes the client's value.
                Role::Env
                    if command.entry.client == Some(Client::Docker) && is_variable_name(&value.text) =>
                {
                    let exported = self.shell.scope.get_exported(&value.text);
                    let format_assignment =
                        |own: SymbolicString| own.with_text(format!("{}={}", value.text, own.text));
                    settings.extend(exported.map(|own| (role, format_assignment(own))));
                }
                Role::Directory | Role::Env => settings.push((role, value.clone())),
                Role::EnvFile => settings
                    .extend(self.read_env_file(frame, value).into_iter().map(|word| (Role::Env, word))),
                _ => {}
            }
        }
        settings
    }

    fn apply_scope_settings(&mut self, frame: &Frame, settings: &[(Role, SymbolicString)]) {
        for (role, value) in settings {
            if *role == Role::Directory {
                self.shell.scope.set_cwd(self.shell.to_normalized_path(value));
            } else {
                self.export_word(frame, value);
            }
        }
    }

    /// Calls `eval` in a child scope: on the target if the entry has `runs_inside`, otherwise on the client.
    pub(super) fn eval_on_target<T>(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        eval: impl FnOnce(&mut Self, &Frame) -> T,
    ) -> T {
        if !call.command.entry.runs_inside {
            return self.with_child_scope(self.shell.scope.clone(), |interpreter| {
                eval(interpreter, call.client_frame)
            });
        }
        self.eval_inside(call, &ContainerDefaults::default(), eval)
    }

    /// Calls `eval` in a new scope on the target of `call`.
    fn eval_inside<T>(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        defaults: &ContainerDefaults,
        eval: impl FnOnce(&mut Self, &Frame) -> T,
    ) -> T {
        let (frame, settings) = (
            call.target_frame.with_remote_filesystem(),
            self.get_scope_settings(call.client_frame, call.command),
        );
        let start_index = self.actions.len();
        let result = self.with_child_scope(Scope::new_remote(), |interpreter| {
            interpreter.apply_scope_settings(&frame, &defaults.settings);
            interpreter.apply_scope_settings(&frame, &settings);
            eval(interpreter, &frame)
        });
        self.apply_bind_mounts(call, &defaults.mounts, start_index);
        result
    }

    /// Evaluates a command that needs no handler, because the roles of its arguments describe it completely.
    pub(super) fn eval_by_roles(&mut self, call: &ProgramCall<'_, 'a>) {
        if self.eval_filter_program(call) {
            return;
        }
        self.emit_entry_effect(call);
        self.eval_file_roles(call);
        if (call.command.entry.runs_inside && self.eval_container(call)) || self.eval_code_arguments(call) {
            return;
        }
        self.print_output(call);
        // The default command of a container image also receives the variables.
        let sets_variables = call.command.roles().any(|(role, _)| matches!(role, Role::Env | Role::EnvFile));
        if call.command.entry.runs_inside && sets_variables {
            self.eval_on_target(call, |interpreter, frame| interpreter.emit_unknown_program(frame, &[]));
        }
    }

    fn eval_gate(&mut self, call: &ProgramCall<'_, 'a>) {
        self.eval_by_roles(call);
        self.emit(call.client_frame, Effect::Unknown(UnknownReason::Deferred));
    }

    pub(super) fn emit_entry_effect(&mut self, call: &ProgramCall<'_, 'a>) {
        let command = call.command;
        let effect = match (
            command.get_rule(),
            command.entry.access.unwrap_or_default(),
            &command.unproven_argument,
        ) {
            (Some(rule), _, _) => Effect::Destroy { rule },
            (_, Access::Write, _) => Effect::Write,
            (_, Access::Unknown, _) => return self.eval_undescribed_command(call),
            (_, Access::Tunnel, _) => Effect::Unknown(UnknownReason::Tunnel),
            (_, _, Some(argument)) => Effect::Unknown(UnknownReason::Argument(argument.clone())),
            (_, Access::Filter, None) => Effect::Filter,
            (_, Access::Read, None) => Effect::Read,
        };
        self.emit(call.target_frame, effect);
    }
}

impl ConditionContext for Interpreter<'_> {
    fn get_variable(&self, name: &str) -> Option<SymbolicString> {
        self.shell.scope.get_exported(name)
    }

    fn is_output_of(&self, value: &SymbolicString, pattern: &str) -> bool {
        let mut producers = value.stream.into_iter().flat_map(|stream| self.dataflow.iter_upstream(stream));
        let producer = producers.find_map(|stream| stream.producer.as_ref());
        producer.is_some_and(|producer| {
            wildcard::matches(pattern, &SymbolicString::join(&producer.argv, " ").text)
        })
    }
}
