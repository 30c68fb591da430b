//! Gives access to a command's words as text, for display and search. No other policy file reads an argv.

use crate::model::action::{Action, Invocation};
use crate::model::provenance::Provenance;
use crate::model::value::SymbolicString;

/// Returns the words of the action's own command, without those of its wrappers.
pub fn get_command_words<'a>(action: &'a Action) -> &'a [SymbolicString] {
    &action.command.argv
}

pub fn get_invocation_words(command: &Invocation) -> &[SymbolicString] {
    &command.argv
}

/// Yields the action's command and then each of its wrappers, without shell quoting.
pub fn iter_command_texts(action: &Action) -> impl Iterator<Item = String> {
    iter_invocation_texts(&action.command)
}

pub fn iter_invocation_texts(command: &Invocation) -> impl Iterator<Item = String> {
    command.iter_with_wrappers().map(|command| SymbolicString::join(&command.argv, " ").text)
}

/// Returns the provenance of all the words of the action's command.
pub fn get_provenance(action: &Action) -> Provenance {
    SymbolicString::join(&action.command.argv, "").provenance
}

/// Returns the provenance of each word of the commands that wrap the action's own.
pub fn get_wrapper_provenances<'a>(action: &'a Action) -> impl Iterator<Item = &'a Provenance> {
    action.command.iter_wrappers().flat_map(|wrapper| &wrapper.argv).map(|word| &word.provenance)
}

pub fn has_word(action: &Action, predicate: impl Fn(&str) -> bool) -> bool {
    action.command.argv.iter().any(|word| predicate(&word.text))
}
