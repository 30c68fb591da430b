//! Generates the command lines with which a catalog entry is probed.

use std::collections::BTreeSet;

use tagout::catalog::{Arity, Flag, Language, Role};

use crate::entries::{NamedEntry, parse_read_flags};

/// Values for a flag of unknown type. `1` is valid as a count, a process id, a file to create, and a stub program to
/// execute.
const DEFAULT_VALUES: [&str; 2] = ["1", "root"];

/// Returns argument strings to append to the command, simplest first: sample operands, no arguments, the arguments of
/// the entry's examples, and each flag that makes the command a read.
pub fn build_argument_suffixes(catalog_entry: &NamedEntry) -> Vec<String> {
    let operands: Vec<_> =
        catalog_entry.definition.operands.split_whitespace().map(get_sample_operand).collect();
    let plain = [operands.join(" "), String::new()];
    let terms = catalog_entry
        .get_read_overrides()
        .flat_map(|entry_override| entry_override.condition.split([' ', '|']));
    let modes = terms.map(|term| term.trim_start_matches('^')).filter(|term| term.starts_with('-'));
    let with_mode = modes.flat_map(|mode| plain.clone().map(|rest| format!("{mode} {rest}")));
    let commands = catalog_entry.expand_commands();
    let example_arguments = catalog_entry.definition.reads.iter().filter_map(|example| {
        commands.iter().find_map(|command| example.strip_prefix(command)?.strip_prefix(' ')).map(String::from)
    });
    let mut seen = BTreeSet::new();
    let all = plain.clone().into_iter().chain(example_arguments).chain(with_mode);
    all.filter(|suffix| seen.insert(suffix.trim().to_owned())).collect()
}

fn get_sample_operand(role: &str) -> &'static str {
    match role.trim_end_matches(['.', '?']) {
        "file" | "path" | "source" | "edit" => "sample",
        "sed" => "1p",
        "awk" | "jq" | "pattern" | "text" => "1",
        "command" => "true",
        _ => "",
    }
}

/// Returns each alias of each read flag in `list`, with the usages to try.
pub fn build_flag_probes(list: &str) -> Vec<(&str, Vec<String>)> {
    let aliases =
        parse_read_flags(list).flat_map(|flag| flag.aliases.split('|').map(move |alias| (alias, flag)));
    aliases
        .filter(|(alias, _)| !alias.contains('*'))
        .map(|(alias, flag)| (alias, build_flag_usages(alias, flag)))
        .collect()
}

fn build_flag_usages(alias: &str, flag: Flag<'_>) -> Vec<String> {
    let values = match (flag.slot.patterns, flag.slot.role) {
        (Some(patterns), _) => patterns.split('|').map(|pattern| pattern.trim_matches('*')).collect(),
        (_, Role::File | Role::Path) => vec!["sample", "."],
        (_, Role::Directory) => vec!["."],
        (_, Role::Out | Role::Append) => vec!["/dev/null"],
        (_, Role::Program(Language::Sed)) => vec!["1p"],
        _ => DEFAULT_VALUES.to_vec(),
    };
    let join_values =
        |separator: &str| values.iter().map(|value| format!("{alias}{separator}'{value}'")).collect();
    match flag.arity {
        Arity::Nothing | Arity::Attached => vec![alias.replace('#', "1")],
        Arity::One if alias.starts_with('-') => join_values(" "),
        Arity::One => join_values("="),
        Arity::Two => join_values(" name "),
    }
}
