//! Describes how each command uses the local machine and its arguments, for a call that may be allowed.
//!
//! This is a pass over the finished actions, so that a call without a verified target pays nothing for it.

mod arguments;
mod git;
mod kind;

use std::rc::Rc;

use super::Interpreter;
use super::frame::Frame;
use super::key::Key;
use super::scope::{Elements, Scope};
use crate::model::action::{Action, Effect, Invocation};
use crate::model::paths::{get_file_name, remove_dot_segments};
use crate::model::target::TargetClass;
use crate::model::usage::CommandUsage;
use crate::model::value::{StreamId, SymbolicString};
use crate::util::lists::local;

/// The state in which an action is evaluated.
pub struct ActionContext {
    cwd: Elements,
    /// An earlier `cd` may have failed although the analysis assumes that it did not.
    is_cwd_assumed: bool,
    stdin: Option<StreamId>,
}

impl ActionContext {
    pub fn new(scope: &Scope, frame: &Frame) -> Self {
        Self {
            cwd: scope.get_elements(Key::Cwd),
            is_cwd_assumed: scope.is_set_by_call(Key::AssumedCwd),
            stdin: frame.stdin,
        }
    }

    pub fn get_cwd(&self) -> Option<SymbolicString> {
        self.cwd.first().cloned()
    }

    pub fn get_stdin(&self) -> Option<StreamId> {
        self.stdin
    }
}

impl Interpreter<'_> {
    /// Sets `Action::usage` and marks the exposed streams, unless the call cannot be allowed anyway.
    pub(super) fn describe_usage(&mut self) {
        let is_verified = |action: &Action| action.location.get_target_class() == Some(TargetClass::Verified);
        let prevents_allow = |action: &Action| match &action.effect {
            Effect::Unknown(_) | Effect::OverLimit(_) => true,
            Effect::Write | Effect::Destroy { .. } => action.location.target.is_some(),
            Effect::Sql(statement) => !statement.kind.is_read(),
            _ => false,
        };
        if self.actions.iter().any(is_verified)
            && !self.actions.iter().any(prevents_allow)
            && !self.dataflow.has_expanded_assumed_text()
        {
            self.describe_commands();
        }
    }

    #[inline(never)]
    fn describe_commands(&mut self) {
        let (mut actions, contexts) =
            (std::mem::take(&mut self.actions), std::mem::take(&mut self.action_contexts));
        let mut exported_paths = std::mem::take(&mut self.shell.exported_config_paths);
        let has_local_effects = actions
            .iter()
            .any(|action| action.location.target.is_none() && !matches!(action.effect, Effect::Filter));
        // The actions of one command are adjacent, and share its description.
        let mut previous: Option<(&Rc<Invocation>, Elements, bool, Rc<CommandUsage>)> = None;
        for (Action { command, location, usage, .. }, context) in actions.iter_mut().zip(contexts) {
            if location.has_remote_filesystem {
                self.dataflow.mark_sinks(context.stdin, |sinks| sinks.forwarded = true);
            }
            let has_local_use = has_local_effects && !location.has_remote_filesystem;
            let is_same_command = |(other, cwd, had_local_use, _): &(&Rc<Invocation>, Elements, bool, _)| {
                Rc::ptr_eq(other, command) && Rc::ptr_eq(cwd, &context.cwd) && *had_local_use == has_local_use
            };
            if let Some((.., shared)) = previous.as_ref().filter(|entry| is_same_command(entry)) {
                *usage = Some(shared.clone());
                continue;
            }
            // Roles only matter for the output of another command, and for the local parts of the call.
            let needs_roles = has_local_use || command.argv.iter().any(|word| word.stream.is_some());
            let parsed = needs_roles.then(|| self.parse_invocation(command)).flatten();
            self.mark_exposed_arguments(command, parsed.as_deref(), location);
            let cwd = context.cwd.first().cloned().unwrap_or_default();
            let mut config_paths = std::mem::take(&mut exported_paths);
            if let Some(parsed) = &parsed {
                let candidates = arguments::list_config_candidates(command, parsed);
                config_paths.extend(candidates.iter().map(|path| join_cwd(&cwd, path)));
            }
            let description = Rc::new(CommandUsage {
                kind: kind::classify_command(command, parsed.as_deref(), &cwd),
                has_certain_paths: has_local_use
                    && !context.is_cwd_assumed
                    && self.has_only_transparent_wrappers(command),
                config_paths,
                cwd,
            });
            *usage = Some(description.clone());
            previous = Some((command, context.cwd, has_local_use, description));
        }
        for value in std::mem::take(&mut self.shell.exported_settings) {
            if !self.is_public_setting(&value) {
                self.dataflow.mark_exposed(&value);
            }
        }
        if self.dataflow.has_untraced_text {
            for stream in &self.action_outputs {
                self.dataflow.mark_sinks(Some(*stream), |sinks| sinks.exposed = true);
            }
        }
        self.actions = actions;
    }

    /// A wrapper without a catalog entry is a shell function.
    fn has_only_transparent_wrappers(&self, command: &Invocation) -> bool {
        command.iter_wrappers().all(|wrapper| {
            local::TRANSPARENT_WRAPPERS.matches(get_program(wrapper))
                || self.parse_invocation(wrapper).is_none()
        })
    }
}

fn get_program(command: &Invocation) -> &str {
    command.argv.first().map_or("", |program| get_file_name(&program.text))
}

/// Returns `path` as an absolute path, if `cwd` is one.
fn join_cwd(cwd: &SymbolicString, path: &SymbolicString) -> SymbolicString {
    let directory = if path.text.starts_with('/') { "" } else { &cwd.text };
    path.with_text(remove_dot_segments(&[directory, "/", &path.text].concat()))
}
