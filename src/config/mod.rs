//! Settings, in layers: defaults, the managed file, the user's file, the project's, variables, then flags.

mod error;
pub(crate) mod file;
mod layer;
pub(crate) mod links;
mod load;
mod log;
mod managed;
mod merged;
#[doc(hidden)]
pub mod paths;
mod reads;
mod settings;
pub(crate) mod toml;
pub(crate) mod trust;
mod undo;
mod worktree;

pub use error::ConfigError;
#[doc(hidden)]
pub use file::RuleName;
pub use load::Overrides;
pub(crate) use load::SETTING_VARIABLES;
pub use log::LogSettings;
pub use managed::ManagedPolicy;
pub use merged::{Config, ProjectFile};
pub use reads::{DeclaredCommand, DeclaredReads};
pub use settings::{
    ApprovalCommand, ApprovalSettings, Environment, Linter, McpAccess, McpTool, Mode, PatternList,
    RuleVerdict,
};
pub(crate) use settings::{matches_rule, parse_range};
pub use undo::UndoSettings;
pub(crate) use worktree::find_common_directory;
