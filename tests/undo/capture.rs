//! Which calls take a snapshot, and of which files.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tagout::model::rule::Rule;

use crate::harness::{
    UndoHarness, assert_contains_all, find_differences, get_decision, get_reason, spawn_with_input,
};
use crate::support::expectation::Expectation::{Ask, Pass};
use crate::support::require_program;

const SETUP_SCRIPT: &str = r#"
mkdir -p work/sub other/sub photos build
for name in work/a.txt work/b.txt work/sub/c.txt other/a.txt other/sub/c.txt build/rules.rs; do seq 9 -1 1 >$name; echo $name >>$name; done
git add build && git -c user.name=dev -c user.email=dev@example.com commit -qm Build && echo edited >>build/rules.rs
for index in $(seq 22); do echo "photo $index" >photos/IMG_$index.jpg; done
tar -cf other.tar -C other . && gzip -c other/a.txt >work/a.txt.gz && ln -s a.txt work/link
python3 -c 'import shutil; shutil.make_archive("other", "zip", "other")'
diff -u work/a.txt other/a.txt >change.diff
printf '#!/bin/sh\ncp other/a.txt "$1"\n' >copy.sh && chmod +x copy.sh
printf 'clobber:\n\tcp other/a.txt work/a.txt\n' >clobber.mk
echo quoted >$'work/new\nline "x"' && echo latin >$'work/caf\xe9.txt'
"#;

