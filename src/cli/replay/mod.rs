//! `tagout replay`: judges the calls in the agents' transcripts under the current config.

mod columns;
mod discover;
mod fixes;
mod host;
mod judge;
mod progress;
mod reader;
mod report;
mod table;
mod text;
mod workers;

use std::path::{self, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::bail;
use tagout::config::Overrides;
use tagout::host::{Host, Machine};

use super::output::{print, print_warning};
use super::settings::{ConfigFlags, get_current_directory};

/// Show what tagout would have said about your agents' past calls; runs and logs nothing
#[derive(clap::Args)]
pub struct Arguments {
    /// Transcripts, OpenCode databases, or directories that hold them [default: every agent's history]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only since a time ago (2h, 7d), or a UTC date or time (2030-01-31, 2030-01-31T09:00:00)
    #[arg(long, value_name = "WHEN", value_parser = super::log::parse_time)]
    since: Option<SystemTime>,
    /// List the verdicts that would change with this config file on top of the others
    #[arg(long, value_name = "CONFIG")]
    compare: Option<PathBuf>,
    /// The number of rows in each list [default: 10, or 1000 with --json]
    #[arg(short = 'n', long, value_name = "COUNT")]
    limit: Option<usize>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: ConfigFlags,
}

const DEFAULT_ROW_LIMIT: usize = 10;

struct ReplayOptions {
    since: Option<SystemTime>,
    overrides: Overrides,
    /// The overrides of `--compare`.
    compared_overrides: Option<Overrides>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Arguments { paths, since, compare, limit, json, settings } = arguments;
    let variable_file = Machine.get_variable("TAGOUT_CONFIG").filter(|path| !path.is_empty());
    // Each call has its own working directory, so a relative config path is resolved first.
    let validate_overrides = |file: Option<PathBuf>| -> anyhow::Result<Overrides> {
        let flags = ConfigFlags { config: file.map(path::absolute).transpose()?, mode: settings.mode };
        flags.load(&get_current_directory()?)?;
        Ok(Overrides { mode: flags.mode, file: flags.config })
    };
    let options = ReplayOptions {
        since,
        overrides: validate_overrides(settings.config.clone().or(variable_file.map(PathBuf::from)))?,
        compared_overrides: compare.map(|file| validate_overrides(Some(file))).transpose()?,
    };
    let discovery = discover::find_transcripts(&paths, since)?;
    let mut report = workers::replay_transcripts(&discovery.transcripts, &options);
    report.errors.extend(discovery.errors);
    if report.transcripts == 0 && !report.errors.is_empty() {
        bail!(Vec::from_iter(report.errors).join("\n"));
    }
    report.errors.iter().chain(&report.notices).for_each(print_warning);
    if json {
        report.limit_rows(limit.unwrap_or(usize::MAX));
        print(serde_json::to_string(&report)?)?;
    } else if report.calls == 0 {
        print(text::format_empty_report(&report, &discovery.roots, since.is_some()).trim_end())?;
    } else {
        report.limit_rows(limit.unwrap_or(DEFAULT_ROW_LIMIT));
        print(text::format_report(&report).trim_end())?;
    }
    Ok(ExitCode::SUCCESS)
}
