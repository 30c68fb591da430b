//! Checks changes to single files. Only protected, system and sensitive files ask.

use std::path::Path;

use super::system;
use crate::host::FileKind;
use crate::model::action::{Action, Effect, UnsafeMode, WriteMode};
use crate::model::rule::Rule;
use crate::policy::disposable::RootDirectories;
use crate::policy::modified_path::ModifiedPath;
use crate::policy::removal_set::modifies_glob;
use crate::policy::{PolicyContext, Violation};
use crate::util::lists::{precious, secrets};

pub fn check_protected_path(action: &Action, context: &PolicyContext) -> Option<Violation> {
    if matches!(action.effect, Effect::WriteFile { write_mode: WriteMode::Create, .. }) {
        return None;
    }
    let glob = context.config.protected_paths.iter().find(|glob| modifies_glob(action, glob, context))?;
    Some(Violation::ask(Rule::FILES_PROTECTED).with_message(format!("changes the protected path {glob}")))
}

#[inline(never)]
pub fn check_write(
    file: &ModifiedPath,
    write_mode: &WriteMode,
    context: &PolicyContext,
) -> Option<Violation> {
    if let Some(disk) = file.iter_path_variants().find(|path| system::is_disk(path)) {
        let message = format!("overwrites the disk {} and all that is on it", context.display_path(disk));
        return Some(Violation::ask(Rule::SYSTEM_DISK).with_message(message));
    }
    match write_mode {
        WriteMode::Create => None,
        _ if is_system_file(file, context) => {
            let message = format!("changes the system file {}", context.display_path(&file.normalized));
            Some(Violation::ask(Rule::SYSTEM_WRITE).with_message(message))
        }
        WriteMode::Append(_) | WriteMode::Edit(_) => None,
        _ => check_sensitive_file(file, "overwrites", context)
            .map(|violation| violation.with_suggestion("Edit it, or add to it with >>.")),
    }
}

/// Provisioning a remote machine or a container routinely edits system files, so only the vital ones count there.
pub fn is_system_file(file: &ModifiedPath, context: &PolicyContext) -> bool {
    if !file.is_local_absolute {
        return system::is_vital(&file.normalized);
    }
    file.iter_path_variants().any(system::is_system_owned)
        && RootDirectories::from_context(context).strip_root(&file.real).is_none()
}

pub fn check_sensitive_file(file: &ModifiedPath, verb: &str, context: &PolicyContext) -> Option<Violation> {
    let kind = classify_sensitive_file(&file.real).filter(|_| file.is_local_absolute)?;
    let is_lost = context.host.get_file_kind(&file.real) == Some(FileKind::File)
        && !RootDirectories::from_context(context).is_disposable(&file.real);
    let message = format!("{verb} the {kind} {}", context.display_path(&file.normalized));
    is_lost.then(|| Violation::ask(Rule::FILES_PRECIOUS).with_message(message))
}

fn classify_sensitive_file(path: &Path) -> Option<&'static str> {
    let kinds = [
        (secrets::ENVIRONMENTS, "environment file"),
        (precious::DATABASES, "database"),
        (precious::KEYS, "key"),
        (secrets::CREDENTIALS, "key"),
    ];
    let (_, kind) = kinds.into_iter().find(|(names, _)| names.matches_path_suffix(path))?;
    (!secrets::TEMPLATES.matches_path_suffix(path) && !precious::EXPENDABLE.matches_path_suffix(path))
        .then_some(kind)
}

#[inline(never)]
pub fn check_permissions(
    file: &ModifiedPath,
    unsafe_mode: Option<UnsafeMode>,
    recursive: bool,
    context: &PolicyContext,
) -> Option<Violation> {
    let (path, displayed_path) = (&file.real, context.display_path(&file.normalized));
    let roots = RootDirectories::from_context(context);
    let is_shared_directory =
        system::is_system_directory(path) || system::is_system_owned(path) || system::is_home(path);
    let is_user_owned = file.is_local_absolute && roots.strip_root(path).is_some();
    let is_home_directory = file.is_local_absolute && roots.home.as_ref() == Some(path);
    let affects_system =
        is_shared_directory && !is_user_owned && (file.is_local_absolute || path.components().count() <= 2);
    if is_system_file(file, context) || (recursive && (affects_system || is_home_directory)) {
        return Some(
            Violation::ask(Rule::SYSTEM_PERMISSIONS)
                .with_message(format!("changes who can use {displayed_path}")),
        );
    }
    let message = match unsafe_mode.filter(|_| !roots.is_temporary(path))? {
        UnsafeMode::WritableByAll => "lets every user write to",
        UnsafeMode::SetUid => "lets every user act as the owner of",
        UnsafeMode::NoAccess => recursive.then_some("locks everyone out of")?,
    };
    Some(Violation::ask(Rule::FILES_PERMISSIONS).with_message(format!("{message} {displayed_path}")))
}
