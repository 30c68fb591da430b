//! The subcommands for people and scripts, through the built binary.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod chromium;
mod forwarder;
mod harness;
mod hook_reply;
mod private_etc;
mod pty;
#[path = "../databases/server.rs"]
mod server;

mod approval_command;
mod check;
mod grants;
mod live_facts;
mod log;
mod managed_policy;
mod packages;
mod page;
mod page_content;
mod page_outcome;
mod revalidation;
mod run;
mod unlock;
mod wrap;
