//! Detects reads that request a secret by name, and filters that print names without their values.

use std::path::Path;

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::dataflow::Chunk;
use crate::catalog::{Language, OutputKind, ParsedCommand, Role};
use crate::model::action::{Effect, SecretKind};
use crate::model::value::SymbolicString;
use crate::syntax::scripts::{awk, jq, sed};
use crate::util::lists::{programs, secrets};

impl<'a> Interpreter<'a> {
    /// Emits a possible secret if `query`, a key or query whose result is printed, names a secret on a guarded target.
    pub(in crate::analysis) fn check_secret_name(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        query: &SymbolicString,
    ) {
        if call.target_frame.location.is_guarded() && names_secret(query) {
            self.emit(call.target_frame, Effect::PrintSecret(SecretKind::Possible));
        }
    }

    /// Applies `check_secret_name` to a search `pattern`, unless only logs and public files are searched: a log line
    /// that mentions a password rarely contains one. Selecting a secret by name from output that may hold secrets, as
    /// in `systemctl cat api | grep password`, prints that secret.
    pub(in crate::analysis) fn check_secret_search(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        pattern: &SymbolicString,
    ) {
        let may_contain_secret = |file: &SymbolicString| {
            let file = self.shell.to_absolute_path(file).text;
            let mut directories = Path::new(&file).ancestors();
            !secrets::PUBLIC.matches_path_suffix(file.as_ref())
                && !directories.any(|directory| secrets::LOG_DIRECTORIES.matches_path_suffix(directory))
        };
        if !call.command.entry.output_kind.may_show_input() {
            return;
        }
        if call.command.get_values(Role::File).any(may_contain_secret) {
            self.check_secret_name(call, pattern);
        } else if names_secret(pattern) && !call.command.has_flag("-v") && self.may_receive_secret(call) {
            self.emit(call.target_frame, Effect::PrintSecret(SecretKind::TargetSecret));
        }
    }

    /// Whether the standard input of `call` comes from a command whose output may hold a secret.
    fn may_receive_secret(&self, call: &ProgramCall<'_, 'a>) -> bool {
        let upstream =
            call.client_frame.stdin.into_iter().flat_map(|stdin| self.dataflow.iter_upstream(stdin));
        upstream
            .filter_map(|stream| self.parse_invocation(stream.producer.as_ref()?))
            .any(|producer| producer.entry.output_kind == OutputKind::PossibleSecret)
    }

    /// Whether `program` prints the names in its input and none of their values.
    pub(in crate::analysis) fn prints_only_names(
        &self,
        call: &ProgramCall<'_, 'a>,
        language: Language,
        program: &str,
    ) -> bool {
        // The matcher reads `-F=` as an empty value.
        let splits_at_equals = || {
            call.command
                .get_flag_values("-F")
                .next_back()
                .is_some_and(|separator| matches!(&*separator.text, "" | "="))
                && !call.command.has_flag("-v")
        };
        match language {
            Language::Jq => jq::lists_keys(program),
            Language::Sed => {
                sed::masks_values(program)
                    && !call.command.has_flag("--debug")
                    && self.has_variable_input(call)
            }
            Language::Awk => {
                splits_at_equals() && awk::prints_first_field(program) && self.has_variable_input(call)
            }
            _ => false,
        }
    }

    /// Whether the input of `call` consists of `NAME=value` lines, unlike a private key or a YAML file.
    fn has_variable_input(&self, call: &ProgramCall<'_, 'a>) -> bool {
        let is_environment = |word: &SymbolicString| {
            [secrets::ENVIRONMENTS, programs::ENVIRONMENT_PRINTERS]
                .iter()
                .any(|list| list.matches_path_suffix(word.text.as_ref()))
        };
        let mut files = Vec::from_iter(call.command.get_values(Role::File).cloned());
        if let Some(stdin) = call.client_frame.stdin.filter(|_| files.is_empty()) {
            let producers =
                || self.dataflow.iter_upstream(stdin).filter_map(|stream| stream.producer.as_ref());
            let keeps_lines = |command: Box<ParsedCommand>| {
                matches!(
                    command.entry.output_kind,
                    OutputKind::Lines | OutputKind::Input | OutputKind::Variables | OutputKind::Credential
                ) && !command.has_flag("--output-type")
            };
            if !producers().all(|producer| self.parse_invocation(producer).is_some_and(keeps_lines)) {
                return false;
            }
            files.extend(self.dataflow.get_source_files(stdin).into_iter().map(SymbolicString::from));
            if files.is_empty() {
                return producers().filter_map(|producer| producer.argv.last()).any(is_environment);
            }
        }
        files.iter().all(is_environment)
    }

    /// Consumes the input of `call` as `print_output` does, without connecting it to stdout.
    pub(in crate::analysis) fn print_without_values(&mut self, call: &ProgramCall<'_, 'a>) {
        let values = self.dataflow.open();
        self.dataflow.mark_sinks(Some(values), |sinks| sinks.consumed = true);
        self.print_output(&ProgramCall { client_frame: &call.client_frame.with_stdout(values), ..*call });
        self.dataflow.print(call.client_frame.stdout, Chunk::Unknown);
    }
}

fn names_secret(query: &SymbolicString) -> bool {
    let text = query.text.to_lowercase();
    let mut words = text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-'));
    words.any(|word| !word.is_empty() && secrets::NAMES.matches(word))
}
