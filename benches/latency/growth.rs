//! Inputs that are timed at two sizes, to show how time and memory grow.

use serde_json::json;

use crate::case::{Case, generate_items};
use crate::support::TestEnv;

pub const SCALES: [usize; 2] = [1, 10];

/// Returns the case at a size of `scale`.
type Generate = fn(&TestEnv, usize) -> Case;

pub const SHAPES: &[(&str, Generate)] = &[
    ("1,000 exports, each before an unknown program", |_, scale| {
        repeat_line(1000 * scale, "export V#=x; mytool")
    }),
    ("1,000 conditional exports", |_, scale| {
        repeat_line(1000 * scale, "if [ -f x# ]; then export V#=a; fi; ls")
    }),
    ("1,000 appends to one variable", |_, scale| repeat_line(1000 * scale, "V=\"$V item#\"")),
    ("1,000 writes over ssh", |_, scale| repeat_line(1000 * scale, "ssh prod rm /srv/file#")),
    ("5,000 bare commands", |_, scale| repeat_line(5000 * scale, "wc -l src/file#.txt")),
    ("a loop over 400 ssh hosts", |_, scale| {
        let hosts = generate_items(400 * scale, |n| format!("h{n}.prod.example.com "));
        Case::from_shell_command(&format!("for h in {hosts}; do ssh $h uptime; done"))
    }),
    ("6 MB of small MCP objects", |_, scale| {
        Case::from_tool_call(
            "mcp__db__insert",
            json!({"rows": vec![json!({"id": 1, "state": "a"}); 280_000 * scale]}),
        )
    }),
    ("four 400 KB scripts of `ls`", |env, scale| {
        (0..4).for_each(|index| _ = env.write(format!("{index}.sh"), "ls\n".repeat(133_000 * scale)));
        Case::from_shell_command("bash 0.sh; bash 1.sh; bash 2.sh; bash 3.sh")
    }),
];

/// Repeats `line`, with `#` replaced by the index of the copy.
fn repeat_line(count: usize, line: &str) -> Case {
    Case::from_shell_command(&generate_items(count, |index| line.replace('#', &index.to_string()) + "\n"))
}
