//! Declarations, scopes and assignment targets in a JavaScript filter.
//!
//! A name without a lexical declaration is one variable throughout the program. `var` and a plain assignment may
//! leave Node's global of that name visible, so those names are reserved.

use std::collections::BTreeMap;

use super::{JavaScriptChecker, get_literal_text};
use crate::syntax::scripts::filter::require;
use crate::syntax::scripts::filter::values::{Value, VariableId};
use crate::syntax::scripts::tree::Node;
use crate::util::lists::javascript_filter;

pub type Scope<'t> = BTreeMap<&'t str, VariableId>;

/// Whether `name` may be a property of the global object. Node adds classes in every release.
fn may_be_global(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase()) || javascript_filter::GLOBALS.matches(name)
}

/// Whether `value` is the module that the global `name` already refers to, as in `var fs = require("fs")`.
fn is_module_named(value: &Value, name: &str) -> bool {
    matches!(value, Value::Library(module) if module == name && javascript_filter::MODULES.matches(name))
}

impl<'t> JavaScriptChecker<'t, '_, '_> {
    /// Returns `None` if `name` is not the program's own variable.
    fn get_variable(&mut self, name: &'t str) -> Option<VariableId> {
        require(!javascript_filter::RESERVED_NAMES.matches(name))?;
        if let Some(id) = self.scopes.iter().rev().chain([&self.globals]).find_map(|scope| scope.get(name)) {
            return Some(*id);
        }
        require(!may_be_global(name))?;
        let id = self.state.create_variable(None);
        self.globals.insert(name, id);
        self.unbound_names.insert(name);
        Some(id)
    }

    pub(super) fn read_name(&mut self, name: &'t str) -> Option<Value> {
        match self.get_variable(name) {
            Some(id) => self.state.read_variable(id),
            None => self.resolve_library_name(name.to_owned()),
        }
    }

    /// Adds the names that `pattern` binds to the innermost scope.
    fn declare_names(&mut self, pattern: Node<'t>) -> Option<()> {
        match pattern.kind() {
            "identifier" | "shorthand_property_identifier_pattern" => {
                let id = self.state.create_variable(None);
                self.scopes.last_mut()?.insert(pattern.text(), id);
                Some(())
            }
            "variable_declarator" => self.declare_names(pattern.get_field("name")?),
            "pair_pattern" => self.declare_names(pattern.get_field("value")?),
            "assignment_pattern" | "object_assignment_pattern" => {
                self.declare_names(pattern.get_field("left")?)
            }
            "lexical_declaration"
            | "formal_parameters"
            | "object_pattern"
            | "array_pattern"
            | "rest_pattern" => pattern.named_children().try_for_each(|child| self.declare_names(child)),
            _ => None,
        }
    }

    pub(super) fn bind_target(&mut self, target: Node<'t>, value: Value) -> Option<()> {
        match target.kind() {
            "identifier" | "shorthand_property_identifier_pattern" => {
                let Some(id) = self.get_variable(target.text()) else {
                    return require(is_module_named(&value, target.text()));
                };
                self.unbound_names.remove(target.text());
                self.state.bind_variable(id, value)
            }
            "member_expression" | "subscript_expression" => {
                self.state.require_data(&value)?;
                self.check_property_target(target)
            }
            "assignment_pattern" | "object_assignment_pattern" => {
                let default = self.eval_field(target, "right")?;
                let either = self.state.join_values(&value, &default)?;
                self.bind_target(target.get_field("left")?, either)
            }
            "rest_pattern" => {
                self.state.require_data(&value)?;
                self.bind_target(target.named_children().next()?, Value::Data)
            }
            "array_pattern" | "formal_parameters" => {
                let element = self.state.iterate(&value)?;
                target.named_children().try_for_each(|child| self.bind_target(child, element.clone()))
            }
            "object_pattern" => {
                target.named_children().try_for_each(|child| self.bind_property(child, &value))
            }
            _ => None,
        }
    }

