use std::fs;

use crate::sandbox::{Sandbox, TAGOUT, get_repository_root, parse_decision, run_hook};
use crate::support::require_program;

#[test]
fn each_fixture_gets_the_verdict_in_its_name() {
    let directories = ["fixtures", "fixtures/agents"]
        .map(|directory| fs::read_dir(get_repository_root().join(directory)).unwrap());
    let mut files: Vec<_> = directories.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let mut replies = String::new();
    for file in files {
        let name = file.file_name().unwrap().to_str().unwrap();
        let expected = match name.rsplit('-').next().unwrap() {
            "allowed.json" => "allow",
            "asks.json" => "ask",
            "denied.json" => "deny",
            "opinion.json" => "none",
            _ => continue,
        };
        // Plain `tagout` is the hook too.
        let sandbox = Sandbox::new();
        let reply = run_hook(&mut sandbox.build_command(TAGOUT), fs::read(&file).unwrap());
        assert_eq!(parse_decision(&reply), expected, "{name}: {reply}");
        replies += &format!("{name}\n{}\n", reply.replace(sandbox.project.to_str().unwrap(), "PROJECT"));
    }
    insta::assert_snapshot!(replies);
}

#[test]
fn the_lint_fixture_returns_findings() {
    if require_program("shellcheck") {
        let payload = fs::read(get_repository_root().join("fixtures/lint-findings-returned.json")).unwrap();
        assert!(
            run_hook(Sandbox::new().build_hook_command().current_dir(get_repository_root()), payload)
                .contains("SC2086")
        );
    }
}
