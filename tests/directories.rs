//! Commands that delete a directory's contents as a side effect.
#![cfg(test)]

#[path = "support/mod.rs"]
mod support;

use support::TestEnv;
use support::expectation::Expectation;
use tagout::model::rule::Rule;

#[track_caller]
fn assert_verdicts(env: &TestEnv, expected: Expectation, commands: &[&str]) {
    for command in commands {
        env.assert_verdict(expected, command);
    }
}

fn create_env_with_worktree() -> TestEnv {
    let env = TestEnv::new();
    env.run_git(&env.project, "worktree add -q ../trees/topic -b topic");
    env
}

#[test]
fn worktree_removal_asks_about_ignored_data() {
    let env = create_env_with_worktree();
    env.write("../trees/topic/data/runs.db", "results");
    for command in [
        "git worktree remove ../trees/topic",
        "git worktree remove topic",
        "git -C ../trees/topic worktree remove .",
    ] {
        env.assert_verdict(Expectation::Ask(Rule::GIT_CLEAN), command);
    }
    env.assert_verdict(Expectation::Ask(Rule::FILES_UNSAVED), "git worktree remove --force topic");
}

#[test]
fn worktree_removal_ignores_restorable_files_and_files_that_git_refuses_to_delete() {
    let env = create_env_with_worktree();
    env.write(".git/info/exclude", "out/\n.claude/settings.local.json\n");
    for file in ["node_modules/a/index.js", "out/app", ".claude/settings.local.json", "untracked.md"] {
        env.write(format!("../trees/topic/{file}"), "text");
    }
    env.write(".env", "PORT=1\n");
    env.write("../trees/topic/.env", "PORT=1\n");
    assert_verdicts(
        &env,
        Expectation::NoOpinion,
        &["git worktree remove topic", "git worktree remove \"$TREE\""],
    );
    env.write("../trees/topic/.env", "PORT=2\n");
    assert_verdicts(&env, Expectation::Ask(Rule::GIT_CLEAN), &["git worktree remove topic"]);
}

#[test]
fn earlier_output_is_rebuilt_unless_it_is_mixed_with_sources() {
    let env = TestEnv::new();
    env.write("../envs/app/pyvenv.cfg", "home = /usr/bin");
    env.write("static/index.html", "<p>");
    let commands = ["python3 -m venv --clear ../envs/app", "vite build --outDir static"];
    assert_verdicts(&env, Expectation::NoOpinion, &commands);
    assert_verdicts(&env, Expectation::Ask(Rule::FILES_UNSAVED), &["npx create-vite static --overwrite"]);
    env.write("../envs/app/train.py", "pass");
    env.write("static/package.json", "{}");
    assert_verdicts(&env, Expectation::Ask(Rule::FILES_UNSAVED), &commands);
}

#[test]
fn scaffolding_over_committed_files_loses_only_hidden_unsaved_ones() {
    let env = TestEnv::new();
    let command = "cd ../clean && npm create vite . -- --overwrite";
    assert_verdicts(&env, Expectation::NoOpinion, &[command]);
    env.write("../clean/.env", "PORT=1\n");
    assert_verdicts(&env, Expectation::Ask(Rule::FILES_PRECIOUS), &[command]);
}
