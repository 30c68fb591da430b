//! Parses the arguments of `find` into a file filter and actions.

use crate::model::action::FindFilter;
use crate::model::paths::to_wildcard;
use crate::model::value::SymbolicString;
use crate::util::limits;
use crate::util::lists::find;

#[derive(Default)]
pub struct FindExpression<'v> {
    pub roots: Vec<SymbolicString>,
    pub commands: Vec<&'v [SymbolicString]>,
    pub outputs: Vec<&'v SymbolicString>,
    pub deletes: bool,
    pub prints_details: bool,
    pub unproven_argument: Option<&'v SymbolicString>,
    /// The files that reach at least one action.
    action_filter: Option<FindFilter>,
    /// The innermost open group. `outer_groups` holds the groups that enclose it.
    group: TestGroup,
    outer_groups: Vec<TestGroup>,
    negates_next: bool,
}

/// The tests inside one pair of parentheses, or at the top level.
#[derive(Default)]
struct TestGroup {
    /// The files that pass the alternatives before the last `-o`.
    previous_branches: Option<FindFilter>,
    /// The files that pass the tests after the last `-o`.
    current_branch: FindFilter,
    is_negated: bool,
}

impl TestGroup {
    fn get_filter(&self) -> FindFilter {
        union_filters(self.previous_branches.clone(), self.current_branch.clone())
    }
}

impl<'v> FindExpression<'v> {
    pub fn parse(mut rest: &'v [SymbolicString]) -> Self {
        let mut expression = Self::default();
        while let Some(word) = rest.first().filter(|word| is_before_tests(&word.text)) {
            rest.split_off_first();
            if !word.text.starts_with('-') {
                expression.mark_unproven(word.could_be_flag().then_some(word));
                expression.roots.push(word.clone());
            }
        }
        while let Some(word) = rest.split_off_first() {
            expression.parse_word(word, &mut rest);
        }
        expression
    }

    /// Returns the files that reach an action or, with no action, those that pass the whole expression and are
    /// printed.
    pub fn get_filter(&self) -> FindFilter {
        self.action_filter.clone().unwrap_or_else(|| self.group.get_filter())
    }

    fn parse_word(&mut self, word: &'v SymbolicString, rest: &mut &'v [SymbolicString]) {
        let is_negated = std::mem::take(&mut self.negates_next);
        match word.text.as_str() {
            "!" | "-not" => self.negates_next = !is_negated,
            "(" if self.outer_groups.len() < limits::MAX_DEPTH => self
                .outer_groups
                .push(std::mem::replace(&mut self.group, TestGroup { is_negated, ..TestGroup::default() })),
            ")" => self.close_group(),
            "-o" | "-or" | "," => {
                self.group.previous_branches = Some(self.group.get_filter());
                self.group.current_branch = FindFilter::default();
            }
            name if find::ACTIONS.matches(name) => self.parse_action(name, rest),
            name if find::TESTS_WITH_VALUE.matches(name) => {
                let value = rest.split_off_first();
                self.mark_unproven(value.filter(|value| value.may_split));
                self.add_test(parse_test(name, value), is_negated);
            }
            name if find::TESTS_WITHOUT_VALUE.matches(name) => {
                self.add_test(parse_test(name, None), is_negated)
            }
            _ => self.mark_unproven(Some(word)),
        }
    }

    fn close_group(&mut self) {
        if let Some(parent) = self.outer_groups.pop() {
            let closed = std::mem::replace(&mut self.group, parent);
            self.add_test(closed.get_filter(), closed.is_negated);
        }
    }

    /// Adds a test to the current branch. A negated test is ignored, since a `FindFilter` cannot express exclusion.
    fn add_test(&mut self, filter: FindFilter, is_negated: bool) {
        if !is_negated {
            self.group.current_branch =
                intersect_filters(std::mem::take(&mut self.group.current_branch), filter);
        }
    }

    /// Parses `action` and its arguments. Only the tests before an action restrict the files that reach it.
    fn parse_action(&mut self, action: &str, rest: &mut &'v [SymbolicString]) {
        let enclosing_filters =
            self.outer_groups.iter().chain([&self.group]).map(|group| group.current_branch.clone());
        let filter = enclosing_filters.fold(FindFilter::default(), intersect_filters);
        self.action_filter = Some(union_filters(self.action_filter.take(), filter));
        match action {
            "-delete" => self.deletes = true,
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let command = rest.split_off(..find_command_end(rest)).unwrap_or_default();
                rest.split_off_first();
                // A word that may split could terminate the command and continue the expression.
                self.mark_unproven(command.iter().find(|word| word.may_split));
                self.commands.push(command);
            }
            "-fprint" | "-fprint0" | "-fls" | "-fprintf" => self.outputs.extend(rest.split_off_first()),
            "-printf" => {
                self.prints_details = true;
                self.mark_unproven(rest.split_off_first().filter(|format| format.may_split));
            }
            _ => self.prints_details |= action == "-ls",
        }
    }

    fn mark_unproven(&mut self, word: Option<&'v SymbolicString>) {
        self.unproven_argument = self.unproven_argument.or(word);
    }
}

fn is_before_tests(word: &str) -> bool {
    find::LEADING_OPTIONS.matches(word) || !(word.starts_with('-') || matches!(word, "(" | "!"))
}

/// Returns the filter for the test `name`.
fn parse_test(name: &str, value: Option<&SymbolicString>) -> FindFilter {
    let pattern = value.map(|value| to_wildcard(&value.text, true)).unwrap_or_default();
    match (name, pattern.as_str()) {
        ("-empty", _) => FindFilter { only_empty: true, ..FindFilter::default() },
        ("-type", "f" | "l") => FindFilter { only_files: true, ..FindFilter::default() },
        ("-name" | "-iname", _) => FindFilter { names: vec![pattern], ..FindFilter::default() },
        _ => FindFilter::default(),
    }
}

/// Returns a superset of the intersection. If both filters have names, those of `left` are kept.
fn intersect_filters(left: FindFilter, right: FindFilter) -> FindFilter {
    FindFilter {
        names: if left.names.is_empty() { right.names } else { left.names },
        only_files: left.only_files || right.only_files,
        only_empty: left.only_empty || right.only_empty,
    }
}

fn union_filters(left: Option<FindFilter>, right: FindFilter) -> FindFilter {
    let Some(left) = left else { return right };
    let names = [left.names, right.names];
    let matches_any_name =
        names.iter().any(Vec::is_empty) || names.iter().map(Vec::len).sum::<usize>() > limits::MAX_FIND_NAMES;
    FindFilter {
        names: if matches_any_name { Vec::new() } else { names.concat() },
        only_files: left.only_files && right.only_files,
        only_empty: left.only_empty && right.only_empty,
    }
}

/// Returns the index of the `;`, or of the `+` after `{}`.
fn find_command_end(words: &[SymbolicString]) -> usize {
    let mut previous = "";
    let is_terminator =
        |word: &SymbolicString, previous: &str| word.text == ";" || (word.text == "+" && previous == "{}");
    let end = words.iter().position(|word| is_terminator(word, std::mem::replace(&mut previous, &word.text)));
    end.unwrap_or(words.len())
}
