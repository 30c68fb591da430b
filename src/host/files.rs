//! Reads this machine's files without blocking on a FIFO or device.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{Dir, FileType, Mode, OFlags, RawMode};

use crate::util::limits::MAX_DIRECTORY_ENTRIES;

/// The kernel's limit on the length of a symlink chain.
const MAX_SYMLINK_HOPS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
    Symlink,
    /// A device, FIFO or socket.
    Special,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileMetadata {
    pub kind: FileKind,
    pub size: u64,
    pub modified: Option<SystemTime>,
}

/// Whether `error` means that the path does not exist, as opposed to being unreadable.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Unlike `fs::symlink_metadata`, this makes no second system call when the first path that it tests is missing.
pub fn get_file_kind(path: &Path) -> Option<FileKind> {
    Some(convert_file_type(FileType::from_raw_mode(rustix::fs::lstat(path).ok()?.st_mode)))
}

pub fn get_metadata(path: &Path) -> Option<FileMetadata> {
    let metadata = fs::symlink_metadata(path).ok()?;
    let kind = convert_file_type(FileType::from_raw_mode(metadata.mode() as RawMode));
    Some(FileMetadata { kind, size: metadata.len(), modified: metadata.modified().ok() })
}

pub fn is_exclusively_owned(path: &Path) -> bool {
    const EXECUTE_BITS: u32 = 0o111;
    fs::symlink_metadata(path).is_ok_and(|metadata| {
        metadata.uid() == rustix::process::geteuid().as_raw()
            && (metadata.is_dir() || (metadata.nlink() == 1 && metadata.mode() & EXECUTE_BITS == 0))
    })
}

pub fn read_text(path: &Path, max_bytes: usize) -> io::Result<String> {
    let (file, size) = open_regular_file(path)?;
    if size > max_bytes {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::with_capacity(size);
    file.take(size as u64).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub fn read_ends(path: &Path, length: usize) -> io::Result<Vec<u8>> {
    let (file, size) = open_regular_file(path)?;
    let mut bytes = vec![0; size.min(2 * length)];
    let (head, tail) = bytes.split_at_mut(size.min(length));
    file.read_exact_at(head, 0)?;
    file.read_exact_at(tail, (size - tail.len()) as u64)?;
    Ok(bytes)
}

pub fn list_directory(directory: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
    let mut entries = Vec::new();
    // Unlike `fs::read_dir`, this starts with a small buffer, which saves page faults.
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    for entry in Dir::new(rustix::fs::open(directory, flags, Mode::empty())?)? {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        let file_type = match entry.file_type() {
            _ if name == "." || name == ".." => continue,
            FileType::Unknown => FileType::from_raw_mode(rustix::fs::lstat(directory.join(name))?.st_mode),
            file_type => file_type,
        };
        if entries.len() == MAX_DIRECTORY_ENTRIES {
            return Err(io::Error::other(format!("it has more than {MAX_DIRECTORY_ENTRIES} entries")));
        }
        entries.push((name.to_owned(), convert_file_type(file_type)));
    }
    Ok(entries)
}

pub fn resolve_symlinks(path: &Path) -> PathBuf {
    if is_canonical(path) {
        return path.to_owned();
    }
    let (mut resolved, mut remaining_hops) = (PathBuf::new(), MAX_SYMLINK_HOPS);
    push_resolved_components(&mut resolved, path, &mut remaining_hops);
    resolved
}

/// Whether one system call proves that `path` is absolute, normalized and without a symlink. It may be missing.
#[cfg(target_os = "linux")]
fn is_canonical(path: &Path) -> bool {
    use rustix::fs::{CWD, ResolveFlags, openat2};
    let open =
        || openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS);
    let [b'/', relative @ ..] = path.as_os_str().as_encoded_bytes() else { return false };
    relative.split(|byte| *byte == b'/').all(|name| !matches!(name, b"" | b"." | b".."))
        && matches!(open(), Ok(_) | Err(rustix::io::Errno::NOENT))
}

#[cfg(not(target_os = "linux"))]
fn is_canonical(_: &Path) -> bool {
    false
}

/// Unlike `fs::canonicalize`, this follows a link whose target does not exist yet.
fn push_resolved_components(resolved: &mut PathBuf, path: &Path, remaining_hops: &mut usize) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                if *remaining_hops > 0
                    && let Ok(target) = fs::read_link(&resolved)
                {
                    *remaining_hops -= 1;
                    resolved.pop();
                    push_resolved_components(resolved, &target, remaining_hops);
                }
            }
        }
    }
}

/// Returns the file and its size. Without `NONBLOCK`, opening a FIFO would block until it has a writer.
fn open_regular_file(path: &Path) -> io::Result<(File, usize)> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let status = rustix::fs::fstat(&file)?;
    if FileType::from_raw_mode(status.st_mode) != FileType::RegularFile {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
    }
    Ok((file, usize::try_from(status.st_size).unwrap_or(usize::MAX)))
}

fn convert_file_type(file_type: FileType) -> FileKind {
    match file_type {
        FileType::RegularFile => FileKind::File,
        FileType::Directory => FileKind::Directory,
        FileType::Symlink => FileKind::Symlink,
        _ => FileKind::Special,
    }
}
