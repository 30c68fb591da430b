use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::{ChildGuard, CliHarness, PROD_READ_COMMAND, PROD_WRITE_COMMAND, assert_contains_all};

fn start_hook(harness: &CliHarness, id: &str, command: &str) -> ChildGuard {
    harness.start_hook(harness.build_command(&["hook"]), id, command)
}

#[test]
fn records_verdicts_privately_and_nothing_for_everyday_work() {
    let harness = CliHarness::new();
    start_hook(&harness, "1", "ls").wait_for_output();
    assert!(!harness.get_state_path("").exists());
    start_hook(&harness, "2", PROD_WRITE_COMMAND).wait_for_output();
    let line = &harness.read_log(&[])[0];
    let expected = json!({"version": 1, "event": "ask", "command": PROD_WRITE_COMMAND, "rule": "prod.write", "environment": "prod"});
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&line[key], value));
    let mode = |name| fs::metadata(harness.get_state_path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(""), mode("log.jsonl")), (0o700, 0o600));
}

#[test]
fn redacts_secrets_in_commands() {
    let harness = CliHarness::new();
    let commands = [
        "PGPASSWORD=canary psql -h db.prod.example.com -c \"UPDATE users SET email = 'canary' WHERE id = 1\"",
        "psql postgres://app:canary@db.prod.example.com/app -c 'DROP TABLE users'",
        "curl -X POST -H 'Authorization: Bearer canary' -u me:canary https://api.prod.example.com/jobs",
    ];
    commands.iter().for_each(|command| drop(start_hook(&harness, "1", command).wait_for_output()));
    let (child, link) = harness.start_approval(&mut harness.build_command(&[
        "run",
        "--reason",
        "with TOKEN=canary",
        PROD_WRITE_COMMAND,
    ]));
    crate::harness::PageClient::new(&link).post_decision("deny");
    child.wait_for_output();
    let log = fs::read_to_string(harness.get_state_path("log.jsonl")).unwrap();
    assert_eq!(log.lines().count(), 5);
    assert!(!log.contains("canary"), "{log}");
}

#[test]
fn redacts_secrets_in_file_and_mcp_calls() {
    let harness = CliHarness::new();
    let calls = [
        ("Write", json!({"file_path": "app.sops.yaml", "content": "plain canary"})),
        ("mcp__db__sql_query", json!({"password": "canary", "query": "INSERT INTO users VALUES ('canary')"})),
        ("mcp__ops__secrets_rotate", json!({"environment": "prod", "new": {"api_token": "canary"}})),
    ];
    for (tool, input) in calls {
        let payload = json!({
            "hook_event_name": "PreToolUse", "cwd": harness.env.project, "tool_name": tool, "tool_input": input,
        });
        ChildGuard::start(&mut harness.build_command(&["hook"]))
            .write_stdin(&payload.to_string())
            .wait_for_output();
    }
    let log = fs::read_to_string(harness.get_state_path("log.jsonl")).unwrap();
    assert!(log.lines().count() == 3 && !log.contains("canary"), "{log}");
}

#[test]
fn concurrent_hooks_log_exactly_once_across_a_rotation() {
    let harness = CliHarness::new();
    start_hook(&harness, "filler", PROD_READ_COMMAND).wait_for_output();
    let line = fs::read_to_string(harness.get_state_path("log.jsonl")).unwrap();
    let fillers = (4 << 20) / line.len() - 20;
    fs::write(harness.get_state_path("log.jsonl"), line.repeat(fillers)).unwrap();

    let mut hooks: Vec<_> = (0..64)
        .map(|n| start_hook(&harness, &format!("call-{n}"), &format!("{PROD_WRITE_COMMAND}-{n}")))
        .collect();
    hooks.iter_mut().for_each(ChildGuard::close_stdin);
    hooks.into_iter().for_each(|hook| assert_contains_all(&hook.wait_for_output().stdout, &["\"ask\""]));

    let [old, new] =
        ["log.1.jsonl", "log.jsonl"].map(|name| fs::read_to_string(harness.get_state_path(name)).unwrap());
    assert!(
        old.contains("call-") && new.contains("call-") && !harness.get_state_path("log.2.jsonl").exists()
    );
    let lines =
        old.lines().chain(new.lines()).skip(fillers).map(|line| serde_json::from_str::<Value>(line).unwrap());
    let commands: Vec<String> = lines.map(|line| line["command"].to_string()).collect();
    assert_eq!((commands.len(), commands.iter().collect::<BTreeSet<_>>().len()), (64, 64));
}

