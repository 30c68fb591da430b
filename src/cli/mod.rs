//! The subcommands. Each file has its `Arguments` and a `run`.

mod check;
mod completions;
mod doctor;
mod escape;
mod explain;
mod gate;
pub mod hook;
mod init;
mod install;
mod list_edit;
mod lists;
mod lock;
mod log;
mod man;
mod output;
mod pending;
mod reads;
mod replay;
mod run;
mod settings;
mod terminal;
mod trust;
mod undo;
mod uninstall;
mod unlock;
mod wrap;

use std::process::ExitCode;

use anstyle::AnsiColor;
use clap::{CommandFactory, Parser, Subcommand};
use output::{get_variant_name, join_shell_words, print, print_stderr, print_warning};

/// The exit status for a usage or config error, the same as clap's.
const USAGE_EXIT_STATUS: u8 = 2;

/// A guard for coding agents: reads on production are free, writes ask, and everyday work is left alone.
#[derive(Parser)]
#[command(name = "tagout", version, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Install(install::Arguments),
    Uninstall(uninstall::Arguments),
    Doctor(doctor::Arguments),
    Hook(hook::Arguments),
    Check(check::Arguments),
    Replay(replay::Arguments),
    Run(run::Arguments),
    Wrap(wrap::Arguments),
    Init(init::Arguments),
    Trust(trust::Arguments),
    /// Edit the commands, paths and patterns that need no prompt
    Whitelist(lists::Arguments),
    /// Edit the commands, paths and patterns that are always denied
    Blacklist(lists::Arguments),
    Reads(reads::Arguments),
    Log(log::Arguments),
    Undo(undo::Arguments),
    Pending(pending::Arguments),
    Unlock(unlock::Arguments),
    Lock(lock::Arguments),
    Completions(completions::Arguments),
    Man(man::Arguments),
}

pub fn run() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Install(arguments) => install::run(arguments),
        Command::Uninstall(arguments) => uninstall::run(arguments),
        Command::Doctor(arguments) => doctor::run(arguments),
        Command::Hook(arguments) => hook::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Replay(arguments) => replay::run(arguments),
        Command::Run(arguments) => run::run(arguments),
        Command::Wrap(arguments) => wrap::run(arguments),
        Command::Init(arguments) => init::run(arguments),
        Command::Trust(arguments) => trust::run(arguments),
        Command::Whitelist(arguments) => lists::run(lists::ListKind::Whitelist, arguments),
        Command::Blacklist(arguments) => lists::run(lists::ListKind::Blacklist, arguments),
        Command::Reads(arguments) => reads::run(arguments),
        Command::Log(arguments) => log::run(arguments),
        Command::Undo(arguments) => undo::run(arguments),
        Command::Pending(arguments) => pending::run(arguments),
        Command::Unlock(arguments) => unlock::run(arguments),
        Command::Lock(arguments) => lock::run(arguments),
        Command::Completions(arguments) => completions::run(arguments, Cli::command()),
        Command::Man(arguments) => man::run(arguments, Cli::command()),
    };
    result.unwrap_or_else(|error| {
        let red = AnsiColor::Red.on_default().bold();
        let message = escape::escape_workflow_commands(&tagout::util::printable::escape_control_characters(
            &format!("{error:#}"),
        ));
        print_stderr(format_args!("{red}error{red:#}: {message}"));
        ExitCode::from(USAGE_EXIT_STATUS)
    })
}
