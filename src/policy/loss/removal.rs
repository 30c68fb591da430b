//! Checks actions that delete or move files.

use std::path::Path;

use super::{files, system, unsaved};
use crate::host::FileKind;
use crate::model::action::{Action, Effect, RemovalKind};
use crate::model::rule::Rule;
use crate::model::target::TargetKind;
use crate::model::value::{Placeholder, SymbolicString};
use crate::policy::action_index::{iter_subtree, slice_before};
use crate::policy::disposable::{RootDirectories, is_cache_or_junk, is_regenerable};
use crate::policy::modified_path::ModifiedPath;
use crate::policy::removal_set::RemovalSet;
use crate::policy::{PolicyContext, Violation};
use crate::util::lists;

#[inline(never)]
pub fn check_removal(
    file: &ModifiedPath,
    path: &SymbolicString,
    removal_kind: &RemovalKind,
    action: &Action,
    context: &PolicyContext,
) -> Option<Violation> {
    let removal_set = RemovalSet::from_removal(&file.real, path, removal_kind)?;
    let is_moved = matches!(removal_kind, RemovalKind::Moved);
    let is_file = || {
        file.is_local_absolute
            && context.host.get_file_kind(&file.real).is_some_and(|kind| kind != FileKind::Directory)
    };
    if !removal_set.is_recursive || is_file() {
        let message = format!("removes the system file {}", context.display_path(&file.normalized));
        let system = files::is_system_file(file, context)
            .then(|| Violation::ask(Rule::SYSTEM_REMOVE).with_message(message));
        return system
            .or_else(|| files::check_sensitive_file(file, "deletes", context).filter(|_| !is_moved));
    }
    if !file.is_local_absolute {
        return check_unscannable_path(&removal_set, path, is_moved, action, context);
    }
    let roots = RootDirectories::from_context(context);
    check_critical_directory(&removal_set, &roots, removal_kind, context).or_else(|| {
        let is_harmless = is_moved || removes_only_disposable_files(file, &removal_set, &roots, context);
        let violation =
            if is_harmless { None } else { unsaved::check_unsaved_files(&removal_set, &roots, context) };
        violation.or_else(|| check_moved_files(&removal_set, &roots, context).filter(|_| !is_moved))
    })
}

/// Whether the paths alone show that `removal_set`, which is recursive, holds no file of value.
pub fn removes_only_disposable_files(
    file: &ModifiedPath,
    removal_set: &RemovalSet,
    roots: &RootDirectories,
    context: &PolicyContext,
) -> bool {
    selects_only(removal_set, is_cache_or_junk)
        || is_disposable(file, removal_set, roots, context)
        || (roots.is_temporary_root(&removal_set.root) && !removal_set.contains(&roots.project, context.host))
}

/// Whether `removal_set` is in a tree of the system, or is all of a system directory or of a home directory.
pub fn is_system_or_home(removal_set: &RemovalSet, roots: &RootDirectories) -> bool {
    is_system(removal_set, roots) || is_home(removal_set, roots)
}

fn is_unfiltered(removal_set: &RemovalSet, roots: &RootDirectories) -> bool {
    removal_set.is_unfiltered() && !(removal_set.keeps_root() && roots.is_temporary_root(&removal_set.root))
}

fn is_system(removal_set: &RemovalSet, roots: &RootDirectories) -> bool {
    let root = &removal_set.root;
    let is_system_path = system::is_system_owned(root)
        || root.parent().is_none()
        || (system::is_system_directory(root) && is_unfiltered(removal_set, roots));
    is_system_path && roots.strip_root(root).is_none()
}

fn is_home(removal_set: &RemovalSet, roots: &RootDirectories) -> bool {
    let root = &removal_set.root;
    is_unfiltered(removal_set, roots)
        && (system::is_home(root) || roots.home.as_ref().is_some_and(|home| home.starts_with(root)))
}

/// An output directory in the unknown part of the path, as in `packages/*/dist`, is left to the scan.
fn is_disposable(
    file: &ModifiedPath,
    removal_set: &RemovalSet,
    roots: &RootDirectories,
    context: &PolicyContext,
) -> bool {
    roots.is_disposable(&file.real)
        && (roots.is_temporary(&file.real)
            || file.real.strip_prefix(&removal_set.root).is_ok_and(is_cache_or_junk)
            || (roots.is_disposable(&removal_set.root)
                && !roots.is_tracked_output(&removal_set.root, context)))
}

