//! A fast substitute for the fuzzers: runs each fuzz target on random mutations of its seed files.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::{assert_no_failures, fuzz_targets, generator, get_seeds};

fn list_files(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return vec![path.into()] };
    let mut files = Vec::from_iter(entries.flat_map(|entry| list_files(&entry.unwrap().path())));
    files.sort();
    files
}

fn assert_no_panic(directory: &str, target: fn(&str)) {
    let paths = list_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join(directory));
    let texts = Vec::from_iter(paths.iter().map(|path| fs::read_to_string(path).unwrap()));
    let mutants = get_seeds(500)
        .zip(texts.iter().cycle())
        .map(|(seed, text)| generator::mutate(&mut Rng::with_seed(seed), text, generator::PUNCTUATION));
    assert_no_failures(mutants.filter(|text| std::panic::catch_unwind(|| target(text)).is_err()).collect());
}

#[test]
fn mutated_bash_input_does_not_panic() {
    assert_no_panic("tests/bash_oracle/seeds/bash", fuzz_targets::fuzz_bash);
}

#[test]
fn mutated_sql_input_does_not_panic() {
    assert_no_panic("tests/bash_oracle/seeds/sql", fuzz_targets::fuzz_sql);
}

#[test]
fn mutated_ssh_config_input_does_not_panic() {
    assert_no_panic("tests/bash_oracle/seeds/ssh_config", fuzz_targets::fuzz_ssh_config);
}

#[test]
fn mutated_payload_input_does_not_panic() {
    assert_no_panic("fixtures", fuzz_targets::fuzz_payload);
}

#[test]
fn mutated_languages_input_does_not_panic() {
    assert_no_panic("tests/bash_oracle/seeds/languages", fuzz_targets::fuzz_languages);
}

#[test]
fn mutated_formats_input_does_not_panic() {
    assert_no_panic("tests/bash_oracle/seeds/formats", fuzz_targets::fuzz_formats);
}
