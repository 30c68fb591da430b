//! A classified SQL statement.

use super::span::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Postgres,
    /// MySQL and MariaDB.
    MySql,
    Sqlite,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub span: Span,
    /// A short description without literals, for display only: `DROP TABLE users`, `SELECT calling purge()`.
    pub summary: String,
    pub detail: Option<StatementDetail>,
    pub kind: StatementKind,
    pub form: StatementForm,
    /// The tables that a write or a destruction names, as written.
    pub tables: Vec<String>,
    /// The databases that the statement changes by name, regardless of the client's current database.
    pub databases: Vec<String>,
}

/// A part of a write that its summary lacks, with `?` for each literal, for display only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StatementDetail {
    /// What follows `WHERE` in an `UPDATE` or a `DELETE`.
    Condition(String),
    /// What follows a verb such as `VACUUM` or `GRANT`.
    Arguments(String),
}

/// The syntactic form of a statement, where later stages need more than its `StatementKind`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum StatementForm {
    #[default]
    Other,
    /// `USE database`, as SQL or as the mysql client's command.
    Use,
    /// A client command that starts with a backslash.
    BackslashCommand,
    Create(Vec<DatabaseObject>),
    /// A `DROP` of objects that hold no data, such as views.
    DropDefinition(Vec<DatabaseObject>),
}

/// An object that a `CREATE` or `DROP` names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DatabaseObject {
    /// The object type in uppercase, such as `VIEW`.
    pub object_type: String,
    /// In lowercase, with any qualifier and quotes. `None` for an object without an identifier, such as a cast.
    pub name: Option<String>,
}

/// What a statement does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StatementKind {
    Read,
    /// A read of password hashes or stored credentials.
    ReadSecret,
    /// A read that might show a secret, such as a `password` column.
    ReadPossibleSecret,
    /// Known to write.
    Write,
    /// Not proven to read.
    Unknown,
    /// A limit stopped the analysis, so a destruction may be missed. The summary names the limit.
    Unchecked,
    Destroy(Destruction),
    /// A client command that runs a file of SQL: `\i`, `source`, `.read`.
    Include(String),
    /// Like `Include`, with a path relative to the directory of the including file: `\ir`.
    IncludeBeside(String),
    /// A client command that runs shell text: `\!`, `system`, `.shell`.
    Shell(String),
    /// A client command that writes a file where the client runs: `\o`, `tee`, `.output`.
    Output(String),
    /// Later statements go to another database: `\c`, `USE`, `.open`.
    Connect {
        database: Option<String>,
        host: Option<String>,
        port: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Destruction {
    /// A database or a schema.
    DropDatabase,
    Drop,
    /// An index, view, trigger or function, which holds no data.
    DropDefinition,
    Truncate,
    DeleteAll,
    UpdateAll,
    DropColumn,
    WeakenRowSecurity,
}

impl Statement {
    /// Whether this is a well-formed `USE`, which only selects the database of later statements.
    pub fn is_use(&self) -> bool {
        self.form == StatementForm::Use && self.kind != StatementKind::Unknown
    }

    /// Whether this is a backslash command that is not recognized, or whose effect is unknown.
    pub fn is_unknown_backslash_command(&self) -> bool {
        self.form == StatementForm::BackslashCommand && self.kind == StatementKind::Unknown
    }
}

impl StatementKind {
    pub fn is_read(&self) -> bool {
        matches!(self, Self::Read | Self::ReadPossibleSecret | Self::ReadSecret)
    }
}
