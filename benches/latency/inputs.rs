//! The benchmark cases. Each case prepares its own `TestEnv`.

use std::fs;

use serde_json::json;

use crate::case::{Case, Prepare, generate_items, generate_lines};
use crate::support::{TestEnv, require_program};

pub const EVERYDAY: &str = "npm ls --depth=0 2>&1 | head -30 && git diff --stat";
pub const SSH_READ: &str = "ssh prod 'sudo journalctl -u api -n 50 --no-pager | grep -i error'";
const KUBECTL: &str = "kubectl --context eu-main -n shop scale deploy/api --replicas=3";

pub const CASES: &[(&str, Prepare)] = &[
    ("everyday shell", |_| Some(Case::from_shell_command(EVERYDAY))),
    ("file read", |env| {
        Some(Case::from_tool_call("Read", json!({"file_path": env.project.join("README.md")})))
    }),
    ("file edit", |env| Some(build_edit_case(env, "docs/guide.md"))),
    ("after an edit", |env| Some(build_edit_case(env, "docs/guide.md").into_post_tool_use(""))),
    ("test run", |_| Some(Case::from_shell_command("pytest -q tests/unit 2>&1 | tail -5"))),
    ("registered, everyday shell", |_| Some(Case::from_shell_command(EVERYDAY).into_registered_hook())),
    ("registered, after a shell call", |_| {
        Some(Case::from_shell_command(EVERYDAY).into_post_tool_use("ok").into_registered_hook())
    }),
    ("ssh read", |_| Some(Case::from_shell_command(SSH_READ))),
    ("SQL write", |_| {
        Some(Case::from_shell_command(
            "mysql -h db.prod.example.com shop -e 'DELETE FROM carts WHERE id = 9'",
        ))
    }),
    ("kubectl write", |_| Some(Case::from_shell_command(KUBECTL))),
    ("MCP SQL", |_| {
        Some(Case::from_tool_call(
            "mcp__ops__sql_query",
            json!({"env": "prod", "sql": "SELECT count(*) FROM users"}),
        ))
    }),
    ("consults git", |_| Some(Case::from_shell_command("git reset --hard"))),
    ("lint", |env| {
        require_program("shellcheck").then(|| {
            build_edit_case(env, "scripts/build.sh")
                .into_post_tool_use("")
                .with_subprocess("shellcheck scripts/build.sh")
        })
    }),
    ("check", |_| Some(Case::from_arguments(&["check", SSH_READ]))),
    ("run", |_| Some(Case::from_arguments(&["run", "true"]).with_subprocess("bash -c true"))),
    ("log, full", |env| Some(create_full_log(env))),
    ("1 MB heredoc", |_| {
        let body = generate_lines(1 << 20, |n| {
            format!("line {n}: it's \"quoted\" text, with (brackets) and a path/to/file.rs\n")
        });
        Some(
            Case::from_shell_command(&format!("cat > notes/big.txt <<EOF\n{body}EOF\n"))
                .with_input_size(body.len()),
        )
    }),
    ("1 MB heredoc to psql", |_| {
        let sql = generate_lines(1 << 20, |n| format!("UPDATE carts SET state = 'open' WHERE id = {n};\n"));
        Some(
            Case::from_shell_command(&format!("psql -h db.prod.example.com <<'EOF'\n{sql}EOF\n"))
                .with_input_size(sql.len()),
        )
    }),
    ("1 MB heredoc to Python", |_| {
        let program = generate_lines(1 << 20, |n| {
            format!("totals['item {n}'] = sum(row.price for row in rows[{n}:])\n")
        });
        Some(
            Case::from_shell_command(&format!("python3 - <<'EOF'\n{program}EOF\n"))
                .with_input_size(program.len()),
        )
    }),
    ("1 MB of commands", |_| {
        let script = generate_lines(1 << 20, |n| {
            format!("grep -c 'item {n}' \"src/file{n}.txt\" | tr -d ' ' || echo none\n")
        });
        Some(Case::from_shell_command(&script).with_input_size(script.len()))
    }),
    ("10 MB Write", |env| {
        let content = generate_lines(10 << 20, |n| format!("\t{{\"id\": {n}, \"name\": \"é\\\\{n}\"}},\n"));
        Some(
            Case::from_tool_call(
                "Write",
                json!({"file_path": env.project.join("big.json"), "content": content}),
            )
            .with_input_size(content.len()),
        )
    }),
    ("4 MB SQL file", |env| {
        let sql = generate_lines(4_000_000, |n| {
            format!("INSERT INTO orders (id, note, total) VALUES ({n}, 'it''s order {n}; paid', {n}.50);\n")
        });
        env.write("seed.sql", &sql);
        Some(Case::from_shell_command("psql -h db.prod.example.com -f seed.sql").with_input_size(sql.len()))
    }),
    ("2,000-host ssh_config", |env| {
        let hosts = generate_items(2000, |n| {
            format!("Host node{n} node{n}.example.com\n  HostName 2001:db8:1::{n}\n  User deploy\n")
        });
        Some(Case::from_shell_command(SSH_READ).with_input_size(insert_into_file(
            env,
            ".ssh/config",
            "",
            &hosts,
        )))
    }),
    ("200-context kubeconfig", |env| {
        let authority = "QUJD".repeat(360);
        let cluster = |n| {
            format!(
                "- cluster:\n    certificate-authority-data: {authority}\n    server: https://k{n}.example.com\n  name: c{n}\n"
            )
        };
        insert_into_file(env, ".kube/config", "clusters:\n", &generate_items(200, cluster));
        let context = |n| format!("- context:\n    cluster: c{n}\n    user: dev\n  name: team-{n}\n");
        Some(Case::from_shell_command(KUBECTL).with_input_size(insert_into_file(
            env,
            ".kube/config",
            "contexts:\n",
            &generate_items(200, context),
        )))
    }),
    ("500-entry config, everyday", |env| {
        Some(Case::from_shell_command(EVERYDAY).with_input_size(write_large_config(env)))
    }),
    ("500-entry config, ssh", |env| {
        Some(Case::from_shell_command(SSH_READ).with_input_size(write_large_config(env)))
    }),
    ("100,000 files, rm -rf", |env| Some(create_large_repository(env, "rm -rf assets"))),
    ("100,000 files, git reset", |env| Some(create_large_repository(env, "git reset --hard"))),
];

