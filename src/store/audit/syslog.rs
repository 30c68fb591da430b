//! Sends log entries to the local syslog socket.

use std::io::{self, Write};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::time::Duration;

use super::Event;

const SOCKET_PATH: &str = if cfg!(target_os = "macos") { "/var/run/syslog" } else { "/dev/log" };

/// A daemon that has stopped reading must not delay the verdict until the agent's timeout.
const SEND_TIMEOUT: Duration = Duration::from_millis(200);

/// The facility and the severities of RFC 5424. Only administrators can read `authpriv` on most systems.
const FACILITY_AUTHPRIV: u8 = 10;
const SEVERITY_WARNING: u8 = 4;
const SEVERITY_NOTICE: u8 = 5;
const SEVERITY_INFORMATIONAL: u8 = 6;

/// Sends `line`, the JSON of an entry for `event` and a newline. The daemon adds the time and the host name.
#[inline(never)]
pub fn send_entry(event: Event, line: &[u8]) -> io::Result<()> {
    let severity = match event {
        Event::Allow | Event::NoOpinion | Event::Ran => SEVERITY_INFORMATIONAL,
        Event::Deny | Event::Waived | Event::Bypassed | Event::Unlocked => SEVERITY_WARNING,
        _ => SEVERITY_NOTICE,
    };
    let header = format!("<{}>tagout[{}]: ", FACILITY_AUTHPRIV * 8 + severity, std::process::id());
    let message = [header.as_bytes(), line].concat();
    let socket = UnixDatagram::unbound()?;
    socket.set_write_timeout(Some(SEND_TIMEOUT))?;
    match socket.send_to(message.trim_ascii_end(), SOCKET_PATH) {
        Err(error) if error.raw_os_error() == Some(rustix::io::Errno::PROTOTYPE.raw_os_error()) => {
            send_to_stream(&message)
        }
        result => result.map(drop),
    }
}

/// syslog-ng can listen on a stream socket. `connect` has no timeout, so it runs in a thread that is not joined.
fn send_to_stream(message: &[u8]) -> io::Result<()> {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(UnixStream::connect(SOCKET_PATH)))?;
    let mut stream = receiver.recv_timeout(SEND_TIMEOUT).map_err(io::Error::other)??;
    stream.set_write_timeout(Some(SEND_TIMEOUT))?;
    stream.write_all(message)
}
