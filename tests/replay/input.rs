//! Paths, time limits, duplicates and invalid rows.

use serde_json::json;

use crate::harness::CliHarness;
use crate::history::{TIME, format_row, get_verdict_counts, select_fields};

#[test]
fn empty_history_lists_the_searched_directories() {
    let harness = CliHarness::new();
    let output = harness.run(&["replay"]);
    assert_eq!(output.status, Some(0));
    assert!(output.stdout.contains("No tool calls") && output.stdout.contains("~/.codex/sessions"));
    assert_eq!(get_verdict_counts(&harness.read_report(&[])), [0; 4]);
}

#[test]
fn paths_replace_the_default_directories() {
    let harness = CliHarness::new();
    harness.write_history(&["ls"]);
    harness.env.write("saved/deep/a.jsonl", harness.format_shell_rows(&["ssh prod uptime"]));
    harness.env.write("saved/other.txt", harness.format_shell_rows(&["ssh prod reboot"]));
    assert_eq!(get_verdict_counts(&harness.read_report(&["saved", "saved/deep/a.jsonl"])), [1, 0, 0, 0]);
    assert_eq!(get_verdict_counts(&harness.read_report(&["saved/other.txt"])), [0, 1, 0, 0]);
    let output = harness.run(&["replay", "missing.jsonl"]);
    assert!(output.status == Some(2) && output.stderr.contains("cannot read missing.jsonl"));
}

#[test]
fn since_selects_calls_by_their_time() {
    let harness = CliHarness::new();
    let now = humantime::format_rfc3339(std::time::SystemTime::now()).to_string();
    let recent = format_row("a", &now, &harness.env.project, "Bash", json!({"command": "ssh prod uptime"}));
    harness.write_transcript("session", harness.format_shell_rows(&["ssh prod reboot"]) + &recent);
    assert_eq!(get_verdict_counts(&harness.read_report(&["--since", "7d"])), [1, 0, 0, 0]);
    assert_eq!(get_verdict_counts(&harness.read_report(&["--since", "2025-03-04"])), [1, 1, 0, 0]);
}

#[test]
fn resumed_session_is_counted_once_and_reused_counter_ids_twice() {
    let harness = CliHarness::new();
    let rows = harness.format_shell_rows(&["ssh prod reboot", "ssh prod reboot"]);
    let rows = rows + &format_row("call_0", TIME, &harness.env.project, "Bash", json!({"command": "ls"}));
    harness.write_transcript("first", &rows);
    harness.write_transcript("second", rows.replace("05:06", "09:00"));
    let report = harness.read_report(&[]);
    assert_eq!(get_verdict_counts(&report), [0, 2, 0, 2]);
    assert_eq!(report["skipped"]["duplicate_calls"], 2);
}

#[test]
fn invalid_rows_are_counted_and_skipped() {
    let harness = CliHarness::new();
    let valid = harness.format_shell_rows(&["ssh prod reboot"]);
    let content = json!({"file_path": "a", "content": "x".repeat(9 << 20)});
    let oversized = format!(
        r#"{{"type":"assistant","message":{{"content":[{{"type":"tool_use","input":{content}}}]}}}}"#
    );
    let rows: [&[u8]; 10] = [
        b"\xff\xfe\x00",
        &valid.as_bytes()[..valid.len() - 4],
        br#"{"type":"assistant","message":{"content":[{"type":"tool_use","input":{}"#,
        br#"{"level":"info"}"#,
        br#"{"type":"future","calls":[{"type":"tool_use"}]}"#,
        br#"{"type":"assistant","message":{"content":[{"type":"tool_use"}]}}"#,
        b"",
        oversized.as_bytes(),
        &[valid.trim_end().as_bytes(), b"\r"].concat(),
        &valid.as_bytes()[..30],
    ];
    harness.write_transcript("session", rows.join(&b'\n'));
    let report = harness.read_report(&[]);
    assert_eq!(get_verdict_counts(&report), [0, 1, 0, 0]);
    let expected = json!({"malformed_rows": 4, "unknown_rows": 3, "oversized_rows": 1, "duplicate_calls": 0});
    assert_eq!(report["skipped"], expected);
    let text = harness.run(&["replay"]).stdout;
    assert!(
        text.contains("Skipped 4 truncated or malformed rows, 3 unknown rows, 1 oversized row"),
        "{text}"
    );
}

#[test]
fn many_distinct_calls_keep_exact_totals_and_the_worst_ask() {
    let harness = CliHarness::new();
    let writes = Vec::from_iter((0..2500).map(|index| format!("ssh prod touch /srv/file-{index}")));
    let commands =
        ["ssh prod 'psql -c \"DROP DATABASE shop\"'"].into_iter().chain(writes.iter().map(String::as_str));
    harness.write_history(&Vec::from_iter(commands));
    let report = harness.read_report(&[]);
    assert_eq!(get_verdict_counts(&report), [0, 2501, 0, 0]);
    let rules = select_fields(&report["asks"], &["rule"]);
    assert_eq!((&*rules[0], rules.len()), ("sql.drop-database", 1000));
}
