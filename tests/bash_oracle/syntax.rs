//! Tests the parser against `bash -n`, which parses a script without running it.

use std::process::Command;

use fastrand::Rng;
use tagout::syntax::bash::parse;

use crate::{assert_no_failures, generator, get_seeds, support};

fn bash_accepts(text: &str) -> bool {
    let output = Command::new("bash").args(["-n", "-O", "extglob", "-c", "--", text]).output().unwrap();
    // Bash reports an error inside `[[ ]]` and still exits with 0.
    output.status.success()
        && !String::from_utf8_lossy(&output.stderr).contains("conditional")
        && bash_reads_to_end(text)
}

/// After a malformed `for ((` header, Bash stops reading and exits with 0 and no message. `-v` echoes the lines it reads.
fn bash_reads_to_end(text: &str) -> bool {
    const END_MARKER: &str = "# end of input";
    let script = format!("{text}\n\n{END_MARKER}");
    let output = Command::new("bash").args(["-nv", "-O", "extglob", "-c", "--", &script]).output().unwrap();
    String::from_utf8_lossy(&output.stderr).contains(END_MARKER)
}

#[test]
fn the_oracle_rejects_a_script_that_bash_stops_reading() {
    if support::require_program("bash") {
        assert!(bash_accepts("for ((i = 0; i < 2; i++)); do :; done"));
        assert!(!bash_accepts("for ((i = 0; i <$( 2; i++)); do :; done"));
    }
}

/// Only a script that Bash accepts and the parser rejects can hide a command. The converse is not tested, because Bash
/// 5.2 rejects some valid scripts, such as `$(time { a; })`.
#[test]
fn scripts_that_bash_accepts_parse() {
    if !support::require_program("bash") {
        return;
    }
    let scripts = get_seeds(300).flat_map(|seed| {
        let script = generator::generate_script(seed);
        [generator::mutate(&mut Rng::with_seed(seed), &script, generator::PUNCTUATION), script]
    });
    assert_no_failures(
        scripts.filter(|script| parse(script).error.is_some() && bash_accepts(script)).collect(),
    );
}

/// `TAGOUT_COMMANDS` names a JSON Lines file with a `command` in each row.
#[test]
#[ignore = "needs a file of commands"]
fn recorded_commands_parse_as_in_bash() {
    let rows = std::fs::read_to_string(std::env::var("TAGOUT_COMMANDS").unwrap()).unwrap();
    let rows = rows.lines().map(|row| serde_json::from_str::<serde_json::Value>(row).unwrap());
    let mut commands = Vec::from_iter(rows.filter_map(|row| row["command"].as_str().map(String::from)));
    println!("{} commands", commands.len());
    commands.retain(|command| parse(command).error.is_none() != bash_accepts(command));
    assert_no_failures(commands);
}
