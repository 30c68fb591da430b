//! Lowers Python.

use std::collections::BTreeSet;

use super::ast::{CONSTRUCTOR, Expression, Item, Jump, Loop, Parameter, Pattern, RECEIVER};
use super::{Lowering, find_child, get_field_children, get_field_text, get_fields};
use crate::syntax::bash::decode_escapes;
use crate::syntax::scripts::tree::Node;

#[derive(Default)]
pub struct Python {
    /// The names that the current function declares `global` or `nonlocal`.
    nonlocal_names: BTreeSet<String>,
    /// Whether a function defined here takes the receiver as its first parameter.
    defines_methods: bool,
}

impl Lowering for Python {
    fn lower(&mut self, node: Node) -> Expression {
        match node.kind() {
            "identifier" => Expression::from_name(node.text()),
            "none" => Expression::Null,
            "true" | "false" => Expression::Boolean(node.kind() == "true"),
            "integer" => Expression::from_number(node.text()),
            "string" => self.lower_string(node),
            "concatenated_string" => Expression::Template(self.lower_children(node)),
            "attribute" => self.lower_field(node, "object").get_attribute(get_field_text(node, "attribute")),
            "subscript" => self.lower_subscript(node),
            "list" | "tuple" | "set" | "expression_list" | "dictionary" => {
                Expression::Collection(self.lower_items(node))
            }
            "call" => self.lower_call(node),
            "binary_operator" | "boolean_operator" => self.lower_binary(node),
            "comparison_operator" => self.lower_comparison(node),
            "not_operator" => self.lower_field(node, "argument").negate(),
            "assignment" | "augmented_assignment" => self.lower_assignment(node),
            "named_expression" => {
                self.lower_field(node, "value").assign_to(self.lower_target(node.get_field("name")))
            }
            "as_pattern" => {
                let target = self.lower_target(get_field_children(node, "alias").next());
                self.lower_first_child(node).assign_to(target)
            }
            "lambda" | "function_definition" | "decorated_definition" | "class_definition" => {
                self.lower_definition(node)
            }
            "import_statement" => Expression::Block(get_fields(node, "name").map(lower_import).collect()),
            "import_from_statement" => lower_import_from(node),
            "global_statement" | "nonlocal_statement" => {
                self.nonlocal_names.extend(node.named_children().map(|name| name.text().to_owned()));
                Expression::Unknown
            }
            "module"
            | "block"
            | "expression_statement"
            | "parenthesized_expression"
            | "await"
            | "else_clause"
            | "finally_clause"
            | "if_clause" => self.lower_block(node),
            _ => self.lower_control_flow(node),
        }
    }
}

impl Python {
    fn lower_control_flow(&mut self, node: Node) -> Expression {
        match node.kind() {
            "if_statement" => {
                let clauses = [node].into_iter().chain(get_fields(node, "alternative"));
                let lower_clause = |clause: Node| match self.lower_optional_field(clause, "condition") {
                    Some(condition) => (condition, self.lower_field(clause, "consequence")),
                    None => (Expression::Boolean(true), self.lower(clause)),
                };
                Expression::If(clauses.map(lower_clause).collect())
            }
            "conditional_expression" => match <[Expression; 3]>::try_from(self.lower_children(node)) {
                Ok([consequence, condition, alternative]) => {
                    Expression::from_ternary(condition, consequence, alternative)
                }
                Err(children) => Expression::from_opaque(children),
            },
            "match_statement" => self.lower_match(node),
            "for_statement" => {
                let target = self.lower_target(node.get_field("left"));
                let statement = Expression::from_loop(
                    target,
                    self.lower_field(node, "right"),
                    self.lower_field(node, "body"),
                );
                Expression::Block(vec![statement, self.lower_field(node, "alternative").into_optional()])
            }
            // A dictionary is approximated by the list of its pairs.
            "pair" => {
                Expression::Collection(self.lower_children(node).into_iter().map(Item::Positional).collect())
            }
            "list_comprehension"
            | "set_comprehension"
            | "dictionary_comprehension"
            | "generator_expression" => self.lower_comprehension(node),
            "while_statement" => Expression::from_while(self.lower_children(node)),
            "try_statement" => {
                let body = self.lower_field(node, "body");
                let clauses = node.named_children().skip(1);
                Expression::from_try(body, clauses.map(|clause| self.lower(clause).into_optional()))
            }
            "with_statement" => Expression::With {
                resources: self.lower_first_child(node).into(),
                body: self.lower_field(node, "body").into(),
            },
            "yield" => Expression::Yield(self.lower_first_child(node).into()),
            "return_statement" => Expression::Jump(Jump::Return, self.lower_first_child(node).into()),
            "raise_statement" => Expression::Jump(Jump::Exit, self.lower_first_child(node).into()),
            "break_statement" | "continue_statement" => Expression::Jump(Jump::EndIteration, Box::default()),
            _ => self.lower_opaque(node),
        }
    }

