//! A removal of many directories starts at most one git process per repository, its snapshot included.

use tagout::model::rule::Rule;

use crate::support::TestEnv;
use crate::support::expectation::Expectation::{self, Ask, Pass};

#[track_caller]
fn assert_process_count(env: &TestEnv, expected: Expectation, command: &str, expected_count: usize) {
    let initial_count = env.git_run_count();
    let _ = env.judge(command);
    assert_eq!(env.git_run_count() - initial_count, expected_count, "{command}");
    env.assert_verdict(expected, command);
}

#[test]
fn removal_in_one_repository_starts_one_process() {
    let env = TestEnv::new();
    for index in 0..30 {
        env.write(format!("packages/p{index}/src/index.js"), "tracked");
        env.write(format!("packages/p{index}/build/rules.js"), "tracked");
    }
    env.run_git(&env.project, "add packages");
    env.run_git(&env.project, "commit -qm Add");
    for index in 0..30 {
        env.write(format!("packages/p{index}/dist/index.js"), "output");
    }
    for command in [
        "rm -rf packages",
        "rm -rf packages/*",
        "rm -rf packages/*/dist",
        "rm -rf packages/p1/build",
        "rm -rf packages/*/{src,dist,build}",
        "for package in packages/*; do rm -rf $package/dist $package/src; done",
        "find packages -name dist -type d -exec rm -rf {} +",
    ] {
        assert_process_count(&env, Pass, command, 1);
    }
    env.write("packages/p7/build/new.js", "untracked");
    assert_process_count(&env, Ask(Rule::FILES_UNSAVED), "rm -rf packages/*/build notes", 1);
    assert_process_count(&env, Pass, "rm -rf packages/p1/dist packages/p2/src ../clean/*", 2);
    assert_process_count(&env, Ask(Rule::GIT_DISCARD), "git reset --hard", 1);
}

#[test]
fn removal_of_clones_starts_one_process_for_each() {
    let env = TestEnv::new();
    for index in 0..3 {
        env.run_git(&env.home, &format!("clone -q clean clones/c{index}"));
    }
    assert_process_count(&env, Pass, "rm -rf ~/clones/c{0,1,2}", 3);
    env.run_git(&env.home.join("clones/c0"), "commit -q --allow-empty -m Unpushed");
    assert_process_count(&env, Ask(Rule::FILES_REPOSITORY), "rm -rf ~/clones/c0 ~/clones/c1", 2);
}
