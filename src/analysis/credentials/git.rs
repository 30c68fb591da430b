//! The file contents that `git grep`, `git diff`, `git show` and `git log` print.

use std::path::PathBuf;

use super::files::{is_settings_file, is_skipped};
use super::{FileSelection, OutputFilter, SourceContent};
use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::frame::Frame;
use crate::catalog::{OutputKind, Role};
use crate::host::GitError;
use crate::model::value::SymbolicString;

/// With one of these flags and without `--patch`, git prints no line of a file.
const SUMMARY_FLAGS: [&str; 9] = [
    "--stat",
    "--numstat",
    "--shortstat",
    "--compact-summary",
    "--name-only",
    "--name-status",
    "--raw",
    "--quiet",
    "-s",
];
/// Keeps a partial clone from fetching missing objects.
const OFFLINE_OPTIONS: [&str; 2] = ["-c", "protocol.allow=never"];
/// Keeps git from running the diff programs of the repository's config.
const PLAIN_DIFF_FLAGS: [&str; 3] = ["--no-ext-diff", "--no-textconv", "--no-color"];

/// A proven read that names settings files. Only git knows which of their lines it prints.
pub struct GitRead {
    directory: PathBuf,
    arguments: Vec<String>,
    /// The settings files that it names, in the working tree.
    pub paths: Vec<PathBuf>,
}

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(super) fn trace_git_grep(&mut self, call: &ProgramCall<'_, 'a>) {
        let frame = call.client_frame;
        let mut pathspecs = call.command.get_values(Role::Include).peekable();
        let is_source_only = pathspecs.peek().is_some()
            && pathspecs.all(|path| is_skipped(&path.text) && !path.text.starts_with(':'));
        if call.command.entry.output_kind == OutputKind::PossibleSecret && !is_source_only {
            let content = self.dataflow.open();
            self.trace_tree(frame, content, &self.shell.scope.get_cwd(), FileSelection::Command);
            self.connect_filtered(content, frame.stdout, || OutputFilter::Command(frame.command.clone()));
        }
    }

    /// Records the output of `git SUBCOMMAND`, if an operand is a settings file or a revision of one.
    #[inline(never)]
    pub(super) fn trace_git_revisions(&mut self, call: &ProgramCall<'_, 'a>, subcommand: &str) {
        let (frame, command) = (call.client_frame, call.command);
        let names = command.operands.iter().filter_map(|operand| operand.text.rsplit(':').next());
        let names = names.filter(|name| !is_skipped(name) && is_settings_file(name.as_ref()));
        let paths = Vec::from_iter(names.map(|name| self.shell.to_absolute_path(&name.into())));
        if paths.is_empty() || command.has_flag("--no-index") {
            return;
        }
        let is_summary = subcommand == "log" || SUMMARY_FLAGS.iter().any(|flag| command.has_flag(flag));
        if is_summary && !command.has_flag("--patch") {
            return;
        }
        let words = frame.command.argv.iter().skip_while(|word| word.text != subcommand).skip(1);
        let words: Option<Vec<&str>> = words.map(SymbolicString::as_literal).collect();
        let is_reproducible = command.unproven_argument.is_none()
            && !command.has_flag("--git-dir")
            && !command.has_flag("--work-tree")
            && !self.has_staged_files();
        let cwd = self.shell.scope.get_cwd();
        let Some((words, directory)) = words.zip(cwd.as_literal()).filter(|_| is_reproducible) else {
            // Any line of the files may be printed.
            return paths.iter().for_each(|path| self.trace_tool_read(frame, path, None));
        };
        let diff_flags = PLAIN_DIFF_FLAGS.into_iter().filter(|_| subcommand != "cat-file");
        let arguments = OFFLINE_OPTIONS.into_iter().chain([subcommand]).chain(diff_flags).chain(words);
        let read = GitRead {
            directory: directory.into(),
            arguments: arguments.map(String::from).collect(),
            paths: paths.into_iter().map(|path| path.text.into()).collect(),
        };
        self.add_source(frame, frame.stdout, SourceContent::Git(read));
    }

    /// Whether an earlier command of the call is `git add`, after which git prints other lines than it does now.
    fn has_staged_files(&self) -> bool {
        self.actions.iter().any(|action| {
            matches!(action.command.argv.as_slice(), [program, verb, ..] if program.text == "git" && verb.text == "add")
        })
    }

    /// Returns the output of `read`. A failure with an exit code is one that the command has too.
    pub(super) fn run_git_read(&mut self, frame: &Frame, read: &GitRead) -> Option<String> {
        let arguments = Vec::from_iter(read.arguments.iter().map(String::as_str));
        let run = |interpreter: &mut Self, arguments: &[&str]| {
            interpreter.host.run_git(&read.directory, arguments, interpreter.budget.get_git_deadline())
        };
        let result = match run(self, &arguments) {
            // With `--exit-code`, 1 means that there are differences.
            Err(GitError::Exit(1)) if arguments.contains(&"--exit-code") => {
                run(self, &Vec::from_iter(arguments.iter().copied().filter(|word| *word != "--exit-code")))
            }
            result => result,
        };
        match result {
            Ok(output) => Some(String::from_utf8_lossy(&output).into_owned()),
            Err(GitError::Exit(_)) => None,
            Err(error) => {
                self.emit_unchecked(frame, format!("its output cannot be checked for credentials: {error}"));
                None
            }
        }
    }
}
