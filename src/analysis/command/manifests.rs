//! Finds the namespaces in the manifests and kustomizations that a Kubernetes client is given.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use super::call::get_program_name;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::analysis::usage::ActionContext;
use crate::catalog::{Client, ParsedCommand, Role, TargetParameter};
use crate::host::{FileKind, is_absent};
use crate::model::action::{Action, Effect, Invocation, UnknownReason};
use crate::model::paths::join_lexically;
use crate::model::value::{StreamId, SymbolicString};
use crate::syntax::formats::manifest::{self, Kustomization, NamespaceReference};
use crate::syntax::formats::yaml;
use crate::util::limits::MAX_TEXT_BYTES;

const MANIFEST_SUFFIXES: [&str; 3] = [".json", ".yaml", ".yml"];
const KUSTOMIZATION_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// Operator bundles with their CRDs exceed `MAX_TEXT_BYTES`.
const MAX_FILE_BYTES: usize = 8 * MAX_TEXT_BYTES;
const BYTES_PER_STEP: usize = 4096;
const ACTIONS_PER_STEP: usize = 512;

/// A source of manifests. Paths are absolute and normalized.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum ManifestSource {
    /// A value of `--filename`: a file, or a directory of files.
    Path { path: String, is_recursive: bool },
    /// A kustomization's directory, or a file among its resources.
    Resource(String),
}

impl<'a> Interpreter<'a> {
    /// Returns the namespaces that the `--filename` and `--kustomize` values of `command` name.
    #[inline(never)]
    pub(super) fn list_manifest_namespaces(
        &mut self,
        frame: &Frame,
        command: &ParsedCommand<'a>,
    ) -> BTreeSet<String> {
        let (mut sources, mut references) = (Vec::new(), Vec::new());
        for list in command.get_flag_values("--filename") {
            for name in list.text.split(',').filter(|name| !name.is_empty() && !name.contains("://")) {
                let path = self.shell.to_normalized_path(&name.into()).text;
                let stream = match name {
                    "-" | "/dev/stdin" => frame.stdin,
                    _ => self.vfs.get_written(&frame.location, &path),
                };
                if let Some(stream) = stream {
                    references.extend(self.list_stream_namespaces(frame, stream));
                }
                if name != "-" && (stream.is_none() || self.vfs.is_directory(&path.as_str().into())) {
                    sources
                        .push(ManifestSource::Path { path, is_recursive: command.has_flag("--recursive") });
                }
            }
        }
        let directories = command.get_flag_values("--kustomize");
        sources.extend(
            directories.map(|path| ManifestSource::Resource(self.shell.to_normalized_path(path).text)),
        );
        if !sources.is_empty() {
            references.extend(self.list_source_namespaces(frame, sources));
        }
        // kubectl rejects an object whose namespace differs from the flag's.
        let has_explicit_namespace = get_namespace_flag(command).is_some();
        let names = references.into_iter().filter_map(|reference| match reference {
            NamespaceReference::Field(_) if has_explicit_namespace => None,
            NamespaceReference::Field(name) | NamespaceReference::Object(name) => Some(name),
        });
        names.map(|name| self.expand_template_variable(name)).collect()
    }

    /// Expands a `name` of the form `$NAME` or `${NAME}`, which is valid only as the input of `envsubst`.
    fn expand_template_variable(&self, name: String) -> String {
        let variable = name.strip_prefix('$').map(|variable| variable.trim_matches(['{', '}']));
        let value = variable.and_then(|variable| self.shell.scope.get_exported(variable));
        value.as_ref().and_then(SymbolicString::as_literal).map_or(name, String::from)
    }

