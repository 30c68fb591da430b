//! One state file per pending approval. It never contains the page's URL. It holds the server's address for
//! `tagout pending`, and later the outcome for duplicate deliveries of the call.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::handler::{ServerAddress, TERMINAL_HEADER};
use super::request::Outcome;
use super::token;
use crate::config::trust::compute_sha256_hex;
use crate::host::Host;
use crate::store::audit::JudgedCall;
use crate::store::state::{self, DEDUP_WINDOW};

const PENDING_DIRECTORY: &str = "pending";
const RETENTION_PERIOD: Duration = Duration::from_secs(24 * 60 * 60);
const REPLY_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum PendingState {
    Waiting(ServerAddress),
    Decided(Outcome),
}

/// The locked file of the process that shows a call's page.
pub struct PendingLock(File);

pub enum LockResult {
    Acquired(PendingLock),
    Decided(Outcome),
}

impl PendingLock {
    /// Locks the call's file, blocking up to `timeout` while another process shows the page for the same
    /// call.
    pub fn acquire(host: &dyn Host, record: &JudgedCall, timeout: Duration) -> io::Result<LockResult> {
        remove_expired_files(host);
        let name = match record.call_id {
            // A delivery that finds other text in a script is a different request.
            Some(id) => {
                compute_sha256_hex(&format!("{id:?} {:?} {:?}", record.call, record.verdict.source_files))
            }
            None => token::generate_token()?,
        };
        let file = state::open_for_append(&state::get_state_path(host, PENDING_DIRECTORY)?.join(name))?;
        match state::lock_with_timeout(&file, timeout) {
            Err(TryLockError::WouldBlock) => return Ok(LockResult::Decided(Outcome::TimedOut)),
            result => result?,
        }
        Ok(match serde_json::from_reader(&file) {
            Ok(PendingState::Decided(outcome)) if state::is_recent(&file.metadata()?, DEDUP_WINDOW) => {
                LockResult::Decided(outcome)
            }
            _ => LockResult::Acquired(Self(file)),
        })
    }

    pub fn publish_address(&self, address: ServerAddress) {
        self.write_state(&PendingState::Waiting(address)).ok();
    }

    pub fn publish_outcome(self, outcome: &Outcome) {
        match outcome {
            Outcome::Unavailable(_) => self.0.set_len(0).ok(),
            _ => self.write_state(&PendingState::Decided(outcome.clone())).ok(),
        };
    }

    fn write_state(&self, state: &PendingState) -> io::Result<()> {
        self.0.set_len(0)?;
        (&self.0).write_all(&serde_json::to_vec(state)?)
    }
}

/// Asks each waiting process to write its request and URL to the device at `terminal_path`. Returns the
/// number of processes that did.
pub fn show_pending(host: &dyn Host, terminal_path: &str) -> usize {
    let read_address = |path: PathBuf| match serde_json::from_str(&host.read_text(&path).ok()?).ok()? {
        PendingState::Waiting(address) => Some(address),
        PendingState::Decided(_) => None,
    };
    list_pending_files(host)
        .filter_map(read_address)
        .filter(|address| request_listing(address, terminal_path).unwrap_or(false))
        .count()
}

fn request_listing(ServerAddress { port, key }: &ServerAddress, terminal_path: &str) -> io::Result<bool> {
    const SUCCESS_STATUS: &[u8; 12] = b"HTTP/1.1 204";
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, *port))?;
    stream.set_read_timeout(Some(REPLY_TIMEOUT))?;
    let request = format!(
        "POST /{key} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n{TERMINAL_HEADER}: {terminal_path}\r\n\r\n"
    );
    stream.write_all(request.as_bytes())?;
    let mut status = [0; SUCCESS_STATUS.len()];
    stream.read_exact(&mut status)?;
    Ok(&status == SUCCESS_STATUS)
}

fn remove_expired_files(host: &dyn Host) {
    let is_expired =
        |path: &PathBuf| path.metadata().is_ok_and(|file| !state::is_recent(&file, RETENTION_PERIOD));
    for path in list_pending_files(host).filter(is_expired) {
        fs::remove_file(path).ok();
    }
}

fn list_pending_files(host: &dyn Host) -> impl Iterator<Item = PathBuf> {
    state::get_state_path(host, PENDING_DIRECTORY)
        .and_then(fs::read_dir)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
