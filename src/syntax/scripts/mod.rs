//! Finds the effects of programs in languages other than Bash and SQL.

pub mod awk;
mod effect;
pub mod filter;
pub mod jq;
pub mod just;
mod lexer;
pub mod make;
mod mongo;
pub mod program;
pub mod recipes;
mod scanner;
pub mod sed;
#[cfg(test)]
mod tests;
mod token;
pub mod tree;

pub use effect::ScriptEffect;

pub use crate::model::language::Language;
use crate::model::value::could_hold_syntax;
use crate::util::limits::{self, Limit};

/// Returns the effects of `program`. An empty result proves that the program only filters or reads.
pub fn find_effects(language: Language, program: &str) -> Vec<ScriptEffect> {
    if program.len() > limits::MAX_TEXT_BYTES {
        return vec![ScriptEffect::OverLimit(Limit::Text)];
    }
    let mut effects = match language {
        Language::Sed => sed::find_effects(program),
        Language::Awk => awk::find_effects(program),
        Language::Jq => jq::find_effects(program),
        // The analysis evaluates these, from `program::parse_program`.
        Language::Python | Language::Node | Language::Ruby | Language::Php | Language::Perl => {
            vec![ScriptEffect::Unproven]
        }
        Language::Mongo => mongo::find_effects(program),
    };
    if could_hold_syntax(program) {
        effects.push(ScriptEffect::Unproven);
    }
    // Keep only the first `Unproven`.
    let mut has_unproven = false;
    effects.retain(|effect| *effect != ScriptEffect::Unproven || !std::mem::replace(&mut has_unproven, true));
    effects
}
