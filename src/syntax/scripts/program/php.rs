//! Lowers PHP. A variable's name keeps its `$`, and a qualified name has dots for backslashes.

use std::collections::BTreeSet;

use super::ast::{BACKTICK, CONSTRUCTOR, Expression, Item, Jump, Operator, Parameter, Pattern, RECEIVER};
use super::{Lowering, find_child, get_field_children, get_field_text, get_fields, lower_with_gaps};
use crate::syntax::scripts::tree::Node;

#[derive(Default)]
pub struct Php {
    /// The variables that the current function declares `global`.
    global_names: BTreeSet<String>,
}

impl Lowering for Php {
    fn lower(&mut self, node: Node) -> Expression {
        match node.kind() {
            "relative_scope" => Expression::from_name(RECEIVER),
            "variable_name" if node.text() == "$this" => Expression::from_name(RECEIVER),
            "variable_name" | "name" | "qualified_name" => Expression::Name(convert_name(node.text())),
            "null" => Expression::Null,
            "boolean" => Expression::Boolean(node.text().eq_ignore_ascii_case("true")),
            "integer" => Expression::from_number(node.text()),
            "string_content" | "nowdoc_string" => Expression::from_text(node.text()),
            "escape_sequence" => Expression::Text(super::decode_escape(node.text())),
            "string" | "encapsed_string" => Expression::from_template(self.lower_children(node)),
            "heredoc" | "nowdoc" => self.lower_field(node, "value"),
            // The line breaks of a heredoc, and the braces around an expression, are between its parts.
            "heredoc_body" | "nowdoc_body" => lower_with_gaps(self, node, |gap| gap.replace(['{', '}'], "")),
            "shell_command_expression" => {
                let command = Expression::Template(self.lower_children(node));
                Expression::from_name(BACKTICK).call(vec![Item::Positional(command)], node.span())
            }
            "member_access_expression"
            | "nullsafe_member_access_expression"
            | "scoped_property_access_expression" => self.lower_member(node),
            "class_constant_access_expression" => self
                .lower_first_child(node)
                .get_attribute(node.named_children().last().map_or("", Node::text)),
            "subscript_expression" => {
                let key = node.named_children().nth(1).map_or(Expression::Null, |key| self.lower(key));
                self.lower_first_child(node).get_subscript(key)
            }
            "array_creation_expression" => Expression::Collection(self.lower_items(node)),
            "function_call_expression"
            | "member_call_expression"
            | "nullsafe_member_call_expression"
            | "scoped_call_expression"
            | "object_creation_expression" => self.lower_call(node),
            "binary_expression" => self.lower_binary(node),
            "unary_op_expression" if get_field_text(node, "operator") == "!" => {
                self.lower_field(node, "argument").negate()
            }
            "update_expression" => {
                Expression::Unknown.assign_to(self.lower_target(node.get_field("argument")))
            }
            "assignment_expression" | "augmented_assignment_expression" => {
                let target = self.lower_target(node.get_field("left"));
                self.lower_field(node, "right").assign_by_symbol(get_field_text(node, "operator"), target)
            }
            "const_element" | "property_element" => {
                let mut parts = node.named_children();
                let name = parts.next().map_or("", Node::text).trim_start_matches('$');
                parts
                    .next()
                    .map(|value| self.lower(value))
                    .unwrap_or_default()
                    .assign_to(Pattern::Local(name.into()))
            }
            "global_declaration" => {
                self.global_names.extend(node.named_children().map(|name| name.text().to_owned()));
                Expression::Unknown
            }
            "anonymous_function" | "arrow_function" => lower_function(node),
            "function_definition" | "method_declaration" => {
                let name = get_field_text(node, "name");
                lower_function(node)
                    .assign_to(Pattern::Local(if name == "__construct" { CONSTRUCTOR } else { name }.into()))
            }
            "class_declaration" => {
                let base = find_child(node, "base_clause").map(|clause| self.lower_first_child(clause));
                let class = Expression::Class {
                    base: base.unwrap_or_default().into(),
                    body: self.lower_field(node, "body").into(),
                };
                class.assign_to(Pattern::Local(get_field_text(node, "name").into()))
            }
            "namespace_use_declaration" => lower_use(node),
            "require_expression"
            | "require_once_expression"
            | "include_expression"
            | "include_once_expression" => Expression::Import(self.lower_first_child(node).into()),
            "program" | "compound_statement" | "colon_block" => self.lower_statements(node),
            "echo_statement" => {
                let arguments = self.lower_children(node).into_iter().map(Item::Positional).collect();
                Expression::from_name("echo").call(arguments, node.span())
            }
            "cast_expression" => self.lower_field(node, "value"),
            "expression_statement"
            | "parenthesized_expression"
            | "error_suppression_expression"
            | "by_ref" => self.lower_block(node),
            _ => self.lower_control_flow(node),
        }
    }
}

