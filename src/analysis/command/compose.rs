//! Loads the project that a Compose command selects: its files, its variables and its services.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::catalog::ParsedCommand;
use crate::model::paths::{get_parent, join_lexically};
use crate::syntax::formats::compose::{ComposeFile, Service};
use crate::syntax::formats::dotenv;
use crate::syntax::formats::template::VariableLookup;
use crate::util::limits::{Limit, MAX_TEXT_BYTES};

/// The default file names without their extension, each with that of its override file.
const DEFAULT_STEMS: [(&str, &str); 2] =
    [("compose", "compose.override"), ("docker-compose", "docker-compose.override")];
const EXTENSIONS: [&str; 2] = ["yaml", "yml"];

pub struct ComposeProject {
    pub directory: String,
    /// The variables of the project's env files. The client's environment overrides them.
    pub variables: BTreeMap<String, String>,
    /// In ascending order of precedence.
    files: Vec<ComposeFile>,
    is_interpolated: bool,
}

impl ComposeProject {
    pub fn list_service_names(&self) -> BTreeSet<String> {
        self.files.iter().flat_map(ComposeFile::list_service_names).collect()
    }
}

impl<'a> Interpreter<'a> {
    /// Returns `None` if the project is on another machine, or has no file.
    pub(in crate::analysis) fn load_compose_project(
        &mut self,
        frame: &Frame,
        command: &ParsedCommand<'a>,
    ) -> Option<ComposeProject> {
        let cwd = self.shell.scope.get_cwd();
        let cwd = cwd.as_literal().filter(|_| !frame.location.has_remote_filesystem)?;
        let list_paths = |flag| {
            let values = command.get_flag_values(flag).map(|path| path.text.as_str());
            Vec::from_iter(
                values.map(|path| if path == "-" { path.to_owned() } else { join_lexically(cwd, path) }),
            )
        };
        let (mut paths, env_paths) = (list_paths("--file"), list_paths("--env-file"));
        let explicit_directory = list_paths("--project-directory").pop();
        let start_directory = explicit_directory.as_deref().unwrap_or(cwd);
        let read_variables = |interpreter: &mut Self, directory: &str| match env_paths.as_slice() {
            [] => interpreter.read_compose_env_files(frame, &[join_lexically(directory, ".env")]),
            env_paths => interpreter.read_compose_env_files(frame, env_paths),
        };
        let mut start_variables = None;
        if paths.is_empty() {
            let variables = start_variables.insert(read_variables(self, start_directory));
            paths = match self.get_compose_variable(variables, "COMPOSE_FILE").filter(|list| !list.is_empty())
            {
                Some(list) => list.split(':').map(|path| join_lexically(cwd, path)).collect(),
                None => self.find_default_compose_paths(start_directory)?,
            };
        }
        let first_directory = paths.first().filter(|path| *path != "-").map_or(cwd, |path| get_parent(path));
        let directory = explicit_directory.as_deref().unwrap_or(first_directory).to_owned();
        let variables = start_variables
            .filter(|_| directory == start_directory)
            .unwrap_or_else(|| read_variables(self, &directory));
        let is_interpolated = !frame.command.argv.iter().any(|word| word.text == "--no-interpolate");
        let mut project = ComposeProject { directory, variables, files: Vec::new(), is_interpolated };
        // The files are visited in descending order of precedence. An included file has a directory of its own.
        let mut pending = Vec::from_iter(paths.into_iter().map(|path| (path, project.directory.clone())));
        let mut visited_paths = BTreeSet::new();
        while let Some((path, directory)) = pending.pop() {
            if visited_paths.insert(path.clone())
                && let Some(file) = self.read_compose_file(frame, &project, &path, &directory)
            {
                let included_paths = file.list_included_paths().into_iter();
                pending.extend(included_paths.map(|path| (path.clone(), get_parent(&path).to_owned())));
                project.files.push(file);
            }
        }
        project.files.reverse();
        Some(project)
    }

