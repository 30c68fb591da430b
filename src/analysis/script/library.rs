//! The compiled tables of data/libraries.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::model::language::Language;
use crate::model::library::{
    ArgumentRole, Library, LibraryEntry, Triggers, normalize_name, push_normalized_name, split_identifiers,
};
use crate::util::wildcard;

pub type Entry = LibraryEntry<&'static str>;

/// What a compiled table starts with, so that a script without effects needs no more of it.
#[derive(Default, serde::Deserialize)]
struct Header<'t> {
    #[serde(borrow)]
    triggers: Triggers<&'t str>,
    markers: Vec<&'t str>,
    module_suffixes: Vec<&'t str>,
    module_directories: Vec<&'t str>,
}

fn get_compiled_table(language: Language) -> &'static [u8] {
    match language {
        Language::Python => include_bytes!(concat!(env!("OUT_DIR"), "/library-python")),
        Language::Node => include_bytes!(concat!(env!("OUT_DIR"), "/library-javascript")),
        Language::Ruby => include_bytes!(concat!(env!("OUT_DIR"), "/library-ruby")),
        Language::Php => include_bytes!(concat!(env!("OUT_DIR"), "/library-php")),
        Language::Perl => include_bytes!(concat!(env!("OUT_DIR"), "/library-perl")),
        _ => &[],
    }
}

fn read_header(language: Language) -> Header<'static> {
    postcard::from_bytes(get_compiled_table(language)).unwrap_or_default()
}

/// Returns the file suffixes and the project directories that an import tries.
pub fn get_module_search(language: Language) -> (Vec<&'static str>, Vec<&'static str>) {
    let header = read_header(language);
    (header.module_suffixes, header.module_directories)
}

/// Whether `program` has the name of a function with an effect, or a marker such as that of a relative import.
pub fn has_trigger(language: Language, program: &str) -> bool {
    let Header { triggers, markers, .. } = read_header(language);
    let (mut is_present, mut normalized) = (vec![false; triggers.words.len()], String::new());
    for word in split_identifiers(program) {
        normalized.clear();
        push_normalized_name(&mut normalized, word);
        let index = triggers.words.binary_search(&normalized.as_str()).ok();
        if let Some(is_present) = index.and_then(|index| is_present.get_mut(index)) {
            *is_present = true;
        }
    }
    let has_word = |index: usize| is_present.get(index) == Some(&true);
    triggers.pairs.iter().any(|(first, last)| has_word(*first) && has_word(*last))
        || markers.iter().any(|marker| program.contains(marker))
}

pub struct LibraryTable {
    keywords: BTreeMap<&'static str, ArgumentRole>,
    properties: EntryList,
    calls: EntryList,
}

struct EntryList {
    entries: Vec<Rc<Entry>>,
    /// The result of each earlier search, by access path.
    cache: BTreeMap<String, Option<Rc<Entry>>>,
}

impl EntryList {
    fn new(entries: Vec<Entry>) -> Self {
        Self { entries: entries.into_iter().map(Rc::new).collect(), cache: BTreeMap::new() }
    }

    fn find(&mut self, path: &str) -> Option<Rc<Entry>> {
        if let Some(entry) = self.cache.get(path) {
            return entry.clone();
        }
        let normalized = normalize_name(path);
        let entry =
            self.entries.iter().find(|entry| wildcard::any_matches(entry.names, &normalized)).cloned();
        self.cache.insert(path.to_owned(), entry.clone());
        entry
    }
}

impl LibraryTable {
    /// Returns `None` for a language without a table.
    pub fn load(language: Language) -> Option<Self> {
        let (_, library): (Triggers<&str>, Library<&str>) =
            postcard::from_bytes(get_compiled_table(language)).ok()?;
        let (properties, calls) = (EntryList::new(library.properties), EntryList::new(library.calls));
        Some(Self { keywords: library.keywords, properties, calls })
    }

    pub fn find_property(&mut self, path: &str) -> Option<Rc<Entry>> {
        self.properties.find(path)
    }

    pub fn find_call(&mut self, path: &str) -> Option<Rc<Entry>> {
        self.calls.find(path)
    }

    /// Whether an entry names `path` or something in it, other than by a leading wildcard.
    pub fn is_listed(&mut self, path: &str) -> bool {
        let entry = self.find_call(path).or_else(|| self.find_property(path));
        entry.is_some_and(|entry| !entry.names.starts_with('*')) || self.has_module(path)
    }

    /// Whether an entry names a member of `module`.
    pub fn has_module(&self, module: &str) -> bool {
        let prefix = normalize_name(module) + ".";
        self.calls
            .entries
            .iter()
            .flat_map(|entry| entry.names.split('|'))
            .any(|name| name.starts_with(&prefix))
    }

    pub fn get_keyword_role(&self, name: &str) -> Option<ArgumentRole> {
        self.keywords.get(normalize_name(name).as_str()).copied()
    }
}
