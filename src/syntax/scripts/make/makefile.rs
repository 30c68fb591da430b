//! Parses a Makefile into variables and rules.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::expand::{BUILT_IN_VARIABLES, expand_text, is_built_in, split_outside_brackets};
use crate::model::source::{SourceFile, SourceLocation};
use crate::model::value::has_placeholder;
use crate::syntax::scripts::effect::create_unknown_text;
use crate::syntax::scripts::recipes::{self, Variables};
use crate::util::limits::{self, Limit};
use crate::util::text::is_variable_name;

/// Returns the files that one operand of an `include` directive names.
pub type IncludeLoader<'a> = &'a mut dyn FnMut(&str) -> Vec<Rc<SourceFile>>;

pub struct MakeRule {
    pub prerequisites: Vec<String>,
    pub commands: Vec<(String, SourceLocation)>,
}

pub struct Makefile {
    pub variables: Variables,
    pub exported: BTreeSet<String>,
    pub rules: Vec<MakeRule>,
    /// The indexes in `rules` for each target.
    pub targets: HashMap<String, Vec<usize>>,
    /// The targets with a `%`.
    pub patterns: Vec<String>,
    first_target: Option<String>,
    target_assignments: HashMap<String, Vec<Rc<str>>>,
    overridden: HashSet<String>,
    /// Set by `export` with no names, and by `.EXPORT_ALL_VARIABLES`.
    exports_all: bool,
    conditionals: Vec<Conditional>,
}

/// An open conditional such as `ifeq`. `None` means that the condition is unknown until run time, so both
/// branches are parsed.
struct Conditional {
    is_active: Option<bool>,
    was_branch_taken: Option<bool>,
}

impl Makefile {
    pub fn parse(source: &Rc<SourceFile>, overrides: &[&str], load_includes: IncludeLoader) -> Self {
        let mut file = Self {
            variables: Variables::new(),
            exported: BTreeSet::new(),
            rules: Vec::new(),
            targets: HashMap::new(),
            patterns: Vec::new(),
            first_target: None,
            target_assignments: HashMap::new(),
            overridden: HashSet::new(),
            exports_all: false,
            conditionals: Vec::new(),
        };
        for (name, value) in BUILT_IN_VARIABLES {
            file.variables.values.insert(name.into(), value.into());
        }
        for assignment in overrides {
            let name = file.apply_assignment(&format!("export {assignment}"));
            file.overridden.extend(name);
        }
        file.parse_file(source, &mut Vec::new(), load_includes);
        if file.exports_all || file.targets.contains_key(".EXPORT_ALL_VARIABLES") {
            let names =
                file.variables.values.keys().filter(|name| is_variable_name(name) && !is_built_in(name));
            file.exported.extend(names.cloned());
        }
        file
    }

    /// `include_stack` holds the files that include `source`, so that a cycle ends.
    fn parse_file(
        &mut self,
        source: &Rc<SourceFile>,
        include_stack: &mut Vec<Rc<SourceFile>>,
        load_includes: IncludeLoader,
    ) {
        if include_stack.len() >= limits::MAX_DEPTH {
            self.variables.exceeded_limit = Some(Limit::Depth);
            return;
        }
        include_stack.push(source.clone());
        let mut lines = recipes::split_logical_lines(&source.text).into_iter();
        while let Some((line, span)) = lines.next() {
            if let Some(name) = line.strip_prefix("define ") {
                let body = lines.by_ref().map(|(line, _)| line).take_while(|line| line.trim() != "endef");
                let body = Vec::from_iter(body).join("\n");
                self.apply_assignment(&format!("{}={body}", name.trim_end_matches([' ', '='])));
                continue;
            }
            let included_names =
                self.apply_line_and_get_includes(&line, SourceLocation { file: source.clone(), span });
            for name in included_names.iter().flat_map(|names| names.split_whitespace()) {
                for included in load_includes(name) {
                    if !include_stack.iter().any(|outer| outer.path == included.path) {
                        self.parse_file(&included, include_stack, load_includes);
                    }
                }
            }
        }
        include_stack.pop();
    }

    pub fn get_default_goal(&mut self) -> Option<String> {
        let chosen = self.variables.get(".DEFAULT_GOAL");
        chosen.map(|goal| expand_text(&mut self.variables, goal.trim())).or_else(|| self.first_target.clone())
    }

    pub fn has_variables_for(&self, target: &str) -> bool {
        self.target_assignments.contains_key(target)
    }

    /// Applies lines such as `deploy: HOST = prod`.
    pub fn apply_variables_of(&mut self, target: &str) {
        for assignment in self.target_assignments.get(target).cloned().unwrap_or_default() {
            self.apply_assignment(&assignment);
        }
    }