#[test]
fn duplicate_call_is_logged_once() {
    let harness = CliHarness::new();
    let mut hooks = ["same", "same", "same", "other"].map(|id| start_hook(&harness, id, PROD_WRITE_COMMAND));
    hooks.iter_mut().for_each(ChildGuard::close_stdin);
    drop(hooks.map(ChildGuard::wait_for_output));
    assert_eq!(harness.read_events().len(), 2);
    fs::rename(harness.get_state_path("log.jsonl"), harness.get_state_path("log.1.jsonl")).unwrap();
    start_hook(&harness, "same", PROD_WRITE_COMMAND).wait_for_output();
    assert_eq!(harness.read_events().len(), 2);
}

#[test]
fn a_log_that_cannot_be_written_changes_no_verdict() {
    let harness = CliHarness::new();
    let reply = || start_hook(&harness, "1", PROD_WRITE_COMMAND).wait_for_output().stdout;
    let (expected, log) = (reply(), harness.get_state_path("log.jsonl"));
    assert_contains_all(&expected, &["\"ask\""]);
    let locked_file = fs::File::open(&log).unwrap();
    locked_file.lock().unwrap();
    assert_eq!(reply(), expected);
    fs::remove_file(&log).and_then(|()| fs::create_dir(&log)).unwrap();
    assert_eq!(reply(), expected);
    let directory = log.parent().unwrap();
    fs::remove_dir_all(directory).and_then(|()| fs::write(directory, "")).unwrap();
    assert_eq!(reply(), expected);
}

#[test]
fn filters_and_summarizes() {
    let harness = CliHarness::new();
    assert_contains_all(&harness.run(&["log"]).stderr, &["No records"]);
    for (id, command) in [
        ("1", PROD_READ_COMMAND),
        ("2", PROD_WRITE_COMMAND),
        ("3", PROD_WRITE_COMMAND),
        ("4", "psql -c 'DROP TABLE users'"),
    ] {
        start_hook(&harness, id, command).wait_for_output();
    }
    let counts: [(&[&str], usize); 9] = [
        (&["--event", "allow,deny"], 1),
        (&["--rule", "prod"], 3),
        (&["--rule", "prod.write"], 2),
        (&["--env", "prod", "--event", "ask"], 2),
        (&["--grep", "uptime"], 1),
        (&["--source", "run"], 0),
        (&["--since", "1h"], 4),
        (&["--since", "2999-01-01"], 0),
        (&["-n", "1", "--grep", "DROP"], 1),
    ];
    for (filters, count) in counts {
        assert_eq!(harness.read_log(filters).len(), count, "{filters:?}");
    }
    let summary = &harness.read_log(&["--summary"])[0];
    assert_eq!(summary["environments"]["prod"], json!({"allow": 1, "ask": 2}));
    assert_eq!(summary["rules"]["prod.write"], json!({"ask": 2}));
    assert_contains_all(&harness.run(&["log", "--summary"]).stdout, &["rule", "prod.write", "environment"]);

    fs::write(harness.get_state_path("log.1.jsonl"), b"torn \xff\n").unwrap();
    let output = harness.run(&["log"]);
    assert_eq!(output.stdout.lines().count(), 4);
    assert_contains_all(&output.stderr, &["could not be read: 1"]);
}
