//! Library calls that read, write, move or remove files.

use super::Evaluator;
use super::arguments::LibraryCall;
use super::paths::mark_as_glob;
use super::value::{Value, is_informative};
use crate::analysis::credentials::OutputFilter;
use crate::analysis::dataflow::Chunk;
use crate::model::action::{Effect, FindFilter, RemovalKind, WriteMode};
use crate::model::language::Language;
use crate::model::library::{ArgumentRole, Operation};
use crate::model::paths::{get_file_name, to_wildcard};
use crate::model::span::Span;
use crate::model::value::{Placeholder, SymbolicString, has_placeholder};
use crate::util::limits::MAX_PROGRAM_DATA_BYTES;

impl Evaluator<'_, '_> {
    /// Returns the path arguments of `call`, and those in lists, except any that are entirely unknown.
    pub(super) fn list_paths(&self, call: &LibraryCall) -> Vec<SymbolicString> {
        let values =
            call.get_all(ArgumentRole::Path).flat_map(|value| match self.heap.get_collection(value) {
                Some(list) => list.elements.as_slice(),
                None => std::slice::from_ref(value),
            });
        let paths = values.flat_map(Value::get_alternatives).filter_map(Value::as_text);
        paths.filter(|path| is_informative(path)).map(|path| self.expand_tilde(path)).collect()
    }

    /// Returns the content of a file that is opened to read, as unknown text that `resolve_content` can read.
    pub(super) fn open_file(&mut self, call: &LibraryCall) -> Value {
        let Some(mut path) = self.list_paths(call).into_iter().next() else { return Value::Unknown };
        let mut mode = call
            .get(ArgumentRole::Mode)
            .filter(|_| call.entry.text.is_empty() || call.entry.roles.contains(&ArgumentRole::Mode))
            .map_or_else(|| call.entry.text.to_owned(), |mode| mode.to_text().text);
        if self.language == Language::Perl {
            (mode, path) = convert_perl_mode(&mode, path);
        }
        // Ruby has an encoding after the mode, as in `r:utf-8`.
        let mode = mode.split(':').next().unwrap_or_default();
        if mode.contains(['w', 'x', '+', 'a']) {
            let write_mode = match mode {
                _ if mode.contains(['w', 'x']) => WriteMode::Replace(None),
                _ if mode.contains('a') => WriteMode::Append(None),
                _ => WriteMode::Edit(None),
            };
            self.emit_effect(call.span, &path, |interpreter, frame| {
                let content = interpreter.write_file(frame, &path, write_mode);
                interpreter.dataflow.print(content, Chunk::Unknown);
            });
            return Value::Unknown;
        }
        let absolute_path = self.interpreter.shell.to_absolute_path(&path);
        let content = self.interpreter.open_file_content(self.frame, &absolute_path);
        // An inline program probably prints what it reads. A script on disk probably only uses it.
        if !self.activation.source.is_on_disk() && path.text != "/dev/stdin" {
            let source = self.activation.source.clone();
            self.emit_effect(call.span, &path, |interpreter, frame| {
                let content = interpreter.read_file(frame, &path, false);
                interpreter.connect_filtered(content, frame.stdout, || {
                    OutputFilter::Program(source.text.as_str().into())
                });
            });
        }
        Value::from_text(SymbolicString { stream: Some(content), ..Placeholder::AnyText.into() })
    }

    /// Returns the text of the file whose content `text` is, or else `text` itself.
    pub(super) fn resolve_content(&mut self, text: &SymbolicString) -> SymbolicString {
        let Some(stream) = text.stream.filter(|_| text.is_only(Placeholder::AnyText)) else {
            return text.clone();
        };
        let content = self.interpreter.dataflow.get_text(stream, self.interpreter.host);
        // A file that is split or parsed is usually data, of which only a small one can hold settings or commands.
        if content.text.len() > MAX_PROGRAM_DATA_BYTES {
            return Placeholder::AnyText.into();
        }
        self.consume_steps(content.text.len() / super::strings::BYTES_PER_STEP);
        let paths = self.interpreter.dataflow.get_source_files(stream);
        let spelling = format!("{{{}}}", paths.first().map_or("file", |path| get_file_name(path)));
        let provenance = content.provenance.after_expansion(&content.text, || spelling);
        SymbolicString { stream: None, provenance, ..content }
    }

