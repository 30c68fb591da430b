//! Writes similar words or commands as one, in the shell's brace notation: `touch /tmp/m{1..15}`.

use std::collections::BTreeSet;

/// The number of characters after which the remaining alternatives in braces are counted instead of listed.
const MAX_ALTERNATIVES_CHARS: usize = 300;

/// Merges `commands`, which have the same number of words, word by word.
pub fn merge_commands(commands: &[&str]) -> String {
    let mut word_iterators = Vec::from_iter(commands.iter().map(|command| command.split(' ')));
    let columns = std::iter::from_fn(|| {
        let words = Vec::from_iter(word_iterators.iter_mut().filter_map(Iterator::next));
        (!words.is_empty()).then(|| merge_words(&words))
    });
    Vec::from_iter(columns).join(" ")
}

/// Returns one word that expands to the distinct `words`.
pub fn merge_words(words: &[&str]) -> String {
    let words = remove_duplicates(words.iter().copied());
    let [first, _, ..] = words[..] else { return words.concat() };
    // The shared parts end at punctuation or before a number, so that no name is split.
    let is_shared_suffix = |suffix: &&str| words.iter().all(|word| word.ends_with(suffix));
    let suffixes =
        first.match_indices(|c: char| !c.is_alphanumeric()).filter_map(|(index, _)| first.get(index..));
    let suffix = { suffixes }.find(is_shared_suffix).unwrap_or_default();
    let stems = Vec::from_iter(words.iter().filter_map(|word| word.strip_suffix(suffix)));
    let first_stem = first.strip_suffix(suffix).unwrap_or_default();
    let strip_prefix =
        |prefix| stems.iter().map(|stem| stem.strip_prefix(prefix)).collect::<Option<Vec<_>>>();
    let before_number = first_stem.trim_end_matches(|c: char| c.is_ascii_digit());
    if let Some(range) = strip_prefix(before_number).as_deref().and_then(format_number_range) {
        return format!("{before_number}{{{range}}}{suffix}");
    }
    let prefixes = first_stem.rmatch_indices(|c: char| !c.is_alphanumeric());
    let mut prefixes = prefixes.filter_map(|(index, separator)| first_stem.get(..index + separator.len()));
    let (prefix, alternatives) =
        prefixes.find_map(|prefix| Some((prefix, strip_prefix(prefix)?))).unwrap_or(("", stems.clone()));
    format!("{prefix}{{{}}}{suffix}", format_alternatives(&alternatives))
}

/// Returns `items` without repetitions, in order of first occurrence.
pub fn remove_duplicates<T: Ord + Copy>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(*item)).collect()
}

/// Returns `first..last` if `texts` are more than two consecutive numbers.
fn format_number_range(texts: &[&str]) -> Option<String> {
    let [first, _, .., last] = texts else { return None };
    let numbers = texts.iter().map(|text| text.parse::<u64>().ok()).collect::<Option<Vec<_>>>()?;
    let is_consecutive = numbers.array_windows().all(|[left, right]| left.checked_add(1) == Some(*right));
    is_consecutive.then(|| format!("{first}..{last}"))
}

fn format_alternatives(alternatives: &[&str]) -> String {
    let mut text = String::new();
    for (index, alternative) in alternatives.iter().enumerate() {
        if text.len() > MAX_ALTERNATIVES_CHARS {
            return format!("{text}, and {} more", alternatives.len() - index);
        }
        text.extend([if index == 0 { "" } else { "," }, alternative]);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_parts_are_written_once_and_names_stay_whole() {
        for (words, expected) in [
            ("api api", "api"),
            ("api app", "{api,app}"),
            ("/srv/a/data /srv/b/data", "/srv/{a,b}/data"),
            ("m9.log m10.log m11.log", "m{9..11}.log"),
            ("web1 web3 web4", "{web1,web3,web4}"),
            ("/a /a/a", "{,/a}/a"),
            ("é–1 é–x", "é–{1,x}"),
        ] {
            assert_eq!(merge_words(&Vec::from_iter(words.split(' '))), expected);
        }
        assert_eq!(merge_commands(&["cp a x/", "cp b x/"]), "cp {a,b} x/");
    }
}
