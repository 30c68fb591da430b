//! The targets that `init` selects, and the environments in which it lists them.

use std::fs::File;
use std::io::Write;

use rustix::pty::{self, OpenptFlags};
use tagout::model::rule::Rule;

use crate::support::expectation::Expectation::{Ask, NoOpinion};
use crate::{PROJECT_CONFIG, TestEnv, USER_CONFIG, read_home_file, run_tagout};

const KUBECONFIG: &str = "clusters:\n- {name: main, cluster: {server: 'https://main.eks.example.com'}}\n\
    contexts:\n- {name: main, context: {cluster: main, user: main}}\n\
    users:\n- {name: main, user: {exec: {command: aws, args: [--profile, acme-main]}}}\n";

/// Runs `init` on a terminal, and types `answers`.
pub fn run_interactive_init(env: &TestEnv, answers: &str) {
    let pty_master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&pty_master).and_then(|()| pty::unlockpt(&pty_master)).unwrap();
    let name = pty::ptsname(&pty_master, []).unwrap();
    let open_terminal = || File::options().read(true).write(true).open(name.to_str().unwrap()).unwrap();
    let mut init = env
        .build_tagout_command()
        .arg("init")
        .stdin(open_terminal())
        .stderr(open_terminal())
        .spawn()
        .unwrap();
    let mut pty_master = File::from(pty_master);
    pty_master.write_all(answers.as_bytes()).unwrap();
    assert!(init.wait().unwrap().success());
}

#[track_caller]
fn assert_config_contains(env: &TestEnv, expected_parts: &[&str]) {
    let text = read_home_file(env, PROJECT_CONFIG);
    for expected in expected_parts {
        assert!(text.contains(expected), "{expected} is not in\n{text}");
    }
}

#[test]
fn saved_addresses_cover_a_teammate_with_other_aliases() {
    let env = TestEnv::new();
    env.write_in_home(".kube/config", KUBECONFIG);
    env.write_in_home(".aws/config", "[profile acme-main]\nsso_account_id = 111122223333\n");
    run_tagout(&env, &["init", "--yes"]).unwrap();
    assert_config_contains(
        &env,
        &["kube_contexts = [\"main\"]", "[environments.beta]\nhosts = [\"beta\", \"203.0.113.20\"]"],
    );

    env.write_in_home(USER_CONFIG, "");
    env.write_in_home(".ssh/config", "Host web\n HostName 203.0.113.10\n");
    env.write_in_home(".aws/config", "[profile work]\nsso_account_id = 111122223333\n");
    for call in [
        "ssh web touch /srv/a",
        "aws --profile work ec2 stop-instances --instance-ids i-1",
        "kubectl --server https://main.eks.example.com scale deploy/api --replicas 0",
    ] {
        env.assert_verdict(Ask(Rule::PROD_WRITE), call);
    }
    env.assert_verdict(NoOpinion, "ssh 192.0.2.50 touch /srv/a");
}

#[test]
fn shared_and_loopback_addresses_are_not_saved() {
    let env = TestEnv::new();
    env.write_in_home(USER_CONFIG, "");
    env.write_in_home(
        ".ssh/config",
        "Host a-prod\n HostName gateway.example.com\n Port 2201\nHost lab\n HostName gateway.example.com\n Port 2202\nHost b-prod\n HostName 127.0.0.1\n Port 2203\n",
    );
    run_tagout(&env, &["init", "--yes"]).unwrap();
    assert_config_contains(&env, &["hosts = [\"a-prod\", \"b-prod\"]  # also found: \"lab\""]);
}

#[test]
fn a_selected_account_selects_its_cluster_and_a_stage_gets_its_own_environment() {
    let env = TestEnv::new();
    env.write_in_home(USER_CONFIG, "");
    env.write_in_home(".kube/config", KUBECONFIG);
    run_interactive_init(&env, "acme-main beta\n\n");
    assert_config_contains(
        &env,
        &[
            "kube_contexts = [\"main\"]\ncloud_accounts = [\"acme-main\"]",
            "[environments.beta]\nhosts = [\"beta\", \"203.0.113.20\"]",
        ],
    );
}

#[test]
fn mcp_servers_of_guarded_targets_get_an_environment_after_review() {
    let env = TestEnv::new();
    let password = ["not", "real"].join("-");
    let servers = serde_json::json!({"mcpServers": {
        "shop.db": {"command": "npx", "args": ["-y", "server", format!("postgres://app:{password}@db.prod.example.com/app")]},
        "cloud": {"command": "uvx", "env": {"AWS_PROFILE": "acme-main"}},
        "api": {"type": "http", "url": "https://203.0.113.20/mcp"},
        "local": {"command": "npx", "args": ["--production", "postgres://localhost/app"], "env": {"NODE_ENV": "production"}},
    }});
    env.write_in_home("app/.mcp.json", &servers.to_string());
    let printed = run_tagout(&env, &["init", "--yes"]).unwrap();
    assert!(printed.contains("tagout trust"), "{printed}");
    assert_config_contains(
        &env,
        &[
            "[mcp.\"mcp__shop_db__*\"]\nenvironment = \"prod\"",
            "[mcp.\"mcp__cloud__*\"]\nenvironment = \"prod\"",
            "[mcp.\"mcp__api__*\"]\nenvironment = \"beta\"",
        ],
    );
    let text = read_home_file(&env, PROJECT_CONFIG);
    assert!(!text.contains("mcp__local") && !text.contains(&password), "{text}");
    run_tagout(&env, &["trust"]).unwrap();
    env.assert_verdict(
        Ask(Rule::PROD_WRITE),
        r#"@mcp__shop_db__query {"sql": "UPDATE t SET a = 1 WHERE b = 2"}"#,
    );
}

#[test]
fn an_invalid_mcp_file_is_reported_and_skipped() {
    let env = TestEnv::new();
    env.write_in_home("app/.mcp.json", "{");
    assert!(run_tagout(&env, &["init", "--yes"]).unwrap().contains(".mcp.json:1"));
}
