//! The hook: reads a payload from stdin, prints at most one JSON object, and always exits with status 0.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use tagout::Guard;
use tagout::agent::{Agent, DecodedCall, Event, HookResponse, Payload};
use tagout::approval::table_stats::format_reason_with_stats;
use tagout::approval::{self, Justification, Outcome};
use tagout::config::{Config, Overrides};
use tagout::host::{Host, Machine};
use tagout::model::call::ToolCall;
use tagout::model::verdict::{Decision, Verdict};
use tagout::post_tool;
use tagout::store::audit::{self, JudgedCall};
use tagout::store::repeated_asks;
use tagout::util::limits::{Limit, MAX_PAYLOAD_BYTES};
use tagout::util::text::join_messages;

use super::undo::{SnapshotMessages, take_snapshot};

const STOP_INSTRUCTION: &str = "Do not retry or work around this: stop and ask the user.";

/// Judge the tool call that an agent sends on standard input
#[derive(clap::Args, Default)]
pub struct Arguments {
    /// The agent to reply to when the payload does not identify one
    #[arg(long, value_name = "NAME", value_parser = super::install::build_agent_parser())]
    agent: Option<&'static Agent>,
    /// How long the approval page may wait; keep it well below the agent's timeout for the hook
    #[arg(long, value_name = "SECONDS")]
    wait: Option<u32>,
    #[arg(skip)]
    ignored_flag_notices: Vec<String>,
}

impl Arguments {
    /// Parses `flags` without clap. An invalid flag is reported in a notice, and the call is still judged.
    pub fn from_flags(flags: &[OsString]) -> Self {
        let mut arguments = Self::default();
        let mut words = flags.iter().flat_map(|flag| flag.to_str().unwrap_or("?").splitn(2, '='));
        while let Some(flag) = words.next() {
            let value = if matches!(flag, "--agent" | "--wait") { words.next().unwrap_or("") } else { "" };
            match (flag, Agent::from_name(value), value.parse()) {
                ("--agent", Some(agent), _) => arguments.agent = Some(agent),
                ("--wait", _, Ok(seconds)) => arguments.wait = Some(seconds),
                _ => arguments
                    .ignored_flag_notices
                    .push(format!("tagout: the hook ignored `{}`", [flag, value].join(" ").trim_end())),
            }
        }
        arguments
    }
}

pub fn run(arguments: Arguments) -> ! {
    let hook = Hook { host: &Machine, arguments };
    // `io::stdin` would allocate a buffer, which costs a page fault.
    let reply = match rustix::stdio::stdin().try_clone_to_owned() {
        Ok(descriptor) => hook.respond(&read_payload(&descriptor.into())),
        Err(_) => hook.reply_unchecked("", None),
    };
    if let Some(reply) = reply {
        // Standard output is line-buffered, so the newline flushes the reply.
        io::stdout().lock().write_all((reply + "\n").as_bytes()).ok();
    }
    // No cleanup is needed, and `_exit` skips two system calls of the Rust runtime's shutdown.
    signal_hook::low_level::exit(0)
}

/// A read error leaves truncated JSON, which is handled like any invalid payload.
fn read_payload(input: &File) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(2 << 10);
    input.take(MAX_PAYLOAD_BYTES as u64 + 1).read_to_end(&mut bytes).ok();
    if bytes.len() > MAX_PAYLOAD_BYTES {
        drain_input(input);
    }
    bytes
}

/// Discards the rest of `input`. An agent whose write fails treats the hook as failed, and may run the call.
#[inline(never)]
fn drain_input(input: impl Read) {
    io::copy(&mut input.take(16 * MAX_PAYLOAD_BYTES as u64), &mut io::sink()).ok();
}

struct Hook<'a> {
    host: &'a dyn Host,
    arguments: Arguments,
}

