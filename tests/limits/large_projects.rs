//! Projects of ordinary size are checked in full.

use tagout::model::rule::Rule;

use crate::support::TestEnv;
use crate::support::expectation::Expectation::{Ask, NoOpinion};

#[test]
fn every_export_and_target_of_a_large_makefile_is_analyzed() {
    let env = TestEnv::new();
    let exports = String::from_iter((0..300).map(|index| format!("export A{index} = x\n")));
    let objects = String::from_iter((0..5000).map(|index| format!(" o{index}.o")));
    let rules = "%.o: %.c\n\tcc -c $< -o $@\nbuild: $(OBJECTS)\n\tcc $(OBJECTS)\nrelease: build upload\n\
                 upload:\n\trsync -a app prod:/srv/\nfix:\n\tpsql -c 'update t set a = 1 where id = 2'\n";
    env.write(
        "Makefile",
        format!("{exports}fix: export PGHOST = db.prod.example.com\nOBJECTS ={objects}\n{rules}"),
    );
    env.assert_verdict(Ask(Rule::PROD_WRITE), "make fix");
    env.assert_verdict(Ask(Rule::PROD_WRITE), "make release");
    env.assert_verdict(NoOpinion, "make build");
}

#[test]
fn an_export_can_differ_by_target() {
    let env = TestEnv::new();
    let recipe = "\tpsql -c 'update t set a = 1 where id = 2'\n";
    env.write("Makefile", format!("export PGHOST = db.$@.example.com\nall: dev prod\ndev prod:\n{recipe}"));
    env.assert_verdict(NoOpinion, "make dev");
    env.assert_verdict(Ask(Rule::PROD_WRITE), "make all");
}

#[test]
fn a_makefile_over_a_limit_asks() {
    let env = TestEnv::new();
    let doubling = String::from_iter((0..60).map(|index| format!("V{index} = $(V{0})$(V{0})\n", index + 1)));
    env.write("Makefile", format!("{doubling}HOST ?= $(HOST)\nall:\n\t$(V0)\nown:\n\techo $(HOST)\n"));
    env.assert_verdict(Ask(Rule::GUARD_LIMIT), "make all");
    env.assert_verdict(NoOpinion, "make own");
}

#[test]
fn only_the_long_scripts_of_installed_tools_are_skipped() {
    let env = TestEnv::new();
    let script = format!("{}ssh prod reboot\n", "# padding\n".repeat(4000));
    // The call writes each script, so that the test needs no file under /opt or /usr.
    env.write("long.sh", script);
    for path in ["/opt/app/deploy.sh", "/usr/src/app/deploy.sh", "/usr/local/bin/deploy", "./configure"] {
        let verdict = env.judge(&format!("cp long.sh {path}; bash {path}"));
        assert!(verdict.findings.iter().any(|finding| finding.rule == Rule::PROD_WRITE), "{path}");
    }
    env.assert_verdict(NoOpinion, "cp long.sh ~/.nvm/nvm.sh; . ~/.nvm/nvm.sh");
}

#[test]
fn long_link_lists_and_pipelines_are_followed() {
    let env = TestEnv::new();
    let links = String::from_iter((0..200).map(|index| format!("ln -s README.md l{index}; ")));
    let verdict = env.judge(&format!("ln -s infra/deploy/secrets/prod.yaml first; {links}echo a > first"));
    assert_eq!(verdict.findings[0].rule, Rule::SECRETS_VAULT_WRITE);
    let filters = " | cat".repeat(100);
    env.assert_verdict(Ask(Rule::FILES_UNSAVED), &format!("find notes -name '*.md'{filters} | xargs rm"));
}
