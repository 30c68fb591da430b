//! The policies against real repositories, sops and shellcheck, and under the user's config.
#![allow(clippy::unwrap_used, clippy::panic)]

mod canaries;
mod decide;
mod expanded_secrets;
mod lint;
mod lists;
mod live_credentials;
mod local_parts;
mod loss;
mod reason;
mod sops;
mod source_locations;
#[path = "../support/mod.rs"]
mod support;
mod typed_secrets;

use support::TestEnv;
use tagout::model::verdict::Decision;

/// Returns a test environment with `settings` appended to the user config.
fn create_configured_env(settings: &str) -> TestEnv {
    let env = TestEnv::new();
    let file = env.home.join(".config/tagout/config.toml");
    env.write(&file, std::fs::read_to_string(&file).unwrap() + "\n" + settings);
    assert!(env.load_config().errors.is_empty(), "{}", env.load_config().errors[0]);
    env
}

#[track_caller]
fn assert_decisions(env: &TestEnv, decision: Decision, commands: &[&str]) {
    for command in commands {
        let verdict = env.judge(command);
        assert_eq!(verdict.decision, decision, "{command}\n{}", verdict.reason());
    }
}