impl Hook<'_> {
    fn respond(&self, bytes: &[u8]) -> Option<String> {
        let text = &*encoding_rs::UTF_8.decode_with_bom_removal(bytes).0;
        let attempt = || {
            if bytes.len() > MAX_PAYLOAD_BYTES {
                return Err(Limit::Payload);
            }
            let Some(payload) = Payload::parse(text, self.arguments.agent) else { return Ok(None) };
            let response = if payload.event.is_after_call() {
                post_tool::handle_completed_call(self.host, &payload)
            } else {
                payload.with_call(|decoded| self.handle_pre_tool(&payload, &decoded))?.unwrap_or_default()
            };
            Ok(payload.agent.format_reply(payload.event, &response))
        };
        match catch_unwind(AssertUnwindSafe(attempt)) {
            Ok(Ok(reply)) => reply,
            Ok(Err(limit)) => self.reply_unchecked(text, Some(limit)),
            Err(_) => self.reply_unchecked(text, None),
        }
    }

    /// Reads no config, as that may be what failed.
    #[inline(never)]
    fn reply_unchecked(&self, text: &str, limit: Option<Limit>) -> Option<String> {
        let (agent, event) = Payload::detect_origin(text, self.arguments.agent);
        let verdict = Guard::judge_unreadable_payload(limit);
        let reason = verdict.reason();
        let response = match event {
            Event::After | Event::AfterFailure => HookResponse::default(),
            _ if agent.prompt_events.contains(&event) => HookResponse::new(Decision::Ask, reason.to_owned()),
            _ => HookResponse::new(Decision::Deny, format!("{reason}\n{STOP_INSTRUCTION}")),
        };
        let log = || audit::record_unchecked(self.host, agent.name, response.decision, &verdict);
        catch_unwind(AssertUnwindSafe(log)).ok();
        agent.format_reply(event, &response)
    }

    fn handle_pre_tool(
        &self,
        payload: &Payload,
        DecodedCall { call, session_directory, description }: &DecodedCall,
    ) -> HookResponse {
        // The process exits next, so dropping the config and the verdict would be wasted work.
        let mut config = ManuallyDrop::new(Config::load(self.host, &call.cwd, &Overrides::default()));
        // A working directory outside the project must not drop the project's config.
        if let Some(directory) = session_directory.as_ref().filter(|_| config.project_files.is_empty()) {
            *config = Config::load(self.host, directory, &Overrides::default());
        }
        let verdict = ManuallyDrop::new(Guard::new(self.host, &config).judge(call));
        let notices = [verdict.notices.as_slice(), &self.arguments.ignored_flag_notices].concat();
        let notice = (!notices.is_empty()).then(|| notices.join("\n"));
        if verdict.findings.is_empty() && verdict.guarded_target.is_none() && verdict.snapshot_plan.is_empty()
        {
            return HookResponse { notice, ..HookResponse::default() };
        }
        let response = self.enforce_verdict(payload, call, &verdict, &config, description.as_deref());
        HookResponse { notice: join_messages([notice, response.notice]), ..response }
    }

    /// Takes the snapshot of `call`, logs `verdict`, and asks the user if the agent cannot.
    #[inline(never)]
    fn enforce_verdict(
        &self,
        payload: &Payload,
        call: &ToolCall,
        verdict: &Verdict,
        config: &Config,
        description: Option<&str>,
    ) -> HookResponse {
        let (call_id, session_id) = (payload.get_call_id(), payload.get_session_id());
        let record = JudgedCall {
            source: payload.agent.name,
            call_id: call_id.as_deref(),
            session_id: session_id.as_deref(),
            call,
            verdict,
            config,
        };
        let agent_prompts = payload.agent.prompt_events.contains(&payload.event)
            && !config.approval.page
            && config.approval.command.is_none();
        // If tagout itself asks, the snapshot waits for the approval.
        let snapshot = match verdict.decision {
            _ if verdict.snapshot_plan.is_empty() => SnapshotMessages::default(),
            Decision::Ask if !agent_prompts => SnapshotMessages::default(),
            _ => take_snapshot(self.host, &record),
        };
        audit::record_agent_verdict(self.host, &record, payload.hash_call());
        let response = match verdict.decision {
            Decision::NoOpinion => HookResponse::default(),
            Decision::Ask if !agent_prompts => self.request_page_approval(record, description),
            decision => {
                let mut reason = format_reason_with_stats(verdict, config);
                reason.extend(snapshot.note.map(|note| format!("\n{note}")));
                reason.extend(repeated_asks::record_ask(self.host, &record).map(|line| format!("\n{line}")));
                HookResponse::new(decision, reason)
            }
        };
        HookResponse { notice: join_messages([snapshot.notice, response.notice]), ..response }
    }

    #[inline(never)]
    fn request_page_approval(&self, record: JudgedCall, description: Option<&str>) -> HookResponse {
        let config = record.config;
        // An agent runs the call when its hook times out, and only `--wait` gives a duration below that
        // timeout.
        let outcome = match self.arguments.wait {
            Some(seconds) => approval::request_approval(&approval::ApprovalRequest {
                host: self.host,
                config,
                record,
                judge_again: &|| Guard::new(self.host, config).judge(record.call),
                justification: Justification { reason: description, ..Justification::default() },
                timeout: Duration::from_secs(seconds.into()),
            }),
            None => Outcome::Unavailable("the hook is registered without --wait".into()),
        };
        let explanation = match outcome {
            Outcome::Approved | Outcome::ApprovedSimilar => {
                let notice = take_snapshot(self.host, &record).notice;
                return HookResponse {
                    notice,
                    ..HookResponse::new(Decision::Allow, "tagout: the user approved this call.".into())
                };
            }
            Outcome::Denied => "The user denied it.".into(),
            Outcome::TimedOut => "Nobody approved it in time.".into(),
            Outcome::Invalidated(cause) => format!("The user's approval was not used, because {cause}."),
            Outcome::Unavailable(explanation) if config.approval.command.is_some() => {
                format!("Nobody could be asked for approval: {explanation}.")
            }
            Outcome::Unavailable(explanation) => {
                format!("No page could ask for approval: {explanation}.")
            }
        };
        HookResponse::new(
            Decision::Deny,
            format!("{}\n{explanation} {STOP_INSTRUCTION}", format_reason_with_stats(record.verdict, config)),
        )
    }
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use tagout::host::FileKind;

    use super::*;

    struct PanickingHost;

    impl Host for PanickingHost {
        fn get_variable(&self, _: &str) -> Option<String> {
            panic!()
        }

        fn list_variable_names(&self) -> Vec<String> {
            panic!()
        }
        fn get_file_kind(&self, _: &Path) -> Option<FileKind> {
            panic!()
        }
        fn get_metadata(&self, _: &Path) -> Option<tagout::host::FileMetadata> {
            panic!()
        }
        fn is_exclusively_owned(&self, _: &Path) -> bool {
            panic!()
        }
        fn find_listener(
            &self,
            _: u16,
            _: &dyn Fn(&str) -> bool,
        ) -> std::io::Result<Vec<tagout::host::Process>> {
            panic!()
        }
        fn now(&self) -> std::time::SystemTime {
            panic!()
        }
        fn read_up_to(&self, _: &Path, _: usize) -> io::Result<String> {
            panic!()
        }
        fn read_ends(&self, _: &Path, _: usize) -> io::Result<Vec<u8>> {
            panic!()
        }
        fn list_directory(&self, _: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
            panic!()
        }
        fn resolve_symlinks(&self, _: &Path) -> PathBuf {
            panic!()
        }
        fn run_git(
            &self,
            _: &Path,
            _: &[&str],
            _: std::time::Instant,
        ) -> Result<Vec<u8>, tagout::host::GitError> {
            panic!()
        }
    }

    #[test]
    fn panic_blocks_the_call_in_each_agents_reply_format() {
        let hook = Hook { host: &PanickingHost, arguments: Arguments::default() };
        for agent in tagout::agent::AGENTS {
            let reply = hook.respond(agent.setup.probe_payload.as_bytes()).unwrap();
            let decision =
                if agent.prompt_events.contains(&Event::Before) { r#":"ask""# } else { r#":"deny""# };
            assert!(reply.contains(decision) && reply.contains("guard.fault"), "{}: {reply}", agent.name);
        }
    }

    #[test]
    fn unchecked_tool_does_not_access_the_host() {
        let hook = Hook { host: &PanickingHost, arguments: Arguments::default() };
        assert_eq!(hook.respond(br#"{"hook_event_name": "PreToolUse", "tool_name": "Glob"}"#), None);
    }
}
