//! The abstract interpreter for programs in general-purpose languages. It follows values through variables, functions
//! and project modules to library calls, and emits the actions that data/libraries gives for those.
//!
//! It never proves that a program is harmless, so an imprecise value cannot cause an `allow`.

mod arguments;
mod clients;
mod collections;
mod command_line;
mod environment;
mod files;
mod flow;
mod functions;
mod heap;
mod members;
mod modules;
mod operations;
mod output;
mod paths;
mod processes;
mod source;
mod strings;
mod value;

use std::collections::BTreeMap;
use std::rc::Rc;

use arguments::Arguments;
use clients::Connection;
use command_line::CommandLine;
use flow::GlobFilter;
use functions::CallHistory;
use heap::{Heap, Object, ObjectId, ObjectKind};
pub use modules::ModuleFinder;
pub use source::{Source, SourceKind};
use value::Value;

use super::library::LibraryTable;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::model::language::Language;
use crate::model::value::SymbolicString;
use crate::syntax::scripts::program::ast::{Expression, Jump, Operator, Pattern, RECEIVER};
use crate::util::limits::{Limit, MAX_PROGRAM_STEPS};

/// This many steps of the evaluator consume one step of the call's budget.
const STEPS_PER_BUDGET_STEP: usize = 32;
/// This many nested expressions count as one level of the call's depth limit.
const LEVELS_PER_BUDGET_LEVEL: usize = 5;

/// The function or module that is being evaluated.
#[derive(Clone)]
struct Activation {
    scope: ObjectId,
    source: Rc<Source>,
    /// The values that the function has returned or yielded on any path.
    results: Vec<Value>,
    /// The working directory at the function's first `yield`.
    yield_directory: Option<SymbolicString>,
    /// The code is at the top level of an imported module.
    is_import: bool,
}

struct Evaluator<'i, 'a> {
    interpreter: &'i mut Interpreter<'a>,
    /// The frame of the command that runs the program.
    frame: &'i Frame,
    language: Language,
    library: LibraryTable,
    module_finder: ModuleFinder,
    /// The scope of each project module that has been imported, by path.
    modules: BTreeMap<String, ObjectId>,
    /// The value that each included PHP file has returned, by path.
    module_results: BTreeMap<String, Value>,
    command_line: CommandLine,
    heap: Heap,
    main_scope: ObjectId,
    activation: Activation,
    /// The jump that the current path has taken.
    jump: Option<Jump>,
    /// `None` outside a loop over a glob.
    glob_filter: Option<GlobFilter>,
    /// Effects are not emitted, because the code probably runs only if its module is the main one.
    is_muted: bool,
    connections: Vec<Connection>,
    call_history: CallHistory,
    deferred_callbacks: Vec<Value>,
    /// The number of library calls so far that have or may have an effect.
    effect_count: usize,
    step_count: usize,
    depth: usize,
    is_exhausted: bool,
}

impl<'a> Interpreter<'a> {
    /// Evaluates `source` as the main module of a process that receives `arguments`.
    #[inline(never)]
    pub(in crate::analysis::script) fn eval_source_as_process(
        &mut self,
        frame: &Frame,
        language: Language,
        source: Source,
        arguments: Vec<SymbolicString>,
    ) {
        let Some(library) = LibraryTable::load(language) else { return };
        let module_finder = ModuleFinder::new(self, language, source.get_path());
        let mut heap = Heap::default();
        let main_scope = heap.allocate(Object { kind: ObjectKind::Module, ..Object::default() });
        heap.set_member(main_scope, RECEIVER, Value::Object(main_scope));
        self.with_child_scope(self.shell.scope.to_child_process(), |interpreter| {
            let mut evaluator = Evaluator {
                interpreter,
                frame,
                language,
                library,
                module_finder,
                modules: source.get_path().map(|path| (path.to_owned(), main_scope)).into_iter().collect(),
                module_results: BTreeMap::new(),
                command_line: CommandLine::new(arguments),
                heap,
                main_scope,
                activation: Activation::new(main_scope, Rc::new(source)),
                jump: None,
                glob_filter: None,
                is_muted: false,
                connections: Vec::new(),
                call_history: CallHistory::default(),
                deferred_callbacks: Vec::new(),
                effect_count: 0,
                step_count: 0,
                depth: 0,
                is_exhausted: false,
            };
            evaluator.load_startup_dotenv();
            evaluator.eval_current_source();
            evaluator.call_remaining_functions();
        });
    }
}

