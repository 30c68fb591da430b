//! Runs the built binary in a private mount namespace, in which a directory of the test is `/etc`.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::harness::{ChildGuard, CliHarness, CommandOutput};
use crate::support::require_program;

const UNSHARE_FLAGS: [&str; 3] = ["--user", "--map-root-user", "--mount"];
const MOUNT_SCRIPT: &str = r#"mount --bind "$0" /etc && umask 077 && exec "$@""#;
pub const TAGOUT_PATH: &str = env!("CARGO_BIN_EXE_tagout");

pub struct PrivateEtc {
    pub harness: CliHarness,
    /// The directory that is mounted on `/etc`.
    pub directory: PathBuf,
}

impl PrivateEtc {
    /// Returns `None` if the machine allows no user namespaces. The user's config starts empty.
    pub fn create() -> Option<Self> {
        require_program("unshare").then_some(())?;
        if !Command::new("unshare").args(UNSHARE_FLAGS).arg("true").output().unwrap().status.success() {
            assert!(std::env::var("CI").as_deref() != Ok("true"), "CI must allow user namespaces");
            eprintln!("skipped: this machine allows no user namespaces");
            return None;
        }
        let harness = CliHarness::new();
        let directory = harness.env.home.with_file_name("private-etc");
        fs::create_dir(&directory).unwrap();
        let etc = Self { harness, directory };
        etc.write_user_config("");
        Some(etc)
    }

    pub fn write_managed_config(&self, text: &str) {
        self.harness.env.write(self.directory.join("tagout/config.toml"), text);
    }

    pub fn write_user_config(&self, text: &str) {
        self.harness.env.write_in_home(".config/tagout/config.toml", text);
    }

    /// Builds a command that runs `argv` in the namespace, with a umask of 077.
    pub fn build_program_command(&self, argv: &[&str]) -> Command {
        let mut command = self.harness.env.command("unshare");
        command.args(UNSHARE_FLAGS).args(["sh", "-c", MOUNT_SCRIPT]).arg(&self.directory).args(argv);
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn build_command(&self, arguments: &[&str]) -> Command {
        self.build_program_command(&[&[TAGOUT_PATH], arguments].concat())
    }

    pub fn build_hook(&self) -> Command {
        self.build_command(&["hook", "--wait", "100"])
    }

    pub fn run(&self, arguments: &[&str]) -> CommandOutput {
        ChildGuard::start(&mut self.build_command(arguments)).wait_for_output()
    }
}
