//! Splits a script into statements and client commands, as the dialect's own client does.

use std::collections::BTreeSet;

use super::classifier::Classifier;
use super::client::{self, BufferAction, ClientCommand};
use super::lexer::Lexer;
use super::token::{Token, TokenKind, TokenSlice};
use super::{change, recovery};
use crate::model::span::Span;
use crate::model::sql::{Dialect, Statement, StatementForm, StatementKind};
use crate::model::value::could_hold_syntax;
use crate::util::limits::{MAX_SQL_STATEMENT_TOKENS, MAX_SQL_STATEMENTS};

/// The number of statements that are listed before duplicates are omitted.
const DEDUP_THRESHOLD: usize = 1000;
/// An `INSERT` is classified by its start, so only this many of its tokens are stored.
const MAX_INSERT_TOKENS: usize = 4096;

/// The summary, kind, tables and databases of a statement. Statements with equal keys are duplicates.
type StatementKey = (String, StatementKind, Vec<String>, Vec<String>);

/// The result of parsing a text in one dialect.
#[derive(Default)]
pub struct ParsedScript {
    pub statements: Vec<Statement>,
    /// The index of the first statement that the server is certain to reject.
    pub first_invalid: Option<usize>,
}

/// Parses `text` with the lexical rules and the keywords of `classifier`.
pub fn parse_script(text: &str, classifier: Classifier) -> ParsedScript {
    let mut parser = ScriptParser {
        text,
        lexer: Lexer::new(text, classifier.syntax),
        classifier,
        pending: Vec::new(),
        open_blocks: 0,
        delimiter: None,
        classified_end: 0,
        temporary_tables: BTreeSet::new(),
        listed_keys: BTreeSet::new(),
        parsed: ParsedScript::default(),
    };
    while parser.parse_next_token().is_some() {
        if let Some(exceeded) = parser.check_limits() {
            parser.parsed.statements.push(exceeded);
            return parser.parsed;
        }
    }
    parser.end_statement();
    if let Some(offset) = parser.lexer.divergence_offset {
        recovery::add_hidden_destructions(text, offset, parser.classifier, &mut parser.parsed.statements);
    }
    parser.parsed
}

struct ScriptParser<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    classifier: Classifier<'a>,
    /// The tokens of the current, unfinished statement.
    pending: Vec<Token<'a>>,
    /// The number of unclosed `BEGIN` and `CASE` blocks in a routine's body.
    open_blocks: usize,
    /// The statement terminator that mysql's `DELIMITER` has set, unless it is the semicolon.
    delimiter: Option<&'a str>,
    classified_end: usize,
    temporary_tables: BTreeSet<String>,
    /// The keys of the statements listed since the last destruction or client command that is not a read.
    listed_keys: BTreeSet<StatementKey>,
    parsed: ParsedScript,
}

impl<'a> ScriptParser<'a> {
    fn parse_next_token(&mut self) -> Option<()> {
        self.lexer.is_between_statements = self.pending.is_empty();
        let mut token = self.lexer.next()?;
        if let Some(delimiter) = self.delimiter
            && let Some(offset) = self.find_delimiter_offset(&token, delimiter)
        {
            token.text = token.text.get(..offset)?;
            self.pending.extend((offset > 0).then_some(token));
            self.lexer.seek(token.start + offset + delimiter.len());
            self.end_statement();
        } else if token.text == ";" && !self.is_in_body() {
            self.end_statement();
        } else if let Some(command) = self.parse_client_command(&token) {
            self.apply_client_command(command, token.start);
        } else {
            self.track_block_depth(&token);
            if self.is_long_insert() {
                self.pending.pop();
            }
            self.pending.push(token);
        }
        Some(())
    }

    /// Whether further tokens can be discarded. Without a dialect all are kept, since unbalanced parentheses
    /// rule out a dialect.
    fn is_long_insert(&self) -> bool {
        self.pending.len() >= MAX_INSERT_TOKENS
            && self.classifier.dialect.is_some()
            && self.pending.has_keyword_at(0, &["insert", "replace"])
    }

    fn check_limits(&self) -> Option<Statement> {
        if self.pending.len() > MAX_SQL_STATEMENT_TOKENS {
            return Some(Statement::from_exceeded_limit(MAX_SQL_STATEMENT_TOKENS, "tokens in one statement"));
        }
        (self.parsed.statements.len() > MAX_SQL_STATEMENTS)
            .then(|| Statement::from_exceeded_limit(MAX_SQL_STATEMENTS, "distinct statements"))
    }

