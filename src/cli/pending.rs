use std::process::ExitCode;

use anyhow::Context;
use tagout::approval;
use tagout::host::Machine;

use super::output::print;

/// List the approvals that are waiting, with their links (only at a terminal)
#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: Arguments) -> anyhow::Result<ExitCode> {
    let terminal = rustix::termios::ttyname(std::io::stdout(), Vec::new())
        .ok()
        .context("an approval's link is shown only to a human at a terminal")?;
    if approval::show_pending(&Machine, terminal.to_str()?) == 0 {
        print("Nothing is waiting for approval.")?;
    }
    Ok(ExitCode::SUCCESS)
}
