//! Reports which config layer sets which key, for `doctor`.

use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item};

use super::check::Check;
use crate::config::{Config, SETTING_VARIABLES, paths};
use crate::host::Host;

/// Returns a check for each layer that sets a key, and a warning for each layer that the managed policy overrides.
pub(super) fn check_layers(host: &dyn Host, cwd: &Path, config: &Config) -> Vec<Check> {
    let get_variable = |name| host.get_variable(name).filter(|value| !value.is_empty());
    let project_files = config.project_files.iter().rev().map(|file| ("project", Some(file.path.clone())));
    let files =
        [("managed", Some(PathBuf::from(paths::MANAGED_FILE))), ("user", paths::get_user_config_path(host))]
            .into_iter()
            .chain(project_files)
            .chain([("TAGOUT_CONFIG", get_variable("TAGOUT_CONFIG").map(|file| cwd.join(file)))]);
    let describe_file = |(layer, path): (&str, Option<PathBuf>)| {
        let path = path?;
        let settings = list_settings(&host.read_text(&path).ok()?.parse().ok()?);
        let settings = if settings.is_empty() { "nothing".to_owned() } else { settings.join(", ") };
        let project_file =
            config.project_files.iter().find(|file| file.path == path && !file.ignored_keys.is_empty());
        let remark =
            project_file.map(|file| format!(" (ignored until trusted: {})", file.ignored_keys.join(", ")));
        Some(Check::passed(format!(
            "the {layer} file {} sets {settings}{}",
            path.display(),
            remark.unwrap_or_default()
        )))
    };
    let mut checks = Vec::from_iter(files.filter_map(describe_file));
    let variables = Vec::from_iter(
        SETTING_VARIABLES.into_iter().filter_map(|name| Some(format!("{name}={}", get_variable(name)?))),
    );
    if !variables.is_empty() {
        checks.push(Check::passed(format!("the variables set {}", variables.join(", "))));
    }
    checks.extend(config.managed.iter().flat_map(|managed| &managed.ignored_keys).map(|(layer, keys)| {
        Check::warning(
            format!("the managed policy overrides {} in {layer}", keys.join(", ")),
            "remove them, or ask the administrator for an entry under [permit]",
        )
    }));
    checks
}

/// Returns the keys of `document` to a depth of two.
fn list_settings(document: &DocumentMut) -> Vec<String> {
    let list_table = |(name, item): (&str, &Item)| match item.as_table_like() {
        Some(table) => Vec::from_iter(table.iter().map(|(key, item)| format_setting(&[name, key], item))),
        None => vec![format_setting(&[name], item)],
    };
    document.iter().flat_map(list_table).collect()
}

/// Formats the dotted key, and the value unless it is a table, or text that could hold a credential.
fn format_setting(key_path: &[&str], item: &Item) -> String {
    let key = key_path.join(".");
    let is_shown =
        item.is_bool() || item.is_integer() || matches!(key_path, ["mode"] | ["rules" | "permit", _]);
    match item.as_value().filter(|_| is_shown) {
        Some(value) => format!("{key} = {}", value.clone().decorated("", "")),
        None => key,
    }
}
