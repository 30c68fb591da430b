//! jq and yq expressions that select, list or delete members.

use serde_json::{Value as Json, json};

use super::{join_lines, split_delimited, split_top_level};
use crate::catalog::ParsedCommand;
use crate::syntax::formats::yaml;
use crate::util::limits::{MAX_DEPTH, MAX_JQ_STEPS};

enum PathStep {
    Member(String),
    Index(usize),
    Each,
}

struct Evaluator {
    remaining_steps: usize,
}

pub fn apply_jq(program: &str, command: &ParsedCommand, input: &str) -> Option<String> {
    if ["-f", "-R", "-s", "--stream", "--rawfile", "--slurpfile"].iter().any(|flag| command.has_flag(flag)) {
        return None;
    }
    let document = serde_json::from_str(input).ok().or_else(|| yaml::parse_document::<Json>(input))?;
    let values = Evaluator { remaining_steps: MAX_JQ_STEPS }.eval_pipeline(program, vec![document], 0);
    let format_value = |value: &Json| match value {
        Json::String(text) => text.clone(),
        _ if command.has_flag("-c") => value.to_string(),
        _ => format!("{value:#}"),
    };
    Some(join_lines(values.iter().map(format_value)))
}

impl Evaluator {
    /// A stage that is not modelled ends the evaluation, since it may print any part of its input.
    fn eval_pipeline(&mut self, pipeline: &str, mut values: Vec<Json>, depth: usize) -> Vec<Json> {
        for stage in split_top_level(pipeline, &['|']) {
            let mut outputs = Vec::new();
            for (value, term) in
                values.iter().flat_map(|value| split_terms(stage).map(move |term| (value, term)))
            {
                match self.eval_term(term, value, depth) {
                    Some(results) => outputs.extend(results),
                    None => return values,
                }
            }
            values = outputs;
        }
        values
    }

    fn eval_term(&mut self, term: &str, value: &Json, depth: usize) -> Option<Vec<Json>> {
        self.remaining_steps = self.remaining_steps.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
        let get_inner = |opener: &str, closer: char| {
            // In `(a) + (b)`, the brackets at the ends do not match each other.
            let is_one_group = split_top_level(term, &[' ', '+', '*']).len() == 1;
            term.strip_prefix(opener)?.strip_suffix(closer).filter(|_| is_one_group)
        };
        if let Some(paths) = get_inner("del(", ')') {
            let mut value = value.clone();
            for path in split_top_level(paths, &[',']) {
                delete_path(&mut value, &parse_path(path)?);
            }
            return Some(vec![value]);
        }
        if let Some(inner) = get_inner("(", ')') {
            return Some(self.eval_pipeline(inner, vec![value.clone()], depth + 1));
        }
        if let Some(inner) = get_inner("[", ']') {
            return Some(vec![self.eval_pipeline(inner, vec![value.clone()], depth + 1).into()]);
        }
        if let Some(inner) = get_inner("map(", ')').or(get_inner("map_values(", ')')) {
            let children = list_children(value).cloned().collect();
            return Some(vec![self.eval_pipeline(inner, children, depth + 1).into()]);
        }
        if let Some(members) = get_inner("{", '}') {
            let mut object = serde_json::Map::new();
            for member in split_top_level(members, &[',']) {
                let (key, expression) = match split_top_level(member, &[':'])[..] {
                    [key] => (key, format!(".{key}")),
                    [key, expression] => (key, expression.to_owned()),
                    _ => return None,
                };
                let mut values = self.eval_pipeline(&expression, vec![value.clone()], depth + 1);
                let member = if values.len() == 1 { values.pop()? } else { values.into() };
                object.insert(key.trim_matches('"').to_owned(), member);
            }
            return Some(vec![object.into()]);
        }
        let keys = || value.as_object().into_iter().flat_map(|object| object.keys()).map(|key| json!(key));
        let entries =
            || keys().zip(list_children(value)).map(|(key, value)| json!({"key": key, "value": value}));
        Some(match term {
            "keys" | "keys_unsorted" => vec![keys().collect()],
            "keys[]" | "keys_unsorted[]" => keys().collect(),
            "to_entries" => vec![entries().collect()],
            "to_entries[]" => entries().collect(),
            "length" | "type" | "empty" | "null" | "not" | "paths" | "true" | "false" => Vec::new(),
            _ if get_inner("has(", ')').is_some() || is_comparison(term) => Vec::new(),
            _ if get_inner("select(", ')').is_some() => vec![value.clone()],
            _ if get_inner("\"", '"').is_some() && !term.contains("\\(") => vec![json!(term)],
            _ => {
                let mut values = vec![value];
                for step in parse_path(term)? {
                    values = values.into_iter().flat_map(|value| select_children(value, &step)).collect();
                }
                values.into_iter().cloned().collect()
            }
        })
    }
}

/// Yields the operands of `,` and `//` in `stage`.
fn split_terms(stage: &str) -> impl Iterator<Item = &str> {
    split_top_level(stage, &[',', '/']).into_iter().filter(|term| !term.is_empty())
}

fn is_comparison(term: &str) -> bool {
    matches!(split_top_level(term, &[' '])[..], [_, "==" | "!=", _])
}

/// Parses a path such as `.a["b"][].c?`.
fn parse_path(text: &str) -> Option<Vec<PathStep>> {
    let (mut steps, mut rest) =
        (Vec::new(), Some(text).filter(|text| text.starts_with('.') && !text.contains(".."))?);
    loop {
        rest = rest.trim_start_matches(['.', '?']);
        let (step, after) = if rest.is_empty() {
            return Some(steps);
        } else if let Some(quoted) = rest.strip_prefix("[\"").or(rest.strip_prefix('"')) {
            let (name, after) = split_delimited(quoted, '"')?;
            (PathStep::Member(name), after.trim_start_matches(']'))
        } else if let Some(subscript) = rest.strip_prefix('[') {
            let (index, after) = subscript.split_once(']')?;
            (if index.is_empty() { PathStep::Each } else { PathStep::Index(index.parse().ok()?) }, after)
        } else {
            let after = rest.trim_start_matches(|c: char| c.is_alphanumeric() || matches!(c, '_' | '-'));
            (PathStep::Member(rest.strip_suffix(after).filter(|name| !name.is_empty())?.to_owned()), after)
        };
        steps.push(step);
        rest = after;
    }
}

fn list_children(value: &Json) -> impl Iterator<Item = &Json> {
    value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|object| object.values()))
}

fn select_children<'v>(value: &'v Json, step: &PathStep) -> Vec<&'v Json> {
    match step {
        PathStep::Member(name) => Vec::from_iter(value.get(name)),
        PathStep::Index(index) => Vec::from_iter(value.get(index)),
        PathStep::Each => list_children(value).collect(),
    }
}

/// Replaces what `path` selects with null.
fn delete_path(value: &mut Json, path: &[PathStep]) {
    let Some((step, rest)) = path.split_first() else { return *value = Json::Null };
    let children = match (step, value) {
        (PathStep::Member(name), value) => Vec::from_iter(value.get_mut(name)),
        (PathStep::Index(index), value) => Vec::from_iter(value.get_mut(index)),
        (PathStep::Each, Json::Array(items)) => items.iter_mut().collect(),
        (PathStep::Each, Json::Object(members)) => members.values_mut().collect(),
        (PathStep::Each, _) => Vec::new(),
    };
    children.into_iter().for_each(|child| delete_path(child, rest));
}
