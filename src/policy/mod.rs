//! Turns actions into a verdict: `CallChecker` finds the violations, `decide` applies the config and the grants,
//! and `format` builds the text. Each policy is a function of one action, and sees no syntax.

mod action_index;
mod check;
mod context;
mod decide;
mod disposable;
mod findings;
pub mod format;
mod grants;
mod lists;
mod loss;
mod modified_path;
mod origin;
mod past_state;
pub(crate) mod patterns;
mod prod;
mod proven_read;
mod removal_set;
mod repositories;
mod secrets;
mod similar;
mod snapshot;
mod tamper;
mod violation;
mod words;

pub use check::CallChecker;
use context::PolicyContext;
pub use context::TargetLookup;
pub use decide::decide;
pub use grants::{Grants, NoGrants};
pub use lists::validate_command_pattern;
pub use origin::LocatedViolation;
pub use past_state::is_state_dependent_finding;
pub use secrets::find_project_vaults;
pub use violation::Violation;
