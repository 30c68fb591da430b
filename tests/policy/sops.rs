use std::fs;

use tagout::model::rule::Rule;
use tagout::model::verdict::Decision::{Ask, Deny, NoOpinion};

use crate::assert_decisions;
use crate::support::expectation::Expectation;
use crate::support::{TestEnv, require_program};

const PLAINTEXT_FILES: [(&str, &str); 5] = [
    ("a.yaml", "key: old\n"),
    ("a.json", "{\"key\": \"old\"}"),
    ("a.env", "key=old\n"),
    ("a.ini", "[main]\nkey = old\n"),
    ("a.bin", "old"),
];

/// Returns a test environment with an age key and a `.sops.yaml` of these `rules`, or `None` if sops or age is
/// missing.
fn create_sops_env(rules: &[&str]) -> Option<TestEnv> {
    (require_program("sops") && require_program("age-keygen")).then_some(())?;
    let mut env = TestEnv::new();
    env.variables.insert("SOPS_AGE_KEY_FILE".into(), env.home.join("key").to_str().unwrap().into());
    env.variables.insert("SOPS_DISABLE_VERSION_CHECK".into(), "1".into());
    let recipient = run_shell(&env, "age-keygen -o ~/key && age-keygen -y ~/key").unwrap();
    let rules: String = rules.iter().map(|rule| format!("  - {rule}\n    age: {recipient}")).collect();
    env.write(".sops.yaml", format!("creation_rules:\n{rules}"));
    Some(env)
}

