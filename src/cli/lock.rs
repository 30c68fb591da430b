use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::Context;
use tagout::host::Machine;
use tagout::model::grant::Grant;
use tagout::store::audit::{self, Event};
use tagout::store::unlock;
use tagout::util::printable::escape_control_characters;

/// End the grants of an environment now
#[derive(clap::Args)]
pub struct Arguments {
    /// Without one, every environment is locked
    environment: Option<String>,
}

pub fn run(Arguments { environment }: Arguments) -> anyhow::Result<ExitCode> {
    let is_selected =
        |grant: &mut Grant| environment.as_ref().is_none_or(|selected| *selected == grant.scope.environment);
    let (ended, remaining) = unlock::update_grants(&Machine, |grants| {
        (Vec::from_iter(grants.extract_if(.., is_selected)), grants.clone())
    })
    .context("cannot save the lock")?;
    for name in list_environments(&ended) {
        audit::record_lock(&Machine, Event::Locked, &name, format!("tagout lock {name}"));
        super::print(format_args!("{name} is locked."))?;
    }
    if ended.is_empty() {
        super::print(
            environment.map_or("Nothing was unlocked.".into(), |name| format!("{name} was not unlocked.")),
        )?;
    }
    for name in list_environments(&remaining) {
        super::print(format_args!("{name} is still unlocked."))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn list_environments(grants: &[Grant]) -> BTreeSet<String> {
    grants.iter().map(|grant| escape_control_characters(&grant.scope.environment)).collect()
}
