//! Answering the approval page in Chromium, and what the page then reports.

use serde_json::json;

use crate::chromium::{Chromium, PHONE_VIEWPORT};
use crate::forwarder::Forwarder;
use crate::harness::{APPROVAL_ARGUMENTS, CliHarness, PROD_WRITE_COMMAND, assert_contains_all, wait_until};
use crate::support::require_program;

/// One browser serves every case, as it is slow to start.
#[test]
fn page_reports_the_true_outcome() {
    if require_program("chromium") {
        let browser = &mut Chromium::start();
        assert_click_decides(browser);
        assert_keyboard_decides(browser);
        assert_timeout_denies(browser);
        assert_reload_works(browser);
        assert_changed_script_is_not_run(browser);
        assert_second_tab_shows_the_outcome(browser);
        assert_forwarded_port_survives_an_outage(browser);
        assert_disconnected_tab_claims_no_outcome(browser);
        assert_space_scrolls(browser);
        assert_form_works_without_the_script(browser);
    }
}

fn assert_click_decides(browser: &mut Chromium) {
    for (button, heading, status, event) in
        [("#approve", "Approved", 0, "approved"), ("#deny", "Denied", 1, "refused")]
    {
        let harness = CliHarness::new();
        let (child, link) = harness.start_approval(&mut harness.build_command(&APPROVAL_ARGUMENTS));
        browser.open(&link);
        assert_contains_all(
            &browser.get_text("main"),
            &["prod", "risk", "The agent's words", "The deploy waits for it"],
        );
        assert_contains_all(&browser.get_text("mark"), &["touch /srv/flag"]);
        assert!(harness.read_ssh_calls().is_empty());
        browser.click(button);
        browser.wait_for_heading(heading);
        assert_contains_all(&browser.get_text("title"), &[heading, "prod"]);
        assert_contains_all(
            &browser.get_text("main"),
            &[harness.env.project.to_str().unwrap(), "touch /srv/flag"],
        );
        assert_eq!(child.wait_for_output().status, Some(status));
        assert_eq!(harness.read_ssh_calls().len(), usize::from(status == 0));
        assert_eq!(harness.read_events(), ["ask prod.write", event]);
    }
}

fn assert_keyboard_decides(browser: &mut Chromium) {
    let harness = CliHarness::new();
    for (keys, heading, status) in
        [(&["Enter"][..], "Denied", 1), (&["Tab", "Escape"], "Denied", 1), (&["Tab", "Enter"], "Approved", 0)]
    {
        let (child, link) = harness.start_approval(&mut harness.build_command(&APPROVAL_ARGUMENTS));
        browser.open(&link);
        keys.iter().for_each(|key| browser.press(key));
        browser.wait_for_heading(heading);
        assert_eq!(child.wait_for_output().status, Some(status));
    }
    assert_eq!(harness.read_ssh_calls().len(), 1);
}

fn assert_timeout_denies(browser: &mut Chromium) {
    let harness = CliHarness::new();
    let (child, link) =
        harness.start_approval(harness.build_command(&APPROVAL_ARGUMENTS).env("TAGOUT_TIMEOUT", "9"));
    browser.open(&link);
    assert_contains_all(&browser.get_text("#countdown"), &["0:0"]);
    browser.wait_for_heading("Timed out");
    assert_eq!(browser.evaluate("document.querySelectorAll('button').length"), 0);
    assert_eq!(child.wait_for_output().status, Some(1));
    assert!(harness.read_ssh_calls().is_empty());
    assert_eq!(harness.read_events(), ["ask prod.write", "timed-out"]);
}

fn assert_reload_works(browser: &mut Chromium) {
    let harness = CliHarness::new();
    let (child, link) = harness.start_run_approval(PROD_WRITE_COMMAND);
    browser.open(&link);
    browser.evaluate("window.isOld = true; location.reload()");
    browser.wait_until("!window.isOld && document.activeElement.id == 'deny'");
    browser.click("#approve");
    assert_eq!(child.wait_for_output().status, Some(0));
}

