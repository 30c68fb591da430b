//! Lowers Perl. A variable's name keeps its sigil, and a qualified name has dots for `::`.

use std::collections::BTreeMap;

use super::ast::{BACKTICK, Expression, Item, Jump, Loop, Parameter, Pattern};
use super::{Lowering, find_child, find_heredocs, get_field_text, get_fields, lower_with_gaps};
use crate::syntax::scripts::tree::Node;

const TOPIC: &str = "$_";
const SUBROUTINE_ARGUMENTS: &str = "@_";

pub struct Perl<'t> {
    heredocs: BTreeMap<usize, Node<'t>>,
    is_in_subroutine: bool,
}

impl Lowering for Perl<'_> {
    fn lower(&mut self, node: Node) -> Expression {
        match node.kind() {
            "scalar" | "array" | "hash" | "container_variable" => {
                self.lower_variable(node, node.text().get(..1).unwrap_or_default())
            }
            "bareword" => Expression::Name(node.text().replace("::", ".")),
            "autoquoted_bareword" => Expression::from_text(node.text()),
            "undef_expression" => Expression::Null,
            "number" => Expression::from_number(node.text()),
            "escape_sequence" | "escaped_delimiter" => Expression::Text(super::decode_escape(node.text())),
            "heredoc_end" => Expression::from_text(""),
            "string_content" => lower_with_gaps(self, node, str::to_owned),
            "string_literal" | "interpolated_string_literal" => {
                self.lower_optional_field(node, "content").unwrap_or(Expression::from_text(""))
            }
            "heredoc_token" => {
                let body = self.heredocs.remove(&node.span().start);
                body.map(|body| lower_with_gaps(self, body, str::to_owned)).unwrap_or_default()
            }
            "command_string" | "fileglob_expression" => {
                let function = if node.kind() == "command_string" { BACKTICK } else { "glob" };
                Expression::from_name(function)
                    .call(vec![Item::Positional(self.lower_field(node, "content"))], node.span())
            }
            "quoted_word_list" => Expression::from_list(
                get_field_text(node, "content").split_whitespace().map(Expression::from_text),
            ),
            "list_expression" | "anonymous_hash_expression" | "anonymous_array_expression" => {
                Expression::Collection(self.lower_items(node))
            }
            "hash_element_expression" => self.lower_element(node, "hash", "%", "key"),
            "array_element_expression" => self.lower_element(node, "array", "@", "index"),
            "function"
            | "function_call_expression"
            | "ambiguous_function_call_expression"
            | "func0op_call_expression"
            | "func1op_call_expression" => self.lower_function_call(node),
            "method_call_expression" | "coderef_call_expression" => {
                let (invocant, arguments) =
                    (self.lower_first_child(node), self.lower_list(node.get_field("arguments")));
                match get_field_text(node, "method") {
                    "" | "new" => invocant.call(arguments, node.span()),
                    name => invocant.get_attribute(name).call(arguments, node.span()),
                }
            }
            "binary_expression" if get_field_text(node, "operator") == "//" => {
                self.lower_field(node, "left").combine_by_symbol("||", self.lower_field(node, "right"))
            }
            "binary_expression" | "lowprec_logical_expression" | "equality_expression" => {
                self.lower_binary(node)
            }
            "unary_expression" | "logical_not_expression"
                if matches!(get_field_text(node, "operator"), "!" | "not") =>
            {
                self.lower_field(node, "operand").negate()
            }
            "postinc_expression" | "preinc_expression" => {
                Expression::Unknown.assign_to(self.lower_target(node.named_children().next()))
            }
            "assignment_expression" => self.lower_assignment(node),
            "variable_declaration" => {
                let is_scalar = node.get_field("variable").is_none_or(|variable| variable.kind() == "scalar");
                let value = if is_scalar { Expression::Unknown } else { Expression::Collection(Vec::new()) };
                value.assign_to(self.lower_target(Some(node)))
            }
            "anonymous_subroutine_expression" => self.lower_subroutine(node),
            "subroutine_declaration_statement" => {
                self.lower_subroutine(node).assign_to(Pattern::Local(get_field_text(node, "name").into()))
            }
            "use_statement" => self.lower_use(node),
            "require_expression" => match find_child(node, "bareword") {
                Some(module) => import_module(module.text()),
                None => Expression::Import(self.lower_first_child(node).into()),
            },
            "source_file" => {
                let (subroutines, others): (Vec<Node>, Vec<Node>) = node
                    .named_children()
                    .partition(|statement| statement.kind() == "subroutine_declaration_statement");
                Expression::Block(
                    subroutines.into_iter().chain(others).map(|statement| self.lower(statement)).collect(),
                )
            }
            "block"
            | "expression_statement"
            | "parenthesized_expression"
            | "refgen_expression"
            | "do_expression"
            | "else" => self.lower_block(node),
            _ => self.lower_control_flow(node),
        }
    }
}

