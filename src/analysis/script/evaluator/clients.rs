//! Connections to databases, hosts, clusters and accounts. Each is resolved as the catalog program in its entry's
//! `client` would resolve the same parameters.

use super::Evaluator;
use super::arguments::LibraryCall;
use super::value::{Value, is_informative};
use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::frame::Frame;
use crate::catalog::TargetParameter;
use crate::model::action::{Effect, UnknownReason};
use crate::model::library::ArgumentRole;
use crate::model::rule::Rule;
use crate::model::sql::StatementKind;
use crate::model::target::TargetClass;
use crate::model::value::{Placeholder, SymbolicString, has_placeholder};
use crate::util::lists::inline;
use crate::util::text::split_words;

/// Takes a database URL of any scheme. Without one, it finds the project's database in the environment or `.env`.
const DEFAULT_DATABASE_CLIENT: &str = "typeorm";
/// The clients that do not connect to a database of tables or collections.
const OTHER_CLIENTS: [&str; 5] = ["aws", "curl", "kubectl", "redis-cli", "ssh"];

#[derive(Clone)]
pub struct Connection {
    client: &'static str,
    parameters: Vec<(TargetParameter, SymbolicString)>,
    /// The program gives an address, but its value is unknown.
    has_unknown_address: bool,
    /// The AWS service.
    service: Option<String>,
}

impl Connection {
    fn new(client: &'static str) -> Self {
        Self { client, parameters: Vec::new(), has_unknown_address: false, service: None }
    }

    fn is_database(&self) -> bool {
        !OTHER_CLIENTS.contains(&self.client)
    }

    fn get_parameter(&self, kind: TargetParameter) -> Option<&SymbolicString> {
        self.parameters.iter().rfind(|(parameter, _)| *parameter == kind).map(|(_, value)| value)
    }

    /// Adds the arguments of `call` that select a target, in place of earlier ones of the same kind.
    fn add_arguments(&mut self, call: &LibraryCall) {
        let takes_host_url = matches!(self.client, "aws" | "curl" | "kubectl" | "ssh");
        for (role, value) in call.roles.iter().zip(call.values) {
            let parameter = match role {
                _ if matches!(value, Value::Null | Value::Object(_)) || value.get_connection().is_some() => {
                    continue;
                }
                ArgumentRole::Host => TargetParameter::Host,
                ArgumentRole::Url if takes_host_url => TargetParameter::Host,
                ArgumentRole::Url | ArgumentRole::Database => TargetParameter::Database,
                ArgumentRole::Port => TargetParameter::Port,
                ArgumentRole::Account => TargetParameter::Account,
                ArgumentRole::Context => TargetParameter::Context,
                ArgumentRole::Namespace => TargetParameter::Namespace,
                ArgumentRole::Config => TargetParameter::Config,
                _ => continue,
            };
            let text = value.to_text();
            // A database name beside a URL does not replace it.
            let has_url = self.get_parameter(parameter).is_some_and(|earlier| earlier.text.contains("://"));
            if has_url && !text.text.contains("://") && self.is_database() {
                continue;
            }
            self.parameters.retain(|(earlier, _)| *earlier != parameter);
            if is_informative(&text) || text.production_variable.is_some() {
                self.parameters
                    .extend(parse_data_source_name(&text).unwrap_or_else(|| vec![(parameter, text)]));
            } else if self.is_database() || !text.is_only(Placeholder::Unset) {
                self.has_unknown_address |=
                    !matches!(parameter, TargetParameter::Port | TargetParameter::Namespace);
            }
        }
    }

    /// Returns the frame of the connection's target.
    fn resolve(&self, interpreter: &mut Interpreter, frame: &Frame) -> Frame {
        let database = self.get_parameter(TargetParameter::Database);
        let has_address = database.is_some() || self.get_parameter(TargetParameter::Host).is_some();
        let is_default = self.has_unknown_address && !has_address && self.client != "sqlite3";
        let is_url =
            database.is_some_and(|name| name.text.contains("://") || name.text.starts_with("sqlite:"));
        let client =
            if self.is_database() && (is_url || is_default) { DEFAULT_DATABASE_CLIENT } else { self.client };
        let Some(command) = interpreter.config.programs.parse_command(client, &[], interpreter) else {
            return frame.clone();
        };
        interpreter.resolve_target(frame, &command, &self.parameters)
    }
}

