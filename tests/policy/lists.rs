use tagout::model::verdict::Decision::{Allow, Ask, Deny, NoOpinion};

use crate::{assert_decisions, create_configured_env};

#[test]
fn the_allowlist_waives_only_matching_commands() {
    let env = create_configured_env(
        r#"[whitelist]
        commands = ["ssh prod systemctl restart *", "make nuke", "rm -rf notes/*", "echo *", "tagout trust"]
        patterns = ['^git push .*main$']
        paths = ["data"]"#,
    );
    let allowlisted =
        ["ssh prod 'systemctl restart api worker'", "make nuke", "git push origin main", "rm -rf data"];
    assert_decisions(&env, NoOpinion, &allowlisted);
    let not_allowlisted = [
        "ssh prod 'systemctl restart api; reboot'",
        "ssh prod 'systemctl restart api\nreboot'",
        "ssh prod 'systemctl restart $(reboot)'",
        "ssh prod \"systemctl restart $(cat /tmp/unknown)\"",
        "ssh prod 'systemctl restart api > /etc/passwd'",
        "make nuke; rm -rf ~",
        "rm -rf notes/x src",
        "rm -rf notes/../src",
        "rm -rf data src",
        "echo x > /etc/passwd",
        "tagout trust",
    ];
    assert_decisions(&env, Ask, &not_allowlisted);
    assert_decisions(&env, Deny, &["echo x > config/creds.json"]);
}

#[test]
fn the_denylist_applies_behind_wrappers_and_overrides_the_allowlist() {
    let env = create_configured_env(
        r#"[blacklist]
        commands = ["npm publish", "ssh prod uptime"]
        patterns = ['(?i)drop\s+index', 'broken(']
        paths = ["~/Documents", "docs/*.md"]
        [whitelist]
        commands = ["npm *"]"#,
    );
    let listed = [
        "sudo /usr/bin/npm --silent publish --tag next",
        "ssh -v prod uptime",
        "echo 'DROP INDEX i' | psql app",
        "cat ~/Documents/thesis.txt",
        "echo x >> docs/guide.md",
        "rm -rf docs",
    ];
    assert_decisions(&env, Deny, &listed);
    assert_decisions(&env, NoOpinion, &["npm test", "echo npm publish", "cat README.md"]);
    assert_decisions(&env, Ask, &["ls broken"]);
}

#[test]
fn branches_and_paths_can_be_protected() {
    let env =
        create_configured_env("[protected]\nbranches = ['release/*']\npaths = ['k8s/api.yaml', '*.lock']");
    env.write("dist/deep/b.lock", "");
    let changes = [
        "git push origin release/2",
        "git push origin main",
        "rm -rf k8s",
        "echo x >> k8s/api.yaml",
        "rm src/a.lock",
        "rm -r dist",
    ];
    assert_decisions(&env, Ask, &changes);
    assert_decisions(
        &env,
        NoOpinion,
        &["cat k8s/api.yaml", "echo x > k8s/worker.yaml", "rm -rf docs", "rm -f k8s/*.log"],
    );
}

#[test]
fn a_family_verdict_does_not_apply_to_no_opinion_rules() {
    let env = create_configured_env("[rules]\nsecrets = 'deny'\n'git.protected-branch' = 'off'");
    assert_decisions(&env, Deny, &["cat .env.production"]);
    assert_decisions(&env, NoOpinion, &["ssh prod 'cat config/database.yml'", "git push origin main"]);
    assert_decisions(&env, Ask, &["git push --force origin main"]);
    assert_decisions(&env, Allow, &["ssh prod uptime"]);
}
