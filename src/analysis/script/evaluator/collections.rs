//! Operations on lists and maps.

use super::arguments::LibraryCall;
use super::heap::ObjectId;
use super::value::{Value, find_common_truth};
use super::{Arguments, Evaluator};
use crate::model::library::Operation;
use crate::model::provenance::Provenance;
use crate::model::value::SymbolicString;
use crate::syntax::scripts::program::ast::BLOCK;

/// The levels of a JSON document that are followed.
const MAX_JSON_DEPTH: usize = 8;

impl Evaluator<'_, '_> {
    /// Whether `container`, a string or a collection, contains `needle`, if that is known.
    pub(super) fn test_containment(&mut self, container: &Value, needle: &Value) -> Option<bool> {
        let Some(collection) = self.heap.get_collection(container) else {
            return Some(container.as_literal()?.contains(needle.as_literal()?));
        };
        let matches = Vec::from_iter(collection.elements.iter().map(|element| element.compare(needle)));
        let is_exact_list = !collection.is_inexact && collection.members.is_empty();
        self.consume_steps(matches.len() / 8);
        let truth = if matches.contains(&Some(true)) {
            Some(true)
        } else {
            find_common_truth(matches.into_iter().chain([Some(false)]))
        };
        truth.filter(|_| is_exact_list)
    }

    pub(super) fn collect_elements(&mut self, call: &LibraryCall) -> Value {
        let mut collected = Arguments::default();
        for operand in call.get_operands().iter().filter(|operand| !matches!(operand, Value::Function(_))) {
            // Only a map keeps the values of the environment. A list has its names.
            let operand =
                if call.path == "dict" { self.expand_environment(operand) } else { operand.clone() };
            self.spread_value(&operand, &mut collected);
        }
        collected.keywords.extend_from_slice(&call.arguments.keywords);
        self.create_collection(collected)
    }

    pub(super) fn get_with_default(&mut self, object: &Value, key: &Value, default: &Value) -> Value {
        let collection =
            self.heap.get_collection(object).filter(|map| !map.is_inexact && !map.members.is_empty());
        match (collection, key.as_literal()) {
            (Some(map), Some(name)) if !map.members.contains_key(name) && !matches!(default, Value::Null) => {
                default.clone()
            }
            _ => self.get_member(object, key),
        }
    }

    pub(super) fn list_values(&mut self, collection: &Value) -> Value {
        let Some(map) = self.heap.get_collection(collection).filter(|map| !map.members.is_empty()) else {
            return collection.clone();
        };
        let values = Vec::from_iter(map.elements.iter().chain(map.members.values()).cloned());
        self.consume_steps(values.len());
        self.heap.create_list(values, true)
    }

    pub(super) fn list_entries(&mut self, collection: &Value) -> Value {
        let collection = &self.expand_environment(collection);
        let members = self.heap.get_collection(collection).map(|map| map.members.clone()).unwrap_or_default();
        self.consume_steps(2 * members.len());
        let create_entry = |(key, value): (std::rc::Rc<str>, Value)| {
            self.heap.create_list([Value::from_text(&*key), value], false)
        };
        let entries = Vec::from_iter(members.into_iter().map(create_entry));
        self.heap.create_list(entries, true)
    }

    /// Returns the elements of `list` from `start` on. A slice with an `end` is unknown.
    pub(super) fn slice_list(&mut self, list: &Value, start: &Value, end: &Value) -> Value {
        let start = match (start, end) {
            (Value::Number(start), Value::Null) => usize::try_from(*start).ok(),
            (Value::Null, Value::Null) => Some(0),
            _ => None,
        };
        let Some((list, start)) = self.heap.get_collection(list).zip(start) else { return Value::Unknown };
        let (elements, is_inexact) =
            (list.elements.get(start..).unwrap_or_default().to_vec(), list.is_inexact);
        self.consume_steps(elements.len());
        self.heap.create_list(elements, is_inexact)
    }

    /// A branch does not undo this, so the list becomes inexact.
    pub(super) fn push_elements(&mut self, id: ObjectId, elements: &[Value]) {
        self.consume_steps(elements.len());
        self.heap[id].elements.extend_from_slice(elements);
        self.heap[id].is_inexact = true;
    }