    /// A delimiter can start inside a word, as in `END$$`.
    fn find_delimiter_offset(&self, token: &Token, delimiter: &str) -> Option<usize> {
        let is_quoted = matches!(token.kind, TokenKind::String | TokenKind::QuotedName);
        let searched = if is_quoted { 1 } else { token.text.len() };
        (0..searched).find(|offset| {
            self.text.get(token.start + offset..).is_some_and(|rest| rest.starts_with(delimiter))
        })
    }

    fn is_routine(&self) -> bool {
        let heading = self.pending.head(12);
        let object =
            heading.find_keyword(&["function", "procedure", "trigger", "event", "table", "view", "index"]);
        heading.starts_with_keywords(&["create"])
            && object.is_some_and(|index| !heading.has_keyword_at(index, &["table", "view", "index"]))
    }

    /// The mysql client ends a statement at any semicolon, until it is given another delimiter.
    fn is_in_body(&self) -> bool {
        self.open_blocks > 0 && (self.classifier.syntax != Dialect::MySql || self.delimiter.is_some())
    }

    fn track_block_depth(&mut self, token: &Token) {
        let syntax = self.classifier.syntax;
        if self.open_blocks == 0 {
            let opening = if syntax == Dialect::Postgres { "atomic" } else { "begin" };
            self.open_blocks = usize::from(token.is(opening) && self.is_routine());
        } else if syntax != Dialect::MySql {
            self.open_blocks =
                self.open_blocks + usize::from(token.is("case")) - usize::from(token.is("end"));
        }
    }

