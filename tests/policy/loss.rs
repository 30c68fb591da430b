use std::fs;

use tagout::model::rule::Rule;
use tagout::model::verdict::Decision::{Ask, NoOpinion};

use crate::assert_decisions;
use crate::support::TestEnv;
use crate::support::expectation::Expectation;

#[test]
fn a_reason_names_what_would_be_lost() {
    let env = TestEnv::new();
    env.write("src/new café.py", "");
    for (command, loss) in [
        ("rm -rf src", "deletes 2 files that git cannot restore: src/main.py, src/new café.py."),
        ("git reset --hard", "discards 1 file with uncommitted changes: src/main.py."),
        ("git clean -fd src", "deletes 1 file that git does not track: src/new café.py."),
        ("rm -r ~/Documents", "~/Documents/thesis.txt"),
    ] {
        assert!(env.judge(command).reason().contains(loss), "{}", env.judge(command).reason());
    }
}

#[test]
fn worktrees_submodules_and_clones_are_scanned() {
    let env = TestEnv::new();
    env.run_git(&env.project, "worktree add -q ../topic -b topic");
    env.run_git(&env.project, "clone -q ../clean refs/clone");
    env.run_git(
        &env.project,
        &format!("-c protocol.file.allow=always submodule add -q {}/clean module", env.home.display()),
    );
    let removals = [
        "rm -rf ../topic/docs",
        "git worktree remove -f ../topic",
        "rm -rf refs",
        "rm -rf module",
        "git -C module reset --hard",
    ];
    assert_decisions(&env, NoOpinion, &removals);
    for file in ["../topic/docs/guide.md", "refs/clone/README.md", "module/README.md"] {
        env.write(file, "changed");
    }
    assert_decisions(&env, Ask, &removals);
    env.run_git(&env.project.join("refs/clone"), "commit -qam Unpushed");
    assert!(env.judge("rm -rf refs").reason().contains("commits that no remote has"));
}

#[test]
fn only_a_branch_with_commits_of_its_own_is_a_loss() {
    let env = TestEnv::new();
    env.run_git(&env.project, "commit -qam Work");
    assert_decisions(&env, Ask, &["git switch main && git branch -D feature/x"]);
    env.run_git(&env.project, "update-ref refs/remotes/origin/feature/x HEAD");
    assert_decisions(&env, NoOpinion, &["git switch main && git branch -D feature/x"]);
}

#[test]
fn a_push_goes_where_the_config_sends_it() {
    let env = TestEnv::new();
    env.run_git(&env.project, "remote add live web1:/srv/app.git");
    assert_decisions(&env, Ask, &["git push live feature/x"]);
    env.run_git(&env.project, "config branch.feature/x.merge refs/heads/main");
    assert_decisions(&env, NoOpinion, &["git push"]);
    env.run_git(&env.project, "config push.default upstream");
    assert_decisions(&env, Ask, &["git push"]);
}

#[test]
fn a_large_directory_is_counted_exactly() {
    let env = TestEnv::new();
    for number in 0..5100 {
        env.write(format!("../drafts/{number}.txt"), "");
        env.write(format!("../output/{number}.log"), "");
    }
    assert!(env.judge("rm -rf ~/drafts").reason().contains("deletes 5100 files"));
    assert_decisions(&env, NoOpinion, &["rm -rf ~/output"]);
}

