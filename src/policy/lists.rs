//! Matches actions against the config's `whitelist` (allowlist) and `blacklist` (denylist).

use std::cmp::Reverse;
use std::path::Path;

use super::patterns::{contains_required_literals, regex_matches};
use super::removal_set::modifies_glob;
use super::{PolicyContext, Violation, words};
use crate::model::action::{Action, Effect};
use crate::model::paths;
use crate::model::rule::Rule;
use crate::model::value::{Placeholder, find_placeholders};
use crate::util::wildcard;

pub fn check_denylist(action: &Action, context: &PolicyContext) -> Option<Violation> {
    if context.config.blacklist.is_empty() { None } else { find_denylist_violation(action, context) }
}

#[inline(never)]
fn find_denylist_violation(action: &Action, context: &PolicyContext) -> Option<Violation> {
    let list = &context.config.blacklist;
    let deny_entry =
        |entry| Violation::deny(Rule::GUARD_BLACKLIST).with_message(format!("is blacklisted by `{entry}`"));
    if let Some(glob) = list.paths.iter().find(|glob| accesses_glob(action, glob, context)) {
        return Some(deny_entry(glob));
    }
    let mut texts: Vec<String> = words::iter_command_texts(action).collect();
    match &action.effect {
        Effect::Sql(statement) => texts.push(statement.summary.clone()),
        Effect::Unparsed { text, .. } => texts.push(text.clone()),
        _ => {}
    }
    let matches_entry = |entry: &&String| {
        texts
            .iter()
            .any(|text| could_match(entry, text) && matches_denylist_entry(&unquote_entry(entry), text))
    };
    list.commands.iter().find(matches_entry).map(deny_entry).or_else(|| {
        let pairs = list.patterns.iter().flat_map(|pattern| texts.iter().map(move |text| (pattern, text)));
        let violations = pairs.filter_map(|(pattern, text)| match regex_matches(pattern, text) {
            Ok(matches) => matches.then(|| deny_entry(pattern)),
            Err(_) => Some(Violation::ask(Rule::GUARD_BLACKLIST).with_message(format!(
                "cannot be checked, as the blacklist's `{pattern}` is not a valid pattern"
            ))),
        });
        // An invalid pattern asks, which must not hide a later pattern that denies.
        violations.min_by_key(|violation| Reverse(violation.decision))
    })
}

pub fn is_allowlisted(action: &Action, context: &PolicyContext) -> bool {
    let list = &context.config.whitelist;
    if list.is_empty() {
        return false;
    }
    let is_listed = |text: String| {
        list.commands.iter().any(|entry| matches_command_entry(entry, &text))
            || (count_shell_syntax(&text) == 0
                && list.patterns.iter().any(|pattern| regex_matches(pattern, &text).unwrap_or(false)))
    };
    let modified_path = context.modified_path.as_ref().filter(|path| path.is_local_absolute);
    modified_path
        .is_some_and(|path| list.paths.iter().any(|glob| context.create_glob(glob).covers(&path.real)))
        || words::iter_command_texts(action).skip(usize::from(action.is_by_redirect)).any(is_listed)
}

/// Whether `text` matches `entry`, which is in the allowlist's `commands` or is a grant's pattern.
pub(super) fn matches_command_entry(entry: &str, text: &str) -> bool {
    could_match(entry, text) && matches_allowlist_entry(&unquote_entry(entry), text)
}

/// Fails unless `pattern`, for a grant, stands for one command.
pub fn validate_command_pattern(pattern: &str) -> Result<(), String> {
    match shlex::split(pattern) {
        Some(words) if !words.is_empty() && count_shell_syntax(pattern) == 0 && !pattern.contains(';') => {
            Ok(())
        }
        _ => Err(format!(
            "`{pattern}` must be one command, with balanced quotes and none of ; & | < > $ ` or .."
        )),
    }
}

fn accesses_glob(action: &Action, glob: &str, context: &PolicyContext) -> bool {
    match &action.effect {
        Effect::ReadFile { path, .. } => {
            context.create_glob(glob).covers(&paths::normalize_path(Path::new(&path.text)))
        }
        _ => modifies_glob(action, glob, context),
    }
}

/// Fast rejection of an entry before it is split into words. An entry with `#`, which starts a comment, is never
/// rejected.
fn could_match(entry: &str, text: &str) -> bool {
    contains_required_literals(entry, b"", text) || entry.as_bytes().contains(&b'#')
}

/// Removes the shell quoting from `entry`. Command texts have none either, so `ssh prod 'a b'` equals `ssh prod a b`.
fn unquote_entry(entry: &str) -> String {
    shlex::split(entry).map_or_else(|| entry.to_owned(), |words| words.join(" "))
}

/// Whether `text` runs the program of `entry`, in any directory, with the other words of `entry` in order among its
/// arguments.
fn matches_denylist_entry(entry: &str, text: &str) -> bool {
    let (mut expected, mut words) = (entry.split_whitespace(), text.split_whitespace());
    let is_program = |(expected, program): (&str, &str)| {
        wildcard::matches(expected, program)
            || wildcard::matches(expected, paths::get_path_name(Path::new(program)))
    };
    expected.next().zip(words.next()).is_some_and(is_program)
        && expected.all(|pattern| pattern == "*" || words.any(|word| wildcard::matches(pattern, word)))
}

/// Whether `text` matches `entry` word by word. A last word with a `*` matches all the remaining words.
fn matches_allowlist_entry(entry: &str, text: &str) -> bool {
    let mut words = text.split_whitespace();
    let last = entry.split_whitespace().next_back().unwrap_or_default();
    let matches_next_word =
        |pattern| words.next().map_or(pattern == "*", |word| wildcard::matches(pattern, word));
    count_shell_syntax(text) == count_shell_syntax(entry)
        && entry.split_whitespace().all(matches_next_word)
        && words.all(|word| last.contains('*') && wildcard::matches(last, word))
}

/// Counts the characters that could start another command, and each `..`. A wildcard must not match these.
fn count_shell_syntax(text: &str) -> usize {
    let text = text.trim_end().trim_end_matches(';');
    let operator_count = text
        .bytes()
        .filter(|byte| matches!(byte, b';' | b'&' | b'|' | b'<' | b'>' | b'`' | b'$' | b'\n'))
        .count();
    let placeholder_count =
        find_placeholders(text).filter(|placeholder| *placeholder != Placeholder::Word).count();
    let dot_runs = text.as_bytes().split(|byte| *byte != b'.');
    operator_count + placeholder_count + dot_runs.map(|run| run.len() / 2).sum::<usize>()
}
