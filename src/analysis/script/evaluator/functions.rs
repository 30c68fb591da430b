//! Calls of the program's own functions and classes, each of which is evaluated with the arguments that it receives.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::heap::{Object, ObjectId, ObjectKind};
use super::members::extend_path;
use super::value::{Closure, UNKNOWN_PATH, Value};
use super::{Activation, Arguments, Evaluator};
use crate::model::language::Language;
use crate::model::library::normalize_name;
use crate::model::span::Span;
use crate::syntax::scripts::program::ast::{
    BLOCK, CONSTRUCTOR, Expression, Function, Item, Jump, Parameter, Pattern, RECEIVER,
};
use crate::util::limits::PROGRAM_STEPS_BEFORE_WIDENING;

/// A function may be on the call stack this many times, as when a callback calls the helper that runs it.
const MAX_ACTIVE_CALLS: usize = 2;
/// The first calls of a function are always evaluated, because the globals that it reads may have changed.
const CALLS_BEFORE_MEMOIZATION: usize = 4;
/// The levels of an argument's content that distinguish two calls.
const FINGERPRINT_DEPTH: usize = 2;

#[derive(Default)]
struct FunctionHistory {
    call_count: usize,
    active_count: usize,
    step_count: usize,
    has_effect: bool,
    /// By the fingerprint of the arguments and the process state.
    results: BTreeMap<u64, Value>,
}

#[derive(Default)]
pub struct CallHistory {
    functions: BTreeMap<*const Function, FunctionHistory>,
    /// The first closure of each function of an inline program. It also keeps the keys of `functions` distinct.
    closures: Vec<Rc<Closure>>,
    /// Changes with the working directory, the environment and the connections.
    pub process_version: usize,
}

impl CallHistory {
    fn get_function(&mut self, closure: &Closure) -> &mut FunctionHistory {
        self.functions.entry(Rc::as_ptr(&closure.function)).or_default()
    }
}

impl Evaluator<'_, '_> {
    pub(super) fn create_closure(&mut self, function: &Rc<Function>) -> Value {
        let current = &self.heap[self.activation.scope];
        // Only in Ruby does a method see the names of its class.
        let skips_scope = current.kind == ObjectKind::Class && self.language != Language::Ruby;
        let scope = current.parent.filter(|_| skips_scope).unwrap_or(self.activation.scope);
        let closure = Rc::new(Closure {
            function: function.clone(),
            scope,
            source: self.activation.source.clone(),
            receiver: None,
        });
        if !self.call_history.functions.contains_key(&Rc::as_ptr(function)) {
            self.call_history.get_function(&closure);
            self.call_history.closures.push(closure.clone());
        }
        Value::Function(closure)
    }

    pub(super) fn eval_class(&mut self, base: &Expression, body: &Expression) -> Value {
        let base = self.eval(base);
        let parent = self.activation.scope;
        let class = self.heap.allocate(Object {
            kind: ObjectKind::Class,
            parent: Some(parent),
            base,
            ..Object::default()
        });
        self.heap.set_member(class, RECEIVER, Value::Object(class));
        self.activation.scope = class;
        self.eval(body);
        self.activation.scope = parent;
        Value::Object(class)
    }

    pub(super) fn eval_call(&mut self, callee: &Expression, items: &[Item], span: Span) -> Value {
        let Expression::Member { object, key } = callee else {
            let callee = match callee {
                Expression::Name(name) => self.resolve_name(name),
                _ => self.eval(callee),
            };
            let arguments = self.eval_arguments(items);
            return self.call_value(&callee, &arguments, span);
        };
        let (receiver, key) = (self.eval(object), self.eval(key));
        let arguments = self.eval_arguments(items);
        self.map_combinations(&[receiver, key], |evaluator, operands| match operands {
            [receiver, key] => evaluator.call_method(receiver, key, &arguments, span),
            _ => Value::Unknown,
        })
    }

    pub(super) fn call_method(
        &mut self,
        receiver: &Value,
        key: &Value,
        arguments: &Arguments,
        span: Span,
    ) -> Value {
        let name = key.as_literal();
        match (receiver, name) {
            (Value::Text(_), Some(name)) => {
                self.call_builtin_method("String", receiver, name, arguments, span)
            }
            (Value::Object(id), Some(name))
                if self.heap[*id].kind == ObjectKind::Collection
                    && !self.heap[*id].members.contains_key(name) =>
            {
                self.call_builtin_method("Collection", receiver, name, arguments, span)
            }
            (Value::Object(_), _) => {
                let method = self.get_member(receiver, key);
                self.call_value(&method, arguments, span)
            }
            (Value::External(external), _) if external.path.starts_with('<') => {
                self.call_library(&extend_path(&external.path, name), external.connection, arguments, span)
            }
            (Value::External(_), _) => {
                let method = self.get_member(receiver, key);
                self.call_value(&method, arguments, span)
            }
            (Value::Null, _) if self.activation.source.is_on_disk() => Value::Null,
            _ => self.call_library(&extend_path(UNKNOWN_PATH, name), None, arguments, span),
        }
    }

