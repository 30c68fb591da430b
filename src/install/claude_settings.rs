//! Checks the Claude Code settings that disable or weaken the hook.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::check::Check;
use super::paths::{InstallPaths, InstallScope};
use super::registration;
use super::registration::HookEntry;
use crate::agent::{CLAUDE, SettingsFormat};
use crate::host::is_absent;
use crate::util::lists::remote_programs;

/// Returns the path of the project's uncommitted settings file.
pub(super) fn get_local_settings_path(paths: &InstallPaths) -> PathBuf {
    paths.get_settings_path(&CLAUDE, InstallScope::Project).with_file_name("settings.local.json")
}

const MANAGED_DIRECTORIES: [&str; 2] = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];
pub(super) const MANAGED_FILE_NAME: &str = "managed-settings.json";

/// Returns the directory of the managed settings on this platform.
pub(super) fn get_managed_directory() -> &'static Path {
    let [linux, macos] = MANAGED_DIRECTORIES;
    Path::new(if cfg!(target_os = "macos") { macos } else { linux })
}

/// Returns the managed settings files, highest precedence first: drop-in files in reverse order of name, then
/// the base file.
fn list_managed_files(paths: &InstallPaths) -> Vec<PathBuf> {
    let list_files = |directory: &Path| {
        let drop_in_directory = directory.join("managed-settings.d");
        let mut files = match paths.host.list_directory(&drop_in_directory) {
            Ok(entries) => entries
                .into_iter()
                .filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"."))
                .map(|(name, _)| drop_in_directory.join(name))
                .filter(|file| file.extension().is_some_and(|extension| extension == "json"))
                .collect(),
            Err(error) if is_absent(&error) => Vec::new(),
            // Reading the directory as a file also fails, so the caller reports the error.
            Err(_) => vec![drop_in_directory],
        };
        files.sort_by(|left, right| right.cmp(left));
        files.push(directory.join(MANAGED_FILE_NAME));
        files
    };
    MANAGED_DIRECTORIES.iter().map(Path::new).flat_map(list_files).collect()
}

/// Returns null if `file` is absent or empty.
fn read_settings(paths: &InstallPaths, file: &Path) -> Result<Value> {
    match paths.host.read_text(file) {
        Err(error) if is_absent(&error) => Ok(Value::Null),
        Ok(text) if text.trim().is_empty() => Ok(Value::Null),
        text => registration::parse_settings(&text?, SettingsFormat::Json),
    }
}

fn parse_files(paths: &InstallPaths, files: Vec<PathBuf>) -> Vec<(PathBuf, Value)> {
    files
        .into_iter()
        .filter_map(|file| read_settings(paths, &file).ok().map(|settings| (file, settings)))
        .collect()
}

/// Returns the settings files that parse, highest precedence first.
fn load_layers(paths: &InstallPaths) -> Vec<(PathBuf, Value)> {
    let mut files = list_managed_files(paths);
    files.extend([
        get_local_settings_path(paths),
        paths.get_settings_path(&CLAUDE, InstallScope::Project),
        paths.get_settings_path(&CLAUDE, InstallScope::User),
    ]);
    files.dedup();
    parse_files(paths, files)
}

/// tagout's entries in the managed settings.
pub(super) fn find_managed_entries(paths: &InstallPaths) -> Vec<HookEntry> {
    let managed = parse_files(paths, list_managed_files(paths));
    managed
        .iter()
        .flat_map(|(_, settings)| registration::parse_entries(&settings.to_string(), SettingsFormat::Json))
        .flatten()
        .collect()
}

/// Returns the highest-precedence file in `layers` that sets `key`, if the value is true.
fn find_enabling_file<'a>(layers: &'a [(PathBuf, Value)], key: &str) -> Option<&'a PathBuf> {
    let (file, is_enabled) =
        layers.iter().find_map(|(file, settings)| Some((file, settings[key].as_bool()?)))?;
    is_enabled.then_some(file)
}

