//! Converts a `.guardrails.yml`.

use std::path::Path;

use anyhow::Context;
use clap::ValueEnum;
use serde_json::Value;
use tagout::config::Mode;
use tagout::host::{Host, Machine};
use tagout::install::config_edit;
use tagout::util::wildcard;
use toml_edit::DocumentMut;

/// Maps each `.guardrails.yml` group to tagout's rule families.
const GROUPS: [(&str, &[&str]); 4] =
    [("shell", &["shell", "system"]), ("git", &["git"]), ("sql", &["sql"]), ("filesystem", &["files"])];

/// Maps wildcard patterns for `group.switch` (lowercase, without the `block` prefix) to rule ids. The first
/// match applies.
const SWITCHES: [(&[&str], &[&str]); 18] = [
    (&["git.*force*push*", "git.*push*force*"], &["git.force-push"]),
    (&["git.*reset*", "git.*checkout*"], &["git.discard"]),
    (&["git.*clean*"], &["git.clean"]),
    (&["git.*stash*"], &["git.drop-stash"]),
    (&["git.*delet*branch*", "git.*branch*delet*"], &["git.delete-branch"]),
    (&["git.*rewrit*", "git.*filter*"], &["git.rewrite-history"]),
    (&["git.*push*", "git.*protected*"], &["git.protected-branch"]),
    (&["sql.*drop*database*", "sql.*drop*schema*"], &["sql.drop-database"]),
    (&["sql.*drop*column*"], &["sql.drop-column"]),
    (&["sql.*drop*"], &["sql.drop"]),
    (&["sql.*truncate*"], &["sql.truncate"]),
    (&["sql.*delete*"], &["sql.delete-all"]),
    (&["sql.*update*"], &["sql.update-all"]),
    (&["*.*system*"], &["system.remove", "system.write"]),
    (&["*.*chmod*", "*.*permission*"], &["files.permissions"]),
    (&["*.*disk*", "*.*format*", "*.*mkfs*", "*.dd"], &["system.disk"]),
    (&["*.*curl*", "*.*pipe*", "*.*download*"], &["shell.download-and-run"]),
    (&["*.*recursive*", "*.*rmrf*"], &["files.unsaved", "files.unknown"]),
];

#[derive(Default)]
pub struct Conversion {
    pub mode: Option<Mode>,
    pub tables: DocumentMut,
    /// One message per key that could not be converted.
    pub skipped_keys: Vec<String>,
}

impl Conversion {
    /// Converts the file in `cwd`, or else in `root`. The result is empty if neither has one.
    pub fn from_directory(cwd: &Path, root: &Path) -> anyhow::Result<Self> {
        let mut conversion = Self::default();
        let mut paths = [cwd, root]
            .into_iter()
            .flat_map(|directory| [".guardrails.yml", ".guardrails.yaml"].map(|name| directory.join(name)));
        if let Some(path) = paths.find(|path| Machine.get_file_kind(path).is_some()) {
            let read = || {
                anyhow::Ok(serde_saphyr::from_str::<Option<serde_json::Map<_, _>>>(
                    &Machine.read_text(&path)?,
                )?)
            };
            let settings = read().with_context(|| format!("cannot convert {}", path.display()))?;
            conversion.convert_value(&[], &settings.unwrap_or_default().into(), root);
        }
        Ok(conversion)
    }

    fn convert_value(&mut self, key: &[&str], value: &Value, root: &Path) {
        let outcome = match (key, value) {
            (_, Value::Object(table)) => {
                return table.iter().for_each(|(name, value)| {
                    self.convert_value(&[key, &[name.as_str()]].concat(), value, root)
                });
            }
            (_, Value::Null) | (["enabled"], Value::Bool(true)) => Some(()),
            (["enabled"], Value::Bool(false)) => self.set_mode(Mode::Off),
            (["mode"], Value::String(mode)) => {
                Mode::from_str(mode, true).ok().and_then(|mode| self.set_mode(mode))
            }
            (
                &[list @ ("whitelist" | "blacklist"), kind @ ("commands" | "paths" | "patterns")],
                Value::Array(entries),
            ) => {
                return self.convert_list(key, entries, (list, kind), root);
            }
            (["rules", _, "protectedBranches"], Value::Array(entries)) => {
                return self.convert_list(key, entries, ("protected", "branches"), root);
            }
            (["rules", _, "protectedPaths"], Value::Array(entries)) => {
                return self.convert_list(key, entries, ("protected", "paths"), root);
            }
            (["rules", group, switch], &Value::Bool(is_enabled)) => {
                find_rules(group, switch).map(|rules| self.set_rules_enabled(rules, is_enabled))
            }
            _ => None,
        };
        if outcome.is_none() {
            self.record_skipped(key, "tagout has no such setting or value");
        }
    }

    /// `enabled: false` takes precedence over any `mode`.
    fn set_mode(&mut self, mode: Mode) -> Option<()> {
        self.mode = self.mode.filter(|earlier| *earlier == Mode::Off).or(Some(mode));
        Some(())
    }

    fn convert_list(&mut self, key: &[&str], entries: &[Value], (table, list): (&str, &str), root: &Path) {
        for entry in entries {
            let error = match entry.as_str() {
                None => "is not a string",
                Some(pattern) if list == "patterns" && regex::Regex::new(pattern).is_err() => {
                    "is not a regular expression that tagout supports"
                }
                Some(path) if list == "paths" && covers_project(path, root) => {
                    "would cover every file of the project"
                }
                Some(text) => {
                    config_edit::append_missing(
                        config_edit::get_or_insert_table(self.tables.as_item_mut(), table),
                        list,
                        &[text.to_owned()],
                    );
                    continue;
                }
            };
            self.record_skipped(key, &format!("{entry} {error}"));
        }
    }

    /// Rules are enabled by default, so only a disabled switch is written.
    fn set_rules_enabled(&mut self, rules: &[&str], is_enabled: bool) {
        for rule in rules.iter().copied().filter(|_| !is_enabled) {
            config_edit::get_or_insert_table(self.tables.as_item_mut(), "rules")[rule] =
                toml_edit::value("off");
        }
    }

    fn record_skipped(&mut self, key: &[&str], reason: &str) {
        self.skipped_keys.push(format!("{}: {reason}", key.join(".")).replace(char::is_control, " "));
    }
}

fn find_rules(group: &str, switch: &str) -> Option<&'static [&'static str]> {
    let (_, families) = GROUPS.into_iter().find(|(name, _)| *name == group)?;
    if switch == "enabled" {
        return Some(families);
    }
    let name = format!("{group}.{}", switch.strip_prefix("block")?.to_lowercase());
    SWITCHES
        .into_iter()
        .find(|(patterns, _)| patterns.iter().any(|pattern| wildcard::matches(pattern, &name)))
        .map(|(_, rules)| rules)
}

fn covers_project(path: &str, root: &Path) -> bool {
    let directory = path.trim_end_matches('*');
    let relative_to_home =
        ["~", "$HOME"].iter().find_map(|home| Path::new(directory).strip_prefix(home).ok());
    match relative_to_home.zip(Machine.get_home_directory()) {
        Some((rest, home)) => root.starts_with(home.join(rest)),
        None => directory.starts_with('/') && root.starts_with(directory),
    }
}
