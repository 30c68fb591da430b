//! The state directory: the audit log and unlocks.

pub mod atomic_file;
pub mod audit;
pub mod repeated_asks;
pub mod snapshot;
pub mod state;
pub mod unlock;
