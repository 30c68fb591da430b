//! The hook, `install` and `doctor`, through the built binary.

#![allow(clippy::unwrap_used)]

mod completed_calls;
mod doctor;
mod failures;
mod fixtures;
mod install;
mod managed_settings;
mod outcomes;
mod redaction;
mod replies;
mod sandbox;
#[path = "../support/mod.rs"]
mod support;
mod syslog;
mod tools;
mod upgrade;
