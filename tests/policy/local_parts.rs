//! The local parts of an allowed call, against real temporary directories, repositories and env files.

use std::fs;
use std::os::unix::fs::{chown, symlink};
use std::path::PathBuf;

use crate::support::TestEnv;
use crate::support::expectation::Expectation::{Allow, NoOpinion, NotAllowed};

const QUERY: &str = r#"psql "$DATABASE_URL" -c 'select 1'"#;

/// Returns an environment whose `TMPDIR` is a new directory, and that directory.
fn create_env_with_tmpdir() -> (TestEnv, PathBuf) {
    let mut env = TestEnv::new();
    let directory = env.home.with_file_name("tmp");
    fs::create_dir(&directory).unwrap();
    env.variables.insert("TMPDIR".into(), directory.to_str().unwrap().into());
    (env, directory)
}

/// Returns a made-up token, which no file of the project holds.
fn create_token() -> String {
    ["gh", "p_", &"a1B2".repeat(9)].concat()
}

fn append_to_file(env: &TestEnv, path: &str, text: &str) {
    env.write(path, fs::read_to_string(env.project.join(path)).unwrap() + text);
}

#[test]
fn only_a_data_file_of_the_user_is_overwritten() {
    let (env, directory) = create_env_with_tmpdir();
    for name in ["old.log", "old.sh", "old", "linked.log", "clone/.git/HEAD"] {
        env.write(directory.join(name), "text\n");
    }
    env.write(directory.join("executable.txt"), "#!/bin/sh\n");
    fs::hard_link(directory.join("linked.log"), env.project.join("linked.log")).unwrap();
    env.assert_verdict(Allow, "ssh prod uptime > $TMPDIR/old.log; cat $TMPDIR/old.log; rm $TMPDIR/old.log");
    for name in ["old.sh", "old", "linked.log", "executable.txt", "clone/new.txt"] {
        env.assert_verdict(NotAllowed, &format!("ssh prod uptime > $TMPDIR/{name}"));
    }
    env.assert_verdict(NoOpinion, "ssh prod uptime; rm $TMPDIR/old.log");
}

#[test]
fn a_file_of_another_user_is_not_overwritten() {
    let (env, directory) = create_env_with_tmpdir();
    let file = env.write(directory.join("shared/old.log"), "text\n");
    // Only root can give a file away. Any other user finds a directory of root below the same `TMPDIR`.
    if chown(&file, Some(1), None).is_ok() {
        env.assert_verdict(Allow, "ssh prod uptime > $TMPDIR/shared/new.log");
        env.assert_verdict(NoOpinion, "ssh prod uptime > $TMPDIR/shared/old.log");
        chown(directory.join("shared"), Some(1), None).unwrap();
        env.assert_verdict(NoOpinion, "ssh prod uptime > $TMPDIR/shared/new.log");
    } else {
        let mut env = env;
        env.variables.insert("TMPDIR".into(), "/var".into());
        env.assert_verdict(NotAllowed, "ssh prod uptime > /var/cache/new.log");
    }
}

#[test]
fn an_existing_directory_is_not_removed_or_filled() {
    let (env, directory) = create_env_with_tmpdir();
    env.write(directory.join("old/notes.txt"), "text\n");
    env.assert_verdict(Allow, "mkdir -p $TMPDIR/old; cd $TMPDIR/old; ssh prod uptime > a.txt");
    env.assert_verdict(
        NoOpinion,
        "mkdir -p $TMPDIR/old; ssh prod uptime > $TMPDIR/old/a.txt; rm -r $TMPDIR/old",
    );
    env.assert_verdict(NoOpinion, "scp -r prod:/var/log/old $TMPDIR");
}

#[test]
fn symlinks_are_resolved() {
    let (env, directory) = create_env_with_tmpdir();
    symlink(env.project.join("README.md"), directory.join("link-0.txt")).unwrap();
    symlink(&env.home, directory.join("home")).unwrap();
    symlink(env.project.join(".env"), env.project.join("settings.txt")).unwrap();
    symlink(&directory, env.project.join("scratch")).unwrap();
    env.assert_verdict(Allow, "ssh prod uptime > scratch/a.txt");
    for command in [
        "ssh prod uptime > $TMPDIR/link-0.txt",
        "ssh prod uptime > $TMPDIR/link-$?.txt",
        "ssh prod uptime > $TMPDIR/home/a.txt",
        "ssh prod uptime > $TMPDIR/home/../a.txt",
        "ssh prod uptime; cat $TMPDIR/home/Documents/thesis.txt",
        "ssh prod uptime; cat settings.txt",
        "ssh prod uptime > $TMPDIR/a.txt; ssh -i scratch/a.txt prod uptime",
    ] {
        env.assert_verdict(NotAllowed, command);
    }
}

#[test]
fn the_project_and_the_home_directory_are_never_temporary() {
    let mut env = TestEnv::new();
    for directory in
        [env.project.clone(), env.home.clone(), env.home.parent().unwrap().to_owned(), "/".into()]
    {
        env.variables.insert("TMPDIR".into(), directory.to_str().unwrap().into());
        env.assert_verdict(NoOpinion, "ssh prod uptime > a.txt");
    }
    env.variables.insert("TMPDIR".into(), env.home.parent().unwrap().to_str().unwrap().into());
    env.assert_verdict(NoOpinion, "ssh prod uptime > ~/a.txt");
    env.assert_verdict(Allow, "ssh prod uptime > $TMPDIR/a.txt");
}

#[test]
fn mktemp_needs_a_usable_tmpdir() {
    let (env, directory) = create_env_with_tmpdir();
    let command = r#"d=$(mktemp -d); ssh prod uptime > "$d/a.txt""#;
    env.assert_verdict(Allow, command);
    fs::remove_dir(directory).unwrap();
    env.assert_verdict(NoOpinion, command);
}