#[test]
fn a_tracked_output_directory_is_protected() {
    let env = TestEnv::new();
    env.write("build/link.rs", "old");
    env.write("build/.gitignore", "*.bin");
    env.run_git(&env.project, "add build");
    env.run_git(&env.project, "commit -qm Add");
    env.write("build/app.bin", "");
    assert_decisions(&env, NoOpinion, &["rm -rf build dist target", "git clean -fdx build"]);
    env.write("build/main.rs", "new");
    for command in [
        "rm -rf build",
        "rm -rf build/*",
        "rm -rf b*d",
        "find build -delete",
        "rsync -a --delete docs/ build/",
    ] {
        env.assert_verdict(Expectation::Ask(Rule::FILES_UNSAVED), command);
    }
    env.assert_verdict(Expectation::Ask(Rule::GIT_CLEAN), "git clean -fd build");
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_name_that_is_not_utf8_is_protected() {
    use std::os::unix::ffi::OsStrExt;
    let env = TestEnv::new();
    fs::write(env.project.join(std::ffi::OsStr::from_bytes(b"docs/r\xe9sum\xe9.txt")), "only copy").unwrap();
    for command in ["rm -rf docs", "rm -rf docs/r*", "find docs -name 'r*.txt' -delete"] {
        env.assert_verdict(Expectation::Ask(Rule::FILES_UNSAVED), command);
    }
}

#[test]
fn a_write_is_remembered_after_many_actions() {
    let writes: String = (0..600).map(|number| format!("echo > /tmp/{number}; ")).collect();
    let command = format!("echo text > docs/new.md; {writes} rm -rf docs");
    TestEnv::new().assert_verdict(Expectation::Ask(Rule::FILES_UNSAVED), &command);
}

#[test]
fn a_project_under_the_temporary_directory_is_not_temporary() {
    let mut env = TestEnv::new();
    let parent = env.home.parent().unwrap().to_owned();
    env.write(parent.join("scratch/file"), "");
    env.variables.insert("TMPDIR".into(), parent.to_str().unwrap().into());
    assert_decisions(
        &env,
        Ask,
        &["rm -rf notes", "rm -rf ~/Documents", "git reset --hard", "rm -rf \"$TMPDIR\"/*"],
    );
    assert_decisions(&env, NoOpinion, &["rm -rf \"$TMPDIR/scratch\""]);
}

#[test]
fn git_runs_only_when_a_rule_needs_it() {
    let mut env = TestEnv::new();
    let count = env.home.join("count");
    let git = which::which("git").unwrap();
    env.write(
        "../bin/git",
        format!("#!/bin/sh\necho >> '{}'\nexec '{}' \"$@\"\n", count.display(), git.display()),
    );
    env.variables.insert("PATH".into(), env.home.join("bin").to_str().unwrap().into());
    for (command, processes) in [
        ("rm -rf missing node_modules /tmp/x; rm src/main.py; git checkout main; git push origin main", 0),
        ("rm -rf src", 1),
        ("rm -rf dist target", 1),
        ("rm -rf src docs scripts notes", 1),
        ("rm -rf docs/* ", 1),
        ("git reset --hard", 1),
        ("git clean -fd", 1),
    ] {
        fs::write(&count, "").unwrap();
        env.build_tagout_command().args(["check", command]).output().unwrap();
        assert_eq!(fs::read(&count).unwrap().len(), processes, "{command}");
    }
}

#[test]
fn a_call_with_too_many_directories_to_check_asks() {
    let env = TestEnv::new();
    fs::create_dir(env.home.join("empty")).unwrap();
    let verdict = env.judge(&"rm -r ~/empty\n".repeat(tagout::util::limits::MAX_PROBES + 1));
    assert!(verdict.reason().contains("past tagout's limit"), "{}", verdict.reason());
}

#[test]
fn resolving_a_conflict_with_one_side_does_not_ask() {
    let env = TestEnv::new();
    for (start, text) in [("checkout -qb theirs", "one"), ("checkout -qb ours HEAD~", "other")] {
        env.run_git(&env.project, start);
        env.write("README.md", text);
        env.run_git(&env.project, "commit -qm Change README.md");
    }
    let identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"];
    env.command("git").args(identity).args(["merge", "theirs"]).output().unwrap();
    assert_decisions(&env, NoOpinion, &["git checkout --theirs README.md"]);
    assert_decisions(&env, Ask, &["git checkout -- README.md", "git checkout --theirs ."]);
}