    pub(super) fn call_value(&mut self, callee: &Value, arguments: &Arguments, span: Span) -> Value {
        if self.jump.is_some() {
            return Value::Unknown;
        }
        self.with_depth_guard(|evaluator| match evaluator.force_import(callee.clone()) {
            Value::Function(closure) => evaluator.call_closure(&closure, arguments),
            Value::External(external) => {
                evaluator.call_library(&external.path, external.connection, arguments, span)
            }
            Value::Object(class) if evaluator.heap[class].kind == ObjectKind::Class => {
                evaluator.create_instance(class, arguments, span)
            }
            Value::Union(callees) => Value::from_alternatives(callees.iter().map(|callee| {
                evaluator.eval_optionally(|evaluator| evaluator.call_value(callee, arguments, span))
            })),
            Value::Unknown => evaluator.call_library(UNKNOWN_PATH, None, arguments, span),
            // Ruby reads an attribute with a call.
            value => value,
        })
    }

    fn create_instance(&mut self, class: ObjectId, arguments: &Arguments, span: Span) -> Value {
        let base = Value::Object(class);
        let instance = self.heap.allocate(Object { kind: ObjectKind::Instance, base, ..Object::default() });
        match self.find_member(instance, CONSTRUCTOR) {
            Ok(constructor) => drop(self.call_value(&constructor, arguments, span)),
            // A data class stores its keyword arguments.
            Err(_) => self.heap[instance].members.extend(arguments.keywords.iter().cloned()),
        }
        Value::Object(instance)
    }

    fn call_closure(&mut self, closure: &Closure, arguments: &Arguments) -> Value {
        let history = self.call_history.get_function(closure);
        if history.active_count >= MAX_ACTIVE_CALLS {
            return Value::Unknown;
        }
        // Further calls of an expensive function that has reached no effect share one evaluation with unknown arguments.
        let is_memoized = history.call_count >= CALLS_BEFORE_MEMOIZATION;
        let is_widened =
            is_memoized && history.step_count > PROGRAM_STEPS_BEFORE_WIDENING && !history.has_effect;
        let widened_arguments = Arguments::from_callback(Vec::new());
        let arguments = if is_widened { &widened_arguments } else { arguments };
        let fingerprint =
            is_memoized.then(|| if is_widened { 0 } else { self.compute_fingerprint(closure, arguments) });
        let history = self.call_history.get_function(closure);
        if let Some(result) = fingerprint.and_then(|fingerprint| history.results.get(&fingerprint)) {
            self.effect_count += usize::from(history.has_effect);
            return result.clone();
        }
        history.call_count += 1;
        history.active_count += 1;
        let (first_step, first_effect) = (self.step_count, self.effect_count);
        let result = self.eval_function_body(closure, arguments);
        let history = self.call_history.get_function(closure);
        history.active_count -= 1;
        history.step_count = history.step_count.saturating_add(self.step_count - first_step);
        history.has_effect |= self.effect_count > first_effect;
        history.results.extend(fingerprint.map(|fingerprint| (fingerprint, result.clone())));
        result
    }

    fn compute_fingerprint(&mut self, closure: &Closure, arguments: &Arguments) -> u64 {
        let mut hasher = DefaultHasher::new();
        (closure.scope, self.call_history.process_version, self.is_muted, arguments.is_open)
            .hash(&mut hasher);
        arguments.keywords.iter().for_each(|(name, _)| name.hash(&mut hasher));
        let receiver = closure.receiver.map(Value::Object);
        let values = arguments.iter_values().chain(&receiver);
        let value_count: usize =
            values.map(|value| self.heap.hash_value(value, FINGERPRINT_DEPTH, &mut hasher)).sum();
        self.consume_steps(value_count / 8);
        hasher.finish()
    }

