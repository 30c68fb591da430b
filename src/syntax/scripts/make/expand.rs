//! Expands make's `$(…)` references into shell text.

use crate::syntax::scripts::effect::create_unknown_text;
use crate::syntax::scripts::recipes::Variables;
use crate::syntax::scripts::scanner::Scanner;
use crate::util::text::is_variable_name;

pub const BUILT_IN_VARIABLES: [(&str, &str); 5] =
    [("MAKE", "make"), ("RM", "rm -f"), ("CC", "cc"), ("CXX", "g++"), ("CURDIR", "$${PWD}")];

pub fn is_built_in(name: &str) -> bool {
    BUILT_IN_VARIABLES.iter().any(|(built_in, _)| *built_in == name)
}

pub fn expand_text(variables: &mut Variables, text: &str) -> String {
    variables.expand_within_limits(text, |variables, text| {
        let mut scanner = Scanner { rest: text };
        let mut expanded = String::from(scanner.take_while(|character| character != '$'));
        while scanner.eat("$") {
            match scanner.take_character() {
                Some('$') | None => expanded.push('$'),
                Some(opening @ ('(' | '{')) => {
                    let closing = if opening == '(' { ')' } else { '}' };
                    let inner =
                        scanner.take(find_outside_brackets(scanner.rest, &[closing]).unwrap_or(usize::MAX));
                    scanner.take_character();
                    expanded += &expand_reference(variables, inner);
                }
                Some(name) => expanded += &expand_reference(variables, &name.to_string()),
            }
            expanded += scanner.take_while(|character| character != '$');
        }
        expanded
    })
}

fn expand_reference(variables: &mut Variables, inner: &str) -> String {
    match inner.split_once([' ', '\t']) {
        Some(("shell", command)) => return format!("$({})", expand_text(variables, command)),
        Some(("strip" | "wildcard" | "abspath" | "realpath", text)) => {
            return expand_text(variables, text.trim());
        }
        Some(("info" | "warning", _)) => return String::new(),
        Some(("call", arguments)) => return expand_call(variables, arguments),
        Some(_) => return create_unknown_text(),
        None => {}
    }
    let name = expand_text(variables, inner);
    // `$@` and `$(1)` hold text of the rule or the call, and `$(MAKE)` names a program.
    let is_data = is_variable_name(&name) && !is_built_in(&name);
    match variables.expand_variable(&name, is_data.then(|| format!("$({name})")), expand_text) {
        Some(value) => value,
        // A variable that the Makefile does not set comes from the environment.
        None if is_variable_name(&name) => format!("${{{name}}}"),
        None => create_unknown_text(),
    }
}

fn expand_call(variables: &mut Variables, mut rest: &str) -> String {
    let mut arguments = Vec::new();
    while let Some((argument, following)) = split_outside_brackets(rest, &[',']) {
        arguments.push(expand_text(variables, argument));
        rest = following;
    }
    arguments.push(expand_text(variables, rest));
    for (position, argument) in arguments.iter().enumerate() {
        variables.values.insert(position.to_string(), argument.replace('$', "$$"));
    }
    let body = arguments.first().and_then(|name| variables.get(name.trim()));
    body.map_or_else(create_unknown_text, |body| expand_text(variables, &body))
}

fn find_outside_brackets(text: &str, characters: &[char]) -> Option<usize> {
    let mut depth = 0_usize;
    text.find(|character| {
        let is_found = depth == 0 && characters.contains(&character);
        match character {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_found
    })
}

pub fn split_outside_brackets<'a>(text: &'a str, separators: &[char]) -> Option<(&'a str, &'a str)> {
    let position = find_outside_brackets(text, separators)?;
    Some((text.get(..position)?, text.get(position + 1..)?))
}
