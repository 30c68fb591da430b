//! jq and yq expressions. Their only side effects come from a few built-in functions.

use std::collections::HashSet;

use super::effect::{ScriptEffect, create_read_effect};
use super::lexer::tokenize;
use super::token::{self, Syntax, Token};

pub fn find_effects(program: &str) -> Vec<ScriptEffect> {
    let lexed = tokenize(Syntax::Jq, program);
    let defined =
        token::iterate_with_neighbors(&lexed.tokens).filter_map(|(before, token, _)| match (before, token) {
            ([.., Token::Name("def")], Token::Name(name))
                if !matches!(*name, "env" | "import" | "include" | "modulemeta") =>
            {
                Some(*name)
            }
            _ => None,
        });
    let defined: HashSet<&str> = defined.collect();
    let mut effects = Vec::from_iter((!lexed.is_unambiguous).then_some(ScriptEffect::Unproven));
    token::visit_groups('(', &lexed.tokens, &mut |bracket, tokens| {
        for (before, token, after) in token::iterate_with_neighbors(tokens) {
            let is_key = bracket == '{'
                && matches!(before, [] | [.., Token::Symbol(",")])
                && matches!(after, [] | [Token::Symbol(":" | ","), ..]);
            match token {
                Token::Name("$ENV" | "ENV") => effects.push(ScriptEffect::ShowsEnvironment),
                Token::Name(name) if !is_key && !defined.contains(name) && !name.starts_with('$') => {
                    effects.extend(get_builtin_effect(name, after))
                }
                _ => {}
            }
        }
    });
    effects
}

/// Whether `program` is a plain path piped to `keys`.
pub fn lists_keys(program: &str) -> bool {
    let Some((path, last)) = program.rsplit_once('|') else { return false };
    matches!(last.trim(),  "keys" | "keys[]" | "keys_unsorted" | "keys_unsorted[]")
        && path.trim().starts_with('.')
        // If the value is a string, jq's error message quotes its first characters.
        && !path.contains("data.")
        && !path.contains("data[")
        && path.trim().chars().all(|character| character.is_alphanumeric() || "._[]".contains(character))
}

/// Returns the effect of the built-in `name`. yq needs no space between two names, so substrings match too.
fn get_builtin_effect(name: &str, after: &[Token]) -> Option<ScriptEffect> {
    if name.contains("env") {
        return Some(ScriptEffect::ShowsEnvironment);
    }
    if let (true, [Token::Group('(', arguments), ..]) = (name.contains("load"), after)
        && let [Token::Text(path)] = arguments.as_slice()
    {
        return create_read_effect(path);
    }
    let loads_code = ["load", "eval", "system"].iter().any(|part| name.contains(part));
    (loads_code || matches!(name, "import" | "include" | "modulemeta")).then_some(ScriptEffect::Unproven)
}
