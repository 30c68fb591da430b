//! Lowers JavaScript and TypeScript.

use super::ast::{
    CONSTRUCTOR, DEFAULT_EXPORT, Expression, Item, Jump, MODULE_EXPORTS, Parameter, Pattern, RECEIVER,
};
use super::{Lowering, find_child, get_field_children, get_field_text, get_fields};
use crate::syntax::scripts::tree::Node;

pub struct JavaScript;

impl Lowering for JavaScript {
    fn lower(&mut self, node: Node) -> Expression {
        match node.kind() {
            "identifier" | "shorthand_property_identifier" | "meta_property" => {
                Expression::from_name(node.text())
            }
            "this" => Expression::from_name(RECEIVER),
            "null" | "undefined" => Expression::Null,
            "true" | "false" => Expression::Boolean(node.kind() == "true"),
            "number" => Expression::from_number(node.text()),
            "property_identifier" | "private_property_identifier" | "string_fragment" => {
                Expression::from_text(node.text())
            }
            "escape_sequence" => Expression::Text(super::decode_escape(node.text())),
            "string" | "template_string" => Expression::from_template(self.lower_children(node)),
            "member_expression" => {
                self.lower_field(node, "object").get_attribute(get_field_text(node, "property"))
            }
            "subscript_expression" => {
                self.lower_field(node, "object").get_subscript(self.lower_field(node, "index"))
            }
            "array" | "object" => Expression::Collection(self.lower_items(node)),
            "call_expression" | "new_expression" => self.lower_call(node),
            "binary_expression" => self.lower_binary(node),
            "unary_expression" if get_field_text(node, "operator") == "!" => {
                self.lower_field(node, "argument").negate()
            }
            "update_expression" => Expression::Unknown
                .assign_to(self.lower_target(node.get_field("argument"), Pattern::Nonlocal)),
            "assignment_expression" | "augmented_assignment_expression" => {
                let target = self.lower_target(node.get_field("left"), Pattern::Nonlocal);
                self.lower_field(node, "right").assign_by_symbol(get_field_text(node, "operator"), target)
            }
            "variable_declarator" | "public_field_definition" | "field_definition" => {
                let target =
                    self.lower_target(node.get_field("name").or(node.get_field("property")), Pattern::Local);
                self.lower_field(node, "value").assign_to(target)
            }
            "arrow_function" | "function_expression" | "generator_function" => self.lower_function(node),
            "function_declaration" | "generator_function_declaration" | "method_definition" => {
                let name = get_field_text(node, "name");
                let name = if name == "constructor" { CONSTRUCTOR } else { name };
                self.lower_function(node).assign_to(Pattern::Local(name.into()))
            }
            "class" => self.lower_class(node),
            "class_declaration" | "abstract_class_declaration" => {
                self.lower_class(node).assign_to(Pattern::Local(get_field_text(node, "name").into()))
            }
            "import_statement" => self.lower_import(node),
            "export_statement" => self.lower_export(node),
            "program" | "statement_block" => self.lower_statements(node),
            "as_expression"
            | "satisfies_expression"
            | "non_null_expression"
            | "extends_clause"
            | "class_heritage" => self.lower_first_child(node),
            "expression_statement"
            | "parenthesized_expression"
            | "await_expression"
            | "sequence_expression"
            | "template_substitution"
            | "computed_property_name"
            | "else_clause"
            | "type_assertion" => self.lower_block(node),
            "type_annotation"
            | "type_arguments"
            | "interface_declaration"
            | "type_alias_declaration"
            | "decorator" => Expression::Unknown,
            _ => self.lower_control_flow(node),
        }
    }
}

