//! The content of the report, and the absence of side effects.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::harness::CliHarness;
use crate::history::{TIME, format_row, get_verdict_counts, select_fields};
use crate::pty::Pty;

#[test]
fn report_without_a_config_has_every_section() {
    let harness = CliHarness::new();
    fs::remove_file(harness.env.home.join(".config/tagout/config.toml")).unwrap();
    harness.write_history(&[
        "cargo test",
        "ssh prod uptime",
        "ssh prod df -h",
        "ssh api.prod.example.com uptime",
        "ssh prod systemctl restart api",
        "ssh prod systemctl restart api",
        "ssh prod 'psql -c \"DROP DATABASE shop\"'",
        "ssh prod appctl status",
        "ssh prod appctl status",
        "echo 'key: 1' >> secrets.sops.yaml",
        "ssh beta systemctl restart api",
        "git reset --hard",
    ]);
    let output = harness.run(&["replay"]);
    assert_eq!(output.stderr, "");
    insta::assert_snapshot!(output.stdout);
}

#[test]
fn unguarded_targets_are_listed_only_for_known_changes() {
    let harness = CliHarness::new();
    harness.write_history(&[
        "ssh build.example.com 'rm a; rm b'",
        "scp README.md build.example.com:/srv/",
        "psql -h db.example.com -c 'UPDATE t SET a = 1 WHERE id = 2'",
        "kubectl --context staging delete pod api",
        "ssh reader.example.com uptime",
        "ssh devbox rm a",
        "psql -c 'UPDATE t SET a = 1 WHERE id = 2'",
    ]);
    let report = harness.read_report(&[]);
    assert_eq!(
        select_fields(&report["unguarded_writes"], &["kind", "count"]),
        ["host | 2", "database | 1", "cluster | 1"]
    );
    assert_eq!(report["unguarded_writes"][0]["target"], "build.example.com");
}

#[test]
fn each_suggested_fix_removes_its_asks() {
    let harness = CliHarness::new();
    let repeated = [
        ("ssh prod appctl status", 4),
        ("git push origin main", 3),
        ("git push origin master", 1),
        ("ssh prod oncectl status", 1),
    ];
    let changes = [("ssh prod systemctl restart api", 3), ("ssh prod appctl delete all", 3)];
    let mixed = [("ssh prod 'otherctl status; reboot'", 3)];
    let commands = [&repeated[..], &changes, &mixed].concat();
    harness.write_history(&Vec::from_iter(
        commands.into_iter().flat_map(|(command, count)| vec![command; count]),
    ));
    let report = harness.read_report(&[]);
    assert_eq!(get_verdict_counts(&report), [0, 18, 0, 0]);
    let fixes = select_fields(&report["needless_asks"], &["fix"]);
    assert_eq!(
        fixes,
        ["tagout reads add --user 'appctl status'", "tagout whitelist add --user 'git push origin main'"]
    );
    for fix in fixes {
        let words = shlex::split(&fix).unwrap();
        assert_eq!(harness.run(&Vec::from_iter(words[1..].iter().map(String::as_str))).status, Some(0));
    }
    assert_eq!(get_verdict_counts(&harness.read_report(&[])), [4, 11, 0, 3]);
}

#[test]
fn checks_of_past_file_state_are_counted_apart() {
    let harness = CliHarness::new();
    let dependent =
        ["git reset --hard", "rm -rf notes", "rm -rf deleted", "cp .env.example .env", "git push"];
    let independent =
        ["rm -rf node_modules", "git checkout main", "git reset --hard && git push --force", "rm -rf ~"];
    harness.write_history(&[&dependent[..], &independent].concat());
    let report = harness.read_report(&[]);
    assert_eq!(get_verdict_counts(&report), [0, 2, 0, 7]);
    assert_eq!(report["state_dependent_calls"], 5, "{report:#}");
    assert_eq!(select_fields(&report["asks"], &["rule"]), ["files.home", "git.force-push"]);
}

