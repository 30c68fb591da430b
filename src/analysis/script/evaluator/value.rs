//! What is known of a value before the program runs.

use std::rc::Rc;

use super::heap::ObjectId;
use super::source::Source;
use crate::model::value::{Placeholder, SymbolicString};
use crate::resolver::has_production_word;
use crate::syntax::scripts::program::ast::Function;
use crate::util::limits::MAX_VALUE_ALTERNATIVES;

/// The first segment of the access path of a member of an unknown value.
pub const UNKNOWN_PATH: &str = "?";

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unknown,
    Null,
    Boolean(bool),
    Number(i64),
    /// A string or a path.
    Text(Rc<SymbolicString>),
    Object(ObjectId),
    Function(Rc<Closure>),
    External(Rc<External>),
    /// A project module, or a member of one, that is parsed when it is first used.
    Import(Rc<LazyImport>),
    /// An unknown boolean, with what it says about a file.
    FileTest(FileTest),
    /// One of several values, none of which is a union.
    Union(Rc<[Value]>),
}

#[derive(Clone)]
pub struct Closure {
    pub function: Rc<Function>,
    pub scope: ObjectId,
    pub source: Rc<Source>,
    pub receiver: Option<ObjectId>,
}

/// A value that a library provides.
#[derive(PartialEq)]
pub struct External {
    /// The names that lead to the value, such as `psycopg2.connect.cursor`. A call adds none.
    pub path: String,
    /// The index of the connection that the value belongs to.
    pub connection: Option<usize>,
}

pub struct LazyImport {
    pub path: String,
    pub members: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub enum FileTest {
    /// The file exists, or has some type.
    Exists,
    /// The file's name ends with this text.
    HasSuffix(Rc<str>),
}

impl Value {
    pub fn from_text(text: impl Into<SymbolicString>) -> Self {
        Self::Text(Rc::new(text.into()))
    }

    pub fn from_path(path: impl Into<String>, connection: Option<usize>) -> Self {
        Self::External(Rc::new(External { path: path.into(), connection }))
    }

    pub fn from_truth(truth: Option<bool>) -> Self {
        truth.map_or(Self::Unknown, Self::Boolean)
    }

    /// Returns the value that may be any of `values`, which is unknown if there are none or too many.
    pub fn from_alternatives(values: impl IntoIterator<Item = Self>) -> Self {
        let mut distinct: Vec<Self> = Vec::new();
        for value in values {
            for alternative in value.get_alternatives() {
                if distinct.len() <= MAX_VALUE_ALTERNATIVES
                    && !distinct.iter().any(|known| known.is_same(alternative))
                {
                    distinct.push(alternative.clone());
                }
            }
        }
        match distinct.len() {
            2..=MAX_VALUE_ALTERNATIVES => Self::Union(distinct.into()),
            1 => distinct.pop().unwrap_or_default(),
            _ => Self::Unknown,
        }
    }

    pub fn get_alternatives(&self) -> &[Self] {
        if let Self::Union(values) = self { values } else { std::slice::from_ref(self) }
    }

    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown, Self::Unknown) => true,
            (Self::Text(left), Self::Text(right)) => left == right,
            (Self::Object(left), Self::Object(right)) => left == right,
            (Self::Function(left), Self::Function(right)) => Rc::ptr_eq(left, right),
            (Self::External(left), Self::External(right)) => left == right,
            _ => self.compare(other) == Some(true),
        }
    }

    /// Whether the two values are equal at run time, if that is known.
    pub fn compare(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Union(values), other) | (other, Self::Union(values)) => {
                find_common_truth(values.iter().map(|value| value.compare(other)))
            }
            (Self::Null, Self::Null) => Some(true),
            (Self::Boolean(left), Self::Boolean(right)) => Some(left == right),
            (Self::Number(left), Self::Number(right)) => Some(left == right),
            (Self::Text(left), Self::Text(right)) => Some(left.as_literal()? == right.as_literal()?),
            (Self::Null, Self::Text(text)) | (Self::Text(text), Self::Null) => {
                text.as_literal().map(|_| false)
            }
            (Self::Null, Self::Object(_) | Self::Function(_))
            | (Self::Object(_) | Self::Function(_), Self::Null) => Some(false),
            _ => None,
        }
    }

    /// Returns `None` also where languages differ, as for `0`, `""` and an empty list.
    pub fn get_truth(&self) -> Option<bool> {
        match self {
            Self::Null => Some(false),
            Self::Boolean(truth) => Some(*truth),
            Self::Number(number) => (*number != 0).then_some(true),
            Self::Text(text) => (!matches!(text.get_known_prefix(), "" | "0")).then_some(true),
            Self::Function(_) => Some(true),
            Self::Union(values) => find_common_truth(values.iter().map(Self::get_truth)),
            _ => None,
        }
    }

    /// Whether an option with this value is switched on, or may be.
    pub fn is_enabled(&self) -> bool {
        self.get_truth() != Some(false) && !matches!(self, Self::Number(0))
    }

    pub fn as_text(&self) -> Option<&SymbolicString> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_literal(&self) -> Option<&str> {
        self.as_text()?.as_literal()
    }

    pub fn as_object(&self) -> Option<ObjectId> {
        if let Self::Object(id) = self { Some(*id) } else { None }
    }

    pub fn get_connection(&self) -> Option<usize> {
        if let Self::External(external) = self { external.connection } else { None }
    }

    /// Returns the name of the member that this value selects as a key.
    pub fn to_key(&self) -> Option<String> {
        if let Self::Number(index) = self {
            Some(index.to_string())
        } else {
            self.as_literal().map(String::from)
        }
    }

    /// Converts the value to a string. An unresolved name such as `settings.PROD_URL` still tells its target.
    pub fn to_text(&self) -> SymbolicString {
        match self {
            Self::Text(text) => SymbolicString::clone(text),
            Self::Number(number) => number.to_string().into(),
            Self::External(external) => SymbolicString {
                production_variable: external
                    .path
                    .rsplit('.')
                    .next()
                    .filter(|name| has_production_word(name))
                    .map(Rc::from),
                ..Placeholder::AnyText.into()
            },
            _ => Placeholder::AnyText.into(),
        }
    }
}

/// Returns the truth that all of `truths` have.
pub fn find_common_truth(truths: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    truths.reduce(|left, right| left.filter(|_| left == right)).flatten()
}

/// Whether any part of `text` other than a `/` is known.
pub fn is_informative(text: &SymbolicString) -> bool {
    text.text == "/"
        || text.text.contains(|character| Placeholder::from_sentinel(character).is_none() && character != '/')
}

/// Returns each way to choose one alternative of each of `values`. Where there would be too many, a union is unknown.
pub fn expand_alternatives(values: &[Value]) -> Vec<Vec<Value>> {
    let mut combinations = vec![Vec::with_capacity(values.len())];
    for value in values {
        let is_affordable = combinations.len() * value.get_alternatives().len() <= 2 * MAX_VALUE_ALTERNATIVES;
        match value.get_alternatives() {
            [only] => combinations.iter_mut().for_each(|combination| combination.push(only.clone())),
            _ if !is_affordable => {
                combinations.iter_mut().for_each(|combination| combination.push(Value::Unknown))
            }
            alternatives => {
                let extend = |prefix: Vec<Value>| {
                    alternatives.iter().map(move |last| [&prefix, std::slice::from_ref(last)].concat())
                };
                combinations = combinations.into_iter().flat_map(extend).collect();
            }
        }
    }
    combinations
}
