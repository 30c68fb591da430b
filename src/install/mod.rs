//! Registers and unregisters the hook with agents, and verifies that it works.

mod change;
mod check;
mod claude_settings;
pub mod config_edit;
mod config_layers;
pub mod doctor;
mod json_text;
mod package_cache;
mod paths;
mod registration;
mod snapshot_check;
mod user_config;

pub use change::{FileEdit, PlannedChange};
pub use check::{Check, CheckStatus};
pub use claude_settings::check_claude_settings;
pub use paths::{InstallPaths, InstallScope};
