//! An in-memory `Host`, so that generated input accesses no real file.

use std::io;
use std::path::{Path, PathBuf};

use tagout::Guard;
use tagout::config::{Config, Overrides};
use tagout::host::{FileKind, Host};
use tagout::model::call::{Tool, ToolCall};
use tagout::model::verdict::Verdict;

const HOME: &str = "/local-home";
const CWD: &str = "/work";

/// The files of the host, as pairs of path and content.
pub struct FakeHost<'a>(pub &'a [(&'a str, &'a str)]);

impl FakeHost<'_> {
    pub fn with_guard<T>(&self, callback: impl FnOnce(&Guard) -> T) -> T {
        callback(&Guard::new(self, &Config::load(self, CWD.as_ref(), &Overrides::default())))
    }

    pub fn judge(&self, command: &str) -> Verdict {
        self.with_guard(|guard| guard.judge(&build_shell_call(command)))
    }
}

pub fn build_shell_call(command: &str) -> ToolCall<'_> {
    ToolCall { cwd: CWD.into(), tool: Tool::Shell(command.into()) }
}

impl Host for FakeHost<'_> {
    fn get_variable(&self, name: &str) -> Option<String> {
        (name == "HOME").then(|| HOME.into())
    }

    fn list_variable_names(&self) -> Vec<String> {
        vec!["HOME".into()]
    }

    fn get_file_kind(&self, path: &Path) -> Option<FileKind> {
        let is_directory = [HOME, CWD].iter().any(|directory| Path::new(directory).starts_with(path));
        self.read_up_to(path, usize::MAX)
            .map_or(is_directory.then_some(FileKind::Directory), |_| Some(FileKind::File))
    }

    fn get_metadata(&self, _: &Path) -> Option<tagout::host::FileMetadata> {
        None
    }

    fn is_exclusively_owned(&self, _: &Path) -> bool {
        true
    }

    fn find_listener(&self, _: u16, _: &dyn Fn(&str) -> bool) -> std::io::Result<Vec<tagout::host::Process>> {
        Ok(Vec::new())
    }

    fn now(&self) -> std::time::SystemTime {
        std::time::UNIX_EPOCH
    }

    fn read_up_to(&self, path: &Path, _: usize) -> io::Result<String> {
        let file = self.0.iter().find(|(name, _)| Path::new(name) == path);
        file.map(|(_, text)| (*text).into()).ok_or(io::ErrorKind::NotFound.into())
    }

    fn read_ends(&self, path: &Path, _: usize) -> io::Result<Vec<u8>> {
        self.read_up_to(path, usize::MAX).map(String::into_bytes)
    }

    fn list_directory(&self, directory: &Path) -> io::Result<Vec<(std::ffi::OsString, FileKind)>> {
        let names =
            self.0.iter().filter_map(|(path, _)| Path::new(path).strip_prefix(directory).ok()?.to_str());
        Ok(names.filter(|name| !name.contains('/')).map(|name| (name.into(), FileKind::File)).collect())
    }

    fn resolve_symlinks(&self, path: &Path) -> PathBuf {
        path.into()
    }

    fn run_git(
        &self,
        _: &Path,
        _: &[&str],
        _: std::time::Instant,
    ) -> Result<Vec<u8>, tagout::host::GitError> {
        Err(tagout::host::GitError::Exit(128))
    }
}