#[test]
fn compare_lists_only_the_changed_verdicts() {
    let harness = CliHarness::new();
    harness.write_history(&[
        "ssh web.example.com uptime",
        "ssh web.example.com reboot",
        "ssh prod reboot",
        "ls",
    ]);
    harness.env.write("next.toml", "[environments.prod]\nhosts = ['web.example.com']\n");
    let report = harness.read_report(&["--compare", "next.toml"]);
    assert_eq!((get_verdict_counts(&report), &report["changed_calls"]), ([0, 1, 0, 3], &json!(2)));
    assert_eq!(
        select_fields(&report["changes"], &["from", "to", "command"]),
        ["no-opinion | ask | ssh web.example.com reboot", "no-opinion | allow | ssh web.example.com uptime"]
    );
    assert!(harness.run(&["replay", "--compare", "next.toml"]).stdout.contains("would change 2 verdicts"));
    harness.env.write("broken.toml", "[environments.prod]\nhots = []\n");
    for name in ["broken.toml", "missing.toml"] {
        let output = harness.run(&["replay", "--compare", name]);
        assert!(output.status == Some(2) && output.stderr.contains(name), "{}", output.stderr);
    }
}

#[test]
fn each_call_is_judged_under_the_config_of_its_own_session() {
    let harness = CliHarness::new();
    harness.env.write(".tagout.toml", "[blacklist]\ncommands = ['uptime']\n");
    let format_call = |id, cwd| format_row(id, TIME, cwd, "Bash", json!({"command": "uptime"}));
    let (project, home) = (&harness.env.project, &harness.env.home);
    harness.write_transcript("started-in-project", format_call("a", project) + &format_call("b", home));
    harness.write_transcript("started-at-home", format_call("c", home));
    assert_eq!(get_verdict_counts(&harness.read_report(&[])), [0, 0, 2, 1]);
}

#[test]
fn warn_mode_is_explained() {
    let mut harness = CliHarness::new();
    harness.write_history(&["ssh prod reboot"]);
    harness.env.variables.insert("TAGOUT_MODE".into(), "warn".into());
    assert!(harness.run(&["replay"]).stderr.contains("--mode interactive"));
    assert_eq!(get_verdict_counts(&harness.read_report(&["--mode", "interactive"])), [0, 1, 0, 0]);
}

#[test]
fn secrets_are_masked_and_escapes_are_shown_as_text() {
    let harness = CliHarness::new();
    let secret = ["hunter", "2", "Xq7"].concat();
    let commands = [
        format!("ssh prod 'mysql -p{secret} -e \"DELETE FROM t\"'"),
        format!("psql postgres://app:{secret}@db.example.com/app -c 'DELETE FROM t WHERE id = 1'"),
        format!("ssh prod 'API_TOKEN={secret} appctl sync' \u{1b}[2J"),
        format!("echo 'key: {secret}' >> infra/deploy/secrets/prod.yaml"),
        format!("API_TOKEN={secret} git reset --hard"),
        "ssh prod touch '\u{1b}]0;title\u{7}\u{9b}\u{202e}'".to_owned(),
    ];
    harness.write_history(&Vec::from_iter(commands.iter().map(String::as_str)).repeat(3));
    harness.env.write("next.toml", "mode = 'off'\n");
    for flags in [&[][..], &["--json"], &["--compare", "next.toml"]] {
        let text = harness.run(&[&["replay"], flags].concat()).stdout;
        assert!(
            !text.contains(&secret) && !text.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']),
            "{text}"
        );
        assert!(text.contains("***") && text.contains("u{1b}]0;title"), "{text}");
    }
}

#[test]
fn nothing_is_run_or_stored_and_grants_are_ignored() {
    let harness = CliHarness::new();
    harness.env.write("../stubs/git", "#!/bin/sh\necho git >>~/ssh-calls\n");
    let unlocks = json!({"prod": SystemTime::now() + Duration::from_secs(3600)});
    let unlocks_path = harness.env.write("../.local/state/tagout/unlocks.json", unlocks.to_string());
    assert_eq!(harness.run(&["check", "ssh prod touch a"]).status, Some(0));
    harness.write_history(&[
        "ssh prod touch a",
        "touch marker",
        "echo x > notes/ideas.md",
        "git reset --hard",
    ]);
    assert_eq!(get_verdict_counts(&harness.read_report(&[])), [0, 1, 0, 3]);
    assert!(harness.read_ssh_calls().is_empty() && !harness.env.project.join("marker").exists());
    assert_eq!(fs::read_dir(unlocks_path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn terminal_shows_a_progress_bar() {
    if Pty::is_available() {
        let harness = CliHarness::new();
        harness.write_history(&["ssh prod uptime"]);
        Pty::start(&harness.build_command(&["replay"])).expect("% of ").expect("Replayed 1 call");
    }
}
