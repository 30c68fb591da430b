//! Collects the target parameters of a client command and passes them to the resolver.

use std::path::Path;

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::catalog::{Client, Handler, ParsedCommand, Role, TargetParameter};
use crate::model::action::Effect;
use crate::model::target::Target;
use crate::model::value::SymbolicString;
use crate::resolver::{ALL_NAMESPACES, ResolveRequest};
use crate::util::limits::MAX_CONDITIONAL_SWITCHES;

impl<'a> Interpreter<'a> {
    /// Returns the frame of the target of `command`. `overrides` take precedence over the command's own parameters.
    pub(in crate::analysis) fn resolve_target(
        &mut self,
        frame: &Frame,
        command: &ParsedCommand<'a>,
        overrides: &[(TargetParameter, SymbolicString)],
    ) -> Frame {
        let client = command.entry.client.unwrap_or_default();
        if command.entry.takes_credentials.is_some() && !command.entry.switches {
            self.record_credentials(frame, command);
        }
        // These handlers resolve a separate target for each URL or path.
        let has_multiple_targets =
            matches!(command.entry.handler, Some(Handler::Http | Handler::Rsync | Handler::Scp));
        if client == Client::None || (has_multiple_targets && overrides.is_empty()) {
            return frame.clone();
        }
        let mut parameters = get_target_parameters(command);
        if client == Client::Kube && command.has_flag("--all-namespaces") {
            parameters.push((TargetParameter::Namespace, ALL_NAMESPACES.into()));
        }
        parameters.extend_from_slice(overrides);
        if command.entry.switches {
            self.record_switch(frame, command, parameters);
            return frame.clone();
        }
        let parameters =
            if client == Client::Ssh { self.expand_host_lists(frame, parameters) } else { parameters };
        if client == Client::Ssh
            && parameters.iter().all(|(parameter, _)| *parameter != TargetParameter::Host)
        {
            return frame.clone();
        }
        self.consume_steps(frame, self.switches.len() / 8);
        let (target, is_complete) = self.resolve_with_switches(frame, command, client, &parameters);
        if !is_complete {
            let cause =
                format!("the call has more than {MAX_CONDITIONAL_SWITCHES} conditional context switches");
            self.emit(frame, Effect::Unchecked { cause });
        }
        let target = match client {
            Client::Kube | Client::Platform | Client::Aws => {
                self.merge_file_targets(frame, command, &parameters, target)
            }
            _ => target,
        };
        let may_be_fetched = client == Client::Framework && !target.class.is_guarded();
        let target = may_be_fetched.then(|| self.find_fetched_database(frame)).flatten().unwrap_or(target);
        frame.with_target(self.follow_tunnel(frame, command, target))
    }

    /// Merges into `target` each guarded target that a manifest or a project file selects. A file cannot verify a
    /// target, since the result of a merge is `Verified` only if `target` is.
    #[inline(never)]
    fn merge_file_targets(
        &mut self,
        frame: &Frame,
        command: &ParsedCommand<'a>,
        parameters: &[(TargetParameter, SymbolicString)],
        mut target: Target,
    ) -> Target {
        let client = command.entry.client.unwrap_or_default();
        let file_parameters = if client == Client::Kube {
            let namespaces = self.list_manifest_namespaces(frame, command).into_iter();
            namespaces.map(|name| (TargetParameter::Namespace, name)).collect()
        } else {
            self.list_default_parameters(frame, command, parameters)
        };
        for (kind, value) in file_parameters {
            let parameters = [parameters, &[(kind, SymbolicString::from_external(value))]].concat();
            let (mut file_target, _) = self.resolve_with_switches(frame, command, client, &parameters);
            if self.consume_steps(frame, 1) && file_target.class.is_guarded() {
                file_target.resolution.push_str("; named in a file that the command reads");
                target = target.merge_stricter(file_target);
            }
        }
        target
    }

    #[inline(never)]
    pub(super) fn resolve_parameters(
        &self,
        frame: &Frame,
        command: &ParsedCommand<'a>,
        client: Client,
        mut parameters: Vec<(TargetParameter, SymbolicString)>,
    ) -> Target {
        let variable_parameters = command.get_variable_parameters();
        let missing = variable_parameters
            .iter()
            .filter(|(_, parameter)| parameters.iter().all(|(explicit, _)| explicit != parameter));
        let from_variables: Vec<_> = missing
            .filter_map(|(name, parameter)| Some((*parameter, self.shell.scope.get_exported(name)?)))
            .collect();
        parameters.extend(from_variables);
        let directory = self.shell.scope.get_cwd();
        let request = ResolveRequest {
            client,
            parameters: &parameters,
            get_variable: &|name| self.shell.scope.get_exported(name),
            variable_parameters: &variable_parameters,
            env_files: &command
                .entry
                .env_files
                .unwrap_or_default()
                .split_ascii_whitespace()
                .collect::<Vec<_>>(),
            cwd: directory.as_literal().filter(|directory| directory.starts_with('/')).map(Path::new),
            has_remote_filesystem: frame.location.has_remote_filesystem,
        };
        self.resolver.resolve(&request, self.get_written_files(frame))
    }

    /// Expands host lists and host files, as `pssh` takes them, into one `Host` parameter per host.
    #[inline(never)]
    fn expand_host_lists(
        &mut self,
        frame: &Frame,
        parameters: Vec<(TargetParameter, SymbolicString)>,
    ) -> Vec<(TargetParameter, SymbolicString)> {
        let (lists, others): (Vec<_>, Vec<_>) = parameters.into_iter().partition(|(parameter, _)| {
            matches!(parameter, TargetParameter::Host | TargetParameter::Inventory)
        });
        let mut hosts = Vec::new();
        for (parameter, mut list) in lists {
            if parameter == TargetParameter::Inventory {
                let stream = self.read_file(frame, &list, false);
                list = self.dataflow.get_text(stream, self.host);
            }
            let names =
                list.text.split(|c: char| c == ',' || c.is_whitespace()).filter(|name| !name.is_empty());
            // sftp takes a path after the host.
            let host_names = names.map(|name| {
                name.split_once(':')
                    .filter(|(_, rest)| !rest.contains(':') && !rest.starts_with("//"))
                    .map_or(name, |(host, _)| host)
            });
            hosts.extend(host_names.map(|name| list.with_text(name)));
        }
        others.into_iter().chain(hosts.into_iter().map(|host| (TargetParameter::Host, host))).collect()
    }
}

pub fn get_target_parameters(command: &ParsedCommand<'_>) -> Vec<(TargetParameter, SymbolicString)> {
    let explicit = command.roles().filter_map(|(role, value)| match role {
        Role::TargetParameter(parameter) => Some((parameter, value.clone())),
        _ => None,
    });
    explicit.chain(command.entry.name.map(|name| (TargetParameter::Name, name.into()))).collect()
}
