//! Each adapter's exact replies to the same calls.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::sandbox::{
    PROD_WRITE_COMMAND, Sandbox, build_bash_payload, get_repository_root, parse_verdict, run_hook,
};
use crate::support::require_program;

const VAULT: &str = "a.sops.yaml";
const PATCH: &str =
    "*** Begin Patch\n*** Add File: a.txt\n+a\n*** Add File: a.sops.yaml\n+a: b\n*** End Patch";

/// Builds an agent's payload from `is_post_tool`, a tool name and its input.
type PayloadBuilder = fn(bool, &str, Value) -> Value;

fn build_payload(is_post_tool: bool, tool: &str, input: Value) -> Value {
    json!({"hook_event_name": if is_post_tool { "PostToolUse" } else { "PreToolUse" }, "tool_name": tool, "tool_input": input})
}

fn merge_fields(mut payload: Value, extra_fields: Value) -> Value {
    payload.as_object_mut().unwrap().extend(extra_fields.as_object().unwrap().clone());
    payload
}

/// Creates a project with a script for which a stub linter always reports a finding.
fn create_linted_project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("bin/linter", "#!/bin/sh\necho finding\nexit 1\n");
    std::fs::set_permissions(sandbox.home.join("bin/linter"), PermissionsExt::from_mode(0o755)).unwrap();
    sandbox.write(".config/tagout/config.toml", "[linters]\n\"*.rb\" = \"linter\"\n");
    sandbox.write("app/a.rb", "1\n");
    sandbox
}

/// Returns the hook's replies to a fixed set of calls. Each of `writes` is a tool name and an input that
/// writes the vault.
fn record_replies(
    build_agent_payload: PayloadBuilder,
    shell: &str,
    mcp: &str,
    writes: &[(&str, Value)],
) -> String {
    let sandbox = create_linted_project();
    let mut transcript = String::new();
    let mut send = |label: &str, payload: Value, expected: &[&str]| {
        let reply = run_hook(&mut sandbox.build_hook_command(), payload.to_string());
        assert!(expected.contains(&&*parse_verdict(&reply)), "{label}: {reply}");
        transcript += &format!("{label}\n{}\n", reply.replace(sandbox.project.to_str().unwrap(), "PROJECT"));
        reply
    };
    let run = |command| build_agent_payload(false, shell, json!({"command": command}));
    send("everyday", run("ls"), &["none"]);
    send("production read", run("ssh prod uptime"), &["allow", "none"]);
    send("production write", run(PROD_WRITE_COMMAND), &["ask prod.write", "deny prod.write"]);
    send(
        "MCP",
        build_agent_payload(false, mcp, json!({"bucket": "uploads"})),
        &["ask mcp.delete", "deny mcp.delete"],
    );
    for (tool, input) in writes {
        send(
            &format!("vault by {tool}"),
            build_agent_payload(false, tool, input.clone()),
            &["deny secrets.vault-write"],
        );
        let input = serde_json::from_str(&input.to_string().replace(VAULT, "a.rb")).unwrap();
        assert!(
            send(&format!("lint after {tool}"), build_agent_payload(true, tool, input), &["none"])
                .contains("finding")
        );
    }
    sandbox.write("app/.tagout.toml", "mod = 1\n");
    send("broken config", run("ls"), &["none"]);
    transcript
}

#[test]
fn claude() {
    let writes = [
        ("Write", json!({"file_path": VAULT, "content": "a: b"})),
        ("MultiEdit", json!({"file_path": VAULT, "edits": [{"old_string": "a", "new_string": "b"}]})),
    ];
    insta::assert_snapshot!(record_replies(build_payload, "Monitor", "mcp__cloud__delete_bucket", &writes));
}

#[test]
fn codex() {
    let build_agent_payload: PayloadBuilder = |is_post_tool, tool, input| {
        merge_fields(build_payload(is_post_tool, tool, input), json!({"turn_id": "1"}))
    };
    let moved =
        "*** Begin Patch\n*** Update File: b.txt\n*** Move to: a.sops.yaml\n@@\n-a\n+b\n*** End Patch";
    let writes = [("apply_patch", json!({"command": PATCH})), ("apply_patch", json!({"command": moved}))];
    insta::assert_snapshot!(record_replies(
        build_agent_payload,
        "Bash",
        "mcp__cloud__delete_bucket",
        &writes
    ));
}

