//! The `Host` trait.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use super::files::{FileKind, FileMetadata};
use super::git::GitError;
use super::listener::Process;
use crate::util::limits::MAX_TEXT_BYTES;

/// Lazy access to the variables, files, git and clock of a machine.
///
/// No method has a default, so a fake cannot fall through to the real machine.
pub trait Host {
    /// Returns the value of the environment variable `name`.
    fn get_variable(&self, name: &str) -> Option<String>;

    /// Returns the names of all environment variables.
    fn list_variable_names(&self) -> Vec<String>;

    /// Returns the type of the file at `path`, without following a final symlink.
    fn get_file_kind(&self, path: &Path) -> Option<FileKind>;

    /// Returns the type, size and modification time of the file at `path`, without following a final symlink.
    fn get_metadata(&self, path: &Path) -> Option<FileMetadata>;

    /// Whether `path` is a directory of the current user, or a file of theirs with one link and no execute permission.
    fn is_exclusively_owned(&self, path: &Path) -> bool;

    /// Decodes a regular file as UTF-8, or as its byte-order mark specifies, with U+FFFD for invalid bytes.
    /// Any other file type is an error, and a size over `max_bytes` is `ErrorKind::FileTooLarge`.
    fn read_up_to(&self, path: &Path, max_bytes: usize) -> io::Result<String>;

    /// Returns up to `length` bytes from each end of a regular file, concatenated.
    fn read_ends(&self, path: &Path, length: usize) -> io::Result<Vec<u8>>;

    /// Returns the entries of `directory`, unsorted. More than `MAX_DIRECTORY_ENTRIES` is an error.
    fn list_directory(&self, directory: &Path) -> io::Result<Vec<(OsString, FileKind)>>;

    /// Resolves the symlinks in the longest prefix of `path` that exists.
    fn resolve_symlinks(&self, path: &Path) -> PathBuf;

    /// Returns the standard output of git, which is killed at `deadline`.
    fn run_git(&self, directory: &Path, arguments: &[&str], deadline: Instant) -> Result<Vec<u8>, GitError>;

    /// Returns the process that listens on TCP `port`, then its nearest ancestors. The result is empty if there is
    /// none, or if `is_candidate` rejects the name of its executable.
    fn find_listener(&self, port: u16, is_candidate: &dyn Fn(&str) -> bool) -> io::Result<Vec<Process>>;

    fn now(&self) -> SystemTime;
}

impl dyn Host + '_ {
    /// Calls `read_up_to` with `MAX_TEXT_BYTES`.
    pub fn read_text(&self, path: &Path) -> io::Result<String> {
        self.read_up_to(path, MAX_TEXT_BYTES)
    }

    /// Returns `$HOME`, unless it is unset or empty.
    pub fn get_home_directory(&self) -> Option<PathBuf> {
        self.get_variable("HOME").filter(|home| !home.is_empty()).map(PathBuf::from)
    }
}
