//! The benchmark cases for scripts, filters, tunnels, snapshots, redaction and replay.

use std::fs::File;
use std::process::Command;

use serde_json::json;

use crate::case::{Case, Prepare, generate_items, generate_lines};
use crate::inputs::{EVERYDAY, SSH_READ};
use crate::support::TestEnv;

const SNAPSHOT_COMMAND: &str = "sed -i s/line/row/ notes/ideas.md";
const SMALL_SCRIPT_BYTES: usize = 2 << 10;
const LARGE_SCRIPT_BYTES: usize = 200 << 10;

pub const CASES: &[(&str, Prepare)] = &[
    ("Python filter", |_| {
        let filter = "import json, sys\nfor row in json.load(sys.stdin): print(row['Name'])";
        Some(Case::from_shell_command(&format!("ssh prod docker ps --format json | python3 -c \"{filter}\"")))
    }),
    ("JavaScript filter", |_| {
        let filter = "console.log(JSON.parse(require('fs').readFileSync(0, 'utf8')).length)";
        Some(Case::from_shell_command(&format!("ssh prod docker ps --format json | node -e \"{filter}\"")))
    }),
    ("loopback port among 1,000 processes", |_| {
        let mut case =
            Case::from_shell_command("psql -h 127.0.0.1 -p 15432 -c 'DELETE FROM carts WHERE id = 9'");
        case.idle_processes.extend((0..1000).map(|_| Command::new("sleep").arg("600").spawn().unwrap()));
        Some(case)
    }),
    ("snapshot, none needed", |_| Some(Case::from_shell_command("sed -i s/line/row/ notes/missing.md"))),
    ("snapshot of one file", |_| {
        Some(Case::from_shell_command(SNAPSHOT_COMMAND).with_edited_file("notes/ideas.md"))
    }),
    ("snapshot of 1,000 files", |env| {
        (0..1000).for_each(|index| {
            _ = env.write(format!("drafts/{index}.md"), format!("draft {index}\n").repeat(400))
        });
        Some(Case::from_shell_command("sed -i s/draft/page/ drafts/*.md"))
    }),
    ("undo, list of 200", |env| Some(create_snapshots(env, &["undo"]))),
    ("undo, restore", |env| Some(create_snapshots(env, &["undo", "last"]))),
    ("after a shell call", |_| {
        Some(Case::from_shell_command(EVERYDAY).into_post_tool_use("3 files changed"))
    }),
    ("redaction of one token", |_| {
        let token =
            format!("ghp_{}", String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(36)));
        Some(Case::from_shell_command(SSH_READ).into_post_tool_use(&format!("cloning with {token}\n")))
    }),
    ("redaction, 10 MB of logs", |_| {
        let log = generate_lines(10 << 20, |n| {
            format!(
                "2030-01-31T09:14:02Z INFO request id={:032x} path=/api/tasks/{n} status=200\n",
                fastrand::u128(..)
            )
        });
        Some(Case::from_shell_command(SSH_READ).into_post_tool_use(&log).with_input_size(log.len()))
    }),
    ("replay, 100 KB", |env| Some(create_transcripts(env, 1, 100 << 10))),
    ("replay, 100 MB", |env| Some(create_transcripts(env, 50, 2 << 20))),
];

/// For each language: the command, a first line that makes tagout parse the file, and a line with `#` for its index.
const SCRIPTS: [(&str, &str, &str); 7] = [
    ("bash tool.sh", "set -eu", "step#() { echo \"item # of $1\" | tr a-z A-Z; }"),
    (
        "python3 tool.py",
        "import subprocess; subprocess.run(['make'])",
        "def step#(rows): return [row.price * # for row in rows]",
    ),
    (
        "node tool.js",
        "require('child_process').execSync('make');",
        "function step#(rows) { return rows.map(row => row.price * #); }",
    ),
    (
        "tsx tool.ts",
        "require('child_process').execSync('make');",
        "function step#(rows: Row[]): number[] { return rows.map(row => row.price * #); }",
    ),
    ("ruby tool.rb", "system('make')", "def step#(rows) = rows.map { |row| row.price * # }"),
    ("php tool.php", "<?php system('make');", "function step#($rows) { return count($rows) * #; }"),
    ("perl tool.pl", "system('make');", "sub step# { my ($rows) = @_; return scalar(@$rows) * #; }"),
];

/// Yields the name and the preparation of a small and a large script in each language.
pub fn iter_script_cases() -> impl Iterator<Item = (String, impl Fn(&TestEnv) -> Option<Case>)> {
    let pairs =
        SCRIPTS.into_iter().flat_map(|script| [(script, SMALL_SCRIPT_BYTES), (script, LARGE_SCRIPT_BYTES)]);
    pairs.map(|((command, header, line), byte_count)| {
        let prepare = move |env: &TestEnv| {
            let body = generate_lines(byte_count, |index| line.replace('#', &index.to_string()) + "\n");
            env.write(command.split(' ').next_back()?, format!("{header}\n{body}"));
            Some(Case::from_shell_command(command).with_input_size(body.len()))
        };
        (format!("script, {} KB: {command}", byte_count >> 10), prepare)
    })
}

fn create_snapshots(env: &TestEnv, arguments: &[&'static str]) -> Case {
    let call = Case::from_shell_command(SNAPSHOT_COMMAND).with_edited_file("notes/ideas.md");
    for round in 0..200 {
        let payload = File::open(call.write_stdin(env, round)).unwrap();
        env.build_tagout_command().arg("hook").stdin(payload).output().unwrap();
    }
    Case::from_arguments(arguments).with_edited_file("notes/ideas.md")
}

/// Writes `file_count` Claude Code transcripts, in which each call is followed by 4 KB of output.
fn create_transcripts(env: &TestEnv, file_count: usize, file_bytes: usize) -> Case {
    let output = generate_items(80, |n| format!("src/file{n}.rs:{n}: let total = \"quoted\".len() + {n};\n"));
    for file_index in 0..file_count {
        let transcript = generate_lines(file_bytes, |n| {
            let id = format!("toolu_{file_index}_{n}");
            let command = if n % 10 == 0 {
                format!("ssh prod tail -n {n} /var/log/{id}.log")
            } else {
                format!("grep -rn {id} src | head")
            };
            let format_row = |kind, content| json!({"type": kind, "cwd": env.project, "timestamp": "2030-01-31T09:14:02Z", "message": {"content": [content]}});
            let call = format_row(
                "assistant",
                json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}),
            );
            format!(
                "{call}\n{}\n",
                format_row("user", json!({"type": "tool_result", "tool_use_id": id, "content": output}))
            )
        });
        env.write_in_home(&format!(".claude/projects/app/{file_index}.jsonl"), &transcript);
    }
    Case::from_arguments(&["replay", "--json"]).with_input_size(file_count * file_bytes)
}
