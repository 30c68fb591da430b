//! Tests the sed analysis against GNU sed's `--sandbox`, which rejects a script with an `e`, `r` or `w` command.

use std::process::{Command, Stdio};

use fastrand::Rng;
use tagout::syntax::scripts::{Language, find_effects};

use crate::generator::{choose, mutate};
use crate::{assert_no_failures, get_seeds, support};

const SCRIPTS: &[&str] = &[
    "s/a/;w f/g",
    "/[/;e]/p",
    "1a ;w f",
    "1i\\\nw f",
    ":a;ba",
    "y/;e/r;/",
    "# ;e",
    "\\,;e,I{p}",
    "s|[[:alpha:]]|;e|",
    "c x\\\ne",
];
const TOKENS: &[&str] =
    &["/", "\\", "\n", ";", "[", "]", "[:", "^", "{", "}", "#", " ", "e", "w f", "|", ",", "\r", "\\\n"];

#[test]
fn a_proven_script_passes_the_sandbox() {
    if !support::require_program("sed") {
        return;
    }
    let is_rejected = |script: &str| {
        let output = Command::new("sed")
            .args(["--sandbox", "-n", "-e", script])
            .stdin(Stdio::null())
            .output()
            .unwrap();
        String::from_utf8_lossy(&output.stderr).contains("sandbox mode")
    };
    if !is_rejected("e") {
        return eprintln!("skipped: this is not GNU sed");
    }
    let scripts = get_seeds(600).map(Rng::with_seed).map(|mut rng| {
        let script = [choose(&mut rng, SCRIPTS), choose(&mut rng, SCRIPTS)].join("\n");
        mutate(&mut rng, &script, TOKENS)
    });
    assert_no_failures(
        scripts
            .filter(|script| find_effects(Language::Sed, script).is_empty() && is_rejected(script))
            .collect(),
    );
}
