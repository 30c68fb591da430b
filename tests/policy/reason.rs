//! The reason of a call is complete, and each of its lines is true and specific.

use proptest::prelude::*;
use tagout::model::call::Tool;
use tagout::model::verdict::Decision;

use crate::support::TestEnv;

#[track_caller]
fn assert_reason_contains(env: &TestEnv, command: &str, expected_texts: &[&str]) {
    let verdict = env.judge(command);
    for expected in expected_texts {
        assert!(verdict.reason().contains(expected), "no {expected:?} for {command}:\n{}", verdict.reason());
    }
}

#[test]
fn the_reasons_of_typical_calls() {
    let env = TestEnv::new();
    env.write("deploy.sh", "#!/bin/bash\nssh prod systemctl restart api\necho wait\nssh prod systemctl stop worker\nssh beta systemctl stop postgresql\n");
    env.write("fix.sql", "begin;\ninsert into audit values (1);\ninsert into audit values (2);\ndelete from orders\n  where id = 7;\ncommit;\n");
    env.write("Makefile", "stop:\n\tssh prod systemctl stop api\n");
    let reasons = [
        "ssh prod systemctl stop postgresql",
        "ssh prod 'mkdir -p /tmp/bk && sudo rm -rf /srv/uploads/2026'",
        "ssh prod 'touch /tmp/m'; ssh beta 'docker service rm forgejo'; git reset --hard",
        "bash deploy.sh",
        "make stop",
        "psql -h db.prod.example.com app -f fix.sql",
        "ssh prod \"psql -c 'analyze orders; delete from orders where created_at < now()'\"",
        "ssh prod 'for i in {1..15}; do touch /tmp/m$i; mkdir /tmp/d$i; done; systemctl stop postgresql'",
        "for host in prod beta edge; do ssh $host systemctl restart api; done",
        "ssh prod 'for site in shop blog; do cd /srv/$site; rm -rf uploads; done'",
        "ssh prod 'rm /srv/a; rm /srv/b; reboot; kill 7; chmod 600 /srv/c; cp /srv/d /srv/e; touch /srv/f; mkdir /srv/g'",
        "ssh prod appctl status web --since=1h",
        "ssh prod appctl restart web",
        "ssh prod journalctl --frobnicate",
        "ssh prod 'appctl status; systemctl restart api; cat /etc/shadow'",
        "ssh \"$(pick)\" reboot",
        "ssh prod 'echo on > /srv/app/maintenance'",
        "echo 'a: b' > infra/deploy/secrets/prod.yaml; ssh prod reboot",
        "git show HEAD:README.md > infra/deploy/secrets/prod.yaml",
        "rsync -a --delete src/ prod:/srv/www/",
        "argocd app sync api-prod --prune",
        "aws --profile acme-main ec2 stop-instances --region eu-central-1 --instance-ids i-0abc123def4567890",
    ]
    .map(|command| format!("$ {command}\n{}", env.judge(command).reason()));
    insta::assert_snapshot!(reasons.join("\n\n"));
}

#[test]
fn lost_files_are_counted_once_over_the_whole_call() {
    let env = TestEnv::new();
    for index in 0..40 {
        env.write(format!("thesis/c{index}.tex"), "text");
    }
    env.write("thesis/__pycache__/a.pyc", "");
    for (command, expected) in [
        ("rm -rf notes thesis", "deletes 41 files that git cannot restore: 40 in thesis/, notes/"),
        ("rm -rf thesis ./thesis/../thesis", "deletes 40 files"),
        ("git clean -fd", "deletes 41 files that git does not track: 40 in thesis/, notes/"),
        ("for name in notes thesis; do rm -rf $name; done", "unsaved work in 41 files"),
        ("rm -rf thesis; git clean -fd; git reset --hard", "unsaved work in 42 files"),
    ] {
        assert_reason_contains(&env, command, &[expected]);
    }
}

#[test]
fn git_clean_asks_about_a_nested_repository_without_files() {
    let env = TestEnv::new();
    env.run_git(&env.project, "init -q nested");
    assert_reason_contains(&env, "git clean -ffd nested", &["nested/.git"]);
}

#[test]
fn shortening_keeps_the_part_that_matters() {
    let env = TestEnv::new();
    let directories = "/a-long-directory-name".repeat(20);
    let names = Vec::from_iter((0..100).map(|index| format!("unit{index}"))).join(" ");
    assert_reason_contains(
        &env,
        &format!("ssh prod rm /srv{directories}/orders.db"),
        &["rm /srv/a-long", "name/orders.db`"],
    );
    assert_reason_contains(
        &env,
        &format!("ssh prod systemctl stop {names}"),
        &["stop unit0 ", " more) unit99` stops a service"],
    );
    assert_reason_contains(
        &env,
        "aws --profile acme-main ssm send-command --instance-ids i-0abc123def4567890 --document-name AWS-RunShellScript \
         --comment routine --parameters 'commands=[\"systemctl stop api\"]'",
        &["systemctl stop api"],
    );
}

#[test]
fn a_condition_is_shown_without_its_data() {
    let mut env = TestEnv::new();
    env.variables.insert("CUSTOMER".into(), "ab-12-cd".into());
    for (sql, expected) in [
        (
            "'update t set a = 1 where \"userId\" in (7, 8) and b = \"Ann\" returning a'",
            "`UPDATE t WHERE \"userId\" in (?, ?) and b = ?`",
        ),
        ("\"delete from t where name = 'Ann'\"", "`DELETE FROM t WHERE name = ?`"),
        ("\"delete from t where name = $CUSTOMER\"", "`DELETE FROM t WHERE …`"),
    ] {
        assert_reason_contains(&env, &format!("psql -h db.prod.example.com -c {sql}"), &[expected]);
    }
}