impl Activation {
    fn new(scope: ObjectId, source: Rc<Source>) -> Self {
        Self { scope, source, results: Vec::new(), yield_directory: None, is_import: false }
    }
}

impl Evaluator<'_, '_> {
    /// Returns whether the evaluation may go on after `step_count` more steps. Otherwise reports the limit.
    fn consume_steps(&mut self, step_count: usize) -> bool {
        let charged_steps = self.step_count / STEPS_PER_BUDGET_STEP;
        self.step_count = self.step_count.saturating_add(step_count);
        if self.step_count > MAX_PROGRAM_STEPS {
            self.interpreter.emit_over_limit(self.frame, Limit::Expansions);
        }
        let due_steps = self.step_count / STEPS_PER_BUDGET_STEP - charged_steps;
        self.is_exhausted |= !self.interpreter.consume_steps(self.frame, due_steps);
        !self.is_exhausted
    }

    /// Calls `eval` one level deeper, unless that exceeds a limit.
    fn with_depth_guard(&mut self, eval: impl FnOnce(&mut Self) -> Value) -> Value {
        let is_charged = self.depth.is_multiple_of(LEVELS_PER_BUDGET_LEVEL);
        if is_charged && self.interpreter.budget.is_at_max_depth() {
            self.interpreter.emit_over_limit(self.frame, Limit::CallDepth);
        }
        if !self.consume_steps(1) {
            return Value::Unknown;
        }
        self.depth += 1;
        if is_charged {
            self.interpreter.budget.increment_depth();
        }
        let value = eval(self);
        if is_charged {
            self.interpreter.budget.decrement_depth();
        }
        self.depth -= 1;
        value
    }

    fn eval(&mut self, expression: &Expression) -> Value {
        self.with_depth_guard(|evaluator| {
            let value = evaluator.eval_unforced(expression);
            evaluator.force_import(value)
        })
    }

    /// Like `eval`, but leaves a project module unparsed.
    fn eval_lazily(&mut self, expression: &Expression) -> Value {
        self.with_depth_guard(|evaluator| evaluator.eval_unforced(expression))
    }

    fn eval_unforced(&mut self, expression: &Expression) -> Value {
        match expression {
            Expression::Unknown => Value::Unknown,
            Expression::Null => Value::Null,
            Expression::Boolean(truth) => Value::Boolean(*truth),
            Expression::Number(number) => Value::Number(*number),
            Expression::Text(text) => self.create_text(text.as_str().into()),
            Expression::Template(parts) => self.eval_template(parts),
            Expression::Name(name) => self.eval_name(name),
            Expression::Member { object, key } => self.eval_member(object, key),
            Expression::Collection(items) => self.eval_collection(items),
            Expression::Call { callee, arguments, span } => self.eval_call(callee, arguments, *span),
            Expression::Binary { operator, left, right } => {
                let left = self.eval(left);
                self.eval_operator(*operator, left, right)
            }
            Expression::Not(operand) => match self.eval(operand) {
                Value::FileTest(value::FileTest::Exists) => Value::FileTest(value::FileTest::Exists),
                value => Value::from_truth(value.get_truth().map(|truth| !truth)),
            },
            Expression::Assign { target, operator, value } => self.eval_assignment(target, *operator, value),
            Expression::Function(function) => self.create_closure(function),
            Expression::Class { base, body } => self.eval_class(base, body),
            Expression::Import(specifier) => {
                let specifier = self.eval(specifier);
                self.import_module(&specifier)
            }
            Expression::Block(statements) => self.eval_block(statements),
            Expression::If(branches) => self.eval_if(branches),
            Expression::Loop(statement) => self.eval_loop(statement),
            Expression::Try { body, handlers } => self.eval_try(body, handlers),
            Expression::With { resources, body } => self.eval_with(resources, body),
            Expression::Yield(value) => self.eval_yield(value),
            Expression::Jump(jump, value) => self.eval_jump(*jump, value),
        }
    }

