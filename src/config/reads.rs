//! The commands and SQL functions that the user has declared to be reads.

use serde::Deserialize;

use crate::model::paths::{get_file_name, get_parent};
use crate::model::value::SymbolicString;
use crate::util::lists::{declared_reads, programs};
use crate::util::text::split_words;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeclaredReads {
    pub commands: Vec<DeclaredCommand>,
    /// Names, each with an optional schema.
    pub sql_functions: Vec<String>,
}

impl DeclaredReads {
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.sql_functions.is_empty()
    }

    pub(super) fn extend(&mut self, other: Self) {
        self.commands.extend(other.commands);
        self.sql_functions.extend(other.sql_functions);
    }
}

/// A program, its subcommand words, and the flags that it may take.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct DeclaredCommand {
    /// The entry as it is written in the config.
    pub text: String,
    /// The words that are not flags, starting with the program.
    words: Vec<String>,
    flags: Vec<String>,
}

impl TryFrom<String> for DeclaredCommand {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.contains([';', '|', '&', '<', '>', '`', '$', '*', '\n']) {
            return Err(format!("`{text}` must be one command, with no shell syntax or wildcard"));
        }
        let argv = shlex::split(&text).ok_or_else(|| format!("`{text}` has an unclosed quote"))?;
        if argv.first().is_none_or(|program| program.starts_with('-') || program.contains('=')) {
            return Err(format!("`{text}` must start with a program"));
        }
        let (flags, words) = argv.into_iter().partition(|word| word.starts_with('-'));
        Ok(Self { text, words, flags })
    }
}

impl DeclaredCommand {
    /// Whether `argv` has the entry's words in order, and otherwise only its flags, common display flags, and operands
    /// that do not name a change.
    pub fn matches(&self, argv: &[SymbolicString]) -> bool {
        let (Some((program, arguments)), Some((expected_program, subcommand))) =
            (argv.split_first(), self.words.split_first())
        else {
            return false;
        };
        let is_installed = programs::SYSTEM_DIRECTORIES.matches(get_parent(&program.text));
        if program.text != *expected_program
            && !(is_installed && get_file_name(&program.text) == expected_program)
        {
            return false;
        }
        let mut remaining_words = subcommand.iter();
        let is_covered = |argument: &SymbolicString| match argument.text.starts_with('-') {
            true => self.accepts_flag(argument),
            false => match remaining_words.next() {
                Some(word) => argument.as_literal() == Some(word),
                None => !argument.could_be_flag() && !names_change(&argument.text),
            },
        };
        // An entry of a program and flags, such as `deploy.sh --version`, says nothing about the program without them.
        let has_flags = !subcommand.is_empty()
            || self.flags.iter().all(|flag| arguments.iter().any(|word| has_name(word, flag)));
        arguments.iter().all(is_covered) && remaining_words.next().is_none() && has_flags
    }

    /// Whether `argv` has no word but the entry's.
    pub fn matches_exactly(&self, argv: &[SymbolicString]) -> bool {
        argv.len() == self.words.len() + self.flags.len() && self.matches(argv)
    }

    fn accepts_flag(&self, argument: &SymbolicString) -> bool {
        let name = argument.text.split('=').next().unwrap_or_default();
        !argument.may_split
            && (self.flags.iter().any(|flag| has_name(argument, flag))
                || declared_reads::DISPLAY_FLAGS.matches(name))
    }
}

/// Whether `argument` is `flag`, or `flag=VALUE` for a value that does not turn the flag off.
fn has_name(argument: &SymbolicString, flag: &str) -> bool {
    match argument.text.strip_prefix(flag) {
        Some("") => true,
        Some(rest) => rest.strip_prefix('=').is_some_and(|value| {
            !argument.could_hold_syntax() && !declared_reads::FALSE_VALUES.matches(&value.to_lowercase())
        }),
        None => false,
    }
}

/// Whether `operand` could be a subcommand that writes or shows a secret, such as `set` or `rotate-keys`.
fn names_change(operand: &str) -> bool {
    !operand.contains('/')
        && split_words(operand).iter().any(|word| declared_reads::UNSAFE_WORDS.matches(word))
}
