//! Compiles data/libraries into one table for each language.

use std::collections::BTreeSet;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use crate::model::library::{Library, LibraryEntry, Triggers, normalize_name, split_identifiers};

/// The file whose entries every language has, after its own.
const COMMON_FILE: &str = "common.toml";

/// Writes `library-<language>` files: the triggers, and then the table.
pub fn compile_libraries(
    files: impl IntoIterator<Item = (PathBuf, toml::Table)>,
    is_rule: &dyn Fn(&str) -> bool,
    output_directory: &Path,
) -> Result<(), Box<dyn Error>> {
    let mut libraries = Vec::new();
    for (path, table) in files {
        let library: Library<String> =
            table.try_into().map_err(|error| format!("{}: {error}", path.display()))?;
        if let Some(id) = library.calls.iter().filter_map(|entry| entry.rule.as_ref()).find(|id| !is_rule(id))
        {
            return Err(format!("{}: the rule `{id}` is not defined", path.display()).into());
        }
        libraries.push((path, library));
    }
    let common_index = libraries.iter().position(|(path, _)| path.ends_with(COMMON_FILE));
    let (_, common) = libraries.remove(common_index.ok_or("data/libraries has no common.toml")?);
    for (path, mut library) in libraries {
        let keywords = common.keywords.clone().into_iter().chain(library.keywords);
        library.keywords = keywords.map(|(name, role)| (normalize_name(&name), role)).collect();
        library.properties = compile_entries(library.properties, &common.properties);
        library.calls = compile_entries(library.calls, &common.calls);
        let compiled = (collect_triggers(&library.calls), library);
        let file_name = format!("library-{}", path.file_stem().unwrap_or_default().display());
        fs::write(
            output_directory.join(file_name),
            postcard::to_allocvec(&compiled).map_err(|error| error.to_string())?,
        )?;
    }
    Ok(())
}

/// The first entry that matches applies, so those whose names start with a wildcard are moved last.
fn compile_entries(
    mut entries: Vec<LibraryEntry<String>>,
    common: &[LibraryEntry<String>],
) -> Vec<LibraryEntry<String>> {
    entries.extend_from_slice(common);
    for entry in &mut entries {
        let names = expand_names(&entry.names);
        entry.names = Vec::from_iter(names.iter().map(|name| normalize_name(name))).join("|");
    }
    entries.sort_by_key(|entry| entry.names.starts_with('*'));
    entries
}

/// Splits `names` at white space outside braces, and expands the braces as Bash does.
fn expand_names(names: &str) -> Vec<String> {
    let joined = Vec::from_iter(names.split(',').map(str::trim_start)).join(",");
    joined.split_ascii_whitespace().flat_map(expand_braces).collect()
}

fn expand_braces(name: &str) -> Vec<String> {
    let parts = name.split_once('{').and_then(|(prefix, rest)| Some((prefix, rest.split_once('}')?)));
    let Some((prefix, (alternatives, suffix))) = parts else { return vec![name.to_owned()] };
    alternatives
        .split(',')
        .flat_map(|alternative| expand_braces(&format!("{prefix}{alternative}{suffix}")))
        .collect()
}

/// Returns the pairs of words of which a program must contain one to reach an effect: the first and the last whole
/// word of each name. The methods of a connection add none, because the function that returns it has its own.
fn collect_triggers(calls: &[LibraryEntry<String>]) -> Triggers<String> {
    let names =
        calls.iter().filter(|entry| entry.operation.is_effect()).flat_map(|entry| entry.names.split('|'));
    let get_pair = |name: &str| {
        let name = name.rsplit('#').next()?;
        let is_whole =
            |word: &&str| !name.contains(&format!("{word}*")) && !name.contains(&format!("*{word}"));
        let mut words = split_identifiers(name).filter(is_whole);
        let last = words.next_back()?;
        Some((words.next().unwrap_or(last).to_owned(), last.to_owned()))
    };
    let pairs = BTreeSet::from_iter(names.filter(|name| !name.starts_with('<')).filter_map(get_pair));
    let words = Vec::from_iter(BTreeSet::from_iter(
        pairs.iter().flat_map(|(first, last)| [first.clone(), last.clone()]),
    ));
    let get_index = |word| words.partition_point(|earlier| earlier < word);
    Triggers { pairs: pairs.iter().map(|(first, last)| (get_index(first), get_index(last))).collect(), words }
}