    fn lower_string(&mut self, node: Node) -> Expression {
        let prefix = node.named_children().next().map_or("", Node::text);
        let lower_part = |part: Node| match part.kind() {
            "interpolation" => Some(self.lower_field(part, "expression")),
            "string_content" => {
                let mut text = match prefix.contains(['r', 'R']) {
                    true => part.text().to_owned(),
                    false => decode_escapes(part.text()),
                };
                if prefix.contains(['f', 'F']) {
                    text = text.replace("{{", "{").replace("}}", "}");
                }
                Some(Expression::Text(text))
            }
            _ => None,
        };
        Expression::from_template(node.named_children().filter_map(lower_part).collect())
    }

    fn lower_subscript(&mut self, node: Node) -> Expression {
        let object = self.lower_field(node, "value");
        match node.get_field("subscript") {
            Some(slice) if slice.kind() == "slice" && slice.text().ends_with(':') => {
                object.get_attribute("slice").call(self.lower_items(slice), node.span())
            }
            _ => object.get_subscript(self.lower_field(node, "subscript")),
        }
    }

    fn lower_call(&mut self, node: Node) -> Expression {
        let arguments = match node.get_field("arguments") {
            Some(list) if list.kind() == "argument_list" => self.lower_items(list),
            _ => vec![Item::Positional(self.lower_field(node, "arguments"))],
        };
        self.lower_field(node, "function").call(arguments, node.span())
    }

    fn lower_items(&mut self, node: Node) -> Vec<Item> {
        let lower_item = |item: Node| match item.kind() {
            "keyword_argument" => Item::Keyed(
                Expression::from_text(get_field_text(item, "name")),
                self.lower_field(item, "value"),
            ),
            "pair" => Item::Keyed(self.lower_field(item, "key"), self.lower_field(item, "value")),
            "list_splat" | "dictionary_splat" => Item::Spread(self.lower_first_child(item)),
            _ => Item::Positional(self.lower(item)),
        };
        node.named_children().map(lower_item).collect()
    }

    fn lower_comparison(&mut self, node: Node) -> Expression {
        match <[Expression; 2]>::try_from(self.lower_children(node)) {
            Ok([left, right]) => {
                left.combine_by_symbol(node.get_field("operators").map_or("", Node::kind), right)
            }
            Err(operands) => Expression::from_opaque(operands),
        }
    }

    fn lower_assignment(&mut self, node: Node) -> Expression {
        let target = self.lower_target(node.get_field("left"));
        // An annotation without a value assigns nothing.
        let value = self.lower_optional_field(node, "right");
        value
            .map(|value| value.assign_by_symbol(get_field_text(node, "operator"), target))
            .unwrap_or_default()
    }

    fn lower_target(&mut self, node: Option<Node>) -> Pattern {
        let Some(node) = node else { return Pattern::Ignore };
        match node.kind() {
            "pattern_list" | "tuple_pattern" | "list_pattern" | "tuple" | "list" => {
                Pattern::from_sequence(node.named_children().map(|target| self.lower_target(Some(target))))
            }
            _ => self.lower(node).into_pattern(|name| match self.nonlocal_names.contains(&name) {
                true => Pattern::Nonlocal(name),
                false => Pattern::Local(name),
            }),
        }
    }

    fn lower_match(&mut self, node: Node) -> Expression {
        let subject = self.lower_field(node, "subject");
        let lower_case = |case: Node| {
            let patterns = case.named_children().filter(|child| child.kind() == "case_pattern");
            let values = patterns.filter(|pattern| pattern.text() != "_").map(|pattern| {
                find_child(pattern, "string").map(|string| self.lower(string)).unwrap_or_default()
            });
            (values.collect(), self.lower_optional_field(case, "consequence"))
        };
        Expression::from_switch(subject, get_field_children(node, "body").map(lower_case))
    }

