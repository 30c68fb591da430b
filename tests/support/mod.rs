//! The shared test environment: a home directory that contains two git repositories.
// Each test binary uses only a part of this module.
#![allow(dead_code, clippy::unwrap_used, clippy::panic)]

pub mod expectation;

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;
use std::{env, fs, io};

use tagout::Guard;
use tagout::catalog::EntryDefinition;
use tagout::config::{Config, Overrides};
use tagout::host::{GitError, Host, Machine};
use tagout::model::call::{Tool, ToolCall};
use tagout::model::verdict::Verdict;

/// Sections that start with `== KIND PATH`, where `KIND` is `home`, `committed` or `uncommitted`.
const FIXTURE_FILES: &str = include_str!("env.txt");

/// In the project, `src/main.py` has uncommitted changes, `notes/` is untracked, `data/` is ignored, there is
/// a stash, and the branch is `feature/x`. `../clean` is on `main`, with nothing uncommitted.
pub struct TestEnv {
    pub home: PathBuf,
    pub project: PathBuf,
    pub variables: BTreeMap<String, String>,
    /// The process that listens on each port, then its ancestors.
    pub listeners: BTreeMap<u16, Vec<tagout::host::Process>>,
    git_run_count: AtomicUsize,
    _root: tempfile::TempDir,
}

impl TestEnv {
    pub fn new() -> Self {
        // tagout treats files in the system's temporary directory as disposable, so the root is outside it.
        let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let home = root.path().canonicalize().unwrap().join("dev");
        let variables =
            [("HOME", home.to_str().unwrap()), ("USER", "dev"), ("PATH", &env::var("PATH").unwrap())];
        let variables =
            variables.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let env = Self {
            project: home.join("app"),
            home,
            variables,
            listeners: BTreeMap::new(),
            git_run_count: AtomicUsize::new(0),
            _root: root,
        };
        env.write_fixture_files("home", &env.home);
        env.write_fixture_files("committed", &env.project);
        symlink("infra/deploy/secrets", env.project.join("vault")).unwrap();
        env.write("../clean/README.md", "# Nothing is uncommitted here\n");
        for repository in [&env.project, &env.home.join("clean")] {
            for step in [
                "init -q -b main",
                "add .",
                "commit -qm Start",
                "remote add origin https://git.example.com/acme/app.git",
            ] {
                env.run_git(repository, step);
            }
        }
        env.run_git(&env.project, "checkout -qb feature/x");
        env.write("README.md", "# Stashed\n");
        env.run_git(&env.project, "stash -q");
        env.write_fixture_files("uncommitted", &env.project);
        env
    }

    fn write_fixture_files(&self, section_kind: &str, root: &Path) {
        for section in FIXTURE_FILES.split("== ").skip(1) {
            let (title, text) = section.split_once('\n').unwrap();
            if let Some(path) = title.strip_prefix(section_kind) {
                self.write(root.join(path.trim()), text);
            }
        }
    }

    /// `path` is absolute, or relative to the project.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &content).unwrap();
        if content.as_ref().starts_with(b"#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        path
    }

    /// `path` is relative to the home directory, in which the project is `app`.
    pub fn write_in_home(&self, path: &str, text: &str) {
        self.write(self.home.join(path), text);
    }

    /// Builds a command that runs `program` in the project, with only `variables` set.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(&self.project);
        command
    }

    pub fn build_tagout_command(&self) -> Command {
        self.command(env!("CARGO_BIN_EXE_tagout"))
    }

    pub fn run_git(&self, repository: &Path, arguments: &str) {
        let mut git = self.command("git");
        git.args(["-c", "user.name=dev", "-c", "user.email=dev@example.com"]).args(arguments.split(' '));
        let output = git.current_dir(repository).output().unwrap();
        assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// The number of git processes that tagout has started through this `Host`.
    pub fn git_run_count(&self) -> usize {
        self.git_run_count.load(Ordering::Relaxed)
    }

    pub fn load_config(&self) -> Config {
        Config::load(self, &self.project, &Overrides::default())
    }

    pub fn judge_tool(&self, tool: Tool<'_>) -> Verdict {
        Guard::new(self, &self.load_config()).judge(&ToolCall { cwd: self.project.clone(), tool })
    }

    pub fn judge(&self, command: &str) -> Verdict {
        self.judge_tool(Tool::Shell(command.into()))
    }
}

impl Host for TestEnv {
    tagout::delegate_to_machine!(files, clock);

    fn get_variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned()
    }

    fn list_variable_names(&self) -> Vec<String> {
        self.variables.keys().cloned().collect()
    }

    fn find_listener(
        &self,
        port: u16,
        _: &dyn Fn(&str) -> bool,
    ) -> std::io::Result<Vec<tagout::host::Process>> {
        Ok(self.listeners.get(&port).cloned().unwrap_or_default())
    }

    fn run_git(&self, directory: &Path, arguments: &[&str], deadline: Instant) -> Result<Vec<u8>, GitError> {
        self.git_run_count.fetch_add(1, Ordering::Relaxed);
        Machine.run_git(directory, arguments, deadline)
    }
}

/// Returns the family, name and entry of each program in data/programs, sorted by family and name.
pub fn read_catalog_entries() -> Vec<(String, String, EntryDefinition)> {
    let mut entries = Vec::new();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/data/programs")).unwrap() {
        let path = file.unwrap().path();
        let family = path.file_stem().unwrap().to_str().unwrap();
        let mut tables: toml::Table = fs::read_to_string(&path).unwrap().parse().unwrap();
        tables.remove("rules");
        entries.extend(
            tables.into_iter().map(|(key, entry)| (family.to_owned(), key, entry.try_into().unwrap())),
        );
    }
    entries.sort_by(|a, b| (&a.0, &a.1).cmp(&(&b.0, &b.1)));
    entries
}

/// Returns whether `program` is installed. If it is not, prints a skip notice, or panics under CI.
pub fn require_program(program: &str) -> bool {
    let is_installed = which::which(program).is_ok();
    if !is_installed {
        assert!(env::var("CI").as_deref() != Ok("true"), "{program} is not installed");
        // Written directly, as the test harness hides what a passing test prints.
        io::Write::write_all(&mut io::stderr(), format!("skipped: {program} is not installed\n").as_bytes())
            .unwrap();
    }
    is_installed
}
