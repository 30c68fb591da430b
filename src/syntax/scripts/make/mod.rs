//! The commands of a Makefile's target. The file is read, never evaluated.

mod expand;
mod makefile;

use std::collections::HashMap;
use std::mem;
use std::rc::Rc;

use expand::expand_text;
use makefile::{IncludeLoader, MakeRule, Makefile};

use super::recipes::{self, RecipePlan, RecipeScript, RecipeStep};
use crate::model::source::SourceFile;
use crate::model::value::SymbolicString;

/// Returns what make does for `target`, or else the default goal, after its prerequisites. `overrides` are the
/// `NAME=value` arguments.
pub fn plan_recipe(
    makefile: &Rc<SourceFile>,
    target: Option<&str>,
    overrides: &[&str],
    load_includes: IncludeLoader,
) -> RecipePlan {
    let mut file = Makefile::parse(makefile, overrides, load_includes);
    let goal = target.map(String::from).or_else(|| file.get_default_goal());
    let order = goal.map_or(Ok(Vec::new()), |goal| {
        recipes::sort_targets(&goal, |target| {
            file.apply_variables_of(target);
            get_prerequisites(&file, target)
        })
    });
    let (mut steps, mut exports) = (Vec::new(), Exports::default());
    for target in order.iter().flatten() {
        let scripts = expand_commands(&mut file, target);
        if !scripts.is_empty() {
            steps.extend(exports.update(&mut file, target));
            steps.extend(scripts.into_iter().map(RecipeStep::Script));
        }
    }
    RecipePlan { steps, exceeded_limit: order.err().or(file.variables.exceeded_limit) }
}

/// Returns the rules for `target` with their stems. If none has commands, the first matching pattern rule is
/// added.
fn find_rules<'a>(file: &'a Makefile, target: &'a str) -> Vec<(&'a MakeRule, &'a str)> {
    let get_rules =
        |name: &str| file.targets.get(name).into_iter().flatten().filter_map(|&index| file.rules.get(index));
    let mut rules = Vec::from_iter(get_rules(target).map(|rule| (rule, "")));
    if rules.iter().all(|(rule, _)| rule.commands.is_empty()) {
        rules.extend(file.patterns.iter().find_map(|pattern| {
            let (prefix, suffix) = pattern.split_once('%')?;
            let stem = target.strip_prefix(prefix)?.strip_suffix(suffix)?;
            Some((get_rules(pattern).find(|rule| !rule.commands.is_empty())?, stem))
        }));
    }
    rules
}

fn get_prerequisites(file: &Makefile, target: &str) -> Vec<String> {
    let substitute_stem = |(rule, stem): (&MakeRule, &str)| {
        Vec::from_iter(rule.prerequisites.iter().map(|name| name.replacen('%', stem, 1)))
    };
    find_rules(file, target).into_iter().flat_map(substitute_stem).collect()
}

fn expand_commands(file: &mut Makefile, target: &str) -> Vec<RecipeScript> {
    let prerequisites = get_prerequisites(file, target);
    let rules = find_rules(file, target);
    let stem = rules.last().map_or("", |(_, stem)| stem).to_owned();
    let commands = Vec::from_iter(rules.iter().flat_map(|(rule, _)| rule.commands.iter().cloned()));
    let first = prerequisites.first().cloned().unwrap_or_default();
    let automatic = [("@", target.to_owned()), ("*", stem), ("<", first), ("^", prerequisites.join(" "))];
    file.variables.values.extend(automatic.map(|(name, value)| (name.to_owned(), value)));
    file.apply_variables_of(target);

    let mut scripts = Vec::new();
    for (command, source) in commands {
        mem::take(&mut file.variables.provenance);
        let text = expand_text(&mut file.variables, &command);
        let expanded = SymbolicString {
            provenance: mem::take(&mut file.variables.provenance),
            ..SymbolicString::default()
        };
        let lines = recipes::split_logical_lines(&text);
        let lines = lines
            .iter()
            .map(|(line, _)| line.trim_start_matches([' ', '\t', '@', '-', '+']).replace("\n\t", "\n"));
        scripts.extend(
            lines
                .filter(|line| !line.is_empty())
                .map(|line| RecipeScript { text: expanded.with_text(line), source: source.clone() }),
        );
    }
    if file.targets.contains_key(".ONESHELL") {
        scripts = Vec::from_iter(RecipeScript::join(scripts));
    }
    scripts
}

/// The variables that make has put in the environment of its commands so far.
#[derive(Default)]
struct Exports {
    values: HashMap<String, String>,
    /// Whether some variable uses an automatic variable such as `$@`, so that any value can differ by target.
    uses_automatic_variables: Option<bool>,
}

impl Exports {
    /// Returns the steps that bring the environment up to date for the commands of `target`.
    fn update(&mut self, file: &mut Makefile, target: &str) -> Vec<RecipeStep> {
        if self.uses_automatic_variables == Some(false) && !file.has_variables_for(target) {
            return Vec::new();
        }
        self.uses_automatic_variables.get_or_insert_with(|| {
            let is_automatic = |value: &String| {
                ["$@", "$*", "$<", "$^", "$(@", "$(*"].iter().any(|name| value.contains(name))
            };
            file.variables.values.values().any(is_automatic)
        });
        let mut steps = Vec::new();
        for name in &file.exported {
            let value = expand_text(&mut file.variables, &format!("$({name})"));
            if self.values.get(name) != Some(&value) {
                steps.push(RecipeStep::Export(format!("export {name}=\"{}\"", value.replace('"', "\\\""))));
                self.values.insert(name.clone(), value);
            }
        }
        steps
    }
}
