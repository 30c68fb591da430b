//! The files whose content a command would lose, and their description.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::model::rule::Rule;
use crate::policy::context::MAX_DISPLAYED_PATHS;
use crate::policy::{PolicyContext, Violation};
use crate::util::text::format_count;

/// Why the content of the files exists nowhere else.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LossCause {
    /// Changed, untracked, ignored or outside any repository.
    Unsaved,
    Uncommitted,
    Untracked,
    WrittenByCall,
}

pub struct LostFiles {
    /// Absolute, with symlinks resolved, so that a file that two commands lose is counted once.
    pub paths: BTreeSet<PathBuf>,
    /// An error or a limit cut the scan short.
    pub is_incomplete: bool,
    cause: LossCause,
}

/// Returns a violation of `rule` for the loss of `paths`, unless there are none.
pub fn report_lost_files(
    rule: Rule,
    paths: BTreeSet<PathBuf>,
    cause: LossCause,
    context: &PolicyContext,
) -> Option<Violation> {
    let lost_files = LostFiles { paths, cause, is_incomplete: context.incomplete_cause.get().is_some() };
    (!lost_files.paths.is_empty()).then(|| Violation { lost_files: Some(lost_files), ..Violation::ask(rule) })
}

impl LostFiles {
    pub fn merge(&mut self, other: Self) {
        self.paths.extend(other.paths);
        self.is_incomplete |= other.is_incomplete;
        if self.cause != other.cause {
            self.cause = LossCause::Unsaved;
        }
    }

    /// Returns a predicate such as "deletes 2 files that git does not track: a, b".
    #[inline(never)]
    pub fn format_message(&self, context: &PolicyContext) -> String {
        let (verb, description) = match self.cause {
            LossCause::Unsaved => ("deletes", "that git cannot restore"),
            LossCause::Uncommitted => ("discards", "with uncommitted changes"),
            LossCause::Untracked => ("deletes", "that git does not track"),
            LossCause::WrittenByCall => ("deletes", "that the call writes first"),
        };
        let count = format_file_count(self.paths.len(), self.is_incomplete);
        format!("{verb} {count} {description}: {}", self.format_names(context))
    }

    /// Names a few files one by one, and more by the directories that hold most of them.
    fn format_names(&self, context: &PolicyContext) -> String {
        let (Some(first), Some(last)) = (self.paths.first(), self.paths.last()) else { return String::new() };
        let shared_depth = first.iter().zip(last).take_while(|(left, right)| left == right).count();
        let mut counts_by_entry: BTreeMap<&Path, (usize, &Path)> = BTreeMap::new();
        for path in &self.paths {
            let excess_depth = path.iter().count().saturating_sub(shared_depth + 1);
            let entry = path.ancestors().nth(excess_depth).filter(|_| self.paths.len() > MAX_DISPLAYED_PATHS);
            counts_by_entry.entry(entry.unwrap_or(path)).or_insert((0, path)).0 += 1;
        }
        let mut entries = Vec::from_iter(counts_by_entry);
        entries.sort_by_key(|(_, (count, _))| Reverse(*count));
        let names = entries.iter().take(MAX_DISPLAYED_PATHS).map(|(entry, (count, file))| match count {
            1 => context.display_path(file),
            _ => format!("{count} in {}/", context.display_path(entry)),
        });
        let ellipsis = (entries.len() > MAX_DISPLAYED_PATHS).then(|| "…".to_owned());
        Vec::from_iter(names.chain(ellipsis)).join(", ")
    }
}

pub fn format_file_count(file_count: usize, is_incomplete: bool) -> String {
    [if is_incomplete { "at least " } else { "" }, &format_count(file_count, "file")].concat()
}
