use serde_json::{Value, json};

use crate::harness::{ChildGuard, CliHarness, PROD_READ_COMMAND, PROD_WRITE_COMMAND, assert_contains_all};
use crate::pty::Pty;

fn read_json_report(harness: &CliHarness, arguments: &[&str]) -> Value {
    serde_json::from_str(&harness.run(&[&["check"], arguments].concat()).stdout).unwrap()
}

#[test]
fn explains_without_running_or_logging() {
    let harness = CliHarness::new();
    let output = harness.run(&["check", &format!("echo é; {PROD_WRITE_COMMAND}")]);
    assert_eq!(output.status, Some(1));
    assert_contains_all(
        &output.stdout,
        &["ask[prod.write]", "^^^ low risk", "target: prod", "203.0.113.10", "[rules]"],
    );
    assert!(harness.read_ssh_calls().is_empty() && harness.read_events().is_empty());
}

#[test]
fn exit_status_distinguishes_safe_risky_and_usage_error() {
    let harness = CliHarness::new();
    harness.env.write("broken.toml", "mood = 1");
    harness.env.write("wide.sql", b"\xff\xfeD\0R\0O\0P\0 \0x\0");
    harness.env.write("binary.sql", b"D\0R\0");
    let cases: [(&[&str], i32); 14] = [
        (&["ls"], 0),
        (&[PROD_READ_COMMAND], 0),
        (&["SELECT * FROM users"], 0),
        (&["--mode", "warn", PROD_WRITE_COMMAND], 0),
        (&["DROP TABLE users"], 1),
        (&["--language", "sql", "oops; drop table users"], 1),
        (&["--", "ssh", "prod", "touch", "x"], 1),
        (&[], 2),
        (&["--mode", "lax", "ls"], 2),
        (&["-c", "broken.toml", "ls"], 2),
        (&["--file", "missing.sh"], 2),
        (&["--file", "wide.sql"], 1),
        (&["--file", "binary.sql"], 2),
        (&["ls", "--file", "broken.toml"], 2),
    ];
    for (arguments, status) in cases {
        assert_eq!(harness.run(&[&["check"], arguments].concat()).status, Some(status), "{arguments:?}");
    }
    assert_eq!(
        ChildGuard::start(&mut harness.build_command(&["check"]))
            .write_stdin("TRUNCATE users;")
            .wait_for_output()
            .status,
        Some(1)
    );
}

#[test]
fn json_describes_each_finding() {
    let harness = CliHarness::new();
    let report = read_json_report(&harness, &["--json", PROD_WRITE_COMMAND]);
    assert_eq!(
        [&report["verdict"], &report["risk"], &report["safe"]],
        [&json!("ask"), &json!("low"), &json!(false)]
    );
    assert_eq!(report["findings"][0]["target"]["environment"], "prod");
    assert_contains_all(report["findings"][0]["span"]["text"].as_str().unwrap(), &["touch"]);
    assert_eq!(self::read_json_report(&harness, &["--json", "ls"])["verdict"], "no-opinion");
}

#[test]
fn line_numbers_are_correct_with_bom_and_crlf() {
    let harness = CliHarness::new();
    harness
        .env
        .write("mi gré,1.SQL", "\u{feff}-- é\r\nSELECT 1;\r\n\tDROP TABLE a;\r\nDELETE\r\nFROM b;\r\n");
    harness.env.write("deploy", format!("#!/bin/sh\r\n\r\n{PROD_WRITE_COMMAND}\r\n"));
    let call = |format| ["check", "--format", format, "--file", "./mi gré,1.SQL", "deploy"];
    assert_contains_all(&harness.run(&call("text")).stdout, &["mi gré,1.SQL:3:", "deploy:3:", "3 findings"]);
    let annotations = harness.run(&call("github")).stdout;
    assert_contains_all(
        &annotations,
        &["::error file=mi gré%2C1.SQL,line=3,endLine=3,col=2,", "line=4,endLine=5,title="],
    );
    assert_eq!(annotations.lines().count(), 4);
    let sarif = read_json_report(&harness, &call("sarif")[1..]);
    let location = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "mi%20gr%C3%A9%2C1.SQL");
    assert_eq!(location["region"]["startLine"], 3);
    assert_eq!(sarif["runs"][0]["tool"]["driver"]["rules"][0]["id"], "prod.write");
}

