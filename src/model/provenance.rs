//! Records which parts of a string came from the environment or a file, so that output can show them as the call
//! spelled them (`$DB_PASSWORD`) instead of expanded.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::rc::Rc;

/// A shorter value is only replaced where it is a whole token, so that `N=1` leaves `db10` alone.
const MIN_EMBEDDED_BYTES: usize = 4;
/// A token of this length is replaced if a value contains it, since a parser may have cut it out of the value.
const MIN_PARTIAL_BYTES: usize = 8;
/// A variable that holds more expansions than this is shown by its own name.
const MAX_NESTED_EXPANSIONS: usize = 8;
/// The characters at which parsing a value as shell text or SQL can split it.
const SYNTAX_CHARACTERS: &str = " \t\r\n'\"`\\;&|<>(){}$,=";

/// One value, and the text that the call wrote in its place.
#[derive(Debug)]
struct Expansion {
    value: Box<str>,
    spelling: Rc<str>,
}

/// Never affects equality: two strings with the same text are the same value.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// Some of the text is from the environment or a file, and no expansion has given it a spelling yet.
    is_external: bool,
    expansions: Option<Rc<Vec<Rc<Expansion>>>>,
}

impl PartialEq for Provenance {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Provenance {}

impl Provenance {
    /// The provenance of text that was just read from the environment or a file.
    pub const EXTERNAL: Self = Self { is_external: true, expansions: None };

    pub fn from_expansion(value: &str, spelling: impl Into<Rc<str>>) -> Self {
        let expansion = Rc::new(Expansion { value: value.into(), spelling: spelling.into() });
        Self { is_external: false, expansions: Some(Rc::new(vec![expansion])) }
    }

    /// Whether the caller typed all of the text.
    pub fn is_typed(&self) -> bool {
        !self.is_external && self.expansions.is_none()
    }

    /// Whether some of the text is directly from a file or the environment, and not the result of an expansion.
    pub fn is_unexpanded_external(&self) -> bool {
        self.is_external
    }

    pub fn count_expansions(&self) -> usize {
        self.get_expansions().len()
    }

    fn get_expansions(&self) -> &[Rc<Expansion>] {
        self.expansions.as_deref().map_or(&[], Vec::as_slice)
    }

    pub fn merge(&mut self, other: &Self) {
        self.is_external |= other.is_external;
        match (&mut self.expansions, &other.expansions) {
            (Some(own), Some(added)) if !Rc::ptr_eq(own, added) => {
                let is_new =
                    |expansion: &&Rc<Expansion>| own.last().is_none_or(|last| last.value != expansion.value);
                let added = Vec::from_iter(added.iter().filter(is_new).cloned());
                Rc::make_mut(own).extend(added);
            }
            (own @ None, added) => own.clone_from(added),
            _ => {}
        }
    }

    /// Returns the provenance of `text` as the result of an expansion. Earlier spellings stay if they still cover
    /// all of its external text; otherwise `get_spelling` stands for the whole of `text`.
    pub fn after_expansion(&self, text: &str, get_spelling: impl FnOnce() -> String) -> Self {
        let expansions = self.get_expansions();
        let is_covered = !self.is_external
            && expansions.len() <= MAX_NESTED_EXPANSIONS
            && expansions.iter().all(|expansion| text.contains(&*expansion.value));
        if is_covered { self.clone() } else { Self::from_expansion(text, get_spelling()) }
    }

    /// Returns the provenance of `field`, one of the fields that splitting `text` gives.
    pub fn for_field(&self, text: &str, field: &str) -> Self {
        match self.get_expansions() {
            [only] if *only.value == *text => Self::from_expansion(field, only.spelling.clone()),
            _ => self.clone(),
        }
    }

    /// Returns `text` with each expanded value, and each token that parsing could cut out of one, replaced by its
    /// spelling. Letter case is ignored, because SQL folds it.
    pub fn conceal<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.replace_values(text, true)
    }

    /// Like `conceal`, but only replaces whole values.
    pub fn conceal_whole_values<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.replace_values(text, false)
    }

    fn replace_values<'t>(&self, text: &'t str, includes_parts: bool) -> Cow<'t, str> {
        if self.expansions.is_none() {
            text.into()
        } else {
            self.replace_expanded_values(text, includes_parts)
        }
    }

    #[inline(never)]
    fn replace_expanded_values<'t>(&self, text: &'t str, includes_parts: bool) -> Cow<'t, str> {
        let lowercase_text = text.to_ascii_lowercase();
        let mut matches = Vec::new();
        for expansion in self.get_expansions() {
            let value = expansion.value.to_ascii_lowercase();
            let fragments = value.split(|character| SYNTAX_CHARACTERS.contains(character));
            let tokens = lowercase_text.split(|character: char| !character.is_alphanumeric());
            let contained = tokens.filter(|token| token.len() >= MIN_PARTIAL_BYTES && value.contains(token));
            let parts = includes_parts.then(|| fragments.chain(contained)).into_iter().flatten();
            for needle in [value.trim()].into_iter().chain(parts).filter(|needle| !needle.is_empty()) {
                let ranges =
                    lowercase_text.match_indices(needle).map(|(start, _)| start..start + needle.len());
                let ranges =
                    ranges.filter(|range| needle.len() >= MIN_EMBEDDED_BYTES || is_token(text, range));
                matches.extend(ranges.map(|range| (range, &*expansion.spelling)));
            }
        }
        matches.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
        let (mut concealed, mut end, mut previous_spelling) = (String::new(), 0, None);
        for (range, spelling) in matches {
            let gap = text.get(end..range.start).unwrap_or_default();
            let is_same_value = previous_spelling == Some(spelling)
                && gap.chars().all(|character| SYNTAX_CHARACTERS.contains(character));
            if range.start >= end && !is_same_value {
                concealed.extend([gap, spelling]);
                previous_spelling = Some(spelling);
            }
            end = end.max(range.end);
        }
        (concealed + text.get(end..).unwrap_or_default()).into()
    }
}

fn is_token(text: &str, range: &std::ops::Range<usize>) -> bool {
    let (before, after) =
        (text.get(..range.start).unwrap_or_default(), text.get(range.end..).unwrap_or_default());
    !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::Provenance;

    #[test]
    fn a_value_and_its_parts_are_replaced() {
        let provenance = Provenance::from_expansion("open sesame;4815162342abcdef", "$KEY");
        assert_eq!(provenance.conceal("x open sesame;4815162342abcdef y"), "x $KEY y");
        assert_eq!(provenance.conceal("DROP TABLE SESAME"), "DROP TABLE $KEY");
        assert_eq!(provenance.conceal("4815162342…"), "$KEY…");
        assert_eq!(provenance.conceal_whole_values("open sesame"), "open sesame");
    }

    #[test]
    fn a_short_value_is_only_replaced_as_a_token() {
        assert_eq!(Provenance::from_expansion("1", "$N").conceal("kill 1 db10"), "kill $N db10");
    }
}
