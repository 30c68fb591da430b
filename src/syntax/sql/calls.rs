//! Finds the functions that a statement calls, and whether they are all pure.

use super::classifier::Classifier;
use super::token::{Token, TokenKind, TokenSlice};
use super::{call_syntax, keyword_sets};
use crate::model::sql::{Dialect, Statement, StatementKind};

/// Returns a `Read`, unless `tokens` call a function that is not known to be pure, or contain text that is
/// unknown until run time.
pub fn classify_calls(tokens: &[Token], classifier: Classifier, verb: &str) -> Statement {
    let mut most_severe = Statement::new(StatementKind::Read, verb);
    // For each open parenthesis: whether an expression, rather than an alias, follows the matching `)`.
    let mut open_groups = Vec::new();
    let mut alias_index = None;
    for (index, token) in tokens.iter().enumerate() {
        let previous = tokens.get(index.wrapping_sub(1));
        match token.text {
            "(" => open_groups.push(call_syntax::opens_prefix_group(tokens, index)),
            ")" => alias_index = (open_groups.pop() == Some(false)).then_some(index + 1),
            _ if has_unknown_text(token, previous, classifier) => {
                most_severe = most_severe.max_by_severity(Statement::unknown(verb))
            }
            _ if alias_index != Some(index)
                && is_call(tokens, index, classifier)
                && !is_pure(tokens, index, classifier) =>
            {
                let name = if token.is_name() { token.strip_quotes() } else { "a function" };
                let kind = if keyword_sets::WRITING_FUNCTIONS.contains(name) {
                    StatementKind::Write
                } else {
                    StatementKind::Unknown
                };
                most_severe =
                    most_severe.max_by_severity(Statement::new(kind, format!("{verb} calling {name}()")));
            }
            _ => {}
        }
    }
    most_severe
}

fn has_unknown_text(token: &Token, previous: Option<&Token>, classifier: Classifier) -> bool {
    match token.kind {
        // Without psql, `:name` is a bound parameter.
        TokenKind::Interpolation => classifier.dialect.is_some(),
        // A string that continues an `E'...'` string inherits its escapes, so it may end at a different quote.
        TokenKind::String => {
            previous.is_some_and(|token| token.kind == TokenKind::String) && token.text.contains('\\')
        }
        _ => false,
    }
}

fn is_call(tokens: &[Token], index: usize, classifier: Classifier) -> bool {
    let Some(token) =
        tokens.get(index).filter(|token| !matches!(token.kind, TokenKind::Symbol | TokenKind::Number))
    else {
        return false;
    };
    let is_preceded_by =
        |distance: usize, words: &[&str]| tokens.has_keyword_at(index.wrapping_sub(distance), words);
    if tokens.get(index + 1).is_none_or(|next| next.text != "(") {
        // PostgreSQL reads `(x).f` as `f(x)`.
        return is_preceded_by(1, &["."])
            && is_preceded_by(2, &[")"])
            && keyword_sets::WRITING_FUNCTIONS.contains(token.strip_quotes());
    }
    if is_preceded_by(1, &["."]) {
        return !is_preceded_by(3, &["into", "::"]);
    }
    let is_keyword_syntax = call_syntax::is_keyword_syntax(tokens, index, classifier);
    !(is_keyword_syntax
        || is_preceded_by(1, &["as", "::", "into", "ordinality"])
        || is_cte_definition(tokens.tail(index + 1)))
}

/// Whether the tokens are the `(a, b) AS (SELECT` of a common table expression.
fn is_cte_definition(tokens: &[Token]) -> bool {
    let columns = tokens.tail(1).iter().take_while(|token| token.is_name() || token.text == ",").count();
    let rest = tokens.tail(1 + columns);
    let body = rest.tail(2).skip_keywords(&["not", "materialized"]);
    rest.starts_with_keywords(&[")", "as"])
        && body.starts_with_keywords(&["("])
        && body.has_keyword_at(1, &["select", "with", "values", "table", "(", "insert", "update", "delete"])
}

fn is_pure(tokens: &[Token], index: usize, classifier: Classifier) -> bool {
    let Some(token) = tokens.get(index) else { return false };
    let name = token.strip_quotes();
    let is_quoted = token.kind != TokenKind::Word;
    if is_quoted && (!token.text.starts_with('"') || name.bytes().any(|byte| byte.is_ascii_uppercase())) {
        return false;
    }
    let schema =
        tokens.has_keyword_at(index.wrapping_sub(1), &["."]).then(|| tokens.get(index.wrapping_sub(2)));
    let is_declared = |declared: &String| {
        let has_name = match (declared.split_once('.'), schema) {
            (None, None) => declared.eq_ignore_ascii_case(name),
            (Some((declared_schema, declared_name)), Some(Some(schema))) => {
                schema.is(declared_schema) && declared_name.eq_ignore_ascii_case(name)
            }
            _ => false,
        };
        has_name && !keyword_sets::WRITING_FUNCTIONS.contains(name)
    };
    let is_pure_in = |dialect| {
        classifier.may_be(dialect)
            && (keyword_sets::get_pure_functions(dialect).contains(name)
                || (dialect == Dialect::Postgres && keyword_sets::PG_PROC_FUNCTIONS.contains(name)))
    };
    match schema {
        _ if classifier.declared_functions.iter().any(is_declared) => true,
        None if is_quoted => is_pure_in(Dialect::Postgres),
        None => [Dialect::Postgres, Dialect::MySql, Dialect::Sqlite].into_iter().any(is_pure_in),
        Some(Some(schema)) if schema.is_any_keyword(&["pg_catalog", "\"pg_catalog\""]) => {
            is_pure_in(Dialect::Postgres)
        }
        Some(Some(schema)) if schema.is("sys") => {
            token.is_any_keyword(&["format_bytes", "format_time", "format_statement"])
        }
        Some(_) => false,
    }
}
