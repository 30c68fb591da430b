//! A value that tagout took from the environment or a file never reaches its output, however it is used.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use tagout::model::verdict::Decision;

use crate::support::TestEnv;

/// Each sets up and names one value. `@` is replaced by a use of it, in which `%` stands for the expansion.
const SOURCES: [(&str, &str); 24] = [
    ("@", "$SETTING"),
    ("@", "${SETTING}"),
    ("@", "${SETTING:-none}"),
    ("@", "${UNSET:-$SETTING}"),
    ("@", "${SETTING:2:14}"),
    ("@", "${SETTING^^}"),
    ("@", "${SETTING#??}"),
    ("@", "${SETTING/7/8}"),
    ("@", "pre${SETTING}post"),
    ("@", "$(cat value.txt)"),
    ("@", "$(< value.txt)"),
    ("@", "`cat value.txt`"),
    ("@", "$(echo $SETTING)"),
    ("@", "$(printf %s $SETTING | cat)"),
    ("copy=$SETTING; @", "$copy"),
    ("copy=a; copy=${copy/a/$SETTING}; @", "$copy"),
    ("list=($SETTING); @", "${list[0]}"),
    ("source settings.env; @", "$FROM_FILE"),
    ("export $(cat settings.env); @", "$FROM_FILE"),
    ("eval \"$(cat settings.env)\"; @", "$FROM_FILE"),
    ("read -r line < value.txt; @", "$line"),
    ("for item in $(cat value.txt); do @\ndone", "$item"),
    ("run() { @\n}; run \"$SETTING\"", "$1"),
    ("printf -v copy %s \"$SETTING\"; @", "$copy"),
];

const USES: [&str; 22] = [
    "ssh prod ./setup.sh %",
    "ssh prod \"./setup.sh --name=% now\"",
    "ssh prod \"sudo docker exec api bash -c 'appctl set %'\"",
    "ssh prod \"v=%; appctl \\${v:1}\"",
    "ssh prod <<END\nappctl set %\nEND",
    "echo \"appctl set %\" | ssh prod",
    "echo % | xargs ssh prod appctl set",
    "echo % | xargs -I{} ssh prod 'appctl set {}'",
    "ssh prod \"echo 1 > /etc/%\"",
    "ssh prod \"cd /srv/%; rm -rf old\"",
    "ssh prod sort \"--%\"",
    "ssh prod \"%\" now",
    "scp README.md \"prod:/srv/%\"",
    "kubectl --context eu-main set env deploy/api \"NAME=%\"",
    "curl -X POST \"https://api.prod.example.com/hook/%\"",
    "redis-cli -h cache.prod.example.com set key \"%\"",
    "psql -h db.prod.example.com -c \"drop table %\"",
    "psql -h db.prod.example.com -c \"% now\"",
    "echo \"drop table %\" > /tmp/q.sql; psql -h db.prod.example.com -f /tmp/q.sql",
    "echo \"key: %\" >> infra/deploy/secrets/prod.yaml",
    "python3 -c \"import os; os.system('ssh prod appctl set %')\"",
    "npm run remote -- \"%\"",
];

/// Calls in which a file names the value, and the caller does not.
const INDIRECT_CALLS: [&str; 8] = [
    "bash push.sh",
    "make push",
    "make push-exported",
    "make push-inherited",
    "just push",
    "xargs ssh prod appctl set < value.txt",
    "while read -r line; do ssh prod appctl set $line; done < value.txt",
    "dotenv -e settings.env -- bash -c 'ssh prod appctl set $FROM_FILE'",
];

/// Returns a value with no format that marks it as a secret. Every transformation in `SOURCES` preserves its
/// `get_core` part.
fn build_value() -> String {
    format!("k7{}q3vz", get_core())
}

fn get_core() -> String {
    ["wmx", "plo", "rtu"].concat()
}

