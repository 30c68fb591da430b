mod replay;

use std::path::{Path, PathBuf};

pub use replay::ReplayedCall;

use crate::analysis::{self, Analysis};
use crate::config::{Config, Mode};
use crate::host::Host;
use crate::model::action::{Action, Effect};
use crate::model::call::{Tool, ToolCall};
use crate::model::rule::Rule;
use crate::model::span::Span;
use crate::model::target::Target;
use crate::model::verdict::{Decision, Verdict};
use crate::policy::{self, CallChecker, LocatedViolation, NoGrants, TargetLookup, Violation};
use crate::resolver::{self, Resolver};
use crate::store::unlock::StoredGrants;
use crate::util::limits::Limit;

/// Judges calls under one config. Every front end goes through it.
#[derive(Clone, Copy)]
pub struct Guard<'a> {
    host: &'a dyn Host,
    config: &'a Config,
}

impl<'a> Guard<'a> {
    pub fn new(host: &'a dyn Host, config: &'a Config) -> Self {
        Self { host, config }
    }

    pub fn judge(&self, call: &ToolCall<'_>) -> Verdict {
        self.judge_with_violation(call, None)
    }

    /// Judges `call`, which the front end has already found to violate `violated_rule`, if that is given.
    /// That violation stops the call in every mode, unless the config disables the rule.
    pub fn judge_with_violation(&self, call: &ToolCall<'_>, violated_rule: Option<Rule>) -> Verdict {
        let analysis = if self.config.mode == Mode::Off {
            Analysis::default()
        } else {
            analysis::analyze_call(call, self.host, self.config)
        };
        self.judge_actions(call, analysis, violated_rule)
    }

    #[inline(never)]
    fn judge_actions(
        &self,
        call: &ToolCall<'_>,
        Analysis { actions, source_files }: Analysis,
        violated_rule: Option<Rule>,
    ) -> Verdict {
        let resolver = Resolver::new(self.host, self.config);
        let checker = CallChecker::new(&actions, self.host, self.config, &call.cwd, &resolver);
        let raised = violated_rule.map(|rule| {
            let span = Span { start: 0, end: call.tool.format_text().len() };
            LocatedViolation::from_front_end(Violation::ask(rule), span)
        });
        let mut verdict = policy::decide(
            checker.iter_violations().chain(raised),
            self.config,
            &StoredGrants::new(self.host),
        );
        verdict.source_files = source_files;
        verdict.guarded_target = actions
            .iter()
            .find(|action| action.location.is_guarded())
            .and_then(|action| action.location.target.clone());
        if verdict.decision != Decision::Deny {
            verdict.snapshot_plan = checker.take_snapshot_plan();
        }
        verdict
    }

    /// Returns the ask for a payload that exceeded `limit` or, without one, caused a panic. It uses no host and the
    /// default config, since either may be what failed.
    pub fn judge_unreadable_payload(limit: Option<Limit>) -> Verdict {
        let violation = match limit {
            Some(limit) => Violation { suggestion: None, ..Violation::ask(Rule::GUARD_LIMIT) }
                .with_message(format!("{}: the limit is {limit}", Rule::GUARD_LIMIT.message())),
            None => Violation::ask(Rule::GUARD_FAULT),
        };
        let raised = LocatedViolation::from_front_end(violation, Span::default());
        policy::decide([raised], &Config::default(), &NoGrants)
    }

    /// Judges Bash text that would run in `cwd`, an absolute path.
    pub fn judge_command(&self, command: &str, cwd: &Path) -> Verdict {
        self.judge(&ToolCall { cwd: cwd.to_owned(), tool: Tool::Shell(command.into()) })
    }

    /// Returns the local files that `call` writes.
    pub fn get_written_files(&self, call: &ToolCall<'_>) -> Vec<PathBuf> {
        let get_written_path = |action: Action| match action.effect {
            Effect::WriteFile { path, .. } if !action.location.has_remote_filesystem => {
                path.as_literal().map(PathBuf::from)
            }
            _ => None,
        };
        self.analyze(call).into_iter().filter_map(get_written_path).collect()
    }

    /// Returns the range of each password in `text` that is part of a guarded target's URL.
    pub fn find_guarded_url_passwords(&self, text: &str) -> Vec<std::ops::Range<usize>> {
        analysis::find_guarded_passwords(text, &[], &Resolver::new(self.host, self.config))
    }

    /// Returns the passwords of guarded targets in the environment, and in the env files of `cwd`.
    pub fn list_guarded_passwords(&self, cwd: &Path) -> Vec<String> {
        analysis::list_guarded_passwords(cwd, self.host, self.config)
    }

    /// Returns the actions of `call` in execution order, without applying any policy.
    pub fn analyze<'c>(&self, call: &'c ToolCall<'c>) -> Vec<Action<'c>>
    where
        'a: 'c,
    {
        analysis::analyze_call(call, self.host, self.config).actions
    }
}

impl TargetLookup for Resolver<'_> {
    fn resolve_endpoint(&self, endpoint: &str) -> Target {
        self.resolve_name(endpoint)
    }

    fn is_production_name(&self, name: &str) -> bool {
        resolver::has_production_word(name)
    }
}
