//! Finds the existing local files that a call would overwrite, truncate or remove. Nothing is written here: a front
//! end passes the plan to `store::snapshot`.

mod candidates;
mod moves;
mod selection;
mod tree_scan;

use std::cell::OnceCell;
use std::path::Path;

use candidates::{Candidates, Priority};
use moves::MoveIndex;
use tree_scan::TreeScan;

use super::disposable::RootDirectories;
use super::removal_set::RemovalSet;
use super::{PolicyContext, Violation, loss, words};
use crate::host::FileKind;
use crate::host::paths::{find_repository_root, resolve_parent};
use crate::model::action::{Action, Effect, FindFilter, GitChange, RemovalKind, WriteMode};
use crate::model::call::Content;
use crate::model::paths::{get_file_name, path_to_str, to_wildcard};
use crate::model::rule::Rule;
use crate::model::snapshot_plan::SnapshotPlan;
use crate::model::value::{Placeholder, SymbolicString};
use crate::util::lists::undo;

/// Whether `action`, one of `action_count`, may destroy local content of which the call holds no copy.
pub fn may_destroy_content(action: &Action, action_count: usize) -> bool {
    let is_destructive = match &action.effect {
        Effect::WriteFile { write_mode: WriteMode::Create | WriteMode::Append(_), .. } => false,
        // An edit tool holds the old text. A patch of several files or a notebook edit is not reversible from it.
        Effect::WriteFile { write_mode: WriteMode::Edit(Some((old, _))), .. } => {
            action_count > 1 || is_empty(old)
        }
        Effect::RemoveFile { removal_kind, .. } => !matches!(removal_kind, RemovalKind::Tracked(_)),
        Effect::WriteFile { .. } | Effect::MayOverwrite { .. } => true,
        Effect::Git { change, .. } => matches!(
            change,
            GitChange::Discard { .. }
                | GitChange::TakeSide { .. }
                | GitChange::Clean { .. }
                | GitChange::DropStashes { .. }
        ),
        _ => false,
    };
    is_destructive && !action.location.has_remote_filesystem
}

fn is_empty(content: &Content) -> bool {
    match content {
        Content::Text(text) => text.is_empty(),
        Content::Json(raw) => raw.get() == r#""""#,
    }
}

/// Returns the plan for `actions`. If a file is too large for it, also returns a violation and its action's index.
/// `context` has no action of its own; `create_context` returns the context of the action at an index.
#[inline(never)]
pub fn plan_snapshot<'c>(
    actions: &'c [Action<'c>],
    context: &'c PolicyContext<'c>,
    create_context: &dyn Fn(usize, &'c Action<'c>) -> PolicyContext<'c>,
) -> (SnapshotPlan, Option<(usize, Violation)>) {
    let mut planner = Planner {
        actions,
        context,
        roots: &OnceCell::new(),
        move_index: OnceCell::new(),
        candidates: Candidates::default(),
    };
    for (index, action) in actions.iter().enumerate() {
        if may_destroy_content(action, actions.len()) {
            planner.candidates.action_index = index;
            planner.add_action(action, &|| create_context(index, action));
        }
    }
    remove_shredded_files(&mut planner.candidates, actions);
    selection::select_files(planner.candidates, context)
}

/// `shred` is meant to leave no copy, even if the call also removes the file.
fn remove_shredded_files(candidates: &mut Candidates, actions: &[Action]) {
    let is_shred = |action: &&Action| matches!(action.effect, Effect::Destroy { rule: Rule::FILES_SHRED });
    let operands = actions.iter().filter(is_shred).flat_map(|action| words::get_command_words(action).iter());
    let mut names = Vec::from_iter(operands.map(|word| to_wildcard(get_file_name(&word.text), word.is_glob)));
    names.sort_unstable();
    names.dedup();
    candidates.remove_by_name(&names);
}

struct Planner<'p, 'c> {
    actions: &'c [Action<'c>],
    context: &'c PolicyContext<'c>,
    roots: &'p OnceCell<RootDirectories>,
    move_index: OnceCell<MoveIndex>,
    candidates: Candidates,
}

