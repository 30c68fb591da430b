//! Asks before an agent changes tagout's own files or variables. The catalog covers tagout's subcommands.

mod registration;
mod snapshots;
mod switches;

use std::path::{Path, PathBuf};

use super::modified_path::ModifiedPath;
use super::removal_set::RemovalSet;
use super::{PolicyContext, Violation};
use crate::config;
use crate::host::FileKind;
use crate::model::action::{Action, Effect, GitChange, UnknownReason, WriteMode};
use crate::model::paths;
use crate::model::rule::Rule;
use crate::util::lists::{tamper, variables};
use crate::util::wildcard::PatternSet;

pub fn check_action(action: &Action, context: &PolicyContext) -> Option<Violation> {
    match &action.effect {
        Effect::Unknown(UnknownReason::Variable(name)) => check_variable(name),
        Effect::Unknown(UnknownReason::Deferred) => check_deferred_command(context),
        Effect::Git { directory, change: GitChange::Discard { paths, .. } }
            if !action.location.has_remote_filesystem =>
        {
            paths.iter().find_map(|path| {
                let file = ModifiedPath::new(
                    &Path::new(&directory.text).join(&path.text),
                    false,
                    action,
                    context.host,
                );
                check_file_change(&file, action, context)
            })
        }
        _ => {
            let file = context.modified_path.as_ref().filter(|_| !action.location.has_remote_filesystem);
            file.and_then(|file| check_file_change(file, action, context))
                .or_else(|| snapshots::check_store_read(action, context))
        }
    }
}

fn check_variable(name: &str) -> Option<Violation> {
    let weakens = name.starts_with("TAGOUT_") && !variables::TAGOUT_HARMLESS.matches(name);
    weakens.then(|| {
        Violation::ask(Rule::TAMPER_COMMAND).with_message(format!("sets {name}, which can weaken tagout"))
    })
}

fn check_deferred_command(context: &PolicyContext) -> Option<Violation> {
    let name = context.earlier_actions.iter().find_map(|action| match &action.effect {
        Effect::Unknown(UnknownReason::Variable(name)) if variables::APPROVAL_CONTROLS.matches(name) => {
            Some(name)
        }
        _ => None,
    })?;
    let message = format!("runs with {name} set, which can bypass tagout's prompt");
    Some(Violation::ask(Rule::TAMPER_COMMAND).with_message(message))
}

fn check_file_change(file: &ModifiedPath, action: &Action, context: &PolicyContext) -> Option<Violation> {
    match &action.effect {
        Effect::WriteFile { write_mode: WriteMode::Create, .. } => None,
        _ if is_own_file(file, context) => Some(report_own_file(&file.normalized, context)),
        _ if file.iter_path_variants().any(is_managed_settings) => {
            let message = format!(
                "changes the managed settings {}, which can disable tagout's hook",
                context.display_path(&file.normalized)
            );
            Some(Violation::ask(Rule::TAMPER_HOOK).with_message(message))
        }
        Effect::WriteFile { write_mode, .. } => registration::check_write(file, write_mode, action, context),
        Effect::Git { .. } => registration::check_write(file, &WriteMode::Replace(None), action, context),
        Effect::RemoveFile { path, removal_kind } if file.is_local_absolute => {
            check_removal(&RemovalSet::from_removal(&file.real, path, removal_kind)?, context)
        }
        _ => None,
    }
}

fn report_own_file(path: &Path, context: &PolicyContext) -> Violation {
    Violation::ask(Rule::TAMPER_FILES)
        .with_message(format!("changes tagout's own {}", context.display_path(path)))
}

fn is_managed_settings(path: &Path) -> bool {
    tamper::MANAGED_SETTINGS.matches_path_suffix(path)
}

fn is_own_file(file: &ModifiedPath, context: &PolicyContext) -> bool {
    // Most files are ruled out by name, before any symlink is resolved.
    let is_likely = |path: &Path| {
        paths::path_to_str(path).contains("tagout") || paths::path_to_str(path).ends_with(".toml")
    };
    (file.iter_path_variants().any(is_likely) || context.config.approval.command.is_some())
        && (file.iter_path_variants().any(|path| tamper::OWN_FILES.matches_path_suffix(path))
            || iter_own_paths(context)
                .any(|own_path| file.real.starts_with(context.host.resolve_symlinks(&own_path))))
}

fn iter_own_paths(context: &PolicyContext) -> impl Iterator<Item = PathBuf> {
    let host = context.host;
    let user_config = config::paths::get_user_config_path(host);
    let config_directory = user_config.as_deref().and_then(Path::parent).map(Path::to_owned);
    let config_override = host.get_variable("TAGOUT_CONFIG").map(|file| context.cwd.join(file));
    let project_files = context.config.project_files.iter().map(|file| file.path.clone());
    let managed_paths = [config::paths::MANAGED_DIRECTORY, config::paths::MANAGED_FILE].map(PathBuf::from);
    [config_directory, user_config, config::paths::get_state_directory(host), config_override]
        .into_iter()
        .flatten()
        .chain(project_files)
        .chain(managed_paths)
        .chain(list_approval_command_files(context))
}

/// Returns the files that the approval command names, with its program in each directory of `PATH`.
fn list_approval_command_files(context: &PolicyContext) -> Vec<PathBuf> {
    let host = context.host;
    let Some(command) = &context.config.approval.command else { return Vec::new() };
    let is_file = |path: &PathBuf| host.get_file_kind(&host.resolve_symlinks(path)) == Some(FileKind::File);
    let named_files =
        command.iter_expanded_words(host).map(|word| command.directory.join(word)).filter(is_file);
    let search_path = host.get_variable("PATH").unwrap_or_default();
    let program = command.words.first().filter(|program| !program.contains('/'));
    let candidates =
        search_path.split(':').filter_map(|directory| Some(command.directory.join(directory).join(program?)));
    named_files.chain(candidates).collect()
}

/// Checks whether `removal_set` includes one of tagout's files or a settings file that registers the hook.
#[inline(never)]
fn check_removal(removal_set: &RemovalSet, context: &PolicyContext) -> Option<Violation> {
    let host = context.host;
    if !removal_set.is_recursive {
        return registration::check_removal(&removal_set.root, context);
    }
    let is_removed = |path: &PathBuf| removal_set.contains(path, host) && host.get_file_kind(path).is_some();
    let roots = [
        host.get_home_directory(),
        Some(context.cwd.to_owned()),
        removal_set.root.parent().map(Path::to_owned),
    ];
    let join_to_roots = |files: PatternSet| {
        roots.iter().flatten().flat_map(move |root| files.iter().map(|file| root.join(file)))
    };
    iter_own_paths(context)
        .chain(join_to_roots(tamper::INSTALLED_FILES))
        .find(is_removed)
        .map(|own_path| report_own_file(&own_path, context))
        .or_else(|| {
            let files = join_to_roots(tamper::INSTALLED_SETTINGS)
                .filter(is_removed)
                .chain([removal_set.root.clone()]);
            files.into_iter().find_map(|file| registration::check_removal(&file, context))
        })
}
