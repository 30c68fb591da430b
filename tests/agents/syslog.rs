//! `[log] syslog`, against a socket of the test's own that is /dev/log in a private mount namespace.
#![cfg(target_os = "linux")]

use std::os::unix::net::{UnixDatagram, UnixListener};
use std::process::Command;

use serde_json::Value;

use crate::completed_calls::AgentCall;
use crate::sandbox::{PROD_WRITE_COMMAND, Sandbox, TAGOUT, parse_verdict, run_hook};
use crate::support::require_program;

const USER_CONFIG: &str = ".config/tagout/config.toml";

/// Returns a sandbox whose `dev` directory becomes /dev, or `None` if namespaces are not available.
fn create_sandbox(config_file: &str) -> Option<Sandbox> {
    let sandbox = Sandbox::new();
    sandbox.write(config_file, "[log]\nsyslog = true\n");
    sandbox.write("dev/null", "");
    (require_program("unshare") && require_program("mount")).then_some(sandbox)
}

/// tagout starts only if the mount has succeeded.
fn build_isolated_command(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let [unshare, mount] = ["unshare", "mount"].map(|program| which::which(program).unwrap());
    let mut command = sandbox.build_command(unshare.to_str().unwrap());
    command.args([
        "--map-root-user",
        "--mount",
        "/bin/sh",
        "-c",
        r#""$0" --bind "$HOME/dev" /dev && exec "$@""#,
    ]);
    command.arg(mount).arg(TAGOUT).args(arguments);
    command
}

fn send_payload(sandbox: &Sandbox, payload: &Value) -> String {
    run_hook(&mut build_isolated_command(sandbox, &["hook"]), payload.to_string())
}

fn bind_socket(sandbox: &Sandbox) -> UnixDatagram {
    let socket = UnixDatagram::bind(sandbox.home.join("dev/log")).unwrap();
    socket.set_nonblocking(true).unwrap();
    socket
}

fn receive_messages(socket: &UnixDatagram) -> Vec<String> {
    let mut buffer = [0; 1 << 14];
    let receive =
        || socket.recv(&mut buffer).ok().map(|length| String::from_utf8_lossy(&buffer[..length]).into());
    std::iter::from_fn(receive).collect()
}

#[test]
fn each_record_is_sent_once_as_it_is_logged() {
    let Some(sandbox) = create_sandbox(USER_CONFIG) else { return };
    let socket = bind_socket(&sandbox);
    let call = AgentCall::new("claude", "ssh prod TOKEN=canary ./deploy");
    for result in [None, None, Some(("", 0))] {
        send_payload(&sandbox, &call.build_payload(result));
    }
    send_payload(&sandbox, &AgentCall::new("claude", "ls").build_payload(None));
    let (messages, log) = (receive_messages(&socket), sandbox.read(".local/state/tagout/log.jsonl").unwrap());
    assert_eq!(messages.len(), 2, "{messages:?}");
    for ((message, line), priority) in messages.iter().zip(log.lines()).zip(["<85>", "<86>"]) {
        let (header, json) = message.split_once("]: ").unwrap();
        assert!(
            header.starts_with(&format!("{priority}tagout[")) && json == line && !json.contains("canary"),
            "{message}"
        );
    }
}

#[test]
fn a_record_is_sent_when_the_file_cannot_be_written() {
    let Some(sandbox) = create_sandbox(USER_CONFIG) else { return };
    let socket = bind_socket(&sandbox);
    sandbox.write(".local/state/tagout", "");
    send_payload(&sandbox, &AgentCall::new("claude", PROD_WRITE_COMMAND).build_payload(None));
    assert_eq!(receive_messages(&socket).len(), 1);
}

#[test]
fn an_untrusted_project_cannot_turn_it_on() {
    let Some(sandbox) = create_sandbox("app/.tagout.toml") else { return };
    let socket = bind_socket(&sandbox);
    send_payload(&sandbox, &AgentCall::new("claude", PROD_WRITE_COMMAND).build_payload(None));
    assert_eq!(receive_messages(&socket), [""; 0]);
}

#[test]
fn a_stream_socket_gets_one_line() {
    let Some(sandbox) = create_sandbox(USER_CONFIG) else { return };
    let listener = UnixListener::bind(sandbox.home.join("dev/log")).unwrap();
    listener.set_nonblocking(true).unwrap();
    send_payload(&sandbox, &AgentCall::new("claude", PROD_WRITE_COMMAND).build_payload(None));
    let message = std::io::read_to_string(listener.accept().unwrap().0).unwrap();
    assert!(message.starts_with("<85>tagout[") && message.ends_with("}\n"), "{message}");
}

#[test]
fn a_missing_or_full_socket_changes_no_verdict() {
    let Some(sandbox) = create_sandbox(USER_CONFIG) else { return };
    let get_verdict = |id| {
        let call = AgentCall { id, ..AgentCall::new("claude", PROD_WRITE_COMMAND) };
        parse_verdict(&send_payload(&sandbox, &call.build_payload(None)))
    };
    assert_eq!(get_verdict("1"), "ask prod.write");
    let _socket = bind_socket(&sandbox);
    // A new sender each time, because a sender's own buffer can fill before the receiver's queue.
    let send_filler = || {
        let sender = UnixDatagram::unbound()?;
        sender.set_nonblocking(true)?;
        sender.send_to(b"filler", sandbox.home.join("dev/log"))
    };
    while send_filler().is_ok() {}
    assert_eq!(get_verdict("2"), "ask prod.write");
}
