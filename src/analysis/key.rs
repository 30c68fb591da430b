//! The keys under which a `Scope` stores values.

use std::rc::Rc;

use crate::model::action::GitState;
use crate::util::hash::hash_fnv;

/// State other than variables has a key too, so that it forks and merges with the control flow as they do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key<Text> {
    /// A variable or function that a script refers to by name.
    Name(Text),
    Cwd,
    /// Set if `Cwd` may be wrong, because a `cd` that is assumed to succeed may have failed.
    AssumedCwd,
    /// The directories that `pushd` has saved.
    DirectoryStack,
    /// The positional parameters, from `$1` on.
    Arguments,
    /// The path that the latest `test -f` or `test -e` found missing.
    MissingFile,
    /// 1 if `set -x` is in effect.
    Xtrace,
    /// The number of active function calls.
    FunctionDepth,
    /// The outer value of the variable `name`, which the function call at `depth` has declared local.
    Shadowed {
        depth: usize,
        name: Text,
    },
    /// The index of the latest git action that changed `state` in `directory` and succeeded.
    GitAction {
        state: GitState,
        directory: Text,
    },
}

/// A key for a look-up, which needs no allocation.
pub type KeyRef<'k> = Key<&'k str>;
pub type OwnedKey = Key<Rc<str>>;

impl<Text> Key<Text> {
    fn map_text<'k, Other>(&'k self, convert: impl FnOnce(&'k Text) -> Other) -> Key<Other> {
        match self {
            Self::Name(name) => Key::Name(convert(name)),
            Self::Cwd => Key::Cwd,
            Self::AssumedCwd => Key::AssumedCwd,
            Self::DirectoryStack => Key::DirectoryStack,
            Self::Arguments => Key::Arguments,
            Self::MissingFile => Key::MissingFile,
            Self::Xtrace => Key::Xtrace,
            Self::FunctionDepth => Key::FunctionDepth,
            Self::Shadowed { depth, name } => Key::Shadowed { depth: *depth, name: convert(name) },
            Self::GitAction { state, directory } => {
                Key::GitAction { state: *state, directory: convert(directory) }
            }
        }
    }
}

impl OwnedKey {
    pub fn as_key_ref(&self) -> KeyRef<'_> {
        self.map_text(|text| &**text)
    }
}

impl<'k> KeyRef<'k> {
    pub fn to_owned_key(self) -> OwnedKey {
        self.map_text(|text| Rc::from(*text))
    }

    pub fn as_name(self) -> Option<&'k str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }

    pub fn compute_hash(self) -> u32 {
        match self {
            Self::Name(text) | Self::GitAction { directory: text, .. } => hash_fnv(text.bytes()),
            Self::Shadowed { depth, name } => hash_fnv(name.bytes().chain(depth.to_le_bytes())),
            _ => 0,
        }
    }
}

impl<'k> From<&'k str> for KeyRef<'k> {
    fn from(name: &'k str) -> Self {
        Self::Name(name)
    }
}

impl<'k> From<&'k String> for KeyRef<'k> {
    fn from(name: &'k String) -> Self {
        Self::Name(name)
    }
}

impl<'k> From<&'k OwnedKey> for KeyRef<'k> {
    fn from(key: &'k OwnedKey) -> Self {
        key.as_key_ref()
    }
}
