//! Finds destructive statements in the part of a malformed script whose quoting the client may parse differently.

use std::collections::BTreeSet;

use super::classifier::Classifier;
use super::lexer::Lexer;
use super::token::Token;
use crate::model::span::Span;
use crate::model::sql::{Statement, StatementKind};
use crate::util::limits::MAX_SQL_STATEMENTS;

/// Candidates overlap, so only this much of each is lexed. A later `WHERE` is missed, which errs toward asking.
const MAX_CANDIDATE_BYTES: usize = 2048;

/// Adds each destruction that starts a line or follows a semicolon after `offset`, whatever quote encloses it.
#[inline(never)]
pub fn add_hidden_destructions(
    text: &str,
    offset: usize,
    classifier: Classifier,
    statements: &mut Vec<Statement>,
) {
    let mut known_starts: BTreeSet<_> = statements.iter().map(|statement| statement.span.start).collect();
    let separators = text.get(offset..).unwrap_or_default().match_indices([';', '\n']);
    let hidden: Vec<_> = separators
        .filter_map(|(index, _)| classify_candidate(text, offset + index + 1, classifier))
        .filter(|statement| known_starts.insert(statement.span.start))
        .take(MAX_SQL_STATEMENTS)
        .collect();
    if !hidden.is_empty() {
        statements.extend(hidden);
        statements.sort_by_key(|statement| statement.span.start);
    }
}

fn classify_candidate(text: &str, start: usize, classifier: Classifier) -> Option<Statement> {
    let candidate = text.get(start..text.floor_char_boundary(start + MAX_CANDIDATE_BYTES))?;
    let mut lexer = Lexer::new(candidate, classifier.syntax);
    let verb = lexer
        .next()
        .filter(|verb| verb.is_any_keyword(&["alter", "delete", "drop", "truncate", "update"]))?;
    let tokens: Vec<Token> = std::iter::once(verb).chain(lexer.take_while(|token| !token.is(";"))).collect();
    let span = Span { start: start + verb.start, end: start + tokens.last()?.span().end };
    let statement = Statement { span, ..classifier.classify_statement(&tokens) };
    matches!(statement.kind, StatementKind::Destroy(_)).then_some(statement)
}
