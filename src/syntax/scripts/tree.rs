//! Parses a program with tree-sitter. Size, depth and work are bounded by counts, so callers may recurse over a tree.

use std::cell::Cell;
use std::ops::ControlFlow;

use crate::model::span::Span;
use crate::util::limits::{self, Limit};

/// The parser receives its input in chunks of this size, and each chunk consumes one step.
const CHUNK_BYTES: usize = 1024;
/// The steps that parsing any text may take. tree-sitter reports one step for each 100 operations.
const BASE_PARSER_STEPS: usize = 1000;
/// Parsing may take one more step for each this many bytes. Valid programs need less than a third of that.
const BYTES_PER_PARSER_STEP: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grammar {
    Python,
    JavaScript,
    TypeScript,
    Ruby,
    /// A file, in which code starts at `<?php`.
    Php,
    /// PHP without an opening tag, as `php -r` takes it.
    PhpCode,
    Perl,
}

impl Grammar {
    fn load_language(self) -> tree_sitter::Language {
        match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Ruby => tree_sitter_ruby::LANGUAGE,
            Self::Php => tree_sitter_php::LANGUAGE_PHP,
            Self::PhpCode => tree_sitter_php::LANGUAGE_PHP_ONLY,
            Self::Perl => ts_parser_perl::LANGUAGE,
        }
        .into()
    }
}

/// A syntax tree that is at most [`limits::MAX_SYNTAX_TREE_DEPTH`] levels deep.
pub struct SyntaxTree<'s> {
    tree: tree_sitter::Tree,
    source: &'s str,
}

impl<'s> SyntaxTree<'s> {
    /// Parses `source`. A syntax error is no failure: see [`Self::has_error`].
    pub fn parse(grammar: Grammar, source: &'s str) -> Result<Self, Limit> {
        if source.len() > limits::MAX_TEXT_BYTES {
            return Err(Limit::Text);
        }
        let remaining_steps = Cell::new(BASE_PARSER_STEPS + source.len() / BYTES_PER_PARSER_STEP);
        let consume_step = || {
            remaining_steps.set(remaining_steps.get().saturating_sub(1));
            remaining_steps.get() > 0
        };
        let mut read_chunk = |offset: usize, _| {
            let rest = source.as_bytes().get(offset..).filter(|_| consume_step()).unwrap_or_default();
            rest.get(..CHUNK_BYTES).unwrap_or(rest)
        };
        let mut check_progress = |_: &tree_sitter::ParseState| {
            if consume_step() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let options = tree_sitter::ParseOptions::new().progress_callback(&mut check_progress);
        let mut parser = tree_sitter::Parser::new();
        let tree = parser
            .set_language(&grammar.load_language())
            .ok()
            .and_then(|()| parser.parse_with_options(&mut read_chunk, None, Some(options)))
            .filter(|_| remaining_steps.get() > 0)
            .ok_or(Limit::Expansions)?;
        if is_too_deep(&tree) { Err(Limit::Depth) } else { Ok(Self { tree, source }) }
    }

    pub fn root(&self) -> Node<'_> {
        Node { inner: self.tree.root_node(), source: self.source }
    }

    /// Whether the parser skipped text or inserted a token. Such a tree proves nothing.
    pub fn has_error(&self) -> bool {
        self.tree.root_node().has_error()
    }
}

/// The latest tree that was kept. A program that is no filter is evaluated next, and is not parsed again for that.
#[derive(Default)]
pub struct TreeCache(Option<(Grammar, String, tree_sitter::Tree)>);

impl TreeCache {
    /// Like [`SyntaxTree::parse`], and keeps the tree.
    pub fn parse_and_keep<'s>(&mut self, grammar: Grammar, source: &'s str) -> Result<SyntaxTree<'s>, Limit> {
        let parsed = self.parse(grammar, source)?;
        self.0 = Some((grammar, source.to_owned(), parsed.tree.clone()));
        Ok(parsed)
    }

    pub fn parse<'s>(&self, grammar: Grammar, source: &'s str) -> Result<SyntaxTree<'s>, Limit> {
        match &self.0 {
            Some((kept_grammar, kept_source, tree))
                if (*kept_grammar, &**kept_source) == (grammar, source) =>
            {
                Ok(SyntaxTree { tree: tree.clone(), source })
            }
            _ => SyntaxTree::parse(grammar, source),
        }
    }
}

fn is_too_deep(tree: &tree_sitter::Tree) -> bool {
    let (mut cursor, mut depth) = (tree.walk(), 0);
    loop {
        // A subtree with few nodes cannot reach the limit, so it is skipped.
        if depth + cursor.node().descendant_count() > limits::MAX_SYNTAX_TREE_DEPTH
            && cursor.goto_first_child()
        {
            depth += 1;
            if depth >= limits::MAX_SYNTAX_TREE_DEPTH {
                return true;
            }
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return false;
            }
            depth -= 1;
        }
    }
}

