//! Reads listeners from Linux's `/proc`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use super::{LINEAGE_LENGTH, Process};

/// The `st` column of a listening socket in `/proc/net/tcp`.
const LISTEN_STATE: &str = "0A";

pub fn find_listener(port: u16, is_candidate: &dyn Fn(&str) -> bool) -> io::Result<Vec<Process>> {
    // Filtering by executable costs one system call per process, and usually leaves no descriptors to scan.
    let runs_candidate = |directory: &PathBuf| {
        let executable = fs::read_link(directory.join("exe")).unwrap_or_default();
        let name = executable.file_name().unwrap_or_default().to_string_lossy();
        is_candidate(name.trim_end_matches(" (deleted)"))
    };
    let candidates: Vec<PathBuf> = fs::read_dir("/proc")?
        .flatten()
        .filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit))
        .map(|entry| entry.path())
        .filter(runs_candidate)
        .collect();
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let mut sockets = list_listening_sockets("/proc/net/tcp", port)?;
    // The table is absent if IPv6 is disabled.
    sockets.extend(list_listening_sockets("/proc/net/tcp6", port).unwrap_or_default());
    let listener =
        candidates.into_iter().find(|directory| !sockets.is_empty() && has_any_open(directory, &sockets));
    let lineage = std::iter::successors(listener, |directory| find_parent(directory));
    Ok(lineage.take(LINEAGE_LENGTH).map(|directory| read_process(&directory)).collect())
}

/// Returns the sockets that listen on `port`, each as the target of its descriptor's link.
fn list_listening_sockets(table: &str, port: u16) -> io::Result<Vec<PathBuf>> {
    let port_suffix = format!(":{port:04X}");
    let mut sockets = Vec::new();
    for line in BufReader::new(File::open(table)?).lines().skip(1) {
        match Vec::from_iter(line?.split_ascii_whitespace())[..] {
            [_, address, _, LISTEN_STATE, _, _, _, _, _, inode, ..] => {
                sockets.extend(address.ends_with(&port_suffix).then(|| format!("socket:[{inode}]").into()));
            }
            // The kernel lists every listening socket before the first connection.
            _ => break,
        }
    }
    Ok(sockets)
}

fn has_any_open(directory: &Path, sockets: &[PathBuf]) -> bool {
    let mut descriptors = fs::read_dir(directory.join("fd")).into_iter().flatten().flatten();
    descriptors.any(|descriptor| fs::read_link(descriptor.path()).is_ok_and(|link| sockets.contains(&link)))
}

fn find_parent(directory: &Path) -> Option<PathBuf> {
    let status = fs::read_to_string(directory.join("status")).ok()?;
    Some(Path::new("/proc").join(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim()))
}

fn read_process(directory: &Path) -> Process {
    let read_words = |name| -> Vec<String> {
        let bytes = fs::read(directory.join(name)).unwrap_or_default();
        String::from_utf8_lossy(&bytes)
            .split('\0')
            .filter(|word| !word.is_empty())
            .map(String::from)
            .collect()
    };
    let split_assignment =
        |word: &String| word.split_once('=').map(|(name, value)| (name.into(), value.into()));
    Process {
        argv: read_words("cmdline"),
        variables: read_words("environ").iter().filter_map(split_assignment).collect(),
        cwd: fs::read_link(directory.join("cwd")).ok(),
    }
}