#[test]
fn gemini() {
    let build_agent_payload: PayloadBuilder = |is_post_tool, tool, input| {
        let context =
            tool.strip_prefix("mcp_cloud_").map(|name| json!({"server_name": "cloud", "tool_name": name}));
        let event = if is_post_tool { "AfterTool" } else { "BeforeTool" };
        merge_fields(
            build_payload(is_post_tool, tool, input),
            json!({"hook_event_name": event, "timestamp": "1", "mcp_context": context}),
        )
    };
    let writes = [("replace", json!({"file_path": VAULT, "old_string": "a", "new_string": "b"}))];
    insta::assert_snapshot!(record_replies(
        build_agent_payload,
        "run_shell_command",
        "mcp_cloud_delete_bucket",
        &writes
    ));
}

#[test]
fn copilot() {
    let build_agent_payload: PayloadBuilder = |is_post_tool, tool, input| {
        merge_fields(build_payload(is_post_tool, tool, input), json!({"timestamp": "1"}))
    };
    let writes = [("Write", json!({"path": VAULT, "file_text": "a: b"})), ("Edit", json!(PATCH))];
    insta::assert_snapshot!(record_replies(build_agent_payload, "Bash", "our-cloud-delete_bucket", &writes));
}

#[test]
fn copilot_in_camel_case() {
    let build_agent_payload: PayloadBuilder = |is_post_tool, tool, input| json!({"timestamp": 1, "toolName": tool, "toolArgs": input.to_string(), "toolResult": is_post_tool.then_some(json!({}))});
    let writes = [("edit", json!({"path": VAULT, "old_str": "a", "new_str": "b"}))];
    insta::assert_snapshot!(record_replies(build_agent_payload, "bash", "cloud-delete_bucket", &writes));
}

#[test]
fn vscode() {
    let build_agent_payload: PayloadBuilder = |is_post_tool, tool, input| {
        merge_fields(build_payload(is_post_tool, tool, input), json!({"timestamp": "1", "tool_use_id": "1"}))
    };
    let edits = ["a.txt", VAULT].map(|path| json!({"filePath": path, "oldString": "a", "newString": "b"}));
    let writes = [
        ("multi_replace_string_in_file", json!({"replacements": edits})),
        ("apply_patch", json!({"input": PATCH})),
    ];
    insta::assert_snapshot!(record_replies(
        build_agent_payload,
        "run_in_terminal",
        "mcp_cloud_delete_bucket",
        &writes
    ));
}

#[test]
fn cursor() {
    let build_agent_payload: PayloadBuilder = |is_post_tool, tool, input| {
        let event = if is_post_tool { "postToolUse" } else { "preToolUse" };
        merge_fields(
            build_payload(is_post_tool, tool, input),
            json!({"hook_event_name": event, "cursor_version": "2"}),
        )
    };
    let writes = [("Write", json!({"file_path": VAULT, "content": "a: b"}))];
    insta::assert_snapshot!(record_replies(build_agent_payload, "Shell", "MCP:delete_bucket", &writes));
}

#[test]
fn cursor_before_execution() {
    let build_agent_payload: PayloadBuilder = |_, tool, input| {
        let payload = match tool {
            "Shell" => merge_fields(input, json!({"hook_event_name": "beforeShellExecution", "cwd": ""})),
            _ => {
                json!({"hook_event_name": "beforeMCPExecution", "tool_name": tool, "tool_input": input.to_string(), "command": "server"})
            }
        };
        merge_fields(payload, json!({"cursor_version": "2", "workspace_roots": ["."]}))
    };
    insta::assert_snapshot!(record_replies(build_agent_payload, "Shell", "delete_bucket", &[]));
}

#[test]
fn opencode() {
    let build_agent_payload: PayloadBuilder = |is_post_tool, tool, input| match is_post_tool {
        false => json!({"directory": ".", "input": {"tool": tool}, "output": {"args": input}}),
        true => json!({"directory": ".", "input": {"tool": tool, "args": input}}),
    };
    let writes = [
        ("write", json!({"filePath": VAULT, "content": "a: b"})),
        ("apply_patch", json!({"patchText": PATCH})),
    ];
    insta::assert_snapshot!(record_replies(build_agent_payload, "bash", "cloud_delete_bucket", &writes));
}

