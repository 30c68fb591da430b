//! Selects the local files that are checked for credentials before they are printed.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use globset::Glob;

use super::{OutputFilter, SourceContent};
use crate::analysis::Interpreter;
use crate::analysis::command::build_path_filter;
use crate::analysis::frame::Frame;
use crate::catalog::Role;
use crate::host::{FileKind, GitError};
use crate::model::paths::{get_file_name, get_path_name};
use crate::model::value::{StreamId, SymbolicString};
use crate::util::limits::{MAX_CREDENTIAL_SEARCH_DEPTH, MAX_CREDENTIAL_SEARCH_DIRECTORIES};
use crate::util::lists::{disposable, live_credentials as lists};

/// What decides which files below a directory are read.
pub enum FileSelection {
    /// The arguments of the command.
    Command,
    /// An agent's search tool, which reads hidden files but not those that git ignores.
    Tool { glob: Option<String>, is_for_secret: bool },
}

/// Whether `path` is a kind of file that is not checked: source code, prose, a log or a binary format.
pub fn is_skipped(path: &str) -> bool {
    let name = get_file_name(path);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    !extension.is_empty()
        && (lists::SKIPPED_EXTENSIONS.matches(extension)
            || (lists::SOURCE_EXTENSIONS.matches(extension) && !lists::SOURCE_SETTINGS.matches(name)))
}

/// Whether the name of `path` says that it holds settings.
pub fn is_settings_file(path: &Path) -> bool {
    lists::SETTINGS.matches_path_suffix(path)
}

/// Whether a search for `pattern` is one for credentials.
pub fn is_secret_search(pattern: &str) -> bool {
    lists::SECRET_SEARCHES.matches(&pattern.to_lowercase())
}

