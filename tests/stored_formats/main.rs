//! Opens the config, trust list, log and unlock file that commit c69d719 wrote. Never regenerate them.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod snapshots;

use std::time::{Duration, SystemTime};

use serde_json::Value;
use support::TestEnv;
use support::expectation::Expectation::{Allow, Ask, Deny};
use tagout::config::RuleVerdict;
use tagout::host::Host;
use tagout::model::grant::{Grant, GrantScope};
use tagout::model::rule::Rule;

/// Writes `fixture` to `path` under HOME with `$PROJECT` replaced, and returns the written text.
fn write_fixture(env: &TestEnv, path: &str, fixture: &str) -> String {
    let text = fixture.replace("$PROJECT", env.project.to_str().unwrap());
    env.write_in_home(path, &text);
    text
}

#[test]
fn config_and_trust_list_apply_in_full() {
    let env = TestEnv::new();
    write_fixture(&env, ".config/tagout/config.toml", "");
    write_fixture(&env, "app/.tagout.toml", include_str!("c69d719/config.toml"));
    write_fixture(&env, ".config/tagout/trust.json", include_str!("c69d719/trust.json"));
    let config = env.load_config();
    assert!(config.errors.is_empty(), "{:?}", config.errors);
    assert!(config.project_files[0].trusted && config.project_files[0].ignored_keys.is_empty());
    let live = config.environments.iter().find(|environment| environment.name == "live").unwrap();
    assert_eq!(live.hosts, ["web.example.com", "203.0.113.0/24"]);
    assert_eq!(
        [&live.databases, &live.kube_contexts, &live.cloud_accounts],
        [&["localhost:6543"], &["eu-main"], &["acme-main"]]
    );
    assert!(live.guarded && live.live_facts);
    assert_eq!(
        [config.vaults.last(), config.protected_branches.last(), config.protected_paths.last()]
            .map(Option::unwrap),
        ["keys/*.yaml", "release", "ledger/"]
    );
    for list in [&config.whitelist, &config.blacklist] {
        assert_eq!([list.commands.len(), list.paths.len(), list.patterns.len()], [1; 3]);
    }
    assert!(config.get_rule_verdict(Rule::GIT_DISCARD) == Some(RuleVerdict::Off));
    assert!(config.get_rule_verdict(Rule::GIT_FORCE_PUSH) == Some(RuleVerdict::Deny));
    let tool = config.get_mcp_tool("mcp__warehouse__run").unwrap();
    assert!(tool.dialect.is_some() && tool.does.is_some());
    assert_eq!(
        [tool.sql, tool.command, tool.host, tool.path, tool.environment].map(Option::unwrap),
        ["statement", "script", "server", "output", "live"]
    );
    assert_eq!(config.linters.len(), 1);
    assert!(config.approval.page && !config.approval.open_browser && !config.approval.require_reason);
    env.assert_verdict(Allow, "ssh web.example.com appctl status -v");
    env.assert_verdict(Ask(Rule::PROD_WRITE), "ssh web.example.com touch /srv/flag");
    env.assert_verdict(Deny(Rule::SECRETS_VAULT_WRITE), "echo a > keys/a.yaml");
}

#[test]
fn log_keeps_every_record_and_field() {
    let env = TestEnv::new();
    let stored = write_fixture(&env, ".local/state/tagout/log.jsonl", include_str!("c69d719/log.jsonl"));
    let output = env.build_tagout_command().args(["log", "--json"]).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_eq!(printed.lines().count(), stored.lines().count());
    for (actual, expected) in printed.lines().zip(stored.lines()) {
        let [actual, expected] = [actual, expected].map(|line| serde_json::from_str::<Value>(line).unwrap());
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&actual[key], value, "{key} of {expected}");
        }
    }
}

struct FixedClock(TestEnv, SystemTime);

impl Host for FixedClock {
    tagout::delegate_to_machine!(files, git, processes);

    fn get_variable(&self, name: &str) -> Option<String> {
        self.0.get_variable(name)
    }

    fn list_variable_names(&self) -> Vec<String> {
        self.0.list_variable_names()
    }

    fn now(&self) -> SystemTime {
        self.1
    }
}

#[test]
fn unlock_applies_for_at_most_24_hours_before_its_end() {
    let env = TestEnv::new();
    let stored =
        write_fixture(&env, ".local/state/tagout/unlocks.json", include_str!("c69d719/unlocks.json"));
    let stored: Value = serde_json::from_str(&stored).unwrap();
    let end: SystemTime = serde_json::from_value(stored["live"].clone()).unwrap();
    let mut host = FixedClock(env, end);
    let grant = Grant { scope: GrantScope::from_environment("live".into()), expiry: end };
    for (seconds_left, is_active) in [(0, false), (1, true), (86_400, true), (86_401, false)] {
        let expected = Vec::from_iter(is_active.then(|| grant.clone()));
        host.1 = end - Duration::from_secs(seconds_left);
        assert_eq!(tagout::store::unlock::read_active_grants(&host), expected, "{seconds_left}");
    }
}
