//! Finds the files that a unified diff edits.

use std::io::ErrorKind;
use std::path::PathBuf;

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::command::file_list::build_path_filter;
use crate::analysis::frame::Frame;
use crate::catalog::Role;
use crate::host::{is_absent, vault};
use crate::model::paths::{get_file_name, unescape_path};
use crate::model::value::StreamId;
use crate::util::limits::{DIFF_BYTES_PER_STEP, MAX_DIFF_BYTES, MAX_TEXT_BYTES};

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(in crate::analysis) fn eval_diff(&mut self, call: &ProgramCall<'_, 'a>, diff: Option<StreamId>) {
        let diff = diff.filter(|_| !call.command.has_flag("--dry-run"));
        let Some(diff) = diff.map(|diff| self.read_diff(call.client_frame, diff)) else { return };
        let flag_count =
            call.command.get_flag_values("-p").next_back().and_then(|count| count.text.parse().ok());
        // Without `-p`, git strips one leading directory and patch strips all of them.
        let strip_count = flag_count.or((call.name == "git").then_some(1_usize));
        let is_selected = build_path_filter(call.command);
        self.consume_steps(call.client_frame, diff.len() / DIFF_BYTES_PER_STEP);
        let directory = PathBuf::from(self.shell.to_absolute_path(&".".into()).text);
        let mut files = Vec::new();
        for section in diff.split("\n+++ ").skip(1) {
            let header_path = section.split(['\t', '\r', '\n']).next().unwrap_or_default();
            let is_quoted = header_path.starts_with('"');
            let header_path = header_path.trim_matches('"');
            let path = strip_count.map_or(Some(get_file_name(header_path)), |count| {
                header_path.splitn(count.saturating_add(1), '/').nth(count)
            });
            let added_lines = Vec::from_iter(section.lines().filter_map(|line| line.strip_prefix('+')));
            let path = path
                .filter(|_| header_path != "/dev/null" && !vault::is_encrypted_change(&added_lines))
                .map(|path| if is_quoted { unescape_path(path.as_bytes()) } else { path.into() })
                .filter(|path| is_selected(path));
            files.extend(path.map(|path| if directory.is_absolute() { directory.join(path) } else { path }));
        }
        self.emit_file_writes(call, Role::Edit, &files);
    }

    /// Returns the text of `stream`, followed by the content of its source files that exceed `MAX_TEXT_BYTES`.
    fn read_diff(&mut self, frame: &Frame, stream: StreamId) -> String {
        let diff = self.dataflow.get_text(stream, self.host);
        if diff.iter_placeholders().next().is_none() {
            return diff.text;
        }
        let mut text = diff.text;
        for path in self.dataflow.get_source_files(stream) {
            match self.host.read_up_to(path.as_ref(), MAX_DIFF_BYTES) {
                Ok(content) if content.len() > MAX_TEXT_BYTES => text.extend(["\n", &content]),
                Err(error) if !is_absent(&error) && error.kind() != ErrorKind::InvalidInput => {
                    self.emit_unchecked(frame, format!("{path} cannot be read: {error}"));
                }
                _ => {}
            }
        }
        text
    }
}
