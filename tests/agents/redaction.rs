//! Credentials in the output of shell and MCP tools.

use serde_json::{Value, json};

use crate::completed_calls::{AGENT_NAMES, AgentCall, send_payload};
use crate::sandbox::Sandbox;

const READ_COMMAND: &str = "ssh prod journalctl -u api -n 50";
const MARKER: &str = "[tagout:redacted:github-token]";

fn build_token() -> String {
    ["gh", "p_", "q7R8a1B2c3D4e5F6g7", "H8i9J0k1L2m3N4o5P6"].concat()
}

fn build_output() -> String {
    format!("started\npush with {} failed\nstopped", build_token())
}

fn is_redacted(reply: &Value) -> bool {
    let reply = reply.to_string();
    assert!(!reply.contains(&build_token()), "{reply}");
    reply.contains(MARKER)
}

#[test]
fn each_agent_gets_the_replacement_in_its_own_format() {
    let sandbox = Sandbox::new();
    let expected = build_output().replace(&build_token(), MARKER);
    for (agent, is_mcp, pointer) in [
        ("claude", false, "/hookSpecificOutput/updatedToolOutput/stdout"),
        ("claude", true, "/hookSpecificOutput/updatedToolOutput/0/text"),
        ("codex", false, "/reason"),
        ("codex", true, "/reason"),
        ("gemini", false, "/reason"),
        ("gemini", true, "/reason"),
        ("copilot", false, "/modifiedResult/textResultForLlm"),
        ("copilot", true, "/modifiedResult/textResultForLlm"),
        ("opencode", false, "/hookSpecificOutput/updatedToolOutput/output"),
        ("opencode", true, "/hookSpecificOutput/updatedToolOutput/content/0/text"),
        ("cursor", true, "/updated_mcp_tool_output/content/0/text"),
    ] {
        let call = AgentCall { is_mcp, ..AgentCall::new(agent, READ_COMMAND) };
        let reply = call.send_result(&sandbox, &build_output(), 0);
        let replacement = reply.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        assert!(is_redacted(&reply) && replacement.contains(&expected), "{agent}: {reply}");
        let expected_decision = match agent {
            "codex" => json!("block"),
            "gemini" => json!("deny"),
            _ => Value::Null,
        };
        assert_eq!(reply["decision"], expected_decision);
    }
}

#[test]
fn output_without_credentials_gets_no_reply_and_creates_no_state() {
    let sandbox = Sandbox::new();
    let output = format!("commit 9f2c4e1a7b3d5f60819a2b3c4d5e6f708192a3b4\nTOKEN=ghp_{}", "x".repeat(36));
    for agent in AGENT_NAMES {
        let call = AgentCall::new(agent, "git log");
        let expected = if agent == "cursor" { json!({}) } else { Value::Null };
        assert_eq!(call.send_start(&sandbox), expected);
        assert_eq!(call.send_result(&sandbox, &output, 0), expected);
    }
    assert!(!sandbox.home.join(".local").exists());
}

#[test]
fn the_user_is_told_when_the_output_cannot_be_replaced() {
    let sandbox = Sandbox::new();
    for (agent, status) in [("claude", 1), ("vscode", 0)] {
        let reply = AgentCall::new(agent, READ_COMMAND).send_result(&sandbox, &build_output(), status);
        assert!(!is_redacted(&reply));
        assert!(reply["systemMessage"].as_str().unwrap().contains("can read 1 credential (github-token)"));
    }
}

#[test]
fn an_approved_disclosure_is_not_redacted_even_by_a_second_hook() {
    for agent in ["claude", "gemini"] {
        let sandbox = Sandbox::new();
        let call = AgentCall::new(agent, "ssh prod cat /srv/app/.env");
        assert!(call.send_start(&sandbox).to_string().contains("[secrets."));
        for _ in 0..2 {
            assert_eq!(call.send_result(&sandbox, &build_output(), 0), Value::Null);
        }
        let other_session = AgentCall { session_id: "session-2", ..call };
        assert!(is_redacted(&other_session.send_result(&sandbox, &build_output(), 0)));
    }
}

