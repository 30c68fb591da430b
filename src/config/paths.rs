//! The paths of tagout's files. A user path is `None` if neither `HOME` nor its XDG variable is set.

use std::path::{Path, PathBuf};

use crate::host::Host;

pub const PROJECT_FILE: &str = ".tagout.toml";
pub const MANAGED_DIRECTORY: &str = "/etc/tagout";
pub const MANAGED_FILE: &str = "/etc/tagout/config.toml";
/// The name of the snapshot store in the state directory.
pub const SNAPSHOT_DIRECTORY: &str = "snapshots";

pub fn get_user_config_path(host: &dyn Host) -> Option<PathBuf> {
    Some(get_config_home(host)?.join("tagout/config.toml"))
}

pub fn get_trust_list_path(host: &dyn Host) -> Option<PathBuf> {
    Some(get_config_home(host)?.join("tagout/trust.json"))
}

pub fn get_state_directory(host: &dyn Host) -> Option<PathBuf> {
    Some(get_base_directory(host, "XDG_STATE_HOME", ".local/state")?.join("tagout"))
}

pub fn find_project_file(host: &dyn Host, cwd: &Path) -> Option<PathBuf> {
    cwd.ancestors()
        .map(|directory| directory.join(PROJECT_FILE))
        .find(|path| host.get_file_kind(path).is_some())
}

fn get_config_home(host: &dyn Host) -> Option<PathBuf> {
    get_base_directory(host, "XDG_CONFIG_HOME", ".config")
}

/// Ignores a relative path in `variable`, as the XDG specification requires.
fn get_base_directory(host: &dyn Host, variable: &str, default_in_home: &str) -> Option<PathBuf> {
    let configured =
        host.get_variable(variable).map(PathBuf::from).filter(|directory| directory.is_absolute());
    configured.or_else(|| Some(host.get_home_directory()?.join(default_in_home)))
}
