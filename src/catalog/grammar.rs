//! Parses the catalog's notation for flags, operands and conditions, without allocating.

use super::schema::{Role, TargetParameter};
use crate::util::split::{split_ascii, split_at_byte};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    Nothing,
    Attached,
    One,
    Two,
}

/// A role, and the patterns that its value must match for the command to be a read.
#[derive(Clone, Copy, Debug)]
pub struct Slot<'a> {
    pub role: Role,
    pub patterns: Option<&'a str>,
}

impl<'a> Slot<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (role, patterns) = match split_at_byte(text, b'(') {
            Some((role, rest)) => (role, Some(rest.strip_suffix(')')?)),
            None => (text, None),
        };
        Some(Self { role: Role::from_name(role)?, patterns })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Flag<'a> {
    /// The flag's names, separated by `|` as in the catalog.
    pub aliases: &'a str,
    pub arity: Arity,
    pub slot: Slot<'a>,
    pub reads: bool,
    /// The flag takes every value up to the next flag.
    pub repeats: bool,
    pub is_abbreviated: bool,
}

impl<'a> Flag<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let listed = text.strip_prefix('!');
        let (aliases, arity, slot) = match split_at_byte(listed.unwrap_or(text), b'=') {
            None => (listed.unwrap_or(text), Arity::Nothing, ""),
            Some((aliases, rest)) => match rest.split_at_checked(1) {
                Some(("=", slot)) => (aliases, Arity::Two, slot),
                Some(("?", slot)) => (aliases, Arity::Attached, slot),
                _ => (aliases, Arity::One, rest),
            },
        };
        let repeated = slot.strip_suffix("...");
        Some(Self {
            aliases,
            arity,
            slot: Slot::parse(repeated.unwrap_or(slot))?,
            repeats: repeated.is_some(),
            reads: listed.is_none(),
            is_abbreviated: false,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    pub slot: Slot<'a>,
    pub repeats: bool,
    /// Skipped when a flag has supplied its role.
    pub yields_to_flag: bool,
}

impl<'a> Operand<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (repeated, yielding) = (text.strip_suffix("..."), text.strip_suffix('?'));
        let slot = Slot::parse(repeated.or(yielding).unwrap_or(text))?;
        Some(Self { slot, repeats: repeated.is_some(), yields_to_flag: yielding.is_some() })
    }
}

/// Splits an entry's `operands` into the roles before and after ` -- `. The second is empty without that separator.
pub fn split_operands(operands: &str) -> (&str, &str) {
    // Most entries have no dash, and preparing a substring search costs more than this scan.
    let searched = Some(operands).filter(|operands| operands.bytes().any(|byte| byte == b'-'));
    searched.and_then(|operands| operands.split_once(" -- ")).unwrap_or((operands, ""))
}

/// The input that one alternative of a condition tests.
#[derive(Clone, Copy, Debug)]
pub enum ConditionSubject<'a> {
    Flag(&'a str),
    /// A flag that precedes the first operand.
    LeadingFlag(&'a str),
    /// The operand at this zero-based index.
    Operand(usize),
    AnyOperand,
    Variable(&'a str),
}

/// How a condition compares a value with its pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `=`
    Exact,
    /// `~=`
    IgnoreCase,
    /// `,=`: any comma-separated item of the value, ignoring case.
    ListItem,
    /// `%=`: the value is a glob and the pattern is a name that it selects, ignoring case.
    Glob,
}

#[derive(Clone, Copy, Debug)]
pub struct Pattern<'a> {
    pub comparison: Comparison,
    pub text: &'a str,
}

/// The alternatives of a condition's term: each subject, and the pattern that it must match.
/// In `$1=a|b`, the bare `b` is another pattern for the subject before it.
pub fn parse_term(term: &str) -> impl Iterator<Item = (ConditionSubject<'_>, Option<Pattern<'_>>)> {
    let mut previous_test = None;
    split_ascii(term, b'|').map(move |text| {
        let (subject, pattern) = match previous_test {
            Some((subject, comparison)) if !text.starts_with(['-', '$', '^']) => {
                (subject, Some(Pattern { comparison, text }))
            }
            _ => parse_test(text),
        };
        previous_test = pattern.map(|pattern| (subject, pattern.comparison));
        (subject, pattern)
    })
}

fn parse_test(test: &str) -> (ConditionSubject<'_>, Option<Pattern<'_>>) {
    let (name, pattern) = split_at_byte(test, b'=').map_or((test, None), |(name, text)| {
        let operators = [('~', Comparison::IgnoreCase), (',', Comparison::ListItem), ('%', Comparison::Glob)];
        let (name, comparison) = operators
            .into_iter()
            .find_map(|(operator, comparison)| Some((name.strip_suffix(operator)?, comparison)))
            .unwrap_or((name, Comparison::Exact));
        (name, Some(Pattern { comparison, text }))
    });
    let subject = match name.strip_prefix('$') {
        None => name.strip_prefix('^').map_or(ConditionSubject::Flag(name), ConditionSubject::LeadingFlag),
        Some("*") => ConditionSubject::AnyOperand,
        Some(name) => match name.parse::<usize>() {
            Ok(position) => ConditionSubject::Operand(position.saturating_sub(1)),
            Err(_) => ConditionSubject::Variable(name),
        },
    };
    (subject, pattern)
}

/// Parses one `NAME=parameter` pair of an entry's `variables`.
pub fn parse_variable(text: &str) -> Option<(&str, TargetParameter)> {
    let (name, parameter) = split_at_byte(text, b'=')?;
    Some((name, TargetParameter::from_name(parameter)?))
}
