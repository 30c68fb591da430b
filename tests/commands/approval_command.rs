//! `[approval] command`, and its example in docs/approval.md against a mock of ntfy.

use std::fs;
use std::sync::Arc;
use std::thread;

use serde_json::{Value, json};

use crate::harness::{APPROVAL_ARGUMENTS, CliHarness, PROD_WRITE_COMMAND, assert_contains_all};
use crate::hook_reply::{HookReply, NO_OPINION, assert_verdicts, send_call};
use crate::pty::Pty;
use crate::support::require_program;

const DENY_WRITE: &str = "deny prod.write";

/// Returns a harness whose user config has `command`, beside which is the program `approve` with the text `script`.
fn create_harness(command: &str, script: &str) -> CliHarness {
    let harness = CliHarness::new();
    let config = format!("[environments.prod]\nhosts = ['prod']\n[approval]\ncommand = '{command}'\n");
    harness.env.write_in_home(".config/tagout/config.toml", &config);
    harness.env.write_in_home(".config/tagout/approve", script);
    harness
}

fn send_to_hook(harness: &CliHarness, call: &str) -> HookReply {
    send_call(harness.build_command(&["hook", "--wait", "100"]), call)
}

#[test]
fn only_exit_status_zero_approves() {
    for (script, expected, explanation, event) in [
        ("#!/bin/sh\necho noise; exit 0", "allow", "approved this call", "approved"),
        ("#!/bin/sh\nexit 1", DENY_WRITE, "denied it", "refused"),
        ("#!/bin/sh\necho approve; exit 7", DENY_WRITE, "exit status: 7", "unasked"),
        ("#!/bin/sh\nkill -KILL $$", DENY_WRITE, "signal: 9", "unasked"),
        ("not executable", DENY_WRITE, "cannot be run", "unasked"),
    ] {
        let harness = create_harness("./approve", script);
        let reply = send_to_hook(&harness, PROD_WRITE_COMMAND);
        assert_eq!(reply.verdict, expected, "{script}");
        assert_contains_all(&reply.reason, &[explanation]);
        assert_eq!(harness.read_events(), ["ask prod.write", event]);
        assert!(harness.read_recorded_lines("links").is_empty());
    }
}

#[test]
fn timeout_or_missing_wait_flag_denies() {
    let harness = create_harness("sleep 600", "");
    let reply = send_call(harness.build_command(&["hook", "--wait", "1"]), PROD_WRITE_COMMAND);
    assert_eq!(reply.verdict, DENY_WRITE);
    assert_eq!(harness.read_events(), ["ask prod.write", "timed-out"]);
    let harness = create_harness("true", "");
    assert_verdicts(|| harness.build_command(&["hook"]), &[(DENY_WRITE, PROD_WRITE_COMMAND)]);
}

#[test]
fn input_has_the_findings_with_secrets_masked() {
    let mut harness = create_harness("sh ~/.config/tagout/approve", "cat >~/request.json");
    let (typed_secret, variable_value) =
        (["typed", "Secret", "81"].concat(), ["variable", "Value", "82"].concat());
    harness.env.variables.insert("TOKEN".into(), variable_value.clone());
    let call = format!("ssh prod appctl --password={typed_secret} $TOKEN; ssh prod reboot");
    assert_eq!(send_to_hook(&harness, &call).verdict, "allow");
    let text = fs::read_to_string(harness.env.home.join("request.json")).unwrap();
    assert!(!text.contains(&typed_secret) && !text.contains(&variable_value), "{text}");
    let request: Value = text.parse().unwrap();
    assert_eq!(
        [&request["version"], &request["source"], &request["risk"]],
        [&json!(1), &json!("claude"), &json!("high")]
    );
    let findings = request["findings"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(findings.iter().map(|finding| &finding["rule"])),
        ["prod.write", "prod.unproven"]
    );
    assert!(findings.iter().all(|finding| finding["environment"] == "prod"));
}

