//! Evaluates SQL and the client meta-commands in it that access files, the shell or other databases.

mod input;

use std::collections::BTreeMap;

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::analysis::shell::CallStackEntry;
use crate::catalog::{Client, Role, TargetParameter};
use crate::model::action::{Effect, Location, UnknownReason, WriteMode};
use crate::model::paths::{get_parent, remove_dot_segments};
use crate::model::sql::{Dialect, Statement, StatementKind};
use crate::model::target::{Target, TargetClass};
use crate::model::value::SymbolicString;
use crate::resolver;
use crate::syntax::sql;
use crate::util::limits::{Limit, MAX_TEXT_BYTES};

/// The database of MySQL and MariaDB that holds the accounts.
const MYSQL_SYSTEM_DATABASE: &str = "mysql";

/// The state that a database client keeps between SQL arguments and files.
#[derive(Default)]
pub(in crate::analysis) struct SqlSession {
    /// The parameters that meta-commands such as `\connect` have changed.
    connection_parameters: Vec<(TargetParameter, SymbolicString)>,
    /// The path of the SQL file being evaluated.
    script: Option<SymbolicString>,
}

impl<'a> Interpreter<'a> {
    /// Returns whether the arguments contain SQL that the client runs instead of standard input.
    pub(in crate::analysis) fn eval_sql_arguments(&mut self, call: &ProgramCall<'_, 'a>) -> bool {
        let (mut session, mut has_sql) = (SqlSession::default(), false);
        for (role, value) in call.command.roles() {
            match role {
                Role::Sql => {
                    self.mark_executed(value);
                    self.eval_client_sql(call, &mut session, value);
                }
                Role::SqlFile => self.eval_sql_file(call, &mut session, value),
                _ => continue,
            }
            has_sql = true;
        }
        has_sql &= !call.command.entry.then_stdin;
        if has_sql {
            self.dataflow.mark_sinks(call.client_frame.stdin, |sinks| sinks.consumed |= !sinks.executed);
            self.dataflow.print(call.client_frame.stdout, Chunk::Unknown);
        }
        has_sql
    }

    fn eval_sql_file(&mut self, call: &ProgramCall<'_, 'a>, session: &mut SqlSession, path: &SymbolicString) {
        let stream = self.read_file(call.client_frame, path, false);
        let outer_script = session.script.replace(path.clone());
        self.with_recursion_guard(CallStackEntry::Sql(remove_dot_segments(&path.text)), |interpreter| {
            let text = interpreter.read_sql_stream(call.client_frame, stream);
            interpreter.with_depth_guard(call.client_frame, |interpreter| {
                interpreter.eval_client_sql(call, session, &text)
            });
        });
        session.script = outer_script;
    }

    pub(in crate::analysis) fn eval_client_sql(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        session: &mut SqlSession,
        text: &SymbolicString,
    ) {
        let dialect = call.command.entry.client.and_then(get_dialect);
        let client_frame = self.enter_code(call.client_frame, text);
        let (mut target_frame, mut resolved_parameters) =
            (call.target_frame.with_text_position_of(&client_frame), Vec::new());
        let mut locations_by_databases = BTreeMap::new();
        for mut statement in self.parse_sql(&client_frame, &text.text, dialect) {
            let mut switched = session.connection_parameters.iter();
            let database =
                switched.find(|(parameter, _)| *parameter == TargetParameter::Database).map(|(_, name)| name);
            let database = database
                .or(call.command.get_values(Role::TargetParameter(TargetParameter::Database)).next_back());
            if dialect == Some(Dialect::MySql)
                && database.is_some_and(|name| name.text == MYSQL_SYSTEM_DATABASE)
            {
                reclassify_system_database_read(&mut statement, &text.text);
            }
            if session.connection_parameters != resolved_parameters {
                resolved_parameters.clone_from(&session.connection_parameters);
                target_frame = self.resolve_target(&client_frame, call.command, &resolved_parameters);
                locations_by_databases.clear();
            }
            let statement_text = statement.span.of(&text.text);
            if !statement.kind.is_read() && sql::may_use_dblink(statement_text) {
                self.eval_remote_queries(call, &client_frame.with_span(statement.span), statement_text);
            }
            match statement.kind {
                StatementKind::Include(path) => {
                    self.eval_sql_file(call, session, &self.shell.expand_tilde(&path))
                }
                StatementKind::IncludeBeside(path) => {
                    let script = session.script.as_ref().filter(|_| !path.starts_with(['/', '~']));
                    let sibling_path =
                        script.map(|script| script.with_text(get_parent(&script.text)).join_path(&path));
                    self.eval_sql_file(
                        call,
                        session,
                        &sibling_path.unwrap_or_else(|| self.shell.expand_tilde(&path)),
                    );
                }
                StatementKind::Shell(text) => {
                    self.emit(&client_frame, Effect::Unknown(UnknownReason::Code));
                    self.eval_in_new_shell(call.client_frame, &text.into());
                }
                StatementKind::Output(path) => {
                    self.write_file(&client_frame, &self.shell.expand_tilde(&path), WriteMode::Replace(None));
                }
                StatementKind::Connect { database, host, port } => {
                    update_parameters(
                        &mut session.connection_parameters,
                        [
                            (TargetParameter::Database, database),
                            (TargetParameter::Host, host),
                            (TargetParameter::Port, port),
                        ],
                    );
                }
                _ if statement.databases.is_empty() => {
                    self.emit(&target_frame.with_span(statement.span), Effect::Sql(statement))
                }
                _ => {
                    let named_location = locations_by_databases
                        .entry(statement.databases.clone())
                        .or_insert_with_key(|names| {
                            let names =
                                names.iter().map(|name| (TargetParameter::Database, name.as_str().into()));
                            let parameters: Vec<_> =
                                resolved_parameters.iter().cloned().chain(names).collect();
                            self.resolve_target(&client_frame, call.command, &parameters).location
                        });
                    let frame = select_statement_frame(&statement, &target_frame, named_location);
                    self.emit(&frame.with_span(statement.span), Effect::Sql(statement));
                }
            }
        }
        if text.could_hold_syntax() {
            self.emit(&target_frame, Effect::Unknown(UnknownReason::Code));
        }
    }

