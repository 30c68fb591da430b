//! Looks a flag up in the lists that apply to a command.

use memchr::arch::all::memchr::One;

use super::grammar::Flag;
use crate::util::wildcard;

/// The flag lists of a command. `own` is searched before `shared`.
#[derive(Default)]
pub struct FlagLists<'a> {
    pub own: &'a str,
    /// The lists inherited from parent commands, outermost first.
    pub shared: Vec<&'a str>,
}

impl<'a> FlagLists<'a> {
    /// Returns the flag with the alias `name`. Searches for its last byte, which is much faster than parsing a long
    /// list.
    pub fn find_exact(&self, name: &str) -> Option<Flag<'a>> {
        let last_byte_finder = One::new(*name.as_bytes().last()?);
        let is_boundary =
            |next: Option<&u8>| next.is_none_or(|byte| matches!(byte, 0..=b' ' | b'|' | b'=' | b'!'));
        let parse_flag_ending_at = |list: &'a str, last_index: usize| {
            let (through, after) = list.as_bytes().split_at_checked(last_index + 1)?;
            let before = is_boundary(after.first()).then(|| through.strip_suffix(name.as_bytes()))??;
            let start = before.iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
            Flag::parse(list.get(start..)?.split_ascii_whitespace().next()?)
                .filter(|flag| wildcard::any_equals(flag.aliases, name))
        };
        self.iterate_lists().find_map(|list| {
            last_byte_finder.iter(list.as_bytes()).find_map(|index| parse_flag_ending_at(list, index))
        })
    }

    /// Returns the long flag that `name` matches exactly, by wildcard, or as an unambiguous abbreviation. An
    /// abbreviation is never a proven read.
    pub fn find_long(&self, name: &str) -> Option<Flag<'a>> {
        let expand =
            |flag: Flag<'a>| Some((flag, flag.aliases.split('|').find(|alias| alias.starts_with(name))?));
        self.find_exact(name)
            .or_else(|| {
                self.iterate_flags_with("*")
                    .find(|flag| flag.aliases.contains('*') && wildcard::any_matches(flag.aliases, name))
            })
            .or_else(|| {
                // A flag that is in two lists is still one candidate.
                let mut candidates = self.iterate_flags_with(name).filter_map(expand);
                let (flag, alias) = candidates.next()?;
                candidates.all(|(_, other)| other == alias).then_some(Flag { is_abbreviated: true, ..flag })
            })
    }

    fn iterate_lists(&self) -> impl Iterator<Item = &'a str> {
        [self.own].into_iter().chain(self.shared.iter().rev().copied())
    }

    /// Yields the flags of the lists that contain `text`.
    fn iterate_flags_with(&self, text: &str) -> impl Iterator<Item = Flag<'a>> {
        let lists = self.iterate_lists().filter(move |list| list.contains(text));
        lists.flat_map(str::split_ascii_whitespace).filter_map(Flag::parse)
    }
}