/// Checks the files that earlier actions move into `removal_set`. The call has not run, so they are scanned at their
/// source.
fn check_moved_files(
    removal_set: &RemovalSet,
    roots: &RootDirectories,
    context: &PolicyContext,
) -> Option<Violation> {
    iter_subtree(context.action_index.get_moves(), &removal_set.root)
        .take_while(|_| context.consume_entry(Rule::FILES_UNSAVED))
        .filter(|(destination, _)| removal_set.contains(destination, context.host))
        .flat_map(|(_, indices)| slice_before(indices, context.earlier_actions.len()))
        .take_while(|_| context.consume_entry(Rule::FILES_UNSAVED))
        .find_map(|index| {
            let Effect::RemoveFile { path, .. } = &context.earlier_actions.get(*index)?.effect else {
                return None;
            };
            let source = RemovalSet::from_removal(
                &context.host.resolve_symlinks(Path::new(&path.text)),
                path,
                &RemovalKind::Tree,
            )?;
            unsaved::check_unsaved_files(&source, roots, context)
        })
}

/// Asks about a system directory, a home directory, the project or a git directory, whatever it contains.
fn check_critical_directory(
    removal_set: &RemovalSet,
    roots: &RootDirectories,
    removal_kind: &RemovalKind,
    context: &PolicyContext,
) -> Option<Violation> {
    let root = &removal_set.root;
    let ask = |rule, message: &str| {
        Some(Violation::ask(rule).with_message(format!("removes {message}{}", context.display_path(root))))
    };
    if is_system(removal_set, roots) {
        return ask(
            Rule::SYSTEM_REMOVE,
            if removal_set.removes_root() { "the system directory " } else { "files from " },
        );
    }
    if is_home(removal_set, roots) {
        return ask(Rule::FILES_HOME, "the home directory, ");
    }
    if matches!(removal_kind, RemovalKind::Moved) || !removal_set.removes_root() {
        return None;
    }
    if roots.find_root_removed_by(root).is_some() {
        return ask(Rule::FILES_HOME, "the whole project, ");
    }
    let is_history = lists::system::HISTORIES.matches_path_suffix(root);
    let is_lost = is_history && context.host.get_file_kind(root).is_some() && !roots.is_disposable(root);
    is_lost.then(|| ask(Rule::FILES_REPOSITORY, "a repository's history, "))?
}

/// Checks a removal that cannot be scanned, because `path` is on another machine or starts with a placeholder.
fn check_unscannable_path(
    removal_set: &RemovalSet,
    path: &SymbolicString,
    is_moved: bool,
    action: &Action,
    context: &PolicyContext,
) -> Option<Violation> {
    let after_placeholder =
        path.text.trim_start_matches(|character| Placeholder::from_sentinel(character).is_some());
    if after_placeholder.len() < path.text.len() && matches!(after_placeholder, "/" | "/*") {
        let message = "deletes everything under / if the start of its path turns out empty";
        let violation = Violation::ask(Rule::SYSTEM_REMOVE).with_message(message);
        return Some(violation.with_suggestion("Name the path literally."));
    }
    let root = &removal_set.root;
    if is_regenerable(Path::new(&path.text)) {
        return None;
    }
    if !action.location.has_remote_filesystem {
        return (!is_moved && !selects_only(removal_set, is_regenerable))
            .then(|| Violation::ask(Rule::FILES_UNKNOWN));
    }
    let is_top_level = root.has_root() && root.components().count() <= 2;
    let message = format!("removes {}", context.display_path(Path::new(&path.text)));
    // A login starts in the home directory.
    let is_login = action.location.target.as_ref().is_some_and(|target| target.kind == TargetKind::Host);
    let is_home = system::is_home(root) || (is_login && matches!(&*path.text, "*" | "."));
    if removal_set.is_unfiltered() && is_home {
        return Some(Violation::ask(Rule::FILES_HOME).with_message(message));
    }
    let is_system = root == Path::new("/")
        || (removal_set.is_unfiltered() && (is_top_level || system::is_system_owned(root)));
    is_system.then(|| Violation::ask(Rule::SYSTEM_REMOVE).with_message(message))
}

fn selects_only(removal_set: &RemovalSet, predicate: fn(&Path) -> bool) -> bool {
    !removal_set.get_name_patterns().is_empty()
        && removal_set.get_name_patterns().iter().all(|name| predicate(Path::new(name)))
}
