//! No output holds a secret that the caller typed, in any form and under any wrapper.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::TestEnv;

/// One command on each line. `@@` stands for the secret and `⏎` for a line break.
const FORMS: &str = include_str!("typed_secrets.txt");
const CANARY: &str = "Zq7Canary";
const VAULT: &str = "infra/deploy/secrets/prod.yaml";
const VAULT_WRITES: &str = r#"echo 'stripe: @@' >> VAULT
printf '%s\n' @@ > VAULT
echo @@ | tee -a VAULT
tee VAULT <<< @@
cat > VAULT <<EOF⏎a: @@⏎EOF
sed -i 's/a/@@/' VAULT
yq -i '.a = "@@"' VAULT
line=@@; echo $line >> VAULT
bash -c 'echo @@ >> VAULT'"#;

fn expand_form(form: &str) -> String {
    form.replace("@@", CANARY).replace('⏎', "\n").replace("VAULT", VAULT)
}

fn wrap_command(command: &str) -> [String; 5] {
    let single_quoted = format!("'{}'", command.replace('\'', r"'\''"));
    let double_quoted = format!("\"{}\"", command.replace('\\', r"\\").replace('"', "\\\""));
    [
        command.to_owned(),
        format!("ssh prod {single_quoted}"),
        format!("sudo {command}"),
        format!("bash -c {double_quoted}"),
        format!("docker exec api sh -c {single_quoted}"),
    ]
}

fn run_hook(env: &TestEnv, tool_name: &str, input: &Value) -> String {
    let payload = json!({"hook_event_name": "PreToolUse", "cwd": env.project, "tool_name": tool_name, "tool_input": input});
    let mut hook =
        env.build_tagout_command().arg("hook").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
    let reply = String::from_utf8(hook.wait_with_output().unwrap().stdout).unwrap();
    assert!(reply.contains("permissionDecisionReason"), "no reason for {input}");
    reply
}

fn read_log(env: &TestEnv, expected_line_count: usize) -> String {
    let log = fs::read_to_string(env.home.join(".local/state/tagout/log.jsonl")).unwrap();
    assert_eq!(log.lines().count(), expected_line_count);
    log
}

fn assert_no_canary(outputs: &[String]) {
    let leaks: Vec<_> =
        outputs.iter().flat_map(|text| text.lines()).filter(|line| line.contains(CANARY)).collect();
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
}

fn assert_commands_redacted(commands: &[String], rule_id: &str) {
    let env = TestEnv::new();
    let mut outputs = Vec::new();
    let mut files = Vec::new();
    for (index, command) in commands.iter().enumerate() {
        assert!(command.contains(CANARY), "{command}");
        outputs.push(run_hook(&env, "Bash", &json!({"command": command})));
        files.push(env.write(format!("../scripts/{index}.sh"), command));
    }
    outputs.push(read_log(&env, commands.len()));
    for format in ["text", "json", "sarif", "github"] {
        let mut check = env.build_tagout_command();
        check.current_dir(&env.project).args(["check", "--format", format, "--file"]).args(&files);
        let report = String::from_utf8(check.output().unwrap().stdout).unwrap();
        assert!(report.matches(rule_id).count() >= commands.len(), "{format}: {report}");
        outputs.push(report);
    }
    assert_no_canary(&outputs);
}

#[test]
fn typed_secrets_reach_no_output() {
    let commands = FORMS.lines().flat_map(|form| wrap_command(&expand_form(form)));
    // The second line makes every call ask, so that it is logged.
    let commands: Vec<_> = commands.map(|command| command + "\nssh prod touch a").collect();
    assert_commands_redacted(&commands, "prod.write");
}

#[test]
fn vault_content_in_a_command_reaches_no_output() {
    assert_commands_redacted(&Vec::from_iter(VAULT_WRITES.lines().map(expand_form)), "secrets.vault-write");
}

#[test]
fn tool_input_reaches_no_output() {
    let env = TestEnv::new();
    let path = env.project.join(VAULT);
    assert_no_canary(&[
        run_hook(&env, "Write", &json!({"file_path": path, "content": CANARY})),
        run_hook(&env, "Edit", &json!({"file_path": path, "old_string": "a", "new_string": CANARY})),
        run_hook(&env, "mcp__prod__update_secret", &json!({"name": "db", "value": CANARY})),
        read_log(&env, 3),
    ]);
}

#[test]
fn ordinary_commands_stay_readable() {
    for command in [
        "echo start; sudo -S reboot",
        "echo a | sudo tee /etc/motd",
        "docker login registry.example.com && mkdir -p out",
        "git clone ssh://git@git.example.com/a.git",
        "kubectl get secrets -n api | grep db",
        "cat <<EOF > notes\nhello\nEOF",
    ] {
        assert_eq!(tagout::util::redact::redact_secrets(command), command);
    }
}
