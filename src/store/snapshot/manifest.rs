//! The description of one snapshot.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::MANIFEST_SUFFIX;

const SHORT_ID_CHARS: usize = 8;

pub struct Snapshot {
    /// A hash of the manifest without its time, so a call that reaches the hook twice has one snapshot.
    pub id: String,
    pub manifest: Manifest,
}

impl Snapshot {
    /// The prefix of `id` that is shown to users.
    pub fn get_short_id(&self) -> &str {
        self.id.get(..SHORT_ID_CHARS).unwrap_or(&self.id)
    }

    pub(super) fn get_file_name(&self) -> String {
        [&self.id, MANIFEST_SUFFIX].concat()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// RFC 3339 in UTC with nanoseconds. It has a fixed length, and sorts as text.
    pub time: String,
    /// The agent's name, or the subcommand.
    pub source: String,
    #[serde(with = "encoded_path")]
    pub cwd: PathBuf,
    /// With secrets redacted.
    pub command: String,
    /// Sorted by path, so a directory precedes its contents.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    #[serde(with = "encoded_path")]
    pub path: PathBuf,
    pub state: FileState,
    /// The user id and the group id.
    pub owner: Option<(u32, u32)>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileState {
    File {
        sha256: String,
        size: u64,
        mode: u32,
    },
    Symlink {
        #[serde(with = "encoded_path")]
        target: PathBuf,
    },
    Directory {
        mode: u32,
    },
    /// Only in the snapshot that precedes a restore, so that undoing the restore removes what it created.
    Absent,
}

impl FileState {
    pub fn is_directory(&self) -> bool {
        matches!(self, Self::Directory { .. })
    }

    /// Returns the name of the object that holds the content.
    pub(super) fn get_object_name(&self) -> Option<&str> {
        if let Self::File { sha256, .. } = self { Some(sha256) } else { None }
    }
}

/// Percent-encodes a path, which need not be UTF-8.
mod encoded_path {
    use std::ffi::OsString;
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    use std::path::{Path, PathBuf};

    use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
    use serde::{Deserialize, Deserializer, Serializer};

    const ENCODED_BYTES: &AsciiSet = &CONTROLS.add(b'%');

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&percent_encode(path.as_os_str().as_bytes(), ENCODED_BYTES))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(OsString::from_vec(percent_decode_str(&String::deserialize(deserializer)?).collect()).into())
    }
}
