//! Compiles data/ into the program table, the rule table, the MCP servers and the list constants.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crate::catalog::{table, validate};
use crate::mcp_schema::McpServer;
use crate::model::risk::Risk;

const PROGRAMS_DIRECTORY: &str = "data/programs";
const GENERATED_DIRECTORY: &str = "data/generated";
const MCP_DIRECTORY: &str = "data/mcp";
const LIBRARIES_DIRECTORY: &str = "data/libraries";
const LISTS_DIRECTORY: &str = "data/lists";
/// The programs that agents run most often. This only affects the order of entries in the table.
const COMMON_PROGRAMS: &[&str] = &[
    "awk",
    "bash",
    "bun",
    "cargo",
    "cat",
    "cp",
    "curl",
    "cut",
    "df",
    "diff",
    "docker",
    "find",
    "git",
    "go",
    "grep",
    "head",
    "journalctl",
    "jq",
    "kubectl",
    "ls",
    "make",
    "mkdir",
    "mv",
    "mysql",
    "node",
    "npm",
    "npx",
    "pnpm",
    "psql",
    "pytest",
    "python3*",
    "rg",
    "rm",
    "sed",
    "sleep",
    "sort",
    "ssh",
    "sudo",
    "systemctl",
    "tail",
    "tee",
    "timeout",
    "touch",
    "tr",
    "uniq",
    "uptime",
    "wc",
    "xargs",
];

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleDefinition {
    risk: Risk,
    #[serde(rename = "what")]
    message: String,
    #[serde(default, rename = "instead")]
    suggestion: String,
}

pub fn compile_data(output_directory: &Path) -> Result<(), Box<dyn Error>> {
    let mut rules: BTreeMap<String, RuleDefinition> = BTreeMap::new();
    let mut entries = table::Entries::new();
    let mut names = BTreeSet::new();
    for (path, file_table) in read_toml_files(PROGRAMS_DIRECTORY)? {
        let format_error =
            |key: &str, cause: &dyn std::fmt::Display| format!("{}: {key}: {cause}", path.display());
        for (key, value) in file_table {
            if key == "rules" {
                for (id, rule) in value
                    .try_into::<BTreeMap<String, RuleDefinition>>()
                    .map_err(|error| format_error(&key, &error))?
                {
                    if rules.insert(id.clone(), rule).is_some() {
                        return Err(format_error(&id, &"the rule is defined twice").into());
                    }
                }
                continue;
            }
            let expanded_key = expand_generated_lists(&key).map_err(|error| format_error(&key, &error))?;
            for (program, subcommand) in table::parse_entry_key(&expanded_key) {
                if !names.insert(format!("{program} {subcommand}")) {
                    return Err(
                        format_error(&key, &format!("`{program} {subcommand}` is defined twice")).into()
                    );
                }
            }
            entries.insert(expanded_key, value.try_into().map_err(|error| format_error(&key, &error))?);
        }
    }
    for (key, entry) in &entries {
        validate::validate_entry(entry, &|id| rules.contains_key(id))
            .map_err(|cause| format!("{key:.200}: {cause}"))?;
    }

    fs::write(
        output_directory.join("catalog"),
        table::compile_table(&entries, COMMON_PROGRAMS).map_err(|error| error.to_string())?,
    )?;
    fs::write(output_directory.join("secret_programs.rs"), generate_secret_program_index()?)?;
    fs::write(output_directory.join("mcp_servers"), compile_mcp_servers()?)?;
    crate::libraries::compile_libraries(
        read_toml_files(LIBRARIES_DIRECTORY)?,
        &|id| rules.contains_key(id),
        output_directory,
    )?;
    fs::write(output_directory.join("rules.rs"), generate_rules_source(&rules)?)?;
    Ok(fs::write(output_directory.join("lists.rs"), generate_lists_source()?)?)
}

/// Replaces each name of the form `@aws/read` in `key` with the names in data/generated/aws/read.txt.
fn expand_generated_lists(key: &str) -> std::io::Result<String> {
    let mut names = Vec::new();
    for name in key.split(',') {
        if let Some(list_name) = name.trim().strip_prefix('@') {
            let path = format!("{GENERATED_DIRECTORY}/{list_name}.txt");
            println!("cargo::rerun-if-changed={path}");
            let text = fs::read_to_string(path)?;
            names.extend(text.lines().filter(|line| !line.starts_with('#')).map(str::to_owned));
        } else {
            names.push(name.to_owned());
        }
    }
    Ok(names.join(","))
}

