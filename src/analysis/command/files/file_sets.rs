//! Expands a directory, a path from `find` or an unexpanded glob to a list of files.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::frame::Frame;
use crate::catalog::Role;
use crate::host::{WalkError, vault, walk_files};
use crate::model::paths::{self};
use crate::model::value::SymbolicString;
use crate::util::lists::disposable;
use crate::util::wildcard;

impl<'a> Interpreter<'a> {
    /// Lists the files at or under `root` that a recursive search visits.
    pub(in crate::analysis) fn list_tree(&mut self, frame: &Frame, root: &Path) -> Rc<[PathBuf]> {
        let should_enter =
            |directory: &Path| directory == root || !disposable::NOT_SEARCHED.matches_path_suffix(directory);
        self.list_files(frame, root, should_enter).into()
    }

    pub(in crate::analysis) fn list_files(
        &mut self,
        frame: &Frame,
        root: &Path,
        should_enter: impl Fn(&Path) -> bool,
    ) -> Vec<PathBuf> {
        let results =
            Vec::from_iter(walk_files(root, self.host, &self.budget.directory_entries, should_enter));
        results
            .into_iter()
            .filter_map(|result| result.map_err(|error| self.report_walk_error(frame, &error)).ok())
            .collect()
    }

    pub(in crate::analysis) fn report_walk_error(&mut self, frame: &Frame, error: &WalkError) {
        if !vault::is_unlistable_by_user(error) {
            self.emit_unchecked(frame, error);
        }
    }

    /// Whether `path` is encrypted. A permission error is not reported, since the command cannot read the file either.
    pub(in crate::analysis) fn is_vault(&mut self, frame: &Frame, path: &Path) -> bool {
        match vault::classify_file(path, self.host) {
            Ok(content) => content.is_encrypted(),
            Err(error) => {
                if error.kind() != ErrorKind::PermissionDenied {
                    self.emit_unchecked(frame, format!("{} cannot be read: {error}", path.display()));
                }
                false
            }
        }
    }

    /// Converts `path`, and reports it as unchecked if it is a vault with a non-UTF-8 path: a `SymbolicString` cannot
    /// represent that path, so no policy would detect the vault.
    pub(in crate::analysis) fn convert_written_path(&mut self, frame: &Frame, path: &Path) -> SymbolicString {
        if path.to_str().is_none() && self.is_vault(frame, path) {
            self.emit_unchecked(frame, format!("the path of the vault {} is not UTF-8", path.display()));
        }
        SymbolicString::from(path)
    }

    /// Returns the matches of a `glob` that word expansion left unexpanded, because they are too many or not all
    /// UTF-8.
    pub(in crate::analysis) fn expand_large_glob(
        &mut self,
        frame: &Frame,
        glob: &SymbolicString,
    ) -> Vec<PathBuf> {
        if !glob.is_glob || frame.location.has_remote_filesystem || self.get_find_query(glob).is_some() {
            return Vec::new();
        }
        let glob = self.shell.to_normalized_path(glob);
        if glob.iter_placeholders().next().is_some() {
            return Vec::new();
        }
        if let Some(matches) = self.list_glob_matches(&glob.text) {
            return matches.into_iter().map(PathBuf::from).collect();
        }
        let pattern = paths::to_wildcard(&glob.text, true);
        let is_literal = |path: &&Path| !paths::path_to_str(path).contains(['*', '?']);
        let Some(root) = Path::new(&pattern).ancestors().find(is_literal) else { return Vec::new() };
        let depth = Path::new(&pattern).iter().count();
        let matches_prefix = |path: &Path| {
            let mut pairs = Path::new(&pattern).iter().zip(path);
            pairs.all(|(part, name)| wildcard::matches(&part.to_string_lossy(), &name.to_string_lossy()))
        };
        let mut files =
            self.list_files(frame, root, |path| path.iter().count() < depth && matches_prefix(path));
        files.retain(|path| path.iter().count() == depth && matches_prefix(path));
        files
    }

    /// Emits a write of unknown content to each of `files`, without consuming the `MAX_WRITTEN_BYTES` budget.
    pub(in crate::analysis) fn emit_file_writes(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        role: Role,
        files: &[PathBuf],
    ) {
        let remaining_bytes = self.budget.replace_remaining_written_bytes(0);
        for file in files {
            let path = self.convert_written_path(call.client_frame, file);
            self.eval_write_role(call, role, &path);
        }
        self.budget.replace_remaining_written_bytes(remaining_bytes);
    }
}
