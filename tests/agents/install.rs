use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;
use std::time::Instant;

use serde_json::Value;
use tagout::agent;

use crate::sandbox::{
    PROD_WRITE_COMMAND, Sandbox, TAGOUT, build_bash_payload, get_repository_root, parse_verdict, run_hook,
};

const SETTINGS: &str = "app/.claude/settings.json";
const MIRROR: &str = ".claude/hooks/tagout";
const EXISTING_SETTINGS: &str = r#"{
  "model": "é",
  "hooks": {
    "PreToolUse": [
      { "matcher": "Bash", "hooks": [{ "type": "command", "command": "echo tagout" }] }
    ]
  },
  "n": 1.50
}
"#;

fn parse_json(text: &str) -> Value {
    serde_json::from_str(text.trim_start_matches('\u{FEFF}')).unwrap()
}

#[test]
fn uninstall_restores_the_original_bytes() {
    let originals = [
        EXISTING_SETTINGS.into(),
        EXISTING_SETTINGS.replace("  ", "\t"),
        format!("\u{FEFF}{}", EXISTING_SETTINGS.replace('\n', "\r\n")),
        parse_json(EXISTING_SETTINGS).to_string(),
        "{\n    \"url\": \"https://example.com\"\n}".into(),
        "{ \"url\": \"https://example.com\" }".into(),
        "{\"url\":\"https://example.com\"}".into(),
        "{}\n".into(),
        "\u{FEFF}{\"url\":\"https://example.com\"}".into(),
    ];
    for original in originals {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, &original);
        sandbox.run_successfully("install");
        let installed = sandbox.read(SETTINGS).unwrap();
        assert!(parse_json(&installed)["hooks"]["PostToolUse"].is_array());
        assert!(!original.contains('\r') || !installed.replace("\r\n", "").contains('\n'));
        assert!(sandbox.run_successfully("install").contains("up to date"));
        assert_eq!(sandbox.read(SETTINGS).unwrap(), installed);
        sandbox.run_successfully("uninstall");
        assert_eq!(sandbox.read(SETTINGS).unwrap(), original);
    }
}

#[test]
fn new_entries_follow_the_files_layout() {
    let sandbox = Sandbox::new();
    let original = "{\n\t// Colours\n\t\"theme\": \"dark\" // for now\n}\n";
    sandbox.write("app/.gemini/settings.json", original);
    sandbox.run_successfully("install");
    insta::assert_snapshot!(sandbox.read("app/.gemini/settings.json").unwrap());
    sandbox.run_successfully("uninstall");
    assert_eq!(sandbox.read("app/.gemini/settings.json").unwrap(), original);
}

#[test]
fn outdated_entry_is_replaced_and_other_entries_are_kept() {
    let sandbox = Sandbox::new();
    sandbox.write(
        SETTINGS,
        r#"{"hooks": {"PreToolUse": [{"hooks": [{"command": "/opt/tagout hook"}, {"command": "audit"}]}]}}"#,
    );
    sandbox.run_successfully("install");
    assert!(!sandbox.read(SETTINGS).unwrap().contains("/opt/tagout"));
    sandbox.run_successfully("uninstall");
    assert_eq!(
        parse_json(&sandbox.read(SETTINGS).unwrap()),
        parse_json(r#"{"hooks": {"PreToolUse": [{"hooks": [{"command": "audit"}]}]}}"#)
    );
}

#[test]
fn every_agent_installs_and_uninstalls_in_both_scopes() {
    let names = agent::AGENTS.map(|agent| agent.name).join(",");
    for scope in ["", " --user"] {
        let sandbox = Sandbox::new();
        assert!(
            sandbox.run_successfully(&format!("install --agent {names}{scope}")).contains("/hooks in Codex")
        );
        let report = sandbox.run_successfully(&format!("doctor --agent {names}"));
        assert_eq!(report.matches("is live").count(), agent::AGENTS.len(), "{report}");
        assert!(!report.contains("differs") && !sandbox.home.join(".local").exists(), "{report}");
        let removed = sandbox.run_successfully(&format!("uninstall{scope}"));
        assert!(removed.lines().all(|line| line.starts_with("removed")), "{removed}");
        assert_eq!(sandbox.run_tagout("doctor").0, 1);
        assert!(!sandbox.home.join(MIRROR).exists());
    }
}

#[test]
fn only_agents_that_are_found_are_registered_at_the_repositorys_root() {
    let sandbox = Sandbox::new();
    sandbox.write(".codex/config.toml", "");
    sandbox.write("app/.github/workflows/ci.yml", "");
    let directory = sandbox.project.join(".github");
    assert!(
        sandbox
            .build_command(TAGOUT)
            .arg("install")
            .current_dir(directory)
            .output()
            .unwrap()
            .status
            .success()
    );
    let files =
        [SETTINGS, "app/.codex/hooks.json", "app/.gemini/settings.json", "app/.github/hooks/tagout.json"];
    assert_eq!(files.map(|file| sandbox.read(file).is_some()), [true, true, false, false]);
}

#[test]
fn invalid_settings_file_aborts_the_install() {
    for broken in ["{\"a\": 1,}", "// note\n{}", "[]", "{\"hooks\": []}", "{\"hooks\": {\"PreToolUse\": 1}}"]
    {
        let sandbox = Sandbox::new();
        sandbox.write(".claude/settings.json", broken);
        let (status, output) = sandbox.run_tagout("install --user");
        assert!(status == 2 && output.contains("settings.json was not modified"), "{output}");
        assert_eq!(sandbox.read(".claude/settings.json").unwrap(), broken);
        assert!(!sandbox.home.join(MIRROR).exists());
    }
}

#[test]
fn file_with_only_a_byte_order_mark_counts_as_empty() {
    let sandbox = Sandbox::new();
    sandbox.write(SETTINGS, "\u{FEFF}\r\n");
    sandbox.run_successfully("install");
    assert!(parse_json(&sandbox.read(SETTINGS).unwrap())["hooks"]["PreToolUse"].is_array());
}

#[test]
fn user_config_keeps_its_byte_order_mark_and_crlf() {
    let sandbox = Sandbox::new();
    let original = "\u{FEFF}# Mine\r\n[environments.beta]\r\nhosts = [\"beta\"]\r\n";
    sandbox.write(".config/tagout/config.toml", original);
    sandbox.write("app/.tagout.toml", "[secrets]\nvaults = [\"keys/*\"]\n");
    sandbox.run_successfully("install --user");
    let edited = sandbox.read(".config/tagout/config.toml").unwrap();
    assert_eq!(edited, format!("{original}\r\n[secrets]\r\nvaults = [\"keys/*\"]\r\n"));
}

#[test]
fn a_dry_run_changes_nothing() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run_successfully("install --user --dry-run").contains("would write"));
    assert!(!sandbox.home.join(".claude").exists());
    sandbox.run_successfully("install");
    assert!(sandbox.run_successfully("uninstall --dry-run").contains("would remove"));
    assert!(sandbox.read(SETTINGS).is_some());
}

