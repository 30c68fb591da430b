//! Checks git commands that discard work.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::git_state::{Checkout, EarlierChange, GitHistory};
use super::lost_files::{LossCause, report_lost_files};
use super::push;
use super::unsaved::find_earlier_writes;
use crate::host::{FileKind, GitError, walk_files};
use crate::model::action::{Action, GitChange, GitState, PushMode};
use crate::model::rule::Rule;
use crate::model::value::SymbolicString;
use crate::policy::disposable::RootDirectories;
use crate::policy::repositories::{FileStatus, find_covering_entry, parse_quoted_path};
use crate::policy::{PolicyContext, Violation};

#[inline(never)]
pub fn check_git_change(
    directory: &SymbolicString,
    change: &GitChange,
    action: &Action,
    context: &PolicyContext,
) -> Option<Violation> {
    let local_directory = directory
        .as_literal()
        .filter(|directory| directory.starts_with('/') && !action.location.has_remote_filesystem);
    let checkout = || Checkout::open(Path::new(local_directory?), context);
    let history = GitHistory { directory, action, context };
    let probe = |rule, find_loss: &dyn Fn(&Checkout, &RootDirectories) -> Result<Loss, GitError>| {
        let roots = RootDirectories::from_context(context);
        if action.location.has_remote_filesystem
            || roots.is_temporary(&context.host.resolve_symlinks(Path::new(&directory.text)))
        {
            return None;
        }
        context.run_probe(|| {
            match if local_directory.is_some() {
                context.check_result(rule, find_loss(&checkout()?, &roots))?
            } else {
                Loss::Unknown
            } {
                Loss::Nothing => None,
                Loss::Unknown => Some(
                    Violation::ask(rule).with_message(format!("cannot be checked, and {}", rule.message())),
                ),
                Loss::Files(paths, cause) => report_lost_files(rule, paths, cause, context),
                Loss::Described(message) => Some(Violation::ask(rule).with_message(message)),
            }
        })
    };
    match change {
        GitChange::Push(push) => {
            context.run_probe(|| push::check_push(push, &history, checkout().as_ref(), context))
        }
        GitChange::DeleteBranch { name, forced } => {
            push::check_protected_branch(&name.text, PushMode::Delete, context)
                .filter(|violation| context.is_enabled(violation))
                .or_else(|| {
                    forced.then(|| {
                        probe(Rule::GIT_DELETE_BRANCH, &|checkout, _| checkout.find_orphaned_commits(name))
                    })?
                })
        }
        GitChange::Discard { paths, .. } | GitChange::TakeSide { paths }
            if local_directory.is_some_and(|directory| are_all_missing(paths, directory, context)) =>
        {
            None
        }
        GitChange::Discard { paths, includes_staged } => {
            let is_lost = |entry: FileStatus| {
                "MTUA".contains(entry.unstaged) || (*includes_staged && "MTA".contains(entry.staged))
            };
            probe(Rule::GIT_DISCARD, &|checkout, roots| {
                checkout.find_discarded_changes(paths, &is_lost, &history, roots)
            })
        }
        GitChange::TakeSide { paths } => probe(Rule::GIT_DISCARD, &|checkout, roots| {
            checkout.find_discarded_changes(paths, &|entry| "MT".contains(entry.unstaged), &history, roots)
        }),
        GitChange::Clean { options, includes_ignored, paths } => {
            probe(Rule::GIT_CLEAN, &|checkout, roots| {
                checkout.find_cleaned_files(options, *includes_ignored, paths, &history, roots)
            })
        }
        GitChange::DropStashes { all } => {
            probe(Rule::GIT_DROP_STASH, &|checkout, _| checkout.find_dropped_stashes(*all, &history))
        }
        _ => None,
    }
}

/// Returns the files whose uncommitted content `change` destroys, and the directories that it removes with them. The
/// git queries are cached from the check.
pub fn find_discarded_files(
    directory: &SymbolicString,
    change: &GitChange,
    action: &Action,
    context: &PolicyContext,
) -> BTreeSet<PathBuf> {
    let violation = check_git_change(directory, change, action, context);
    let Some(mut lost_files) = violation.and_then(|violation| violation.lost_files) else {
        return BTreeSet::new();
    };
    if let GitChange::Clean { options, paths, .. } = change
        && let Some(checkout) = Checkout::open(Path::new(&directory.text), context)
    {
        let entries = checkout.list_clean_entries(options, &get_pathspecs_or_whole_tree(paths));
        lost_files.paths.extend(entries.into_iter().flatten());
    }
    lost_files.paths
}

