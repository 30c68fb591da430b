//! `whitelist` and `blacklist`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};

use super::list_edit::{FileChoice, warn_if_untrusted};
use super::output::{print, print_stderr};
use super::settings::{ConfigFlags, get_current_directory};

#[derive(Clone, Copy, PartialEq)]
pub enum ListKind {
    Whitelist,
    Blacklist,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: ListAction,
}

#[derive(clap::Subcommand)]
enum ListAction {
    /// Add an entry to the nearest .tagout.toml, or to your own config if there is none
    Add(EntryArguments),
    /// Remove an entry from the project's file and from your own config
    Remove(EntryArguments),
    /// Show the entries that are in effect here
    List,
}

#[derive(clap::Args)]
struct EntryArguments {
    /// One command, in quotes; `*` is a wildcard
    entry: String,
    /// The entry is a path or a glob
    #[arg(long, conflicts_with = "pattern")]
    path: bool,
    /// The entry is a regular expression for a command
    #[arg(long)]
    pattern: bool,
    #[command(flatten)]
    files: FileChoice,
}

pub fn run(list_kind: ListKind, Arguments { action }: Arguments) -> anyhow::Result<ExitCode> {
    let cwd = get_current_directory()?;
    let table = list_kind.get_name();
    match action {
        ListAction::Add(arguments) => {
            arguments.validate()?;
            arguments.files.add_entry(&cwd, table, arguments.get_key(), &arguments.entry)?;
        }
        ListAction::Remove(arguments) => {
            let key = (arguments.path || arguments.pattern).then(|| arguments.get_key());
            arguments.files.remove_entry(&cwd, table, key, &arguments.entry)?;
        }
        ListAction::List => print_entries(list_kind, &cwd)?,
    }
    warn_if_untrusted(&cwd, table);
    Ok(ExitCode::SUCCESS)
}

fn print_entries(list_kind: ListKind, cwd: &Path) -> anyhow::Result<()> {
    let config = ConfigFlags::default().load(cwd)?;
    let list = if list_kind == ListKind::Whitelist { config.whitelist } else { config.blacklist };
    if list.is_empty() {
        print_stderr(format_args!("The {} is empty.", list_kind.get_name()));
    }
    for (kind, entries) in [("command", list.commands), ("path", list.paths), ("pattern", list.patterns)] {
        for entry in entries {
            print(format_args!("{kind:8} {}", entry.replace(char::is_control, " ")))?;
        }
    }
    Ok(())
}

impl ListKind {
    fn get_name(self) -> &'static str {
        match self {
            Self::Whitelist => "whitelist",
            Self::Blacklist => "blacklist",
        }
    }
}

impl EntryArguments {
    fn get_key(&self) -> &'static str {
        match self {
            Self { path: true, .. } => "paths",
            Self { pattern: true, .. } => "patterns",
            _ => "commands",
        }
    }

    fn validate(&self) -> anyhow::Result<()> {
        match self {
            Self { entry, .. } if entry.trim().is_empty() => bail!("the entry is empty"),
            Self { entry, path: true, .. } => drop(globset::Glob::new(entry)?),
            Self { entry, pattern: true, .. } => drop(regex::Regex::new(entry)?),
            Self { entry, .. } => {
                let words = shlex::split(entry).context("the command has an unclosed quote")?;
                let is_compound = words.iter().any(|word| ["|", "||", "&&", ";"].contains(&word.as_str()));
                ensure!(!is_compound, "an entry matches one command, so add each of these by itself");
            }
        }
        Ok(())
    }
}
