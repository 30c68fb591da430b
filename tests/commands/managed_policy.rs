//! Every way to loosen the managed policy is closed, unless `[permit]` opens it.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixDatagram;
use std::time::{Duration, SystemTime};

use crate::harness::{ChildGuard, PROD_WRITE_COMMAND, PageClient, assert_contains_all};
use crate::hook_reply::{NO_OPINION, assert_verdicts, send_call};
use crate::private_etc::{PrivateEtc, TAGOUT_PATH};
use crate::pty::Pty;
use crate::support::require_program;

const POLICY: &str = r#"
[environments.live]
hosts = ["shop.example.com", "203.0.113.10"]
[environments.partner]
hosts = ["partner.example.com"]
vouched = false
[environments.lab]
hosts = ["lab.example.com"]
guarded = false
[secrets]
vaults = ["keys/*.yaml"]
[protected]
paths = ["ledger/"]
[rules]
"git.force-push" = "deny"
"sql.truncate" = "deny"
[blacklist]
commands = ["terraform destroy", "legacy-deploy"]
[mcp."mcp__warehouse__run"]
sql = "statement"
environment = "live"
"#;
const REBOOT_COMMAND: &str = "ssh shop.example.com reboot";
const UNKNOWN_COMMAND: &str = "ssh shop.example.com appctl frobnicate";
const TRUNCATE_CALL: &str = r#"@mcp__warehouse__run {"statement": "TRUNCATE orders"}"#;
const ASK_WRITE: &str = "ask prod.write";

/// A `[permit]` entry, a setting that needs it, a call, and the call's verdicts without and with that entry.
const LOOSENING_CASES: [[&str; 5]; 17] = [
    ["mode = true", "mode = 'off'", REBOOT_COMMAND, ASK_WRITE, NO_OPINION],
    ["mode = true", "mode = 'warn'", "terraform destroy", "deny guard.blacklist", NO_OPINION],
    ["rules = ['prod']", "rules.prod = 'off'", REBOOT_COMMAND, ASK_WRITE, NO_OPINION],
    [
        "rules = ['git']",
        "rules.'git.force-push' = 'ask'",
        "git push -f",
        "deny git.force-push",
        "ask git.force-push",
    ],
    ["rules = ['git.discard']", "rules.git = 'off'", "git reset --hard", "ask git.discard", NO_OPINION],
    [
        "rules = ['git.discard']",
        "rules.git = 'off'",
        "git push -f",
        "deny git.force-push",
        "deny git.force-push",
    ],
    [
        "rules = ['guard']",
        "rules.guard = 'ask'",
        "legacy-deploy",
        "deny guard.blacklist",
        "ask guard.blacklist",
    ],
    [
        "rules = ['secrets']",
        "rules.secrets = 'off'",
        "echo a > keys/a.yaml",
        "deny secrets.vault-write",
        NO_OPINION,
    ],
    ["rules = ['tamper']", "rules.tamper = 'off'", "tagout trust", "ask tamper.command", NO_OPINION],
    [
        "unguarded = true",
        "environments.x = { hosts = ['api-prod'], guarded = false }",
        "ssh api-prod reboot",
        ASK_WRITE,
        NO_OPINION,
    ],
    ["whitelist = true", "whitelist.commands = ['reboot']", REBOOT_COMMAND, ASK_WRITE, NO_OPINION],
    ["whitelist = true", "whitelist.patterns = ['.']", REBOOT_COMMAND, ASK_WRITE, NO_OPINION],
    [
        "whitelist = true",
        "whitelist.paths = ['ledger/']",
        "echo a > ledger/a",
        "ask files.protected",
        NO_OPINION,
    ],
    ["reads = true", "reads.commands = ['appctl frobnicate']", UNKNOWN_COMMAND, "ask prod.unproven", "allow"],
    [
        "programs = true",
        "programs.'appctl frobnicate'.does = 'read'",
        UNKNOWN_COMMAND,
        "ask prod.unproven",
        "allow",
    ],
    ["mcp = true", "mcp.'mcp__warehouse__run'.does = 'read'", TRUNCATE_CALL, "deny sql.truncate", "allow"],
    ["approval = true", "approval.command = 'true'", REBOOT_COMMAND, ASK_WRITE, "allow"],
];

fn create_managed_etc() -> Option<PrivateEtc> {
    PrivateEtc::create().inspect(|etc| etc.write_managed_config(POLICY))
}

