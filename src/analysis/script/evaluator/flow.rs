//! Blocks, branches, loops and jumps. Code that known values make unreachable is skipped.

use std::rc::Rc;

use super::Evaluator;
use super::heap::Assignments;
use super::value::{FileTest, Value, is_informative};
use crate::syntax::scripts::program::ast::{Expression, Jump, Loop};
use crate::util::limits::PROGRAM_STEPS_BEFORE_WIDENING;

/// What the conditions so far say about the file that stands for the matches of a glob.
#[derive(Clone)]
pub enum GlobFilter {
    All,
    Suffix(Rc<str>),
    Unknown,
}

/// The end of a branch that may or may not run.
struct BranchOutcome {
    value: Value,
    jump: Option<Jump>,
    assignments: Assignments,
}

impl Evaluator<'_, '_> {
    pub(super) fn eval_block(&mut self, statements: &[Expression]) -> Value {
        let mut value = Value::Null;
        for statement in statements {
            if self.jump.is_some() || self.is_exhausted {
                return Value::Unknown;
            }
            // The module of an import statement is parsed when one of its names is used.
            value = match statement {
                Expression::Assign { .. } | Expression::Block(_) => self.eval_lazily(statement),
                _ => self.eval(statement),
            };
        }
        value
    }

    fn eval_branch(&mut self, eval: impl FnOnce(&mut Self) -> Value) -> BranchOutcome {
        let (outer_jump, was_muted) = (self.jump.take(), self.is_muted);
        self.is_muted |= self.activation.is_import;
        self.heap.begin_branch();
        let value = eval(self);
        let assignments = self.heap.end_branch();
        self.is_muted = was_muted;
        self.consume_steps(assignments.len());
        BranchOutcome { value, jump: std::mem::replace(&mut self.jump, outer_jump), assignments }
    }

    /// Continues after one of `outcomes`, and returns the union of their values.
    fn merge_outcomes(&mut self, outcomes: Vec<BranchOutcome>) -> Value {
        self.jump = self.jump.max(outcomes.iter().map(|outcome| outcome.jump).min().flatten());
        let (mut values, mut branches) = (Vec::new(), Vec::new());
        for mut outcome in outcomes.into_iter().filter(|outcome| outcome.jump != Some(Jump::Exit)) {
            match outcome.jump {
                None => values.push(outcome.value),
                Some(Jump::Return) => outcome.assignments.retain(|(id, _), _| *id != self.activation.scope),
                Some(_) => {}
            }
            branches.push(outcome.assignments);
        }
        self.heap.merge_branches(&branches);
        Value::from_alternatives(values)
    }

    /// Calls `eval` for code that may not run. Returns its value, unless it ends in a jump.
    pub(super) fn eval_optionally(&mut self, eval: impl FnOnce(&mut Self) -> Value) -> Value {
        let outcome = self.eval_branch(eval);
        let value = if outcome.jump.is_none() { outcome.value.clone() } else { Value::Unknown };
        let skipped = BranchOutcome { value: Value::Null, jump: None, assignments: Assignments::new() };
        self.merge_outcomes(vec![outcome, skipped]);
        value
    }

    pub(super) fn eval_if(&mut self, branches: &[(Expression, Expression)]) -> Value {
        let mut outcomes = Vec::new();
        for (condition, body) in branches {
            let test = self.eval(condition);
            match test.get_truth() {
                Some(false) => {}
                Some(true) if outcomes.is_empty() => return self.eval(body),
                Some(true) => {
                    outcomes.push(self.eval_branch(|evaluator| evaluator.eval(body)));
                    return self.merge_outcomes(outcomes);
                }
                // An exception handler has no condition that could select files.
                None if matches!(condition, Expression::Unknown) => {
                    outcomes.push(self.eval_branch(|evaluator| evaluator.eval(body)));
                }
                None => outcomes.push(self.with_condition(&test, |evaluator| {
                    evaluator.eval_branch(|evaluator| evaluator.eval(body))
                })),
            }
        }
        outcomes.push(BranchOutcome { value: Value::Null, jump: None, assignments: Assignments::new() });
        self.merge_outcomes(outcomes)
    }

