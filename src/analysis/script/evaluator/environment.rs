//! Environment variables and dotenv files. They live in the shell's scope, so that subprocesses inherit them.

use std::path::Path;

use super::Evaluator;
use super::arguments::LibraryCall;
use super::value::Value;
use crate::model::library::ArgumentRole;
use crate::model::paths::get_file_name;
use crate::model::value::{Placeholder, SymbolicString};
use crate::resolver::has_production_word;
use crate::util::text::is_variable_name;

const DOTENV_FILE: &str = ".env";
/// How many directories from the script's own upward are searched for a dotenv file.
const MAX_DOTENV_DIRECTORIES: usize = 3;

impl Evaluator<'_, '_> {
    /// Reasons show the value as `$name`.
    pub(super) fn get_environment_variable(&self, name: &str) -> Value {
        let value = self.interpreter.shell.scope.get_exported(name).unwrap_or(Placeholder::Unset.into());
        let provenance = match value.provenance.is_typed() {
            true => value.provenance.clone(),
            false => value.provenance.after_expansion(&value.text, || format!("${name}")),
        };
        let production_variable =
            value.production_variable.clone().or(has_production_word(name).then(|| name.into()));
        Value::from_text(SymbolicString { provenance, production_variable, may_split: false, ..value })
    }

    pub(super) fn apply_get_variable(&self, name: &Value, default: &Value) -> Value {
        let Some(name) = name.as_literal() else { return Value::Unknown };
        let is_set = self.interpreter.shell.scope.get_exported(name).is_some();
        if is_set || matches!(default, Value::Null) {
            self.get_environment_variable(name)
        } else {
            default.clone()
        }
    }

    pub(super) fn set_environment_variable(&mut self, name: &Value, value: &Value) {
        if let Some(name) = name.as_literal().filter(|name| is_variable_name(name)) {
            self.export_variable(name, value.to_text(), true);
        }
    }

    /// PHP's `putenv` takes one `NAME=value` argument.
    pub(super) fn apply_set_variable(&mut self, call: &LibraryCall) {
        let first = call.get_operand(0).to_text();
        let (name, value) = match first.text.split_once('=') {
            Some((name, value)) => (name, first.with_text(value)),
            None => (first.text.as_str(), call.get_operand(1).to_text()),
        };
        if is_variable_name(name) {
            self.export_variable(name, value, call.entry.text.is_empty());
        }
    }

    fn export_variable(&mut self, name: &str, value: SymbolicString, overrides: bool) {
        let scope = &mut self.interpreter.shell.scope;
        if scope.get_exported(name).is_none_or(|current| overrides && current != value) {
            scope.set(name, value);
            scope.export(name);
            self.call_history.process_version += 1;
        }
    }

    /// Loads `.env` if the runtime does so by itself, as Bun does, or is told to preload dotenv.
    pub(super) fn load_startup_dotenv(&mut self) {
        let commands = self.frame.command.iter_with_wrappers().take(2);
        let loads_dotenv =
            commands.flat_map(|command| command.argv.iter().enumerate()).any(|(index, word)| {
                (index == 0 && get_file_name(&word.text) == "bun") || word.text.ends_with("dotenv/config")
            });
        if loads_dotenv {
            for (name, value) in self.read_dotenv_file(None) {
                self.export_variable(&name, value, false);
            }
        }
    }

    pub(super) fn load_dotenv(&mut self, call: &LibraryCall) {
        let overrides = call.is_enabled(ArgumentRole::Override) || !call.entry.text.is_empty();
        for (name, value) in self.read_dotenv_files(call) {
            self.export_variable(&name, value, overrides);
        }
    }

    pub(super) fn parse_dotenv(&mut self, call: &LibraryCall) -> Value {
        let create_member = |(name, mut value): (String, SymbolicString)| {
            value.provenance = value.provenance.after_expansion(&value.text, || format!("${name}"));
            (name.into(), Value::from_text(value))
        };
        let variables = self.read_dotenv_files(call);
        self.heap.create_map(variables.into_iter().map(create_member))
    }

    fn read_dotenv_files(&mut self, call: &LibraryCall) -> Vec<(String, SymbolicString)> {
        let mut paths = self.list_paths(call);
        // phpdotenv takes a directory, and then the name of the file.
        if let Some(directory) = call.get(ArgumentRole::Directory).map(Value::to_text) {
            paths = vec![directory.join_path(paths.first().map_or(DOTENV_FILE, |name| &name.text))];
        }
        if call.get(ArgumentRole::Path).is_none() && paths.is_empty() {
            return self.read_dotenv_file(None);
        }
        paths.into_iter().flat_map(|path| self.read_dotenv_file(Some(path))).collect()
    }

    /// Without a `path`, reads the `.env` in the working directory, or else the nearest one above the script.
    fn read_dotenv_file(&mut self, path: Option<SymbolicString>) -> Vec<(String, SymbolicString)> {
        let find_default = || {
            let in_cwd = self.interpreter.shell.to_absolute_path(&DOTENV_FILE.into());
            let ancestors =
                self.activation.source.get_path().into_iter().flat_map(|path| Path::new(path).ancestors());
            let near_script =
                ancestors.skip(1).take(MAX_DOTENV_DIRECTORIES).map(|directory| directory.join(DOTENV_FILE));
            let mut candidates = [in_cwd].into_iter().chain(near_script.map(|path| path.as_path().into()));
            candidates.find(|path| self.interpreter.vfs.exists(path.text.as_ref()))
        };
        let Some(path) = path.or_else(find_default).filter(|path| path.as_literal().is_some()) else {
            return Vec::new();
        };
        let split_assignment = |word: SymbolicString| {
            let (name, value) = word.text.split_once('=')?;
            Some((name.to_owned(), SymbolicString { stream: None, ..word.with_text(value) }))
        };
        // Of two assignments to a name, the last one applies.
        let assignments =
            self.interpreter.read_env_file(self.frame, &path).into_iter().filter_map(split_assignment);
        std::collections::BTreeMap::from_iter(assignments).into_iter().collect()
    }
}
