//! Finds the commands in text that Bash rejects. The agent's shell may be zsh, which accepts more syntax.

use super::cursor::{ParseResult, Parser};
use super::*;

/// Keywords that can directly precede a command.
const LEADING_KEYWORDS: [&str; 10] =
    ["{", "}", "if", "then", "elif", "else", "while", "until", "do", "always"];

impl Parser<'_> {
    /// Returns each command from the current position on that parses by itself, up to any unclosed quote.
    pub fn recover_commands(&mut self) -> Script {
        self.accepts_glob_qualifiers = true;
        let mut statements = StatementList::new();
        let error = match self.add_recovered_statements(&mut statements) {
            Err(kind @ ParseErrorKind::Limit(_)) => Some(ParseError { unparsed_from: self.position, kind }),
            _ => None,
        };
        Script { statements, error, ..Script::default() }
    }

    fn add_recovered_statements(&mut self, statements: &mut StatementList) -> ParseResult<()> {
        loop {
            self.skip_lines()?;
            if self.peek().is_none() {
                return Ok(());
            }
            if self.try_parse(|parser| parser.parse_statement(statements))?.is_some()
                || LEADING_KEYWORDS.iter().any(|keyword| self.eat_keyword(keyword))
            {
                continue;
            }
            // A failed `a && b` may have a valid `a`.
            if let Some(command) = self.try_parse(Self::parse_command)? {
                let first = Pipeline { negated: false, commands: vec![command] };
                statements.push(Statement { first, rest: Vec::new(), background: false });
                continue;
            }
            // Arguments are never taken for commands: everything up to the next operator is skipped.
            while !self.is_boundary(self.position) {
                self.parse_word()?;
                self.skip_blanks();
            }
            if self.peek() != Some(b'\n') {
                self.take_character();
            }
        }
    }
}
