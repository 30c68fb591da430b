mod editor;
mod session;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use editor::Editor;
use session::Session;
use signal_hook::consts::{SIGINT, SIGQUIT};
use tagout::Guard;
use tagout::approval::Justification;
use tagout::config::Config;
use tagout::host::Machine;
use tagout::host::paths::abbreviate_home;
use tagout::model::call::{Tool, ToolCall};
use tagout::model::rule::Rule;
use tagout::model::span::Span;
use tagout::model::verdict::Verdict;
use tagout::store::audit::JudgedCall;
use tagout::syntax::bash;
use tagout::util::printable::escape_control_characters;

use super::gate::{Authorization, Enforcer};
use super::output::{print_stderr, print_warning};
use super::settings::{ConfigFlags, get_current_directory};

/// Start an interactive shell that judges each command before Bash runs it
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    settings: ConfigFlags,
}

pub fn run(Arguments { mut settings }: Arguments) -> anyhow::Result<ExitCode> {
    settings.config = settings.config.map(std::path::absolute).transpose()?;
    settings.load(&get_current_directory()?)?;
    let mut session = Session::new()?;
    let mut editor = Editor::new()?;
    // Child processes inherit an ignored signal but not a handler, so Ctrl-C still stops the command.
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    while !session.has_exited
        && let Some(text) =
            editor.read_command(&format_prompt(&session.cwd), |text| session.is_incomplete(text))?
    {
        interrupted.store(false, Ordering::SeqCst);
        session.enter_directory();
        // The config comes from tagout's own variables, so `export TAGOUT_MODE=off` changes nothing.
        let config = settings.load_ignoring_errors(&session.cwd);
        let judge_call = || judge_session_command(&session, &config, &text);
        let verdict = judge_call();
        let call = ToolCall { cwd: session.cwd.clone(), tool: Tool::Shell(text.as_str().into()) };
        let record = JudgedCall {
            source: "wrap",
            call_id: None,
            session_id: None,
            call: &call,
            verdict: &verdict,
            config: &config,
        };
        let enforcer = Enforcer {
            config: &config,
            record,
            judge_again: &judge_call,
            justification: Justification::default(),
            assume_yes: false,
            interrupted: &interrupted,
        };
        match enforcer.authorize() {
            Authorization::Granted => session.run(&text).unwrap_or_else(print_warning),
            Authorization::Denied => session.status = 1,
            Authorization::NeedsReason => {
                print_stderr("tagout: there is no terminal to ask on, so nothing was run.");
                session.status = 1;
            }
        }
    }
    Ok(ExitCode::from(session.status))
}

/// Judges `text` as the end of a script that first defines the session's variables and functions.
fn judge_session_command(session: &Session, config: &Config, text: &str) -> Verdict {
    let definitions = &session.definitions;
    let call =
        ToolCall { cwd: session.cwd.clone(), tool: Tool::Shell(format!("{definitions}{text}").into()) };
    let violated_rule = bash::parse(definitions).error.is_some().then_some(Rule::GUARD_FAULT);
    let mut verdict = Guard::new(session, config).judge_with_violation(&call, violated_rule);
    for finding in &mut verdict.findings {
        finding.span = match finding.span.start.checked_sub(definitions.len()) {
            Some(start) => Span { start, end: finding.span.end.saturating_sub(definitions.len()) },
            None => Span { start: 0, end: text.len() },
        };
    }
    verdict
}

fn format_prompt(cwd: &Path) -> String {
    format!("tagout {} $ ", escape_control_characters(&abbreviate_home(cwd, &Machine).to_string_lossy()))
}
