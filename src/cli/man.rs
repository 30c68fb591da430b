use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use super::output::print;

/// Print the manual page
#[derive(clap::Args)]
pub struct Arguments {
    /// Write it into this directory instead, with a page for each subcommand
    #[arg(value_name = "DIRECTORY")]
    directory: Option<PathBuf>,
}

pub fn run(arguments: Arguments, command: clap::Command) -> anyhow::Result<ExitCode> {
    if let Some(directory) = arguments.directory {
        std::fs::create_dir_all(&directory)
            .and_then(|()| clap_mangen::generate_to(command, &directory))
            .with_context(|| format!("cannot write to {}", directory.display()))?;
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page)?;
        print(String::from_utf8(page)?.trim_end())?;
    }
    Ok(ExitCode::SUCCESS)
}
