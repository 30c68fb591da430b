//! Reads the state of a file, and copies content into and out of the store.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use sha2::{Digest, Sha256};

use super::manifest::{Entry, FileState};
use super::{SnapshotStore, round_up_to_block};
use crate::host::is_absent;
use crate::store::state::check_file_size_limit;
use crate::util::text::format_hex;

/// A file up to this size is read into memory. A larger one is copied by the kernel.
const MAX_BUFFERED_BYTES: u64 = 256 << 10;
const HASH_BUFFER_BYTES: usize = 64 << 10;
const PERMISSION_BITS: u32 = 0o7777;

/// Returns the entry for `path`, without following a symlink. `digest_file` returns the SHA-256 and the size of a
/// regular file, given its size when it was opened.
pub fn read_entry(
    path: &Path,
    digest_file: impl FnOnce(&File, u64) -> io::Result<(String, u64)>,
) -> io::Result<Entry> {
    let metadata = match fs::symlink_metadata(path) {
        Err(error) if is_absent(&error) => {
            return Ok(Entry { path: path.to_owned(), state: FileState::Absent, owner: None });
        }
        result => result?,
    };
    let mode = metadata.mode() & PERMISSION_BITS;
    let state = if metadata.is_dir() {
        FileState::Directory { mode }
    } else if metadata.is_symlink() {
        FileState::Symlink { target: fs::read_link(path)? }
    } else {
        let (sha256, size) = digest_file(&open_regular_file(path, &metadata)?, metadata.len())?;
        FileState::File { sha256, size, mode }
    };
    Ok(Entry { path: path.to_owned(), state, owner: Some((metadata.uid(), metadata.gid())) })
}

/// Does not block if `path` has meanwhile become a FIFO.
fn open_regular_file(path: &Path, metadata: &Metadata) -> io::Result<File> {
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

/// Returns the SHA-256 and the length of the first `max_bytes` of `file`.
pub fn hash_file(mut file: &File, max_bytes: u64) -> io::Result<(String, u64)> {
    file.rewind()?;
    let mut reader = BufReader::with_capacity(HASH_BUFFER_BYTES, file.take(max_bytes));
    let (mut hasher, mut size) = (Sha256::new(), 0);
    loop {
        let chunk = reader.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok((format_hex(&hasher.finalize()), size));
        }
        hasher.update(chunk);
        size += length as u64;
        reader.consume(length);
    }
}

/// Copies up to `max_bytes`, and returns the SHA-256 and the size of the copy. On Linux `io::copy` calls
/// `copy_file_range`, which makes a reflink where the file system supports one.
pub fn copy_and_hash(mut source: &File, mut destination: &File, max_bytes: u64) -> io::Result<(String, u64)> {
    check_file_size_limit(max_bytes)?;
    source.rewind()?;
    io::copy(&mut source.take(max_bytes), &mut destination)?;
    hash_file(destination, max_bytes)
}

/// Adds files to a store whose lock the caller holds.
pub struct StoreWriter<'a> {
    pub store: &'a SnapshotStore,
    /// The disk space that the new files take.
    pub added_bytes: u64,
}

impl StoreWriter<'_> {
    /// Stores the first `size` bytes of `file`, and returns their SHA-256 and length. Returns `None` for a file of
    /// up to `MAX_BUFFERED_BYTES` whose content `is_excluded` accepts.
    pub fn add_object(
        &mut self,
        file: &File,
        size: u64,
        is_excluded: fn(&[u8]) -> bool,
    ) -> io::Result<Option<(String, u64)>> {
        if size > MAX_BUFFERED_BYTES {
            return self.add_large_object(file, size).map(Some);
        }
        let mut content = Vec::with_capacity(size as usize);
        file.take(size).read_to_end(&mut content)?;
        if is_excluded(&content) {
            return Ok(None);
        }
        let sha256 = format_hex(&Sha256::digest(&content));
        self.write_in_place(&sha256, &content)?;
        Ok(Some((sha256, content.len() as u64)))
    }

    #[inline(never)]
    fn add_large_object(&mut self, file: &File, size: u64) -> io::Result<(String, u64)> {
        let directory = &self.store.directory;
        let (sha256, size) = hash_file(file, size)?;
        if fs::metadata(directory.join(&sha256)).is_ok_and(|object| object.len() == size) {
            return Ok((sha256, size));
        }
        // The copy is named by its own hash, since `file` may have changed meanwhile.
        let copy = tempfile::NamedTempFile::new_in(directory)?;
        let (sha256, size) = copy_and_hash(file, copy.as_file(), size)?;
        copy.persist(directory.join(&sha256))?;
        self.added_bytes += round_up_to_block(size);
        Ok((sha256, size))
    }

    /// Writes the file `name` without truncating it, which saves a temporary file and a rename. This is safe since
    /// all writers of one name write the same bytes, apart from a manifest's time. The next writer completes a
    /// file that a killed process left short.
    pub fn write_in_place(&mut self, name: &str, content: &[u8]) -> io::Result<()> {
        let size = content.len() as u64;
        check_file_size_limit(size)?;
        let path = self.store.directory.join(name);
        let mut file = OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)?;
        if file.metadata()?.len() < size {
            self.added_bytes += round_up_to_block(size);
        }
        file.write_all(content)
    }
}