    /// Evaluates what `statement` sends to a guarded server through dblink.
    #[inline(never)]
    fn eval_remote_queries(&mut self, call: &ProgramCall<'_, 'a>, frame: &Frame, statement: &str) {
        for sql::RemoteQuery { connection, text } in sql::find_remote_queries(statement) {
            let parameters = vec![(TargetParameter::Database, connection.into())];
            let target = self.resolve_parameters(frame, call.command, Client::Postgres, parameters);
            let remote_frame = frame.with_target(target);
            match text {
                _ if !self.consume_steps(frame, 1) || !remote_frame.location.is_guarded() => {}
                Some(text) => self.eval_server_sql(&remote_frame, &text, Some(Dialect::Postgres)),
                None => self.emit(&remote_frame, Effect::Unknown(UnknownReason::Code)),
            }
        }
    }

    /// Evaluates SQL that is sent directly to a server, without a client's meta-commands.
    pub(in crate::analysis) fn eval_server_sql(
        &mut self,
        frame: &Frame,
        text: &str,
        dialect: Option<Dialect>,
    ) {
        let frame = frame.with_embedded_text(text, self.source);
        if text.len() > MAX_TEXT_BYTES {
            self.emit_over_limit(&frame, Limit::Text);
        }
        let mut statements = self.parse_sql(&frame, text, dialect);
        let mut is_system_database = false;
        for statement in &mut statements {
            if let StatementKind::Connect { database: Some(name), .. } = &statement.kind {
                is_system_database = name == MYSQL_SYSTEM_DATABASE;
            } else if is_system_database {
                reclassify_system_database_read(statement, text);
            }
        }
        // Otherwise `USE` matters only if a write follows it.
        if statements.iter().all(|statement| statement.kind.is_read() || statement.is_use()) {
            statements.retain(|statement| statement.kind.is_read());
        }
        for statement in statements {
            self.emit(&frame.with_span(statement.span), Effect::Sql(statement));
        }
    }

    fn parse_sql(&mut self, frame: &Frame, text: &str, dialect: Option<Dialect>) -> Vec<Statement> {
        if !self.consume_steps(frame, text.len() / 8) {
            return Vec::new();
        }
        let mut statements =
            sql::parse_statements_with_functions(text, dialect, &self.config.reads.sql_functions);
        for statement in statements.extract_if(.., |statement| statement.kind == StatementKind::Unchecked) {
            self.emit_unchecked(frame, statement.summary);
        }
        statements
    }
}

/// Raises `statement`, a part of `text`, to a read of secrets if it shows an account table of the current database.
fn reclassify_system_database_read(statement: &mut Statement, text: &str) {
    if statement.kind.is_read()
        && sql::classify_system_database_read(statement.span.of(text)) == StatementKind::ReadSecret
    {
        statement.kind = StatementKind::ReadSecret;
    }
}

fn get_dialect(client: Client) -> Option<Dialect> {
    match client {
        Client::Postgres => Some(Dialect::Postgres),
        Client::Mysql => Some(Dialect::MySql),
        Client::Sqlite => Some(Dialect::Sqlite),
        _ => None,
    }
}

/// Replaces the parameters that have a value in `updates`, and keeps the others.
fn update_parameters(
    parameters: &mut Vec<(TargetParameter, SymbolicString)>,
    updates: [(TargetParameter, Option<String>); 3],
) {
    for (parameter, value) in updates {
        if let Some(value) = value {
            parameters.retain(|(earlier, _)| *earlier != parameter);
            parameters.push((parameter, value.into()));
        }
    }
}

/// Returns the frame of a `statement` that names the databases at `named_location` while the client is connected to
/// `target_frame`.
fn select_statement_frame(statement: &Statement, target_frame: &Frame, named_location: &Location) -> Frame {
    let names_only_test_databases = statement.tables.len() <= statement.databases.len()
        && statement.databases.iter().all(|name| resolver::is_test_name(name));
    match (target_frame.location.target.as_deref(), named_location.target.as_deref()) {
        (Some(connected), Some(named)) if named.class > connected.class => {
            Frame { location: named_location.clone(), ..target_frame.clone() }
        }
        (Some(connected), _) if connected.class == TargetClass::Local && names_only_test_databases => {
            target_frame.with_target(Target { class: TargetClass::Ephemeral, ..connected.clone() })
        }
        _ => target_frame.clone(),
    }
}
