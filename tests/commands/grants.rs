//! Scoped grants: `unlock` with flags, the page's "Approve similar", and the suggestion on a repeated ask.

use std::time::{Duration, SystemTime};

use crate::chromium::{Chromium, DESKTOP_VIEWPORT, PHONE_VIEWPORT};
use crate::harness::{CRITICAL_COMMAND, CliHarness, PageClient, assert_contains_all};
use crate::hook_reply::{NO_OPINION, assert_verdicts, send_call};
use crate::pty::Pty;
use crate::support::require_program;

const RESTART_COMMAND: &str = "ssh prod systemctl restart api";
const ASK_WRITE: &str = "ask prod.write";

/// Runs `tagout` with the shell words `arguments` at a terminal.
fn run_at_terminal(harness: &CliHarness, arguments: &str) -> (Option<i32>, String) {
    let words = shlex::split(arguments).unwrap();
    Pty::start(&harness.build_command(&Vec::from_iter(words.iter().map(String::as_str)))).wait_for_output()
}

/// Asserts the verdicts of `cases` under only the grants that `unlock_arguments` make.
#[track_caller]
fn assert_verdicts_under(unlock_arguments: &[&str], cases: &[(&str, &str)]) {
    if !Pty::is_available() {
        return;
    }
    let harness = CliHarness::new();
    harness.env.write("release.sh", "ssh prod systemctl restart api\nssh prod reboot\n");
    for arguments in unlock_arguments {
        assert_eq!(run_at_terminal(&harness, &format!("unlock {arguments}")).0, Some(0));
    }
    assert_verdicts(|| harness.build_command(&["hook"]), cases);
}

#[test]
fn command_pattern_covers_single_findings() {
    assert_verdicts_under(
        &["prod 30m --command 'systemctl restart *'"],
        &[
            (NO_OPINION, RESTART_COMMAND),
            (NO_OPINION, "ssh web1 'sudo systemctl restart api && systemctl restart worker'"),
            (NO_OPINION, "for unit in api worker; do ssh prod systemctl restart $unit; done"),
            (ASK_WRITE, "ssh prod systemctl stop api"),
            (ASK_WRITE, "ssh beta systemctl restart api"),
            (ASK_WRITE, "ssh prod 'systemctl restart api; reboot'"),
            (ASK_WRITE, "ssh prod systemctl restart api && ssh prod reboot"),
            (ASK_WRITE, "ssh prod 'systemctl restart $(reboot)'"),
            (ASK_WRITE, "ssh prod 'systemctl restart api > /srv/app/settings'"),
            (ASK_WRITE, "ssh prod 'systemctl restart api | tee /srv/app/settings'"),
            (ASK_WRITE, "bash release.sh"),
            ("ask prod.unproven", "ssh prod LD_PRELOAD=/tmp/x.so systemctl restart api"),
            ("ask git.force-push", "ssh prod systemctl restart api; git push --force"),
        ],
    );
}

#[test]
fn command_pattern_may_include_wrappers_but_not_stand_for_a_script() {
    assert_verdicts_under(
        &[
            "prod 30m --command 'ssh prod systemctl reload *'",
            "prod 30m --command 'bash release.sh'",
            "prod 30m --command 'bash /opt/warm.sh'",
            "prod 30m --command 'UPDATE orders'",
        ],
        &[
            (NO_OPINION, "ssh prod systemctl reload nginx"),
            (ASK_WRITE, "ssh prod 'systemctl reload nginx; reboot'"),
            (ASK_WRITE, "ssh prod 'systemctl reload nginx\nreboot'"),
            (ASK_WRITE, "bash release.sh"),
            (NO_OPINION, "ssh prod bash /opt/warm.sh"),
            (NO_OPINION, "psql -h prod -c 'UPDATE orders SET paid = true WHERE id = 1'"),
            (
                ASK_WRITE,
                "psql -h prod -c 'UPDATE orders SET paid = true WHERE id = 1; UPDATE users SET a = 1 WHERE id = 1'",
            ),
            ("ask sql.update-all", "psql -h prod -c 'UPDATE orders SET paid = true'"),
        ],
    );
}

#[test]
fn target_must_match_every_guarded_host_of_a_command() {
    assert_verdicts_under(
        &["prod 30m --target 'WEB?.prod.example.com' --target 203.0.113.10"],
        &[
            (NO_OPINION, "ssh web2.prod.example.com reboot"),
            (NO_OPINION, RESTART_COMMAND),
            (ASK_WRITE, "ssh db1.prod.example.com reboot"),
            (ASK_WRITE, "ssh web2.prod.example.com ssh db1.prod.example.com reboot"),
            (ASK_WRITE, "psql -h web2.prod.example.com,db1.prod.example.com -c 'CREATE TABLE t (a int)'"),
        ],
    );
}

