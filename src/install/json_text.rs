//! Edits JSON by splicing its text, so that removing an appended value restores the original bytes. The `cst`
//! editor of jsonc-parser cannot do that: it expands a one-line object on insertion.

use anyhow::{Context, Result};
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::{Range, Ranged};
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, parse_to_ast};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

pub struct JsonDocument<'a> {
    text: &'a str,
    pub root: Node<'a>,
    tokens: Vec<TokenAndRange<'a>>,
}

impl<'a> JsonDocument<'a> {
    /// Parses as strictly as the agents do, since a registration in a file that they reject has no effect.
    pub fn parse(text: &'a str, allow_comments: bool) -> Result<Self> {
        let options = ParseOptions {
            allow_comments,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let collect = CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
        let parsed = parse_to_ast(text, &collect, &options)?;
        let root = parsed
            .value
            .filter(|root| root.as_object().is_some())
            .context("the top-level value is not a JSON object")?;
        Ok(Self { text, root, tokens: parsed.tokens.unwrap_or_default() })
    }

    /// Returns the text with `value` appended to `parent`, in the file's indentation and line endings.
    pub fn append(&self, parent: &Node, key: Option<&str>, value: &Value) -> Result<String> {
        let last = list_children(parent).last().map(|(range, _)| *range);
        let end = self.slice_before(parent.end() - 1).trim_end().len();
        let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        let is_single_line =
            |node: &Node| !list_children(node).is_empty() && !self.slice(node.range()).contains('\n');
        let child = if is_single_line(parent) || is_single_line(&self.root) {
            format!(" {key}{value}")
        } else {
            let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
            let indent_unit =
                list_children(&self.root).first().map_or("  ", |(range, _)| self.get_indent_at(range.start));
            let outer = [newline, self.get_indent_at(parent.start())].concat();
            let child = format!("\n{key}{}", format_pretty(value, indent_unit)?)
                .replace('\n', &[&outer, indent_unit].concat());
            if self.slice(parent.range()).contains('\n') { child } else { child + &outer }
        };
        let comma = last.map(|last| (Range::new(last.end, last.end), ","));
        Ok(self.splice(comma.into_iter().chain([(Range::new(end, end), child.as_str())])))
    }

    /// Returns the text without the child of `parent` at the range `child`, and without its separating comma.
    pub fn remove(&self, parent: &Node, child: Range) -> String {
        let (before, rest) =
            self.tokens.split_at(self.tokens.partition_point(|token| token.start() < child.start));
        let is_code =
            |token: &&TokenAndRange| !matches!(token.token, Token::CommentLine(_) | Token::CommentBlock(_));
        let next = rest.iter().filter(is_code).find(|token| token.start() >= child.end);
        let comma =
            before.iter().rfind(is_code).into_iter().chain(next).find(|token| token.token == Token::Comma);
        let mut removed_range = Range::new(self.slice_before(child.start).trim_end().len(), child.end);
        let tail = self.slice(Range::new(child.end, parent.end() - 1));
        let follows_comment = before.last().is_some_and(|token| matches!(token.token, Token::CommentLine(_)));
        if follows_comment && !tail.trim_start_matches(',').starts_with(['\r', '\n']) {
            // Keep the line break, or the following text would become part of the line comment.
            removed_range.start = child.start;
        } else if removed_range.start == parent.start() + 1 && tail.trim().is_empty() {
            removed_range.end += tail.len();
        }
        let mut removed_ranges: Vec<_> =
            comma.map(Ranged::range).into_iter().chain([removed_range]).collect();
        removed_ranges.sort_by_key(|range| range.start);
        self.splice(removed_ranges.into_iter().map(|range| (range, "")))
    }

    fn splice<'b>(&self, edits: impl Iterator<Item = (Range, &'b str)>) -> String {
        let (mut text, mut position) = (String::new(), 0);
        for (range, replacement) in edits {
            text.extend([self.slice(Range::new(position, range.start)), replacement]);
            position = range.end;
        }
        text + self.slice(Range::new(position, self.text.len()))
    }

    fn get_indent_at(&self, position: usize) -> &'a str {
        let line = self.slice_before(position).rsplit('\n').next().unwrap_or_default();
        line.strip_suffix(line.trim_start()).unwrap_or_default()
    }

    fn slice_before(&self, position: usize) -> &'a str {
        self.slice(Range::new(0, position))
    }

    fn slice(&self, range: Range) -> &'a str {
        self.text.get(range.start..range.end).unwrap_or_default()
    }
}

/// Whether `text` has only characters that the parser skips: whitespace and a byte order mark.
pub fn is_blank(text: &str) -> bool {
    let options = ParseOptions { allow_comments: false, ..ParseOptions::default() };
    parse_to_ast(text, &CollectOptions::default(), &options).is_ok_and(|parsed| parsed.value.is_none())
}

/// Returns each child's range (including its key) and value.
pub fn list_children<'a, 'b>(node: &'b Node<'a>) -> Vec<(Range, &'b Node<'a>)> {
    match node {
        Node::Object(object) => {
            object.properties.iter().map(|member| (member.range(), &member.value)).collect()
        }
        Node::Array(array) => array.elements.iter().map(|element| (element.range(), element)).collect(),
        _ => Vec::new(),
    }
}

/// For a duplicate key, returns the last value.
pub fn get_member<'a, 'b>(node: &'b Node<'a>, key: &str) -> Option<&'b Node<'a>> {
    node.as_object()?
        .properties
        .iter()
        .rfind(|member| member.name.as_str() == key)
        .map(|member| &member.value)
}

fn format_pretty(value: &Value, indent: &str) -> Result<String> {
    let mut bytes = Vec::new();
    value.serialize(&mut Serializer::with_formatter(
        &mut bytes,
        PrettyFormatter::with_indent(indent.as_bytes()),
    ))?;
    Ok(String::from_utf8(bytes)?)
}
