//! The npm launcher, and a registration that is made from a package runner's cache.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::harness::CliHarness;

/// Links the built binary at `path` in the home directory.
fn link_binary(harness: &CliHarness, path: &str) -> PathBuf {
    let program = harness.env.home.join(path);
    fs::create_dir_all(program.parent().unwrap()).unwrap();
    fs::hard_link(env!("CARGO_BIN_EXE_tagout"), &program).unwrap();
    program
}

fn run_program(harness: &CliHarness, program: &Path, arguments: &[&str]) -> String {
    let output = harness.env.command(program).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn project_registration_survives_cache_eviction() {
    for path in ["cache/_npx/1f/node_modules/tagout/bin/tagout", "cache/uv/archive-v0/1f/bin/tagout"] {
        let mut harness = CliHarness::new();
        harness.env.variables.insert("PATH".into(), "/usr/bin:/bin".into());
        let output = run_program(&harness, &link_binary(&harness, path), &["install", "--agent", "claude"]);
        assert!(!output.contains("put tagout on PATH"), "{output}");
        fs::remove_dir_all(harness.env.home.join("cache")).unwrap();

        let settings = fs::read_to_string(harness.env.project.join(".claude/settings.json")).unwrap();
        assert!(!settings.contains(harness.env.home.to_str().unwrap()), "{settings}");
        let settings: Value = serde_json::from_str(&settings).unwrap();
        let groups = settings["hooks"]["PreToolUse"].as_array().unwrap();
        let mut hook = harness.env.command("sh");
        hook.args(["-c", groups.last().unwrap()["hooks"][0]["command"].as_str().unwrap()]);
        let payload = fs::File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/prod-write-asks.json"));
        let reply = String::from_utf8(hook.stdin(payload.unwrap()).output().unwrap().stdout).unwrap();
        assert!(reply.contains(r#""permissionDecision":"ask""#), "{reply}");

        let report = harness.run(&["doctor", "--agent", "claude"]).stdout;
        assert!(
            report.contains("is live") && report.contains("is current") && !report.contains("differs"),
            "{report}"
        );
    }
}

#[test]
fn npm_launcher_replaces_itself_only_when_run_through_a_symlink() {
    let harness = CliHarness::new();
    let platform = run_program(&harness, Path::new("uname"), &["-sm"]).trim().replace(' ', "-");
    let binary = link_binary(&harness, &format!("package/native/{platform}/tagout"));
    let launcher = harness.env.write("../package/bin/tagout", include_str!("../../npm/bin/tagout"));
    fs::set_permissions(&launcher, fs::Permissions::from_mode(0o755)).unwrap();
    let link = harness.env.home.join("tagout");
    symlink(&launcher, &link).unwrap();
    for (program, is_replaced) in [(&launcher, false), (&link, true)] {
        let output = run_program(&harness, Path::new("sh"), &[program.to_str().unwrap(), "--version"]);
        assert!(output.starts_with("tagout "), "{output}");
        assert_eq!(launcher.metadata().unwrap().ino() == binary.metadata().unwrap().ino(), is_replaced);
    }
}
