//! The verdict for one input of `check`.

use tagout::model::verdict::{Decision, Verdict};

use crate::cli::explain::SourceText;

pub struct CheckedInput<'a> {
    pub source: SourceText<'a>,
    pub verdict: Verdict,
}

pub fn get_strictest_decision(results: &[CheckedInput]) -> Decision {
    results.iter().map(|checked| checked.verdict.decision).max().unwrap_or_default()
}
