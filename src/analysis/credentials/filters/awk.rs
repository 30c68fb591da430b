//! awk programs of one rule, whose action only prints.

use super::{compile_regex, join_lines, split_delimited, split_top_level};
use crate::catalog::ParsedCommand;
use crate::model::action::Invocation;

/// One input line.
struct Record<'t> {
    line: &'t str,
    fields: Vec<&'t str>,
    /// `None` if the order of the lines is unknown.
    number: Option<usize>,
}

type Condition = Box<dyn Fn(&Record) -> Option<bool>>;

pub fn apply_awk(
    program: &str,
    command: &ParsedCommand,
    invocation: &Invocation,
    input: &str,
    is_numbered: bool,
) -> Option<String> {
    if command.has_flag("-f")
        || invocation.argv.iter().any(|word| word.text.contains("FS=") || word.text.contains("RS="))
    {
        return None;
    }
    let (conditions, action) = parse_conditions(program.trim())?;
    let expression = match action.trim() {
        "" => "$0",
        action => parse_print(action.strip_prefix('{')?.strip_suffix('}')?)?,
    };
    // The matcher reads `-F=` as an empty value.
    let separator = match command.get_flag_values("-F").next_back().map(|separator| separator.text.as_str()) {
        None | Some(" ") => None,
        Some("") => compile_regex("=", false, false),
        Some(separator) if separator.len() == 1 => compile_regex(&regex::escape(separator), false, false),
        Some(separator) => Some(compile_regex(separator, false, false)?),
    };
    let mut output = Vec::new();
    for (index, line) in input.lines().enumerate() {
        let fields = separator
            .as_ref()
            .map_or_else(|| line.split_whitespace().collect(), |separator| separator.split(line).collect());
        let record = Record { line, fields, number: is_numbered.then_some(index + 1) };
        // A condition that cannot be evaluated may hold.
        if conditions.iter().all(|condition| condition(&record) != Some(false)) {
            output.push(eval_expression(expression, &record)?);
        }
    }
    Some(join_lines(output.iter()))
}

/// Parses the conditions that are joined by `&&` at the start of `program`, and returns the text after them.
fn parse_conditions(mut program: &str) -> Option<(Vec<Condition>, &str)> {
    let mut conditions = Vec::new();
    while !program.is_empty() && !program.starts_with('{') {
        let (condition, rest) = parse_condition(program)?;
        conditions.push(condition);
        program = match rest.trim_start().strip_prefix("&&") {
            Some(next) => next.trim_start(),
            None => return Some((conditions, rest)),
        };
    }
    Some((conditions, program))
}

fn parse_condition(text: &str) -> Option<(Condition, &str)> {
    let (operand, rest) =
        text.split_at_checked(text.find(|c| " !~=<>/&{".contains(c)).unwrap_or(text.len()))?;
    let rest = rest.trim_start();
    let (operator, rest) =
        rest.split_at_checked(rest.find(|c| !"!~=<>".contains(c)).unwrap_or(rest.len()))?;
    let (operand, operator, rest) = (operand.to_owned(), operator.to_owned(), rest.trim_start());
    let is_negated = operator.starts_with('!');
    if let Some(pattern) = rest.strip_prefix('/').filter(|_| matches!(&*operator, "" | "!" | "~" | "!~")) {
        let (pattern, rest) = split_delimited(pattern, '/')?;
        let regex = compile_regex(&pattern, false, false)?;
        let matches = move |record: &Record| {
            let text =
                if operand.is_empty() { record.line } else { get_field(operand.strip_prefix('$')?, record)? };
            Some(regex.is_match(text) != is_negated)
        };
        return Some((Box::new(matches), rest));
    }
    if let Some(literal) = rest.strip_prefix('"').filter(|_| matches!(&*operator, "==" | "!=")) {
        let (expected, rest) = split_delimited(literal, '"')?;
        let equals = move |record: &Record| {
            Some((get_field(operand.strip_prefix('$')?, record)? == expected) != is_negated)
        };
        return Some((Box::new(equals), rest));
    }
    let (digits, rest) =
        rest.split_at_checked(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()))?;
    let bound = digits.parse::<usize>().ok();
    let is_variable = matches!(&*operand, "NR" | "FNR" | "NF");
    let compares = move |record: &Record| {
        let value = if operand == "NF" { record.fields.len() } else { record.number? };
        Some(match value.cmp(&bound?) {
            std::cmp::Ordering::Less => operator.contains(['<', '!']),
            std::cmp::Ordering::Equal => operator.contains('=') && !is_negated,
            std::cmp::Ordering::Greater => operator.contains(['>', '!']),
        })
    };
    is_variable.then(|| (Box::new(compares) as Condition, rest))
}

/// Returns the arguments of the one `print` or `printf` in `action`.
fn parse_print(action: &str) -> Option<&str> {
    let mut statements = split_top_level(action, &[';', '\n']);
    statements.retain(|statement| !matches!(*statement, "" | "exit" | "next"));
    let [statement] = statements[..] else { return None };
    let arguments = statement.strip_prefix("printf").or(statement.strip_prefix("print"))?.trim();
    Some(if arguments.is_empty() { "$0" } else { arguments })
}

/// `selector` is what follows a `$`.
fn get_field<'t>(selector: &str, record: &Record<'t>) -> Option<&'t str> {
    let number = if selector == "NF" { record.fields.len() } else { selector.parse().ok()? };
    Some(number.checked_sub(1).map_or(record.line, |index| record.fields.get(index).unwrap_or(&"")))
}

/// Returns the string literals and the fields in `expression`. `length` hides its argument, and `substr` shortens it.
fn eval_expression(mut expression: &str, record: &Record) -> Option<String> {
    let mut text = String::new();
    while let Some(first) = expression.chars().next() {
        let rest = expression.get(first.len_utf8()..)?;
        expression = if first == '"' {
            let (literal, rest) = split_delimited(rest, '"')?;
            text.push_str(&literal);
            rest
        } else if first == '$' {
            let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
            let field = get_field(rest.strip_suffix(after)?, record)?;
            // A field that is only tested, as in `$2 == "" ? "empty" : "set"`, is not printed.
            let is_tested =
                ["==", "!=", "?", "~"].iter().any(|operator| after.trim_start().starts_with(operator));
            text.push_str(if is_tested { "" } else { field });
            after
        } else if let Some(call) = expression.strip_prefix("length(") {
            call.split_once(')')?.1
        } else if let Some(call) = expression.strip_prefix("substr($") {
            let (arguments, rest) = call.split_once(')')?;
            let mut arguments = arguments.split(',').map(str::trim);
            let field = get_field(arguments.next()?, record)?;
            let skipped_count = arguments.next()?.parse::<usize>().ok()?.saturating_sub(1);
            let count = arguments.next().map_or(Some(usize::MAX), |count| count.parse().ok())?;
            text.extend(field.chars().skip(skipped_count).take(count));
            rest
        } else {
            text.extend((first == ',').then_some(' '));
            rest
        };
        if text.len() > crate::util::limits::MAX_ENV_FILE_BYTES {
            return None;
        }
    }
    Some(text)
}
