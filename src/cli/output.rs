//! Output and formatting helpers that the subcommands share.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::AnsiColor;
use tagout::install::{Check, CheckStatus};

use super::escape::{self, escape_line};

/// Prints `line`, without colors under `NO_COLOR` or when stdout is not a terminal. A broken pipe is ignored,
/// so the command still completes and returns its own status.
pub fn print(line: impl Display) -> io::Result<()> {
    match writeln!(anstream::stdout().lock(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Prints `line` to standard error, ignoring write errors.
pub fn print_stderr(line: impl Display) {
    writeln!(anstream::stderr().lock(), "{line}").ok();
}

pub fn print_warning(message: impl Display) {
    let yellow = AnsiColor::Yellow.on_default().bold();
    let message = escape::escape_workflow_commands(&tagout::util::printable::escape_control_characters(
        &message.to_string(),
    ));
    print_stderr(format_args!("{yellow}warning{yellow:#}: {}", message.trim_start_matches("tagout: ")));
}

/// Quotes and joins `words` into shell text that splits back into the same words.
pub fn join_shell_words(words: &[String]) -> anyhow::Result<String> {
    Ok(shlex::try_join(words.iter().map(String::as_str))?)
}

/// Returns the serialized name of an enum `variant`, as used in JSON and the config.
pub fn get_variant_name(variant: impl serde::Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(String::from)).unwrap_or_default()
}

pub fn print_check(check: &Check) -> io::Result<()> {
    let (label, color) = match check.status {
        CheckStatus::Passed => ("ok", AnsiColor::Green),
        CheckStatus::Warning => ("warn", AnsiColor::Yellow),
        CheckStatus::Error => ("fault", AnsiColor::Red),
    };
    let style = color.on_default().bold();
    print(format_args!("{style}{label:5}{style:#} {}", escape_line(&check.message)))?;
    check.fix.iter().try_for_each(|fix| print(format_args!("      fix: {}", escape_line(fix))))
}
