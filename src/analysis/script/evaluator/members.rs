//! Reads and writes of variables and members.

use super::Evaluator;
use super::arguments::Arguments;
use super::heap::{ObjectId, ObjectKind};
use super::value::{Closure, LazyImport, UNKNOWN_PATH, Value};
use crate::model::language::Language;
use crate::model::span::Span;
use crate::syntax::scripts::program::ast::{DEFAULT_EXPORT, Expression, RECEIVER};
use crate::util::limits::MAX_DEPTH;

/// The access path of the environment variables.
pub const ENVIRONMENT_PATH: &str = "<env>";
/// A longer access path loses its middle.
const MAX_PATH_BYTES: usize = 200;

impl Evaluator<'_, '_> {
    pub(super) fn get_variable(&mut self, name: &str) -> Option<Value> {
        let owner = self.heap.find_scope(self.activation.scope, name)?;
        let value = self.heap[owner].members.get(name)?.clone();
        Some(match &self.glob_filter {
            Some(filter) => filter.apply(value),
            None => value,
        })
    }

    /// Returns the value of `name` without calling it. A name that the program does not define belongs to a library.
    pub(super) fn resolve_name(&mut self, name: &str) -> Value {
        let receiver = (self.language == Language::Ruby).then(|| self.get_variable(RECEIVER)).flatten();
        let method = receiver.and_then(|receiver| self.find_member(receiver.as_object()?, name).ok());
        // A qualified name of PHP or Perl finds a function or class of the project by its last segment.
        let unqualified_name = name.rsplit('.').next().unwrap_or(name);
        match (self.get_variable(unqualified_name), method) {
            (None | Some(Value::Function(_)), Some(value)) | (Some(value), _) => value,
            (None, None) => {
                let scopes = std::iter::successors(Some(self.activation.scope), |id| self.heap[*id].parent);
                let wildcard_import = match scopes.last().map(|module| &self.heap[module].base) {
                    Some(Value::External(module)) => Some(format!("{}.{name}", module.path)),
                    _ => None,
                };
                let path = wildcard_import.filter(|path| self.library.is_listed(path));
                self.apply_property(path.unwrap_or_else(|| name.to_owned()), None)
            }
        }
    }

    pub(super) fn eval_name(&mut self, name: &str) -> Value {
        match self.resolve_name(name) {
            // Ruby calls a method without parentheses.
            method @ Value::Function(_) if self.language == Language::Ruby && self.is_method(name) => {
                self.call_value(&method, &Arguments::default(), Span::default())
            }
            value => value,
        }
    }

    fn is_method(&self, name: &str) -> bool {
        let owner = self.heap.find_scope(self.activation.scope, name);
        owner.is_none_or(|owner| self.heap[owner].kind != ObjectKind::FunctionScope)
            && name.starts_with(|first: char| first.is_lowercase() || first == '_')
    }

    pub(super) fn eval_member(&mut self, object: &Expression, key: &Expression) -> Value {
        let (object, key) = (self.eval_lazily(object), self.eval(key));
        self.get_member(&object, &key)
    }

    pub(super) fn get_member(&mut self, object: &Value, key: &Value) -> Value {
        self.map_combinations(&[object.clone(), key.clone()], |evaluator, operands| match operands {
            [object, key] => evaluator.get_single_member(object, key),
            _ => Value::Unknown,
        })
    }