    fn parse_client_command(&self, token: &Token) -> Option<ClientCommand<'a>> {
        let is_first = self.pending.is_empty();
        if !is_first && !matches!(token.text, "\\" | "/" | "go" | "GO" | "Go" | "gO") {
            return None;
        }
        let (before, rest) = self.text.split_at_checked(token.start)?;
        match self.classifier.syntax {
            Dialect::Postgres => client::psql::parse_command(rest, self.classifier),
            Dialect::MySql => client::mysql::parse_command(rest, is_first, self.delimiter.unwrap_or(";")),
            Dialect::Sqlite => client::sqlite::parse_command(before, rest, is_first),
        }
    }

    #[inline(never)]
    fn apply_client_command(&mut self, command: ClientCommand<'a>, start: usize) {
        let span = Span { start, end: start + command.length };
        let mut generated = None;
        // The command's first token was lexed by SQL rules, which do not apply inside a client command.
        self.lexer.seek(start);
        match command.action {
            BufferAction::Continue | BufferAction::CopyData if !self.pending.is_empty() => {}
            BufferAction::Continue | BufferAction::CopyData | BufferAction::Send => self.end_statement(),
            BufferAction::SendAndRunResult => {
                let mut statement = self.classifier.classify_dynamic_sql(&self.pending, "\\gexec");
                if statement.kind == StatementKind::Unknown {
                    statement.form = StatementForm::BackslashCommand;
                }
                generated = Some(statement);
                self.end_statement();
            }
            BufferAction::SetDelimiter(delimiter) => {
                self.end_statement();
                self.delimiter = Some(delimiter).filter(|&new| new != ";");
            }
        }
        self.lexer.seek(span.end);
        let has_placeholders = could_hold_syntax(span.of(self.text));
        let mut statements = command.statements;
        statements.extend(generated);
        if has_placeholders && statements.iter().all(|statement| statement.kind.is_read()) {
            statements = vec![Statement::new(StatementKind::Unknown, "a client command")];
        }
        if self.may_diverge_after(&statements, span) {
            self.lexer.divergence_offset.get_or_insert(start);
        }
        if !statements.iter().all(|statement| statement.kind.is_read()) {
            self.listed_keys.clear();
        }
        // Temporary tables do not follow the client to another database.
        if statements.iter().any(|statement| matches!(statement.kind, StatementKind::Connect { .. })) {
            self.temporary_tables.clear();
        }
        self.parsed
            .statements
            .extend(statements.into_iter().map(|statement| Statement { span, ..statement }));
        if self.pending.is_empty() {
            self.classified_end = span.end;
        }
        if command.action == BufferAction::CopyData {
            self.skip_copy_data();
        }
    }

    /// A client may discard the rest of the line after an invalid command, with any quote that opens there.
    fn may_diverge_after(&self, statements: &[Statement], command: Span) -> bool {
        let ends_line = self.lexer.rest().trim_start_matches([' ', '\t', '\r']).starts_with('\n');
        statements.iter().any(Statement::is_unknown_backslash_command)
            && (!ends_line || command.of(self.text).contains(['\'', '"', '`']))
    }

    fn end_statement(&mut self) {
        let statement_range = Span { start: self.classified_end, end: self.lexer.position() };
        self.classified_end = statement_range.end;
        self.open_blocks = 0;
        let lex_errors = self.lexer.take_errors();
        let is_hidden = lex_errors.unterminated || could_hold_syntax(statement_range.of(self.text));
        let mut statement = match (self.pending.first(), self.pending.last()) {
            (Some(first), Some(last)) => Statement {
                span: Span { start: first.start, end: last.span().end },
                ..self.classifier.classify_statement(&self.pending)
            },
            _ if is_hidden => Statement {
                span: statement_range,
                ..Statement::new(StatementKind::Unknown, "unreadable SQL")
            },
            _ => return,
        };
        let is_invalid = lex_errors.unterminated || self.is_invalid();
        if is_invalid {
            self.parsed.first_invalid.get_or_insert(self.parsed.statements.len());
        }
        if statement.kind.get_severity() < StatementKind::Unknown.get_severity()
            && (is_invalid || is_hidden || lex_errors.ambiguous)
        {
            statement.kind = StatementKind::Unknown;
        }
        self.downgrade_temporary_table_changes(&mut statement);
        statement.databases =
            change::get_changed_databases(&self.pending, &statement.tables, self.classifier.syntax);
        self.push_unless_repeated(statement);
        if self.pending.starts_with_keywords(&["copy"]) && self.pending.has_phrase(&["from", "stdin"]) {
            self.skip_copy_data();
        }
        self.pending.clear();
    }

    /// Appends `statement`, unless it is a duplicate past `DEDUP_THRESHOLD`. Dumps repeat one statement, and
    /// duplicates cannot change a verdict.
    fn push_unless_repeated(&mut self, mut statement: Statement) {
        if !statement.kind.is_read()
            && !matches!(statement.kind, StatementKind::Write | StatementKind::Unknown)
        {
            self.listed_keys.clear();
        } else if self.parsed.statements.len() >= DEDUP_THRESHOLD {
            let key = (statement.summary, statement.kind, statement.tables, statement.databases);
            if self.listed_keys.contains(&key) {
                return;
            }
            (statement.summary, statement.kind, statement.tables, statement.databases) = key.clone();
            self.listed_keys.insert(key);
        }
        self.parsed.statements.push(statement);
    }

    /// Skips the data of a `COPY`, which starts on the next line, if the rest of the current line is blank.
    fn skip_copy_data(&mut self) {
        if self.lexer.rest().trim_start_matches([' ', '\t', '\r']).starts_with('\n') {
            self.lexer.skip_copy_data();
        }
    }

    fn is_invalid(&self) -> bool {
        let tokens = self.pending.as_slice();
        let depth = tokens.iter().try_fold(0_usize, |depth, token| match token.text {
            "(" => Some(depth + 1),
            ")" => depth.checked_sub(1),
            _ => Some(depth),
        });
        let has_foreign_quotes = match self.classifier.syntax {
            Dialect::Postgres => tokens.iter().any(|token| token.text == "`"),
            _ => {
                tokens.has_keyword_at(0, &["create", "do"])
                    && tokens.iter().any(|token| token.text.starts_with('$'))
            }
        };
        let starts_badly =
            tokens.first().is_some_and(|first| first.kind == TokenKind::Symbol && first.text != "(");
        depth != Some(0) || starts_badly || has_foreign_quotes
    }

    /// Changes a destruction to a `Write` if it only affects temporary tables that this script created.
    fn downgrade_temporary_table_changes(&mut self, statement: &mut Statement) {
        let tables = &statement.tables;
        match statement.kind {
            StatementKind::Write
                if self.pending.starts_with_keywords(&["create"])
                    && self.pending.has_keyword_at(1, &["temp", "temporary"]) =>
            {
                self.temporary_tables.extend(tables.iter().cloned());
            }
            StatementKind::Destroy(_) if !tables.is_empty() => {
                if tables.iter().all(|table| self.temporary_tables.contains(table)) {
                    statement.kind = StatementKind::Write;
                }
                // After a `DROP`, the name refers to the permanent table again.
                for table in tables.iter().filter(|_| self.pending.starts_with_keywords(&["drop"])) {
                    self.temporary_tables.remove(table);
                }
            }
            _ => {}
        }
    }
}
