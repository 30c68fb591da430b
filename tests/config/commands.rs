use std::process::Stdio;

use tagout::config::Mode;
use tagout::model::verdict::Decision::{Allow, Ask, Deny, NoOpinion};

use crate::init_targets::run_interactive_init;
use crate::{PROJECT_CONFIG, TestEnv, USER_CONFIG, get_decision, read_home_file, run_tagout};

#[test]
fn list_edits_preserve_formatting_and_trust() {
    let env = TestEnv::new();
    let text = "# Ours\r\n[whitelist]\r\ncommands = [\r\n  'a',  # why\r\n]\r\n";
    env.write_in_home(PROJECT_CONFIG, text);
    run_tagout(&env, &["trust"]).unwrap();

    run_tagout(&env, &["whitelist", "add", "ssh prod touch x"]).unwrap();
    assert!(run_tagout(&env, &["whitelist", "add", "ssh prod touch x"]).unwrap().starts_with("Already"));
    assert_eq!(
        read_home_file(&env, PROJECT_CONFIG),
        text.replace("why\r\n", "why\r\n  \"ssh prod touch x\",\r\n")
    );
    assert_eq!(get_decision(&env, "ssh prod touch x"), NoOpinion);
    assert_eq!(run_tagout(&env, &["whitelist", "list"]).unwrap(), "command  a\ncommand  ssh prod touch x\n");

    run_tagout(&env, &["whitelist", "remove", "ssh prod touch x"]).unwrap();
    assert_eq!(read_home_file(&env, PROJECT_CONFIG), text);
    assert!(env.load_config().project_files[0].trusted);
}

#[test]
fn list_edit_does_not_trust_file() {
    let env = TestEnv::new();
    env.write_in_home(PROJECT_CONFIG, "mode = 'off'\n");
    assert!(run_tagout(&env, &["whitelist", "add", "ssh prod touch x"]).unwrap().contains("tagout trust"));
    assert_eq!(get_decision(&env, "ssh prod touch x"), Ask);
}

#[test]
fn concurrent_edits_are_all_saved() {
    let env = TestEnv::new();
    let add = |number| {
        env.build_tagout_command()
            .args(["blacklist", "add", &format!("tool{number}")])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut child in (0..8).map(add).collect::<Vec<_>>() {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(read_home_file(&env, USER_CONFIG).matches("\"tool").count(), 8);
    assert_eq!(get_decision(&env, "tool3 x"), Deny);
}

#[test]
fn invalid_entry_or_config_leaves_file_unchanged() {
    let env = TestEnv::new();
    let before = read_home_file(&env, USER_CONFIG);
    for entry in
        [&["add", "--pattern", "("][..], &["add", " "], &["add", "a && b"], &["add", "'a"], &["remove", "x"]]
    {
        assert!(run_tagout(&env, &[&["blacklist"], entry].concat()).is_err(), "{entry:?}");
    }
    assert_eq!(read_home_file(&env, USER_CONFIG), before);
    env.write_in_home(USER_CONFIG, "blacklist = 1");
    assert!(run_tagout(&env, &["blacklist", "add", "x"]).unwrap_err().contains("config.toml:1"));
    assert_eq!(read_home_file(&env, USER_CONFIG), "blacklist = 1");
}

#[test]
fn init_lists_discovered_targets_and_does_not_overwrite() {
    let env = TestEnv::new();
    run_tagout(&env, &["init"]).unwrap();
    let text = read_home_file(&env, PROJECT_CONFIG);
    for expected in [
        "hosts = [\"edge\", \"prod\"",
        "\"beta\"",
        "\"eu-main\"",
        "\"acme-main\"",
        "infra/deploy/secrets/prod.yaml",
    ] {
        assert!(text.contains(expected), "{expected} is not in\n{text}");
    }
    assert!(env.load_config().project_files[0].trusted);
    assert!(run_tagout(&env, &["init"]).unwrap_err().contains("--force"));
}

#[test]
fn init_accepts_interactive_selection() {
    let env = TestEnv::new();
    env.write_in_home(USER_CONFIG, "");
    env.write_in_home(".ssh/config", "Host alpha\nHost shop-prod\n");
    run_interactive_init(&env, "1, 2 99\neu-main\n\n");

    assert!(read_home_file(&env, PROJECT_CONFIG).contains("hosts = [\"alpha\", \"k8s.eu.example.com\"]"));
    assert_eq!(get_decision(&env, "kubectl --context eu-main get pods"), Allow);
}

#[test]
fn init_converts_guardrails() {
    let env = TestEnv::new();
    let guardrails = "enabled: true\nmode: strict\nlogging: {file: x}\n\
        whitelist: {commands: ['ssh prod touch x']}\nblacklist: {patterns: ['^sl$', '(?<=a)b']}\n\
        rules:\n  git: {enabled: true, blockForcePush: false, blockHardReset: true, blockTags: true, protectedBranches: [release]}\n  \
        sql: {enabled: false}\n  shell: {enabled: false}\n  filesystem: {protectedPaths: [/, '~', docs]}\n";
    env.write_in_home("app/.guardrails.yml", guardrails);

    let printed = run_tagout(&env, &["init"]).unwrap();
    for expected in
        ["logging.file", "rules.git.blockTags", "(?<=a)b", "\"/\" would", "\"~\" would", "tagout trust"]
    {
        assert!(printed.contains(expected), "{expected} is not in\n{printed}");
    }
    assert_eq!(get_decision(&env, "ssh prod touch x"), Deny);
    run_tagout(&env, &["trust"]).unwrap();
    assert_eq!(env.load_config().mode, Mode::Strict);
    for command in ["ssh prod touch x", "git push -f origin feature/x", "psql app -c 'DROP TABLE t'"] {
        assert_eq!(get_decision(&env, command), NoOpinion, "{command}");
    }
    for command in ["sl", "git reset --hard", "git push origin release", "touch docs/a && rm docs/guide.md"] {
        assert_eq!(get_decision(&env, command), Deny, "{command}");
    }
}
