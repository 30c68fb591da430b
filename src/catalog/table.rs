//! Entries compiled to bytes without pointers, so that a lookup decodes only the records that it needs. A table
//! consists of a hash table of (name hash, offset) pairs, and the data at those offsets. A name is a program,
//! optionally followed by the first word of a subcommand. The record of the program alone lists the program's
//! own entry and the subcommands that start with a wildcard.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde::Deserialize;

use super::entry::{CatalogEntry, EntryDefinition};
use crate::util::hash::{FNV_BASIS, extend_fnv, hash_fnv};

/// The average number of records in a bucket of the hash table.
const RECORDS_PER_BUCKET: usize = 8;

/// Entries by their TOML keys. They are boxed because an entry is large and a `BTreeMap` moves its values.
pub type Entries = BTreeMap<String, Box<EntryDefinition>>;

#[derive(Clone, Copy, Debug, Default, serde::Serialize, Deserialize)]
pub struct Table<'a> {
    /// For each bucket, the position of its first pair in `index`, as a big-endian `u32`.
    bucket_starts: &'a [u8],
    /// The pairs in ascending order, each as a big-endian `u64`.
    index: &'a [u8],
    data: &'a [u8],
}

/// Subcommand patterns, each with the offset of its entry. The program's own pattern is empty.
type SubcommandPatterns<'a> = Vec<(&'a str, u32)>;

#[derive(Debug)]
pub struct Program<'a> {
    table: Table<'a>,
    record: Record<'a>,
}

#[derive(Debug, serde::Serialize, Deserialize)]
struct Record<'a> {
    name: &'a str,
    /// Whether the program has any subcommand, in this record or in another.
    has_subcommands: bool,
    #[serde(borrow)]
    patterns: SubcommandPatterns<'a>,
}

impl<'a> Program<'a> {
    /// The patterns that a subcommand with this first word could match.
    pub fn get_subcommand_patterns(&self, first_word: Option<&str>) -> impl Iterator<Item = (&'a str, u32)> {
        let specific = first_word.and_then(|word| self.table.find_record(&[self.record.name, " ", word]));
        self.record.patterns.iter().copied().chain(specific.map(|record| record.patterns).unwrap_or_default())
    }

    pub fn has_subcommands(&self) -> bool {
        self.record.has_subcommands
    }

    pub fn decode_entry(&self, offset: u32) -> Option<CatalogEntry<&'a str>> {
        decode(self.table.data, offset)
    }
}

impl<'a> Table<'a> {
    pub fn new(compiled: &'a [u8]) -> Self {
        decode(compiled, 0).unwrap_or_default()
    }

    /// Returns the program called `name`, or else the longest `prefix*` pattern that matches `name`.
    pub fn find_program(&self, name: &str) -> Option<Program<'a>> {
        let mut prefixes = (1..=name.len().min(32)).rev().filter_map(|length| name.get(..length));
        let found =
            self.find_record(&[name]).or_else(|| prefixes.find_map(|stem| self.find_record(&[stem, "*"])));
        Some(Program {
            table: *self,
            record: found.filter(|record| !record.name.as_bytes().contains(&b' '))?,
        })
    }

    fn find_record(&self, name_parts: &[&str]) -> Option<Record<'a>> {
        let name_hash = name_parts.iter().fold(FNV_BASIS, |hash, part| extend_fnv(hash, part.bytes()));
        let (starts, pairs) = (self.bucket_starts.as_chunks().0, self.index.as_chunks().0);
        let first = u32::from_be_bytes(*starts.get(get_bucket_index(name_hash, starts.len()))?);
        let is_named = |record: &Record| {
            name_parts.iter().try_fold(record.name, |rest, part| rest.strip_prefix(part)) == Some("")
        };
        for pair in pairs.get(first as usize..)?.iter().copied().map(u64::from_be_bytes) {
            match get_name_hash(pair).cmp(&name_hash) {
                Ordering::Less => {}
                Ordering::Equal => match decode(self.data, pair as u32).filter(is_named) {
                    None => {}
                    record => return record,
                },
                Ordering::Greater => break,
            }
        }
        None
    }
}

fn get_name_hash(pair: u64) -> u32 {
    (pair >> u32::BITS) as u32
}

/// Divides the range of hashes evenly, so a greater hash is never in an earlier bucket.
fn get_bucket_index(name_hash: u32, bucket_count: usize) -> usize {
    ((u64::from(name_hash) * bucket_count as u64) >> u32::BITS) as usize
}

