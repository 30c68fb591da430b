//! Operations on paths, and the working directory.

use super::Evaluator;
use super::arguments::LibraryCall;
use super::value::{Value, is_informative};
use crate::model::library::{ArgumentRole, Operation};
use crate::model::paths::{get_file_name, get_parent};
use crate::model::value::{Placeholder, SymbolicString, could_hold_syntax};

/// The longest path that a system accepts.
const MAX_PATH_BYTES: usize = 4096;
/// How many of a path's ancestors `Path.parents` lists.
const MAX_ANCESTORS: usize = 8;

impl Evaluator<'_, '_> {
    pub(super) fn compute_path(&mut self, call: &LibraryCall) -> Value {
        let (first, source_path) =
            (call.get_operand(0), self.activation.source.get_path().map(SymbolicString::from));
        let path = match call.entry.operation {
            Operation::JoinPaths => return self.join_paths(&call.get_operands()),
            Operation::ConcatenatePaths => return self.join_values(&call.get_operands(), "/"),
            Operation::AbsolutePath => {
                let base = call.get(ArgumentRole::Directory).cloned();
                let path =
                    self.join_paths(&Vec::from_iter(base.into_iter().chain(call.get_operands()))).to_text();
                Some(self.interpreter.shell.to_normalized_path(&self.expand_tilde(&path)))
            }
            Operation::ResolveUrl => return self.resolve_url(first, call.get_operand(1)),
            Operation::ParentPath => first.as_text().map(to_parent_path),
            Operation::Ancestors => {
                let ancestors = std::iter::successors(first.as_text().map(to_parent_path), |path| {
                    Some(to_parent_path(path))
                });
                return self.heap.create_list(ancestors.take(MAX_ANCESTORS).map(Value::from_text), false);
            }
            Operation::FileName => first.as_text().map(|path| path.with_text(get_file_name(&path.text))),
            Operation::ExpandPath => first.as_text().map(|path| {
                self.expand_tilde(
                    &path.with_text(path.text.replacen("$HOME", "~", 1).replacen("${HOME}", "~", 1)),
                )
            }),
            Operation::HomeDirectory => Some(self.expand_tilde(&"~".into())),
            Operation::WorkingDirectory => Some(self.interpreter.shell.to_absolute_path(&".".into())),
            Operation::TemporaryPath => {
                let prefix = call.get(ArgumentRole::Path).map_or_else(|| "/tmp/tmp".into(), Value::to_text);
                let path = Value::from_text(prefix.with_text(format!(
                    "{}{}",
                    prefix.text,
                    Placeholder::Word.sentinel()
                )));
                self.call_callbacks(call.arguments, &path);
                return path;
            }
            Operation::ScriptPath => source_path,
            Operation::ScriptDirectory => {
                Some(source_path.as_ref().map_or_else(|| ".".into(), to_parent_path))
            }
            Operation::Glob | Operation::ListNames => return self.create_glob(call),
            _ => None,
        };
        path.map(|path| self.create_text(path)).unwrap_or_default()
    }

    /// An absolute component replaces those before it.
    pub(super) fn join_paths(&mut self, components: &[Value]) -> Value {
        let is_absolute =
            |component: &Value| component.as_text().is_some_and(|path| path.text.starts_with(['/', '~']));
        match components.get(components.iter().rposition(is_absolute).unwrap_or(0)..).unwrap_or_default() {
            [] => Value::from_text("."),
            [only @ Value::Text(_)] => only.clone(),
            components => self.join_values(components, "/"),
        }
    }

    /// Resolves `reference` against `base`, a URL or the path of a module.
    fn resolve_url(&mut self, reference: &Value, base: &Value) -> Value {
        let (Some(base), false) = (base.as_text(), reference.to_text().text.contains("://")) else {
            return if matches!(base, Value::Null) || reference.to_text().text.contains("://") {
                reference.clone()
            } else {
                Value::Unknown
            };
        };
        let directory = if base.text.contains("://") { base.clone() } else { to_parent_path(base) };
        self.join_values(&[Value::from_text(directory), reference.clone()], "/")
    }

    /// Returns a list with one glob, which stands for each of its matches.
    fn create_glob(&mut self, call: &LibraryCall) -> Value {
        let pattern = call.get(ArgumentRole::Path).filter(|_| call.entry.operation == Operation::Glob);
        let patterns = match pattern.and_then(|pattern| self.heap.get_collection(pattern)) {
            Some(list) => list.elements.clone(),
            None => vec![pattern.cloned().unwrap_or_else(|| Value::from_text("*"))],
        };
        // A negated pattern or an `ignore` option excludes matches that cannot be told.
        let has_exclusion = call.get(ArgumentRole::Filter).is_some()
            || patterns.iter().any(|pattern| pattern.to_text().text.starts_with('!'));
        let directory = call.get(ArgumentRole::Directory);
        let mut create_element = |pattern: &Value| {
            let pattern = self.join_values(&[Value::from_text(call.entry.text), pattern.clone()], "");
            let path =
                self.join_paths(&Vec::from_iter(directory.cloned().into_iter().chain([pattern]))).to_text();
            if has_exclusion { Value::Unknown } else { Value::from_text(mark_as_glob(path)) }
        };
        let elements = Vec::from_iter(patterns.iter().map(&mut create_element));
        let list = self.heap.create_list(elements, true);
        // Ruby's `Dir.glob` takes a block.
        if let Some(block) = call.arguments.iter_values().find(|value| matches!(value, Value::Function(_))) {
            self.map_elements(&list, &mut |evaluator, path| {
                evaluator.call_callback(block, vec![path.clone()], call.span)
            });
        }
        list
    }

    pub(super) fn expand_tilde(&self, path: &SymbolicString) -> SymbolicString {
        path.with_text(self.interpreter.shell.expand_tilde(&path.text).text)
    }

    pub(super) fn get_directory(&self) -> SymbolicString {
        self.interpreter.shell.scope.get_cwd()
    }

    pub(super) fn set_directory(&mut self, directory: SymbolicString) {
        if directory != self.get_directory() {
            self.call_history.process_version += 1;
            self.interpreter.shell.scope.set_cwd(directory);
        }
    }

    /// Returns the directory that changing to `path` leads to.
    pub(super) fn resolve_directory(&self, path: &Value) -> SymbolicString {
        let path = Some(path.to_text()).filter(is_informative);
        let directory = path.map(|path| self.interpreter.shell.to_normalized_path(&self.expand_tilde(&path)));
        directory
            .filter(|directory| directory.text.len() <= MAX_PATH_BYTES)
            .unwrap_or(Placeholder::AnyText.into())
    }

    /// With a block, as in Ruby, the change lasts until the end of the block.
    pub(super) fn change_directory(&mut self, call: &LibraryCall) -> Value {
        let outer_directory = self.get_directory();
        self.set_directory(self.resolve_directory(call.get(ArgumentRole::Path).unwrap_or(&Value::Unknown)));
        if call.arguments.iter_values().any(|value| matches!(value, Value::Function(_))) {
            self.call_callbacks(call.arguments, &Value::Unknown);
            self.set_directory(outer_directory);
        }
        Value::Unknown
    }
}

pub fn mark_as_glob(path: SymbolicString) -> SymbolicString {
    SymbolicString { is_glob: path.text.contains(['*', '?', '[']), ..path }
}

fn to_parent_path(path: &SymbolicString) -> SymbolicString {
    let name = get_file_name(&path.text);
    match name {
        _ if could_hold_syntax(name) => Placeholder::AnyText.into(),
        "." | ".." => path.join_path(".."),
        _ => path.with_text(get_parent(&path.text)),
    }
}
