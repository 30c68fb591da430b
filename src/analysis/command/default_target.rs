//! Reads the target of a deploy tool from its project file, as `data/default-targets.toml` describes.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value as Json;

use super::call::get_program_name;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::catalog::{Client, ParsedCommand, TargetParameter};
use crate::config::toml;
use crate::host::paths::find_repository_root;
use crate::model::paths::{get_parent, join_lexically};
use crate::model::value::SymbolicString;
use crate::syntax::formats::{manifest, yaml};
use crate::util::wildcard;

const TABLE_TEXT: &str = include_str!("../../../data/default-targets.toml");

#[derive(Deserialize)]
struct DefaultTargetTable {
    entries: Vec<DefaultTargetEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DefaultTargetEntry {
    programs: Vec<String>,
    commands: String,
    #[serde(default)]
    unless: Vec<String>,
    files: Vec<String>,
    file_flag: Option<String>,
    directory_command: Option<String>,
    #[serde(default)]
    searches_parents: bool,
    keys: Vec<String>,
    selector: Option<String>,
    selector_map: Option<String>,
    #[serde(default)]
    default_selector: String,
    parameter: TargetParameter,
}

impl<'a> Interpreter<'a> {
    /// Returns the target parameters that project files give `command`. `parameters` are those of its arguments.
    #[inline(never)]
    pub(super) fn list_default_parameters(
        &mut self,
        frame: &Frame,
        command: &ParsedCommand<'a>,
        parameters: &[(TargetParameter, SymbolicString)],
    ) -> Vec<(TargetParameter, String)> {
        let program = frame.command.argv.first().map_or("", |program| get_program_name(&program.text));
        if !TABLE_TEXT.contains(&format!("\"{program}\"")) {
            return Vec::new();
        }
        let entries =
            toml::from_str::<DefaultTargetTable>(TABLE_TEXT).map(|table| table.entries).unwrap_or_default();
        let mut defaults = Vec::new();
        for entry in entries.iter().filter(|entry| entry.programs.iter().any(|name| name == program)) {
            if self.is_default_used(entry, command)
                && let Some((document, path)) = self.read_default_target_file(frame, entry, command)
            {
                let selector =
                    entry.selector.as_ref().and_then(|name| self.get_selector(name, command, parameters));
                let selector = selector.or_else(|| self.find_saved_selector(frame, entry, &path));
                let selector = selector.as_ref().unwrap_or(&entry.default_selector);
                let mut values = entry.keys.iter().map(|key| select_strings(&document, key, selector));
                let values = values.find(|values| !values.is_empty()).unwrap_or_default();
                defaults.extend(values.into_iter().map(|value| (entry.parameter, value.to_owned())));
            }
        }
        defaults
    }

    fn is_default_used(&self, entry: &DefaultTargetEntry, command: &ParsedCommand<'a>) -> bool {
        let operands = command.operands.iter().map(|operand| &operand.text);
        let words = || command.subcommand.iter().chain(operands.clone());
        let starts_with = |name: &str| {
            let mut words = words();
            name.split(' ').all(|pattern| words.next().is_some_and(|word| wildcard::matches(pattern, word)))
        };
        let is_given = |name: &String| match name.as_str() {
            "$1" => !command.operands.is_empty(),
            flag if flag.starts_with('-') => command.has_flag(flag),
            variable => self.shell.scope.get_exported(variable).is_some_and(|value| !value.text.is_empty()),
        };
        entry.commands.split('|').any(starts_with) && !entry.unless.iter().any(is_given)
    }

    fn read_default_target_file(
        &mut self,
        frame: &Frame,
        entry: &DefaultTargetEntry,
        command: &ParsedCommand<'a>,
    ) -> Option<(Json, String)> {
        let explicit = entry.file_flag.as_ref().and_then(|flag| command.get_flag_values(flag).next_back());
        let mut operands = command.operands.iter();
        let takes_directory =
            operands.next().is_some_and(|word| entry.directory_command.as_ref() == Some(&word.text));
        let mut operand_paths =
            operands.filter(|_| takes_directory).map(|operand| self.shell.to_normalized_path(operand));
        let cwd = operand_paths
            .find(|path| self.vfs.is_directory(path))
            .unwrap_or_else(|| self.shell.scope.get_cwd());
        let start = join_lexically(&cwd.text, explicit.map_or(".", |path| path.text.as_str()));
        let directory_count = if entry.searches_parents && explicit.is_none() { usize::MAX } else { 1 };
        let directories = Path::new(&start).ancestors().take(directory_count).filter_map(Path::to_str);
        let paths = directories
            .flat_map(|directory| entry.files.iter().map(move |file| join_lexically(directory, file)));
        let mut paths = explicit.map(|_| start.clone()).into_iter().chain(paths);
        let (text, path) = paths.find_map(|path| Some((self.read_client_file(frame, &path)?, path)))?;
        let text = manifest::replace_placeholders(&text);
        let document: Option<Json> = match path.rsplit('.').next() {
            Some("toml") => toml::from_str(&text).ok(),
            Some("json" | "jsonc") => jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok(),
            _ => yaml::parse_document(&text),
        };
        Some((document?, path))
    }

    /// Returns the selector that the tool has saved for the directory of `project_file`.
    fn find_saved_selector(
        &mut self,
        frame: &Frame,
        entry: &DefaultTargetEntry,
        project_file: &str,
    ) -> Option<String> {
        let (file, pointer) = entry.selector_map.as_ref()?.split_once('#')?;
        let path = join_lexically(&self.shell.scope.get("HOME").text, file);
        let document: Json = serde_json::from_str(&self.read_client_file(frame, &path)?).ok()?;
        document.pointer(pointer)?.get(get_parent(project_file))?.as_str().map(String::from)
    }

    fn get_selector(
        &self,
        name: &str,
        command: &ParsedCommand<'a>,
        parameters: &[(TargetParameter, SymbolicString)],
    ) -> Option<String> {
        if name == "branch" {
            let cwd = self.shell.scope.get_cwd();
            let root = find_repository_root(Path::new(cwd.as_literal()?), self.host)?;
            let head = self.host.read_text(&root.join(".git/HEAD")).ok()?;
            return head.trim_end().strip_prefix("ref: refs/heads/").map(String::from);
        }
        let value = match TargetParameter::from_name(name) {
            Some(expected) => {
                let switched =
                    self.switches.iter().flat_map(|switch| switch.get_parameters(Client::Platform));
                switched.chain(parameters).rfind(|(kind, _)| *kind == expected).map(|(_, value)| value)
            }
            None => command.get_flag_values(name).next_back(),
        };
        value.map(|value| value.text.clone())
    }
}

/// Returns the strings at `pointer`, in which `*` is every child and `{}` is `selector`. An array yields its strings.
fn select_strings<'j>(document: &'j Json, pointer: &str, selector: &str) -> Vec<&'j str> {
    let list_children = |node: &'j Json| match node {
        Json::Object(fields) => fields.values().collect(),
        Json::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    };
    let nodes = pointer.split('/').skip(1).fold(vec![document], |nodes, key| match key {
        "*" => nodes.into_iter().flat_map(list_children).collect(),
        _ => {
            nodes.into_iter().filter_map(|node| node.get(if key == "{}" { selector } else { key })).collect()
        }
    });
    let leaves =
        nodes.into_iter().flat_map(|node| if node.is_array() { list_children(node) } else { vec![node] });
    leaves.filter_map(Json::as_str).filter(|text| !text.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_table_parses() {
        assert_eq!(toml::from_str::<DefaultTargetTable>(TABLE_TEXT).err().map(|error| error.message), None);
    }
}
