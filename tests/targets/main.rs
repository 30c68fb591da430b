//! Targets that depend on the user's own files, and agreement with the real clients.
#![allow(clippy::unwrap_used, clippy::panic)]

mod accounts;
mod compose;
mod files;
mod formats;
mod named_in_files;
mod oracles;
#[path = "../support/mod.rs"]
mod support;
mod test_suites;
mod tunnels;
mod written_files;

use std::rc::Rc;

use support::TestEnv;
use tagout::Guard;
use tagout::model::call::{Tool, ToolCall};
use tagout::model::target::Target;

/// Returns the target of the last action of `command` that has a target.
fn resolve_target(env: &TestEnv, command: &str) -> Option<Rc<Target>> {
    let config = env.load_config();
    assert_eq!(config.errors, []);
    let call = ToolCall { cwd: env.project.clone(), tool: Tool::Shell(command.into()) };
    Guard::new(env, &config).analyze(&call).into_iter().rev().find_map(|action| action.location.target)
}