impl<'t> Perl<'t> {
    pub fn new(root: Node<'t>) -> Self {
        Self {
            heredocs: find_heredocs(root, &["heredoc_token", "command_heredoc_token"], "heredoc_content"),
            is_in_subroutine: false,
        }
    }

    fn lower_control_flow(&mut self, node: Node) -> Expression {
        match node.kind() {
            "conditional_statement" | "elsif" | "postfix_conditional_expression" => {
                let condition = self.lower_field(node, "condition");
                let condition =
                    if find_child(node, "unless").is_some() { condition.negate() } else { condition };
                let body =
                    self.lower_optional_field(node, "block").unwrap_or_else(|| self.lower_first_child(node));
                let alternative = node
                    .named_children()
                    .find(|child| matches!(child.kind(), "elsif" | "else"))
                    .map(|clause| self.lower(clause));
                Expression::from_ternary(condition, body, alternative.unwrap_or_default())
            }
            "conditional_expression" => Expression::from_ternary(
                self.lower_field(node, "condition"),
                self.lower_field(node, "consequent"),
                self.lower_field(node, "alternative"),
            ),
            "for_statement" | "postfix_for_expression" | "map_grep_expression" => {
                let target = Pattern::Local(node.get_field("variable").map_or(TOPIC, Node::text).into());
                let iterable = Expression::Collection(
                    get_fields(node, "list").flat_map(|list| self.lower_list(Some(list))).collect(),
                );
                let body =
                    self.lower_optional_field(node, "block").unwrap_or_else(|| self.lower_first_child(node));
                let (filter, body) = match find_child(node, "grep") {
                    Some(_) => (Some(body), Expression::from_name(TOPIC)),
                    None => (None, body),
                };
                Expression::Loop(Box::new(Loop { target, iterable, filter, body }))
            }
            "loop_statement" | "cstyle_for_statement" | "postfix_loop_expression" => {
                Expression::from_while(self.lower_children(node))
            }
            "eval_expression" => Expression::from_try(self.lower_opaque(node), []),
            "return_expression" => Expression::Jump(Jump::Return, self.lower_first_child(node).into()),
            "loopex_expression" => Expression::Jump(Jump::EndIteration, Box::default()),
            _ => self.lower_opaque(node),
        }
    }

    /// A dereference such as `@$list` has the value of the reference.
    fn lower_variable(&mut self, node: Node, sigil: &str) -> Expression {
        let Some(name) = find_child(node, "varname") else { return self.lower_opaque(node) };
        match name.named_children().next() {
            Some(reference) => self.lower(reference),
            None => Expression::Name(format!("{sigil}{}", name.text().replace("::", "_"))),
        }
    }

    /// `$name{key}` is an element of `%name`, and `$name->{key}` one of `$name`.
    fn lower_element(
        &mut self,
        node: Node,
        container_field: &str,
        sigil: &str,
        key_field: &str,
    ) -> Expression {
        let container = match node.get_field(container_field) {
            Some(variable) => self.lower_variable(variable, sigil),
            None => self.lower_first_child(node),
        };
        container.get_subscript(self.lower_field(node, key_field))
    }

    /// Lowers `node` in list context, in which arrays and nested lists are flattened.
    fn lower_list(&mut self, node: Option<Node>) -> Vec<Item> {
        let Some(node) = node else { return Vec::new() };
        match node.kind() {
            "list_expression" | "parenthesized_expression" => self.lower_items(node),
            "array" | "hash" | "quoted_word_list" | "fileglob_expression" | "map_grep_expression" => {
                vec![Item::Spread(self.lower(node))]
            }
            _ if matches!(get_field_text(node, "function"), "glob" | "split") => {
                vec![Item::Spread(self.lower(node))]
            }
            _ => vec![Item::Positional(self.lower(node))],
        }
    }

