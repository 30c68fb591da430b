//! Writes Claude Code transcripts, and reads the JSON report.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::CliHarness;

pub const TIME: &str = "2025-03-04T05:06:07.890Z";

pub fn format_row(id: &str, time: &str, cwd: &Path, name: &str, input: Value) -> String {
    let block = json!({"type": "tool_use", "id": id, "name": name, "input": input});
    format!(
        "{}\n",
        json!({"type": "assistant", "timestamp": time, "cwd": cwd, "message": {"content": [block]}})
    )
}

impl CliHarness {
    pub fn format_shell_rows(&self, commands: &[&str]) -> String {
        let format_command = |(index, command)| {
            format_row(
                &format!("toolu_{index:024}"),
                TIME,
                &self.env.project,
                "Bash",
                json!({"command": command}),
            )
        };
        commands.iter().enumerate().map(format_command).collect()
    }

    pub fn write_transcript(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.env.write(format!("../.claude/projects/app/{name}.jsonl"), content)
    }

    pub fn write_history(&self, commands: &[&str]) -> PathBuf {
        self.write_transcript("session", self.format_shell_rows(commands))
    }

    pub fn read_report(&self, arguments: &[&str]) -> Value {
        let output = self.run(&[&["replay", "--json"], arguments].concat());
        assert_eq!(output.status, Some(0), "{}", output.stderr);
        serde_json::from_str(&output.stdout).unwrap()
    }
}

/// Returns the `fields` of each row of `list`, joined by ` | `.
pub fn select_fields(list: &Value, fields: &[&str]) -> Vec<String> {
    let format_value = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let format_row =
        |row: &Value| Vec::from_iter(fields.iter().map(|field| format_value(&row[field]))).join(" | ");
    list.as_array().unwrap().iter().map(format_row).collect()
}

/// Returns the counts of allow, ask, deny and no opinion, and asserts that they add up to `calls`.
pub fn get_verdict_counts(report: &Value) -> [u64; 4] {
    let counts =
        ["allow", "ask", "deny", "no-opinion"].map(|name| report["verdicts"][name].as_u64().unwrap());
    assert_eq!(report["calls"], counts.iter().sum::<u64>());
    counts
}