fn assert_changed_script_is_not_run(browser: &mut Chromium) {
    let harness = CliHarness::new();
    harness.env.write("release.sh", PROD_WRITE_COMMAND);
    let (child, link) = harness.start_run_approval("bash release.sh");
    browser.open(&link);
    harness.env.write("release.sh", "ssh prod touch /srv/other");
    browser.click("#approve");
    browser.wait_for_heading("Not run");
    let output = child.wait_for_output();
    for text in [browser.get_text("#explanation"), output.stderr] {
        assert_contains_all(&text, &["release.sh changed while the call waited"]);
    }
    assert_eq!((output.status, harness.read_ssh_calls().len()), (Some(1), 0));
}

/// Returns the page's own URL, which unlike the browser's link can be opened again.
fn get_page_url(browser: &mut Chromium) -> String {
    browser.evaluate("location.href").as_str().unwrap().to_owned()
}

fn assert_second_tab_shows_the_outcome(browser: &mut Chromium) {
    for (button, heading) in [("#approve", "Approved"), ("#deny", "Denied")] {
        let harness = CliHarness::new();
        let (child, link) = harness.start_run_approval(PROD_WRITE_COMMAND);
        browser.open(&link);
        let page_url = get_page_url(browser);
        let first_tab = browser.create_tab();
        browser.open(&page_url);
        browser.click(button);
        child.wait_for_output();
        browser.switch_to_tab(first_tab);
        browser.wait_for_heading(heading);
        assert!(browser.get_texts("button").is_empty());
    }
}

fn assert_forwarded_port_survives_an_outage(browser: &mut Chromium) {
    for host in ["127.0.0.1", "localhost"] {
        let harness = CliHarness::new();
        let (child, link) = harness.start_run_approval(PROD_WRITE_COMMAND);
        let forwarder = Forwarder::start(&link);
        browser.open(&forwarder.link.replace("127.0.0.1", host));
        forwarder.set_connected(false);
        browser.wait_for_state("disconnected");
        browser.click("#approve");
        wait_until("the error", || {
            browser.get_text("#connection-error").contains("not confirmed").then_some(())
        });
        assert_eq!((browser.get_texts("button").len(), harness.read_ssh_calls().len()), (3, 0));
        forwarder.set_connected(true);
        browser.wait_for_state("waiting");
        browser.click("#approve");
        browser.wait_for_heading("Approved");
        assert_eq!((child.wait_for_output().status, harness.read_ssh_calls().len()), (Some(0), 1));
    }
}

fn assert_disconnected_tab_claims_no_outcome(browser: &mut Chromium) {
    let harness = CliHarness::new();
    let (child, link) = harness.start_run_approval(PROD_WRITE_COMMAND);
    browser.open(&link);
    drop(child);
    browser.wait_for_state("disconnected");
    browser.evaluate("Date.now = () => Number.MAX_SAFE_INTEGER");
    browser.wait_for_heading("Outcome unknown");
    assert!(!browser.get_text("main").to_lowercase().contains("nothing"));
    assert!(browser.get_texts("button").is_empty());
}

fn assert_space_scrolls(browser: &mut Chromium) {
    let harness = CliHarness::new();
    let script = String::from_iter((0..8).map(|index| format!("ssh prod touch /srv/{index}\n")));
    let (child, link) = harness.start_run_approval(&script);
    browser.set_viewport(PHONE_VIEWPORT);
    browser.open(&link);
    browser.press(" ");
    browser.wait_until("scrollY > 100");
    browser.click("#approve");
    assert_eq!(child.wait_for_output().status, Some(0));
}

fn assert_form_works_without_the_script(browser: &mut Chromium) {
    let harness = CliHarness::new();
    let (child, link) = harness.start_run_approval(PROD_WRITE_COMMAND);
    browser.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    browser.call("Page.navigate", json!({"url": link}));
    browser.wait_until("document.readyState == 'complete' && !!document.querySelector('#approve')");
    browser.click("#approve");
    browser.wait_for_heading("Approved");
    assert_contains_all(&browser.get_text("main"), &[harness.env.project.to_str().unwrap()]);
    assert_eq!(child.wait_for_output().status, Some(0));
}
