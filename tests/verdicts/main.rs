//! Verdicts on calls written as data: the files in `cases/`, and the catalog's own examples.
#![allow(clippy::unwrap_used, clippy::panic)]

mod cases;
mod change_kinds;
mod configured_rules;
mod examples;
mod scripts;
#[path = "../support/mod.rs"]
mod support;
