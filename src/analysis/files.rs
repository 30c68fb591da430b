//! Reads and writes of files: emits their actions, and connects them to the `Vfs` and the `Dataflow`.

use std::borrow::Cow;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::Interpreter;
use super::budget::Budget;
use super::credentials::FileSelection;
use super::dataflow::{Chunk, Dataflow};
use super::frame::Frame;
use super::key::Key;
use super::vfs::DESCRIPTOR_DIRECTORY;
use crate::host::FileKind;
use crate::model::action::{Action, Effect, WriteMode};
use crate::model::call::Content;
use crate::model::value::{Placeholder, StreamId, SymbolicString};
use crate::util::limits::{Limit, MAX_TEXT_BYTES};

/// Scanning this many actions or links costs one step.
const ITEMS_PER_STEP: usize = 512;

impl<'a> Interpreter<'a> {
    /// Reports that a file is read, and returns a stream of its content.
    pub(super) fn read_file(&mut self, frame: &Frame, path: &SymbolicString, recursive: bool) -> StreamId {
        if matches!(path.text.as_str(), "-" | "/dev/stdin") {
            return frame.stdin.unwrap_or(Dataflow::DISCARDED);
        }
        self.mark_used_as_path(path);
        let path = self.shell.to_absolute_path(path);
        let stream = self.open_file_content(frame, &path);
        if recursive {
            self.trace_tree(frame, stream, &path, FileSelection::Command);
        }
        if !path.text.starts_with(DESCRIPTOR_DIRECTORY) && path.text != "/dev/null" {
            self.emit(&frame.with_stdout(stream), Effect::ReadFile { path, recursive });
        }
        stream
    }

    /// An error message shows the `path` of a file that cannot be opened.
    fn mark_used_as_path(&mut self, path: &SymbolicString) {
        self.dataflow.mark_sinks(path.stream, |sinks| sinks.consumed = true);
    }

    /// Returns a stream of the content of the absolute `path`, without reporting a read.
    pub(super) fn open_file_content(&mut self, frame: &Frame, path: &SymbolicString) -> StreamId {
        let is_local = !frame.location.has_remote_filesystem || path.text.starts_with(DESCRIPTOR_DIRECTORY);
        let chunk = match (self.vfs.get_written(&frame.location, &path.text), path.as_literal()) {
            (Some(stream), _) => Chunk::Stream(stream),
            (_, Some("/dev/null")) => Chunk::Text(SymbolicString::default()),
            (_, Some(path)) if is_local => Chunk::File(path.to_owned()),
            _ => Chunk::Unknown,
        };
        let is_on_disk = matches!(chunk, Chunk::File(_) | Chunk::Unknown);
        let stream = self.dataflow.open_with(chunk);
        if is_on_disk {
            self.trace_file(frame, stream, path);
        }
        stream
    }

    /// Marks `stream` as executed and returns its text, for which `Dataflow::get_text_up_to` describes `max_bytes`
    /// and `read_file`.
    pub(super) fn read_executed_text(
        &mut self,
        stream: StreamId,
        max_bytes: usize,
        read_file: &mut dyn FnMut(&mut Budget, &str, usize) -> Option<String>,
    ) -> SymbolicString {
        self.dataflow.mark_sinks(Some(stream), |sinks| sinks.executed = true);
        let mut code = self.dataflow.get_text_up_to(stream, max_bytes, &mut |path, remaining_bytes| {
            read_file(&mut self.budget, path, remaining_bytes)
        });
        if self.dataflow.get(stream).is_some_and(|stream| stream.is_partly_read) {
            code.text.extend(['\n', Placeholder::AnyText.sentinel()]);
        }
        self.code_provenance.merge(&code.provenance);
        code
    }

    /// Returns the text of a `stream` that is run as a script, and reports the files that cannot be read.
    pub(super) fn read_code(&mut self, frame: &Frame, stream: StreamId) -> SymbolicString {
        let host = self.host;
        let code = self
            .read_executed_text(stream, MAX_TEXT_BYTES, &mut |_, path, _| host.read_text(path.as_ref()).ok());
        for path in self.dataflow.get_source_files(stream) {
            match code.could_hold_syntax().then(|| host.read_text(path.as_ref()).err()).flatten() {
                Some(error) if error.kind() == ErrorKind::FileTooLarge => {
                    self.emit(frame, Effect::OverLimit(Limit::Text))
                }
                Some(error) => self.report_read_error(frame, &path, &error),
                None => {}
            }
            self.budget.add_for_file(path, &code.text);
        }
        self.consume_steps(frame, code.text.len() / 1024);
        code
    }

    /// Ignores a missing file, a FIFO and a device, which hold no text before the call runs.
    pub(super) fn report_read_error(&mut self, frame: &Frame, path: &str, error: &io::Error) {
        if error.kind() == ErrorKind::PermissionDenied
            || self.host.get_file_kind(&self.host.resolve_symlinks(path.as_ref())) == Some(FileKind::File)
        {
            self.emit_unchecked(frame, format!("{path} cannot be read: {error}"));
        }
    }

