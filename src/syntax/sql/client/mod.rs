//! Commands that the client runs itself, without the server.

pub mod mysql;
pub mod psql;
pub mod sqlite;

use crate::model::sql::{Statement, StatementForm, StatementKind};

pub struct ClientCommand<'a> {
    /// The length of the command in bytes.
    pub length: usize,
    pub action: BufferAction<'a>,
    pub statements: Vec<Statement>,
}

/// The effect of a client command on the client's buffer of unsent SQL.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BufferAction<'a> {
    /// An unfinished statement continues after the command.
    Continue,
    /// Sends the buffered statement.
    Send,
    /// Sends the buffered statement, and executes its result as SQL.
    SendAndRunResult,
    /// Rows of data follow.
    CopyData,
    /// Sets the statement terminator.
    SetDelimiter(&'a str),
}

impl<'a> ClientCommand<'a> {
    fn new(
        length: usize,
        action: BufferAction<'a>,
        name: &str,
        kinds: impl IntoIterator<Item = StatementKind>,
    ) -> Self {
        let statements = kinds.into_iter().map(|kind| create_statement(kind, name)).collect();
        Self { length, action, statements }
    }
}

/// Returns the statement for the client command that the text spells as `name`.
fn create_statement(kind: StatementKind, name: &str) -> Statement {
    let form = if name.starts_with('\\') {
        StatementForm::BackslashCommand
    } else if name.eq_ignore_ascii_case("use") {
        StatementForm::Use
    } else {
        StatementForm::Other
    };
    Statement::new(kind, name).with_form(form)
}

fn get_first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or_default()
}

fn unquote_argument(argument: &str) -> String {
    argument.trim().trim_matches(['\'', '"', '`']).to_owned()
}

/// Classifies an output redirection to a file, to `|command`, or, if `argument` is empty, back to the terminal.
fn classify_output(argument: &str) -> StatementKind {
    let destination = unquote_argument(argument);
    match argument.trim().strip_prefix('|').or(destination.strip_prefix('|')) {
        Some(command) => StatementKind::Shell(command.to_owned()),
        None if matches!(destination.as_str(), "" | "/dev/null" | "/dev/stdout") => StatementKind::Read,
        None => StatementKind::Output(destination),
    }
}

/// Classifies a shell escape. An empty `command` opens an interactive shell, whose input is unknown.
fn classify_shell(command: &str) -> StatementKind {
    if command.trim().is_empty() {
        StatementKind::Unknown
    } else {
        StatementKind::Shell(command.trim().to_owned())
    }
}