#[test]
fn grant_does_not_reach_another_environment_through_a_hop() {
    let cases = ["ssh beta ssh prod reboot", "psql -h beta,db-prod -c 'CREATE TABLE t (a int)'"];
    assert_verdicts_under(&["beta 30m"], &cases.map(|call| (ASK_WRITE, call)));
    assert_verdicts_under(&["beta 30m", "prod 30m"], &cases.map(|call| (NO_OPINION, call)));
}

#[test]
fn critical_risk_needs_its_rule_id() {
    let (drop_table, remove_files) = ("psql -h prod -c 'DROP TABLE scratch'", "ssh prod rm -rf /srv/uploads");
    for arguments in [
        "prod 30m",
        "prod 30m --command '*'",
        "prod 30m --rule sql,prod",
        "prod 30m --rule sql.drop --max-risk high",
    ] {
        assert_verdicts_under(&[arguments], &[("ask sql.drop", drop_table), (ASK_WRITE, remove_files)]);
    }
    assert_verdicts_under(
        &["prod 30m --rule sql.drop"],
        &[
            (NO_OPINION, drop_table),
            ("ask sql.drop-database", CRITICAL_COMMAND),
            (ASK_WRITE, "psql -h prod -c 'DROP TABLE scratch; DELETE FROM orders WHERE id = 1'"),
            (ASK_WRITE, RESTART_COMMAND),
        ],
    );
    assert_verdicts_under(
        &["prod 30m --rule prod.write"],
        &[(NO_OPINION, remove_files), ("ask sql.drop", drop_table)],
    );
}

#[test]
fn max_risk_excludes_higher_risks() {
    assert_verdicts_under(
        &["prod 30m --max-risk medium"],
        &[(NO_OPINION, RESTART_COMMAND), (ASK_WRITE, "ssh prod reboot")],
    );
}

#[test]
fn grants_are_listed_logged_and_locked() {
    if !Pty::is_available() {
        return;
    }
    let harness = CliHarness::new();
    let scoped = "unlock prod 30m --command 'systemctl restart *' --target web1 --rule prod";
    for arguments in [scoped, scoped, "unlock beta 1h"] {
        run_at_terminal(&harness, arguments);
    }
    let listing = harness.run(&["unlock"]).stdout;
    assert_eq!(listing.lines().count(), 2, "{listing}");
    assert_contains_all(
        &listing,
        &[
            "`systemctl restart *` on web1, for rule prod, up to high risk",
            "beta is unlocked until",
            "any command",
        ],
    );
    assert_eq!(harness.read_log(&[])[0]["command"], format!("tagout {scoped}"));
    assert_contains_all(
        &harness.run(&["lock", "prod"]).stdout,
        &["prod is locked", "beta is still unlocked"],
    );
    harness.run(&["lock"]);
    assert_eq!(harness.run(&["unlock"]).stdout, "Nothing is unlocked.\n");
}

#[test]
fn invalid_scope_saves_no_grant() {
    if !Pty::is_available() {
        return;
    }
    let harness = CliHarness::new();
    for arguments in [
        "prod",
        "--command reboot",
        "prod 5m --command ''",
        "prod 5m --command 'systemctl restart *; reboot'",
        "prod 5m --command \"echo 'a\"",
        "prod 5m --target ''",
        "prod 5m --rule sql.dorp",
        "prod 5m --max-risk critical",
    ] {
        assert_eq!(run_at_terminal(&harness, &format!("unlock {arguments}")).0, Some(2), "{arguments}");
    }
    assert_eq!(harness.run(&["unlock"]).stdout, "Nothing is unlocked.\n");
}

#[test]
fn repeated_ask_suggests_a_grant_that_covers_it() {
    let harness = CliHarness::new();
    let get_reason = |call| send_call(harness.build_command(&["hook"]), call).reason;
    for call in [RESTART_COMMAND, "ssh beta systemctl restart api", CRITICAL_COMMAND, CRITICAL_COMMAND] {
        assert!(!get_reason(call).contains("tagout unlock"), "{call}");
    }
    let reason = get_reason("ssh web1 systemctl restart worker");
    let (_, arguments) = reason.rsplit_once("can run: tagout ").unwrap();
    assert_eq!(arguments, "unlock prod 30m --command 'systemctl restart *'");
    if Pty::is_available() {
        run_at_terminal(&harness, arguments);
        assert_verdicts(|| harness.build_command(&["hook"]), &[(NO_OPINION, RESTART_COMMAND)]);
    }
}

#[test]
fn duplicate_delivery_is_not_a_repeat() {
    let harness = CliHarness::new();
    let get_reply = || {
        harness
            .start_hook(harness.build_command(&["hook"]), "same-id", RESTART_COMMAND)
            .wait_for_output()
            .stdout
    };
    assert_eq!(get_reply(), get_reply());
}

