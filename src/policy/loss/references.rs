//! Reads a repository's references from its files, to save a git process.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::host::{is_absent, walk_files};
use crate::model::paths::path_to_str;
use crate::policy::PolicyContext;

/// Whether there is no stash, and every branch points to the same commit as some remote-tracking branch. `false`
/// is inconclusive: only git can tell whether a branch is behind a remote one, or read the reftable format.
pub fn are_all_branches_pushed(git_directory: &Path, context: &PolicyContext) -> bool {
    let Some(references) = read_references(git_directory, context) else { return false };
    let iter_commits = |prefix: &'static str| {
        references.iter().filter(move |(name, _)| name.starts_with(prefix)).map(|(_, commit)| commit)
    };
    let pushed_commits = BTreeSet::from_iter(iter_commits("refs/remotes/"));
    !references.contains_key("refs/stash")
        && context.host.get_file_kind(&git_directory.join("reftable")).is_none()
        && iter_commits("refs/heads/")
            .all(|commit| !commit.starts_with("ref:") && pushed_commits.contains(commit))
}

/// Returns the content of each reference by its name. A loose reference overrides a packed one.
fn read_references(git_directory: &Path, context: &PolicyContext) -> Option<BTreeMap<String, String>> {
    let host = context.host;
    let packed = match host.read_text(&git_directory.join("packed-refs")) {
        Err(error) if is_absent(&error) => String::new(),
        result => result.ok()?,
    };
    let records = packed.lines().filter_map(|line| line.split_once(' '));
    let mut references =
        BTreeMap::from_iter(records.map(|(commit, name)| (name.to_owned(), commit.to_owned())));
    let directory = host.resolve_symlinks(&git_directory.join("refs"));
    for file in walk_files(&directory, host, context.entry_budget, |path| path != directory.join("tags")) {
        let file = file.ok()?;
        let name = format!("refs/{}", path_to_str(file.strip_prefix(&directory).ok()?));
        references.insert(name, host.read_text(&file).ok()?.trim_end().to_owned());
    }
    Some(references)
}
