//! Text that may be only partly known before the call runs.

use std::fmt;
use std::path::Path;
use std::rc::Rc;

use crate::model::provenance::Provenance;

/// An unknown part of a string. Each kind is stored as a Unicode noncharacter, its sentinel, so it survives being
/// joined into a script or query and parsed again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placeholder {
    /// Any text at all.
    AnyText,
    /// Letters and digits, such as a process id or a container id: never a flag, a path or syntax.
    Word,
    /// A variable that is not known to be set: empty, or any text.
    Unset,
}

impl Placeholder {
    pub const fn sentinel(self) -> char {
        match self {
            Self::AnyText => '\u{FDD0}',
            Self::Word => '\u{FDD1}',
            Self::Unset => '\u{FDD2}',
        }
    }

    pub fn from_sentinel(character: char) -> Option<Self> {
        [Self::AnyText, Self::Word, Self::Unset]
            .into_iter()
            .find(|placeholder| placeholder.sentinel() == character)
    }
}

pub fn find_placeholders(text: &str) -> impl Iterator<Item = Placeholder> {
    // In UTF-8 every sentinel starts with this byte, and few other characters do.
    const SENTINEL_LEAD_BYTE: u8 = 0xEF;
    let searched = if text.is_ascii() { "" } else { text };
    let starts = searched.bytes().enumerate().filter(|(_, byte)| *byte == SENTINEL_LEAD_BYTE);
    starts.filter_map(|(start, _)| Placeholder::from_sentinel(text.get(start..)?.chars().next()?))
}

pub fn has_placeholder(text: &str) -> bool {
    find_placeholders(text).next().is_some()
}

/// Whether an unknown part of the text could hold spaces, quotes or other syntax.
pub fn could_hold_syntax(text: &str) -> bool {
    find_placeholders(text).any(|placeholder| placeholder != Placeholder::Word)
}

/// Quotes a word of a command, leaving a leading `~` to stand for the home directory.
pub fn quote_shell_word(word: &str) -> String {
    let (home, rest) = match word.strip_prefix("~/") {
        Some(rest) => ("~/", rest),
        None if word == "~" => return word.into(),
        None => ("", word),
    };
    match shlex::try_quote(rest) {
        Ok(quoted) => format!("{home}{quoted}"),
        Err(_) => format!("{home}{}", Placeholder::AnyText.sentinel()),
    }
}

/// Identifies the output of one or more commands that goes to a pipe, file or substitution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamId(pub usize);

/// A word after expansion.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SymbolicString {
    /// Contains a sentinel for each placeholder.
    pub text: String,
    /// The `*`, `?` and `[` in `text` are a glob that the analysis could not expand.
    pub is_glob: bool,
    /// The word has an unquoted placeholder, so it could become several words, or none.
    pub may_split: bool,
    /// The variable that the text came from, if that has a production name such as `PROD_DATABASE_URL`.
    pub production_variable: Option<Rc<str>>,
    /// The glob whose expansion produced this word.
    pub matched_by: Option<Rc<str>>,
    /// The command output that the text contains.
    pub stream: Option<StreamId>,
    pub provenance: Provenance,
}

impl SymbolicString {
    /// Stands for any number of words, each with any text.
    pub fn any_words() -> Self {
        Self { may_split: true, ..Placeholder::AnyText.into() }
    }

    /// Text that was read from the environment or a file.
    pub fn from_external(text: String) -> Self {
        Self { text, provenance: Provenance::EXTERNAL, ..Self::default() }
    }

    pub fn is_only(&self, placeholder: Placeholder) -> bool {
        self.text.chars().eq([placeholder.sentinel()])
    }

    /// Returns `text` with the attributes of `self`. Used for a substring of `self`, or a path built on it.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_glob: self.is_glob,
            may_split: self.may_split,
            production_variable: self.production_variable.clone(),
            matched_by: None,
            stream: self.stream,
            provenance: self.provenance.clone(),
        }
    }

    /// The path of `name` in this directory.
    pub fn join_path(&self, name: &str) -> Self {
        self.with_text(format!("{}/{name}", self.text))
    }

    /// Appends `suffix`. `stream` is unchanged, because only the interpreter can merge two streams.
    pub fn append(&mut self, suffix: &Self) {
        self.text.push_str(&suffix.text);
        self.is_glob |= suffix.is_glob;
        self.provenance.merge(&suffix.provenance);
        self.production_variable =
            self.production_variable.take().or_else(|| suffix.production_variable.clone());
    }

    pub fn join(values: &[Self], separator: &str) -> Self {
        let mut joined = Self { stream: values.iter().find_map(|value| value.stream), ..Self::default() };
        for (index, value) in values.iter().enumerate() {
            joined.text.push_str(if index > 0 { separator } else { "" });
            joined.append(value);
        }
        joined
    }

    pub fn iter_placeholders(&self) -> impl Iterator<Item = Placeholder> {
        find_placeholders(&self.text)
    }

    /// The text, if all of it is known.
    pub fn as_literal(&self) -> Option<&str> {
        (!self.is_glob && !has_placeholder(&self.text)).then_some(&self.text)
    }

    pub fn could_hold_syntax(&self) -> bool {
        could_hold_syntax(&self.text)
    }

    /// Whether an unknown part could turn out to be a flag.
    pub fn could_be_flag(&self) -> bool {
        let starts_unknown =
            self.text.starts_with([Placeholder::AnyText.sentinel(), Placeholder::Unset.sentinel()]);
        self.may_split || starts_unknown || (self.is_glob && self.get_known_prefix().is_empty())
    }

    /// The known text before the first placeholder or wildcard.
    pub fn get_known_prefix(&self) -> &str {
        let is_unknown = |c: char| {
            Placeholder::from_sentinel(c).is_some() || (self.is_glob && matches!(c, '*' | '?' | '['))
        };
        self.text.split(is_unknown).next().unwrap_or_default()
    }
}

impl From<Placeholder> for SymbolicString {
    fn from(placeholder: Placeholder) -> Self {
        Self::from(placeholder.sentinel().to_string())
    }
}

impl From<String> for SymbolicString {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<&str> for SymbolicString {
    fn from(text: &str) -> Self {
        Self::from(text.to_owned())
    }
}

impl From<&Path> for SymbolicString {
    fn from(path: &Path) -> Self {
        Self::from(path.to_string_lossy().into_owned())
    }
}

impl fmt::Display for SymbolicString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !has_placeholder(&self.text) {
            return formatter.write_str(&self.text);
        }
        formatter.write_str(&self.text.replace(|c| Placeholder::from_sentinel(c).is_some(), "…"))
    }
}
