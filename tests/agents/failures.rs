//! Invalid payloads and a faulty environment.

use std::fs;

use tagout::util::limits::MAX_PAYLOAD_BYTES;

use crate::sandbox::{PROD_WRITE_COMMAND, Sandbox, TAGOUT, build_bash_payload, parse_verdict, run_hook};

#[test]
fn payload_without_a_tool_call_gets_no_opinion() {
    let sandbox = Sandbox::new();
    let other_event = build_bash_payload(PROD_WRITE_COMMAND).replace("PreToolUse", "SessionStart");
    let no_input = r#"{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": 7}"#;
    for payload in ["", "words", "[]", "{}", "{\"tool_name\": ", &other_event, no_input] {
        assert_eq!(run_hook(&mut sandbox.build_hook_command(), payload), "", "{payload}");
    }
}

#[test]
fn malformed_json_does_not_hide_a_write() {
    let sandbox = Sandbox::new();
    let call = |tool: &str, input: &str| {
        format!(r#"{{"hook_event_name": "PreToolUse", "tool_name": "{tool}", "tool_input": {{{input}}}}}"#)
            .into_bytes()
    };
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let payloads = [
        call("Bash", r#""command": "ssh prod reboot # \ud800", "\udc00": 1e999"#),
        call("Bash", r#""command": "ls", "comm\u0061nd": "ssh prod reboot""#),
        call("Bash", &format!(r#""extra": {deep}, "command": "ssh prod reboot""#)),
        call("mcp__db__query", r#""env": "prod", "sql": "DELETE FROM t -- \ud800", "n": 1e999"#),
        call("mcp__db__query", &format!(r#""extra": {deep}"#)),
        call("Write", r#""file_path": "a.sops.yaml", "content": "\ud800""#),
        ["\u{FEFF}", &build_bash_payload(PROD_WRITE_COMMAND), "\r\n"].concat().into_bytes(),
        build_bash_payload("ssh prod reboot # ?")
            .bytes()
            .map(|byte| if byte == b'?' { 0xFF } else { byte })
            .collect(),
    ];
    for (index, payload) in payloads.iter().enumerate() {
        let expected = match index {
            3 => "ask sql.delete-all",
            4 => "ask guard.limit",
            5 => "deny secrets.vault-write",
            _ => "ask prod.write",
        };
        assert_eq!(
            parse_verdict(&run_hook(&mut sandbox.build_hook_command(), payload)),
            expected,
            "payload {index}"
        );
    }
}

#[test]
fn oversized_payload_is_blocked_in_the_agents_reply_format() {
    let sandbox = Sandbox::new();
    for (start, expected) in
        [(r#""hook_event_name": "PreToolUse""#, "ask guard.limit"), (r#""turn_id": "1""#, "deny guard.limit")]
    {
        let reply = run_hook(
            &mut sandbox.build_hook_command(),
            format!("{{{start}, !{}", " ".repeat(MAX_PAYLOAD_BYTES + (1 << 20))),
        );
        assert!(parse_verdict(&reply) == expected && reply.contains("64 MiB"), "{reply}");
    }
    assert_eq!(sandbox.read(".local/state/tagout/log.jsonl").unwrap().matches("64 MiB").count(), 2);
}

#[test]
fn a_bad_flag_is_reported_and_the_call_is_still_judged() {
    let reply = run_hook(
        Sandbox::new().build_hook_command().args(["--agent", "nobody", "--later"]),
        build_bash_payload(PROD_WRITE_COMMAND),
    );
    assert!(
        parse_verdict(&reply) == "ask prod.write"
            && reply.contains("--agent nobody")
            && reply.contains("--later"),
        "{reply}"
    );
}

#[test]
fn faulty_environment_changes_no_verdict() {
    // A file size limit of zero fails every file write, like a full disk. A regular file at the state
    // directory's path simulates a read-only home directory, even for root.
    let setup_scripts = [
        "unset HOME",
        "HOME=/dev/null/home",
        ": > ~/.local",
        "trap '' XFSZ; ulimit -f 0",
        "cd gone; /bin/rmdir ../gone",
        "exec 2>&-",
    ];
    for setup_script in setup_scripts {
        for (command, expected) in
            [("ssh prod uptime", "allow"), (PROD_WRITE_COMMAND, "ask prod.write"), ("ls", "none")]
        {
            let sandbox = Sandbox::new();
            fs::create_dir(sandbox.project.join("gone")).unwrap();
            let script = format!("{setup_script}; exec \"$0\" hook");
            let reply = run_hook(
                sandbox.build_command("/bin/sh").args(["-c", &script, TAGOUT]),
                build_bash_payload(command),
            );
            assert_eq!(parse_verdict(&reply), expected, "{setup_script}: {reply}");
        }
    }
}

#[test]
fn a_closed_output_still_exits_0_and_logs() {
    let sandbox = Sandbox::new();
    sandbox.write("payload", &build_bash_payload(PROD_WRITE_COMMAND));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let payload = fs::File::open(sandbox.home.join("payload")).unwrap();
    assert_eq!(sandbox.build_hook_command().stdin(payload).stdout(writer).status().unwrap().code(), Some(0));
    assert!(sandbox.read(".local/state/tagout/log.jsonl").unwrap().contains("\"ask\""));
}