    fn get_single_member(&mut self, object: &Value, key: &Value) -> Value {
        let name = key.to_key();
        match (object, name.as_deref()) {
            (Value::Import(import), Some(name)) if import.members.len() < MAX_DEPTH => {
                let members = import.members.iter().cloned().chain([name.to_owned()]).collect();
                Value::Import(LazyImport { path: import.path.clone(), members }.into())
            }
            (Value::Object(id), Some(name)) => match self.find_member(*id, name) {
                Ok(value) => value,
                Err(_) if let Some(element) = self.get_element(*id, key) => element,
                Err(_) if name == DEFAULT_EXPORT && self.language == Language::Node => object.clone(),
                Err(_) if let Some(module) = self.import_submodule(*id, name) => module,
                Err(base) => self.get_single_member(&base, key),
            },
            (_, Some(DEFAULT_EXPORT)) if self.language == Language::Node => object.clone(),
            (Value::External(external), name) => match (external.path.as_str(), name) {
                (ENVIRONMENT_PATH, Some(name)) => self.get_environment_variable(name),
                (super::command_line::OPTIONS_PATH, Some(name)) => self.command_line.get_option(name),
                (path, name) => self.apply_property(extend_path(path, name), external.connection),
            },
            (Value::Text(_), Some(name)) => self.apply_string_property(object, name),
            (Value::Unknown, Some(_)) => Value::from_path(extend_path(UNKNOWN_PATH, name.as_deref()), None),
            _ => Value::Unknown,
        }
    }

    /// Looks for `name` in the object `id` and its bases. The error is the first base that is not an object.
    pub(super) fn find_member(&self, id: ObjectId, name: &str) -> Result<Value, Value> {
        let mut object = &self.heap[id];
        for _ in 0..MAX_DEPTH {
            // Ruby's `attr_reader` exposes the instance variable of the same name.
            let attribute =
                || (self.language == Language::Ruby).then(|| object.members.get(&*format!("@{name}")))?;
            match (object.members.get(name).or_else(attribute), &object.base) {
                (Some(Value::Function(closure)), _) if self.heap[id].kind != ObjectKind::Module => {
                    return Ok(Value::Function(
                        Closure { receiver: Some(id), ..Closure::clone(closure) }.into(),
                    ));
                }
                (Some(value), _) => return Ok(value.clone()),
                (None, Value::Object(base)) => object = &self.heap[*base],
                (None, base @ Value::External(_)) => return Err(base.clone()),
                (None, _) => break,
            }
        }
        Err(Value::Unknown)
    }

    /// Returns the element at the index `key`, if that is a number.
    fn get_element(&self, id: ObjectId, key: &Value) -> Option<Value> {
        let (list, Value::Number(index)) = (&self.heap[id], key) else { return None };
        let element = usize::try_from(*index).ok().map(|index| list.elements.get(index));
        Some(match element {
            Some(Some(element)) if !list.is_inexact || list.elements.len() == 1 => element.clone(),
            Some(None) if !list.is_inexact && list.kind == ObjectKind::Collection => Value::Null,
            _ => Value::Unknown,
        })
    }

    pub(super) fn set_member(&mut self, object: &Value, key: &Value, value: &Value) {
        for object in object.get_alternatives() {
            match (object, key) {
                (Value::Object(id), Value::Text(_)) if let Some(name) = key.as_literal() => {
                    self.heap.set_member(*id, name, value.clone());
                }
                (Value::Object(id), _) => {
                    let index =
                        if let Value::Number(index) = key { usize::try_from(*index).ok() } else { None };
                    let list = &mut self.heap[*id];
                    match index.and_then(|index| list.elements.get_mut(index)) {
                        Some(element) => *element = value.clone(),
                        // PHP appends with `$list[] = $value`.
                        None if matches!(key, Value::Null) => {
                            self.push_elements(*id, std::slice::from_ref(value))
                        }
                        None => list.is_inexact = true,
                    }
                }
                (Value::External(external), _) if external.path == ENVIRONMENT_PATH => {
                    self.set_environment_variable(key, value);
                }
                _ => {}
            }
        }
    }
}

/// Appends the member `name` to the access path `path`.
pub fn extend_path(path: &str, name: Option<&str>) -> String {
    let name = name.filter(|name| name.len() < MAX_PATH_BYTES).unwrap_or(UNKNOWN_PATH);
    let start = if path.len() > MAX_PATH_BYTES {
        path.split('.').next().filter(|first| first.len() < MAX_PATH_BYTES)
    } else {
        Some(path)
    };
    format!("{}.{name}", start.unwrap_or(UNKNOWN_PATH))
}
