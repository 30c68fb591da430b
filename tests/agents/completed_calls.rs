//! The payloads that each agent sends before and after a call. Their shapes are those of the real clients.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, run_hook};

pub const AGENT_NAMES: [&str; 7] = ["claude", "codex", "gemini", "copilot", "opencode", "cursor", "vscode"];

#[derive(Clone, Copy)]
pub struct AgentCall<'a> {
    pub agent: &'a str,
    pub id: &'a str,
    pub session_id: &'a str,
    /// A shell command, or the SQL of an MCP tool.
    pub text: &'a str,
    pub is_mcp: bool,
}

impl<'a> AgentCall<'a> {
    pub fn new(agent: &'a str, text: &'a str) -> Self {
        Self { agent, id: "call-1", session_id: "session-1", text, is_mcp: false }
    }

    /// Returns the hook's reply before the call, or null.
    pub fn send_start(self, sandbox: &Sandbox) -> Value {
        send_payload(sandbox, &self.build_payload(None))
    }

    /// Returns the hook's reply after the call printed `output` and exited with `status`, or null.
    pub fn send_result(self, sandbox: &Sandbox, output: &str, status: i32) -> Value {
        send_payload(sandbox, &self.build_payload(Some((output, status))))
    }

    pub fn build_payload(self, result: Option<(&str, i32)>) -> Value {
        let Self { agent, id, session_id, text, is_mcp } = self;
        let (shell_tool, mcp_tool, events) = match agent {
            "gemini" => ("run_shell_command", "mcp_db_run_query", ["BeforeTool", "AfterTool"]),
            "copilot" => ("Bash", "db-run_query", ["PreToolUse", "PostToolUse"]),
            "opencode" => ("bash", "db_run_query", ["", ""]),
            "cursor" => ("Shell", "MCP:run_query", ["preToolUse", "postToolUse"]),
            "vscode" => ("run_in_terminal", "mcp_db_run_query", ["PreToolUse", "PostToolUse"]),
            _ => ("Bash", "mcp__db__run_query", ["PreToolUse", "PostToolUse"]),
        };
        let (tool, input) =
            if is_mcp { (mcp_tool, json!({"sql": text})) } else { (shell_tool, json!({"command": text})) };
        let mut payload = match agent {
            "opencode" => {
                json!({"directory": ".", "input": {"tool": tool, "sessionID": session_id, "callID": id}})
            }
            _ => json!({
                "hook_event_name": events[usize::from(result.is_some())], "session_id": session_id,
                "tool_name": tool, "tool_input": input,
            }),
        };
        let timestamp = format!("{id} {}", result.is_some());
        let identity = match agent {
            "claude" => json!({"tool_use_id": id}),
            "codex" => json!({"tool_use_id": id, "turn_id": "1"}),
            "cursor" => json!({"tool_use_id": id, "cursor_version": "3"}),
            "vscode" => json!({"tool_use_id": id, "timestamp": timestamp}),
            "opencode" if result.is_none() => json!({"output": {"args": input}}),
            "opencode" => {
                json!({"input": {"tool": tool, "sessionID": session_id, "callID": id, "args": input}})
            }
            _ => json!({"timestamp": timestamp}),
        };
        let result_fields =
            result.map_or(json!({}), |(output, status)| self.build_result_fields(output, status));
        for fields in [identity, result_fields] {
            payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        }
        payload
    }

    fn build_result_fields(self, output: &str, status: i32) -> Value {
        let content = json!([{"type": "text", "text": output}]);
        match (self.agent, self.is_mcp) {
            ("claude", _) if status != 0 => {
                json!({"hook_event_name": "PostToolUseFailure", "error": format!("Exit code {status}\n{output}")})
            }
            ("claude", true) => json!({"tool_response": content}),
            ("claude", false) => {
                json!({"tool_response": {"stdout": output, "stderr": "", "interrupted": false, "isImage": false}})
            }
            ("codex", true) => json!({"tool_response": {"content": content}}),
            ("gemini", true) => {
                json!({"tool_response": {"llmContent": [{"text": output}], "returnDisplay": output}})
            }
            ("gemini", false) => {
                let status_line = if status == 0 { String::new() } else { format!("Exit Code: {status}\n") };
                let text = format!(
                    "<untrusted_context>\nOutput: {output}\n{status_line}Process Group PGID: 1\n</untrusted_context>"
                );
                json!({"tool_response": {"llmContent": text, "returnDisplay": output}})
            }
            ("copilot", is_mcp) => {
                let trailer = if is_mcp {
                    String::new()
                } else {
                    format!("\n<shellId: 0 completed with exit code {status}>")
                };
                json!({"tool_result": {"result_type": "success", "text_result_for_llm": format!("{output}{trailer}")}})
            }
            ("opencode", true) => json!({"output": {"content": content}}),
            ("opencode", false) => {
                json!({"output": {"metadata": {"output": output, "exit": status}, "output": output}})
            }
            ("cursor", true) => json!({"tool_output": json!({"content": content}).to_string()}),
            ("cursor", false) => {
                json!({"tool_output": json!({"exitCode": status, "stdout": output}).to_string()})
            }
            _ => json!({"tool_response": output}),
        }
    }
}

pub fn send_payload(sandbox: &Sandbox, payload: &Value) -> Value {
    let reply = run_hook(sandbox.build_hook_command().env("USER", "ada"), payload.to_string());
    if reply.is_empty() { Value::Null } else { serde_json::from_str(&reply).unwrap() }
}
