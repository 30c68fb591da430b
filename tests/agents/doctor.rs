use std::fs;

use crate::sandbox::Sandbox;

fn assert_reports(sandbox: &Sandbox, status: i32, findings: &[&str]) {
    let (actual, report) = sandbox.run_tagout("doctor");
    assert!(actual == status && findings.iter().all(|finding| report.contains(finding)), "{report}");
}

#[test]
fn errors_exit_1() {
    let cases = [
        ("app/.claude/settings.local.json", r#"{"disableAllHooks": true}"#, "disableAllHooks"),
        ("app/.claude/settings.json", "{", "cannot be read"),
        ("app/.claude/settings.json", "{}", "not registered"),
        (
            "app/.claude/settings.json",
            r#"{"hooks": {"PostToolUse": [{"command": "tagout hook"}]}}"#,
            "not live",
        ),
        ("app/.tagout.toml", "\nmod = 1", ".tagout.toml:2"),
        (".config/tagout/config.toml", "mode = \"off\"", "not live"),
    ];
    for (file, text, finding) in cases {
        let sandbox = Sandbox::new();
        sandbox.run_successfully("install");
        sandbox.write(file, text);
        assert_reports(&sandbox, 1, &[finding, "fix: "]);
    }
}

#[test]
fn binary_missing_from_path_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.run_successfully("install");
    fs::remove_file(sandbox.home.join("bin/tagout")).unwrap();
    assert_reports(&sandbox, 1, &["not on PATH"]);
}

#[test]
fn install_repairs_a_stale_or_missing_mirror() {
    let sandbox = Sandbox::new();
    sandbox.run_successfully("install --user");
    sandbox.write(".claude/hooks/tagout", "#!/bin/sh\n");
    assert_reports(&sandbox, 1, &["is stale"]);
    sandbox.run_successfully("install --user");
    assert_reports(&sandbox, 0, &["is current"]);
    fs::remove_file(sandbox.home.join(".claude/hooks/tagout")).unwrap();
    assert_reports(&sandbox, 1, &["is missing"]);
}

#[test]
fn warnings_exit_0() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash(ssh prod:*)"]}}"#);
    sandbox.write("app/.tagout.toml", "");
    fs::remove_file(sandbox.home.join("bin/shellcheck")).ok();
    assert!(sandbox.run_successfully("install").contains("Bash(ssh prod:*)"));
    assert_reports(
        &sandbox,
        0,
        &["Bash(ssh prod:*)", "not trusted", "shellcheck is not", "nothing is guarded"],
    );
}

#[test]
fn the_plugin_counts_as_a_registration() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/settings.json", r#"{"enabledPlugins": {"tagout@tagout": true}}"#);
    assert_reports(&sandbox, 0, &["the plugin is live"]);
}

#[test]
fn warns_about_settings_that_bypass_the_prompt() {
    let sandbox = Sandbox::new();
    sandbox.run_successfully("install");
    let settings = serde_json::json!({
        "permissions": {"allow": ["mcp__db", "mcp__cloud__*", "mcp__db__list_tables"]},
        "hooks": {"PermissionRequest": [{"hooks": [{"type": "command", "command": "true"}]}]},
    });
    sandbox.write(".claude/settings.json", &settings.to_string());
    let end = std::time::SystemTime::now() + std::time::Duration::from_secs(3600);
    sandbox.write(".local/state/tagout/unlocks.json", &serde_json::json!({"prod": end}).to_string());
    assert_reports(&sandbox, 0, &["`mcp__db`", "`mcp__cloud__*`", "PermissionRequest", "prod is unlocked"]);
    assert!(!sandbox.run_successfully("doctor").contains("list_tables"));
}
