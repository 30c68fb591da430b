//! Replaces a file so that a crash at any moment leaves the old content or the new.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::host::{Host, Machine};

/// Follows a symlink, keeps an existing file's mode, and makes missing directories.
pub fn replace_file(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let path = Machine.resolve_symlinks(&std::path::absolute(path)?);
    write_atomically(&path, content.as_ref(), 0o666, fs::metadata(&path).ok().map(|old| old.permissions()))
}

/// Replaces the entry at `path` with an executable, even if the old one is running.
pub fn replace_program(path: &Path, content: &[u8]) -> io::Result<()> {
    write_atomically(path, content, 0o755, None)
}

/// The umask applies to `mode`, but not to `existing_permissions`.
fn write_atomically(
    path: &Path,
    content: &[u8],
    mode: u32,
    existing_permissions: Option<Permissions>,
) -> io::Result<()> {
    let directory = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(directory)?;
    let mut temporary_file = tempfile::Builder::new()
        .prefix(".tagout-")
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(directory)?;
    if let Some(permissions) = existing_permissions {
        temporary_file.as_file().set_permissions(permissions)?;
    }
    temporary_file.write_all(content)?;
    temporary_file.as_file().sync_all()?;
    temporary_file.persist(path)?;
    File::open(directory)?.sync_all()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn keeps_the_link_and_the_mode() {
        let directory = tempfile::tempdir().unwrap();
        let (real, link) = (directory.path().join("real"), directory.path().join("link"));
        fs::write(&real, "old").unwrap();
        fs::set_permissions(&real, Permissions::from_mode(0o600)).unwrap();
        symlink("real", &link).unwrap();

        replace_file(&link, "new").unwrap();

        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&real).unwrap(), "new");
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 2);
    }

    #[test]
    fn makes_the_target_of_a_dangling_link() {
        let directory = tempfile::tempdir().unwrap();
        symlink("dotfiles/real", directory.path().join("link")).unwrap();

        replace_file(&directory.path().join("link"), "new").unwrap();

        assert_eq!(fs::read_to_string(directory.path().join("dotfiles/real")).unwrap(), "new");
    }
}
