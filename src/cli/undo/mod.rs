//! `tagout undo`, and the snapshot that the hook, `run` and `wrap` take before a call.

mod before_call;
mod diff;
mod listing;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
pub use before_call::{SnapshotMessages, take_snapshot};
use tagout::host::paths::{abbreviate_home, find_repository_root, resolve_parent};
use tagout::host::{Host, Machine};
use tagout::store::snapshot::{self, Change, Entry, FileState, Snapshot, SnapshotStore};

use super::escape::escape_line;
use super::settings::{ConfigFlags, get_current_directory};
use super::{print, print_stderr, print_warning};

/// List the snapshots of overwritten and removed files, or restore one
///
/// What a restore replaces is saved first, so it can be undone too. Exits 1 if a file could not be restored.
#[derive(clap::Args)]
pub struct Arguments {
    /// The snapshot to restore: `last` for this project's newest, or an id from the list
    id: Option<String>,
    /// Restore only these files and directories
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print what would change as a diff, and restore nothing
    #[arg(long, requires = "id")]
    dry_run: bool,
    /// List only the newest COUNT snapshots
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 20, conflicts_with = "id")]
    limit: usize,
    /// List as JSON Lines, with every file
    #[arg(long, conflicts_with = "id")]
    json: bool,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let store = SnapshotStore::locate(&Machine)?;
    let snapshots =
        store.list_snapshots().with_context(|| format!("cannot read {}", store.get_directory().display()))?;
    // The call to undo may have removed the working directory.
    let cwd = get_current_directory().ok().or_else(|| Machine.get_variable("PWD").map(PathBuf::from));
    let cwd = cwd.unwrap_or_else(|| "/".into());
    let Some(id) = &arguments.id else {
        listing::print_snapshots(
            snapshots.get(..arguments.limit).unwrap_or(&snapshots),
            arguments.json,
            &cwd,
        )?;
        return Ok(ExitCode::SUCCESS);
    };
    let snapshot = match id.as_str() {
        "last" => find_last_project_snapshot(&store, &snapshots, &cwd)?,
        id => find_snapshot(&snapshots, id)?,
    };
    let changes = snapshot::find_changes(select_entries(snapshot, &arguments.paths, &cwd)?);
    if changes.is_empty() {
        print(format_args!("Nothing to restore: the files of {} are unchanged.", snapshot.get_short_id()))?;
        return Ok(ExitCode::SUCCESS);
    }
    if arguments.dry_run {
        changes.iter().try_for_each(|change| diff::print_diff(&store, change, &cwd))?;
        return Ok(ExitCode::SUCCESS);
    }
    restore_changes(&store, snapshot, &changes, &cwd)
}

/// Another agent may be at work in another project, whose snapshot `last` must not restore.
fn find_last_project_snapshot<'s>(
    store: &SnapshotStore,
    snapshots: &'s [Snapshot],
    cwd: &Path,
) -> anyhow::Result<&'s Snapshot> {
    ensure!(!snapshots.is_empty(), "there is no snapshot");
    let cwd = Machine.resolve_symlinks(cwd);
    let root = find_repository_root(&cwd, &Machine).unwrap_or(&cwd);
    let is_in_project = |Snapshot { manifest, .. }: &Snapshot| {
        let call_directory = Machine.resolve_symlinks(&manifest.cwd);
        call_directory.starts_with(root)
            || root.starts_with(&call_directory)
            || manifest.entries.iter().any(|entry| entry.path.starts_with(root))
    };
    store.find_last_snapshot(snapshots, is_in_project).with_context(|| {
        format!("no snapshot is from {}; `tagout undo` lists those of other projects", root.display())
    })
}

fn find_snapshot<'s>(snapshots: &'s [Snapshot], id: &str) -> anyhow::Result<&'s Snapshot> {
    let mut matches = snapshots.iter().filter(|snapshot| !id.is_empty() && snapshot.id.starts_with(id));
    match (matches.next(), matches.next()) {
        (Some(snapshot), None) => Ok(snapshot),
        (None, _) => bail!("no snapshot has the id `{id}`; `tagout undo` lists them"),
        _ => {
            bail!("several snapshots have an id that starts with `{id}`; `tagout undo --json` lists full ids")
        }
    }
}

/// Returns the entries at or below `paths`, and the directories above them. No `paths` selects every entry.
fn select_entries<'s>(
    snapshot: &'s Snapshot,
    paths: &[PathBuf],
    cwd: &Path,
) -> anyhow::Result<Vec<&'s Entry>> {
    let entries = &snapshot.manifest.entries;
    let mut roots = Vec::new();
    for path in paths {
        // A symlink selects both itself and its target.
        let absolute = cwd.join(path);
        let variants = [resolve_parent(&absolute, &Machine), Machine.resolve_symlinks(&absolute)];
        let is_saved = entries.iter().any(|entry| variants.iter().any(|root| entry.path.starts_with(root)));
        ensure!(is_saved, "snapshot {} does not hold {}", snapshot.get_short_id(), path.display());
        roots.extend(variants);
    }
    let is_selected = |entry: &&Entry| {
        let overlaps = |root: &PathBuf| {
            entry.path.starts_with(root) || (entry.state.is_directory() && root.starts_with(&entry.path))
        };
        roots.is_empty() || roots.iter().any(overlaps)
    };
    Ok(entries.iter().filter(is_selected).collect())
}

fn restore_changes(
    store: &SnapshotStore,
    snapshot: &Snapshot,
    changes: &[Change],
    cwd: &Path,
) -> anyhow::Result<ExitCode> {
    let settings = ConfigFlags::default().load_ignoring_errors(cwd).undo;
    let report = snapshot::restore_snapshot(store, &settings, snapshot, changes, cwd)
        .context("cannot save the current files, so nothing was restored")?;
    let failed_paths = BTreeSet::from_iter(report.failures.iter().map(|(path, _)| path));
    for Change { saved, current } in changes {
        let is_directory =
            saved.state.is_directory() || current.as_ref().is_some_and(FileState::is_directory);
        let verb = match saved.state {
            _ if failed_paths.contains(&saved.path) => continue,
            FileState::Absent | FileState::Directory { .. } if is_directory => continue,
            FileState::Absent => "removed",
            _ => "restored",
        };
        print(format_args!("{verb} {}", format_path(&saved.path, cwd)))?;
    }
    for (old_path, new_path) in &report.renamed_directories {
        let [old_path, new_path] = [old_path, new_path].map(|path| format_path(path, cwd));
        print_warning(format_args!("{old_path} had become a directory, which is now {new_path}"));
    }
    for (path, error) in &report.failures {
        print_stderr(format_args!(
            "cannot restore {}: {}",
            format_path(path, cwd),
            escape_line(&error.to_string())
        ));
    }
    if let Some(previous) = &report.previous {
        print(format_args!("To revert this: tagout undo {}", previous.get_short_id()))?;
    }
    Ok(ExitCode::from(u8::from(!report.failures.is_empty())))
}

/// Formats `path` as one printable line, relative to `cwd` if it is below it.
fn format_path(path: &Path, cwd: &Path) -> String {
    let shortened = match path.strip_prefix(cwd) {
        Ok(rest) if cwd.parent().is_some() && rest != Path::new("") => rest.to_owned(),
        _ => abbreviate_home(path, &Machine),
    };
    escape_line(&shortened.to_string_lossy())
}
