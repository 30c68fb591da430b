//! Computes the text that a program prints, for the entries whose `prints` key determines it.

use std::path::Path;

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::dataflow::{Chunk, Dataflow};
use crate::catalog::OutputKind;
use crate::host::FileKind;
use crate::host::paths::find_repository_root;
use crate::model::paths::{get_file_name, get_parent};
use crate::model::value::{Placeholder, StreamId, SymbolicString};
use crate::syntax::formats::line_filters::apply_filter;
use crate::util::limits::MAX_ENV_FILE_BYTES;
use crate::util::limits::MAX_LIST_FILTER_STREAMS;

impl<'a> Interpreter<'a> {
    pub(in crate::analysis) fn get_printed_chunks(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        inputs: &[StreamId],
    ) -> Vec<Chunk> {
        // Output that goes straight to the caller is never read back, so its text is not needed.
        if call.client_frame.stdout == Dataflow::PRINTED {
            return Vec::new();
        }
        let copies_input = match call.command.entry.output_kind {
            OutputKind::Input => !call.command.has_unlisted_flag(),
            OutputKind::Lines => {
                !inputs.is_empty() && inputs.iter().all(|input| self.is_list_of_unknowns(*input))
            }
            _ => false,
        };
        if copies_input {
            return inputs.iter().copied().map(Chunk::Stream).collect();
        }
        if let Some(text) = self.filter_env_file(call, inputs) {
            return vec![Chunk::Text(text)];
        }
        // A filter can also send its input to standard error or to a file.
        inputs.iter().for_each(|input| self.dataflow.mark_sinks(Some(*input), |sinks| sinks.exposed = true));
        let Some(line) = self.get_printed_line(call) else { return vec![Chunk::Unknown] };
        if self.may_print_other_path(call, &line) {
            self.dataflow.update(call.client_frame.stdout, |stream| stream.assumes_success = true);
        }
        vec![Chunk::Text(line.with_text(format!("{}\n", line.text)))]
    }

    /// Returns the output of a filter such as `grep` or `cut`, if its one input derives from a local env file.
    fn filter_env_file(&self, call: &ProgramCall<'_, 'a>, inputs: &[StreamId]) -> Option<SymbolicString> {
        let (&[input], Some(arguments)) = (inputs, call.client_frame.command.argv.get(1..)) else {
            return None;
        };
        if !self.is_from_env_files(input) {
            return None;
        }
        let arguments = arguments.iter().map(SymbolicString::as_literal).collect::<Option<Vec<_>>>()?;
        let text = self.dataflow.get_text(input, self.host);
        let input_text = text.as_literal().filter(|text| text.len() <= MAX_ENV_FILE_BYTES)?;
        apply_filter(call.name, &arguments, input_text).map(SymbolicString::from_external)
    }

    /// Whether a flag or a missing file can make the program print something other than `path`.
    fn may_print_other_path(&self, call: &ProgramCall<'_, 'a>, path: &SymbolicString) -> bool {
        let word_count = call.client_frame.command.argv.len();
        match call.command.entry.output_kind {
            OutputKind::Names => true,
            OutputKind::RealPath => {
                word_count > 2 + usize::from(call.name == "readlink")
                    || self.host.get_file_kind(path.text.as_ref()).is_none()
            }
            OutputKind::RepositoryRoot => word_count > 3,
            _ => false,
        }
    }

    /// Whether `stream` is a list of unknown words or of paths from `find`. Filtering its lines does not change its
    /// symbolic value.
    fn is_list_of_unknowns(&self, stream: StreamId) -> bool {
        // Without this bound, a long pipeline would be traversed once for each of its commands.
        if self.dataflow.iter_upstream(stream).nth(MAX_LIST_FILTER_STREAMS).is_some()
            || !self.dataflow.get_source_files(stream).is_empty()
        {
            return false;
        }
        let text = self.dataflow.peek_text(stream, self.host);
        self.get_find_query(&text).is_some() || text.text.trim().chars().eq([Placeholder::Word.sentinel()])
    }

