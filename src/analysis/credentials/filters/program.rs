//! Estimates which part of a file an inline program prints, from the words of the program.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::join_lines;
use crate::model::library::split_identifiers;
use crate::util::lists::live_credentials as lists;

/// Returns the part of `input` that `program` may print, or `None` for all of it.
pub fn select_printed_part(program: &str, input: &str) -> Option<String> {
    let words = BTreeSet::from_iter(split_identifiers(program));
    let has_word = |list: crate::util::wildcard::PatternSet| list.iter().any(|word| words.contains(word));
    // `node -p` and `perl -p` print without a word for it, and then do not write a file either.
    if !has_word(lists::PRINT_WORDS) && has_word(lists::WRITE_WORDS) {
        return Some(String::new());
    }
    let Ok(document) = serde_json::from_str::<Json>(input) else {
        let compact = program.replace('"', "'").replace(' ', "");
        let takes_names = ["split('=')[0]", "split('=',1)[0]", "partition('=')[0]"]
            .iter()
            .any(|call| compact.contains(call));
        return takes_names.then(|| join_lines(input.lines().filter_map(|line| line.split('=').next())));
    };
    if has_word(lists::KEY_LISTING_WORDS) && !has_word(lists::VALUE_LISTING_WORDS) {
        return Some(String::new());
    }
    let mut selected = Vec::new();
    select_named_members(&document, &words, &mut selected);
    Some(join_lines(selected.into_iter().map(|value| format!("{value:#}"))))
}

/// Appends the innermost members of `value` that `words` name, or `value` itself if they name none.
fn select_named_members<'v>(value: &'v Json, words: &BTreeSet<&str>, selected: &mut Vec<&'v Json>) {
    let is_named = |key: &str| split_identifiers(key).all(|word| words.contains(word));
    let members = value.as_object().into_iter().flatten().filter(|(key, _)| is_named(key));
    let count_before = selected.len();
    members.for_each(|(_, member)| select_named_members(member, words, selected));
    if selected.len() == count_before {
        selected.push(value);
    }
}
