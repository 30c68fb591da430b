//! Decides whether a read of a local file shows no secret, and cannot be outdated by the call's own writes.

use std::path::Path;

use super::LocalChecker;
use crate::host::{FileKind, is_absent};
use crate::model::action::Action;
use crate::model::paths::is_environment_file;
use crate::model::value::SymbolicString;
use crate::policy::secrets::{has_credential_marker, is_secret_file_name};
use crate::util::limits::MAX_SECRET_SCAN_FILES;
use crate::util::redact::contains_credentials;

impl LocalChecker<'_> {
    pub(super) fn is_harmless_read(
        &self,
        action: &Action,
        path: &SymbolicString,
        is_recursive: bool,
        is_path_certain: bool,
    ) -> bool {
        let Some(paths) = self.directories.resolve_path(path) else { return false };
        let (sinks, is_environment) = (action.sinks, is_environment_file(path.text.as_ref()));
        let is_temporary = |path: &Path| self.directories.find_temporary_root(path).is_some();
        // The analysis cannot tell which of its contents a file has when a conditional write or an alias reaches it.
        let may_be_outdated = (sinks.executed || sinks.expanded)
            && !self.temporary_files.is_empty()
            && paths.iter().any(|path| is_temporary(path));
        if sinks.uploaded || may_be_outdated {
            return false;
        }
        // The statements of an executed file have their own actions.
        if sinks.executed && !is_environment {
            return !(sinks.printed || sinks.written || sinks.consumed);
        }
        let mut remaining_files = MAX_SECRET_SCAN_FILES;
        let shows_no_secret = |real_path: &Path| {
            self.is_local_data(real_path)
                && self.is_free_of_secrets(real_path, is_recursive, &mut remaining_files)
        };
        is_path_certain
            && !sinks.forwarded
            && ((is_environment && sinks.expanded && sinks.only_reach_connections())
                || (!is_secret_file_name(path.text.as_ref())
                    && paths.iter().map(AsRef::as_ref).all(shows_no_secret)))
    }

    pub(super) fn is_inspectable(&self, path: &SymbolicString) -> bool {
        self.directories
            .resolve_path(path)
            .is_some_and(|paths| paths.iter().all(|path| self.is_local_data(path)))
    }

    fn is_local_data(&self, path: &Path) -> bool {
        self.directories.is_in_project(path) || self.directories.find_temporary_root(path).is_some()
    }

    /// Checks the name and the content of the real `path`, and of each file below it if `is_recursive`.
    pub(super) fn is_free_of_secrets(
        &self,
        path: &Path,
        is_recursive: bool,
        remaining_files: &mut usize,
    ) -> bool {
        let host = self.context.host;
        *remaining_files = remaining_files.saturating_sub(1);
        if *remaining_files == 0 || is_secret_file_name(path) || path.iter().any(|name| name == ".git") {
            return false;
        }
        match host.get_file_kind(path) {
            Some(FileKind::Directory) => host.list_directory(path).is_ok_and(|entries| {
                // Even without recursion, `diff` shows the files that are directly in a directory.
                let is_shown = |kind: FileKind| is_recursive || kind != FileKind::Directory;
                let mut shown = entries.iter().filter(|(_, kind)| is_shown(*kind));
                shown
                    .all(|(name, _)| self.is_free_of_secrets(&path.join(name), is_recursive, remaining_files))
            }),
            Some(FileKind::Symlink | FileKind::Special) => false,
            Some(FileKind::File) | None => match host.read_text(path) {
                Ok(text) => {
                    self.context.entry_budget.consume(text.len() / BYTES_PER_ENTRY).is_ok()
                        && !may_hold_secret(&text)
                }
                Err(error) => is_absent(&error),
            },
        }
    }
}

/// Scanning this many bytes costs as much of the call's budget as listing one directory entry.
const BYTES_PER_ENTRY: usize = 32;

/// Binary content, such as a compressed file, cannot be checked.
fn may_hold_secret(text: &str) -> bool {
    text.contains('\0') || contains_credentials(text) || has_credential_marker(text)
}
