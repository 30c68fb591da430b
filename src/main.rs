mod cli;

use std::ffi::OsString;
use std::io::{IsTerminal, stdin};
use std::process::ExitCode;

/// The hook runs before every tool call, so it is dispatched without the cost of building clap's parser.
fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let has_help_flag = |flags: &[OsString]| flags.iter().any(|flag| flag == "--help" || flag == "-h");
    match arguments.split_first() {
        Some((command, flags)) if command == "hook" && !has_help_flag(flags) => {
            cli::hook::run(cli::hook::Arguments::from_flags(flags))
        }
        None if !stdin().is_terminal() => cli::hook::run(cli::hook::Arguments::default()),
        _ => cli::run(),
    }
}
