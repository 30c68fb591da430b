//! Identifies a file across the worktrees of one git repository, without running git.

use std::path::{Path, PathBuf};

use crate::host::{FileKind, Host};

/// Equal for the same file in two worktrees of one repository.
#[derive(PartialEq, Eq)]
pub(super) struct RepositoryFile {
    common_directory: PathBuf,
    relative_path: PathBuf,
}

impl RepositoryFile {
    /// The directories of `file` must be free of symlinks. `None` outside a verified worktree.
    pub fn locate(host: &dyn Host, file: &Path) -> Option<Self> {
        let (root, kind) = file
            .ancestors()
            .skip(1)
            .find_map(|root| Some((root, host.get_file_kind(&root.join(".git"))?)))?;
        let common_directory = match kind {
            FileKind::Directory => root.join(".git"),
            FileKind::File => find_common_directory(host, root)?,
            FileKind::Symlink | FileKind::Special => return None,
        };
        Some(Self { common_directory, relative_path: file.strip_prefix(root).ok()?.to_owned() })
    }
}

/// Returns the shared git directory if `root` is a linked worktree.
///
/// Any directory can hold a `.git` file, so the repository's `worktrees/<id>/gitdir` must point back to `root`.
pub fn find_common_directory(host: &dyn Host, root: &Path) -> Option<PathBuf> {
    let read_link_file = |directory: &Path, name: &str, prefix: &str| {
        let text = host.read_text(&directory.join(name)).ok()?;
        Some(
            host.resolve_symlinks(&directory.join(text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']))),
        )
    };
    let git_directory = read_link_file(root, ".git", "gitdir: ")?;
    let worktrees = git_directory.parent().filter(|parent| parent.ends_with("worktrees"))?;
    let back_link = read_link_file(&git_directory, "gitdir", "")?;
    worktrees.parent().filter(|_| back_link == root.join(".git")).map(Path::to_owned)
}
