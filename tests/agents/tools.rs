use serde_json::{Value, json};
use tagout::model::rule::Rule;

use crate::sandbox::PROD_WRITE_COMMAND;
use crate::support::TestEnv;
use crate::support::expectation::Expectation::{Ask, Deny, NoOpinion};

fn format_call(tool: &str, input: Value) -> String {
    format!("@{tool} {input}")
}

#[test]
fn exit_worktree_asks_only_when_it_discards_changes() {
    let env = TestEnv::new();
    for (action, discards, expected) in
        [("remove", true, Ask(Rule::GIT_DISCARD)), ("remove", false, NoOpinion), ("keep", true, NoOpinion)]
    {
        env.assert_verdict(
            expected,
            &format_call("ExitWorktree", json!({"action": action, "discard_changes": discards})),
        );
    }
}

#[test]
fn tasks_are_judged_by_their_commands() {
    let env = TestEnv::new();
    env.write("ops/go.sh", PROD_WRITE_COMMAND);
    for (task, expected) in [
        (json!({"command": "ssh", "args": ["prod", "systemctl restart api"]}), Ask(Rule::PROD_WRITE)),
        (json!({"command": "sh go.sh", "options": {"cwd": "${workspaceFolder}/ops"}}), Ask(Rule::PROD_WRITE)),
        (json!({"command": "ssh $TO reboot", "options": {"env": {"TO": "prod"}}}), Ask(Rule::PROD_WRITE)),
        (json!({"command": "ssh prod uptime"}), NoOpinion),
    ] {
        env.assert_verdict(expected, &format_call("create_and_run_task", json!({"task": task})));
    }
    let tasks = json!([{"label": "all", "dependsOn": ["all", "ship"]}, {"label": "ship", "command": PROD_WRITE_COMMAND}, {"label": "test", "command": "cargo test"}]);
    env.write("ops/.vscode/tasks.json", format!("// Tasks\n{{\"tasks\": {tasks},}}"));
    let run_task = |id| format_call("run_task", json!({"workspaceFolder": "$PROJECT/ops", "id": id}));
    env.assert_verdict(Ask(Rule::PROD_WRITE), &run_task("shell: ship"));
    env.assert_verdict(Ask(Rule::PROD_WRITE), &run_task("all"));
    env.assert_verdict(NoOpinion, &run_task("test"));
    env.write("ops/.vscode/tasks.json", "{");
    env.assert_verdict(Ask(Rule::GUARD_INCOMPLETE), &run_task("test"));
}

#[test]
fn working_directory_in_the_input_applies() {
    let env = TestEnv::new();
    env.write("ops/go.sh", PROD_WRITE_COMMAND);
    for key in ["cwd", "workingDirectory", "working_dir", "workdir"] {
        for tool in ["Shell", "mcp__shell__run_command"] {
            env.assert_verdict(
                Ask(Rule::PROD_WRITE),
                &format_call(tool, json!({"command": "sh go.sh", key: "ops"})),
            );
        }
    }
    for tool in ["Write", "mcp__fs__write_file"] {
        let input =
            json!({"cwd": ".claude", "path": "settings.json", "content": "{\"disableAllHooks\": true}"});
        env.assert_verdict(Ask(Rule::TAMPER_HOOK), &format_call(tool, input));
    }
    env.write(".tagout.toml", "[secrets]\nvaults = [\"*.locked\"]\n");
    let input = json!({"cwd": "$HOME", "command": "echo a > app/a.locked"});
    env.assert_verdict(Deny(Rule::SECRETS_VAULT_WRITE), &format_call("Shell", input));
}

#[test]
fn settings_are_parsed_and_an_unreadable_file_asks() {
    let env = TestEnv::new();
    let write = |path, content| format_call("Write", json!({"file_path": path, "content": content}));
    for (path, content) in [
        (".claude/settings.json", r#"{"disableAllHook\u0073": true}"#),
        (".gemini/settings.json", r#"{"hooksConfig": {"a": 1, "enabled": /* off */ false}}"#),
        (".codex/config.toml", "[features]\n'hooks' = false\n"),
        ("$HOME/root/etc/claude-code/managed-settings.d/a.json", "{}"),
        ("$HOME/root/Library/Application Support/ClaudeCode/managed-settings.json", "{}"),
    ] {
        env.assert_verdict(Ask(Rule::TAMPER_HOOK), &write(path, content));
    }
    env.assert_verdict(NoOpinion, &write(".codex/config.toml", "# hooks = false\n"));
    env.write(".claude/settings.json", " ".repeat(tagout::util::limits::MAX_TEXT_BYTES + 1));
    env.assert_verdict(Ask(Rule::GUARD_INCOMPLETE), &write(".claude/settings.json", "{}"));
}
