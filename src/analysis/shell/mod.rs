//! Bash's semantics, from script text down to the argv of each command.

mod arithmetic;
mod assign;
mod braces;
mod builtin;
mod connection_variables;
mod declare;
mod env_file;
mod environment;
mod expand;
mod flow;
mod forks;
mod glob;
mod locals;
mod loops;
mod options;
mod parameter;
mod print;
mod read;
mod redirect;
mod script;
mod search_path;
mod simple;
mod sockets;
mod state;
mod test;
mod traps;

pub use state::{CallStackEntry, ShellState};