    /// If the text of `stream` is unknown, uses the files and commands that it derives from.
    fn list_stream_namespaces(&mut self, frame: &Frame, stream: StreamId) -> Vec<NamespaceReference> {
        let text = self.dataflow.peek_text(stream, self.host);
        self.consume_steps(frame, text.text.len() / BYTES_PER_STEP);
        let mut references = manifest::parse_namespaces(&text.text);
        if text.as_literal().is_some() || !references.is_empty() {
            return references;
        }
        let files = self.dataflow.get_source_files(stream).into_iter();
        let mut sources: Vec<_> =
            files.map(|path| ManifestSource::Path { path, is_recursive: false }).collect();
        let upstream: Vec<_> =
            self.dataflow.iter_upstream(stream).filter_map(|stream| stream.producer.clone()).collect();
        let mut filter_words = Vec::new();
        for producer in &upstream {
            let Some(command) = self.parse_invocation(producer) else { continue };
            let program = producer.argv.first().map(|program| get_program_name(&program.text));
            let subcommand: Vec<&str> = command.subcommand.iter().map(String::as_str).collect();
            if subcommand == ["kustomize"] || (program == Some("kustomize") && subcommand == ["build"]) {
                let directory = command.operands.first().map_or(".", |directory| &directory.text);
                let cwd = self.find_action_context(producer).and_then(ActionContext::get_cwd);
                let cwd = cwd.unwrap_or_else(|| self.shell.scope.get_cwd());
                sources.push(ManifestSource::Resource(join_lexically(&cwd.text, directory)));
            } else if command.entry.client == Some(Client::Kube) || get_namespace_flag(&command).is_some() {
                references.extend(get_printed_namespace(&command));
            } else if command.get_values(Role::Pattern).next().is_some()
                || matches!(program, Some("sed" | "awk" | "perl" | "yq" | "jq"))
            {
                let files: Vec<_> = command.get_values(Role::File).collect();
                filter_words.extend(producer.argv.iter().filter(|word| !files.contains(word)));
            }
        }
        for index in self.list_opaque_producers(frame, stream) {
            let Some((action, context)) = self.actions.get(index).zip(self.action_contexts.get(index)) else {
                continue;
            };
            let cwd = context.get_cwd().unwrap_or_default();
            let arguments =
                action.command.argv.iter().skip(1).filter_map(|word| word.text.rsplit('=').next());
            let names =
                arguments.filter(|name| MANIFEST_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)));
            sources.extend(names.map(|name| ManifestSource::Path {
                path: join_lexically(&cwd.text, name),
                is_recursive: false,
            }));
            if let Some(stdin) = context.get_stdin() {
                references.extend(
                    self.with_depth_guard(frame, |interpreter| {
                        interpreter.list_stream_namespaces(frame, stdin)
                    }),
                );
            }
        }
        references.extend(self.list_source_namespaces(frame, sources));
        // A filter whose program mentions the namespace, or its key, most likely replaces it.
        references.retain(|(NamespaceReference::Field(name) | NamespaceReference::Object(name))| {
            !filter_words.iter().any(|word| word.text.contains(name) || word.text.contains("namespace"))
        });
        references
    }

    /// Returns the index of an action of each command upstream of `stream` whose input the dataflow does not connect
    /// to its output: `envsubst`, or an undescribed program such as `kubeseal` or `linkerd inject`.
    fn list_opaque_producers(&mut self, frame: &Frame, stream: StreamId) -> Vec<usize> {
        self.consume_steps(frame, self.actions.len() / ACTIONS_PER_STEP);
        let mut commands = BTreeSet::new();
        let mut is_opaque = |action: &Action| {
            let program = action.command.argv.first().map(|program| get_program_name(&program.text));
            (matches!(action.effect, Effect::Unknown(UnknownReason::Program)) || program == Some("envsubst"))
                && commands.insert(Rc::as_ptr(&action.command))
        };
        let mut indices = self.list_upstream_actions(stream);
        indices.retain(|index| self.actions.get(*index).is_some_and(&mut is_opaque));
        indices
    }

    pub(in crate::analysis) fn find_action_context(
        &self,
        invocation: &Rc<Invocation>,
    ) -> Option<&ActionContext> {
        let is_own_action = |action: &Action| Rc::ptr_eq(&action.command, invocation);
        self.action_contexts.get(self.actions.iter().rposition(is_own_action)?)
    }

    fn list_source_namespaces(
        &mut self,
        frame: &Frame,
        mut pending: Vec<ManifestSource>,
    ) -> Vec<NamespaceReference> {
        let (mut visited, mut references) = (BTreeSet::new(), Vec::new());
        while let Some(source) = pending.pop() {
            if !visited.insert(source.clone()) || !self.consume_steps(frame, 1) {
                continue;
            }
            let (ManifestSource::Path { path, .. } | ManifestSource::Resource(path)) = &source;
            if let Some(text) = self.read_client_file(frame, path) {
                references.extend(manifest::parse_namespaces(&text));
            } else if let ManifestSource::Path { is_recursive, .. } = source {
                let paths = self.list_manifest_paths(frame, path, is_recursive).into_iter();
                pending.extend(paths.map(|path| ManifestSource::Path { path, is_recursive }));
            } else if let Some(kustomization) = self.read_kustomization(frame, path) {
                let Kustomization { namespace, resources, bases, components } = kustomization;
                // `namespace` overrides that of every resource.
                match namespace.filter(|name| !name.is_empty()) {
                    Some(name) => references.push(NamespaceReference::Field(name)),
                    None => {
                        let names = [resources, bases, components].into_iter().flatten().flatten();
                        pending
                            .extend(names.map(|name| ManifestSource::Resource(join_lexically(path, &name))));
                    }
                }
            }
        }
        references
    }

    #[inline(never)]
    fn read_kustomization(&mut self, frame: &Frame, directory: &str) -> Option<Kustomization> {
        let text = KUSTOMIZATION_NAMES
            .iter()
            .find_map(|name| self.read_client_file(frame, &join_lexically(directory, name)))?;
        yaml::parse_document(&manifest::replace_placeholders(&text))
    }

    /// Returns the manifest files in `directory`, and its subdirectories if `is_recursive`.
    fn list_manifest_paths(&mut self, frame: &Frame, directory: &str, is_recursive: bool) -> Vec<String> {
        if frame.location.has_remote_filesystem || !directory.starts_with('/') {
            return Vec::new();
        }
        let mut entries = self.host.list_directory(directory.as_ref()).unwrap_or_else(|error| {
            if !is_absent(&error) && self.vfs.is_directory(&directory.into()) {
                self.emit_unchecked(frame, format!("{directory} cannot be listed: {error}"));
            }
            Vec::new()
        });
        entries.extend(self.vfs.list_local_names(directory).into_iter().map(|name| (name, FileKind::File)));
        let select_path = |(name, kind): (std::ffi::OsString, FileKind)| {
            let name = name.to_string_lossy();
            let is_selected = match kind {
                FileKind::Directory => is_recursive,
                _ => MANIFEST_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)),
            };
            is_selected.then(|| join_lexically(directory, &name))
        };
        entries.into_iter().filter_map(select_path).collect()
    }

    /// Returns the text of the absolute `path` as the call has left it, or `None` if it is not a file. An unreadable
    /// file is reported.
    pub(super) fn read_client_file(&mut self, frame: &Frame, path: &str) -> Option<String> {
        let is_local = !frame.location.has_remote_filesystem && path.starts_with('/');
        // `mkdir` also counts as a write.
        if is_local && (self.vfs.is_directory(&path.into()) || !self.vfs.list_local_names(path).is_empty()) {
            return None;
        }
        let text = match self.vfs.get_written(&frame.location, path) {
            Some(stream) => self.dataflow.peek_text(stream, self.host).text,
            None if is_local => {
                let result = self.host.read_up_to(Path::new(path), MAX_FILE_BYTES);
                result.map_err(|error| self.report_read_error(frame, path, &error)).ok()?
            }
            None => return None,
        };
        self.consume_steps(frame, text.len() / BYTES_PER_STEP).then_some(text)
    }
}

fn get_namespace_flag<'c>(command: &'c ParsedCommand<'_>) -> Option<&'c str> {
    let value = command.get_values(Role::TargetParameter(TargetParameter::Namespace)).next_back()?;
    value.as_literal().filter(|name| !name.is_empty())
}

/// Returns the namespace of the objects that a command such as `helm template` or `kubectl create -o yaml` prints.
fn get_printed_namespace(command: &ParsedCommand<'_>) -> Option<NamespaceReference> {
    match command.operands.as_slice() {
        [kind, name] if command.has_flag("--output") && matches!(kind.text.as_str(), "ns" | "namespace") => {
            Some(NamespaceReference::Object(name.text.clone()))
        }
        _ => get_namespace_flag(command).map(|name| NamespaceReference::Field(name.to_owned())),
    }
}
