//! Derives the effects of a git command on uncommitted work and on shared history.

mod worktree;

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::key::Key;
use crate::analysis::scope::Scope;
use crate::catalog::{ConditionContext, ParsedCommand};
use crate::model::action::{Branch, Effect, FindFilter, GitChange, GitState, Push, PushMode, RemovalKind};
use crate::model::paths::{get_file_name, get_parent};
use crate::model::value::{Placeholder, SymbolicString};

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(in crate::analysis) fn eval_git(&mut self, call: &ProgramCall<'_, 'a>) {
        if call.command.subcommand.is_empty() && self.eval_git_alias(call) {
            return;
        }
        self.eval_by_roles(call);
        let command = call.command;
        let words: Vec<&str> = command.subcommand.iter().map(String::as_str).collect();
        if words == ["worktree", "remove"] {
            return self.eval_worktree_removal(call);
        }
        if words == ["submodule", "deinit"] && command.has_flag("-f") {
            return command.operands.iter().for_each(|path| self.emit_removal(call.client_frame, path, true));
        }
        if words == ["rm"] && !command.has_flag("--cached") && !command.has_flag("--dry-run") {
            command.operands.iter().for_each(|pathspec| self.emit_tracked_removal(call, pathspec));
        }
        let has_custom_repository = command.has_flag("--git-dir") || command.has_flag("--work-tree");
        let directory =
            if has_custom_repository { Placeholder::AnyText.into() } else { self.shell.scope.get_cwd() };
        let is_listing =
            |word| ["git diff*", "git ls-files*"].iter().any(|lister| self.is_output_of(word, lister));
        let changes = match words[..] {
            ["checkout"] if command.operands.iter().any(is_listing) => {
                vec![GitChange::Discard { paths: Vec::new(), includes_staged: false }]
            }
            _ => parse_git_changes(&words, command),
        };
        for change in changes {
            let succeeded_indices = [GitState::Stash, GitState::Commit, GitState::Branch]
                .into_iter()
                .filter_map(|state| {
                    self.shell.scope.get_number(Key::GitAction { state, directory: &directory.text })
                })
                .collect();
            self.pending_git_index = Some(self.actions.len());
            self.emit(call.client_frame, Effect::Git { directory: directory.clone(), change });
            if let Some(action) = self.actions.last_mut() {
                action.succeeded_indices = succeeded_indices;
            }
        }
    }

    /// A wildcard in `pathspec` also matches `/`, so it selects by name at any depth below its literal prefix.
    fn emit_tracked_removal(&mut self, call: &ProgramCall<'_, 'a>, pathspec: &SymbolicString) {
        let (mut root, mut filter) = (&*pathspec.text, FindFilter::default());
        while root.contains(['*', '?', '[']) {
            filter.names = vec![crate::model::paths::to_wildcard(get_file_name(&pathspec.text), true)];
            root = get_parent(root);
        }
        let path =
            self.shell.to_absolute_path(&SymbolicString { is_glob: false, ..pathspec.with_text(root) });
        self.emit(call.client_frame, Effect::RemoveFile { path, removal_kind: RemovalKind::Tracked(filter) });
    }

    /// Stores `pending_git_index` in `success_scope`. A merge with any other path makes the variable unknown.
    pub(in crate::analysis) fn record_git_success(&mut self, success_scope: Option<&mut Scope<'a>>) {
        if let Some(index) = self.pending_git_index.take()
            && let Some(Effect::Git { directory, change }) =
                self.actions.get(index).map(|action| &action.effect)
            && let Some((state, scope)) = change.get_affected_state().zip(success_scope)
        {
            scope.set_number(Key::GitAction { state, directory: &directory.text }, index);
        }
    }

    /// Whether the actions from index `start` on include a git command that a later one can depend on.
    pub(in crate::analysis) fn has_changed_git_state(&self, start: usize) -> bool {
        let mut effects = self.actions.iter().skip(start).map(|action| &action.effect);
        effects
            .any(|effect| matches!(effect, Effect::Git { change, .. } if change.get_affected_state().is_some() && !matches!(change, GitChange::ApplyStash)))
    }
}

