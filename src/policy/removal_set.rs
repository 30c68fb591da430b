//! The set of files that a removal deletes.

use std::path::{Path, PathBuf};

use super::PolicyContext;
use super::patterns::PathGlob;
use crate::host::{Host, walk_files};
use crate::model::action::{Action, Effect, RemovalKind};
use crate::model::paths;
use crate::model::rule::Rule;
use crate::model::value::{Placeholder, SymbolicString};
use crate::util::lists::disposable;
use crate::util::wildcard;

pub struct RemovalSet<'a> {
    /// The path itself, or the deepest known directory of one with a glob or a placeholder.
    pub root: PathBuf,
    /// The removal can delete more than one file.
    pub is_recursive: bool,
    /// A wildcard pattern for the unknown part of the path, relative to `root`.
    pattern: Option<String>,
    removal_kind: &'a RemovalKind,
}

impl<'a> RemovalSet<'a> {
    /// `path` is the resolved form of `value`. Returns `None` if the removal deletes no content.
    pub fn from_removal(path: &Path, value: &SymbolicString, removal_kind: &'a RemovalKind) -> Option<Self> {
        let is_known = |part: &&Path| {
            value.with_text(paths::path_to_str(part)).get_known_prefix() == paths::path_to_str(part)
        };
        let root = path.ancestors().find(is_known)?;
        let rest = path.strip_prefix(root).ok().map(paths::path_to_str).filter(|rest| !rest.is_empty());
        let is_list = value.may_split
            && value.iter_placeholders().any(|placeholder| placeholder == Placeholder::AnyText);
        let removal_set = Self {
            root: root.to_owned(),
            is_recursive: !matches!(removal_kind, RemovalKind::Single) || value.is_glob || is_list,
            pattern: rest.map(|rest| paths::to_wildcard(rest, value.is_glob)),
            removal_kind,
        };
        (!matches!(removal_kind, RemovalKind::Matching(filter) if filter.only_empty)).then_some(removal_set)
    }

    /// The names that `find` selects, if it selects by name.
    pub fn get_name_patterns(&self) -> &[String] {
        if let RemovalKind::Matching(filter) | RemovalKind::Tracked(filter) = self.removal_kind {
            &filter.names
        } else {
            &[]
        }
    }

    /// Whether neither the path's pattern nor a name filter excludes any file.
    pub fn is_unfiltered(&self) -> bool {
        let matches_any_name = |pattern: &String| pattern.chars().all(|character| "*./".contains(character));
        self.pattern.iter().all(matches_any_name) && self.get_name_patterns().iter().all(matches_any_name)
    }

    /// Whether `root` itself is removed, with all its contents.
    pub fn removes_root(&self) -> bool {
        self.pattern.is_none()
            && self.is_unfiltered()
            && !matches!(self.removal_kind, RemovalKind::MissingFrom(_))
    }

    /// Whether `root` itself may stay, even if all its contents are removed.
    pub fn keeps_root(&self) -> bool {
        !self.removes_root() || matches!(self.removal_kind, RemovalKind::Matching(_))
    }

    /// Returns a description that is equal for equal sets with the same `root`.
    pub fn format_selection(&self) -> String {
        match self.removal_kind {
            RemovalKind::Tree => self.pattern.clone().unwrap_or_default(),
            removal_kind => format!("{:?} {removal_kind:?}", self.pattern),
        }
    }

    pub fn may_include_below(&self, directory: &Path) -> bool {
        let relative = directory.strip_prefix(&self.root).map(Path::to_string_lossy).unwrap_or_default();
        relative.is_empty()
            || self.pattern.iter().all(|pattern| matches_leading_components(pattern, &relative))
    }

    /// Whether the set contains a path that the config's `glob` matches.
    pub fn intersects_glob(&self, glob: &PathGlob, context: &PolicyContext) -> bool {
        let should_enter = |directory: &Path| {
            self.may_include_below(directory)
                && !disposable::UNPROTECTED_DIRECTORIES.matches_path_suffix(directory)
        };
        let is_match = |file: &Path| self.contains(file, glob.host) && glob.covers(file);
        glob.find_literal_prefix(&self.root).is_some_and(|fixed| {
            self.contains(&fixed, glob.host)
                || (self.root.starts_with(&fixed)
                    && walk_files(&self.root, glob.host, context.entry_budget, should_enter)
                        .filter_map(|file| context.check_result(Rule::FILES_PROTECTED, file))
                        .any(|file| is_match(&file)))
        })
    }

    pub fn contains(&self, file: &Path, host: &dyn Host) -> bool {
        let Ok(relative) = file.strip_prefix(&self.root) else { return false };
        let iter_ancestors = |depth| relative.ancestors().filter(|part| *part != Path::new("")).take(depth);
        let is_match = |pattern: &String| {
            let (expected, depth) = (pattern.split('/').count(), relative.components().count());
            (depth == expected || (depth > expected && !matches!(self.removal_kind, RemovalKind::Single)))
                && matches_leading_components(pattern, &relative.to_string_lossy())
        };
        self.pattern.iter().all(is_match)
            && match self.removal_kind {
                // Letter case is ignored, as the test may have been `-iname`.
                RemovalKind::Matching(filter) | RemovalKind::Tracked(filter) if !filter.names.is_empty() => {
                    let mut parts = iter_ancestors(if filter.only_files { 1 } else { usize::MAX });
                    parts.any(|part| {
                        filter.names.iter().any(|name| {
                            wildcard::matches(
                                &name.to_lowercase(),
                                &part.file_name().unwrap_or_default().to_string_lossy().to_lowercase(),
                            )
                        })
                    })
                }
                RemovalKind::MissingFrom(source) => {
                    host.get_file_kind(&Path::new(&source.text).join(relative)).is_none()
                }
                _ => true,
            }
    }
}

/// Whether `action` changes a path that the config's `glob` matches, or removes a directory that holds one.
pub fn modifies_glob(action: &Action, glob: &str, context: &PolicyContext) -> bool {
    let (Some(file), glob) = (&context.modified_path, context.create_glob(glob)) else { return false };
    let removes_match = || match &action.effect {
        Effect::RemoveFile { path, removal_kind } if file.is_local_absolute => {
            RemovalSet::from_removal(&file.real, path, removal_kind).is_some_and(|removal_set| {
                removal_set.is_recursive && removal_set.intersects_glob(&glob, context)
            })
        }
        _ => false,
    };
    file.iter_path_variants().any(|path| glob.covers(path)) || removes_match()
}

/// Compares the leading components of `pattern` and `path`. As in the shell, a wildcard stays within one component
/// and does not match a leading dot.
fn matches_leading_components(pattern: &str, path: &str) -> bool {
    let is_match = |(pattern, name): (&str, &str)| {
        (pattern.starts_with('.') || !name.starts_with('.')) && wildcard::matches(pattern, name)
    };
    pattern.split('/').zip(path.split('/')).all(is_match)
}
