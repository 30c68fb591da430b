//! Finds the queries that PostgreSQL's dblink functions send to another server.

use super::dynamic::decode_string;
use super::lexer::Lexer;
use super::token::{TokenKind, TokenSlice};
use crate::model::sql::Dialect;

const FUNCTIONS: &[&str] = &["dblink", "dblink_exec", "dblink_connect", "dblink_connect_u"];

#[derive(Debug, PartialEq, Eq)]
pub struct RemoteQuery {
    /// A libpq connection string or URL.
    pub connection: String,
    /// `None` if the query is not one literal, or if the call only opens a connection for later ones.
    pub text: Option<String>,
}

/// Whether `statement` may name one of `FUNCTIONS`. This test needs no tokens.
pub fn may_use_dblink(statement: &str) -> bool {
    statement.as_bytes().array_windows::<6>().any(|bytes| bytes.eq_ignore_ascii_case(b"dblink"))
}

/// Returns the calls in `statement` that have a literal connection string.
pub fn find_remote_queries(statement: &str) -> Vec<RemoteQuery> {
    let tokens = Vec::from_iter(Lexer::new(statement, Dialect::Postgres));
    let parse_call = |index: usize| {
        let get_literal = |offset: usize| {
            let token = tokens.get(index + offset).filter(|token| token.kind == TokenKind::String)?;
            tokens.has_keyword_at(index + offset + 1, &[",", ")"]).then(|| decode_string(token))
        };
        let opens_connection = !tokens.has_keyword_at(index, &["dblink", "dblink_exec"]);
        let (connection, text) = match (get_literal(2)?, get_literal(4)) {
            // The first argument is the name of the connection.
            (_, Some(connection)) if opens_connection => (connection, None),
            (connection, text) => (connection, text),
        };
        (connection.contains("://") || connection.contains('=')).then_some(RemoteQuery { connection, text })
    };
    let is_call =
        |index: &usize| tokens.has_keyword_at(*index, FUNCTIONS) && tokens.has_keyword_at(index + 1, &["("]);
    (0..tokens.len()).filter(is_call).filter_map(parse_call).collect()
}
