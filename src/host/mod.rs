//! The only reader of files, variables, git and the clock for a verdict. Tests can replace it.

pub(crate) mod child;
mod files;
mod git;
mod interface;
mod listener;
mod machine;
pub mod paths;
pub(crate) mod vault;
mod walk;

pub use files::{FileKind, FileMetadata, is_absent};
pub use git::GitError;
pub use interface::Host;
pub use listener::Process;
pub use machine::{Machine, delegate_to_machine};
pub use walk::{EntryBudget, WalkError, walk_files};
