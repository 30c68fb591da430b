//! Each change on a guarded target has a specific phrase, and a risk that follows what it does.

use tagout::Guard;
use tagout::catalog::{self, Access};
use tagout::model::action::Effect;
use tagout::model::call::{Tool, ToolCall};
use tagout::model::change::{ChangeKind, Classification};
use tagout::model::risk::Risk::{self, Critical, High, Low, Medium};

use crate::support::{self, TestEnv};

/// Returns a command for each combination of the alternatives in the entry `key`.
fn expand_entry_key(key: &str) -> Vec<String> {
    let expand = |(program, subcommand): (&str, &str)| {
        subcommand.split_whitespace().fold(
            vec![program.replace("/*", "/name").replace('*', "")],
            |prefixes, words| {
                let words = words
                    .split('|')
                    .map(|word| if word.trim_matches('*').is_empty() { "name" } else { word });
                let append =
                    |word: &str| Vec::from_iter(prefixes.iter().map(|prefix| format!("{prefix} {word}")));
                words.flat_map(|word| append(&word.replace('*', ""))).collect()
            },
        )
    };
    catalog::parse_entry_key(key).flat_map(expand).filter(|command| !command.contains('@')).collect()
}

#[test]
fn every_built_in_write_has_a_specific_kind() {
    let env = TestEnv::new();
    let config = env.load_config();
    let (mut checked_count, mut unclassified) = (0, Vec::new());
    for (_, key, entry) in support::read_catalog_entries() {
        let named = if entry.access == Some(Access::Write) { expand_entry_key(&key) } else { Vec::new() };
        // The examples reach the conditions that turn a read into a write.
        for command in named.into_iter().map(|command| command + " name").chain(entry.not_reads) {
            let text = format!("ssh prod {}", shlex::try_quote(&command).unwrap());
            let call = ToolCall { cwd: env.project.clone(), tool: Tool::Shell(text.into()) };
            for action in Guard::new(&env, &config).analyze(&call) {
                if let (Effect::Write, Some(Classification::Change(kind))) =
                    (action.effect, action.classification)
                {
                    checked_count += 1;
                    unclassified.extend((kind == ChangeKind::Other).then(|| command.clone()));
                }
            }
        }
    }
    assert!(checked_count > 1000, "only {checked_count} writes were checked");
    assert!(unclassified.is_empty(), "add these to data/changes/commands.toml:\n{}", unclassified.join("\n"));
}

#[track_caller]
fn assert_changes(env: &TestEnv, cases: &[(&str, Risk, &str)]) {
    let find_mismatch = |(command, risk, phrase): &(&str, Risk, &str)| {
        let verdict = env.judge(&format!("ssh prod {}", shlex::try_quote(command).unwrap()));
        let findings = Vec::from_iter(verdict.iter_violations());
        let is_expected = matches!(findings[..], [only] if only.risk == *risk && only.message.ends_with(&format!("` {phrase}.")));
        (!is_expected).then(|| format!("{command}: expected {risk}, {phrase}\n{}", verdict.reason()))
    };
    let mismatches = Vec::from_iter(cases.iter().filter_map(find_mismatch));
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn the_risk_follows_the_change() {
    assert_changes(
        &TestEnv::new(),
        &[
            ("rm /srv/uploads/a.png", Critical, "removes files"),
            ("rm /tmp/a /srv/uploads/a.png", Critical, "removes files"),
            ("rm -rf /tmp/../srv/uploads", Critical, "removes files"),
            ("find /srv/uploads -mtime +7 -delete", Critical, "removes files"),
            ("truncate -s 0 /var/log/app.log", Critical, "truncates a file"),
            (": > /srv/app/data.json", Critical, "empties a file: /srv/app/data.json"),
            ("psql -c 'delete from orders where id = 7'", Critical, "deletes rows"),
            ("psql -c 'explain analyze delete from orders where id = 7'", Critical, "deletes rows"),
            ("redis-cli DEL session", Critical, "deletes keys or their items"),
            ("mongosh app --eval 'db.orders.deleteOne({id: 7})'", Critical, "deletes documents"),
            ("docker volume rm pgdata", Critical, "deletes container volumes and the data in them"),
            ("git reset --hard", Critical, "discards uncommitted work"),
            ("systemctl stop postgresql", High, "stops a service"),
            ("/etc/init.d/postgresql stop", High, "stops a service"),
            ("docker-compose stop", High, "stops containers"),
            ("shutdown -r now", High, "reboots the machine"),
            ("kubectl delete pod api-1", High, "deletes a resource"),
            ("psql -c 'update orders set paid = true where id = 7'", High, "updates rows"),
            ("curl -X PUT localhost:9200/orders", High, "sends a PUT or PATCH request"),
            ("systemctl restart stop", Medium, "restarts a service"),
            ("sed -i s/a/b/ /srv/app/settings.ini", Medium, "edits a file"),
            ("rm -f /tmp/build.tar /run/app.pid", Medium, "removes temporary files"),
            ("mkdir -p /srv/releases/42", Low, "creates a directory"),
            ("psql -c 'analyze orders'", Low, "updates table statistics"),
        ],
    );
}

#[test]
fn a_users_own_entry_is_classified_by_its_verb() {
    let env = TestEnv::new();
    let file = env.home.join(".config/tagout/config.toml");
    env.write(&file, std::fs::read_to_string(&file).unwrap() + "[programs.appctl]\ndoes = 'write'\n");
    assert_changes(
        &env,
        &[
            ("appctl delete backup", Critical, "deletes stored data"),
            ("appctl --restart", Medium, "restarts something"),
            ("appctl frobnicate", High, "makes a change"),
        ],
    );
}