impl Php {
    fn lower_control_flow(&mut self, node: Node) -> Expression {
        match node.kind() {
            "if_statement" => {
                let lower_clause = |clause: Node| {
                    let condition = self.lower_optional_field(clause, "condition");
                    (condition.unwrap_or(Expression::Boolean(true)), self.lower_field(clause, "body"))
                };
                Expression::If(
                    [node].into_iter().chain(get_fields(node, "alternative")).map(lower_clause).collect(),
                )
            }
            "conditional_expression" => {
                let (condition, alternative) =
                    (self.lower_field(node, "condition"), self.lower_field(node, "alternative"));
                match self.lower_optional_field(node, "body") {
                    Some(body) => Expression::from_ternary(condition, body, alternative),
                    None => condition.combine(Operator::Or, alternative),
                }
            }
            "switch_statement" => {
                let subject = self.lower_field(node, "condition");
                let lower_case = |case: Node| {
                    let mut body = self.lower_children(case);
                    let values = Vec::from_iter(
                        body.drain(..body.len().min(usize::from(case.kind() == "case_statement"))),
                    );
                    (values, (!body.is_empty()).then_some(Expression::Block(body)))
                };
                Expression::from_switch(subject, get_field_children(node, "body").map(lower_case))
            }
            "foreach_statement" => {
                let binding = node.named_children().nth(1);
                let target = binding
                    .filter(|binding| binding.kind() == "pair")
                    .map_or(binding, |pair| pair.named_children().nth(1));
                let values =
                    self.lower_first_child(node).get_attribute("values").call(Vec::new(), node.span());
                Expression::from_loop(self.lower_target(target), values, self.lower_field(node, "body"))
            }
            "for_statement" | "while_statement" | "do_statement" => {
                Expression::from_while(self.lower_children(node))
            }
            "try_statement" => {
                let body = self.lower_field(node, "body");
                Expression::from_try(
                    body,
                    node.named_children().skip(1).map(|clause| self.lower(clause).into_optional()),
                )
            }
            "return_statement" => Expression::Jump(Jump::Return, self.lower_first_child(node).into()),
            "exit_statement" | "throw_expression" => {
                Expression::Jump(Jump::Exit, self.lower_first_child(node).into())
            }
            "break_statement" | "continue_statement" => Expression::Jump(Jump::EndIteration, Box::default()),
            _ => self.lower_opaque(node),
        }
    }

    /// Functions and classes are hoisted.
    fn lower_statements(&mut self, node: Node) -> Expression {
        let is_hoisted = |statement: &Node| {
            matches!(
                statement.kind(),
                "namespace_use_declaration" | "function_definition" | "class_declaration"
            )
        };
        let (hoisted, others): (Vec<Node>, Vec<Node>) = node.named_children().partition(is_hoisted);
        Expression::Block(hoisted.into_iter().chain(others).map(|statement| self.lower(statement)).collect())
    }

    fn lower_member(&mut self, node: Node) -> Expression {
        let object = node.get_field("object").or(node.get_field("scope")).map(|object| self.lower(object));
        let name = get_field_text(node, "name");
        let name = if node.get_field("scope").is_some() { name.trim_start_matches('$') } else { name };
        object.unwrap_or_default().get_attribute(name)
    }

    fn lower_call(&mut self, node: Node) -> Expression {
        let callee = if node.get_field("name").is_some() {
            self.lower_member(node)
        } else {
            self.lower_first_child(node)
        };
        let arguments = find_child(node, "arguments").map(|list| self.lower_items(list));
        callee.call(arguments.unwrap_or_default(), node.span())
    }

    /// Each child of `node` wraps a value, or a key and a value.
    fn lower_items(&mut self, node: Node) -> Vec<Item> {
        let lower_item = |item: Node| match *Vec::from_iter(item.named_children()) {
            [key, value] if item.kind() == "argument" => {
                Item::Keyed(Expression::from_text(key.text()), self.lower(value))
            }
            [key, value] => Item::Keyed(self.lower(key), self.lower(value)),
            [value] if value.kind() == "variadic_unpacking" => Item::Spread(self.lower_first_child(value)),
            _ => Item::Positional(self.lower_block(item)),
        };
        node.named_children().map(lower_item).collect()
    }

    fn lower_target(&mut self, node: Option<Node>) -> Pattern {
        match node {
            Some(list) if list.kind() == "list_literal" => {
                Pattern::from_sequence(list.named_children().map(|target| self.lower_target(Some(target))))
            }
            Some(node) => self.lower(node).into_pattern(|name| match self.global_names.contains(&name) {
                true => Pattern::Nonlocal(name),
                false => Pattern::Local(name),
            }),
            None => Pattern::Ignore,
        }
    }
}

fn convert_name(name: &str) -> String {
    name.trim_start_matches('\\').replace('\\', ".")
}

fn lower_function(node: Node) -> Expression {
    let (mut php, mut parameters, mut statements) = (Php::default(), Vec::new(), Vec::new());
    for parameter in get_field_children(node, "parameters") {
        let name = get_field_text(parameter, "name");
        let target = Pattern::Local(name.into());
        parameters.push(match parameter.kind() {
            "variadic_parameter" => Parameter::Rest(target),
            _ => Parameter::Single(target.with_default(php.lower_optional_field(parameter, "default_value"))),
        });
        if parameter.kind() == "property_promotion_parameter" {
            let property = Expression::from_name(RECEIVER).get_attribute(name.trim_start_matches('$'));
            statements.push(Expression::from_name(name).assign_to(property.into_pattern(Pattern::Local)));
        }
    }
    statements.push(php.lower_field(node, "body"));
    statements.extend((node.kind() != "arrow_function").then_some(Expression::Null));
    Expression::from_function(parameters, Expression::Block(statements))
}

/// Lowers `use A\B as C;` and `use A\{B, C};`.
fn lower_use(node: Node) -> Expression {
    let prefix =
        find_child(node, "namespace_name").map(|prefix| format!("{}\\", prefix.text())).unwrap_or_default();
    let lower_clause = |clause: Node| {
        let name = convert_name(&format!("{prefix}{}", clause.named_children().next()?.text()));
        let alias = clause.get_field("alias").map(Node::text).or(name.rsplit('.').next())?.to_owned();
        Some(Expression::Name(name).assign_to(Pattern::Local(alias)))
    };
    let clauses = node.get_field("body").unwrap_or(node).named_children();
    Expression::Block(
        clauses.filter(|clause| clause.kind() == "namespace_use_clause").filter_map(lower_clause).collect(),
    )
}
