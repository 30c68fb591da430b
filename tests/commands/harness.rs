//! A test environment with stubs for `ssh` and the browser that record their arguments.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::TestEnv;

pub const PROD_READ_COMMAND: &str = "ssh prod uptime";
pub const PROD_WRITE_COMMAND: &str = "ssh prod touch /srv/flag";
pub const CRITICAL_COMMAND: &str = "ssh prod \"psql -c 'DROP DATABASE shop'\"";
pub const APPROVAL_ARGUMENTS: [&str; 4] = ["run", "--reason", "The deploy waits for it", PROD_WRITE_COMMAND];

pub struct CliHarness {
    pub env: TestEnv,
}

/// A running `tagout`, which is killed if its test fails.
pub struct ChildGuard(pub Child);

pub struct CommandOutput {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl CliHarness {
    pub fn new() -> Self {
        let mut env = TestEnv::new();
        env.write("../stubs/ssh", "#!/bin/sh\nprintf '%s\\n' \"$*\" >>~/ssh-calls\n");
        env.write("../stubs/browser", "#!/bin/sh\necho $1; echo $1 >&2; echo $1 >>~/links\n");
        let path = format!("{}/stubs:{}", env.home.display(), env.variables["PATH"]);
        env.variables.extend([("PATH".into(), path), ("BROWSER".into(), "browser".into())]);
        Self { env }
    }

    /// Builds a `tagout` command in a new process group, so that it cannot use the test runner's terminal.
    pub fn build_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.env.build_tagout_command();
        command.args(arguments).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> CommandOutput {
        ChildGuard::start(&mut self.build_command(arguments)).wait_for_output()
    }

    pub fn read_ssh_calls(&self) -> Vec<String> {
        self.read_recorded_lines("ssh-calls")
    }

    pub fn read_recorded_lines(&self, name: &str) -> Vec<String> {
        fs::read_to_string(self.env.home.join(name)).unwrap_or_default().lines().map(String::from).collect()
    }

    /// Starts a command that asks on the page, and returns the link that the browser was given.
    pub fn start_approval(&self, command: &mut Command) -> (ChildGuard, String) {
        let previous_count = self.read_recorded_lines("links").len();
        (
            ChildGuard::start(command),
            wait_until("the browser's link", || {
                self.read_recorded_lines("links").get(previous_count).cloned()
            }),
        )
    }

    /// Starts `tagout run` for `command`, and returns the link of its page.
    pub fn start_run_approval(&self, command: &str) -> (ChildGuard, String) {
        self.start_approval(&mut self.build_command(&["run", "--reason", "It is needed", command]))
    }

    pub fn get_state_path(&self, name: &str) -> PathBuf {
        tagout::store::state::get_state_path(&self.env, name).unwrap()
    }

    pub fn read_log(&self, filters: &[&str]) -> Vec<Value> {
        let output = self.run(&[&["log", "--json"], filters].concat());
        assert_eq!(output.status, Some(0), "{}", output.stderr);
        output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The logged events. An ask or a denial is followed by its rule id.
    pub fn read_events(&self) -> Vec<String> {
        let format_event = |line: &Value| match line["event"].as_str().unwrap() {
            event @ ("ask" | "deny") => format!("{event} {}", line["rule"].as_str().unwrap()),
            event => event.to_owned(),
        };
        self.read_log(&[]).iter().map(format_event).collect()
    }

    /// Starts the hook with a Claude Code payload. The hook blocks on stdin until `wait_for_output` or
    /// `close_stdin`.
    pub fn start_hook(&self, mut hook: Command, id: &str, command: &str) -> ChildGuard {
        let payload = serde_json::json!({
            "session_id": "session", "hook_event_name": "PreToolUse", "cwd": self.env.project,
            "tool_use_id": id, "tool_name": "Bash", "tool_input": {"command": command},
        });
        ChildGuard::start(&mut hook).write_stdin(&payload.to_string())
    }
}

impl ChildGuard {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }

    pub fn write_stdin(mut self, text: &str) -> Self {
        self.0.stdin.as_mut().unwrap().write_all(text.as_bytes()).ok();
        self
    }

    pub fn close_stdin(&mut self) {
        self.0.stdin.take();
    }

    pub fn wait_for_output(mut self) -> CommandOutput {
        fn read_pipe(pipe: Option<impl Read>) -> String {
            pipe.map(|pipe| std::io::read_to_string(pipe).unwrap()).unwrap_or_default()
        }
        self.close_stdin();
        let (stdout, stderr) = (read_pipe(self.0.stdout.take()), read_pipe(self.0.stderr.take()));
        CommandOutput { status: self.0.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for ChildGuard {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

pub fn wait_until<T>(description: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = poll() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "timed out waiting for {description}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_contains_all(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// A client of the approval page, which has loaded it once.
pub struct PageClient {
    pub authority: String,
    pub html: String,
    /// The page's own path.
    pub path: String,
}

impl PageClient {
    pub fn new(link: &str) -> Self {
        let (authority, token) = link.strip_prefix("http://").unwrap().split_once('/').unwrap();
        let mut page_client = Self { authority: authority.into(), html: String::new(), path: String::new() };
        page_client.html = page_client.send("GET", &format!("/{token}"), authority, None);
        page_client.path =
            page_client.html.split("data-page=\"").nth(1).unwrap().split('"').next().unwrap().into();
        page_client
    }

    pub fn post_decision(&self, action: &str) -> String {
        let origin = format!("http://{}", self.authority);
        self.send("POST", &format!("{}/{action}", self.path), &self.authority, Some(&origin))
    }

    /// Returns the HTTP response, or an empty string if the server has exited.
    pub fn send(&self, method: &str, path: &str, host: &str, origin: Option<&str>) -> String {
        let Ok(mut stream) = TcpStream::connect(&self.authority) else { return String::new() };
        let origin = origin.map(|origin| format!("Origin: {origin}\r\n")).unwrap_or_default();
        let request =
            format!("{method} {path} HTTP/1.0\r\nHost: {host}\r\n{origin}Connection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).ok();
        let mut response = String::new();
        stream.read_to_string(&mut response).ok();
        response
    }
}
