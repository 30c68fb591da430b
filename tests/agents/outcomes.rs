//! What the log says about a call after its verdict.

use std::fs;

use serde_json::{Value, json};

use crate::completed_calls::{AGENT_NAMES, AgentCall, send_payload};
use crate::sandbox::{PROD_WRITE_COMMAND, Sandbox};

fn read_log(sandbox: &Sandbox, filters: &str) -> Vec<Value> {
    let output = sandbox.run_successfully(format!("log --json {filters}").trim_end());
    output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Returns each event, followed by its exit status if it has one.
fn read_events(sandbox: &Sandbox) -> Vec<String> {
    let format_event = |entry: &Value| {
        let status = entry["exit_status"].as_i64().map(|status| format!(" {status}"));
        format!("{}{}", entry["event"].as_str().unwrap(), status.unwrap_or_default())
    };
    read_log(sandbox, "").iter().map(format_event).collect()
}

#[test]
fn each_agent_reports_success_and_failure() {
    for agent in AGENT_NAMES {
        let sandbox = Sandbox::new();
        for (id, status) in [("1", 0), ("2", 7)] {
            let call = AgentCall { id, ..AgentCall::new(agent, "ssh prod uptime && make") };
            call.send_start(&sandbox);
            call.send_result(&sandbox, "Exit Code: 3\ndone", status);
        }
        let expected = match agent {
            "codex" | "vscode" => ["no-opinion", "ran", "no-opinion", "ran"],
            _ => ["no-opinion", "ran 0", "no-opinion", "failed 7"],
        };
        assert_eq!(read_events(&sandbox), expected, "{agent}");
        assert!(read_log(&sandbox, "").iter().all(|entry| entry["session_id"] == "session-1"), "{agent}");
    }
}

#[test]
fn an_approved_ask_is_followed_by_one_record_and_a_refused_one_by_none() {
    let sandbox = Sandbox::new();
    let [refused, approved] =
        ["1", "2"].map(|id| AgentCall { id, ..AgentCall::new("claude", PROD_WRITE_COMMAND) });
    // The hook is registered twice.
    for call in [refused, refused, approved, approved] {
        call.send_start(&sandbox);
    }
    for call in [approved, approved, AgentCall { id: "3", ..AgentCall::new("claude", "ls") }] {
        call.send_result(&sandbox, "", 0);
    }
    assert_eq!(read_events(&sandbox), ["ask", "ask", "ran 0"]);
    let entries = read_log(&sandbox, "");
    for field in ["call_id", "command", "cwd", "rule", "target", "environment", "user", "machine"] {
        assert!(entries[2][field].is_string() && entries[2][field] == entries[1][field], "{field}");
    }
}

#[test]
fn a_call_that_has_not_exited_has_no_exit_status() {
    for (response, expected) in [
        (json!({"stdout": "", "backgroundTaskId": "b1"}), "ran"),
        (json!({"stdout": "", "returnCodeInterpretation": "No matches found"}), "ran"),
        (json!({"stdout": "", "interrupted": true}), "failed"),
    ] {
        let (sandbox, call) = (Sandbox::new(), AgentCall::new("claude", PROD_WRITE_COMMAND));
        call.send_start(&sandbox);
        let mut payload = call.build_payload(Some(("", 0)));
        payload["tool_response"] = response;
        send_payload(&sandbox, &payload);
        assert_eq!(read_events(&sandbox), ["ask", expected]);
    }
}

#[test]
fn a_call_that_cursor_denied_did_not_fail() {
    let (sandbox, call) = (Sandbox::new(), AgentCall::new("cursor", "ssh prod uptime"));
    call.send_start(&sandbox);
    let mut payload = call.build_payload(None);
    payload["hook_event_name"] = json!("postToolUseFailure");
    for (failure_type, expected_count) in [("permission_denied", 0), ("timeout", 1)] {
        payload["failure_type"] = json!(failure_type);
        send_payload(&sandbox, &payload);
        assert_eq!(read_log(&sandbox, "--event failed").len(), expected_count);
    }
}

#[test]
fn no_opinion_is_logged_only_on_a_guarded_target() {
    let sandbox = Sandbox::new();
    for text in ["ssh devbox uptime", "ssh prod uptime && make"] {
        assert_eq!(AgentCall::new("claude", text).send_start(&sandbox), Value::Null);
    }
    let [entry] = &read_log(&sandbox, "--event no-opinion --env prod")[..] else {
        panic!("expected one entry")
    };
    assert_eq!((&entry["target"], &entry["rule"]), (&json!("prod"), &Value::Null));
    assert_eq!(read_events(&sandbox).len(), 1);
}

#[test]
fn filters_by_user_machine_and_session() {
    let sandbox = Sandbox::new();
    for session_id in ["aaa-1", "bbb-1"] {
        AgentCall { session_id, ..AgentCall::new("claude", PROD_WRITE_COMMAND) }.send_start(&sandbox);
    }
    let machine = format!("--machine {}", read_log(&sandbox, "")[0]["machine"].as_str().unwrap());
    for (filters, expected_count) in [
        ("--user ada", 2),
        ("--user bob", 0),
        (&machine, 2),
        ("--machine other.example.com", 0),
        ("--session aaa", 1),
    ] {
        assert_eq!(read_log(&sandbox, filters).len(), expected_count, "{filters}");
    }
}

#[test]
fn the_summary_lists_the_most_frequent_ask_first() {
    let sandbox = Sandbox::new();
    for (id, text) in [
        ("1", "ssh prod reboot"),
        ("2", "ssh prod touch a"),
        ("3", "ssh prod touch a"),
        ("4", "ssh prod uptime"),
    ] {
        AgentCall { id, ..AgentCall::new("claude", text) }.send_start(&sandbox);
    }
    AgentCall { id: "3", ..AgentCall::new("claude", "ssh prod touch a") }.send_result(&sandbox, "", 0);
    assert_eq!(
        read_log(&sandbox, "--summary")[0]["commands"],
        json!({"ssh prod reboot": {"ask": 1}, "ssh prod touch a": {"ask": 2, "ran": 1}})
    );
    let table = sandbox.run_successfully("log --summary");
    assert!(table.find("touch a").unwrap() < table.find("reboot").unwrap(), "{table}");
}

#[test]
fn an_outcome_is_logged_after_a_rotation() {
    let (sandbox, call) = (Sandbox::new(), AgentCall::new("claude", PROD_WRITE_COMMAND));
    call.send_start(&sandbox);
    let state_directory = sandbox.home.join(".local/state/tagout");
    fs::rename(state_directory.join("log.jsonl"), state_directory.join("log.1.jsonl")).unwrap();
    AgentCall { id: "2", ..AgentCall::new("claude", "ssh prod 'systemctl restart worker'") }
        .send_start(&sandbox);
    call.send_result(&sandbox, "", 0);
    assert_eq!(read_log(&sandbox, "--event ran")[0]["command"], PROD_WRITE_COMMAND);
}

#[test]
fn a_full_bucket_evicts_one_call() {
    let sandbox = Sandbox::new();
    let build_payload = |id: &str, result| {
        AgentCall { id, ..AgentCall::new("claude", PROD_WRITE_COMMAND) }.build_payload(result)
    };
    // The table has 128 buckets of 8 slots.
    let is_in_first_bucket = |id: &String| {
        let payload = build_payload(id, None).to_string();
        tagout::agent::Payload::parse(&payload, None).unwrap().hash_call().is_multiple_of(128)
    };
    let ids = Vec::from_iter((0_u32..).map(|id| id.to_string()).filter(is_in_first_bucket).take(9));
    for result in [None, Some(("", 0))] {
        ids.iter().for_each(|id| drop(send_payload(&sandbox, &build_payload(id, result))));
    }
    let entries = read_log(&sandbox, "--event ran");
    assert_eq!((entries.len(), &entries[7]["call_id"]), (8, &json!(format!("session-1/{}", ids[8]))));
}
