//! A planned change to one file. All changes are computed before the first is applied.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::store::atomic_file;

pub struct PlannedChange {
    pub path: PathBuf,
    /// The file's description in the command's output.
    pub description: String,
    pub edit: FileEdit,
}

#[derive(PartialEq, Eq)]
pub enum FileEdit {
    Keep,
    Write(String),
    WriteProgram(Vec<u8>),
    Delete,
}

impl PlannedChange {
    /// Plans a change to a text file. `edit` receives the current text (empty for a missing file) and returns
    /// the new text, or `None` to delete the file.
    pub(super) fn plan_text_edit(
        path: &Path,
        description: &str,
        edit: impl FnOnce(&str) -> Result<Option<String>>,
    ) -> Result<Self> {
        let plan = || {
            let old = read_text_or_empty(path)?;
            anyhow::Ok(match edit(&old)? {
                Some(new) if new == old => FileEdit::Keep,
                Some(new) => FileEdit::Write(new),
                // The user created the symlink and its target, so neither is deleted. `{}` is an empty config
                // both as JSON and as JavaScript.
                None if path.is_symlink() => FileEdit::Write("{}\n".into()),
                None => FileEdit::Delete,
            })
        };
        let edit = plan().with_context(|| format!("{} was not modified", path.display()))?;
        Ok(Self { path: path.into(), description: description.into(), edit })
    }

    pub fn apply(&self) -> Result<()> {
        let result = match &self.edit {
            FileEdit::Keep => Ok(()),
            FileEdit::Write(text) => atomic_file::replace_file(&self.path, text),
            FileEdit::WriteProgram(bytes) => atomic_file::replace_program(&self.path, bytes),
            FileEdit::Delete => fs::remove_file(&self.path),
        };
        result.with_context(|| format!("cannot change {}", self.path.display()))
    }
}

/// Returns the file's exact text, including any byte order mark, or an empty string for a missing file.
pub(super) fn read_text_or_empty(path: &Path) -> Result<String> {
    Ok(match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        Ok(metadata) if !metadata.is_file() => anyhow::bail!("the path is not a regular file"),
        _ => fs::read_to_string(path)?,
    })
}
