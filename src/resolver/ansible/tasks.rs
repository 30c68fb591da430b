//! Finds the hosts that tasks delegate to, through roles and included task files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::host::FileKind;
use crate::resolver::context::ResolveContext;
use crate::syntax::formats::{ini, yaml};
use crate::util::limits::MAX_CLIENT_CONFIG_FILES;
use crate::util::wildcard;

const DEFAULT_ROLES_PATH: &str = "~/.ansible/roles:/usr/share/ansible/roles:/etc/ansible/roles";
/// A file with none of these words neither delegates nor refers to another file.
const KEYWORDS: [&str; 5] = ["delegate_to", "add_host", "include", "import_", "dependencies"];
/// The variables that evaluate to a host of the play itself.
const PLAY_HOST_VARIABLES: &str = "inventory_hostname|ansible_host|ansible_play_*|play_hosts";

#[derive(Default)]
pub struct Delegates {
    /// The names of hosts and groups. `--limit` does not apply to them.
    pub names: BTreeSet<String>,
    /// Whether a task adds a host, or delegates to one that is unknown until run time.
    pub has_unknown_host: bool,
    visited_files: BTreeSet<PathBuf>,
}

pub struct TaskScanner<'s, 'c> {
    context: &'s ResolveContext<'c>,
    delegates: &'s mut Delegates,
    playbook_directory: &'s Path,
    /// The files that remain to be read, each with the directory of its role.
    pending_files: Vec<(PathBuf, Option<PathBuf>)>,
}

impl<'s, 'c> TaskScanner<'s, 'c> {
    /// Adds the delegates of `play`, which is in the playbook at `path`.
    pub fn scan_play(
        context: &'s ResolveContext<'c>,
        delegates: &'s mut Delegates,
        path: &'s Path,
        play: &Json,
    ) {
        let playbook_directory = path.parent().unwrap_or(path);
        let mut scanner = Self { context, delegates, playbook_directory, pending_files: Vec::new() };
        scanner.scan_node(play, path, None);
        while let Some((file, role)) = scanner.pending_files.pop() {
            if scanner.delegates.visited_files.len() == MAX_CLIENT_CONFIG_FILES {
                return context
                    .record_error(format!("more than {MAX_CLIENT_CONFIG_FILES} task files are included"));
            }
            let parse_tasks = |text: &str| match KEYWORDS.iter().any(|keyword| text.contains(keyword)) {
                true => yaml::parse_document(text),
                false => Some(Json::Null),
            };
            if scanner.delegates.visited_files.insert(context.host.resolve_symlinks(&file))
                && let Some(tasks) = context.parse_file(Some(file.clone()), parse_tasks)
            {
                scanner.scan_node(&tasks, &file, role.as_deref());
            }
        }
    }

    fn scan_node(&mut self, node: &Json, file: &Path, role: Option<&Path>) {
        match node {
            Json::Array(items) => items.iter().for_each(|item| self.scan_node(item, file, role)),
            Json::Object(fields) => {
                for (key, value) in fields {
                    match key.rsplit('.').next().unwrap_or(key) {
                        "delegate_to" => self.add_delegate(value.as_str().unwrap_or_default(), node),
                        "add_host" => self.delegates.has_unknown_host = true,
                        "roles" | "dependencies" => {
                            value.as_array().into_iter().flatten().for_each(|item| self.add_role(item, role))
                        }
                        "include_role" | "import_role" => self.add_role(value, role),
                        "include" | "include_tasks" | "import_tasks" => {
                            self.add_task_files(value, file, role)
                        }
                        _ => {}
                    }
                    self.scan_node(value, file, role);
                }
            }
            // `action: add_host name=web`
            Json::String(text) => {
                let module = text.split_whitespace().next().and_then(|word| word.rsplit('.').next());
                self.delegates.has_unknown_host |= module == Some("add_host");
            }
            _ => {}
        }
    }

