//! The git queries of one call, which share a deadline and cache their results.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use crate::host::{EntryBudget, GitError, Host, walk_files};
use crate::model::paths::unescape_path;
use crate::util::limits::{GIT_TIMEOUT, MAX_GIT_PROCESSES};

/// The two columns of `git status --porcelain`.
#[derive(Clone, Copy)]
pub struct FileStatus {
    pub staged: char,
    pub unstaged: char,
}

impl FileStatus {
    pub fn is_ignored(self) -> bool {
        self.staged == '!'
    }

    fn is_tracked(self) -> bool {
        !matches!(self.staged, '!' | '?')
    }
}

/// File statuses by absolute path. An untracked or ignored directory is one entry.
pub type StatusMap = BTreeMap<PathBuf, FileStatus>;

type QueryCache<Key, T> = RefCell<BTreeMap<Key, Result<T, GitError>>>;

pub struct Repositories<'a> {
    host: &'a dyn Host,
    /// Set when the first process starts.
    deadline: OnceCell<Instant>,
    process_count: Cell<usize>,
    /// By directory and arguments.
    outputs: QueryCache<(PathBuf, Vec<String>), Vec<u8>>,
    /// By the repository's root and the directory that the status covers.
    statuses: QueryCache<(PathBuf, PathBuf), Rc<StatusMap>>,
    tracked_directories: RefCell<BTreeMap<PathBuf, Result<bool, String>>>,
}

impl<'a> Repositories<'a> {
    pub fn new(host: &'a dyn Host) -> Self {
        Self {
            host,
            deadline: OnceCell::new(),
            process_count: Cell::new(0),
            outputs: RefCell::default(),
            statuses: RefCell::default(),
            tracked_directories: RefCell::default(),
        }
    }

    pub fn run_git(&self, directory: &Path, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
        let key = (directory.to_owned(), arguments.iter().copied().map(String::from).collect());
        self.outputs.borrow_mut().entry(key).or_insert_with(|| self.spawn_git(directory, arguments)).clone()
    }

    fn spawn_git(&self, directory: &Path, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
        if self.process_count.replace(self.process_count.get() + 1) >= MAX_GIT_PROCESSES {
            return Err(GitError::TooManyProcesses);
        }
        #[allow(clippy::disallowed_methods, reason = "a process deadline needs the monotonic clock")]
        let deadline = *self.deadline.get_or_init(|| Instant::now() + GIT_TIMEOUT);
        self.host.run_git(directory, arguments, deadline)
    }

    /// Runs `git status` in `directory`, which is at or below the repository's `root`.
    pub fn query_status(
        &self,
        root: &Path,
        directory: &Path,
        arguments: &[&str],
    ) -> Result<StatusMap, GitError> {
        let arguments = [&["status", "--porcelain", "-z", "--no-renames"], arguments].concat();
        let parse_record = |record: &[u8]| {
            let [staged, unstaged, b' ', path @ ..] = record else { return None };
            let status = FileStatus { staged: char::from(*staged), unstaged: char::from(*unstaged) };
            Some((root.join(parse_path(path)), status))
        };
        Ok(self.run_git(directory, &arguments)?.split(|byte| *byte == 0).filter_map(parse_record).collect())
    }

    /// The changed, untracked and ignored paths at, above or below `directory`, and possibly others.
    pub fn get_status(&self, root: &Path, directory: &Path) -> Result<Rc<StatusMap>, GitError> {
        self.find_cached_status(root, directory).unwrap_or_else(|| {
            let arguments = ["--ignored=matching", "--untracked-files=normal", "--", "."];
            let statuses = self.query_status(root, directory, &arguments).map(Rc::new);
            self.statuses.borrow_mut().insert((root.to_owned(), directory.to_owned()), statuses.clone());
            statuses
        })
    }

    /// Returns an earlier result of `get_status` that covers `directory`.
    pub fn find_cached_status(
        &self,
        root: &Path,
        directory: &Path,
    ) -> Option<Result<Rc<StatusMap>, GitError>> {
        let statuses = self.statuses.borrow();
        directory
            .ancestors()
            .find_map(|ancestor| statuses.get(&(root.to_owned(), ancestor.to_owned())).cloned())
    }

    /// Whether git tracks any file below `directory`, which `statuses` covers. A file that has no status is tracked.
    pub fn has_tracked_files(
        &self,
        directory: &Path,
        statuses: &StatusMap,
        budget: &EntryBudget,
    ) -> Result<bool, String> {
        let is_tracked =
            |path: &Path| find_covering_entry(statuses, path).is_none_or(|(_, status)| status.is_tracked());
        let search = || {
            let mut files = walk_files(directory, self.host, budget, is_tracked);
            let first = files.find(|file| file.as_deref().map_or(true, is_tracked));
            first.transpose().map(|file| file.is_some()).map_err(|error| error.to_string())
        };
        self.tracked_directories.borrow_mut().entry(directory.to_owned()).or_insert_with(search).clone()
    }
}

/// A path from git's output, which need not be UTF-8.
pub fn parse_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// A path from a line of git's output, which is quoted if it has a quote, a backslash or a control character.
pub fn parse_quoted_path(bytes: &[u8]) -> PathBuf {
    match bytes {
        [b'"', escaped @ .., b'"'] => unescape_path(escaped),
        _ => parse_path(bytes).to_owned(),
    }
}

/// The entry for `path` or for its nearest ancestor that has one.
pub fn find_covering_entry<'s>(
    statuses: &'s StatusMap,
    path: &Path,
) -> Option<(&'s PathBuf, &'s FileStatus)> {
    path.ancestors().find_map(|ancestor| statuses.get_key_value(ancestor))
}