    /// Binds one `element` of an object pattern that destructures `object`.
    fn bind_property(&mut self, element: Node<'t>, object: &Value) -> Option<()> {
        let (key, target) = match element.kind() {
            "rest_pattern" => return self.bind_target(element, object.clone()),
            "pair_pattern" => (element.get_field("key")?, element.get_field("value")?),
            _ => (element.get_field("left").unwrap_or(element), element),
        };
        let property = match key.kind() {
            "property_identifier" | "shorthand_property_identifier_pattern" => key.text(),
            _ => get_literal_text(key)?,
        };
        let value = self.resolve_property(object, property)?;
        self.bind_target(target, value)
    }

    pub(super) fn check_declarator(&mut self, node: Node<'t>) -> Option<()> {
        let target = node.get_field("name")?;
        let Some(initializer) = node.get_field("value") else {
            return self.get_variable(target.text()).map(drop);
        };
        let value = self.eval_node(initializer)?;
        self.bind_target(target, value)
    }

    pub(super) fn check_import(&mut self, node: Node<'t>) -> Option<()> {
        let module = self.resolve_module(node.get_field("source")?)?;
        let clause = node.named_children().next().filter(|clause| clause.kind() == "import_clause")?;
        for child in clause.named_children() {
            if child.kind() != "named_imports" {
                self.bind_import(child.named_children().next().unwrap_or(child), module.clone())?;
                continue;
            }
            for specifier in child.named_children() {
                let name = specifier.get_field("name").filter(|name| name.kind() == "identifier")?;
                let value = self.resolve_property(&module, name.text())?;
                self.bind_import(specifier.get_field("alias").unwrap_or(name), value)?;
            }
        }
        Some(())
    }

    fn bind_import(&mut self, name: Node<'t>, value: Value) -> Option<()> {
        // An import is hoisted, so an earlier use of the name would have been resolved wrongly.
        require(!self.globals.contains_key(name.text()) && !self.scopes.last()?.contains_key(name.text()))?;
        require(!may_be_global(name.text()) || is_module_named(&value, name.text()))?;
        self.declare_names(name)?;
        self.bind_target(name, value)
    }

    pub(super) fn check_block(&mut self, node: Node<'t>) -> Option<()> {
        self.scopes.push(Scope::new());
        for declaration in node.named_children().filter(|child| child.kind() == "lexical_declaration") {
            self.declare_names(declaration)?;
        }
        node.named_children().try_for_each(|child| self.check_data(child))?;
        self.scopes.pop().map(drop)
    }

    /// Checks `for … in` and `for … of`.
    pub(super) fn check_iteration(&mut self, node: Node<'t>) -> Option<()> {
        require(node.get_field("value").is_none())?;
        let (target, iterable) = (node.get_field("left")?, self.eval_field(node, "right")?);
        let element = match (node.get_field("operator")?.kind(), &iterable) {
            ("of", Value::Library(name)) if name == super::INPUT_STREAM => Value::Data,
            ("of", Value::Opaque) => Value::Opaque,
            ("of", _) => self.state.iterate(&iterable)?,
            _ => self.state.require_printable(&iterable).map(|()| Value::Data)?,
        };
        self.scopes.push(Scope::new());
        if node.get_field("kind").is_some_and(|keyword| keyword.kind() != "var") {
            self.declare_names(target)?;
        }
        self.bind_target(target, element)?;
        self.check_data(node.get_field("body")?)?;
        self.scopes.pop().map(drop)
    }

    /// Checks a function or a `catch` clause, whose parameters are data.
    pub(super) fn check_function(&mut self, node: Node<'t>) -> Option<()> {
        let mut name = node.get_field("name");
        if node.kind() == "function_declaration" {
            // A declaration can replace a global, and Node reads `Error.prepareStackTrace` from there.
            self.bind_target(name.take().filter(|name| !may_be_global(name.text()))?, Value::Data)?;
        }
        self.scopes.push(Scope::new());
        for pattern in name.into_iter().chain(node.get_field("parameter")).chain(node.get_field("parameters"))
        {
            self.declare_names(pattern)?;
            self.bind_target(pattern, Value::Data)?;
        }
        self.check_data(node.get_field("body")?)?;
        self.scopes.pop().map(drop)
    }
}
