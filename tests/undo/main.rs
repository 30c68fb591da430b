//! Snapshots and `tagout undo`, through the binary, with commands that real Bash runs in a throwaway home directory.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod capture;
mod command;
mod durability;
mod git_processes;
mod harness;
mod limits;
mod property;
