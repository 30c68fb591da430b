//! Judges a call from an agent's history.

use super::Guard;
use crate::config::Mode;
use crate::model::action::Action;
use crate::model::call::ToolCall;
use crate::model::verdict::{Decision, Finding};
use crate::policy::{self, CallChecker, NoGrants};
use crate::resolver::Resolver;

#[doc(hidden)]
pub struct ReplayedCall<'a> {
    pub decision: Decision,
    /// The strictest first, without those that depend on the past state of files.
    pub findings: Vec<Finding>,
    pub actions: Vec<Action<'a>>,
    /// `decision` is no opinion, but a check of the files as they were at the time of the call could have asked.
    pub is_state_dependent: bool,
}

impl<'a> Guard<'a> {
    /// Judges a past `call`. Grants are ignored.
    #[doc(hidden)]
    pub fn replay<'c>(&self, call: &'c ToolCall<'c>) -> ReplayedCall<'c>
    where
        'a: 'c,
    {
        let actions = if self.config.mode == Mode::Off { Vec::new() } else { self.analyze(call) };
        let resolver = Resolver::new(self.host, self.config);
        let checker = CallChecker::new(&actions, self.host, self.config, &call.cwd, &resolver);
        let verdict = policy::decide(checker.iter_violations(), self.config, &NoGrants);
        let (state_findings, findings): (Vec<_>, Vec<_>) =
            verdict.findings.into_iter().partition(policy::is_state_dependent_finding);
        let decision = findings.first().map(|finding| finding.decision).unwrap_or_default();
        let is_state_dependent = decision == Decision::NoOpinion
            && (!state_findings.is_empty() || checker.has_state_dependent_action());
        drop(checker);
        ReplayedCall { decision, findings, actions, is_state_dependent }
    }
}