impl<'p, 'c> Planner<'p, 'c> {
    fn get_roots(&self) -> &'p RootDirectories {
        self.roots.get_or_init(|| RootDirectories::from_context(self.context))
    }

    fn add_action(&mut self, action: &Action, create_context: &dyn Fn() -> PolicyContext<'c>) {
        match &action.effect {
            Effect::WriteFile { path, write_mode } => self.add_write(path, write_mode, action),
            Effect::MayOverwrite { path } => self.add_path(path, Priority::Possible, true),
            Effect::RemoveFile { path, removal_kind: RemovalKind::Moved } => self.add_moved_source(path),
            Effect::RemoveFile { path, removal_kind } => self.add_removal(path, removal_kind, create_context),
            Effect::Git { directory, change } => {
                self.add_git_change(directory, change, action, &create_context());
            }
            _ => {}
        }
    }

    fn add_write(&mut self, path: &SymbolicString, write_mode: &WriteMode, action: &Action) {
        let host = self.context.host;
        let program = words::get_command_words(action).first().map_or("", |word| get_file_name(&word.text));
        if matches!(write_mode, WriteMode::Edit(None)) && undo::COMPRESSORS.matches(program) {
            return self.add_compressed_file(path);
        }
        let WriteMode::CopyOf(source) = write_mode else {
            // A redirect to a directory fails.
            return self.add_path(path, Priority::Named, !action.is_by_redirect);
        };
        let source_metadata = source.as_literal().and_then(|source| host.get_metadata(source.as_ref()));
        match source_metadata {
            // rsync skips a file with the same size and modification time.
            Some(_) if program == "rsync" && source_metadata == host.get_metadata(path.text.as_ref()) => {}
            // The analysis has emitted a write for each entry of a source directory that exists.
            Some(_) => self.add_path(path, Priority::Named, false),
            // A glob that matches nothing yet may match the files that the call creates first.
            None => {
                let is_glob = path.is_glob || get_file_name(&source.text).contains('*');
                self.add_path(&SymbolicString { is_glob, ..path.clone() }, Priority::Named, true);
            }
        }
    }

    fn add_compressed_file(&mut self, path: &SymbolicString) {
        self.add_path(path, Priority::Recoverable, false);
        for extension in undo::COMPRESSED_EXTENSIONS.iter() {
            let suffix = format!(".{extension}");
            let output =
                path.text.strip_suffix(&suffix).map_or_else(|| path.text.clone() + &suffix, String::from);
            self.add_path(&path.with_text(output), Priority::Possible, false);
        }
    }

    /// Adds the file at `path`. A symlink is added with its target, since a program may replace either.
    fn add_path(&mut self, path: &SymbolicString, priority: Priority, includes_tree: bool) {
        let host = self.context.host;
        let Some(literal) = get_exact_path(path) else { return self.add_unknown_path(path) };
        // `..` may follow a directory that the call creates first.
        if !path.text.contains("/..") && host.get_file_kind(literal).is_none() {
            return;
        }
        let entry = resolve_parent(literal, self.context.host);
        let target = match self.add_entry(&entry, priority) {
            Some(FileKind::Symlink) => host.resolve_symlinks(&entry),
            Some(FileKind::Directory) if includes_tree => entry,
            _ => return,
        };
        if self.add_entry(&target, priority) == Some(FileKind::Directory) && includes_tree {
            self.scan_tree(&target, &RemovalKind::Tree, priority.max(Priority::Possible));
        }
    }

    /// Adds `path` if it is a file or a symlink that is worth saving, and returns its type.
    fn add_entry(&mut self, path: &Path, priority: Priority) -> Option<FileKind> {
        let metadata = self.context.host.get_metadata(path)?;
        if matches!(metadata.kind, FileKind::File | FileKind::Symlink)
            && !self.get_roots().is_expendable(path, self.context)
        {
            self.candidates.insert(path, metadata, priority);
        }
        Some(metadata.kind)
    }

    /// Adds the files that `path` may name at run time. An unknown start is taken to be below the working directory.
    #[inline(never)]
    fn add_unknown_path(&mut self, path: &SymbolicString) {
        let text = match path.text.chars().next().and_then(Placeholder::from_sentinel) {
            Some(Placeholder::AnyText) => format!("{}/{}", path_to_str(self.context.cwd), path.text),
            _ if path.text.starts_with('/') => path.text.clone(),
            _ => return,
        };
        // The analysis replaces the bytes of a name that are not UTF-8.
        let text = text.replace(char::REPLACEMENT_CHARACTER, &Placeholder::Word.sentinel().to_string());
        let path = path.with_text(text);
        let prefix = path.get_known_prefix();
        let Some((directory, _)) = prefix.rsplit_once('/') else { return };
        let rest = path.text.get(directory.len() + 1..).unwrap_or_default();
        let root = self.context.host.resolve_symlinks(Path::new(&format!("{directory}/")));
        if rest.starts_with(Placeholder::AnyText.sentinel()) || rest.contains("**/") {
            let names = vec![to_wildcard(get_file_name(rest), path.is_glob)];
            let filter = FindFilter { names, ..FindFilter::default() };
            return self.scan_tree(&root, &RemovalKind::Matching(filter), Priority::Possible);
        }
        if let Some(files) = RemovalSet::from_removal(&root.join(rest), &path, &RemovalKind::Tree) {
            self.scan_files(&files, Priority::Possible);
        }
    }

    fn scan_tree(&mut self, root: &Path, removal_kind: &RemovalKind, priority: Priority) {
        if let Some(files) = RemovalSet::from_removal(root, &SymbolicString::default(), removal_kind) {
            self.scan_files(&files, priority);
        }
    }

    fn scan_files(&mut self, files: &RemovalSet, priority: Priority) {
        let (context, roots) = (self.context, self.get_roots());
        TreeScan { files, priority, roots, context, candidates: &mut self.candidates }.run();
    }

    fn add_removal(
        &mut self,
        path: &SymbolicString,
        removal_kind: &RemovalKind,
        create_context: &dyn Fn() -> PolicyContext<'c>,
    ) {
        let is_exact = get_exact_path(path).is_some();
        if is_exact
            && !path.text.contains("/..")
            && self.context.host.get_file_kind(path.text.as_ref()).is_none()
        {
            return;
        }
        let Some(file) = create_context().modified_path else { return };
        let Some(files) = RemovalSet::from_removal(&file.real, path, removal_kind) else { return };
        let is_scannable = file.is_local_absolute && !path.text.contains(char::REPLACEMENT_CHARACTER);
        if !is_exact && (!is_scannable || !files.is_recursive) {
            return self.add_unknown_path(path);
        }
        let is_tree = !is_exact || self.add_entry(&file.real, Priority::Named) == Some(FileKind::Directory);
        if is_tree
            && files.is_recursive
            && !loss::removes_only_disposable_files(&file, &files, self.get_roots(), self.context)
        {
            self.scan_files(&files, Priority::Removed);
        }
    }

    #[inline(never)]
    fn add_moved_source(&mut self, source: &SymbolicString) {
        let move_index = self.move_index.get_or_init(|| MoveIndex::new(self.actions));
        let is_at_risk = |destination: &Path| {
            self.context.host.get_file_kind(destination).is_some()
                || self.get_roots().is_disposable(destination)
        };
        let Some(priority) = move_index.classify_move(self.actions, self.candidates.action_index, is_at_risk)
        else {
            return;
        };
        let Some(literal) = get_exact_path(source) else { return self.add_unknown_path(source) };
        let entry = resolve_parent(literal, self.context.host);
        if self.add_entry(&entry, priority) == Some(FileKind::Directory) {
            self.scan_tree(&entry, &RemovalKind::Tree, priority.max(Priority::Removed));
        }
    }

    #[inline(never)]
    fn add_git_change(
        &mut self,
        directory: &SymbolicString,
        change: &GitChange,
        action: &Action,
        context: &PolicyContext,
    ) {
        let Some(cwd) = get_exact_path(directory) else { return };
        match change {
            GitChange::DropStashes { .. } => {
                let cwd = context.host.resolve_symlinks(cwd);
                if loss::follows_stash(directory, action, context)
                    && let Some(root) = find_repository_root(&cwd, context.host)
                {
                    self.scan_tree(root, &RemovalKind::Tree, Priority::Possible);
                }
                return;
            }
            // `git checkout REVISION -- FILE` also overwrites an untracked file.
            GitChange::Discard { paths, includes_staged: true } => {
                for path in paths.iter().filter_map(SymbolicString::as_literal) {
                    self.add_entry(&resolve_parent(&cwd.join(path), context.host), Priority::Named);
                }
            }
            _ => {}
        }
        for path in loss::find_discarded_files(directory, change, action, context) {
            // This drops a trailing slash, and the `..` of a path outside git's working directory.
            let path = resolve_parent(&path, context.host);
            if self.add_entry(&path, Priority::Removed) == Some(FileKind::Directory) {
                self.scan_tree(&path, &RemovalKind::Tree, Priority::Removed);
            }
        }
    }
}

/// Returns `path` if it is absolute and names exactly one file.
fn get_exact_path(path: &SymbolicString) -> Option<&Path> {
    let is_exact = |text: &&str| text.starts_with('/') && !text.contains(char::REPLACEMENT_CHARACTER);
    path.as_literal().filter(is_exact).map(Path::new)
}
