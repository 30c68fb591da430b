//! Finds the process that listens on a TCP port of this machine.

#[cfg(any(test, not(target_os = "linux")))]
mod lsof;
#[cfg(target_os = "linux")]
mod procfs;

use std::path::PathBuf;

#[cfg(not(target_os = "linux"))]
pub use lsof::find_listener;
#[cfg(target_os = "linux")]
pub use procfs::find_listener;

/// A listener and two ancestors. A cloud client starts a plugin or ssh, which owns the socket.
const LINEAGE_LENGTH: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Process {
    pub argv: Vec<String>,
    /// Empty where the system does not report the environment.
    pub variables: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn each_method_finds_the_listener_and_its_parent() {
        for address in ["127.0.0.1:0", "[::1]:0"] {
            // A container may have no IPv6 loopback address.
            let Ok(listener) = TcpListener::bind(address) else { continue };
            let port = listener.local_addr().unwrap().port();
            for find in [find_listener, lsof::find_listener] {
                let lineage = find(port, &|_| true).unwrap();
                assert_eq!(lineage[0].argv.join(" "), Vec::from_iter(std::env::args()).join(" "));
                assert!(lineage.len() > 1);
                assert!(find(port, &|program| program == "ssh").unwrap().is_empty());
            }
        }
    }

    #[test]
    fn a_port_with_no_listener_has_no_process() {
        for find in [find_listener, lsof::find_listener] {
            assert!(find(1, &|_| true).unwrap().is_empty());
        }
    }
}
