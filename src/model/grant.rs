//! A human's time-limited waiver of asks.

use std::fmt;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::risk::Risk;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub scope: GrantScope,
    pub expiry: SystemTime,
}

/// The findings that a grant covers. Every field must match, and an empty list or `None` matches anything. An unknown
/// field is an error, because ignoring it would widen the scope.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GrantScope {
    pub environment: String,
    /// Globs for the name or the address of a target.
    pub targets: Vec<String>,
    /// Rule ids and families.
    pub rules: Vec<String>,
    /// A pattern for one command, or for the summary of one SQL statement.
    pub command: Option<String>,
    /// `Risk::Critical` applies only to the rules that `rules` names by id.
    pub max_risk: Risk,
}

impl GrantScope {
    /// Returns the scope of all asks on `environment` below critical risk.
    pub fn from_environment(environment: String) -> Self {
        Self { environment, targets: Vec::new(), rules: Vec::new(), command: None, max_risk: Risk::High }
    }
}

/// Describes the scope without its environment, as in "`systemctl restart *` on web1, up to medium risk".
impl fmt::Display for GrantScope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.command {
            Some(pattern) => write!(formatter, "`{pattern}`")?,
            None => formatter.write_str("any command")?,
        }
        if !self.targets.is_empty() {
            write!(formatter, " on {}", self.targets.join(" or "))?;
        }
        if !self.rules.is_empty() {
            write!(formatter, ", for rule {}", self.rules.join(" or "))?;
        }
        write!(formatter, ", up to {} risk", self.max_risk)
    }
}
