use std::process::ExitCode;

use anyhow::Result;
use tagout::agent;
use tagout::install::FileEdit;

use super::install::{InstallOptions, get_install_paths};
use super::output::print;

/// Remove the hook from every agent's settings
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: InstallOptions,
}

pub fn run(Arguments { options }: Arguments) -> Result<ExitCode> {
    let agents = options.select_agents(|| agent::AGENTS.into());
    let mut changes = get_install_paths()?.plan_uninstall(&agents, options.get_scope())?;
    changes.retain(|change| change.edit != FileEdit::Keep);
    if changes.is_empty() {
        print("The hook is not registered there. Nothing was changed.")?;
    }
    options.apply_changes(&changes)?;
    Ok(ExitCode::SUCCESS)
}
