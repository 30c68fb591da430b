//! The contexts that a call selects, and the credentials that it takes, for its later commands.

use super::target::get_target_parameters;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::catalog::{Client, ParsedCommand, Role, TargetParameter};
use crate::model::target::Target;
use crate::model::value::SymbolicString;
use crate::util::limits::MAX_CONDITIONAL_SWITCHES;

type Parameter = (TargetParameter, SymbolicString);

/// A change of a client's default target, such as `kubectl config use-context`. It lasts for the rest of the call.
pub struct ContextSwitch {
    client: Client,
    machine: Option<String>,
    parameters: Vec<Parameter>,
    /// The guarded account whose credentials were taken. With a `Context` parameter, it guards only that context.
    account: Option<Target>,
    takes_credentials: bool,
    /// Whether the switch runs on every path to the command being evaluated.
    is_certain: bool,
}

impl ContextSwitch {
    /// Returns the defaults that the switch sets for `client`.
    pub(super) fn get_parameters(&self, client: Client) -> &[Parameter] {
        if self.client == client { &self.parameters } else { &[] }
    }
}

impl<'a> Interpreter<'a> {
    /// Records an entry with `switches`. If it takes credentials too, it creates a context in that account.
    #[inline(never)]
    pub(super) fn record_switch(
        &mut self,
        frame: &Frame,
        command: &ParsedCommand<'a>,
        mut parameters: Vec<Parameter>,
    ) {
        let account = self.resolve_guarded_account(frame, command);
        if command.entry.takes_credentials.is_some() {
            // The other parameters, such as gcloud's configuration, belong to the account's client.
            parameters
                .retain(|(kind, _)| matches!(kind, TargetParameter::Context | TargetParameter::Account));
        }
        self.switches.push(ContextSwitch {
            client: command.entry.client.unwrap_or_default(),
            machine: get_machine_name(frame).map(String::from),
            parameters,
            account,
            takes_credentials: command.entry.takes_credentials.is_some(),
            // A `Path` is the file that receives the switch, which later commands may not read.
            is_certain: command.get_values(Role::Path).next().is_none() && !command.has_flag("--dry-run"),
        });
    }

    /// Records the account of an entry with `takes_credentials`, unless only a wrapped command gets them. The call is
    /// assumed to export them, since it can do so in too many ways to follow.
    #[inline(never)]
    pub(super) fn record_credentials(&mut self, frame: &Frame, command: &ParsedCommand<'a>) {
        let has_wrapped_command =
            command.roles().any(|(role, _)| matches!(role, Role::Command | Role::Script));
        if let Some(client) = command.entry.takes_credentials.filter(|_| !has_wrapped_command)
            && let Some(account) = self.resolve_guarded_account(frame, command)
        {
            let machine = get_machine_name(frame).map(String::from);
            self.switches.push(ContextSwitch {
                client,
                machine,
                parameters: Vec::new(),
                account: Some(account),
                takes_credentials: true,
                is_certain: true,
            });
        }
    }

    fn resolve_guarded_account(&self, frame: &Frame, command: &ParsedCommand<'a>) -> Option<Target> {
        let client = command.entry.takes_credentials?;
        // A cluster's name is the `Context` of the kube client, and only a name to the account's client.
        let parameters = get_target_parameters(command).into_iter().map(|(kind, value)| {
            (if kind == TargetParameter::Context { TargetParameter::Name } else { kind }, value)
        });
        let (account, _) = self.resolve_with_switches(frame, command, client, &Vec::from_iter(parameters));
        account.class.is_guarded().then_some(account)
    }

    /// Returns the latest guarded account whose credentials any program in `frame` may find in its environment.
    pub(super) fn find_exported_account(&self, frame: &Frame) -> Option<&Target> {
        let is_exported = |switch: &&ContextSwitch| {
            switch.parameters.is_empty() && switch.machine.as_deref() == get_machine_name(frame)
        };
        self.switches.iter().rev().filter(is_exported).find_map(|switch| switch.account.as_ref())
    }

