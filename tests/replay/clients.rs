//! Each client's transcript holds the same five calls, in its default location.

use std::path::PathBuf;

use serde_json::json;

use crate::harness::CliHarness;
use crate::history::{get_verdict_counts, select_fields};
use crate::support::require_program;

const CODEX_FIXTURE: &str = include_str!("fixtures/codex.jsonl");

fn write_fixture(harness: &CliHarness, path: &str, fixture: &str) -> PathBuf {
    harness
        .env
        .write(format!("../{path}"), fixture.replace("@PROJECT@", harness.env.project.to_str().unwrap()))
}

fn create_opencode_database(harness: &CliHarness, extra_sql: &str) -> PathBuf {
    let script =
        write_fixture(harness, "opencode.sql", &[include_str!("fixtures/opencode.sql"), extra_sql].concat());
    let database = harness.env.write("../.local/share/opencode/opencode.db", "");
    let output =
        harness.env.command("sqlite3").arg(&database).stdin(std::fs::File::open(script).unwrap()).output();
    assert!(output.unwrap().status.success());
    database
}

fn assert_fixture_report(harness: &CliHarness, agent: &str) {
    let report = harness.read_report(&[]);
    assert_eq!(get_verdict_counts(&report), [1, 2, 1, 1], "{report:#}");
    assert_eq!(report["agents"], json!({agent: 5}));
    assert_eq!(report["last_call"], "2025-03-04T05:06:07Z");
    assert!(report["skipped"].as_object().unwrap().values().all(|count| count == 0), "{report:#}");
    let mut rules = select_fields(&report["asks"], &["rule"]);
    rules.sort();
    assert_eq!(rules, ["prod.write", "secrets.vault-write", "sql.drop"]);
    assert_eq!(harness.read_report(&["--since", "2025-03-05"])["calls"], 0);
}

#[test]
fn json_lines_transcripts_are_found_and_decoded() {
    for (agent, path, fixture) in [
        ("claude", ".claude/projects/app/s/subagents/agent-1.jsonl", include_str!("fixtures/claude.jsonl")),
        ("codex", ".codex/sessions/2025/03/04/rollout-s.jsonl", CODEX_FIXTURE),
        ("codex", ".codex/archived_sessions/rollout-s.jsonl", include_str!("fixtures/codex-code-mode.jsonl")),
        ("gemini", ".gemini/tmp/app/chats/session-s.jsonl", include_str!("fixtures/gemini.jsonl")),
        ("copilot", ".copilot/session-state/s/events.jsonl", include_str!("fixtures/copilot.jsonl")),
    ] {
        let mut harness = CliHarness::new();
        write_fixture(&harness, path, fixture);
        write_fixture(&harness, ".gemini/tmp/app/.project_root", "@PROJECT@");
        // The vault's relative path resolves only in the directory that the transcript names.
        harness.env.project = harness.env.home.clone();
        assert_fixture_report(&harness, agent);
    }
}

#[test]
fn directory_variable_moves_the_transcripts() {
    let mut harness = CliHarness::new();
    write_fixture(&harness, "moved/sessions/rollout-s.jsonl", CODEX_FIXTURE);
    harness.env.variables.insert("CODEX_HOME".into(), format!("{}/moved", harness.env.home.display()));
    assert_fixture_report(&harness, "codex");
}

#[test]
fn compressed_rollout_is_decoded() {
    if require_program("zstd") {
        let harness = CliHarness::new();
        let path = write_fixture(&harness, ".codex/sessions/rollout-s.jsonl", CODEX_FIXTURE);
        assert!(harness.env.command("zstd").args(["-q", "--rm"]).arg(path).status().unwrap().success());
        assert_fixture_report(&harness, "codex");
    }
}

#[test]
fn opencode_database_is_found_and_decoded() {
    if require_program("sqlite3") {
        let mut harness = CliHarness::new();
        create_opencode_database(&harness, "");
        harness.env.project = harness.env.home.clone();
        assert_fixture_report(&harness, "opencode");
    }
}

#[test]
fn malformed_opencode_part_is_counted() {
    if require_program("sqlite3") {
        let harness = CliHarness::new();
        create_opencode_database(&harness, r#"INSERT INTO part VALUES ('s', 0, '{"type":"tool","to');"#);
        let report = harness.read_report(&[]);
        assert_eq!([&report["calls"], &report["skipped"]["malformed_rows"]], [5, 1]);
    }
}

#[test]
fn missing_sqlite3_is_reported_and_other_transcripts_are_replayed() {
    let mut harness = CliHarness::new();
    let database = harness.env.write("../.local/share/opencode/opencode.db", "SQLite format 3\0");
    harness.write_history(&["ssh prod uptime"]);
    harness.env.variables.insert("PATH".into(), "/nonexistent".into());
    let message = "opencode.db: it needs the program `sqlite3`, which is not on PATH";
    let output = harness.run(&["replay"]);
    assert!(
        output.stderr.contains(message) && output.stdout.contains("Replayed 1 call"),
        "{}",
        output.stderr
    );
    let output = harness.run(&["replay", database.to_str().unwrap()]);
    assert!(output.stderr.contains(message) && output.status == Some(2), "{}", output.stderr);
}