/// Whether the call stashes changes in `directory` before `action`.
pub fn follows_stash(directory: &SymbolicString, action: &Action, context: &PolicyContext) -> bool {
    let history = GitHistory { directory, action, context };
    let mut changes = history.iter_changes(GitState::Stash);
    changes.any(|earlier| matches!(earlier.change, GitChange::Stash { .. }))
}

/// Whether no pathspec names an existing file. This avoids a git process for `git checkout BRANCH`.
fn are_all_missing(pathspecs: &[SymbolicString], directory: &str, context: &PolicyContext) -> bool {
    let is_missing = |path: &str| {
        !path.contains(['*', '?', '[', ':'])
            && context.host.get_file_kind(&Path::new(directory).join(path)).is_none()
    };
    !pathspecs.is_empty() && pathspecs.iter().all(|path| path.as_literal().is_some_and(is_missing))
}

/// Returns the pathspecs, or an empty list, which selects the whole tree, if one of them has a placeholder.
fn get_pathspecs_or_whole_tree(paths: &[SymbolicString]) -> Vec<&str> {
    let literal_pathspecs =
        paths.iter().map(|path| path.iter_placeholders().next().is_none().then_some(&*path.text));
    literal_pathspecs.collect::<Option<_>>().unwrap_or_default()
}

enum Loss {
    Nothing,
    Unknown,
    Files(BTreeSet<PathBuf>, LossCause),
    Described(String),
}

impl Checkout<'_, '_> {
    fn find_discarded_changes(
        &self,
        paths: &[SymbolicString],
        is_lost: &dyn Fn(FileStatus) -> bool,
        history: &GitHistory,
        roots: &RootDirectories,
    ) -> Result<Loss, GitError> {
        let pathspecs = get_pathspecs_or_whole_tree(paths);
        let save_index = history.find_save_index(false);
        let mut lost = BTreeSet::new();
        if save_index.is_none() {
            let arguments =
                [&["--untracked-files=no", "--ignore-submodules=all", "--"], &pathspecs[..]].concat();
            let statuses = self.context.repositories.query_status(&self.root, &self.directory, &arguments)?;
            lost =
                statuses.into_iter().filter(|(_, status)| is_lost(*status)).map(|(path, _)| path).collect();
        }
        if lost.is_empty() {
            lost = self.find_unsaved_writes(&pathspecs, save_index, Rule::GIT_DISCARD, roots);
        }
        Ok(Loss::Files(lost, LossCause::Uncommitted))
    }

    fn find_cleaned_files(
        &self,
        options: &[String],
        includes_ignored: bool,
        paths: &[SymbolicString],
        history: &GitHistory,
        roots: &RootDirectories,
    ) -> Result<Loss, GitError> {
        let (pathspecs, context) = (get_pathspecs_or_whole_tree(paths), self.context);
        let save_index = history.find_save_index(true).filter(|_| !includes_ignored);
        let mut lost = BTreeSet::new();
        if save_index.is_none() {
            let is_ignored = |path: &Path| {
                includes_ignored
                    && context
                        .check_result(
                            Rule::GIT_CLEAN,
                            context.repositories.get_status(&self.root, &self.root),
                        )
                        .is_some_and(|statuses| {
                            find_covering_entry(&statuses, path)
                                .is_some_and(|(_, status)| status.is_ignored())
                        })
            };
            let is_valuable = |path: &Path| {
                !roots.is_disposable(path) || (roots.is_tracked_output(path, context) && !is_ignored(path))
            };
            lost = self
                .list_clean_entries(options, &pathspecs)?
                .into_iter()
                .filter(|path| is_valuable(path))
                .flat_map(|path| self.list_cleaned_files(path, &is_valuable))
                .collect();
        }
        if lost.is_empty() {
            lost = self.find_unsaved_writes(&pathspecs, save_index, Rule::GIT_CLEAN, roots);
        }
        Ok(Loss::Files(lost, LossCause::Untracked))
    }

