//! Lowers programs in general-purpose languages to one [`ast`], which the analysis evaluates.
//!
//! A node that a language's lowering does not know keeps its children, so the calls inside it are still seen.

pub mod ast;
mod javascript;
mod perl;
mod php;
mod python;
mod ruby;

use std::collections::BTreeMap;

use ast::Expression;

use super::tree::{Grammar, Node, SyntaxTree, TreeCache};
use crate::syntax::bash::decode_escapes;
use crate::util::limits::Limit;

/// Parses `source`. The parts around a syntax error are kept.
pub fn parse_program(grammar: Grammar, source: &str, trees: &TreeCache) -> Result<Expression, Limit> {
    let mut tree = trees.parse(grammar, source)?;
    // Node, Bun and Deno also accept TypeScript where a file name does not tell the language.
    if grammar == Grammar::JavaScript && tree.has_error() {
        tree = SyntaxTree::parse(Grammar::TypeScript, source)
            .ok()
            .filter(|tree| !tree.has_error())
            .unwrap_or(tree);
    }
    let root = tree.root();
    Ok(match grammar {
        Grammar::Python => python::Python::default().lower(root),
        Grammar::JavaScript | Grammar::TypeScript => javascript::JavaScript.lower(root),
        Grammar::Ruby => ruby::Ruby::new(root).lower(root),
        Grammar::Php | Grammar::PhpCode => php::Php::default().lower(root),
        Grammar::Perl => perl::Perl::new(root).lower(root),
    })
}

/// Converts the nodes of one grammar.
trait Lowering {
    fn lower(&mut self, node: Node) -> Expression;

    /// Lowers the child in `field`, or returns `Unknown` if there is none.
    fn lower_field(&mut self, node: Node, field: &str) -> Expression {
        self.lower_optional_field(node, field).unwrap_or_default()
    }

    fn lower_optional_field(&mut self, node: Node, field: &str) -> Option<Expression> {
        node.get_field(field).map(|child| self.lower(child))
    }

    fn lower_children(&mut self, node: Node) -> Vec<Expression> {
        node.named_children().map(|child| self.lower(child)).collect()
    }

    fn lower_first_child(&mut self, node: Node) -> Expression {
        node.named_children().next().map_or(Expression::Null, |child| self.lower(child))
    }

    fn lower_block(&mut self, node: Node) -> Expression {
        match <[Expression; 1]>::try_from(self.lower_children(node)) {
            Ok([only]) => only,
            Err(children) => Expression::Block(children),
        }
    }

    fn lower_opaque(&mut self, node: Node) -> Expression {
        Expression::from_opaque(self.lower_children(node))
    }

    /// Lowers a node with the fields `left`, `operator` and `right`.
    fn lower_binary(&mut self, node: Node) -> Expression {
        self.lower_field(node, "left")
            .combine_by_symbol(get_field_text(node, "operator"), self.lower_field(node, "right"))
    }
}

fn get_field_text<'t>(node: Node<'t>, field: &str) -> &'t str {
    node.get_field(field).map_or("", Node::text)
}

/// Yields the named children of `node` in `field`.
fn get_fields<'t>(node: Node<'t>, field: &str) -> impl Iterator<Item = Node<'t>> {
    let children = node.children_with_fields();
    children.filter(move |(name, child)| *name == Some(field) && child.is_named()).map(|(_, child)| child)
}

/// Yields the named children of the child in `field`.
fn get_field_children<'t>(node: Node<'t>, field: &str) -> impl Iterator<Item = Node<'t>> + use<'t> {
    node.get_field(field).into_iter().flat_map(Node::named_children)
}

fn find_child<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    node.children().find(|child| child.kind() == kind)
}

/// Lowers a string whose literal text is between its children. `convert_gap` gives the value of that text.
fn lower_with_gaps(lowering: &mut impl Lowering, node: Node, convert_gap: fn(&str) -> String) -> Expression {
    let (mut parts, mut offset, start) = (Vec::new(), 0, node.span().start);
    let create_gap =
        |gap: Option<&str>| gap.filter(|gap| !gap.is_empty()).map(|gap| Expression::Text(convert_gap(gap)));
    for child in node.named_children() {
        parts.extend(create_gap(node.text().get(offset..child.span().start.saturating_sub(start))));
        parts.push(lowering.lower(child));
        offset = child.span().end.saturating_sub(start);
    }
    parts.extend(create_gap(node.text().get(offset..)));
    Expression::from_template(parts)
}

/// Returns the body of each heredoc by the offset of its opening token, since the two are apart in the tree.
fn find_heredocs<'t>(root: Node<'t>, opening_kinds: &[&str], body_kind: &str) -> BTreeMap<usize, Node<'t>> {
    let (mut offsets, mut bodies) = (Vec::new(), Vec::new());
    let mut pending = Vec::from_iter(root.text().contains("<<").then_some(root));
    while let Some(node) = pending.pop() {
        offsets.extend(opening_kinds.contains(&node.kind()).then_some(node.span().start));
        bodies.extend((node.kind() == body_kind).then_some(node));
        pending.extend(node.children());
    }
    offsets.sort_unstable();
    bodies.sort_by_key(|body| body.span().start);
    offsets.into_iter().zip(bodies).collect()
}

/// Decodes one escape `sequence`, including its backslash, as JavaScript does. The other languages differ in rare ones.
pub(super) fn decode_escape(sequence: &str) -> String {
    let escaped = sequence.get(1..).unwrap_or_default();
    match escaped.chars().next() {
        Some('u' | 'x') => {
            let digits = escaped.get(1..).unwrap_or_default().trim_matches(['{', '}']);
            let character = u32::from_str_radix(digits, 16).ok().and_then(char::from_u32);
            character.unwrap_or(char::REPLACEMENT_CHARACTER).into()
        }
        Some('b' | 'f' | 'n' | 'r' | 't' | 'v' | '0'..='7') => decode_escapes(sequence),
        Some('\n' | '\r' | '\u{2028}' | '\u{2029}') => String::new(),
        _ => escaped.to_owned(),
    }
}
