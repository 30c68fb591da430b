//! The `Host` for a past call. It starts no process, and limits how much of the disk one call scans.

use std::cell::Cell;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use tagout::host::{FileKind, FileMetadata, GitError, Host, Machine, Process, delegate_to_machine};

/// A check that lists more directory entries fails, so its call is counted as dependent on the past state of files.
const MAX_LISTED_ENTRIES: usize = 2000;

pub struct ReplayHost<'a> {
    project_directory: Option<&'a str>,
    listed_entry_count: Cell<usize>,
}

impl<'a> ReplayHost<'a> {
    /// `project_directory` replaces `CLAUDE_PROJECT_DIR`.
    pub fn new(project_directory: Option<&'a str>) -> Self {
        Self { project_directory, listed_entry_count: Cell::new(0) }
    }
}

impl Host for ReplayHost<'_> {
    delegate_to_machine!(clock);
    delegate_to_machine! {
        fn list_variable_names() -> Vec<String>;
        fn get_file_kind(path: &Path) -> Option<FileKind>;
        fn get_metadata(path: &Path) -> Option<FileMetadata>;
        fn is_exclusively_owned(path: &Path) -> bool;
        fn read_up_to(path: &Path, max_bytes: usize) -> io::Result<String>;
        fn read_ends(path: &Path, length: usize) -> io::Result<Vec<u8>>;
        fn resolve_symlinks(path: &Path) -> PathBuf;
    }

    fn get_variable(&self, name: &str) -> Option<String> {
        match name {
            "CLAUDE_PROJECT_DIR" => self.project_directory.map(String::from),
            _ => Machine.get_variable(name),
        }
    }

    fn list_directory(&self, directory: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
        if self.listed_entry_count.get() > MAX_LISTED_ENTRIES {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        let entries = Machine.list_directory(directory)?;
        self.listed_entry_count.update(|count| count + entries.len());
        Ok(entries)
    }

    /// The current state of a repository says nothing about a past call.
    fn run_git(&self, _: &Path, _: &[&str], _: Instant) -> Result<Vec<u8>, GitError> {
        Err(GitError::Io(io::ErrorKind::Unsupported))
    }

    /// Neither does a tunnel that is open now.
    fn find_listener(&self, _: u16, _: &dyn Fn(&str) -> bool) -> io::Result<Vec<Process>> {
        Ok(Vec::new())
    }
}
