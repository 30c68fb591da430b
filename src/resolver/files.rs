//! Locates and reads a client's config files.

use std::path::{Component, Path, PathBuf};

use super::context::ResolveContext;
use crate::config::links::{check_links, read_optional_file};
use crate::host::paths::abbreviate_home;
use crate::host::{FileKind, is_absent};
use crate::model::value::has_placeholder;

impl ResolveContext<'_> {
    /// Resolves the path argument `text` on this machine. `None` if it is remote or unknown until run time.
    pub fn resolve_path(&self, text: &str) -> Option<PathBuf> {
        match text.strip_prefix("~/") {
            _ if self.request.has_remote_filesystem || has_placeholder(text) => None,
            Some(rest) => self.resolve_in_home(rest),
            None if text.starts_with('/') => Some(text.into()),
            None => Some(self.request.cwd?.join(text)),
        }
    }

    pub fn resolve_in_home(&self, relative: &str) -> Option<PathBuf> {
        let home = self.get_variable("HOME").map(PathBuf::from).or_else(|| self.host.get_home_directory());
        home.filter(|_| !self.request.has_remote_filesystem).map(|home| home.join(relative))
    }

    /// Returns the path in `variable`, or else `default_in_home` under the home directory.
    pub fn resolve_configured_path(&self, variable: &str, default_in_home: &str) -> Option<PathBuf> {
        self.get_target_variable(variable)
            .map_or_else(|| self.resolve_in_home(default_in_home), |text| self.resolve_path(&text))
    }

    /// Whether `path`, relative to the user's home directory, starts with `prefix`, such as `.kube/`.
    pub fn is_user_file(&self, path: &Path, prefix: &str) -> bool {
        let relative = self.host.get_home_directory().and_then(|home| path.strip_prefix(home).ok());
        relative.is_some_and(|relative| {
            relative.to_string_lossy().starts_with(prefix)
                && !relative.components().any(|component| component == Component::ParentDir)
        })
    }

    /// Returns the text at `path`, `None` if it is missing, or an error message if it is unreadable.
    pub fn read_file(&self, path: &Path) -> Result<Option<String>, String> {
        match read_optional_file(self.host, path) {
            Ok(text) => Ok(text),
            // A directory named `.env` is a Python environment, and ssh reads a directory as an empty file.
            Err(_)
                if path == Path::new("/dev/null")
                    || self.host.get_file_kind(&self.host.resolve_symlinks(path))
                        == Some(FileKind::Directory) =>
            {
                Ok(None)
            }
            Err(error) => Err(format!("{}: {error}", self.format_path(path))),
        }
    }

    /// The sorted paths in `directory` whose names `is_selected` accepts. A missing directory has none.
    pub fn list_directory(
        &self,
        directory: &Path,
        is_selected: impl Fn(&str) -> bool,
    ) -> Result<Vec<PathBuf>, String> {
        let entries = match self.host.list_directory(directory) {
            Err(error) if is_absent(&error) => check_links(self.host, directory).map(|()| Vec::new()),
            result => result,
        };
        let entries = entries.map_err(|error| format!("{}: {error}", self.format_path(directory)))?;
        let names =
            entries.into_iter().map(|(name, _)| name).filter(|name| is_selected(&name.to_string_lossy()));
        let mut paths: Vec<PathBuf> = names.map(|name| directory.join(name)).collect();
        paths.sort();
        Ok(paths)
    }

    /// A directory that exists but cannot be listed leaves the target unresolved.
    pub fn list_or_empty(&self, directory: &Path, is_selected: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        self.list_directory(directory, is_selected)
            .map_err(|error| self.record_error(error))
            .unwrap_or_default()
    }

    /// Leaves the target unresolved. The first `error` is reported as the cause.
    pub fn record_error(&self, error: String) {
        self.error.get_or_init(|| error);
    }

    /// A file that exists but cannot be read leaves the target unresolved.
    pub fn read_or_empty(&self, path: Option<PathBuf>) -> String {
        let text =
            path.and_then(|path| self.read_file(&path).map_err(|error| self.record_error(error)).ok()?);
        text.unwrap_or_default()
    }

    /// Returns `None` for a missing or blank file. A file that is unreadable, or that `parse` rejects, leaves
    /// the target unresolved.
    pub fn parse_file<T>(&self, path: Option<PathBuf>, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let text = Some(self.read_or_empty(path.clone())).filter(|text| !text.trim().is_empty())?;
        let parsed = parse(&text);
        if parsed.is_none() {
            self.record_error(format!("{} does not parse", self.format_path(&path?)));
        }
        parsed
    }

    pub fn read_json(&self, path: Option<PathBuf>) -> serde_json::Value {
        self.parse_file(path, |text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    pub fn format_path(&self, path: &Path) -> String {
        abbreviate_home(path, self.host).display().to_string()
    }
}
