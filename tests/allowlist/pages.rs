//! Generates `docs/rules.md` and `docs/allowlist.md`. `UPDATE_DOCS=1` rewrites them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use tagout::catalog::{self, EntryDefinition, OutputKind, Override};
use tagout::model::rule::Rule;

use crate::entries::{
    self, NamedEntry, ProvenCommands, get_program, is_read, parse_read_flags, starts_with_words,
};
use crate::{generated, tolerated};

const UPDATE_COMMAND: &str = "UPDATE_DOCS=1 cargo test --test allowlist pages";

#[test]
fn the_rules_page_is_current() {
    let entries = entries::load_entries();
    let mut page = include_str!("rules.head.md").to_owned();
    let family = |rule: &Rule| rule.id().split('.').next();
    for rules in Vec::from_iter(Rule::all()).chunk_by(|a, b| family(a) == family(b)) {
        page += &format_table_header(
            family(&rules[0]).unwrap(),
            &["Rule", "Risk", "The command", "Safe way", "Programs"],
        );
        for &rule in rules {
            let programs = entries
                .iter()
                .filter(|catalog_entry| raises_rule(&catalog_entry.definition, rule))
                .flat_map(|catalog_entry| catalog::parse_entry_key(&catalog_entry.key));
            let programs = BTreeSet::from_iter(programs.map(|(program, _)| program));
            let suggestion = rule.suggestion().unwrap_or_default().into();
            page += &format_row([
                format_code(rule.id()),
                rule.risk().to_string(),
                rule.message().into(),
                suggestion,
                format_name_list(programs),
            ]);
        }
    }
    assert_page_is_current("docs/rules.md", &page);
}

#[test]
fn the_allowlist_page_is_current() {
    let proven = ProvenCommands::load();
    let mut entries = entries::load_entries();
    entries.retain(|catalog_entry| {
        catalog_entry.can_read()
            || catalog_entry.definition.handler.is_some()
            || !catalog_entry.definition.shared_flags.is_empty()
    });
    let mut page =
        include_str!("allowlist.head.md").replace("{figures}", &format_statistics(&entries, &proven));
    page += &format_table_header("Tolerated side effects", &["Programs", "May change", "May start", "Why"]);
    for (programs, exception) in tolerated::load_exceptions() {
        page += &format_row([
            format_code(&programs),
            format_code(&exception.changes),
            format_code(&exception.starts),
            exception.reason,
        ]);
    }
    for family in entries.chunk_by(|a, b| a.family == b.family) {
        page += &format_table_header(&family[0].family, &["Commands", "Arguments", "Proven"]);
        for catalog_entry in family {
            page += &format_row([
                format_code(&catalog_entry.key),
                format_arguments(catalog_entry),
                format_proof(catalog_entry, &proven),
            ]);
        }
    }
    page += &format_generated_counts();
    assert_page_is_current("docs/allowlist.md", &page);
}

/// Returns a section with the size of each generated list, in total and for its largest services.
fn format_generated_counts() -> String {
    const MAX_NAMED_SERVICES: usize = 12;
    let mut section =
        format_table_header("Generated lists", &["List", "Commands", "Services", "Largest services"]);
    for list in generated::load_lists() {
        let mut counts = BTreeMap::new();
        for command in &list.commands {
            *counts.entry(command.split(' ').nth(1).unwrap()).or_insert(0) += 1;
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let largest =
            counts.iter().take(MAX_NAMED_SERVICES).map(|(service, count)| format!("`{service}` {count}"));
        section += &format_row([
            format!("[`@{0}`](../data/generated/{0}.txt)", list.name),
            list.commands.len().to_string(),
            counts.len().to_string(),
            Vec::from_iter(largest).join(", "),
        ]);
    }
    section
}

fn assert_page_is_current(file: &str, page: &str) {
    let path = entries::get_project_path(file);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "{file} is stale; run `{UPDATE_COMMAND}`");
}

fn raises_rule(entry: &EntryDefinition, rule: Rule) -> bool {
    entry
        .overrides
        .iter()
        .filter_map(|entry_override| entry_override.rule.as_ref())
        .chain([&entry.rule])
        .any(|id| id == rule.id())
}

