//! The arguments of a call, and their roles in a library call.

use std::rc::Rc;

use super::Evaluator;
use super::heap::Object;
use super::value::Value;
use crate::analysis::script::library::Entry;
use crate::model::library::ArgumentRole;
use crate::model::span::Span;
use crate::syntax::scripts::program::ast::Item;

/// How deep options objects may nest, as in `{datasources: {db: {url}}}`.
const MAX_OPTIONS_DEPTH: usize = 3;

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub keywords: Vec<(Rc<str>, Value)>,
    /// There may be further arguments, so a parameter without one is unknown instead of its default.
    pub is_open: bool,
}

impl Arguments {
    pub fn from_callback(positional: Vec<Value>) -> Self {
        Self { positional, keywords: Vec::new(), is_open: true }
    }

    pub fn iter_values(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.keywords.iter().map(|(_, value)| value))
    }
}

/// A call of a function that the library table lists, with one alternative of each argument.
pub struct LibraryCall<'c> {
    pub entry: &'c Entry,
    /// The access path of the function.
    pub path: &'c str,
    /// The connection of the receiver, or else of an argument.
    pub connection: Option<usize>,
    pub arguments: &'c Arguments,
    pub roles: &'c [ArgumentRole],
    /// The value for each of `roles`: positional arguments first.
    pub values: &'c [Value],
    pub span: Span,
}

impl<'c> LibraryCall<'c> {
    pub fn get_all(&self, role: ArgumentRole) -> impl Iterator<Item = &'c Value> + use<'c> {
        self.roles.iter().zip(self.values).filter(move |(own, _)| **own == role).map(|(_, value)| value)
    }

    pub fn get(&self, role: ArgumentRole) -> Option<&'c Value> {
        self.get_all(role).find(|value| !matches!(value, Value::Null))
    }

    pub fn is_enabled(&self, role: ArgumentRole) -> bool {
        self.get(role).is_some_and(Value::is_enabled)
    }

    /// Returns the positional arguments that have no particular role.
    pub fn get_operands(&self) -> Vec<Value> {
        self.get_all(ArgumentRole::Value).cloned().collect()
    }

    pub fn get_operand(&self, index: usize) -> &'c Value {
        self.get_all(ArgumentRole::Value).nth(index).unwrap_or(&Value::Null)
    }

    pub fn get_function_name(&self) -> &'c str {
        self.path.rsplit(['.', '#']).next().unwrap_or_default()
    }
}

impl Evaluator<'_, '_> {
    pub(super) fn eval_arguments(&mut self, items: &[Item]) -> Arguments {
        let mut arguments = Arguments::default();
        for item in items {
            match item {
                Item::Positional(value) => arguments.positional.push(self.eval(value)),
                Item::Keyed(key, value) => match (self.eval(key).to_key(), self.eval(value)) {
                    (Some(name), value) => arguments.keywords.push((name.into(), value)),
                    (None, _) => arguments.is_open = true,
                },
                Item::Spread(value) => {
                    let value = self.eval(value);
                    self.spread_value(&value, &mut arguments);
                }
            }
        }
        arguments
    }

    /// Appends the elements and members of `value` to `arguments`.
    pub(super) fn spread_value(&mut self, value: &Value, arguments: &mut Arguments) {
        let Some(collection) = self.heap.get_collection(value) else {
            arguments.is_open |= value.as_text().is_none();
            match value {
                Value::Text(_) => arguments.positional.push(value.clone()),
                Value::Null => {}
                _ => arguments.positional.push(Value::Unknown),
            }
            return;
        };
        arguments.is_open |= collection.is_inexact;
        arguments.positional.extend_from_slice(&collection.elements);
        arguments
            .keywords
            .extend(collection.members.iter().map(|(name, value)| (name.clone(), value.clone())));
        self.consume_steps(collection.elements.len() + collection.members.len());
    }

    pub(super) fn eval_collection(&mut self, items: &[Item]) -> Value {
        let arguments = self.eval_arguments(items);
        self.create_collection(arguments)
    }

    pub(super) fn create_collection(&mut self, arguments: Arguments) -> Value {
        let Arguments { positional: elements, keywords, is_open: is_inexact } = arguments;
        let members = keywords.into_iter().collect();
        Value::Object(self.heap.allocate(Object { elements, members, is_inexact, ..Object::default() }))
    }

    /// Returns the roles and values of `arguments` in a call of `entry`.
    pub(super) fn bind_roles(&self, entry: &Entry, arguments: &Arguments) -> (Vec<ArgumentRole>, Vec<Value>) {
        let roles = if entry.roles.is_empty() { entry.operation.get_default_roles() } else { &entry.roles };
        let further_role = roles.last().filter(|_| entry.is_variadic).unwrap_or(&ArgumentRole::Value);
        let (mut bound, mut options) = (Vec::new(), Vec::new());
        for (role, value) in roles.iter().chain(std::iter::repeat(further_role)).zip(&arguments.positional) {
            let is_map = self.heap.get_collection(value).is_some_and(|map| !map.members.is_empty());
            let takes_map = matches!(
                role,
                ArgumentRole::Value
                    | ArgumentRole::Filter
                    | ArgumentRole::Environment
                    | ArgumentRole::Default
            );
            if takes_map || !(is_map || matches!(value, Value::Function(_))) {
                bound.push((*role, value.clone()));
            }
            self.bind_options(value, MAX_OPTIONS_DEPTH, &mut options);
        }
        for (name, value) in &arguments.keywords {
            self.bind_keyword(name, value, MAX_OPTIONS_DEPTH, &mut bound);
        }
        bound.into_iter().chain(options).unzip()
    }

    fn bind_options(&self, options: &Value, depth: usize, bound: &mut Vec<(ArgumentRole, Value)>) {
        let maps = options.get_alternatives().iter().filter_map(|value| self.heap.get_collection(value));
        for (name, value) in maps.take(if depth > 0 { 1 } else { 0 }).flat_map(|map| &map.members) {
            self.bind_keyword(name, value, depth - 1, bound);
        }
    }

    fn bind_keyword(&self, name: &str, value: &Value, depth: usize, bound: &mut Vec<(ArgumentRole, Value)>) {
        match self.library.get_keyword_role(name) {
            // knex takes `connection` as a URL too.
            Some(ArgumentRole::Options) if value.as_text().is_some() => {
                bound.push((ArgumentRole::Url, value.clone()))
            }
            Some(ArgumentRole::Options) => self.bind_options(value, depth, bound),
            Some(role) => bound.push((role, value.clone())),
            None => {}
        }
    }
}
