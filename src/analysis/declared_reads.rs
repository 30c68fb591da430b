//! Applies the config's `[reads]` to the commands that the catalog cannot prove.

use crate::config::DeclaredCommand;
use crate::model::action::{Action, Effect, UnknownReason};

/// Turns each unproven action whose command matches one of `declarations` into a read. A known write stays a write.
pub fn apply_declared_reads(actions: &mut [Action], declarations: &[DeclaredCommand]) {
    for action in actions {
        if declarations.iter().any(|declaration| is_declared(action, declaration)) {
            action.effect = Effect::Read;
        }
    }
}

fn is_declared(action: &Action, declaration: &DeclaredCommand) -> bool {
    let command = &action.command;
    // A remote script cannot be read, so only the user can vouch for it, as in `bash /opt/status.sh`.
    let is_declared_script = |argv: &[_]| {
        action.location.has_remote_filesystem && argv.len() > 1 && declaration.matches_exactly(argv)
    };
    match (&action.effect, command.argv.as_slice(), &command.wrapper) {
        // The script's unknown text is evaluated as one command.
        (Effect::Unknown(_), [program], Some(interpreter)) if program.as_literal().is_none() => {
            is_declared_script(&interpreter.argv)
        }
        (Effect::Unknown(UnknownReason::Program | UnknownReason::Argument(_)), argv, _) => {
            declaration.matches(argv)
        }
        (Effect::Unknown(UnknownReason::Code), argv, _) => is_declared_script(argv),
        _ => false,
    }
}
