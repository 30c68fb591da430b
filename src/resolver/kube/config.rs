//! The parts of a kubeconfig that map a context to its server and namespace.

use memchr::arch::all::memchr::Two;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::syntax::formats::yaml;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Kubeconfig {
    current_context: Option<String>,
    contexts: Option<Vec<KubeconfigEntry>>,
    clusters: Option<Vec<KubeconfigEntry>>,
    /// The whole file, from which `find_exec_plugin` parses a user on demand.
    #[serde(skip)]
    text: String,
}

/// A context or a cluster.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct KubeconfigEntry {
    pub name: String,
    #[serde(alias = "context", alias = "cluster")]
    pub fields: EntryFields,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct EntryFields {
    pub cluster: Option<String>,
    pub namespace: Option<String>,
    pub server: Option<String>,
    pub user: Option<String>,
}

impl EntryFields {
    fn set_field(&mut self, key: &str, value: Option<&str>) {
        let field = match key {
            "cluster" => &mut self.cluster,
            "namespace" => &mut self.namespace,
            "server" => &mut self.server,
            "user" => &mut self.user,
            _ => return,
        };
        *field = value.map(str::to_owned);
    }
}

impl Kubeconfig {
    /// The YAML parser costs as much as the rest of the call, so the layout that kubectl writes has a fast
    /// path.
    pub fn parse(text: String) -> Option<Self> {
        let config = Self::parse_kubectl_layout(&text).or_else(|| yaml::parse_document(&text))?;
        Some(Self { text, ..config })
    }

    /// Returns the `exec` mapping of the user called `name`.
    pub fn find_exec_plugin(&self, name: &str) -> Option<Json> {
        let entry_text = self.find_user_text(name);
        if !entry_text.unwrap_or(&self.text).contains("exec") {
            return None;
        }
        let users: Json = entry_text
            .and_then(yaml::parse_document)
            .or_else(|| Some(yaml::parse_document::<Json>(&self.text)?.get_mut("users")?.take()))?;
        let user =
            users.as_array()?.iter().find(|user| user.get("name").is_some_and(|other| other == name))?;
        user.pointer("/user/exec").cloned()
    }

    /// Returns the list item of the user called `name`, if the file has kubectl's layout.
    fn find_user_text(&self, name: &str) -> Option<&str> {
        let (_, users) = self.text.split_once("\nusers:")?;
        let item = users.get(users.find(&format!("\n- name: {name}\n  user:"))? + 1..)?;
        let lines = item.split_inclusive('\n').enumerate();
        let item_lines =
            lines.take_while(|(index, line)| *index == 0 || line.starts_with([' ', '#', '\r', '\n']));
        item.get(..item_lines.map(|(_, line)| line.len()).sum())
    }

    pub fn current_context(&self) -> Option<&str> {
        self.current_context.as_deref().filter(|name| !name.is_empty())
    }

    pub fn contexts(&self) -> &[KubeconfigEntry] {
        self.contexts.as_deref().unwrap_or_default()
    }

    pub fn clusters(&self) -> &[KubeconfigEntry] {
        self.clusters.as_deref().unwrap_or_default()
    }

    /// Returns `None` at the first line that is not a simple `key: value` in kubectl's indentation.
    fn parse_kubectl_layout(text: &str) -> Option<Self> {
        let mut config = Self::default();
        let (mut list, mut parent, mut field) = ("", "", "");
        for line in text.lines() {
            let content = line.trim_start_matches(' ');
            let item = content.strip_prefix("- ");
            let column = line.len() - item.unwrap_or(content).len();
            if list == "users" && column > 0 {
                continue;
            }
            let (key, value) = parse_simple_pair(item.unwrap_or(content))?;
            if column == 0 {
                (list, parent) = (key, "");
                match (key, value) {
                    ("current-context", Some(name)) => config.current_context = Some(name.to_owned()),
                    ("contexts" | "clusters" | "users", None)
                    | ("apiVersion" | "kind" | "preferences", Some(_)) => {}
                    _ => return None,
                }
                continue;
            }
            let entries = match list {
                "contexts" => config.contexts.get_or_insert_default(),
                "clusters" => config.clusters.get_or_insert_default(),
                _ => return None,
            };
            if item.is_some() && column == 2 {
                entries.push(KubeconfigEntry::default());
            }
            let entry = entries.last_mut()?;
            match (column, key, value.filter(|value| *value != "{}")) {
                (2, "name", Some(name)) => (entry.name, parent) = (name.to_owned(), key),
                (2, "context" | "cluster", None) if value.is_none() => (parent, field) = (key, ""),
                _ if column < 4 || !matches!(parent, "context" | "cluster") => return None,
                (4, _, value) if item.is_none() => {
                    field = key;
                    entry.fields.set_field(key, value);
                }
                _ if field == "extensions" => {}
                _ => return None,
            }
        }
        Some(config)
    }
}

/// Parses a key with no value, or with a value that YAML reads literally.
fn parse_simple_pair(line: &str) -> Option<(&str, Option<&str>)> {
    let (key, rest) = line.split_once(':')?;
    let value = match rest.strip_prefix(' ') {
        None if rest.is_empty() => None,
        Some("\"\"") => Some(""),
        Some("{}") => Some("{}"),
        Some(value) if is_plain_scalar(value) => Some(value),
        _ => return None,
    };
    key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)).then_some((key, value))
}

fn is_plain_scalar(value: &str) -> bool {
    value.starts_with(|character: char| character.is_ascii_alphanumeric() || character == '/')
        && !value.ends_with([' ', '\t', ':'])
        && !value.eq_ignore_ascii_case("null")
        && Two::new(b'#', b'\r').find(value.as_bytes()).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    const WRITTEN_BY_KUBECTL: &str = "apiVersion: v1\nclusters:\n- cluster:\n    certificate-authority-data: LS0t==\n    \
        extensions:\n    - extension:\n        server: other\n      name: info\n    server: https://k8s.example.com\n  \
        name: eu\ncontexts:\n- context:\n    cluster: eu\n    namespace: shop\n    user: dev\n  name: arn:aws:eks/eu\n\
        current-context: arn:aws:eks/eu\nkind: Config\npreferences: {}\nusers:\n- name: dev\n  user:\n    exec:\n      \
        args:\n      - --region\n";

    #[test]
    fn fast_path_accepts_kubectl_layout() {
        let fast_result = Kubeconfig::parse_kubectl_layout(WRITTEN_BY_KUBECTL).unwrap();
        assert_eq!(fast_result.clusters()[0].fields.server.as_deref(), Some("https://k8s.example.com"));
        assert_eq!(fast_result, serde_saphyr::from_str(WRITTEN_BY_KUBECTL).unwrap());
    }

    #[test]
    fn fast_path_matches_yaml_parser() {
        let lines: Vec<&str> = WRITTEN_BY_KUBECTL.lines().collect();
        for index in 0..lines.len() {
            let line = lines[index];
            let changes = [
                String::new(),
                format!("  {line}"),
                format!("{line} # note"),
                format!("{line}\n      more"),
                line.replace(": ", ": &a "),
                line.trim().to_owned(),
            ];
            for change in &changes {
                let text = [&lines[..index], &[change.as_str()], &lines[index + 1..]].concat().join("\n");
                if let (Some(fast_result), Ok(parsed)) =
                    (Kubeconfig::parse_kubectl_layout(&text), serde_saphyr::from_str(&text))
                {
                    assert_eq!(fast_result, parsed, "{text}");
                }
            }
        }
    }
}
