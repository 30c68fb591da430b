//! An approval applies only to the call as it was shown.

use crate::harness::{
    ChildGuard, CliHarness, PROD_WRITE_COMMAND, PageClient, assert_contains_all, wait_until,
};
use crate::pty::Pty;

const CHANGED_SCRIPT: &str = "ssh prod touch /srv/other";
const CHANGED_MESSAGE: &str = "release.sh changed while the call waited";

#[test]
fn change_to_any_evaluated_file_invalidates_the_approval() {
    let cases = [
        ("bash outer.sh", "release.sh", CHANGED_SCRIPT, "release.sh"),
        ("bash outer.sh", "release.sh", "", "release.sh"),
        ("ssh prod bash <release.sh", "release.sh", CHANGED_SCRIPT, "release.sh"),
        ("ssh prod \"$(cat release.sh)\"", "release.sh", CHANGED_SCRIPT, "release.sh"),
        (". ./values.sh; ssh prod touch $FILE", "values.sh", "FILE=/srv/b", "values.sh"),
        ("make release", "Makefile", "release:\n\tssh prod touch /srv/b\n", "Makefile"),
        ("npm run deploy", "package.json", r#"{"scripts": {"deploy": "ssh prod touch b"}}"#, "package.json"),
        ("bash new.sh; bash release.sh", "new.sh", "echo new", "new.sh"),
        ("cat values.sh release.sh | ssh prod bash", "release.sh", "touch /srv/b", "release.sh"),
        ("sed s/a/b/ release.sh | ssh prod bash", "release.sh", CHANGED_SCRIPT, "release.sh"),
        ("ssh web1 touch /srv/a", "../.ssh/config", "Host web1\nHostName 203.0.113.20\n", "the target"),
    ];
    for (command, path, new_text, changed_name) in cases {
        let harness = CliHarness::new();
        harness.env.write("outer.sh", "bash release.sh");
        harness.env.write("release.sh", PROD_WRITE_COMMAND);
        harness.env.write("values.sh", "FILE=/srv/a\n");
        harness.env.write("Makefile", "release:\n\tssh prod touch /srv/a\n");
        let (child, link) = harness.start_run_approval(command);
        harness.env.write(path, new_text);
        assert!(PageClient::new(&link).post_decision("approve").contains("<h1>Not run"), "{command}");
        let output = child.wait_for_output();
        assert_eq!((output.status, harness.read_ssh_calls().len()), (Some(1), 0), "{command}");
        assert_contains_all(
            output.stderr.lines().last().unwrap(),
            &[changed_name, "changed", "nothing was run"],
        );
        assert_eq!(harness.read_events().last().unwrap(), "invalidated");
    }
}

#[test]
fn unrelated_changes_keep_the_approval() {
    let harness = CliHarness::new();
    let script = format!("{PROD_WRITE_COMMAND}\nrm -rf notes");
    harness.env.write("release.sh", &script);
    let (child, link) = harness.start_run_approval("bash release.sh");
    harness.env.write("release.sh", &script);
    harness.env.write("notes/new.md", "text");
    PageClient::new(&link).post_decision("approve");
    assert_eq!((child.wait_for_output().status, harness.read_ssh_calls().len()), (Some(0), 1));
}

/// Starts the hook for `bash release.sh`, always with the same call id, and loads the page that it opens.
fn start_hook_page(harness: &CliHarness) -> (ChildGuard, PageClient) {
    let link_count = harness.read_recorded_lines("links").len();
    let mut hook = harness.build_command(&["hook", "--wait", "60"]);
    hook.env("TAGOUT_PAGE", "1");
    let mut child = harness.start_hook(hook, "call-1", "bash release.sh");
    child.close_stdin();
    let link = wait_until("a link", || harness.read_recorded_lines("links").get(link_count).cloned());
    (child, PageClient::new(&link))
}

#[test]
fn hook_denies_a_changed_script() {
    let harness = CliHarness::new();
    harness.env.write("release.sh", PROD_WRITE_COMMAND);
    let (child, page_client) = start_hook_page(&harness);
    harness.env.write("release.sh", CHANGED_SCRIPT);
    assert_contains_all(&page_client.post_decision("approve"), &[CHANGED_MESSAGE]);
    assert_contains_all(&child.wait_for_output().stdout, &["\"deny\"", CHANGED_MESSAGE]);
}

#[test]
fn duplicate_delivery_of_a_changed_script_asks_again() {
    let harness = CliHarness::new();
    for (script, answer, decision) in
        [(PROD_WRITE_COMMAND, "approve", "\"allow\""), (CHANGED_SCRIPT, "deny", "\"deny\"")]
    {
        harness.env.write("release.sh", script);
        let (child, page_client) = start_hook_page(&harness);
        page_client.post_decision(answer);
        assert_contains_all(&child.wait_for_output().stdout, &[decision]);
    }
}

#[test]
fn terminal_answer_does_not_run_a_changed_script() {
    if !Pty::is_available() {
        return;
    }
    for arguments in [&["run", "bash release.sh"][..], &["wrap"]] {
        let harness = CliHarness::new();
        harness.env.write("release.sh", PROD_WRITE_COMMAND);
        let mut pty = Pty::start(&harness.build_command(arguments));
        if arguments == ["wrap"] {
            pty.expect("$ ").send("bash release.sh\n");
        }
        pty.expect("[y/N]");
        harness.env.write("release.sh", CHANGED_SCRIPT);
        pty.send("y\n").expect(CHANGED_MESSAGE);
        assert!(harness.read_ssh_calls().is_empty());
        assert_eq!(harness.read_events(), ["ask prod.write", "invalidated"]);
    }
}
