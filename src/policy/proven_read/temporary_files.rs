//! The files that a call writes under a temporary directory, and whether anything could load them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::directories::LocalDirectories;
use crate::host::FileKind;
use crate::model::action::{Action, Effect, RemovalKind, WriteMode};
use crate::model::paths::{get_file_name, get_parent, get_path_name, path_to_str, to_wildcard};
use crate::model::usage::CommandKind;
use crate::model::value::{Placeholder, SymbolicString};
use crate::policy::PolicyContext;
use crate::util::limits::MAX_TEMPORARY_FILES;
use crate::util::lists::local;
use crate::util::wildcard;

pub struct TemporaryFiles<'c> {
    context: &'c PolicyContext<'c>,
    directories: &'c LocalDirectories<'c>,
    /// The real paths that receive content.
    files: BTreeSet<PathBuf>,
    /// The real paths that `mkdir` creates.
    created_directories: BTreeSet<PathBuf>,
    /// Another machine chooses the names of some of the files.
    has_unknown_names: bool,
}

impl<'c> TemporaryFiles<'c> {
    /// Returns `None` if one of `local_actions` writes anything other than a temporary file.
    pub fn collect(
        local_actions: &[&Action],
        directories: &'c LocalDirectories<'c>,
        context: &'c PolicyContext<'c>,
    ) -> Option<Self> {
        let (files, created_directories) = Default::default();
        let mut written = Self { context, directories, files, created_directories, has_unknown_names: false };
        for action in local_actions {
            let Effect::WriteFile { path, write_mode } = &action.effect else { continue };
            let is_tree = !action.is_by_redirect
                && matches!(action.usage.as_ref()?.kind, CommandKind::Download { is_recursive: true });
            written.has_unknown_names |= is_tree;
            // The matches of a remote glob are new entries of the destination directory.
            let is_glob = is_tree && get_file_name(&path.text).contains(['*', '?']);
            let path = if is_glob { &path.with_text(get_parent(&path.text)) } else { path };
            for path in directories.resolve_path(path)? {
                let exists = context.host.get_file_kind(&path).is_some();
                let paths = match write_mode {
                    WriteMode::Create => &mut written.created_directories,
                    WriteMode::Replace(_) | WriteMode::Append(_) if !(is_tree && exists) => {
                        &mut written.files
                    }
                    _ => return None,
                };
                let is_directory = matches!(write_mode, WriteMode::Create);
                (paths.len() < MAX_TEMPORARY_FILES && is_writable(&path, is_directory, directories, context))
                    .then(|| paths.insert(path))?;
            }
        }
        Some(written)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Whether the removal of `path` takes only what the call has written.
    pub fn is_made_by_call(&self, path: &SymbolicString, removal_kind: &RemovalKind) -> bool {
        let is_made = |path: &PathBuf| {
            let mut written = self.files.iter().chain(&self.created_directories);
            // Only `mktemp` produces this name.
            let is_from_mktemp = get_path_name(path)
                .strip_prefix("tmp.")
                .is_some_and(|suffix| suffix.starts_with(Placeholder::Word.sentinel()));
            match self.context.host.get_file_kind(path) {
                Some(_) => self.files.contains(path),
                None => {
                    (is_from_mktemp && self.directories.find_temporary_root(path).is_some())
                        || written.any(|file| file.starts_with(path))
                }
            }
        };
        matches!(removal_kind, RemovalKind::Single | RemovalKind::Tree)
            && self.context.host.get_file_kind(path.text.as_ref()) != Some(FileKind::Symlink)
            && self.directories.resolve_path(path).is_some_and(|paths| paths.iter().all(is_made))
    }

    /// Whether a program of the call could load a written file as its config or code: by an argument, a variable or
    /// its working directory.
    pub fn may_be_loaded(&self, actions: &[Action]) -> bool {
        if self.is_empty() {
            return false;
        }
        let host = self.context.host;
        let local_actions = actions.iter().filter(|action| !action.location.has_remote_filesystem);
        let usages = local_actions.filter_map(|action| action.usage.as_deref());
        let inherited =
            Vec::from_iter(local::CONFIG_VARIABLES.iter().filter_map(|name| host.get_variable(name)));
        let mut config_paths = BTreeSet::from_iter(inherited.iter().flat_map(|paths| paths.split(':')));
        config_paths
            .extend(usages.clone().flat_map(|usage| &usage.config_paths).map(|path| path.text.as_str()));
        let mut cwds = BTreeSet::from_iter(usages.map(|usage| Path::new(&usage.cwd.text))).into_iter();
        let is_in_temporary_directory = cwds.any(|cwd| {
            !cwd.is_absolute() || self.directories.find_temporary_root(&host.resolve_symlinks(cwd)).is_some()
        });
        let has_only_data = !self.has_unknown_names && self.files.iter().all(|file| is_data_file(file));
        (is_in_temporary_directory && !has_only_data)
            || config_paths.iter().any(|path| self.may_overlap(path))
    }

    /// Whether `path`, which may be a glob, can name a written file or a directory that holds one.
    fn may_overlap(&self, path: &str) -> bool {
        // A path that is wholly unknown leaves a client's target unresolved, or is a name such as that of a pod.
        if !path.starts_with('/')
            || Path::new(path).file_name().is_some_and(|name| is_wholly_unknown(&name.to_string_lossy()))
        {
            return false;
        }
        let real_path = self.context.host.resolve_symlinks(path.as_ref());
        let pattern = to_wildcard(path_to_str(&real_path), true);
        let is_match = |written: &Path| {
            let written = path_to_str(written);
            wildcard::matches(&pattern, written)
                || wildcard::matches(&to_wildcard(written, false), path_to_str(&real_path))
        };
        self.files.iter().any(|file| {
            (self.has_unknown_names && real_path.starts_with(file))
                || file.ancestors().filter(|ancestor| ancestor.parent().is_some()).any(is_match)
        })
    }
}

fn is_wholly_unknown(name: &str) -> bool {
    name.chars().all(|character| Placeholder::from_sentinel(character).is_some())
}

fn is_data_file(path: &Path) -> bool {
    local::DATA_FILES.matches(&get_path_name(path).to_ascii_lowercase())
}

/// Whether the real `path` is a new temporary file or directory, or an existing data file or directory of the user.
fn is_writable(
    path: &Path,
    is_directory: bool,
    directories: &LocalDirectories,
    context: &PolicyContext,
) -> bool {
    let host = context.host;
    let Some(root) = directories.find_temporary_root(path) else { return false };
    let has_expected_kind = match host.get_file_kind(path) {
        None => true,
        Some(FileKind::Directory) => is_directory,
        Some(FileKind::File) => !is_directory && is_data_file(path),
        Some(FileKind::Symlink | FileKind::Special) => false,
    };
    let is_own_entry = |entry: &Path| {
        has_plain_name(entry)
            && (host.get_file_kind(entry).is_none()
                || (host.is_exclusively_owned(entry) && host.get_file_kind(&entry.join(".git")).is_none()))
    };
    has_expected_kind && path.ancestors().take_while(|entry| *entry != root).all(is_own_entry)
}

/// Whether no program loads `path` by its name, and a glob that matches it yields neither a flag nor shell syntax.
fn has_plain_name(path: &Path) -> bool {
    let name = get_path_name(path);
    let is_plain = |character: char| {
        character.is_ascii_alphanumeric()
            || "._-+:".contains(character)
            || character == Placeholder::Word.sentinel()
    };
    let known_name = name.replace(Placeholder::Word.sentinel(), "x").to_ascii_lowercase();
    name.starts_with(|first| is_plain(first) && !"-+".contains(first))
        && name.chars().all(is_plain)
        && !local::AUTO_LOADED.matches(&known_name)
}
