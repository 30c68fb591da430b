//! Tests the shell parser and the analysis against real Bash, zsh and sed, on generated and malformed input.
#![allow(clippy::unwrap_used, clippy::panic)]

mod execution;
mod fake_host;
mod fuzz_targets;
mod generator;
mod mutations;
mod properties;
mod sandbox;
mod sed;
#[path = "../support/mod.rs"]
mod support;
mod syntax;
mod zsh;

/// Returns `TAGOUT_ORACLE_CASES` if it is set, otherwise `default_count`.
fn get_case_count(default_count: u32) -> u32 {
    std::env::var("TAGOUT_ORACLE_CASES").map_or(default_count, |count| count.parse().unwrap())
}

fn get_seeds(default_count: u32) -> std::ops::Range<u64> {
    let first_seed = std::env::var("TAGOUT_ORACLE_SEED").map_or(0, |seed| seed.parse().unwrap());
    first_seed..first_seed + u64::from(get_case_count(default_count))
}

/// Fails if there are `failures`, and prints the 25 shortest, which are the easiest to read.
#[track_caller]
fn assert_no_failures(mut failures: Vec<String>) {
    failures.sort_by_key(String::len);
    let shortest = &failures[..failures.len().min(25)];
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), shortest.join("\n----\n"));
}
