//! Everything that starts with `$`.

use std::mem;

use super::cursor::{ParseResult, Parser};
use super::word::{Quoting, WordContext, push_text};
use super::*;

const INDEX: WordContext =
    WordContext::from_terminators(b"]}", Quoting::Arithmetic).with_brackets(b'[', b']');
const PATTERN: WordContext = WordContext::from_terminators(b"}", Quoting::None);

impl Parser<'_> {
    #[inline(never)]
    pub fn parse_dollar(&mut self, quoting: Quoting, parts: &mut Vec<WordPart>) -> ParseResult<()> {
        let start = self.position;
        self.take(1);
        let quoted = quoting.is_quoted();
        let part = match self.peek() {
            Some(b'\'') if quoting.allows_quotes() => return self.parse_ansi_c_string(quoting, parts),
            Some(b'"') if quoting.allows_quotes() => {
                self.zsh_differs = true;
                return self.parse_double_quotes(parts);
            }
            Some(b'(') => match self.try_parse(Self::parse_double_parentheses)? {
                Some(expression) => WordPart::Arithmetic(expression),
                None => {
                    let script = Script { statements: self.parse_substitution()?, ..Script::default() };
                    WordPart::Command {
                        script: Box::new(script),
                        quoted,
                        spelling: self.get_substitution_spelling(start),
                    }
                }
            },
            Some(b'[') => WordPart::Arithmetic(self.parse_subscript()?.unwrap_or_default()),
            Some(b'{') => WordPart::Parameter {
                parameter: self.with_nesting(|parser| parser.parse_braced_parameter(quoting))?,
                quoted,
            },
            _ => {
                let name = self.parse_parameter_name();
                self.zsh_differs |= zsh::parameter_differs(&name, self.rest())
                    || (!quoted && zsh::braces_may_extend_name(self.rest()));
                if name.is_empty() {
                    push_text(parts, "$", quoted);
                    return Ok(());
                }
                WordPart::Parameter { parameter: Box::new(Parameter::from_name(name)), quoted }
            }
        };
        parts.push(part);
        Ok(())
    }

    fn parse_ansi_c_string(&mut self, quoting: Quoting, parts: &mut Vec<WordPart>) -> ParseResult<()> {
        self.take(1);
        let mut is_escaped = false;
        let length = self.rest().bytes().position(|byte| {
            let closes = byte == b'\'' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            closes
        });
        let start = self.position;
        let source = self.take(length.unwrap_or(self.rest().len()));
        self.expect("'", "a single quote is not closed")?;
        self.zsh_differs |= zsh::escapes_differ(source);
        self.dash_differs |= source.contains('\'');
        let decoded = decode_escapes(source);
        // Bash strings are NUL-terminated.
        let text = decoded.split('\0').next().unwrap_or_default();
        self.push_string_content(
            if quoting == Quoting::None { quoting } else { Quoting::Arithmetic },
            start,
            text,
            parts,
        )
    }

    /// Parses the `(…)` of a command or process substitution. Its newlines do not start the enclosing command's
    /// here-documents.
    pub fn parse_substitution(&mut self) -> ParseResult<StatementList> {
        self.eat("(");
        let outer = mem::take(&mut self.pending_heredocs);
        let was_in_substitution = mem::replace(&mut self.in_substitution, true);
        let list = self.with_nesting(Self::parse_list);
        self.in_substitution = was_in_substitution;
        let unread = mem::replace(&mut self.pending_heredocs, outer);
        self.zsh_differs |= !unread.is_empty();
        self.pending_heredocs.extend(unread);
        let list = list?;
        self.expect(")", "a substitution is not closed")?;
        Ok(list)
    }

    pub fn parse_double_parentheses(&mut self) -> ParseResult<Word> {
        self.expect("((", "expected `((`")?;
        let context = WordContext::from_terminators(b")", Quoting::Arithmetic).with_brackets(b'(', b')');
        let start = self.position;
        let expression = self.with_nesting(|parser| parser.parse_word_in(context))?;
        // Bash only counts parentheses here, so the `)` of a `case` pattern can turn the expression into a
        // command.
        self.zsh_differs |= self.text.get(start..self.position).is_some_and(|text| text.contains("esac"));
        self.expect("))", "`((` is not closed")?;
        Ok(expression)
    }

    pub fn parse_subscript(&mut self) -> ParseResult<Option<Word>> {
        if !self.eat("[") {
            return Ok(None);
        }
        let context = WordContext::from_terminators(b"]", Quoting::Arithmetic).with_brackets(b'[', b']');
        let index = self.with_nesting(|parser| parser.parse_word_in(context))?;
        self.expect("]", "`[` is not closed")?;
        Ok(Some(index))
    }

    /// Parses a name, one digit or one special character. Returns an empty string if there is none.
    fn parse_parameter_name(&mut self) -> String {
        match self.peek() {
            Some(b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'-') => self.take(1).into(),
            _ => self.take_name().into(),
        }
    }

    fn parse_braced_parameter(&mut self, quoting: Quoting) -> ParseResult<Box<Parameter>> {
        self.eat("{");
        let is_length = !self.peek_is("#}") && self.eat("#");
        let indirect = !self.peek_is("!}") && self.eat("!");
        let name = match self.peek() {
            Some(b'0'..=b'9') => self.take_while(|byte| byte.is_ascii_digit()).into(),
            Some(b'$') if ["$(", "${", "$[", "$'"].iter().any(|opening| self.peek_is(opening)) => {
                String::new()
            }
            _ => self.parse_parameter_name(),
        };
        let index = self.eat("[").then(|| self.parse_word_in(INDEX)).transpose()?;
        if index.is_some() {
            self.eat("]");
        }
        let operation = if self.peek_is("}") && !name.is_empty() {
            is_length.then_some(Operation::Length)
        } else if is_length || name.is_empty() {
            Some(self.parse_other_operation()?)
        } else {
            Some(self.parse_operation(quoting)?)
        };
        self.expect("}", "`${` is not closed")?;
        let parameter = Parameter { name, index, indirect, operation };
        self.zsh_differs |= zsh::braces_differ(&parameter);
        Ok(Box::new(parameter))
    }

    fn parse_operation(&mut self, quoting: Quoting) -> ParseResult<Operation> {
        let if_empty = self.eat(":");
        if let Some(kind) = self.parse_fallback() {
            let quoting = if quoting == Quoting::None { quoting } else { Quoting::Operand };
            let word = self.parse_word_in(WordContext::from_terminators(b"}", quoting))?;
            return Ok(Operation::Fallback { kind, if_empty, word });
        }
        if if_empty {
            let offset = self.parse_word_in(WordContext::from_terminators(b":}", Quoting::Arithmetic))?;
            let length = self
                .eat(":")
                .then(|| self.parse_word_in(WordContext::from_terminators(b"}", Quoting::Arithmetic)));
            return Ok(Operation::Slice { offset, length: length.transpose()? });
        }
        if let Some(operator) = ["#", "%"].into_iter().find(|operator| self.eat(operator)) {
            let longest = self.eat(operator);
            return Ok(Operation::Trim {
                suffix: operator == "%",
                longest,
                pattern: self.parse_word_in(PATTERN)?,
            });
        }
        if self.eat("/") { self.parse_replacement() } else { self.parse_other_operation() }
    }

    fn parse_fallback(&mut self) -> Option<Fallback> {
        let kind = match self.peek()? {
            b'-' => Fallback::Default,
            b'=' => Fallback::Assign,
            b'?' => Fallback::Error,
            b'+' => Fallback::Alternative,
            _ => return None,
        };
        self.take(1);
        Some(kind)
    }

    fn parse_replacement(&mut self) -> ParseResult<Operation> {
        let all = self.eat("/");
        let start = self.position;
        // In `${name///}` the third slash is the pattern.
        let mut parts = Vec::from_iter((all && self.eat("/")).then(|| WordPart::Bare("/".into())));
        self.parse_word_parts(WordContext::from_terminators(b"/}", Quoting::None), &mut parts)?;
        let pattern = Word { parts, span: self.get_span(start, self.position) };
        self.eat("/");
        Ok(Operation::Replace { all, pattern, replacement: self.parse_word_in(PATTERN)? })
    }

    fn parse_other_operation(&mut self) -> ParseResult<Operation> {
        self.parse_word_in(PATTERN).map(Operation::Other)
    }
}
