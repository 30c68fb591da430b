//! The list of project files that the user has read and accepted, each pinned to its content.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::error::ConfigError;
use super::links::read_optional_file;
use super::paths;
use super::worktree::RepositoryFile;
use crate::host::Host;

const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct TrustList {
    version: u32,
    /// The SHA-256 of each file's text, by its path.
    #[serde(default)]
    files: BTreeMap<String, String>,
}

impl Default for TrustList {
    fn default() -> Self {
        Self { version: FORMAT_VERSION, files: BTreeMap::new() }
    }
}

impl TrustList {
    #[inline(never)]
    pub fn read(host: &dyn Host) -> Result<Self, ConfigError> {
        let Some(path) = paths::get_trust_list_path(host) else { return Ok(Self::default()) };
        let list: Self = match read_optional_file(host, &path) {
            Ok(Some(text)) => {
                serde_json::from_str(&text).map_err(|error| ConfigError::from_path(&path, error))?
            }
            Ok(None) => Self::default(),
            Err(error) => return Err(ConfigError::from_path(&path, error)),
        };
        if list.version != FORMAT_VERSION {
            let cause = format!("has format {}, and this tagout reads format {FORMAT_VERSION}", list.version);
            return Err(ConfigError::from_path(&path, cause));
        }
        Ok(list)
    }

    pub fn is_trusted(&self, host: &dyn Host, file: &Path, text: &str) -> bool {
        if self.files.is_empty() {
            return false;
        }
        // Resolving symlinks takes a system call for each directory, so the unresolved path is tried first.
        let digest = compute_sha256_hex(text);
        if self.files.get(&*file.to_string_lossy()) == Some(&digest) {
            return true;
        }
        let key = build_key(host, file);
        self.files.iter().any(|(path, pinned)| *pinned == digest && is_same_file(host, path, &key))
    }

    pub fn add_file(&mut self, host: &dyn Host, file: &Path, text: &str) {
        self.files.insert(build_key(host, file), compute_sha256_hex(text));
    }

    /// Removes `file` for every worktree of its repository, and returns whether it was listed.
    pub fn remove_file(&mut self, host: &dyn Host, file: &Path) -> bool {
        let (key, file_count) = (build_key(host, file), self.files.len());
        self.files.retain(|path, _| !is_same_file(host, path, &key));
        self.files.len() < file_count
    }
}

/// Whether two keys are equal, or name the same file in two worktrees of one repository.
fn is_same_file(host: &dyn Host, left: &str, right: &str) -> bool {
    let locate = |key| RepositoryFile::locate(host, Path::new(key));
    left == right || locate(left).is_some_and(|file| Some(file) == locate(right))
}

/// Resolves the directories of `file` but not a final symlink, so that a project cannot link to another
/// project's trusted file.
fn build_key(host: &dyn Host, file: &Path) -> String {
    let directory = host.resolve_symlinks(file.parent().unwrap_or(file));
    directory.join(file.file_name().unwrap_or_default()).to_string_lossy().into_owned()
}

/// SHA-256, in hexadecimal.
pub(crate) fn compute_sha256_hex(text: &str) -> String {
    crate::util::text::format_hex(&Sha256::digest(text))
}