#[test]
fn a_skill_is_answered_under_its_own_event() {
    let reply = run_hook(
        &mut Sandbox::new().build_hook_command(),
        build_bash_payload(PROD_WRITE_COMMAND).replace("PreToolUse", "PreSkillShellCommand"),
    );
    assert!(
        reply.contains(r#""hookEventName":"PreSkillShellCommand","permissionDecision":"deny""#)
            && parse_verdict(&reply) == "deny prod.write",
        "{reply}"
    );
}

#[test]
fn powershell_is_never_allowed() {
    let get_verdict = |command| {
        parse_verdict(&run_hook(
            &mut Sandbox::new().build_hook_command(),
            build_bash_payload(command).replace("Bash", "PowerShell"),
        ))
    };
    assert_eq!(
        ["ssh prod uptime", "ssh prod reboot", "Restart-Computer prod", "Get-ChildItem"].map(get_verdict),
        ["none", "ask prod.write", "ask guard.unparsed", "none"]
    );
}

#[test]
fn a_search_that_would_print_a_secret_asks() {
    let get_verdict = |input| {
        parse_verdict(&run_hook(
            &mut Sandbox::new().build_hook_command(),
            build_payload(false, "Grep", input).to_string(),
        ))
    };
    assert_eq!(get_verdict(json!({"paths": ["src", ".env.production"]})), "ask secrets.show");
    assert_eq!(get_verdict(json!({"path": ".env.production", "output_mode": "content"})), "ask secrets.show");
    assert_eq!(get_verdict(json!({"path": ".env.production", "output_mode": "count"})), "none");
}

#[test]
fn a_shell_call_is_judged_in_its_own_directory() {
    let sandbox = Sandbox::new();
    sandbox.write("app/deploy/go.sh", PROD_WRITE_COMMAND);
    let payload =
        build_payload(false, "run_shell_command", json!({"command": "sh go.sh", "dir_path": "deploy"}));
    assert_eq!(
        parse_verdict(&run_hook(&mut sandbox.build_hook_command(), payload.to_string())),
        "ask prod.write"
    );
}

#[test]
fn files_that_a_shell_call_changed_are_linted() {
    let response = json!({"tool_response": {"bashEditDiff": {"changedFiles": ["a.rb"]}}});
    let payload = merge_fields(build_payload(true, "Bash", json!({"command": "make"})), response);
    assert!(
        run_hook(&mut create_linted_project().build_hook_command(), payload.to_string()).contains("finding")
    );
}

#[test]
fn files_that_an_mcp_tool_wrote_are_linted() {
    for (tool, is_linted) in
        [("mcp__fs__write_file", true), ("mcp__fs__edit_file", true), ("mcp__fs__read_file", false)]
    {
        let payload = build_payload(true, tool, json!({"path": "a.rb"}));
        assert_eq!(
            run_hook(&mut create_linted_project().build_hook_command(), payload.to_string())
                .contains("finding"),
            is_linted
        );
    }
}

#[test]
fn each_of_many_files_read_is_judged() {
    let sandbox = Sandbox::new();
    sandbox.write("app/.env.production", "A=b\n");
    for (path, expected) in
        [("src/**/*.ts", "none"), (".env.production", "ask secrets.show"), ("**/.env*", "ask secrets.show")]
    {
        let input = json!({"include": ["README.md", path]});
        let payload =
            json!({"hook_event_name": "BeforeTool", "tool_name": "read_many_files", "tool_input": input});
        assert_eq!(
            parse_verdict(&run_hook(&mut sandbox.build_hook_command(), payload.to_string())),
            expected,
            "{path}"
        );
    }
}

#[test]
fn approval_page_is_used_when_the_agent_cannot_prompt() {
    let sandbox = Sandbox::new();
    let codex = || {
        let mut hook = sandbox.build_hook_command();
        hook.args(["--agent=codex", "--wait"]);
        hook
    };
    let unanswered =
        run_hook(codex().arg("1").env("TAGOUT_OPEN", "0"), build_bash_payload(PROD_WRITE_COMMAND));
    assert!(
        parse_verdict(&unanswered) == "deny prod.write" && unanswered.contains("in time"),
        "{unanswered}"
    );
    let no_browser =
        run_hook(codex().arg("60").env("BROWSER", "missing"), build_bash_payload(PROD_WRITE_COMMAND));
    assert!(
        parse_verdict(&no_browser) == "deny prod.write" && no_browser.contains("ask the user"),
        "{no_browser}"
    );
    if require_program("python3") {
        let (python, approve) =
            (which::which("python3").unwrap(), get_repository_root().join("scripts/agents/approve"));
        let browser = shlex::try_join([python.to_str().unwrap(), approve.to_str().unwrap()]).unwrap();
        let path = std::env::var_os("PATH").unwrap();
        assert_eq!(
            run_hook(
                codex().arg("60").env("BROWSER", browser).env("PATH", path),
                build_bash_payload(PROD_WRITE_COMMAND)
            ),
            ""
        );
    }
}

#[test]
fn duplicate_call_is_logged_once() {
    let sandbox = Sandbox::new();
    for id in ["1", "1", "2"] {
        let payload = merge_fields(
            build_payload(false, "Bash", json!({"command": PROD_WRITE_COMMAND})),
            json!({"tool_use_id": id}),
        );
        assert_eq!(
            parse_verdict(&run_hook(&mut sandbox.build_hook_command(), payload.to_string())),
            "ask prod.write"
        );
    }
    assert_eq!(sandbox.read(".local/state/tagout/log.jsonl").unwrap().lines().count(), 2);
}