    pub(super) fn remove_files(&mut self, call: &LibraryCall) {
        let recursive =
            call.entry.operation == Operation::RemoveTree || call.is_enabled(ArgumentRole::Recursive);
        let paths = self.list_paths(call);
        let takes_globs = !call.entry.text.is_empty();
        // A negated glob excludes matches that cannot be told.
        if takes_globs && paths.iter().any(|path| path.text.starts_with('!')) {
            return;
        }
        for path in paths {
            let mut path = match call.get(ArgumentRole::Directory).filter(|_| takes_globs) {
                Some(directory) => self.join_paths(&[directory.clone(), Value::from_text(path)]).to_text(),
                None => path,
            };
            if takes_globs {
                path = mark_as_glob(path);
            }
            self.emit_effect(call.span, &path, |interpreter, frame| match split_recursive_glob(&path) {
                Some((directory, name)) => {
                    let filter =
                        FindFilter { names: vec![name], only_files: !recursive, ..FindFilter::default() };
                    let path = interpreter.shell.to_absolute_path(&directory);
                    interpreter.emit(
                        frame,
                        Effect::RemoveFile { path, removal_kind: RemovalKind::Matching(filter) },
                    );
                }
                None => interpreter.emit_removal(frame, &path, recursive),
            });
        }
    }

    pub(super) fn transfer_files(&mut self, call: &LibraryCall) {
        if let Some(destination) = call.get(ArgumentRole::Destination) {
            let source = call.get(ArgumentRole::Path).unwrap_or(&Value::Unknown);
            self.run_transfer(call.entry.text, source, destination, call.span);
        }
    }

    /// Evaluates a copy or move as `command` (`cp` or `mv`), whose destination may be a directory.
    pub(super) fn run_transfer(&mut self, command: &str, source: &Value, destination: &Value, span: Span) {
        if destination.as_text().is_some_and(is_informative) {
            let paths = [source, destination].map(|path| self.expand_tilde(&path.to_text()));
            let words =
                Vec::from_iter(command.split(' ').chain(["--"]).map(SymbolicString::from).chain(paths));
            self.emit_effect(span, &SymbolicString::default(), |interpreter, frame| {
                interpreter.eval_wrapped_command(frame, &words)
            });
        }
    }
}

/// Splits `directory/**/name`, which selects files as `find directory -name name` does.
fn split_recursive_glob(path: &SymbolicString) -> Option<(SymbolicString, String)> {
    let (directory, name) =
        path.text.split_once("**/").filter(|(_, name)| path.is_glob && !name.contains('/'))?;
    let directory = mark_as_glob(path.with_text(format!("{directory}.")));
    Some((directory, to_wildcard(name, true))).filter(|_| !has_placeholder(name))
}

/// Converts the arguments of Perl's `open` to a mode of `fopen` and a path. Without a `path`, `mode` has both.
fn convert_perl_mode(mode: &str, path: SymbolicString) -> (String, SymbolicString) {
    let combined = if mode.is_empty() { path.text.as_str() } else { mode };
    let converted = match combined.trim_start() {
        text if text.starts_with(">>") => "a",
        text if text.starts_with("+<") => "r+",
        text if text.starts_with('>') || text.starts_with("+>") => "w",
        _ => "r",
    };
    let path = if mode.is_empty() {
        path.with_text(path.text.trim_start_matches(['>', '<', '+', ' ']))
    } else {
        path
    };
    (converted.into(), path)
}
