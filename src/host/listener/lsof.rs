//! Finds listeners with `lsof` and `ps`, on systems such as macOS that have no `/proc`.

use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use super::{LINEAGE_LENGTH, Process};
use crate::host::child::{ChildProcess, StderrMode};

const TIMEOUT: Duration = Duration::from_secs(10);

pub fn find_listener(port: u16, is_candidate: &dyn Fn(&str) -> bool) -> io::Result<Vec<Process>> {
    let deadline = Instant::now() + TIMEOUT;
    // `-F pc` prints the lines `p<id>` and `c<name>` for each process, and `+c 0` keeps the name whole.
    let selection = format!("-iTCP:{port}");
    let listing =
        capture_output("lsof", &["-nPw", "+c", "0", "-F", "pc", &selection, "-sTCP:LISTEN"], deadline)?;
    let mut next_id = listing.lines().zip(listing.lines().skip(1)).find_map(|(id, name)| {
        is_candidate(name.strip_prefix('c')?).then_some(id.strip_prefix('p')?.to_owned())
    });
    let mut lineage = Vec::new();
    while let Some(id) = next_id.filter(|_| lineage.len() < LINEAGE_LENGTH) {
        let row = capture_output("ps", &["-ww", "-o", "ppid=", "-o", "args=", "-p", &id], deadline)?;
        // ps joins the arguments with spaces, so an argument that contains a space is split.
        let mut words = row.split_whitespace().map(String::from);
        next_id = words.next();
        lineage.push(Process { argv: words.collect(), ..Process::default() });
    }
    Ok(lineage)
}

/// Ignores the exit code, since both programs exit with 1 when no process matches.
fn capture_output(program: &str, arguments: &[&str], deadline: Instant) -> io::Result<String> {
    let child = ChildProcess::spawn(Command::new(program).args(arguments), None, StderrMode::Discard)?;
    let result = child.wait_until(deadline)?;
    result.status.map(|_| result.output).ok_or(io::ErrorKind::TimedOut.into())
}
