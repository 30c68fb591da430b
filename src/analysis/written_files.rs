//! Shows the resolver the local files that the call has written.

use std::ffi::OsString;
use std::path::Path;

use super::Interpreter;
use super::frame::Frame;
use crate::host::is_absent;
use crate::model::action::Location;
use crate::model::paths::normalize_lexically;
use crate::model::value::Placeholder;
use crate::resolver::WrittenFiles;
use crate::util::limits::MAX_TEXT_BYTES;

impl Interpreter<'_> {
    /// Returns `None` if a client in `frame` can see no file that the call has changed.
    pub(super) fn get_written_files(&self, frame: &Frame) -> Option<&dyn WrittenFiles> {
        (self.vfs.has_local_changes() && !frame.location.has_remote_filesystem).then_some(self)
    }

    /// Returns the target of the newest link that the call has created at or above `path`.
    fn find_link_target(&self, path: &str) -> Option<String> {
        self.vfs.resolve_new_links(&Location::default(), path).into_iter().next().map(|target| target.text)
    }
}

impl WrittenFiles for Interpreter<'_> {
    fn contains(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        self.vfs.find_local_file(&path).is_some() || self.find_link_target(&path).is_some()
    }

    fn read_text(&self, path: &Path) -> Option<String> {
        let path = path.to_string_lossy();
        let link_target = self.find_link_target(&path);
        let file = normalize_lexically(link_target.as_deref().unwrap_or(&path));
        let Some(stream) = self.vfs.find_local_file(&file) else {
            return Some(
                self.host
                    .read_text(link_target?.as_ref())
                    .unwrap_or_else(|_| Placeholder::AnyText.sentinel().into()),
            );
        };
        // An append creates a missing file. The missing source of a copy is unknown: any program may have created it.
        let mut read_source = |source: &str, _| match self.host.read_text(source.as_ref()) {
            Err(error) if is_absent(&error) && normalize_lexically(source) == file => Some(String::new()),
            result => result.ok(),
        };
        Some(self.dataflow.get_text_up_to(stream, MAX_TEXT_BYTES, &mut read_source).text)
    }

    fn list_names(&self, directory: &Path) -> Vec<OsString> {
        self.vfs.list_local_names(&directory.to_string_lossy())
    }
}
