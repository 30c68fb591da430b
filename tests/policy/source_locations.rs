//! A finding names the file and the line that its command was read from.

use tagout::model::rule::Rule;

use crate::support::TestEnv;
use crate::support::expectation::Expectation::{Ask, NoOpinion};

fn get_first_location(env: &TestEnv, call: &str) -> Option<String> {
    let verdict = env.judge(call);
    verdict.findings.first().unwrap().source.as_ref().map(ToString::to_string)
}

#[test]
fn a_finding_is_located_in_the_innermost_file() {
    let env = TestEnv::new();
    env.write("lib.sh", "# Functions\r\nstop() {\r\n  ssh prod systemctl stop api\r\n}\r\n");
    env.write("outer.sh", "echo start\n. ./lib.sh\nstop\n");
    env.write("heredoc.sh", "ssh prod <<'END'\nuptime\nsystemctl stop api\nEND\n");
    env.write("remote.sh", "uptime\n\nreboot\n");
    env.write("db/fix.sql", "SELECT 1;\n\nUPDATE t SET a = 1 WHERE id = 2;\n");
    env.write("db/all.sql", "\\ir fix.sql\n");
    env.write("Makefile", "include *.mk\nHOST = prod\nship:\n\t@echo a \\\n\t  b\n\tssh $(HOST) reboot\n");
    env.write("extra.mk", "\nother: ; ssh prod reboot\n");
    env.write("justfile", "ship:\n  echo a\n  ssh prod reboot\n");
    env.write(
        "package.json",
        "{\"name\": \"ship\",\n\"scripts\": {\n\"a\": \"ship\",\n\"ship\": \"ssh prod reboot\"}}",
    );
    for (call, expected) in [
        ("bash outer.sh", "lib.sh:3"),
        ("bash heredoc.sh", "heredoc.sh:3"),
        ("ssh prod bash < remote.sh", "remote.sh:3"),
        ("cat remote.sh | ssh prod", "remote.sh:3"),
        ("ssh prod \"$(cat remote.sh)\"", "remote.sh:3"),
        ("psql -h db.prod.example.com -c \"$(cat db/fix.sql)\"", "db/fix.sql:3"),
        ("psql -h db.prod.example.com -f db/all.sql", "db/fix.sql:3"),
        ("cd db && psql -h db.prod.example.com < fix.sql", "db/fix.sql:3"),
        ("make ship", "Makefile:6"),
        ("make other", "extra.mk:2"),
        ("just ship", "justfile:3"),
        ("npm run ship", "package.json:4"),
    ] {
        assert_eq!(get_first_location(&env, call).as_deref(), Some(expected), "{call}");
    }
    assert_eq!(get_first_location(&env, ". ./lib.sh; ssh prod reboot"), None);
}

#[test]
fn a_verdict_lists_every_file_that_the_call_runs() {
    let env = TestEnv::new();
    let verdict = env.judge("bash scripts/build.sh; bash scripts/restart.sh; bash scripts/build.sh");
    let names = Vec::from_iter(verdict.source_files.iter().map(|file| file.name.as_str()));
    assert_eq!(names, ["scripts/build.sh", "scripts/restart.sh"]);
}

#[test]
fn included_makefiles_define_rules_and_variables() {
    let env = TestEnv::new();
    let rules = "fix:\n\tpsql \"$$DATABASE_URL\" -c 'update t set a = 1 where id = 2'\n";
    env.write(
        "Makefile",
        format!("STAGE =\n-include .env$(STAGE) missing.mk\ninclude Makefile\nexport\n{rules}"),
    );
    env.assert_verdict(NoOpinion, "make fix");
    env.assert_verdict(Ask(Rule::PROD_WRITE), "make fix STAGE=.production");
}
