//! Redirects and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::cursor::{ParseResult, Parser};
use super::mapped_text::MappedText;
use super::*;

pub struct PendingHeredoc {
    delimiter: String,
    strips_tabs: bool,
    expands: bool,
    body: Rc<OnceCell<Word>>,
}

impl Parser<'_> {
    pub fn parse_redirect(&mut self) -> ParseResult<Option<Redirect>> {
        let start = self.position;
        if !matches!(self.peek(), Some(b'<' | b'>' | b'&' | b'{' | b'0'..=b'9')) {
            self.position = start;
            return Ok(None);
        }
        let named = self.parse_descriptor();
        let default = match self.peek() {
            Some(b'<') if self.is_boundary(self.position) => Descriptor::Number(0),
            Some(b'>') if self.is_boundary(self.position) => Descriptor::Number(1),
            Some(b'&') if named.is_none() && self.peek_is("&>") && self.eat("&") => {
                Descriptor::OutputAndError
            }
            _ => {
                self.position = start;
                return Ok(None);
            }
        };
        self.zsh_differs |= zsh::redirect_differs(named.as_ref(), self.rest());
        let redirect = Redirect { descriptor: named.unwrap_or(default), kind: self.parse_redirect_kind()? };
        // dash ends the command at the `&`, so a word after `&>file` starts another.
        let next = self.position + self.rest().bytes().take_while(|byte| b" \t".contains(byte)).count();
        self.dash_differs |= redirect.descriptor == Descriptor::OutputAndError && !self.is_boundary(next);
        Ok(Some(redirect))
    }

    /// Parses the `2` or `{name}` that can precede a redirect operator.
    fn parse_descriptor(&mut self) -> Option<Descriptor> {
        let start = self.position;
        let descriptor = if self.eat("{") {
            let name = self.take_name();
            (!name.is_empty() && self.eat("}")).then(|| Descriptor::Variable(name.into_owned()))
        } else {
            let number = self.take_while(|byte| byte.is_ascii_digit()).parse::<i32>().ok();
            number.map(|number| Descriptor::Number(number.unsigned_abs()))
        };
        if descriptor.is_none() {
            self.position = start;
        }
        descriptor
    }

    fn parse_redirect_kind(&mut self) -> ParseResult<RedirectKind> {
        let kind = if self.eat("<<<") {
            RedirectKind::HereString
        } else if self.eat("<<") {
            return self.parse_heredoc_operator();
        } else if self.eat("<&") || self.eat(">&") {
            return self.parse_duplicate_target().map(RedirectKind::Duplicate);
        } else if self.eat("<>") {
            RedirectKind::ReadWrite
        } else if self.eat("<") {
            RedirectKind::Read
        } else if self.eat(">>") {
            RedirectKind::Append
        } else {
            let _ = self.eat(">|") || self.eat(">");
            RedirectKind::Write
        };
        self.skip_blanks();
        self.parse_word().map(kind)
    }

    /// Parses the word after `>&` or `<&`. A `-` ends the word immediately: `>&-rm` closes stdout and runs
    /// `rm`.
    fn parse_duplicate_target(&mut self) -> ParseResult<Word> {
        self.skip_blanks();
        let start = self.position;
        if !self.eat("-") {
            return self.parse_word();
        }
        self.zsh_differs |= !self.is_boundary(self.position);
        Ok(Word { parts: vec![WordPart::Bare("-".into())], span: self.get_span(start, self.position) })
    }

    fn parse_heredoc_operator(&mut self) -> ParseResult<RedirectKind> {
        let strips_tabs = self.eat("-");
        self.skip_blanks();
        let start = self.position;
        let word = self.parse_word()?;
        let source = self.get_source_since(start);
        let expands = !source.contains(['\'', '"', '\\']);
        // A delimiter loses its quotes, but `$name` in it stays as written.
        let delimiter = word.parts.iter().map(WordPart::text).collect::<Option<String>>();
        let delimiter = delimiter.or_else(|| Some(shlex::split(&source)?.join(" "))).unwrap_or(source.into());
        let body = Rc::new(OnceCell::new());
        self.pending_heredocs.push(PendingHeredoc {
            delimiter,
            strips_tabs,
            expands,
            body: Rc::clone(&body),
        });
        Ok(RedirectKind::HereDocument(body))
    }

    pub fn read_heredocs(&mut self) -> ParseResult<()> {
        for heredoc in std::mem::take(&mut self.pending_heredocs) {
            let start = self.position;
            let (body, end) = self.read_heredoc_body(&heredoc);
            let mut parts = Vec::new();
            if heredoc.expands {
                self.parse_deferred_expansions(&body, &mut parts)?;
            } else {
                parts.push(WordPart::Quoted(body.text));
            }
            heredoc.body.get_or_init(|| Word { parts, span: self.get_span(start, end) });
        }
        Ok(())
    }

    /// Returns the lines up to the delimiter or the end of the text, and their end offset.
    #[inline(never)]
    fn read_heredoc_body(&mut self, heredoc: &PendingHeredoc) -> (MappedText, usize) {
        let mut body = MappedText::default();
        while !self.rest().is_empty() {
            let (start, length) = (self.position, body.text.len());
            self.read_heredoc_line(heredoc, &mut body);
            let line = body.text.get(length..).unwrap_or_default();
            let Some(after) = line.strip_prefix(&heredoc.delimiter) else { continue };
            if !matches!(after, "" | "\n") {
                if !(self.in_substitution && after.contains(')')) {
                    continue;
                }
                // Bash lets `EOF)` close both the here-document and the substitution around it.
                self.position = body.get_source_position(length + heredoc.delimiter.len());
                self.zsh_differs = true;
            }
            body.truncate(length);
            return (body, start);
        }
        (body, self.position)
    }

    /// Appends one logical line to `body`. If `heredoc` expands, an unescaped trailing backslash joins the next
    /// line.
    fn read_heredoc_line(&mut self, heredoc: &PendingHeredoc, body: &mut MappedText) {
        let length = body.text.len();
        loop {
            if heredoc.strips_tabs && body.text.len() == length {
                self.position += self.rest().bytes().take_while(|&byte| byte == b'\t').count();
            }
            let start = self.position;
            let line = self.take(self.get_line_length() + 1);
            let has_unescaped_continuation =
                |joined: &&str| joined.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0;
            match line
                .strip_suffix("\\\n")
                .filter(|joined| heredoc.expands && has_unescaped_continuation(joined))
            {
                Some(joined) => body.push(start, joined),
                None => return body.push(start, line),
            }
        }
    }
}
