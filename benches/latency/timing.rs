//! Starts programs and times them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::TestEnv;

/// A case stops starting new rounds after this long.
const CASE_TIMEOUT: Duration = Duration::from_secs(5);
/// git's exit status for a fatal error, such as an unknown branch.
const GIT_FATAL_STATUS: i32 = 128;

#[derive(Clone)]
pub struct Program {
    pub name: String,
    path: PathBuf,
    arguments: Vec<String>,
}

impl Program {
    pub fn build_empty(env: &TestEnv) -> Self {
        let (source, binary) = (env.write("../empty.rs", "fn main() {}"), env.home.join("empty"));
        let flags = "-O -Cpanic=abort -Cstrip=symbols -Ctarget-feature=+crt-static -Crelocation-model=static";
        assert!(
            Command::new("rustc")
                .args(flags.split(' '))
                .arg(source)
                .arg("-o")
                .arg(&binary)
                .status()
                .unwrap()
                .success()
        );
        Self::from_command_line(&shlex::try_quote(binary.to_str().unwrap()).unwrap())
    }

    pub fn from_command_line(command: &str) -> Self {
        let mut arguments = shlex::split(command).unwrap();
        let path = which::which(arguments.remove(0)).unwrap();
        Self { name: path.file_name().unwrap().to_string_lossy().into_owned(), path, arguments }
    }

    /// Copies the binary. A fresh copy starts faster than an older file or the linker's output, so every program is
    /// copied.
    pub fn copy_to_temporary(&self, env: &TestEnv) -> Self {
        let path = tempfile::tempdir_in(&env.home).unwrap().keep().join(&self.name);
        fs::copy(&self.path, &path).unwrap();
        Self { path, ..self.clone() }
    }

    pub fn with_arguments(&self, arguments: &[&str]) -> Self {
        Self { arguments: arguments.iter().map(|&argument| argument.to_owned()).collect(), ..self.clone() }
    }

    /// Registers this binary for Claude Code, and returns the shell that runs the registered command.
    pub fn install_hook(&self, env: &TestEnv) -> Self {
        assert!(
            env.command(&self.path)
                .args(["install", "--user", "--agent", "claude"])
                .output()
                .unwrap()
                .status
                .success()
        );
        let settings = fs::read_to_string(env.home.join(".claude/settings.json")).unwrap();
        let settings: serde_json::Value = serde_json::from_str(&settings).unwrap();
        let command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
        Self::from_command_line("sh").with_arguments(&["-c", command])
    }

    fn time_run(&self, env: &TestEnv, stdin: &Path) -> f64 {
        let mut command = env.command(&self.path);
        let null = || File::options().write(true).open("/dev/null").unwrap();
        command.args(&self.arguments).stdin(File::open(stdin).unwrap()).stdout(null()).stderr(null());
        let start = Instant::now();
        let status = command.status().unwrap();
        let elapsed = start.elapsed().as_secs_f64();
        assert!(matches!(status.code(), Some(0..=2 | GIT_FATAL_STATUS)), "{} ended with {status}", self.name);
        elapsed
    }

    /// Returns the git commands that one run starts, from git's trace2 events.
    pub fn trace_git_commands(&self, env: &TestEnv, stdin: &Path) -> Vec<Self> {
        let trace = env.write("../git-trace.jsonl", "");
        let mut command = env.command(&self.path);
        command.args(&self.arguments).env("GIT_TRACE2_EVENT", &trace).stdin(File::open(stdin).unwrap());
        command.output().unwrap();
        let events = fs::read_to_string(trace).unwrap();
        let started = events.lines().filter_map(|line| {
            let event: serde_json::Value = serde_json::from_str(line).unwrap();
            let argv = event["argv"].as_array().filter(|_| event["event"] == "start")?;
            let arguments: Vec<&str> = argv[1..].iter().filter_map(|word| word.as_str()).collect();
            Some(Self::from_command_line("git").with_arguments(&arguments))
        });
        started.collect()
    }

    /// Returns the peak resident memory in megabytes, if GNU time is installed.
    pub fn measure_peak_memory(&self, env: &TestEnv, stdin: &Path) -> Option<f64> {
        let mut time = env.command("time");
        time.args(["-f", "%M"])
            .arg(&self.path)
            .args(&self.arguments)
            .stdin(File::open(stdin).ok()?)
            .stdout(Stdio::null());
        let report = String::from_utf8(time.output().ok()?.stderr).ok()?;
        Some(report.lines().last()?.parse::<f64>().ok()? / 1000.0)
    }
}

/// Returns each program's run times in seconds. The order is shuffled in every round, so that no program always
/// follows another.
pub fn time_interleaved(
    env: &TestEnv,
    programs: &[&Program],
    rounds: usize,
    stdin: impl Fn(usize) -> PathBuf,
) -> Vec<Vec<f64>> {
    let (mut times, start) = (vec![Vec::new(); programs.len()], Instant::now());
    for round in (0..rounds).take_while(|&round| round < 3 || start.elapsed() < CASE_TIMEOUT) {
        let stdin = stdin(round);
        let mut order: Vec<usize> = (0..programs.len()).collect();
        fastrand::shuffle(&mut order);
        order.into_iter().for_each(|index| times[index].push(programs[index].time_run(env, &stdin)));
    }
    times
}

pub fn percentile(mut values: Vec<f64>, quantile: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * quantile).round() as usize]
}

pub fn median(values: Vec<f64>) -> f64 {
    percentile(values, 0.5)
}
