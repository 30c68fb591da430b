use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::atomic::AtomicBool;

use anyhow::bail;
use tagout::Guard;
use tagout::approval::Justification;
use tagout::host::Machine;
use tagout::model::call::{Tool, ToolCall};
use tagout::model::rule::Rule;
use tagout::store::audit::JudgedCall;

use super::gate::{Authorization, Enforcer};
use super::settings::{ConfigFlags, get_current_directory};

/// Judge a command, ask if it is risky, then run it
///
/// Exits with the command's own status; 1 if it was denied, timed out or blocked; 2 if it needs --reason.
#[derive(clap::Args)]
pub struct Arguments {
    /// Shell text, for Bash to run
    #[arg(conflicts_with = "argv")]
    command: Option<String>,
    /// A program and its arguments, to run without a shell
    #[arg(last = true)]
    argv: Vec<String>,
    /// Why the command is needed. Without a terminal, this opens the approval page
    #[arg(long, env = "TAGOUT_REASON", allow_hyphen_values = true)]
    reason: Option<String>,
    /// What it will change
    #[arg(long, env = "TAGOUT_IMPACT", allow_hyphen_values = true)]
    impact: Option<String>,
    /// What the caller advises
    #[arg(long, env = "TAGOUT_RECOMMENDATION", allow_hyphen_values = true)]
    recommendation: Option<String>,
    /// Ask even if the command looks safe
    #[arg(long, value_name = "WHY", num_args = 0..=1, default_missing_value = "")]
    flag_destructive: Option<String>,
    /// Skip an ask, though never a deny. This is logged
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    settings: ConfigFlags,
}

pub fn run(mut arguments: Arguments) -> anyhow::Result<ExitCode> {
    if arguments.command.is_none() && arguments.argv.is_empty() {
        // In `--flag-destructive COMMAND`, the command was taken for the flag's value.
        arguments.command = arguments.flag_destructive.as_mut().map(std::mem::take);
    }
    let (text, command) = arguments.parse_command()?;
    let cwd = get_current_directory()?;
    let config = arguments.settings.load(&cwd)?;
    let call = ToolCall { cwd, tool: Tool::Shell(text.as_str().into()) };
    let violated_rule = arguments.flag_destructive.is_some().then_some(Rule::GUARD_FLAGGED);
    let judge_call = || Guard::new(&Machine, &config).judge_with_violation(&call, violated_rule);
    let verdict = judge_call();
    let enforcer = Enforcer {
        config: &config,
        record: JudgedCall {
            source: "run",
            call_id: None,
            session_id: None,
            call: &call,
            verdict: &verdict,
            config: &config,
        },
        judge_again: &judge_call,
        justification: arguments.get_justification(),
        assume_yes: arguments.yes,
        interrupted: &AtomicBool::new(false),
    };
    match enforcer.authorize() {
        Authorization::Granted => Ok(exec_command(command)),
        Authorization::Denied => Ok(ExitCode::FAILURE),
        Authorization::NeedsReason => {
            let advice = "tagout: nothing was run. To ask a human, fill in your own words and run this:";
            // `print_stderr` would strip escape characters from the command.
            writeln!(io::stderr(), "\n{advice}\n\n  {}", arguments.format_retry_command()?).ok();
            Ok(ExitCode::from(super::USAGE_EXIT_STATUS))
        }
    }
}

fn build_command(program: &str, arguments: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

/// Replacing this process passes on stdio, signals and the exit status as they are.
fn exec_command(mut command: Command) -> ExitCode {
    let error = command.exec();
    super::print_stderr(format_args!("tagout: cannot run {}: {error}", command.get_program().display()));
    ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}

impl Arguments {
    /// The text to judge, and what to run.
    fn parse_command(&self) -> anyhow::Result<(String, Command)> {
        match (&self.command, self.argv.split_first()) {
            (Some(text), _) if !text.trim().is_empty() => {
                Ok((text.clone(), build_command("bash", &["-c", "--", text])))
            }
            (_, Some((program, arguments))) => {
                Ok((super::join_shell_words(&self.argv)?, build_command(program, arguments)))
            }
            _ => bail!("give a command to run: tagout run 'COMMAND', or tagout run -- PROGRAM ARGUMENTS"),
        }
    }

    fn get_justification(&self) -> Justification<'_> {
        let [reason, impact, recommendation, warning] =
            [&self.reason, &self.impact, &self.recommendation, &self.flag_destructive]
                .map(|words| words.as_deref().filter(|words| !words.trim().is_empty()));
        Justification { reason, impact, recommendation, warning }
    }

    /// Returns this command line, with a placeholder for each missing part of the justification.
    fn format_retry_command(&self) -> anyhow::Result<String> {
        let program = std::env::args_os().next().unwrap_or_default().to_string_lossy().into_owned();
        let mut words = vec![program, "run".into()];
        words.extend(self.settings.config.iter().map(|file| format!("--config={}", file.display())));
        words.extend(self.settings.mode.map(|mode| format!("--mode={}", super::get_variant_name(mode))));
        words.extend(self.flag_destructive.iter().map(|why| format!("--flag-destructive={why}")));
        let justification = self.get_justification();
        let parts = [
            ["--reason", "WHY IT IS NEEDED"],
            ["--impact", justification.impact.unwrap_or("WHAT IT WILL CHANGE")],
            ["--recommendation", justification.recommendation.unwrap_or("WHAT YOU ADVISE")],
        ];
        words.extend(parts.as_flattened().iter().map(|&word| word.to_owned()));
        words.push(self.command.clone().unwrap_or("--".into()));
        words.extend_from_slice(&self.argv);
        super::join_shell_words(&words)
    }
}
