//! Splits text into tokens by one dialect's rules for quotes and comments.

use std::mem;

use memchr::arch::all::memchr::{One, Two};
use memchr::memmem;

use super::token::{Token, TokenKind};
use crate::model::sql::Dialect;

/// Lexical errors since the last `take_errors`.
#[derive(Clone, Copy, Default)]
pub struct LexErrors {
    /// A quote or comment that never ends.
    pub unterminated: bool,
    /// Text whose meaning depends on the server's version or settings.
    pub ambiguous: bool,
}

pub struct Lexer<'a> {
    text: &'a str,
    position: usize,
    dialect: Dialect,
    /// Inside MySQL's `/*! */`, whose content runs.
    in_conditional: bool,
    errors: LexErrors,
    /// The first offset from which the client or the server may pair quotes differently.
    pub divergence_offset: Option<usize>,
    /// Between statements, the mysql client treats `--` as a comment even without a following space.
    pub is_between_statements: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        let position = text.len() - text.trim_start_matches('\u{FEFF}').len();
        Self {
            text,
            position,
            dialect,
            in_conditional: false,
            errors: LexErrors::default(),
            divergence_offset: None,
            is_between_statements: false,
        }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn seek(&mut self, position: usize) {
        self.position = position.min(self.text.len());
    }

    pub fn rest(&self) -> &'a str {
        self.text.get(self.position..).unwrap_or_default()
    }

    pub fn take_errors(&mut self) -> LexErrors {
        mem::take(&mut self.errors)
    }

    /// Moves past the data of a `COPY ... FROM stdin`, which starts on the next line.
    pub fn skip_copy_data(&mut self) {
        let rest = self.rest().as_bytes();
        let is_alone = |&index: &usize| matches!(rest.get(index + 3), None | Some(b'\n' | b'\r'));
        let end = memmem::find_iter(rest, b"\n\\.").find(is_alone);
        self.position += end.map_or(rest.len(), |index| index + 3);
    }

    /// Moves past white space and comments.
    #[inline(always)]
    fn skip_blanks(&mut self) {
        let is_mysql = self.dialect == Dialect::MySql;
        loop {
            let rest = self.text.as_bytes().get(self.position..).unwrap_or_default();
            self.position += match rest {
                [b' ' | b'\t'..=b'\r', ..] => 1,
                [b'-', b'-', next, ..] if is_mysql && *next > b' ' && !self.is_between_statements => return,
                [b'-', b'-', ..] => self.measure_line_comment(rest),
                [b'#', ..] if is_mysql => self.measure_line_comment(rest),
                [b'/', b'*', b'!', after @ ..] | [b'/', b'*', b'M', b'!', after @ ..] if is_mysql => {
                    self.in_conditional = true;
                    self.is_between_statements = false;
                    self.errors.ambiguous = true;
                    rest.len() - after.len() + count_leading(after, |byte| byte.is_ascii_digit())
                }
                [b'*', b'/', ..] if mem::take(&mut self.in_conditional) => 2,
                [b'/', b'*', ..] => self.measure_block_comment(rest),
                _ => return,
            };
        }
    }

    fn measure_line_comment(&self, rest: &[u8]) -> usize {
        let other_end = if self.dialect == Dialect::Postgres { b'\r' } else { b'\n' };
        Two::new(b'\n', other_end).find(rest).unwrap_or(rest.len())
    }

    fn measure_block_comment(&mut self, rest: &[u8]) -> usize {
        let (mut depth, mut index) = (1, 2);
        while depth > 0 {
            match (rest.get(index..).unwrap_or_default(), self.dialect) {
                ([b'*', b'/', ..], _) => (depth, index) = (depth - 1, index + 2),
                ([b'/', b'*', ..], Dialect::Postgres) => (depth, index) = (depth + 1, index + 2),
                // After `/*!` or `/*/` in a comment, the mysql client, unlike the server, skips one `*/` on the
                // line.
                ([b'/', b'*', third @ (b'!' | b'/'), ..], Dialect::MySql) => {
                    self.errors.ambiguous = true;
                    self.divergence_offset.get_or_insert(self.position);
                    (depth, index) = (if *third == b'!' { 2 } else { 1 }, index + 2);
                }
                ([b'\n', ..], Dialect::MySql) => (depth, index) = (1, index + 1),
                // SQLite lets the end of the text close a comment.
                ([], Dialect::Sqlite) => return rest.len(),
                ([], _) => return self.mark_unterminated(rest),
                _ => index += 1,
            }
        }
        index
    }

    fn mark_unterminated(&mut self, rest: &[u8]) -> usize {
        self.errors.unterminated = true;
        if self.errors.ambiguous {
            self.divergence_offset.get_or_insert(self.position);
        }
        rest.len()
    }

    /// Returns the byte length of a token whose opening quote is at index `open`.
    fn measure_quoted(&mut self, rest: &[u8], open: usize, backslash_escapes: bool) -> usize {
        let quote = rest.get(open).copied().unwrap_or_default();
        let escape = if backslash_escapes { b'\\' } else { quote };
        let mut index = open + 1;
        while let Some(found) = rest.get(index..).and_then(|after| Two::new(quote, escape).find(after)) {
            index += found;
            if rest.get(index) == Some(&quote) && rest.get(index + 1) != Some(&quote) {
                return index + 1;
            }
            index += 2;
        }
        self.mark_unterminated(rest)
    }

    fn measure_dollar_token(&mut self, rest: &[u8]) -> (TokenKind, usize) {
        let after = rest.get(1..).unwrap_or_default();
        if after.first().is_some_and(u8::is_ascii_digit) {
            return (TokenKind::Parameter, 1 + count_leading(after, |byte| byte.is_ascii_digit()));
        }
        let width = 2 + count_leading(after, |byte| is_word_byte(byte) && byte != b'$');
        match rest.split_at_checked(width) {
            Some((tag @ [.., b'$'], body)) => match memmem::find(body, tag) {
                Some(length) => (TokenKind::String, length + 2 * width),
                None => (TokenKind::String, self.mark_unterminated(rest)),
            },
            _ => (TokenKind::Symbol, 1),
        }
    }

    fn measure_number(&self, rest: &[u8]) -> (TokenKind, usize) {
        let skip_digits = |from: usize| {
            from + count_leading(rest.get(from..).unwrap_or_default(), |byte| byte.is_ascii_digit())
        };
        let whole = skip_digits(0);
        let mut end = if rest.get(whole) == Some(&b'.') { skip_digits(whole + 1) } else { whole };
        if let Some([b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]) =
            rest.get(end..)
        {
            end = skip_digits(end + 2);
        }
        // A MySQL name can start with digits. Elsewhere `1into` is two tokens.
        if self.dialect == Dialect::MySql && end == whole && rest.get(end).copied().is_some_and(is_word_byte)
        {
            return (TokenKind::Word, count_leading(rest, is_word_byte));
        }
        (TokenKind::Number, end)
    }

    #[inline(always)]
    fn measure_token(&mut self, rest: &[u8]) -> Option<(TokenKind, usize)> {
        use Dialect::{MySql, Postgres, Sqlite};
        Some(match (rest, self.dialect) {
            ([], _) => return None,
            ([b'\'', ..], _) | ([b'"', ..], MySql) => {
                (TokenKind::String, self.measure_quoted(rest, 0, self.dialect == MySql))
            }
            ([b'"', ..], _) | ([b'`', ..], MySql | Sqlite) => {
                (TokenKind::QuotedName, self.measure_quoted(rest, 0, false))
            }
            ([b'[', ..], Sqlite) => (
                TokenKind::QuotedName,
                One::new(b']').find(rest).map_or_else(|| self.mark_unterminated(rest), |index| index + 1),
            ),
            ([b'e' | b'E', b'\'', ..], Postgres) => (TokenKind::String, self.measure_quoted(rest, 1, true)),
            ([b'u' | b'U', b'&', b'"', ..], Postgres) => {
                self.errors.ambiguous = true;
                (TokenKind::QuotedName, self.measure_quoted(rest, 2, false))
            }
            ([b'$', ..], Postgres) => self.measure_dollar_token(rest),
            ([b':', b':', ..], _) => (TokenKind::Symbol, 2),
            ([b':', b'\'' | b'"', ..], Postgres) => (TokenKind::Parameter, self.measure_psql_variable(rest)),
            ([b':', after @ ..], Postgres) if after.first().is_some_and(|&byte| is_name_start(byte)) => (
                TokenKind::Interpolation,
                1 + count_leading(after, |byte| is_word_byte(byte) && byte != b'$'),
            ),
            ([b'@', after @ ..], MySql) => (
                TokenKind::Parameter,
                1 + count_leading(after, |byte| is_word_byte(byte) || matches!(byte, b'@' | b'.')),
            ),
            ([b'@' | b':' | b'#', after @ ..], Sqlite) => {
                (TokenKind::Parameter, 1 + count_leading(after, is_word_byte))
            }
            ([b'0'..=b'9', ..], _) => self.measure_number(rest),
            ([first, ..], _) if is_word_byte(*first) => (TokenKind::Word, count_leading(rest, is_word_byte)),
            _ => (TokenKind::Symbol, 1),
        })
    }

    /// Returns the byte length of psql's `:'name'`, or 1 (the colon) if the quotes do not enclose a plain name.
    fn measure_psql_variable(&self, rest: &[u8]) -> usize {
        let close = 2 + count_leading(rest.get(2..).unwrap_or_default(), is_word_byte);
        if rest.get(close) == rest.get(1) { close + 1 } else { 1 }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Token<'a>> {
        self.skip_blanks();
        let (start, rest) = (self.position, self.rest());
        let (kind, length) = self.measure_token(rest.as_bytes())?;
        self.position += length;
        // A server that skips a conditional comment ends it at the first `*/`, even in quotes.
        if self.in_conditional && rest.get(..length).is_some_and(|text| text == ";" || text.contains("*/")) {
            self.divergence_offset.get_or_insert(start);
        }
        Some(Token { kind, text: rest.get(..length)?, start })
    }
}

fn count_leading(bytes: &[u8], predicate: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !predicate(byte)).unwrap_or(bytes.len())
}

const fn is_name_start(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii()
}

fn is_word_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte < u8::MAX {
            byte += 1;
            table[byte as usize] = is_name_start(byte) || byte.is_ascii_digit() || byte == b'$';
        }
        table
    };
    TABLE.get(usize::from(byte)) == Some(&true)
}
