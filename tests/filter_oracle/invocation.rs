//! The parts of a filter proof that depend on files and inherited variables.

use crate::support::TestEnv;
use crate::support::expectation::Expectation::{Allow, NotAllowed};

const PYTHON_CALL: &str = "ssh prod uptime | python3 -c 'import json; print(1)'";

#[test]
fn a_project_file_can_shadow_a_module() {
    for (path, expected) in [
        ("json.py", NotAllowed),
        ("json.pyc", NotAllowed),
        ("enum.py", NotAllowed),
        ("_json.cpython-312-darwin.so", NotAllowed),
        ("json/__init__.py", NotAllowed),
        ("org/python/core.py", NotAllowed),
        ("json/data.py", Allow),
        ("json.txt", Allow),
        ("manage.py", Allow),
        ("__init__.py", Allow),
        ("lib/json.py", Allow),
    ] {
        let env = TestEnv::new();
        env.write(path, "");
        env.assert_verdict(expected, PYTHON_CALL);
        env.assert_verdict(expected, "ssh prod uptime | python3 -X utf8 -m json.tool");
        env.assert_verdict(Allow, "ssh prod uptime | python3 -I -c 'import json'");
    }
}

#[test]
fn the_inherited_python_path_is_searched() {
    let mut env = TestEnv::new();
    env.variables.insert("PYTHONPATH".into(), "missing:lib".into());
    env.write("lib/helpers.py", "");
    env.assert_verdict(Allow, PYTHON_CALL);
    env.write("lib/sitecustomize.py", "");
    env.assert_verdict(NotAllowed, PYTHON_CALL);
}

#[test]
fn inherited_node_options_must_load_no_code() {
    let mut env = TestEnv::new();
    for (options, expected) in [("--max-old-space-size=4096", Allow), ("--require ./setup.js", NotAllowed)] {
        env.variables.insert("NODE_OPTIONS".into(), options.into());
        env.assert_verdict(expected, "ssh prod uptime | node -p 1");
    }
}

#[test]
fn a_script_on_disk_is_never_allowed() {
    let env = TestEnv::new();
    env.write("count.py", "print(1)\n");
    for call in [
        "ssh prod uptime | python3 count.py",
        "ssh prod uptime | python3 -c \"$(cat count.py)\"",
        "ssh prod python3 - < count.py",
        "cat count.py | ssh prod python3",
    ] {
        env.assert_verdict(NotAllowed, call);
    }
}

#[test]
fn depth_and_length_are_limited() {
    let env = TestEnv::new();
    for interpreter in ["python3 -c", "node -e"] {
        let format_call = |program: String| format!("ssh prod uptime | {interpreter} '{program}'");
        let nest_lists = |depth: usize| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
        env.assert_verdict(Allow, &format_call(nest_lists(60)));
        env.assert_verdict(NotAllowed, &format_call(nest_lists(70)));
        env.assert_verdict(NotAllowed, &format_call("a = 1\n".repeat(20_000)));
    }
}
