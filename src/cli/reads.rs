//! `tagout reads`: declares commands and SQL functions to be reads.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{anyhow, ensure};
use tagout::Guard;
use tagout::action::{Effect, Invocation};
use tagout::call::{Tool, ToolCall};
use tagout::config::DeclaredCommand;
use tagout::host::Machine;

use super::list_edit::{FileChoice, warn_if_untrusted};
use super::output::{print, print_stderr};
use super::settings::{ConfigFlags, get_current_directory};

const TABLE: &str = "reads";

/// Declare your own commands and SQL functions to be reads, which need no prompt
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: ReadsAction,
}

#[derive(clap::Subcommand)]
enum ReadsAction {
    /// Add an entry to the nearest .tagout.toml, or to your own config if there is none
    Add(EntryArguments),
    /// Remove an entry from the project's file and from your own config
    Remove(EntryArguments),
    /// Show the entries that are in effect here
    List,
}

#[derive(clap::Args)]
struct EntryArguments {
    /// A program, its subcommand and any flags, in quotes: 'appctl status'
    entry: String,
    /// The entry is the name of a SQL function that changes nothing
    #[arg(long)]
    sql_function: bool,
    #[command(flatten)]
    files: FileChoice,
}

pub fn run(Arguments { action }: Arguments) -> anyhow::Result<ExitCode> {
    let cwd = get_current_directory()?;
    match action {
        ReadsAction::Add(EntryArguments { entry, sql_function: true, files }) => {
            let is_name = |character: char| character.is_alphanumeric() || "_.".contains(character);
            ensure!(
                !entry.is_empty() && entry.chars().all(is_name),
                "`{entry}` is not a function name such as `app.total`"
            );
            files.add_entry(&cwd, TABLE, "sql_functions", &entry)?;
        }
        ReadsAction::Add(EntryArguments { entry, files, .. }) => {
            validate_command(&entry, &cwd)?;
            files.add_entry(&cwd, TABLE, "commands", &entry)?;
        }
        ReadsAction::Remove(EntryArguments { entry, sql_function, files }) => {
            files.remove_entry(&cwd, TABLE, sql_function.then_some("sql_functions"), &entry)?;
        }
        ReadsAction::List => print_entries(&cwd)?,
    }
    warn_if_untrusted(&cwd, TABLE);
    Ok(ExitCode::SUCCESS)
}

/// Rejects an entry that could have no effect.
fn validate_command(entry: &str, cwd: &Path) -> anyhow::Result<()> {
    DeclaredCommand::try_from(entry.to_owned()).map_err(|message| anyhow!(message))?;
    let config = ConfigFlags::default().load(cwd)?;
    let call = ToolCall { cwd: cwd.to_owned(), tool: Tool::Shell(entry.into()) };
    // The actions of a local script's own lines have a source, and say nothing of a script of that name on a server.
    let actions = Guard::new(&Machine, &config).analyze(&call);
    let mut own_actions = actions.iter().filter(|action| action.source.is_none());
    // The text of a script that cannot be read is evaluated as one command with an unknown name.
    let is_wrapped = |command: &Invocation| {
        command.wrapper.is_some()
            && command.argv.first().is_some_and(|program| program.as_literal().is_some())
    };
    ensure!(
        !own_actions.clone().any(|action| is_wrapped(&action.command)),
        "`{entry}` wraps another command; declare that command alone, and it is a read behind any wrapper"
    );
    let is_change = |effect: &Effect| {
        matches!(
            effect,
            Effect::Write { .. }
                | Effect::Destroy { .. }
                | Effect::WriteFile { .. }
                | Effect::RemoveFile { .. }
        )
    };
    ensure!(
        !own_actions.any(|action| is_change(&action.effect)),
        "`{entry}` is known to change something; `tagout whitelist add` stops tagout asking about it"
    );
    Ok(())
}

fn print_entries(cwd: &Path) -> anyhow::Result<()> {
    let reads = ConfigFlags::default().load(cwd)?.reads;
    if reads.is_empty() {
        print_stderr("No reads are declared.");
    }
    let commands = reads.commands.iter().map(|command| ("command", &command.text));
    for (kind, entry) in commands.chain(reads.sql_functions.iter().map(|name| ("function", name))) {
        print(format_args!("{kind:8} {}", entry.replace(char::is_control, " ")))?;
    }
    Ok(())
}
