//! Runs a script through the database's own client.

use std::io;
use std::process::Command;

use crate::host::child::{ChildProcess, StderrMode};
use crate::model::sql::Dialect;
use crate::model::target::Connection;

pub fn spawn_client(connection: &Connection, script: &str) -> io::Result<ChildProcess> {
    ChildProcess::spawn(&mut build_command(connection), Some(script), StderrMode::Discard)
}

/// Configures the client to print unformatted values, continue after an error and skip its startup file.
fn build_command(connection: &Connection) -> Command {
    let (program, leading_flags, trailing_flags): (_, &[&str], &[&str]) = match connection.dialect {
        Dialect::Postgres => {
            ("psql", &["--no-psqlrc", "--no-password", "--quiet", "--no-align", "--tuples-only"], &[])
        }
        // `--defaults-file` only works as the first argument.
        Dialect::MySql => (
            if which::which("mysql").is_ok() { "mysql" } else { "mariadb" },
            &[],
            &[
                "--batch",
                "--skip-table",
                "--skip-column-names",
                "--unbuffered",
                "--force",
                "--skip-reconnect",
                "--default-character-set=utf8mb4",
            ],
        ),
        Dialect::Sqlite => ("sqlite3", &["-batch", "-readonly", "-init", "/dev/null"], &[]),
    };
    let mut command = Command::new(program);
    command.args(leading_flags).args(&connection.arguments).args(trailing_flags);
    command.envs(connection.variables.iter().cloned());
    command.envs([("PGCLIENTENCODING", "UTF8"), ("PGAPPNAME", "tagout")]);
    command
}
