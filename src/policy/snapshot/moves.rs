//! Decides whether a move puts its source at risk. A plain rename loses nothing, so it needs no snapshot.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::candidates::Priority;
use super::may_destroy_content;
use crate::model::action::{Action, Effect, RemovalKind, WriteMode};
use crate::model::paths::normalize_path;
use crate::model::value::SymbolicString;
use crate::policy::action_index::iter_subtree;

/// The write of a move's destination is followed by one write per link that leads there, and then by the removal.
const MAX_DESTINATION_DISTANCE: usize = 8;

#[derive(Default)]
struct PathChanges {
    change_count: usize,
    /// The index of the last action that overwrites or removes the path, other than by moving it away.
    last_loss_index: usize,
}

/// The changes of a whole call, by normalized path.
#[derive(Default)]
pub struct MoveIndex {
    changes: BTreeMap<PathBuf, PathChanges>,
    /// The paths that the call may create as directories.
    created_paths: BTreeSet<PathBuf>,
    /// The index of the last action that changes files without naming each of them.
    last_unnamed_index: usize,
}

impl MoveIndex {
    pub fn new(actions: &[Action]) -> Self {
        let mut move_index = Self::default();
        for (index, action) in actions.iter().enumerate() {
            match &action.effect {
                Effect::WriteFile { path, write_mode: WriteMode::Create } => {
                    move_index.created_paths.insert(normalize_path(path.text.as_ref()));
                }
                _ if !may_destroy_content(action, actions.len()) => {}
                Effect::RemoveFile { path, removal_kind: RemovalKind::Moved } => {
                    move_index.add_change(path, None);
                }
                Effect::WriteFile { path, .. } | Effect::RemoveFile { path, .. } => {
                    move_index.add_change(path, Some(index));
                }
                _ => move_index.last_unnamed_index = index,
            }
        }
        move_index
    }

    fn add_change(&mut self, path: &SymbolicString, loss_index: Option<usize>) {
        let changes = self.changes.entry(normalize_path(path.text.as_ref())).or_default();
        changes.change_count += 1;
        changes.last_loss_index = loss_index.unwrap_or(changes.last_loss_index);
        // A glob was matched against the disk, on which the moved file does not have its new name yet.
        if path.as_literal().is_none() || path.matched_by.is_some() || path.text.contains('*') {
            self.last_unnamed_index = loss_index.unwrap_or(self.last_unnamed_index);
        }
    }

    /// Returns the priority of the source of the move at `index`, or `None` if its content stays at its destination.
    pub fn classify_move(
        &self,
        actions: &[Action],
        index: usize,
        is_at_risk: impl Fn(&Path) -> bool,
    ) -> Option<Priority> {
        let Some(destination) = find_destination(actions, index) else { return Some(Priority::Recoverable) };
        let path = normalize_path(destination.text.as_ref());
        let iter_covering_changes = || path.ancestors().filter_map(|ancestor| self.changes.get(ancestor));
        if iter_covering_changes().any(|changes| changes.last_loss_index > index) {
            return Some(if self.created_paths.contains(&path) {
                Priority::Possible
            } else {
                Priority::Named
            });
        }
        let may_be_lost = destination.as_literal().is_none()
            || self.last_unnamed_index > index
            || iter_covering_changes().map(|changes| changes.change_count).sum::<usize>() > 1
            || iter_subtree(&self.changes, &path).nth(1).is_some()
            || is_at_risk(&path);
        may_be_lost.then_some(Priority::Possible)
    }
}

fn find_destination<'a>(actions: &'a [Action], move_index: usize) -> Option<&'a SymbolicString> {
    let (removal, earlier_actions) = actions.get(..=move_index)?.split_last()?;
    let Effect::RemoveFile { path: source, .. } = &removal.effect else { return None };
    earlier_actions.iter().rev().take(MAX_DESTINATION_DISTANCE).find_map(|action| match &action.effect {
        Effect::WriteFile { path, write_mode: WriteMode::CopyOf(copied) } => {
            (Rc::ptr_eq(&action.command, &removal.command) && copied.text == source.text).then_some(path)
        }
        _ => None,
    })
}
