//! Syntax that real zsh runs differently from real Bash is never allowed.

use tagout::model::verdict::Decision;

use crate::fake_host::FakeHost;
use crate::sandbox;

const DIVERGENT_SCRIPTS: &[&str] = &[
    "alpha =cat",
    "x='$(beta)'; alpha ${(e)x}",
    "x='a b'; alpha \"${=x}\"",
    "x=/stubs/c*; alpha $~x",
    "alpha /stubs/*(e:beta:)",
    "alpha >! /tmp/f",
    ": >1-5; : >3a; alpha <1-5>a",
    "x=a/b; alpha \"$x:h\"",
    "x=a/b; alpha ${x:t}",
    "x=ab; alpha \"$x[1]\"",
    "x=ab; alpha $#x",
    "x=(a b); alpha \"${x[1]}\"",
    "x=1; alpha ${x:-{a}}",
    "x=1; xa=2; alpha $x{a,b}",
    "x=1; xb=2; alpha $x{,.}b",
    "alpha $\"a\"",
    "alpha $'\\q'",
    "alpha 10>/dev/null",
    "path=/none; alpha",
    "echo alpha | bash <<< beta",
    "echo alpha >/dev/null | bash",
];
const PORTABLE_SCRIPTS: &[&str] = &[
    "x=a/b; alpha \"$x:/c\" $x:22 \"${x%/*}\" ${y:-c} ${x:1:2} \"^a$\" a=b '=c' $'\\t'",
    "x=(a 'b c'); for y in \"${x[@]}\"; do alpha \"$y\" {1,2}; done",
    "x=1; alpha $x{,.bak} ${x}{a,b} \"$x{a,b}\"",
    "alpha 2>&1 | beta >/dev/null 2>&1",
    "[ a = b ] || alpha \"$(prints)\" <<END\n$(beta)\nEND",
];

fn record_sorted_commands(shell: &str, scripts: &[&str]) -> Vec<Vec<sandbox::RecordedCommand>> {
    let mut commands =
        sandbox::run_scripts(shell, &Vec::from_iter(scripts.iter().map(|script| (*script).to_owned())));
    commands.iter_mut().for_each(|commands| commands.sort());
    commands
}

#[test]
fn the_parser_flags_syntax_that_zsh_runs_differently() {
    if !sandbox::is_available("zsh") {
        return;
    }
    for (scripts, differs) in [(DIVERGENT_SCRIPTS, true), (PORTABLE_SCRIPTS, false)] {
        for ((script, bash), zsh) in scripts
            .iter()
            .zip(record_sorted_commands("bash", scripts))
            .zip(record_sorted_commands("zsh", scripts))
        {
            assert_eq!(bash != zsh, differs, "{script}: {bash:?} and {zsh:?}");
            assert_eq!(tagout::syntax::bash::parse(script).zsh_differs, differs, "{script}");
        }
    }
}

#[test]
fn divergent_syntax_is_never_allowed() {
    let decide = |script: &str| {
        let harmless = ["alpha", "beta", "prints"]
            .iter()
            .fold(script.to_owned(), |script, name| script.replace(name, "echo"));
        FakeHost(&[]).judge(&format!("ssh prod uptime; {harmless}")).decision
    };
    DIVERGENT_SCRIPTS.iter().for_each(|script| assert_ne!(decide(script), Decision::Allow, "{script}"));
    PORTABLE_SCRIPTS.iter().for_each(|script| assert_eq!(decide(script), Decision::Allow, "{script}"));
}
