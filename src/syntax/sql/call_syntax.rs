//! Distinguishes a keyword before a parenthesis from a call of a function with the same name.

use super::classifier::Classifier;
use super::keyword_sets;
use super::keyword_sets::KeywordSet;
use super::token::{Token, TokenKind, TokenSlice};
use crate::model::sql::Dialect;

/// Reserved in PostgreSQL, but a possible function name in MySQL, MariaDB or SQLite.
const POSTGRES_RESERVED: KeywordSet =
    KeywordSet::new("any array asymmetric bit lateral nchar offset only returning some symmetric");
/// Reserved or built in for MySQL and MariaDB, but a possible function name in PostgreSQL.
const MYSQL_RESERVED: KeywordSet = KeywordSet::new(
    "binary by datetime distinctrow div double index is join key like match mod partition range regexp rlike \
    set straight_join varbinary xor",
);
/// Syntax directly after an operand or a table name, where no call can start.
const INFIX: KeywordSet = KeywordSet::new(
    "against columns div escape filter ilike index is join key like match mod offset over overlaps partition \
    regexp repeatable returning rlike set straight_join value xor",
);
/// A keyword whose context lies further away than this counts as a call.
const MAX_LOOKAROUND_TOKENS: usize = 1024;

/// Whether the token at `index`, which a parenthesis follows, is syntax in this position.
pub fn is_keyword_syntax(tokens: &[Token], index: usize, classifier: Classifier) -> bool {
    let Some(word) = tokens.get(index).filter(|token| token.kind == TokenKind::Word) else { return false };
    if keyword_sets::BEFORE_PARENTHESIS.contains(word.text)
        || (classifier.may_be(Dialect::Postgres) && POSTGRES_RESERVED.contains(word.text))
        || (classifier.dialect == Some(Dialect::MySql) && MYSQL_RESERVED.contains(word.text))
        || (INFIX.contains(word.text) && ends_with_operand(tokens.head(index)))
    {
        return true;
    }
    let follows = |words: &[&str]| tokens.has_keyword_at(index.wrapping_sub(1), words);
    let split_group = || tokens.tail(index + 1).head(MAX_LOOKAROUND_TOKENS).split_group().unwrap_or_default();
    match word.text.to_ascii_lowercase().as_str() {
        "any" | "some" => follows(&["=", "<", ">"]),
        "bernoulli" | "system" => follows(&["tablesample"]),
        "by" => follows(&["group", "order", "partition"]),
        "conflict" => follows(&["on"]) && tokens.starts_with_keywords(&["insert"]),
        "cube" | "rollup" => {
            follows(&["by", ",", "(", "all", "distinct"]) && ends_in_grouping_list(tokens.head(index))
        }
        "first" | "next" => follows(&["fetch"]),
        "groups" | "range" | "rows" => split_group().1.starts_with_keywords(&["preceding"]),
        "lateral" => split_group().0.has_keyword_at(0, &["select", "with"]),
        "match" => split_group().1.starts_with_keywords(&["against"]),
        "materialized" => follows(&["not"]) && tokens.has_keyword_at(index.wrapping_sub(2), &["as"]),
        "operator" => split_group().0.last().is_some_and(|last| {
            last.is_any_keyword(&["+", "-", "/", "<", ">", "=", "~", "!", "@", "#", "%", "^", "&", "|", "?"])
        }),
        "sets" => follows(&["grouping"]),
        "varying" => follows(&["bit", "char", "character", "nchar"]),
        "zone" => follows(&["time"]),
        _ => false,
    }
}

/// Ignores one trailing `NOT`, as in `name NOT LIKE`.
fn ends_with_operand(tokens: &[Token]) -> bool {
    let tokens = match tokens {
        [rest @ .., last] if last.is("not") => rest,
        _ => tokens,
    };
    let Some((last, rest)) = tokens.split_last() else { return false };
    match last.kind {
        TokenKind::Word => {
            rest.last().is_some_and(|token| token.is("."))
                || !keyword_sets::BEFORE_OPERAND.contains(last.text)
        }
        TokenKind::Symbol if last.is(")") => !ends_with_prefix_group(tokens),
        TokenKind::Symbol => last.is("]"),
        _ => true,
    }
}

/// Whether `tokens` may end with `DISTINCT ON (...)` or `OPERATOR(...)`, which an operand follows.
fn ends_with_prefix_group(tokens: &[Token]) -> bool {
    let inner = tokens.head(tokens.len().saturating_sub(1));
    iterate_level_backward(inner)
        .find(|(_, token)| token.is("("))
        .is_none_or(|(index, _)| opens_prefix_group(tokens, index))
}

/// Whether the parenthesis at `index` belongs to `DISTINCT ON` or `OPERATOR`.
pub fn opens_prefix_group(tokens: &[Token], index: usize) -> bool {
    tokens.has_keyword_at(index.wrapping_sub(1), &["operator"])
        || tokens.tail(index.wrapping_sub(2)).starts_with_keywords(&["distinct", "on"])
}

fn ends_in_grouping_list(tokens: &[Token]) -> bool {
    let boundary = iterate_level_backward(tokens).find(|(_, token)| {
        token.is_any_keyword(&[
            "(",
            "[",
            "by",
            "select",
            "from",
            "where",
            "having",
            "window",
            "limit",
            "offset",
            "returning",
        ])
    });
    boundary.is_some_and(|(index, _)| {
        tokens.tail(index.wrapping_sub(1)).starts_with_keywords(&["group", "by"])
            || tokens.tail(index.wrapping_sub(2)).starts_with_keywords(&["grouping", "sets", "("])
    })
}

/// Iterates over the last `tokens` in reverse order, skipping balanced parentheses and brackets with their
/// content.
fn iterate_level_backward<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = (usize, &'t Token<'a>)> {
    let mut depth = 0_usize;
    tokens.iter().enumerate().rev().take(MAX_LOOKAROUND_TOKENS).filter(move |(_, token)| {
        depth += usize::from(matches!(token.text, ")" | "]"));
        let is_outside = depth == 0;
        depth = depth.saturating_sub(usize::from(matches!(token.text, "(" | "[")));
        is_outside
    })
}
