//! `scp` and `rsync`, whose paths can each be on another machine.

use crate::analysis::Interpreter;
use crate::analysis::command::target::get_target_parameters;
use crate::analysis::command::{ProgramCall, append_parent};
use crate::analysis::dataflow::{Chunk, Dataflow};
use crate::analysis::frame::Frame;
use crate::analysis::scope::Scope;
use crate::catalog::{Access, CopyLayout, Handler, ParsedCommand, Role, TargetParameter};
use crate::model::action::{Effect, RemovalKind, UnknownReason, WriteMode};
use crate::model::paths::get_file_name;
use crate::model::value::SymbolicString;

/// A source or destination of a copy, with the frame whose file system contains `path`.
struct CopyEndpoint {
    frame: Frame,
    path: SymbolicString,
    is_remote: bool,
}

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(in crate::analysis) fn eval_remote_copy(&mut self, call: &ProgramCall<'_, 'a>) {
        let command = call.command;
        let sources: Vec<CopyEndpoint> =
            command.get_values(Role::Source).map(|path| self.resolve_endpoint(call, path)).collect();
        let destination =
            command.get_values(Role::Destination).next().map(|path| self.resolve_endpoint(call, path));
        for endpoint in sources.iter().chain(&destination) {
            // The remote shell expands the path, and would run a command embedded in it.
            let is_code = endpoint.is_remote
                && (endpoint.path.could_hold_syntax()
                    || endpoint.path.text.contains(['$', '`', ';', '|', '&', '>']));
            let unproven_argument =
                command.unproven_argument.clone().or_else(|| is_code.then(|| endpoint.path.to_string()));
            self.emit(&endpoint.frame, Effect::from_unproven_argument(unproven_argument));
        }
        self.dataflow.print(call.client_frame.stdout, Chunk::Unknown);
        let Some(destination) = destination.filter(|_| command.entry.access == Some(Access::Write)) else {
            return;
        };
        for source in &sources {
            self.eval_endpoint_copy(call, source, &destination, sources.len() > 1);
        }
    }

    fn eval_endpoint_copy(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        source: &CopyEndpoint,
        destination: &CopyEndpoint,
        has_multiple_sources: bool,
    ) {
        let command = call.command;
        // For rsync, `directory/` means the contents of the directory.
        let is_contents = call.has_handler(Handler::Rsync) && source.path.text.ends_with('/');
        let dot = if is_contents { "." } else { "" };
        // With `--relative`, the part of the source after `/./` is recreated below the destination.
        let relative_destination = (command.entry.copy_layout == CopyLayout::Path).then(|| {
            let relative_path =
                source.path.text.split_once("/./").map_or(&*source.path.text, |(_, path)| path);
            append_parent(&destination.path, &format!("{relative_path}{dot}"))
        });
        let source_path = source.path.with_text(format!("{}{dot}", source.path.text));
        let stream = self.with_endpoint_scope(source, |interpreter| {
            interpreter.read_file(&source.frame, &source_path, command.entry.recursive)
        });
        match self.get_special_output(&destination.frame, &destination.path) {
            Some(Dataflow::DISCARDED) => {}
            Some(output) => self.dataflow.connect(stream, output),
            None if destination.is_remote => {
                self.dataflow.mark_sinks(Some(stream), |sinks| sinks.uploaded = true)
            }
            None => self.dataflow.mark_sinks(Some(stream), |sinks| sinks.written = true),
        }
        let source_path = self.with_endpoint_scope(source, |interpreter| SymbolicString {
            text: interpreter.shell.to_absolute_path(&source_path).text,
            ..source_path.clone()
        });
        if command.has_flag("--remove-source-files") {
            self.emit(
                &source.frame,
                Effect::RemoveFile { path: source_path.clone(), removal_kind: RemovalKind::Moved },
            );
        }
        self.with_endpoint_scope(destination, |interpreter| {
            let (frame, destination_path) =
                (&destination.frame, relative_destination.as_ref().unwrap_or(&destination.path));
            let name = if is_contents { "." } else { get_file_name(&source.path.text) };
            if command.has_flag("--delete") {
                let path = interpreter.shell.to_absolute_path(&destination_path.join_path(name));
                interpreter.emit(
                    frame,
                    Effect::RemoveFile { path, removal_kind: RemovalKind::MissingFrom(source_path.clone()) },
                );
            }
            if !source.is_remote {
                let source_path = if is_contents { source_path.join_path(".") } else { source_path.clone() };
                return interpreter.eval_copy(frame, &source_path, destination_path, has_multiple_sources);
            }
            let absolute_path = interpreter.shell.to_absolute_path(destination_path);
            let is_target_directory = destination_path.text.ends_with('/')
                || has_multiple_sources
                || interpreter.vfs.is_directory(&absolute_path)
                || interpreter.has_created(frame, &absolute_path);
            let written_path =
                if is_target_directory { destination_path.join_path(name) } else { destination_path.clone() };
            let content = interpreter.write_file(frame, &written_path, WriteMode::Replace(None));
            interpreter.dataflow.connect(stream, content);
            interpreter.dataflow.print(content, Chunk::Unknown);
        });
    }

    /// Whether an earlier command, such as `mkdir`, has created `path`.
    fn has_created(&self, frame: &Frame, path: &SymbolicString) -> bool {
        let creates_path = |effect: &Effect| matches!(effect, Effect::WriteFile { path: created, write_mode: WriteMode::Create } if created.text == path.text);
        self.vfs.get_written(&frame.location, &path.text).is_some()
            && self.actions.iter().any(|action| creates_path(&action.effect))
    }

    fn with_endpoint_scope<T>(&mut self, endpoint: &CopyEndpoint, eval: impl FnOnce(&mut Self) -> T) -> T {
        self.with_child_scope(
            if endpoint.is_remote { Scope::new_remote() } else { self.shell.scope.clone() },
            eval,
        )
    }

    fn resolve_endpoint(&mut self, call: &ProgramCall<'_, 'a>, operand: &SymbolicString) -> CopyEndpoint {
        let Some((host, path)) = split_host(&operand.text) else {
            return CopyEndpoint {
                frame: call.client_frame.clone(),
                path: operand.clone(),
                is_remote: false,
            };
        };
        let mut parameters =
            vec![(TargetParameter::Host, SymbolicString { is_glob: false, ..operand.with_text(host) })];
        let shell = call.command.get_flag_values("--rsh").next_back();
        let ssh = shell.and_then(|shell| self.parse_ssh_command(&shell.text));
        parameters.extend(ssh.as_deref().into_iter().flat_map(get_target_parameters));
        let frame =
            self.resolve_target(call.client_frame, call.command, &parameters).with_remote_filesystem();
        if shell.is_some()
            && ssh.is_none_or(|ssh| ssh.unproven_argument.is_some() || !ssh.operands.is_empty())
        {
            self.emit(&frame, Effect::Unknown(UnknownReason::Argument("--rsh".to_owned())));
        }
        let path = if path.is_empty() { "~/" } else { path };
        CopyEndpoint {
            frame,
            path: SymbolicString { is_glob: path.contains(['*', '?', '[', '{']), ..operand.with_text(path) },
            is_remote: true,
        }
    }

    /// Parses `text`, the value of rsync's `--rsh`, if it is an ssh command.
    fn parse_ssh_command(&self, text: &str) -> Option<Box<ParsedCommand<'a>>> {
        let words: Vec<SymbolicString> = shlex::split(text)?.into_iter().map(SymbolicString::from).collect();
        let (_, arguments) = words.split_first().filter(|(program, _)| program.text == "ssh")?;
        self.config.programs.parse_command("ssh", arguments, self)
    }
}

/// Splits `host:path`, `[address]:path` or a URL into host and path. An `operand` with a slash before the colon is a
/// local path.
fn split_host(operand: &str) -> Option<(String, &str)> {
    if let Some((_, rest)) =
        operand.split_once("://").filter(|(scheme, _)| matches!(*scheme, "scp" | "sftp" | "rsync"))
    {
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        return Some((format!("ssh://{authority}"), path));
    }
    let (host, path) = operand.split_once("]:").or_else(|| operand.split_once(':'))?;
    (!host.is_empty() && !host.contains('/')).then(|| (host.replace('[', ""), path.trim_start_matches(':')))
}
