//! Compound commands, function definitions and coprocesses.

use std::rc::Rc;

use super::cursor::{ParseResult, Parser, ensure};
use super::word::WordContext;
use super::*;
use crate::model::span::Span;

impl Parser<'_> {
    /// Parses a compound command and its redirects, if one starts at the current position.
    pub fn parse_compound_command(&mut self) -> ParseResult<Option<Command>> {
        let start = self.position;
        let parse = match self.peek() {
            Some(b'(') => Self::parse_subshell_or_arithmetic,
            _ if self.eat_keyword("{") => |parser: &mut Self| parser.parse_body("}").map(CommandKind::Group),
            _ if self.eat_keyword("[[") => Self::parse_test,
            _ if self.eat_keyword("if") => Self::parse_if,
            _ if self.eat_keyword("while") => |parser: &mut Self| parser.parse_while_loop(false),
            _ if self.eat_keyword("until") => |parser: &mut Self| parser.parse_while_loop(true),
            _ if self.eat_keyword("for") => |parser: &mut Self| parser.parse_for_loop(false),
            _ if self.eat_keyword("select") => |parser: &mut Self| parser.parse_for_loop(true),
            _ if self.eat_keyword("case") => Self::parse_case,
            _ => return Ok(None),
        };
        let kind = self.with_nesting(parse)?;
        let (mut end, mut redirects) = (self.position, Vec::new());
        self.skip_blanks();
        while let Some(redirect) = self.parse_redirect()? {
            redirects.push(redirect);
            end = self.position;
            self.skip_blanks();
        }
        Ok(Some(Command { kind, redirects, span: self.get_span(start, end) }))
    }

    pub fn parse_function_body(&mut self, start: usize, name: String) -> ParseResult<Command> {
        self.skip_lines()?;
        let body =
            self.parse_compound_command()?.ok_or(ParseErrorKind::Syntax("expected a function body"))?;
        let span = Span { start: (self.origin)(start), end: body.span.end };
        Ok(Command { kind: CommandKind::Function { name, body: Rc::new(body) }, redirects: Vec::new(), span })
    }

    #[inline(never)]
    pub fn parse_coprocess(&mut self, start: usize) -> ParseResult<Command> {
        self.zsh_differs = true;
        let unnamed = self.position;
        // The first word is a name only if a compound command follows it.
        let command = match self.parse_compound_command()? {
            Some(command) => command,
            None => {
                self.take_name();
                let is_name = self.is_boundary(self.position);
                self.skip_blanks();
                match if is_name { self.parse_compound_command()? } else { None } {
                    Some(command) => command,
                    None => {
                        self.position = unnamed;
                        self.parse_command()?
                    }
                }
            }
        };
        let span = Span { start: (self.origin)(start), end: command.span.end };
        Ok(Command { kind: CommandKind::Coprocess(Box::new(command)), redirects: Vec::new(), span })
    }

    fn parse_nonempty_list(&mut self) -> ParseResult<StatementList> {
        let list = self.parse_list()?;
        ensure(!list.is_empty(), "expected a command")?;
        Ok(list)
    }

    fn expect_keyword(&mut self, keyword: &str) -> ParseResult<()> {
        ensure(self.peek_is_keyword(keyword) && self.eat(keyword), "a compound command is not closed")
    }

    fn parse_body(&mut self, closing_keyword: &str) -> ParseResult<StatementList> {
        let list = self.parse_nonempty_list()?;
        self.expect_keyword(closing_keyword)?;
        Ok(list)
    }

    fn parse_subshell_or_arithmetic(&mut self) -> ParseResult<CommandKind> {
        if let Some(expression) = self.try_parse(Self::parse_double_parentheses)? {
            self.dash_differs = true;
            return Ok(CommandKind::Arithmetic(expression));
        }
        self.eat("(");
        let list = self.parse_nonempty_list()?;
        self.expect(")", "`(` is not closed")?;
        Ok(CommandKind::Subshell(list))
    }

    fn parse_if(&mut self) -> ParseResult<CommandKind> {
        let mut branches = vec![(self.parse_body("then")?, self.parse_nonempty_list()?)];
        while self.eat_keyword("elif") {
            branches.push((self.parse_body("then")?, self.parse_nonempty_list()?));
        }
        let otherwise =
            if self.eat_keyword("else") { self.parse_nonempty_list()? } else { StatementList::new() };
        self.expect_keyword("fi")?;
        Ok(CommandKind::If { branches, otherwise })
    }

    fn parse_while_loop(&mut self, until: bool) -> ParseResult<CommandKind> {
        Ok(CommandKind::Loop { until, condition: self.parse_body("do")?, body: self.parse_body("done")? })
    }

    fn parse_for_loop(&mut self, selects: bool) -> ParseResult<CommandKind> {
        if self.peek_is("((") {
            let header = self.parse_double_parentheses()?;
            let command =
                Command { span: header.span, kind: CommandKind::Arithmetic(header), redirects: Vec::new() };
            let first = Pipeline { negated: false, commands: vec![command] };
            let condition = vec![Statement { first, rest: Vec::new(), background: false }];
            return Ok(CommandKind::Loop { until: false, condition, body: self.parse_for_body()? });
        }
        let name = self.parse_word_source()?;
        self.zsh_differs |= zsh::is_special_variable(&name);
        self.skip_lines()?;
        let mut words = Vec::new();
        if self.eat_keyword("in") {
            while !self.is_boundary(self.position) {
                words.push(self.parse_word()?);
                self.skip_blanks();
            }
        } else {
            let parts =
                vec![WordPart::Parameter { parameter: Parameter::from_name("@").into(), quoted: true }];
            words.push(Word { parts, span: self.get_span(self.position, self.position) });
        }
        self.zsh_differs |= zsh::words_differ(&words);
        Ok(CommandKind::For { name, words, body: self.parse_for_body()?, selects })
    }

    fn parse_for_body(&mut self) -> ParseResult<StatementList> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        if self.eat_keyword("{") {
            return self.parse_body("}");
        }
        self.expect_keyword("do")?;
        self.parse_body("done")
    }

    fn parse_case(&mut self) -> ParseResult<CommandKind> {
        let subject = self.parse_word()?;
        self.skip_lines()?;
        self.expect_keyword("in")?;
        self.skip_lines()?;
        let mut arms = Vec::new();
        while !self.peek_is_keyword("esac") {
            let (patterns, body) = (self.parse_case_patterns()?, self.parse_list()?);
            let falls_through = self.eat(";;&") || self.eat(";&");
            ensure(falls_through || self.eat(";;") || self.peek_is_keyword("esac"), "`case` is not closed")?;
            arms.push(CaseArm { patterns, body, falls_through });
            self.skip_lines()?;
        }
        self.expect_keyword("esac")?;
        Ok(CommandKind::Case { subject, arms })
    }

    fn parse_case_patterns(&mut self) -> ParseResult<Vec<Word>> {
        self.eat("(");
        let mut patterns = Vec::new();
        while patterns.is_empty() || self.eat("|") {
            self.skip_blanks();
            patterns.push(self.parse_word()?);
            self.skip_blanks();
        }
        self.expect(")", "expected `)` after a pattern")?;
        Ok(patterns)
    }

    fn parse_test(&mut self) -> ParseResult<CommandKind> {
        let mut words = Vec::<Word>::new();
        self.skip_lines()?;
        while !self.peek_is_keyword("]]") {
            let start = self.position;
            let word = if words.last().and_then(Word::as_bare_text) == Some("=~") {
                self.dash_differs = true;
                self.parse_word_in(WordContext::REGEX)?
            } else if !self.is_boundary(start) {
                self.parse_word()?
            } else {
                let operator =
                    ["&&", "||", "(", ")", "<", ">"].into_iter().find(|operator| self.eat(operator));
                let operator = operator.ok_or(ParseErrorKind::Syntax("`[[` is not closed"))?;
                self.dash_differs = true;
                Word {
                    parts: vec![WordPart::Bare(operator.into())],
                    span: self.get_span(start, self.position),
                }
            };
            words.push(word);
            self.skip_lines()?;
        }
        ensure(!words.is_empty(), "expected a condition")?;
        self.expect_keyword("]]")?;
        Ok(CommandKind::Test(words))
    }
}