    /// Returns the paths that `git clean` would remove. That of a directory ends in a slash.
    fn list_clean_entries(&self, options: &[String], pathspecs: &[&str]) -> Result<Vec<PathBuf>, GitError> {
        let options: Vec<&str> = options.iter().map(String::as_str).collect();
        let arguments = [&["clean", "-n"], &options[..], &["--"], pathspecs].concat();
        let output = self.context.repositories.run_git(&self.directory, &arguments)?;
        let paths =
            output.split(|byte| *byte == b'\n').filter_map(|line| line.strip_prefix(b"Would remove "));
        Ok(paths.map(|path| self.directory.join(parse_quoted_path(path))).collect())
    }

    /// Returns the files in `pathspecs` that the call writes after its commit or stash, the action at `save_index`.
    fn find_unsaved_writes(
        &self,
        pathspecs: &[&str],
        save_index: Option<usize>,
        rule: Rule,
        roots: &RootDirectories,
    ) -> BTreeSet<PathBuf> {
        let is_selected = |path: &Path| {
            pathspecs.is_empty() || pathspecs.iter().any(|spec| path.starts_with(self.directory.join(spec)))
        };
        find_earlier_writes(&self.root, save_index.unwrap_or_default(), rule, self.context)
            .filter(|path| path.starts_with(&self.root) && is_selected(path) && !roots.is_disposable(path))
            .collect()
    }

    /// Returns the files that `git clean` deletes for its entry `path`, which may be a directory. The history of a
    /// nested repository counts as one file.
    fn list_cleaned_files(&self, path: PathBuf, is_valuable: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
        let context = self.context;
        if !path.as_os_str().as_encoded_bytes().ends_with(b"/")
            || context.host.get_file_kind(&path) != Some(FileKind::Directory)
        {
            return vec![path];
        }
        let mut histories = Vec::new();
        let should_enter = |directory: &Path| {
            histories.extend(directory.ends_with(".git").then(|| directory.to_owned()));
            !directory.ends_with(".git") && is_valuable(directory)
        };
        let files = walk_files(&path, context.host, context.entry_budget, should_enter)
            .filter_map(|file| context.check_result(Rule::GIT_CLEAN, file))
            .filter(|file| is_valuable(file));
        [Vec::from_iter(files), histories].concat()
    }

    fn find_dropped_stashes(&self, all: bool, history: &GitHistory) -> Result<Loss, GitError> {
        match history.iter_changes(GitState::Stash).next() {
            Some(EarlierChange { change: GitChange::ApplyStash, is_certain: true, .. }) if !all => {
                return Ok(Loss::Nothing);
            }
            Some(EarlierChange { change: GitChange::Stash { .. }, .. }) => return Ok(Loss::Unknown),
            _ => {}
        }
        let list = self.read_output(&["stash", "list", "--format=%gs"])?;
        Ok(match (list.lines().next(), list.lines().count()) {
            (None, _) => Loss::Nothing,
            (Some(only), 1) => Loss::Described(format!("deletes the stash \"{only}\"")),
            (_, count) => {
                Loss::Described(format!("deletes {} {count} stashes", if all { "all" } else { "one of" }))
            }
        })
    }

    fn find_orphaned_commits(&self, name: &SymbolicString) -> Result<Loss, GitError> {
        let Some(name) = name.as_literal() else { return Ok(Loss::Unknown) };
        let (branch, exclusion) = (format!("refs/heads/{name}"), format!("--exclude={name}"));
        // With `--ignore-missing`, a branch that does not exist has 0 commits and is no error.
        let count = self.read_output(&[
            "rev-list",
            "--count",
            "--ignore-missing",
            &branch,
            "--not",
            &exclusion,
            "--branches",
            "--remotes",
            "--tags",
        ])?;
        Ok(match count.trim() {
            "0" => Loss::Nothing,
            count => Loss::Described(format!(
                "deletes the branch {name}, the only one with {count} of its commits"
            )),
        })
    }
}
