//! Decides whether a new value of `PATH` still finds only installed programs.

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::model::value::has_placeholder;
use crate::util::limits::MAX_SEARCH_PATH_BYTES;
use crate::util::lists::programs;

/// Stands for the `PATH` of a remote machine. It consists of `Placeholder::Word`, so it is one word and no flag.
pub const REMOTE_SEARCH_PATH: &str = "/\u{FDD1}/\u{FDD1}bin";

impl Interpreter<'_> {
    /// Whether `search_path` consists of the inherited `PATH` and the usual directories for programs.
    pub(super) fn is_ordinary_search_path(&self, frame: &Frame, search_path: &str) -> bool {
        if search_path.len() > MAX_SEARCH_PATH_BYTES {
            return false;
        }
        let (inherited, home) = if frame.location.has_remote_filesystem {
            (Some(REMOTE_SEARCH_PATH.to_owned()), None)
        } else {
            (self.host.get_variable("PATH"), self.host.get_variable("HOME").filter(|home| home.len() > 1))
        };
        let is_ordinary = |directory: &str| {
            let directory = directory.strip_suffix('/').unwrap_or(directory);
            let in_home =
                home.as_deref().into_iter().chain(["~"]).find_map(|home| directory.strip_prefix(home));
            let is_listed = programs::SYSTEM_DIRECTORIES.matches(directory)
                || programs::PACKAGE_DIRECTORIES.matches(directory)
                || in_home.is_some_and(|suffix| programs::HOME_DIRECTORIES.matches(suffix));
            is_listed && !directory.contains("..") && !has_placeholder(directory)
        };
        let added = format!(":{search_path}:")
            .replace(&format!(":{}:", inherited.unwrap_or_else(|| "/bin".into())), ":/bin:");
        !search_path.is_empty() && added.split_terminator(':').skip(1).all(is_ordinary)
    }
}