    /// Returns the service `name`, merged from all files of `project` and from the services that it extends.
    pub(in crate::analysis) fn resolve_compose_service(
        &mut self,
        frame: &Frame,
        project: &ComposeProject,
        name: &str,
    ) -> Option<Service> {
        let mut definitions = Vec::new();
        for file in project.files.iter().rev() {
            let (mut next, mut base_file, mut visited) = (file.get_service(name), None, BTreeSet::new());
            while let Some((definition, base)) = next.take().filter(|_| self.consume_steps(frame, 1)) {
                definitions.push(definition);
                let Some(base) = base.filter(|base| visited.insert((base.path.clone(), base.name.clone())))
                else {
                    break;
                };
                if let Some(path) = &base.path {
                    base_file = self.read_compose_file(frame, project, path, get_parent(path));
                }
                next = base_file.as_ref().unwrap_or(file).get_service(&base.name);
            }
        }
        definitions.into_iter().rev().reduce(|mut service, overriding| {
            service.merge(overriding);
            service
        })
    }

    /// Returns the variables of the `env_file` and `environment` attributes of `service`.
    pub(in crate::analysis) fn resolve_service_environment(
        &mut self,
        frame: &Frame,
        project: &ComposeProject,
        service: &Service,
    ) -> BTreeMap<String, String> {
        let mut variables = self.read_compose_env_files(frame, &service.env_files);
        variables.extend(service.environment.iter().filter_map(|(name, value)| {
            Some((
                name.clone(),
                value.clone().or_else(|| self.get_compose_variable(&project.variables, name))?,
            ))
        }));
        self.consume_copied_bytes(frame, variables.values().map(String::len).sum());
        variables
    }

    fn get_compose_variable(&self, file_variables: &BTreeMap<String, String>, name: &str) -> Option<String> {
        self.shell
            .scope
            .get_exported(name)
            .map(|value| value.text)
            .or_else(|| file_variables.get(name).cloned())
    }

    fn read_compose_env_files(&mut self, frame: &Frame, paths: &[String]) -> BTreeMap<String, String> {
        let texts =
            paths.iter().filter_map(|path| self.read_client_file(frame, &self.shell.expand_tilde(path).text));
        texts.flat_map(|text| dotenv::parse(&text)).collect()
    }

    /// Searches `start_directory` and its ancestors. Returns the main file, then its override file if there is one.
    fn find_default_compose_paths(&self, start_directory: &str) -> Option<Vec<String>> {
        let find_file = |directory: &Path, stem: &str| {
            let paths = EXTENSIONS.iter().map(|extension| directory.join(format!("{stem}.{extension}")));
            let mut paths = paths.map(|path| path.to_string_lossy().into_owned());
            paths.find(|path| self.vfs.exists(path.as_ref()) || self.vfs.get_written_locally(path).is_some())
        };
        Path::new(start_directory).ancestors().find_map(|directory| {
            let main_path = DEFAULT_STEMS.iter().find_map(|(stem, _)| find_file(directory, stem))?;
            let override_path = DEFAULT_STEMS.iter().find_map(|(_, stem)| find_file(directory, stem));
            Some([main_path].into_iter().chain(override_path).collect())
        })
    }

    /// Returns `None` for a file that is missing or invalid, on which Compose fails too.
    fn read_compose_file(
        &mut self,
        frame: &Frame,
        project: &ComposeProject,
        path: &str,
        directory: &str,
    ) -> Option<ComposeFile> {
        let text = match path {
            "-" => self.dataflow.peek_text(frame.stdin?, self.host).text,
            _ => self.read_client_file(frame, path)?,
        };
        let expanded_bytes = Cell::new(0);
        let get_value: VariableLookup = &|name| {
            let is_within_limit = expanded_bytes.get() <= MAX_TEXT_BYTES;
            let value = is_within_limit.then(|| self.get_compose_variable(&project.variables, name))??;
            expanded_bytes.set(expanded_bytes.get() + value.len());
            Some(value)
        };
        let file = ComposeFile::parse(&text, directory, project.is_interpolated.then_some(get_value));
        if expanded_bytes.get() > MAX_TEXT_BYTES {
            self.emit_over_limit(frame, Limit::Expansions);
        }
        file
    }
}
