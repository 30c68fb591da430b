//! Parses SQL text into classified statements, per dialect.

mod call_syntax;
mod calls;
mod change;
mod classifier;
mod classify;
mod client;
mod condition;
mod dblink;
mod dynamic;
mod exposure;
mod keyword_sets;
mod lexer;
mod query;
mod recognize;
mod recovery;
mod references;
mod script;
mod session;
mod settings;
mod statement;
mod table_name;
mod token;

use classifier::Classifier;
pub(crate) use dblink::{RemoteQuery, find_remote_queries, may_use_dblink};
pub(crate) use exposure::classify_system_database_read;
pub use recognize::looks_like_sql;
pub(crate) use references::find_sqlite_references;
use script::ParsedScript;
pub(crate) use session::are_harmless_options;
pub(crate) use table_name::split_table_name;

use crate::model::sql::{Dialect, Statement};

/// Returns the statements and client commands of `text` in execution order. After the first thousand,
/// non-destructive duplicates are omitted. If `dialect` is `None`, `text` is parsed in every dialect and the
/// most severe result is returned.
pub fn parse_statements(text: &str, dialect: Option<Dialect>) -> Vec<Statement> {
    parse_statements_with_functions(text, dialect, &[])
}

/// Like `parse_statements`, but `declared_functions` count as pure too.
pub fn parse_statements_with_functions(
    text: &str,
    dialect: Option<Dialect>,
    declared_functions: &[String],
) -> Vec<Statement> {
    let mut statements = parse_most_severe(text, dialect, declared_functions);
    change::downgrade_recreated_drops(&mut statements);
    statements
}

fn parse_most_severe(text: &str, dialect: Option<Dialect>, declared_functions: &[String]) -> Vec<Statement> {
    let parse_as =
        |syntax| script::parse_script(text, Classifier { syntax, dialect, depth: 0, declared_functions });
    if let Some(dialect) = dialect {
        return parse_as(dialect).statements;
    }
    // `max_by_key` returns the last maximum, and PostgreSQL is the most likely dialect.
    let parses = [Dialect::Sqlite, Dialect::MySql, Dialect::Postgres].map(parse_as);
    let has_valid_parse = parses.iter().any(|parsed| parsed.first_invalid.is_none());
    let rank = |parsed: &ParsedScript| {
        // A server runs nothing past a syntax error.
        let executed_count = parsed.first_invalid.filter(|_| has_valid_parse).unwrap_or(usize::MAX);
        let most_severe = parsed
            .statements
            .iter()
            .take(executed_count)
            .map(|statement| statement.kind.get_severity())
            .max();
        (most_severe.unwrap_or_default(), parsed.first_invalid.is_none())
    };
    parses.into_iter().max_by_key(rank).map(|parsed| parsed.statements).unwrap_or_default()
}

#[cfg(test)]
mod tests;
