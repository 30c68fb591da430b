//! Classifies one statement by its verb.

use super::classifier::Classifier;
use super::token::{Token, TokenKind, TokenSlice};
use super::{calls, change, exposure, keyword_sets, query, session};
use crate::model::sql::{Dialect, Statement, StatementDetail, StatementKind};
use crate::util::limits;

impl Classifier<'_> {
    pub fn classify_statement(self, tokens: &[Token]) -> Statement {
        if self.depth >= limits::MAX_DEPTH {
            return Statement::from_exceeded_limit(limits::MAX_DEPTH, "levels of nesting");
        }
        let verb = tokens.first().filter(|first| first.kind == TokenKind::Word || first.text == "(");
        let Some(verb) = verb else {
            return Statement::new(StatementKind::Unknown, "unreadable SQL");
        };
        let inner = Self { depth: self.depth + 1, ..self };
        let verb = verb.text.to_ascii_uppercase();
        let rest = tokens.tail(1);
        let classify_after = |words: &[&str]| {
            rest.find_keyword(words).map(|index| inner.classify_statement(rest.tail(index + 1)))
        };
        let classified = match verb.as_str() {
            "SELECT" | "WITH" | "VALUES" | "TABLE" | "(" => Some(query::classify_query(tokens, self)),
            "CREATE" => Some(inner.classify_create(rest)),
            "SHOW" => Some(query::classify_show(tokens, self)),
            "EXPLAIN" | "DESCRIBE" | "DESC" => Some(inner.classify_explain(rest)),
            "ANALYZE" if rest.has_keyword_at(0, &["format", "select", "with", "update", "delete"]) => {
                Some(inner.classify_explain(tokens))
            }
            "COPY" => Some(inner.classify_copy(rest)),
            "DO" => Some(inner.classify_do_block(rest)),
            "BEGIN" if rest.starts_with_keywords(&["not", "atomic"]) => {
                Some(inner.classify_statement(rest.tail(2)).max_by_severity(Statement::unknown(&verb)))
            }
            "DECLARE" => classify_after(&["for"]),
            "PREPARE" => classify_after(&["as"]).or_else(|| Some(inner.classify_dynamic_sql(rest, &verb))),
            "EXECUTE" if rest.starts_with_keywords(&["immediate"]) => {
                Some(inner.classify_dynamic_sql(rest, &verb))
            }
            "SET" if rest.starts_with_keywords(&["statement"]) => classify_after(&["for"])
                .map(|executed| executed.max_by_severity(session::classify_set(rest, self))),
            "SET" => Some(session::classify_set(rest, self)),
            "ATTACH" if self.dialect == Some(Dialect::Sqlite) => session::classify_attach(rest),
            "USE" if self.dialect.is_none() => session::classify_use(rest),
            "PRAGMA" => Some(session::classify_pragma(rest)),
            _ if session::is_session_control(tokens) => {
                Some(Statement::new(StatementKind::Read, verb.as_str()))
            }
            _ => change::classify_change(&verb, tokens),
        };
        classified.unwrap_or_else(|| match keyword_sets::WRITING_VERBS.contains(&verb) {
            true => Statement {
                detail: Some(StatementDetail::Arguments(change::format_without_literals(rest))),
                ..Statement::new(StatementKind::Write, verb)
            },
            false => Statement::unknown(&verb),
        })
    }

    /// `CREATE TABLE ... AS WITH` runs its query, which can delete.
    fn classify_create(self, rest: &[Token]) -> Statement {
        let created = change::classify_create(rest);
        let query = rest
            .find_keyword(&["as"])
            .map(|index| rest.tail(index + 1))
            .filter(|query| query.starts_with_keywords(&["with"]));
        query
            .into_iter()
            .map(|query| self.classify_statement(query))
            .fold(created, Statement::max_by_severity)
    }

    fn classify_explain(self, rest: &[Token]) -> Statement {
        const OPTIONS: &[&str] = &[
            "analyze",
            "analyse",
            "verbose",
            "extended",
            "partitions",
            "format",
            "=",
            "json",
            "tree",
            "traditional",
            "query",
            "plan",
        ];
        let (options, subject) = match rest.split_group() {
            Some((options, subject))
                if !options.has_keyword_at(0, &["select", "with", "values", "table", "("]) =>
            {
                (options, subject)
            }
            _ => rest.split_at(rest.len() - rest.skip_keywords(OPTIONS).len()),
        };
        // An option's name can be quoted or come from a variable.
        let is_executed = options.iter().any(|option| {
            option.is_any_keyword(&["analyze", "analyse"])
                || !matches!(option.kind, TokenKind::Word | TokenKind::Symbol | TokenKind::Number)
        });
        let has_plan = subject.has_keyword_at(
            0,
            &["select", "with", "values", "table", "(", "insert", "replace", "merge", "update", "delete"],
        );
        let is_table = self.may_be(Dialect::MySql)
            && !subject.first().is_some_and(|token| keyword_sets::VERBS.contains(token.text));
        if !is_executed && (has_plan || is_table) {
            return calls::classify_calls(subject, self, "EXPLAIN");
        }
        let executed = self.classify_statement(subject);
        let summary = format!("EXPLAIN of {}", executed.summary);
        executed.into_enclosed(summary)
    }

    /// `rest` follows the word `COPY`.
    pub fn classify_copy(self, rest: &[Token]) -> Statement {
        let direction = rest.tail(rest.find_keyword(&["to", "from"]).unwrap_or(rest.len()));
        let source = self.classify_copy_source(rest);
        if direction.starts_with_keywords(&["to", "stdout"]) {
            let has_variable = direction.iter().any(|token| token.kind == TokenKind::Interpolation);
            return if has_variable { source.max_by_severity(Statement::unknown("COPY")) } else { source };
        }
        change::create_table_statement(StatementKind::Write, "COPY", rest.parse_qualified_name())
            .max_by_severity(source)
    }

    /// Classifies the table or query that a `COPY` reads.
    pub fn classify_copy_source(self, rest: &[Token]) -> Statement {
        match rest.split_group() {
            Some((query, _)) => self.classify_statement(query),
            None if rest.parse_qualified_name().is_some() => Statement::new(
                exposure::classify_read(rest.head(rest.find_keyword(&["to", "from"]).unwrap_or(0))),
                "COPY",
            ),
            None => Statement::unknown("COPY"),
        }
    }
}
