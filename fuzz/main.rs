//! Runs libFuzzer on the fuzz target that `TAGOUT_FUZZ` names. Start it with `fuzz/run`.

#![no_main]

#[path = "../tests/bash_oracle/fake_host.rs"]
mod fake_host;
#[path = "../tests/bash_oracle/fuzz_targets.rs"]
mod fuzz_targets;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&str)> = LazyLock::new(|| match std::env::var("TAGOUT_FUZZ").as_deref() {
    Ok("bash") => fuzz_targets::fuzz_bash,
    Ok("sql") => fuzz_targets::fuzz_sql,
    Ok("ssh_config") => fuzz_targets::fuzz_ssh_config,
    Ok("payload") => fuzz_targets::fuzz_payload,
    Ok("languages") => fuzz_targets::fuzz_languages,
    Ok("formats") => fuzz_targets::fuzz_formats,
    _ => panic!("set TAGOUT_FUZZ to bash, sql, ssh_config, payload, languages or formats"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(&String::from_utf8_lossy(bytes)));
