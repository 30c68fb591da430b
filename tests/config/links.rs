//! Config files behind symlinks, and trust across git worktrees.

use std::fs;
use std::os::unix::fs::symlink;

use tagout::config::{Config, Overrides};

use crate::{PROJECT_CONFIG, TestEnv, USER_CONFIG, run_tagout};

#[test]
fn dangling_symlink_is_a_config_error() {
    for link in [USER_CONFIG, ".config/tagout", ".config", ".config/tagout/trust.json", PROJECT_CONFIG] {
        let env = TestEnv::new();
        env.write_in_home(PROJECT_CONFIG, "");
        let path = env.home.join(link);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).ok();
        symlink("missing", path).unwrap();
        let errors = env.load_config().errors;
        assert!(errors.iter().any(|error| error.cause.contains("dangling symlink")), "{link}: {errors:?}");
    }
}

#[test]
fn trust_applies_only_to_registered_worktrees_with_same_content() {
    let env = TestEnv::new();
    let is_trusted = |directory: &str, text: &str| {
        env.write_in_home(&format!("{directory}/.tagout.toml"), text);
        Config::load(&env, &env.home.join(directory), &Overrides::default()).project_files[0].trusted
    };
    let text = "rules.git = 'off'";
    env.write_in_home(PROJECT_CONFIG, text);
    run_tagout(&env, &["trust"]).unwrap();
    env.run_git(&env.project, "worktree add --detach ../sibling");
    assert!(!is_trusted("sibling", "mode = 'off'"));
    assert!(is_trusted("sibling", text));

    env.write_in_home("copied/.git", &fs::read_to_string(env.home.join("sibling/.git")).unwrap());
    assert!(!is_trusted("copied", text));
    fs::create_dir(env.home.join("linked")).unwrap();
    symlink(env.project.join(".git"), env.home.join("linked/.git")).unwrap();
    assert!(!is_trusted("linked", text));

    run_tagout(&env, &["trust", "--revoke", "../sibling/.tagout.toml"]).unwrap();
    assert!(!is_trusted("sibling", text));
}
