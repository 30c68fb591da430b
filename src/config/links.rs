//! Distinguishes a missing config file from a file behind a dangling symlink.

use std::io;
use std::path::Path;

use crate::host::{FileKind, Host, is_absent};

/// Returns the text at `path`, or `None` if it does not exist. A dangling symlink at or above `path` is an
/// error.
pub(crate) fn read_optional_file(host: &dyn Host, path: &Path) -> io::Result<Option<String>> {
    match host.read_text(path) {
        Err(error) if is_absent(&error) => check_links(host, path).map(|()| None),
        result => result.map(Some),
    }
}

/// Fails if the deepest existing ancestor of `path`, or `path` itself, is a dangling symlink.
pub(crate) fn check_links(host: &dyn Host, path: &Path) -> io::Result<()> {
    match path.ancestors().find_map(|ancestor| Some((ancestor, host.get_file_kind(ancestor)?))) {
        Some((link, FileKind::Symlink)) if host.get_file_kind(&host.resolve_symlinks(link)).is_none() => {
            Err(io::Error::other(format!("{} is a dangling symlink", link.display())))
        }
        _ => Ok(()),
    }
}
