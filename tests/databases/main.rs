//! Checks against real PostgreSQL, MariaDB and SQLite, which the tests start themselves.
#![cfg(test)]

mod dumps;
mod generator;
mod oracle;
mod server;
#[path = "../support/mod.rs"]
mod support;
mod table_stats;
mod tunnel;