fn create_env(value: &str) -> TestEnv {
    let mut env = TestEnv::new();
    env.variables.insert("SETTING".into(), value.into());
    env.write("value.txt", format!("{value}\n"));
    env.write("settings.env", format!("FROM_FILE={}\n", shlex::try_quote(value).unwrap()));
    env.write("push.sh", format!("VALUE='{value}'\nssh prod appctl set $VALUE\n"));
    env.write("package.json", r#"{"scripts": {"remote": "ssh prod appctl set"}}"#);
    let targets = "push:\n\tssh prod appctl set $(VALUE)\npush-exported:\n\tssh prod appctl set $$VALUE\n";
    env.write(
        "Makefile",
        format!("export VALUE = {value}\n{targets}push-inherited:\n\tssh prod appctl set $(SETTING)\n"),
    );
    env.write("justfile", format!("value := '{value}'\npush:\n  ssh prod appctl set {{{{value}}}}\n"));
    env
}

fn build_calls() -> Vec<String> {
    let combine = |(setup, expansion): (&str, &str)| {
        USES.map(|usage| setup.replace('@', &usage.replace('%', expansion)))
    };
    SOURCES.into_iter().flat_map(combine).chain(INDIRECT_CALLS.map(String::from)).collect()
}

#[test]
fn no_finding_holds_an_expanded_value() {
    let mut failures = Vec::new();
    // The second value is split into several words when it is expanded or parsed again.
    for value in [build_value(), format!("one {} two", build_value())] {
        let env = create_env(&value);
        for call in build_calls() {
            let verdict = env.judge(&call);
            if verdict.decision < Decision::Ask && value == build_value() {
                failures.push(format!("not stopped: {call}"));
            }
            let texts = verdict
                .findings
                .iter()
                .flat_map(|finding| [&finding.reason, &finding.subject, &finding.message]);
            let leak = texts.into_iter().find(|text| text.to_lowercase().contains(&get_core()));
            failures.extend(leak.map(|text| format!("{call}\n    {text}")));
        }
    }
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn no_output_holds_an_expanded_value() {
    let env = create_env(&build_value());
    let mut outputs = Vec::new();
    // The step is coprime to the number of uses, so the sample has every source and every use.
    let calls = Vec::from_iter(build_calls().into_iter().step_by(13));
    for call in &calls {
        let input = serde_json::json!({"command": call});
        let payload = serde_json::json!({"hook_event_name": "PreToolUse", "cwd": env.project, "tool_name": "Bash", "tool_input": input});
        let mut hook = env
            .build_tagout_command()
            .arg("hook")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
        outputs.push(hook.wait_with_output().unwrap().stdout);
        for format in ["text", "json", "github", "sarif"] {
            outputs.push(
                env.build_tagout_command().args(["check", "--format", format, call]).output().unwrap().stdout,
            );
        }
    }
    let log = fs::read(env.home.join(".local/state/tagout/log.jsonl")).unwrap();
    assert_eq!(log.iter().filter(|byte| **byte == b'\n').count(), calls.len());
    for output in outputs.into_iter().chain([log]) {
        let text = String::from_utf8(output).unwrap();
        assert!(!text.is_empty() && !text.to_lowercase().contains(&get_core()), "{text}");
    }
}

#[test]
fn a_reason_spells_the_value_as_the_call_did() {
    let env = create_env(&build_value());
    for (call, expected) in [
        ("ssh prod ./setup.sh $SETTING", "`./setup.sh $SETTING`"),
        ("ssh prod ./setup.sh \"$(cat value.txt)\"", "`./setup.sh $(cat value.txt)`"),
        ("make push", "`appctl set $(VALUE)`"),
        ("unit=api; ssh prod systemctl restart $unit", "`systemctl restart api`"),
        ("ssh prod \"$(cat scripts/cleanup.sh)\"", "`docker system prune -f`"),
        ("rm -rf $HOME/Documents", "~/Documents"),
    ] {
        let verdict = env.judge(call);
        assert!(verdict.reason().contains(expected), "{call}: {}", verdict.reason());
    }
}
