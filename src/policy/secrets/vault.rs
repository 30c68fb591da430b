//! Checks writes to vaults and removals of vaults. Only a vault's own tool may write it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::sops_rules::{self, CreationRule};
use crate::host::vault::{FileContent, classify_file, has_likely_name, is_unlistable_by_user};
use crate::host::{EntryBudget, FileKind, Host, WalkError, walk_files};
use crate::model::action::{ContentKind, RemovalKind, WriteMode};
use crate::model::paths;
use crate::model::rule::Rule;
use crate::model::value::{Placeholder, SymbolicString, quote_shell_word};
use crate::policy::disposable::{RootDirectories, is_regenerable};
use crate::policy::modified_path::ModifiedPath;
use crate::policy::removal_set::RemovalSet;
use crate::policy::{PolicyContext, Violation};
use crate::util::lists::sops;

enum VaultKind {
    Sops,
    Ansible,
    /// A file that the config or its name marks as a vault, and that holds no ciphertext yet.
    Planned,
    /// A new file, of which a `.sops.yaml` rule encrypts some keys.
    Partial(CreationRule),
}

#[inline(never)]
pub fn check_write(
    file: &ModifiedPath,
    write_mode: &WriteMode,
    context: &PolicyContext,
) -> Option<Violation> {
    if matches!(
        write_mode,
        WriteMode::Create | WriteMode::Generated(ContentKind::Ciphertext | ContentKind::Revision)
    ) {
        return None;
    }
    file.iter_path_variants()
        .find_map(|path| check_write_to_path(path, write_mode, context))
        .or_else(|| check_unknown_file_name(&file.real, context))
}

/// Asks if the file name of `path` is entirely unknown and its directory contains a vault.
fn check_unknown_file_name(path: &Path, context: &PolicyContext) -> Option<Violation> {
    let directory =
        path.parent().filter(|_| paths::get_path_name(path).chars().eq([Placeholder::AnyText.sentinel()]))?;
    let files = walk_files(directory, context.host, context.entry_budget, |entered| entered == directory);
    let is_vault =
        |file: &Path| Ok(has_likely_name(file) && read_content(file, context.host)?.is_encrypted());
    let vault = match find_vaults(files, is_vault) {
        Ok(vaults) => vaults.into_iter().next()?,
        Err(cause) => return Some(ask_incomplete(&cause)),
    };
    let vault_path = context.display_path(&vault);
    let violation = Violation::ask(Rule::SECRETS_VAULT_WRITE).with_message(format!(
        "writes to a path that is unknown until run time and may be the vault {vault_path}"
    ));
    Some(violation.with_suggestion("Name the file literally.").with_vault_path(vault_path))
}

fn ask_incomplete(cause: &str) -> Violation {
    Violation::ask(Rule::GUARD_INCOMPLETE).with_message(format!("was not checked for vaults: {cause}"))
}

