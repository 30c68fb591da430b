//! One timed call, and generators for large input.

use std::path::PathBuf;
use std::process::Child;

use serde_json::{Value, json};

use crate::support::TestEnv;

/// Returns `None` if a program that the case needs is missing.
pub type Prepare = fn(&TestEnv) -> Option<Case>;

pub enum Interface {
    Hook(Value),
    /// Like `Hook`, through a shell and the command that `install` registers.
    RegisteredHook(Value),
    Arguments(Vec<&'static str>),
}

pub struct Case {
    pub interface: Interface,
    /// The size of a large input.
    pub input_bytes: Option<usize>,
    /// A child process, other than git, whose run time is included in the measurement.
    pub subprocess: Option<&'static str>,
    /// A file of the project that gets new content in each round.
    pub edited_file: Option<&'static str>,
    /// Processes that run until the case is dropped.
    pub idle_processes: Vec<Child>,
}

impl Case {
    fn new(interface: Interface) -> Self {
        Self { interface, input_bytes: None, subprocess: None, edited_file: None, idle_processes: Vec::new() }
    }

    pub fn from_shell_command(command: &str) -> Self {
        Self::from_tool_call(
            "Bash",
            json!({"command": command, "description": "Look at the state of things"}),
        )
    }

    pub fn from_tool_call(name: &str, input: Value) -> Self {
        let payload = json!({"hook_event_name": "PreToolUse", "permission_mode": "default", "tool_name": name, "tool_input": input});
        Self::new(Interface::Hook(payload))
    }

    pub fn from_arguments(arguments: &[&'static str]) -> Self {
        Self::new(Interface::Arguments(arguments.to_vec()))
    }

    pub fn into_post_tool_use(mut self, output: &str) -> Self {
        if let Interface::Hook(payload) = &mut self.interface {
            payload["hook_event_name"] = "PostToolUse".into();
            payload["tool_response"] =
                json!({"stdout": output, "stderr": "", "interrupted": false, "isImage": false});
        }
        self
    }

    pub fn with_input_size(mut self, input_bytes: usize) -> Self {
        self.input_bytes = Some(input_bytes);
        self
    }

    pub fn with_subprocess(mut self, command: &'static str) -> Self {
        self.subprocess = Some(command);
        self
    }

    pub fn with_edited_file(mut self, path: &'static str) -> Self {
        self.edited_file = Some(path);
        self
    }

    pub fn into_registered_hook(mut self) -> Self {
        if let Interface::Hook(payload) = &self.interface {
            self.interface = Interface::RegisteredHook(payload.clone());
        }
        self.with_subprocess("sh -c :")
    }

    /// Writes the payload to a file and returns its path. Each `round` has a new call id, so that the log does not
    /// deduplicate it.
    pub fn write_stdin(&self, env: &TestEnv, round: usize) -> PathBuf {
        if let Some(path) = self.edited_file {
            env.write(path, format!("line of round {round}\n").repeat(400));
        }
        let (Interface::Hook(payload) | Interface::RegisteredHook(payload)) = &self.interface else {
            return "/dev/null".into();
        };
        let mut payload = payload.clone();
        payload["session_id"] = "bench".into();
        payload["transcript_path"] = json!(env.home.join("transcript.jsonl"));
        payload["cwd"] = json!(env.project);
        payload["tool_use_id"] = format!("toolu_{round}").into();
        env.write("../call.json", payload.to_string())
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        for child in &mut self.idle_processes {
            child.kill().and_then(|()| child.wait()).unwrap();
        }
    }
}

pub fn generate_items(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

pub fn generate_lines(input_bytes: usize, line: impl Fn(usize) -> String) -> String {
    let mut text = String::new();
    (0..).map(line).find(|line| {
        text.push_str(line);
        text.len() >= input_bytes
    });
    text
}