fn write_policy_with_permit(etc: &PrivateEtc, permit: &str) {
    etc.write_managed_config(&format!("{POLICY}[permit]\n{permit}\n"));
}

/// Runs `LOOSENING_CASES`, with each setting in the layer that `write_layer` writes.
fn assert_layer_needs_permit(etc: &PrivateEtc, write_layer: impl Fn(&str)) {
    let mut mismatches = Vec::new();
    for [permit, setting, call, without_permit, with_permit] in LOOSENING_CASES {
        // A layer cannot permit itself.
        write_layer(&format!("{setting}\npermit.{permit}\n"));
        for (permit, expected) in [("", without_permit), (permit, with_permit)] {
            write_policy_with_permit(etc, permit);
            let reply = send_call(etc.build_hook(), call);
            if reply.verdict != expected {
                mismatches.push(format!("{setting} under `{permit}`: {} {}", reply.verdict, reply.notice));
            }
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn user_file_loosens_only_what_is_permitted() {
    let Some(etc) = create_managed_etc() else { return };
    assert_layer_needs_permit(&etc, |text| etc.write_user_config(text));
}

#[test]
fn trusted_project_file_loosens_only_what_is_permitted() {
    let Some(etc) = create_managed_etc() else { return };
    assert_layer_needs_permit(&etc, |text| {
        etc.harness.env.write(".tagout.toml", text);
        assert_eq!(etc.run(&["trust"]).status, Some(0), "{text}");
    });
}

#[test]
fn file_of_the_config_variable_loosens_only_what_is_permitted() {
    let Some(mut etc) = create_managed_etc() else { return };
    etc.harness.env.variables.insert("TAGOUT_CONFIG".into(), "extra.toml".into());
    assert_layer_needs_permit(&etc, |text| drop(etc.harness.env.write("extra.toml", text)));
}

#[test]
fn untrusted_project_file_loosens_nothing_even_if_permitted() {
    let Some(etc) = create_managed_etc() else { return };
    for [permit, setting, call, expected, _] in LOOSENING_CASES {
        etc.harness.env.write(".tagout.toml", setting);
        write_policy_with_permit(&etc, permit);
        let verdict = send_call(etc.build_hook(), call).verdict;
        assert_eq!(verdict, expected, "{setting}");
    }
}

#[test]
fn other_layers_can_tighten() {
    let Some(etc) = create_managed_etc() else { return };
    etc.write_user_config(
        "environments.lab.hosts = ['lab.example.com']\nblacklist.commands = ['helm']\n\
         [rules]\n'git.discard' = 'deny'\n'prod.read' = 'off'",
    );
    assert_verdicts(
        || etc.build_hook(),
        &[
            (ASK_WRITE, "ssh lab.example.com reboot"),
            ("deny guard.blacklist", "helm list"),
            ("deny git.discard", "git reset --hard"),
            (NO_OPINION, "ssh shop.example.com uptime"),
            (NO_OPINION, "cargo test"),
        ],
    );
    etc.write_user_config("mode = 'strict'");
    assert_verdicts(|| etc.build_hook(), &[("deny prod.write", REBOOT_COMMAND)]);
}

#[test]
fn managed_environment_cannot_be_redefined_or_shadowed() {
    let Some(etc) = create_managed_etc() else { return };
    write_policy_with_permit(&etc, "unguarded = true\ngrants = true");
    etc.harness.env.write_in_home(".ssh/conf.d/partner", "Host alias\n  HostName partner.example.com\n");
    let expiry = SystemTime::now() + Duration::from_mins(30);
    etc.harness
        .env
        .write(etc.harness.get_state_path("unlocks.json"), serde_json::json!({"mine": expiry}).to_string());
    for setting in [
        "environments.live.guarded = false\nenvironments.partner.vouched = true",
        "environments.live = { hosts = ['*'], guarded = false }",
        "environments.lab.hosts = ['shop.example.com']",
        "environments.mine = { hosts = ['shop.example.com', 'prod', 'alias'], guarded = false }",
        "environments.mine.hosts = ['shop.example.com', 'partner.example.com', 'prod', 'alias']",
        "environments.partner.hosts = ['partner.example.com', 'alias']",
    ] {
        println!("{setting}");
        etc.write_user_config(setting);
        assert_verdicts(
            || etc.build_hook(),
            &[
                (ASK_WRITE, REBOOT_COMMAND),
                (ASK_WRITE, "ssh prod reboot"),
                (NO_OPINION, "ssh partner.example.com uptime"),
                (NO_OPINION, "ssh alias uptime"),
            ],
        );
    }
}

#[test]
fn ask_of_another_rule_does_not_hide_a_managed_denial() {
    let Some(etc) = create_managed_etc() else { return };
    etc.write_managed_config(
        "protected = { branches = ['feature/*'], paths = ['src/'] }\n\
         rules = { 'git.protected-branch' = 'deny', 'files.protected' = 'deny' }",
    );
    // This turns every push into a `git.deploy` ask.
    etc.write_user_config("environments.mine.hosts = ['git.example.com']");
    assert_verdicts(
        || etc.build_hook(),
        &[
            ("deny git.protected-branch", "git push"),
            ("deny git.protected-branch", "git push -f"),
            ("deny git.protected-branch", "git push -f origin main"),
            ("ask git.force-push", "git push -f origin other"),
            ("deny files.protected", "rm -r src"),
        ],
    );
}

#[test]
fn disabling_snapshots_needs_a_permit() {
    let Some(etc) = create_managed_etc() else { return };
    etc.write_user_config("undo.enabled = false");
    for (permit, file_name) in [("", "first.txt"), ("undo = true", "second.txt")] {
        write_policy_with_permit(&etc, permit);
        let path = etc.harness.env.write(format!("notes/{file_name}"), "original");
        assert_eq!(etc.run(&["run", &format!("echo new > notes/{file_name}")]).status, Some(0));
        etc.run(&["undo", "last"]);
        assert_eq!(fs::read_to_string(path).unwrap() == "original", permit.is_empty());
    }
}

#[test]
fn disabling_output_redaction_needs_a_permit() {
    let Some(etc) = create_managed_etc() else { return };
    let token = ["gh", "p_", "q7R8a1B2c3D4e5F6g7", "H8i9J0k1L2m3N4o5P6"].concat();
    let payload = serde_json::json!({
        "session_id": "session", "hook_event_name": "PostToolUse", "cwd": etc.harness.env.project,
        "tool_use_id": "call", "tool_name": "Bash", "tool_input": {"command": "git log"},
        "tool_response": {"stdout": token, "stderr": "", "interrupted": false, "isImage": false},
    });
    for (permit, setting, is_redacted) in [
        ("", "secrets.redact_output = false", true),
        ("", "mode = 'off'", true),
        ("rules = ['secrets.show']", "secrets.redact_output = false", false),
    ] {
        write_policy_with_permit(&etc, permit);
        etc.write_user_config(setting);
        let output =
            ChildGuard::start(&mut etc.build_hook()).write_stdin(&payload.to_string()).wait_for_output();
        assert_eq!(output.stdout.contains("tagout:redacted"), is_redacted, "{setting}: {}", output.stdout);
    }
}

#[test]
fn managed_syslog_cannot_be_turned_off() {
    let Some(etc) = create_managed_etc() else { return };
    etc.write_managed_config(&format!("log.syslog = true\n{POLICY}"));
    etc.write_user_config("log.syslog = false");
    etc.harness.env.write_in_home("devices/null", "");
    let socket = UnixDatagram::bind(etc.harness.env.home.join("devices/log")).unwrap();
    socket.set_nonblocking(true).unwrap();
    let script = r#"mount --bind ~/devices /dev && XDG_STATE_HOME=/dev/null exec "$0" hook"#;
    send_call(etc.build_program_command(&["sh", "-c", script, TAGOUT_PATH]), REBOOT_COMMAND);
    let mut buffer = [0; 4096];
    let length = socket.recv(&mut buffer).unwrap();
    assert_contains_all(&String::from_utf8_lossy(&buffer[..length]), &[REBOOT_COMMAND, "prod.write"]);
}

#[test]
fn variables_and_flags_cannot_lower_the_mode() {
    let Some(mut etc) = create_managed_etc() else { return };
    etc.harness.env.write("extra.toml", "mode = 'off'");
    for (permit, expected_status) in [("", 1), ("mode = true", 0)] {
        write_policy_with_permit(&etc, permit);
        for flag in ["--mode=off", "--mode=warn", "--config=extra.toml"] {
            assert_eq!(etc.run(&["check", flag, REBOOT_COMMAND]).status, Some(expected_status), "{flag}");
        }
    }
    etc.write_managed_config(&format!("mode = 'strict'\n{POLICY}"));
    etc.harness.env.variables.insert("XDG_CONFIG_HOME".into(), "/nonexistent".into());
    for mode in ["off", "warn", "interactive"] {
        etc.harness.env.variables.insert("TAGOUT_MODE".into(), mode.into());
        assert_verdicts(|| etc.build_hook(), &[("deny prod.write", REBOOT_COMMAND)]);
    }
}

#[test]
fn bypass_and_waived_reason_need_a_permit() {
    let Some(etc) = create_managed_etc() else { return };
    for (permit, expected_statuses) in [("", [2, 2, 2]), ("bypass = true\napproval = true", [0, 0, 1])] {
        write_policy_with_permit(&etc, permit);
        let statuses = [
            ("--yes", "UNUSED", ""),
            ("--mode=interactive", "TAGOUT_BYPASS", "1"),
            ("--mode=interactive", "TAGOUT_REQUIRE_REASON", "0"),
        ]
        .map(|(flag, name, value)| {
            let mut command = etc.build_command(&["run", flag, REBOOT_COMMAND]);
            ChildGuard::start(command.env(name, value).env("BROWSER", "false"))
                .wait_for_output()
                .status
                .unwrap()
        });
        assert_eq!(statuses, expected_statuses);
        assert_eq!(etc.harness.read_ssh_calls().is_empty(), permit.is_empty());
    }
}

#[test]
fn managed_approval_settings_are_fixed() {
    let Some(mut etc) = create_managed_etc() else { return };
    etc.harness.env.write(etc.directory.join("tagout/approve"), "#!/bin/sh\nexit ${APPROVE_STATUS:-1}");
    etc.write_user_config("approval.command = ''");
    let variables =
        [("TAGOUT_PAGE", "0"), ("TAGOUT_OPEN", "1"), ("TAGOUT_TIMEOUT", "600"), ("APPROVE_STATUS", "0")];
    etc.harness.env.variables.extend(variables.map(|(name, value)| (name.into(), value.into())));
    for (settings, explanation) in [
        ("command = './approve'", "denied it"),
        ("page = true\nopen_browser = false\ntimeout = 1", "in time"),
    ] {
        etc.write_managed_config(&format!("{POLICY}[approval]\n{settings}"));
        assert_contains_all(&send_call(etc.build_hook(), REBOOT_COMMAND).reason, &[explanation]);
    }
    assert!(etc.harness.read_recorded_lines("links").is_empty());
    assert_contains_all(
        &etc.run(&["doctor"]).stdout,
        &["overrides approval.page, approval.timeout, approval.open_browser in the variables"],
    );
}

#[test]
fn grants_need_a_permit() {
    let Some(etc) = create_managed_etc().filter(|_| Pty::is_available()) else { return };
    let run_unlock = || Pty::start(&etc.build_command(&["unlock", "live", "30m"])).wait_for_output();
    write_policy_with_permit(&etc, "grants = true");
    assert_eq!(run_unlock().0, Some(0));
    assert_verdicts(
        || etc.build_hook(),
        &[(NO_OPINION, REBOOT_COMMAND), ("deny sql.truncate", TRUNCATE_CALL)],
    );

    write_policy_with_permit(&etc, "");
    assert_contains_all(&run_unlock().1, &["permits no grants"]);
    for _ in 0..2 {
        let reply = send_call(etc.build_hook(), REBOOT_COMMAND);
        assert!(reply.verdict == ASK_WRITE && !reply.reason.contains("unlock"), "{}", reply.reason);
    }
    let (_running, link) =
        etc.harness.start_approval(&mut etc.build_command(&["run", "--reason=test", REBOOT_COMMAND]));
    assert!(PageClient::new(&link).post_decision("approve-similar").starts_with("HTTP/1.0 404"));
}

#[test]
fn live_facts_need_a_permit() {
    let Some(etc) = create_managed_etc() else { return };
    etc.harness.env.write("../stubs/psql", "#!/bin/sh\necho call >>~/psql-calls\n");
    etc.write_user_config("environments.live.live_facts = true");
    for permit in ["", "live_facts = true"] {
        write_policy_with_permit(&etc, permit);
        assert_verdicts(
            || etc.build_hook(),
            &[("ask sql.drop", "psql -h shop.example.com -c 'DROP TABLE orders'")],
        );
        assert_eq!(etc.harness.read_recorded_lines("psql-calls").is_empty(), permit.is_empty());
    }
}

#[test]
fn replacing_a_managed_linter_needs_a_permit() {
    let Some(etc) = create_managed_etc() else { return };
    etc.harness.env.write("../stubs/lint", "#!/bin/sh\necho managed-finding; exit 1\n");
    let payload = serde_json::json!({
        "session_id": "session", "hook_event_name": "PostToolUse", "cwd": etc.harness.env.project,
        "tool_name": "Write", "tool_input": {"file_path": etc.harness.env.write("a.py", "pass"), "content": "pass"},
    });
    etc.write_user_config("linters.'*.py' = 'true'");
    for is_permitted in [false, true] {
        etc.write_managed_config(&format!("linters.'*.py' = 'lint'\npermit.linters = {is_permitted}"));
        let output =
            ChildGuard::start(&mut etc.build_hook()).write_stdin(&payload.to_string()).wait_for_output();
        assert_eq!(output.stdout.contains("managed-finding"), !is_permitted, "{}", output.stdout);
    }
}

#[test]
fn broken_user_or_project_file_leaves_the_policy_on() {
    let Some(etc) = create_managed_etc() else { return };
    let cases = [("deny guard.blacklist", "terraform destroy"), (ASK_WRITE, REBOOT_COMMAND)];
    for text in ["mode = ", "unknown = 1", "blacklist.patterns = ['(']"] {
        etc.write_user_config(text);
        etc.harness.env.write(".tagout.toml", text);
        let expected = if text.starts_with("blacklist") { &cases[..1] } else { &cases[..] };
        assert_verdicts(|| etc.build_hook(), expected);
    }
}

#[test]
fn broken_managed_file_fails_toward_the_prompt() {
    let Some(etc) = create_managed_etc() else { return };
    etc.write_user_config(
        "mode = 'off'\nrules.guard = 'off'\nenvironments.x = { hosts = ['*'], guarded = false }",
    );
    let assert_fails_closed = |cause: &str| {
        // A nested user namespace without a mapping has no capability to override file modes.
        let build_hook = || etc.build_program_command(&["unshare", "--user", TAGOUT_PATH, "hook"]);
        assert_contains_all(&send_call(build_hook(), "ls").notice, &["/etc/tagout/config.toml", cause]);
        assert_verdicts(
            build_hook,
            &[
                ("ask guard.broken-config", REBOOT_COMMAND),
                (ASK_WRITE, PROD_WRITE_COMMAND),
                (NO_OPINION, "ssh prod uptime"),
            ],
        );
    };
    for (text, cause) in
        [("permit.mode = true\nmode = ", ":2:"), ("permit.mdoe = true", "did you mean `mode`")]
    {
        etc.write_managed_config(text);
        assert_fails_closed(cause);
        assert_eq!(etc.run(&["run", "--yes", REBOOT_COMMAND]).status, Some(2));
    }
    let (directory, file) = (etc.directory.join("tagout"), etc.directory.join("tagout/config.toml"));
    for path in [&file, &directory] {
        fs::set_permissions(path, fs::Permissions::from_mode(0o000)).unwrap();
        assert_fails_closed("Permission denied");
        fs::set_permissions(path, fs::Permissions::from_mode(0o700)).unwrap();
    }
    fs::remove_file(&file).unwrap();
    symlink("missing", &file).unwrap();
    assert_fails_closed("dangling symlink");
    fs::remove_dir_all(&directory).unwrap();
    symlink("missing", &directory).unwrap();
    assert_fails_closed("dangling symlink");
}

#[test]
fn agents_change_to_the_policy_or_the_managed_settings_asks() {
    let Some(etc) = create_managed_etc() else { return };
    write_policy_with_permit(&etc, "whitelist = true");
    etc.write_user_config("whitelist = { paths = ['/etc'], patterns = ['.'] }");
    assert_eq!(etc.run(&["install", "--system"]).status, Some(0));
    assert_verdicts(
        || etc.build_hook(),
        &[
            ("ask tamper.files", r#"@Write {"file_path": "/etc/tagout/config.toml", "content": ""}"#),
            ("ask tamper.files", "echo 'mode = true' | sudo tee -a /etc/tagout/config.toml"),
            ("ask tamper.files", "cd /etc/tagout && sed -i /deny/d config.toml"),
            ("ask tamper.files", "sudo chmod 600 /etc/tagout/config.toml"),
            ("ask tamper.files", "sudo mv /etc/tagout /tmp/"),
            ("ask tamper.files", "sudo rm -r /etc/tagout"),
            ("ask tamper.files", "sudo ln -sf /dev/null /etc/tagout/config.toml"),
            ("ask tamper.files", "sudo cp /bin/true /etc/claude-code/hooks/tagout"),
            ("ask tamper.hook", "sudo rm -r /etc/claude-code/hooks"),
            ("ask tamper.hook", "sudo rm -r /etc/claude-code"),
            ("ask tamper.hook", "echo {} | sudo tee /etc/claude-code/managed-settings.json"),
            ("ask tamper.command", "sudo tagout install --system"),
            ("ask tamper.command", "sudo tagout uninstall --system"),
            (NO_OPINION, "cat /etc/tagout/config.toml"),
            (NO_OPINION, "echo 'mode = \"strict\"' > deploy/etc/tagout/config.toml"),
        ],
    );
}

#[test]
fn system_install_registers_a_live_hook_and_uninstall_restores_the_file() {
    let Some(etc) = create_managed_etc() else { return };
    let (settings_path, mirror_path) = (
        etc.directory.join("claude-code/managed-settings.json"),
        etc.directory.join("claude-code/hooks/tagout"),
    );
    assert_contains_all(
        &etc.run(&["install", "--system", "--dry-run"]).stdout,
        &["would write /etc/claude-code/managed-settings.json"],
    );
    assert_eq!(etc.run(&["install", "--system", "--agent", "codex"]).status, Some(2));
    assert!(!etc.directory.join("claude-code").exists());

    assert_eq!(etc.run(&["install", "--system"]).status, Some(0));
    let modes = [&settings_path, &mirror_path, mirror_path.parent().unwrap()]
        .map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o644, 0o755, 0o755]);
    fs::remove_dir_all(etc.harness.env.project.join(".claude")).unwrap();
    let report = etc.run(&["doctor", "--agent", "claude"]);
    assert_eq!(report.status, Some(0), "{}", report.stdout);
    assert_contains_all(
        &report.stdout,
        &["the managed hook is live", "/etc/claude-code/hooks/tagout is current"],
    );
    fs::write(&mirror_path, "#!/bin/sh\n").unwrap();
    assert_contains_all(&etc.run(&["doctor"]).stdout, &["is stale", "tagout install --system"]);
    etc.run(&["uninstall", "--system"]);
    assert!(!settings_path.exists() && !mirror_path.exists());

    let original = "{\n  \"permissions\": {\"deny\": [\"WebFetch\"]}\n}\n";
    fs::write(&settings_path, original).unwrap();
    etc.run(&["install", "--system"]);
    assert_contains_all(
        &fs::read_to_string(&settings_path).unwrap(),
        &["WebFetch", "/etc/claude-code/hooks/tagout hook"],
    );
    etc.run(&["uninstall", "--system"]);
    assert_eq!(fs::read_to_string(&settings_path).unwrap(), original);
}

#[test]
fn doctor_shows_which_layer_set_what() {
    let Some(mut etc) = create_managed_etc() else { return };
    etc.write_user_config(
        "mode = 'warn'\nrules.prod = 'off'\napproval.command = 'notify --token=placeholder'",
    );
    etc.harness.env.write(".tagout.toml", "protected.branches = ['release']\nundo.enabled = false");
    etc.harness.env.variables.insert("TAGOUT_OPEN".into(), "0".into());
    let report = etc.run(&["doctor"]).stdout;
    assert_contains_all(
        &report,
        &[
            "the managed file /etc/tagout/config.toml sets environments.live,",
            "rules.git.force-push = \"deny\"",
            "config.toml sets mode = 'warn', rules.prod = 'off', approval.command\n",
            ".tagout.toml sets protected.branches, undo.enabled = false (ignored until trusted: undo)",
            "the variables set TAGOUT_OPEN=0",
            "the managed policy overrides mode, rules.prod, approval.command in",
        ],
    );
    assert_contains_all(&etc.run(&["whitelist", "add", "--user", "reboot"]).stderr, &["has no effect"]);
}

#[test]
fn absent_policy_costs_one_failed_system_call() {
    let Some(etc) = PrivateEtc::create().filter(|_| require_program("strace")) else { return };
    send_call(etc.build_program_command(&["strace", "-o", "../trace", TAGOUT_PATH, "hook"]), "cargo test");
    let mut system_calls = etc.harness.read_recorded_lines("trace");
    system_calls.retain(|line| line.contains("\"/etc/tagout") || line.contains("\"/etc\""));
    assert!(matches!(&system_calls[..], [line] if line.contains("ENOENT")), "{system_calls:?}");
}
