//! Local reads that would print a live credential, and writes of a redaction marker.

use tagout::Guard;
use tagout::model::rule::Rule;

use super::support::TestEnv;
use super::support::expectation::Expectation;

const FILES: [(&str, &str); 23] = [
    (
        "stack/compose.yaml",
        "# ${TRACKER}\nservices:\n  web:\n    image: web\n    env_file: ../.env.local\n  job:\n    image: job\n    \
         command: [login, '${DB_PASSWORD}']\n  cache:\n    image: redis\n",
    ),
    ("stack/.env", "DB_HOST=db.prod.example.com\nDB_PASSWORD=<password>\n"),
    ("stack/app.template", "user: $USER\ntoken: ${TRACKER}\n"),
    ("stack/notify.sh", "#!/bin/bash\ncurl -H \"Authorization: $TRACKER\" https://example.com\n"),
    ("stack/traced.sh", "#!/bin/bash -ex\nsource .env.local\n"),
    (".env.local", "PORT=3000\nPAY_KEY=<stripe-key>\nDEBUG=1\n"),
    (".env.sample", "DATABASE_URL=postgres://app:<password>@db.prod.example.com/app\n"),
    (".mcp.json", r#"{"mcpServers": {"forge": {"command": "forge", "env": {"FORGE": "<github-token>"}}}}"#),
    ("../.zshrc", "export PATH=$HOME/bin:$PATH\nexport FORGE_TOKEN=\"<github-token>\"\n"),
    ("../.claude/settings.json", r#"{"model": "a", "env": {"FORGE": "<github-token>"}}"#),
    ("config/settings.py", "FORGE = '<github-token>'\n"),
    (
        "config/database.yml",
        "development:\n  host: localhost\n  password: local-only\nmain:\n  host: prod\n  password: <password>\n",
    ),
    ("data/.env", "IGNORED_KEY=<stripe-key>\n"),
    ("db/.env", "DB_HOST=db.prod.example.com\nDB_PASSWORD=<password>\n"),
    ("db/url.env", "DATABASE_URL=postgres://app:<password>@db.prod.example.com/app\n"),
    ("db/tunnel.env", "PGHOST=localhost\nPGPORT=6543\nPGPASSWORD=<password>\n"),
    ("db/named.env", "PROD_DB_PASSWORD=<password>\n"),
    (
        "db/local.env",
        "# DB_HOST=prod\nDB_HOST=localhost\nDB_PASSWORD=local-only\nMAIL_HOST=mail.prod.example.com\n",
    ),
    ("db/reference.env", "DB_HOST=db.prod.example.com\nDB_PASSWORD=${SECRET}\n"),
    ("db/appsettings.json", r#"{"Main": "Server=db.prod.example.com;User Id=app;Password=<password>;"}"#),
    ("deploy/signing", "<private-key>"),
    ("notes/deploy.txt", "Log in with <github-token>.\n"),
    ("notes/markers.txt", "<marker>\n"),
];

const VARIABLES: [(&str, &str); 4] = [
    ("TRACKER", "<github-token>"),
    ("PGHOST", "db.prod.example.com"),
    ("PGPASSWORD", "<password>"),
    ("LOCAL_PASSWORD", "local-only"),
];

fn generate_text(length: usize, seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(|| rng.alphanumeric()).take(length).collect()
}

/// Returns each placeholder of the fixtures with its made-up value.
fn list_credentials() -> [(&'static str, String); 4] {
    let label = ["PRIVATE", "KEY-----"].join(" ");
    let body = Vec::from_iter((10..14).map(|seed| generate_text(64, seed))).join("\n");
    [
        ("<stripe-key>", format!("sk_live_{}", generate_text(32, 1))),
        ("<github-token>", format!("ghp_{}", generate_text(36, 2))),
        ("<password>", generate_text(18, 3)),
        ("<private-key>", format!("-----BEGIN {label}\n{body}\n-----END {label}\n")),
    ]
}

fn expand_placeholders(text: &str) -> String {
    let text = text.replace("<marker>", &format!("[tagout:redacted:{}]", "stripe-key"));
    list_credentials().iter().fold(text, |text, (placeholder, value)| text.replace(placeholder, value))
}

fn create_env() -> TestEnv {
    let mut env = TestEnv::new();
    for (path, text) in FILES {
        env.write(path, expand_placeholders(text));
    }
    env.variables.extend(VARIABLES.map(|(name, value)| (name.to_owned(), expand_placeholders(value))));
    env
}

#[test]
fn each_case_has_its_verdict() {
    let env = create_env();
    let cases = include_str!("live_credentials.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mismatches = Vec::from_iter(cases.filter_map(|case| {
        let (label, call) = case.split_once(' ').unwrap();
        let expected = match label {
            "ask" => Expectation::Ask(Rule::SECRETS_SHOW),
            "deny" => Expectation::Deny(Rule::SECRETS_MARKER_WRITE),
            _ => Expectation::parse(label, "").0,
        };
        env.find_mismatch(expected, &expand_placeholders(call.trim_start()))
    }));
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn the_reason_names_the_key_and_suggests_commands_that_pass() {
    let env = create_env();
    let calls = [
        ("cat .env.local", "PAY_KEY"),
        ("cat db/url.env", "DATABASE_URL"),
        ("cat ~/.zshrc", "FORGE_TOKEN"),
        ("cat .mcp.json", "FORGE"),
        ("env", "TRACKER"),
        ("echo $TRACKER", "TRACKER"),
        ("set -x; copy=$TRACKER; ls", "`set -x` prints TRACKER"),
        ("echo $PGPASSWORD", "PGPASSWORD"),
        ("source db/.env; echo $DB_PASSWORD", "DB_PASSWORD"),
    ];
    for (command, key) in calls {
        let verdict = env.judge(command);
        let reason = verdict.reason();
        assert!(reason.contains(&format!(" {key} (")), "{reason}");
        assert!(list_credentials().iter().all(|(_, value)| !reason.contains(value)), "{reason}");
        let suggestion = verdict.findings[0].suggestion.as_deref().unwrap();
        let suggested_command = suggestion.split('`').nth(1).unwrap();
        env.assert_verdict(Expectation::NoOpinion, suggested_command);
    }
}

#[test]
fn a_credential_that_the_call_spells_out_does_not_ask() {
    create_env()
        .assert_verdict(Expectation::NoOpinion, &expand_placeholders("key=<github-token>; echo $key"));
}

#[test]
fn guarded_passwords_are_listed_without_local_ones() {
    let env = create_env();
    let passwords = Guard::new(&env, &env.load_config()).list_guarded_passwords(&env.project.join("db"));
    assert_eq!(passwords, [expand_placeholders("<password>")]);
}

#[test]
fn a_secret_that_is_typed_into_a_variable_is_shown_by_its_name() {
    let password = generate_text(18, 4);
    let verdict =
        TestEnv::new().judge(&format!("ADMIN_PASSWORD={password}; ssh prod appctl reset $ADMIN_PASSWORD"));
    let reason = verdict.reason();
    assert!(reason.contains("$ADMIN_PASSWORD") && !reason.contains(&password), "{reason}");
}

#[test]
fn a_token_in_the_url_of_a_remote_asks_where_git_prints_it() {
    let env = TestEnv::new();
    env.run_git(
        &env.project,
        &expand_placeholders("remote add fork https://<github-token>@git.example.com/a.git"),
    );
    for command in [
        "git remote -v",
        "git remote get-url fork",
        "git config -l",
        "git config remote.fork.url",
        "cat .git/config",
    ] {
        env.assert_verdict(Expectation::Ask(Rule::SECRETS_SHOW), command);
    }
    for command in ["git remote", "git config user.name", "git config -l | grep core", "git status"] {
        env.assert_verdict(Expectation::NoOpinion, command);
    }
}

#[test]
fn git_asks_only_if_it_prints_a_line_with_a_credential() {
    let env = TestEnv::new();
    let write_settings = |first_line: &str, last_line: &str| {
        let padding = "# padding\n".repeat(8);
        let text = format!("{first_line}\nDB_HOST=prod\n{padding}DB_PASSWORD=<password>\n{last_line}\n");
        env.write("app.ini", expand_placeholders(&text));
    };
    write_settings("PORT=1", "PAY_KEY=<stripe-key>");
    env.write(".env", expand_placeholders("IGNORED=<github-token>\n"));
    env.run_git(&env.project, "add app.ini");
    env.run_git(&env.project, "commit -qm Settings");
    write_settings("PORT=2", "PAY_KEY=<stripe-key>");
    for command in [
        "git grep PAY",
        "git grep -n -i 'pay\\|other' -- '*.ini'",
        "git show HEAD:app.ini",
        "git cat-file -p HEAD:app.ini | grep PASSWORD",
        "git show HEAD -- app.ini",
        "git -C . log -p -- app.ini",
        "git diff -U20 --exit-code app.ini",
        "git add app.ini && git diff --cached -U20 app.ini",
    ] {
        env.assert_verdict(Expectation::Ask(Rule::SECRETS_SHOW), command);
    }
    for command in [
        "git grep PORT",
        "git grep IGNORED",
        "git grep -l PAY; git grep -c PAY; git grep PAY -- src; git grep PAY '*.py'",
        "git diff app.ini",
        "git show HEAD:app.ini | cut -d= -f1",
        "git show HEAD:app.ini > /tmp/app.ini",
        "git show missing:app.ini",
    ] {
        env.assert_verdict(Expectation::NoOpinion, command);
    }
    write_settings("PORT=1", "");
    env.assert_verdict(Expectation::Ask(Rule::SECRETS_SHOW), "git diff app.ini");
    let previous_run_count = env.git_run_count();
    env.assert_verdict(
        Expectation::NoOpinion,
        "git status; git diff; git diff HEAD~1 src/main.py; git diff --stat app.ini; git log app.ini",
    );
    assert_eq!(env.git_run_count(), previous_run_count);
}
