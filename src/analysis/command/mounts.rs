//! Attributes a container's changes under a writable bind mount to the path that is mounted.

use std::rc::Rc;

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::frame::Frame;
use crate::catalog::Client;
use crate::model::action::{Effect, RemovalKind, WriteMode};
use crate::model::paths::normalize_lexically;
use crate::model::target::Target;
use crate::model::value::{Placeholder, SymbolicString};
use crate::syntax::formats::compose::parse_short_volume;

#[derive(Clone)]
pub struct Mount {
    /// The normalized path in the container.
    pub destination: String,
    /// The absolute path on the client's machine. `None` for a volume, a tmpfs or a read-only mount, each of which
    /// hides the mounts above it.
    pub writable_source: Option<SymbolicString>,
}

impl<'a> Interpreter<'a> {
    /// Moves the file changes from `start_index` on out of the container of `call`, if they are under a bind mount.
    #[inline(never)]
    pub(super) fn apply_bind_mounts(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        default_mounts: &[Mount],
        start_index: usize,
    ) {
        // The sources are paths on the daemon's machine.
        let is_local_daemon = |target: &&Rc<Target>| target.is_local;
        let container = call.target_frame.location.target.as_ref().filter(is_local_daemon);
        let Some(container) = container.filter(|_| call.command.entry.client == Some(Client::Docker)) else {
            return;
        };
        let mounts = [&self.list_mounts(call), default_mounts].concat();
        if !mounts.is_empty() {
            self.translate_mounted_paths(call.client_frame, container, &mounts, start_index);
        }
    }

    #[inline(never)]
    fn translate_mounted_paths(
        &mut self,
        client_frame: &Frame,
        container: &Rc<Target>,
        mounts: &[Mount],
        start_index: usize,
    ) {
        let mut removed_sources = Vec::new();
        for action in self.actions.iter_mut().skip(start_index) {
            let is_in_container = action.location.has_remote_filesystem
                && action.location.target.as_ref().is_some_and(|target| Rc::ptr_eq(target, container));
            if !is_in_container {
                continue;
            }
            if let Effect::RemoveFile { path, removal_kind: RemovalKind::Tree } = &action.effect {
                removed_sources.extend(list_sources_below(mounts, path));
            }
            if translate_effect(&mut action.effect, mounts).is_some() {
                action.location = client_frame.location.clone();
            }
        }
        for path in removed_sources {
            self.emit(client_frame, Effect::RemoveFile { path, removal_kind: RemovalKind::Tree });
        }
    }

    fn list_mounts(&self, call: &ProgramCall<'_, 'a>) -> Vec<Mount> {
        let mut mounts = Vec::new();
        for flag in ["--volume", "--mount", "--tmpfs"] {
            for value in call.command.get_flag_values(flag) {
                let (source, destination) = match flag {
                    "--volume" => parse_short_volume(&value.text),
                    "--mount" => parse_mount(&value.text),
                    _ => (None, value.text.split(':').next().unwrap_or_default()),
                };
                if destination.starts_with('/') {
                    let writable_source =
                        source.map(|source| self.shell.to_normalized_path(&value.with_text(source)));
                    mounts.push(Mount { destination: normalize_lexically(destination), writable_source });
                }
            }
        }
        mounts
    }
}

/// Parses `type=bind,source=…,target=…` into the writable source and the destination.
fn parse_mount(text: &str) -> (Option<&str>, &str) {
    let get_option = |names: &[&str]| {
        let options = text.rsplit(',').map(|option| option.split_once('=').unwrap_or((option, "true")));
        options
            .into_iter()
            .find(|(key, _)| names.iter().any(|name| key.eq_ignore_ascii_case(name)))
            .map(|(_, value)| value)
    };
    let is_writable = get_option(&["type"]) == Some("bind")
        && get_option(&["readonly", "ro"]).is_none_or(|value| matches!(value, "false" | "0"));
    let destination = get_option(&["target", "destination", "dst", "dest"]).unwrap_or_default();
    (get_option(&["source", "src"]).filter(|_| is_writable), destination)
}

/// Returns the rest of `path` after `directory`: empty, or starting with `/`.
fn strip_directory<'p>(path: &'p str, directory: &str) -> Option<&'p str> {
    path.strip_prefix(directory.trim_end_matches('/')).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Returns the client's path for the container's `path`, if the innermost mount that holds it is writable.
fn translate_path(path: &SymbolicString, mounts: &[Mount]) -> Option<SymbolicString> {
    let normalized = normalize_lexically(&path.text);
    let matches =
        mounts.iter().filter_map(|mount| Some((mount, strip_directory(&normalized, &mount.destination)?)));
    let (mount, rest) = matches.min_by_key(|(_, rest)| rest.len())?;
    let source = mount.writable_source.as_ref()?;
    let mut translated = path.with_text(normalize_lexically(&format!("{}{rest}", source.text)));
    translated.provenance.merge(&source.provenance);
    Some(SymbolicString { is_glob: path.is_glob, matched_by: None, ..translated })
}

/// Returns the writable sources that are mounted strictly below `directory`, which may end in the glob `/*`.
fn list_sources_below(mounts: &[Mount], directory: &SymbolicString) -> Vec<SymbolicString> {
    let directory = normalize_lexically(
        directory
            .text
            .strip_suffix('*')
            .filter(|text| directory.is_glob && text.ends_with('/'))
            .unwrap_or(&directory.text),
    );
    let is_below = |mount: &&Mount| {
        directory.starts_with('/')
            && strip_directory(&mount.destination, &directory).is_some_and(|rest| !rest.is_empty())
    };
    mounts.iter().filter(is_below).filter_map(|mount| mount.writable_source.clone()).collect()
}

/// Rewrites the paths of `effect`. Returns `None`, and leaves it unchanged, unless it changes a mounted path.
fn translate_effect(effect: &mut Effect<'_>, mounts: &[Mount]) -> Option<()> {
    let (Effect::WriteFile { path, .. }
    | Effect::RemoveFile { path, .. }
    | Effect::SetPermissions { path, .. }
    | Effect::Git { directory: path, .. }) = effect
    else {
        return None;
    };
    *path = translate_path(path, mounts)?;
    if let Effect::WriteFile { write_mode: WriteMode::CopyOf(source), .. }
    | Effect::RemoveFile { removal_kind: RemovalKind::MissingFrom(source), .. } = effect
    {
        *source = translate_path(source, mounts).unwrap_or_else(|| Placeholder::AnyText.into());
    }
    Some(())
}
