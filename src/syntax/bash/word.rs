//! Words and their quoting.

use memchr::arch::all::memchr::Three;

use super::cursor::{AsciiSet, METACHARACTERS, ParseResult, Parser, ensure};
use super::mapped_text::MappedText;
use super::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    None,
    Double,
    /// A here-document: like double quotes, but `"` is text.
    Heredoc,
    /// The operand of `"${name:-…}"`. Single quotes hide a `}`, but are kept and do not prevent expansion.
    Operand,
    /// An arithmetic expression, in which single quotes do not prevent expansion either.
    Arithmetic,
}

/// The syntactic context of a word: its quoting, and the bytes that end it.
#[derive(Clone, Copy)]
pub struct WordContext {
    pub quoting: Quoting,
    terminators: AsciiSet,
    /// An opening and a closing bracket, between which only the `}` of `${…}` ends the word.
    brackets: Option<(u8, u8)>,
}

impl WordContext {
    pub const WORD: Self = Self { quoting: Quoting::None, terminators: METACHARACTERS, brackets: None };
    pub const SUBSCRIPTED: Self = Self::WORD.with_brackets(b'[', b']');
    pub const REGEX: Self = Self::from_terminators(b" \t\n;&<>)", Quoting::None).with_brackets(b'(', b')');
    pub const HEREDOC: Self = Self::from_terminators(b"", Quoting::Heredoc);
    const DOUBLE_QUOTES: Self = Self::from_terminators(b"\"", Quoting::Double);
    const PATTERN_LIST: Self = Self::from_terminators(b")", Quoting::None).with_brackets(b'(', b')');

    pub const fn from_terminators(terminators: &[u8], quoting: Quoting) -> Self {
        Self { quoting, terminators: AsciiSet::from_bytes(terminators), brackets: None }
    }

    pub const fn with_brackets(self, open: u8, close: u8) -> Self {
        Self { brackets: Some((open, close)), ..self }
    }

    /// Returns the length of the prefix of `text` that contains no special character.
    fn count_literal_bytes(self, text: &[u8]) -> usize {
        const SYNTAX: AsciiSet = AsciiSet::from_bytes(b"$`\\'\"<>()[]");
        let special = match self.quoting {
            Quoting::Heredoc => Three::new(b'$', b'`', b'\\').find(text),
            Quoting::Double => text.iter().position(|byte| matches!(byte, b'$' | b'`' | b'\\' | b'"')),
            _ => text.iter().position(|&byte| SYNTAX.contains(byte) || self.terminators.contains(byte)),
        };
        special.unwrap_or(text.len())
    }
}

impl Quoting {
    pub fn is_quoted(self) -> bool {
        matches!(self, Self::Double | Self::Heredoc | Self::Operand)
    }

    /// Whether `'`, `$'` and `$"` open a string.
    pub fn allows_quotes(self) -> bool {
        !matches!(self, Self::Double | Self::Heredoc)
    }

    fn is_escapable(self, character: &str) -> bool {
        match character {
            "" => false,
            "$" | "`" | "\\" => true,
            "\"" => self != Self::Heredoc,
            "}" => self.allows_quotes(),
            _ => self == Self::None,
        }
    }
}

/// Appends `text` to `parts`, merging it with the last part if both have the same quoting.
pub fn push_text(parts: &mut Vec<WordPart>, text: &str, quoted: bool) {
    match (parts.last_mut(), quoted) {
        (Some(WordPart::Quoted(last)), true) | (Some(WordPart::Bare(last)), false) => last.push_str(text),
        (_, true) => parts.push(WordPart::Quoted(text.into())),
        (_, false) => parts.push(WordPart::Bare(text.into())),
    }
}

