//! What an inline program prints, as far as it can hold a credential. The output of a script on disk is not followed.

use super::Evaluator;
use super::arguments::LibraryCall;
use super::members::ENVIRONMENT_PATH;
use super::value::Value;

const STEPS_PER_ENVIRONMENT_SCAN: usize = 500;

impl Evaluator<'_, '_> {
    /// Records the text from files and variables among `values`, and in the collections among them.
    pub(super) fn print_values(&mut self, values: &[Value]) {
        if self.activation.source.is_on_disk() {
            return;
        }
        let mut pending = Vec::from_iter(values.iter().rev().cloned());
        let (mut printed, mut visited, mut has_external_text) = (String::new(), Vec::new(), false);
        while let Some(value) = pending.pop().filter(|_| self.consume_steps(1)) {
            match self.expand_environment(&value) {
                Value::Text(text) => {
                    self.consume_steps(text.text.len() / super::strings::BYTES_PER_STEP);
                    has_external_text |= !text.provenance.is_typed();
                    printed.extend([&text.text, " "]);
                }
                Value::Union(values) => pending.extend_from_slice(&values),
                ref object @ Value::Object(id) if !visited.contains(&id) => {
                    visited.push(id);
                    let Some(collection) = self.heap.get_collection(object) else { continue };
                    for (name, member) in &collection.members {
                        pending.extend([member.clone(), Value::from_text(format!("\n{name}:"))]);
                    }
                    pending.extend_from_slice(&collection.elements);
                }
                _ => {}
            }
        }
        if has_external_text {
            self.interpreter.trace_known_text(self.frame, self.frame.stdout, printed);
        }
    }

    /// If `value` is the environment of an inline program and holds credentials, returns a map of those variables.
    /// Otherwise returns `value`.
    pub(super) fn expand_environment(&mut self, value: &Value) -> Value {
        let is_environment = matches!(value, Value::External(external) if external.path == ENVIRONMENT_PATH);
        if !is_environment
            || self.activation.source.is_on_disk()
            || !self.consume_steps(STEPS_PER_ENVIRONMENT_SCAN)
        {
            return value.clone();
        }
        let names = self.interpreter.list_credential_variables();
        let members = Vec::from_iter(
            names.iter().map(|name| (name.as_str().into(), self.get_environment_variable(name))),
        );
        if members.is_empty() {
            return value.clone();
        }
        let map = self.heap.create_map(members);
        map.as_object().into_iter().for_each(|id| self.heap[id].is_inexact = true);
        map
    }

    /// Returns the map that a call such as `json.dumps` serializes, so that printing the result prints its members.
    pub(super) fn find_serialized_map(&mut self, call: &LibraryCall) -> Option<Value> {
        let value = self.expand_environment(call.get_operand(0));
        let is_map = self.heap.get_collection(&value).is_some_and(|map| !map.members.is_empty());
        (is_map && !self.activation.source.is_on_disk()).then_some(value)
    }
}