#[test]
fn similar_pattern_is_narrow_and_discloses_nothing() {
    let mut harness = CliHarness::new();
    harness.env.variables.insert("UNIT".into(), "billing".into());
    let password = ["hunter", "2", "hunter"].concat();
    for (call, expected) in [
        ("ssh prod touch /srv/flag", &["touch *"][..]),
        ("ssh prod docker compose restart", &["docker compose restart"]),
        ("ssh prod git pull", &["git pull"]),
        ("ssh prod service nginx restart", &["service nginx restart"]),
        ("ssh prod appctl frobnicate", &["appctl frobnicate"]),
        ("ssh prod bash /opt/warm.sh", &["bash /opt/warm.sh"]),
        (
            "kubectl --context eu-main rollout restart deploy/api",
            &["kubectl --context eu-main rollout restart *"],
        ),
        ("psql -h prod -c \"UPDATE orders SET note = 'x' WHERE id = 1\"", &["UPDATE orders"]),
        (
            "ssh prod 'systemctl restart a; systemctl restart b; touch /srv/flag'",
            &["systemctl restart *", "touch *"],
        ),
        ("ssh prod systemctl restart $UNIT", &["systemctl restart *"]),
        ("ssh prod systemctl restart $UNIT api", &[]),
        (&format!("ssh prod appctl --password={password} restart api"), &[]),
        ("ssh prod 'echo a > /srv/flag'", &[]),
        ("ssh prod cat /etc/shadow", &[]),
        ("ssh prod systemctl restart api; git push --force", &[]),
        (CRITICAL_COMMAND, &[]),
    ] {
        let scopes = harness.env.judge(call).similar_scopes;
        assert_eq!(
            Vec::from_iter(scopes.iter().filter_map(|scope| scope.command.as_deref())),
            expected,
            "{call}"
        );
    }
}

#[test]
fn page_grants_exactly_the_scope_that_it_shows() {
    if !require_program("chromium") {
        return;
    }
    let (harness, mut browser) = (CliHarness::new(), Chromium::start());
    let (child, link) = harness.start_run_approval(RESTART_COMMAND);
    browser.open(&link);
    for viewport in [PHONE_VIEWPORT, DESKTOP_VIEWPORT] {
        browser.set_viewport(viewport);
        assert!(browser.is_visible("#approve-similar") && browser.is_visible("#similar-scopes"));
    }
    assert_eq!(browser.get_text("#approve-similar"), "Approve similar for 15 minutes");
    assert_eq!(
        browser.get_text("#similar-scopes"),
        "Similar means systemctl restart * on prod (203.0.113.10), for rule prod.write, up to medium risk"
    );
    browser.click("#approve-similar");
    browser.wait_for_heading("Approved");
    assert_contains_all(&browser.get_text("#explanation"), &["15 minutes", "tagout lock"]);
    assert_eq!(child.wait_for_output().status, Some(0));
    assert_eq!(harness.read_events(), [ASK_WRITE, "unlocked", "approved"]);
    let [grant] = &tagout::store::unlock::read_active_grants(&harness.env)[..] else {
        panic!("expected one grant")
    };
    assert!(grant.expiry <= SystemTime::now() + Duration::from_mins(15));
    assert_verdicts(
        || harness.build_command(&["hook"]),
        &[
            (NO_OPINION, "ssh prod systemctl restart worker"),
            (ASK_WRITE, "ssh edge systemctl restart worker"),
            (ASK_WRITE, "ssh prod systemctl stop worker"),
        ],
    );
}

#[test]
fn page_offers_no_grant_for_a_local_loss_and_shows_its_snapshot() {
    let harness = CliHarness::new();
    let (_running, link) = harness.start_run_approval("rm -r notes");
    let html = PageClient::new(&link).html;
    assert!(html.contains("from a snapshot") && !html.contains("Approve similar"), "{html}");
}

#[test]
fn page_grants_nothing_for_a_critical_or_changed_call() {
    let harness = CliHarness::new();
    let (child, link) = harness.start_run_approval(CRITICAL_COMMAND);
    let page_client = PageClient::new(&link);
    assert!(!page_client.html.contains("Approve similar"));
    assert!(page_client.post_decision("approve-similar").starts_with("HTTP/1.0 404"));
    page_client.post_decision("deny");
    assert_eq!(child.wait_for_output().status, Some(1));

    harness.env.write("release.sh", RESTART_COMMAND);
    let (child, link) = harness.start_run_approval("bash release.sh");
    let page_client = PageClient::new(&link);
    harness.env.write("release.sh", "ssh prod reboot");
    assert_contains_all(&page_client.post_decision("approve-similar"), &["<h1>Not run"]);
    assert_eq!(child.wait_for_output().status, Some(1));
    assert_eq!(harness.run(&["unlock"]).stdout, "Nothing is unlocked.\n");
}
