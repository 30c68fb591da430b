//! Distinguishes SQL from shell commands, some of which start with the same words.

use super::keyword_sets;
use super::lexer::Lexer;
use super::token::{TokenKind, TokenSlice};
use crate::model::sql::Dialect;

pub fn looks_like_sql(text: &str) -> bool {
    let tokens: Vec<_> = Lexer::new(text, Dialect::Postgres).take(3).collect();
    let [verb, rest @ ..] = tokens.as_slice() else { return false };
    let after = text.get(verb.span().end..).unwrap_or_default();
    if verb.kind != TokenKind::Word || after.starts_with(['-', '=', '.', '/']) {
        return false;
    }
    let has_flag = after.split_whitespace().any(|word| word.starts_with('-') && word != "--");
    match verb.text.to_ascii_lowercase().as_str() {
        "select" => !rest.is_empty() && !rest.has_keyword_at(1, &["in"]),
        "truncate" => !rest.is_empty() && !has_flag,
        "drop" | "create" | "alter" => {
            rest.first().is_some_and(|next| keyword_sets::OBJECTS.contains(next.text))
        }
        "delete" => rest.has_keyword_at(0, &["from"]) || rest.has_keyword_at(1, &["from"]),
        "insert" | "replace" | "merge" => rest.has_keyword_at(0, &["into", "ignore", "or"]),
        "update" => after.split_whitespace().any(|word| word.eq_ignore_ascii_case("set")),
        "with" => rest.has_keyword_at(0, &["recursive"]) || rest.has_keyword_at(1, &["as", "("]),
        "begin" | "commit" | "rollback" => {
            rest.is_empty() || rest.has_keyword_at(0, &[";", "transaction", "read", "isolation"])
        }
        "explain" | "grant" | "revoke" | "pragma" | "vacuum" | "reindex" | "show" | "describe" => !has_flag,
        // Shell commands are not written in uppercase.
        word => verb.text.bytes().all(|byte| byte.is_ascii_uppercase()) && keyword_sets::VERBS.contains(word),
    }
}
