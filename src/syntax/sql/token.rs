//! Tokens, and methods for searching a slice of tokens.

use crate::model::span::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A keyword or a bare name.
    Word,
    QuotedName,
    String,
    Number,
    /// A value that is bound at run time: `$1`, `@total`, `:'name'`.
    Parameter,
    /// A psql variable, which is replaced by any text.
    Interpolation,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    /// As written, with any quotes.
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn span(&self) -> Span {
        Span { start: self.start, end: self.start + self.text.len() }
    }

    /// Whether the token is the keyword or symbol `word`, ignoring case. `text` includes quotes, so a quoted
    /// token never matches.
    #[inline(always)]
    pub fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    #[inline]
    pub fn is_any_keyword(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::QuotedName)
    }

    /// Returns the text between the quotes, without decoding escapes.
    pub fn strip_quotes(&self) -> &'a str {
        if !matches!(self.kind, TokenKind::String | TokenKind::QuotedName) {
            return self.text;
        }
        let quoted = self.text.trim_start_matches(['e', 'E']);
        let tag = quoted.strip_prefix('$').and_then(|rest| rest.find('$'));
        let width = tag.map_or(1, |length| length + 2);
        quoted.get(width..quoted.len().saturating_sub(width)).unwrap_or_default()
    }
}

pub trait TokenSlice<'a> {
    /// Whether the token at `index` is one of `words`.
    fn has_keyword_at(&self, index: usize, words: &[&str]) -> bool;
    /// Whether the tokens start with the words of `phrase`.
    fn starts_with_keywords(&self, phrase: &[&str]) -> bool;
    fn has_phrase(&self, phrase: &[&str]) -> bool;
    /// The tokens from `index` on.
    fn tail(&self, index: usize) -> &Self;
    /// The tokens before `index`.
    fn head(&self, index: usize) -> &Self;
    /// Returns the tokens after any leading `words`.
    fn skip_keywords(&self, words: &[&str]) -> &Self;
    /// Iterates over the tokens outside parentheses, up to an unmatched `)`.
    fn iterate_top_level<'s>(&'s self) -> impl Iterator<Item = (usize, &'s Token<'a>)>
    where
        'a: 's;
    /// Returns the index of the first top-level token that is one of `words` and does not follow a dot.
    fn find_keyword(&self, words: &[&str]) -> Option<usize>;
    /// Splits the tokens at the top-level `separators`.
    fn split_at_keywords(&self, separators: &[&str]) -> Vec<&Self>;
    /// If the first token is `(`, returns the tokens inside the parentheses and the tokens after them.
    fn split_group(&self) -> Option<(&Self, &Self)>;
    /// Returns the leading identifier with its qualifiers, as written.
    fn parse_qualified_name(&self) -> Option<String>;
}

impl<'a> TokenSlice<'a> for [Token<'a>] {
    #[inline]
    fn has_keyword_at(&self, index: usize, words: &[&str]) -> bool {
        self.get(index).is_some_and(|token| token.is_any_keyword(words))
    }

    fn starts_with_keywords(&self, phrase: &[&str]) -> bool {
        phrase.len() <= self.len() && self.iter().zip(phrase).all(|(token, word)| token.is(word))
    }

    fn has_phrase(&self, phrase: &[&str]) -> bool {
        (0..self.len()).any(|index| self.tail(index).starts_with_keywords(phrase))
    }

    fn tail(&self, index: usize) -> &Self {
        self.get(index..).unwrap_or_default()
    }

    fn head(&self, index: usize) -> &Self {
        self.get(..index).unwrap_or(self)
    }

    fn skip_keywords(&self, words: &[&str]) -> &Self {
        self.tail(self.iter().take_while(|token| token.is_any_keyword(words)).count())
    }

    fn iterate_top_level<'s>(&'s self) -> impl Iterator<Item = (usize, &'s Token<'a>)>
    where
        'a: 's,
    {
        let depths = self.iter().enumerate().scan(0_usize, |depth, (index, token)| {
            if token.text == ")" {
                *depth = depth.checked_sub(1)?;
            }
            let outside = *depth == 0;
            *depth += usize::from(token.text == "(");
            Some(outside.then_some((index, token)))
        });
        depths.flatten()
    }

    fn find_keyword(&self, words: &[&str]) -> Option<usize> {
        let is_qualified = |index: usize| self.has_keyword_at(index.wrapping_sub(1), &["."]);
        self.iterate_top_level()
            .find(|(index, token)| token.is_any_keyword(words) && !is_qualified(*index))
            .map(|(index, _)| index)
    }

    fn split_at_keywords(&self, separators: &[&str]) -> Vec<&Self> {
        let (mut parts, mut rest) = (Vec::new(), self);
        while let Some(index) = rest.find_keyword(separators) {
            parts.push(rest.head(index));
            rest = rest.tail(index + 1);
        }
        parts.push(rest.head(rest.iterate_top_level().last().map_or(0, |(index, _)| index + 1)));
        parts
    }

    fn split_group(&self) -> Option<(&Self, &Self)> {
        self.first().filter(|token| token.text == "(")?;
        let (close, _) = self.iterate_top_level().nth(1)?;
        Some((self.head(close).tail(1), self.tail(close + 1)))
    }

    fn parse_qualified_name(&self) -> Option<String> {
        let mut name = self.first().filter(|token| token.is_name())?.text.to_owned();
        let mut rest = self.tail(1);
        while let [dot, part, after @ ..] = rest
            && dot.text == "."
            && part.is_name()
        {
            name.extend([".", part.text]);
            rest = after;
        }
        Some(name)
    }
}
