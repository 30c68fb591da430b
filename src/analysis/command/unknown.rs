//! Heuristics for programs and subcommands that the catalog does not describe.

use super::test_database::find_stage;
use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::catalog::Role;
use crate::model::action::{Effect, UnknownReason};
use crate::model::paths::get_file_name;
use crate::model::rule::Rule;
use crate::model::target::Target;
use crate::model::value::SymbolicString;
use crate::resolver::is_database_url;
use crate::util::lists::{programs, variables};

/// The maximum number of words in a subcommand.
const MAX_SUBCOMMAND_WORDS: usize = 3;

/// Variables that select an account or cluster for any program, each with the client that resolves its value.
const ACCOUNT_VARIABLES: [(&str, &str); 5] = [
    ("AWS_PROFILE", "aws"),
    ("CLOUDSDK_CORE_PROJECT", "gcloud"),
    ("KUBECONFIG", "kubectl"),
    ("DOCKER_HOST", "docker"),
    ("DOCKER_CONTEXT", "docker"),
];

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(in crate::analysis) fn eval_unknown_program(
        &mut self,
        frame: &Frame,
        path: &SymbolicString,
        arguments: &[SymbolicString],
    ) {
        self.dataflow.mark_sinks(frame.stdin, |sinks| sinks.consumed = true);
        self.dataflow.print(frame.stdout, Chunk::Unknown);
        // The program is a substitution such as `$(curl …)`, or a file that the call has written.
        let written = path
            .text
            .contains('/')
            .then(|| self.vfs.get_written(&frame.location, &self.shell.to_absolute_path(path).text));
        let substituted =
            path.stream.filter(|_| path.get_known_prefix().is_empty() && !path.text.contains('/'));
        self.dataflow.mark_sinks(written.flatten().or(substituted), |sinks| sinks.executed = true);
        self.emit_unknown_program(frame, arguments);
        self.emit_on_test_database(frame);
        self.eval_program_file(frame);
        // A program that reads a pipe most likely only formats the output of the real client.
        if frame.stdin.is_none() {
            self.emit_on_selected_account(frame);
        }
        if let Some(words) = find_wrapped_command(arguments) {
            self.eval_wrapped_command(frame, words);
        }
    }

    /// Evaluates a program that is in the catalog, but whose subcommand or usage its entry does not describe.
    pub(in crate::analysis) fn eval_undescribed_command(&mut self, call: &ProgramCall<'_, 'a>) {
        // The wrapped command is evaluated separately, with the same variables.
        if call.command.get_values(Role::Command).next().is_some() {
            return self.emit(call.target_frame, Effect::Unknown(UnknownReason::Program));
        }
        let is_undescribed = call.command.entry.access.is_none() && call.command.entry.operands.is_empty();
        let arguments = call.client_frame.command.argv.get(1..).filter(|_| is_undescribed);
        self.emit_unknown_program(call.target_frame, arguments.unwrap_or_default());
        // Inside a test script, a listed program such as a compiler is not the test itself.
        if find_stage(&call.client_frame.command).is_some() {
            self.emit_on_test_database(call.target_frame);
        }
    }

    pub(in crate::analysis) fn emit_unknown_program(&mut self, frame: &Frame, subcommand: &[SymbolicString]) {
        if has_destructive_subcommand(subcommand) {
            self.emit(frame, Effect::Destroy { rule: Rule::CLI_DELETE });
        }
        self.emit(frame, Effect::Unknown(UnknownReason::Program));
        if self.consume_steps(frame, self.shell.scope.list_target_exports().count())
            && let Some(target_frame) =
                self.find_passed_database(frame).or_else(|| self.find_named_target(frame))
        {
            self.emit(&target_frame, Effect::Unknown(UnknownReason::Program));
        }
    }

    /// Returns the frame of a guarded target named as in `--host prod`, `./deploy.sh prod` or `deploy --prod`.
    fn find_named_target(&self, frame: &Frame) -> Option<Frame> {
        let argv = &frame.command.argv;
        let (program, arguments) = argv.split_first()?;
        let script = get_file_name(&program.text).split('.').next().unwrap_or_default();
        let tasks = get_subcommand_words(arguments).into_iter().take(MAX_SUBCOMMAND_WORDS - 1);
        let tasks = tasks.filter(|_| !programs::WITHOUT_TASKS.matches(script));
        let tasks = tasks.take_while(|word| !programs::HARMLESS_VERBS.matches(word));
        let release_targets =
            Vec::from_iter([script].into_iter().chain(tasks).filter_map(parse_release_target));
        let has_release_verb = |(index, word): (usize, &SymbolicString)| {
            let name = if index == 0 { get_file_name(&word.text) } else { &word.text };
            let is_path = index > 0 && name.contains(['/', '.']);
            !is_path && name.split([':', '.']).any(is_release_verb)
        };
        let is_release = !release_targets.is_empty()
            || argv.iter().take(MAX_SUBCOMMAND_WORDS).enumerate().any(has_release_verb);
        let argument_names = argv.array_windows().filter_map(|[before, word]| {
            let (flag, value) = word.text.split_once('=').unwrap_or((&before.text, &word.text));
            let is_name = is_release && !value.contains(['/', '.', ' ']);
            let is_host = programs::HOST_FLAGS.matches(flag) && !value.starts_with(['.', '/']);
            (is_name || is_host).then(|| value.trim_start_matches('-'))
        });
        let stages = is_release.then(|| self.shell.scope.list_target_exports()).into_iter().flatten();
        let stages = stages.filter(|(name, _)| variables::STAGES.matches(name));
        let names = argument_names
            .chain(release_targets)
            .map(String::from)
            .chain(stages.map(|(_, value)| value.text));
        Some(frame.with_target(self.find_first_guarded(frame, names).filter(|_| !is_dry_run(argv))?))
    }

    /// Emits an unknown effect on each guarded account or cluster that the call has selected for every program.
    pub(in crate::analysis) fn emit_on_selected_account(&mut self, frame: &Frame) {
        if let Some(account) = self.find_exported_account(frame).filter(|_| !is_dry_run(&frame.command.argv))
        {
            self.emit(&frame.with_target(account.clone()), Effect::Unknown(UnknownReason::Program));
        }
        for (variable, client) in ACCOUNT_VARIABLES {
            if self.shell.scope.is_set_by_call(variable)
                && self.shell.scope.is_exported(variable)
                && !is_dry_run(&frame.command.argv)
                && let Some(command) = self.config.programs.parse_command(client, &[], self)
                && let target_frame = self.resolve_target(frame, &command, &[])
                && target_frame.location.is_guarded()
            {
                self.emit(&target_frame, Effect::Unknown(UnknownReason::Program));
            }
        }
    }

    pub(in crate::analysis) fn find_first_guarded(
        &self,
        frame: &Frame,
        names: impl Iterator<Item = impl AsRef<str>>,
    ) -> Option<Target> {
        let resolve =
            |name: &str| self.resolver.resolve_name_after_writes(name, self.get_written_files(frame));
        names.map(|name| resolve(name.as_ref())).find(|target| target.class.is_guarded())
    }

    /// Returns the frame of a guarded database that the command receives in an argument or a variable.
    #[inline(never)]
    pub(in crate::analysis) fn find_passed_database(&self, frame: &Frame) -> Option<Frame> {
        let arguments = frame.command.argv.iter().filter_map(|word| {
            let value = word
                .text
                .split_once('=')
                .filter(|(flag, _)| flag.starts_with('-'))
                .map_or(&*word.text, |(_, value)| value);
            let is_named =
                word.production_variable.as_ref().is_some_and(|name| variables::DATABASE.matches(name));
            (is_database_url(value) || is_named).then(|| word.with_text(value))
        });
        let exports = self
            .shell
            .scope
            .list_target_exports()
            .filter(|(name, value)| is_database_url(&value.text) || variables::DATABASE.matches(name));
        let values = arguments.chain(exports.map(|(_, value)| value));
        let names = values
            .flat_map(|value| [Some(value.text), value.production_variable.map(|name| name.to_string())])
            .flatten();
        Some(frame.with_target(
            self.find_first_guarded(frame, names).or_else(|| self.find_fetched_database(frame))?,
        ))
    }
}