impl Interpreter<'_> {
    /// Records that `stream` receives the content of the local file at `path`.
    pub(in crate::analysis) fn trace_file(&mut self, frame: &Frame, stream: StreamId, path: &SymbolicString) {
        if frame.location.has_remote_filesystem || is_skipped(&path.text) {
            return;
        }
        // The other processes of the session have much the same environment.
        if path.text.starts_with("/proc/") && path.text.ends_with("/environ") {
            self.trace_environment(frame, stream);
        } else if let Some(path) = path.as_literal() {
            self.add_source(frame, stream, SourceContent::File(path.to_owned()));
        }
    }

    /// Records that a tool prints the local file at `path`, through `filter` if it has one.
    pub(in crate::analysis) fn trace_tool_read(
        &mut self,
        frame: &Frame,
        path: &SymbolicString,
        filter: Option<OutputFilter>,
    ) {
        if !is_skipped(&path.text) {
            let content = self.dataflow.open();
            self.trace_file(frame, content, path);
            self.connect_filtered(content, frame.stdout, || filter.unwrap_or(OutputFilter::Copy));
        }
    }

    /// Records that `stream` receives the content of the files below `root`, if that is a local directory.
    pub(in crate::analysis) fn trace_tree(
        &mut self,
        frame: &Frame,
        stream: StreamId,
        root: &SymbolicString,
        selection: FileSelection,
    ) {
        if let Some(root) =
            root.as_literal().filter(|root| !frame.location.has_remote_filesystem && !is_skipped(root))
        {
            self.add_source(frame, stream, SourceContent::Tree(root.to_owned(), selection));
        }
    }

    /// Lists the settings files near the top of `root`. For a search for credentials, lists other data files too.
    pub(super) fn list_searched_files(
        &self,
        frame: &Frame,
        root: &Path,
        selection: &FileSelection,
    ) -> Vec<PathBuf> {
        let is_for_secret = match selection {
            FileSelection::Tool { is_for_secret, .. } => *is_for_secret,
            FileSelection::Command => self.parse_invocation(&frame.command).is_some_and(|command| {
                command.get_values(Role::Pattern).any(|pattern| is_secret_search(&pattern.text))
            }),
        };
        let is_source_directory =
            |path: &Path| !is_for_secret && lists::SOURCE_DIRECTORIES.matches(get_path_name(path));
        let (mut files, mut pending) = (Vec::new(), VecDeque::from([(root.to_owned(), 0)]));
        for _ in 0..MAX_CREDENTIAL_SEARCH_DIRECTORIES {
            let Some((directory, depth)) = pending.pop_front() else { break };
            // The command cannot read a directory that cannot be listed either.
            let mut entries = self.host.list_directory(&directory).unwrap_or_default();
            entries.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
            let enters_children = depth < MAX_CREDENTIAL_SEARCH_DEPTH && !is_source_directory(&directory);
            for (name, kind) in entries {
                if kind == FileKind::Directory {
                    let path = directory.join(name);
                    if enters_children
                        && !is_source_directory(&path)
                        && !disposable::NOT_SEARCHED.matches_path_suffix(&path)
                    {
                        pending.push_back((path, depth + 1));
                    }
                } else if !is_skipped(&name.to_string_lossy()) {
                    files.extend(
                        Some(directory.join(name)).filter(|path| is_for_secret || is_settings_file(path)),
                    );
                }
            }
        }
        files
    }

    /// Whether a search of `root` reads the `file` below it.
    pub(super) fn is_searched(
        &mut self,
        frame: &Frame,
        root: &Path,
        file: &Path,
        selection: &FileSelection,
    ) -> bool {
        let relative = file.strip_prefix(root).unwrap_or(file);
        // As in ripgrep, a glob that names the file overrides the rules for hidden and ignored files.
        let (reads_hidden, reads_ignored) = match selection {
            FileSelection::Tool { glob: None, .. } => (true, false),
            FileSelection::Tool { glob: Some(globs), .. } => return matches_tool_glob(globs, relative),
            FileSelection::Command => {
                let Some(command) = self.parse_invocation(&frame.command) else { return true };
                if !build_path_filter(&command)(relative) {
                    return false;
                }
                let words = || frame.command.argv.iter().map(|word| word.text.as_str());
                let is_named = command.get_values(Role::Include).any(|glob| !glob.text.starts_with('!'));
                let unrestricted_count = command.get_flag_values("-u").count();
                match words().next().map(get_file_name) {
                    Some("git") if command.has_flag("--untracked") => (true, false),
                    Some("git") if !words().any(|word| word == "--no-index") => {
                        return self.is_tracked_by_git(root, relative);
                    }
                    Some("rg") if !is_named => (
                        command.has_flag("--hidden") || unrestricted_count > 1,
                        unrestricted_count > 0 || words().any(|word| word.starts_with("--no-ignore")),
                    ),
                    Some("ag") if unrestricted_count == 0 => {
                        (command.has_flag("--hidden"), command.has_flag("-U"))
                    }
                    _ => (true, true),
                }
            }
        };
        let is_hidden = relative.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        (reads_hidden || !is_hidden) && (reads_ignored || !self.is_ignored_by_git(root, relative))
    }

    /// If git gives no answer, the file counts as tracked, so the call asks.
    fn is_tracked_by_git(&mut self, root: &Path, relative: &Path) -> bool {
        let arguments =
            ["--literal-pathspecs", "ls-files", "--error-unmatch", "--", &relative.to_string_lossy()];
        !matches!(self.host.run_git(root, &arguments, self.budget.get_git_deadline()), Err(GitError::Exit(_)))
    }

    /// If git fails, the file counts as not ignored, so the call asks.
    fn is_ignored_by_git(&mut self, root: &Path, relative: &Path) -> bool {
        let arguments = ["check-ignore", "--quiet", "--no-index", "--", &relative.to_string_lossy()];
        self.host.run_git(root, &arguments, self.budget.get_git_deadline()).is_ok()
    }
}

/// `globs` are separated by spaces, or by commas outside braces. An invalid one may select any file.
fn matches_tool_glob(globs: &str, relative: &Path) -> bool {
    let separators: &[char] = if globs.contains('{') { &[' '] } else { &[' ', ','] };
    globs.split(separators).any(|pattern| {
        let (glob, is_negated) = pattern.strip_prefix('!').map_or((pattern, false), |glob| (glob, true));
        Glob::new(glob).ok().map(|glob| glob.compile_matcher()).is_none_or(|matcher| {
            (matcher.is_match(relative) || matcher.is_match(get_path_name(relative))) != is_negated
        })
    })
}