#[test]
fn a_file_that_an_inherited_variable_names_is_not_written() {
    let (mut env, directory) = create_env_with_tmpdir();
    env.variables.insert("AWS_CONFIG_FILE".into(), format!("{}/aws.txt", directory.display()));
    env.variables.insert("PYTHONPATH".into(), format!("/usr/lib:{}/modules", directory.display()));
    env.assert_verdict(Allow, "ssh prod uptime > $TMPDIR/other.txt");
    env.assert_verdict(NoOpinion, "ssh prod uptime > $TMPDIR/aws.txt");
    env.assert_verdict(NoOpinion, "ssh prod uptime > $TMPDIR/modules/a.py");
}

#[test]
fn an_executed_file_may_not_be_replaced_through_another_name() {
    let (env, directory) = create_env_with_tmpdir();
    env.write(directory.join("q1.txt"), "select 1;\n");
    env.assert_verdict(Allow, "psql service=main -f $TMPDIR/q1.txt");
    for command in [
        "echo 'vacuum;' > $TMPDIR/../tmp/q1.txt; psql service=main -f $TMPDIR/q1.txt",
        "echo 'vacuum;' > $TMPDIR/q0.txt; cat $TMPDIR/q*.txt | psql service=main",
        "for i in $(seq 2); do psql service=main -c \"$(cat $TMPDIR/q1.txt)\"; echo vacuum > $TMPDIR/q1.txt; done",
    ] {
        env.assert_verdict(NotAllowed, command);
    }
}

#[test]
fn a_file_that_holds_a_credential_is_not_read() {
    let (env, directory) = create_env_with_tmpdir();
    env.write(directory.join("saved.txt"), create_token());
    env.write("deploy/notes.txt", format!("url = postgres://app:{}@db.example.com/app\n", "Zq7".repeat(4)));
    env.write("dump.gz", [0x1F, 0x8B, 0x08, 0x00]);
    for read in ["cat $TMPDIR/saved.txt", "head deploy/notes.txt", "grep -r url deploy", "zcat dump.gz"] {
        env.assert_verdict(NotAllowed, &format!("ssh prod uptime; {read}"));
    }
    env.assert_verdict(Allow, "ssh prod uptime; wc -l deploy/notes.txt");
}

#[test]
fn git_is_not_allowed_if_the_repository_configures_a_program() {
    let command = "ssh prod uptime; git status";
    for config in [
        "[core]\nfsmonitor = ./run\n",
        "[core]\npager = ./run\n",
        "[diff]\nexternal = ./run\n",
        "[filter \"a\"]\nclean = ./run\n",
        "[gpg]\nprogram = ./run\n",
        "[remote \"origin\"]\npromisor = true\n",
        "[include]\npath = ../more\n",
        "[core]\nhooksPath = hooks\n",
    ] {
        let env = TestEnv::new();
        env.write("hooks/post-index-change", "#!/bin/sh\n");
        append_to_file(&env, ".git/config", "[user]\nname = dev\n");
        env.assert_verdict(Allow, command);
        append_to_file(&env, ".git/config", config);
        env.assert_verdict(NoOpinion, command);
    }
}

#[test]
fn an_env_file_may_hold_the_settings_of_an_application() {
    let env = TestEnv::new();
    let settings = format!(
        "# Mail\n\nexport APP_NAME=\"My app\" # shown\nPORT=80\nAPI_TOKEN='{}'\nSITE_URL=https://${{APP_NAME}}/a?b=c\n",
        create_token()
    );
    append_to_file(&env, ".env.production", &settings);
    let with_file = |command: &str| format!("set -a; source .env.production; set +a; {command}");
    env.assert_verdict(Allow, &with_file(QUERY));
    let query = r#"PGPASSWORD=$API_TOKEN psql -h db.prod.example.com -U "$APP_NAME" -p $PORT -c 'select 1'"#;
    env.assert_verdict(Allow, &with_file(query));
    env.assert_verdict(
        Allow,
        &with_file(r#"curl -H "Authorization: $API_TOKEN" https://api.prod.example.com/"#),
    );
    for command in [
        r#"curl -v -H "Authorization: $API_TOKEN" https://api.prod.example.com/"#,
        r#"curl "https://api.prod.example.com/$API_TOKEN""#,
        r#"psql -h db.prod.example.com -U "$API_TOKEN" -c 'select 1'"#,
    ] {
        env.assert_verdict(NotAllowed, &with_file(command));
    }
}

#[test]
fn an_env_file_may_not_run_commands_or_configure_a_client() {
    let env = TestEnv::new();
    let original = fs::read_to_string(env.project.join(".env.production")).unwrap();
    for line in [
        "APP_NAME=$(./run)",
        "APP_NAME=\"`./run`\"",
        "APP_NAME=a ./run",
        "APP_NAME=a; ./run",
        "APP_NAME=a>README.md",
        "APP_NAME=${UNSET:?$DATABASE_URL}",
        "psql() { ./run; }",
        "PATH=./bin:$PATH",
        "LD_PRELOAD=./a.so",
        "PSQLRC=./commands",
        "PERL5OPT=-Ma",
        "PGOPTIONS='-c search_path=a -c session_preload_libraries=a'",
        "AWS_ENDPOINT_URL=https://example.net",
        "HTTPS_PROXY_URL=https://example.net",
    ] {
        env.write(".env.production", format!("{original}{line}\n"));
        env.assert_verdict(NotAllowed, &format!("set -a; source .env.production; {QUERY}"));
    }
}
