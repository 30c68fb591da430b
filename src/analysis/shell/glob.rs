//! Glob expansion against the local file system, and pattern matching against text.

use super::expand::Field;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::host::FileKind;
use crate::model::value::SymbolicString;
use crate::syntax::bash::Word;
use crate::util::limits::MAX_LOOP_ITEMS;
use crate::util::wildcard;

impl Field {
    fn is_glob(&self) -> bool {
        let last_bracket = self.value.text.rfind(']');
        self.wildcard_offsets.iter().any(|offset| {
            self.value.text.as_bytes().get(*offset) != Some(&b'[') || Some(*offset) < last_bracket
        })
    }

    /// Returns the text with its extglobs replaced by one `*`, which matches a superset.
    fn widen_extglobs(&self) -> String {
        let text = &self.value.text;
        let open_offset =
            self.wildcard_offsets.iter().find(|offset| text.as_bytes().get(**offset) == Some(&b'('));
        let affixes = open_offset.and_then(|open_offset| {
            Some((text.get(..open_offset.checked_sub(1)?)?, text.rsplit_once(')')?.1))
        });
        affixes.map_or_else(|| text.clone(), |(before, after)| format!("{before}*{after}"))
    }

    /// Returns the text as a glob pattern with quoted wildcards escaped, or `None` for an extglob or unknown text.
    pub fn to_pattern(&self) -> Option<String> {
        let mut pattern = String::new();
        for (offset, character) in self.value.text.char_indices() {
            match (character, self.wildcard_offsets.binary_search(&offset).is_ok()) {
                ('(', true) => return None,
                ('*' | '?' | '[' | '\\' | '{' | '}', false) => pattern.push('\\'),
                _ => {}
            }
            pattern.push(character);
        }
        self.value.as_literal().map(|_| pattern)
    }
}

/// Returns `None` if `pattern` is invalid or has a character class such as `[:alpha:]`.
pub fn compile_pattern(pattern: &str) -> Option<impl Fn(&str) -> bool> {
    let compiled = match pattern.contains(['[', '\\']) {
        true if pattern.contains("[:") => return None,
        true => Some(globset::Glob::new(pattern).ok()?.compile_matcher()),
        false => None,
    };
    Some(move |text: &str| {
        compiled.as_ref().map_or_else(|| wildcard::matches(pattern, text), |glob| glob.is_match(text))
    })
}

impl Interpreter<'_> {
    #[inline(never)]
    pub(super) fn expand_glob(&mut self, frame: &Frame, field: Field, values: &mut Vec<SymbolicString>) {
        if !field.is_glob() {
            return values.push(field.value);
        }
        let pattern = field.to_pattern().filter(|_| !frame.location.has_remote_filesystem);
        match pattern
            .and_then(|pattern| self.list_glob_matches(&pattern))
            .filter(|paths| paths.len() <= MAX_LOOP_ITEMS)
        {
            None => {
                values.push(SymbolicString { is_glob: true, text: field.widen_extglobs(), ..field.value })
            }
            Some(paths) if paths.is_empty() => values.push(field.value),
            Some(paths) => {
                let matched = SymbolicString {
                    matched_by: Some(field.value.text.into()),
                    provenance: field.value.provenance,
                    ..SymbolicString::default()
                };
                values.extend(paths.into_iter().map(|text| SymbolicString { text, ..matched.clone() }));
            }
        }
    }

    /// Returns the sorted paths that match `pattern`, or `None` if they are unknown until run time or exceed a
    /// limit.
    pub(in crate::analysis) fn list_glob_matches(&self, pattern: &str) -> Option<Vec<String>> {
        let mut paths = vec![String::new()];
        let mut has_matched = false;
        for component in pattern.split_inclusive('/') {
            let name = component.trim_end_matches('/');
            if !name.contains(['*', '?', '[', '\\']) {
                paths.iter_mut().for_each(|path| path.push_str(component));
                if has_matched {
                    paths.retain(|path| {
                        self.host
                            .get_file_kind(self.shell.to_absolute_path(&path.as_str().into()).text.as_ref())
                            .is_some()
                    });
                }
                continue;
            }
            let (matches, slash) = (compile_pattern(name)?, if name == component { "" } else { "/" });
            for directory in std::mem::take(&mut paths) {
                let absolute = self.shell.to_absolute_path(&format!("./{directory}").into());
                let listed_path =
                    if directory.starts_with('/') { &directory } else { absolute.as_literal()? };
                // The shell cannot list an unreadable directory either.
                let entries = self.host.list_directory(listed_path.as_ref()).unwrap_or_default();
                self.budget.directory_entries.consume(entries.len()).ok()?;
                for (entry, kind) in entries {
                    let text = entry.to_string_lossy();
                    let is_visible = name.starts_with('.') || !text.starts_with('.');
                    if is_visible && (slash.is_empty() || kind != FileKind::File) && matches(&text) {
                        // A name that is not UTF-8 cannot be represented, so the glob stays unexpanded.
                        paths.push(format!("{directory}{}{slash}", entry.to_str()?));
                    }
                }
            }
            has_matched = true;
        }
        paths.sort_unstable();
        Some(paths)
    }

    /// Whether `subject` matches a `case` or `[[` pattern, or `None` if that is unknown until run time.
    pub(super) fn eval_pattern_match(
        &mut self,
        frame: &Frame,
        pattern: &Word,
        subject: &SymbolicString,
    ) -> Option<bool> {
        let pattern = self.expand_field(frame, pattern).to_pattern()?;
        if pattern == "*" {
            return Some(true);
        }
        Some(compile_pattern(&pattern)?(subject.as_literal()?))
    }
}
