//! Splits a qualified table name into identifiers.

use super::lexer::Lexer;
use super::token::{Token, TokenKind};
use crate::model::sql::Dialect;
use crate::model::value::has_placeholder;

/// Splits an item of `Statement::tables` into identifiers as the server stores them. Returns `None` if a part
/// is unknown.
pub fn split_table_name(table: &str, dialect: Dialect) -> Option<Vec<String>> {
    let decode_part = |token: Token| match (token.kind, token.text.get(..1)?) {
        _ if has_placeholder(token.text) => None,
        (TokenKind::QuotedName, quote) => Some(token.strip_quotes().replace(&quote.repeat(2), quote)),
        (TokenKind::Word, _) if dialect == Dialect::Postgres => Some(token.text.to_ascii_lowercase()),
        (TokenKind::Word, _) => Some(token.text.to_owned()),
        _ => None,
    };
    Lexer::new(table, dialect).filter(|token| !token.is(".")).map(decode_part).collect()
}
