//! Statistics of the tables that a destructive statement affects, queried through the user's database client.

mod client;
mod queries;
mod sqlite_schema;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::{Duration, Instant, SystemTime};

use queries::Statistic;
use sqlite_schema::SqliteSchema;

use crate::config::Config;
use crate::host::child::ChildProcess;
use crate::model::sql::{Dialect, Statement, StatementKind};
use crate::model::target::{Connection, Target, TargetClass};
use crate::model::value::SymbolicString;
use crate::model::verdict::Verdict;
use crate::util::printable::escape_control_characters;

/// Shared by all clients. It leaves time to kill them and still return within five seconds.
const QUERY_TIMEOUT: Duration = Duration::from_millis(4500);
/// Tables are distributed over this many clients, so that a slow table delays few others.
const MAX_SESSIONS_PER_DATABASE: usize = 4;
/// This and `MAX_TABLES_PER_DATABASE` bound the cost of spawning clients, which the deadline cannot
/// interrupt.
const MAX_DATABASES: usize = 8;
const MAX_TABLES_PER_DATABASE: usize = 500;
const MAX_TABLES_IN_REASON: usize = 20;
const UNKNOWN: &str = "unknown";

/// Where the statistics are displayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// In the verdict's reason, which the agent also reads.
    Reason,
    /// On the approval page or terminal prompt, which only the user reads.
    Page,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableStats {
    /// The table name as written in the statement.
    pub table: String,
    /// The name of the target that was queried.
    pub database: String,
    pub query_time: SystemTime,
    /// Label and value pairs. The value of a failed query is "unknown".
    pub rows: Vec<(&'static str, String)>,
}

/// The statements that a call runs on one database.
pub struct DatabaseStatements<'a> {
    pub name: &'a str,
    pub connection: &'a Connection,
    pub statements: Vec<&'a Statement>,
}

impl fmt::Display for TableStats {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_informative = |(label, value): &&(&str, String)| match *label {
            label if label == Statistic::Rows.get_label() => true,
            label if label == Statistic::Name.get_label() => value == queries::MISSING,
            _ => value != UNKNOWN && value != queries::NONE,
        };
        let parts = self
            .rows
            .iter()
            .filter(is_informative)
            .map(|(label, value)| format!("{} {value}", label.to_lowercase()));
        write!(formatter, "{} in {}: {}", self.table, self.database, parts.collect::<Vec<_>>().join("; "))
    }
}

/// Queries statistics for the tables of the destructive statements in `verdict`, on targets where `config`
/// permits it.
pub fn query_for_verdict(verdict: &Verdict, config: &Config, visibility: Visibility) -> Vec<TableStats> {
    let mut databases: Vec<DatabaseStatements> = Vec::new();
    for finding in &verdict.findings {
        let target = finding.target.as_deref().filter(|target| is_permitted(target, config, visibility));
        let (Some(Target { name, connection: Some(connection), .. }), Some(statement)) =
            (target, &finding.sql)
        else {
            continue;
        };
        if let Some(database) = databases.iter_mut().find(|database| database.connection == connection) {
            database.statements.push(statement);
        } else if databases.len() < MAX_DATABASES {
            databases.push(DatabaseStatements { name, connection, statements: vec![statement] });
        }
    }
    if databases.is_empty() { Vec::new() } else { query_tables(&databases) }
}

/// Returns the reason of `verdict`, followed by a line with the permitted table statistics.
pub fn format_reason_with_stats(verdict: &Verdict, config: &Config) -> String {
    let tables = query_for_verdict(verdict, config, Visibility::Reason);
    let mut reason = verdict.reason().to_owned();
    if !tables.is_empty() {
        reason += "\nLive facts:";
        reason.extend(tables.iter().take(MAX_TABLES_IN_REASON).map(|table| format!(" {table}.")));
    }
    if tables.len() > MAX_TABLES_IN_REASON {
        reason += &format!(" And {} more.", tables.len() - MAX_TABLES_IN_REASON);
    }
    reason
}

/// Queries statistics for the tables of each database's destructive statements. All clients run concurrently and
/// share one deadline.
#[inline(never)]
pub fn query_tables(databases: &[DatabaseStatements]) -> Vec<TableStats> {
    let deadline = Instant::now() + QUERY_TIMEOUT;
    let running_queries: Vec<_> = databases.iter().map(StatsQuery::start).collect();
    running_queries.into_iter().flat_map(|query| query.collect_stats(deadline)).collect()
}

