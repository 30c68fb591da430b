//! Lowers Ruby. Reading an attribute is a call, and `Class.new(…)` is a call of the class.

use std::collections::BTreeMap;

use super::ast::{BACKTICK, BLOCK, CONSTRUCTOR, Expression, Item, Jump, Parameter, Pattern, RECEIVER};
use super::{Lowering, find_heredocs, get_field_children, get_field_text, get_fields};
use crate::syntax::scripts::tree::Node;

pub struct Ruby<'t> {
    heredocs: BTreeMap<usize, Node<'t>>,
    /// A block assigns to the variables of the code around it.
    is_in_block: bool,
}

impl Lowering for Ruby<'_> {
    fn lower(&mut self, node: Node) -> Expression {
        match node.kind() {
            "identifier" if matches!(node.text(), "exit" | "abort" | "raise") => {
                Expression::Jump(Jump::Exit, Box::default())
            }
            "identifier" | "constant" | "global_variable" => Expression::from_name(node.text()),
            "instance_variable" | "class_variable" => {
                Expression::from_name(RECEIVER).get_attribute(node.text())
            }
            "self" => Expression::from_name(RECEIVER),
            "nil" => Expression::Null,
            "true" | "false" => Expression::Boolean(node.kind() == "true"),
            "integer" => Expression::from_number(node.text()),
            "simple_symbol" | "hash_key_symbol" => Expression::from_text(node.text().trim_start_matches(':')),
            "string_content" | "heredoc_content" => Expression::Text(node.text().replace("\\'", "'")),
            "escape_sequence" => Expression::Text(super::decode_escape(node.text())),
            "heredoc_end" => Expression::from_text(""),
            "string" | "bare_string" | "chained_string" | "delimited_symbol" => {
                Expression::from_template(self.lower_children(node))
            }
            "heredoc_beginning" => {
                let body = self.heredocs.remove(&node.span().start);
                body.map(|body| Expression::Template(self.lower_children(body))).unwrap_or_default()
            }
            "subshell" => {
                let command = Expression::Template(self.lower_children(node));
                Expression::from_name(BACKTICK).call(vec![Item::Positional(command)], node.span())
            }
            "scope_resolution" => match self.lower_optional_field(node, "scope") {
                Some(scope) => scope.get_attribute(get_field_text(node, "name")),
                None => self.lower_field(node, "name"),
            },
            "element_reference" if get_field_text(node, "object") == "Dir" => {
                let pattern =
                    node.named_children().nth(1).map(|pattern| Item::Positional(self.lower(pattern)));
                Expression::from_name("Dir")
                    .get_attribute("glob")
                    .call(pattern.into_iter().collect(), node.span())
            }
            "element_reference" => {
                let key = node.named_children().nth(1).map(|key| self.lower(key));
                self.lower_field(node, "object").get_subscript(key.unwrap_or_default())
            }
            "array" | "string_array" | "hash" | "right_assignment_list" => {
                Expression::Collection(self.lower_items(node))
            }
            "call" => self.lower_call(node),
            "yield" => {
                let arguments = node.named_children().flat_map(|list| self.lower_items(list)).collect();
                Expression::from_name(BLOCK).call(arguments, node.span())
            }
            "binary"
                if get_field_text(node, "operator") == "<<"
                    && node.get_field("left").is_some_and(|left| left.kind() == "identifier") =>
            {
                let target = self.lower_target(node.get_field("left"));
                self.lower_field(node, "right").assign_by_symbol("<<=", target)
            }
            "binary" => self.lower_binary(node),
            "unary" if matches!(get_field_text(node, "operator"), "!" | "not") => {
                self.lower_field(node, "operand").negate()
            }
            "assignment" | "operator_assignment" => {
                let target = self.lower_target(node.get_field("left"));
                self.lower_field(node, "right").assign_by_symbol(get_field_text(node, "operator"), target)
            }
            "block" | "do_block" | "lambda" => self.lower_function(node, true),
            "method" | "singleton_method" => {
                let name = get_field_text(node, "name");
                let name = if name == "initialize" { CONSTRUCTOR } else { name };
                self.lower_function(node, false).assign_to(Pattern::Local(name.into()))
            }
            "class" | "module" => {
                // Without a superclass, the definition extends any earlier one of the same name.
                let base =
                    node.get_field("superclass").or(node.get_field("name")).map(|base| self.lower(base));
                let class = Expression::Class {
                    base: base.unwrap_or_default().into(),
                    body: self.lower_field(node, "body").into(),
                };
                class.assign_to(self.lower_target(node.get_field("name")))
            }
            "program"
            | "then"
            | "else"
            | "do"
            | "ensure"
            | "block_body"
            | "parenthesized_statements"
            | "interpolation"
            | "superclass"
            | "in"
            | "pattern"
            | "argument_list" => self.lower_block(node),
            _ => self.lower_control_flow(node),
        }
    }
}

impl<'t> Ruby<'t> {
    pub fn new(root: Node<'t>) -> Self {
        Self { heredocs: find_heredocs(root, &["heredoc_beginning"], "heredoc_body"), is_in_block: false }
    }

