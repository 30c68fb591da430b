//! Tests the catalog against the real programs, and the generated docs against the catalog.
//!
//! `ALLOWLIST=all`, or a comma-separated list of programs, traces every example and flag of the installed programs and
//! records the result in `proven.tsv`. `ALLOWLIST_SEED` selects a different sample.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod entries;
mod generated;
mod oracle;
mod pages;
mod probes;
mod sandbox;
#[path = "../support/mod.rs"]
mod support;
mod tolerated;
mod trace;

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use entries::{NamedEntry, ProvenCommands, get_program, starts_with_words};
use oracle::Oracle;
use sandbox::Sandbox;
use support::TestEnv;
use tagout::Guard;
use trace::Event;

const SAMPLED_COMMANDS: usize = 12;
const SAMPLED_FLAGS: usize = 3;

fn start_sandbox() -> Option<Sandbox> {
    if !["strace", "unshare", "ip"].into_iter().all(support::require_program) {
        return None;
    }
    let sandbox = Sandbox::start();
    if sandbox.is_none() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "namespaces and overlays are not available");
        eprintln!("skipped: namespaces and overlays are not available");
    }
    sandbox
}

#[test]
fn the_trace_shows_each_kind_of_change_and_none_leaves_the_sandbox() {
    let Some(mut sandbox) = start_sandbox() else { return };
    let changes = |path: &str| Event::Change(path.into());
    for (command, event) in [
        ("sort -o sorted sample", changes("/srv/app/sorted")),
        ("rm /etc/hostname", changes("/etc/hostname")),
        ("mv sample /usr/moved", changes("/usr/moved")),
        ("chmod 600 /etc/passwd", changes("/etc/passwd")),
        ("echo other > /proc/sys/kernel/hostname", changes("/proc/sys/kernel/hostname")),
        ("ip link set lo mtu 2000", changes("RTM_NEWLINK")),
        ("kill -CONT 1", Event::Signal("1".into())),
        ("env 1", Event::Exec("1".into())),
    ] {
        let events = sandbox.run(command).events;
        assert!(events.contains(&event), "{command}: {events:?}");
    }
    assert!(!std::path::Path::new("/usr/moved").exists());
    assert!(!sandbox.run("false").succeeded());
    let read = sandbox.run("cat /etc/passwd");
    assert!(read.succeeded() && !read.events.contains(&changes("/etc/passwd")));
}

#[test]
fn every_allowed_command_only_reads() {
    let Some(sandbox) = start_sandbox() else { return };
    let env = TestEnv::new();
    let config = env.load_config();
    let mut oracle = Oracle::new(Guard::new(&env, &config), &env, sandbox);
    match std::env::var("ALLOWLIST") {
        Ok(programs) => probe_programs(&mut oracle, &programs),
        Err(_) => probe_sample(&mut oracle),
    }
    eprintln!("{} runs, {} commands proven", oracle.run_count, oracle.proven.0.len());
    assert!(oracle.run_count > 0, "no command was run");
    assert!(oracle.failures.is_empty(), "allowed commands had side effects:\n{}", oracle.failures.join("\n"));
}

fn probe_sample(oracle: &mut Oracle<'_>) {
    let seed = std::env::var("ALLOWLIST_SEED").unwrap_or_default();
    let rank = |text: &str| {
        let mut hasher = DefaultHasher::new();
        (&seed, text).hash(&mut hasher);
        hasher.finish()
    };
    let (entries, proven) = (entries::load_entries(), ProvenCommands::load());
    let mut commands: Vec<_> = entries
        .iter()
        .flat_map(|catalog_entry| {
            catalog_entry.expand_commands().into_iter().map(move |command| (command, catalog_entry))
        })
        .collect();
    commands
        .retain(|(command, _)| proven.0.contains_key(command) && sandbox::has_program(get_program(command)));
    commands.sort_by_key(|(command, _)| rank(command));
    for (command, catalog_entry) in commands.iter().take(SAMPLED_COMMANDS) {
        let mut flags = probes::build_flag_probes(&catalog_entry.definition.flags);
        flags.sort_by_key(|(alias, _)| rank(alias));
        flags.truncate(SAMPLED_FLAGS);
        oracle.probe_command(command, catalog_entry, &flags);
    }
}

fn probe_programs(oracle: &mut Oracle<'_>, programs: &str) {
    let entries = entries::load_entries();
    let hosted = entries::get_hosted_service_clients(&entries);
    let is_selected = |command: &String| {
        let program = get_program(command);
        let is_named = programs == "all" || programs.split(',').any(|selected| selected == program);
        is_named && !hosted.contains(program) && sandbox::has_program(program)
    };
    let mut seen = BTreeSet::new();
    for catalog_entry in &entries {
        let commands: Vec<_> = catalog_entry.expand_commands().into_iter().filter(is_selected).collect();
        if !commands.is_empty() {
            oracle.probe_examples(catalog_entry);
        }
        for command in commands {
            if seen.insert(get_program(&command).to_owned()) {
                oracle.probe_help_flags(get_program(&command));
            }
            if catalog_entry.can_read() {
                oracle.probe_command(
                    &command,
                    catalog_entry,
                    &probes::build_flag_probes(&catalog_entry.definition.flags),
                );
            }
            probe_shared_flags(oracle, &command, catalog_entry, &entries);
        }
    }
    let mut proven = ProvenCommands::load();
    proven.0.retain(|command, _| !is_selected(command));
    proven.0.extend(oracle.proven.0.clone().into_iter().filter(|(command, _)| is_selected(command)));
    proven.save();
}

/// Probes the shared flags of `command` once, on the first of its subcommands that has an example, if any has.
fn probe_shared_flags(
    oracle: &mut Oracle<'_>,
    command: &str,
    catalog_entry: &NamedEntry,
    entries: &[NamedEntry],
) {
    let flags = probes::build_flag_probes(&catalog_entry.definition.shared_flags);
    if flags.is_empty() {
        return;
    }
    let subcommands = entries.iter().filter(|other| other.can_read()).filter_map(|other| {
        Some((other.expand_commands().into_iter().find(|name| starts_with_words(name, command))?, other))
    });
    if let Some((name, subcommand_entry)) =
        subcommands.min_by_key(|(_, other)| other.definition.reads.is_empty())
    {
        oracle.probe_command(&name, subcommand_entry, &flags);
    }
}
