//! The commands of a justfile's recipe. The file is read, never evaluated.

use std::collections::HashMap;
use std::rc::Rc;

use super::effect::create_unknown_text;
use super::lexer::tokenize;
use super::recipes::{self, RecipePlan, RecipeScript, RecipeStep, Variables};
use super::token::{self, Syntax, Token};
use crate::model::source::{SourceFile, SourceLocation};
use crate::model::span::Span;
use crate::model::value::SymbolicString;

#[derive(Default)]
struct Recipe<'a> {
    parameters: Vec<Token<'a>>,
    prerequisites: Vec<Token<'a>>,
    body: Vec<(&'a str, SourceLocation)>,
    alias_of: Option<&'a str>,
}

impl Recipe<'_> {
    fn get_max_argument_count(&self) -> usize {
        let names =
            token::iterate_with_neighbors(&self.parameters).map(|(before, token, _)| match (before, token) {
                ([] | [Token::Symbol("@")] | [.., Token::Symbol("=")], _) => 0,
                ([.., Token::Symbol("*" | "+")], Token::Name(_)) => usize::MAX,
                (_, token) => usize::from(matches!(token, Token::Name(_))),
            });
        names.fold(0, usize::saturating_add)
    }
}

/// Returns the shell text that just would run, one string per shell. `operands` are `NAME=value` overrides,
/// followed by recipe names with their arguments.
pub fn plan_recipes(justfile: &Rc<SourceFile>, mut operands: &[&str]) -> RecipePlan {
    let lines = recipes::split_logical_lines(&justfile.text);
    let mut variables = Variables::new();
    let (recipes, first) = parse_justfile(justfile, &lines, &mut variables);
    while let Some((name, value)) = operands.first().and_then(|word| word.split_once('=')) {
        variables.values.insert(name.into(), quote_literal(value));
        operands.split_off_first();
    }
    let mut scripts = Vec::new();
    let mut next = operands.split_off_first().copied().or(first);
    while let Some(name) = next.filter(|_| variables.exceeded_limit.is_none()) {
        let goal = recipes.get(name).and_then(|recipe| recipe.alias_of).unwrap_or(name);
        let count = recipes.get(goal).map_or(0, Recipe::get_max_argument_count).min(operands.len());
        let arguments =
            operands.split_off(..count).unwrap_or_default().iter().map(|word| quote_literal(word));
        scripts.extend(expand_goal(&recipes, goal, arguments.collect(), &mut variables));
        next = operands.split_off_first().copied();
    }
    let steps = scripts.into_iter().map(RecipeStep::Script).collect();
    RecipePlan { steps, exceeded_limit: variables.exceeded_limit }
}

/// The scripts of `goal`, after those of its dependencies.
fn expand_goal(
    recipes: &HashMap<&str, Recipe>,
    goal: &str,
    arguments: Vec<String>,
    variables: &mut Variables,
) -> Vec<RecipeScript> {
    let mut arguments_by_recipe = HashMap::from([(goal.to_owned(), arguments)]);
    let order = recipes::sort_targets(goal, |name| {
        let Some(recipe) = recipes.get(name) else { return Vec::new() };
        bind_parameters(recipe, arguments_by_recipe.get(name), variables);
        let prerequisites =
            recipe.prerequisites.iter().filter_map(|prerequisite| parse_dependency(prerequisite, variables));
        prerequisites
            .map(|(name, arguments)| {
                arguments_by_recipe.entry(name.into()).insert_entry(arguments).key().clone()
            })
            .collect()
    });
    let order = order.inspect_err(|limit| variables.exceeded_limit = Some(*limit)).unwrap_or_default();
    let expand_target = |name: &String| {
        let recipe = recipes.get(name.as_str())?;
        bind_parameters(recipe, arguments_by_recipe.get(name), variables);
        Some(expand_recipe(recipe, variables))
    };
    order.iter().filter_map(expand_target).flatten().collect()
}

/// Returns the recipes and the name of the first recipe, and stores each variable's unevaluated expression in
/// `variables`.
fn parse_justfile<'a>(
    file: &Rc<SourceFile>,
    lines: &'a [(String, Span)],
    variables: &mut Variables,
) -> (HashMap<&'a str, Recipe<'a>>, Option<&'a str>) {
    let mut recipes = Vec::<(&str, Recipe)>::new();
    for (line, span) in lines {
        if line.starts_with([' ', '\t']) {
            if let Some((_, recipe)) = recipes.last_mut() {
                recipe.body.push((line.trim(), SourceLocation { file: file.clone(), span: *span }));
            }
            continue;
        }
        let mut tokens = tokenize(Syntax::Just, line).tokens;
        let Some(colon) = tokens.iter().position(|token| *token == Token::Symbol(":")) else { continue };
        let (head, rest) = line.split_once(':').unwrap_or_default();
        let mut names = head.trim_start_matches('@').split_whitespace();
        match (names.next(), names.last(), rest.strip_prefix('=')) {
            (Some("alias"), Some(alias), Some(original)) => {
                recipes.push((alias, Recipe { alias_of: Some(original.trim()), ..Recipe::default() }));
            }
            (Some(first), last, Some(value)) => {
                drop(variables.values.insert(last.unwrap_or(first).into(), value.into()))
            }
            (Some(name), ..) => {
                let prerequisites = tokens.split_off(colon);
                recipes.push((name, Recipe { parameters: tokens, prerequisites, ..Recipe::default() }));
            }
            _ => {}
        }
    }
    let first = recipes.iter().find(|(_, recipe)| !recipe.parameters.is_empty()).map(|(name, _)| *name);
    (recipes.into_iter().collect(), first)
}

