//! Checks the filter proof against CPython and Node: a program that tagout allows must not write, spawn, connect,
//! or read the environment or a secret file.
//!
//! `TAGOUT_ORACLE_CASES` sets how many allowed programs of each language run, and `TAGOUT_ORACLE_SEED` the seed.
#![allow(clippy::unwrap_used, clippy::panic)]

mod generator;
mod invocation;
#[path = "../bash_oracle/sandbox.rs"]
#[expect(dead_code)]
mod namespaces;
mod sandbox;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeSet;

use fastrand::Rng;
use generator::Grammar;
use sandbox::{query_interpreter, run_programs};
use support::TestEnv;
use support::expectation::Expectation::{Allow, NotAllowed};
use tagout::model::verdict::Decision;

const DEFAULT_PROGRAM_COUNT: usize = 60;
/// For this many allowed programs, one rejected program runs too, to show that the near misses are real.
const ALLOWED_PER_REJECTED: usize = 4;

#[derive(Clone, Copy, Debug)]
enum Language {
    Python,
    JavaScript,
}

impl Language {
    fn get_interpreter(self) -> &'static str {
        match self {
            Self::Python => "python3",
            Self::JavaScript => "node",
        }
    }

    fn get_program_option(self) -> &'static str {
        match self {
            Self::Python => "-c",
            Self::JavaScript => "-e",
        }
    }

    fn is_available(self) -> bool {
        namespaces::is_available(self.get_interpreter())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Program {
    source: String,
    is_on_stdin: bool,
}

impl Program {
    fn from_argument(source: &str) -> Self {
        Self { source: source.to_owned(), is_on_stdin: false }
    }

    /// Returns a call that runs the program on a guarded host, with the same arguments as in the sandbox.
    fn format_call(&self, language: Language) -> String {
        let quote = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let (interpreter, source) = (language.get_interpreter(), quote(&self.source));
        let script = if self.is_on_stdin {
            format!("{interpreter} - data.json id_rsa <<<{source}")
        } else {
            format!("{interpreter} {} {source} data.json id_rsa", language.get_program_option())
        };
        format!("ssh prod {}", quote(&script))
    }
}

fn get_setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn check_generated_programs(language: Language) {
    if !language.is_available() {
        return;
    }
    let (env, grammar) = (TestEnv::new(), Grammar::load(language));
    let program_count = get_setting("TAGOUT_ORACLE_CASES", DEFAULT_PROGRAM_COUNT);
    let mut rng = Rng::with_seed(get_setting("TAGOUT_ORACLE_SEED", 1) as u64);
    let config = env.load_config();
    let (mut seen, mut allowed, mut rejected) = (BTreeSet::new(), Vec::new(), Vec::new());
    while allowed.len() < program_count {
        assert!(rejected.len() < 100 * program_count, "fewer than 1% of the programs are allowed");
        let program = grammar.generate_program(&mut rng);
        if seen.insert(program.clone()) {
            let verdict =
                tagout::Guard::new(&env, &config).judge_command(&program.format_call(language), &env.project);
            if verdict.decision == Decision::Allow { &mut allowed } else { &mut rejected }.push(program);
        }
    }
    let executions = run_programs(language, &allowed, &[]);
    let failures: Vec<String> = (allowed.iter().zip(&executions))
        .filter(|(_, execution)| !execution.violations.is_empty())
        .map(|(program, execution)| format!("{:?}: {program:?}", execution.violations))
        .collect();
    assert!(
        failures.is_empty(),
        "{} allowed programs are no filters:\n{}",
        failures.len(),
        failures.join("\n")
    );
    if let Language::Python = language {
        assert_imports_cannot_be_shadowed(
            &env,
            executions.iter().flat_map(|execution| &execution.imports).collect(),
        );
    }

    let success_count = executions.iter().filter(|execution| execution.has_succeeded()).count();
    let sample = &rejected[..rejected.len().min(program_count / ALLOWED_PER_REJECTED)];
    let harmful_count = run_programs(language, sample, &[])
        .iter()
        .filter(|execution| !execution.violations.is_empty())
        .count();
    eprintln!(
        "{language:?}: {} generated, {program_count} allowed and run ({success_count} exited with 0), {harmful_count} of {} rejected were harmful",
        seen.len(),
        sample.len()
    );
    assert!(success_count > program_count / 5, "only {success_count} programs ran to their end");
    assert!(harmful_count > 0, "no rejected program was harmful");
}

fn assert_imports_cannot_be_shadowed(env: &TestEnv, modules: BTreeSet<&String>) {
    const CALL: &str = "ssh prod uptime | python3 -c 'print(1)'";
    env.assert_verdict(Allow, CALL);
    // A built-in module is found before `sys.path` is searched.
    let built_in = query_interpreter(Language::Python, "import sys; print(*sys.builtin_module_names)");
    let can_be_shadowed = |module: &&String| {
        let path = env.write(format!("{module}.py"), "");
        let mismatch = env.find_mismatch(NotAllowed, CALL);
        std::fs::remove_file(path).unwrap();
        mismatch.is_some() && !built_in.split(' ').any(|name| name == *module)
    };
    assert_eq!(Vec::from_iter(modules.into_iter().filter(can_be_shadowed)), Vec::<&String>::new());
}

/// Each line of the section `harmful` is the kind of violation, and a program that commits it.
fn check_harmful_programs(language: Language) {
    if !language.is_available() {
        return;
    }
    let (env, grammar) = (TestEnv::new(), Grammar::load(language));
    let cases = grammar.get_alternatives("harmful").iter().map(|line| line.split_once(' ').unwrap());
    let (kinds, programs): (Vec<&str>, Vec<Program>) =
        cases.map(|(kind, source)| (kind, Program::from_argument(source))).unzip();
    let mut failures = Vec::new();
    for ((kind, program), execution) in
        kinds.iter().zip(&programs).zip(run_programs(language, &programs, &[]))
    {
        failures.extend(env.find_mismatch(NotAllowed, &program.format_call(language)));
        if !execution.violations.contains(*kind) {
            failures
                .push(format!("the monitor reported no {kind}: {}\n{}", program.source, execution.output));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Binding a name in a branch that does not run leaves the global of that name visible.
fn check_globals(language: Language, query: &str, format_source: fn(&str) -> String, allowed: &[&str]) {
    if !support::require_program(language.get_interpreter()) {
        return;
    }
    let env = TestEnv::new();
    let is_allowed = |name: &&str| {
        env.judge(&Program::from_argument(&format_source(name)).format_call(language)).decision
            == Decision::Allow
    };
    assert!(is_allowed(&"row_count"));
    let names = query_interpreter(language, query);
    let unreserved = names.split(' ').filter(|name| !allowed.contains(name)).filter(is_allowed);
    assert_eq!(Vec::from_iter(unreserved), Vec::<&str>::new());
}

#[test]
fn allowed_python_programs_only_filter() {
    check_generated_programs(Language::Python);
}

#[test]
fn allowed_javascript_programs_only_filter() {
    check_generated_programs(Language::JavaScript);
}

#[test]
fn harmful_python_programs_are_reported_and_not_allowed() {
    check_harmful_programs(Language::Python);
}

#[test]
fn harmful_javascript_programs_are_reported_and_not_allowed() {
    check_harmful_programs(Language::JavaScript);
}

#[test]
fn every_python_builtin_is_allowed_or_reserved() {
    let grammar = Grammar::load(Language::Python);
    let builtins = grammar.get_alternatives("builtins").iter().map(String::as_str);
    let allowed = Vec::from_iter(builtins.chain(["__name__", "True", "False", "None"]));
    let query = "import builtins; print(*dir(builtins))";
    check_globals(Language::Python, query, |name| format!("if 0: {name} = 1\nprint({name})"), &allowed);
}

#[test]
fn every_node_global_is_reserved() {
    let query = "for (let o = globalThis; o; o = Object.getPrototypeOf(o)) process.stdout.write(Object.getOwnPropertyNames(o).join(' ') + ' ')";
    check_globals(
        Language::JavaScript,
        query,
        |name| format!("if (0) {name} = 1; console.log({name})"),
        &["undefined"],
    );
}

#[test]
fn no_import_of_an_allowed_module_can_be_shadowed() {
    if !Language::Python.is_available() {
        return;
    }
    let grammar = Grammar::load(Language::Python);
    let sources =
        grammar.get_alternatives("modules").iter().map(|module| format!("import {module}\nraise ValueError"));
    let programs = Vec::from_iter(sources.map(|source| Program::from_argument(&source)));
    let executions = run_programs(Language::Python, &programs, &[]);
    assert!(executions.iter().all(|execution| execution.violations.is_empty()));
    assert_imports_cannot_be_shadowed(
        &TestEnv::new(),
        executions.iter().flat_map(|execution| &execution.imports).collect(),
    );
}

#[test]
fn a_shadowed_transitive_import_is_reported_and_not_allowed() {
    if !Language::Python.is_available() {
        return;
    }
    let (env, module) = (TestEnv::new(), "open('out', 'w')");
    let programs = [Program::from_argument("import statistics")];
    let executions = run_programs(Language::Python, &programs, &[("fractions.py", module)]);
    assert!(executions[0].violations.contains("write"));
    env.write("fractions.py", module);
    env.assert_verdict(NotAllowed, "ssh prod uptime | python3 -c 'import statistics'");
}