    /// Only the first `for` clause iterates. The targets of later ones are unknown.
    fn lower_comprehension(&mut self, node: Node) -> Expression {
        let (mut comprehension, mut body) = (None::<Loop>, Vec::new());
        for clause in node.named_children().skip(1) {
            match (clause.kind(), &mut comprehension) {
                ("for_in_clause", None) => {
                    let target = self.lower_target(clause.get_field("left"));
                    comprehension =
                        Some(Loop { target, iterable: self.lower_field(clause, "right"), ..Loop::default() });
                }
                ("if_clause", Some(Loop { filter: filter @ None, .. })) if body.is_empty() => {
                    *filter = Some(self.lower(clause));
                }
                _ => {
                    let target = self.lower_target(clause.get_field("left"));
                    body.push(self.lower_optional_field(clause, "right").map_or_else(
                        || {
                            Expression::If(vec![(
                                self.lower(clause).negate(),
                                Expression::Jump(Jump::EndIteration, Box::default()),
                            )])
                        },
                        |iterable| Expression::from_opaque([iterable]).assign_to(target),
                    ));
                }
            }
        }
        body.push(self.lower_field(node, "body"));
        Expression::Loop(Box::new(Loop {
            body: Expression::Block(body),
            ..comprehension.unwrap_or_default()
        }))
    }

    /// Decorators are ignored, except that a static method has no receiver.
    fn lower_definition(&mut self, node: Node) -> Expression {
        let is_static = node.named_children().any(|child| child.text() == "@staticmethod");
        let node = node.get_field("definition").unwrap_or(node);
        let has_receiver = self.defines_methods && !is_static && node.kind() == "function_definition";
        let is_class = node.kind() == "class_definition";
        let mut inner = Self { nonlocal_names: BTreeSet::new(), defines_methods: is_class };
        let body = inner.lower_field(node, "body");
        let value = if is_class {
            let base = get_field_children(node, "superclasses").next().map(|base| self.lower(base));
            Expression::Class { base: base.unwrap_or_default().into(), body: body.into() }
        } else {
            let mut parameters = get_field_children(node, "parameters");
            let receiver = if has_receiver { parameters.next() } else { None };
            let receiver = receiver
                .map(|name| Expression::from_name(RECEIVER).assign_to(inner.lower_target(Some(name))));
            let parameters = parameters.filter_map(|parameter| inner.lower_parameter(parameter)).collect();
            let result = (node.kind() != "lambda").then_some(Expression::Null);
            Expression::from_function(
                parameters,
                Expression::Block(receiver.into_iter().chain([body]).chain(result).collect()),
            )
        };
        match get_field_text(node, "name") {
            "" => value,
            "__init__" => value.assign_to(Pattern::Local(CONSTRUCTOR.into())),
            name => value.assign_to(Pattern::Local(name.into())),
        }
    }

    fn lower_parameter(&mut self, node: Node) -> Option<Parameter> {
        Some(match node.kind() {
            "identifier" => Parameter::Single(self.lower_target(Some(node))),
            "typed_parameter" => self.lower_parameter(node.named_children().next()?)?,
            "default_parameter" | "typed_default_parameter" => Parameter::Single(
                self.lower_target(node.get_field("name"))
                    .with_default(self.lower_optional_field(node, "value")),
            ),
            "list_splat_pattern" => Parameter::Rest(self.lower_target(node.named_children().next())),
            "dictionary_splat_pattern" => {
                Parameter::Keywords(self.lower_target(node.named_children().next()))
            }
            _ => return None,
        })
    }
}

fn import_module(name: &str) -> Expression {
    Expression::Import(Expression::from_text(name).into())
}

/// `import a.b as c` binds the module `a.b`. `import a.b` imports it too, but binds the package `a`.
fn lower_import(node: Node) -> Expression {
    let bind = |module: &str, name: &str| import_module(module).assign_to(Pattern::Local(name.into()));
    match (node.get_field("alias"), node.text().split_once('.')) {
        (Some(alias), _) => bind(get_field_text(node, "name"), alias.text()),
        (None, Some((package, _))) => {
            Expression::Block(vec![bind(node.text(), node.text()), bind(package, package)])
        }
        (None, None) => bind(node.text(), node.text()),
    }
}

fn lower_import_from(node: Node) -> Expression {
    let lower_name = |name: Node| {
        let member = name.get_field("name").unwrap_or(name).text();
        let variable = name.get_field("alias").map_or(member, Node::text);
        (Expression::from_text(member), Pattern::Local(variable.into()))
    };
    let target = match find_child(node, "wildcard_import") {
        Some(_) => Pattern::Wildcard,
        None => Pattern::Destructure(get_fields(node, "name").map(lower_name).collect()),
    };
    import_module(get_field_text(node, "module_name")).assign_to(target)
}
