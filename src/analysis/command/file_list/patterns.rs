//! The patterns and globs with which grep and similar programs select files. An invalid pattern matches nothing.

use std::path::Path;

use globset::{Glob, GlobMatcher};
use regex::{Match, Regex};

use crate::catalog::{ParsedCommand, Role};
use crate::model::paths;

/// Returns a predicate for whether the patterns of `command` select a text. With no pattern, every text is selected.
pub fn build_text_matcher(program: &str, command: &ParsedCommand<'_>) -> impl Fn(&str) -> bool + use<> {
    let texts: Option<Vec<&str>> =
        command.get_values(Role::Pattern).map(|pattern| pattern.as_literal()).collect();
    let (is_known, texts) = (texts.is_some(), texts.unwrap_or_default());
    // Only the grep family has `-E`, and uses basic regular expressions without it.
    let is_basic = command.entry.flags.contains("--extended-regexp")
        && !(command.has_flag("-E") || command.has_flag("-P") || program == "egrep");
    let regex = |pattern: &&str| {
        let pattern = match *pattern {
            fixed if command.has_flag("-F") || program == "fgrep" => regex::escape(fixed),
            basic if is_basic => convert_basic_regex(basic),
            other => other.to_owned(),
        };
        let (case_flag, word_boundary) = (
            if command.has_flag("-i") { "(?i)" } else { "" },
            if command.has_flag("-w") { r"\b" } else { "" },
        );
        Regex::new(&format!("{case_flag}{word_boundary}(?:{pattern}){word_boundary}")).ok()
    };
    // For fd, `--glob` takes no value and makes the pattern a glob.
    let are_globs = command.has_flag("--glob") && command.get_values(Role::Include).next().is_none();
    let globs = compile_globs(texts.iter().copied().filter(|_| are_globs));
    let regexes: Vec<Regex> = texts.iter().filter(|_| !are_globs).filter_map(regex).collect();
    let (has_no_pattern, is_inverted) = (texts.is_empty(), command.has_flag("-v"));
    move |text| {
        let is_found = || {
            matches_path_or_ancestor(&globs, text.as_ref())
                || regexes.iter().any(|regex| matches_any_line(regex, text))
        };
        is_known && (has_no_pattern || is_found() != is_inverted)
    }
}

pub fn matches_any_line(regex: &Regex, text: &str) -> bool {
    // An empty match, such as that of ` *$` on most lines, changes nothing.
    let is_significant = |found: Match| !found.is_empty() || matches!(regex.as_str(), "^" | "$");
    text.lines().any(|line| regex.find_iter(line).any(is_significant))
}

/// Converts a basic regular expression to extended syntax. In `basic`, the characters `(){}|+?` are operators only
/// after a backslash.
pub fn convert_basic_regex(basic: &str) -> String {
    let (mut pattern, mut characters) = (String::new(), basic.chars());
    while let Some(first) = characters.next() {
        let escaped = (first == '\\').then(|| characters.next()).flatten();
        let character = escaped.unwrap_or(first);
        pattern.extend((escaped.is_some() != "(){}|+?".contains(character)).then_some('\\'));
        pattern.push(character);
    }
    pattern
}

/// Returns a predicate for whether a path passes the globs, pathspecs and extensions of `command`.
pub fn build_path_filter(command: &ParsedCommand<'_>) -> impl Fn(&Path) -> bool + use<> {
    fn strip_negation(glob: &str) -> Option<&str> {
        ["!", ":!", ":^", ":(exclude)"].iter().find_map(|prefix| glob.strip_prefix(prefix))
    }
    let texts = |role| command.get_values(role).map(|value| value.text.as_str());
    let excluded = compile_globs(texts(Role::Exclude).chain(texts(Role::Include).filter_map(strip_negation)));
    let include_globs = Vec::from_iter(texts(Role::Include).filter(|glob| strip_negation(glob).is_none()));
    let included = (!include_globs.is_empty()).then(|| compile_globs(include_globs.into_iter()));
    let mut extensions = Vec::from_iter(texts(Role::Extension).map(String::from));
    // ripgrep's type `yaml` has both spellings.
    if command.has_flag("--type") && extensions.iter().any(|extension| extension == "yaml") {
        extensions.push(".yml".to_owned());
    }
    move |file| {
        !matches_path_or_ancestor(&excluded, file)
            && included.as_ref().is_none_or(|included| matches_path_or_ancestor(included, file))
            && (extensions.is_empty()
                || extensions.iter().any(|extension| paths::get_path_name(file).ends_with(extension)))
    }
}

fn compile_globs<'g>(globs: impl Iterator<Item = &'g str>) -> Vec<GlobMatcher> {
    let normalized =
        globs.map(paths::remove_dot_segments).map(|glob| if glob == "." { "*".to_owned() } else { glob });
    normalized.filter_map(|glob| Some(Glob::new(&glob).ok()?.compile_matcher())).collect()
}

/// Whether one of `globs` matches `file` or one of its ancestors, by path or by name.
fn matches_path_or_ancestor(globs: &[GlobMatcher], file: &Path) -> bool {
    let matches =
        |glob: &GlobMatcher, part: &Path| glob.is_match(part) || glob.is_match(paths::get_path_name(part));
    file.ancestors().any(|part| globs.iter().any(|glob| matches(glob, part)))
}
