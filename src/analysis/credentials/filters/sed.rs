//! sed scripts of the commands `s`, `p`, `d` and `q`, without blocks.

use regex::Regex;

use super::{compile_regex, split_delimited};
use crate::catalog::ParsedCommand;
use crate::util::limits::MAX_SETTINGS_FILE_BYTES;

enum Address {
    Line(usize),
    LastLine,
    Pattern(Regex),
}

enum Operation {
    Print,
    Delete,
    Quit,
    Substitute { regex: Regex, replacement: String, is_global: bool, prints: bool },
}

struct Command {
    first: Option<Address>,
    last: Option<Address>,
    is_negated: bool,
    operation: Operation,
    /// An earlier line has matched `first`, and none since has matched `last`.
    is_in_range: bool,
}

struct Parser<'s> {
    rest: &'s str,
    is_basic: bool,
    /// The line numbers of the input are known.
    is_numbered: bool,
}

pub fn apply_sed(script: &str, command: &ParsedCommand, input: &str, is_numbered: bool) -> Option<String> {
    if ["-f", "-z", "--debug"].iter().any(|flag| command.has_flag(flag)) {
        return None;
    }
    let mut commands =
        Parser { rest: script, is_basic: !command.has_flag("-E"), is_numbered }.parse_commands()?;
    let (mut output, line_count) = (String::new(), input.lines().count());
    for (index, line) in input.lines().enumerate() {
        let (mut line, mut is_printed, mut quits) = (line.to_owned(), !command.has_flag("-n"), false);
        for command in &mut commands {
            if !command.select_line(&line, index + 1, line_count) {
                continue;
            }
            match &command.operation {
                Operation::Print => output.extend([line.as_str(), "\n"]),
                Operation::Delete => is_printed = false,
                Operation::Quit => quits = true,
                Operation::Substitute { regex, replacement, is_global, prints } if regex.is_match(&line) => {
                    // Each reference in the replacement can repeat the line, and a global one is inserted many times.
                    let growth =
                        if *is_global { replacement.len() } else { 1 + replacement.matches('$').count() };
                    if line.len().saturating_mul(growth) > MAX_SETTINGS_FILE_BYTES {
                        return None;
                    }
                    line = regex.replacen(&line, usize::from(!is_global), replacement).into_owned();
                    output.extend(prints.then_some([line.as_str(), "\n"]).into_iter().flatten());
                }
                Operation::Substitute { .. } => {}
            }
            if output.len() > MAX_SETTINGS_FILE_BYTES {
                return None;
            }
            if matches!(command.operation, Operation::Delete | Operation::Quit) {
                break;
            }
        }
        output.extend(is_printed.then_some([line.as_str(), "\n"]).into_iter().flatten());
        if quits {
            break;
        }
    }
    Some(output)
}

impl Command {
    /// Returns whether the command applies to `line`, and updates its range.
    fn select_line(&mut self, line: &str, number: usize, line_count: usize) -> bool {
        let matches = |address: &Address| match address {
            Address::Line(expected) => number == *expected,
            Address::LastLine => number == line_count,
            Address::Pattern(regex) => regex.is_match(line),
        };
        let is_selected = self.is_in_range || self.first.as_ref().is_none_or(matches);
        self.is_in_range = is_selected
            && match &self.last {
                None => false,
                Some(Address::Line(last)) => number < *last,
                Some(last) => !(self.is_in_range && matches(last)),
            };
        is_selected != self.is_negated
    }
}

/// The `parse_*` methods return `None` for syntax that is not modelled.
impl Parser<'_> {
    fn eat(&mut self, character: char) -> bool {
        self.rest.trim_start_matches(' ').strip_prefix(character).map(|rest| self.rest = rest).is_some()
    }

    fn take_delimited(&mut self, delimiter: char) -> Option<String> {
        let (content, rest) = split_delimited(self.rest, delimiter)?;
        self.rest = rest;
        Some(content)
    }

    fn take_while(&mut self, accepts: fn(char) -> bool) -> String {
        let rest = self.rest.trim_start_matches(accepts);
        std::mem::replace(&mut self.rest, rest).strip_suffix(rest).unwrap_or_default().to_owned()
    }

    fn parse_commands(mut self) -> Option<Vec<Command>> {
        let mut commands = Vec::new();
        loop {
            self.take_while(|character| character.is_whitespace() || character == ';');
            if self.rest.is_empty() {
                return Some(commands);
            }
            let first = self.parse_address()?;
            let last = if self.eat(',') { Some(self.parse_address()??) } else { None };
            let is_negated = self.eat('!');
            let operation = match "pdqs".chars().find(|name| self.eat(*name))? {
                'p' => Operation::Print,
                'd' => Operation::Delete,
                'q' => self.is_numbered.then_some(Operation::Quit)?,
                _ => self.parse_substitution()?,
            };
            commands.push(Command { first, last, is_negated, operation, is_in_range: false });
        }
    }

    fn parse_address(&mut self) -> Option<Option<Address>> {
        if self.eat('/') {
            let pattern = self.take_delimited('/').filter(|pattern| !pattern.is_empty())?;
            let ignores_case = self.eat('I');
            return Some(Some(Address::Pattern(compile_regex(&pattern, self.is_basic, ignores_case)?)));
        }
        let address =
            match self.take_while(|character| character.is_ascii_digit() || character == '$').as_str() {
                "" => return Some(None),
                "$" => Address::LastLine,
                number => Address::Line(number.parse().ok().filter(|number| *number > 0)?),
            };
        self.is_numbered.then_some(Some(address))
    }

    fn parse_substitution(&mut self) -> Option<Operation> {
        let delimiter = self.rest.chars().next()?;
        self.eat(delimiter);
        let pattern = self.take_delimited(delimiter).filter(|pattern| !pattern.is_empty())?;
        let replacement = convert_replacement(&self.take_delimited(delimiter)?);
        let flags = self.take_while(|flag| "gpiI".contains(flag));
        let regex = compile_regex(&pattern, self.is_basic, flags.contains(['i', 'I']))?;
        let is_complete =
            self.rest.trim_start_matches(' ').chars().next().is_none_or(|next| ";\n".contains(next));
        let (is_global, prints) = (flags.contains('g'), flags.contains('p'));
        is_complete.then_some(Operation::Substitute { regex, replacement, is_global, prints })
    }
}

/// Converts sed's `replacement` to the syntax of the regex crate.
fn convert_replacement(replacement: &str) -> String {
    let (mut converted, mut characters) = (String::new(), replacement.chars());
    while let Some(first) = characters.next() {
        match (first, (first == '\\').then(|| characters.next()).flatten()) {
            ('&', _) => converted.push_str("${0}"),
            ('$', _) | (_, Some('$')) => converted.push_str("$$"),
            (_, Some(digit @ '0'..='9')) => converted.extend(['$', '{', digit, '}']),
            (_, Some('n')) => converted.push('\n'),
            (character, escaped) => converted.push(escaped.unwrap_or(character)),
        }
    }
    converted
}
