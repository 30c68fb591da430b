//! What the approval page shows in Chromium while a call waits.

use serde_json::json;
use tagout::model::sql::Dialect;

use crate::chromium::{Chromium, DESKTOP_VIEWPORT, PHONE_VIEWPORT};
use crate::forwarder::Forwarder;
use crate::harness::{CliHarness, PROD_WRITE_COMMAND, assert_contains_all};
use crate::server::Server;
use crate::support::require_program;

/// One browser serves every case, as it is slow to start.
#[test]
fn page_shows_the_whole_call() {
    if require_program("chromium") {
        let browser = &mut Chromium::start();
        for viewport in [PHONE_VIEWPORT, DESKTOP_VIEWPORT] {
            browser.set_viewport(viewport);
            assert_findings_link_to_script_lines(browser);
            assert_every_finding_is_counted_and_listed(browser);
        }
        assert_heading_names_the_guarded_targets(browser);
        assert_file_secrets_are_hidden(browser);
        assert_large_file_is_shown_as_excerpts(browser);
        assert_flag_marks_no_line(browser);
        assert_backticks_become_code(browser);
        assert_html_is_escaped(browser);
        assert_color_schemes_differ(browser);
        assert_table_stats_name_database_and_time(browser);
    }
}

fn assert_heading_names_the_guarded_targets(browser: &mut Chromium) {
    let harness = CliHarness::new();
    harness.env.write("app.db", "x");
    let command =
        "sqlite3 app.db 'DROP TABLE users'; ssh prod systemctl stop postgresql; ssh beta touch /srv/a";
    let (_running, link) = harness.start_run_approval(command);
    browser.open(&link);
    for selector in ["h1", "title"] {
        assert_contains_all(&browser.get_text(selector), &["3 changes", "prod", "beta"]);
    }
}

