//! The result of a policy check, before the config is applied.

use super::loss::LostFiles;
use crate::model::rule::Rule;
use crate::model::verdict::Decision;

pub struct Violation {
    pub rule: Rule,
    /// The default decision, which the config can override.
    pub decision: Decision,
    /// The predicate of a sentence whose subject is the command.
    pub message: String,
    pub suggestion: Option<String>,
    /// For `secrets.vault-write`, the vault's path as `message` spells it.
    pub vault_path: Option<String>,
    /// Replaces `message`. The files that one command loses through several operands are described together.
    pub(crate) lost_files: Option<LostFiles>,
}

impl Violation {
    pub fn ask(rule: Rule) -> Self {
        Self {
            rule,
            decision: Decision::Ask,
            message: rule.message().to_owned(),
            suggestion: rule.suggestion().map(String::from),
            vault_path: None,
            lost_files: None,
        }
    }

    pub fn deny(rule: Rule) -> Self {
        Self { decision: Decision::Deny, ..Self::ask(rule) }
    }

    /// Gives no finding by default, but prevents `Decision::Allow` for the call.
    pub fn withhold_allow(rule: Rule) -> Self {
        Self { decision: Decision::NoOpinion, ..Self::ask(rule) }
    }

    /// Allows the call if it has no other violation.
    pub(super) fn allow(rule: Rule) -> Self {
        Self { decision: Decision::Allow, ..Self::ask(rule) }
    }

    pub fn with_message(self, message: impl Into<String>) -> Self {
        Self { message: message.into(), ..self }
    }

    pub fn with_suggestion(self, suggestion: impl Into<String>) -> Self {
        Self { suggestion: Some(suggestion.into()), ..self }
    }

    pub fn with_vault_path(self, vault_path: impl Into<String>) -> Self {
        Self { vault_path: Some(vault_path.into()), ..self }
    }
}
