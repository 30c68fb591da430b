//! SQL inside strings, which `DO`, `EXECUTE` and psql's `\gexec` run.

use super::classifier::Classifier;
use super::lexer::Lexer;
use super::token::{Token, TokenKind, TokenSlice};
use super::{keyword_sets, script};
use crate::model::sql::Statement;
use crate::model::value::Placeholder;
use crate::util::limits;

/// SQL inside a string inside SQL is lexed once more at each level, so few levels are followed.
const STRING_DEPTH_COST: usize = limits::MAX_DEPTH / 4;

impl Classifier<'_> {
    /// Returns the most severe statement in the body of a `DO` block, and at least `Unknown`.
    pub fn classify_do_block(self, rest: &[Token]) -> Statement {
        let bodies = rest.iter().filter(|token| token.kind == TokenKind::String).map(decode_string);
        let inner = Self { depth: self.depth + STRING_DEPTH_COST, ..self };
        let mut most_severe = Statement::unknown("DO");
        for body in bodies {
            if body.len() > limits::MAX_TEXT_BYTES {
                return Statement::from_exceeded_limit(limits::MAX_TEXT_BYTES >> 20, "MiB in one DO block");
            }
            let tokens: Vec<_> = Lexer::new(&body, self.syntax).collect();
            let steps = tokens
                .split(|token| token.text == ";")
                .filter_map(|step| inner.classify_block_statement(step));
            most_severe = steps.fold(most_severe, Statement::max_by_severity);
        }
        most_severe
    }

    /// Classifies the SQL in one PL/pgSQL statement, after any `IF ... THEN` or `FOR ... LOOP`.
    fn classify_block_statement(self, step: &[Token]) -> Option<Statement> {
        let (start, verb) = step.iter().enumerate().find(|(index, token)| {
            (*index == 0 || step.has_keyword_at(index - 1, &["begin", "then", "else", "loop"]))
                && keyword_sets::VERBS.contains(token.text)
                && !token.is_any_keyword(&["begin", "declare"])
        })?;
        let step = step.tail(start);
        Some(if verb.is("execute") {
            self.classify_dynamic_sql(step, "EXECUTE")
        } else {
            self.classify_statement(step)
        })
    }

    /// Classifies the SQL that is concatenated from the string literals in `tokens` and then executed.
    pub fn classify_dynamic_sql(self, tokens: &[Token], summary: &str) -> Statement {
        let name = Placeholder::Word.sentinel().to_string();
        let strings = tokens.iter().filter(|token| token.kind == TokenKind::String).map(decode_string);
        let text = strings.collect::<Vec<_>>().join(&name) + &name;
        let text = ["%I", "%s", "%L"].iter().fold(text, |text, slot| text.replace(slot, &name));
        let depth = self.depth + STRING_DEPTH_COST;
        if depth >= limits::MAX_DEPTH {
            return Statement::from_exceeded_limit(
                limits::MAX_DEPTH / STRING_DEPTH_COST,
                "levels of SQL in strings",
            );
        }
        let changes = script::parse_script(&text, Self { depth, ..self }).statements.into_iter();
        changes.fold(Statement::unknown(summary), Statement::max_by_severity)
    }
}

pub fn decode_string(token: &Token) -> String {
    if token.text.starts_with('$') {
        token.strip_quotes().to_owned()
    } else {
        token.strip_quotes().replace("''", "'")
    }
}
