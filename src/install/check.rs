//! The result of one `doctor` check.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckStatus {
    Passed,
    Warning,
    Error,
}

#[derive(Debug)]
pub struct Check {
    pub status: CheckStatus,
    pub message: String,
    pub fix: Option<String>,
}

impl Check {
    pub(super) fn passed(message: String) -> Self {
        Self { status: CheckStatus::Passed, message, fix: None }
    }

    pub(super) fn warning(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: CheckStatus::Warning, message: message.into(), fix: Some(fix.into()) }
    }

    pub(super) fn error(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: CheckStatus::Error, ..Self::warning(message, fix) }
    }
}