#[test]
fn only_a_plausible_read_gets_the_command_that_declares_it() {
    let mut env = TestEnv::new();
    env.variables.insert("WORD".into(), "hidden".into());
    for (command, expected) in [
        ("ssh prod appctl status web", Some("'appctl status'")),
        ("ssh prod appctl db list orders --limit=5", Some("'appctl db list --limit'")),
        ("appctl --host prod status", Some("'appctl --host prod status'")),
        ("ssh prod appctl $WORD", None),
        ("ssh prod appctl --password hunter status", None),
        ("ssh prod appctl backup list", Some("'appctl backup list'")),
        ("ssh prod appctl stop web", None),
        ("aws --profile acme-main backup describe-unlisted-thing", None),
        ("ssh prod python3 report", None),
    ] {
        let verdict = env.judge(command);
        assert_eq!(verdict.summary(), "1 unproven command on prod", "{command}");
        assert_eq!(
            verdict.reason().split_once("tagout reads add ").map(|(_, entry)| entry),
            expected,
            "{command}"
        );
    }
}

#[test]
fn an_mcp_tool_is_described_by_the_verb_in_its_name() {
    let input = serde_json::json!({"host": "prod"});
    let verdict =
        TestEnv::new().judge_tool(Tool::Mcp { server: "ops".into(), name: "stop_worker".into(), input });
    assert!(verdict.reason().contains("looks like it stops something"), "{}", verdict.reason());
}

#[test]
fn findings_past_the_limit_are_counted_and_hide_no_severe_one() {
    let numbers = Vec::from_iter((1..=1200).map(|number| number.to_string())).join(" ");
    let call =
        format!("ssh prod 'for i in {numbers}; do touch /srv/f$i; done'; ssh beta 'mkdir /srv/d; rm /srv/e'");
    let verdict = TestEnv::new().judge(&call);
    assert_eq!(verdict.findings.len() + verdict.omitted_finding_count, 1202);
    for expected in [
        "1202 changes on beta and prod",
        "rm /srv/e",
        "/srv/f{1..1000}",
        "and 201 more on prod and beta: touch, mkdir",
    ] {
        assert!(verdict.reason().contains(expected), "{}", verdict.reason());
    }
}

#[test]
fn the_summary_counts_each_statement_once_and_names_guarded_targets_first() {
    let env = TestEnv::new();
    env.write("drop.sql", String::from_iter((0..1005).map(|index| format!("DROP TABLE t{index};\n"))));
    assert_eq!(env.judge("psql -h db.prod.example.com -f drop.sql").summary(), "1005 changes on prod");
    let verdict = env.judge("psql app -c 'drop table t'; ssh prod mkdir /srv/a");
    assert_eq!(verdict.summary(), "2 changes on prod and localhost/app");
}

fn generate_call() -> impl Strategy<Value = String> {
    const REMOTE_COMMANDS: &[&str] = &[
        "mkdir /srv/@",
        "rm -rf /srv/@",
        "rm /tmp/@",
        "systemctl stop @",
        "systemctl restart @",
        "docker volume rm @",
        "appctl status @",
        "echo on > /srv/@",
        "psql -c \"delete from @ where id = 7\"",
        "cat /etc/shadow",
        "uptime",
    ];
    const LOCAL_COMMANDS: &[&str] =
        &["git reset --hard", "rm -rf notes", "git push -f", "echo a > infra/deploy/secrets/prod.yaml", "ls"];
    let select = prop::sample::select;
    let remote = (select(&["prod", "beta", "edge"][..]), select(REMOTE_COMMANDS), "app_[a-c]")
        .prop_map(|(host, command, name)| format!("ssh {host} '{}'", command.replace('@', &name)));
    let command = prop_oneof![4 => remote, 1 => select(LOCAL_COMMANDS).prop_map(String::from)];
    prop::collection::vec(command, 1..8).prop_map(|commands| commands.join("\n"))
}

#[test]
fn joining_two_calls_keeps_the_most_severe_finding_of_each() {
    let env = TestEnv::new();
    proptest!(ProptestConfig::with_cases(128), |(left in generate_call(), right in generate_call())| {
        let joined = env.judge(&format!("{left}\n{right}"));
        for part in [env.judge(&left), env.judge(&right)] {
            let Some(worst) = part.findings.first().filter(|finding| finding.decision >= Decision::Ask) else { continue };
            let is_same = |finding: &&tagout::model::verdict::Finding| {
                (&finding.message, &finding.target, finding.risk) == (&worst.message, &worst.target, worst.risk)
            };
            prop_assert!(joined.iter_violations().any(|finding| is_same(&finding)), "{}", worst.message);
            let command = worst.subject.trim_matches('`');
            let host = worst.target.as_ref().map_or("", |target| target.name.split(' ').next().unwrap());
            let has_row = joined.reason().contains(command) && joined.reason().contains(host);
            // A finding loses its row only to findings that are at least as severe, and is then named in the count.
            let rival_count = (joined.iter_violations())
                .filter(|finding| (finding.decision, finding.risk) >= (worst.decision, worst.risk))
                .count();
            let remainder = joined.reason().lines().find(|line| line.starts_with("  and ")).unwrap_or_default();
            let is_counted = remainder.contains(command.split(' ').next().unwrap()) && remainder.contains(host);
            prop_assert!(has_row || (rival_count > 6 && is_counted), "{command}\n{}", joined.reason());
        }
    });
}