    fn get_printed_line(&mut self, call: &ProgramCall<'_, 'a>) -> Option<SymbolicString> {
        match call.command.entry.output_kind {
            OutputKind::Words => Some(Placeholder::Word.into()),
            OutputKind::Names => self.get_ls_output(call),
            OutputKind::Date => get_date_output(call.command.operands.first()?),
            _ => self.get_printed_path(call),
        }
    }

    /// Returns the output of `ls` if no operand is a directory.
    fn get_ls_output(&self, call: &ProgramCall<'_, 'a>) -> Option<SymbolicString> {
        let is_file = |path: &SymbolicString| {
            let path = self.shell.to_absolute_path(path);
            path.as_literal()
                .is_some_and(|path| self.host.get_file_kind(path.as_ref()) != Some(FileKind::Directory))
        };
        let paths = &call.command.operands;
        let is_plain = !call.client_frame.location.has_remote_filesystem
            && !call.command.has_unlisted_flag()
            && !paths.is_empty();
        (is_plain && paths.iter().all(is_file)).then(|| SymbolicString::join(paths, "\n"))
    }

    /// Returns the output of `dirname`, `basename`, `realpath`, `mktemp` and other programs that print a path.
    fn get_printed_path(&mut self, call: &ProgramCall<'_, 'a>) -> Option<SymbolicString> {
        let (command, frame) = (call.command, call.client_frame);
        let last_word =
            frame.command.argv.last().filter(|word| !word.could_hold_syntax() && !word.is_glob)?;
        let sole_operand = (command.operands.len() == 1).then_some(last_word);
        match (command.entry.output_kind, sole_operand) {
            (OutputKind::Parent, Some(path)) => Some(path.with_text(get_parent(&path.text))),
            (OutputKind::FileName, Some(path)) if frame.command.argv.len() == 2 => {
                Some(path.with_text(get_file_name(&path.text)))
            }
            (OutputKind::RealPath, Some(path)) if !frame.location.has_remote_filesystem => {
                Some(SymbolicString::from(
                    &*self.host.resolve_symlinks(self.shell.to_absolute_path(path).text.as_ref()),
                ))
            }
            (OutputKind::RepositoryRoot, _) if !frame.location.has_remote_filesystem => {
                find_repository_root(Path::new(self.shell.scope.get_cwd().as_literal()?), self.host)
                    .map(SymbolicString::from)
            }
            (OutputKind::TemporaryPath, template) => Some(self.create_temporary_path(call, template)),
            _ => None,
        }
    }

    /// Returns the path that `mktemp` prints, and records it as an empty file.
    #[inline(never)]
    fn create_temporary_path(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        template: Option<&SymbolicString>,
    ) -> SymbolicString {
        let command = call.command;
        let flag_directory =
            command.get_flag_values("-p").next_back().filter(|directory| !directory.text.is_empty());
        let directory = match (flag_directory, template) {
            (Some(directory), _) => &directory.text,
            (None, Some(path)) if !command.has_flag("-t") && !command.has_flag("--tmpdir") => {
                get_parent(&path.text)
            }
            _ => "/tmp",
        };
        // The span's offset makes the path unique for each `mktemp` command.
        let path =
            format!("{directory}/tmp.{}{}", Placeholder::Word.sentinel(), call.client_frame.span.start);
        let path = self.shell.to_normalized_path(&path.into());
        let content = self.dataflow.open();
        self.vfs.record_write(&call.client_frame.location, &path.text, content);
        path
    }
}

/// Returns the output of `date +FORMAT`: `format` with a placeholder for each field.
#[inline(never)]
fn get_date_output(format: &SymbolicString) -> Option<SymbolicString> {
    let mut segments = format.as_literal()?.strip_prefix('+')?.split('%');
    let mut text = segments.next()?.to_owned();
    for segment in segments {
        let is_field = |c: char| c.is_ascii_alphabetic() && !matches!(c, 'n' | 't' | 'c' | 'z');
        text.push(Placeholder::Word.sentinel());
        text.push_str(segment.trim_start_matches(['-', '_']).strip_prefix(is_field)?);
    }
    Some(text.into())
}
