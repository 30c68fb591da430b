//! `tagout reads`, and the `[reads]` table that it edits.

use tagout::model::rule::Rule;

use crate::support::expectation::Expectation::{Allow, Ask, NoOpinion};
use crate::{PROJECT_CONFIG, TestEnv, USER_CONFIG, read_home_file, run_tagout};

fn create_env_with_reads(entries: &[&str]) -> TestEnv {
    let env = TestEnv::new();
    for entry in entries {
        run_tagout(&env, &["reads", "add", entry]).unwrap();
    }
    env
}

#[test]
fn a_declared_command_is_a_read_behind_any_wrapper() {
    let env = create_env_with_reads(&[
        "appctl status",
        "kubectl ring list --zone",
        "./check.sh",
        "bash /opt/status.sh",
    ]);
    for call in [
        "ssh prod appctl status",
        "ssh prod 'sudo -u app /usr/local/bin/appctl status web --json | jq .'",
        "ssh prod docker exec api timeout 5 appctl status",
        "kubectl --context eu-main exec api -- sh -c 'appctl -v status'",
        "ssh prod kubectl ring list --zone=a",
        "ssh prod 'cd /srv && ./check.sh'",
        "ssh prod bash /opt/status.sh",
    ] {
        env.assert_verdict(Allow, call);
    }
    env.assert_verdict(NoOpinion, "appctl status");
}

#[test]
fn a_declaration_covers_nothing_else() {
    let env = create_env_with_reads(&[
        "appctl status",
        "appctl config",
        "./deploy.sh --dry-run",
        "bash /opt/status.sh",
    ]);
    for command in [
        "appctl",
        "appctl restart",
        "appctl web status",
        "appctl status --repair",
        "appctl status $FLAGS",
        "appctl config set a 1",
        "appctl config rotate-keys",
        "appctl config get db_password",
        "/tmp/appctl status",
        "LD_PRELOAD=/tmp/a.so appctl status",
        "./deploy.sh",
        "./deploy.sh --dry-run=false",
        "bash /opt/status.sh now",
    ] {
        env.assert_verdict(Ask(Rule::PROD_UNPROVEN), &format!("ssh prod '{command}'"));
    }
    env.assert_verdict(Ask(Rule::PROD_WRITE), "ssh prod 'appctl status > /srv/status'");
}

#[test]
fn entries_are_listed_and_removed() {
    let env = create_env_with_reads(&["appctl status"]);
    run_tagout(&env, &["reads", "add", "--sql-function", "app.total"]).unwrap();
    assert_eq!(run_tagout(&env, &["reads", "list"]).unwrap(), "command  appctl status\nfunction app.total\n");
    run_tagout(&env, &["reads", "remove", "appctl status"]).unwrap();
    assert!(!read_home_file(&env, USER_CONFIG).contains("appctl"));
    env.assert_verdict(Ask(Rule::PROD_UNPROVEN), "ssh prod appctl status");
    assert!(run_tagout(&env, &["reads", "remove", "appctl status"]).is_err());
}

#[test]
fn an_entry_that_cannot_work_is_refused() {
    let env = TestEnv::new();
    for (entry, expected) in [
        ("", "must start with a program"),
        ("appctl status; reboot", "one command"),
        ("appctl 'status", "unclosed quote"),
        ("systemctl restart api", "known to change"),
        ("ssh prod appctl status", "wraps another command"),
    ] {
        assert!(run_tagout(&env, &["reads", "add", entry]).unwrap_err().contains(expected), "{entry}");
    }
}

#[test]
fn only_the_user_can_declare_a_read() {
    let env = TestEnv::new();
    env.assert_verdict(Ask(Rule::TAMPER_COMMAND), "tagout reads add 'appctl status'");
    env.assert_verdict(NoOpinion, "tagout reads list");
    env.write_in_home(PROJECT_CONFIG, "[reads]\ncommands = ['appctl status']\n");
    env.assert_verdict(Ask(Rule::PROD_UNPROVEN), "ssh prod appctl status");
    run_tagout(&env, &["trust"]).unwrap();
    env.assert_verdict(Allow, "ssh prod appctl status");
}

#[test]
fn a_declared_sql_function_is_pure() {
    let env = TestEnv::new();
    for name in ["order_total", "app.balance", "pg_terminate_backend"] {
        run_tagout(&env, &["reads", "add", "--sql-function", name]).unwrap();
    }
    for (expected, query) in [
        (Allow, "select ORDER_TOTAL(7), app.balance(1)"),
        (Ask(Rule::PROD_UNPROVEN), "select other.order_total(7)"),
        (Ask(Rule::PROD_UNPROVEN), "select balance(1)"),
        (Ask(Rule::PROD_UNPROVEN), "select order_total(purge())"),
        (Ask(Rule::PROD_WRITE), "select pg_terminate_backend(7)"),
    ] {
        env.assert_verdict(expected, &format!("psql -h db.prod.example.com -c '{query}'"));
    }
}
