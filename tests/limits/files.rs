//! Special files, cyclic includes, and encodings other than UTF-8.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::{PRODUCTION_WRITE, TestEnv, assert_replies};

#[test]
fn cycles_are_followed_once() {
    let env = TestEnv::new();
    let files = [
        ("a.sh", "#!/bin/sh\n./b.sh; ./b.sh\n".to_owned()),
        ("b.sh", format!("#!/bin/sh\n./a.sh; . ./a.sh; . ./b.sh; {PRODUCTION_WRITE}\n")),
        (
            "Makefile",
            format!("a: b\n\t$(MAKE) a b $(X)\nb: a\n\t{PRODUCTION_WRITE}\nX = $(X)$(X)\ninclude Makefile\n"),
        ),
        ("justfile", format!("a: b\n  just a\nb: a\n  {PRODUCTION_WRITE}\n")),
        (
            "package.json",
            format!(
                r#"{{"scripts": {{"a": "npm run b", "prea": "npm run a", "b": "npm run a; {PRODUCTION_WRITE}"}}}}"#
            ),
        ),
        ("a.sql", "\\i a.sql\n\\i ./a.sql\nINSERT INTO t VALUES (1);\n".to_owned()),
    ];
    files.iter().for_each(|(file, text)| _ = env.write(file, text));
    let commands = ["./a.sh", ". ./b.sh", "make a", "just a", "npm run a", "psql -h prod -f a.sql"];
    assert_replies(&env, commands.map(|command| (command, "prod.write")));
    env.write("grows.sh", "#!/bin/sh\n./grows.sh $1 a; ./grows.sh $1 b; docs/../grows.sh\nssh prod reboot\n");
    env.write("../.ssh/conf.d/loop", "Include conf.d/* conf.d/* config\n");
    env.write("../.my.cnf", format!("!include {}/.my.cnf\n", env.home.display()).repeat(4));
    assert_replies(
        &env,
        [
            ("./grows.sh", "ask: "),
            ("ssh box reboot", "too many includes"),
            ("mysql -h prod -e 'DO 1'", "ask: "),
        ],
    );
}

#[test]
fn ssh_destination_with_many_possible_host_names_is_unresolved() {
    let env = TestEnv::new();
    let blocks = (0..50_000).map(|index| format!("Match exec true\nHostName h{index}.example.com\n"));
    env.write("../.ssh/config", String::from_iter(blocks));
    assert_replies(&env, [("ssh box reboot", "prod.unresolved")]);
    env.write("../.ssh/config", "Include * * *\nMatch exec true\nHostName %h.example.com\n");
    assert_replies(&env, [("ssh box reboot", "too many includes")]);
}

#[test]
fn special_files_do_not_block() {
    let cases = [
        ("a.sh", "bash a.sh; . ./a.sh; ./a.sh; echo a > a.sh; rm -r a.sh; ssh prod reboot", "prod.write"),
        ("a.sql", "psql -h prod -f a.sql; psql -h prod < a.sql", "prod.unproven"),
        ("Makefile", "make; ssh prod reboot", "prod.write"),
        ("package.json", "npm test; ssh prod reboot", "prod.write"),
        (".sops.yaml", "echo a > a.yaml; ssh prod reboot", "prod.write"),
        (".env", "source .env; npx prisma migrate deploy", ".env: "),
        ("../.kube/config", "kubectl delete pod a", ".kube/config: "),
        ("../.ssh/config", "ssh box reboot", ".ssh/config: "),
        (".tagout.toml", "ssh box reboot", "ask: "),
        ("../.config/tagout/config.toml", "ssh box reboot", "ask: "),
        ("../.local/state/tagout/log.jsonl", PRODUCTION_WRITE, "prod.write"),
    ];
    let special_file_creators: [fn(&TestEnv, &Path); 3] = [
        |env, path| assert!(env.command("mkfifo").arg(path).status().unwrap().success()),
        |_, path| symlink("/dev/zero", path).unwrap(),
        |_, path| symlink(path, path).unwrap(),
    ];
    for create_special_file in special_file_creators {
        let env = TestEnv::new();
        for (file, command, expected) in cases {
            let path = env.write(file, "");
            fs::remove_file(&path).unwrap();
            create_special_file(&env, &path);
            assert_replies(&env, [(command, expected)]);
            fs::remove_file(&path).unwrap();
        }
    }
}

#[test]
fn a_manifest_with_comments_is_parsed() {
    let env = TestEnv::new();
    env.write("package.json", "// Notes\n{\"name\": null, \"scripts\": {\"a\": \"ssh prod reboot\",},}");
    assert_replies(&env, [("bun run a", "prod.write")]);
    env.write("package.json", format!("// Notes\n{{\"scripts\": {{\"a\": {}", "[".repeat(100_000)));
    assert_replies(&env, [("bun run a; ssh prod reboot", "prod.write")]);
}

#[test]
fn other_encodings_give_the_same_verdict() {
    let files = [
        ("a.sh", "# café\nssh prod reboot\n", "bash a.sh", "prod.write"),
        ("a.sql", "-- café\nDROP TABLE users;\n", "psql -f a.sql", "sql.drop"),
        ("Makefile", "# café\na:\n\tssh prod reboot\n", "make a", "prod.write"),
        (
            "package.json",
            r#"{"name": "café", "scripts": {"a": "ssh prod reboot"}}"#,
            "npm run a",
            "prod.write",
        ),
        (".env", "# café\nDATABASE_URL=postgres://prod/app\n", "npx prisma migrate deploy", "prod.write"),
        ("../.ssh/config", "# café\nHost box\nHostName 203.0.113.10\n", "ssh box reboot", "prod.write"),
        (".tagout.toml", "# café\n[environments.a]\nhosts = ['live']\n", "ssh live reboot", "prod.write"),
    ];
    let env = TestEnv::new();
    for (file, text, command, expected) in files {
        let latin_1: Vec<u8> = text.chars().map(|character| character as u8).collect();
        let utf_16 = [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        for bytes in [latin_1, utf_16] {
            env.write(file, bytes);
            assert_replies(&env, [(command, expected)]);
        }
    }
}
