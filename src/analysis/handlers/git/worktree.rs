//! Derives the files that `git worktree remove` deletes.

use std::path::{Path, PathBuf};

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::config::find_common_directory;
use crate::host::paths::find_repository_root;
use crate::model::action::{Effect, GitChange};
use crate::model::value::SymbolicString;
use crate::util::lists::{directories, disposable, secrets};

impl<'a> Interpreter<'a> {
    /// Without `--force`, git refuses to remove changed or untracked files, but it still deletes the ignored ones.
    pub(super) fn eval_worktree_removal(&mut self, call: &ProgramCall<'_, 'a>) {
        let frame = call.client_frame;
        for operand in &call.command.operands {
            let worktree =
                (!frame.location.has_remote_filesystem).then(|| self.find_worktree(operand)).flatten();
            if call.command.has_flag("-f") {
                let path = worktree.map(|worktree| SymbolicString::from(worktree.root.as_path()));
                self.emit_removal(frame, path.as_ref().unwrap_or(operand), true);
            } else if let Some(worktree) = worktree {
                let options = self.build_clean_options(&worktree);
                let change = GitChange::Clean { options, includes_ignored: true, paths: Vec::new() };
                self.emit(
                    frame,
                    Effect::Git { directory: SymbolicString::from(worktree.root.as_path()), change },
                );
            }
        }
    }

    /// Resolves `operand` as git does: as the trailing components of exactly one worktree, or else as a path.
    fn find_worktree(&self, operand: &SymbolicString) -> Option<Worktree> {
        let name = operand.as_literal().filter(|name| !name.is_empty())?;
        let root = self.find_worktree_by_suffix(name).or_else(|| {
            let path = self.shell.to_absolute_path(operand);
            Some(self.host.resolve_symlinks(Path::new(path.as_literal()?)))
        })?;
        Some(Worktree { common_directory: find_common_directory(self.host, &root)?, root })
    }

    fn find_worktree_by_suffix(&self, suffix: &str) -> Option<PathBuf> {
        let cwd = self.shell.scope.get_cwd();
        let current_root = find_repository_root(Path::new(cwd.as_literal()?), self.host)?;
        let registry = find_common_directory(self.host, current_root)
            .unwrap_or_else(|| current_root.join(".git"))
            .join("worktrees");
        let mut roots = self.host.list_directory(&registry).ok()?.into_iter().filter_map(|(id, _)| {
            let entry = registry.join(id);
            let link = entry.join(self.host.read_text(&entry.join("gitdir")).ok()?.trim_end());
            Some(self.host.resolve_symlinks(link.parent()?)).filter(|root| root.ends_with(suffix))
        });
        roots.next().filter(|_| roots.next().is_none())
    }

    /// Returns the options with which `git clean` lists the ignored files of `worktree` that cannot be restored.
    fn build_clean_options(&self, worktree: &Worktree) -> Vec<String> {
        let is_copy = |name: &Path| {
            let read_from = |directory: &Path| self.host.read_text(&directory.join(name)).ok();
            secrets::ENVIRONMENTS.matches_path_suffix(name)
                && read_from(&worktree.root)
                    .is_some_and(|text| Some(text) == worktree.common_directory.parent().and_then(read_from))
        };
        let entries = self.host.list_directory(&worktree.root).unwrap_or_default();
        let copies = entries.iter().map(|(name, _)| Path::new(name)).filter(|name| is_copy(name));
        let expendable = disposable::IGNORED_OUTPUTS.iter().chain(directories::WORKTREE_STATE.iter());
        // With `-X`, a negated pattern takes a file out of the list.
        let patterns = expendable
            .flat_map(|pattern| [pattern.to_owned(), format!("{pattern}/**")])
            .chain(copies.map(|name| format!("/{}", name.display())));
        let exclusions = patterns.map(|pattern| format!("--exclude=!{pattern}"));
        ["-d", "-X"].map(str::to_owned).into_iter().chain(exclusions).collect()
    }
}

struct Worktree {
    root: PathBuf,
    /// The git directory that all worktrees of the repository share.
    common_directory: PathBuf,
}
