//! Parses `.env` files in the syntax that the common loaders share.

use crate::model::value::Placeholder;
use crate::util::limits::MAX_TEXT_BYTES;
use crate::util::text::is_variable_name;

/// Returns the assignments in order. `${NAME}` expands to an earlier value of `NAME`, else to its default,
/// else to a placeholder.
pub fn parse(text: &str) -> Vec<(String, String)> {
    let mut parser = DotenvParser {
        pairs: Vec::new(),
        has_references: text.contains('$'),
        last_indices: Default::default(),
        remaining_bytes: MAX_TEXT_BYTES,
    };
    let mut rest = text;
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        rest = match line
            .split_once('=')
            .and_then(|(name, _)| parse_variable_name(name))
            .zip(rest.split_once('='))
        {
            Some((name, (_, after))) => parser.parse_assignment(name, after.trim_start_matches([' ', '\t'])),
            None => next,
        };
    }
    parser.pairs
}

/// Whether a shell that sources `text` only assigns variables: each line is blank, a comment or `[export] NAME=value`,
/// and no value has syntax other than quotes and plain references to variables.
pub fn has_only_assignments(text: &str) -> bool {
    text.split('\n').map(|line| line.trim_matches([' ', '\t'])).all(|line| {
        let assignment = line.strip_prefix("export ").unwrap_or(line).split_once('=');
        line.is_empty()
            || line.starts_with('#')
            || assignment.is_some_and(|(name, value)| is_variable_name(name) && is_plain_value(value))
    })
}

fn is_plain_value(text: &str) -> bool {
    let has_only_references = |value: &str| {
        value.split('$').skip(1).all(|after| match after.strip_prefix('{') {
            Some(braced) => braced.split_once('}').is_some_and(|(name, _)| is_variable_name(name)),
            None => after.starts_with(is_name_character),
        })
    };
    let rest = if let Some((_, rest)) = split_quoted(text, '\'') {
        rest
    } else if let Some((value, rest)) = split_quoted(text, '"') {
        if value.contains(['`', '\\']) || !has_only_references(value) {
            return false;
        }
        rest
    } else {
        let rest = text.trim_start_matches(|character| {
            is_name_character(character) || "@%+=:,./-?*#!^${}[]".contains(character)
        });
        if !has_only_references(text.strip_suffix(rest).unwrap_or(text)) {
            return false;
        }
        rest
    };
    rest.is_empty() || (rest.starts_with([' ', '\t']) && rest.trim_start().starts_with('#'))
}

fn parse_variable_name(text: &str) -> Option<&str> {
    let text = text.trim();
    let name = text
        .strip_prefix("export")
        .filter(|rest| rest.starts_with([' ', '\t']))
        .map_or(text, str::trim_start);
    (!name.is_empty() && name.chars().all(|character| is_name_character(character) || character == '.'))
        .then_some(name)
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

struct DotenvParser<'a> {
    pairs: Vec<(String, String)>,
    /// Whether the text contains a `$`. Without one, `last_indices` is never read.
    has_references: bool,
    /// The index in `pairs` of the last assignment to each name, if the text has references.
    last_indices: std::collections::BTreeMap<&'a str, usize>,
    /// The number of bytes that references may still copy. Without a limit, each line could double the size
    /// of a value.
    remaining_bytes: usize,
}

impl<'a> DotenvParser<'a> {
    /// Assigns the value at the start of `text` to `name`, and returns the text after the value's last line.
    fn parse_assignment(&mut self, name: &'a str, text: &'a str) -> &'a str {
        let (value, rest) = if let Some((value, rest)) = split_quoted(text, '\'') {
            (value.to_owned(), rest)
        } else if let Some((value, rest)) = split_quoted(text, '"') {
            (self.expand_references(&value.replace("\\\"", "\"")), rest)
        } else {
            let line = text.split('\n').next().unwrap_or(text);
            let comment_start =
                line.as_bytes().array_windows().position(|pair| matches!(pair, [b' ' | b'\t', b'#']));
            let value = comment_start.and_then(|end| line.get(..end)).unwrap_or(line).trim();
            (self.expand_references(if value.starts_with('#') { "" } else { value }), text)
        };
        if self.has_references {
            self.last_indices.insert(name, self.pairs.len());
        }
        self.pairs.push((name.to_owned(), value));
        rest.split_once('\n').map_or("", |(_, next)| next)
    }

    fn expand_references(&mut self, text: &str) -> String {
        let mut parts = text.split('$');
        let mut value = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let split_bare_name = || {
                part.split_at_checked(
                    part.find(|character| !is_name_character(character)).unwrap_or(part.len()),
                )
            };
            let (reference, rest) = part
                .strip_prefix('{')
                .and_then(|braced| braced.split_once('}'))
                .or_else(split_bare_name)
                .unwrap_or_default();
            if value.ends_with('\\') {
                value.pop();
                value.extend(["$", part]);
            } else if part.starts_with('(') {
                value.push(Placeholder::AnyText.sentinel());
                value.push_str(part.split_once(')').map_or("", |(_, rest)| rest));
            } else if reference.is_empty() {
                value.extend(["$", part]);
            } else {
                value.extend([&self.resolve_reference(reference), rest]);
            }
        }
        value
    }

    fn resolve_reference(&mut self, reference: &str) -> String {
        let (name, default) =
            reference.split_once('-').map_or((reference, None), |(name, text)| (name, Some(text)));
        let assignment =
            self.last_indices.get(name.trim_end_matches(':')).and_then(|&index| self.pairs.get(index));
        match assignment.map(|(_, value)| value.as_str()).or(default) {
            Some(value) if value.len() <= self.remaining_bytes => {
                self.remaining_bytes -= value.len();
                value.to_owned()
            }
            Some(_) => Placeholder::AnyText.sentinel().into(),
            None => Placeholder::Unset.sentinel().into(),
        }
    }
}

/// Returns the text between the quotes, which may span lines, and the text after the closing quote.
fn split_quoted(text: &str, quote: char) -> Option<(&str, &str)> {
    let mut is_escaped = false;
    text.strip_prefix(quote)?.split_once(|character| {
        let is_closing = character == quote && !is_escaped;
        is_escaped = quote == '"' && character == '\\' && !is_escaped;
        is_closing
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_quotes_comments_and_references() {
        let text = "# A=0\r\nexport HOST = db # main\r\nKEY='a\nB=$1'\nURL=\"pg://${HOST}:${PORT:-5}/$HOST\" # x\nE=\nP=a#b\\$c";
        let expected =
            [("HOST", "db"), ("KEY", "a\nB=$1"), ("URL", "pg://db:5/db"), ("E", ""), ("P", "a#b$c")];
        assert_eq!(parse(text), expected.map(|(name, value)| (name.to_owned(), value.to_owned())));
    }

    #[test]
    fn exponential_expansion_is_bounded() {
        let text = format!("A=xx\n{}", "A=$A$A\n".repeat(200));
        assert!(parse(&text).iter().map(|(_, value)| value.len()).sum::<usize>() < 2 * MAX_TEXT_BYTES);
    }
}
