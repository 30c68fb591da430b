use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, anyhow, ensure};
use tagout::config::{Config, RuleName, paths};
use tagout::host::Machine;
use tagout::model::grant::{Grant, GrantScope};
use tagout::model::risk::Risk;
use tagout::model::rule::Rule;
use tagout::model::target::DEFAULT_ENVIRONMENT;
use tagout::policy::validate_command_pattern;
use tagout::store::audit::{self, Event};
use tagout::store::unlock;
use tagout::util::printable::escape_control_characters;

use super::settings::{ConfigFlags, get_current_directory};
use super::{print, print_warning};

/// Waive asks on an environment for a while (only at a terminal); without arguments, list the grants
#[derive(clap::Args)]
pub struct Arguments {
    /// An environment of the config, or `prod` for whatever is guarded by its name alone
    #[arg(requires = "duration")]
    environment: Option<String>,
    /// Such as 15m or 1h30m
    duration: Option<humantime::Duration>,
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    settings: ConfigFlags,
}

#[derive(clap::Args)]
#[group(requires = "environment")]
struct ScopeFlags {
    /// Only commands or SQL statements that match, such as 'systemctl restart *'
    #[arg(long, value_name = "PATTERN")]
    command: Option<String>,
    /// Only targets whose name or address matches (repeatable)
    #[arg(long = "target", value_name = "GLOB", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    targets: Vec<String>,
    /// Only this rule or family (repeatable). A rule's id also covers its critical findings
    #[arg(long = "rule", value_name = "ID", value_delimiter = ',')]
    rules: Vec<String>,
    /// Only up to this risk
    #[arg(long, value_name = "RISK", value_parser = ["low", "medium", "high"])]
    max_risk: Option<String>,
}

pub fn run(Arguments { environment, duration, scope, settings }: Arguments) -> anyhow::Result<ExitCode> {
    let cwd = get_current_directory()?;
    let Some((environment, duration)) = environment.zip(duration) else {
        if !settings.load_ignoring_errors(&cwd).permits_grants() {
            print_warning(format_args!("{} permits no grants, so none applies", paths::MANAGED_FILE));
        }
        if print_grants()? == 0 {
            print("Nothing is unlocked.")?;
        }
        return Ok(ExitCode::SUCCESS);
    };
    let is_interactive = io::stdin().is_terminal() && io::stdout().is_terminal();
    ensure!(is_interactive, "only a human at a terminal can unlock an environment");
    ensure!(
        !duration.is_zero() && *duration <= unlock::MAX_DURATION,
        "the duration must be above zero and at most 24h"
    );
    let config = settings.load(&cwd)?;
    ensure!(config.permits_grants(), "the managed policy in {} permits no grants", paths::MANAGED_FILE);
    let known = list_guarded_environments(&config);
    ensure!(
        known.contains(&&*environment),
        "no guarded environment is named `{environment}`; try {}",
        known.join(", ")
    );
    let command_line = [vec![environment.clone(), duration.to_string()], scope.list_arguments()].concat();
    let command_line = format!("tagout unlock {}", super::join_shell_words(&command_line)?);
    let grant = Grant { scope: scope.into_scope(environment)?, expiry: SystemTime::now() + *duration };
    unlock::add_grants(&Machine, std::slice::from_ref(&grant.scope), grant.expiry)
        .context("cannot save the grant")?;
    audit::record_lock(&Machine, Event::Unlocked, &grant.scope.environment, command_line);
    print_grant(&grant)?;
    print("Anything else still asks, and all is logged. `tagout lock` ends it sooner.")?;
    Ok(ExitCode::SUCCESS)
}

impl ScopeFlags {
    fn into_scope(self, environment: String) -> anyhow::Result<GrantScope> {
        let Self { command, targets, rules, max_risk } = self;
        command.as_deref().map(validate_command_pattern).transpose().map_err(|message| anyhow!(message))?;
        for name in &rules {
            RuleName::try_from(name.clone()).map_err(|message| anyhow!(message))?;
        }
        let max_risk = match max_risk {
            Some(name) => serde_json::from_value(name.into())?,
            None if rules.iter().any(|name| Rule::from_id(name).is_some()) => Risk::Critical,
            None => Risk::High,
        };
        Ok(GrantScope { environment, targets, rules, command, max_risk })
    }

    /// Returns the flags and their values, for the log.
    fn list_arguments(&self) -> Vec<String> {
        let flags = [
            ("--command", self.command.as_slice()),
            ("--target", &self.targets),
            ("--rule", &self.rules),
            ("--max-risk", self.max_risk.as_slice()),
        ];
        let pairs =
            flags.into_iter().flat_map(|(flag, values)| values.iter().map(move |value| [flag, value]));
        pairs.flatten().map(String::from).collect()
    }
}

fn list_guarded_environments(config: &Config) -> Vec<&str> {
    let guarded = config.environments.iter().filter(|environment| environment.guarded);
    let names = guarded.map(|environment| &*environment.name).chain([DEFAULT_ENVIRONMENT]);
    Vec::from_iter(BTreeSet::from_iter(names))
}

/// Prints the active grants, and returns their number.
fn print_grants() -> io::Result<usize> {
    let grants = unlock::read_active_grants(&Machine);
    grants.iter().try_for_each(print_grant).map(|()| grants.len())
}

fn print_grant(grant: &Grant) -> io::Result<()> {
    print(format_args!("{}.", escape_control_characters(&unlock::format_grant(grant))))
}
