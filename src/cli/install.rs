//! `tagout install`, and the options and helpers that `uninstall` and `doctor` share with it.

use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rustix::fs::Mode;
use tagout::agent::{self, Agent};
use tagout::host::Machine;
use tagout::install::{self, FileEdit, InstallPaths, InstallScope, PlannedChange};

use super::output::{print, print_check};
use super::settings::get_current_directory;

/// Register the hook with Claude Code and every other agent that is found
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: InstallOptions,
}

#[derive(clap::Args)]
pub struct InstallOptions {
    /// In the user's settings, for every directory, rather than in the project's
    #[arg(long)]
    user: bool,
    /// In Claude Code's managed settings, for every user of this machine (needs root)
    #[arg(long, conflicts_with = "user")]
    system: bool,
    #[command(flatten)]
    agents: AgentSelection,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct AgentSelection {
    /// Only this agent (repeatable)
    #[arg(long = "agent", value_name = "NAME", value_delimiter = ',', value_parser = build_agent_parser())]
    pub selected: Vec<&'static Agent>,
}

impl AgentSelection {
    pub fn get_selected_or(&self, get_default: impl FnOnce() -> Vec<&'static Agent>) -> Vec<&'static Agent> {
        if self.selected.is_empty() { get_default() } else { self.selected.clone() }
    }
}

pub fn run(Arguments { options }: Arguments) -> Result<ExitCode> {
    let paths = get_install_paths()?;
    let agents = options.select_agents(|| paths.detect_agents());
    options.apply_changes(&paths.plan_install(&agents, options.get_scope())?)?;
    if agents.contains(&&agent::CLAUDE) {
        install::check_claude_settings(&paths).iter().try_for_each(print_check)?;
    }
    if options.get_scope() == InstallScope::Project
        && !paths.uses_mirror_fallback(&agents)
        && which::which("tagout").is_err()
    {
        print("Next: put tagout on PATH, where a project's registration looks for it, or use --user.")?;
    }
    for step in agents.iter().filter_map(|agent| agent.setup.manual_step) {
        print(format_args!("Next: {step}."))?;
    }
    if !options.dry_run {
        print("Restart running agents. `tagout doctor` checks that the guard is live.")?;
    }
    Ok(ExitCode::SUCCESS)
}

impl InstallOptions {
    pub fn get_scope(&self) -> InstallScope {
        match (self.system, self.user) {
            (true, _) => InstallScope::System,
            (_, true) => InstallScope::User,
            _ => InstallScope::Project,
        }
    }

    pub fn select_agents(&self, get_default: impl FnOnce() -> Vec<&'static Agent>) -> Vec<&'static Agent> {
        self.agents.get_selected_or(|| if self.system { vec![&agent::CLAUDE] } else { get_default() })
    }

    pub fn apply_changes(&self, changes: &[PlannedChange]) -> Result<()> {
        if self.system {
            // Every user must be able to read the new files, whatever the administrator's umask is.
            rustix::process::umask(Mode::WGRP | Mode::WOTH);
        }
        for change in changes {
            let verb = match (&change.edit, self.dry_run) {
                (FileEdit::Keep, _) => "up to date",
                (FileEdit::Delete, true) => "would remove",
                (FileEdit::Delete, false) => "removed",
                (_, true) => "would write",
                (_, false) => "wrote",
            };
            if !self.dry_run {
                change.apply()?;
            }
            print(format_args!("{verb} {} ({})", change.path.display(), change.description))?;
        }
        Ok(())
    }
}

pub fn get_install_paths() -> Result<InstallPaths<'static>> {
    InstallPaths::new(&Machine, get_current_directory()?)
}

pub fn build_agent_parser() -> impl TypedValueParser<Value = &'static Agent> {
    PossibleValuesParser::new(agent::AGENTS.map(|agent| agent.name))
        .try_map(|name| Agent::from_name(&name).ok_or("unknown agent"))
}
