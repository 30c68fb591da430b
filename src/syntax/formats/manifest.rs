//! The namespaces that Kubernetes manifests name.

use serde::Deserialize;
use serde_json::Value as Json;

use super::yaml;
use crate::model::value::Placeholder;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NamespaceReference {
    /// An object's `metadata.namespace`, or a kustomization's `namespace`.
    Field(String),
    /// The name of an object of kind `Namespace`.
    Object(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Kustomization {
    pub namespace: Option<String>,
    pub resources: Option<Vec<String>>,
    pub bases: Option<Vec<String>>,
    pub components: Option<Vec<String>>,
}

/// Parses `text` as a stream of JSON or YAML documents. Like kubectl, it keeps the documents before an invalid one.
pub fn parse_namespaces(text: &str) -> Vec<NamespaceReference> {
    let text = replace_placeholders(text);
    let mut objects: Vec<Json> =
        serde_json::Deserializer::from_str(&text).into_iter().map_while(Result::ok).collect();
    if objects.is_empty() {
        let may_name_namespace = |document: &&str| document.contains("amespace") || document.contains('\\');
        let documents = text.split("\n---").filter(may_name_namespace);
        objects.extend(documents.filter_map(yaml::parse_document::<Json>));
    }
    let mut references = Vec::new();
    while let Some(mut object) = objects.pop() {
        let get_name = |pointer| {
            object.pointer(pointer).and_then(Json::as_str).filter(|name| !name.is_empty()).map(String::from)
        };
        references.extend(match object.get("kind").and_then(Json::as_str) {
            Some("Namespace") => get_name("/metadata/name").map(NamespaceReference::Object),
            _ => get_name("/metadata/namespace").map(NamespaceReference::Field),
        });
        if let Some(Json::Array(items)) = object.get_mut("items") {
            objects.append(items);
        }
    }
    references
}

/// Makes `text` parsable: drops each line that is wholly unknown, and replaces the other placeholders with `_`.
pub fn replace_placeholders(text: &str) -> String {
    let is_sentinel = |character| Placeholder::from_sentinel(character).is_some();
    let is_known = |line: &&str| line.trim().is_empty() || !line.trim().chars().all(is_sentinel);
    text.split_inclusive('\n').filter(is_known).collect::<String>().replace(is_sentinel, "_")
}