impl JavaScript {
    fn lower_control_flow(&mut self, node: Node) -> Expression {
        match node.kind() {
            "if_statement" | "ternary_expression" => Expression::from_ternary(
                self.lower_field(node, "condition"),
                self.lower_field(node, "consequence"),
                self.lower_field(node, "alternative"),
            ),
            "switch_statement" => {
                let subject = self.lower_field(node, "value");
                let lower_case = |case: Node| {
                    let values = Vec::from_iter(self.lower_optional_field(case, "value"));
                    let body =
                        Vec::from_iter(get_fields(case, "body").map(|statement| self.lower(statement)));
                    (values, (!body.is_empty()).then_some(Expression::Block(body)))
                };
                Expression::from_switch(subject, get_field_children(node, "body").map(lower_case))
            }
            "for_in_statement" => {
                let iterable = match (get_field_text(node, "operator"), self.lower_field(node, "right")) {
                    ("of", iterable) => iterable,
                    (_, object) => Expression::from_opaque([object]),
                };
                let target = self.lower_target(node.get_field("left"), Pattern::Local);
                Expression::from_loop(target, iterable, self.lower_field(node, "body"))
            }
            "for_statement" | "while_statement" | "do_statement" => {
                Expression::from_while(self.lower_children(node))
            }
            "try_statement" => Expression::from_try(
                self.lower_field(node, "body"),
                [self.lower_field(node, "handler").into_optional(), self.lower_field(node, "finalizer")],
            ),
            "yield_expression" => Expression::Yield(self.lower_first_child(node).into()),
            "return_statement" => Expression::Jump(Jump::Return, self.lower_first_child(node).into()),
            "throw_statement" => Expression::Jump(Jump::Exit, self.lower_first_child(node).into()),
            "break_statement" | "continue_statement" => Expression::Jump(Jump::EndIteration, Box::default()),
            _ => self.lower_opaque(node),
        }
    }

    /// Imports and function declarations are hoisted.
    fn lower_statements(&mut self, node: Node) -> Expression {
        let is_hoisted = |statement: &Node| {
            let declaration = statement.get_field("declaration").unwrap_or(*statement);
            matches!(declaration.kind(), "import_statement" | "function_declaration")
        };
        let (hoisted, others): (Vec<Node>, Vec<Node>) = node.named_children().partition(is_hoisted);
        Expression::Block(hoisted.into_iter().chain(others).map(|statement| self.lower(statement)).collect())
    }

    fn lower_call(&mut self, node: Node) -> Expression {
        let Some(callee) = node.get_field("function").or(node.get_field("constructor")) else {
            return self.lower_opaque(node);
        };
        let arguments = match node.get_field("arguments") {
            Some(list) if matches!(callee.text(), "require" | "import") => {
                return Expression::Import(self.lower_first_child(list).into());
            }
            Some(template) if template.kind() == "template_string" => {
                vec![Item::Positional(self.lower(template))]
            }
            list => list.map(|list| self.lower_items(list)).unwrap_or_default(),
        };
        self.lower(callee).call(arguments, node.span())
    }

    fn lower_items(&mut self, node: Node) -> Vec<Item> {
        let lower_item = |item: Node| match item.kind() {
            "pair" => Item::Keyed(self.lower_field(item, "key"), self.lower_field(item, "value")),
            "shorthand_property_identifier" => {
                Item::Keyed(Expression::from_text(item.text()), self.lower(item))
            }
            "method_definition" => Item::Keyed(self.lower_field(item, "name"), self.lower_function(item)),
            "spread_element" => Item::Spread(self.lower_first_child(item)),
            _ => Item::Positional(self.lower(item)),
        };
        node.named_children().map(lower_item).collect()
    }

    fn lower_target(&mut self, node: Option<Node>, bind_name: fn(String) -> Pattern) -> Pattern {
        let Some(node) = node else { return Pattern::Ignore };
        match node.kind() {
            "shorthand_property_identifier_pattern"
            | "property_identifier"
            | "private_property_identifier" => bind_name(node.text().into()),
            "assignment_pattern" | "object_assignment_pattern" => self
                .lower_target(node.get_field("left"), bind_name)
                .with_default(self.lower_optional_field(node, "right")),
            "array_pattern" => {
                let (mut index, mut targets) = (0, Vec::new());
                for child in node.children() {
                    match child.kind() {
                        "," => index += 1,
                        "rest_pattern" => {
                            targets.push((Expression::Unknown, self.lower_target(Some(child), bind_name)))
                        }
                        _ if child.is_named() => targets
                            .push((Expression::Number(index), self.lower_target(Some(child), bind_name))),
                        _ => {}
                    }
                }
                Pattern::Destructure(targets)
            }
            "object_pattern" => {
                let lower_member = |member: Node| match member.kind() {
                    "pair_pattern" => (
                        self.lower_field(member, "key"),
                        self.lower_target(member.get_field("value"), bind_name),
                    ),
                    _ => {
                        let name = member.get_field("left").unwrap_or(member).text();
                        (Expression::from_text(name), self.lower_target(Some(member), bind_name))
                    }
                };
                Pattern::Destructure(node.named_children().map(lower_member).collect())
            }
            "rest_pattern" => self.lower_target(node.named_children().next(), bind_name),
            // The exports of a module are the variables of its scope.
            "member_expression" if node.text() == "module.exports" => Pattern::Local(MODULE_EXPORTS.into()),
            "member_expression" if matches!(get_field_text(node, "object"), "exports" | "module.exports") => {
                Pattern::Local(get_field_text(node, "property").into())
            }
            _ => self.lower(node).into_pattern(bind_name),
        }
    }

