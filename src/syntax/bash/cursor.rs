//! The parser's position in the text, and the bounds on its work.

use std::borrow::Cow;

use memchr::arch::all::memchr::One;

use super::ParseErrorKind;
use super::redirect::PendingHeredoc;
use crate::model::span::Span;
use crate::util::limits::{self, Limit};

pub type ParseResult<T> = Result<T, ParseErrorKind>;

pub const METACHARACTERS: AsciiSet = AsciiSet::from_bytes(b" \t\n;&|<>()");
const MAX_SPELLING_BYTES: usize = 60;
const CONTINUATION: &str = "\\\n";

#[derive(Clone, Copy)]
pub struct AsciiSet(u128);

impl AsciiSet {
    pub const fn from_bytes(members: &[u8]) -> Self {
        match members {
            [first, rest @ ..] => Self(1 << (*first & 0x7f) | Self::from_bytes(rest).0),
            [] => Self(0),
        }
    }

    pub fn contains(self, byte: u8) -> bool {
        byte.is_ascii() && self.0 >> byte & 1 == 1
    }
}

pub struct Parser<'a> {
    pub text: &'a str,
    pub position: usize,
    /// Maps a position in `text`, which may be a `MappedText`, to a position in the whole script.
    pub origin: &'a dyn Fn(usize) -> usize,
    pub depth: usize,
    /// The number of bytes that backtracking may still re-read. Without this bound, nested `$((` takes
    /// exponential time.
    pub backtrack_budget: usize,
    /// Here-documents whose bodies start after the next newline.
    pub pending_heredocs: Vec<PendingHeredoc>,
    pub in_substitution: bool,
    /// Accepts zsh's `*.log(N)`, which Bash rejects.
    pub accepts_glob_qualifiers: bool,
    pub zsh_differs: bool,
    pub dash_differs: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, origin: &'a dyn Fn(usize) -> usize) -> Self {
        Self {
            text,
            position: 0,
            origin,
            depth: 0,
            backtrack_budget: 4 * text.len() + 4096,
            pending_heredocs: Vec::new(),
            in_substitution: false,
            accepts_glob_qualifiers: false,
            zsh_differs: false,
            dash_differs: false,
        }
    }

    /// The unread text as written, line continuations included.
    pub fn rest(&self) -> &'a str {
        self.text.get(self.position..).unwrap_or_default()
    }

    pub fn byte_at(&self, position: usize) -> Option<u8> {
        self.text.as_bytes().get(position).copied()
    }

    fn skip_continuations(&self, mut position: usize) -> usize {
        while self.byte_at(position) == Some(b'\\') && self.byte_at(position + 1) == Some(b'\n') {
            position += CONTINUATION.len();
        }
        position
    }

    /// Returns the next byte. Like the methods below, it skips backslash-newline, which can split any token.
    pub fn peek(&mut self) -> Option<u8> {
        self.position = self.skip_continuations(self.position);
        self.byte_at(self.position)
    }

    /// Returns the end of `token` if it is at `start`. The grammar tries dozens of tokens at each position, so
    /// the first byte is checked inline.
    #[inline(always)]
    fn find_token_end(&self, token: &str, start: usize) -> Option<usize> {
        let next = self.byte_at(start)?;
        if next != b'\\' && Some(&next) != token.as_bytes().first() {
            return None;
        }
        self.match_token_bytes(token, start)
    }

    #[inline(never)]
    fn match_token_bytes(&self, token: &str, start: usize) -> Option<usize> {
        token.bytes().try_fold(start, |position, byte| {
            let position = self.skip_continuations(position);
            (self.byte_at(position) == Some(byte)).then_some(position + 1)
        })
    }

    pub fn peek_is(&self, token: &str) -> bool {
        self.find_token_end(token, self.position).is_some()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.find_token_end(token, self.position).inspect(|&end| self.position = end).is_some()
    }

    pub fn expect(&mut self, token: &str, message: &'static str) -> ParseResult<()> {
        ensure(self.eat(token), message)
    }

    /// Whether `position` is at a metacharacter or at the end of the text, so that no word starts or continues.
    pub fn is_boundary(&self, position: usize) -> bool {
        match self.byte_at(self.skip_continuations(position)) {
            Some(b'<') => self.find_token_end("<(", position).is_none(),
            Some(b'>') => self.find_token_end(">(", position).is_none(),
            Some(byte) => METACHARACTERS.contains(byte),
            None => true,
        }
    }

    pub fn peek_is_keyword(&self, keyword: &str) -> bool {
        self.find_token_end(keyword, self.position).is_some_and(|end| self.is_boundary(end))
    }

    /// Consumes `keyword` and the blanks after it, if it is a whole unquoted word.
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        let found = self.peek_is_keyword(keyword) && self.eat(keyword);
        if found {
            self.skip_blanks();
        }
        found
    }

    /// Consumes `length` bytes, including line continuations.
    pub fn take(&mut self, length: usize) -> &'a str {
        let taken = self.rest().get(..length).unwrap_or(self.rest());
        self.position += taken.len();
        taken
    }

    pub fn take_character(&mut self) -> &'a str {
        self.take(self.rest().chars().next().map_or(0, char::len_utf8))
    }

    pub fn take_while(&mut self, predicate: impl Fn(u8) -> bool) -> Cow<'a, str> {
        let start = self.position;
        while self.peek().is_some_and(&predicate) {
            self.position += 1;
        }
        self.get_source_since(start)
    }

    /// Consumes a variable name. Returns an empty string if none starts at the current position.
    pub fn take_name(&mut self) -> Cow<'a, str> {
        if self.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            return Cow::Borrowed("");
        }
        self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }

    /// Returns the text from `start` to the current position, without line continuations.
    pub fn get_source_since(&self, start: usize) -> Cow<'a, str> {
        let source = Span { start, end: self.position }.of(self.text);
        if source.bytes().any(|byte| byte == b'\n') {
            source.replace(CONTINUATION, "").into()
        } else {
            source.into()
        }
    }

    /// Returns the source of the substitution that began at `start`, or a placeholder if that is long.
    pub fn get_substitution_spelling(&self, start: usize) -> Box<str> {
        let source = Span { start, end: self.position }.of(self.text);
        if source.len() > MAX_SPELLING_BYTES { "$(…)".into() } else { source.into() }
    }

    pub fn get_span(&self, start: usize, end: usize) -> Span {
        Span { start: (self.origin)(start), end: (self.origin)(end) }
    }

    /// Skips spaces, tabs and a comment.
    pub fn skip_blanks(&mut self) {
        while matches!(self.peek(), Some(b' ' | b'\t')) {
            self.position += 1;
        }
        if self.peek() == Some(b'#') {
            self.position += self.get_line_length();
        }
    }

    pub fn get_line_length(&self) -> usize {
        One::new(b'\n').find(self.rest().as_bytes()).unwrap_or(self.rest().len())
    }

    /// Consumes a newline and the bodies of the pending here-documents.
    pub fn eat_newline(&mut self) -> ParseResult<bool> {
        let found = self.eat("\n");
        if found {
            self.read_heredocs()?;
        }
        Ok(found)
    }

    pub fn skip_lines(&mut self) -> ParseResult<()> {
        self.skip_blanks();
        while self.eat_newline()? {
            self.skip_blanks();
        }
        Ok(())
    }

    /// Runs `parse` one level deeper, up to `MAX_DEPTH`. All recursion must use this, since a stack overflow
    /// cannot be caught.
    pub fn with_nesting<T>(&mut self, parse: impl FnOnce(&mut Self) -> ParseResult<T>) -> ParseResult<T> {
        if self.depth >= limits::MAX_DEPTH {
            return Err(ParseErrorKind::Limit(Limit::Depth));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Runs `parse`. On a syntax error, restores the position and returns `None`.
    pub fn try_parse<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Option<T>> {
        let (start, pending_heredocs, zsh_differs) =
            (self.position, self.pending_heredocs.len(), self.zsh_differs);
        match parse(self) {
            Err(ParseErrorKind::Syntax(_)) => {
                let wasted = self.position.saturating_sub(start);
                self.backtrack_budget =
                    self.backtrack_budget.checked_sub(wasted).ok_or(ParseErrorKind::Limit(Limit::Depth))?;
                self.pending_heredocs.truncate(pending_heredocs);
                (self.position, self.zsh_differs) = (start, zsh_differs);
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

pub fn ensure(condition: bool, message: &'static str) -> ParseResult<()> {
    if condition { Ok(()) } else { Err(ParseErrorKind::Syntax(message)) }
}
