//! The approval server, without a browser.

use std::io::Write;
use std::net::TcpStream;
use std::path::Path;

use crate::harness::{
    APPROVAL_ARGUMENTS, ChildGuard, CliHarness, PROD_WRITE_COMMAND, PageClient, assert_contains_all,
    wait_until,
};
use crate::pty::Pty;

#[test]
fn only_an_exact_post_decides() {
    let harness = CliHarness::new();
    let (child, link) = harness.start_approval(&mut harness.build_command(&APPROVAL_ARGUMENTS));
    let page_client = PageClient::new(&link);
    assert_contains_all(&page_client.html, &["default-src 'none'", "frame-ancestors 'none'", "no-store"]);
    let (host, origin) = (page_client.authority.as_str(), format!("http://{}", page_client.authority));
    let (origin, ticket) = (Some(origin.as_str()), link.strip_prefix(&origin).unwrap());
    let approve = format!("{}/approve", page_client.path);
    let refused = [
        ("GET", ticket, host, None, 410),
        ("POST", &format!("{ticket}/approve"), host, origin, 404),
        ("POST", &format!("/{}/approve", "0".repeat(32)), host, origin, 404),
        ("POST", "//approve", host, origin, 404),
        ("POST", &format!("{approve}?x"), host, origin, 404),
        ("GET", &approve, host, origin, 404),
        ("PUT", &approve, host, origin, 404),
        ("GET", &page_client.path, "other.example.com", None, 403),
        ("GET", &page_client.path, "localhost.example.com", None, 403),
        ("GET", &page_client.path, "127.0.0.1.example.com:80", None, 403),
        ("POST", &approve, host, Some("http://127.0.0.1:1"), 403),
        ("POST", &approve, "other.example.com", origin, 403),
        ("POST", &approve, host, Some("http://other.example.com"), 403),
        ("POST", &approve, host, Some("null"), 403),
        ("POST", &approve, host, None, 403),
    ];
    for (method, path, host, origin, status) in refused {
        let response = page_client.send(method, path, host, origin);
        assert!(
            response.starts_with(&format!("HTTP/1.0 {status}")),
            "{method} {path} {host} {origin:?}: {response}"
        );
        assert!(!response.contains(&page_client.path));
    }
    assert_contains_all(&page_client.post_decision("deny"), &["<h1>Denied"]);
    assert!(!page_client.post_decision("approve").contains("Approved"));
    assert_eq!(child.wait_for_output().status, Some(1));
    assert!(harness.read_ssh_calls().is_empty());
}

#[test]
fn stalled_client_does_not_block_the_decision() {
    let harness = CliHarness::new();
    let (child, link) = harness.start_approval(&mut harness.build_command(&APPROVAL_ARGUMENTS));
    let page_client = PageClient::new(&link);
    let mut stalled = TcpStream::connect(&page_client.authority).unwrap();
    stalled.write_all(b"POST / HTTP/1.1\r\nContent-Length: 100000\r\n\r\n").unwrap();
    page_client.post_decision("approve");
    assert_eq!(child.wait_for_output().status, Some(0));
}

#[test]
fn only_a_terminal_is_given_the_link() {
    if !Pty::is_available() {
        return;
    }
    let harness = CliHarness::new();
    let child = ChildGuard::start(harness.build_command(&APPROVAL_ARGUMENTS).env("TAGOUT_OPEN", "0"));
    let listing = wait_until("the link", || {
        Some(Pty::start(&harness.build_command(&["pending"])).wait_for_output().1)
            .filter(|screen| screen.contains("http://"))
    });
    assert_contains_all(&listing, &[PROD_WRITE_COMMAND]);
    let page_client =
        PageClient::new(listing.split_whitespace().find(|word| word.starts_with("http://")).unwrap());
    let secret = page_client.path.trim_start_matches('/');

    let piped = harness.run(&["pending"]);
    assert_eq!((piped.status, piped.stdout.as_str()), (Some(2), ""));
    assert_no_file_contains(&harness.env.home, secret);
    for name in ["cmdline", "environ"] {
        assert_no_file_contains(Path::new(&format!("/proc/{}/{name}", child.0.id())), secret);
    }
    page_client.post_decision("approve");
    let output = child.wait_for_output();
    assert_eq!(output.status, Some(0));
    assert!(!(output.stdout + &output.stderr).contains(secret));
    assert_no_file_contains(&harness.env.home, secret);
    assert!(harness.read_recorded_lines("links").is_empty());
    assert_contains_all(
        &Pty::start(&harness.build_command(&["pending"])).wait_for_output().1,
        &["Nothing is waiting"],
    );
}