impl Evaluator<'_, '_> {
    /// Returns the index of the new connection, which starts as a copy of one that `call` derives it from.
    pub(super) fn create_connection(&mut self, call: &LibraryCall) -> Option<usize> {
        let mut connection = Connection::new(call.entry.client?);
        let parent = call.connection.and_then(|index| self.connections.get(index));
        let is_related = |parent: &&Connection| {
            parent.client == connection.client || (parent.is_database() && connection.is_database())
        };
        // boto3's clients use the default session.
        let default_session =
            self.connections.iter().rfind(|earlier| earlier.client == "aws" && earlier.service.is_none());
        if let Some(parent) = parent.filter(is_related).or(default_session.filter(is_related)) {
            connection = parent.clone();
        }
        connection.add_arguments(call);
        // Sockets and signals have a `connect` too.
        if call.entry.names.starts_with('*')
            && call.entry.client == Some("psql")
            && connection.parameters.is_empty()
        {
            return None;
        }
        if call.entry.result_path.is_some_and(|path| path.starts_with("<aws-")) {
            connection.service = Some(get_service_name(call));
        }
        self.call_history.process_version +=
            usize::from(self.connections.last().is_none_or(|last| last.parameters != connection.parameters));
        self.connections.push(connection);
        Some(self.connections.len() - 1)
    }

    pub(super) fn configure_connection(&mut self, call: &LibraryCall) {
        if let Some(connection) = call.connection.and_then(|index| self.connections.get_mut(index)) {
            connection.add_arguments(call);
            self.call_history.process_version += 1;
        }
    }

    /// Returns the connection of the receiver. Without one, that is the last connection of the kind that the entry's
    /// client needs, or else the client's default.
    fn find_connection(&self, call: &LibraryCall) -> Connection {
        let default = Connection::new(call.entry.client.unwrap_or(DEFAULT_DATABASE_CLIENT));
        let is_suitable = |connection: &&Connection| {
            connection.client == default.client || (connection.is_database() && default.is_database())
        };
        let own = call.connection.and_then(|index| self.connections.get(index));
        let own = own.filter(|own| call.path.starts_with('<') || is_suitable(own));
        own.or_else(|| self.connections.iter().rfind(is_suitable)).cloned().unwrap_or(default)
    }

    pub(super) fn execute_sql(&mut self, call: &LibraryCall) {
        let Some(mut text) = call.values.iter().find_map(Value::as_text).cloned() else { return };
        let connection = self.find_connection(call);
        let has_own_connection = call.connection.is_some() && connection.is_database();
        if let Some(stream) = text.stream.filter(|_| !is_informative(&text) && has_own_connection) {
            text = self.interpreter.read_sql_stream(self.frame, stream);
        }
        if !connection.is_database() || !inline::SQL_VERBS.matches(&get_first_keyword(&text.text)) {
            self.effect_count += usize::from(has_own_connection);
            return;
        }
        let is_on_disk = self.activation.source.is_on_disk();
        self.emit_effect(call.span, &text, |interpreter, frame| {
            let target_frame = resolve_or_stay(&connection, interpreter, frame);
            let first_index = interpreter.actions.len();
            interpreter.eval_server_sql(&target_frame, &text.text, None);
            // In a script on disk, text that is partly unknown or may not be SQL counts only if it surely writes.
            for action in interpreter.actions.iter_mut().skip(first_index) {
                let is_unknown = matches!(&action.effect, Effect::Sql(statement) if statement.kind == StatementKind::Unknown);
                if is_on_disk && is_unknown && (has_placeholder(&text.text) || !has_own_connection) {
                    action.effect = Effect::Read;
                }
            }
        });
    }

    pub(super) fn modify_target(&mut self, call: &LibraryCall) {
        if !self.has_required_keyword(call) {
            return;
        }
        let mut connection = self.find_connection(call);
        if connection.client == "kubectl" {
            connection.add_arguments(call);
        }
        let is_empty = |filter: &Value| {
            matches!(filter, Value::Null)
                || self
                    .heap
                    .get_collection(filter)
                    .is_some_and(|map| map.members.is_empty() && map.elements.is_empty() && !map.is_inexact)
        };
        let has_filter =
            call.get(ArgumentRole::Filter).is_some() && !call.get_all(ArgumentRole::Filter).any(is_empty);
        let rule = call.entry.rule.filter(|_| !has_filter).and_then(Rule::from_id);
        let is_on_disk = self.activation.source.is_on_disk();
        self.emit_effect(call.span, &SymbolicString::default(), |interpreter, frame| {
            let target_frame = resolve_or_stay(&connection, interpreter, frame);
            let rule = rule.filter(|_| !is_on_disk || target_frame.location.target.is_some());
            interpreter.emit(&target_frame, rule.map_or(Effect::Write, |rule| Effect::Destroy { rule }));
        });
    }