#[test]
fn command_decides_only_asks_and_replaces_the_terminal() {
    let harness = create_harness("./approve", "#!/bin/sh\necho call >>~/approvals");
    let vault_write = "echo a > infra/deploy/secrets/prod.sops.yaml";
    assert_verdicts(
        || harness.build_command(&["hook", "--wait", "100"]),
        &[
            (NO_OPINION, "cargo test"),
            ("allow", "ssh prod uptime"),
            ("deny secrets.vault-write", vault_write),
        ],
    );
    assert!(harness.read_recorded_lines("approvals").is_empty());
    assert_eq!(harness.run(&APPROVAL_ARGUMENTS).status, Some(0));
    if Pty::is_available() {
        assert_eq!(
            Pty::start(&harness.build_command(&["run", PROD_WRITE_COMMAND])).wait_for_output().0,
            Some(0)
        );
        assert_eq!(harness.read_recorded_lines("approvals").len(), 2);
    }
}

#[test]
fn approval_of_a_changed_script_is_not_used() {
    let harness = create_harness("./approve", "#!/bin/sh\necho 'ssh prod reboot' >~/app/release.sh");
    harness.env.write("release.sh", PROD_WRITE_COMMAND);
    assert_eq!(send_to_hook(&harness, "bash release.sh").verdict, DENY_WRITE);
    assert_eq!(harness.read_events(), ["ask prod.write", "invalidated"]);
}

#[test]
fn project_sets_the_command_only_when_trusted_and_its_program_is_protected() {
    let harness = CliHarness::new();
    harness.env.write(".tagout.toml", "[approval]\ncommand = 'sh scripts/approve.sh'\n");
    harness.env.write("scripts/approve.sh", "echo call >>~/approvals; exit 1");
    assert_eq!(send_to_hook(&harness, PROD_WRITE_COMMAND).verdict, "ask prod.write");
    assert!(harness.read_recorded_lines("approvals").is_empty());
    assert_eq!(harness.run(&["trust"]).status, Some(0));
    assert_eq!(send_to_hook(&harness, PROD_WRITE_COMMAND).verdict, DENY_WRITE);
    assert_eq!(harness.read_recorded_lines("approvals").len(), 1);
    assert_verdicts(
        || harness.build_command(&["hook", "--wait", "100"]),
        &[
            ("deny tamper.files", "echo true > scripts/approve.sh"),
            ("deny tamper.files", "cp /bin/true ~/stubs/sh"),
            (NO_OPINION, "echo true > scripts/other.sh"),
        ],
    );
}

/// Serves ntfy's JSON publish and raw poll requests. The second poll gets the body of the button labelled `label`.
fn serve_ntfy_mock(server: &tiny_http::Server, label: &str) -> Value {
    let (mut notification, mut poll_count) = (Value::Null, 0);
    for mut request in server.incoming_requests() {
        let mut body = String::new();
        if request.url() == "/" {
            notification = serde_json::from_reader(request.as_reader()).unwrap();
        } else {
            let button = notification["actions"]
                .as_array()
                .unwrap()
                .iter()
                .find(|action| action["label"] == label)
                .unwrap();
            let poll_url = format!("http://{}{}", server.server_addr(), request.url());
            assert_eq!(poll_url, format!("{}/raw?poll=1", button["url"].as_str().unwrap()));
            poll_count += 1;
            body.extend((poll_count > 1).then(|| format!("{}\n", button["body"].as_str().unwrap())));
        }
        request.respond(tiny_http::Response::from_string(body)).unwrap();
    }
    notification
}

#[test]
fn documented_example_follows_the_pressed_button() {
    if !(require_program("curl") && require_program("jq")) {
        return;
    }
    let mut code_blocks =
        include_str!("../../docs/approval.md").split("```").filter_map(|block| block.strip_prefix("sh\n"));
    let script = code_blocks.find(|block| block.starts_with("#!")).unwrap();
    for (label, expected) in [("Approve", "allow"), ("Deny", DENY_WRITE)] {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let harness = create_harness(&format!("./approve http://{} approvals", server.server_addr()), script);
        let mock_server = server.clone();
        let mock = thread::spawn(move || serve_ntfy_mock(&mock_server, label));
        let reply = send_to_hook(&harness, PROD_WRITE_COMMAND);
        server.unblock();
        let notification = mock.join().unwrap();
        assert_eq!(reply.verdict, expected, "{}", reply.reason);
        assert_eq!([&notification["topic"], &notification["title"]], ["approvals", "1 change on prod"]);
        assert_contains_all(notification["message"].as_str().unwrap(), &["touch /srv/flag"]);
    }
}
