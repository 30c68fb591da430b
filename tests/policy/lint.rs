use tagout::post_tool::lint::lint_files;

use crate::create_configured_env;
use crate::support::{TestEnv, require_program};

fn run_linters(env: &TestEnv, name: &str, text: &str) -> Option<String> {
    lint_files(&[env.write(name, text)], env, &env.load_config())
}

#[test]
fn shellcheck_reads_shell_scripts_only() {
    if !require_program("shellcheck") {
        return;
    }
    let env = TestEnv::new();
    for (name, text) in [("a b.sh", "echo $1\n"), ("deploy", "#!/usr/bin/env bash\necho $1\n")] {
        assert!(run_linters(&env, name, text).unwrap().contains("SC2086"));
    }
    for (name, text) in
        [("ok.sh", "#!/bin/sh\n. ./lib.sh\n"), ("z.sh", "#!/bin/zsh\necho $1\n"), ("a.py", "echo $1\n")]
    {
        assert_eq!(run_linters(&env, name, text), None);
    }
    let many = run_linters(&env, "many.sh", &"echo $1\n".repeat(100)).unwrap();
    assert_eq!(many.lines().count(), 31);
}

#[test]
fn a_configured_linter_reports_by_failing() {
    let env = create_configured_env(
        r#"[linters]
        "*.py" = '''sh -c '! grep -n TODO "$0"' '''
        "*.rb" = "no-such-linter"
        "vendor/**" = ""
"#,
    );
    assert!(run_linters(&env, "src/a.py", "# TODO\n").unwrap().contains("1:# TODO"));
    for (name, text) in [("src/a.py", "pass\n"), ("a.rb", "TODO\n"), ("vendor/a.sh", "echo $1\n")] {
        assert_eq!(run_linters(&env, name, text), None);
    }
}