fn compile_mcp_servers() -> Result<Vec<u8>, Box<dyn Error>> {
    let mut servers: Vec<McpServer<String>> = Vec::new();
    for (path, file_table) in read_toml_files(MCP_DIRECTORY)? {
        for (key, value) in file_table {
            servers.push(value.try_into().map_err(|error| format!("{}: {key}: {error}", path.display()))?);
        }
    }
    Ok(postcard::to_allocvec(&servers).map_err(|error| error.to_string())?)
}

fn read_toml_files(directory: &str) -> Result<BTreeMap<PathBuf, toml::Table>, Box<dyn Error>> {
    println!("cargo::rerun-if-changed={directory}");
    let mut tables = BTreeMap::new();
    for file in fs::read_dir(directory)? {
        let path = file?.path();
        let table =
            fs::read_to_string(&path)?.parse().map_err(|error| format!("{}: {error}", path.display()))?;
        tables.insert(path, table);
    }
    Ok(tables)
}

/// Returns Rust source with a module for each file of data/lists, and a constant for each list.
fn generate_lists_source() -> Result<String, Box<dyn Error>> {
    let mut source = String::new();
    for (path, lists) in read_toml_files(LISTS_DIRECTORY)? {
        writeln!(source, "pub mod {} {{", path.file_stem().unwrap_or_default().display())?;
        for (name, list) in lists {
            let list = list.as_str().ok_or_else(|| format!("{}: {name} is not a string", path.display()))?;
            let patterns = Vec::from_iter(list.split_ascii_whitespace()).join("|");
            let index = generate_pattern_index(list, |pattern| pattern)?;
            let name_index =
                generate_pattern_index(list, |pattern| pattern.rsplit('/').next().unwrap_or_default())?;
            writeln!(
                source,
                "pub const {}: super::PatternSet = \
                 super::PatternSet {{ patterns: {patterns:?}, index: {index}, name_index: {name_index} }};",
                name.to_uppercase()
            )?;
        }
        source.push_str("}\n");
    }
    Ok(source)
}

/// Returns Rust source for a sorted row for each program of each rule of `secret_commands`: the hash of its name, and
/// the bounds of the rule in the list.
fn generate_secret_program_index() -> Result<String, Box<dyn Error>> {
    let lists: toml::Table = fs::read_to_string(Path::new(LISTS_DIRECTORY).join("masking.toml"))?.parse()?;
    let rules = lists.get("secret_commands").and_then(toml::Value::as_str).ok_or("no secret_commands")?;
    let (mut rows, mut start) = (Vec::new(), 0);
    for rule in rules.split_ascii_whitespace() {
        let end = start + u16::try_from(rule.len())?;
        let names = rule.split(['/', ':']).next().unwrap_or_default().split(',');
        rows.extend(names.map(|name| (crate::util::hash::hash_fnv(name.bytes()), start, end)));
        start = end + 1;
    }
    rows.sort_unstable();
    Ok(format!("{rows:?}"))
}

/// Returns Rust source for the sorted `PatternRow`s of `list`, keyed by the first byte that `get_key_text` returns.
fn generate_pattern_index(list: &str, get_key_text: fn(&str) -> &str) -> Result<String, Box<dyn Error>> {
    let (mut rows, mut start) = (Vec::new(), 0);
    for pattern in list.split_ascii_whitespace().flat_map(|word| word.split('|')) {
        let key = get_key_text(pattern).bytes().next().filter(|byte| !b"*?".contains(byte));
        let [low, high] = u16::try_from(start)?.to_le_bytes();
        rows.push([key.unwrap_or(0), u8::try_from(pattern.len())?, low, high]);
        start += pattern.len() + 1;
    }
    rows.sort_unstable();
    Ok(format!("b\"{}\".as_chunks().0", rows.as_flattened().escape_ascii()))
}

/// Returns Rust source for `rules`. All text is one string with offsets, since an array of strings would need
/// relocations.
fn generate_rules_source(rules: &BTreeMap<String, RuleDefinition>) -> Result<String, std::fmt::Error> {
    let (mut text, mut rows, mut constants) = (String::new(), String::new(), String::new());
    for (index, (id, rule)) in rules.iter().enumerate() {
        let mut bounds = vec![text.len()];
        for field in [id, &rule.message, &rule.suggestion] {
            text.push_str(field);
            bounds.push(text.len());
        }
        write!(rows, "(Risk::{:?}, {bounds:?}),", rule.risk)?;
        let name = id.to_uppercase().replace(['.', '-'], "_");
        writeln!(constants, "pub const {name}: Self = Self({index});")?;
    }
    let count = rules.len();
    Ok(format!(
        "static TEXT: &str = {text:?};\nstatic ROWS: [(Risk, [u32; 4]); {count}] = [{rows}];\nimpl Rule {{\n{constants}}}\n"
    ))
}