    fn eval_operator(&mut self, operator: Operator, left: Value, right: &Expression) -> Value {
        if matches!(operator, Operator::And | Operator::Or) {
            return self.eval_short_circuit(operator == Operator::Or, left, right);
        }
        let right = self.eval(right);
        match operator {
            Operator::Equal => Value::from_truth(left.compare(&right)),
            Operator::In => Value::from_truth(self.test_containment(&right, &left)),
            _ => self.map_combinations(&[left, right], |evaluator, operands| match (operator, operands) {
                (Operator::Append, [list @ Value::Object(id), element]) => {
                    evaluator.push_elements(*id, std::slice::from_ref(element));
                    list.clone()
                }
                (Operator::Add | Operator::Append, [left, right]) => evaluator.add_values(left, right),
                (Operator::Divide, [Value::Text(_), _] | [_, Value::Text(_)]) => {
                    evaluator.join_paths(operands)
                }
                (Operator::Modulo, [Value::Text(format), values]) => {
                    evaluator.format_with_operand(format, values)
                }
                _ => Value::Unknown,
            }),
        }
    }

    /// Returns the union of the results of `apply` for each choice among the alternatives of `values`.
    fn map_combinations(
        &mut self,
        values: &[Value],
        mut apply: impl FnMut(&mut Self, &[Value]) -> Value,
    ) -> Value {
        if !values.iter().any(|value| matches!(value, Value::Union(_))) {
            return apply(self, values);
        }
        let combinations = value::expand_alternatives(values);
        self.consume_steps(combinations.len() * values.len());
        Value::from_alternatives(combinations.iter().map(|combination| apply(self, combination)))
    }

    fn eval_assignment(&mut self, target: &Pattern, operator: Option<Operator>, value: &Expression) -> Value {
        if let Pattern::Member { object, key } = target {
            let (object, key) = (self.eval(object), self.eval(key));
            let value = match operator {
                Some(operator) => {
                    let current = self.get_member(&object, &key);
                    self.eval_operator(operator, current, value)
                }
                None => self.eval(value),
            };
            self.set_member(&object, &key, &value);
            return value;
        }
        let value = match (operator, target) {
            (Some(operator), Pattern::Local(name) | Pattern::Nonlocal(name)) => {
                let current = self.get_variable(name).unwrap_or_default();
                self.eval_operator(operator, current, value)
            }
            _ => self.eval_lazily(value),
        };
        self.assign(target, &value);
        value
    }

    fn assign(&mut self, target: &Pattern, value: &Value) {
        let scope = self.activation.scope;
        match target {
            Pattern::Ignore => {}
            Pattern::Local(name) => {
                // The modules that the main one imports run at once. Theirs are parsed when a name from them is used.
                let value =
                    if scope == self.main_scope { self.force_import(value.clone()) } else { value.clone() };
                self.heap.set_member(scope, name, value);
            }
            Pattern::Nonlocal(name) => {
                let outermost = || std::iter::successors(Some(scope), |id| self.heap[*id].parent).last();
                let owner = self.heap.find_scope(scope, name).or_else(outermost).unwrap_or(scope);
                self.heap.set_member(owner, name, value.clone());
            }
            Pattern::Member { object, key } => {
                let (object, key) = (self.eval(object), self.eval(key));
                self.set_member(&object, &key, value);
            }
            Pattern::Destructure(targets) => {
                for (key, target) in targets {
                    let key = self.eval(key);
                    let member = self.get_member(value, &key);
                    self.assign(target, &member);
                }
            }
            Pattern::Default(target, default) => {
                let value = if matches!(value, Value::Null) { self.eval(default) } else { value.clone() };
                self.assign(target, &value);
            }
            Pattern::Wildcard => self.import_all_members(value),
        }
    }
}
