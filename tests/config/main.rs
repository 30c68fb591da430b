//! Layers and trust, and the subcommands that write config files.
#![allow(clippy::unwrap_used, clippy::panic)]

mod commands;
mod init_targets;
mod layers;
mod links;
mod reads;
#[path = "../support/mod.rs"]
mod support;

use support::TestEnv;
use tagout::model::verdict::Decision;

const USER_CONFIG: &str = ".config/tagout/config.toml";
const PROJECT_CONFIG: &str = "app/.tagout.toml";

fn read_home_file(env: &TestEnv, path: &str) -> String {
    std::fs::read_to_string(env.home.join(path)).unwrap()
}

fn get_decision(env: &TestEnv, command: &str) -> Decision {
    env.judge(command).decision
}

/// Runs tagout and returns its stdout and stderr, as `Err` if the exit status is not zero.
fn run_tagout(env: &TestEnv, arguments: &[&str]) -> Result<String, String> {
    let output = env.build_tagout_command().args(arguments).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() { Ok(printed) } else { Err(printed) }
}
