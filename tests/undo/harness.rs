//! Plays the agent: sends a call to the hook, and then runs it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use serde_json::{Value, json};
use tagout::store::snapshot::SnapshotStore;

use crate::support::TestEnv;

/// The mode, which includes the file type, and the content or the symlink's target, by path.
pub type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub struct UndoHarness {
    pub env: TestEnv,
}

impl UndoHarness {
    pub fn new() -> Self {
        Self { env: TestEnv::new() }
    }

    /// `settings` are the keys of the user's `[undo]` table.
    pub fn with_settings(settings: &str) -> Self {
        let harness = Self::new();
        harness.env.write_in_home(".config/tagout/config.toml", &format!("[undo]\n{settings}\n"));
        harness
    }

    pub fn format_payload(&self, tool: &str, input: Value) -> String {
        json!({
            "session_id": "session", "hook_event_name": "PreToolUse", "cwd": self.env.project,
            "tool_use_id": "call", "tool_name": tool, "tool_input": input,
        })
        .to_string()
    }

    /// Starts the hook, which blocks until its standard input is closed.
    pub fn start_hook(&self, command: &str) -> Child {
        let payload = self.format_payload("Bash", json!({"command": command}));
        spawn_with_input(self.env.build_tagout_command().arg("hook"), &payload)
    }

    /// Returns the hook's reply to a shell call, or null.
    pub fn send_command(&self, command: &str) -> Value {
        read_reply(self.start_hook(command))
    }

    pub fn send_tool(&self, tool: &str, input: Value) -> Value {
        read_reply(spawn_with_input(
            self.env.build_tagout_command().arg("hook"),
            &self.format_payload(tool, input),
        ))
    }

    /// Sends `command` to the hook, and runs it as if any ask were approved.
    pub fn run_call(&self, command: &str) -> Value {
        let reply = self.send_command(command);
        assert_ne!(get_decision(&reply), "deny", "{command}: {reply}");
        self.run_bash(command);
        reply
    }

    pub fn run_bash(&self, command: &str) -> Output {
        self.env.command("bash").args(["-c", command]).output().unwrap()
    }

    pub fn run_tagout(&self, arguments: &[&str]) -> Output {
        self.env.build_tagout_command().args(arguments).output().unwrap()
    }

    /// Runs `tagout undo`, which must succeed, and returns its output.
    #[track_caller]
    pub fn run_undo(&self, arguments: &[&str]) -> String {
        let output = self.run_tagout(&[&["undo"], arguments].concat());
        assert!(output.status.success(), "undo {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn list_snapshots(&self) -> Vec<Value> {
        self.run_undo(&["--json", "-n", "1000"])
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn get_store(&self) -> SnapshotStore {
        SnapshotStore::locate(&self.env).unwrap()
    }

    pub fn read_file(&self, path: &str) -> String {
        fs::read_to_string(self.env.project.join(path)).unwrap()
    }

    /// Reads the project, without `.git`.
    pub fn read_tree(&self) -> Tree {
        let mut tree = Tree::new();
        read_directory(&self.env.project, &self.env.project, &mut tree);
        tree
    }
}

fn read_directory(root: &Path, directory: &Path, tree: &mut Tree) {
    for entry in fs::read_dir(directory).unwrap() {
        let (path, metadata) = entry.map(|entry| (entry.path(), entry.metadata().unwrap())).unwrap();
        let content = match metadata {
            _ if path.ends_with(".git") => continue,
            _ if metadata.is_symlink() => fs::read_link(&path).unwrap().as_os_str().as_bytes().to_vec(),
            _ if metadata.is_dir() => {
                read_directory(root, &path, tree);
                Vec::new()
            }
            _ => fs::read(&path).unwrap(),
        };
        tree.insert(path.strip_prefix(root).unwrap().to_owned(), (metadata.permissions().mode(), content));
    }
}

/// Returns the paths of `expected` that are missing or different in `actual`.
pub fn find_differences<'t>(expected: &'t Tree, actual: &Tree) -> Vec<&'t PathBuf> {
    expected.iter().filter(|(path, file)| actual.get(*path) != Some(file)).map(|(path, _)| path).collect()
}

pub fn spawn_with_input(command: &mut Command, input: &str) -> Child {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
    child
}

pub fn read_reply(hook: Child) -> Value {
    let output = hook.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout).unwrap() }
}

pub fn get_decision(reply: &Value) -> &str {
    reply["hookSpecificOutput"]["permissionDecision"].as_str().unwrap_or("none")
}

pub fn get_reason(reply: &Value) -> &str {
    reply["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap_or_default()
}

/// Returns `size` bytes that differ for each `seed`.
pub fn generate_content(seed: u64, size: usize) -> Vec<u8> {
    let mut content = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut content);
    content
}

#[track_caller]
pub fn assert_contains_all(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
