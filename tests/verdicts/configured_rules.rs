//! Cases for the rules that only fire under a config, a limit or a failure that `cases/` cannot set up.

use tagout::model::rule::Rule;

use crate::support::TestEnv;
use crate::support::expectation::Expectation::{Ask, Deny};

/// The rules that this file asserts, and the two that front ends raise, which tests/commands asserts.
pub const RULES: [Rule; 8] = [
    Rule::GUARD_INCOMPLETE,
    Rule::FILES_PROTECTED,
    Rule::FILES_TOO_LARGE,
    Rule::GUARD_BLACKLIST,
    Rule::GUARD_BROKEN_CONFIG,
    Rule::SECRETS_POSSIBLE,
    Rule::GUARD_FAULT,
    Rule::GUARD_FLAGGED,
];

fn create_env_with_config(config: &str) -> TestEnv {
    let env = TestEnv::new();
    env.write_in_home(".config/tagout/config.toml", config);
    env
}

#[test]
fn a_protected_path_asks() {
    let env = create_env_with_config("[protected]\npaths = ['docs/guide.md']");
    env.assert_verdict(Ask(Rule::FILES_PROTECTED), "echo more >> docs/guide.md");
}

#[test]
fn a_file_over_the_snapshot_limit_asks() {
    let env = create_env_with_config("[undo]\nmax_size_mib = 1");
    env.write("large.bin", vec![0; 2 << 20]);
    env.assert_verdict(Ask(Rule::FILES_TOO_LARGE), "rm large.bin");
}

#[test]
fn a_denylisted_command_is_denied() {
    let env = create_env_with_config("[blacklist]\ncommands = ['make deploy']");
    env.assert_verdict(Deny(Rule::GUARD_BLACKLIST), "make deploy");
}

#[test]
fn a_remote_write_asks_under_a_broken_config() {
    create_env_with_config("[environments").assert_verdict(Ask(Rule::GUARD_BROKEN_CONFIG), "ssh beta reboot");
}

#[test]
fn a_possible_secret_asks_when_its_rule_is_raised() {
    let env = create_env_with_config("[rules]\n'secrets.possible' = 'ask'");
    env.assert_verdict(Ask(Rule::SECRETS_POSSIBLE), "ssh prod 'grep -r token /etc'");
}

#[test]
fn a_git_failure_asks() {
    let env = TestEnv::new();
    env.write(".git/config", "[unterminated");
    for command in ["git push", "git branch -D feature/x", "git reset --hard", "rm -rf docs"] {
        env.assert_verdict(Ask(Rule::GUARD_INCOMPLETE), command);
    }
}
