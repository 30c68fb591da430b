//! Lookups among all the actions of a call. Each index is built on first use.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use crate::host::Host;
use crate::model::action::{Action, Effect, GitState, RemovalKind, WriteMode};

/// Action indices by key, in ascending order.
type Index<Key> = BTreeMap<Key, Vec<usize>>;

#[derive(Default)]
pub struct ActionIndex<'a> {
    actions: &'a [Action<'a>],
    writes: OnceCell<Index<PathBuf>>,
    real_writes: OnceCell<Index<PathBuf>>,
    moves: OnceCell<Index<PathBuf>>,
    git_changes: OnceCell<Index<(String, GitState)>>,
    has_several_removals: OnceCell<bool>,
}

impl<'a> ActionIndex<'a> {
    pub fn new(actions: &'a [Action<'a>]) -> Self {
        Self { actions, ..Self::default() }
    }

    fn build_index<Key: Ord>(&self, get_key: impl Fn(usize, &'a Action<'a>) -> Option<Key>) -> Index<Key> {
        let mut index = Index::new();
        for (action_index, action) in self.actions.iter().enumerate() {
            if let Some(key) = get_key(action_index, action) {
                index.entry(key).or_default().push(action_index);
            }
        }
        index
    }

    /// Returns the indices, below `end`, of the actions that write `path`. Symlinks are not resolved.
    pub fn find_writes(&self, path: &Path, end: usize) -> &[usize] {
        let writes = self.writes.get_or_init(|| {
            self.build_index(|_, action| match &action.effect {
                Effect::WriteFile { path, .. } => Some(PathBuf::from(&path.text)),
                _ => None,
            })
        });
        writes.get(path).map_or(&[], |indices| slice_before(indices, end))
    }

    /// Returns the actions that write content to a local file, by real path.
    pub fn get_real_writes(&self, host: &dyn Host) -> &Index<PathBuf> {
        self.real_writes.get_or_init(|| {
            self.build_index(|_, action| match &action.effect {
                Effect::WriteFile { write_mode: WriteMode::Create, .. } => None,
                Effect::WriteFile { path, .. } if !action.location.has_remote_filesystem => {
                    Some(host.resolve_symlinks(Path::new(&path.text)))
                }
                _ => None,
            })
        })
    }

    /// Returns the `RemovalKind::Moved` actions, by the destination that the preceding action writes.
    pub fn get_moves(&self) -> &Index<PathBuf> {
        self.moves.get_or_init(|| {
            self.build_index(|index, action| {
                match (&self.actions.get(index.checked_sub(1)?)?.effect, &action.effect) {
                    (
                        Effect::WriteFile { path, .. },
                        Effect::RemoveFile { removal_kind: RemovalKind::Moved, .. },
                    ) => Some(PathBuf::from(&path.text)),
                    _ => None,
                }
            })
        })
    }

    /// The git commands before `end` that run in `directory` and change `state`.
    pub fn find_git_changes(&self, directory: &str, state: GitState, end: usize) -> &[usize] {
        let changes = self.git_changes.get_or_init(|| {
            self.build_index(|_, action| match &action.effect {
                Effect::Git { directory, change } => {
                    Some((directory.text.clone(), change.get_affected_state()?))
                }
                _ => None,
            })
        });
        changes.get(&(directory.to_owned(), state)).map_or(&[], |indices| slice_before(indices, end))
    }

    pub fn has_several_removals(&self) -> bool {
        let is_removal = |action: &&Action| matches!(action.effect, Effect::RemoveFile { .. });
        *self.has_several_removals.get_or_init(|| self.actions.iter().filter(is_removal).nth(1).is_some())
    }
}

pub fn slice_before(indices: &[usize], end: usize) -> &[usize] {
    indices.get(..indices.partition_point(|index| *index < end)).unwrap_or_default()
}

/// The entries of `map` at or below `root`.
pub fn iter_subtree<'m, T>(
    map: &'m BTreeMap<PathBuf, T>,
    root: &'m Path,
) -> impl Iterator<Item = (&'m PathBuf, &'m T)> {
    map.range::<Path, _>((Bound::Included(root), Bound::Unbounded))
        .take_while(move |(path, _)| path.starts_with(root))
}
