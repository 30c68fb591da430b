use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{
    CRITICAL_COMMAND, ChildGuard, CliHarness, PROD_READ_COMMAND, PROD_WRITE_COMMAND, PageClient,
    assert_contains_all,
};
use crate::pty::Pty;

#[test]
fn forwards_stdio_and_the_exit_status() {
    let harness = CliHarness::new();
    let output = ChildGuard::start(&mut harness.build_command(&["run", "cat; echo oops >&2; exit 7"]))
        .write_stdin("in")
        .wait_for_output();
    assert_eq!((output.status, &*output.stdout, &*output.stderr), (Some(7), "in", "oops\n"));
    assert_eq!(harness.run(&["run", "--", "printf", "%s|", "a b", "$HOME;", ""]).stdout, "a b|$HOME;||");
    assert_eq!(harness.run(&["run", "--", "no-such-program"]).status, Some(127));
    assert_eq!(harness.run(&["run"]).status, Some(2));
    assert_eq!(harness.run(&["run", PROD_READ_COMMAND]).status, Some(0));
    assert_eq!(harness.read_events(), ["allow"]);
}

#[test]
fn forwards_signals() {
    let harness = CliHarness::new();
    let mut child = ChildGuard::start(&mut harness.build_command(&["run", "echo started; exec sleep 60"]));
    BufReader::new(child.0.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    kill_process(Pid::from_child(&child.0), Signal::TERM).unwrap();
    assert_eq!(child.0.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn without_a_terminal_it_prints_a_command_that_opens_the_page() {
    let harness = CliHarness::new();
    let command = "ssh prod \"touch 'it'\\''s \\$x !'\"\t# é";
    for call in
        [&["run", command][..], &["run", "--mode", "interactive", "--", "ssh", "prod", "touch", "a b"]]
    {
        let output = ChildGuard::start(&mut harness.build_command(call)).write_stdin("y\n").wait_for_output();
        assert_eq!((output.status, &*output.stdout), (Some(2), ""));
        let words = shlex::split(output.stderr.lines().last().unwrap()).unwrap();
        assert_eq!(words.last().map(String::as_str), call.last().copied());
        assert_contains_all(&words.join(" "), &["--reason", "--impact", "--recommendation"]);
        let before = harness.read_ssh_calls().len();
        let (child, link) = harness.start_approval(harness.build_command(&[]).args(&words[1..]));
        assert_eq!(harness.read_ssh_calls().len(), before);
        PageClient::new(&link).post_decision("approve");
        assert_eq!(child.wait_for_output().status, Some(0));
    }
    assert_eq!(harness.read_ssh_calls(), ["prod touch 'it'\\''s $x !'", "prod touch a b"]);
}

#[test]
fn variables_supply_or_waive_the_justification() {
    let harness = CliHarness::new();
    let justification =
        [("TAGOUT_REASON", "stale lock"), ("TAGOUT_IMPACT", "one file"), ("TAGOUT_RECOMMENDATION", "go on")];
    let (_running, link) =
        harness.start_approval(harness.build_command(&["run", PROD_WRITE_COMMAND]).envs(justification));
    assert_contains_all(&PageClient::new(&link).html, &["stale lock", "one file", "go on"]);
    let (_running, link) = harness.start_approval(
        harness.build_command(&["run", PROD_WRITE_COMMAND]).env("TAGOUT_REQUIRE_REASON", "0"),
    );
    assert!(!PageClient::new(&link).html.contains("s words"));
    assert_eq!(harness.run(&["run", "--reason", " ", PROD_WRITE_COMMAND]).status, Some(2));
}

#[test]
fn a_bypass_skips_an_ask_but_never_a_deny() {
    let harness = CliHarness::new();
    let bypassed = |value, call: &[&str]| {
        ChildGuard::start(harness.build_command(call).env("TAGOUT_BYPASS", value)).wait_for_output().status
    };
    assert_eq!(bypassed("0", &["run", PROD_WRITE_COMMAND]), Some(2));
    assert_eq!(bypassed("1", &["run", "--yes", "--mode", "strict", PROD_WRITE_COMMAND]), Some(1));
    assert!(harness.read_ssh_calls().is_empty());
    assert_eq!(bypassed("1", &["run", PROD_WRITE_COMMAND]), Some(0));
    assert_eq!(bypassed("", &["run", "--yes", PROD_WRITE_COMMAND]), Some(0));
    assert_eq!(
        harness.read_events(),
        ["ask prod.write", "deny prod.write", "ask prod.write", "bypassed", "ask prod.write", "bypassed"]
    );
}

#[test]
fn warn_mode_warns_and_runs() {
    let harness = CliHarness::new();
    harness.env.write("warn.toml", "mode = \"warn\"\n");
    let output = harness.run(&["run", "-c", "warn.toml", PROD_WRITE_COMMAND]);
    assert_eq!((output.status, harness.read_ssh_calls().len()), (Some(0), 1));
    assert_contains_all(&output.stderr, &["warning", "prod"]);
    assert_eq!(harness.read_events(), ["waived"]);
}

#[test]
fn a_broken_config_runs_nothing() {
    let harness = CliHarness::new();
    let output = harness.run(&["run", "-c", "missing.toml", "echo ran"]);
    assert_eq!((output.status, &*output.stdout), (Some(2), ""));
    assert_contains_all(&output.stderr, &["missing.toml"]);
}

#[test]
fn a_flag_makes_a_safe_command_ask() {
    let harness = CliHarness::new();
    assert_eq!(harness.run(&["run", "--flag-destructive", "echo ran"]).status, Some(2));
    assert_eq!(harness.run(&["run", "--mode=strict", "--flag-destructive", "--", "true"]).status, Some(1));
    assert_eq!(harness.read_events(), ["ask guard.flagged", "deny guard.flagged"]);
    let call = ["run", "--flag-destructive", "it empties the cache", "--reason", "disk is full", "echo ran"];
    let (child, link) = harness.start_approval(&mut harness.build_command(&call));
    let page_client = PageClient::new(&link);
    assert_contains_all(&page_client.html, &["it empties the cache", "guard.flagged"]);
    page_client.post_decision("approve");
    assert_eq!(child.wait_for_output().stdout, "ran\n");
}

#[test]
fn asks_at_the_terminal() {
    if !Pty::is_available() {
        return;
    }
    let cases = [
        (PROD_WRITE_COMMAND, "[y/N]", "y\n", 0),
        (PROD_WRITE_COMMAND, "[y/N]", "\n", 1),
        (PROD_WRITE_COMMAND, "[y/N]", "yesterday\n", 1),
        (PROD_WRITE_COMMAND, "[y/N]", "\x04", 1),
        (CRITICAL_COMMAND, "Type \"prod\"", "y\n", 1),
        (CRITICAL_COMMAND, "Type \"prod\"", "prod\n", 0),
    ];
    for (command, question, answer, status) in cases {
        let harness = CliHarness::new();
        let (output, _) = Pty::start(&harness.build_command(&["run", command]))
            .expect(question)
            .send(answer)
            .wait_for_output();
        assert_eq!(
            (output, harness.read_ssh_calls().len()),
            (Some(status), usize::from(status == 0)),
            "{answer:?}"
        );
        let expected = if command == CRITICAL_COMMAND { "ask sql.drop-database" } else { "ask prod.write" };
        assert_eq!(harness.read_events(), [expected, if status == 0 { "approved" } else { "refused" }]);
    }
}

#[test]
fn stdin_goes_to_the_command_and_never_answers_the_prompt() {
    if !Pty::is_available() {
        return;
    }
    let harness = CliHarness::new();
    harness.env.write("input", "y\n");
    let mut command = harness.build_command(&["run", &format!("{PROD_WRITE_COMMAND}; tr y Z")]);
    let (status, screen) = Pty::start_with(&command, "<input").expect("[y/N]").send("y\n").wait_for_output();
    assert_eq!((status, screen.lines().last()), (Some(0), Some("Z")));
    let (status, screen) = Pty::start_with(command.env("TAGOUT_TIMEOUT", "1"), "<input").wait_for_output();
    assert_eq!((status, harness.read_ssh_calls().len()), (Some(1), 1));
    assert_contains_all(&screen, &["timed out"]);
}
