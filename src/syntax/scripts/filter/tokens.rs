//! Lexical checks for both languages. tree-sitter skips more kinds of whitespace than the interpreters do.

use super::require;
use crate::syntax::scripts::tree::Node;

/// A deeper syntax tree is not proven, which bounds the recursion of the checkers.
const MAX_NODE_DEPTH: usize = 64;

/// Whether `character` ends a line or the text for one parser and not for another.
pub fn is_ambiguous_character(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{2028}' | '\u{2029}')
}

/// Python normalizes non-ASCII identifiers (NFKC), and JavaScript decodes `\u` escapes in them.
pub fn is_ascii_word(token: &str) -> bool {
    token.is_ascii() && !token.contains('\\')
}

/// Checks that consecutive tokens cover the source, except for blanks and line continuations.
pub struct TokenCursor<'s> {
    pub source: &'s str,
    /// The end of the last token.
    pub offset: usize,
    depth: usize,
}

impl<'s> TokenCursor<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { source, offset: 0, depth: 0 }
    }

    /// Returns a cursor for the inside of a token, such as a field of an f-string.
    pub fn with_offset(&self, offset: usize) -> Self {
        Self { offset, ..*self }
    }

    pub fn enter_node(&mut self) -> Option<()> {
        self.depth += 1;
        require(self.depth <= MAX_NODE_DEPTH)
    }

    pub fn leave_node(&mut self) {
        self.depth -= 1;
    }

    pub fn skip_blanks_until(&mut self, offset: usize) -> Option<()> {
        let gap = self.source.get(self.offset..offset)?;
        self.offset = offset;
        let is_blank = |(index, byte): (usize, u8)| match byte {
            b'\\' => gap.as_bytes().get(index + 1) == Some(&b'\n'),
            _ => matches!(byte, b' ' | b'\t' | b'\n'),
        };
        require(gap.bytes().enumerate().all(is_blank))
    }

    pub fn consume_token(&mut self, token: Node) -> Option<()> {
        self.skip_blanks_until(token.span().start)?;
        self.offset = token.span().end;
        Some(())
    }

    pub fn get_rest(&self) -> &str {
        self.source.get(self.offset..).unwrap_or_default()
    }
}
