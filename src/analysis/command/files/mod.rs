//! Emits the effects on the files that a command's arguments name.

mod emptied;
mod file_sets;
mod revision;

use crate::analysis::Interpreter;
use crate::analysis::command::{ProgramCall, file_mode};
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::catalog::{Access, OutputKind, Role};
use crate::model::action::{ContentKind, Effect, RemovalKind, WriteMode};
use crate::model::value::SymbolicString;

impl<'a> Interpreter<'a> {
    /// Evaluates every file role except `Role::File`, which `print_output` reads.
    #[inline(never)]
    pub(in crate::analysis) fn eval_file_roles(&mut self, call: &ProgramCall<'_, 'a>) {
        let (frame, command) = (call.client_frame, call.command);
        let recursive = command.entry.recursive;
        let mut last_glob = None;
        for (role, path) in command.roles() {
            match role {
                Role::Out | Role::Append | Role::Edit | Role::Create if path.text != "-" => {
                    let mut files = self.list_found_files(frame, path);
                    files.extend(self.expand_large_glob(frame, path));
                    files.extend(self.find_edited_vaults(call, path));
                    self.eval_write_role(call, role, path);
                    self.emit_file_writes(call, role, &files);
                }
                Role::OutIfWrite if command.entry.access == Some(Access::Write) => {
                    self.eval_write_role(call, Role::Out, path)
                }
                // The matches of one glob are emitted as a single removal, so that policies check them together.
                Role::Remove => match &path.matched_by {
                    None => self.emit_removal(frame, path, recursive),
                    Some(glob) if last_glob == Some(glob) => {}
                    Some(glob) => {
                        last_glob = Some(glob);
                        self.emit_removal(
                            frame,
                            &SymbolicString { is_glob: true, ..path.with_text(&**glob) },
                            recursive,
                        );
                    }
                },
                Role::Emptied | Role::Rebuilt if command.entry.access == Some(Access::Write) => {
                    self.eval_emptied_directory(frame, role, path)
                }
                Role::Permissions => {
                    let unsafe_mode = command
                        .get_values(Role::Mode)
                        .next()
                        .and_then(|mode| file_mode::classify_mode(&mode.text));
                    self.emit(
                        frame,
                        Effect::SetPermissions {
                            path: self.shell.to_absolute_path(path),
                            unsafe_mode,
                            recursive,
                        },
                    );
                }
                Role::Linked => {
                    self.eval_transfer(call, path, false);
                    self.record_link(call, path);
                }
                Role::Source | Role::Moved => self.eval_transfer(call, path, role == Role::Moved),
                Role::Diff => {
                    let diff = if path.text == "-" {
                        frame.stdin
                    } else {
                        Some(self.open_file_content(frame, &self.shell.to_absolute_path(path)))
                    };
                    self.eval_diff(call, diff);
                }
                Role::Key => self.check_secret_name(call, path),
                Role::Pattern if frame.location.is_guarded() => self.check_secret_search(call, path),
                // A filter with a path argument also reads the file system.
                Role::Path if command.entry.access == Some(Access::Filter) => self.emit(frame, Effect::Read),
                _ => {}
            }
        }
    }

    pub(in crate::analysis) fn eval_write_role(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        role: Role,
        path: &SymbolicString,
    ) {
        let (frame, entry) = (call.client_frame, &call.command.entry);
        let write_mode = match role {
            Role::Out | Role::Edit if entry.output_kind == OutputKind::Ciphertext => {
                WriteMode::Generated(ContentKind::Ciphertext)
            }
            Role::Out => WriteMode::Replace(None),
            Role::Append => WriteMode::Append(None),
            Role::Edit => WriteMode::Edit(None),
            _ => WriteMode::Create,
        };
        let index = self.actions.len();
        let content = self.write_file(frame, path, write_mode);
        if let Some(stdin) = frame.stdin.filter(|_| entry.saves_input) {
            let content_kind = self.classify_content(stdin, path);
            self.dataflow.update(content, |copy| copy.content_kind = content_kind);
            self.dataflow.print(content, Chunk::Stream(stdin));
        } else if role != Role::Create {
            self.dataflow.print(content, Chunk::Unknown);
        }
        self.record_written_content(index, content);
    }

    pub(in crate::analysis) fn emit_removal(
        &mut self,
        frame: &Frame,
        path: &SymbolicString,
        recursive: bool,
    ) {
        // An empty path names no file. It must not resolve to the working directory.
        if path.text.is_empty() {
            return;
        }
        let Some(query) = self.get_find_query(path) else {
            let removal_kind = if recursive { RemovalKind::Tree } else { RemovalKind::Single };
            let mut absolute_path = self.shell.to_absolute_path(path);
            // With a trailing slash, `rm` follows a symlink.
            if path.text.ends_with('/') && !absolute_path.text.ends_with('/') {
                absolute_path.text.push('/');
            }
            return self.emit(frame, Effect::RemoveFile { path: absolute_path, removal_kind });
        };
        for root in &query.roots {
            let mut filter = query.filter.clone();
            filter.only_files |= !recursive;
            self.emit(
                frame,
                Effect::RemoveFile { path: root.clone(), removal_kind: RemovalKind::Matching(filter) },
            );
        }
    }
}
