//! Decides from the identifiers in a read whether it exposes a secret.

use super::lexer::Lexer;
use super::token::{Token, TokenKind, TokenSlice};
use super::{keyword_sets, settings};
use crate::model::sql::{Dialect, StatementKind};

/// Catalogs with a column of connection options, which can include a password.
const OPTIONS_TABLES: keyword_sets::KeywordSet =
    keyword_sets::KeywordSet::new("pg_foreign_data_wrapper pg_foreign_server pg_hba_file_rules");

/// Returns `Read`, `ReadPossibleSecret` or `ReadSecret`, by the identifiers in `tokens`.
pub fn classify_read(tokens: &[Token]) -> StatementKind {
    classify_read_in_database(tokens, false)
}

/// Like `classify_read`, for the read `statement` of a session whose current database is `mysql`.
pub fn classify_system_database_read(statement: &str) -> StatementKind {
    classify_read_in_database(&Vec::from_iter(Lexer::new(statement, Dialect::MySql)), true)
}

/// If `is_system_database`, MySQL's account tables need no qualifier.
fn classify_read_in_database(tokens: &[Token], is_system_database: bool) -> StatementKind {
    if selects_only_count(tokens) {
        return StatementKind::Read;
    }
    let names = || {
        tokens.iter().filter(|token| token.is_name() || token.text.starts_with('"')).map(Token::strip_quotes)
    };
    let has_name = |needle: &str| names().any(|name| name.eq_ignore_ascii_case(needle));
    let shows_all = || {
        tokens.starts_with_keywords(&["table"])
            || tokens.windows(2).any(|pair| {
                pair.has_keyword_at(1, &["*"]) && pair.has_keyword_at(0, &["select", "distinct", ",", "."])
            })
    };
    let variables = tokens.iter().filter_map(|token| token.text.strip_prefix("@@")?.rsplit('.').next());
    let names_secret = names().chain(variables).any(settings::is_secret_setting);
    let is_account_table = (is_system_database || has_name("mysql"))
        && ["user", "servers", "password_history"].into_iter().any(has_name);
    let is_options_table = || names().any(|name| OPTIONS_TABLES.contains(name));
    if names().any(|name| keyword_sets::SECRET_NAMES.contains(name))
        || (is_account_table && (shows_all() || names_secret))
        || (has_name("pg_subscription") && shows_all())
    {
        StatementKind::ReadSecret
    } else if names_secret
        || settings::query_exposes_secret(tokens)
        || (is_options_table() && (shows_all() || has_name("options") || !selects_only_columns(tokens)))
    {
        StatementKind::ReadPossibleSecret
    } else {
        StatementKind::Read
    }
}

/// Whether the query has only bare names and a single table without an alias, so that it selects no whole row.
fn selects_only_columns(tokens: &[Token]) -> bool {
    let (columns, source) = tokens.split_at(tokens.find_keyword(&["from"]).unwrap_or(0));
    columns.starts_with_keywords(&["select"])
        && columns.iter().all(|token| {
            token.is(",") || (token.kind == TokenKind::Word && !OPTIONS_TABLES.contains(token.text))
        })
        && source.tail(1).skip_keywords(&["pg_catalog", "."]).len() == 1
}

/// Whether the query is a plain `SELECT count(*)`. A subquery, call or cast could expose a value in an error
/// message.
fn selects_only_count(tokens: &[Token]) -> bool {
    let shows_more = |pair: &[Token]| {
        pair.has_keyword_at(0, &["union", "intersect", "except", "::", ":"])
            || (pair.has_keyword_at(0, &["("]) && !pair.has_keyword_at(1, &[")", "*"]))
    };
    tokens.starts_with_keywords(&["select", "count", "(", "*", ")", "from"])
        && !tokens.windows(2).any(shows_more)
}

/// `subject` follows the word `SHOW`.
pub fn classify_show_subject(subject: &[Token]) -> StatementKind {
    let name = subject.parse_qualified_name().unwrap_or_default().replace('"', "");
    let listing = subject.skip_keywords(&["global", "session", "local"]);
    if subject.starts_with_keywords(&["create"]) && subject.has_keyword_at(1, &["user", "server"]) {
        StatementKind::ReadSecret
    } else if subject.starts_with_keywords(&["grants"])
        || name.eq_ignore_ascii_case("all") && !subject.has_keyword_at(1, &["slaves", "replicas"])
        || settings::is_secret_setting(&name)
        || (listing.starts_with_keywords(&["variables"]) && settings::show_exposes_secret(listing.tail(1)))
        || subject.has_keyword_at(0, &["binlog", "relaylog"]) && subject.has_keyword_at(1, &["events"])
        || subject.starts_with_keywords(&["replicas"])
        || subject.has_keyword_at(0, &["slave", "replica"]) && subject.has_keyword_at(1, &["hosts"])
    {
        // MariaDB's grants include the password hash, log events `CREATE USER`, and replica lists `report_password`.
        StatementKind::ReadPossibleSecret
    } else {
        StatementKind::Read
    }
}
