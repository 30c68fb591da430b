//! The filter proof for JavaScript on Node.
//!
//! Every value leads to the `Function` constructor through `constructor`, so that field is never read by name. A
//! property with a computed key could be that one, so its value is [`Value::Opaque`] unless the key is a number.

mod calls;
mod lexical;
mod scopes;

use std::collections::BTreeSet;

use scopes::Scope;

use super::require;
use super::values::{ConstantKind, ProofState, Value};
use crate::model::value::has_placeholder;
use crate::syntax::scripts::tree::Node;
use crate::util::lists::javascript_filter;

/// The library name of standard input, a file stream and a `readline` interface.
const INPUT_STREAM: &str = "stream.Readable";

pub fn check_program(root: Node, source: &str, state: &mut ProofState) -> Option<()> {
    lexical::check_tokens(root, source)?;
    let mut checker = JavaScriptChecker {
        state,
        scopes: Vec::new(),
        globals: Scope::new(),
        unbound_names: BTreeSet::new(),
    };
    checker.eval_node(root)?;
    require(checker.unbound_names.is_empty())
}

struct JavaScriptChecker<'t, 's, 'p> {
    state: &'s mut ProofState<'p>,
    /// The enclosing lexical scopes, innermost last.
    scopes: Vec<Scope<'t>>,
    /// The variables that are declared with `var`, or not at all.
    globals: Scope<'t>,
    /// The keys of `globals` that the nodes so far do not bind.
    unbound_names: BTreeSet<&'t str>,
}

impl<'t> JavaScriptChecker<'t, '_, '_> {
    fn eval_node(&mut self, node: Node<'t>) -> Option<Value> {
        match node.kind() {
            "identifier" | "shorthand_property_identifier" => return self.read_name(node.text()),
            "number" => return Some(Value::create_number()),
            "string" | "template_string" => return self.eval_string(node),
            "array" => return self.eval_array(node),
            "parenthesized_expression" => return self.eval_node(node.named_children().next()?),
            "member_expression" => {
                let object = self.eval_field(node, "object")?;
                return self.resolve_property(&object, node.get_field("property")?.text());
            }
            "subscript_expression" => return self.eval_subscript(node),
            "call_expression" | "new_expression" => return self.eval_call(node),
            "assignment_expression" => {
                let value = self.eval_field(node, "right")?;
                self.bind_target(node.get_field("left")?, value.clone())?;
                return Some(value);
            }
            "augmented_assignment_expression" => return self.eval_augmented_assignment(node),
            "binary_expression" => return self.eval_binary_expression(node),
            "unary_expression" | "update_expression" => return self.eval_unary_expression(node),
            "ternary_expression" => {
                self.check_printable(node.get_field("condition")?)?;
                let (consequence, alternative) =
                    (self.eval_field(node, "consequence")?, self.eval_field(node, "alternative")?);
                return self.state.join_values(&consequence, &alternative);
            }
            "expression_statement" => {
                // `node -p` prints the value, and `process` includes the environment.
                let value = self.eval_node(node.named_children().next()?)?;
                require(!matches!(value, Value::Library(name) if name == "process"))?;
            }
            "if_statement" | "while_statement" => {
                node.named_children().try_for_each(|child| self.check_printable(child))?
            }
            "variable_declarator" => self.check_declarator(node)?,
            "import_statement" => self.check_import(node)?,
            "program" | "statement_block" | "for_statement" => self.check_block(node)?,
            "for_in_statement" => self.check_iteration(node)?,
            "arrow_function" | "function_expression" | "function_declaration" | "catch_clause" => {
                self.check_function(node)?
            }
            _ => node.named_children().try_for_each(|child| self.check_data(child))?,
        }
        Some(Value::Data)
    }

    fn eval_field(&mut self, node: Node<'t>, field: &str) -> Option<Value> {
        self.eval_node(node.get_field(field)?)
    }

    fn check_data(&mut self, node: Node<'t>) -> Option<()> {
        let value = self.eval_node(node)?;
        self.state.require_data(&value)
    }

    fn check_printable(&mut self, node: Node<'t>) -> Option<()> {
        let value = self.eval_node(node)?;
        self.state.require_printable(&value)
    }

    /// Returns the global or module member with the qualified `name`.
    fn resolve_library_name(&mut self, name: String) -> Option<Value> {
        self.state.filter.writes_stderr |= javascript_filter::STDERR_WRITERS.matches(&name);
        match name.as_str() {
            "process.argv" => self.state.read_argv(),
            "process.stdin" => {
                self.state.filter.reads_stdin = true;
                Some(Value::Library(INPUT_STREAM.to_owned()))
            }
            _ if javascript_filter::FUNCTIONS.matches(&name) => Some(Value::Function(name)),
            _ if javascript_filter::CONSTANTS.matches(&name) => Some(Value::Data),
            _ => (javascript_filter::NAMESPACES.matches(&name) || calls::is_callable(&name))
                .then_some(Value::Library(name)),
        }
    }

    fn resolve_property(&mut self, object: &Value, property: &str) -> Option<Value> {
        require(!javascript_filter::RESERVED_FIELDS.matches(property))?;
        match object {
            Value::Library(name) | Value::Function(name) => {
                self.resolve_library_name(format!("{name}.{property}"))
            }
            Value::Opaque => Some(Value::Opaque),
            _ if property == "length" => self.state.iterate(object).map(|_| Value::Data),
            _ => self.state.require_data(object).map(|()| Value::Data),
        }
    }

