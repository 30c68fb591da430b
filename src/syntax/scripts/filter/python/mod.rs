//! The filter proof for Python.
//!
//! Scopes are ignored: a name is one variable throughout the program. A binding that does not run leaves the builtin
//! of that name visible, so the names of the builtins that are not on the allowlist are reserved.

mod calls;
mod lexical;

use std::collections::{BTreeMap, BTreeSet};

use super::values::{ConstantKind, ProofState, Value, VariableId};
use super::{Dialect, require};
use crate::syntax::scripts::tree::Node;
use crate::util::lists::python_filter;

pub fn check_program(root: Node, source: &str, dialect: Dialect, state: &mut ProofState) -> Option<()> {
    lexical::check_tokens(root, source)?;
    let mut checker =
        PythonChecker { state, dialect, variables: BTreeMap::new(), unbound_names: BTreeSet::new() };
    checker.eval_node(root)?;
    require(checker.unbound_names.is_empty())
}

struct PythonChecker<'t, 's, 'p> {
    state: &'s mut ProofState<'p>,
    dialect: Dialect,
    variables: BTreeMap<&'t str, VariableId>,
    /// The names that are neither allowed builtins nor bound by the nodes so far.
    unbound_names: BTreeSet<&'t str>,
}

impl<'t> PythonChecker<'t, '_, '_> {
    fn eval_node(&mut self, node: Node<'t>) -> Option<Value> {
        match node.kind() {
            "identifier" => return self.read_name(node.text()),
            "string" => return self.eval_string(node),
            "attribute" => return self.eval_attribute(node),
            "subscript" => return self.eval_subscript(node),
            "call" => return self.eval_call(node),
            "assignment" => return self.eval_assignment(node),
            "binary_operator" => return self.eval_binary_operator(node),
            "list" | "tuple" | "expression_list" => return self.eval_sequence(node),
            "parenthesized_expression" => return self.eval_node(node.named_children().next()?),
            "conditional_expression" => {
                return node.named_children().try_fold(Value::Data, |joined, child| {
                    let value = self.eval_node(child)?;
                    self.state.join_values(&joined, &value)
                });
            }
            "import_statement" | "import_from_statement" => self.check_import(node)?,
            "expression_statement" => {
                node.named_children().try_for_each(|child| self.eval_node(child).map(drop))?
            }
            "comparison_operator" => {
                node.named_children().try_for_each(|child| self.check_printable(child))?
            }
            "for_statement" | "for_in_clause" => self.check_loop(node)?,
            "list_comprehension"
            | "set_comprehension"
            | "dictionary_comprehension"
            | "generator_expression" => {
                // The clauses bind the variables that the body reads.
                node.named_children().skip(1).try_for_each(|clause| self.check_data(clause))?;
                self.check_data(node.named_children().next()?)?;
            }
            "delete_statement" | "parameters" | "lambda_parameters" => {
                node.named_children().try_for_each(|target| self.bind_target(target, Value::Data))?
            }
            _ => self.check_children(node)?,
        }
        Some(Value::Data)
    }

    fn check_data(&mut self, node: Node<'t>) -> Option<()> {
        let value = self.eval_node(node)?;
        self.state.require_data(&value)
    }

    fn check_printable(&mut self, node: Node<'t>) -> Option<()> {
        let value = self.eval_node(node)?;
        self.state.require_printable(&value)
    }

    /// Binds the children of `node` that are targets to data, and requires the others to be data.
    fn check_children(&mut self, node: Node<'t>) -> Option<()> {
        for (field, child) in node.children_with_fields() {
            match (node.kind(), field) {
                // In Python 2, `except A, b` binds `b`.
                ("except_clause", _) if child.kind() == "," => return None,
                _ if !child.is_named() => {}
                ("keyword_argument", Some("name")) => {}
                (_, Some("name" | "alias")) | ("augmented_assignment", Some("left")) => {
                    self.bind_target(child, Value::Data)?
                }
                _ => self.check_data(child)?,
            }
        }
        Some(())
    }

