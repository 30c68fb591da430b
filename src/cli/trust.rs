use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use tagout::config::{Config, Overrides, paths};
use tagout::host::{Host, Machine};
use tagout::install::config_edit;

use super::output::print;

/// Accept the project's .tagout.toml as it is now, so that it can loosen the guard too
#[derive(clap::Args)]
pub struct Arguments {
    /// The project's directory or its file [default: the nearest]
    path: Option<PathBuf>,
    /// Revoke the trust
    #[arg(long)]
    revoke: bool,
}

pub fn run(Arguments { path, revoke }: Arguments) -> anyhow::Result<ExitCode> {
    let start_path = super::settings::get_current_directory()?.join(path.unwrap_or_default());
    anyhow::ensure!(Machine.get_file_kind(&start_path).is_some(), "{} does not exist", start_path.display());
    let file = paths::find_project_file(&Machine, &start_path).with_context(|| {
        format!(
            "no {} is in {} or above it; `tagout init` writes one",
            paths::PROJECT_FILE,
            start_path.display()
        )
    })?;
    let display_path = file.display();
    if revoke {
        let was_listed = config_edit::change_trust(&Machine, |list| list.remove_file(&Machine, &file))?;
        print(format_args!(
            "{display_path} {} trusted.",
            if was_listed { "is no longer" } else { "was not" }
        ))?;
        return Ok(ExitCode::SUCCESS);
    }
    let text = Machine.read_text(&file).with_context(|| format!("cannot read {display_path}"))?;
    config_edit::validate_config(&file, &text)?;
    let previous_config = Config::load(&Machine, file.parent().unwrap_or(&file), &Overrides::default());
    config_edit::change_trust(&Machine, |list| list.add_file(&Machine, &file, &text))?;
    print(format_args!("{display_path} is trusted until its content changes."))?;
    if let Some(project) =
        previous_config.project_files.first().filter(|project| !project.ignored_keys.is_empty())
    {
        let condition =
            if previous_config.managed.is_some() { ", if the managed policy permits them" } else { "" };
        print(format_args!("These now take effect{condition}: {}.", project.ignored_keys.join(", ")))?;
    }
    Ok(ExitCode::SUCCESS)
}
