use std::process::ExitCode;

use anyhow::Result;
use tagout::install::{CheckStatus, doctor};

use super::install::{AgentSelection, get_install_paths};
use super::output::print_check;

/// Check that the guard is live; exits 1 on a fault
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    agents: AgentSelection,
}

pub fn run(Arguments { agents }: Arguments) -> Result<ExitCode> {
    let paths = get_install_paths()?;
    let checks = doctor::run_checks(
        &paths,
        &agents.get_selected_or(|| paths.detect_agents()),
        !agents.selected.is_empty(),
    )?;
    checks.iter().try_for_each(print_check)?;
    Ok(ExitCode::from(u8::from(checks.iter().any(|check| check.status == CheckStatus::Error))))
}