    fn get_variable(&mut self, name: &'t str) -> Option<VariableId> {
        if let Some(id) = self.variables.get(name) {
            return Some(*id);
        }
        require(self.dialect == Dialect::Python3 || !python_filter::PYTHON2_RESERVED_NAMES.matches(name))?;
        let builtin = match name {
            "__name__" => Some(Value::Data),
            "open" | "type" => Some(Value::Library(name.to_owned())),
            "len" | "print" | "str" => Some(Value::Function(name.to_owned())),
            _ if python_filter::BUILTINS.matches(name) => Some(Value::Data),
            _ if python_filter::RESERVED_NAMES.matches(name) => return None,
            _ => None,
        };
        if builtin.is_none() {
            self.unbound_names.insert(name);
        }
        self.state.filter.reads_stdin |= name == "input";
        let id = self.state.create_variable(builtin);
        self.variables.insert(name, id);
        Some(id)
    }

    fn read_name(&mut self, name: &'t str) -> Option<Value> {
        let id = self.get_variable(name)?;
        self.state.read_variable(id)
    }

    fn bind_name(&mut self, name: &'t str, value: Value) -> Option<()> {
        let id = self.get_variable(name)?;
        self.unbound_names.remove(name);
        self.state.bind_variable(id, value)
    }

    /// An attribute is never a target, so modules and objects keep their members.
    fn bind_target(&mut self, target: Node<'t>, value: Value) -> Option<()> {
        match target.kind() {
            "identifier" => self.bind_name(target.text(), value),
            "pattern_list" | "tuple_pattern" | "list_pattern" | "expression_list" | "tuple" => {
                // tree-sitter also parses the parentheses of `(a) = b` as a tuple.
                let element = if target.children().any(|child| child.kind() == ",") {
                    self.state.iterate(&value)?
                } else {
                    self.state.require_data(&value).map(|()| Value::Data)?
                };
                let get_value =
                    |child: Node| if child.kind() == "identifier" { element.clone() } else { Value::Data };
                target.named_children().try_for_each(|child| self.bind_target(child, get_value(child)))
            }
            "as_pattern_target" | "list_splat_pattern" | "dictionary_splat_pattern" => {
                self.bind_target(target.named_children().next()?, value)
            }
            "typed_parameter" => {
                self.check_data(target.get_field("type")?)?;
                self.bind_target(target.named_children().next()?, value)
            }
            "subscript" | "default_parameter" | "typed_default_parameter" | "keyword_separator" => {
                self.state.require_data(&value)?;
                self.check_children(target)
            }
            _ => None,
        }
    }

    fn eval_assignment(&mut self, node: Node<'t>) -> Option<Value> {
        node.get_field("type").into_iter().try_for_each(|annotation| self.check_data(annotation))?;
        let value = self.eval_node(node.get_field("right")?)?;
        self.bind_target(node.get_field("left")?, value.clone())?;
        Some(value)
    }

    fn check_loop(&mut self, node: Node<'t>) -> Option<()> {
        let mut children = node.named_children();
        let (target, iterable) = (children.next()?, self.eval_node(children.next()?)?);
        // In Python 2, a comprehension can iterate over `a, b`.
        require(node.children().all(|child| child.kind() != ","))?;
        let element = self.state.iterate(&iterable)?;
        self.bind_target(target, element)?;
        children.try_for_each(|child| self.check_data(child))
    }

    fn check_import(&mut self, node: Node<'t>) -> Option<()> {
        let mut children = node.named_children();
        let parent =
            if node.kind() == "import_from_statement" { Some(children.next()?.text()) } else { None };
        require(parent.is_none_or(|module| python_filter::MODULES.matches(module)))?;
        for child in children {
            let (name, alias) = (child.get_field("name").unwrap_or(child).text(), child.get_field("alias"));
            let (variable, value) = match (parent, alias) {
                (Some(module), _) => (alias.map_or(name, Node::text), self.resolve_member(module, name)?),
                _ if !python_filter::MODULES.matches(name) => return None,
                (None, Some(alias)) => (alias.text(), Value::Library(name.to_owned())),
                (None, None) => {
                    let package = name.split('.').next()?;
                    (package, Value::Library(package.to_owned()))
                }
            };
            self.bind_name(variable, value)?;
        }
        Some(())
    }

    fn resolve_member(&mut self, module: &str, member: &str) -> Option<Value> {
        require(!member.starts_with('_') && !member.contains('.'))?;
        let name = format!("{module}.{member}");
        match name.as_str() {
            "sys.argv" => return self.state.read_argv(),
            "sys.stdin" => self.state.filter.reads_stdin = true,
            "sys.stderr" => self.state.filter.writes_stderr = true,
            name if python_filter::MEMBERS.matches(name) => {}
            _ => {
                let is_known = python_filter::MODULES.matches(&name) || calls::has_checked_arguments(&name);
                return is_known.then_some(Value::Library(name));
            }
        }
        Some(Value::Data)
    }

