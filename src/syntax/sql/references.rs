//! Finds the tables and views that a SQLite view or trigger refers to. SQLite stores only the text of a definition,
//! and has no catalog of dependencies.

use std::collections::BTreeSet;

use super::lexer::Lexer;
use super::token::{Token, TokenKind, TokenSlice};
use crate::model::sql::Dialect;

/// The keywords that end a `FROM` clause, after which a comma no longer precedes a table.
const FROM_TERMINATORS: &[&str] = &[
    "where",
    "group",
    "having",
    "order",
    "limit",
    "window",
    "union",
    "intersect",
    "except",
    "returning",
    ";",
];
const QUERY_KEYWORDS: &[&str] = &["select", "values", "with"];
const CONFLICT_KEYWORDS: &[&str] = &["or", "rollback", "abort", "replace", "fail", "ignore"];

/// The parser state for one level of parentheses.
#[derive(Default)]
struct Scope {
    is_in_from_clause: bool,
    /// Common table expressions, which shadow tables until the end of their statement.
    cte_names: Vec<String>,
}

/// Returns the lowercase names of the tables and views that `definition`, a `CREATE VIEW` or `CREATE TRIGGER`
/// statement, reads or writes. The table that a trigger is attached to is not included.
pub fn find_sqlite_references(definition: &str) -> BTreeSet<String> {
    let tokens = Vec::from_iter(Lexer::new(definition, Dialect::Sqlite));
    let (mut scope, mut outer_scopes) = (Scope::default(), Vec::new());
    let mut references = BTreeSet::new();
    let mut expects_table = false;
    for (index, token) in tokens.iter().enumerate() {
        let (rest, previous_index) = (tokens.tail(index + 1), index.wrapping_sub(1));
        let is_table_position = std::mem::take(&mut expects_table);
        if token.is("(") {
            expects_table = is_table_position && !rest.has_keyword_at(0, QUERY_KEYWORDS);
            let inner_scope = Scope { is_in_from_clause: expects_table, ..Scope::default() };
            outer_scopes.push(std::mem::replace(&mut scope, inner_scope));
        } else if token.is(")") {
            scope = outer_scopes.pop().unwrap_or_default();
        } else if is_table_position {
            // A schema qualifier, or the conflict clause of `UPDATE OR IGNORE t`, precedes the name.
            expects_table = token.is(".")
                || rest.has_keyword_at(0, &["."])
                || token.is("or")
                || (token.is_any_keyword(CONFLICT_KEYWORDS)
                    && tokens.has_keyword_at(previous_index, &["or"]));
            let name = decode_name(token);
            let is_cte = !tokens.has_keyword_at(previous_index, &["."])
                && outer_scopes.iter().chain([&scope]).any(|scope| scope.cte_names.contains(&name));
            if !expects_table && !is_cte {
                references.insert(name);
            }
        } else if token.is("from") && !tokens.has_keyword_at(previous_index, &["distinct"]) {
            (scope.is_in_from_clause, expects_table) = (true, true);
        } else if token.is_any_keyword(FROM_TERMINATORS) {
            scope.is_in_from_clause = false;
            if token.is(";") {
                scope.cte_names.clear();
            }
        } else if token.is("with") {
            scope.cte_names.extend(parse_cte_names(rest));
        } else {
            expects_table = token.is_any_keyword(&["join", "into"])
                || (token.is(",") && scope.is_in_from_clause)
                || (token.is("in") && !rest.has_keyword_at(0, &["("]))
                // `UPDATE OF` and `UPDATE ON` are a trigger's event, and `UPDATE SET` is an upsert.
                || (token.is("update") && !rest.has_keyword_at(0, &["of", "on", "set"]));
        }
    }
    references
}

/// Returns the names that a `WITH` clause defines. `tokens` start after `WITH`.
fn parse_cte_names(tokens: &[Token]) -> Vec<String> {
    let tokens = tokens.skip_keywords(&["recursive"]);
    let clause = tokens.head(tokens.find_keyword(&["select", "values"]).unwrap_or_default());
    clause.split_at_keywords(&[","]).into_iter().filter_map(|cte| cte.first().map(decode_name)).collect()
}

/// SQLite also accepts a string literal as a name, and compares names without regard to ASCII case.
fn decode_name(token: &Token) -> String {
    let name = token.strip_quotes().to_ascii_lowercase();
    match (token.kind, token.text.get(..1)) {
        (TokenKind::QuotedName | TokenKind::String, Some(quote)) if quote != "[" => {
            name.replace(&quote.repeat(2), quote)
        }
        _ => name,
    }
}