const DESTRUCTIVE_COMMANDS: &str = r#"
echo new > work/a.txt
sort work/a.txt > work/a.txt
sort -o work/a.txt work/a.txt
: >| work/link
echo new | tee work/a.txt work/b.txt
cp other/a.txt work
cp -r other/. work
cp -rT other work
cd other && cp --parents sub/c.txt ../work
cd other && cp -r --parents -t ../work sub/.
cd other && rsync -IR sub/c.txt ../work
rsync -aIR other/./sub/ work
mkdir staging && cp -r other/. staging && cp -r staging/* work
mv other/a.txt work/b.txt
mv work/a.txt new.txt && echo new > new.txt
mv work moved && rm -rf moved
install -m 700 other/a.txt work/a.txt
ln -sf b.txt work/link
ln -sf b.txt work/a.txt
ln -sf work/a.txt alias && echo new > alias
rsync -a --delete other/ work/
sed -i s/1/x/ work/link
sed -i s/t/x/ work/*.txt
perl -pi -e s/1/x/ work/a.txt
find work -name '*.txt' -exec sed -i s/1/x/ {} +
find work -name '*.txt' | while read -r file; do : > "$file"; done
find work -name '*.txt' -delete
truncate -s 0 work/a.txt
dd if=/dev/null of=work/a.txt
patch work/a.txt change.diff
tar -xf other.tar -C work
cd work && tar xf ../other.tar
tar -cf work/a.txt -C other .
unzip -oq other.zip -d work
gunzip -kf work/a.txt.gz
for file in photos/*.jpg; do mv "$file" photos/photo.jpg; done
for file in photos/*.jpg; do mv "$file" "photos/$(cksum </dev/null | cut -c1-4).jpg"; done
cp other/a.txt "$(awk 'BEGIN { print "work/a" ".txt" }')"
rm work/a.txt work/link
rm work/*
rm -rf work src
mkdir new && cd new && rm ../work/a.txt
echo new > build/rules.rs
git checkout -- src
git reset --hard
git restore .
git clean -fdq
git -c user.name=dev -c user.email=dev@example.com stash -u && git stash drop
env A=1 nice bash -c 'echo new > work/a.txt'
echo work/a.txt | xargs rm
./copy.sh work/a.txt
make -f clobber.mk
python3 -c 'open("work/a.txt", "w").write("new")'
python3 -c 'open("work/a.txt", "r+").truncate()'
python3 -c 'import shutil; shutil.rmtree("work")'
"#;

#[test]
fn undo_last_reverts_each_destructive_command() {
    if !["rsync", "unzip", "patch", "make", "perl", "python3"].into_iter().all(require_program) {
        return;
    }
    let harness = UndoHarness::new();
    harness.run_bash(&format!("{SETUP_SCRIPT}\ncp -a . ../original"));
    let (expected, mut failures) = (harness.read_tree(), Vec::new());
    for command in DESTRUCTIVE_COMMANDS.trim().lines() {
        harness.run_call(command);
        assert!(!find_differences(&expected, &harness.read_tree()).is_empty(), "no effect: {command}");
        harness.run_tagout(&["undo", "last"]);
        let differences = find_differences(&expected, &harness.read_tree());
        if !differences.is_empty() {
            failures.push(format!("{command}: {differences:?}"));
        }
        harness.run_bash("cd .. && rm -rf app .local/state && cp -a original app");
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn calls_that_destroy_nothing_of_value_create_no_store() {
    let harness = UndoHarness::new();
    let temporary_file = tempfile::NamedTempFile::new().unwrap();
    for path in
        ["a.txt", "node_modules/x/index.js", "dist/app.js", "debug.log", "../.ssh/id_ed25519", "tls.key"]
    {
        harness.env.write(path, "old\n");
    }
    let commands = [
        "cargo test && git status",
        "echo new > new.txt",
        "echo more >> a.txt && touch a.txt && chmod 600 a.txt",
        "mv a.txt renamed.txt",
        "mv notes renamed",
        "rm -rf node_modules dist",
        "echo new > dist/app.js; echo new > debug.log",
        "rm tls.key ~/.ssh/id_ed25519",
        "shred a.txt && rm a.txt",
        "ssh devbox rm a.txt",
        "tar -tf a.txt; unzip -l a.txt",
        "tar -xf a.txt -C ../clean",
        "rm a.txt; echo a > infra/deploy/secrets/prod.yaml",
        &format!("echo new > {}", temporary_file.path().display()),
    ];
    for command in commands {
        harness.send_command(command);
        assert!(!harness.get_store().get_directory().exists(), "{command}");
    }
    harness.send_tool("Edit", json!({"file_path": "a.txt", "old_string": "old", "new_string": "new"}));
    harness.run_tagout(&["check", "rm a.txt"]);
    assert_eq!(harness.env.judge("rm a.txt").snapshot_plan.paths, [harness.env.project.join("a.txt")]);
    assert!(!harness.get_store().get_directory().exists());
}

#[test]
fn private_key_is_recognized_by_its_content() {
    let harness = UndoHarness::new();
    harness.env.write("deploy", ["-----BEGIN OPENSSH PRIVATE", "KEY-----\n"].join(" "));
    assert_eq!(harness.send_command("rm deploy"), Value::Null);
    assert!(harness.list_snapshots().is_empty());
}

#[test]
fn write_tool_and_patch_are_saved() {
    let harness = UndoHarness::new();
    let patch = "*** Begin Patch\n*** Update File: b.txt\n*** Move to: a.txt\n@@\n-b\n+c\n*** End Patch\n";
    harness.env.write("b.txt", "b\n");
    for (tool, input) in [
        ("Write", json!({"file_path": "a.txt", "content": "new"})),
        ("apply_patch", json!({"command": patch})),
        ("apply_patch", json!({"command": "*** Begin Patch\n*** Delete File: a.txt\n*** End Patch\n"})),
    ] {
        let expected = input.to_string();
        harness.env.write("a.txt", &expected);
        assert_eq!(harness.send_tool(tool, input), Value::Null);
        harness.env.write("a.txt", "new");
        harness.run_undo(&["last"]);
        assert_eq!(harness.read_file("a.txt"), expected);
    }
}

#[test]
fn single_file_needs_no_git() {
    let harness = UndoHarness::new();
    harness.env.write(".gitignore", "/target\n");
    harness.env.write("target/output.txt", "old");
    let verdict = harness.env.judge("echo new > src/main.py; rm README.md; cargo test > target/output.txt");
    assert_eq!((verdict.snapshot_plan.file_count, harness.env.git_run_count()), (2, 0));
}

#[test]
fn ask_mentions_the_snapshot_and_a_repeated_call_has_only_one() {
    let harness = UndoHarness::new();
    harness.env.write("drafts/a.md", "a");
    harness.env.write("drafts/b.md", "b");
    for _ in 0..2 {
        let reply = harness.send_command("rm -rf drafts");
        assert_eq!(get_decision(&reply), "ask");
        assert_contains_all(get_reason(&reply), &["files.unsaved", "`tagout undo` can restore 2 files"]);
    }
    assert_eq!(harness.list_snapshots().len(), 1);
}

#[test]
fn run_and_wrap_take_a_snapshot_only_of_a_command_that_runs() {
    let harness = UndoHarness::new();
    harness.env.write("drafts/a.md", "old\n");
    let refused = harness.run_tagout(&["run", "--mode", "strict", "rm -rf drafts"]);
    assert!(!refused.status.success() && harness.list_snapshots().is_empty());
    assert!(harness.run_tagout(&["run", "--yes", "rm -rf drafts"]).status.success());
    harness.run_undo(&["last"]);
    let wrap =
        spawn_with_input(harness.env.build_tagout_command().arg("wrap"), "cd drafts\necho new > a.md\n");
    assert!(wrap.wait_with_output().unwrap().status.success());
    assert_eq!(harness.read_file("drafts/a.md"), "new\n");
    harness.run_undo(&["last"]);
    assert_eq!(harness.read_file("drafts/a.md"), "old\n");
}

#[test]
fn store_is_private_and_holds_no_typed_secret() {
    let harness = UndoHarness::new();
    let password = ["correct", "horse", "battery"].concat();
    harness.send_command(&format!("PGPASSWORD={password} mytool > README.md"));
    let directory = harness.get_store().get_directory().to_owned();
    assert_eq!(harness.list_snapshots().len(), 1);
    assert_eq!(directory.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    for entry in directory.read_dir().unwrap().map(Result::unwrap) {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(!String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap()).contains(&password));
    }
}

#[test]
fn agent_that_runs_undo_or_reads_the_store_asks() {
    let harness = UndoHarness::new();
    harness.send_command("rm README.md");
    let env = &harness.env;
    for command in
        ["tagout undo", "tagout undo last", "tagout undo last --dry-run", "sh -c 'tagout undo 1a2b x'"]
    {
        env.assert_verdict(Ask(Rule::TAMPER_COMMAND), command);
    }
    for command in [
        "cat ~/.local/state/tagout/snapshots/v1/*",
        "cd ~/.local/state/tagout/snapshots/v1 && head ledger",
        "grep -r PASSWORD ~/.local/state/tagout",
        "grep -r PASSWORD ~/.local/state",
        "cp -r ~/.local/state/tagout/snapshots copy",
        "find ~/.local/state/tagout -type f -exec cat {} +",
        "tar -cf copy.tar ~/.local/state/tagout",
        "mytool ~/.local/state/tagout/snapshots/v1/ledger",
    ] {
        env.assert_verdict(Ask(Rule::TAMPER_SNAPSHOTS), command);
    }
    env.assert_verdict(Ask(Rule::TAMPER_FILES), "rm ~/.local/state/tagout/snapshots/v1/ledger");
    env.assert_verdict(
        Pass,
        "tail ~/.local/state/tagout/log.jsonl; grep -r tagout/snapshots src; mytool tagout",
    );
    let read =
        harness.send_tool("Read", json!({"file_path": harness.get_store().get_directory().join("ledger")}));
    assert_contains_all(get_reason(&read), &["tamper.snapshots"]);
}
