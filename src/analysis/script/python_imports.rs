//! Checks that Python imports its own library, and not a file of that name from the working directory or `PYTHONPATH`.
//!
//! The modules that a filter imports import others, and so does a traceback. So every name of the library counts,
//! whichever the program spells.

use std::path::Path;

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::host::{FileKind, is_absent};
use crate::model::action::{Action, Effect, UnknownReason, WriteMode};
use crate::model::paths::{get_file_name, normalize_path};
use crate::model::value::{SymbolicString, could_hold_syntax, has_placeholder};
use crate::util::lists::python_filter;

/// Checking this many directory entries or actions costs one step.
const ITEMS_PER_STEP: usize = 512;

/// The directories that one Python filter searches before the standard library.
pub struct ImportPath {
    frame: Frame,
    directories: Vec<SymbolicString>,
}

impl<'a> Interpreter<'a> {
    /// Returns whether no existing file shadows a module. `check_written_modules` covers the call's own writes.
    pub(super) fn check_python_imports(&mut self, frame: &Frame, has_safe_path: bool) -> bool {
        // `find -execdir` runs the command in directories that the scope does not track.
        let changes_directory = |word: &SymbolicString| matches!(word.text.as_str(), "-execdir" | "-okdir");
        if !has_safe_path && super::filter::iter_wrapper_words(&frame.command).any(changes_directory) {
            return false;
        }
        let mut directories = Vec::from_iter((!has_safe_path).then(|| self.shell.scope.get_cwd()));
        if let Some(search_path) = self.shell.scope.get_exported("PYTHONPATH") {
            let entries = search_path.text.split(':').map(|entry| search_path.with_text(entry));
            directories.extend(entries.map(|entry| self.shell.to_absolute_path(&entry)));
        }
        let is_call_variable_set =
            python_filter::STARTUP_VARIABLES.iter().any(|name| self.shell.scope.is_set_by_call(name));
        if is_call_variable_set || !directories.iter().all(|directory| self.has_no_module(frame, directory)) {
            return false;
        }
        self.import_paths.push(ImportPath { frame: frame.clone(), directories });
        true
    }

    fn has_no_module(&mut self, frame: &Frame, directory: &SymbolicString) -> bool {
        let Some(directory) = directory.as_literal() else { return false };
        if frame.location.has_remote_filesystem {
            // The directory cannot be listed. It is trusted like the host's `PATH`, unless anyone can write to it.
            return !directory.split('/').any(|name| python_filter::SHARED_DIRECTORIES.matches(name));
        }
        let (host, directory) = (self.host, Path::new(directory));
        let entries = match host.list_directory(directory) {
            Ok(entries) => entries,
            Err(error) => return is_absent(&error) && host.get_file_kind(directory).is_none(),
        };
        let is_package = |name: &str| {
            // The `copy` module tries `org.python.core`, which needs no `__init__.py`.
            let is_marker = |entry: &str| entry.starts_with("__init__.") || entry.starts_with("python");
            let entries = host.list_directory(&directory.join(name));
            entries
                .map_or(true, |entries| entries.iter().any(|(entry, _)| is_marker(&entry.to_string_lossy())))
        };
        self.consume_steps(frame, entries.len() / ITEMS_PER_STEP)
            && !entries.iter().any(|(name, kind)| {
                let name = name.to_string_lossy();
                is_module_file(&name)
                    || (*kind != FileKind::File && is_module_name(&name) && is_package(&name))
            })
    }

    /// Withdraws the proof of each Python filter if the call may write a module. This runs after the whole call is
    /// evaluated, because in a pipeline or a loop a later command can write first.
    pub(in crate::analysis) fn check_written_modules(&mut self) {
        for ImportPath { frame, directories } in std::mem::take(&mut self.import_paths) {
            let is_within_budget = self.consume_steps(&frame, self.actions.len() / ITEMS_PER_STEP);
            let may_write_module = |action: &Action| match &action.effect {
                Effect::WriteFile { path, write_mode } => {
                    may_name_module(path) || self.may_fill_directory(path, write_mode, &directories)
                }
                _ => false,
            };
            let is_proven = is_within_budget
                && self.vfs.get_link_count() == 0
                && !self.actions.iter().any(may_write_module);
            if !is_proven {
                self.emit(&frame, Effect::Unknown(UnknownReason::Code));
            }
        }
    }

    /// Whether a write to `path` may copy files with unknown names, as `scp -r` does, into one of `directories`.
    fn may_fill_directory(
        &self,
        path: &SymbolicString,
        write_mode: &WriteMode,
        directories: &[SymbolicString],
    ) -> bool {
        let contains = |directory: &SymbolicString| {
            normalize_path(directory.text.as_ref()).starts_with(normalize_path(path.text.as_ref()))
        };
        !matches!(write_mode, WriteMode::Create)
            && (self.vfs.is_directory(path)
                || is_module_name(get_file_name(&path.text))
                || directories.iter().any(contains))
    }
}

/// Whether `path` may be a Python source or extension file. Its directory is ignored, since one has many names.
fn may_name_module(path: &SymbolicString) -> bool {
    let name = get_file_name(&path.text);
    let (stem, extension) = name.rsplit_once('.').unwrap_or(("", name));
    let has_module_stem = has_placeholder(stem) || is_module_name(stem) || stem == "__init__";
    path.is_glob
        || could_hold_syntax(extension)
        || python_filter::MODULE_EXTENSIONS.matches(extension)
        || (has_placeholder(extension) && has_module_stem)
}

fn is_module_name(name: &str) -> bool {
    (name.starts_with('_') && !name.starts_with("__")) || python_filter::SHADOWED_MODULES.matches(name)
}

/// Whether `name` is a file such as `json.py` or `_json.cpython-312-darwin.so`.
fn is_module_file(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| python_filter::MODULE_EXTENSIONS.matches(extension))
        && name.split('.').next().is_some_and(is_module_name)
}