fn format_statistics(entries: &[NamedEntry], proven: &ProvenCommands) -> String {
    let reading = || entries.iter().filter(|catalog_entry| catalog_entry.can_read());
    let programs = BTreeSet::from_iter(
        reading()
            .flat_map(|catalog_entry| catalog::parse_entry_key(&catalog_entry.key))
            .map(|(program, _)| program)
            .filter(|program| !program.starts_with('@')),
    );
    let traced = BTreeSet::from_iter(proven.0.keys().map(|command| get_program(command)));
    let commands = BTreeSet::from_iter(reading().flat_map(NamedEntry::expand_commands));
    format!(
        "The catalog has reads for {} programs, and spells out {} commands besides the [generated lists](#generated-lists). \
         Traces prove {} of those commands, of {} programs, and {} uses of a flag. The rest rely on the programs' documentation.",
        programs.len(),
        commands.len(),
        commands.iter().filter(|command| proven.0.contains_key(*command)).count(),
        traced.len(),
        proven.0.values().map(BTreeSet::len).sum::<usize>(),
    )
}

fn format_arguments(catalog_entry: &NamedEntry) -> String {
    let entry = &catalog_entry.definition;
    let reading =
        |list: &str| Vec::from_iter(list.split_whitespace().filter(|flag| !flag.starts_with('!'))).join(" ");
    let labelled = |label: &str, text: &str| {
        if text.is_empty() { String::new() } else { format!("{label} {}.", format_code(text)) }
    };
    let mut parts = vec![
        String::from(if is_read(entry.access) { "" } else { "No read by default." }),
        if entry.any_arguments { "Any arguments.".into() } else { labelled("Flags", &reading(&entry.flags)) },
        labelled("Shared flags", &reading(&entry.shared_flags)),
        labelled("Operands", &entry.operands),
        entry.handler.map(|handler| format!("Inspected by the {handler:?} handler.")).unwrap_or_default(),
        describe_output(entry.output_kind)
            .map(|description| format!("Shows {description}."))
            .unwrap_or_default(),
    ];
    parts.extend(entry.overrides.iter().filter_map(format_override));
    parts.retain(|part| !part.is_empty());
    parts.join(" ")
}

fn format_override(entry_override: &Override<String>) -> Option<String> {
    let access = entry_override
        .access
        .map(|_| String::from(if is_read(entry_override.access) { "a read" } else { "no read" }));
    let operands =
        entry_override.operands.as_ref().map(|operands| format!("operands {}", format_code(operands)));
    let output_kind = entry_override
        .output_kind
        .map(|output_kind| format!("shows {}", describe_output(output_kind).unwrap_or("no secret")));
    let effects = Vec::from_iter([access, operands, output_kind].into_iter().flatten());
    (!effects.is_empty())
        .then(|| format!("If {}: {}.", format_code(&entry_override.condition), effects.join(", ")))
}

fn describe_output(output_kind: OutputKind) -> Option<&'static str> {
    match output_kind {
        OutputKind::Credential | OutputKind::Secret => Some("a secret"),
        OutputKind::PossibleSecret => Some("what may be a secret"),
        _ => None,
    }
}

fn format_proof(catalog_entry: &NamedEntry, proven: &ProvenCommands) -> String {
    let commands = catalog_entry.expand_commands();
    let get_proven_flags = |is_match: &dyn Fn(&str, &str) -> bool| {
        let rows = proven.0.iter().filter(|(name, _)| commands.iter().any(|command| is_match(name, command)));
        BTreeSet::from_iter(rows.flat_map(|(_, flags)| flags).map(String::as_str))
    };
    let unproven = |list, traced: BTreeSet<&str>| {
        let flags = parse_read_flags(list)
            .filter(|flag| !flag.aliases.split('|').any(|alias| traced.contains(alias)));
        Vec::from_iter(flags.map(|flag| flag.aliases))
    };
    let unproven_flags =
        unproven(&catalog_entry.definition.flags, get_proven_flags(&|name, command| name == command));
    let missing = [
        unproven_flags,
        unproven(&catalog_entry.definition.shared_flags, get_proven_flags(&starts_with_words)),
    ]
    .concat();
    let traced = format_name_list(
        commands.iter().map(String::as_str).filter(|command| proven.0.contains_key(*command)),
    );
    match (traced.is_empty(), missing.is_empty()) {
        (true, _) => "No".into(),
        (false, true) => traced,
        (false, false) => format!("{traced}, but not with {}", format_code(&missing.join(" "))),
    }
}

fn format_table_header(title: &str, columns: &[&str]) -> String {
    format!("\n## {title}\n\n| {} |\n|{}\n", columns.join(" | "), "---|".repeat(columns.len()))
}

fn format_row(cells: impl IntoIterator<Item = String>) -> String {
    format!("| {} |\n", Vec::from_iter(cells.into_iter().map(|cell| cell.replace('|', "\\|"))).join(" | "))
}

fn format_name_list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    format_code(&Vec::from_iter(names).join(", "))
}

fn format_code(text: &str) -> String {
    let words = Vec::from_iter(text.split_whitespace());
    if words.is_empty() { String::new() } else { format!("`{}`", words.join(" ")) }
}
