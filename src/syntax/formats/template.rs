//! Substitutes variables in a template, as `envsubst` and Compose do.

use crate::util::limits::{MAX_DEPTH, MAX_TEXT_BYTES};
use crate::util::text::is_variable_name;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TemplateSyntax {
    /// Only `$NAME` and `${NAME}`.
    Envsubst,
    /// Also `$$`, and the operators `-`, `+` and `?`, each with an optional `:`.
    Compose,
}

/// Returns the value of a variable, or `None` if it is unset.
pub type VariableLookup<'v> = &'v dyn Fn(&str) -> Option<String>;

/// An unset variable expands to nothing. Once the output is `MAX_TEXT_BYTES` longer than `template`, references are
/// copied unexpanded.
pub fn substitute_variables(template: &str, syntax: TemplateSyntax, get_value: VariableLookup) -> String {
    substitute_at_depth(template, syntax, get_value, 0)
}

fn substitute_at_depth(
    template: &str,
    syntax: TemplateSyntax,
    get_value: VariableLookup,
    depth: usize,
) -> String {
    let (mut output, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('$') {
        if depth > MAX_DEPTH || output.len() > template.len() + MAX_TEXT_BYTES {
            break;
        }
        output.push_str(before);
        let is_braced = after.starts_with('{');
        let (name, tail) = split_name(after.strip_prefix('{').unwrap_or(after));
        rest = if syntax == TemplateSyntax::Compose && after.starts_with('$') {
            output.push('$');
            after.get(1..).unwrap_or_default()
        } else if is_variable_name(name) && (!is_braced || tail.starts_with('}')) {
            output.extend(get_value(name));
            tail.get(usize::from(is_braced)..).unwrap_or_default()
        } else if syntax == TemplateSyntax::Compose && is_variable_name(name) {
            let (operation, tail) = split_at_closing_brace(tail);
            let rejects_empty = operation.starts_with(':');
            let value = get_value(name).filter(|value| !rejects_empty || !value.is_empty());
            match (operation.trim_start_matches(':').split_at_checked(1), value) {
                (Some(("-", operand)), None) | (Some(("+", operand)), Some(_)) => {
                    output.push_str(&substitute_at_depth(operand, syntax, get_value, depth + 1));
                }
                (_, value) => output.extend(value),
            }
            tail
        } else {
            output.push('$');
            after
        };
    }
    output + rest
}

fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    text.split_at_checked(end.unwrap_or(text.len())).unwrap_or_default()
}

/// Splits `text` at the first `}` that closes no `{` of `text`.
fn split_at_closing_brace(text: &str) -> (&str, &str) {
    let mut open_count = 1_usize;
    let is_closing = |character| {
        open_count = open_count + usize::from(character == '{') - usize::from(character == '}');
        open_count == 0
    };
    text.split_once(is_closing).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_value(name: &str) -> Option<String> {
        [("A", "a"), ("EMPTY", "")].into_iter().find(|(key, _)| *key == name).map(|(_, value)| value.into())
    }

    #[test]
    fn envsubst_expands_only_plain_references() {
        let output =
            substitute_variables("$A ${A}b $B| ${A:-x} $1 $$A ${", TemplateSyntax::Envsubst, &get_value);
        assert_eq!(output, "a ab | ${A:-x} $1 $a ${");
    }

    #[test]
    fn compose_applies_operators_and_escapes() {
        let template = "$$A ${B:-${A}c} ${EMPTY-x}|${EMPTY:-x} ${A:+y}${B+z} ${A:?unset} ${B:-é";
        assert_eq!(substitute_variables(template, TemplateSyntax::Compose, &get_value), "$A ac |x y a é");
    }
}
