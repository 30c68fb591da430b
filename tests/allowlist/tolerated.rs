//! The side effects that a read may have, from `tolerated.toml`.

use std::collections::BTreeMap;
use std::fs;

use tagout::util::wildcard;

use crate::entries::get_project_path;
use crate::trace::Event;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exception {
    pub reason: String,
    #[serde(default)]
    pub changes: String,
    #[serde(default)]
    pub starts: String,
}

/// Returns the exceptions, keyed by the space-separated patterns of the programs that they apply to.
pub fn load_exceptions() -> BTreeMap<String, Exception> {
    toml::from_str(&fs::read_to_string(get_project_path("tests/allowlist/tolerated.toml")).unwrap()).unwrap()
}

pub fn is_tolerated(exceptions: &BTreeMap<String, Exception>, programs: &[String], event: &Event) -> bool {
    let matches_any = |patterns: &str, name: &str| {
        patterns.split_whitespace().any(|pattern| wildcard::matches(pattern, name))
    };
    let mut applicable =
        exceptions.iter().filter(|(names, _)| programs.iter().any(|program| matches_any(names, program)));
    match event {
        Event::Change(path) => applicable.any(|(_, exception)| matches_any(&exception.changes, path)),
        Event::Exec(name) => {
            programs.contains(name) || applicable.any(|(_, exception)| matches_any(&exception.starts, name))
        }
        Event::Signal(_) => false,
    }
}
