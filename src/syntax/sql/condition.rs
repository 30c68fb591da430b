//! Distinguishes a restrictive `WHERE` from a tautology.

use super::token::{Token, TokenKind, TokenSlice};
use crate::model::value::has_placeholder;
use crate::util::limits::MAX_DEPTH;

/// Whether an `UPDATE` or `DELETE` excludes some rows. `tokens` start at the table name.
pub fn restricts_rows(tokens: &[Token]) -> bool {
    let is_inner_join =
        tokens.head(tokens.find_keyword(&["set"]).unwrap_or(tokens.len())).find_keyword(&["join"]).is_some()
            && tokens.find_keyword(&["left", "right", "cross"]).is_none();
    let Some(start) = tokens.find_keyword(&["where"]) else { return is_inner_join };
    let condition = tokens.tail(start + 1);
    let condition =
        condition.head(condition.find_keyword(&["returning", "order", "limit"]).unwrap_or(condition.len()));
    is_inner_join || !is_tautology(condition, 0)
}

pub fn is_tautology(condition: &[Token], depth: usize) -> bool {
    let is_term_true = |term: &[Token]| match term.split_group() {
        // A condition that is too deep to evaluate counts as a tautology.
        Some((inner, [])) => depth >= MAX_DEPTH || is_tautology(inner, depth + 1),
        _ => is_constant_true(term),
    };
    condition
        .split_at_keywords(&["or"])
        .into_iter()
        .any(|disjunct| disjunct.split_at_keywords(&["and"]).into_iter().all(is_term_true))
}

fn is_constant_true(term: &[Token]) -> bool {
    let is_operator = |token: &Token| matches!(token.text, "=" | "<" | ">" | "!");
    let Some(operator_index) = term.iter().position(is_operator) else {
        return match term {
            [only] => {
                only.is_any_keyword(&["true", "'t'", "'true'"])
                    || parse_number(term).is_some_and(|value| value != 0.0)
            }
            [not, value] => not.is("not") && value.is_any_keyword(&["false", "0"]),
            [_, like, pattern] => {
                like.is_any_keyword(&["like", "ilike"]) && pattern.is_any_keyword(&["'%'", "'%%'"])
            }
            _ => {
                is_id_column(term.head(1))
                    && term.len() == 4
                    && term.tail(1).starts_with_keywords(&["is", "not", "null"])
            }
        };
    };
    let operator: String = term
        .tail(operator_index)
        .iter()
        .take_while(|token| is_operator(token))
        .map(|token| token.text)
        .collect();
    let (left, right) = (term.head(operator_index), term.tail(operator_index + operator.len()));
    let is_same = left.len() == right.len() && left.iter().zip(right).all(|(a, b)| is_same_value(a, b));
    match (operator.as_str(), parse_number(left), parse_number(right)) {
        ("=" | "==" | "<=" | ">=" | "<=>", ..) if is_same => true,
        ("<" | "<=", Some(left), Some(right)) => left < right,
        (">" | ">=", Some(left), Some(right)) => left > right,
        ("<>" | "!=", Some(left), Some(right)) => left != right,
        // `id > 0` and `id >= 1` are common ways to satisfy a client that requires a `WHERE`.
        (">" | "<>" | "!=", None, Some(bound)) => is_id_column(left) && bound <= 0.0,
        (">=", None, Some(bound)) => is_id_column(left) && bound <= 1.0,
        _ => false,
    }
}

fn is_same_value(a: &Token, b: &Token) -> bool {
    let is_known = a.text != "?" && !has_placeholder(a.text);
    is_known && if a.kind == TokenKind::Word { a.is(b.text) } else { a.text == b.text }
}

fn is_id_column(tokens: &[Token]) -> bool {
    matches!(tokens, [name] if name.strip_quotes().eq_ignore_ascii_case("id"))
}

fn parse_number(tokens: &[Token]) -> Option<f64> {
    match tokens {
        [digits] if digits.kind == TokenKind::Number => digits.text.parse().ok(),
        [minus, digits] if minus.is("-") => parse_number(&[*digits]).map(|value| -value),
        _ => None,
    }
}
