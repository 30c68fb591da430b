//! Matches the config's globs and regular expressions. Compiling a pattern costs more than the rest of a verdict, so
//! it is done only if the text contains every literal that the pattern requires.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use memchr::arch::all::memchr::One;
use regex::Regex;

use crate::host::Host;
use crate::host::paths::find_repository_root;
use crate::model::paths;

pub fn regex_matches(pattern: &str, text: &str) -> Result<bool, regex::Error> {
    Ok(regex_could_match(pattern, text) && Regex::new(pattern)?.is_match(text))
}

pub fn regex_could_match(pattern: &str, text: &str) -> bool {
    contains_required_literals(pattern, b"?*+{", text)
        || pattern.as_bytes().windows(2).any(|pair| pair == b"(?")
}

/// Whether `text` contains each alphanumeric run that is outside all brackets of `pattern`. A run's last character is
/// not required if one of `quantifiers` follows it. Always true for a pattern with top-level alternatives.
pub fn contains_required_literals(pattern: &str, quantifiers: &[u8], text: &str) -> bool {
    let (mut rest, mut depth, mut has_all) = (pattern.as_bytes(), 0_usize, true);
    loop {
        let (run, after) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count());
        let is_last_optional = after.first().is_some_and(|next| quantifiers.contains(next));
        let word = run.get(..run.len().saturating_sub(is_last_optional.into())).unwrap_or_default();
        has_all &= depth > 0 || contains_bytes(text.as_bytes(), word);
        if !has_all && !after.contains(&b'|') {
            return false;
        }
        rest = match after {
            [] => return has_all,
            // Hexadecimal and Unicode escapes extend past their first letter, so the rest cannot be split into
            // literals.
            [b'\\', b'x' | b'u' | b'U' | b'p' | b'P', ..] => return true,
            [b'|', ..] if depth == 0 => return true,
            [b'\\', _, rest @ ..] => rest,
            [b'[', rest @ ..] => {
                let (class, rest) = rest.split_at(rest.iter().take_while(|byte| **byte != b']').count());
                // The character class may extend past this `]`.
                if class.iter().any(|byte| b"[\\".contains(byte)) || matches!(class, [] | [b'^' | b'!']) {
                    return true;
                }
                rest
            }
            [symbol, rest @ ..] => {
                depth += usize::from(matches!(symbol, b'(' | b'{'));
                depth = depth.saturating_sub(matches!(symbol, b')' | b'}').into());
                rest
            }
        };
    }
}

fn contains_bytes(text: &[u8], word: &[u8]) -> bool {
    let Some(first) = word.first() else { return true };
    One::new(*first).iter(text).any(|start| text.get(start..).is_some_and(|rest| rest.starts_with(word)))
}

/// A glob from the config. It is absolute, or starts with `~/`, or is relative to the root of the file's
/// repository; one with no slash matches a name at any depth.
pub struct PathGlob<'a> {
    pub glob: &'a str,
    pub host: &'a dyn Host,
    /// The root for a file that is in no repository.
    pub cwd: &'a Path,
}

impl PathGlob<'_> {
    /// Whether the glob matches `path` or one of its ancestors.
    pub fn covers(&self, path: &Path) -> bool {
        let glob = self.glob.trim_end_matches('/');
        if !contains_required_literals(glob, b"", paths::path_to_str(path)) {
            return false;
        }
        let Some((base, relative)) = self.split_base(path) else { return false };
        let Ok(compiled) = GlobBuilder::new(&relative).literal_separator(true).build() else { return false };
        let matcher = compiled.compile_matcher();
        path.strip_prefix(base).is_ok_and(|rest| rest.ancestors().any(|part| matcher.is_match(part)))
    }

    /// Returns the glob's path up to its first wildcard, if that path exists. A relative glob starts at the
    /// repository of `directory`.
    pub fn find_literal_prefix(&self, directory: &Path) -> Option<PathBuf> {
        let (base, relative) = self.split_base(directory)?;
        let prefix = relative.split('/').take_while(|part| !part.contains(['*', '?', '[', '{']));
        let prefix = base.join(prefix.collect::<PathBuf>());
        self.host.get_file_kind(&prefix).map(|_| prefix)
    }

    fn split_base(&self, path: &Path) -> Option<(PathBuf, String)> {
        let glob = self.glob.trim_end_matches('/');
        Some(match glob.split_once('/') {
            Some(("", rest)) => ("/".into(), rest.to_owned()),
            Some(("~", rest)) => (self.host.get_home_directory()?, rest.to_owned()),
            split => {
                let root = find_repository_root(path, self.host).unwrap_or(self.cwd).to_owned();
                let any_depth = if split.is_none() { "**/" } else { "" };
                (root, format!("{any_depth}{}", glob.trim_start_matches("./")))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn prefilter_never_rejects_a_match(
            pattern in r"(a|b|ab|\.|\\\.|\\w|\\x61|\*|\?|\+|\||\(|\)|\[ab\]|\[|\]|\^|\{0,2\}|\(\?i\)){0,8}",
            text in "[abAB.]{0,6}",
        ) {
            if Regex::new(&pattern).is_ok_and(|regex| regex.is_match(&text)) {
                proptest::prop_assert!(regex_could_match(&pattern, &text));
            }
        }
    }

    #[test]
    fn prefilter_rejects_unrelated_paths() {
        assert!(!regex_could_match(r"k8s/.*\.secret\.ya?ml$", "src/main.py"));
    }
}
