//! awk programs. Their only side effects come from `system`, pipes, redirects, `ARGV` and gawk's `@`.

use super::effect::{ScriptEffect, create_read_effect, create_unknown_text, create_write_effect};
use super::lexer::tokenize;
use super::token::{self, Syntax, Token};
use crate::model::value::has_placeholder;

pub fn find_effects(program: &str) -> Vec<ScriptEffect> {
    let lexed = tokenize(Syntax::Awk, program);
    let mut effects = Vec::from_iter((!lexed.is_unambiguous).then_some(ScriptEffect::Unproven));
    token::visit_groups('{', &lexed.tokens, &mut |_, tokens| {
        for statement in tokens.split(|token| matches!(token, Token::Symbol(";" | "\n"))) {
            add_statement_effects(statement, &mut effects);
        }
    });
    effects
}

/// Whether `program` prints only `$1`, optionally followed by a string literal.
pub fn prints_first_field(program: &str) -> bool {
    let without_spaces = program.replace(' ', "");
    let rest = without_spaces
        .trim_start_matches("/=/")
        .strip_prefix("{print$1")
        .and_then(|rest| rest.strip_suffix('}'));
    rest.is_some_and(|rest| matches!(Vec::from_iter(rest.split('"'))[..], [""] | ["", _, ""]))
}

/// Appends the effects of one statement. Inside brackets `>` is a comparison, so only a top-level `>`
/// redirects.
fn add_statement_effects(tokens: &[Token], effects: &mut Vec<ScriptEffect>) {
    let (mut is_print, mut is_getline) = (false, false);
    for (before, token, after) in token::iterate_with_neighbors(tokens) {
        match (token, after) {
            (Token::Name("print" | "printf"), _) => is_print = true,
            (Token::Name("else"), _) => is_print = false,
            (Token::Name("getline"), _) => is_getline = true,
            (Token::Symbol(operator @ (">" | ">>")), _) if is_print => {
                effects.extend(create_write_effect(&eval_concatenation(after), *operator == ">>"));
            }
            (Token::Symbol("<"), _) if is_getline => {
                let path = eval_concatenation(after);
                // gawk opens network connections under /inet.
                let is_file = !has_placeholder(&path) && !path.starts_with("/inet");
                effects.extend(if is_file {
                    create_read_effect(&path)
                } else {
                    Some(ScriptEffect::Unproven)
                });
            }
            (Token::Symbol("|"), [Token::Name("getline"), ..]) => {
                let start = before.iter().rposition(|token| !is_operand(token)).map_or(0, |last| last + 1);
                add_command_effects(before.get(start..).unwrap_or_default(), effects);
            }
            (Token::Symbol("|"), _) => add_command_effects(after, effects),
            (Token::Name("system"), [Token::Group(_, command), ..]) => add_command_effects(command, effects),
            (Token::Name("ENVIRON"), _) => effects.push(ScriptEffect::ShowsEnvironment),
            (Token::Name("ARGV"), [Token::Group('[', _), following @ ..])
                if is_only_compared(before, following) => {}
            (Token::Name("system" | "ARGV" | "SYMTAB" | "extension") | Token::Symbol("@"), _) => {
                effects.push(ScriptEffect::Unproven);
            }
            _ => {}
        }
    }
}

fn is_only_compared(before: &[Token], after: &[Token]) -> bool {
    let compares = |token: Option<&Token>| matches!(token, Some(Token::Symbol("==" | "!=")));
    let is_last = matches!(after, [] | [Token::Group('{', _) | Token::Symbol("&&" | "||"), ..]);
    (compares(before.last()) && is_last) || (before.is_empty() && compares(after.first()))
}

fn add_command_effects(command: &[Token], effects: &mut Vec<ScriptEffect>) {
    let command = eval_concatenation(command);
    effects.extend((command != create_unknown_text()).then_some(ScriptEffect::RunShell(command)));
    effects.push(ScriptEffect::Unproven);
}

fn is_operand(token: &Token) -> bool {
    !matches!(token, Token::Group('{', _)) && !matches!(token, Token::Symbol(symbol) if *symbol != "$")
}

/// Returns the concatenation of the operands at the start of `tokens`.
fn eval_concatenation(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens.iter().take_while(|token| is_operand(token) && **token != Token::Name("else")) {
        match token {
            Token::Text(piece) => text.push_str(piece),
            Token::Group('(', inner) if inner.iter().all(is_operand) => {
                text.push_str(&eval_concatenation(inner))
            }
            _ if text.ends_with(&create_unknown_text()) => {}
            _ => text.push_str(&create_unknown_text()),
        }
    }
    if text.is_empty() { create_unknown_text() } else { text }
}
