//! Evaluates commands that copy, move or link files.

use std::path::PathBuf;

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::catalog::{CopyLayout, Role};
use crate::host::{FileKind, WalkError, is_absent};
use crate::model::action::{Effect, RemovalKind, WriteMode};
use crate::model::paths::{get_file_name, get_parent, remove_dot_segments};
use crate::model::value::SymbolicString;

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(in crate::analysis) fn record_link(&mut self, call: &ProgramCall<'_, 'a>, target: &SymbolicString) {
        let mut names =
            call.command.get_values(Role::Create).chain(call.command.get_values(Role::Destination));
        let Some(name) = names.next().map(|name| self.shell.to_absolute_path(name)) else { return };
        let link =
            if self.vfs.is_directory(&name) { name.join_path(get_file_name(&target.text)) } else { name };
        // A relative target is resolved against the link's directory for a symlink, and against the cwd for a hard
        // link.
        let relative_to_link = (!target.text.starts_with('/'))
            .then(|| link.with_text(format!("{}/{}", get_parent(&link.text), target.text)));
        for target in [self.shell.to_absolute_path(target)].into_iter().chain(relative_to_link) {
            self.vfs.record_link(&call.client_frame.location, &link.text, target);
        }
    }

    #[inline(never)]
    pub(in crate::analysis) fn eval_transfer(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        source: &SymbolicString,
        is_move: bool,
    ) {
        let (frame, command) = (call.client_frame, call.command);
        let (target_directory, destination) =
            (command.get_values(Role::Into).next_back(), command.get_values(Role::Destination).next_back());
        let sources =
            command.roles().filter(|(role, _)| matches!(role, Role::Source | Role::Moved | Role::Linked));
        let source_count = sources.take(2).count();
        if let Some(destination_path) = target_directory.or(destination) {
            let is_directory = target_directory.is_some() || source_count > 1;
            match command.entry.copy_layout {
                CopyLayout::Name => self.eval_copy(frame, source, destination_path, is_directory),
                CopyLayout::Contents => {
                    self.eval_copy(frame, &source.join_path("."), destination_path, is_directory)
                }
                CopyLayout::Path => {
                    self.eval_copy(frame, source, &append_parent(destination_path, &source.text), true);
                }
            }
        }
        if is_move {
            self.emit(
                frame,
                Effect::RemoveFile {
                    path: self.shell.to_absolute_path(source),
                    removal_kind: RemovalKind::Moved,
                },
            );
        }
    }

    pub(in crate::analysis) fn eval_copy(
        &mut self,
        frame: &Frame,
        source: &SymbolicString,
        destination_path: &SymbolicString,
        is_target_directory: bool,
    ) {
        if let Some(output) = self.get_special_output(frame, destination_path) {
            let content = self.read_file(frame, source, false);
            return self.dataflow.print(output, Chunk::Stream(content));
        }
        for file in self.expand_large_glob(frame, source) {
            self.eval_copy(
                frame,
                &SymbolicString { is_glob: false, ..source.with_text(file.to_string_lossy()) },
                destination_path,
                true,
            );
        }
        let is_inside_directory = is_target_directory
            || destination_path.text.ends_with('/')
            || (!frame.location.has_remote_filesystem
                && self.vfs.is_directory(&self.shell.to_absolute_path(destination_path)));
        let written_path = match get_file_name(&source.text) {
            name if is_inside_directory && name != "." => {
                SymbolicString { is_glob: source.is_glob, ..destination_path.join_path(name) }
            }
            _ => destination_path.clone(),
        };
        let (source, written_path) =
            (self.shell.to_absolute_path(source), self.shell.to_absolute_path(&written_path));
        if !frame.location.has_remote_filesystem {
            self.emit_entry_copies(frame, &source, &written_path);
        }
        self.write_file(frame, &written_path, WriteMode::CopyOf(source));
    }

    /// Emits a write for each entry under `source`. Descends only into directories that also exist under
    /// `destination`, since only those have files to overwrite.
    fn emit_entry_copies(&mut self, frame: &Frame, source: &SymbolicString, destination: &SymbolicString) {
        let mut pending = vec![(PathBuf::from(&source.text), PathBuf::from(&destination.text))];
        while let Some((directory, target)) = pending.pop() {
            if self.host.get_file_kind(&self.host.resolve_symlinks(&target)) != Some(FileKind::Directory) {
                continue;
            }
            let mut entries = match self.host.list_directory(&directory) {
                Ok(entries) => entries,
                Err(cause) if is_absent(&cause) => continue,
                Err(cause) => {
                    self.report_walk_error(frame, &WalkError::Unreadable { directory, cause });
                    continue;
                }
            };
            if let Err(error) = self.budget.directory_entries.consume(entries.len()) {
                return self.report_walk_error(frame, &error);
            }
            entries.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
            for (name, kind) in entries {
                let (source_path, destination_path) = (directory.join(&name), target.join(&name));
                let written = destination.with_text(self.convert_written_path(frame, &destination_path).text);
                self.write_file(
                    frame,
                    &written,
                    WriteMode::CopyOf(source.with_text(source_path.to_string_lossy())),
                );
                if kind == FileKind::Directory {
                    pending.push((source_path, destination_path));
                }
            }
        }
    }
}

/// Returns the directory below `destination` that receives the last component of `source`, for `CopyLayout::Path`.
pub fn append_parent(destination: &SymbolicString, source: &str) -> SymbolicString {
    let parent = source.trim_end_matches('/').rsplit_once('/').map_or("", |(parent, _)| parent);
    destination.with_text(format!(
        "{}/",
        remove_dot_segments(&format!("{}/{parent}", destination.text)).trim_end_matches('/')
    ))
}