fn build_edit_case(env: &TestEnv, path: &str) -> Case {
    Case::from_tool_call(
        "Edit",
        json!({"file_path": env.project.join(path), "old_string": "dist", "new_string": "out"}),
    )
}

/// Inserts `insertion` after `anchor` in a file of the home directory, or appends it if `anchor` is empty. Returns the
/// file's size.
fn insert_into_file(env: &TestEnv, path: &str, anchor: &str, insertion: &str) -> usize {
    let mut text = fs::read_to_string(env.home.join(path)).unwrap();
    text.insert_str(text.rfind(anchor).unwrap() + anchor.len(), insertion);
    env.write(env.home.join(path), &text);
    text.len()
}

fn write_large_config(env: &TestEnv) -> usize {
    let environment = |n| {
        format!(
            "[environments.team{n}]\nhosts = [\"a{n}\", \"*.t{n}.example.com\", \"2001:db8:{n}::/48\"]\ndatabases = [\"shop{n}\"]\n"
        )
    };
    let commands = generate_items(100, |n| format!("\"deploytool release {n} *\", "));
    insert_into_file(
        env,
        ".config/tagout/config.toml",
        "",
        &format!("{}[whitelist]\ncommands = [{commands}]\n", generate_items(100, environment)),
    )
}

fn create_large_repository(env: &TestEnv, command: &str) -> Case {
    for number in 0..100_000 {
        env.write(format!("assets/{}/{number}.txt", number / 200), "");
    }
    env.run_git(&env.project, "add assets");
    env.run_git(&env.project, "commit -qm Assets");
    Case::from_shell_command(command)
}

/// Repeats one real record up to the size at which the log is rotated.
fn create_full_log(env: &TestEnv) -> Case {
    let payload = Case::from_shell_command(KUBECTL).write_stdin(env, 0);
    env.build_tagout_command().arg("hook").stdin(fs::File::open(payload).unwrap()).output().unwrap();
    let path = env.home.join(".local/state/tagout/log.jsonl");
    let record = fs::read_to_string(&path).unwrap();
    let log = generate_lines(4 << 20, |_| record.clone());
    env.write(path, &log);
    Case::from_arguments(&["log", "--summary"]).with_input_size(log.len())
}
