//! Expands git aliases, from `-c`, from an earlier `git config` of the call, or from git's config files.

use std::io::ErrorKind;
use std::path::Path;

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::frame::Frame;
use crate::analysis::shell::CallStackEntry;
use crate::host::GitError;
use crate::host::paths::find_repository_root;
use crate::model::action::{Effect, UnknownReason};
use crate::model::paths::get_file_name;
use crate::model::value::SymbolicString;
use crate::util::limits::{BASE_STEP_BUDGET, MAX_GIT_PROCESSES};
use crate::util::lists::git;

/// The global options that take their value from the next argument.
const VALUE_OPTIONS: [&str; 7] =
    ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"];
const STEPS_PER_PROCESS: usize = BASE_STEP_BUDGET / MAX_GIT_PROCESSES;

impl<'a> Interpreter<'a> {
    /// Evaluates `call` as an alias. Returns false if its first operand is not one.
    #[inline(never)]
    pub(super) fn eval_git_alias(&mut self, call: &ProgramCall<'_, 'a>) -> bool {
        let frame = call.client_frame;
        let Some((mut argv, name, arguments)) = split_argv(&frame.command.argv) else { return false };
        let Some(name) = name.as_literal().filter(|name| !git::COMMANDS.matches(name)) else { return false };
        let key = format!("alias.{}", name.to_ascii_lowercase());
        let inline = call.command.get_flag_values("-c").rev().find_map(|setting| {
            let (setting_key, value) = setting.text.split_once('=')?;
            setting_key.eq_ignore_ascii_case(&key).then(|| setting.with_text(value))
        });
        let Some(definition) = inline
            .or_else(|| self.find_assigned_alias(&key))
            .or_else(|| self.query_configured_alias(frame, &key))
        else {
            return false;
        };
        // An external `git-NAME` program would take precedence, so the call is never allowed.
        self.emit(frame, Effect::Unknown(UnknownReason::Program));
        let cwd = self.shell.scope.get_cwd();
        if let Some(script) = definition.text.strip_prefix('!') {
            let suffix = if arguments.is_empty() { "" } else { " \"$@\"" };
            argv = vec![
                "sh".into(),
                "-c".into(),
                definition.with_text(format!("{script}{suffix}")),
                name.into(),
            ];
            // A shell alias runs at the top of the working tree.
            let local_cwd = cwd.as_literal().filter(|_| !frame.location.has_remote_filesystem);
            if let Some(root) = local_cwd.and_then(|cwd| find_repository_root(Path::new(cwd), self.host)) {
                self.shell.scope.set_cwd(root.into());
            }
        } else {
            let words = shlex::split(&definition.text.replace('#', "\\#")).unwrap_or_default();
            argv.extend(words.into_iter().map(|word| definition.with_text(word)));
        }
        argv.extend_from_slice(arguments);
        let entry = CallStackEntry::GitAlias { key, directory: cwd.text };
        self.with_recursion_guard(entry, |interpreter| interpreter.eval_wrapped_command(frame, &argv));
        true
    }

    /// Returns the value of the latest `git config KEY VALUE` in the call.
    fn find_assigned_alias(&self, key: &str) -> Option<SymbolicString> {
        self.actions.iter().rev().find_map(|action| match action.command.argv.as_slice() {
            [program, words @ .., assigned_key, value]
                if assigned_key.text.eq_ignore_ascii_case(key)
                    && get_file_name(&program.text) == "git"
                    && words.iter().any(|word| word.text == "config") =>
            {
                Some(value.clone())
            }
            _ => None,
        })
    }

    fn query_configured_alias(&mut self, frame: &Frame, key: &str) -> Option<SymbolicString> {
        if frame.location.has_remote_filesystem || !self.consume_steps(frame, STEPS_PER_PROCESS) {
            return None;
        }
        // The user's own aliases also apply in a directory that is unknown or does not exist yet.
        let cwd = self.shell.scope.get_cwd();
        let mut directories = Path::new(cwd.as_literal().unwrap_or("/")).ancestors();
        let directory = directories.find(|directory| self.host.get_file_kind(directory).is_some())?;
        match self.host.run_git(directory, &["config", "--get", key], self.budget.get_git_deadline()) {
            Ok(output) => {
                Some(SymbolicString::from_external(String::from_utf8_lossy(&output).trim_end().to_owned()))
            }
            // The alias is not set, or git would fail for the command too.
            Err(GitError::Exit(_) | GitError::Io(ErrorKind::NotFound)) => None,
            Err(error) => {
                self.emit_unchecked(frame, format!("{key} cannot be read: {error}"));
                None
            }
        }
    }
}

/// Splits `argv` into the program with its global options, the command name, and that command's arguments. `-C` is
/// dropped, because the working directory already reflects it.
fn split_argv(argv: &[SymbolicString]) -> Option<(Vec<SymbolicString>, &SymbolicString, &[SymbolicString])> {
    let mut words = argv.iter();
    let mut prefix = vec![words.next()?.clone()];
    loop {
        let word = words.next()?;
        if !word.text.starts_with('-') {
            return Some((prefix, word, words.as_slice()));
        }
        let value = if VALUE_OPTIONS.contains(&word.text.as_str()) { words.next() } else { None };
        if word.text != "-C" {
            prefix.extend([word].into_iter().chain(value).cloned());
        }
    }
}
