//! The expected verdict of a call, and its comparison with the actual one.

use std::io::Write;
use std::process::Stdio;

use tagout::model::rule::Rule;
use tagout::model::verdict::Decision;

use super::TestEnv;

#[derive(Clone, Copy, Debug)]
pub enum Expectation {
    Allow,
    NoOpinion,
    Ask(Rule),
    Deny(Rule),
    /// An ask or a denial under this rule.
    Stop(Rule),
    /// An allow or no opinion.
    Pass,
    /// Anything but an allow.
    NotAllowed,
}

/// Splits `prod.write: CALL` into the rule and the call.
pub fn split_rule_id(text: &str) -> Option<(Rule, &str)> {
    let (id, call) = text.split_once(": ")?;
    Some((Rule::from_id(id)?, call))
}

impl Expectation {
    /// Returns the expectation that `label` names, and `text` without its rule id.
    pub fn parse<'a>(label: &str, text: &'a str) -> (Self, &'a str) {
        match (label, split_rule_id(text)) {
            ("allow", None) => (Self::Allow, text),
            ("silent", None) => (Self::NoOpinion, text),
            ("pass", None) => (Self::Pass, text),
            ("noallow", None) => (Self::NotAllowed, text),
            ("ask", Some((rule, call))) => (Self::Ask(rule), call),
            ("deny", Some((rule, call))) => (Self::Deny(rule), call),
            ("stop", Some((rule, call))) => (Self::Stop(rule), call),
            _ => panic!(
                "bad case {label} {text:?}: ask, deny and stop take a rule id, and no other label does"
            ),
        }
    }

    fn accepts(self, decision: Decision, rule: Option<Rule>) -> bool {
        match self {
            Self::Allow => decision == Decision::Allow && rule == Some(Rule::PROD_READ),
            Self::NoOpinion => decision == Decision::NoOpinion,
            Self::Ask(expected) => decision == Decision::Ask && rule == Some(expected),
            Self::Deny(expected) => decision == Decision::Deny && rule == Some(expected),
            Self::Stop(expected) => decision >= Decision::Ask && rule == Some(expected),
            Self::Pass => decision <= Decision::NoOpinion,
            Self::NotAllowed => decision != Decision::Allow,
        }
    }
}

impl TestEnv {
    /// Describes the mismatch, if the verdict on `call`, a command or `@Tool {input}`, is not `expected`.
    pub fn find_mismatch(&self, expected: Expectation, call: &str) -> Option<String> {
        let (decision, rule, reason) = match call.strip_prefix('@').and_then(|call| call.split_once(' ')) {
            Some((tool, input)) => {
                let (decision, reason) = self.call_hook(tool, input);
                (decision, reason.split(['[', ']']).find_map(Rule::from_id), reason)
            }
            None => {
                let verdict = self.judge(call);
                let rule = verdict.findings.first().map(|finding| finding.rule);
                (verdict.decision, rule, verdict.reason().to_owned())
            }
        };
        let first_line = reason.lines().next().unwrap_or_default();
        (!expected.accepts(decision, rule))
            .then(|| format!("expected {expected:?}, got {decision:?} {rule:?}: {call}\n      {first_line}"))
    }

    #[track_caller]
    pub fn assert_verdict(&self, expected: Expectation, call: &str) {
        if let Some(mismatch) = self.find_mismatch(expected, call) {
            panic!("{mismatch}");
        }
    }

    /// Sends a Claude Code payload for `tool` to the built binary, and returns the decision and the reason.
    fn call_hook(&self, tool: &str, input: &str) -> (Decision, String) {
        let input = input
            .replace("$PROJECT", self.project.to_str().unwrap())
            .replace("$HOME", self.home.to_str().unwrap());
        let input: serde_json::Value = serde_json::from_str(&input).unwrap();
        let payload = serde_json::json!({"hook_event_name": "PreToolUse", "cwd": self.project, "tool_name": tool, "tool_input": input});
        let mut hook = self
            .build_tagout_command()
            .arg("hook")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
        let reply: serde_json::Value =
            serde_json::from_slice(&hook.wait_with_output().unwrap().stdout).unwrap_or_default();
        let hook_output = &reply["hookSpecificOutput"];
        let decision = serde_json::from_value(hook_output["permissionDecision"].clone()).unwrap_or_default();
        (decision, hook_output["permissionDecisionReason"].as_str().unwrap_or_default().to_owned())
    }
}