    fn eval_attribute(&mut self, node: Node<'t>) -> Option<Value> {
        let object = self.eval_node(node.get_field("object")?)?;
        self.resolve_attribute(&object, node.get_field("attribute")?.text())
    }

    fn resolve_attribute(&mut self, object: &Value, attribute: &str) -> Option<Value> {
        match (object, attribute) {
            (Value::Library(module), _) => return self.resolve_member(module, attribute),
            (_, "__name__") => self.state.require_printable(object)?,
            (_, "format") => self.state.require_text(object, has_only_plain_fields)?,
            _ => {
                require(python_filter::ATTRIBUTES.matches(attribute))?;
                self.state.require_data(object)?;
            }
        }
        Some(Value::Data)
    }

    fn eval_subscript(&mut self, node: Node<'t>) -> Option<Value> {
        let object = node.get_field("value")?;
        let value = self.eval_node(object)?;
        if let Some(list) = value.as_constant(ConstantKind::List) {
            let index = node.text().get(object.text().len()..)?.strip_prefix('[').unwrap_or_default();
            // `parse` accepts a sign, and Python 2 reads a leading zero as octal.
            let parse_index = |suffix| {
                let digits = index.strip_suffix(suffix)?;
                digits.parse::<usize>().ok().filter(|number| number.to_string() == digits)
            };
            match (parse_index("]"), parse_index(":]")) {
                (Some(index), _) => return Some(list.get_element(index)),
                (_, Some(index)) => return Some(list.slice_from(index)),
                _ => {}
            }
        }
        self.state.require_data(&value)?;
        node.named_children().skip(1).try_for_each(|index| self.check_data(index))?;
        Some(Value::Data)
    }

    fn eval_binary_operator(&mut self, node: Node<'t>) -> Option<Value> {
        let (left, right) =
            (self.eval_node(node.get_field("left")?)?, self.eval_node(node.get_field("right")?)?);
        self.state.require_data(&left)?;
        self.state.require_data(&right)?;
        Some(if node.get_field("operator")?.kind() == "+" { left.concatenate(&right) } else { Value::Data })
    }

    fn eval_sequence(&mut self, node: Node<'t>) -> Option<Value> {
        let elements: Vec<Value> =
            node.named_children().map(|child| self.eval_node(child)).collect::<Option<_>>()?;
        self.state.create_list(&elements)
    }

    fn eval_string(&mut self, node: Node<'t>) -> Option<Value> {
        let (prefix, _) = lexical::parse_string_start(node)?;
        let mut value = if prefix.contains('b') { Value::Data } else { self.state.create_text("") };
        for child in node.named_children() {
            let part = match child.kind() {
                "interpolation" => self.eval_replacement_field(child)?,
                "string_content" => decode_content(child.text(), &prefix)
                    .map_or(Value::Data, |text| self.state.create_text(&text)),
                _ => continue,
            };
            value = value.concatenate(&part);
        }
        Some(value)
    }

    /// Returns text if the field is exactly `{expression}` and the expression is text.
    fn eval_replacement_field(&mut self, field: Node<'t>) -> Option<Value> {
        let value = self.eval_node(field.get_field("expression")?)?;
        self.state.require_printable(&value)?;
        for nested_field in field.get_field("format_specifier").into_iter().flat_map(Node::named_children) {
            self.eval_replacement_field(nested_field)?;
        }
        Some(if field.children().count() == 3 { value } else { Value::Data })
    }
}

/// Returns the text of a literal's `content`, unless it has an escape other than `\n`, `\t` and a quote.
fn decode_content(content: &str, prefix: &str) -> Option<String> {
    require(!prefix.contains('f') || !content.contains(['{', '}']))?;
    if prefix.contains('r') {
        return Some(content.to_owned());
    }
    Some(content.replace("\\n", "\n").replace("\\t", "\t").replace("\\'", "'").replace("\\\"", "\""))
        .filter(|text| !text.contains('\\'))
}

/// Whether no field of the `str.format` `template` names an attribute or an item, as `{0.__globals__[os]}` does.
fn has_only_plain_fields(template: &str) -> bool {
    let mut field_names = template.split('{').skip(1).filter_map(|field| field.split(['}', ':', '!']).next());
    field_names.all(|name| !name.contains(['.', '[']))
}