    /// Adds the other operands to the first one, which it returns. `Extend` adds their elements and members.
    pub(super) fn extend_collection(&mut self, call: &LibraryCall) -> Value {
        let (collection, mut added) = (call.get_operand(0), Arguments::default());
        for operand in call.get_operands().iter().skip(1) {
            match call.entry.operation {
                Operation::Extend => self.spread_value(operand, &mut added),
                _ => added.positional.push(operand.clone()),
            }
        }
        if let Some(id) = collection.as_object() {
            self.push_elements(id, &added.positional);
        }
        for (name, value) in added.keywords.iter().chain(&call.arguments.keywords) {
            self.set_member(collection, &Value::from_text(&**name), value);
        }
        collection.clone()
    }

    pub(super) fn shift_list(&mut self, list: &Value) -> Value {
        let Some(list) = list.as_object().map(|id| &mut self.heap[id]) else { return Value::Unknown };
        let first = match (list.elements.is_empty(), list.is_inexact) {
            (true, true) => Value::Unknown,
            (true, false) => Value::Null,
            (false, _) => list.elements.remove(0),
        };
        let moved_count = list.elements.len();
        self.consume_steps(moved_count / 64);
        first
    }

    /// Evaluates `list.map(callback)`, `map(callback, list)` and their kin.
    pub(super) fn iterate_with_callback(&mut self, call: &LibraryCall) -> Value {
        let block = call.arguments.keywords.iter().find(|(name, _)| **name == *BLOCK).map(|(_, block)| block);
        let (first, second) = (call.get_operand(0), block.unwrap_or(call.get_operand(1)));
        let (list, callback) = if call.path.contains('#') { (first, second) } else { (second, first) };
        let mut call_with_element = |evaluator: &mut Self, element: &Value| match callback {
            // Ruby's `&:name` calls a method of each element.
            Value::Text(_) if block.is_some() => {
                evaluator.call_method(element, callback, &Arguments::default(), call.span)
            }
            // PHP names a function with a string.
            Value::Text(name) => {
                let function = evaluator.resolve_name(&name.text);
                evaluator.call_callback(&function, vec![element.clone()], call.span)
            }
            _ => evaluator.call_callback(callback, vec![element.clone()], call.span),
        };
        match call.entry.operation {
            Operation::Filter => self.filter_elements(list, &mut call_with_element),
            _ => self.map_elements(list, &mut call_with_element),
        }
    }

    pub(super) fn parse_json(&mut self, text: &Value) -> Value {
        let Some(text) = text.as_text().map(|text| self.resolve_content(text)) else { return Value::Unknown };
        let document = serde_json::from_str(&text.text).ok();
        let is_external = !text.provenance.is_typed();
        document
            .map(|document| self.convert_json(document, is_external.then_some(""), MAX_JSON_DEPTH))
            .unwrap_or_default()
    }

    /// `key` is the name by which reasons show a string, if the document is from a file or the environment.
    fn convert_json(&mut self, json: serde_json::Value, key: Option<&str>, depth: usize) -> Value {
        match json {
            serde_json::Value::Null => Value::Null,
            serde_json::Value::Bool(truth) => Value::Boolean(truth),
            serde_json::Value::Number(number) if key.is_none() => {
                number.as_i64().map(Value::Number).unwrap_or_default()
            }
            serde_json::Value::Number(number) => self.convert_json(number.to_string().into(), key, depth),
            serde_json::Value::String(text) => {
                let provenance = key.map(|key| Provenance::from_expansion(&text, format!("{{{key}}}")));
                Value::from_text(SymbolicString { provenance: provenance.unwrap_or_default(), ..text.into() })
            }
            _ if depth == 0 => Value::Unknown,
            // A long array is data, not settings.
            serde_json::Value::Array(elements) if elements.len() > crate::util::limits::MAX_DEPTH => {
                Value::Unknown
            }
            serde_json::Value::Array(elements) => {
                let elements = Vec::from_iter(
                    elements.into_iter().map(|element| self.convert_json(element, key, depth - 1)),
                );
                self.heap.create_list(elements, false)
            }
            serde_json::Value::Object(members) => {
                let convert_member = |(name, member): (String, _)| {
                    let value = self.convert_json(member, key.map(|_| name.as_str()), depth - 1);
                    (name.into(), value)
                };
                let members = Vec::from_iter(members.into_iter().map(convert_member));
                self.heap.create_map(members)
            }
        }
    }
}
