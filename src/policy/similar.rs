//! Derives the scopes of the grants that would cover a call and calls like it.

use super::origin::LocatedViolation;
use super::{format, grants, words};
use crate::model::action::{Action, Effect};
use crate::model::change::{self, ChangeKind, Classification};
use crate::model::grant::GrantScope;
use crate::model::risk::Risk;
use crate::model::sql::StatementKind;
use crate::model::value::SymbolicString;
use crate::model::verdict::Decision;
use crate::util::redact::redact_secrets;
use crate::util::text::split_words;

/// A call that needs more than these limits has no similar scopes, because the user could not review them at a glance.
const MAX_SCOPES: usize = 3;
const MAX_TARGETS_PER_SCOPE: usize = 6;
const MAX_PATTERN_BYTES: usize = 120;
const MAX_VIOLATIONS: usize = 100;

/// Returns scopes that together cover every ask in `violations`. `None` if one of them denies, is critical, is about a
/// secret, or has no command pattern.
#[inline(never)]
pub(super) fn derive_similar_scopes(violations: &[LocatedViolation]) -> Option<Vec<GrantScope>> {
    let mut scopes: Vec<GrantScope> = Vec::new();
    let blocking = violations.iter().filter(|located| located.violation.decision >= Decision::Ask);
    for (index, located) in blocking.enumerate() {
        let (action, rule, risk) = (located.get_action()?, located.violation.rule, located.get_risk());
        let is_eligible =
            grants::is_grantable(located) && risk < Risk::Critical && rule.family() != "secrets";
        if !is_eligible || index >= MAX_VIOLATIONS {
            return None;
        }
        for part in located.get_target()?.list_guarded_parts() {
            let is_covering = |scope: &GrantScope| {
                scope.environment == part.environment
                    && scope.command.as_ref().is_some_and(|pattern| grants::matches_command(pattern, action))
            };
            if !scopes.iter().any(is_covering) {
                let command = Some(derive_pattern(action)?);
                scopes.push(GrantScope {
                    command,
                    max_risk: risk,
                    ..GrantScope::from_environment(part.environment.clone())
                });
            }
            let scope = scopes.iter_mut().take(MAX_SCOPES).find(|scope| is_covering(scope))?;
            scope.max_risk = scope.max_risk.max(risk);
            push_if_missing(&mut scope.rules, rule.id());
            push_if_missing(&mut scope.targets, &part.name);
            if scope.targets.len() > MAX_TARGETS_PER_SCOPE || part.name.contains(['*', '?', '…']) {
                return None;
            }
        }
    }
    Some(scopes)
}

fn push_if_missing(items: &mut Vec<String>, item: &str) {
    if !items.iter().any(|existing| existing == item) {
        items.push(item.to_owned());
    }
}

/// Returns the summary of a statement, or the words of a command with `*` for a last word that is the object of the
/// change. `None` if that would disclose a secret or a value that the caller did not type, or would need quotes.
fn derive_pattern(action: &Action) -> Option<String> {
    let (text, literal_prefix) = match &action.effect {
        Effect::Sql(statement) if statement.kind == StatementKind::Unknown => return None,
        Effect::Sql(statement) => (statement.summary.clone(), statement.summary.clone()),
        _ => {
            let words = words::get_invocation_words(grants::get_matched_command(action)?);
            let literal_words = words.get(..words.len() - usize::from(ends_with_object(words, action)))?;
            let is_typed_word =
                |word: &SymbolicString| word.provenance.is_typed() && !word.text.contains(' ');
            let join = |words| SymbolicString::join(words, " ").text;
            literal_words.iter().all(is_typed_word).then(|| (join(words), join(literal_words)))?
        }
    };
    let is_plain = literal_prefix.len() <= MAX_PATTERN_BYTES
        && literal_prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" -_:./=@,+%".contains(&byte));
    let is_shown = is_plain
        && redact_secrets(&format::conceal(&text, &Default::default(), action)).starts_with(&literal_prefix);
    is_shown.then(|| if literal_prefix == text { text } else { literal_prefix + " *" })
}

/// Whether the last of `words` is what the command changes: the operand after a verb, or the path of a known change.
/// In `docker compose restart` and `npm run release` it selects the operation instead.
fn ends_with_object(words: &[SymbolicString], action: &Action) -> bool {
    let [_, arguments @ .., last] = words else { return false };
    let find_verb = |word: &SymbolicString| change::VERBS.find_word_kind(split_words(&word.text).first()?);
    let has_verb = arguments.iter().any(|word| {
        !word.text.starts_with('-') && find_verb(word).is_some_and(|kind| kind != ChangeKind::RunTask)
    });
    match last.text.chars().next() {
        Some('-') | None => false,
        Some('/') => has_verb || matches!(action.classification, Some(Classification::Change(_))),
        Some(_) => has_verb && (last.text.contains('/') || find_verb(last).is_none()),
    }
}
