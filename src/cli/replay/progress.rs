//! The progress bar on standard error.

use std::io::{IsTerminal, Write, stderr};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use tagout::util::text::format_size;

const REDRAW_INTERVAL: Duration = Duration::from_millis(80);
const BAR_WIDTH: usize = 24;

/// Redraws the bar until every sender of `receiver` is dropped, then erases it. Returns at once without a terminal.
pub fn show_until_disconnected(receiver: &Receiver<()>, processed_bytes: &AtomicU64, total_bytes: u64) {
    if !stderr().is_terminal() {
        return;
    }
    loop {
        let line = format_bar(processed_bytes.load(Ordering::Relaxed), total_bytes);
        write!(stderr(), "\r{line}").ok();
        if receiver.recv_timeout(REDRAW_INTERVAL) == Err(RecvTimeoutError::Disconnected) {
            write!(stderr(), "\r{}\r", " ".repeat(line.chars().count())).ok();
            return;
        }
    }
}

fn format_bar(processed_bytes: u64, total_bytes: u64) -> String {
    let percentage = (processed_bytes * 100 / total_bytes.max(1)) as usize;
    let bar = "█".repeat(percentage * BAR_WIDTH / 100);
    format!("Replaying {bar:░<BAR_WIDTH$} {percentage:3}% of {}", format_size(total_bytes))
}