    /// Whether the entry names no keyword, or the only argument of `call` sets one of them.
    fn has_required_keyword(&self, call: &LibraryCall) -> bool {
        let options = match call.arguments.positional.as_slice() {
            [options] => self.heap.get_collection(options),
            _ => None,
        };
        let is_set = |name| {
            options
                .and_then(|options| options.members.get(name))
                .is_some_and(|value| value.get_truth() == Some(true) || value.as_object().is_some())
        };
        call.entry.text.is_empty() || call.entry.text.split(' ').any(is_set)
    }

    pub(super) fn call_service(&mut self, call: &LibraryCall) {
        let connection = self.find_connection(call);
        // Version 3 of the JavaScript SDK has `client.send(new DeleteBucketCommand(…))`.
        let name = match (call.get_function_name(), call.get_operand(0)) {
            ("send", Value::External(command)) => {
                command.path.rsplit('.').next().and_then(|name| name.strip_suffix("Command"))
            }
            ("send", _) => None,
            (name, _) => Some(name),
        };
        let Some(name) = name.filter(|name| *name != super::value::UNKNOWN_PATH) else { return };
        let subcommand = split_words(name).join(if connection.service.is_some() { "-" } else { "" });
        if connection.has_unknown_address
            || (connection.service.is_some()
                && inline::SDK_READS.matches(&subcommand)
                && !subcommand.contains("secret-value"))
        {
            return;
        }
        let words =
            [connection.client.to_owned()].into_iter().chain(connection.service.clone()).chain([subcommand]);
        let words = Vec::from_iter(words.map(SymbolicString::from));
        self.emit_effect(call.span, &SymbolicString::default(), |interpreter, frame| {
            let arguments = words.get(1..).unwrap_or_default();
            let Some(command) =
                interpreter.config.programs.parse_command(connection.client, arguments, interpreter)
            else {
                return;
            };
            let client_frame = &frame.with_command(words.clone());
            let target_frame = &interpreter.resolve_target(client_frame, &command, &connection.parameters);
            interpreter.emit_entry_effect(&ProgramCall {
                name: connection.client,
                command: &command,
                client_frame,
                target_frame,
            });
        });
    }

    pub(super) fn run_remote_command(&mut self, call: &LibraryCall) {
        let connection = self.find_connection(call);
        let (Some(host), Some(script)) =
            (connection.get_parameter(TargetParameter::Host), call.get(ArgumentRole::Command))
        else {
            return;
        };
        let port = connection
            .get_parameter(TargetParameter::Port)
            .into_iter()
            .flat_map(|port| ["-p".into(), port.clone()]);
        let words =
            Vec::from_iter(["ssh".into()].into_iter().chain(port).chain([host.clone(), script.to_text()]));
        self.emit_effect(call.span, &SymbolicString::default(), |interpreter, frame| {
            interpreter.emit(frame, Effect::Unknown(UnknownReason::Code));
            interpreter.eval_wrapped_command(&Frame { stdin: None, ..frame.clone() }, &words);
        });
    }

    /// Evaluates a request that can write as a `curl` command.
    pub(super) fn send_request(&mut self, call: &LibraryCall) {
        let Some(url) = self.find_request_url(call) else { return };
        let name = call.get_function_name().to_ascii_uppercase();
        let method = match call.get(ArgumentRole::Method) {
            _ if is_writing_method(&name) => name,
            Some(method) => method.to_text().text.to_ascii_uppercase(),
            None if call.is_enabled(ArgumentRole::Input) => "POST".into(),
            None => call.entry.text.to_owned(),
        };
        if is_writing_method(&method) {
            let words = ["curl".into(), "-X".into(), method.into(), url];
            self.emit_effect(call.span, &SymbolicString::default(), |interpreter, frame| {
                interpreter.eval_wrapped_command(&Frame { stdin: None, ..frame.clone() }, &words);
            });
        }
    }

