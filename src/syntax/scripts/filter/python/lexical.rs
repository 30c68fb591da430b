//! Checks the kind of every node, and that CPython splits the source into the same tokens as tree-sitter.

use crate::model::value::has_placeholder;
use crate::syntax::scripts::filter::require;
use crate::syntax::scripts::filter::tokens::{TokenCursor, is_ascii_word};
use crate::syntax::scripts::tree::Node;
use crate::util::lists::python_filter;

pub fn check_tokens(root: Node, source: &str) -> Option<()> {
    let mut cursor = TokenCursor::new(source);
    check_node(root, &mut cursor)?;
    cursor.skip_blanks_until(source.len())
}

fn check_node(node: Node, cursor: &mut TokenCursor) -> Option<()> {
    let kind = node.kind();
    if !node.is_named() {
        require(kind != "async")?;
        return cursor.consume_token(node);
    }
    match kind {
        "identifier" | "integer" | "float" => require(is_ascii_word(node.text()))?,
        "true" | "false" | "none" | "ellipsis" | "line_continuation" => {}
        "comment" => require(!may_declare_encoding(node.text()))?,
        "string" => check_string(node, cursor)?,
        _ => {
            require(python_filter::NODE_KINDS.matches(kind))?;
            cursor.enter_node()?;
            node.children().try_for_each(|child| check_node(child, cursor))?;
            cursor.leave_node();
            return Some(());
        }
    }
    cursor.consume_token(node)
}

/// Under a declaration such as `# coding: utf-7`, the rest of the source means something else.
fn may_declare_encoding(comment: &str) -> bool {
    let declares_other = |rest: &str| {
        let value = rest.strip_prefix([':', '=']);
        value
            .is_some_and(|value| !matches!(value.split_whitespace().next(), Some("utf-8" | "utf8" | "UTF-8")))
    };
    has_placeholder(comment) || comment.split("coding").skip(1).any(declares_other)
}

/// Returns the prefix of a string literal in lower case, and its quote.
pub fn parse_string_start(string: Node<'_>) -> Option<(String, &str)> {
    let start = string.children().next()?.text();
    let (prefix, quote) = start.split_at_checked(start.find(['\'', '"'])?)?;
    Some((prefix.to_ascii_lowercase(), quote))
}

/// Scans the literal by CPython's rules, which must find the same replacement fields and the same end.
///
/// Before Python 3.12, a field that contains the literal's own quote is a syntax error, so nothing runs.
fn check_string(string: Node, cursor: &TokenCursor) -> Option<()> {
    let source = cursor.source;
    let (prefix, quote) = parse_string_start(string)?;
    require(matches!(prefix.as_str(), "" | "r" | "u" | "b" | "br" | "rb" | "f" | "fr" | "rf"))?;
    let mut offset = string.span().start + prefix.len();
    let is_triple_quoted =
        ["'''", "\"\"\""].iter().any(|triple| source.get(offset..offset + 3) == Some(triple));
    require(quote.len() == if is_triple_quoted { 3 } else { 1 })?;
    offset += quote.len();
    let is_formatted = prefix.contains('f');
    let mut fields = string.children().filter(|child| child.kind() == "interpolation");
    loop {
        let rest = source.as_bytes().get(offset..)?;
        offset += match rest {
            _ if rest.starts_with(quote.as_bytes()) => break,
            [b'\\', b'{' | b'}' | b'N', ..] if is_formatted => return None,
            [b'\\', _, ..] => 2,
            [b'{', b'{', ..] | [b'}', b'}', ..] if is_formatted => 2,
            [b'{', ..] if is_formatted => {
                let field = fields.next().filter(|field| field.span().start == offset)?;
                check_replacement_field(field, cursor)?;
                field.text().len()
            }
            [b'\n', ..] if !is_triple_quoted => return None,
            _ => 1,
        };
    }
    require(offset + quote.len() == string.span().end && fields.next().is_none())
}

fn check_replacement_field(field: Node, outer_cursor: &TokenCursor) -> Option<()> {
    // For CPython, the `:` of `{x:="{y}"}` starts a format specifier, in which `{y}` is code.
    require(!field.text().contains('\n') && !field.text().contains(":="))?;
    let mut cursor = outer_cursor.with_offset(field.span().start);
    cursor.enter_node()?;
    for child in field.children() {
        match child.kind() {
            "type_conversion" => cursor.consume_token(child)?,
            "format_specifier" => {
                check_format_specifier(child, &cursor)?;
                cursor.consume_token(child)?;
            }
            _ => check_node(child, &mut cursor)?,
        }
    }
    require(cursor.offset == field.span().end)
}

fn check_format_specifier(specifier: Node, cursor: &TokenCursor) -> Option<()> {
    let is_plain = |start: usize, end: usize| {
        require(!cursor.source.get(start..end)?.contains(['{', '}', '\\', '\'', '"']))
    };
    let mut offset = specifier.span().start;
    for field in specifier.children().filter(|child| child.is_named()) {
        require(field.kind() == "format_expression")?;
        is_plain(offset, field.span().start)?;
        check_replacement_field(field, cursor)?;
        offset = field.span().end;
    }
    is_plain(offset, specifier.span().end)
}
