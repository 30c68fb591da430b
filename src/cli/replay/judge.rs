//! Judges one recorded call, and derives its entries in the report.

use std::collections::{BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::rc::Rc;

use tagout::action::{Action, Effect};
use tagout::agent::transcript::RecordedCall;
use tagout::agent::{DecodedCall, Payload};
use tagout::call::ToolCall;
use tagout::config::{Config, Mode, Overrides};
use tagout::model::sql::StatementKind;
use tagout::model::target::{Target, TargetClass, TargetKind};
use tagout::policy::format::redact_call;
use tagout::util::limits::Limit;
use tagout::util::printable::{escape_control_characters, is_hidden, truncate_chars};
use tagout::util::redact::redact_and_truncate;
use tagout::verdict::{Decision, Finding};
use tagout::{Guard, ReplayedCall};

use super::host::ReplayHost;
use super::report::{AskKey, ChangeKey, CommandKey, FixKey, TargetKey};
use super::{ReplayOptions, fixes};
use crate::cli::output::get_variant_name;

const MAX_TEXT_CHARS: usize = 300;
const MAX_CACHED_CONFIGS: usize = 32;
const MAX_TARGETS_PER_CALL: usize = 16;

#[derive(Default)]
pub struct ReplayOutcome {
    pub decision: Decision,
    pub has_environments: bool,
    pub notices: Vec<String>,
    /// `None` for a call that no list of the report includes.
    pub details: Option<Box<CallDetails>>,
}

/// All text is redacted.
#[derive(Default, PartialEq)]
pub struct CallDetails {
    pub cwd: String,
    pub text: String,
    pub allowed_read: Option<TargetKey>,
    pub unvouched_read: Option<TargetKey>,
    pub ask: Option<AskKey>,
    pub fix: Option<FixKey>,
    pub unguarded_writes: BTreeSet<TargetKey>,
    pub state_dependent: Option<CommandKey>,
    pub change: Option<ChangeKey>,
}

/// The project directory, the working directory and the session's directory of a call.
type ConfigKey = (Option<String>, PathBuf, Option<PathBuf>);

struct ConfigPair {
    current: Config,
    compared: Option<Config>,
}

pub struct CallJudge<'a> {
    options: &'a ReplayOptions,
    configs: HashMap<ConfigKey, Rc<ConfigPair>>,
}

impl<'a> CallJudge<'a> {
    pub fn new(options: &'a ReplayOptions) -> Self {
        Self { options, configs: HashMap::new() }
    }

    /// Like the hook, asks about a call that exceeds a limit or causes a panic.
    pub fn judge_call(&mut self, recorded: &RecordedCall) -> ReplayOutcome {
        let attempt = || match Payload::parse(&recorded.payload, Some(recorded.agent)) {
            Some(payload) => payload.with_call(|decoded| self.judge_decoded_call(recorded, &decoded)),
            None => Ok(None),
        };
        match catch_unwind(AssertUnwindSafe(attempt)) {
            Ok(Ok(outcome)) => outcome.unwrap_or_default(),
            Ok(Err(limit)) => describe_unchecked_call(Some(limit)),
            Err(_) => describe_unchecked_call(None),
        }
    }

    fn judge_decoded_call(&mut self, recorded: &RecordedCall, decoded: &DecodedCall) -> ReplayOutcome {
        let (call, project_directory) = (&decoded.call, recorded.project_directory.as_deref());
        let create_host = || ReplayHost::new(project_directory);
        let load_config = |overrides: &Overrides| {
            let config = Config::load(&create_host(), &call.cwd, overrides);
            let fallback = decoded.session_directory.as_ref().filter(|_| config.project_files.is_empty());
            let mut config =
                fallback.map_or(config, |directory| Config::load(&create_host(), directory, overrides));
            // Planning a snapshot would only scan files as they are now.
            config.undo.enabled = false;
            config
        };
        if self.configs.len() >= MAX_CACHED_CONFIGS {
            self.configs.clear();
        }
        let options = self.options;
        let key = (recorded.project_directory.clone(), call.cwd.clone(), decoded.session_directory.clone());
        let configs = self.configs.entry(key).or_insert_with(|| {
            let compared = options.compared_overrides.as_ref().map(load_config);
            Rc::new(ConfigPair { current: load_config(&options.overrides), compared })
        });

        let (host, compared_host) = (create_host(), create_host());
        let replayed = Guard::new(&host, &configs.current).replay(call);
        let compared =
            configs.compared.as_ref().map(|config| Guard::new(&compared_host, config).replay(call));
        // Only a finding identifies the content of a vault, so those of both configs are needed for redaction.
        let format_text = || {
            let findings = compared.iter().chain([&replayed]).flat_map(|replayed| &replayed.findings);
            format_call(call, &Vec::from_iter(findings.cloned()))
        };
        let mut details = describe_call(call, &replayed, &format_text);
        details.fix = fixes::find_fix(call, &replayed, &create_host(), || load_config(&options.overrides));
        details.change = compared.as_ref().filter(|other| other.decision != replayed.decision).map(|other| {
            let findings = replayed.findings.first().into_iter().chain(other.findings.first());
            let finding = findings.max_by_key(|finding| finding.decision);
            ChangeKey {
                from: replayed.decision,
                to: other.decision,
                rule: finding.map(|finding| finding.rule.id()),
                risk: finding.map(|finding| finding.risk),
                command: format_text(),
            }
        });
        let details = (details != CallDetails::default()).then(|| {
            let cwd = redact_and_truncate(&call.cwd.to_string_lossy(), MAX_TEXT_CHARS);
            Box::new(CallDetails { cwd, text: format_text(), ..details })
        });
        ReplayOutcome {
            decision: replayed.decision,
            has_environments: !configs.current.environments.is_empty(),
            notices: list_config_notices(&configs.current),
            details,
        }
    }
}