    fn lower_items(&mut self, node: Node) -> Vec<Item> {
        let (mut items, mut key) = (Vec::new(), None);
        let mut children = node.children().filter(|child| child.kind() != "comment").peekable();
        while let Some(child) = children.next() {
            match key.take_if(|_| child.is_named()) {
                Some(key) => items.push(Item::Keyed(key, self.lower(child))),
                None if !child.is_named() || child.kind() == "heredoc_content" => {}
                None if children.peek().is_some_and(|next| next.kind() == "=>") => {
                    key = Some(self.lower(child))
                }
                None => items.extend(self.lower_list(Some(child))),
            }
        }
        items
    }

    fn lower_function_call(&mut self, node: Node) -> Expression {
        let mut name = node.get_field("function").unwrap_or(node).text().trim_start_matches('&');
        let is_operator = node.kind() == "func1op_call_expression";
        let list = if is_operator { node.named_children().next() } else { node.get_field("arguments") };
        let mut arguments = self.lower_list(list);
        match (name, arguments.as_mut_slice()) {
            ("__FILE__", _) => return Expression::from_name(name),
            ("shift", []) => {
                let array = if self.is_in_subroutine { SUBROUTINE_ARGUMENTS } else { "@ARGV" };
                arguments.push(Item::Positional(Expression::from_name(array)));
            }
            ("unlink", []) => arguments.push(Item::Positional(Expression::from_name(TOPIC))),
            // These take the array itself.
            ("shift" | "push", [first, ..]) => {
                if let Item::Spread(array) = first {
                    *first = Item::Positional(std::mem::take(array));
                }
            }
            ("open", [_, Item::Positional(Expression::Text(mode)), _, ..]) if mode.contains('|') => {
                name = BACKTICK;
                arguments.drain(..2);
            }
            // The handle is dropped, and the path comes before the mode.
            ("open", [_, ..]) => {
                arguments.remove(0);
                arguments.reverse();
            }
            _ => {}
        }
        Expression::Name(name.replace("::", ".")).call(arguments, node.span())
    }

    fn lower_assignment(&mut self, node: Node) -> Expression {
        let target = self.lower_target(node.get_field("left"));
        let takes_list = match &target {
            Pattern::Local(name) | Pattern::Nonlocal(name) => !name.starts_with('$'),
            target => matches!(target, Pattern::Destructure(_)),
        };
        let value = if takes_list {
            Expression::Collection(self.lower_list(node.get_field("right")))
        } else {
            self.lower_field(node, "right")
        };
        value.assign_by_symbol(&get_field_text(node, "operator").replace("//", "||"), target)
    }

    fn lower_target(&mut self, node: Option<Node>) -> Pattern {
        let Some(node) = node else { return Pattern::Ignore };
        let declare = |variable: Node| Pattern::Local(variable.text().into());
        match (node.kind(), node.get_field("variable")) {
            ("variable_declaration", Some(variable)) => declare(variable),
            ("variable_declaration", None) => {
                Pattern::from_sequence(get_fields(node, "variables").map(declare))
            }
            _ => self.lower(node).into_pattern(Pattern::Nonlocal),
        }
    }

    fn lower_subroutine(&mut self, node: Node) -> Expression {
        let was_in_subroutine = std::mem::replace(&mut self.is_in_subroutine, true);
        let lower_parameter = |parameter: Node| {
            let target = Pattern::Local(parameter.named_children().next().map_or("", Node::text).into());
            match parameter.kind() {
                "slurpy_parameter" => Parameter::Rest(target),
                _ => Parameter::Single(target.with_default(self.lower_optional_field(parameter, "default"))),
            }
        };
        let parameters = match find_child(node, "signature") {
            Some(signature) => signature.named_children().map(lower_parameter).collect(),
            None => vec![Parameter::Rest(Pattern::Local(SUBROUTINE_ARGUMENTS.into()))],
        };
        let body = self.lower_field(node, "body");
        self.is_in_subroutine = was_in_subroutine;
        Expression::from_function(parameters, body)
    }

    fn lower_use(&mut self, node: Node) -> Expression {
        let (module, list) = (get_field_text(node, "module"), node.named_children().nth(1));
        match module {
            "lib" => Expression::from_name(module).call(self.lower_list(list), node.span()),
            "constant" => {
                let items = list.map(|list| self.lower_items(list)).unwrap_or_default();
                Expression::Collection(items).assign_to(Pattern::Wildcard)
            }
            _ => import_module(module),
        }
    }
}

fn import_module(name: &str) -> Expression {
    Expression::Import(Expression::Text(format!("{}.pm", name.replace("::", "/"))).into())
}
