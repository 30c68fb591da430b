//! Sourcing an env file that only assigns variables. Unlike a script, it does not prevent an allow.

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::analysis::vfs::DESCRIPTOR_DIRECTORY;
use crate::model::paths::is_environment_file;
use crate::model::value::{StreamId, SymbolicString};
use crate::syntax::formats::dotenv;
use crate::util::limits::MAX_ENV_FILTER_STREAMS;

impl Interpreter<'_> {
    /// Returns the text and the stream of the file at `path`, if it is a local env file with nothing but assignments.
    /// The text has no stream, so that evaluating it does not mark the file as executed.
    pub(super) fn open_env_file(
        &mut self,
        frame: &Frame,
        path: &SymbolicString,
    ) -> Option<(SymbolicString, StreamId)> {
        if path.text.starts_with(DESCRIPTOR_DIRECTORY) {
            return self.open_filtered_env_file(path);
        }
        let file = self.shell.to_absolute_path(path);
        let is_on_disk =
            !frame.location.has_remote_filesystem && self.vfs.get_written_locally(&file.text).is_none();
        let file = file.as_literal().filter(|file| is_on_disk && is_environment_file(file.as_ref()))?;
        // Bash searches `PATH` first for a name without a slash.
        let search_path = self.shell.scope.get("PATH").text;
        let is_shadowed = !path.text.contains('/')
            && search_path.split(':').any(|directory| {
                directory.starts_with('/') && self.vfs.exists(format!("{directory}/{}", path.text).as_ref())
            });
        self.host
            .read_text(file.as_ref())
            .ok()
            .filter(|text| !is_shadowed && dotenv::has_only_assignments(text))?;
        let stream = self.read_file(frame, path, false);
        let text = self.dataflow.get_text(stream, self.host);
        self.budget.add_for_file(file.to_owned(), &text.text);
        self.mark_sourced(&text);
        Some((SymbolicString { stream: None, ..text }, stream))
    }

    /// Like `open_env_file`, for the `path` of a process substitution such as `<(grep NAME .env)`.
    fn open_filtered_env_file(&self, path: &SymbolicString) -> Option<(SymbolicString, StreamId)> {
        let stream = self.vfs.get_written_locally(&path.text)?;
        let text = Some(stream)
            .filter(|stream| self.is_from_env_files(*stream))
            .map(|stream| self.dataflow.get_text(stream, self.host))?;
        text.as_literal().filter(|text| dotenv::has_only_assignments(text))?;
        Some((SymbolicString { stream: None, ..text }, stream))
    }

    /// Whether files flow into `stream`, and all of them are local env files.
    pub(in crate::analysis) fn is_from_env_files(&self, stream: StreamId) -> bool {
        // Without this bound, a long pipeline would be traversed once for each of its commands.
        if self.dataflow.iter_upstream(stream).nth(MAX_ENV_FILTER_STREAMS).is_some() {
            return false;
        }
        let files = self.dataflow.get_source_files(stream);
        !files.is_empty() && files.iter().all(|file| is_environment_file(file.as_ref()))
    }
}
