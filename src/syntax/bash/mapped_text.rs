//! Text that Bash extracts first and parses at run time: backticks and here-documents.

use super::cursor::{ParseResult, Parser};
use super::word::WordContext;
use super::{ParseError, ParseErrorKind, Script, WordPart};

/// Concatenated segments of a source text, with a map back to source positions.
#[derive(Default)]
pub struct MappedText {
    pub text: String,
    /// The start of each segment, as an offset in `text` and an offset in the source.
    segments: Vec<(usize, usize)>,
}

impl MappedText {
    pub fn push(&mut self, source_position: usize, segment: &str) {
        let follows = |&(start, source): &(usize, usize)| source + self.text.len() == source_position + start;
        if !self.segments.last().is_some_and(follows) {
            self.segments.push((self.text.len(), source_position));
        }
        self.text.push_str(segment);
    }

    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.segments.truncate(self.segments.partition_point(|&(start, _)| start < length));
    }

    pub fn get_source_position(&self, position: usize) -> usize {
        let started = self.segments.partition_point(|&(start, _)| start <= position);
        let segment = started.checked_sub(1).and_then(|index| self.segments.get(index));
        segment.map_or(position, |&(start, source)| source + (position - start))
    }
}

impl Parser<'_> {
    /// Runs `parse` on `mapped_text`, sharing this parser's depth limit and backtracking budget.
    pub fn parse_mapped_text<T>(
        &mut self,
        mapped_text: &MappedText,
        parse: impl FnOnce(&mut Parser) -> ParseResult<T>,
    ) -> ParseResult<T> {
        let outer = self.origin;
        let origin = |position| outer(mapped_text.get_source_position(position));
        let mut inner = Parser {
            depth: self.depth,
            backtrack_budget: self.backtrack_budget,
            ..Parser::new(&mapped_text.text, &origin)
        };
        let result = inner.with_nesting(parse);
        self.backtrack_budget = inner.backtrack_budget;
        self.zsh_differs |= inner.zsh_differs;
        self.dash_differs |= inner.dash_differs;
        result
    }

    /// Appends the parts of text in which only expansions are special. A syntax error in it fails one command,
    /// not the script, so the error is stored as an unparsed substitution.
    pub fn parse_deferred_expansions(
        &mut self,
        mapped_text: &MappedText,
        parts: &mut Vec<WordPart>,
    ) -> ParseResult<()> {
        self.parse_mapped_text(mapped_text, |inner| {
            match inner.parse_word_parts(WordContext::HEREDOC, parts) {
                Err(kind @ ParseErrorKind::Syntax(_)) => {
                    let error = Some(ParseError { unparsed_from: (inner.origin)(0), kind });
                    let script = Box::new(Script { error, ..Script::default() });
                    parts.push(WordPart::Command { script, quoted: true, spelling: Box::default() });
                    Ok(())
                }
                result => result,
            }
        })
    }

    /// Parses the text after an opening backtick. A backslash before any byte of `escapable` is removed.
    pub fn parse_backticks(&mut self, escapable: &[u8]) -> ParseResult<Script> {
        let mut body = MappedText::default();
        while !self.eat("`") {
            if self.peek().ok_or(ParseErrorKind::Syntax("a backtick is not closed"))? == b'\\' {
                let start = self.position;
                let backslash = self.take(1);
                if !self.byte_at(self.position).is_some_and(|byte| escapable.contains(&byte)) {
                    body.push(start, backslash);
                }
            }
            body.push(self.position, self.take_character());
        }
        self.parse_mapped_text(&body, |inner| match inner.parse_script(usize::MAX) {
            Script { error: Some(ParseError { kind: kind @ ParseErrorKind::Limit(_), .. }), .. } => Err(kind),
            script => Ok(script),
        })
    }
}