    fn lower_function(&mut self, node: Node) -> Expression {
        let (mut parameters, mut body) = (Vec::new(), Vec::new());
        for parameter in get_field_children(node, "parameters").chain(node.get_field("parameter")) {
            let pattern = parameter.get_field("pattern").unwrap_or(parameter);
            let target = self.lower_target(Some(pattern), Pattern::Local);
            parameters.push(match pattern.kind() {
                "rest_pattern" => Parameter::Rest(target),
                _ => Parameter::Single(target.with_default(self.lower_optional_field(parameter, "value"))),
            });
            // TypeScript makes a constructor parameter with a modifier a property.
            if find_child(parameter, "accessibility_modifier").is_some() {
                let property = Expression::from_name(RECEIVER).get_attribute(pattern.text());
                body.push(self.lower(pattern).assign_to(property.into_pattern(Pattern::Local)));
            }
        }
        body.push(self.lower_field(node, "body"));
        if node.get_field("body").is_some_and(|body| body.kind() == "statement_block") {
            body.push(Expression::Null);
        }
        Expression::from_function(parameters, Expression::Block(body))
    }

    fn lower_class(&mut self, node: Node) -> Expression {
        let base = find_child(node, "class_heritage").map(|heritage| self.lower(heritage));
        Expression::Class {
            base: base.unwrap_or_default().into(),
            body: self.lower_field(node, "body").into(),
        }
    }

    fn lower_import(&mut self, node: Node) -> Expression {
        let Some(clause) = find_child(node, "import_clause").or(find_child(node, "import_require_clause"))
        else {
            return Expression::Import(self.lower_field(node, "source").into());
        };
        let source = node.get_field("source").or(clause.get_field("source"));
        let lower_binding = |binding: Node| {
            let target = match binding.kind() {
                "identifier" => Pattern::Destructure(vec![(
                    Expression::from_text(DEFAULT_EXPORT),
                    Pattern::Local(binding.text().into()),
                )]),
                "namespace_import" => self.lower_target(binding.named_children().next(), Pattern::Local),
                "named_imports" => lower_specifiers(binding),
                _ => return None,
            };
            Some(Expression::Import(self.lower(source?).into()).assign_to(target))
        };
        Expression::Block(clause.named_children().filter_map(lower_binding).collect())
    }

    fn lower_export(&mut self, node: Node) -> Expression {
        let clause = find_child(node, "export_clause");
        if let Some(source) = self.lower_optional_field(node, "source") {
            return Expression::Import(source.into())
                .assign_to(clause.map_or(Pattern::Wildcard, lower_specifiers));
        }
        if let Some(clause) = clause {
            let lower_alias = |specifier: Node| {
                let alias = Pattern::Local(specifier.get_field("alias")?.text().into());
                Some(self.lower_field(specifier, "name").assign_to(alias))
            };
            return Expression::Block(clause.named_children().filter_map(lower_alias).collect());
        }
        match (find_child(node, "default"), self.lower_block(node)) {
            (Some(_), value) => value.assign_to(Pattern::Local(DEFAULT_EXPORT.into())),
            (None, declaration) => declaration,
        }
    }
}

/// Lowers `{a, b as c}`.
fn lower_specifiers(list: Node) -> Pattern {
    let lower_specifier = |specifier: Node| {
        let name = get_field_text(specifier, "name");
        (
            Expression::from_text(name),
            Pattern::Local(specifier.get_field("alias").map_or(name, Node::text).into()),
        )
    };
    Pattern::Destructure(list.named_children().map(lower_specifier).collect())
}
