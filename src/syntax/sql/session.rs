//! Statements that control the session: transactions, cursors, settings and pragmas.

use super::classifier::Classifier;
use super::lexer::Lexer;
use super::token::{Token, TokenKind, TokenSlice};
use super::{keyword_sets, query};
use crate::model::sql::{Dialect, Statement, StatementForm, StatementKind};

const TRANSACTION_MODES: &[&str] = &[
    "transaction",
    "work",
    "read",
    "only",
    "write",
    "isolation",
    "level",
    "serializable",
    "repeatable",
    "committed",
    "uncommitted",
    "not",
    "deferrable",
    "deferred",
    "with",
    "consistent",
    "snapshot",
    ",",
];

/// Whether the statement changes nothing that outlives the session.
pub fn is_session_control(tokens: &[Token]) -> bool {
    let rest = tokens.tail(1);
    if !rest
        .iter()
        .all(|token| token.is_name() || token.kind == TokenKind::Number || token.is_any_keyword(&[",", "."]))
    {
        return false;
    }
    if tokens.has_keyword_at(0, &["begin", "commit", "end", "abort", "rollback"])
        || tokens.starts_with_keywords(&["start", "transaction"])
    {
        return rest.skip_keywords(TRANSACTION_MODES).is_empty()
            || tokens.starts_with_keywords(&["rollback", "to"]);
    }
    tokens.has_keyword_at(
        0,
        &["savepoint", "release", "fetch", "move", "close", "deallocate", "discard", "help"],
    ) || tokens.starts_with_keywords(&["checksum", "table"])
        || (tokens.starts_with_keywords(&["reset"])
            && (rest.starts_with_keywords(&["all"]) || is_harmless_setting(rest)))
}

pub fn classify_set(rest: &[Token], classifier: Classifier) -> Statement {
    let for_index = rest.find_keyword(&["for"]).filter(|_| rest.starts_with_keywords(&["statement"]));
    let assignments = rest.head(for_index.unwrap_or(rest.len())).skip_keywords(&["statement"]);
    if assignments
        .skip_keywords(&["session", "local", "characteristics", "as"])
        .skip_keywords(TRANSACTION_MODES)
        .is_empty()
    {
        return Statement::new(StatementKind::Read, "SET TRANSACTION");
    }
    if assignments.has_keyword_at(0, &["global", "persist", "persist_only", "password", "default"]) {
        return Statement::new(StatementKind::Write, "SET GLOBAL");
    }
    // MySQL takes several assignments, and PostgreSQL a list of values.
    let is_harmless = |(index, part): (usize, &&[Token])| {
        (index > 0 && part.len() == 1) || is_harmless_setting(part.skip_keywords(&["session", "local"]))
    };
    if !assignments.split_at_keywords(&[","]).iter().enumerate().all(is_harmless) {
        return Statement::unknown("SET");
    }
    query::classify_query(assignments, classifier).into_enclosed("SET".to_owned())
}

fn is_harmless_setting(assignment: &[Token]) -> bool {
    // In other encodings, psql and the server could tokenize text differently from this lexer.
    if assignment.has_keyword_at(0, &["names", "client_encoding"]) {
        let encoding = assignment
            .tail(1)
            .skip_keywords(&["to", "="])
            .first()
            .map(|token| token.strip_quotes().to_ascii_lowercase());
        return encoding.is_some_and(|name| name.starts_with("utf") || name.starts_with("latin"));
    }
    let Some(first) = assignment.first() else { return false };
    let name = first.text.to_ascii_lowercase();
    let is_user_variable = name.starts_with('@') && !name.starts_with("@@");
    let is_custom =
        first.kind == TokenKind::Word && assignment.has_keyword_at(1, &["."]) && !first.is("global");
    let is_read_only =
        name.ends_with("transaction_read_only") && assignment.has_keyword_at(2, &["on", "true", "1", "'on'"]);
    let name = name.trim_start_matches("@@").trim_start_matches("session.");
    is_user_variable
        || is_custom
        || is_read_only
        || name.starts_with("enable_")
        || keyword_sets::SETTINGS.contains(name)
}

/// Whether every setting in the `PGOPTIONS` value `options` would be a read as a `SET` statement.
pub fn are_harmless_options(options: &str) -> bool {
    options.split_whitespace().filter(|word| *word != "-c").all(|setting| {
        let tokens: Vec<_> = Lexer::new(setting.trim_start_matches("--"), Dialect::Postgres).collect();
        setting.is_ascii() && is_harmless_setting(&tokens)
    })
}

pub fn classify_use(rest: &[Token]) -> Option<Statement> {
    let [name] = rest else { return None };
    Some(
        Statement::new(StatementKind::from_database_switch(name.strip_quotes()), "USE")
            .with_form(StatementForm::Use),
    )
}

/// Later statements can reach an attached file, so it counts as a connection.
pub fn classify_attach(rest: &[Token]) -> Option<Statement> {
    let [file, keyword, _] = rest.skip_keywords(&["database"]) else { return None };
    (file.kind == TokenKind::String && keyword.is("as"))
        .then(|| Statement::new(StatementKind::from_database_switch(file.strip_quotes()), "ATTACH"))
}

pub fn classify_pragma(rest: &[Token]) -> Statement {
    const PRAGMAS_WITH_OBJECT_ARGUMENT: &[&str] = &[
        "table_info",
        "table_xinfo",
        "table_list",
        "index_list",
        "index_info",
        "index_xinfo",
        "foreign_key_list",
        "foreign_key_check",
        "integrity_check",
        "quick_check",
    ];
    const CONNECTION_PRAGMAS: &[&str] =
        &["busy_timeout", "cache_size", "case_sensitive_like", "foreign_keys", "query_only", "temp_store"];
    let rest = if rest.has_keyword_at(1, &["."]) { rest.tail(2) } else { rest };
    let Some(name) = rest.first().filter(|name| name.kind == TokenKind::Word) else {
        return Statement::unknown("PRAGMA");
    };
    let has_value = rest.len() > 1;
    let kind = if name.is_any_keyword(PRAGMAS_WITH_OBJECT_ARGUMENT) || name.is_any_keyword(CONNECTION_PRAGMAS)
    {
        StatementKind::Read
    } else if has_value {
        StatementKind::Write
    } else if keyword_sets::PRAGMAS.contains(name.text) {
        StatementKind::Read
    } else {
        StatementKind::Unknown
    };
    Statement::new(kind, format!("PRAGMA {}", name.text))
}