    /// Returns the absolute URL of a request, from its argument, its client's base URL, or Node's `hostname` option.
    fn find_request_url(&self, call: &LibraryCall) -> Option<SymbolicString> {
        let urls = Vec::from_iter(
            call.get_all(ArgumentRole::Url).chain(call.get(ArgumentRole::Path)).map(Value::to_text),
        );
        let is_absolute = |url: &&SymbolicString| {
            url.text.starts_with("http://")
                || url.text.starts_with("https://")
                || (url.production_variable.is_some() && url.get_known_prefix().is_empty())
        };
        let is_client = call.path.starts_with("<http>");
        if let Some(url) = urls.iter().take(if is_client { 1 } else { 2 }).find(is_absolute) {
            return Some(url.clone());
        }
        let connection = call.connection.and_then(|index| self.connections.get(index)).filter(|_| is_client);
        let host_option = call
            .get(ArgumentRole::Host)
            .filter(|_| call.get_function_name() == "request")
            .and_then(Value::as_text);
        let base = connection
            .and_then(|connection| connection.get_parameter(TargetParameter::Host))
            .or(host_option)?;
        let path = urls.into_iter().next().unwrap_or_default();
        Some(SymbolicString::join(
            &[
                base.with_text(base.text.trim_end_matches('/')),
                path.with_text(path.text.trim_start_matches('/')),
            ],
            "/",
        ))
    }
}

/// Returns the frame of the target of `connection`, or `frame` if that target is unknown.
fn resolve_or_stay(connection: &Connection, interpreter: &mut Interpreter, frame: &Frame) -> Frame {
    if connection.has_unknown_address && !connection.is_database() {
        return frame.clone();
    }
    let target_frame = connection.resolve(interpreter, frame);
    if target_frame.location.get_target_class() == Some(TargetClass::Unresolved) {
        frame.clone()
    } else {
        target_frame
    }
}

fn is_writing_method(method: &str) -> bool {
    matches!(method, "POST" | "PUT" | "PATCH" | "DELETE")
}

/// Returns the first word of `sql` outside comments, in lowercase.
fn get_first_keyword(mut sql: &str) -> String {
    loop {
        sql = sql.trim_start_matches(|character: char| character.is_whitespace() || character == '(');
        sql = match (sql.strip_prefix("--"), sql.strip_prefix("/*")) {
            (Some(comment), _) => comment.split_once('\n').map_or("", |(_, rest)| rest),
            (_, Some(comment)) => comment.split_once("*/").map_or("", |(_, rest)| rest),
            _ => {
                return sql
                    .split(|character: char| character.is_whitespace() || character == ';')
                    .next()
                    .unwrap_or_default()
                    .to_ascii_lowercase();
            }
        };
    }
}

/// Returns the name that `aws` has for the service in an argument, or in a class name such as `S3Client` or
/// `Aws::S3::Client`.
fn get_service_name(call: &LibraryCall) -> String {
    let class_names =
        call.path.rsplit('.').map(|name| name.trim_end_matches("Client").trim_end_matches("Resource"));
    let name = call
        .get(ArgumentRole::Service)
        .and_then(Value::as_literal)
        .into_iter()
        .chain(class_names)
        .find(|name| !name.is_empty());
    match name.unwrap_or_default().to_ascii_lowercase() {
        name if name == "s3" => "s3api".into(),
        name => name,
    }
}

/// Parses the data source name of PDO (`pgsql:host=db;dbname=app`) or DBI (`dbi:Pg:host=db;dbname=app`).
fn parse_data_source_name(name: &SymbolicString) -> Option<Vec<(TargetParameter, SymbolicString)>> {
    let lowercase = name.text.to_ascii_lowercase();
    let start = if lowercase.starts_with("dbi:") { "dbi:".len() } else { 0 };
    let (driver, _) = lowercase.get(start..)?.split_once(':')?;
    let settings =
        name.text.get(start + driver.len() + 1..).filter(|settings| !settings.starts_with("//"))?;
    if driver == "sqlite" {
        return Some(vec![(
            TargetParameter::Database,
            name.with_text(format!("sqlite:{}", settings.trim_start_matches("dbname="))),
        )]);
    }
    let parse_setting = |setting: &str| {
        let (key, value) = setting.trim().split_once('=')?;
        let parameter = match key {
            "host" => TargetParameter::Host,
            "port" => TargetParameter::Port,
            "dbname" | "database" | "db" => TargetParameter::Database,
            _ => return None,
        };
        Some((parameter, name.with_text(value)))
    };
    matches!(driver, "pgsql" | "pg" | "mysql" | "mariadb")
        .then(|| settings.split([';', ' ']).filter_map(parse_setting).collect())
}