fn describe_call(call: &ToolCall, replayed: &ReplayedCall, format_text: &dyn Fn() -> String) -> CallDetails {
    let ReplayedCall { decision, findings, actions, is_state_dependent } = replayed;
    let iter_targets = |class, is_selected: fn(&Action) -> bool| {
        let selected = actions.iter().filter(move |action| is_selected(action));
        selected
            .filter_map(|action| action.location.target.as_deref())
            .filter(move |target| target.class == class)
    };
    let mut details = CallDetails {
        unguarded_writes: iter_targets(TargetClass::Remote, is_known_change)
            .filter(|target| target.kind != TargetKind::Service)
            .take(MAX_TARGETS_PER_CALL)
            .map(create_target_key)
            .collect(),
        state_dependent: is_state_dependent.then(|| CommandKey { command: format_text() }),
        ..CallDetails::default()
    };
    match (decision, findings.first()) {
        (Decision::Allow, Some(finding)) => {
            details.allowed_read = finding.target.as_deref().map(create_target_key)
        }
        (Decision::Ask | Decision::Deny, Some(finding)) => {
            let mut key = create_ask_key(finding);
            // A finding omits control characters, and the user should see that the call had some.
            if call.tool.format_text().contains(is_hidden) {
                key.command = format_text();
            }
            details.ask = Some(key);
        }
        (_, None) if !actions.iter().any(|action| action.classification.is_some()) => {
            details.unvouched_read =
                iter_targets(TargetClass::Guarded, |_| true).next().map(create_target_key);
        }
        _ => {}
    }
    details
}

fn describe_unchecked_call(limit: Option<Limit>) -> ReplayOutcome {
    let verdict = Guard::judge_unreadable_payload(limit);
    let details = CallDetails { ask: verdict.findings.first().map(create_ask_key), ..CallDetails::default() };
    ReplayOutcome { decision: verdict.decision, details: Some(Box::new(details)), ..ReplayOutcome::default() }
}

fn is_known_change(action: &Action) -> bool {
    match &action.effect {
        Effect::Write
        | Effect::WriteFile { .. }
        | Effect::RemoveFile { .. }
        | Effect::SetPermissions { .. }
        | Effect::Destroy { .. }
        | Effect::Git { .. } => true,
        Effect::Sql(statement) => !statement.kind.is_read() && statement.kind != StatementKind::Unknown,
        _ => false,
    }
}

/// Redaction removes control characters, since they could hide a secret. In a call without secrets they are escaped.
fn format_call(call: &ToolCall, findings: &[Finding]) -> String {
    let redacted = redact_call(&call.tool, findings, MAX_TEXT_CHARS);
    let text = call.tool.format_text();
    if redacted == truncate_chars(&text.replace(is_hidden, ""), MAX_TEXT_CHARS) {
        return escape_control_characters(&truncate_chars(&text, MAX_TEXT_CHARS));
    }
    redacted
}

fn create_target_key(target: &Target) -> TargetKey {
    let kind = match target.kind {
        TargetKind::Host => "host",
        TargetKind::Database => "database",
        TargetKind::Cluster => "cluster",
        TargetKind::Account => "account",
        TargetKind::Service => "service",
    };
    TargetKey { target: redact_and_truncate(&target.name, MAX_TEXT_CHARS), kind }
}

fn create_ask_key(finding: &Finding) -> AskKey {
    let predicate = finding.message.strip_prefix(&finding.subject).unwrap_or(&finding.message).trim_start();
    let target = finding.target.as_deref().filter(|target| target.class != TargetClass::Local);
    let command = finding.subject.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    AskKey {
        verdict: finding.decision,
        risk: finding.risk,
        rule: finding.rule.id(),
        target: target.map(|target| create_target_key(target).target),
        command: command.unwrap_or(&finding.subject).to_owned(),
        effect: predicate.strip_suffix('.').unwrap_or(predicate).to_owned(),
    }
}

fn list_config_notices(config: &Config) -> Vec<String> {
    let mode_notice = matches!(config.mode, Mode::Off | Mode::Warn).then(|| {
        let mode = get_variant_name(config.mode);
        format!("calls under mode `{mode}` get no opinion; `--mode interactive` shows their verdicts")
    });
    config.errors.iter().map(ToString::to_string).chain(mode_notice).collect()
}
