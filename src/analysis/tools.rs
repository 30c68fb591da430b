//! The entry point of the interpreter for each kind of tool call.

mod task;

use std::path::Path;

use super::Interpreter;
use super::credentials::{FileSelection, OutputFilter, is_secret_search};
use super::frame::Frame;
use crate::model::action::{Effect, RemovalKind, WriteMode};
use crate::model::call::{ChangeKind, FileChange, SearchQuery, Tool};
use crate::model::rule::Rule;
use crate::model::span::Span;
use crate::model::value::SymbolicString;
use crate::syntax::windows::WindowsShell;

impl<'a> Interpreter<'a> {
    pub(super) fn eval_tool(&mut self, tool: &'a Tool<'a>) {
        match tool {
            Tool::Shell(text) => {
                let frame = self.begin_source(text);
                self.eval_shell_process(&frame, text);
            }
            Tool::PowerShell(text) => {
                let frame = self.begin_source(text);
                self.eval_windows_text(&frame, WindowsShell::PowerShell, &text.as_ref().into());
            }
            Tool::Sql(text) => {
                let frame = self.begin_source(text);
                self.eval_server_sql(&frame, text, None);
            }
            Tool::RunTask(task) => self.eval_task(task),
            Tool::DiscardWorktree => {
                self.emit(
                    &Frame::new(vec!["ExitWorktree".into()]),
                    Effect::Destroy { rule: Rule::GIT_DISCARD },
                );
            }
            Tool::ChangeFiles(changes) => {
                for change in changes {
                    self.eval_file_change(change);
                }
            }
            Tool::ReadFile(path, lines) => {
                let (frame, path) = self.resolve_file_tool_path("Read", path);
                self.trace_tool_read(&frame, &path, lines.map(OutputFilter::Lines));
                self.emit(&frame, Effect::ReadFile { path, recursive: false });
            }
            Tool::Search { paths, glob, query } => {
                for path in paths {
                    self.eval_search(path, glob.as_deref(), query.as_ref());
                }
            }
            Tool::Mcp { server, name, input } => self.eval_mcp(server, name, input),
        }
    }

    fn eval_file_change(&mut self, change: &'a FileChange<'a>) {
        let (frame, path) = self.resolve_file_tool_path("Edit", &change.path);
        if !self.consume_steps(&frame, 0) {
            return;
        }
        let write_mode = match &change.kind {
            ChangeKind::Write(text) => WriteMode::Replace(Some(text.clone())),
            ChangeKind::Edit { old, new } => WriteMode::Edit(Some((old.clone(), new.clone()))),
            ChangeKind::Delete => {
                return self.emit(&frame, Effect::RemoveFile { path, removal_kind: RemovalKind::Single });
            }
        };
        self.emit(&frame, Effect::WriteFile { path, write_mode });
    }

    #[inline(never)]
    fn eval_search(&mut self, path: &Path, glob: Option<&str>, query: Option<&SearchQuery>) {
        let (frame, path) = self.resolve_file_tool_path("Search", path);
        if !self.consume_steps(&frame, 1) {
            return;
        }
        let create_filter = || query.cloned().map(OutputFilter::Search);
        let pattern = glob.map_or_else(|| path.text.clone(), |glob| format!("{}/{glob}", path.text));
        if glob.is_some() || pattern.contains(['*', '?']) {
            let files = self.list_glob_matches(&pattern.replace("**/", "")).unwrap_or_else(|| {
                self.emit(
                    &frame,
                    Effect::Unchecked { cause: format!("the files that match {pattern} cannot be listed") },
                );
                Vec::new()
            });
            for file in files {
                let path = SymbolicString::from(file);
                self.trace_tool_read(&frame, &path, create_filter());
                self.emit(&frame, Effect::ReadFile { path, recursive: false });
            }
        }
        let is_for_secret = query.is_some_and(|query| is_secret_search(&query.pattern));
        let (content, glob) = (self.dataflow.open(), glob.map(String::from));
        self.trace_file(&frame, content, &path);
        self.trace_tree(&frame, content, &path, FileSelection::Tool { glob, is_for_secret });
        self.connect_filtered(content, frame.stdout, || create_filter().unwrap_or(OutputFilter::Copy));
        self.emit(&frame, Effect::ReadFile { path, recursive: true });
    }

    /// Makes `text` the source of the call, and returns the frame that spans it.
    fn begin_source(&mut self, text: &'a str) -> Frame {
        self.source = text;
        self.budget.add_for_input(text);
        Frame { span: Span { start: 0, end: text.len() }, ..Frame::new(Vec::new()) }
    }

    /// Returns the frame of the file tool `name`, and `path` made absolute.
    fn resolve_file_tool_path(&self, name: &str, path: &Path) -> (Frame, SymbolicString) {
        (
            Frame::new(vec![name.into()]),
            self.shell.to_absolute_path(&self.shell.expand_tilde(&path.to_string_lossy())),
        )
    }
}

/// The items of an array, or any other `value` as the only item.
pub(super) fn list_items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
