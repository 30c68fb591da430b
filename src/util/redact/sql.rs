//! Finds the literals of SQL statements, which can hold any data.

use std::ops::Range;

use super::scan::{find_quoted_value, is_quote_or_backslash, skip_while, slice_from};
use crate::util::lists::masking;

/// The token for anything that a statement can follow: a semicolon, a quote or the start of a line.
const BOUNDARY: &str = ";";

/// Once a statement has begun, a quote opens a literal where SQL's grammar expects a value. Other quotes
/// are the shell's.
pub fn find_literals(text: &str) -> Vec<Range<usize>> {
    if !text.bytes().any(|byte| matches!(byte, b'\'' | b'"' | b'$')) {
        return Vec::new();
    }
    let mut state = SqlScanState { previous: BOUNDARY.into(), ..SqlScanState::default() };
    let (mut found, mut position) = (Vec::new(), 0);
    while let Some(&byte) = text.as_bytes().get(position) {
        let start = position;
        if is_quote_or_backslash(byte) {
            position = skip_while(text, start, is_quote_or_backslash);
            let opener = text.get(start..position).unwrap_or_default();
            if state.opens_literal(opener) {
                let literal = find_quoted_value(text, opener, position);
                position = skip_while(text, literal.end, is_quote_or_backslash);
                found.push(literal);
            }
            state.set_previous_token(BOUNDARY);
        } else if state.previous == "password" && slice_from(text, start).starts_with("$$") {
            position = slice_from(text, start + 2).find("$$").map_or(text.len(), |length| start + 2 + length);
            found.push(start + 2..position);
            state.set_previous_token("");
        } else if byte.is_ascii_whitespace() {
            position += 1;
            if byte == b'\n' && !state.in_sql {
                state.set_previous_token(BOUNDARY);
            }
        } else {
            position =
                skip_while(text, start, |byte| byte.is_ascii_alphanumeric() || byte == b'_').max(start + 1);
            state.consume_token(text.get(start..position).unwrap_or_default());
        }
    }
    found
}

/// The state of the scan after the tokens so far.
#[derive(Default)]
struct SqlScanState {
    /// The last word or symbol, in lowercase.
    previous: String,
    follows_client: bool,
    in_sql: bool,
    in_values: bool,
}

impl SqlScanState {
    fn set_previous_token(&mut self, word: &str) {
        word.clone_into(&mut self.previous);
        self.previous.make_ascii_lowercase();
    }

    fn consume_token(&mut self, word: &str) {
        let could_be_verb = self.previous == BOUNDARY && word.starts_with(|c: char| c.is_ascii_alphabetic());
        // A client's argument is SQL even if its first word is misspelled.
        let is_client_argument = could_be_verb && self.follows_client;
        self.set_previous_token(word);
        let word = self.previous.as_str();
        // No keyword and no client has a name of one character, as a symbol has.
        if word.len() == 1 && !could_be_verb {
            return;
        }
        self.in_sql |=
            word == "password" || is_client_argument || (could_be_verb && masking::SQL_VERBS.matches(word));
        self.in_values |= word == "values";
        self.follows_client = self.follows_client || masking::SQL_CLIENTS.matches(word);
        if is_client_argument {
            self.set_previous_token("select");
        }
    }

    /// Double quotes delimit a literal in MySQL and an identifier in other dialects, so they count only where no
    /// identifier is valid.
    fn opens_literal(&self, opener: &str) -> bool {
        let previous = self.previous.as_str();
        let is_in_list = matches!(previous, "(" | "," | "[");
        let expects_value = if opener.contains('\'') {
            is_in_list
                || matches!(previous, "=" | "<" | ">" | "|" | "~")
                || masking::SQL_WORDS_BEFORE_LITERAL.matches(previous)
        } else {
            opener.contains('"')
                && (matches!(previous, "=" | "by" | "password" | "like") || is_in_list && self.in_values)
        };
        self.in_sql && expects_value
    }
}
