//! Decides whether a `entry_override` condition holds.

use super::grammar::{self, Comparison, ConditionSubject, Pattern};
use super::parsed_command::ParsedCommand;
use crate::model::value::SymbolicString;
use crate::util::wildcard;

/// The state other than the arguments that a condition can test.
pub trait ConditionContext {
    fn get_variable(&self, name: &str) -> Option<SymbolicString>;
    /// Whether the value is the output of a command whose text matches `pattern`.
    fn is_output_of(&self, value: &SymbolicString, pattern: &str) -> bool;
}

/// Ordered so that "and" is the minimum and "or" the maximum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tristate {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Tristate {
    fn from(is_true: bool) -> Self {
        if is_true { Self::Yes } else { Self::No }
    }
}

pub fn eval_condition(
    condition: &str,
    command: &ParsedCommand<'_>,
    context: &dyn ConditionContext,
) -> Tristate {
    let eval_term = |term: &str| {
        let alternatives = grammar::parse_term(term.trim_start_matches('!'));
        let result =
            alternatives.map(|(subject, pattern)| eval_test(subject, pattern, command, context)).max();
        match (result.unwrap_or(Tristate::No), term.starts_with('!')) {
            (Tristate::Yes, true) => Tristate::No,
            (Tristate::No, true) => Tristate::Yes,
            (result, _) => result,
        }
    };
    let mut all = Tristate::Yes;
    for term in condition.split_ascii_whitespace() {
        all = all.min(eval_term(term));
        if all == Tristate::No {
            break;
        }
    }
    all
}

fn eval_test(
    subject: ConditionSubject<'_>,
    pattern: Option<Pattern<'_>>,
    command: &ParsedCommand<'_>,
    context: &dyn ConditionContext,
) -> Tristate {
    let eval_value = |value: &SymbolicString| match pattern {
        None => Tristate::Yes,
        Some(pattern) => {
            match pattern.text.strip_prefix('@').filter(|_| matches!(subject, ConditionSubject::AnyOperand)) {
                Some(producer) if context.is_output_of(value, producer) => Tristate::Yes,
                Some(_) => Tristate::No,
                None => compare_value(pattern, value),
            }
        }
    };
    let result = match subject {
        ConditionSubject::Flag(name) => command.get_flag_values(name).map(eval_value).max(),
        ConditionSubject::LeadingFlag(name) => command.has_before_operands(name).then_some(Tristate::Yes),
        ConditionSubject::Operand(position) => command.operands.get(position).map(eval_value),
        ConditionSubject::AnyOperand => command.operands.iter().map(eval_value).max(),
        ConditionSubject::Variable(name) => context.get_variable(name).as_ref().map(eval_value),
    };
    result.unwrap_or(Tristate::No)
}

/// Whether `condition` requires a switch that its value or a later negation may have turned off.
pub fn requires_uncertain_switch(condition: &str, command: &ParsedCommand<'_>) -> bool {
    let terms = condition.split_ascii_whitespace().filter(|term| !term.starts_with('!'));
    terms
        .flat_map(grammar::parse_term)
        .any(|test| matches!(test, (ConditionSubject::Flag(name) | ConditionSubject::LeadingFlag(name), None) if command.may_be_disabled(name)))
}

fn compare_value(pattern: Pattern<'_>, value: &SymbolicString) -> Tristate {
    let match_lowercase = |text: &str| match_value(pattern.text, &value.with_text(text.to_lowercase()));
    match pattern.comparison {
        Comparison::Exact => match_value(pattern.text, value),
        Comparison::IgnoreCase => match_lowercase(&value.text),
        Comparison::ListItem => value.text.split(',').map(match_lowercase).max().unwrap_or(Tristate::No),
        Comparison::Glob if value.as_literal().is_none() => Tristate::Maybe,
        Comparison::Glob => {
            // `wildcard` has no character classes or escapes, so the glob is replaced by `*` from the first of them.
            let mut glob = value.text.to_lowercase();
            if let Some(index) = glob.find(['[', '\\']) {
                glob.replace_range(index.., "*");
            }
            wildcard::matches(&glob, pattern.text).into()
        }
    }
}

fn match_value(pattern: &str, value: &SymbolicString) -> Tristate {
    let could_match = || {
        let (known, fixed) = (value.get_known_prefix(), pattern.split(['*', '?']).next().unwrap_or_default());
        known.starts_with(fixed) || fixed.starts_with(known)
    };
    if wildcard::matches(pattern, &value.text) {
        Tristate::Yes
    } else if value.could_hold_syntax() && could_match() {
        Tristate::Maybe
    } else {
        Tristate::No
    }
}