fn is_permitted(target: &Target, config: &Config, visibility: Visibility) -> bool {
    let mut environments = config.environments.iter();
    environments
        .any(|environment| environment.live_facts && target.environments == [environment.name.as_str()])
        || (visibility == Visibility::Page && target.class == TargetClass::Local)
}

/// The running clients for one database.
struct StatsQuery<'a> {
    database: &'a str,
    dialect: Dialect,
    start_time: SystemTime,
    tables: Vec<&'a str>,
    sessions: Vec<ChildProcess>,
}

impl<'a> StatsQuery<'a> {
    fn start(DatabaseStatements { name, connection, statements }: &DatabaseStatements<'a>) -> Self {
        let destructive =
            statements.iter().filter(|statement| matches!(statement.kind, StatementKind::Destroy(_)));
        let mut tables: Vec<_> =
            destructive.flat_map(|statement| &statement.tables).map(String::as_str).collect();
        let mut seen = BTreeSet::new();
        tables.retain(|table| seen.insert(*table));
        let spawn_session = |session_index| {
            let assigned_tables = tables
                .iter()
                .copied()
                .enumerate()
                .take(MAX_TABLES_PER_DATABASE)
                .skip(session_index)
                .step_by(MAX_SESSIONS_PER_DATABASE);
            client::spawn_client(connection, &queries::build_script(connection.dialect, assigned_tables)).ok()
        };
        let sessions = (0..MAX_SESSIONS_PER_DATABASE.min(tables.len())).filter_map(spawn_session).collect();
        Self { database: name, dialect: connection.dialect, start_time: SystemTime::now(), tables, sessions }
    }

    fn collect_stats(self, deadline: Instant) -> Vec<TableStats> {
        let outputs: Vec<_> =
            self.sessions.into_iter().filter_map(|session| session.wait_until(deadline).ok()).collect();
        let results: BTreeMap<_, _> =
            outputs.iter().flat_map(|process| queries::parse_results(&process.output)).collect();
        let schema = outputs.iter().find_map(|process| SqliteSchema::parse(&process.output));
        let get_result = |index, statistic| {
            let get_queried = |statistic| results.get(&(index, statistic)).copied();
            let names = match (&schema, statistic) {
                (Some(schema), Statistic::Views) => {
                    schema.find_dependent_views(get_queried(Statistic::Name)?)
                }
                (Some(schema), Statistic::Triggers) => {
                    schema.find_dependent_triggers(get_queried(Statistic::Name)?)
                }
                _ => return get_queried(statistic).map(str::to_owned),
            };
            Some(if names.is_empty() { queries::NONE.to_owned() } else { names.join(", ") })
        };
        let build_stats = |(index, table): (usize, &str)| TableStats {
            table: escape_control_characters(&SymbolicString::from(table).to_string()),
            database: escape_control_characters(self.database),
            query_time: self.start_time,
            rows: format_rows(self.dialect, |statistic| get_result(index, statistic)),
        };
        self.tables.into_iter().enumerate().map(build_stats).collect()
    }
}

fn format_rows(
    dialect: Dialect,
    get_result: impl Fn(Statistic) -> Option<String>,
) -> Vec<(&'static str, String)> {
    if get_result(Statistic::Name).as_deref() == Some(queries::MISSING) {
        return vec![(Statistic::Name.get_label(), queries::MISSING.to_owned())];
    }
    let get_number = |statistic| get_result(statistic).and_then(|text| text.parse::<u64>().ok());
    let format_value = |statistic| match statistic {
        Statistic::Rows => Some(match (get_number(Statistic::Rows)?, get_number(Statistic::Estimate)) {
            (count @ ..=queries::MAX_COUNTED_ROWS, _) => format_thousands(count),
            (count, Some(estimate)) if estimate >= count => format!("about {}", format_thousands(estimate)),
            _ => format!("more than {}", format_thousands(queries::MAX_COUNTED_ROWS)),
        }),
        _ => get_result(statistic).as_deref().map(escape_control_characters),
    };
    let shown = queries::list_statistics(dialect).filter(|statistic| *statistic != Statistic::Estimate);
    shown
        .map(|statistic| {
            (statistic.get_label(), format_value(statistic).unwrap_or_else(|| UNKNOWN.to_owned()))
        })
        .collect()
}

fn format_thousands(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", format_thousands(number / 1000), number % 1000)
    }
}
