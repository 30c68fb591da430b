//! Generates programs from a grammar, and mutates some of them.
//!
//! A grammar has sections that start with `== NAME`, with one alternative a line. `«NAME»` expands to an alternative,
//! and `⏎` is a newline. The lists of the language's allowlist are sections too, so new entries are tested at once.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::{Language, Program};

/// From this depth on, only the first alternative of a section is chosen, so that one must not recurse.
const MAX_EXPANSION_DEPTH: usize = 7;

pub struct Grammar {
    sections: BTreeMap<String, Vec<String>>,
}

impl Grammar {
    pub fn load(language: Language) -> Self {
        let (grammar, allowlist) = match language {
            Language::Python => {
                (include_str!("python.txt"), include_str!("../../data/lists/python_filter.toml"))
            }
            Language::JavaScript => {
                (include_str!("javascript.txt"), include_str!("../../data/lists/javascript_filter.toml"))
            }
        };
        let mut sections = BTreeMap::new();
        for (name, list) in toml::from_str::<BTreeMap<String, String>>(allowlist).unwrap() {
            sections.insert(
                name,
                list.split_whitespace().filter(|word| !word.contains('*')).map(String::from).collect(),
            );
        }
        for section in grammar.split("\n== ").skip(1) {
            let mut lines =
                section.lines().filter(|line| !line.is_empty()).map(|line| line.replace('⏎', "\n"));
            sections.insert(lines.next().unwrap(), lines.collect());
        }
        Self { sections }
    }

    pub fn get_alternatives(&self, section: &str) -> &[String] {
        self.sections.get(section).unwrap_or_else(|| panic!("the grammar has no section {section:?}"))
    }

    fn expand_section(&self, section: &str, depth: usize, rng: &mut Rng) -> String {
        let alternatives = self.get_alternatives(section);
        let index = if depth < MAX_EXPANSION_DEPTH { rng.usize(..alternatives.len()) } else { 0 };
        let mut parts = alternatives[index].split('«');
        let mut text = parts.next().unwrap().to_owned();
        for (section, literal) in parts.map(|part| part.split_once('»').unwrap()) {
            text += &self.expand_section(section, depth + 1, rng);
            text += literal;
        }
        text
    }

    pub fn generate_program(&self, rng: &mut Rng) -> Program {
        let mut source = self.expand_section("program", 0, rng);
        while rng.usize(..5) == 0 {
            let (offset, character) = rng.choice(Vec::from_iter(source.char_indices())).unwrap();
            let removed_bytes = if rng.bool() { character.len_utf8() } else { 0 };
            source.replace_range(offset..offset + removed_bytes, &self.expand_section("mutation", 0, rng));
        }
        Program { source, is_on_stdin: rng.usize(..5) == 0 }
    }
}
