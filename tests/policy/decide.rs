//! The rules and the mode apply to a violation that a front end raises.

use tagout::Guard;
use tagout::config::Mode;
use tagout::model::call::{Tool, ToolCall};
use tagout::model::rule::Rule;
use tagout::model::verdict::Decision::{Ask, Deny, NoOpinion};
use tagout::model::verdict::Verdict;

use crate::create_configured_env;
use crate::support::TestEnv;

fn judge_flagged(env: &TestEnv, mode: Mode, command: &str) -> Verdict {
    let mut config = env.load_config();
    config.mode = mode;
    let call = ToolCall { cwd: env.project.clone(), tool: Tool::Shell(command.into()) };
    Guard::new(env, &config).judge_with_violation(&call, Some(Rule::GUARD_FLAGGED))
}

#[test]
fn a_flagged_call_is_stopped_in_every_mode() {
    let env = TestEnv::new();
    for (mode, expected) in
        [(Mode::Off, Ask), (Mode::Warn, Ask), (Mode::default(), Ask), (Mode::Strict, Deny)]
    {
        for command in ["true", "ssh prod uptime"] {
            let verdict = judge_flagged(&env, mode, command);
            assert_eq!((verdict.decision, verdict.findings.len()), (expected, 1), "{mode:?}: {command}");
            assert_eq!(
                verdict.findings[0].reason,
                "tagout [guard.flagged]: this call was flagged as destructive by its caller."
            );
        }
    }
}

#[test]
fn the_flag_is_listed_but_not_counted_beside_other_findings() {
    let verdict = judge_flagged(&TestEnv::new(), Mode::default(), "ssh prod reboot");
    assert_eq!(verdict.summary(), "1 change on prod");
    assert!(verdict.reason().contains("flagged as destructive"), "{}", verdict.reason());
}

#[test]
fn waived_findings_do_not_displace_the_flag() {
    let verdict = judge_flagged(&TestEnv::new(), Mode::Warn, &"ssh prod touch a\n".repeat(1100));
    assert_eq!((verdict.decision, verdict.findings[0].rule), (Ask, Rule::GUARD_FLAGGED));
    assert!(verdict.notices.is_empty(), "{:?}", verdict.notices);
}

#[test]
fn the_rule_verdict_applies_to_a_flagged_call() {
    for (setting, expected, expected_stdout) in [("off", NoOpinion, "ran\n"), ("deny", Deny, "")] {
        let env = create_configured_env(&format!("[rules]\n'guard.flagged' = '{setting}'"));
        assert_eq!(judge_flagged(&env, Mode::default(), "true").decision, expected);
        let output = env
            .build_tagout_command()
            .args(["run", "--flag-destructive", "--", "echo", "ran"])
            .output()
            .unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), expected_stdout);
    }
}

#[test]
fn an_unreadable_payload_asks_whatever_the_config() {
    let mut env = create_configured_env("[rules]\nguard = 'off'");
    env.variables.insert("TAGOUT_MODE".into(), "off".into());
    let nested = format!("{}{}", "[".repeat(1000), "]".repeat(1000));
    let payload = format!(
        r#"{{"hook_event_name": "PreToolUse", "tool_name": "mcp__db__query", "tool_input": {{"a": {nested}}}}}"#
    );
    let output = assert_cmd::Command::from_std(env.build_tagout_command())
        .arg("hook")
        .write_stdin(payload)
        .output()
        .unwrap();
    let reply = String::from_utf8(output.stdout).unwrap();
    assert!(reply.contains(r#":"ask""#) && reply.contains("guard.limit"), "{reply}");
}

#[test]
fn a_vault_write_keeps_only_the_program_and_the_vault_path() {
    const VAULT: &str = "infra/deploy/secrets/prod.yaml";
    let command = format!("echo a.b/c > {VAULT}");
    let findings = TestEnv::new().judge(&command).findings;
    assert_eq!((&*findings[0].subject, findings[0].vault_path.as_deref()), ("`echo ***`", Some(VAULT)));
    let logged = tagout::policy::format::redact_call(&Tool::Shell(command.into()), &findings, 100);
    assert_eq!(logged, format!("echo *** > {VAULT}"));
}