#[test]
fn the_approval_of_a_change_does_not_cover_its_output() {
    let sandbox = Sandbox::new();
    let call = AgentCall::new("claude", "ssh prod ./deploy");
    assert_eq!(call.send_start(&sandbox)["hookSpecificOutput"]["permissionDecision"], "ask");
    assert!(is_redacted(&call.send_result(&sandbox, &build_output(), 0)));
}

#[test]
fn a_file_that_got_its_credential_during_the_call_is_redacted() {
    let sandbox = Sandbox::new();
    sandbox.write("app/.env.local", "PORT=3000\n");
    let call = AgentCall::new("claude", "pull-settings && cat .env.local");
    assert_eq!(call.send_start(&sandbox), Value::Null);
    sandbox.write("app/.env.local", &format!("FORGE={}\n", build_token()));
    assert!(is_redacted(&call.send_result(&sandbox, &build_output(), 0)));
}

#[test]
fn only_the_credential_that_the_call_contains_is_kept() {
    let (sandbox, command) = (Sandbox::new(), format!("echo {}", build_token()));
    let call = AgentCall::new("claude", &command);
    assert_eq!(call.send_result(&sandbox, &build_output(), 0), Value::Null);
    let reply =
        call.send_result(&sandbox, &format!("{} {}", build_token(), build_token().replace('7', "9")), 0);
    assert_eq!(
        reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"],
        format!("{} {MARKER}", build_token())
    );
}

#[test]
fn standard_error_and_structured_values_are_redacted_and_other_fields_are_kept() {
    let key = ["q7R8a1B2c3D4e5F6g7H8", "i9J0k1L2m3N4o5P6/r+S"].concat();
    let mut payload = AgentCall::new("claude", READ_COMMAND).build_payload(Some(("", 0)));
    payload["tool_response"] =
        json!({"stderr": build_token(), "rows": [{"SecretAccessKey": key, "id": 7}], "isImage": false});
    assert_eq!(
        send_payload(&Sandbox::new(), &payload)["hookSpecificOutput"]["updatedToolOutput"],
        json!({"stderr": MARKER, "rows": [{"SecretAccessKey": "[tagout:redacted:aws-secret-key]", "id": 7}], "isImage": false})
    );
}

#[test]
fn background_output_is_redacted_and_a_file_read_is_not() {
    for (tool, expected) in [("read_bash", true), ("Read", false)] {
        let mut payload = AgentCall::new("copilot", "").build_payload(Some((&build_output(), 0)));
        (payload["tool_name"], payload["tool_input"]) = (json!(tool), json!({"path": "a.txt"}));
        assert_eq!(is_redacted(&send_payload(&Sandbox::new(), &payload)), expected, "{tool}");
    }
}

#[test]
fn only_a_trusted_config_turns_redaction_off() {
    for (file, text, expected) in [
        (".config/tagout/config.toml", "secrets.redact_output = false", false),
        (".config/tagout/config.toml", "mode = \"off\"", false),
        (".config/tagout/config.toml", "mode = \"warn\"", false),
        (".config/tagout/config.toml", "mode = ", true),
        ("app/.tagout.toml", "secrets.redact_output = false", true),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, text);
        let reply = AgentCall::new("claude", READ_COMMAND).send_result(&sandbox, &build_output(), 0);
        assert_eq!(is_redacted(&reply), expected, "{file}: {text}");
    }
}

#[test]
fn only_the_passwords_of_guarded_targets_are_redacted() {
    let (sandbox, password) = (Sandbox::new(), ["Zq7", "CanaryX9w2Lk"].concat());
    sandbox.write("app/.env", &format!("DB_HOST=db.prod.example.com\nDB_PASSWORD={password}\n"));
    for (command, output, expected_secret) in [
        (READ_COMMAND, format!("login with {password} failed"), Some(password.as_str())),
        ("make", "dial postgres://app:Other9Canary@db.prod.example.com/app".into(), Some("Other9Canary")),
        ("make", "dial postgres://app:Other9Canary@localhost/app".into(), None),
        ("make", "prod_password = read_password()".into(), None),
    ] {
        let call = AgentCall::new("claude", command);
        call.send_start(&sandbox);
        let reply = call.send_result(&sandbox, &output, 0);
        let expected = expected_secret.map(|secret| output.replace(secret, "[tagout:redacted:password]"));
        assert_eq!(reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"], json!(expected), "{output}");
    }
}
