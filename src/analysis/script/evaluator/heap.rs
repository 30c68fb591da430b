//! The mutable objects of a program, including its scopes, and the undo log with which branches are merged.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::value::Value;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(usize);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ObjectKind {
    /// A list or a map.
    #[default]
    Collection,
    FunctionScope,
    Module,
    Class,
    Instance,
}

#[derive(Default)]
pub struct Object {
    pub kind: ObjectKind,
    pub members: BTreeMap<Rc<str>, Value>,
    pub elements: Vec<Value>,
    /// At run time `elements` may lack some of its values, or have others.
    pub is_inexact: bool,
    /// The enclosing scope.
    pub parent: Option<ObjectId>,
    /// Provides the members that the object lacks: a superclass, or the class of an instance.
    pub base: Value,
}

/// The value of each member that a branch assigned.
pub type Assignments = BTreeMap<(ObjectId, Rc<str>), Value>;

pub struct UndoLog {
    /// Objects from this index on were created in the branch, and need no undo.
    first_new_index: usize,
    previous_values: BTreeMap<(ObjectId, Rc<str>), Option<Value>>,
}

/// Objects are never freed, so a cycle or a long chain of them needs no recursion.
#[derive(Default)]
pub struct Heap {
    objects: Vec<Object>,
    undo_logs: Vec<UndoLog>,
}

impl Heap {
    pub fn allocate(&mut self, object: Object) -> ObjectId {
        self.objects.push(object);
        ObjectId(self.objects.len() - 1)
    }

    pub fn create_list(&mut self, elements: impl IntoIterator<Item = Value>, is_inexact: bool) -> Value {
        Value::Object(self.allocate(Object {
            elements: elements.into_iter().collect(),
            is_inexact,
            ..Object::default()
        }))
    }

    pub fn create_map(&mut self, members: impl IntoIterator<Item = (Rc<str>, Value)>) -> Value {
        Value::Object(self.allocate(Object { members: members.into_iter().collect(), ..Object::default() }))
    }

    pub fn get_collection(&self, value: &Value) -> Option<&Object> {
        value.as_object().map(|id| &self[id]).filter(|object| object.kind == ObjectKind::Collection)
    }

    pub fn set_member(&mut self, id: ObjectId, name: &str, value: Value) {
        let name = Rc::<str>::from(name);
        let previous = self[id].members.insert(name.clone(), value);
        if let Some(log) = self.undo_logs.last_mut().filter(|log| id.0 < log.first_new_index) {
            log.previous_values.entry((id, name)).or_insert(previous);
        }
    }

    /// Returns the innermost scope from `scope` outward that has the variable `name`.
    pub fn find_scope(&self, scope: ObjectId, name: &str) -> Option<ObjectId> {
        std::iter::successors(Some(scope), |id| self[*id].parent)
            .find(|id| self[*id].members.contains_key(name))
    }

    pub fn begin_branch(&mut self) {
        self.undo_logs
            .push(UndoLog { first_new_index: self.objects.len(), previous_values: BTreeMap::new() });
    }

    /// Makes assignments permanent until `resume_branches` receives the result.
    pub fn suspend_branches(&mut self) -> Vec<UndoLog> {
        std::mem::take(&mut self.undo_logs)
    }

    pub fn resume_branches(&mut self, undo_logs: Vec<UndoLog>) {
        self.undo_logs = undo_logs;
    }

    /// Undoes the assignments since `begin_branch`, and returns them.
    pub fn end_branch(&mut self) -> Assignments {
        let previous_values = self.undo_logs.pop().map(|log| log.previous_values).unwrap_or_default();
        let undo = |((id, name), previous): ((ObjectId, Rc<str>), Option<Value>)| {
            let assigned = match previous {
                Some(previous) => self[id].members.insert(name.clone(), previous),
                None => self[id].members.remove(&name),
            };
            ((id, name), assigned.unwrap_or_default())
        };
        previous_values.into_iter().map(undo).collect()
    }

    /// Gives each member that one of `branches` assigned the union of its values at the end of all of them.
    pub fn merge_branches(&mut self, branches: &[Assignments]) {
        let mut merged: BTreeMap<_, Vec<Value>> = BTreeMap::new();
        for (key, value) in branches.iter().flatten() {
            merged.entry(key).or_default().push(value.clone());
        }
        for ((id, name), mut values) in merged {
            if values.len() < branches.len() {
                values.extend(self[*id].members.get(name).cloned());
            }
            self.set_member(*id, name, Value::from_alternatives(values));
        }
    }

    /// Feeds `value` to `hasher`, with the content of objects up to `depth` levels. Returns the number of values read.
    pub fn hash_value(&self, value: &Value, depth: usize, hasher: &mut impl Hasher) -> usize {
        std::mem::discriminant(value).hash(hasher);
        match value {
            Value::Boolean(truth) => truth.hash(hasher),
            Value::Number(number) => number.hash(hasher),
            Value::Text(text) => {
                (&text.text, &text.production_variable, text.stream.map(|stream| stream.0)).hash(hasher)
            }
            Value::External(external) => (&external.path, external.connection).hash(hasher),
            Value::Function(closure) => {
                (Rc::as_ptr(&closure.function), closure.scope, closure.receiver).hash(hasher)
            }
            Value::Import(import) => (&import.path, &import.members).hash(hasher),
            Value::Union(values) => {
                return values.iter().map(|value| self.hash_value(value, depth, hasher)).sum();
            }
            Value::Object(id)
                if depth > 0 && matches!(self[*id].kind, ObjectKind::Collection | ObjectKind::Instance) =>
            {
                let object = &self[*id];
                object.members.keys().for_each(|name| name.hash(hasher));
                let values = object.elements.iter().chain(object.members.values()).chain([&object.base]);
                return values.map(|value| self.hash_value(value, depth - 1, hasher)).sum();
            }
            Value::Object(id) => id.hash(hasher),
            Value::Unknown | Value::Null | Value::FileTest(_) => {}
        }
        1
    }
}

/// Only `allocate` creates an `ObjectId`, so every index is valid.
impl std::ops::Index<ObjectId> for Heap {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.objects[id.0]
    }
}

impl std::ops::IndexMut<ObjectId> for Heap {
    fn index_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut self.objects[id.0]
    }
}
