//! Decides whether `run` or `wrap` may run a judged command, asking a human if it must.

use std::sync::atomic::AtomicBool;

use tagout::approval::table_stats::{self, Visibility};
use tagout::approval::{self, ApprovalRequest, Justification, Outcome};
use tagout::config::{Config, paths};
use tagout::host::{Host, Machine};
use tagout::model::risk::Risk;
use tagout::model::verdict::{Decision, Verdict};
use tagout::store::audit::{self, Event, JudgedCall};
use tagout::store::{repeated_asks, unlock};
use tagout::util::printable::escape_control_characters;

use super::explain::SourceText;
use super::terminal::Terminal;
use super::undo::take_snapshot;
use super::{print_stderr, print_warning};

pub struct Enforcer<'a> {
    pub config: &'a Config,
    pub record: JudgedCall<'a>,
    /// Judges the call again after an approval.
    pub judge_again: &'a dyn Fn() -> Verdict,
    pub justification: Justification<'a>,
    pub assume_yes: bool,
    /// Set when Ctrl-C is pressed, if that does not end the process.
    pub interrupted: &'a AtomicBool,
}

#[derive(PartialEq)]
#[must_use]
pub enum Authorization {
    Granted,
    Denied,
    /// There is no terminal, and the page needs the caller's reason.
    NeedsReason,
}

impl Enforcer<'_> {
    /// Before it grants a command, saves the files that the command would overwrite or remove.
    pub fn authorize(&self) -> Authorization {
        let authorization = self.apply_verdict();
        if authorization == Authorization::Granted {
            take_snapshot(&Machine, &self.record).notice.into_iter().for_each(print_warning);
        }
        authorization
    }

    fn apply_verdict(&self) -> Authorization {
        let verdict = self.record.verdict;
        audit::record_verdict(&Machine, &self.record);
        verdict.notices.iter().for_each(print_warning);
        match verdict.decision {
            Decision::Allow | Decision::NoOpinion => Authorization::Granted,
            Decision::Ask => self.ask(),
            Decision::Deny => {
                print_stderr(format_args!(
                    "{}tagout: blocked, so nothing was run.",
                    self.format_explanation()
                ));
                Authorization::Denied
            }
        }
    }

    fn ask(&self) -> Authorization {
        if let Some(bypass) = self.get_bypass_source() {
            if self.config.permits_bypass() {
                audit::record_event(&Machine, &self.record, Event::Bypassed, Some(bypass));
                print_warning(format_args!(
                    "not asking, because of {bypass}: {}",
                    self.record.verdict.reason()
                ));
                return Authorization::Granted;
            }
            print_warning(format_args!("{bypass} is ignored, as {} does not permit it", paths::MANAGED_FILE));
        }
        let terminal = Terminal::open();
        if terminal.is_none() && self.justification.reason.is_none() && self.config.approval.require_reason {
            print_stderr(self.format_explanation().trim_end());
            return Authorization::NeedsReason;
        }
        repeated_asks::record_ask(&Machine, &self.record).into_iter().for_each(print_stderr);
        let outcome = if let Some(terminal) = terminal.filter(|_| self.config.approval.command.is_none()) {
            let outcome = self
                .ask_at_terminal(terminal)
                .unwrap_or_else(|error| Outcome::Unavailable(error.to_string()))
                .revalidate(self.record.verdict, self.judge_again);
            outcome.write_audit_record(&Machine, &self.record, self.justification);
            outcome
        } else {
            self.ask_on_page_or_by_command()
        };
        let cause = match &outcome {
            Outcome::Approved | Outcome::ApprovedSimilar => return Authorization::Granted,
            Outcome::Denied => "denied by the user",
            Outcome::TimedOut => "timed out without an answer",
            Outcome::Unavailable(cause) | Outcome::Invalidated(cause) => cause,
        };
        print_stderr(format_args!("tagout: {cause}, so nothing was run."));
        Authorization::Denied
    }

    fn get_bypass_source(&self) -> Option<&'static str> {
        let is_set = matches!(Machine.get_variable("TAGOUT_BYPASS").as_deref(), Some("1" | "true"));
        self.assume_yes.then_some("--yes").or(is_set.then_some("TAGOUT_BYPASS"))
    }

    fn ask_on_page_or_by_command(&self) -> Outcome {
        let approver = match self.config.approval.command {
            Some(_) => "the approval command.",
            None => "a human. `tagout pending` at their terminal shows the page's link.",
        };
        let wait = self.config.approval.timeout;
        print_stderr(format_args!(
            "{}tagout: waiting up to {} s for {approver}",
            self.format_explanation(),
            wait.as_secs()
        ));
        approval::request_approval(&ApprovalRequest {
            host: &Machine,
            config: self.config,
            record: self.record,
            judge_again: self.judge_again,
            justification: self.justification,
            timeout: wait,
        })
    }

    fn ask_at_terminal(&self, mut terminal: Terminal) -> std::io::Result<Outcome> {
        let verdict = self.record.verdict;
        let table_stats_lines = table_stats::query_for_verdict(verdict, self.config, Visibility::Page);
        let table_stats_lines = table_stats_lines
            .iter()
            .map(|table| format!("Live facts: {}\n", escape_control_characters(&table.to_string())));
        let brief = self
            .justification
            .iter_labelled_fields()
            .map(|(label, words)| format!("{label}, in the caller's words: {words}\n"));
        let word = get_confirmation_word(verdict);
        let word = word.as_deref();
        let question = word
            .map_or("Run it? [y/N] ".into(), |word| format!("Critical risk. Type \"{word}\" to run it: "));
        let prompt: String = [self.format_explanation()]
            .into_iter()
            .chain(table_stats_lines)
            .chain(brief)
            .chain([question])
            .collect();
        let Some(answer) = terminal.read_answer(&prompt, self.config.approval.timeout, self.interrupted)?
        else {
            return Ok(Outcome::TimedOut);
        };
        let accepted = word.map_or(vec!["y", "yes"], |word| vec![word]);
        let is_yes = accepted.iter().any(|word| word.eq_ignore_ascii_case(answer.trim()));
        Ok(if is_yes { Outcome::Approved } else { Outcome::Denied })
    }

    fn format_explanation(&self) -> String {
        let text = self.record.call.tool.format_text();
        let source = SourceText::new(None, &text);
        let mut violations = self.record.verdict.iter_violations();
        let shown = violations.by_ref().take(approval::MAX_SHOWN_FINDINGS);
        let explained: String = shown.map(|finding| source.format_finding(finding, &[]) + "\n\n").collect();
        let note =
            self.record.verdict.snapshot_plan.format_note().map(|note| note + "\n\n").unwrap_or_default();
        match violations.count() + self.record.verdict.omitted_finding_count {
            0 => explained + &note,
            omitted_count => {
                format!("{explained}And {omitted_count} more, which `tagout check` lists.\n\n{note}")
            }
        }
    }
}

/// Returns the word that the user must type instead of `y` at critical risk. Typing the environment's name confirms
/// that the user noticed it.
fn get_confirmation_word(verdict: &Verdict) -> Option<String> {
    let critical = verdict.iter_violations().find(|finding| finding.risk == Risk::Critical)?;
    Some(
        critical.target.as_deref().and_then(unlock::get_environment_name).unwrap_or_else(|| "confirm".into()),
    )
}
