//! Code that make and just share: ordering targets by their prerequisites, and expanding variables recursively.

use std::collections::{HashMap, HashSet};

use super::effect::create_unknown_text;
use crate::model::provenance::Provenance;
use crate::model::source::SourceLocation;
use crate::model::span::Span;
use crate::model::value::SymbolicString;
use crate::util::limits::{self, Limit};

/// What make or just does for a goal, in order.
#[derive(Default)]
pub struct RecipePlan {
    pub steps: Vec<RecipeStep>,
    /// The limit that left `steps` incomplete.
    pub exceeded_limit: Option<Limit>,
}

#[derive(Debug, PartialEq)]
pub enum RecipeStep {
    /// An `export` command that sets a variable for all later scripts.
    Export(String),
    Script(RecipeScript),
}

/// The text for one new shell, and the lines that it was expanded from.
#[derive(Debug, PartialEq)]
pub struct RecipeScript {
    pub text: SymbolicString,
    pub source: SourceLocation,
}

impl RecipeScript {
    /// Joins `scripts` into one, which is located at the first. Returns `None` if there are none.
    pub fn join(scripts: Vec<Self>) -> Option<Self> {
        let source = scripts.first()?.source.clone();
        let texts = Vec::from_iter(scripts.into_iter().map(|script| script.text));
        Some(Self { text: SymbolicString::join(&texts, "\n"), source })
    }
}

/// Returns `goal` and its transitive prerequisites, without duplicates, in execution order.
pub fn sort_targets(
    goal: &str,
    mut get_prerequisites: impl FnMut(&str) -> Vec<String>,
) -> Result<Vec<String>, Limit> {
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    let (mut stack, mut edge_count) = (vec![(goal.to_owned(), false)], 0);
    while let Some((target, is_ready)) = stack.pop() {
        if is_ready {
            order.push(target);
        } else if seen.insert(target.clone()) {
            let names = get_prerequisites(&target);
            // Counting bytes also stops a pattern rule whose prerequisite names grow without bound.
            edge_count += names.iter().map(|name| 1 + name.len() / 64).sum::<usize>();
            if seen.len() > limits::MAX_RECIPE_TARGETS || edge_count > 16 * limits::MAX_RECIPE_TARGETS {
                return Err(Limit::RecipeTargets);
            }
            stack.push((target, true));
            stack.extend(names.into_iter().rev().map(|target| (target, false)));
        }
    }
    Ok(order)
}

/// Splits `text` into lines, each with its span. A line that ends in a backslash is joined to the next, keeping the
/// backslash and the newline.
pub fn split_logical_lines(text: &str) -> Vec<(String, Span)> {
    let (mut lines, mut start) = (Vec::<(String, Span)>::new(), 0);
    for raw_line in text.split_inclusive('\n') {
        let line = raw_line.trim_end_matches(['\r', '\n']);
        let end = start + line.len();
        match lines.last_mut() {
            Some((last, span)) if last.ends_with('\\') => {
                last.extend(["\n", line]);
                span.end = end;
            }
            _ => lines.push((line.into(), Span { start, end })),
        }
        start += raw_line.len();
    }
    lines
}

/// Variables whose values are expanded when they are used.
pub(super) struct Variables {
    pub values: HashMap<String, String>,
    /// The names whose values are being expanded, outermost first.
    expanding: Vec<String>,
    depth: usize,
    /// The number of bytes that may still be expanded. Nested variables can grow exponentially.
    remaining_bytes: usize,
    /// The top-level variable expansions since this field was last reset.
    pub provenance: Provenance,
    pub exceeded_limit: Option<Limit>,
}

impl Variables {
    pub fn new() -> Self {
        Self {
            values: HashMap::new(),
            expanding: Vec::new(),
            depth: 0,
            remaining_bytes: limits::MAX_RECIPE_EXPANSION_BYTES,
            provenance: Provenance::default(),
            exceeded_limit: None,
        }
    }

    /// Returns the unexpanded value of `name`.
    pub fn get(&self, name: &str) -> Option<String> {
        self.values
            .get(name)
            .map(|value| if self.remaining_bytes > 0 { value.clone() } else { create_unknown_text() })
    }

    /// Expands the variable `name`, which the file wrote as `spelling`. Returns `None` if it is not set, or if it
    /// refers to itself, as in `HOST ?= $(HOST)`.
    pub fn expand_variable(
        &mut self,
        name: &str,
        spelling: Option<String>,
        expand: fn(&mut Self, &str) -> String,
    ) -> Option<String> {
        let value = self.get(name).filter(|_| !self.expanding.iter().any(|outer| outer == name))?;
        self.expanding.push(name.to_owned());
        let expanded = expand(self, &value);
        self.expanding.pop();
        // A value with several lines is a part of the recipe, not data.
        if let Some(spelling) = spelling.filter(|_| self.expanding.is_empty() && !expanded.contains('\n')) {
            self.provenance.merge(&Provenance::from_expansion(&expanded, spelling));
        }
        Some(expanded)
    }

    /// Runs `expand` on `text`, unless variables nest too deep or have grown too long.
    pub fn expand_within_limits(&mut self, text: &str, expand: fn(&mut Self, &str) -> String) -> String {
        self.remaining_bytes = self.remaining_bytes.saturating_sub(text.len() + 64);
        if self.depth >= limits::MAX_DEPTH || self.remaining_bytes == 0 {
            self.exceeded_limit =
                Some(if self.remaining_bytes == 0 { Limit::RecipeExpansion } else { Limit::Depth });
            return create_unknown_text();
        }
        self.depth += 1;
        let expanded = expand(self, text);
        self.depth -= 1;
        expanded
    }
}
