//! The result of judging a call.

use std::rc::Rc;

use crate::model::grant::GrantScope;
use crate::model::risk::Risk;
use crate::model::rule::Rule;
use crate::model::snapshot_plan::SnapshotPlan;
use crate::model::source::{SourceFile, SourceLocation};
use crate::model::span::Span;
use crate::model::sql;
use crate::model::target::Target;

/// In order of strictness.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Allow,
    /// The agent's own permission rules decide.
    #[default]
    NoOpinion,
    Ask,
    Deny,
}

#[derive(Debug, Default)]
#[must_use]
pub struct Verdict {
    pub decision: Decision,
    /// The strictest first. An allow has one finding, which says what is read. A finding that the mode or a grant
    /// waived stays here as no opinion, for the log.
    pub findings: Vec<Finding>,
    /// The number of further findings, in a call that has more than a thousand. The reason counts them too.
    pub omitted_finding_count: usize,
    /// Messages for the user, whatever the decision: config errors, and the reason that warn mode waived.
    pub notices: Vec<String>,
    /// Every file whose commands the call runs, in order of first use.
    pub source_files: Vec<Rc<SourceFile>>,
    /// The scopes of the grants that would cover this ask and similar ones. Empty if none is offered.
    pub similar_scopes: Vec<GrantScope>,
    /// The files to save before the call runs. Empty for a denied call.
    pub snapshot_plan: SnapshotPlan,
    /// The first guarded target that the call acts on, whatever the decision.
    pub guarded_target: Option<Rc<Target>>,
    pub(crate) summary: String,
    pub(crate) reason: String,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub decision: Decision,
    pub risk: Risk,
    /// The offending part of the call's text; empty for a file tool or an MCP tool.
    pub span: Span,
    /// The position of the command, if it is in a script, task file or SQL file that the call runs.
    pub source: Option<SourceLocation>,
    /// The effect, the target and the suggestion: at most three lines, with secrets redacted.
    pub reason: String,
    /// How the reason names the command or the SQL statement.
    pub subject: String,
    /// The reason's first sentence, for a view that shows the rule and the target separately.
    pub message: String,
    pub suggestion: Option<String>,
    pub target: Option<Rc<Target>>,
    /// The statement, unless it is a read, for table statistics.
    pub sql: Option<sql::Statement>,
    /// For `secrets.vault-write`, the vault's path as `message` spells it.
    pub vault_path: Option<String>,
    /// A more specific finding describes the same command.
    pub(crate) is_implied: bool,
}

impl Verdict {
    /// Yields the findings that ask or deny, including waived ones. A finding of the `prod` policy is omitted if a
    /// more specific finding describes the same command.
    pub fn iter_violations(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.decision != Decision::Allow && !finding.is_implied)
    }

    /// The text for a prompt. It covers every finding, the most severe first, with secrets redacted.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// Counts the findings of the reason and names their targets, as in "5 changes on prod and beta". Empty
    /// for an allowed call.
    pub fn summary(&self) -> &str {
        &self.summary
    }
}
