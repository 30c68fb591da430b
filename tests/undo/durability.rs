//! Nothing is lost under concurrency, on a full disk, or when a process is killed.

use std::fs;
use std::io::Read;
use std::process::Child;

use serde_json::{Value, json};
use tagout::store::snapshot::FileState;

use crate::harness::{
    UndoHarness, assert_contains_all, generate_content, get_decision, read_reply, spawn_with_input,
};
use crate::support::require_program;

/// The system calls that change a file or a lock. A kill between two of them equals a kill at the second.
const MUTATING_SYSTEM_CALLS: &str =
    "openat open write copy_file_range rename renameat unlink unlinkat mkdir ftruncate flock chmod fsync";

/// Asserts that each file of each listed snapshot has its object, with one of `contents`.
#[track_caller]
fn assert_store_is_consistent(harness: &UndoHarness, contents: &[Vec<u8>]) {
    let store = harness.get_store();
    for entry in store.list_snapshots().unwrap().into_iter().flat_map(|snapshot| snapshot.manifest.entries) {
        let FileState::File { sha256, .. } = &entry.state else { continue };
        let mut content = Vec::new();
        store.open_object(sha256).unwrap().read_to_end(&mut content).unwrap();
        assert!(contents.contains(&content), "{} is corrupt", entry.path.display());
    }
}

#[test]
fn concurrent_hooks_keep_the_store_consistent_while_it_is_pruned() {
    const HOOK_COUNT: u64 = 64;
    let harness = UndoHarness::with_settings("max_size_mib = 2");
    // Hooks share contents, so that one reuses an object while another prunes. Both sizes of object occur.
    let contents =
        Vec::from_iter((0..24).map(|seed| generate_content(seed, (100 + 10 * seed as usize) << 10)));
    for round in 0..3 {
        let start_hook = |index: u64| {
            let name = format!("{round}-{index}.bin");
            harness.env.write(&name, &contents[index as usize % contents.len()]);
            harness.start_hook(&format!("rm {name}"))
        };
        let mut hooks: Vec<Child> = (0..HOOK_COUNT).map(start_hook).collect();
        hooks.iter_mut().for_each(|hook| drop(hook.stdin.take()));
        hooks.into_iter().for_each(|hook| assert_eq!(read_reply(hook), Value::Null));
        assert_store_is_consistent(&harness, &contents);
        let usage = harness.get_store().measure_usage().unwrap();
        assert!(usage.snapshot_count > 0 && usage.byte_count <= (2 << 20) + 4096, "{}", usage.byte_count);
    }
}

#[test]
fn concurrent_hooks_lose_no_snapshot_that_fits() {
    let harness = UndoHarness::new();
    let contents = Vec::from_iter((0..64).map(|seed| generate_content(seed % 8, 1000)));
    let start_hook = |(index, content)| {
        harness.env.write(format!("{index}.bin"), content);
        harness.start_hook(&format!("rm {index}.bin"))
    };
    let mut hooks: Vec<Child> = contents.iter().enumerate().map(start_hook).collect();
    hooks.iter_mut().for_each(|hook| drop(hook.stdin.take()));
    hooks.into_iter().for_each(|hook| assert_eq!(read_reply(hook), Value::Null));
    assert_store_is_consistent(&harness, &contents);
    assert_eq!(harness.list_snapshots().len(), 64);
}

/// Calls `attempt` with strace arguments that kill the process at each mutating system call in turn, until the
/// process has survived for each kind of call. Returns the number of kills.
fn kill_at_each_system_call(mut attempt: impl FnMut(&[&str]) -> bool) -> usize {
    let count_kills = |name: &str| {
        let was_killed = |count: &usize| {
            attempt(&["-qq", "-o", "/dev/null", "-e", &format!("inject=?{name}:signal=KILL:when={count}")])
        };
        (1..).take_while(was_killed).count()
    };
    MUTATING_SYSTEM_CALLS.split(' ').map(count_kills).sum()
}

/// Runs tagout under strace, and returns whether it was killed.
fn run_traced(harness: &UndoHarness, strace_arguments: &[&str], arguments: &[&str], input: &str) -> bool {
    let mut strace = harness.env.command("strace");
    strace.args(strace_arguments).arg(env!("CARGO_BIN_EXE_tagout")).args(arguments);
    let output = spawn_with_input(&mut strace, input).wait_with_output().unwrap();
    // A signal gives no exit code.
    assert!(matches!(output.status.code(), None | Some(0)), "{output:?}");
    !output.status.success()
}

#[test]
fn hook_can_be_killed_at_any_system_call() {
    if !require_program("strace") {
        return;
    }
    let harness = UndoHarness::with_settings("max_size_mib = 1");
    let contents =
        [(0, 700 << 10), (1, 300 << 10), (2, 100)].map(|(seed, size)| generate_content(seed, size));
    let command = "rm large.bin small.bin";
    let payload = harness.format_payload("Bash", json!({"command": command}));
    // The second snapshot makes pruning due.
    harness.env.write("first.bin", &contents[0]);
    harness.env.write("padding.bin", &contents[1][..30 << 10]);
    harness.send_command("rm first.bin padding.bin");
    harness.run_bash("cp -a ~/.local/state ~/initial-state");
    let known_contents = [&contents[..], &[contents[1][..30 << 10].to_vec()]].concat();
    let kill_count = kill_at_each_system_call(|strace_arguments| {
        harness.run_bash("rm -r ~/.local/state; cp -a ~/initial-state ~/.local/state");
        let paths = [("large.bin", 1), ("small.bin", 2)]
            .map(|(name, index)| harness.env.write(name, &contents[index]));
        let was_killed = run_traced(&harness, strace_arguments, &["hook"], &payload);
        assert_store_is_consistent(&harness, &known_contents);
        assert_eq!(harness.run_call(command), Value::Null);
        harness.run_undo(&["last"]);
        assert!(paths.map(|path| fs::read(path).unwrap()) == contents[1..], "{strace_arguments:?}");
        was_killed
    });
    assert!(kill_count > 20, "{kill_count}");
}