impl Parser<'_> {
    pub fn parse_word(&mut self) -> ParseResult<Word> {
        ensure(!self.is_boundary(self.position), "expected a word")?;
        self.parse_word_in(WordContext::WORD)
    }

    /// Returns the source of a word that Bash does not expand, and skips the blanks after it.
    pub fn parse_word_source(&mut self) -> ParseResult<String> {
        let start = self.position;
        self.parse_word()?;
        let source = self.get_source_since(start).into_owned();
        self.skip_blanks();
        Ok(source)
    }

    pub fn parse_word_in(&mut self, context: WordContext) -> ParseResult<Word> {
        let start = self.position;
        let mut parts = Vec::with_capacity(1);
        self.parse_word_parts(context, &mut parts)?;
        Ok(Word { parts, span: self.get_span(start, self.position) })
    }

    pub fn parse_word_parts(&mut self, context: WordContext, parts: &mut Vec<WordPart>) -> ParseResult<()> {
        let quoting = context.quoting;
        let mut open = 0_usize;
        while let Some(byte) = self.peek() {
            match byte {
                b'<' | b'>' if quoting == Quoting::None && !self.is_boundary(self.position) => {
                    self.take(1);
                    parts
                        .push(WordPart::Process { body: self.parse_substitution()?, consumes: byte == b'>' });
                }
                b'(' if context.terminators.contains(byte)
                    && open == 0
                    && ends_in_pattern_operator(parts) =>
                {
                    self.parse_pattern_list(parts)?;
                }
                b'(' if self.accepts_glob_qualifiers
                    && context.terminators.contains(byte)
                    && open == 0
                    && !parts.is_empty()
                    && !self.peek_is("()") =>
                {
                    // A qualifier only narrows the glob, so the word without it matches at least as much.
                    self.parse_pattern_list(&mut Vec::new())?;
                }
                b'}' if context.terminators.contains(byte) => return Ok(()),
                _ if open == 0 && context.terminators.contains(byte) => break,
                b'\\' => self.parse_backslash(quoting, parts),
                b'\'' if quoting.allows_quotes() => self.parse_single_quotes(quoting, parts)?,
                b'"' if quoting.allows_quotes() => self.parse_double_quotes(parts)?,
                b'$' => self.parse_dollar(quoting, parts)?,
                b'`' => {
                    let start = self.position;
                    self.take(1);
                    let script =
                        self.parse_backticks(if quoting == Quoting::Double { b"$`\\\"" } else { b"$`\\" })?;
                    parts.push(WordPart::Command {
                        script: Box::new(script),
                        quoted: quoting.is_quoted(),
                        spelling: self.get_substitution_spelling(start),
                    });
                }
                _ => {
                    match context.brackets {
                        Some((opening, _)) if byte == opening => open += 1,
                        Some((_, closing)) if byte == closing => open = open.saturating_sub(1),
                        _ => {}
                    }
                    let following = self.rest().as_bytes().get(1..).unwrap_or_default();
                    push_text(
                        parts,
                        self.take(1 + context.count_literal_bytes(following)),
                        quoting.is_quoted(),
                    );
                }
            }
        }
        ensure(open == 0, "a bracket is not closed")
    }

    fn parse_backslash(&mut self, quoting: Quoting, parts: &mut Vec<WordPart>) {
        self.take(1);
        let character = self.take_character();
        if !quoting.is_escapable(character) {
            push_text(parts, "\\", true);
        }
        push_text(parts, character, true);
    }

    fn parse_single_quotes(&mut self, quoting: Quoting, parts: &mut Vec<WordPart>) -> ParseResult<()> {
        self.take(1);
        let start = self.position;
        let text = self.take(self.rest().find('\'').unwrap_or(self.rest().len()));
        self.expect("'", "a single quote is not closed")?;
        self.push_string_content(quoting, start, text, parts)
    }

    /// Adds the content of `'…'` or `$'…'`, which starts at `start`.
    pub fn push_string_content(
        &mut self,
        quoting: Quoting,
        start: usize,
        text: &str,
        parts: &mut Vec<WordPart>,
    ) -> ParseResult<()> {
        if quoting == Quoting::None {
            push_text(parts, text, true);
            return Ok(());
        }
        self.zsh_differs |= text.contains(['}', '"', ')']);
        let quote = if quoting == Quoting::Operand { "'" } else { "" };
        let mut content = MappedText::default();
        content.push(start, text);
        push_text(parts, quote, true);
        self.parse_deferred_expansions(&content, parts)?;
        push_text(parts, quote, true);
        Ok(())
    }

    pub fn parse_double_quotes(&mut self, parts: &mut Vec<WordPart>) -> ParseResult<()> {
        self.eat("\"");
        if self.peek_is("\"") {
            push_text(parts, "", true);
        }
        self.parse_word_parts(WordContext::DOUBLE_QUOTES, parts)?;
        self.expect("\"", "a double quote is not closed")
    }

    /// Parses the `(a|b)` of an extended glob. zsh treats it as glob qualifiers, which can run commands.
    fn parse_pattern_list(&mut self, parts: &mut Vec<WordPart>) -> ParseResult<()> {
        self.zsh_differs = true;
        push_text(parts, self.take(1), false);
        self.with_nesting(|parser| parser.parse_word_parts(WordContext::PATTERN_LIST, parts))?;
        self.expect(")", "a pattern is not closed")?;
        push_text(parts, ")", false);
        Ok(())
    }
}

fn ends_in_pattern_operator(parts: &[WordPart]) -> bool {
    matches!(parts.last(), Some(WordPart::Bare(text)) if text.ends_with(['?', '*', '+', '@', '!']))
}
