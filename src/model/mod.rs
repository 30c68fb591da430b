//! The types that the stages of the pipeline exchange.

pub mod action;
pub mod call;
pub mod change;
pub mod grant;
pub mod language;
pub mod library;
pub mod outcome;
pub mod paths;
pub mod provenance;
pub mod risk;
pub mod rule;
pub mod snapshot_plan;
pub mod source;
pub mod span;
pub mod sql;
pub mod target;
pub mod usage;
pub mod value;
pub mod verdict;
