//! Finds transcripts below the given paths, or in the agents' own directories.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Context;
use tagout::agent::transcript::TRANSCRIPT_DIRECTORIES;
use tagout::host::{EntryBudget, Host, Machine, walk_files};
use tagout::util::wildcard;

use crate::cli::install::get_install_paths;

const TRANSCRIPT_NAMES: &str = "*.jsonl|*.jsonl.zst|opencode*.db";
const SQLITE_HEADER: &[u8] = b"SQLite format 3\0";
const ZSTD_HEADER: &[u8] = &[0x28, 0xB5, 0x2F, 0xFD];

pub struct Transcript {
    pub path: PathBuf,
    pub size: u64,
    pub encoding: Encoding,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    JsonLines,
    Zstd,
    Sqlite,
}

pub struct Discovery {
    /// The paths that were searched.
    pub roots: Vec<PathBuf>,
    /// The largest first, so that the workers finish together.
    pub transcripts: Vec<Transcript>,
    pub errors: Vec<String>,
}

/// Fails if one of `paths` does not exist. A file that was last modified before `since` is omitted.
pub fn find_transcripts(paths: &[PathBuf], since: Option<SystemTime>) -> anyhow::Result<Discovery> {
    let (mut files, mut errors) = (BTreeSet::new(), Vec::new());
    let roots = if paths.is_empty() { list_default_roots()? } else { paths.to_vec() };
    for root in &roots {
        let metadata = match fs::metadata(root) {
            Err(error) if paths.is_empty() && tagout::host::is_absent(&error) => continue,
            result => result.with_context(|| format!("cannot read {}", root.display()))?,
        };
        // The target of a link to a pipe, such as `/dev/stdin`, has no path.
        let root = fs::canonicalize(root).or_else(|_| std::path::absolute(root))?;
        if !metadata.is_dir() {
            files.insert(root);
            continue;
        }
        // OpenCode's directory also holds clones and snapshots of the user's repositories.
        let is_opencode = root.join("opencode.db").is_file();
        let budget = EntryBudget::default();
        for file in walk_files(&root, &Machine, &budget, |directory| !is_opencode || directory == root) {
            match file {
                Ok(path) => files.extend(has_transcript_name(&path).then_some(path)),
                Err(error) => errors.push(error.to_string()),
            }
        }
    }
    let mut transcripts = Vec::from_iter(files.into_iter().filter_map(|path| inspect_file(path, since)));
    transcripts.sort_by_key(|transcript| std::cmp::Reverse(transcript.size));
    Ok(Discovery { roots, transcripts, errors })
}

fn list_default_roots() -> anyhow::Result<Vec<PathBuf>> {
    let paths = get_install_paths()?;
    let roots = TRANSCRIPT_DIRECTORIES.iter().map(|(agent, name)| paths.get_user_directory(agent).join(name));
    let data_home = (Machine.get_variable("XDG_DATA_HOME").map(PathBuf::from))
        .filter(|directory| directory.is_absolute())
        .or_else(|| Some(Machine.get_home_directory()?.join(".local/share")));
    Ok(roots.chain(data_home.map(|directory| directory.join("opencode"))).collect())
}

fn has_transcript_name(path: &Path) -> bool {
    wildcard::any_matches(TRANSCRIPT_NAMES, &path.file_name().unwrap_or_default().to_string_lossy())
}

/// A file that cannot be read is kept, so that its reader reports the error.
fn inspect_file(path: PathBuf, since: Option<SystemTime>) -> Option<Transcript> {
    let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_file);
    let encoding = match metadata.as_ref().and_then(|_| Machine.read_ends(&path, SQLITE_HEADER.len()).ok()) {
        Some(bytes) if bytes.starts_with(SQLITE_HEADER) => Encoding::Sqlite,
        Some(bytes) if bytes.starts_with(ZSTD_HEADER) => Encoding::Zstd,
        _ => Encoding::JsonLines,
    };
    let modified = metadata.as_ref().and_then(|metadata| metadata.modified().ok());
    // The recent rows of a database may be only in its write-ahead log.
    let is_outdated = encoding != Encoding::Sqlite && modified.is_some_and(|time| Some(time) < since);
    (!is_outdated).then(|| Transcript { path, size: metadata.map_or(0, |metadata| metadata.len()), encoding })
}