fn parse_dependency<'a>(
    prerequisite: &Token<'a>,
    variables: &mut Variables,
) -> Option<(&'a str, Vec<String>)> {
    match prerequisite {
        Token::Name(name) => Some((name, Vec::new())),
        Token::Group('(', call) => match call.as_slice() {
            [Token::Name(name), arguments @ ..] => Some((
                name,
                arguments.iter().map(|argument| quote_literal(&eval_token(variables, argument))).collect(),
            )),
            _ => None,
        },
        _ => None,
    }
}

/// Sets a recipe's parameters from the arguments, or else from their defaults.
fn bind_parameters(recipe: &Recipe, arguments: Option<&Vec<String>>, variables: &mut Variables) {
    let mut arguments = arguments.map_or(&[][..], Vec::as_slice).iter().cloned();
    for (before, token, after) in token::iterate_with_neighbors(&recipe.parameters) {
        let expression = match (before, token, after) {
            ([] | [Token::Symbol("@")] | [.., Token::Symbol("=")], ..) => continue,
            (_, Token::Name(_), [Token::Symbol("="), default, ..]) if arguments.len() == 0 => {
                quote_literal(&eval_token(variables, default))
            }
            ([.., Token::Symbol("*" | "+")], Token::Name(_), _) => {
                Vec::from_iter(arguments.by_ref()).join(" + ' ' + ")
            }
            (_, Token::Name(_), _) => {
                arguments.next().unwrap_or_else(|| quote_literal(&create_unknown_text()))
            }
            _ => continue,
        };
        if let Token::Name(name) = token {
            variables.values.insert((*name).into(), expression);
        }
    }
}

fn expand_recipe(recipe: &Recipe, variables: &mut Variables) -> Vec<RecipeScript> {
    let lines = recipe.body.iter().map(|(line, source)| RecipeScript {
        text: interpolate_line(variables, line),
        source: source.clone(),
    });
    match recipe.body.first().and_then(|(line, _)| line.strip_prefix("#!")) {
        Some(interpreter) if interpreter.split_whitespace().any(|word| word.ends_with("sh")) => {
            Vec::from_iter(RecipeScript::join(lines.collect()))
        }
        Some(_) => Vec::new(),
        None => lines
            .map(|RecipeScript { text, source }| RecipeScript {
                text: text.with_text(text.text.trim_start_matches(['@', '-'])),
                source,
            })
            .collect(),
    }
}

fn interpolate_line(variables: &mut Variables, line: &str) -> SymbolicString {
    std::mem::take(&mut variables.provenance);
    let mut pieces = line.split("{{");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (expression, rest) = piece.split_once("}}").unwrap_or(("", piece));
        text.extend([&eval_expression(variables, expression), rest]);
    }
    SymbolicString {
        text,
        provenance: std::mem::take(&mut variables.provenance),
        ..SymbolicString::default()
    }
}

/// Evaluates strings and variables joined by `+` and `/`. Any other expression is unknown.
fn eval_expression(variables: &mut Variables, expression: &str) -> String {
    variables.expand_within_limits(expression, |variables, expression| {
        if let Some(command) = expression.trim().strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
            return format!("$({command})");
        }
        let tokens = tokenize(Syntax::Just, expression).tokens;
        let is_simple =
            |token: &Token| matches!(token, Token::Name(_) | Token::Text(_) | Token::Symbol("+" | "/"));
        if tokens.iter().all(is_simple) {
            tokens.iter().map(|token| eval_token(variables, token)).collect()
        } else {
            create_unknown_text()
        }
    })
}

fn eval_token(variables: &mut Variables, token: &Token) -> String {
    match token {
        Token::Text(text) => text.clone(),
        Token::Symbol(operator) => operator.replace('+', ""),
        Token::Name(name) => variables
            .expand_variable(name, Some(["{{", name, "}}"].concat()), eval_expression)
            .unwrap_or_else(create_unknown_text),
        _ => create_unknown_text(),
    }
}

/// An expression whose value is `text`.
fn quote_literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'").replace('\n', r"\n"))
}
