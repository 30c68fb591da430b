//! Exported variables, and the check for variables that change how programs behave.

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::model::action::{Effect, Invocation, UnknownReason};
use crate::model::paths::{get_file_name, get_parent};
use crate::model::value::SymbolicString;
use crate::syntax::sql;
use crate::util::lists::{local, variables};
use crate::util::text::is_variable_name;

impl<'a> Interpreter<'a> {
    pub(in crate::analysis) fn export(&mut self, frame: &Frame, name: &str, value: Option<SymbolicString>) {
        if let Some(value) = value {
            self.shell.scope.set(name, value);
        }
        self.shell.scope.export(name);
        self.check_variable(frame, name);
    }

    /// Exports `word` if it is `NAME=value` or the content of a dotenv file. Returns whether it is either.
    pub(in crate::analysis) fn export_word(&mut self, frame: &Frame, word: &SymbolicString) -> bool {
        if let Some((name, value)) = word.text.split_once('=').filter(|(name, _)| is_variable_name(name)) {
            self.export(frame, name, Some(SymbolicString { may_split: false, ..word.with_text(value) }));
            return true;
        }
        // `export $(grep -v '^#' .env | xargs)`
        let files = word
            .stream
            .filter(|_| word.as_literal().is_none())
            .map(|stream| self.dataflow.get_source_files(stream));
        let files: Vec<String> = files.into_iter().flatten().filter(|path| path.contains(".env")).collect();
        for path in &files {
            for assignment in self.read_env_file(frame, &path.as_str().into()) {
                self.export_word(frame, &assignment);
            }
            self.emit(frame, Effect::Unknown(UnknownReason::Argument(word.to_string())));
        }
        !files.is_empty()
    }

    /// Returns the assignments of the dotenv file at `path`, as `NAME=value` words.
    pub(in crate::analysis) fn read_env_file(
        &mut self,
        frame: &Frame,
        path: &SymbolicString,
    ) -> Vec<SymbolicString> {
        let stream = self.read_file(frame, path, false);
        self.dataflow.mark_sinks(Some(stream), |sinks| sinks.consumed = true);
        let text = self.dataflow.get_text(stream, self.host);
        // A file that cannot be read may set anything.
        if text.as_literal().is_none() {
            self.emit(frame, Effect::Unknown(UnknownReason::Argument(path.to_string())));
        }
        let is_within_budget = self.consume_steps(frame, text.text.len() / 128);
        let variables =
            if is_within_budget { crate::syntax::formats::dotenv::parse(&text.text) } else { Vec::new() };
        variables
            .iter()
            .filter(|(name, _)| is_variable_name(name))
            .map(|(name, value)| text.with_text(format!("{name}={value}")))
            .collect()
    }

    /// Reports `name` if its new value prevents later commands from being proven reads.
    pub(super) fn check_variable(&mut self, frame: &Frame, name: &str) {
        self.shell.record_assignment(name);
        self.record_client_variable(frame, name);
        let is_inert_value = || match (name, self.shell.scope.get(name).text.as_str()) {
            ("PATH", search_path) => self.is_ordinary_search_path(frame, search_path),
            ("HOME", directory) => {
                frame.location.has_remote_filesystem && self.is_home_of_sudo_user(frame, directory)
            }
            ("IFS", separators) => separators.trim().is_empty(),
            ("PGOPTIONS", options) => sql::are_harmless_options(options),
            (name, "" | "cat") => name.ends_with("PAGER"),
            _ => false,
        };
        let is_lowercase = !name.contains(|c: char| c.is_ascii_uppercase());
        let affects_programs = match self.shell.scope.is_exported(name) {
            // zsh ties `path` to `PATH`.
            _ if name == "path" => !frame.location.has_remote_filesystem,
            true if is_lowercase => name.ends_with("_proxy") || name.starts_with("npm_"),
            true => !variables::HARMLESS.matches(name) && !self.is_application_setting(frame, name),
            false => !is_lowercase && variables::BEHAVIOR_CHANGING.matches(name),
        };
        // Setting a read-only variable fails, and leaves the old value.
        if (affects_programs && !is_inert_value()) || self.shell.read_only_names.contains(name) {
            self.emit(frame, Effect::Unknown(UnknownReason::Variable(name.to_owned())));
        }
    }

    /// Whether `name` comes from a local file, and is by its name a setting that only an application reads.
    fn is_application_setting(&self, frame: &Frame, name: &str) -> bool {
        !frame.location.has_remote_filesystem
            && !self.shell.scope.get(name).provenance.is_typed()
            && variables::APPLICATION_SETTINGS.matches(name)
            && !variables::TOOL_SETTINGS.matches(name)
            && !variables::BEHAVIOR_CHANGING.matches(name)
    }

    /// Records an exported variable that tells a client where to connect, or which file to load.
    fn record_client_variable(&mut self, frame: &Frame, name: &str) {
        if !self.shell.scope.is_exported(name) {
            return;
        }
        if variables::HARMLESS.matches(name)
            && !variables::SECRET.matches(name)
            && !variables::PASSWORDS.matches(name)
        {
            self.shell
                .exported_settings
                .extend(Some(self.shell.scope.get(name)).filter(|value| value.stream.is_some()));
        }
        if variables::CONNECTION.matches(name) {
            self.shell.assigned_connection_names.insert(name.to_owned());
        }
        if !frame.location.has_remote_filesystem && local::CONFIG_VARIABLES.matches(name) {
            let value = self.shell.scope.get(name);
            let paths =
                Vec::from_iter(value.text.split(':').map(|path| self.shell.to_absolute_path(&path.into())));
            self.shell.exported_config_paths.extend(paths);
        }
    }

    /// Whether `directory` is the usual home of the user that a wrapping `sudo -u` selects, as `sudo -H` would set it.
    fn is_home_of_sudo_user(&self, frame: &Frame, directory: &str) -> bool {
        let user_name = get_file_name(directory);
        let is_user = |word: &SymbolicString| word.as_literal() == Some(user_name);
        let is_sudo =
            |command: &&Invocation| command.argv.first().is_some_and(|program| program.text == "sudo");
        // The wrapped command can have a `-u` of its own, so the catalog decides which flags belong to sudo.
        let selects_user = |sudo: &Invocation| {
            sudo.argv.array_windows().any(|[flag, value]| flag.text == "-u" && is_user(value))
                && self
                    .parse_invocation(sudo)
                    .is_some_and(|parsed| parsed.get_flag_values("-u").next_back().is_some_and(is_user))
        };
        variables::HOME_PARENTS.matches(get_parent(directory))
            && directory != "/var/tmp"
            && !user_name.starts_with('.')
            && frame.command.iter_wrappers().find(is_sudo).is_some_and(selects_user)
    }
}