    /// Applies `line`. For an `include` directive, returns its expanded operands.
    fn apply_line_and_get_includes(&mut self, line: &str, location: SourceLocation) -> Option<String> {
        let is_skipped = self.conditionals.iter().any(|condition| condition.is_active == Some(false));
        if let (Some(command), Some(rule)) = (line.strip_prefix('\t'), self.rules.last_mut()) {
            rule.commands.extend((!is_skipped).then(|| (command.into(), location)));
            return None;
        }
        let line = split_outside_brackets(line, &['#']).map_or(line, |(code, _)| code).replace("\\\n", " ");
        let line = line.trim();
        if self.parse_conditional(line) || is_skipped || self.apply_assignment(line).is_some() {
            return None;
        }
        match (split_outside_brackets(line, &[':']), split_first_word(line)) {
            (Some((targets, rest)), _) => {
                self.parse_rule_or_target_assignment(targets, rest.trim_start_matches(':'), location)
            }
            (None, ("include" | "-include" | "sinclude", names)) => {
                return Some(expand_text(&mut self.variables, names));
            }
            (None, ("export", "")) => self.exports_all = true,
            (None, ("export", names)) => names.split_whitespace().for_each(|name| self.export_variable(name)),
            (None, _) => {}
        }
        None
    }

    fn parse_rule_or_target_assignment(&mut self, targets: &str, rest: &str, location: SourceLocation) {
        let (prerequisites, command) = split_outside_brackets(rest, &[';'])
            .map_or((rest, None), |(prerequisites, command)| (prerequisites, Some(command)));
        let targets = expand_text(&mut self.variables, targets);
        let targets = targets.split_whitespace().map(String::from);
        if split_outside_brackets(prerequisites, &['=']).is_some() {
            let assignment = Rc::from(rest);
            return targets.for_each(|target| {
                self.target_assignments.entry(target).or_default().push(Rc::clone(&assignment))
            });
        }
        for target in targets {
            if target.contains('%') {
                self.patterns.push(target.clone());
            } else if !target.starts_with('.') {
                self.first_target.get_or_insert_with(|| target.clone());
            }
            self.targets.entry(target).or_default().push(self.rules.len());
        }
        let prerequisites = expand_text(&mut self.variables, prerequisites)
            .replace('|', " ")
            .split_whitespace()
            .map(String::from)
            .collect();
        self.rules.push(MakeRule {
            prerequisites,
            commands: Vec::from_iter(command.map(|command| (command.into(), location))),
        });
    }

    fn export_variable(&mut self, name: &str) {
        if is_variable_name(name) {
            self.exported.insert(name.into());
        }
    }

    /// Applies `line` if it is an assignment, and returns the variable's name.
    fn apply_assignment(&mut self, line: &str) -> Option<String> {
        let (left, value) = split_outside_brackets(line, &['='])?;
        let names = left.trim_end_matches([':', '?', '+', '!']);
        let name = names.split_whitespace().last().filter(|_| !names.contains(':'))?;
        let has_modifier = |modifier| names.split_whitespace().any(|word| word == modifier);
        if has_modifier("export") {
            self.export_variable(name);
        }
        let value = value.trim_start();
        let value = match (left.strip_prefix(names)?, self.variables.values.get(name)) {
            _ if self.overridden.contains(name) && !has_modifier("override") => return Some(name.into()),
            ("?", Some(_)) => return Some(name.into()),
            (_, Some(_)) if self.conditionals.iter().any(|condition| condition.is_active.is_none()) => {
                create_unknown_text()
            }
            ("+", Some(_)) => self.variables.values.remove(name)? + " " + value,
            ("!", _) => format!("$(shell {value})"),
            (":" | "::" | ":::", _) => expand_text(&mut self.variables, value).replace('$', "$$"),
            _ => value.into(),
        };
        self.variables.values.insert(name.into(), value);
        Some(name.into())
    }

    /// Applies `line` if it is a conditional directive (`if…`, `else` or `endif`), and returns whether it is
    /// one.
    fn parse_conditional(&mut self, line: &str) -> bool {
        let (keyword, rest) = split_first_word(line);
        match keyword {
            "ifeq" | "ifneq" | "ifdef" | "ifndef" if self.conditionals.len() >= limits::MAX_DEPTH => {
                self.variables.exceeded_limit = Some(Limit::Depth);
            }
            "ifeq" | "ifneq" | "ifdef" | "ifndef" => {
                let is_active = self.eval_condition(line);
                self.conditionals.push(Conditional { is_active, was_branch_taken: is_active });
            }
            "else" => {
                let is_active = if rest.is_empty() { Some(true) } else { self.eval_condition(rest) };
                if let Some(condition) = self.conditionals.last_mut() {
                    *condition = match condition.was_branch_taken {
                        Some(false) => Conditional { is_active, was_branch_taken: is_active },
                        was_branch_taken => {
                            Conditional { is_active: was_branch_taken.map(|_| false), was_branch_taken }
                        }
                    };
                }
            }
            "endif" => drop(self.conditionals.pop()),
            _ => return false,
        }
        true
    }

    fn eval_condition(&mut self, line: &str) -> Option<bool> {
        let (keyword, rest) = split_first_word(line);
        let mut expand_literal = |text: &str| {
            Some(expand_text(&mut self.variables, text.trim()))
                .filter(|value| !value.contains('$') && !has_placeholder(value))
        };
        let is_active = if keyword.ends_with("def") {
            !expand_literal(&format!("$({rest})"))?.is_empty()
        } else {
            let (left, right) = split_outside_brackets(rest.strip_prefix('(')?.strip_suffix(')')?, &[','])?;
            expand_literal(left)? == expand_literal(right)?
        };
        Some(is_active != keyword.starts_with("ifn"))
    }
}

fn split_first_word(line: &str) -> (&str, &str) {
    line.split_once([' ', '\t']).map_or((line, ""), |(word, rest)| (word, rest.trim()))
}