fn assert_findings_link_to_script_lines(browser: &mut Chromium) {
    let harness = CliHarness::new();
    let filler = "echo filler\n".repeat(100);
    harness.env.write(
        "release.sh",
        format!("{filler}ssh prod reboot\n{filler}psql -h db.prod.example.com -f up.sql\n"),
    );
    harness.env.write("up.sql", "SELECT 1;\nDROP TABLE users;\n");
    let (_running, link) = harness.start_run_approval("bash release.sh\nssh beta touch /srv/a");
    browser.open(&link);
    assert_eq!(browser.get_texts(".file code"), ["release.sh", "up.sql"]);
    assert_eq!(browser.get_texts(".file .line").len(), 204);
    let mut linked_lines = Vec::new();
    for (index, label) in browser.get_texts(".findings a").iter().enumerate() {
        browser.click(&format!(".findings li:nth-child({}) a", index + 1));
        browser
            .wait_until(&format!("document.querySelectorAll('.findings a')[{index}].hash == location.hash"));
        assert!(browser.is_visible(":target"), "{label}");
        let number =
            browser.evaluate("getComputedStyle(document.querySelector(':target'), '::before').content");
        linked_lines.push(format!(
            "{label} {} {}",
            number.as_str().unwrap(),
            browser.get_text(":target mark")
        ));
    }
    linked_lines.sort();
    let expected =
        [r#"line 2 "2" touch /srv/a"#, r#"release.sh:101 "101" reboot"#, r#"up.sql:2 "2" DROP TABLE users"#];
    assert_eq!(linked_lines, expected);
}

fn assert_every_finding_is_counted_and_listed(browser: &mut Chromium) {
    let harness = CliHarness::new();
    let create_line = |index| format!("ssh prod touch /srv/{}{index}\n", "long".repeat(15));
    harness.env.write("release.sh", String::from_iter((0..12).map(create_line)));
    let (_running, link) = harness.start_run_approval("bash release.sh");
    browser.open(&link);
    assert_eq!(browser.get_text("#finding-count"), "12 findings");
    assert!(["h1", "#finding-count", "#approve"].iter().all(|selector| browser.is_visible(selector)));
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= visualViewport.width"), true);
    assert_eq!(browser.get_text("#findings summary"), "And 4 more");
    browser.click("#findings summary");
    let expected = ["release.sh:9", "release.sh:10", "release.sh:11", "release.sh:12"];
    assert_eq!(browser.get_texts("#findings details[open] a"), expected);
    assert_eq!(browser.get_texts(".file mark").len(), 12);
}

fn assert_file_secrets_are_hidden(browser: &mut Chromium) {
    let harness = CliHarness::new();
    let [password, setting] = ["p", "s"].map(|letter| format!("{}7q", letter.repeat(12)));
    harness.env.write("settings.sh", format!("REGION={setting}\nZONE={setting}; ssh beta reboot\n"));
    harness.env.write("values.sh", format!("SHARD={setting}\n"));
    harness.env.write("deploy.env", format!("TIER={setting}\n"));
    harness.env.write("token", &setting);
    harness.env.write("Makefile", "include deploy.env\nrelease:\n\tbash release.sh\n");
    let script = format!(
        ". ./settings.sh\neval \"$(cat values.sh)\"\nDB_PASSWORD={password}\nssh prod touch /srv/$REGION\nssh prod \"touch $(cat token)\"\n"
    );
    harness.env.write("release.sh", script);
    let (_running, link) = harness.start_run_approval("make release");
    browser.open(&link);
    assert_eq!(
        browser.get_texts(".file code"),
        ["Makefile", "deploy.env", "release.sh", "settings.sh", "values.sh", "token"]
    );
    let html = browser.evaluate("document.documentElement.outerHTML").to_string();
    assert_contains_all(&html, &["DB_PASSWORD=***", "<mark>reboot</mark>", "/srv/$REGION"]);
    assert!(!html.contains(&password) && !html.contains(&setting), "{html}");
}

fn assert_large_file_is_shown_as_excerpts(browser: &mut Chromium) {
    let harness = CliHarness::new();
    harness.env.write("dump.sql", format!("{0}DROP TABLE users;\n{0}", "SELECT 1;\n".repeat(5000)));
    let (_running, link) = harness.start_run_approval("psql -h db.prod.example.com -f dump.sql");
    browser.open(&link);
    assert_eq!(browser.get_texts(".omitted"), ["4987 lines not shown", "4997 lines not shown"]);
    assert_eq!(browser.get_text("#file-0-line-5001 mark"), "DROP TABLE users");
}

fn assert_flag_marks_no_line(browser: &mut Chromium) {
    let harness = CliHarness::new();
    let script = format!("echo one\n{PROD_WRITE_COMMAND}\necho two");
    let arguments = ["run", "--flag-destructive=risky", "--reason", "why", &script];
    let (_running, link) = harness.start_approval(&mut harness.build_command(&arguments));
    browser.open(&link);
    assert_contains_all(&browser.get_text("#findings"), &["guard.flagged"]);
    assert_eq!(browser.get_texts("mark"), ["touch /srv/flag"]);
}

fn assert_backticks_become_code(browser: &mut Chromium) {
    let harness = CliHarness::new();
    let command = "git reset --hard; ssh prod frobnicate; ssh \"$(./pick-host)\" reboot";
    let (_running, link) =
        harness.start_approval(&mut harness.build_command(&["run", "--reason", "`make` needs it", command]));
    browser.open(&link);
    assert_eq!(browser.get_texts(".justification code"), ["make"]);
    let text = browser.get_text("html");
    assert!(!text.contains('`'), "{text}");
}

fn assert_html_is_escaped(browser: &mut Chromium) {
    let harness = CliHarness::new();
    let html = "</pre></mark><img src=x onerror=approve.click()><script>approve.click()</script>&amp;";
    let command = format!("ssh prod \"touch '{html}'\"; bash '<img>.sh' # \u{202e}");
    harness.env.write("<img>.sh", format!("{PROD_WRITE_COMMAND} # {html}\u{202e}"));
    let (child, link) =
        harness.start_approval(&mut harness.build_command(&["run", "--reason", html, &command]));
    // The previous page polls its own server until it is unloaded.
    browser.call("Page.navigate", json!({"url": "about:blank"}));
    browser.wait_until("location.href == 'about:blank'");
    browser.events.clear();
    browser.open(&link);
    assert_eq!(browser.get_text("pre"), command.replace('\u{202e}', "\\u{202e}"));
    assert_eq!(browser.get_text(".file pre"), format!("{PROD_WRITE_COMMAND} # {html}\\u{{202e}}"));
    assert_eq!(browser.get_text(".justification dd"), html);
    assert_eq!(browser.evaluate("document.querySelectorAll('img, script').length"), 1);
    let origin = link.rsplit_once('/').unwrap().0;
    for event in &browser.events {
        assert_ne!(event["params"]["entry"]["source"], "security", "{event}");
        let url = event["params"]["request"]["url"].as_str().unwrap_or(origin);
        assert!(url.starts_with(origin) || url.starts_with("data:"), "{url}");
    }
    browser.press("Escape");
    assert_eq!(child.wait_for_output().status, Some(1));
}

fn assert_color_schemes_differ(browser: &mut Chromium) {
    let [light, dark] = ["light", "dark"].map(|scheme| {
        browser.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        browser.evaluate("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(light, dark);
}

fn assert_table_stats_name_database_and_time(browser: &mut Chromium) {
    let Some(server) = Server::start(Dialect::Postgres) else { return };
    server.query(
        "CREATE TABLE users AS SELECT generate_series(1, 1200) AS id; CREATE VIEW ids AS TABLE users;",
    );
    let harness = CliHarness::new();
    let arguments = server.connection.arguments.join(" ");
    let (child, link) =
        harness.start_run_approval(&format!("psql {arguments} -c 'DROP TABLE users CASCADE'"));
    let forwarder = Forwarder::start(&link);
    browser.open(&forwarder.link);
    let port = &server.connection.arguments[3];
    assert_contains_all(&browser.get_text(".table-stats"), &[&format!(":{port}/postgres"), "1,200", "ids"]);
    let query_time = browser.evaluate("document.querySelector('.table-stats time').dateTime");
    let local_time = browser.evaluate(&format!("new Date({query_time}).toLocaleTimeString()"));
    assert_eq!(local_time, browser.get_text(".table-stats time"));
    browser.click("#approve");
    browser.wait_for_heading("Approved");
    assert_eq!(child.wait_for_output().status, Some(0));
    assert_eq!(server.query("SELECT to_regclass('users') IS NULL;"), "t\n");
}
