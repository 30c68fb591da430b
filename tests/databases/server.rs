//! A temporary database, on a loopback port or in a file.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tagout::model::sql::Dialect;
use tagout::model::target::Connection;
use tempfile::TempDir;

use crate::support;

const NOBODY_ID: u32 = 65534;

pub struct Server {
    pub connection: Connection,
    pub directory: TempDir,
    process: Option<Child>,
}

pub struct ClientOutput {
    pub output: String,
    pub errors: String,
}

impl Server {
    /// `None` when the programs are not installed.
    pub fn start(dialect: Dialect) -> Option<Self> {
        let directory = tempfile::tempdir().unwrap();
        let port = find_free_port();
        support::require_program(client(dialect)).then_some(())?;
        let (process, arguments) = match dialect {
            Dialect::Postgres => (
                Some(start_postgres(directory.path(), port)?),
                format!("-h 127.0.0.1 -p {port} -U postgres -d postgres"),
            ),
            Dialect::MySql => (
                Some(start_mariadb(directory.path(), port)?),
                format!("--no-defaults -h 127.0.0.1 -P {port} -u root -D app"),
            ),
            Dialect::Sqlite => (None, directory.path().join("app.db").display().to_string()),
        };
        let arguments = arguments.split(' ').map(str::to_owned).collect();
        let server =
            Self { connection: Connection { dialect, arguments, variables: Vec::new() }, directory, process };
        for _ in 0..1200 {
            if server.run("SELECT 1;").output == "1\n" {
                return Some(server);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        panic!("no answer: {}", fs::read_to_string(server.directory.path().join("log")).unwrap_or_default());
    }

    fn create_client_command(&self) -> Command {
        let flags = match self.connection.dialect {
            Dialect::Postgres => "-XAtq",
            Dialect::MySql => "-BNnf --default-character-set=utf8mb4",
            Dialect::Sqlite => "-batch",
        };
        let mut command = Command::new(client(self.connection.dialect));
        command.args(&self.connection.arguments).args(flags.split(' '));
        command.current_dir(self.directory.path()).env("HOME", self.directory.path());
        command
    }

    /// Runs the script through the real client, which goes on after an error.
    pub fn run(&self, script: &str) -> ClientOutput {
        let path = self.directory.path().join("input.sql");
        fs::write(&path, script).unwrap();
        let output = self.create_client_command().stdin(File::open(path).unwrap()).output().unwrap();
        let decode = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        ClientOutput { output: decode(&output.stdout), errors: decode(&output.stderr) }
    }

    /// Runs `script`, asserts that it prints no error, and returns its output.
    pub fn query(&self, script: &str) -> String {
        let output = self.run(script);
        assert_eq!(output.errors, "", "{script}");
        output.output
    }

    /// A client that keeps the table locked until its input is closed.
    pub fn lock(&self, table: &str) -> Child {
        let lock = match self.connection.dialect {
            Dialect::Postgres => format!("BEGIN; LOCK {table};"),
            Dialect::MySql => format!("LOCK TABLES {table} WRITE;"),
            Dialect::Sqlite => "BEGIN EXCLUSIVE;".to_owned(),
        };
        let mut holder =
            self.create_client_command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        writeln!(holder.stdin.as_ref().unwrap(), "{lock} SELECT 1;").unwrap();
        BufReader::new(holder.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        holder
    }

    pub fn stop(&mut self) {
        let Some(mut process) = self.process.take() else { return };
        // PostgreSQL must stop its own children.
        let signal = if self.connection.dialect == Dialect::Postgres { Signal::QUIT } else { Signal::KILL };
        kill_process(Pid::from_child(&process), signal).unwrap();
        process.wait().unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

pub fn client(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Postgres => "psql",
        Dialect::MySql => "mariadb",
        Dialect::Sqlite => "sqlite3",
    }
}

/// Debian keeps the servers off an ordinary user's PATH.
fn find_program(program: &str) -> Option<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let directories = versions.map(|version| version.path().join("bin")).chain([PathBuf::from("/usr/sbin")]);
    let found = directories.map(|directory| directory.join(program)).find(|path| path.exists());
    found.or_else(|| support::require_program(program).then(|| program.into()))
}

/// The servers refuse to run as root.
pub fn create_unprivileged_command(program: &str, arguments: &str, directory: &Path) -> Option<Command> {
    let mut command = Command::new(find_program(program)?);
    if geteuid().is_root() {
        chown(directory, Some(NOBODY_ID), Some(NOBODY_ID)).unwrap();
        command.uid(NOBODY_ID).gid(NOBODY_ID);
    }
    let log = File::options().create(true).append(true).open(directory.join("log")).unwrap();
    command.args(arguments.split(' ')).current_dir(directory).env("TMPDIR", directory);
    command.stdout(log.try_clone().unwrap()).stderr(log);
    Some(command)
}

fn start_postgres(directory: &Path, port: u16) -> Option<Child> {
    let setup = "-D data -U postgres --auth=trust --no-sync --encoding=UTF8 --locale=C";
    assert!(create_unprivileged_command("initdb", setup, directory)?.status().unwrap().success());
    let arguments = format!("-D data -F -h 127.0.0.1 -p {port} -c unix_socket_directories=");
    Some(create_unprivileged_command("postgres", &arguments, directory)?.spawn().unwrap())
}

fn start_mariadb(directory: &Path, port: u16) -> Option<Child> {
    let root = directory.display();
    let common = format!(
        "--no-defaults --datadir={root}/data --innodb-log-file-size=4M --innodb-flush-log-at-trx-commit=0"
    );
    let setup = format!("{common} --auth-root-authentication-method=normal --skip-test-db");
    assert!(
        create_unprivileged_command("mariadb-install-db", &setup, directory)?.status().unwrap().success()
    );
    fs::write(directory.join("init.sql"), "CREATE DATABASE app CHARACTER SET utf8mb4;").unwrap();
    let arguments = format!(
        "{common} --bind-address=127.0.0.1 --port={port} --socket={root}/socket --init-file={root}/init.sql"
    );
    Some(create_unprivileged_command("mariadbd", &arguments, directory)?.spawn().unwrap())
}

pub fn find_free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
