//! The source entries of the built-in catalog, and the record of the commands that a trace has proven.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use tagout::catalog::{self, Access, Client, EntryDefinition, Flag, Override};

use crate::support;

pub struct NamedEntry {
    /// The name of the entry's file in `data/programs/`.
    pub family: String,
    pub key: String,
    pub definition: EntryDefinition,
}

pub fn get_project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn load_entries() -> Vec<NamedEntry> {
    support::read_catalog_entries()
        .into_iter()
        .map(|(family, key, definition)| NamedEntry { family, key, definition })
        .collect()
}

/// Returns the clients of hosted services. They are never run: they prove nothing without their service, and would
/// look for credentials and try to connect.
pub fn get_hosted_service_clients(entries: &[NamedEntry]) -> BTreeSet<&str> {
    let is_hosted =
        |client| matches!(client, Client::Aws | Client::Gcloud | Client::Azure | Client::Platform);
    let hosted =
        entries.iter().filter(|catalog_entry| catalog_entry.definition.client.is_some_and(is_hosted));
    let names = hosted.flat_map(|catalog_entry| catalog::parse_entry_key(&catalog_entry.key));
    names
        .filter(|(_, subcommand)| subcommand.is_empty())
        .map(|(program, _)| program)
        .chain(["gh", "glab"])
        .collect()
}

pub fn get_program(command: &str) -> &str {
    command.split(' ').next().unwrap_or_default()
}

pub fn starts_with_words(line: &str, words: &str) -> bool {
    line.strip_prefix(words).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

pub fn is_read(access: Option<Access>) -> bool {
    matches!(access, Some(Access::Read | Access::Filter))
}

/// Returns the flags in `list` that are permitted in a read.
pub fn parse_read_flags(list: &str) -> impl Iterator<Item = Flag<'_>> {
    list.split_whitespace().filter_map(Flag::parse).filter(|flag| flag.reads)
}

impl NamedEntry {
    pub fn can_read(&self) -> bool {
        is_read(self.definition.access) || self.get_read_overrides().next().is_some()
    }

    pub fn get_read_overrides(&self) -> impl Iterator<Item = &Override<String>> {
        self.definition.overrides.iter().filter(|entry_override| is_read(entry_override.access))
    }

    /// Returns every command that the entry's key names without a wildcard or a generated list.
    pub fn expand_commands(&self) -> Vec<String> {
        let expand_alternatives = |(program, subcommand): (&str, &str)| {
            subcommand.split_whitespace().fold(vec![program.to_owned()], |prefixes, words| {
                prefixes
                    .iter()
                    .flat_map(|prefix| words.split('|').map(move |word| format!("{prefix} {word}")))
                    .collect()
            })
        };
        catalog::parse_entry_key(&self.key)
            .flat_map(expand_alternatives)
            .filter(|command| !command.contains(['*', '?', '@']))
            .collect()
    }
}

/// Maps each command that succeeded without side effects to the flags with which it did so.
#[derive(Default)]
pub struct ProvenCommands(pub BTreeMap<String, BTreeSet<String>>);

impl ProvenCommands {
    const FILE: &str = "tests/allowlist/proven.tsv";

    pub fn load() -> Self {
        let text = fs::read_to_string(get_project_path(Self::FILE)).unwrap();
        let rows = text.lines().map(|line| line.split_once('\t').unwrap_or((line, "")));
        Self(
            rows.map(|(command, flags)| (command.into(), flags.split_whitespace().map(Into::into).collect()))
                .collect(),
        )
    }

    pub fn save(&self) {
        let row = |(command, flags): (&String, &BTreeSet<String>)| {
            format!("{command}\t{}", Vec::from_iter(flags.clone()).join(" ")).trim_end().to_owned() + "\n"
        };
        fs::write(get_project_path(Self::FILE), self.0.iter().map(row).collect::<String>()).unwrap();
    }
}