fn parse_git_changes(subcommand: &[&str], command: &ParsedCommand<'_>) -> Vec<GitChange> {
    let operands = &command.operands;
    let discard = |paths: &[SymbolicString], includes_staged| GitChange::Discard {
        paths: paths.to_vec(),
        includes_staged,
    };
    let delete = |name: &SymbolicString, forced| GitChange::DeleteBranch { name: name.clone(), forced };
    let is_partial = ["-p", "-S", "-k"].iter().any(|flag| command.has_flag(flag));
    match subcommand {
        _ if command.has_flag("--dry-run") => Vec::new(),
        _ if command.has_flag("--ours") => vec![GitChange::TakeSide { paths: operands.clone() }],
        ["reset"] if command.has_flag("--hard") => vec![discard(&[], true)],
        ["checkout" | "switch"] => parse_checkout(command, subcommand == ["checkout"]),
        ["restore"] if command.has_flag("-W") || !command.has_flag("-S") => {
            vec![discard(operands, command.has_flag("-S"))]
        }
        ["rm"] if command.has_flag("-f") && !command.has_flag("--cached") => vec![discard(operands, true)],
        ["read-tree"] if command.has_flag("--reset") && command.has_flag("-u") => vec![discard(&[], true)],
        ["checkout-index"] if command.has_flag("-f") => vec![discard(operands, false)],
        ["commit"] if command.has_flag("-a") && !is_partial => vec![GitChange::CommitAll],
        ["clean"] => vec![parse_clean(command)],
        ["stash", "apply"] => vec![GitChange::ApplyStash],
        ["stash", "pop"] => vec![GitChange::PopStash],
        ["stash", verb @ ("drop" | "clear")] => vec![GitChange::DropStashes { all: *verb == "clear" }],
        ["stash", ..] if !is_partial && (operands.is_empty() || subcommand.ends_with(&["save"])) => {
            vec![GitChange::Stash { untracked: command.has_flag("-u") || command.has_flag("-a") }]
        }
        ["branch"] if (command.has_flag("-d") || command.has_flag("-D")) && !command.has_flag("-r") => {
            operands
                .iter()
                .map(|name| delete(name, command.has_flag("-D") || command.has_flag("-f")))
                .collect()
        }
        ["update-ref"] if command.has_flag("-d") => {
            let name = operands.first().and_then(|name| name.text.strip_prefix("refs/heads/"));
            name.iter().map(|name| delete(&SymbolicString::from(*name), true)).collect()
        }
        ["push"] => parse_pushes(command).into_iter().map(GitChange::Push).collect(),
        _ => Vec::new(),
    }
}

/// Without `--`, the first word may be a branch or a path, so it is reported as both.
fn parse_checkout(command: &ParsedCommand<'_>, takes_paths: bool) -> Vec<GitChange> {
    let operands = &command.operands[..];
    let new_branch = command.get_flag_values("-b").next();
    let (paths, includes_staged) = match (command.operands_before_dashes, operands) {
        _ if !takes_paths || new_branch.is_some() => (&[][..], false),
        (Some(count), _) => (operands.get(count..).unwrap_or_default(), count > 0),
        (None, [only]) if only.iter_placeholders().next().is_some() => (&[][..], false),
        (None, _) => (operands, operands.len() > 1),
    };
    let branch = new_branch
        .or(operands.first().filter(|_| operands.len() == 1 && command.operands_before_dashes != Some(0)));
    let discard = if command.has_flag("-f") && (branch.is_some() || paths.is_empty()) {
        Some(GitChange::Discard { paths: Vec::new(), includes_staged: true })
    } else {
        (!paths.is_empty()).then(|| GitChange::Discard { paths: paths.to_vec(), includes_staged })
    };
    discard.into_iter().chain(branch.cloned().map(GitChange::Switch)).collect()
}

fn parse_clean(command: &ParsedCommand<'_>) -> GitChange {
    let repeated = |flag: &'static str| command.get_flag_values(flag).map(move |_| flag.to_owned());
    let excluded = command
        .get_flag_values("-e")
        .filter_map(SymbolicString::as_literal)
        .map(|pattern| format!("--exclude={pattern}"));
    let options = ["-f", "-d", "-x", "-X"].into_iter().flat_map(repeated).chain(excluded).collect();
    let includes_ignored = command.has_flag("-x") || command.has_flag("-X");
    GitChange::Clean { options, includes_ignored, paths: command.operands.clone() }
}

fn parse_pushes(command: &ParsedCommand<'_>) -> Vec<Push> {
    let remote = command.operands.first().or(command.get_flag_values("--repo").next());
    let push_mode = if command.has_flag("-d") {
        PushMode::Delete
    } else if ["-f", "--mirror", "--prune"].iter().any(|flag| command.has_flag(flag)) {
        PushMode::Force
    } else {
        PushMode::Plain
    };
    let push = |(branch, push_mode)| Push { remote: remote.cloned(), branch, mode: push_mode };
    let default_branch = match command.operands.get(1..) {
        Some(refspecs @ [_, ..]) => {
            return refspecs.iter().map(|spec| push(parse_refspec(spec, push_mode))).collect();
        }
        _ if command.has_flag("--all") || command.has_flag("--mirror") => Branch::Every,
        _ if command.has_flag("--tags") => Branch::None,
        _ => Branch::Upstream,
    };
    vec![push((default_branch, push_mode))]
}

/// Returns the destination branch and push mode of `refspec`. A branch that is unknown until run time is assumed to be
/// the current branch, as from `git branch --show-current`.
fn parse_refspec(refspec: &SymbolicString, push_mode: PushMode) -> (Branch, PushMode) {
    let push_mode = match refspec.text.chars().next() {
        Some('+') => PushMode::Force,
        Some(':') if refspec.text != ":" => PushMode::Delete,
        _ => push_mode,
    };
    let name = refspec.text.trim_start_matches('+').rsplit(':').next().unwrap_or_default();
    let branch = match name.trim_start_matches("refs/").trim_start_matches("heads/") {
        "" | "*" => Branch::Every,
        "HEAD" | "@" => Branch::Current,
        name if name.chars().all(|character| Placeholder::from_sentinel(character).is_some()) => {
            Branch::Current
        }
        name => Branch::Named(refspec.with_text(name).to_string()),
    };
    (branch, push_mode)
}