    /// Calls `eval` for code that runs if the unknown `test` holds, which may select among the matches of a glob.
    fn with_condition<T>(&mut self, test: &Value, eval: impl FnOnce(&mut Self) -> T) -> T {
        if self.glob_filter.is_none() || matches!(test, Value::FileTest(FileTest::Exists)) {
            return eval(self);
        }
        self.glob_filter = Some(match test {
            Value::FileTest(FileTest::HasSuffix(suffix)) => GlobFilter::Suffix(suffix.clone()),
            _ => GlobFilter::Unknown,
        });
        let result = eval(self);
        self.glob_filter = Some(GlobFilter::Unknown);
        result
    }

    pub(super) fn eval_short_circuit(&mut self, is_or: bool, left: Value, right: &Expression) -> Value {
        match left.get_truth() {
            Some(truth) if truth == is_or => return left,
            Some(_) => return self.eval(right),
            None => {}
        }
        let eval_right = |evaluator: &mut Self| evaluator.eval_optionally(|evaluator| evaluator.eval(right));
        if !is_or {
            return match (self.with_condition(&left, eval_right), left) {
                (right, _) if right.get_truth() == Some(false) => right,
                (test, Value::FileTest(FileTest::Exists)) | (Value::FileTest(FileTest::Exists), test) => test,
                _ => Value::Unknown,
            };
        }
        // An unset variable of the environment selects the default after it.
        let is_missing = |value: &&Value| match value {
            Value::Text(text) => {
                (text.text.is_empty() || text.is_only(crate::model::value::Placeholder::Unset))
                    && text.production_variable.is_none()
            }
            value => value.get_truth() == Some(false) || matches!(value, Value::Number(0)),
        };
        let present =
            Vec::from_iter(left.get_alternatives().iter().filter(|value| !is_missing(value)).cloned());
        match eval_right(self) {
            Value::FileTest(FileTest::Exists) if matches!(left, Value::FileTest(FileTest::Exists)) => left,
            right => Value::from_alternatives(present.into_iter().chain([right])),
        }
    }

    pub(super) fn eval_loop(&mut self, statement: &Loop) -> Value {
        let mut iterable = self.eval(&statement.iterable);
        if let Some(filter) = &statement.filter {
            iterable = self.filter_elements(&iterable, &mut |evaluator, element| {
                evaluator.assign(&statement.target, element);
                evaluator.eval(filter)
            });
        }
        self.map_elements(&iterable, &mut |evaluator, element| {
            evaluator.assign(&statement.target, element);
            evaluator.eval(&statement.body)
        })
    }

    /// Returns the values that iterating over `iterable` may give, and whether they are inexact.
    pub(super) fn list_elements(&mut self, iterable: &Value) -> (Vec<Value>, bool) {
        let mut is_inexact = iterable.get_alternatives().len() > 1;
        let mut elements = Vec::new();
        for value in iterable.get_alternatives() {
            let value = &self.expand_environment(value);
            match self.heap.get_collection(value) {
                Some(list) if !list.elements.is_empty() => {
                    is_inexact |= list.is_inexact;
                    elements.extend_from_slice(&list.elements);
                }
                Some(map) if !map.members.is_empty() => {
                    is_inexact = true;
                    elements.extend(map.members.keys().map(|key| Value::from_text(&**key)));
                }
                // Code that is not followed may have filled an empty collection.
                _ => {
                    is_inexact = true;
                    elements.push(match value {
                        Value::External(_) => value.clone(),
                        Value::Text(text) if text.is_glob => value.clone(),
                        _ => Value::Unknown,
                    });
                }
            }
        }
        self.consume_steps(elements.len());
        (elements, is_inexact)
    }

