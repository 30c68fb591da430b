//! The result of matching an argv.

use std::fmt::Display;

use super::entry::CatalogEntry;
use super::grammar::{self, Flag, Operand, Slot};
use super::schema::{Access, Role, TargetParameter};
use crate::model::rule::Rule;
use crate::model::value::SymbolicString;
use crate::util::wildcard;

/// An argv, split into a subcommand, flags and operands according to its catalog entry.
#[derive(Debug, Default)]
pub struct ParsedCommand<'a> {
    /// The matching entry, with inherited fields and all applicable overrides applied.
    pub entry: CatalogEntry<&'a str>,
    /// The words that named the subcommand.
    pub subcommand: Vec<String>,
    pub operands: Vec<SymbolicString>,
    /// The number of operands before `--`, if the argv contains it.
    pub operands_before_dashes: Option<usize>,
    /// The first argument that prevents the command from being a proven read.
    pub unproven_argument: Option<String>,
    flags: Vec<ParsedFlag<'a>>,
    roles: Vec<(Role, SymbolicString)>,
}

/// One occurrence of a flag in the argv.
#[derive(Debug)]
struct ParsedFlag<'a> {
    name: FlagName<'a>,
    /// Empty for a switch.
    value: SymbolicString,
    is_before_operands: bool,
    /// Whether the flag's value, or a later `--no-` flag, may disable it.
    may_be_disabled: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum FlagName<'a> {
    /// All aliases of the flag, separated by `|` as in the catalog.
    Listed(&'a str),
    Unlisted(String),
}

impl FlagName<'_> {
    fn as_str(&self) -> &str {
        match self {
            Self::Listed(aliases) => aliases,
            Self::Unlisted(alias) => alias,
        }
    }
}

impl ParsedFlag<'_> {
    fn is_spelled(&self, name: &str) -> bool {
        wildcard::any_equals(self.name.as_str(), name)
    }
}

impl<'a> ParsedCommand<'a> {
    pub fn has_flag(&self, flag: &str) -> bool {
        self.get_flag_values(flag).next().is_some()
    }

    pub fn get_flag_values(&self, name: &str) -> impl DoubleEndedIterator<Item = &SymbolicString> {
        self.flags.iter().filter(move |flag| flag.is_spelled(name)).map(|flag| &flag.value)
    }

    pub fn has_unlisted_flag(&self) -> bool {
        self.flags.iter().any(|flag| matches!(flag.name, FlagName::Unlisted(_)))
    }

    /// Whether the last occurrence of the switch `name` may be turned off.
    pub(super) fn may_be_disabled(&self, name: &str) -> bool {
        self.flags.iter().rfind(|flag| flag.is_spelled(name)).is_some_and(|flag| flag.may_be_disabled)
    }

    /// Whether every given flag is in the flag list `list`.
    pub(super) fn has_only_flags_of(&self, list: &str) -> bool {
        let listed = || list.split_ascii_whitespace().filter_map(Flag::parse);
        self.flags
            .iter()
            .all(|parsed_flag| listed().any(|flag| parsed_flag.name == FlagName::Listed(flag.aliases)))
    }

    pub(super) fn has_before_operands(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.is_before_operands && flag.is_spelled(name))
    }

    /// Every value that has a role, those of flags first.
    pub fn roles(&self) -> impl Iterator<Item = (Role, &SymbolicString)> {
        self.roles.iter().map(|(role, value)| (*role, value))
    }

    pub fn get_values(&self, expected_role: Role) -> impl DoubleEndedIterator<Item = &SymbolicString> {
        self.roles.iter().filter(move |(role, _)| *role == expected_role).map(|(_, value)| value)
    }

    pub fn get_rule(&self) -> Option<Rule> {
        Some(self.entry.rule).filter(|id| !id.is_empty()).and_then(Rule::from_id)
    }

    pub fn get_stdin_role(&self) -> Option<Role> {
        self.entry.stdin.and_then(Role::from_name)
    }

    pub fn get_variable_parameters(&self) -> Vec<(&'a str, TargetParameter)> {
        let pairs = self.entry.variables.unwrap_or_default();
        pairs.split_ascii_whitespace().filter_map(grammar::parse_variable).collect()
    }

    /// Whether the entry accepts any number of operands with `role`.
    pub fn accepts_many_operands(&self, role: Role) -> bool {
        let mut operands = self.entry.operands.split_ascii_whitespace().filter_map(Operand::parse);
        operands.any(|operand| operand.repeats && operand.slot.role == role)
    }
}

/// Methods that the matcher uses to build the result.
impl<'a> ParsedCommand<'a> {
    /// Replaces the entry and discards all flags and operands, for a command that only requests help.
    #[inline(never)]
    pub(super) fn reset_to_help(&mut self, access: Access) {
        let entry = CatalogEntry { access: Some(access), ..CatalogEntry::default() };
        *self = Self { entry, subcommand: std::mem::take(&mut self.subcommand), ..Self::default() };
    }

    /// Records that `argument` is known to do more than read.
    pub(super) fn mark_unproven(&mut self, argument: &dyn Display) {
        self.unproven_argument.get_or_insert_with(|| argument.to_string());
    }

    /// Records that the entry does not list `argument`, unless the entry accepts any arguments.
    pub(super) fn mark_unlisted(&mut self, argument: &dyn Display) {
        if !self.entry.any_arguments {
            self.mark_unproven(argument);
        }
    }

    pub(super) fn add_flag(
        &mut self,
        name: FlagName<'a>,
        value: Option<SymbolicString>,
        may_be_disabled: bool,
    ) {
        let mut last_wins = self.entry.last_wins.unwrap_or_default().split_ascii_whitespace();
        if last_wins.any(|listed| wildcard::any_equals(name.as_str(), listed)) {
            self.remove_flag(&name);
        }
        let is_before_operands = self.operands.is_empty();
        self.flags.push(ParsedFlag {
            name,
            value: value.unwrap_or_default(),
            is_before_operands,
            may_be_disabled,
        });
    }

    /// Applies `--no-NAME`, which may be abbreviated, or `--noNAME` to an earlier `--NAME`.
    pub(super) fn negate_flag(&mut self, negation: &str) {
        let Some(suffix) = negation.strip_prefix("--no") else { return };
        let is_negated =
            |name: &str| suffix.strip_prefix('-').map_or(name == suffix, |stem| name.starts_with(stem));
        for flag in self.flags.iter_mut().filter(|flag| !flag.may_be_disabled) {
            flag.may_be_disabled =
                flag.name.as_str().split('|').filter_map(|alias| alias.strip_prefix("--")).any(is_negated);
        }
    }

    pub(super) fn remove_flag(&mut self, name: &FlagName<'a>) {
        self.flags.retain(|flag| flag.name != *name);
    }

    pub(super) fn add_role(&mut self, role: Role, value: &SymbolicString) {
        if role != Role::Text {
            self.roles.push((role, value.clone()));
        }
    }

    pub(super) fn assign_value(&mut self, slot: Slot<'_>, value: &SymbolicString) {
        // Programs such as `vtysh` run each line of a value as a command, and a wildcard matches a line break.
        let is_one_line = || !value.could_hold_syntax() && !value.text.contains(['\n', '\r']);
        let matches_patterns = |patterns| is_one_line() && wildcard::any_matches(patterns, &value.text);
        if !slot.patterns.is_none_or(matches_patterns) {
            self.mark_unproven(value);
        }
        self.add_role(slot.role, value);
    }
}
