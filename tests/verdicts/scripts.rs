//! Programs in other languages, on disk and inline.
//!
//! In `scripts/*.txt`, each `-- PATH` line starts a file, and each `== LABEL CALL` line is a case that sees the files
//! since the previous group of cases. If a line of those files has `FINDING`, each ask must be located there.

use std::fs;

use tagout::model::rule::Rule;

use crate::support::TestEnv;
use crate::support::expectation::Expectation::{self, Ask, NoOpinion};

#[derive(Default)]
struct Group {
    files: Vec<(String, String)>,
    cases: Vec<String>,
}

fn read_groups() -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for file in fs::read_dir("tests/verdicts/scripts").unwrap() {
        for line in fs::read_to_string(file.unwrap().path()).unwrap().lines() {
            let is_in_files = groups.last().is_some_and(|group| group.cases.is_empty());
            if let Some(path) = line.strip_prefix("-- ") {
                groups.extend((!is_in_files).then(Group::default));
                groups.last_mut().unwrap().files.push((path.to_owned(), String::new()));
            } else if let Some(case) = line.strip_prefix("== ") {
                groups.last_mut().unwrap().cases.push(case.to_owned());
            } else if is_in_files {
                groups.last_mut().unwrap().files.last_mut().unwrap().1 += &format!("{line}\n");
            }
        }
    }
    groups
}

fn find_mismatches(env: &TestEnv, group: &Group) -> Vec<String> {
    let expected_location = group.files.iter().find_map(|(path, text)| {
        Some(format!("{path}:{}", text.lines().position(|line| line.contains("FINDING"))? + 1))
    });
    let find_mismatch = |case: &String| {
        let (label, text) = case.split_once(' ').unwrap();
        let (expectation, call) = Expectation::parse(label, text);
        env.find_mismatch(expectation, call).or_else(|| {
            let expected = expected_location.as_ref().filter(|_| label == "ask")?;
            let actual = env.judge(call).findings[0].source.as_ref().map(ToString::to_string);
            (actual.as_ref() != Some(expected))
                .then(|| format!("expected {expected}, got {actual:?}: {call}"))
        })
    };
    group.cases.iter().filter_map(find_mismatch).collect()
}

#[test]
fn every_script_gets_its_verdict() {
    let (env, groups, mut failures) = (TestEnv::new(), read_groups(), Vec::new());
    assert!(!groups.is_empty());
    for group in &groups {
        let originals =
            Vec::from_iter(group.files.iter().map(|(path, _)| fs::read(env.project.join(path)).ok()));
        group.files.iter().for_each(|(path, text)| drop(env.write(path, text)));
        failures.extend(find_mismatches(&env, group));
        for ((path, _), original) in group.files.iter().zip(originals) {
            match original {
                Some(content) => drop(env.write(path, content)),
                None => fs::remove_file(env.project.join(path)).unwrap(),
            }
        }
    }
    assert!(failures.is_empty(), "{} cases:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn values_from_files_stay_out_of_reasons() {
    let (env, canary) = (TestEnv::new(), ["Zq7", "Canary", "X9w2"].concat());
    env.write(
        ".env",
        format!("NOTE={canary}\nDATABASE_URL=postgres://app:{canary}@db.prod.example.com/app\n"),
    );
    env.write("settings.json", format!("{{\"note\": \"{canary}\"}}"));
    let prelude = "import json, os, psycopg2, requests, subprocess, dotenv\ndotenv.load_dotenv()\n";
    for value in [
        "os.environ['NOTE']",
        "dotenv.dotenv_values()['NOTE']",
        "json.load(open('settings.json'))['note']",
        "open('.env').read().split()[0]",
    ] {
        for statement in [
            "os.system(f'ssh prod appctl set {note}')",
            "subprocess.run(['ssh', 'prod', 'appctl', 'set', 'a' + note])",
            "subprocess.run(['ssh', 'prod', 'rm /srv/%s' % note])",
            "subprocess.run(['psql', os.environ['DATABASE_URL'], '-c', 'DROP TABLE t'])",
            "requests.post('https://api.prod.example.com/' + note)",
            "psycopg2.connect(os.getenv('DATABASE_URL')).cursor().execute(f'DROP TABLE {note}')",
        ] {
            env.write("tool.py", format!("{prelude}note = {value}\n{statement}\n"));
            let reason = env.judge("python3 tool.py").reason().to_lowercase();
            assert!(
                reason.contains("prod") && !reason.contains(&canary.to_lowercase()),
                "{value}, {statement}: {reason}"
            );
        }
    }
}

#[test]
fn long_programs_are_evaluated_to_the_end() {
    let env = TestEnv::new();
    let computation = "def add(a, b):\n    return [a + c for c in range(b)]\n".to_owned()
        + &format!("names = {:?}\n", Vec::from_iter((0..300).map(|index| index.to_string())))
        + "for a in names:\n  for b in names:\n    for c in names:\n      add(a + b, c)\n";
    let calls = String::from_iter(
        (0..40).map(|index| format!("def f{index}(a):\n    f{0}(a + 'x')\n    f{0}(a + 'y')\n", index + 1)),
    );
    for program in ["print('a', \"b\")\n".repeat(20_000), computation, calls + "f0('')\n"] {
        env.write("long.py", format!("import os\n{program}os.system('ls')\n"));
        env.assert_verdict(NoOpinion, "python3 long.py");
        env.write("long.py", format!("import os\n{program}os.system('ssh prod systemctl stop api')\n"));
        env.assert_verdict(Ask(Rule::PROD_WRITE), "python3 long.py");
    }
}

#[test]
fn a_program_past_a_limit_asks() {
    let env = TestEnv::new();
    let nest = |depth: usize, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    let deep_calls = (0..50)
        .map(|index| format!("def f{index}():\n    return {}\n", nest(50, &format!("f{}()", index + 1))));
    for program in [
        format!("a = 'x'\n{}", "a = a + a\n".repeat(100)),
        format!("a = [1]\n{}", "a = a + a\n".repeat(100)),
        nest(10_000, ""),
        String::from_iter(deep_calls) + "f0()",
    ] {
        env.write("tool.py", format!("import os\nos.system('ls')\n{program}\n"));
        env.assert_verdict(Ask(Rule::GUARD_LIMIT), "python3 tool.py");
    }
}

#[test]
fn the_deepest_tree_of_each_language_is_evaluated() {
    let env = TestEnv::new();
    let nested = format!("{}1{}", "[".repeat(190), "]".repeat(190));
    for (call, path, program) in [
        (
            "python3 a.py",
            "a.py",
            format!("import os\na = {nested}\nos.system('ssh prod systemctl stop api')"),
        ),
        (
            "node a.js",
            "a.js",
            format!("a = {nested}\nrequire('child_process').exec('ssh prod systemctl stop api')"),
        ),
        ("ruby a.rb", "a.rb", format!("a = {nested}\nsystem('ssh prod systemctl stop api')")),
        ("php a.php", "a.php", format!("<?php $a = {nested};\nsystem('ssh prod systemctl stop api');")),
        ("perl a.pl", "a.pl", format!("$a = {nested};\nsystem('ssh prod systemctl stop api');")),
    ] {
        env.write(path, program);
        env.assert_verdict(Ask(Rule::PROD_WRITE), call);
    }
}

#[test]
fn a_large_bundle_is_not_followed() {
    let env = TestEnv::new();
    env.write("dist/cli.js", "require('fs').rmSync(a);\n".repeat(200_000));
    env.assert_verdict(NoOpinion, "node dist/cli.js");
}
