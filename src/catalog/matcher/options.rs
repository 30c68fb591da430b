//! Parses flags in all their forms, and their values.

use std::fmt::Display;

use super::ArgvParser;
use crate::catalog::grammar::{Arity, Flag};
use crate::catalog::parsed_command::FlagName;
use crate::catalog::schema::{FlagSyntax, Role};
use crate::model::value::SymbolicString;
use crate::util::split::split_at_byte;

impl<'a> ArgvParser<'a, '_> {
    /// Parses a first argument of flags without a dash, as in `tar xzf`.
    pub(super) fn parse_tar_flags(&mut self) {
        if let Some(first) = self.rest.as_slice().first().filter(|first| !first.text.starts_with('-')) {
            self.rest.next();
            for letter in first.text.chars() {
                self.parse_short_flag(letter, None);
            }
        }
    }

    /// Returns whether the flag is known.
    pub(super) fn parse_dashed_flag(&mut self, argument: &SymbolicString) -> bool {
        let (name, attached) = split_assignment(argument);
        self.command.negate_flag(name);
        let word = name.trim_start_matches('-');
        let whole = if self.command.entry.syntax == Some(FlagSyntax::Words) {
            self.lists.find_exact(&format!("-{word}")).or_else(|| self.lists.find_long(&format!("--{word}")))
        } else if name.starts_with("--") {
            self.lists.find_long(name)
        } else {
            self.lists.find_exact(name)
        };
        let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
        if let Some(flag) = whole.or_else(|| is_number.then(|| self.lists.find_exact("-#"))?) {
            self.add_listed_flag(flag, attached, argument);
            return true;
        }
        if name.starts_with("--") || self.command.entry.syntax == Some(FlagSyntax::Words) {
            self.add_unlisted_flag(name, attached);
            return false;
        }
        self.parse_short_flags(argument)
    }

    /// Parses `-abc` letter by letter, up to a flag that takes the rest as its value. Returns whether all flags
    /// are listed.
    fn parse_short_flags(&mut self, argument: &SymbolicString) -> bool {
        let mut letters = argument.text.chars();
        letters.next();
        let mut known = true;
        while let Some(letter) = letters.next() {
            let remainder = Some(letters.as_str()).filter(|text| !text.is_empty());
            match self.parse_short_flag(letter, remainder.map(|text| argument.with_text(text))) {
                Some(Arity::Nothing) => {}
                Some(_) => break,
                None => known = false,
            }
        }
        known
    }

    fn parse_short_flag(&mut self, letter: char, remainder: Option<SymbolicString>) -> Option<Arity> {
        let name = String::from_iter(['-', letter]);
        let Some(flag) = self
            .lists
            .find_exact(&name)
            .or_else(|| letter.is_ascii_digit().then(|| self.lists.find_exact("-#"))?)
        else {
            self.add_unlisted_flag(&name, None);
            return None;
        };
        self.add_listed_flag(flag, remainder.filter(|_| flag.arity != Arity::Nothing), &name);
        Some(flag.arity)
    }

    /// Returns whether the argument is a flag such as `of=FILE`.
    pub(super) fn parse_dashless_flag(&mut self, argument: &SymbolicString) -> bool {
        let (name, attached) = split_assignment(argument);
        let flag =
            self.lists.find_exact(name).filter(|flag| attached.is_some() == (flag.arity != Arity::Nothing));
        let Some(flag) = flag.filter(|_| !name.is_empty()) else { return false };
        self.add_listed_flag(flag, attached, argument);
        true
    }

    /// Whether `argument` is a listed flag, or a cluster of short flags that starts with one.
    pub(super) fn is_listed_flag(&self, argument: &SymbolicString) -> bool {
        let (name, _) = split_assignment(argument);
        let first_letter = name.get(..2).filter(|_| !name.starts_with("--"));
        [Some(name), first_letter].into_iter().flatten().any(|name| self.lists.find_exact(name).is_some())
    }

    /// Assigns the arguments up to the next flag to `flag`, as Python's argparse does for `nargs="+"`.
    fn parse_further_values(&mut self, flag: Flag<'a>, argument_text: &dyn Display) {
        while let Some(value) = self.rest.as_slice().first().filter(|value| !value.text.starts_with('-')) {
            self.rest.next();
            if value.could_be_flag() {
                self.command.mark_unlisted(argument_text);
            }
            self.command.assign_value(flag.slot, value);
        }
    }

    fn add_unlisted_flag(&mut self, name: &str, attached: Option<SymbolicString>) {
        self.command.mark_unlisted(&SymbolicString::from(name));
        let may_be_disabled = attached.as_ref().is_some_and(may_disable_switch);
        self.command.add_flag(FlagName::Unlisted(name.to_owned()), attached, may_be_disabled);
    }

    fn add_listed_flag(
        &mut self,
        flag: Flag<'a>,
        attached: Option<SymbolicString>,
        argument_text: &dyn Display,
    ) {
        if !flag.reads {
            self.command.mark_unproven(argument_text);
        } else if flag.is_abbreviated {
            self.command.mark_unlisted(argument_text);
        }
        let name = FlagName::Listed(flag.aliases);
        let is_switch = matches!(flag.arity, Arity::Nothing | Arity::Attached);
        if attached.as_ref().is_some_and(|value| disables_switch(flag, value)) {
            return self.command.remove_flag(&name);
        }
        let may_be_disabled = attached.as_ref().is_some_and(|value| match flag.arity {
            Arity::Nothing => !is_true(value),
            Arity::Attached => may_disable_switch(value),
            Arity::One | Arity::Two => false,
        });
        let mut value = attached;
        if !is_switch && value.is_none() {
            value = self.rest.next().cloned();
        }
        if flag.arity == Arity::Two {
            value = self.rest.next().cloned();
        }
        if let Some(value) = &value {
            if value.may_split || (flag.arity == Arity::Nothing && !is_true(value)) {
                self.command.mark_unlisted(argument_text);
            }
            self.command.assign_value(flag.slot, value);
        }
        if flag.repeats {
            self.parse_further_values(flag, argument_text);
        }
        if flag.slot.role == Role::Command {
            for word in self.rest.by_ref() {
                self.command.add_role(Role::Command, word);
            }
        }
        self.command.add_flag(name, value, may_be_disabled);
    }
}

/// The spellings of true that Go's `strconv.ParseBool` accepts.
fn is_true(value: &SymbolicString) -> bool {
    matches!(value.text.as_str(), "1" | "t" | "T" | "true" | "True" | "TRUE")
}

/// Whether `value` turns `flag` off. An optional value can be plain text, as in `sed -ifalse`.
fn disables_switch(flag: Flag<'_>, value: &SymbolicString) -> bool {
    match flag.arity {
        Arity::Nothing => matches!(value.text.as_str(), "0" | "false" | "False" | "FALSE"),
        Arity::Attached => flag.reads && value.text == "false",
        Arity::One | Arity::Two => false,
    }
}

/// Whether `value` is unknown, or means "off" to some flag library.
fn may_disable_switch(value: &SymbolicString) -> bool {
    const OFF_VALUES: [&str; 8] = ["", "0", "f", "false", "n", "no", "none", "off"];
    value.as_literal().is_none_or(|text| OFF_VALUES.iter().any(|off| text.eq_ignore_ascii_case(off)))
}

fn split_assignment(argument: &SymbolicString) -> (&str, Option<SymbolicString>) {
    match split_at_byte(&argument.text, b'=') {
        Some((name, value)) => (name, Some(argument.with_text(value))),
        None => (&argument.text, None),
    }
}