/// A node of a [`SyntaxTree`]. Kinds and field names are those of the grammar's `node-types.json`.
#[derive(Clone, Copy, Debug)]
pub struct Node<'t> {
    inner: tree_sitter::Node<'t>,
    source: &'t str,
}

impl<'t> Node<'t> {
    /// The name of the grammar rule, or the text of a keyword or punctuation.
    pub fn kind(self) -> &'t str {
        self.inner.kind()
    }

    pub fn text(self) -> &'t str {
        self.span().of(self.source)
    }

    pub fn span(self) -> Span {
        Span { start: self.inner.start_byte(), end: self.inner.end_byte() }
    }

    /// False for keywords and punctuation.
    pub fn is_named(self) -> bool {
        self.inner.is_named()
    }

    /// Returns the first child in the field `name`.
    pub fn get_field(self, name: &str) -> Option<Self> {
        self.inner.child_by_field_name(name).map(|inner| Self { inner, ..self })
    }

    /// Yields every child with the name of its field, including keywords, punctuation and comments.
    pub fn children_with_fields(self) -> impl Iterator<Item = (Option<&'t str>, Self)> {
        self.map_children(move |cursor| (cursor.field_name(), Self { inner: cursor.node(), ..self }))
    }

    fn map_children<T>(self, convert: impl Fn(&tree_sitter::TreeCursor<'t>) -> T) -> impl Iterator<Item = T> {
        let (mut cursor, mut is_first) = (self.inner.walk(), true);
        std::iter::from_fn(move || {
            let has_child = if std::mem::take(&mut is_first) {
                cursor.goto_first_child()
            } else {
                cursor.goto_next_sibling()
            };
            has_child.then(|| convert(&cursor))
        })
    }

    /// Yields every child, including keywords, punctuation and comments.
    pub fn children(self) -> impl Iterator<Item = Self> {
        self.map_children(move |cursor| Self { inner: cursor.node(), ..self })
    }

    /// Yields the children other than keywords, punctuation and comments.
    pub fn named_children(self) -> impl Iterator<Item = Self> {
        self.children()
            .filter(|child| child.is_named() && (!child.inner.is_extra() || child.inner.is_error()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_have_kinds_fields_and_text() {
        let tree = SyntaxTree::parse(Grammar::JavaScript, "/* é */ run(1, 'b')").unwrap();
        let call = tree.root().named_children().flat_map(Node::named_children).next().unwrap();
        assert_eq!((call.kind(), call.span().start), ("call_expression", 9));
        let arguments = call.get_field("arguments").unwrap().named_children().map(Node::text);
        assert_eq!(Vec::from_iter(arguments), ["1", "'b'"]);
        assert!(!tree.has_error());
    }

    #[test]
    fn a_syntax_error_is_reported() {
        assert!(SyntaxTree::parse(Grammar::Python, "def (").unwrap().has_error());
        assert!(SyntaxTree::parse(Grammar::JavaScript, "let a: number").unwrap().has_error());
        assert!(!SyntaxTree::parse(Grammar::TypeScript, "let a: number").unwrap().has_error());
    }

    #[test]
    fn a_character_may_cross_a_chunk_boundary() {
        let source = format!("x{} = 1", "é".repeat(CHUNK_BYTES));
        assert!(!SyntaxTree::parse(Grammar::Python, &source).unwrap().has_error());
    }

    #[test]
    fn dense_programs_are_within_the_step_limit() {
        for grammar in [Grammar::Python, Grammar::JavaScript, Grammar::TypeScript] {
            assert!(SyntaxTree::parse(grammar, &"a=[b,(c)];".repeat(5000)).is_ok());
        }
    }

    #[test]
    fn depth_and_size_are_limited() {
        let nest = |depth: usize| format!("{}1{}", "(".repeat(depth), ")".repeat(depth));
        assert!(SyntaxTree::parse(Grammar::Python, &nest(limits::MAX_SYNTAX_TREE_DEPTH - 10)).is_ok());
        for grammar in [Grammar::Python, Grammar::JavaScript] {
            assert_eq!(SyntaxTree::parse(grammar, &nest(100_000)).err(), Some(Limit::Depth));
        }
        let oversized = " ".repeat(limits::MAX_TEXT_BYTES + 1);
        assert_eq!(SyntaxTree::parse(Grammar::Python, &oversized).err(), Some(Limit::Text));
    }
}
