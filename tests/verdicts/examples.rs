//! Checks the verdict of every example in the catalog.

use crate::support::expectation::Expectation;
use crate::support::{TestEnv, read_catalog_entries};

#[test]
fn every_catalog_example_gets_its_verdict() {
    let env = TestEnv::new();
    let (mut example_count, mut failures) = (0, Vec::new());
    for (family, _, entry) in read_catalog_entries() {
        let remote = [("allow", &entry.reads), ("noallow", &entry.not_reads)];
        let local = [("allow", &entry.allows), ("stop", &entry.asks), ("silent", &entry.passes)];
        let mut examples = Vec::new();
        for (label, commands) in remote {
            let wrap_in_ssh = |command: &String| format!("ssh prod '{}'", command.replace('\'', r"'\''"));
            examples.extend(commands.iter().map(|command| (label, wrap_in_ssh(command))));
        }
        for (label, commands) in local {
            examples.extend(commands.iter().map(|command| (label, command.clone())));
        }
        for (label, text) in &examples {
            let (expected, command) = Expectation::parse(label, text);
            failures
                .extend(env.find_mismatch(expected, command).map(|mismatch| format!("{family}: {mismatch}")));
        }
        example_count += examples.len();
    }
    assert!(example_count > 0);
    assert!(failures.is_empty(), "{} of {example_count} examples:\n{}", failures.len(), failures.join("\n"));
}
