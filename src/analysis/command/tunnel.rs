//! Follows a loopback port to the target of the tunnel that listens on it.

use super::target::get_target_parameters;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::analysis::scope::Scope;
use crate::catalog::{Client, Handler, ParsedCommand, Role};
use crate::host::Process;
use crate::model::paths::get_file_name;
use crate::model::target::{Target, TargetClass};
use crate::model::value::SymbolicString;
use crate::util::limits::STEPS_PER_LISTENER_SEARCH;
use crate::util::lists::{targets, tunnels};

/// The characters between the names in an argument such as `project:region:instance` or `{"host":["db"]}`.
const NAME_SEPARATORS: [char; 10] = [':', ',', '=', '@', '/', '"', '[', ']', '{', '}'];

impl<'a> Interpreter<'a> {
    /// Returns `target`, guarded if its loopback port is forwarded to a guarded target.
    pub(super) fn follow_tunnel(
        &mut self,
        frame: &Frame,
        command: &ParsedCommand<'a>,
        target: Target,
    ) -> Target {
        // A plain GET is too common to pay for a search of the process table.
        let is_plain_get = command.entry.handler == Some(Handler::Http)
            && !command.roles().any(|(role, _)| matches!(role, Role::Method | Role::Body));
        let is_skipped = is_plain_get || target.class.is_guarded() || frame.location.has_remote_filesystem;
        let Some(port) = target.loopback_port.filter(|_| !is_skipped) else { return target };
        // A test run against a database on its usual port is too common to pay for a search of the process table.
        if command.entry.name == Some("test") && targets::USUAL_PORTS.matches(&port.to_string()) {
            return target;
        }
        self.resolve_listener(frame, port, target)
    }

    /// Returns the target that the listener on `port` forwards to, or else `target`, which is that port.
    #[inline(never)]
    fn resolve_listener(&mut self, frame: &Frame, port: u16, target: Target) -> Target {
        if !self.tunnel_targets.contains_key(&port) && self.consume_steps(frame, STEPS_PER_LISTENER_SEARCH) {
            let tunnel_target = self.find_tunnel_target(frame, port).map_err(|error| error.to_string());
            self.tunnel_targets.insert(port, tunnel_target);
        }
        match self.tunnel_targets.get(&port) {
            // The tunnel can change before the call runs, so the target is never `Verified`.
            Some(Ok(Some(remote))) => Target {
                kind: target.kind,
                name: format!("{} (a tunnel to {})", target.name, remote.name),
                class: TargetClass::Guarded,
                is_local: false,
                connection: None,
                ..remote.clone()
            },
            Some(Err(error)) => {
                let resolution = format!("the listener on port {port} cannot be identified: {error}");
                Target { class: TargetClass::Unresolved, resolution, ..target }
            }
            _ => target,
        }
    }

    fn find_tunnel_target(&mut self, frame: &Frame, port: u16) -> std::io::Result<Option<Target>> {
        let is_candidate =
            |program: &str| tunnels::CLIENTS.matches(program) || tunnels::HELPERS.matches(program);
        let lineage = self.host.find_listener(port, &is_candidate)?;
        Ok(lineage.iter().find_map(|process| self.resolve_guarded_target(frame, process)))
    }

    /// Returns the target of `process`, if it is a tunnel client and the target is guarded.
    fn resolve_guarded_target(&mut self, frame: &Frame, process: &Process) -> Option<Target> {
        // ssh's master connection renames itself, and only the name of its socket still identifies the host.
        let title = process.argv.join(" ");
        if let Some(socket) = title.strip_prefix("ssh: ").and_then(|title| title.strip_suffix(" [mux]")) {
            return self.find_first_guarded(frame, split_names(get_file_name(socket)));
        }
        let (program, arguments) = split_client_command(&process.argv)?;
        let words: Vec<SymbolicString> = arguments.iter().map(|word| word.as_str().into()).collect();
        let mut scope = Scope::new_local(self.host, process.cwd.as_deref().unwrap_or("".as_ref()));
        for (name, value) in &process.variables {
            scope.set(name.as_str(), value.as_str().into());
            scope.export(name);
        }
        let (client, target) = self.with_child_scope(scope, |interpreter| {
            let command = interpreter.config.programs.parse_command(program, &words, interpreter);
            let resolve = |command: Box<ParsedCommand<'a>>| {
                let client = command.entry.client.unwrap_or_default();
                let target =
                    interpreter.resolve_parameters(frame, &command, client, get_target_parameters(&command));
                (command.entry.client, Some(target))
            };
            command.map(resolve).unwrap_or_default()
        });
        // A service, instance or host in any argument counts too. ssh's other arguments are key files and options.
        let name_arguments =
            arguments.iter().filter(|word| client != Some(Client::Ssh) && !word.starts_with(['/', '.']));
        target
            .filter(|target| target.class.is_guarded())
            .or_else(|| self.find_first_guarded(frame, name_arguments.flat_map(|word| split_names(word))))
    }
}

fn split_names(word: &str) -> impl Iterator<Item = &str> {
    word.split(NAME_SEPARATORS).filter(|name| !name.is_empty() && !name.starts_with('-'))
}

/// Returns the name and arguments of the tunnel client in `argv`, which an interpreter may run.
fn split_client_command(argv: &[String]) -> Option<(&str, &[String])> {
    let mut words = argv.iter().enumerate().filter(|(_, word)| !word.starts_with('-'));
    let (index, path) = words.find(|(_, word)| !tunnels::HELPERS.matches(get_file_name(word)))?;
    let name = match get_file_name(path).trim_end_matches(".py") {
        "azure.cli" => "az",
        name => name,
    };
    tunnels::CLIENTS.matches(name).then_some((name, argv.get(index + 1..)?))
}