    /// Returns the stream of a `path` that is not a regular file, such as `/dev/null`.
    pub(super) fn get_special_output(&self, frame: &Frame, path: &SymbolicString) -> Option<StreamId> {
        match path.text.as_str() {
            "/dev/null" => Some(Dataflow::DISCARDED),
            "/dev/stdout" | "/dev/fd/1" => Some(frame.stdout),
            "/dev/stderr" | "/dev/fd/2" => Some(frame.stderr),
            "/dev/tty" => Some(Dataflow::PRINTED),
            path => self.vfs.get_written_locally(path).filter(|_| path.starts_with(DESCRIPTOR_DIRECTORY)),
        }
    }

    /// Reports that `path` is written, and returns the stream that receives the written text.
    pub(super) fn write_file(
        &mut self,
        frame: &Frame,
        path: &SymbolicString,
        write_mode: WriteMode<'a>,
    ) -> StreamId {
        if let Some(stream) = self.get_special_output(frame, path) {
            return stream;
        }
        self.mark_used_as_path(path);
        let (path, written_stream) = (self.shell.to_absolute_path(path), self.dataflow.open());
        self.dataflow.mark_sinks(Some(written_stream), |sinks| sinks.written = true);
        let content = match &write_mode {
            WriteMode::Append(_) | WriteMode::Edit(_) | WriteMode::Create => {
                self.open_file_content(frame, &path)
            }
            WriteMode::CopyOf(source) => self.open_file_content(frame, source),
            _ => self.dataflow.open(),
        };
        self.dataflow.print(content, Chunk::Stream(written_stream));
        // `[ -f x ] || cp y x` leaves an existing file alone.
        let is_skipped = !frame.location.has_remote_filesystem
            && self.shell.scope.is_set_by_call(Key::MissingFile)
            && self.shell.scope.get(Key::MissingFile).text == path.text
            && self.host.get_file_kind(path.text.as_ref()) == Some(FileKind::File)
            && !self.has_removed(frame, path.text.as_ref());
        if !is_skipped {
            self.vfs.record_write(&frame.location, &path.text, content);
        }
        let is_change = !is_skipped && !matches!(write_mode, WriteMode::Create);
        let mut link_targets = Vec::new();
        if is_change {
            self.consume_steps(frame, self.vfs.get_link_count() / ITEMS_PER_STEP);
            link_targets = self.vfs.resolve_new_links(&frame.location, &path.text);
        }
        self.emit(
            frame,
            Effect::WriteFile { path, write_mode: if is_skipped { WriteMode::Create } else { write_mode } },
        );
        for path in link_targets {
            self.emit(frame, Effect::WriteFile { path, write_mode: WriteMode::Edit(None) });
        }
        written_stream
    }

    /// Whether an earlier action may have removed `file`.
    fn has_removed(&mut self, frame: &Frame, file: &Path) -> bool {
        self.consume_steps(frame, self.actions.len() / ITEMS_PER_STEP);
        let may_remove_file = |action: &Action| match &action.effect {
            Effect::RemoveFile { path, .. } => {
                path.as_literal().is_none_or(|removed| file.starts_with(removed))
            }
            _ => false,
        };
        self.actions.iter().any(may_remove_file)
    }

    /// Records in the write action at `index` what `written_stream` puts in the file. Called after the command is evaluated.
    pub(super) fn record_written_content(&mut self, index: usize, written_stream: StreamId) {
        let content_kind = match self.actions.get(index).map(|action| &action.effect) {
            Some(Effect::WriteFile { path, .. }) => self.classify_content(written_stream, path),
            _ => None,
        };
        let Some((write, later_actions)) = self.actions.get_mut(index..).and_then(<[_]>::split_first_mut)
        else {
            return;
        };
        let Effect::WriteFile { path, write_mode } = &mut write.effect else { return };
        let text = if self.budget.has_written_bytes_remaining() {
            self.dataflow.peek_text(written_stream, self.host)
        } else {
            Placeholder::AnyText.into()
        };
        self.budget.consume_written_bytes(text.text.len());
        let is_known = text.as_literal().is_some();
        let content = is_known.then_some(Content::Text(Cow::Owned(text.text)));
        let reads_file = |effect: &Effect<'_>| matches!(effect, Effect::ReadFile { path: read_path, .. } if read_path.text == path.text);
        match (&mut *write_mode, content_kind) {
            (WriteMode::Replace(_), _) if later_actions.iter().any(|action| reads_file(&action.effect)) => {
                *write_mode = WriteMode::EmptiedBeforeRead
            }
            (WriteMode::Replace(_), Some(content_kind)) => *write_mode = WriteMode::Generated(content_kind),
            (WriteMode::Replace(written_content) | WriteMode::Append(written_content), _) => {
                *written_content = content
            }
            _ => {}
        }
    }
}