#[test]
fn a_linked_file_stays_linked_and_private() {
    let sandbox = Sandbox::new();
    sandbox.write("dotfiles.json", EXISTING_SETTINGS);
    let (real, link) = (sandbox.home.join("dotfiles.json"), sandbox.home.join(SETTINGS));
    fs::set_permissions(&real, PermissionsExt::from_mode(0o600)).unwrap();
    fs::create_dir(link.parent().unwrap()).unwrap();
    symlink(&real, &link).unwrap();
    sandbox.run_successfully("install");
    assert!(link.is_symlink() && sandbox.read("dotfiles.json").unwrap().contains("tagout hook"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_killed_install_leaves_the_old_file_or_the_new() {
    let sandbox = Sandbox::new();
    sandbox.write(SETTINGS, EXISTING_SETTINGS);
    let start = Instant::now();
    sandbox.run_successfully("install");
    let (install_duration, new) = (start.elapsed(), sandbox.read(SETTINGS).unwrap());
    for step in 0..60 {
        sandbox.write(SETTINGS, EXISTING_SETTINGS);
        let mut install = sandbox.build_command(TAGOUT).arg("install").stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(install_duration * step / 60);
        install.kill().and_then(|()| install.wait()).unwrap();
        assert!([EXISTING_SETTINGS, &new].contains(&&*sandbox.read(SETTINGS).unwrap()));
    }
}

#[test]
fn missing_binary_warns_without_blocking() {
    let sandbox = Sandbox::new();
    sandbox.run_successfully("install");
    fs::remove_file(sandbox.home.join("bin/tagout")).unwrap();
    let settings = parse_json(&sandbox.read(SETTINGS).unwrap());
    let command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let reply = run_hook(
        sandbox.build_command("/bin/sh").args(["-c", command]),
        build_bash_payload(PROD_WRITE_COMMAND),
    );
    assert!(parse_verdict(&reply) == "none" && reply.contains("not on PATH"), "{reply}");
}

#[test]
fn user_install_copies_environments_with_their_trust() {
    const CONFIG: &str = ".config/tagout/config.toml";
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, "# Mine\n[environments.beta]\nhosts = [\"gamma\"]\n");
    let project = "[environments.beta]\nhosts = [\"beta\"]\n[environments.dev]\nhosts = [\"prod-like\"]\nguarded = false\n";
    sandbox.write("app/.tagout.toml", &format!("{project}[secrets]\nvaults = [\"keys/*\"]\n"));
    let commands = ["ssh beta reboot", "ssh beta uptime", "ssh gamma uptime", "ssh prod-like reboot"];
    let judge_outside_project = || {
        commands.map(|command| {
            parse_verdict(&run_hook(
                sandbox.build_hook_command().current_dir(&sandbox.home),
                build_bash_payload(command),
            ))
        })
    };

    sandbox.run_successfully("install --user");
    assert_eq!(judge_outside_project(), ["ask prod.write", "none", "allow", "ask prod.write"]);
    assert!(!sandbox.run_successfully("install --user").contains("wrote"));

    sandbox.run_successfully("trust");
    sandbox.run_successfully("install --user");
    assert_eq!(judge_outside_project(), ["ask prod.write", "allow", "allow", "none"]);
    assert!(!sandbox.run_successfully("install --user").contains("wrote"));
    insta::assert_snapshot!(sandbox.read(CONFIG).unwrap());
}

#[test]
fn page_timeout_is_shorter_than_the_hook_timeout() {
    for agent in agent::AGENTS {
        let parse_number_after = |text: &str, marker| -> u32 {
            let rest = text.split_once(marker).unwrap().1.replace('_', "");
            rest.split(|c: char| !c.is_ascii_digit())
                .find(|digits| !digits.is_empty())
                .unwrap()
                .parse()
                .unwrap()
        };
        let units_per_second = if ["gemini", "opencode"].contains(&agent.name) { 1000 } else { 1 };
        let template = agent.setup.template;
        assert!(
            parse_number_after(template, "--wait") + 30
                < parse_number_after(template, "timeout") / units_per_second,
            "{}",
            agent.name
        );
    }
}

#[test]
fn the_plugin_has_the_crates_version() {
    let manifest = fs::read_to_string(get_repository_root().join(".claude-plugin/plugin.json")).unwrap();
    assert_eq!(parse_json(&manifest)["version"], env!("CARGO_PKG_VERSION"));
}