/// Returns the vaults among `files`, or the first error if there is no vault to report instead.
fn find_vaults(
    files: impl Iterator<Item = Result<PathBuf, WalkError>>,
    is_vault: impl Fn(&Path) -> Result<bool, String>,
) -> Result<Vec<PathBuf>, String> {
    let (mut vaults, mut first_error) = (Vec::new(), None);
    for file in files.filter(|file| !file.as_ref().is_err_and(is_unlistable_by_user)) {
        match file.map_err(|error| error.to_string()).and_then(|file| Ok(is_vault(&file)?.then_some(file))) {
            Ok(vault) => vaults.extend(vault),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    first_error.filter(|_| vaults.is_empty()).map_or(Ok(vaults), Err)
}

fn check_write_to_path(path: &Path, write_mode: &WriteMode, context: &PolicyContext) -> Option<Violation> {
    let vault = match classify_vault(path, context) {
        Ok(vault) => vault?,
        Err(cause) => return Some(ask_incomplete(&cause)),
    };
    let displayed_path = context.display_path(path);
    let ask_loss = |message: &str| {
        Violation::ask(Rule::SECRETS_VAULT_LOSS).with_message(format!("{message} the vault {displayed_path}"))
    };
    let violation = match (write_mode, &vault) {
        (WriteMode::EmptiedBeforeRead, _) => {
            return Some(
                ask_loss("empties, before it is read,").with_suggestion("Use `sops encrypt --in-place`."),
            );
        }
        (WriteMode::CopyOf(source), _) if holds_ciphertext(Path::new(&source.text), context) => {
            let is_fresh = context.find_last_write(Path::new(&source.text)).is_some();
            return (matches!(vault, VaultKind::Sops | VaultKind::Ansible) && !is_fresh)
                .then(|| ask_loss("replaces"));
        }
        (WriteMode::Generated(ContentKind::OtherRevision), _) => {
            let message = format!(
                "writes another file's revision, which may be plain text, to the vault {displayed_path}"
            );
            return Some(
                Violation::ask(Rule::SECRETS_VAULT_WRITE)
                    .with_message(message)
                    .with_suggestion(format_suggestion(&vault, &displayed_path))
                    .with_vault_path(displayed_path),
            );
        }
        (_, VaultKind::Partial(rule)) => match get_new_content(write_mode, context) {
            Some(content) if !rule.encrypts_part_of(&content) => return None,
            Some(_) => Violation::deny(Rule::SECRETS_VAULT_WRITE),
            None => Violation::ask(Rule::SECRETS_VAULT_WRITE),
        },
        _ => Violation::deny(Rule::SECRETS_VAULT_WRITE),
    };
    Some(
        violation
            .with_message(format!("writes plain text to the vault {displayed_path}"))
            .with_suggestion(format_suggestion(&vault, &displayed_path))
            .with_vault_path(displayed_path),
    )
}

fn format_suggestion(vault: &VaultKind, path: &str) -> String {
    let index = match Path::new(path) {
        path if sops::SECTIONED_FORMATS.matches_path_suffix(path) => r#"["section"]["key"]"#,
        path if sops::KEYED_FORMATS.matches_path_suffix(path) => r#"["key"]"#,
        // sops treats any other file as binary, and stores it under this key.
        _ => r#"["data"]"#,
    };
    let path = quote_shell_word(path);
    match vault {
        VaultKind::Sops => {
            format!("Use `sops set {path} '{index}' '\"value\"'`, or ask the user to run `sops edit`.")
        }
        VaultKind::Ansible => format!("Ask the user to run `ansible-vault edit {path}`."),
        VaultKind::Planned | VaultKind::Partial(_) => {
            format!("Pipe the content to `sops encrypt --filename-override {path} --output {path}`.")
        }
    }
}

#[inline(never)]
pub fn check_removal(
    file: &ModifiedPath,
    path: &SymbolicString,
    removal_kind: &RemovalKind,
    context: &PolicyContext,
) -> Option<Violation> {
    let removal_set = RemovalSet::from_removal(&file.real, path, removal_kind)?;
    let kind = context.host.get_file_kind(&removal_set.root)?;
    let roots = RootDirectories::from_context(context);
    // The repository keeps a linked worktree's vaults, and `ask_loss` reports any that were modified.
    let is_worktree = || {
        removal_set.removes_root()
            && context.host.get_file_kind(&removal_set.root.join(".git")) == Some(FileKind::File)
    };
    if roots.is_disposable(&removal_set.root) || is_worktree() {
        return None;
    }
    let should_enter = |directory: &Path| {
        removal_set.is_recursive
            && removal_set.may_include_below(directory)
            && paths::get_path_name(directory) != ".git"
            && !roots.is_disposable(directory)
    };
    let is_vault = |file: &Path| {
        Ok((file == removal_set.root || has_likely_name(file))
            && removal_set.contains(file.to_string_lossy().as_ref().as_ref(), context.host)
            && classify_vault(file, context)?.is_some_and(|vault| !matches!(vault, VaultKind::Partial(_))))
    };
    let probe = || {
        let files = walk_files(&removal_set.root, context.host, context.entry_budget, should_enter);
        let vaults = match find_vaults(files, is_vault) {
            Ok(vaults) => vaults,
            Err(cause) => return Some(ask_incomplete(&cause)),
        };
        let verb = if matches!(removal_kind, RemovalKind::Moved) { "moves" } else { "deletes" };
        let noun = if vaults.len() == 1 { "vault" } else { "vaults" };
        let message = format!("{verb} the {noun} {}", context.display_paths(&vaults));
        (!vaults.is_empty()).then(|| Violation::ask(Rule::SECRETS_VAULT_LOSS).with_message(message))
    };
    if kind == FileKind::Directory { context.run_probe(probe) } else { probe() }
}

/// The encrypted files of a project, relative to its root.
pub fn find_project_vaults(root: &Path, host: &dyn Host) -> Vec<String> {
    let should_enter = |directory: &Path| {
        paths::get_path_name(directory) != ".git" && !is_regenerable(paths::get_path_name(directory).as_ref())
    };
    let budget = EntryBudget::default();
    // A vault that is missing from this list is still detected by its content.
    let files = walk_files(root, host, &budget, should_enter).flatten();
    let mut files = Vec::from_iter(files.filter(|file| has_likely_name(file) && is_encrypted(file, host)));
    files.sort();
    files.iter().filter_map(|file| Some(file.strip_prefix(root).ok()?.to_str()?.to_owned())).collect()
}

fn read_content(path: &Path, host: &dyn Host) -> Result<FileContent, String> {
    classify_file(path, host).map_err(|error| format!("{} cannot be read: {error}", path.display()))
}

/// A file that cannot be read is not known to be encrypted.
fn is_encrypted(path: &Path, host: &dyn Host) -> bool {
    classify_file(path, host).is_ok_and(FileContent::is_encrypted)
}

fn classify_vault(path: &Path, context: &PolicyContext) -> Result<Option<VaultKind>, String> {
    let name = paths::get_path_name(path);
    if name == sops_rules::CONFIG_FILE_NAME || name == ".sops.yml" {
        return Ok(None);
    }
    let is_listed = || context.config.vaults.iter().any(|glob| context.create_glob(glob).covers(path));
    Ok(match read_content(path, context.host) {
        Ok(FileContent::Sops) => Some(VaultKind::Sops),
        Ok(FileContent::Ansible) => Some(VaultKind::Ansible),
        _ if is_listed() => Some(VaultKind::Planned),
        Ok(FileContent::Plaintext) => None,
        Ok(FileContent::Empty) if name.contains(".sops.") => Some(VaultKind::Planned),
        Ok(FileContent::Empty) => sops_rules::find_creation_rule(path, context.host)?.map(|rule| {
            if rule.encrypts_everything() { VaultKind::Planned } else { VaultKind::Partial(rule) }
        }),
        Err(cause) => return Err(cause),
    })
}

fn holds_ciphertext(path: &Path, context: &PolicyContext) -> bool {
    let on_disk = |path| is_encrypted(path, context.host);
    match context.find_last_write(path) {
        Some(WriteMode::Generated(ContentKind::Ciphertext)) => true,
        Some(WriteMode::CopyOf(source)) => {
            context.find_last_write(Path::new(&source.text)).is_none() && on_disk(Path::new(&source.text))
        }
        Some(_) => false,
        None => on_disk(path),
    }
}

fn get_new_content<'a>(write_mode: &'a WriteMode, context: &PolicyContext) -> Option<Cow<'a, str>> {
    match write_mode {
        WriteMode::Replace(Some(new)) | WriteMode::Append(Some(new)) | WriteMode::Edit(Some((_, new))) => {
            new.decode_text()
        }
        WriteMode::CopyOf(source) => context.host.read_text(Path::new(&source.text)).ok().map(Cow::Owned),
        _ => None,
    }
}
