//! Proves that a query only reads: it changes no rows, takes no locks and calls only pure functions.

use super::classifier::Classifier;
use super::keyword_sets::KeywordSet;
use super::token::{Token, TokenKind, TokenSlice};
use super::{calls, change, exposure};
use crate::model::sql::{Statement, StatementKind};
use crate::util::limits;

const CHANGING_VERBS: KeywordSet = KeywordSet::new(
    "alter create delete drop exec execute grant insert kill merge replace revoke truncate update",
);

pub fn classify_query(tokens: &[Token], classifier: Classifier) -> Statement {
    let mut most_severe = calls::classify_calls(tokens, classifier, "SELECT");
    if most_severe.kind == StatementKind::Read {
        most_severe.kind = exposure::classify_read(tokens);
    }
    // Classifying an effect scans ahead, so at most `MAX_DEPTH` effects are examined.
    let mut effects = (0..tokens.len()).filter_map(|index| classify_effect_at(tokens, index));
    most_severe = effects.by_ref().take(limits::MAX_DEPTH).fold(most_severe, Statement::max_by_severity);
    match effects.next() {
        Some(_) => most_severe
            .max_by_severity(Statement::from_exceeded_limit(limits::MAX_DEPTH, "changes in one query")),
        None => most_severe,
    }
}

pub fn classify_show(tokens: &[Token], classifier: Classifier) -> Statement {
    let mut shown = calls::classify_calls(tokens, classifier, "SHOW");
    if shown.kind == StatementKind::Read {
        shown.kind = exposure::classify_show_subject(tokens.tail(1));
    }
    shown
}

/// Returns the write or lock that the keyword at `index` starts, if any.
fn classify_effect_at(tokens: &[Token], index: usize) -> Option<Statement> {
    let rest = tokens.tail(index);
    let word = rest.first().filter(|token| token.kind == TokenKind::Word)?;
    let follows = |words: &[&str]| tokens.has_keyword_at(index.wrapping_sub(1), words);
    if CHANGING_VERBS.contains(word.text) {
        let is_column_or_clause = follows(&[
            ".", "as", ",", "select", "distinct", "where", "and", "or", "by", "on", "for", "do", "then",
            "from", "join",
        ]) || (follows(&["key"])
            && tokens.has_keyword_at(index.wrapping_sub(2), &["no", "duplicate"]));
        // After a `WITH`, MySQL takes `UPDATE (a JOIN b) SET`.
        let has_grouped_tables = word.is("update") && follows(&[")"]) && rest.has_keyword_at(1, &["(", "{"]);
        let has_object = has_grouped_tables || rest.get(1).is_some_and(|next| next.kind != TokenKind::Symbol);
        return (has_object && !is_column_or_clause).then(|| classify_embedded_change(word, rest));
    }
    if word.is("into") && !follows(&[".", "as", "insert", "replace", "merge"]) {
        let is_variable = rest.get(1).is_some_and(|next| next.text.starts_with('@'));
        return (!is_variable).then(|| Statement::new(StatementKind::Write, "SELECT INTO"));
    }
    if (word.is("for") && rest.has_keyword_at(1, &["update", "share", "no", "key"]))
        || (word.is("lock") && rest.starts_with_keywords(&["lock", "in", "share"]))
    {
        return Some(Statement::unknown("SELECT that locks rows"));
    }
    (word.is("next") && rest.starts_with_keywords(&["next", "value", "for"]))
        .then(|| Statement::new(StatementKind::Write, "NEXT VALUE"))
}

/// Classifies a change inside a `WITH`, or directly after a query without a semicolon, which some servers and
/// modes execute.
fn classify_embedded_change(verb: &Token, tokens: &[Token]) -> Statement {
    let verb = verb.text.to_ascii_uppercase();
    change::classify_change(&verb, tokens).unwrap_or_else(|| Statement::unknown(&verb))
}
