//! Checks the kind of every node, and that V8 finds the same tokens and statements as tree-sitter.

use crate::model::value::has_placeholder;
use crate::syntax::scripts::filter::require;
use crate::syntax::scripts::filter::tokens::{TokenCursor, is_ascii_word};
use crate::syntax::scripts::tree::Node;
use crate::util::lists::javascript_filter;

pub fn check_tokens(root: Node, source: &str) -> Option<()> {
    let cursor = TokenCursor::new(source);
    let mut checker = TokenChecker { cursor, previous_token: "", has_less_than: false };
    checker.check_node(root)?;
    checker.cursor.skip_blanks_until(source.len())
}

struct TokenChecker<'t> {
    cursor: TokenCursor<'t>,
    /// The kind of the last token other than a comment.
    previous_token: &'t str,
    has_less_than: bool,
}

impl<'t> TokenChecker<'t> {
    fn check_node(&mut self, node: Node<'t>) -> Option<()> {
        let kind = node.kind();
        match kind {
            _ if !node.is_named() => return self.check_punctuation(node),
            "comment" if has_placeholder(node.text()) => return None,
            "comment" => return self.cursor.consume_token(node),
            "string" | "template_string" => return self.check_string(node),
            // No operand can end with these tokens, so the slash cannot be a division.
            "regex" => require(
                matches!(
                    self.previous_token,
                    "(" | "," | "=" | ":" | "[" | "!" | "&&" | "||" | "??" | "?" | "=>" | "${" | "return"
                ) && node.text().get(1..)?.starts_with(|first| !matches!(first, '*' | '/')),
            )?,
            _ if javascript_filter::WORD_KINDS.matches(kind) => require(is_ascii_word(node.text()))?,
            _ => {
                require(javascript_filter::NODE_KINDS.matches(kind))?;
                return self.check_children(node);
            }
        }
        self.consume_token(node)
    }

    fn consume_token(&mut self, token: Node<'t>) -> Option<()> {
        self.previous_token = token.kind();
        self.cursor.consume_token(token)
    }

    fn check_children(&mut self, node: Node<'t>) -> Option<()> {
        let is_statement_list =
            matches!(node.kind(), "program" | "statement_block" | "switch_case" | "switch_default");
        let mut previous_kind = "";
        self.cursor.enter_node()?;
        for child in node.children().filter(|child| !child.text().is_empty()) {
            // V8 inserts no semicolon before a statement that can continue the previous one.
            let can_continue =
                child.kind() != "comment" && child.text().starts_with(['(', '[', '`', '+', '-', '/']);
            if is_statement_list && can_continue && previous_kind != "case" {
                let ends_with_block =
                    self.previous_token == "}" && javascript_filter::BLOCK_KINDS.matches(previous_kind);
                require(ends_with_block || matches!(self.previous_token, "" | ";" | "{" | ":"))?;
            }
            self.check_node(child)?;
            if child.kind() != "comment" {
                previous_kind = child.kind();
            }
        }
        self.cursor.leave_node();
        Some(())
    }

    fn check_punctuation(&mut self, token: Node<'t>) -> Option<()> {
        self.consume_token(token)?;
        let rest = self.cursor.get_rest();
        match token.kind() {
            // `<!--` and `-->` start comments.
            "<" | "<<" => {
                self.has_less_than = true;
                require(!rest.starts_with("!--"))
            }
            "--" => require(!rest.starts_with('>')),
            // Node may strip TypeScript's types, which turns `a<b>(c)` into a call.
            ">" | ">>" | ">>>" => {
                require(!self.has_less_than || !rest.trim_start().starts_with(['(', '`', '/']))
            }
            "using" => None,
            _ => Some(()),
        }
    }

    /// Requires the parts of the literal to be contiguous, and no fragment to contain a delimiter.
    fn check_string(&mut self, string: Node<'t>) -> Option<()> {
        self.cursor.skip_blanks_until(string.span().start)?;
        let quote = string.text().chars().next()?;
        for part in string.children() {
            require(part.span().start == self.cursor.offset)?;
            match part.kind() {
                "template_substitution" => {
                    self.check_children(part)?;
                    continue;
                }
                "string_fragment" => require(
                    !part.text().contains([quote, '\\']) && (quote != '`' || !part.text().contains("${")),
                )?,
                "escape_sequence" => {}
                _ => require(!part.is_named())?,
            }
            self.consume_token(part)?;
        }
        Some(())
    }
}
