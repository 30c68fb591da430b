//! The services of a Compose file.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json};

use super::template::{TemplateSyntax, VariableLookup, substitute_variables};
use super::yaml;
use crate::model::paths::join_lexically;

pub struct ComposeFile {
    document: Json,
    /// The absolute directory against which the file's relative paths are resolved.
    directory: String,
}

#[derive(Default)]
pub struct Service {
    /// `None` for a variable whose value comes from the client's environment.
    pub environment: BTreeMap<String, Option<String>>,
    /// Absolute paths, in ascending order of precedence.
    pub env_files: Vec<String>,
    /// In ascending order of precedence.
    pub volumes: Vec<Volume>,
    /// All attributes as the file spells them.
    pub attributes: Map<String, Json>,
}

pub struct Volume {
    /// An absolute path, or one that starts with `~`. `None` unless the volume is a writable bind mount.
    pub writable_source: Option<String>,
    pub destination: String,
}

/// The value of `extends`.
pub struct BaseService {
    /// The absolute path of the file, if it is another one.
    pub path: Option<String>,
    pub name: String,
}

impl ComposeFile {
    /// Interpolates the string values with `get_value`, if it is given. Returns `None` for invalid YAML.
    pub fn parse(text: &str, directory: &str, get_value: Option<VariableLookup>) -> Option<Self> {
        let mut document: Json = yaml::parse_document(text)?;
        let mut pending = vec![&mut document];
        while let Some((node, get_value)) = pending.pop().zip(get_value) {
            match node {
                Json::String(text) => *text = substitute_variables(text, TemplateSyntax::Compose, get_value),
                Json::Array(items) => pending.extend(items),
                Json::Object(members) => pending.extend(members.values_mut()),
                _ => {}
            }
        }
        Some(Self { document, directory: directory.to_owned() })
    }

    pub fn list_service_names(&self) -> Vec<String> {
        let services = self.document.get("services").and_then(Json::as_object);
        services.into_iter().flat_map(Map::keys).cloned().collect()
    }

    /// Returns the absolute paths of the files in `include`.
    pub fn list_included_paths(&self) -> Vec<String> {
        self.list_paths(self.document.get("include"))
    }

    pub fn get_service(&self, name: &str) -> Option<(Service, Option<BaseService>)> {
        let attributes = self.document.get("services")?.get(name)?.as_object()?;
        let service = Service {
            environment: attributes.get("environment").map(parse_environment).unwrap_or_default(),
            env_files: self.list_paths(attributes.get("env_file")),
            volumes: iter_items(attributes.get("volumes"))
                .filter_map(|item| self.parse_volume(item))
                .collect(),
            attributes: attributes.clone(),
        };
        let base = attributes.get("extends").and_then(|extends| {
            let path = extends.get("file").and_then(Json::as_str).map(|path| self.resolve_path(path));
            Some(BaseService { path, name: extends.get("service").unwrap_or(extends).as_str()?.to_owned() })
        });
        Some((service, base))
    }

    /// Each item of `list` is a path, or a mapping whose `path` has one or several.
    fn list_paths(&self, list: Option<&Json>) -> Vec<String> {
        let paths = iter_items(list).flat_map(|item| iter_items(item.get("path").or(Some(item))));
        paths.filter_map(Json::as_str).map(|path| self.resolve_path(path)).collect()
    }

    fn resolve_path(&self, path: &str) -> String {
        if path.starts_with('~') {
            return path.to_owned();
        }
        join_lexically(&self.directory, path)
    }

    fn parse_volume(&self, item: &Json) -> Option<Volume> {
        let get_text = |key| item.get(key).and_then(Json::as_str);
        let (source, destination) = match item.as_str() {
            Some(text) => parse_short_volume(text),
            None => {
                let is_read_only =
                    item.get("read_only").and_then(format_scalar).is_some_and(|text| text == "true");
                let is_writable = get_text("type") == Some("bind") && !is_read_only;
                (get_text("source").filter(|_| is_writable), get_text("target")?)
            }
        };
        let writable_source = source.map(|source| self.resolve_path(source));
        Some(Volume { writable_source, destination: destination.to_owned() })
    }
}

impl Service {
    /// Applies `overriding`, the definition in a later file or in a service that extends this one.
    pub fn merge(&mut self, overriding: Self) {
        self.environment.extend(overriding.environment);
        self.env_files.extend(overriding.env_files);
        self.volumes.extend(overriding.volumes);
        self.attributes.extend(overriding.attributes);
    }

    pub fn get_working_directory(&self) -> Option<&str> {
        self.attributes.get("working_dir")?.as_str()
    }

    pub fn get_entrypoint(&self) -> Vec<String> {
        parse_argv(self.attributes.get("entrypoint"))
    }

    pub fn get_command(&self) -> Vec<String> {
        parse_argv(self.attributes.get("command"))
    }
}

/// Parses `[SOURCE:]DESTINATION[:OPTIONS]` into the writable source and the destination.
pub fn parse_short_volume(text: &str) -> (Option<&str>, &str) {
    let mut fields = text.split(':');
    let (Some(source), Some(destination)) = (fields.next(), fields.next()) else { return (None, text) };
    // Podman's `O` mounts an overlay, which discards its changes.
    let is_read_only =
        fields.flat_map(|options| options.split(',')).any(|option| matches!(option, "ro" | "O"));
    // Any other source is the name of a volume.
    ((source.starts_with(['/', '.', '~']) && !is_read_only).then_some(source), destination)
}

/// Yields the items of a sequence, or any other `node` itself.
fn iter_items(node: Option<&Json>) -> impl Iterator<Item = &Json> {
    node.into_iter().flat_map(|node| node.as_array().map_or(std::slice::from_ref(node), Vec::as_slice))
}

fn format_scalar(node: &Json) -> Option<String> {
    match node {
        Json::String(text) => Some(text.clone()),
        Json::Bool(_) | Json::Number(_) => Some(node.to_string()),
        _ => None,
    }
}

fn parse_environment(node: &Json) -> BTreeMap<String, Option<String>> {
    if let Some(members) = node.as_object() {
        return members.iter().map(|(name, value)| (name.clone(), format_scalar(value))).collect();
    }
    let split_assignment = |text: &str| match text.split_once('=') {
        Some((name, value)) => (name.to_owned(), Some(value.to_owned())),
        None => (text.to_owned(), None),
    };
    iter_items(Some(node)).filter_map(Json::as_str).map(split_assignment).collect()
}

/// Compose splits a string into words, without a shell.
fn parse_argv(node: Option<&Json>) -> Vec<String> {
    match node {
        Some(Json::String(line)) => shlex::split(line).unwrap_or_default(),
        _ => iter_items(node).filter_map(format_scalar).collect(),
    }
}