#[test]
fn restore_can_be_killed_at_any_system_call() {
    if !require_program("strace") {
        return;
    }
    let harness = UndoHarness::new();
    let contents =
        [(0, 300 << 10), (1, 100), (2, 100), (3, 100)].map(|(seed, size)| generate_content(seed, size));
    let write_files = |contents: &[Vec<u8>]| {
        [0, 1].map(|index| harness.env.write(format!("{index}.bin"), &contents[index]))
    };
    let paths = write_files(&contents[..2]);
    let expected = harness.read_tree();
    harness.send_command("rm 0.bin 1.bin");
    harness.run_bash("cp -a ~/.local/state ~/initial-state");
    let kill_count = kill_at_each_system_call(|strace_arguments| {
        harness.run_bash("rm -r ~/.local/state; cp -a ~/initial-state ~/.local/state");
        write_files(&contents[2..]);
        let was_killed = run_traced(&harness, strace_arguments, &["undo", "last"], "");
        assert_store_is_consistent(&harness, &contents);
        let mut is_finished = true;
        for (index, path) in paths.iter().enumerate() {
            let content = fs::read(path).unwrap();
            is_finished &= content == contents[index];
            let is_replaced_safely = content == contents[index] && harness.list_snapshots().len() == 2;
            assert!(content == contents[index + 2] || is_replaced_safely, "{strace_arguments:?}");
        }
        if !is_finished {
            harness.run_undo(&["last"]);
        }
        assert!(harness.read_tree() == expected, "{strace_arguments:?}");
        was_killed
    });
    assert!(kill_count > 20, "{kill_count}");
}

/// Runs `script` in a private mount namespace, in which `directory` is a file system of 256 KiB. `$1` is tagout, and
/// `fill` uses up the file system. Returns the lines of the output.
fn run_with_small_disk(harness: &UndoHarness, directory: &str, script: &str) -> Option<Vec<String>> {
    require_program("unshare").then_some(())?;
    let script = format!(
        "mkdir -p {directory} && mount -t tmpfs -o size=256k tmpfs {directory} || exit
        fill() {{ cat /dev/zero >{directory}/filler 2>/dev/null; }}
        {script}"
    );
    let mut unshare = harness.env.command("unshare");
    unshare.args(["--map-root-user", "--mount", "bash", "-c", &script, "bash", env!("CARGO_BIN_EXE_tagout")]);
    let output = unshare.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    Some(String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect())
}

#[test]
fn full_store_changes_no_verdict_and_no_file() {
    let harness = UndoHarness::new();
    harness.env.write("a.txt", "old\n");
    harness.env.write("large.bin", generate_content(0, 400 << 10));
    for (name, command) in [("small", "rm a.txt"), ("large", "rm large.bin"), ("ask", "rm -rf notes")] {
        harness.env.write(name, harness.format_payload("Bash", json!({"command": command})));
    }
    let script = r#"
        "$1" hook <small; echo new >a.txt
        "$1" hook <large
        fill
        "$1" hook <ask
        "$1" doctor | grep snapshot
        "$1" undo last 2>&1; cat a.txt
        rm ~/.local/state/filler
        "$1" undo last >/dev/null; cat a.txt"#;
    let Some(lines) = run_with_small_disk(&harness, "~/.local/state", script) else { return };
    for (line, expected) in lines.iter().zip(["none", "ask"]) {
        let reply: Value = serde_json::from_str(line).unwrap();
        assert_eq!(get_decision(&reply), expected);
        assert_contains_all(reply["systemMessage"].as_str().unwrap(), &["No space left on device"]);
    }
    assert_contains_all(&lines[2], &["fault", "No space left on device"]);
    assert_contains_all(&lines[3], &["nothing was restored"]);
    assert_eq!(lines[4..], ["new", "old"]);
}

#[test]
fn restore_onto_a_full_disk_keeps_the_current_file() {
    let harness = UndoHarness::new();
    harness.env.write("payload", harness.format_payload("Bash", json!({"command": "rm disk/a.txt"})));
    let script = r#"
        echo old >disk/a.txt; "$1" hook <payload; echo new >disk/a.txt
        fill
        "$1" undo last >/dev/null 2>&1; echo $? $(cat disk/a.txt) $(ls -A disk)
        rm disk/filler
        "$1" undo last >/dev/null; cat disk/a.txt"#;
    let Some(lines) = run_with_small_disk(&harness, "disk", script) else { return };
    assert_eq!(lines, ["1 new a.txt filler", "old"]);
}

#[test]
fn file_size_limit_does_not_kill_the_hook() {
    let harness = UndoHarness::new();
    harness.env.write("notes/large.bin", generate_content(0, 100 << 10));
    let payload = harness.format_payload("Bash", json!({"command": "rm -rf notes"}));
    for block_count in [0, 20] {
        let mut bash = harness.env.command("bash");
        bash.args([
            "-c",
            &format!("ulimit -f {block_count}; exec \"$0\" hook"),
            env!("CARGO_BIN_EXE_tagout"),
        ]);
        assert_eq!(get_decision(&read_reply(spawn_with_input(&mut bash, &payload))), "ask");
    }
}
