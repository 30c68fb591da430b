//! The `--config` and `--mode` flags of the subcommands that compute a verdict.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tagout::config::{Config, Mode, Overrides};
use tagout::host::Machine;

#[derive(clap::Args, Default)]
pub struct ConfigFlags {
    /// Apply this config file on top of the others
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Whether a risky command asks, is denied, or only warns
    #[arg(long)]
    pub mode: Option<Mode>,
}

impl ConfigFlags {
    /// Fails on any config error, since the invalid setting may be one that would block a command.
    pub fn load(&self, cwd: &Path) -> anyhow::Result<Config> {
        let config = self.load_ignoring_errors(cwd);
        let errors: Vec<String> = config.errors.iter().map(ToString::to_string).collect();
        ensure!(errors.is_empty(), errors.join("\n"));
        Ok(config)
    }

    pub fn load_ignoring_errors(&self, cwd: &Path) -> Config {
        Config::load(&Machine, cwd, &Overrides { mode: self.mode, file: self.config.clone() })
    }
}

pub fn get_current_directory() -> anyhow::Result<PathBuf> {
    std::env::current_dir().context("cannot determine the current directory")
}