#[test]
fn a_files_secrets_stay_out_of_every_format() {
    let harness = CliHarness::new();
    harness
        .env
        .write("drop.sh", "TOKEN=canary; psql postgres://app:canary@db.prod.example.com -c 'DROP TABLE é'");
    for format in ["text", "json", "github", "sarif"] {
        let report = harness.run(&["check", "--format", format, "--file", "drop.sh"]).stdout;
        assert!(report.contains("sql.drop") && !report.contains("canary"), "{report}");
    }
}

#[test]
fn each_table_of_an_included_file_has_its_finding() {
    let harness = CliHarness::new();
    harness.env.write("drop.sql", "DROP TABLE orders; DROP TABLE users;");
    assert_contains_all(
        &harness.run(&["check", "psql -f drop.sql"]).stdout,
        &["TABLE orders", "TABLE users"],
    );
}

#[test]
fn reports_syntax_errors() {
    let harness = CliHarness::new();
    harness.env.write("half.sh", "ls\nif true; then\n");
    assert_contains_all(
        &harness.run(&["check", "-f", "half.sh"]).stderr,
        &["half.sh is not valid Bash from line 2"],
    );
}

#[test]
fn uses_color_only_on_a_terminal_without_no_color() {
    let harness = CliHarness::new();
    let mut command = harness.build_command(&["check", &format!("{PROD_WRITE_COMMAND} '\x1b]0;title\x07'")]);
    assert!(!ChildGuard::start(&mut command).wait_for_output().stdout.contains('\x1b'));
    if Pty::is_available() {
        let screen = Pty::start(&command).wait_for_output().1;
        assert!(screen.contains("\x1b[") && !screen.contains("\x1b]"));
        assert!(!Pty::start(command.env("NO_COLOR", "1")).wait_for_output().1.contains('\x1b'));
    }
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_same_status() {
    let harness = CliHarness::new();
    for (arguments, status) in
        [(&["check", PROD_WRITE_COMMAND][..], 1), (&["man"], 0), (&["completions", "zsh"], 0)]
    {
        let (_, writer) = std::io::pipe().unwrap();
        let output = ChildGuard::start(harness.build_command(arguments).stdout(writer)).wait_for_output();
        assert_eq!((output.status, &*output.stderr), (Some(status), ""));
    }
}

#[test]
fn has_completions_and_a_manual() {
    let harness = CliHarness::new();
    for shell in ["bash", "zsh", "fish"] {
        assert_contains_all(&harness.run(&["completions", shell]).stdout, &["flag-destructive"]);
    }
    assert_contains_all(&harness.run(&["man"]).stdout, &[".TH tagout 1", "tagout\\-check"]);
    harness.run(&["man", "man1"]);
    assert!(harness.env.project.join("man1/tagout-run.1").is_file());
}

#[test]
fn file_name_cannot_inject_a_workflow_command() {
    let harness = CliHarness::new();
    let name = "a\n::notice::x ##[notice]y\u{1b}[2K.sh";
    harness.env.write(name, "ssh prod reboot\nif (\n");
    for (format, file) in
        [("github", name), ("sarif", name), ("text", name), ("github", &format!("missing{name}"))]
    {
        let output = harness.run(&["check", "--format", format, "--file", file]);
        assert_contains_all(&output.stderr, &["a\\n::notice"]);
        // The runner parses no further command inside an annotation.
        for line in output
            .stdout
            .lines()
            .chain(output.stderr.lines())
            .filter(|line| !line.starts_with("::error file="))
        {
            assert!(!line.trim_start().starts_with("::") && !line.contains("##["), "{format}: {line}");
        }
    }
}
