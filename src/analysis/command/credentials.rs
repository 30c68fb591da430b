//! Programs that give a target's credentials to a command which runs on the client's machine.

use std::rc::Rc;

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::frame::Frame;
use crate::catalog::{Access, Client, Role, TargetParameter};
use crate::model::action::{Action, Effect, UnknownReason};
use crate::model::target::TargetClass;
use crate::model::value::SymbolicString;

impl<'a> Interpreter<'a> {
    /// Evaluates `source assume prod`, whose script is on `PATH` and exports credentials. Returns whether `argv` is
    /// such a command.
    pub(in crate::analysis) fn eval_sourced_login(&mut self, frame: &Frame, argv: &[SymbolicString]) -> bool {
        let frame = frame.with_command(argv.to_vec());
        let is_login = argv.first().is_some_and(|program| !program.text.contains(['/', '.']))
            && self
                .parse_invocation(&frame.command)
                .is_some_and(|command| command.entry.takes_credentials.is_some());
        if is_login {
            self.eval_program(&frame);
        }
        is_login
    }

    /// Evaluates an entry with `passes_credentials`, such as `aws-vault exec` or `doppler run`.
    pub(super) fn eval_credential_wrapper(&mut self, call: &ProgramCall<'_, 'a>) {
        let (command, first_index) = (call.command, self.actions.len());
        if !command.roles().any(|(role, _)| matches!(role, Role::Command | Role::Script)) {
            return self.eval_by_roles(call);
        }
        match (&command.unproven_argument, command.entry.access) {
            (Some(argument), _) => {
                self.emit(call.target_frame, Effect::Unknown(UnknownReason::Argument(argument.clone())));
            }
            (None, Some(Access::Filter)) => self.emit(call.client_frame, Effect::Filter),
            // A secret store can set any variable, such as `PATH`.
            (None, _) => {
                let variable = format!("a variable from {}", call.name);
                self.emit(call.client_frame, Effect::Unknown(UnknownReason::Variable(variable)));
            }
        }
        let profile = command.get_values(Role::TargetParameter(TargetParameter::Account)).next_back();
        if let Some(profile) = profile.filter(|_| command.entry.client == Some(Client::Aws)) {
            // The profile's keys replace those of the environment. `eval_program` restores the scope.
            for (name, value) in
                [("AWS_PROFILE", profile.clone()), ("AWS_ACCESS_KEY_ID", SymbolicString::default())]
            {
                self.shell.scope.set(name, value);
                self.shell.scope.export(name);
            }
        }
        self.eval_code_arguments(call);
        if call.target_frame.location.is_guarded() {
            let actions = self.actions.get_mut(first_index..).unwrap_or_default();
            let commands = actions.chunk_by_mut(|left, right| Rc::ptr_eq(&left.command, &right.command));
            for actions in commands {
                let changes_files = actions.iter().any(is_file_change);
                for action in actions.iter_mut().filter(|action| may_use_credentials(action, changes_files)) {
                    action.location.target.clone_from(&call.target_frame.location.target);
                }
            }
        }
    }
}

fn is_file_change(action: &Action) -> bool {
    let is_change = matches!(
        action.effect,
        Effect::WriteFile { .. } | Effect::RemoveFile { .. } | Effect::SetPermissions { .. }
    );
    is_change && !action.is_by_redirect
}

/// Whether `action` may use injected credentials to change their target or to print them, whatever target its own
/// arguments resolve to. `changes_files` says that its command is one such as `mkdir`, whose write is to a file.
fn may_use_credentials(action: &Action, changes_files: bool) -> bool {
    let location = &action.location;
    let is_other_machine =
        location.has_remote_filesystem && location.target.as_ref().is_some_and(|target| !target.is_local);
    if is_other_machine
        || location.is_guarded()
        || location.get_target_class() == Some(TargetClass::Unguarded)
    {
        return false;
    }
    match &action.effect {
        Effect::Unknown(UnknownReason::Variable(_)) => false,
        Effect::Unknown(UnknownReason::Argument(_)) => {
            location.get_target_class().is_some_and(|class| class != TargetClass::Unresolved)
        }
        Effect::Write => location.target.is_some() || !changes_files,
        Effect::Sql(statement) => !statement.kind.is_read(),
        Effect::Unknown(_) | Effect::Destroy { .. } | Effect::PrintSecret(_) | Effect::Unparsed { .. } => {
            true
        }
        _ => false,
    }
}
