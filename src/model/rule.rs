//! The rules that `data/programs/` defines.

use std::fmt;

use super::risk::Risk;

/// A reason to stop a call, defined in the catalog's data. Each has a constant: `Rule::PROD_WRITE`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rule(u16);

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

impl Rule {
    /// In order of id.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..).take(ROWS.len()).map(Self)
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::all().find(|rule| rule.id() == id)
    }

    /// The family and the name, joined by a dot, such as `git.force-push`.
    pub fn id(self) -> &'static str {
        self.get_text_field(0)
    }

    pub fn family(self) -> &'static str {
        self.id().split('.').next().unwrap_or_default()
    }

    pub fn risk(self) -> Risk {
        ROWS.get(usize::from(self.0)).map_or(Risk::Critical, |(risk, _)| *risk)
    }

    /// The predicate of a sentence whose subject is the command.
    pub fn message(self) -> &'static str {
        self.get_text_field(1)
    }

    /// The safe alternative, if there is one.
    pub fn suggestion(self) -> Option<&'static str> {
        Some(self.get_text_field(2)).filter(|text| !text.is_empty())
    }

    fn get_text_field(self, index: usize) -> &'static str {
        let bounds = ROWS.get(usize::from(self.0)).and_then(|(_, bounds)| bounds.get(index..)?.first_chunk());
        bounds.and_then(|&[start, end]| TEXT.get(start as usize..end as usize)).unwrap_or_default()
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.id())
    }
}
