//! `tagout replay`, through the built binary. The fixtures have the structure of the real clients' transcripts.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

#[allow(dead_code)]
#[path = "../commands/harness.rs"]
mod harness;
#[allow(dead_code)]
#[path = "../commands/pty.rs"]
mod pty;

mod clients;
mod history;
mod input;
mod report;
