//! Constructors and severity ordering of `Statement`, for the classifiers.

use crate::model::span::Span;
use crate::model::sql::{Statement, StatementForm, StatementKind};
use crate::util::printable::truncate_chars;

const MAX_VERB_CHARS: usize = 40;

impl StatementKind {
    /// Returns a `Connect` to `database` on the same server.
    pub(super) fn from_database_switch(database: impl Into<String>) -> Self {
        Self::Connect { database: Some(database.into()), host: None, port: None }
    }

    /// Ranks statement kinds: the higher the value, the more the statement needs approval.
    pub(super) fn get_severity(&self) -> u8 {
        match self {
            Self::Read | Self::Connect { .. } => 0,
            Self::ReadPossibleSecret => 1,
            Self::ReadSecret => 2,
            Self::Unknown | Self::Include(_) | Self::IncludeBeside(_) | Self::Shell(_) | Self::Output(_) => 3,
            Self::Write => 4,
            Self::Unchecked => 5,
            Self::Destroy(_) => 6,
        }
    }
}

impl Statement {
    /// Creates a statement with an empty span, which the script parser sets later.
    pub(super) fn new(kind: StatementKind, summary: impl Into<String>) -> Self {
        Self {
            span: Span::default(),
            summary: summary.into(),
            detail: None,
            kind,
            form: StatementForm::Other,
            tables: Vec::new(),
            databases: Vec::new(),
        }
    }

    pub(super) fn with_form(self, form: StatementForm) -> Self {
        Self { form, ..self }
    }

    /// Returns the statement as a part of an enclosing one: with that one's `summary`, and no `form` of its own.
    pub(super) fn into_enclosed(self, summary: String) -> Self {
        Self { summary, form: StatementForm::Other, ..self }
    }

    /// Creates an `Unknown` statement. `summary` may be any word of the input, so it is truncated.
    pub(super) fn unknown(summary: &str) -> Self {
        Self::new(StatementKind::Unknown, truncate_chars(summary, MAX_VERB_CHARS))
    }

    pub(super) fn from_exceeded_limit(limit: usize, unit: &str) -> Self {
        Self::new(StatementKind::Unchecked, format!("the SQL exceeds the limit of {limit} {unit}"))
    }

    /// Returns the more severe of `self` and `other`, or `self` if they are equally severe.
    pub(super) fn max_by_severity(self, other: Self) -> Self {
        if other.kind.get_severity() > self.kind.get_severity() { other } else { self }
    }
}