    fn eval_subscript(&mut self, node: Node<'t>) -> Option<Value> {
        let (object, index) = (self.eval_field(node, "object")?, node.get_field("index")?);
        if let Some(property) = get_literal_text(index) {
            return self.resolve_property(&object, property);
        }
        if let Some((list, index)) = object.as_constant(ConstantKind::List).zip(parse_index(index)) {
            return Some(list.get_element(index));
        }
        let key = self.eval_node(index)?;
        self.state.require_printable(&object)?;
        match key.as_constant(ConstantKind::Number) {
            Some(number) if !matches!(object, Value::Opaque) => {
                self.state.rely_on(number).map(|_| Value::Data)
            }
            _ => self.state.require_printable(&key).map(|()| Value::Opaque),
        }
    }

    /// Checks the object and the key of a property that is assigned or deleted. The object must be data, because a
    /// change to a prototype would alter the options that Node's own functions see.
    fn check_property_target(&mut self, target: Node<'t>) -> Option<()> {
        let object = self.eval_field(target, "object")?;
        match (&object, target.get_field("property").map(Node::text)) {
            (Value::Library(name), Some("exitCode")) if name == "process" => return Some(()),
            (Value::Function(_), _) => return None,
            (_, Some(property)) => require(!javascript_filter::RESERVED_FIELDS.matches(property))?,
            (_, None) => self.check_printable(target.get_field("index")?)?,
        }
        self.state.require_data(&object)
    }

    fn eval_augmented_assignment(&mut self, node: Node<'t>) -> Option<Value> {
        let (target, right) = (node.get_field("left")?, self.eval_field(node, "right")?);
        let operator = node.get_field("operator")?.kind().strip_suffix('=')?;
        if target.kind() == "identifier" {
            let left = self.eval_node(target)?;
            let result = self.apply_operator(operator, &left, &right)?;
            return self.bind_target(target, result.clone()).map(|()| result);
        }
        // `a[k] ||= b` stores only `b`, but its value may be the old `a[k]`.
        let stored = self.apply_operator(operator, &Value::Data, &right)?;
        self.bind_target(target, stored.clone())?;
        let old_value = if target.kind() == "subscript_expression" { Value::Opaque } else { Value::Data };
        self.apply_operator(operator, &old_value, &stored)
    }

    fn eval_binary_expression(&mut self, node: Node<'t>) -> Option<Value> {
        let (left, right) = (self.eval_field(node, "left")?, self.eval_field(node, "right")?);
        match (node.get_field("operator")?.kind(), &right) {
            ("instanceof", Value::Library(_)) => self.state.require_printable(&left).map(|()| Value::Data),
            (operator, _) => self.apply_operator(operator, &left, &right),
        }
    }

    fn apply_operator(&mut self, operator: &str, left: &Value, right: &Value) -> Option<Value> {
        let either = self.state.join_values(left, right)?;
        Some(match operator {
            "||" | "&&" | "??" => either,
            "-" | "*" | "/" | "%" | "**" | "|" | "&" | "^" | "<<" | ">>" | ">>>" => Value::create_number(),
            "+" => left.add_number(right).unwrap_or_else(|| left.concatenate(right)),
            _ => Value::Data,
        })
    }

    fn eval_unary_expression(&mut self, node: Node<'t>) -> Option<Value> {
        let (operator, argument) = (node.get_field("operator")?.kind(), node.get_field("argument")?);
        match operator {
            "++" | "--" | "delete" => self.bind_target(argument, Value::create_number())?,
            _ => self.check_printable(argument)?,
        }
        Some(if matches!(operator, "++" | "--" | "+" | "-" | "~") {
            Value::create_number()
        } else {
            Value::Data
        })
    }

    fn eval_array(&mut self, node: Node<'t>) -> Option<Value> {
        let elements: Vec<Value> =
            node.named_children().map(|child| self.eval_node(child)).collect::<Option<_>>()?;
        let list = self.state.create_list(&elements)?;
        // An extra comma may be a hole, which shifts the indices.
        let has_no_hole = node.children().filter(|child| child.kind() == ",").count() < elements.len();
        Some(if has_no_hole { list } else { Value::Data })
    }

    fn eval_string(&mut self, node: Node<'t>) -> Option<Value> {
        let mut value = self.state.create_text("");
        for child in node.named_children() {
            let part = match child.kind() {
                "string_fragment" => self.state.create_text(child.text()),
                "template_substitution" => self.eval_node(child.named_children().next()?)?,
                _ => Value::Data,
            };
            self.state.require_printable(&part)?;
            value = value.concatenate(&part);
        }
        Some(value)
    }
}

/// Returns the content of a string literal that has no escape and no placeholder.
fn get_literal_text(node: Node<'_>) -> Option<&str> {
    let content = node.text().get(1..)?.strip_suffix(['\'', '"'])?;
    (node.kind() == "string" && !content.contains('\\') && !has_placeholder(content)).then_some(content)
}

/// Parses a decimal literal. A leading zero would make it octal.
fn parse_index(node: Node) -> Option<usize> {
    node.text().parse::<usize>().ok().filter(|index| index.to_string() == node.text())
}