fn run_shell(env: &TestEnv, script: &str) -> Option<String> {
    let output = env.command("sh").args(["-c", script]).output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

fn get_suggested_command(env: &TestEnv, command: &str) -> String {
    let verdict = env.judge(command);
    verdict.reason().lines().last().unwrap().split('`').nth(1).unwrap().to_owned()
}

#[test]
fn what_sops_encrypts_is_a_vault_and_the_suggested_command_changes_it() {
    let Some(env) = create_sops_env(&["path_regex: .*"]) else { return };
    for (name, plaintext) in PLAINTEXT_FILES {
        let (name, append) = (format!("my {name}"), format!("echo x >> 'my {name}'"));
        env.write(&name, plaintext);
        assert_decisions(&env, NoOpinion, &[&append]);
        run_shell(&env, &format!("sops encrypt -i '{name}'")).unwrap();
        assert_decisions(&env, Deny, &[&append]);

        let suggested = get_suggested_command(&env, &append);
        assert_decisions(&env, NoOpinion, &[&suggested]);
        run_shell(&env, &suggested).unwrap_or_else(|| panic!("{suggested}"));
        let decrypted = run_shell(&env, &format!("sops decrypt '{name}'")).unwrap();
        assert!(decrypted.contains("value"), "{suggested}: {decrypted}");

        let ciphertext = fs::read_to_string(env.project.join(&name)).unwrap();
        env.write(&name, format!("\u{FEFF}{}", ciphertext.replace('\n', "\r\n")));
        assert_decisions(&env, Deny, &[&append]);
        env.write("guide.md", format!("A vault looks so:\n```\n{ciphertext}\n```\n"));
        assert_decisions(&env, NoOpinion, &["echo x >> guide.md"]);
    }
}

#[test]
fn a_vault_with_many_recipients_and_long_values_is_found() {
    let Some(env) = create_sops_env(&["path_regex: .*"]) else { return };
    let recipients = run_shell(&env, "for i in $(seq 30); do age-keygen | age-keygen -y; done").unwrap();
    for (name, plaintext) in PLAINTEXT_FILES {
        env.write(name, plaintext.replace("old", &"long".repeat(5000)));
        run_shell(&env, &format!("sops encrypt -i --age {} {name}", recipients.trim().replace('\n', ",")))
            .unwrap();
        assert_decisions(&env, Deny, &[&format!("echo x >> {name}")]);
    }
}

#[test]
fn a_new_file_is_a_vault_when_sops_has_a_rule_for_it() {
    let rules = [r"path_regex: ^deploy/.*\.ya?ml$", r#"path_regex: "(a|b)\\.enc\\.json$" # keys"#];
    let Some(env) = create_sops_env(&rules) else { return };
    env.write("deploy/keep", "");
    for path in ["deploy/x.yml", "deploy/x.txt", "docs/deploy.yaml", "docs/b.enc.json", "docs/c.enc.json"] {
        let write = format!("echo x > {path}");
        let has_rule =
            run_shell(&env, &format!("echo '{{\"a\": 1}}' | sops encrypt --filename-override {path}"))
                .is_some();
        assert_decisions(&env, if has_rule { Deny } else { NoOpinion }, &[&write]);
        if has_rule {
            let suggested =
                format!("echo '{{\"key\": \"value\"}}' | {}", get_suggested_command(&env, &write));
            assert_decisions(&env, NoOpinion, &[&suggested]);
            run_shell(&env, &suggested).unwrap();
            assert!(run_shell(&env, &format!("sops decrypt {path}")).unwrap().contains("value"));
        }
    }
}

#[test]
fn under_encrypted_regex_only_content_with_such_a_key_counts() {
    let env = TestEnv::new();
    env.write(
        ".sops.yaml",
        "creation_rules:\r\n- path_regex: k8s/.*\r\n  encrypted_regex: ^(data|stringData)$\r\n",
    );
    assert_decisions(&env, Deny, &["printf 'kind: Secret\\nstringData:\\n  a: b\\n' > k8s/new.yaml"]);
    assert_decisions(
        &env,
        NoOpinion,
        &["printf 'kind: Service\\nmetadata: {}\\n' > k8s/new.yaml", "cp k8s/api.yaml k8s/new.yaml"],
    );
    assert_decisions(&env, Ask, &["helm template . > k8s/new.yaml"]);
}

const VAULT: &str = "infra/deploy/secrets/prod.yaml";
const DENIED: Expectation = Expectation::Deny(Rule::SECRETS_VAULT_WRITE);

#[track_caller]
fn assert_detected(env: &TestEnv, name: &str, ciphertext: &str) {
    for text in [ciphertext.to_owned(), format!("\u{FEFF}{}", ciphertext.replace('\n', "\r\n"))] {
        env.write(name, text);
        env.assert_verdict(DENIED, &format!("echo x >> {name}"));
    }
}

#[test]
fn vaults_with_up_to_40_age_and_pgp_recipients_are_detected() {
    let Some(mut env) = create_sops_env(&["path_regex: .*"]).filter(|_| require_program("gpg")) else {
        return;
    };
    env.variables.insert("GNUPGHOME".into(), env.home.join("gnupg").to_str().unwrap().into());
    let generate_keys = "mkdir -m 700 $GNUPGHOME
        for i in $(seq 40); do
            printf '%s\\n' %no-protection 'Key-Type: eddsa' 'Key-Curve: ed25519' 'Subkey-Type: ecdh' \
                'Subkey-Curve: cv25519' \"Name-Email: user$i@example.com\" %commit
        done | gpg --batch --generate-key
        gpgconf --kill gpg-agent
        gpg --list-keys --with-colons | grep -A1 ^pub | grep ^fpr | cut -d: -f10";
    let pgp_keys = run_shell(&env, generate_keys).unwrap();
    let age_keys = run_shell(&env, "for i in $(seq 40); do age-keygen | age-keygen -y; done").unwrap();
    assert_eq!(pgp_keys.lines().count(), 40);
    for count in [4, 40] {
        let join_keys = |keys: &str| Vec::from_iter(keys.lines().take(count)).join(",");
        let recipients = format!("--pgp {} --age {}", join_keys(&pgp_keys), join_keys(&age_keys));
        for (name, plaintext) in PLAINTEXT_FILES {
            env.write(name, plaintext.replace("old", &"long".repeat(5000)));
            let ciphertext = run_shell(&env, &format!("sops encrypt {recipients} {name}")).unwrap();
            // Without an extension, only the content identifies the vault.
            assert_detected(&env, "unnamed", &ciphertext);
            env.write("quote.py", format!("SAMPLE = \"\"\"\n{ciphertext}\n\"\"\"\nprint(SAMPLE)\n"));
            env.assert_verdict(Expectation::NoOpinion, "echo x >> quote.py");
        }
    }
}

#[test]
fn reformatted_vaults_are_detected() {
    let Some(env) = create_sops_env(&["path_regex: .*"]).filter(|_| require_program("jq")) else { return };
    let encrypt = |name: &str, plaintext: &str, filter: &str| {
        env.write(name, plaintext);
        run_shell(&env, &format!("sops encrypt {name} | {filter}")).unwrap()
    };
    let json = format!(r#"{{"a": "1", "z": "{}"}}"#, "long".repeat(5000));
    for filter in ["jq -S .", "jq -c .", "jq -cS ."] {
        assert_detected(&env, "unnamed", &encrypt("a.json", &json, filter));
    }
    assert_detected(&env, "unnamed", &encrypt("a.yaml", "# note\na: 1\n---\nb: 2\n", "cat"));
    let yaml = encrypt("a.yaml", "a: 1\n", "cat");
    for suffix in ["# vim: ft=yaml\n", "z_unencrypted:\n  - item\n"] {
        assert_detected(&env, "unnamed", &format!("{yaml}{suffix}"));
    }
    assert_detected(&env, "unnamed", &yaml.replace("mac: ", "mac:\n        "));
    assert_detected(&env, "a.yaml", &format!("<<<<<<< HEAD\n{yaml}=======\n{yaml}>>>>>>> main\n"));
    assert_detected(&env, "unnamed", "$ANSIBLE_VAULT;1.2;AES256;prod\n3132\n");
    env.write("quote.yaml", format!("sample: |\n  {}", yaml.replace('\n', "\n  ")));
    env.assert_verdict(Expectation::NoOpinion, "echo x >> quote.yaml");

    let key = run_shell(&env, "age-keygen -y ~/key").unwrap();
    let group = format!("  - age: [{}]\n", key.trim());
    env.write(".sops.yaml", format!("creation_rules:\n- key_groups:\n{group}{group}"));
    assert_detected(&env, "unnamed", &encrypt("a.yaml", "a: 1\n", "cat"));
}

#[test]
fn a_broken_sops_config_asks_where_a_rule_could_match() {
    let env = TestEnv::new();
    for rules in ["- path_regex: keys/.*\n  age: [\n", "- path_regex: keys/(.*\n"] {
        env.write(".sops.yaml", format!("creation_rules:\n{rules}"));
        env.assert_verdict(Expectation::Ask(Rule::GUARD_INCOMPLETE), "echo x > keys/new.yaml");
        env.assert_verdict(Expectation::NoOpinion, "echo x > src/new.rs");
    }
    for rules in ["- {path_regex: keys/.*,age: other}\n", "- path_regex: other\n    x|keys/.*\n"] {
        env.write(".sops.yaml", format!("creation_rules:\n{rules}"));
        env.assert_verdict(DENIED, "echo x > keys/new.yaml");
    }
}

#[test]
fn bulk_writes_find_a_vault_among_thousands_of_files() {
    let env = TestEnv::new();
    let mut diff = String::new();
    let append_section = |diff: &mut String, name: &str| {
        diff.push_str(&format!(
            "--- a/big/{name}\n+++ b/big/{name}\n@@ -1 +1 @@\n-a\n+{}\n",
            "z".repeat(800)
        ));
    };
    for index in 0..5500 {
        env.write(format!("big/{index}.yaml"), "password: a\n");
        env.write(format!("stage/{index}.yaml"), "password: b\n");
        append_section(&mut diff, &format!("{index}.yaml"));
    }
    env.write("stage/z.yaml", "password: b\n");
    append_section(&mut diff, "z.yaml");
    env.write("big.diff", diff);
    let commands = [
        "grep -rl password big | xargs sed -i s/password/pw/",
        "find big -name '*.yaml' -exec sed -i s/password/pw/ {} +",
        "sed -i s/password/pw/ big/*",
        "cp -r stage/. big",
        "cp stage/* big",
        "rsync -a stage/ big/",
        "git apply big.diff",
    ];
    commands.iter().for_each(|command| env.assert_verdict(Expectation::NoOpinion, command));
    fs::copy(env.project.join(VAULT), env.project.join("big/z.yaml")).unwrap();
    commands.iter().for_each(|command| env.assert_verdict(DENIED, command));
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_hides_no_vault() {
    use std::os::unix::ffi::OsStrExt;

    let env = TestEnv::new();
    let name = std::ffi::OsStr::from_bytes(b"odd/caf\xe9.yaml");
    env.write(name, fs::read(env.project.join(VAULT)).unwrap());
    env.write("odd.diff", "--- a\n+++ \"b/odd/caf\\351.yaml\"\n+a\n");
    for command in [
        "sed -i s/a/b/ odd/*",
        "find odd -type f -exec sed -i s/a/b/ {} +",
        "grep -rl password odd | xargs sed -i s/password/pw/",
        "git apply odd.diff",
    ] {
        env.assert_verdict(Expectation::Ask(Rule::GUARD_INCOMPLETE), command);
    }
}

#[test]
fn a_revision_is_matched_to_a_vault_by_path() {
    let env = TestEnv::new();
    env.assert_verdict(Expectation::NoOpinion, &format!("git show HEAD:{VAULT} | tee {VAULT}"));
    for path in ["other/prod.yaml", "prod.yaml", "./secrets/prod.yaml"] {
        let command = format!("git show HEAD:{path} | tee {VAULT}");
        env.assert_verdict(Expectation::Ask(Rule::SECRETS_VAULT_WRITE), &command);
    }
}
