//! Runs linters on the files that the agent has just edited.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::config::Config;
use crate::host::Host;
use crate::host::child::{ChildProcess, ProcessOutput, StderrMode};
use crate::host::paths::find_repository_root;
use crate::policy::patterns::PathGlob;
use crate::util::lists::lint;
use crate::util::redact;
use crate::util::text::shebang_matches;

/// Shared by all linters and files of one edit.
const LINT_TIMEOUT: Duration = Duration::from_secs(8);
const MAX_OUTPUT_LINES: usize = 30;
const MAX_LINE_CHARS: usize = 220;

/// SC1091 only says that a sourced file was not followed.
const SHELLCHECK: [&str; 3] = ["shellcheck", "--format=gcc", "--exclude=SC1091"];

/// Returns the linters' output for the agent. A linter that is missing or times out is skipped.
pub fn lint_files(paths: &[PathBuf], host: &dyn Host, config: &Config) -> Option<String> {
    let deadline = Instant::now() + LINT_TIMEOUT;
    let mut lines = Vec::new();
    for path in paths {
        for linter in select_linters(path, host, config) {
            let Some((program, arguments)) = linter.split_first() else { continue };
            let mut command = Command::new(program);
            let directory = find_repository_root(path, host).or(path.parent()).unwrap_or(path);
            command.args(arguments).arg(path).current_dir(directory);
            if let Ok(Some(findings)) = run_linter(&mut command, deadline) {
                lines.push(format!("{program} found problems in {}:", path.display()));
                let directory_prefix = format!("{}/", directory.display());
                lines.extend(
                    findings.lines().map(|line| line.trim_start_matches(&directory_prefix).to_owned()),
                );
            }
        }
    }
    (!lines.is_empty()).then(|| truncate_output(&lines))
}

/// Returns the argv of each linter for `path`. Configured linters replace the default, shellcheck.
fn select_linters<'a>(path: &Path, host: &dyn Host, config: &'a Config) -> Vec<Vec<&'a str>> {
    let cwd = path.parent().unwrap_or(path);
    let configured =
        config.linters.iter().filter(|linter| PathGlob { glob: &linter.glob, host, cwd }.covers(path));
    let configured: Vec<Vec<&str>> =
        configured.map(|linter| linter.command.iter().map(String::as_str).collect()).collect();
    if configured.is_empty() && is_shell_script(path, host) { vec![SHELLCHECK.into()] } else { configured }
}

/// A shebang takes precedence over the extension, since shellcheck cannot parse zsh.
fn is_shell_script(path: &Path, host: &dyn Host) -> bool {
    let Ok(head_and_tail) = host.read_ends(path, 128) else { return false };
    shebang_matches(lint::SHELLS, &head_and_tail)
        .unwrap_or_else(|| lint::SHELL_SCRIPTS.matches_path_suffix(path))
}

/// Returns the output of `command` if it exits with a failure status before `deadline`.
fn run_linter(command: &mut Command, deadline: Instant) -> io::Result<Option<String>> {
    let ProcessOutput { status, output } =
        ChildProcess::spawn(command, None, StderrMode::MergeIntoStdout)?.wait_until(deadline)?;
    let has_failed = status.is_some_and(|status| !status.success());
    Ok((has_failed && !output.is_empty()).then_some(output))
}

fn truncate_output(lines: &[String]) -> String {
    let shown =
        lines.iter().take(MAX_OUTPUT_LINES).map(|line| redact::redact_and_truncate(line, MAX_LINE_CHARS));
    let more = (lines.len() > MAX_OUTPUT_LINES)
        .then(|| format!("… and {} more lines", lines.len() - MAX_OUTPUT_LINES));
    shown.chain(more).collect::<Vec<_>>().join("\n")
}
