//! Validates entries when they are compiled, so that the matcher never encounters an invalid entry.

use super::entry::EntryDefinition;
use super::grammar::{self, Flag, Operand};
use super::schema::Role;

pub fn validate_entry(entry: &EntryDefinition, is_rule_id: &dyn Fn(&str) -> bool) -> Result<(), String> {
    for text in entry.flags.split_ascii_whitespace().chain(entry.shared_flags.split_ascii_whitespace()) {
        let flag = Flag::parse(text).ok_or_else(|| format!("`{text}` is not a flag with a known role"))?;
        if entry.any_arguments && !flag.reads {
            return Err(format!("`{text}` is not a read, so `any_arguments` cannot be true"));
        }
    }
    for operands in entry
        .overrides
        .iter()
        .filter_map(|entry_override| entry_override.operands.as_ref())
        .chain([&entry.operands])
        .flat_map(|operands| <[&str; 2]>::from(grammar::split_operands(operands)))
    {
        let parsed = operands.split_ascii_whitespace().map(|text| {
            Operand::parse(text).ok_or_else(|| format!("`{text}` is not an operand with a known role"))
        });
        if parsed.collect::<Result<Vec<_>, _>>()?.iter().filter(|operand| operand.repeats).count() > 1 {
            return Err(format!("more than one role of `{operands}` ends in `...`"));
        }
    }
    if let Some(role) = entry.stdin.iter().find(|role| Role::from_name(role).is_none()) {
        return Err(format!("`{role}` is not a role"));
    }
    let mut variables = entry.variables.iter().flat_map(|pairs| pairs.split_ascii_whitespace());
    if let Some(pair) = variables.find(|pair| grammar::parse_variable(pair).is_none()) {
        return Err(format!(
            "`{pair}` is not NAME=parameter, where parameter is a target parameter such as `host`"
        ));
    }
    let mut rules =
        entry.overrides.iter().filter_map(|entry_override| entry_override.rule.as_ref()).chain([&entry.rule]);
    match rules.find(|rule| !rule.is_empty() && !is_rule_id(rule)) {
        Some(rule) => Err(format!("there is no rule `{rule}`")),
        None => Ok(()),
    }
}
