//! The shell state that persists between commands. Each command runs in a new Bash process, so it starts from
//! exactly the state that it was judged in.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Context;
use tagout::host::Host;

use crate::cli::output::print_warning;
use crate::cli::settings::get_current_directory;

/// One line, so that Bash's messages number the command's lines from 1. The state is saved here as well as
/// on exit, in case the command sets a trap of its own.
const DRIVER_SCRIPT: &str = r#"eval "$1"; eval -- "$__tagout_command"; __tagout_finish"#;

pub struct Session {
    bash: PathBuf,
    exported: HashMap<OsString, OsString>,
    umask: OsString,
    pub cwd: PathBuf,
    /// Shell text that defines the functions, and the variables that are not exported.
    pub definitions: String,
    pub status: u8,
    pub has_exited: bool,
}

impl Session {
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self {
            bash: which::which("bash").context("wrap needs bash")?,
            exported: std::env::vars_os().collect(),
            umask: OsString::new(),
            cwd: get_current_directory()?,
            definitions: String::new(),
            status: 0,
            has_exited: false,
        })
    }

    /// Whether `text` is an incomplete command, for which Bash would read another line.
    pub fn is_incomplete(&self, text: &str) -> bool {
        let backslash_count = text.bytes().rev().take_while(|&byte| byte == b'\\').count();
        let stderr = Command::new(&self.bash).env_clear().args(["-n", "-c", "--", text]).output();
        let stderr =
            stderr.map(|output| String::from_utf8_lossy(&output.stderr).into_owned()).unwrap_or_default();
        let eof_messages = ["unexpected end of file", "unexpected EOF", "delimited by end-of-file"];
        backslash_count % 2 == 1 || eof_messages.iter().any(|message| stderr.contains(message))
    }

    /// Changes the process's cwd to `self.cwd`, or to its nearest existing ancestor.
    pub fn enter_directory(&mut self) {
        while std::env::set_current_dir(&self.cwd).is_err() && self.cwd.pop() {
            print_warning(format_args!(
                "the current directory no longer exists; moving to {}",
                self.cwd.display()
            ));
        }
    }

    pub fn run(&mut self, text: &str) -> anyhow::Result<()> {
        let previous_status = std::mem::replace(&mut self.status, 1);
        let mut file = tempfile::NamedTempFile::new().context("cannot create the shell state file")?;
        file.write_all(self.definitions.as_bytes())?;
        let status = Command::new(&self.bash)
            .args(["-c", DRIVER_SCRIPT, "bash", include_str!("session.bash")])
            .args([file.path().as_os_str(), text.as_ref(), previous_status.to_string().as_ref(), &self.umask])
            .env_clear()
            .envs(&self.exported)
            .status()
            .context("cannot start bash")?;
        let code = status.code().or(status.signal().map(|signal| 128 + signal));
        self.status = code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1);
        self.load_state(&std::fs::read(file.path())?);
        Ok(())
    }

    /// Loads the state that `session.bash` saved. After `exec` or a kill, `saved` is empty: returns `None`
    /// and keeps the previous state.
    fn load_state(&mut self, saved: &[u8]) -> Option<()> {
        let mut fields = saved.strip_suffix(b"\0")?.split(|&byte| byte == 0).map(OsStr::from_bytes);
        self.has_exited = !fields.next()?.is_empty();
        self.cwd = fields.next()?.into();
        self.umask = fields.next()?.into();
        self.definitions = fields.next()?.to_string_lossy().into_owned();
        self.exported = std::iter::from_fn(|| Some((fields.next()?.into(), fields.next()?.into()))).collect();
        self.enter_directory();
        Some(())
    }
}

/// Delegates to `Machine`, except that variables come from the session and not from the tagout process.
impl Host for Session {
    tagout::delegate_to_machine!(files, git, processes, clock);

    fn get_variable(&self, name: &str) -> Option<String> {
        self.exported.get(OsStr::new(name)).map(|value| value.to_string_lossy().into_owned())
    }

    fn list_variable_names(&self) -> Vec<String> {
        self.exported.keys().map(|name| name.to_string_lossy().into_owned()).collect()
    }
}