    /// Marks the switches from `start_index` on as conditional, because the code that made them may not have run.
    pub(in crate::analysis) fn mark_switches_conditional(&mut self, start_index: usize) {
        let switches = self.switches.iter_mut().skip(start_index);
        switches.filter(|switch| !switch.parameters.is_empty()).for_each(|switch| switch.is_certain = false);
    }

    /// Returns the strictest target that the context switches can select for `client`, and whether every conditional
    /// switch was tried.
    pub(super) fn resolve_with_switches(
        &self,
        frame: &Frame,
        command: &ParsedCommand<'a>,
        client: Client,
        command_parameters: &[Parameter],
    ) -> (Target, bool) {
        if self.switches.is_empty() {
            return (self.resolve_parameters(frame, command, client, command_parameters.to_vec()), true);
        }
        self.resolve_after_switches(frame, command, client, command_parameters)
    }

    #[inline(never)]
    fn resolve_after_switches(
        &self,
        frame: &Frame,
        command: &ParsedCommand<'a>,
        client: Client,
        command_parameters: &[Parameter],
    ) -> (Target, bool) {
        // gcloud's variable takes precedence over the project that `gcloud config set` has stored.
        let is_overridden =
            client == Client::Gcloud && self.shell.scope.get_exported("CLOUDSDK_CORE_PROJECT").is_some();
        let applies = |switch: &&ContextSwitch| {
            !is_overridden && switch.client == client && switch.machine.as_deref() == get_machine_name(frame)
        };
        let mut applied_switches: Vec<&ContextSwitch> = self.switches.iter().filter(applies).collect();
        let resolve_after = |applied_switches: &[&ContextSwitch]| {
            let earlier_parameters = applied_switches.iter().flat_map(|switch| &switch.parameters);
            let parameters: Vec<Parameter> = earlier_parameters.chain(command_parameters).cloned().collect();
            let account = find_context_account(applied_switches, &parameters).cloned();
            account
                .into_iter()
                .fold(self.resolve_parameters(frame, command, client, parameters), Target::merge_stricter)
        };
        let mut target = resolve_after(&applied_switches);
        for _ in 0..MAX_CONDITIONAL_SWITCHES {
            let Some(index) = applied_switches.iter().rposition(|switch| !switch.is_certain) else { break };
            applied_switches.remove(index);
            target = target.merge_stricter(resolve_after(&applied_switches));
        }
        if uses_exported_credentials(client, command_parameters)
            && let Some(account) = self.find_exported_account(frame)
        {
            target = target.merge_stricter(account.clone());
        }
        (target, applied_switches.iter().all(|switch| switch.is_certain))
    }
}

/// Returns the guarded account in which one of `switches` created the context that `parameters` select.
fn find_context_account<'s>(switches: &[&'s ContextSwitch], parameters: &[Parameter]) -> Option<&'s Target> {
    let (_, selected) = parameters.iter().rfind(|(kind, _)| *kind == TargetParameter::Context)?;
    let is_selected =
        |(kind, name): &Parameter| *kind == TargetParameter::Context && name.text == selected.text;
    let creator =
        switches.iter().rfind(|switch| switch.takes_credentials && switch.parameters.iter().any(is_selected));
    creator?.account.as_ref()
}

/// AWS keys in the environment take precedence over `AWS_PROFILE`, but not over `--profile`.
fn uses_exported_credentials(client: Client, parameters: &[Parameter]) -> bool {
    matches!(client, Client::Aws | Client::Terraform | Client::Pulumi)
        && parameters.iter().all(|(kind, _)| *kind != TargetParameter::Account)
}

/// Returns the name of the remote machine of `frame`. `None` for the local machine and its containers, which may share
/// its config.
fn get_machine_name(frame: &Frame) -> Option<&str> {
    let target = frame
        .location
        .target
        .as_deref()
        .filter(|target| frame.location.has_remote_filesystem && !target.is_local);
    target.map(|target| target.name.as_str())
}
