use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const TAGOUT: &str = env!("CARGO_BIN_EXE_tagout");
pub const PROD_WRITE_COMMAND: &str = "ssh prod 'systemctl restart api'";

/// An empty home directory with an empty project. Its PATH has tagout and no agent.
pub struct Sandbox {
    pub home: PathBuf,
    pub project: PathBuf,
    _directory: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let home = directory.path().canonicalize().unwrap().join("zoë's home");
        let sandbox = Self { project: home.join("app"), home, _directory: directory };
        fs::create_dir_all(sandbox.project.join(".git")).unwrap();
        fs::create_dir(sandbox.home.join("bin")).unwrap();
        for program in [TAGOUT, "cat", "shellcheck"].into_iter().filter_map(|name| which::which(name).ok()) {
            let link = sandbox.home.join("bin").join(program.file_name().unwrap());
            std::os::unix::fs::symlink(program, link).unwrap();
        }
        sandbox
    }

    /// `name` is relative to the home directory.
    pub fn write(&self, name: &str, text: &str) {
        let path = self.home.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.home.join(name)).ok()
    }

    pub fn build_command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", &self.home)
            .env("PATH", self.home.join("bin"))
            .current_dir(&self.project);
        command
    }

    pub fn build_hook_command(&self) -> Command {
        let mut command = self.build_command(TAGOUT);
        command.arg("hook");
        command
    }

    /// Returns the exit status, and stdout followed by stderr.
    pub fn run_tagout(&self, arguments: &str) -> (i32, String) {
        let output = self.build_command(TAGOUT).args(arguments.split(' ')).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    pub fn run_successfully(&self, arguments: &str) -> String {
        let (status, output) = self.run_tagout(arguments);
        assert_eq!(status, 0, "{output}");
        output
    }
}

pub fn get_repository_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn build_bash_payload(command: &str) -> String {
    json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}})
        .to_string()
}

/// Sends `payload` to `hook`, asserts exit status 0, and returns its stdout.
pub fn run_hook(hook: &mut Command, payload: impl AsRef<[u8]>) -> String {
    let mut child = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(payload.as_ref()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(0));
    String::from_utf8(output.stdout).unwrap()
}

/// Returns the decision of `reply`, in any agent's format.
pub fn parse_decision(reply: &str) -> String {
    let reply: Value = if reply.is_empty() { Value::Null } else { serde_json::from_str(reply).unwrap() };
    let pointers =
        ["/hookSpecificOutput/permissionDecision", "/permissionDecision", "/decision", "/permission"];
    pointers.iter().find_map(|pointer| reply.pointer(pointer)?.as_str()).unwrap_or("none").into()
}

/// The decision of `reply`, followed by its rule id if it is an ask or a denial: `ask prod.write`.
pub fn parse_verdict(reply: &str) -> String {
    let decision = parse_decision(reply);
    match reply.split(['[', ']']).find_map(tagout::model::rule::Rule::from_id) {
        Some(rule) if decision == "ask" || decision == "deny" => format!("{decision} {}", rule.id()),
        _ => decision,
    }
}
