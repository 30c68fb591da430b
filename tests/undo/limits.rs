//! The `[undo]` settings, the size limit and `doctor`.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::Value;
use tagout::model::rule::Rule;

use crate::harness::{UndoHarness, assert_contains_all, generate_content, get_decision, get_reason};
use crate::support::expectation::Expectation::{Ask, Pass};

fn run_doctor(harness: &UndoHarness) -> String {
    String::from_utf8(harness.run_tagout(&["doctor"]).stdout).unwrap()
}

#[test]
fn call_over_the_size_limit_asks_unless_git_holds_the_files() {
    let harness = UndoHarness::with_settings("max_size_mib = 1");
    let env = &harness.env;
    for name in ["tracked.bin", "untracked.bin", "dist/output.bin"] {
        env.write(name, vec![0; 2 << 20]);
    }
    env.run_git(&env.project, "add tracked.bin");
    env.run_git(&env.project, "commit -qm Add");
    for command in ["rm untracked.bin", "cp README.md untracked.bin", "mv untracked.bin x; : > x"] {
        env.assert_verdict(Ask(Rule::FILES_TOO_LARGE), command);
    }
    for command in
        ["rm tracked.bin dist/output.bin", "mv untracked.bin README.md", "gzip untracked.bin", "tar xf a.tar"]
    {
        env.assert_verdict(Pass, command);
    }
    let reply = harness.send_command("rm untracked.bin src/main.py");
    assert_contains_all(
        get_reason(&reply),
        &["(2.0 MiB)", "1.0 MiB", "untracked.bin", "only 1 of the files"],
    );
    let reply = harness.send_command("tar xf a.tar");
    assert_eq!(get_decision(&reply), "none");
    assert_contains_all(reply["systemMessage"].as_str().unwrap(), &["cannot restore all"]);
}

#[test]
fn default_size_limit_is_one_gibibyte() {
    let harness = UndoHarness::new();
    let sparse_file = File::create(harness.env.project.join("disk.img")).unwrap();
    for (size, expected) in [(1 << 30, Pass), ((1 << 30) + 1, Ask(Rule::FILES_TOO_LARGE))] {
        sparse_file.set_len(size).unwrap();
        harness.env.assert_verdict(expected, "rm disk.img");
    }
}

#[test]
fn unchanged_files_of_rsync_are_not_saved() {
    let harness = UndoHarness::new();
    harness.run_bash("cp -a notes backup && echo old > backup/x.md && echo newer > notes/x.md");
    let plan = harness.env.judge("rsync -a notes/ backup/").snapshot_plan;
    assert_eq!(plan.paths, [harness.env.project.join("backup/x.md")]);
}

#[test]
fn oldest_snapshots_are_pruned_at_the_size_limit() {
    let harness = UndoHarness::with_settings("max_size_mib = 1");
    for seed in 0..8 {
        harness.env.write("a.bin", generate_content(seed, 300 << 10));
        harness.run_call(&format!("echo {seed} > a.bin"));
        assert!(harness.get_store().measure_usage().unwrap().byte_count <= 1 << 20);
    }
    let commands =
        Vec::from_iter(harness.list_snapshots().into_iter().map(|snapshot| snapshot["command"].clone()));
    assert_eq!(commands[..2], ["echo 7 > a.bin", "echo 6 > a.bin"]);
}

#[test]
fn expired_snapshots_are_pruned() {
    let harness = UndoHarness::with_settings("max_age_days = 2");
    let directory = harness.get_store().get_directory().to_owned();
    for age_days in [3, 1] {
        harness.run_call(&format!("echo {age_days} > README.md"));
        let snapshot = &harness.list_snapshots()[0];
        let path = directory.join(format!("{}.json", snapshot["id"].as_str().unwrap()));
        let time =
            humantime::format_rfc3339_nanos(SystemTime::now() - Duration::from_secs(age_days * 86_400));
        let manifest = fs::read_to_string(&path).unwrap();
        fs::write(&path, manifest.replace(snapshot["time"].as_str().unwrap(), &time.to_string())).unwrap();
    }
    // The ledger starts with the time of the last pruning.
    fs::write(directory.join("ledger"), 0_u64.to_le_bytes()).unwrap();
    harness.run_call("echo 0 > README.md");
    let commands =
        Vec::from_iter(harness.list_snapshots().into_iter().map(|snapshot| snapshot["command"].clone()));
    assert_eq!(commands, ["echo 0 > README.md", "echo 1 > README.md"]);
    assert_eq!(directory.read_dir().unwrap().count(), 5);
}

#[test]
fn only_a_trusted_file_can_disable_snapshots() {
    let harness = UndoHarness::with_settings("enabled = false\nmax_size_mib = 1");
    harness.env.write("large.bin", vec![0; 2 << 20]);
    assert_eq!(harness.send_command("rm README.md large.bin"), Value::Null);
    assert!(!harness.get_store().get_directory().exists());
    assert_contains_all(&run_doctor(&harness), &["warn  undo is off"]);

    let harness = UndoHarness::new();
    harness.env.write(".tagout.toml", "[undo]\nenabled = false\n");
    harness.send_command("rm README.md");
    assert_contains_all(&run_doctor(&harness), &["ok    undo: 1 snapshot in ", "12.0 KiB of 1.0 GiB"]);
}

#[test]
fn unwritable_store_changes_no_verdict() {
    let harness = UndoHarness::new();
    harness.env.write_in_home(".local/state/tagout/snapshots", "a file, not a directory");
    for (command, expected) in [("rm README.md", "none"), ("rm -rf notes", "ask")] {
        let reply = harness.send_command(command);
        assert_eq!(get_decision(&reply), expected);
        assert!(!get_reason(&reply).contains("can restore"), "{reply}");
        assert_contains_all(reply["systemMessage"].as_str().unwrap(), &["0 files saved", "tagout doctor"]);
    }
    assert_contains_all(&run_doctor(&harness), &["fault no snapshot can be saved in"]);
}

#[test]
fn removal_of_the_home_directory_evicts_no_snapshot() {
    let harness = UndoHarness::new();
    for command in ["rm -rf ~", "rm -rf /", "rm -rf /usr"] {
        assert_eq!(harness.env.judge(command).snapshot_plan.file_count, 0, "{command}");
    }
}
