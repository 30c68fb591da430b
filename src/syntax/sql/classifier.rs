//! The context in which a statement is classified.

use crate::model::sql::Dialect;

#[derive(Clone, Copy)]
pub struct Classifier<'a> {
    /// The dialect whose lexical rules apply.
    pub syntax: Dialect,
    /// The dialect whose keywords and functions are recognized. `None` accepts those of every dialect.
    pub dialect: Option<Dialect>,
    /// How many statements enclose this one.
    pub depth: usize,
    /// The functions that the config declares to be pure, each with an optional schema.
    pub declared_functions: &'a [String],
}

impl Classifier<'_> {
    pub fn may_be(self, dialect: Dialect) -> bool {
        self.dialect.is_none_or(|known| known == dialect)
    }
}