#[test]
fn pending_lists_the_directory_and_findings_instead_of_the_script() {
    if !Pty::is_available() {
        return;
    }
    let harness = CliHarness::new();
    let script = format!("set -e\n{}{PROD_WRITE_COMMAND}\nssh beta reboot\n", "echo filler\n".repeat(200));
    let _running = harness.start_run_approval(&script);
    let listing = Pty::start(&harness.build_command(&["pending"])).wait_for_output().1;
    let header = format!("tagout run in {}", harness.env.project.display());
    assert_contains_all(
        &listing,
        &[&header, "$ set -e … (203 lines)", "touch /srv/flag", "reboot", "http://"],
    );
    assert!(!listing.contains("filler"), "{listing}");
}

#[test]
fn findings_past_the_verdicts_limit_are_counted() {
    let harness = CliHarness::new();
    let lines = (0..1005).map(|index| format!("ssh prod touch /srv/{index}\n"));
    harness.env.write("release.sh", String::from_iter(lines));
    let (_running, link) = harness.start_run_approval("bash release.sh");
    let html = PageClient::new(&link).html;
    let listed_count = html.matches("href=\"#file-0-line-").count();
    assert_contains_all(
        &html,
        &[">1005 findings<", &format!(">{} more are not listed", 1005 - listed_count)],
    );
}

#[test]
fn browser_output_is_discarded() {
    let harness = CliHarness::new();
    let (child, link) = harness.start_approval(&mut harness.build_command(&APPROVAL_ARGUMENTS));
    assert_no_file_contains(&harness.get_state_path(""), link.rsplit('/').next().unwrap());
    PageClient::new(&link).post_decision("deny");
    let output = child.wait_for_output();
    assert!(!(output.stdout + &output.stderr).contains("127.0.0.1"));
}

#[test]
fn overriding_the_browser_for_tagout_asks() {
    let harness = CliHarness::new();
    assert_eq!(harness.run(&["check", "BROWSER=./mine tagout run --reason why ls"]).status, Some(1));
    assert_eq!(harness.run(&["check", "BROWSER=none npm start"]).status, Some(0));
}

fn assert_no_file_contains(path: &Path, secret: &str) {
    assert!(!path.to_string_lossy().contains(secret));
    match std::fs::read_dir(path) {
        Ok(entries) => entries.for_each(|entry| assert_no_file_contains(&entry.unwrap().path(), secret)),
        Err(_) => {
            assert!(!String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).contains(secret))
        }
    }
}

#[test]
fn a_missing_or_failing_browser_denies_at_once() {
    let harness = CliHarness::new();
    for browser in ["no-such-browser", "false"] {
        let output = ChildGuard::start(harness.build_command(&APPROVAL_ARGUMENTS).env("BROWSER", browser))
            .wait_for_output();
        assert_eq!(output.status, Some(1));
        assert_contains_all(&output.stderr, &["the browser", "TAGOUT_OPEN=0"]);
    }
    assert!(harness.read_ssh_calls().is_empty());
    assert_eq!(harness.read_events(), ["ask prod.write", "unasked", "ask prod.write", "unasked"]);
}

#[test]
fn duplicate_call_opens_one_page() {
    let harness = CliHarness::new();
    let hook = |id| {
        let mut hook = harness.build_command(&["hook", "--wait", "60"]);
        hook.env("TAGOUT_PAGE", "1");
        let mut child = harness.start_hook(hook, id, PROD_WRITE_COMMAND);
        child.close_stdin();
        child
    };
    let link =
        |index: usize| wait_until("a link", || harness.read_recorded_lines("links").get(index).cloned());
    let duplicates = [hook("call-1"), hook("call-1")];
    PageClient::new(&link(0)).post_decision("approve");
    for reply in
        duplicates.map(ChildGuard::wait_for_output).into_iter().chain([hook("call-1").wait_for_output()])
    {
        assert!(!reply.stdout.contains("\"deny\"") && !reply.stdout.contains("\"ask\""), "{}", reply.stdout);
    }
    assert_eq!(harness.read_recorded_lines("links").len(), 1);
    assert_eq!(harness.read_events(), ["ask prod.write", "approved"]);

    let other = hook("call-2");
    PageClient::new(&link(1)).post_decision("deny");
    assert_contains_all(&other.wait_for_output().stdout, &["\"deny\""]);
}
