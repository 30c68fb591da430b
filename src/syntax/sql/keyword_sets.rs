//! Keyword sets, hashed at compile time so that a lookup needs no initialization or relocation.

use crate::model::sql::Dialect;

const EMPTY_SLOT: u16 = u16::MAX;

/// A case-insensitive set of whitespace-separated words. `SLOT_COUNT` must exceed their number.
pub struct KeywordSet<const SLOT_COUNT: usize = 1024> {
    text: &'static str,
    /// An open-addressing hash table of each word's byte offset in `text`.
    starts: [u16; SLOT_COUNT],
}

/// Keywords that an expression or a table function can follow.
pub const BEFORE_OPERAND: KeywordSet = KeywordSet::new(include_str!("../../../data/sql/before-operand.txt"));
/// Keywords and type names that name no user-defined function in any dialect.
pub const BEFORE_PARENTHESIS: KeywordSet =
    KeywordSet::new(include_str!("../../../data/sql/before-parenthesis.txt"));
/// Kinds of object, and the words that can come before them in `CREATE`, `ALTER` and `DROP`.
pub const OBJECTS: KeywordSet = KeywordSet::new(include_str!("../../../data/sql/objects.txt"));
/// Tables and columns that often hold secrets.
pub const POSSIBLE_SECRET_NAMES: KeywordSet =
    KeywordSet::new(include_str!("../../../data/sql/possible-secret-names.txt"));
/// SQLite pragmas that only report when given no value.
pub const PRAGMAS: KeywordSet = KeywordSet::new(include_str!("../../../data/sql/pragmas.txt"));
/// Tables and columns that hold password hashes or stored credentials.
pub const SECRET_NAMES: KeywordSet = KeywordSet::new(include_str!("../../../data/sql/secret-names.txt"));
/// Server settings whose value can hold a credential.
pub const SECRET_SETTINGS: KeywordSet =
    KeywordSet::new(include_str!("../../../data/sql/secret-settings.txt"));
/// Session settings that change neither data nor how SQL is lexed.
pub const SETTINGS: KeywordSet = KeywordSet::new(include_str!("../../../data/sql/settings.txt"));
/// Words that start a statement.
pub const VERBS: KeywordSet = KeywordSet::new(include_str!("../../../data/sql/verbs.txt"));
pub const WRITING_FUNCTIONS: KeywordSet =
    KeywordSet::new(include_str!("../../../data/sql/writing-functions.txt"));
pub const WRITING_VERBS: KeywordSet = KeywordSet::new(include_str!("../../../data/sql/writing-verbs.txt"));

/// The output of `scripts/generate-sql-functions`. It is large, so it is only consulted after `get_pure_functions`.
pub static PG_PROC_FUNCTIONS: KeywordSet<8192> =
    KeywordSet::new(include_str!("../../../data/sql/pure-postgres-catalog.txt"));

/// Common built-in functions that change nothing and read no file.
pub fn get_pure_functions(dialect: Dialect) -> &'static KeywordSet {
    match dialect {
        Dialect::Postgres => &const { KeywordSet::new(include_str!("../../../data/sql/pure-postgres.txt")) },
        Dialect::MySql => &const { KeywordSet::new(include_str!("../../../data/sql/pure-mysql.txt")) },
        Dialect::Sqlite => &const { KeywordSet::new(include_str!("../../../data/sql/pure-sqlite.txt")) },
    }
}

/// Hashes the length and the first, middle and last letter of `word`, ignoring case.
const fn hash_word(word: &[u8]) -> usize {
    let (Some(first), Some(last)) = (word.first(), word.last()) else { return 0 };
    let middle = word[word.len() / 2] as usize % 32;
    (*first as usize % 32) * 331 + middle * 1031 + (*last as usize % 32) * 37 + word.len() * 5
}

impl<const SLOT_COUNT: usize> KeywordSet<SLOT_COUNT> {
    /// Builds the hash table. Call this only in constant expressions.
    pub const fn new(text: &'static str) -> Self {
        let (mut starts, mut rest) = ([EMPTY_SLOT; SLOT_COUNT], text.as_bytes());
        while !rest.is_empty() {
            let mut length = 0;
            while length < rest.len() && !rest[length].is_ascii_whitespace() {
                length += 1;
            }
            let (word, after) = rest.split_at(length);
            let mut slot = hash_word(word) % SLOT_COUNT;
            while starts[slot] != EMPTY_SLOT {
                slot = (slot + 1) % SLOT_COUNT;
            }
            starts[slot] = (text.len() - rest.len()) as u16;
            rest = after.trim_ascii_start();
        }
        Self { text, starts }
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static str> {
        self.text.split_ascii_whitespace()
    }

    /// Whether `needle` is in the set, ignoring ASCII case.
    pub fn contains(&self, needle: &str) -> bool {
        let is_at = |start: u16| {
            let rest = self.text.as_bytes().get(start.into()..).unwrap_or_default();
            rest.split_at_checked(needle.len()).is_some_and(|(word, after)| {
                after.first().is_none_or(u8::is_ascii_whitespace)
                    && word.eq_ignore_ascii_case(needle.as_bytes())
                    && !word.iter().any(u8::is_ascii_whitespace)
            })
        };
        let slots =
            (hash_word(needle.as_bytes())..).map_while(|slot| self.starts.get(slot % SLOT_COUNT).copied());
        slots.take_while(|start| *start != EMPTY_SLOT).any(is_at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_word_is_found_and_no_other() {
        let functions = [Dialect::Postgres, Dialect::MySql, Dialect::Sqlite].map(get_pure_functions);
        let others = [
            BEFORE_OPERAND,
            BEFORE_PARENTHESIS,
            SECRET_SETTINGS,
            OBJECTS,
            POSSIBLE_SECRET_NAMES,
            PRAGMAS,
            SECRET_NAMES,
            SETTINGS,
            VERBS,
            WRITING_FUNCTIONS,
            WRITING_VERBS,
        ];
        for list in functions.into_iter().chain(&others) {
            for word in list.text.split_whitespace() {
                assert!(list.contains(&word.to_uppercase()), "{word} is not found");
                assert!(!list.contains(&format!("{word}~")));
            }
            assert!(!list.contains(""));
        }
        assert!(PG_PROC_FUNCTIONS.iter().all(|name| PG_PROC_FUNCTIONS.contains(name)));
    }
}