    /// Adds the `delegate_to` value `host` of `task`.
    fn add_delegate(&mut self, host: &str, task: &Json) {
        if !host.contains('{') {
            let is_remote = !matches!(host, "" | "localhost" | "127.0.0.1" | "::1");
            return self.delegates.names.extend(is_remote.then(|| host.to_owned()));
        }
        let items = task.get("loop").or(task.get("with_items")).and_then(Json::as_str);
        let template = items.filter(|_| host.trim_matches(['{', '}', ' ']) == "item").unwrap_or(host);
        let is_separator = |character: char| !character.is_alphanumeric() && !matches!(character, '_' | '-');
        let mut words = template.split(is_separator).filter(|word| !word.is_empty());
        match (words.next(), words.next()) {
            (Some("groups"), Some(group)) if !template.contains(&format!("[{group}]")) => {
                self.delegates.names.insert(group.to_owned());
            }
            (Some(variable), _) if wildcard::any_matches(PLAY_HOST_VARIABLES, variable) => {}
            _ => self.delegates.has_unknown_host = true,
        }
    }

    /// Queues the entry points of the role that `reference` names. A role that is not installed has none.
    fn add_role(&mut self, reference: &Json, parent_role: Option<&Path>) {
        let name = get_argument(reference, "role").or(get_argument(reference, "name")).or(reference.as_str());
        let Some(name) = name else { return };
        let host = self.context.host;
        let is_directory =
            |path: &PathBuf| host.get_file_kind(&host.resolve_symlinks(path)) == Some(FileKind::Directory);
        let mut directories = vec![self.playbook_directory.join("roles")];
        directories.extend(self.list_configured_role_directories());
        directories.extend(
            parent_role
                .and_then(Path::parent)
                .into_iter()
                .chain([self.playbook_directory])
                .map(Path::to_owned),
        );
        let Some(role) = directories.iter().map(|directory| directory.join(name)).find(is_directory) else {
            return;
        };
        let tasks = get_argument(reference, "tasks_from").unwrap_or("main");
        for (directory, stem) in [("tasks", tasks), ("handlers", "main"), ("meta", "main")] {
            let files =
                ["", ".yml", ".yaml"].map(|suffix| role.join(directory).join(format!("{stem}{suffix}")));
            self.pending_files.extend(files.map(|file| (file, Some(role.clone()))));
        }
    }

    fn list_configured_role_directories(&self) -> Vec<PathBuf> {
        let context = self.context;
        let config_file = context.get_variable("ANSIBLE_CONFIG");
        let read_setting =
            |path| ini::get_python_value(&context.read_or_empty(path), "defaults", "roles_path");
        let list = (context.get_variable("ANSIBLE_ROLES_PATH"))
            .or_else(|| read_setting(context.resolve_path(config_file.as_deref().unwrap_or("ansible.cfg"))))
            .or_else(|| read_setting(context.resolve_in_home(".ansible.cfg")));
        list.as_deref()
            .unwrap_or(DEFAULT_ROLES_PATH)
            .split(':')
            .filter_map(|path| context.resolve_path(path.trim()))
            .collect()
    }

    /// Queues the files that an include in `file` may name. A templated part of the file name matches any text.
    fn add_task_files(&mut self, reference: &Json, file: &Path, role: Option<&Path>) {
        let Some(name) = get_argument(reference, "file").or(reference.as_str()) else { return };
        let pattern = match (name.split_once("{{"), name.rsplit_once("}}")) {
            (Some((prefix, _)), Some((_, suffix))) => format!("{prefix}*{suffix}"),
            _ => name.split_whitespace().next().unwrap_or_default().to_owned(),
        };
        let base_directory = role.map_or(self.playbook_directory.to_owned(), |role| role.join("tasks"));
        for path in [file.with_file_name(&pattern), base_directory.join(&pattern)] {
            let files = match (path.parent(), path.file_name().and_then(|name| name.to_str())) {
                (Some(directory), Some(glob)) if glob.contains('*') => {
                    let is_match = |name: &str| {
                        wildcard::matches(glob, name) && wildcard::any_matches("*.yml|*.yaml", name)
                    };
                    self.context.list_or_empty(directory, is_match)
                }
                _ => vec![path],
            };
            self.pending_files.extend(files.into_iter().map(|file| (file, role.map(Path::to_owned))));
        }
    }
}

/// Returns the module argument `key`, from a mapping or from `key=value` text.
fn get_argument<'j>(arguments: &'j Json, key: &str) -> Option<&'j str> {
    match arguments {
        Json::String(text) => {
            text.split_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
        }
        _ => arguments.get(key)?.as_str(),
    }
}
