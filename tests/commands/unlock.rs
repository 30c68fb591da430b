use std::time::{Duration, SystemTime};

use crate::harness::{CRITICAL_COMMAND, CliHarness, PROD_WRITE_COMMAND, assert_contains_all};
use crate::pty::Pty;

#[test]
fn waives_asks_below_critical_until_locked() {
    if !Pty::is_available() {
        return;
    }
    let harness = CliHarness::new();
    assert_eq!(Pty::start(&harness.build_command(&["unlock", "prod", "15m"])).wait_for_output().0, Some(0));
    assert_eq!(harness.run(&["run", PROD_WRITE_COMMAND]).status, Some(0));
    assert_eq!(harness.run(&["run", CRITICAL_COMMAND]).status, Some(2));
    assert_contains_all(&harness.run(&["lock", "other"]).stdout, &["prod is still unlocked"]);
    assert_contains_all(&harness.run(&["lock"]).stdout, &["prod is locked"]);
    assert_eq!(harness.run(&["run", PROD_WRITE_COMMAND]).status, Some(2));
    assert_eq!(
        harness.read_events(),
        ["unlocked", "waived", "ask sql.drop-database", "locked", "ask prod.write"]
    );
}

#[test]
fn works_with_no_config() {
    if !Pty::is_available() {
        return;
    }
    let harness = CliHarness::new();
    std::fs::remove_file(tagout::config::paths::get_user_config_path(&harness.env).unwrap()).unwrap();
    Pty::start(&harness.build_command(&["unlock", "prod", "1h"])).wait_for_output();
    assert_eq!(harness.run(&["run", "ssh api-prod-2 touch /srv/flag"]).status, Some(0));
}

#[test]
fn covers_one_environment_and_expires() {
    let harness = CliHarness::new();
    let (now, minute) = (SystemTime::now(), Duration::from_secs(60));
    let unlocks = serde_json::json!({"prod": now - minute, "beta": now + minute});
    harness.env.write_in_home(".local/state/tagout/unlocks.json", &unlocks.to_string());
    assert_eq!(harness.run(&["run", PROD_WRITE_COMMAND]).status, Some(2));
    assert_eq!(harness.run(&["run", "ssh beta touch /srv/flag"]).status, Some(0));
    assert_eq!(
        harness.run(&["run", "for host in beta prod; do ssh $host touch /srv/flag; done"]).status,
        Some(2)
    );
    std::fs::write(harness.get_state_path("unlocks.json"), "{\"prod\":").unwrap();
    assert_eq!(harness.run(&["run", PROD_WRITE_COMMAND]).status, Some(2));
}

#[test]
fn requires_a_terminal_a_known_name_and_a_valid_duration() {
    let harness = CliHarness::new();
    assert_contains_all(&harness.run(&["unlock", "prod", "15m"]).stderr, &["at a terminal"]);
    if Pty::is_available() {
        for [name, duration] in [["porb", "15m"], ["prod", "0s"], ["prod", "2d"], ["prod", "15"]] {
            assert_eq!(
                Pty::start(&harness.build_command(&["unlock", name, duration])).wait_for_output().0,
                Some(2)
            );
        }
    }
    assert!(tagout::store::unlock::read_active_grants(&harness.env).is_empty());
}
