//! Finds the creation rule of a `.sops.yaml` that applies to a new file.

use std::path::Path;

use regex::Regex;
use serde::Deserialize;

use crate::host::{FileKind, Host, is_absent};
use crate::policy::patterns::regex_could_match;

pub const CONFIG_FILE_NAME: &str = ".sops.yaml";
/// A rule that matches one of these is a default for whatever sops is given, and marks nothing as secret.
const ORDINARY_FILES: [&str; 3] = ["x.yaml", "x.yml", "x.json"];

#[derive(Deserialize)]
struct SopsConfig {
    creation_rules: Option<Vec<CreationRule>>,
}

#[derive(Deserialize)]
pub struct CreationRule {
    path_regex: Option<String>,
    encrypted_regex: Option<String>,
}

/// As sops does, takes the first rule of the nearest file that matches the path from that file's directory.
/// The error is a clause that says why a rule that could match cannot be read.
#[inline(never)]
pub fn find_creation_rule(path: &Path, host: &dyn Host) -> Result<Option<CreationRule>, String> {
    for directory in path.ancestors().skip(1) {
        let file = directory.join(CONFIG_FILE_NAME);
        let relative = path.strip_prefix(directory).unwrap_or(path).to_string_lossy();
        let rule = match host.read_text(&file) {
            Ok(text) => find_rule(&text, &relative),
            Err(error)
                if is_absent(&error)
                    || host.get_file_kind(&host.resolve_symlinks(&file)) != Some(FileKind::File) =>
            {
                continue;
            }
            Err(_) => Err("cannot be read"),
        };
        return rule.map_err(|error| format!("{} {error}", file.display()));
    }
    Ok(None)
}

fn find_rule(text: &str, relative: &str) -> Result<Option<CreationRule>, &'static str> {
    if !could_match(text, relative) {
        return Ok(None);
    }
    let rules = serde_saphyr::from_str::<SopsConfig>(text).map_err(|_| "does not parse")?;
    for rule in rules.creation_rules.into_iter().flatten() {
        let Some(pattern) = rule.path_regex.as_deref().filter(|pattern| regex_could_match(pattern, relative))
        else {
            continue;
        };
        let regex = Regex::new(pattern).map_err(|_| "has a path_regex that does not compile")?;
        if regex.is_match(relative) && !ORDINARY_FILES.iter().any(|name| regex.is_match(name)) {
            return Ok(Some(rule));
        }
    }
    Ok(None)
}

/// Fast rejection that avoids the YAML parser for most new files. Only a one-line scalar in a block mapping can rule
/// out a match.
fn could_match(text: &str, relative: &str) -> bool {
    let is_content = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let mut lines = text.lines().filter(is_content).peekable();
    while let Some(line) = lines.next() {
        let Some((prefix, rest)) = line.split_once("path_regex") else { continue };
        let value = rest.split(" #").next().unwrap_or_default().trim_start_matches([':', ' ']).trim_end();
        let is_continued =
            lines.peek().is_some_and(|next| next.len() - next.trim_start().len() > prefix.len());
        let pattern = match value.chars().next() {
            Some('"') if value.ends_with('"') => value.replace("\\\\", "\\"),
            Some('\'') if value.ends_with('\'') => value.to_owned(),
            Some('"' | '\'' | '*' | '&' | '!') => return true,
            _ => value.to_owned(),
        };
        if is_continued
            || value.contains('\t')
            || !prefix.trim_matches([' ', '-']).is_empty()
            || regex_could_match(&pattern, relative)
        {
            return true;
        }
    }
    false
}

impl CreationRule {
    pub fn encrypts_everything(&self) -> bool {
        self.encrypted_regex.is_none()
    }

    pub fn encrypts_part_of(&self, content: &str) -> bool {
        let Some(Ok(regex)) = self.encrypted_regex.as_deref().map(Regex::new) else { return true };
        let mut keys = content.split(['\n', '{', ',']).filter_map(|entry| entry.split_once([':', '=']));
        keys.any(|(key, _)| regex.is_match(key.trim_matches([' ', '\t', '-', '"', '\''])))
    }
}