    fn eval_function_body(&mut self, closure: &Closure, arguments: &Arguments) -> Value {
        let scope = self.heap.allocate(Object {
            kind: ObjectKind::FunctionScope,
            parent: Some(closure.scope),
            ..Object::default()
        });
        if let Some(receiver) = closure.receiver {
            self.heap.set_member(scope, RECEIVER, Value::Object(receiver));
        }
        let caller = std::mem::replace(&mut self.activation, Activation::new(scope, closure.source.clone()));
        self.bind_parameters(&closure.function.parameters, arguments);
        let last_value = self.eval(&closure.function.body);
        let mut callee = std::mem::replace(&mut self.activation, caller);
        match callee.yield_directory {
            Some(directory) => self.set_directory(directory),
            None => callee.results.extend(self.jump.is_none().then_some(last_value)),
        }
        self.jump = self.jump.filter(|jump| *jump == Jump::Exit);
        Value::from_alternatives(callee.results)
    }

    fn bind_parameters(&mut self, parameters: &[Parameter], arguments: &Arguments) {
        let (mut positional, mut keywords) =
            (arguments.positional.iter().cloned(), arguments.keywords.clone());
        let take_keyword = |keywords: &mut Vec<(Rc<str>, Value)>, name: &str| {
            let index =
                keywords.iter().position(|(keyword, _)| **keyword == *name.trim_start_matches('$'))?;
            Some(keywords.remove(index).1)
        };
        if let Some(block) = take_keyword(&mut keywords, BLOCK) {
            self.heap.set_member(self.activation.scope, BLOCK, block);
        }
        let get_name = |parameter: &Parameter| match parameter {
            Parameter::Single(target) => get_target_name(target).map(String::from),
            _ => None,
        };
        let mut named_values = Vec::from_iter(
            parameters.iter().map(|parameter| take_keyword(&mut keywords, &get_name(parameter)?)),
        )
        .into_iter();
        for parameter in parameters {
            let (target, value) = match (parameter, named_values.next().flatten()) {
                (Parameter::Single(target), Some(value)) => (target, value),
                (Parameter::Single(target), None) if let Some(value) = positional.next() => (target, value),
                // Ruby passes keyword arguments that no parameter names as a last positional hash.
                (Parameter::Single(target), None)
                    if !keywords.is_empty() && self.language == Language::Ruby =>
                {
                    (target, self.heap.create_map(std::mem::take(&mut keywords)))
                }
                (Parameter::Single(target @ Pattern::Default(..)), None) if !arguments.is_open => {
                    (target, Value::Null)
                }
                (Parameter::Single(target), None) => (target, Value::Unknown),
                (Parameter::Rest(target), _) => {
                    (target, self.heap.create_list(positional.by_ref(), arguments.is_open))
                }
                (Parameter::Keywords(target), _) => {
                    (target, self.heap.create_map(std::mem::take(&mut keywords)))
                }
            };
            self.assign(target, &value);
        }
    }

    /// Calls each function among `arguments` with `value` for every parameter, as code that may not run.
    pub(super) fn call_callbacks(&mut self, arguments: &Arguments, value: &Value) {
        for callback in arguments.iter_values() {
            if let Value::Function(closure) = callback {
                let values = vec![value.clone(); closure.function.parameters.len()];
                self.call_callback(callback, values, Span::default());
            }
        }
    }

    pub(super) fn call_callback(&mut self, callback: &Value, values: Vec<Value>, span: Span) -> Value {
        self.eval_optionally(|evaluator| {
            evaluator.call_value(callback, &Arguments::from_callback(values), span)
        })
    }

    /// Calls what a framework may call after the main module: deferred callbacks, the function that the command line
    /// names as a subcommand, and any function of an inline program that has not been called.
    pub(super) fn call_remaining_functions(&mut self) {
        let has_exited = self.jump.take().is_some();
        let mut callbacks = std::mem::take(&mut self.deferred_callbacks);
        let subcommand =
            self.command_line.get_subcommand().map(|word| normalize_name(&word.replace('-', "_")));
        for (name, value) in &self.heap[self.main_scope].members {
            if let Value::Function(closure) = value
                && !has_exited
                && subcommand.as_ref().is_some_and(|word| *word == normalize_name(name))
                && self.call_history.get_function(closure).call_count == 0
            {
                callbacks.push(value.clone());
            }
        }
        for callback in &callbacks {
            self.call_callback(callback, Vec::new(), Span::default());
        }
        let mut index = 0;
        while let Some(closure) = self.call_history.closures.get(index).cloned() {
            if !closure.source.is_on_disk() && self.call_history.get_function(&closure).call_count == 0 {
                self.call_callback(&Value::Function(closure), Vec::new(), Span::default());
            }
            index += 1;
        }
    }
}

fn get_target_name(target: &Pattern) -> Option<&str> {
    match target {
        Pattern::Local(name) => Some(name),
        Pattern::Default(target, _) => get_target_name(target),
        _ => None,
    }
}
