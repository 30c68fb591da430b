//! Recognizes the git reads that show no file content, or only that of files which they name.

use super::join_cwd;
use crate::catalog::ParsedCommand;
use crate::model::usage::CommandKind;
use crate::model::value::SymbolicString;
use crate::util::lists::local;
use crate::util::wildcard::PatternSet;

#[inline(never)]
pub(super) fn classify_query(
    arguments: &[SymbolicString],
    parsed: &ParsedCommand,
    cwd: &SymbolicString,
) -> Option<CommandKind> {
    let has_any_flag = |flags: PatternSet| flags.iter().any(|flag| parsed.has_flag(flag));
    if has_any_flag(local::GIT_REDIRECTING_FLAGS) || arguments.iter().any(SymbolicString::could_hold_syntax) {
        return None;
    }
    let subcommand = parsed.subcommand.join(":");
    let dashes_index = parsed.operands_before_dashes.unwrap_or(parsed.operands.len());
    let (revisions, pathspecs) = parsed.operands.split_at_checked(dashes_index)?;
    let shows_patch = match subcommand.as_str() {
        // `--verbose` adds the staged patch, and may be abbreviated.
        "status" => arguments.iter().any(|word| is_verbose_flag(&word.text)),
        "show" | "diff" => has_any_flag(local::GIT_PATCH_FLAGS) || !has_any_flag(local::GIT_SUMMARY_FLAGS),
        "log" | "reflog" | "stash:list" => has_any_flag(local::GIT_PATCH_FLAGS),
        name => local::GIT_METADATA.matches(name).then_some(false)?,
    };
    // Given a path outside the repository, `git diff` compares any two files.
    if subcommand == "diff"
        && revisions.iter().any(|word| word.text.starts_with('/') || word.text.contains("../"))
    {
        return None;
    }
    let blobs = revisions.iter().filter(|_| matches!(subcommand.as_str(), "show" | "diff"));
    let mut shown_paths =
        Vec::from_iter(blobs.filter_map(|word| Some(word.with_text(word.text.rsplit_once(':')?.1))));
    let shows_only_blobs = !revisions.is_empty() && shown_paths.len() == revisions.len();
    if shows_patch && !shows_only_blobs {
        let ignores_pathspecs =
            subcommand == "status" || parsed.has_flag("--full-diff") || parsed.has_flag("-L");
        if pathspecs.is_empty() || ignores_pathspecs {
            return None;
        }
        shown_paths.extend_from_slice(pathspecs);
    }
    Some(CommandKind::GitQuery { shown_paths: shown_paths.iter().map(|path| join_cwd(cwd, path)).collect() })
}

fn is_verbose_flag(word: &str) -> bool {
    word.starts_with("--v") || (word.starts_with('-') && !word.starts_with("--") && word.contains('v'))
}
