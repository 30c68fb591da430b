//! Lists, pipelines and simple commands.

use super::cursor::{ParseResult, Parser, ensure};
use super::word::WordContext;
use super::*;
use crate::util::limits::{Limit, MAX_TEXT_BYTES};

const CLOSING_KEYWORDS: [&str; 8] = ["}", "then", "elif", "else", "fi", "do", "done", "esac"];

impl Parser<'_> {
    /// Parses whole lines until the end of the text, an error, or at least `min_statement_count` statements.
    pub fn parse_script(&mut self, min_statement_count: usize) -> Script {
        let too_long = ParseError { unparsed_from: 0, kind: ParseErrorKind::Limit(Limit::Text) };
        let mut script =
            Script { error: (self.text.len() > MAX_TEXT_BYTES).then_some(too_long), ..Script::default() };
        while script.error.is_none() && script.statements.len() < min_statement_count && self.peek().is_some()
        {
            let (start, complete) = (self.position, script.statements.len());
            if let Err(kind) = self.parse_line(&mut script.statements) {
                script.statements.truncate(complete);
                script.error = Some(ParseError { unparsed_from: (self.origin)(start), kind });
            }
        }
        (script.zsh_differs, script.dash_differs) = (self.zsh_differs, self.dash_differs);
        script
    }

    /// Parses the unit that Bash reads before it executes: the statements up to a top-level newline.
    fn parse_line(&mut self, statements: &mut StatementList) -> ParseResult<()> {
        self.skip_blanks();
        while !self.eat_newline()? {
            if self.peek().is_none() {
                return self.read_heredocs();
            }
            ensure(self.parse_statement(statements)?, "unexpected text after a command")?;
        }
        Ok(())
    }

    /// Parses zero or more statements, up to a closing keyword or operator.
    pub fn parse_list(&mut self) -> ParseResult<StatementList> {
        let mut statements = StatementList::new();
        loop {
            self.skip_lines()?;
            if self.peek_is_list_end() || !self.parse_statement(&mut statements)? {
                return Ok(statements);
            }
        }
    }

    fn peek_is_list_end(&mut self) -> bool {
        matches!(self.peek(), None | Some(b')' | b';'))
            || CLOSING_KEYWORDS.iter().any(|keyword| self.peek_is_keyword(keyword))
    }

    /// Appends one statement to `statements`. Returns whether another statement may follow.
    pub fn parse_statement(&mut self, statements: &mut StatementList) -> ParseResult<bool> {
        let first = self.parse_pipeline()?;
        let mut rest = Vec::new();
        while let Some(connector) = self.parse_connector() {
            self.skip_lines()?;
            rest.push((connector, self.parse_pipeline()?));
        }
        let background = self.eat("&");
        self.zsh_differs |= background && self.peek_is("!");
        statements.push(Statement { first, rest, background });
        let separated = background || (!self.peek_is(";;") && !self.peek_is(";&") && self.eat(";"));
        self.skip_blanks();
        Ok(separated || matches!(self.peek(), None | Some(b'\n')))
    }

    fn parse_connector(&mut self) -> Option<Connector> {
        if self.eat("&&") { Some(Connector::And) } else { self.eat("||").then_some(Connector::Or) }
    }

    fn parse_pipeline(&mut self) -> ParseResult<Pipeline> {
        let start = self.position;
        let negated = self.parse_pipeline_prefix()?;
        if self.position > start && matches!(self.peek(), None | Some(b'\n' | b';')) {
            let kind = CommandKind::Simple { assignments: Vec::new(), words: Vec::new() };
            let empty_command =
                Command { kind, redirects: Vec::new(), span: self.get_span(start, self.position) };
            return Ok(Pipeline { negated, commands: vec![empty_command] });
        }
        let mut commands = vec![self.parse_command()?];
        while !self.peek_is("||") && self.eat("|") {
            if let (true, Some(command)) = (self.eat("&"), commands.last_mut()) {
                let output = Word {
                    parts: vec![WordPart::Bare("1".into())],
                    span: self.get_span(self.position, self.position),
                };
                let kind = RedirectKind::Duplicate(output);
                command.redirects.push(Redirect { descriptor: Descriptor::Number(2), kind });
            }
            self.skip_lines()?;
            commands.push(self.parse_command()?);
        }
        self.zsh_differs |= zsh::pipeline_differs(&commands);
        Ok(Pipeline { negated, commands })
    }

    /// Consumes any `!` and `time` keywords. Returns whether the pipeline is negated.
    fn parse_pipeline_prefix(&mut self) -> ParseResult<bool> {
        let mut negated = false;
        loop {
            if self.eat_keyword("!") {
                negated = !negated;
            } else if self.try_parse(Self::parse_time_keyword)?.is_none() {
                return Ok(negated);
            }
        }
    }

    /// Consumes `time` and `-p`. Fails on any other flag, so that `time` is parsed as the program that `sh`
    /// would run.
    fn parse_time_keyword(&mut self) -> ParseResult<()> {
        ensure(self.eat_keyword("time"), "expected `time`")?;
        self.eat_keyword("-p");
        ensure(self.eat_keyword("--") || !self.peek_is("-"), "not a flag of `time`")
    }

    /// Parses one command and skips the blanks after it.
    pub fn parse_command(&mut self) -> ParseResult<Command> {
        if let Some(command) = self.parse_compound_command()? {
            return Ok(command);
        }
        let start = self.position;
        if self.eat_keyword("function") {
            let name = self.parse_word_source()?;
            self.try_parse(Self::parse_empty_parentheses)?;
            self.parse_function_body(start, name)
        } else if self.eat_keyword("coproc") {
            self.with_nesting(|parser| parser.parse_coprocess(start))
        } else {
            let is_reserved =
                self.peek_is_list_end() || ["!", "in", "]]"].iter().any(|word| self.peek_is_keyword(word));
            ensure(!is_reserved, "expected a command")?;
            self.parse_simple_command()
        }
    }

    fn parse_empty_parentheses(&mut self) -> ParseResult<()> {
        self.expect("(", "expected `(`")?;
        self.skip_blanks();
        self.expect(")", "unexpected `(`")
    }

    fn parse_simple_command(&mut self) -> ParseResult<Command> {
        let (start, mut end) = (self.position, self.position);
        let (mut prefix, mut words, mut declared) = (Vec::new(), Vec::<Word>::new(), Vec::new());
        let mut redirects = Vec::new();
        loop {
            if let Some(redirect) = self.parse_redirect()? {
                redirects.push(redirect);
            } else if self.is_boundary(self.position) {
                break;
            } else if let Some(program) = words.first() {
                match if is_declaration_builtin(program) {
                    self.try_parse(Self::parse_declared_assignment)?
                } else {
                    None
                } {
                    Some(assignment) => declared.push(assignment),
                    None => words.push(self.parse_argument(program)?),
                }
            } else if let Some(assignment) = self.parse_assignment()? {
                prefix.push(assignment);
            } else {
                words.push(self.parse_program_word()?);
            }
            end = self.position;
            self.skip_blanks();
        }
        ensure(end > start, "expected a command")?;
        if words.len() == 1 && prefix.is_empty() && redirects.is_empty() && self.peek_is("(") {
            let name = self.get_source_since(start).trim_end().to_owned();
            self.parse_empty_parentheses()?;
            return self.parse_function_body(start, name);
        }
        self.zsh_differs |= zsh::words_differ(&words)
            || (words.is_empty()
                && prefix.is_empty()
                && !self.peek_is(")")
                && zsh::runs_null_command(&redirects));
        let kind = if words.first().is_some_and(is_declaration_builtin) {
            CommandKind::Declaration { prefix, words, assignments: declared }
        } else {
            CommandKind::Simple { assignments: prefix, words }
        };
        Ok(Command { kind, redirects, span: self.get_span(start, end) })
    }

    /// Parses a command's first word. Where an assignment is possible, `name[…]` is one word whatever the
    /// brackets contain.
    fn parse_program_word(&mut self) -> ParseResult<Word> {
        let start = self.position;
        let is_subscripted = !self.take_name().is_empty() && self.peek_is("[");
        self.position = start;
        self.parse_word_in(if is_subscripted { WordContext::SUBSCRIPTED } else { WordContext::WORD })
    }

    fn parse_argument(&mut self, program: &Word) -> ParseResult<Word> {
        let start = self.position;
        let takes_arrays = matches!(program.as_bare_text(), Some("eval" | "let" | "alias"));
        let is_array =
            takes_arrays && !self.take_name().is_empty() && (self.peek_is("=(") || self.peek_is("+=("));
        self.position = start;
        self.parse_word_in(if is_array { WordContext::REGEX } else { WordContext::WORD })
    }

    /// Parses an assignment argument of a declaration. Fails on braces, as in `export a={b,c}`, which Bash
    /// expands as a normal word.
    fn parse_declared_assignment(&mut self) -> ParseResult<Assignment> {
        let has_braces = |part: &WordPart| matches!(part, WordPart::Bare(text) if text.contains('{'));
        let is_assignment = |assignment: &Assignment| match &assignment.value {
            AssignedValue::Scalar(word) => !word.parts.iter().any(has_braces),
            AssignedValue::Array(_) => true,
        };
        self.parse_assignment()?.filter(is_assignment).ok_or(ParseErrorKind::Syntax("expected an assignment"))
    }

    fn parse_assignment(&mut self) -> ParseResult<Option<Assignment>> {
        let Some((name, index, appends)) = self.try_parse(Self::parse_assignment_target)? else {
            return Ok(None);
        };
        self.zsh_differs |= index.is_some() || zsh::is_special_variable(&name);
        let value = if self.eat("(") {
            self.parse_array()?
        } else {
            AssignedValue::Scalar(self.parse_word_in(WordContext::WORD)?)
        };
        Ok(Some(Assignment { name, index, appends, value }))
    }

    fn parse_assignment_target(&mut self) -> ParseResult<(String, Option<Word>, bool)> {
        let name = self.take_name();
        ensure(!name.is_empty(), "expected a name")?;
        let index = self.parse_subscript()?;
        let appends = self.eat("+");
        self.expect("=", "expected `=`")?;
        Ok((name.into_owned(), index, appends))
    }

    #[inline(never)]
    fn parse_array(&mut self) -> ParseResult<AssignedValue> {
        let start = self.position;
        let mut elements = Vec::new();
        self.skip_lines()?;
        while !self.eat(")") {
            let is_keyed = self.peek_is("[");
            elements.push(if is_keyed {
                self.parse_word_in(WordContext::SUBSCRIPTED)?
            } else {
                self.parse_word()?
            });
            self.skip_lines()?;
        }
        if self.is_boundary(self.position) {
            return Ok(AssignedValue::Array(elements));
        }
        // With text after the parenthesis, as in `a=(b)c`, Bash treats the whole value as one string.
        let mut parts = vec![WordPart::Quoted("(".into())];
        for (position, element) in elements.into_iter().enumerate() {
            parts.extend(
                (position > 0).then(|| WordPart::Quoted(" ".into())).into_iter().chain(element.parts),
            );
        }
        parts.push(WordPart::Quoted(")".into()));
        self.parse_word_parts(WordContext::WORD, &mut parts)?;
        self.zsh_differs = true;
        Ok(AssignedValue::Scalar(Word { parts, span: self.get_span(start, self.position) }))
    }
}

fn is_declaration_builtin(program: &Word) -> bool {
    matches!(program.as_bare_text(), Some("export" | "declare" | "typeset" | "local" | "readonly"))
}
