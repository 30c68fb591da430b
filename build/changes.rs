//! Compiles data/changes into the `ChangeKind` enum and the pattern tables that select a kind.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use crate::model::risk::Risk;
use crate::util::hash::get_letter_bit;

const CHANGES_DIRECTORY: &str = "data/changes";
const TABLE_NAMES: [&str; 5] = ["commands", "verbs", "fallbacks", "sql", "http"];

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct KindDefinition {
    risk: Risk,
    phrase: String,
}

type Kinds = BTreeMap<String, KindDefinition>;

pub fn compile_changes(output_directory: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={CHANGES_DIRECTORY}");
    let kinds: Kinds = read_data_file("kinds")?;
    let mut source = generate_kinds_source(&kinds)?;
    for name in TABLE_NAMES {
        let table = compile_table(&read_data_file(name)?, &kinds)
            .map_err(|cause| format!("{CHANGES_DIRECTORY}/{name}.toml: {cause}"))?;
        writeln!(source, "pub(crate) const {}: ChangeTable = {table};", name.to_uppercase())?;
    }
    Ok(fs::write(output_directory.join("changes.rs"), source)?)
}

fn read_data_file<T: serde::de::DeserializeOwned>(name: &str) -> Result<T, Box<dyn Error>> {
    let path = format!("{CHANGES_DIRECTORY}/{name}.toml");
    Ok(toml::from_str(&fs::read_to_string(&path)?).map_err(|error| format!("{path}: {error}"))?)
}

/// The phrases are one string with offsets, since an array of strings would need relocations.
fn generate_kinds_source(kinds: &Kinds) -> Result<String, std::fmt::Error> {
    let (mut variants, mut text, mut rows) = (String::new(), String::new(), String::new());
    for (name, kind) in kinds {
        let variant = format_variant(name);
        let start = text.len();
        text.push_str(&kind.phrase);
        writeln!(variants, "{variant},")?;
        writeln!(rows, "(ChangeKind::{variant}, Risk::{:?}, {start}, {}),", kind.risk, text.len())?;
    }
    Ok(format!(
        "/// What a command changes, as `data/changes/kinds.toml` defines it.\n\
         #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\npub enum ChangeKind {{\n{variants}}}\n\
         static PHRASES: &str = {text:?};\nstatic ROWS: [(ChangeKind, Risk, u16, u16); {}] = [{rows}];\n",
        kinds.len()
    ))
}

fn format_variant(kind_name: &str) -> String {
    let capitalize = |word: &str| {
        word.split_at_checked(1).map(|(first, rest)| first.to_uppercase() + rest).unwrap_or_default()
    };
    kind_name.split('-').map(capitalize).collect()
}

/// Returns Rust source for a `ChangeTable`.
fn compile_table(patterns_by_kind: &BTreeMap<String, String>, kinds: &Kinds) -> Result<String, String> {
    let mut entries = Vec::new();
    for (name, patterns) in patterns_by_kind {
        let kind = kinds.get(name).ok_or_else(|| format!("{name} is not defined in kinds.toml"))?;
        for pattern in patterns.split([',', '\n']).map(str::trim).filter(|pattern| !pattern.is_empty()) {
            let specificity: usize = pattern.split(' ').map(|word| if word == "*" { 1 } else { 2 }).sum();
            // A row for each alternative of a single word has only one first letter to test.
            let is_single_word = !pattern.contains([' ', '+']);
            let rows = pattern.split(|character| is_single_word && character == '|');
            entries.extend(rows.map(|row| (Reverse((specificity, kind.risk)), pattern, name, row)));
        }
    }
    entries.sort();
    let (mut text, mut rows) = (String::new(), Vec::new());
    for (_, _, name, pattern) in entries {
        let get_bits = |alternative: &str| match alternative.bytes().next() {
            None | Some(b'*' | b'?' | b'+') => u32::MAX,
            Some(byte) => get_letter_bit(byte),
        };
        let first_words = pattern.split(' ').next().unwrap_or_default().split('|');
        let letters = first_words.map(get_bits).fold(0, |all, bits| all | bits);
        let start = text.len();
        text.push_str(pattern);
        rows.push(format!("({letters}, {start}, {}, ChangeKind::{})", text.len(), format_variant(name)));
    }
    Ok(format!("ChangeTable {{ text: {text:?}, rows: &[{}] }}", rows.join(", ")))
}