fn check_disabling_keys(paths: &InstallPaths, layers: &[(PathBuf, Value)]) -> Vec<Check> {
    let files = list_managed_files(paths);
    let check_readable = |file: &PathBuf| {
        let error = read_settings(paths, file).err()?;
        Some(Check::warning(
            format!("{} cannot be read: {error:#}", file.display()),
            "ask its administrator whether it disables hooks",
        ))
    };
    let mut checks: Vec<_> = files.iter().filter_map(check_readable).collect();
    let managed = parse_files(paths, files);
    let is_managed = enables_plugin(&managed) || !find_managed_entries(paths).is_empty();
    // Only managed settings can disable a managed hook.
    if let Some(file) = find_enabling_file(if is_managed { &managed } else { layers }, "disableAllHooks") {
        checks.push(Check::error(format!("{} sets disableAllHooks", file.display()), "remove that key"));
    }
    if let Some(file) = find_enabling_file(&managed, "allowManagedHooksOnly").filter(|_| !is_managed) {
        checks.push(Check::error(
            format!("{} sets allowManagedHooksOnly", file.display()),
            "ask its administrator to run `tagout install --system`",
        ));
    }
    checks
}

/// An asynchronous hook cannot return a decision.
fn has_permission_hook(settings: &Value) -> bool {
    let groups = settings["hooks"]["PermissionRequest"].as_array().into_iter().flatten();
    groups.filter_map(|group| group["hooks"].as_array()).flatten().any(|hook| hook["async"] != true)
}

pub(super) fn has_plugin(paths: &InstallPaths) -> bool {
    enables_plugin(&load_layers(paths))
}

fn enables_plugin(layers: &[(PathBuf, Value)]) -> bool {
    let get_plugin_flag = |(_, settings): &(PathBuf, Value)| {
        settings["enabledPlugins"]
            .as_object()?
            .iter()
            .find(|(name, _)| name.starts_with("tagout@"))?
            .1
            .as_bool()
    };
    layers.iter().find_map(get_plugin_flag) == Some(true)
}

/// Reports settings that disable the hook, or that run a call without a prompt when tagout has no opinion.
pub fn check_claude_settings(paths: &InstallPaths) -> Vec<Check> {
    let layers = load_layers(paths);
    let mut checks = check_disabling_keys(paths, &layers);
    for (file, settings) in &layers {
        if has_permission_hook(settings) {
            checks.push(Check::warning(
                format!(
                    "{} has a PermissionRequest hook, which can answer tagout's ask without you",
                    file.display()
                ),
                "make sure that it never answers `allow`, or set `page = true` under [approval]",
            ));
        }
        let rules =
            settings["permissions"]["allow"].as_array().into_iter().flatten().filter_map(Value::as_str);
        checks.extend(rules.filter(|rule| is_broad_rule(rule)).map(|rule| {
            Check::warning(
                format!(
                    "{} allows `{rule}`, so a call on which tagout has no opinion runs unasked",
                    file.display()
                ),
                "remove the rule; tagout allows the reads that it can prove",
            )
        }));
    }
    checks
}

/// Whether the permission `rule` allows arbitrary commands, locally or on a target, or every tool of an MCP
/// server.
fn is_broad_rule(rule: &str) -> bool {
    if let Some(name) = rule.strip_prefix("mcp__") {
        return name.split_once("__").is_none_or(|(_, tool)| tool == "*");
    }
    let Some(pattern) = rule.strip_prefix("Bash(") else { return rule == "Bash" };
    let Some((literal_prefix, _)) = pattern.split_once('*') else { return false };
    let mut words = literal_prefix.trim_end_matches(':').split_whitespace();
    let Some(program) = words.next() else { return true };
    let mut operand_count = 0;
    while let Some(word) = words.next() {
        match word.trim_matches(['"', '\'']) {
            "" | "sudo" => {}
            flag if flag.starts_with('-') && !flag.contains('=') => drop(words.next()),
            word => operand_count += usize::from(!word.starts_with('-')),
        }
    }
    match program {
        _ if remote_programs::SHELLS.matches(program) => operand_count <= 1,
        _ if remote_programs::PLATFORMS.matches(program) => operand_count == 0,
        _ => remote_programs::CLIENTS.matches(program),
    }
}

#[cfg(test)]
mod tests {
    use super::is_broad_rule;

    #[test]
    fn distinguishes_broad_rules_from_narrow_rules() {
        let broad = [
            "Bash",
            "Bash(*)",
            "Bash(ssh:*)",
            "Bash(ssh prod:*)",
            "Bash(ssh -p 22 prod sudo *)",
            "Bash(psql *)",
            "Bash(kubectl --context prod:*)",
            "Bash(sudo:*)",
        ];
        let narrow = [
            "Read",
            "Bash(ssh prod uptime)",
            "Bash(ssh prod docker ps:*)",
            "Bash(kubectl get:*)",
            "Bash(cargo test:*)",
        ];
        assert_eq!(broad.map(is_broad_rule), [true; 8]);
        assert_eq!(narrow.map(is_broad_rule), [false; 5]);
    }
}