    fn lower_control_flow(&mut self, node: Node) -> Expression {
        match node.kind() {
            "if" | "elsif" | "unless" | "conditional" | "if_modifier" | "unless_modifier" => {
                let condition = self.lower_field(node, "condition");
                let condition =
                    if node.kind().starts_with("unless") { condition.negate() } else { condition };
                let body =
                    node.get_field("consequence").or(node.get_field("body")).map(|body| self.lower(body));
                Expression::from_ternary(
                    condition,
                    body.unwrap_or_default(),
                    self.lower_field(node, "alternative"),
                )
            }
            "case" => {
                let subject = self.lower_field(node, "value");
                let lower_case = |case: Node| match case.kind() {
                    "when" => {
                        let values = get_fields(case, "pattern").map(|pattern| self.lower(pattern)).collect();
                        Some((values, Some(self.lower_field(case, "body"))))
                    }
                    "else" => Some((Vec::new(), Some(self.lower(case)))),
                    _ => None,
                };
                Expression::from_switch(subject, node.named_children().filter_map(lower_case))
            }
            "for" => {
                let target = self.lower_target(node.get_field("pattern"));
                Expression::from_loop(target, self.lower_field(node, "value"), self.lower_field(node, "body"))
            }
            "while" | "until" | "while_modifier" | "until_modifier" => {
                Expression::from_while(self.lower_children(node))
            }
            "begin" | "body_statement" => {
                let (handlers, body): (Vec<Node>, Vec<Node>) =
                    node.named_children().partition(|child| matches!(child.kind(), "rescue" | "ensure"));
                let body =
                    Expression::Block(body.into_iter().map(|statement| self.lower(statement)).collect());
                if handlers.is_empty() {
                    return body;
                }
                Expression::from_try(
                    body,
                    handlers.into_iter().map(|handler| self.lower(handler).into_optional()),
                )
            }
            "rescue_modifier" => Expression::from_try(
                self.lower_field(node, "body"),
                [self.lower_field(node, "handler").into_optional()],
            ),
            "return" => Expression::Jump(Jump::Return, self.lower_first_child(node).into()),
            "break" | "next" => Expression::Jump(Jump::EndIteration, Box::default()),
            _ => self.lower_opaque(node),
        }
    }

    fn lower_call(&mut self, node: Node) -> Expression {
        let mut arguments =
            node.get_field("arguments").map(|list| self.lower_items(list)).unwrap_or_default();
        let block = self.lower_optional_field(node, "block");
        arguments.extend(block.map(|block| Item::Keyed(Expression::from_text(BLOCK), block)));
        let callee = match (self.lower_optional_field(node, "receiver"), get_field_text(node, "method")) {
            (Some(receiver), "new" | "call" | "") => receiver,
            (Some(receiver), name) => receiver.get_attribute(name),
            (None, name @ ("require" | "require_relative" | "load"))
                if let Some(Item::Positional(path)) = arguments.pop() =>
            {
                let prefix = Expression::from_text(if name == "require_relative" { "./" } else { "" });
                return Expression::Import(Expression::Template(vec![prefix, path]).into());
            }
            (None, "new") => Expression::from_name(RECEIVER),
            (None, name) => Expression::from_name(name),
        };
        callee.call(arguments, node.span())
    }

    fn lower_items(&mut self, node: Node) -> Vec<Item> {
        let lower_item = |item: Node| match item.kind() {
            "pair" => {
                let value = self.lower_optional_field(item, "value");
                Item::Keyed(
                    self.lower_field(item, "key"),
                    value.unwrap_or_else(|| Expression::from_name(get_field_text(item, "key"))),
                )
            }
            "block_argument" => Item::Keyed(Expression::from_text(BLOCK), self.lower_first_child(item)),
            "splat_argument" | "hash_splat_argument" => Item::Spread(self.lower_first_child(item)),
            _ => Item::Positional(self.lower(item)),
        };
        node.named_children().map(lower_item).collect()
    }

    fn lower_target(&mut self, node: Option<Node>) -> Pattern {
        let Some(node) = node else { return Pattern::Ignore };
        match node.kind() {
            "left_assignment_list" | "destructured_left_assignment" => {
                Pattern::from_sequence(node.named_children().map(|target| self.lower_target(Some(target))))
            }
            "call" => self
                .lower_field(node, "receiver")
                .get_attribute(get_field_text(node, "method"))
                .into_pattern(Pattern::Local),
            "global_variable" => Pattern::Nonlocal(node.text().into()),
            "identifier" if self.is_in_block => Pattern::Nonlocal(node.text().into()),
            _ => self.lower(node).into_pattern(Pattern::Local),
        }
    }

    fn lower_function(&mut self, node: Node, is_block: bool) -> Expression {
        let was_in_block = std::mem::replace(&mut self.is_in_block, is_block);
        let (mut parameters, mut statements) = (Vec::new(), Vec::new());
        for parameter in get_field_children(node, "parameters") {
            let target = Pattern::Local(parameter.get_field("name").unwrap_or(parameter).text().into());
            match parameter.kind() {
                "splat_parameter" => parameters.push(Parameter::Rest(target)),
                "hash_splat_parameter" => parameters.push(Parameter::Keywords(target)),
                "block_parameter" => statements.push(Expression::from_name(BLOCK).assign_to(target)),
                _ => parameters.push(Parameter::Single(
                    target.with_default(self.lower_optional_field(parameter, "value")),
                )),
            }
        }
        // The body of `-> { … }` is a block of its own.
        let outer = node.get_field("body").filter(|_| node.kind() == "lambda").unwrap_or(node);
        statements.push(self.lower_field(outer, "body"));
        self.is_in_block = was_in_block;
        Expression::from_function(parameters, Expression::Block(statements))
    }
}