    /// Calls `eval_body` for each element of `iterable`, and returns the list of its values.
    pub(super) fn map_elements(
        &mut self,
        iterable: &Value,
        eval_body: &mut dyn FnMut(&mut Self, &Value) -> Value,
    ) -> Value {
        let (elements, mut is_inexact) = self.list_elements(iterable);
        let (first_step, first_effect, mut results) = (self.step_count, self.effect_count, Vec::new());
        for element in &elements {
            if self.jump.is_some() || self.is_exhausted {
                break;
            }
            // One iteration with an unknown element stands for the rest of a long computation.
            let is_widened = self.step_count - first_step > PROGRAM_STEPS_BEFORE_WIDENING
                && self.effect_count == first_effect;
            is_inexact |= is_widened;
            let element = if is_widened { &Value::Unknown } else { element };
            let is_glob = element.as_text().is_some_and(|text| text.is_glob);
            let outer_filter = is_glob.then(|| self.glob_filter.replace(GlobFilter::All));
            let mut eval_iteration = |evaluator: &mut Self| {
                let value = eval_body(evaluator, element);
                if evaluator.jump.take_if(|jump| *jump == Jump::EndIteration).is_some() {
                    Value::Unknown
                } else {
                    value
                }
            };
            results.push(if is_inexact {
                self.eval_optionally(eval_iteration)
            } else {
                eval_iteration(self)
            });
            if let Some(outer_filter) = outer_filter {
                self.glob_filter = outer_filter;
            }
            if is_widened && self.effect_count == first_effect {
                break;
            }
        }
        self.heap.create_list(results, is_inexact)
    }

    /// Returns the list of the elements of `iterable` for which `eval_test` may hold.
    pub(super) fn filter_elements(
        &mut self,
        iterable: &Value,
        eval_test: &mut dyn FnMut(&mut Self, &Value) -> Value,
    ) -> Value {
        let mut selected = Vec::new();
        self.map_elements(iterable, &mut |evaluator, element| {
            let test = eval_test(evaluator, element);
            let filter = match &test {
                Value::FileTest(FileTest::Exists) => GlobFilter::All,
                Value::FileTest(FileTest::HasSuffix(suffix)) => GlobFilter::Suffix(suffix.clone()),
                test if test.get_truth() == Some(true) => GlobFilter::All,
                _ => GlobFilter::Unknown,
            };
            selected.extend(test.is_enabled().then(|| filter.apply(element.clone())));
            Value::Unknown
        });
        self.heap.create_list(selected, true)
    }

    pub(super) fn eval_try(&mut self, body: &Expression, handlers: &Expression) -> Value {
        let value = self.eval(body);
        // A handler may catch an exception, and may run instead of the rest of `body`.
        let body_jump = self.jump.take().filter(|jump| *jump != Jump::Exit);
        self.eval(handlers);
        self.jump = self.jump.max(body_jump);
        value
    }

    pub(super) fn eval_with(&mut self, resources: &Expression, body: &Expression) -> Value {
        let outer_directory = self.get_directory();
        self.eval(resources);
        let has_changed = self.get_directory() != outer_directory;
        let value = self.eval(body);
        if has_changed {
            self.set_directory(outer_directory);
        }
        value
    }

    /// A generator is evaluated to its end when it is called, and stands for the values that it yields.
    pub(super) fn eval_yield(&mut self, value: &Expression) -> Value {
        let value = self.eval(value);
        self.activation.results.push(value);
        let directory = self.get_directory();
        self.activation.yield_directory.get_or_insert(directory);
        Value::Unknown
    }

    pub(super) fn eval_jump(&mut self, jump: Jump, value: &Expression) -> Value {
        let value = self.eval(value);
        if self.jump.is_none() && jump == Jump::Return {
            self.activation.results.push(value);
        }
        self.jump.get_or_insert(jump);
        Value::Unknown
    }
}

impl GlobFilter {
    /// Narrows `value` if it is a glob.
    pub fn apply(&self, value: Value) -> Value {
        match (self, value.as_text().filter(|text| text.is_glob && is_informative(text))) {
            (Self::All, _) | (_, None) => value,
            (Self::Suffix(suffix), Some(glob)) if glob.text.ends_with('*') => {
                Value::from_text(glob.with_text(format!("{}{suffix}", glob.text)))
            }
            _ => Value::Unknown,
        }
    }
}