/// Serializes `entries`. The programs in `common` come first, so that frequent calls touch few memory pages.
pub fn compile_table(entries: &Entries, common: &[&str]) -> postcard::Result<Vec<u8>> {
    let mut programs = Vec::from_iter(group_subcommands_by_program(entries));
    programs.sort_by_key(|(program, _)| !common.contains(program));
    let (mut data, mut pairs) = (Vec::new(), Vec::new());
    let mut offsets: BTreeMap<&str, u32> = BTreeMap::new();
    for (program, commands) in programs {
        let mut named: BTreeMap<String, Vec<(String, u32)>> = [(program.to_owned(), Vec::new())].into();
        let has_subcommands = commands.iter().any(|(subcommand, _)| !subcommand.is_empty());
        for (subcommand, key) in commands {
            let offset = *offsets.entry(key).or_insert(data.len() as u32);
            if offset as usize == data.len() {
                data.extend(entries.get(key).map(postcard::to_allocvec).transpose()?.unwrap_or_default());
            }
            let (first_words, rest) = subcommand.split_at(subcommand.find(' ').unwrap_or(subcommand.len()));
            for word in first_words.split('|') {
                let is_general = word.is_empty() || word.contains(['*', '?']);
                let name = if is_general { program.to_owned() } else { format!("{program} {word}") };
                named.entry(name).or_default().push((format!("{word}{rest}"), offset));
            }
        }
        for (name, patterns) in &named {
            pairs.push(u64::from(hash_fnv(name.bytes())) << u32::BITS | data.len() as u64);
            let patterns = patterns.iter().map(|(pattern, offset)| (pattern.as_str(), *offset)).collect();
            data.extend(postcard::to_allocvec(&Record { name, has_subcommands, patterns })?);
        }
    }
    pairs.sort_unstable();
    let bucket_count = pairs.len().div_ceil(RECORDS_PER_BUCKET);
    let find_start =
        |bucket| pairs.partition_point(|pair| get_bucket_index(get_name_hash(*pair), bucket_count) < bucket);
    let bucket_starts =
        Vec::from_iter((0..bucket_count).flat_map(|bucket| (find_start(bucket) as u32).to_be_bytes()));
    let index = Vec::from_iter(pairs.iter().copied().flat_map(u64::to_be_bytes));
    postcard::to_allocvec(&Table { bucket_starts: &bucket_starts, index: &index, data: &data })
}

/// Returns the subcommand patterns and entry keys of each program. A program's own patterns follow those that
/// it has as an alias, so they win a tie.
fn group_subcommands_by_program(entries: &Entries) -> BTreeMap<&str, Vec<(&str, &str)>> {
    let all = || entries.keys().flat_map(|key| parse_entry_key(key).map(move |name| (name, key.as_str())));
    let mut programs: BTreeMap<&str, Vec<(&str, &str)>> = BTreeMap::new();
    for (original, entry) in entries.iter().filter(|(_, entry)| !entry.aliases.is_empty()) {
        let (original, stem) = parse_entry_key(original).next().unwrap_or_default();
        let descendants =
            all().filter(|((program, _), _)| *program == original).filter_map(|((_, words), key)| {
                let rest = words.strip_prefix(stem)?;
                let is_whole = stem.is_empty() || rest.is_empty();
                Some((if is_whole { rest } else { rest.strip_prefix(' ')? }, key))
            });
        let commands: Vec<_> = descendants.collect();
        for alias in entry.aliases.split_ascii_whitespace() {
            programs.entry(alias).or_default().extend(&commands);
        }
    }
    for ((program, subcommand), key) in all() {
        programs.entry(program).or_default().push((subcommand, key));
    }
    programs
}

/// Returns each program and subcommand pattern that the TOML key `key` defines.
pub fn parse_entry_key(key: &str) -> impl Iterator<Item = (&str, &str)> {
    key.split(',').map(str::trim).flat_map(|name| {
        let (programs, subcommand) = name.split_once(' ').unwrap_or((name, ""));
        programs.split('|').map(move |program| (program, subcommand))
    })
}

fn decode<'a, T: Deserialize<'a>>(data: &'a [u8], offset: u32) -> Option<T> {
    postcard::from_bytes(data.get(offset as usize..)?).ok()
}