fn is_release_verb(word: &str) -> bool {
    programs::RELEASE_VERBS.matches(word)
}

/// Returns the target part of a task name such as `deploy-prod` or `prod_migrate`.
fn parse_release_target(name: &str) -> Option<&str> {
    let ((first, after), (before, last)) = name.split_once(['-', '_']).zip(name.rsplit_once(['-', '_']))?;
    let rest = if is_release_verb(first) { after } else { is_release_verb(last).then_some(before)? };
    let is_harmless = rest.split(['-', '_']).any(|word| programs::HARMLESS_VERBS.matches(word));
    (!is_harmless && !name.contains(['/', '.', ' '])).then_some(rest)
}

fn is_dry_run(arguments: &[SymbolicString]) -> bool {
    arguments.iter().any(|word| programs::DRY_RUN_FLAGS.matches(&word.text))
}

/// Returns the suffix of `arguments` that an unknown program probably runs as a command.
fn find_wrapped_command(arguments: &[SymbolicString]) -> Option<&[SymbolicString]> {
    let (mut follows_only_flags, mut follows_dashes) = (true, false);
    let start = arguments.iter().position(|SymbolicString { text, .. }| {
        let starts_command = programs::WRAPPED_ANYWHERE.matches(text)
            || ((follows_only_flags || follows_dashes) && programs::WRAPPED_AFTER_FLAGS.matches(text))
            || (follows_dashes && programs::WRAPPED_AFTER_DASHES.matches(text));
        follows_only_flags &= text.starts_with('-');
        follows_dashes = text == "--";
        starts_command
    })?;
    arguments.get(start..).filter(|words| words.len() > 1)
}

/// Whether the subcommand in `arguments` is destructive, such as `delete`, `delete-bucket` or `apps:destroy`.
fn has_destructive_subcommand(arguments: &[SymbolicString]) -> bool {
    let words = get_subcommand_words(arguments);
    let Some(verb) = words.iter().position(|word| is_destructive_verb(word)) else { return false };
    !words.iter().take(verb).any(|word| programs::HARMLESS_VERBS.matches(word)) && !is_dry_run(arguments)
}

fn is_destructive_verb(word: &str) -> bool {
    let verb = word.rsplit(':').next().and_then(|last| last.split(['-', '_']).next()).unwrap_or_default();
    (programs::DESTRUCTIVE_VERBS.matches(verb) || programs::RESET_TASKS.matches(word))
        && !word.contains(['.', '/', ' '])
}

pub(super) fn get_subcommand_words(arguments: &[SymbolicString]) -> Vec<&str> {
    let mut words = Vec::new();
    let mut may_be_value = false;
    for SymbolicString { text, .. } in arguments {
        let is_flag = text.starts_with('-');
        if !is_flag && !may_be_value && words.len() < MAX_SUBCOMMAND_WORDS {
            words.push(text.as_str());
        }
        may_be_value = is_flag && !text.contains('=') && !programs::BOOLEAN_FLAGS.matches(text);
    }
    words
}
