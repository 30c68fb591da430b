//! Connects a program's input to its output, and reports output that is a secret.

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::credentials::OutputFilter;
use crate::analysis::dataflow::Dataflow;
use crate::catalog::{Access, CatalogEntry, OutputKind, Role};
use crate::model::action::{ContentKind, Effect, SecretKind};
use crate::model::value::{StreamId, SymbolicString};

impl<'a> Interpreter<'a> {
    pub(in crate::analysis) fn print_output(&mut self, call: &ProgramCall<'_, 'a>) {
        let (frame, entry) = (call.client_frame, &call.command.entry);
        let inputs = self.open_inputs(call);
        let passes_input =
            entry.output_kind.may_show_input() && matches!(entry.access, Some(Access::Filter | Access::Read));
        for input in &inputs {
            if passes_input {
                self.connect_filtered(*input, frame.stdout, || OutputFilter::Command(frame.command.clone()));
            } else {
                self.dataflow.mark_sinks(Some(*input), |sinks| sinks.consumed = true);
            }
        }
        if entry.output_kind == OutputKind::Variables {
            self.print_exports(call);
        }
        if let Some(stdin) = frame
            .stdin
            .filter(|stdin| passes_input && entry.access == Some(Access::Filter) && inputs.contains(stdin))
        {
            self.dataflow.update(stdin, |stream| stream.is_partly_read = true);
        }
        let output = self.dataflow.get(frame.stdout);
        let content_kind = get_content_kind(entry)
            .filter(|content_kind| output.is_some_and(|stream| stream.holds_only(*content_kind)));
        for chunk in self.get_printed_chunks(call, &inputs) {
            self.dataflow.print(frame.stdout, chunk);
        }
        self.dataflow.update(frame.stdout, |stream| {
            stream.producer = Some(frame.command.clone());
            stream.content_kind = content_kind;
        });
        self.emit_printed_secret(call);
    }

    /// Returns the streams of the files that `call` reads, or its standard input if it names no file.
    fn open_inputs(&mut self, call: &ProgramCall<'_, 'a>) -> Vec<StreamId> {
        let (frame, entry) = (call.client_frame, &call.command.entry);
        let files: Vec<SymbolicString> = call
            .command
            .get_values(Role::File)
            .flat_map(|path| self.expand_found_path(frame, path))
            .collect();
        if !files.is_empty() {
            return files.iter().map(|path| self.read_file(frame, path, entry.recursive)).collect();
        }
        if frame.stdin.is_none() && entry.recursive && call.command.accepts_many_operands(Role::File) {
            return vec![self.read_file(frame, &".".into(), true)];
        }
        frame.stdin.into_iter().collect()
    }

    /// Connects the source stream of each printed variable to stdout: printing the variable discloses part of that
    /// file.
    #[inline(never)]
    fn print_exports(&mut self, call: &ProgramCall<'_, 'a>) {
        let names = &call.command.operands;
        let printed = self
            .shell
            .scope
            .list_exports()
            .filter(|(name, _)| names.is_empty() || names.iter().any(|word| word.text == *name));
        for stream in Vec::from_iter(printed.filter_map(|(_, value)| value.stream)) {
            // The listing is checked for credentials by the values of its variables.
            self.connect_filtered(stream, call.client_frame.stdout, || OutputFilter::Discard);
        }
    }

    fn emit_printed_secret(&mut self, call: &ProgramCall<'_, 'a>) {
        let frame = call.client_frame;
        let secret = match call.command.entry.output_kind {
            OutputKind::Credential => SecretKind::Credential,
            OutputKind::Secret | OutputKind::Variables => SecretKind::TargetSecret,
            OutputKind::PossibleSecret => SecretKind::Possible,
            _ => return,
        };
        let outputs = call.command.get_values(Role::Out).chain(call.command.get_values(Role::Edit));
        let stdout = outputs.last().filter(|path| path.text != "-").map_or(frame.stdout, |path| {
            self.get_special_output(frame, path)
                .unwrap_or_else(|| self.open_file_content(frame, &self.shell.to_absolute_path(path)))
        });
        if [stdout, frame.stdout, frame.stderr] != [Dataflow::DISCARDED; 3] {
            self.emit(&call.target_frame.with_stdout(stdout), Effect::PrintSecret(secret));
        }
    }
}

fn get_content_kind(entry: &CatalogEntry<&str>) -> Option<ContentKind> {
    match entry.output_kind {
        OutputKind::Ciphertext => Some(ContentKind::Ciphertext),
        _ => entry.restores.then_some(ContentKind::Revision),
    }
}
