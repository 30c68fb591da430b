//! Asks about every action on a guarded target that is not a proven read.

use super::{PolicyContext, Violation, words};
use crate::model::action::{Action, Effect, UnknownReason};
use crate::model::change::{Classification, UnknownCommand, UnknownPart};
use crate::model::rule::Rule;
use crate::model::sql::StatementKind;
use crate::model::target::TargetClass;
use crate::util::redact::redact_secrets;

pub fn check_action(action: &Action, context: &PolicyContext) -> Option<Violation> {
    let target_class = action.location.get_target_class();
    match (&action.effect, target_class) {
        (Effect::OverLimit(limit), _) => Some(
            Violation::ask(Rule::GUARD_LIMIT)
                .with_message(format!("is past tagout's limit of {limit}, so it was not checked")),
        ),
        (Effect::Unchecked { cause }, _) => Some(
            Violation::ask(Rule::GUARD_INCOMPLETE).with_message(format!("was not fully checked: {cause}")),
        ),
        (effect, _) if is_read_only(effect) => None,
        (_, Some(TargetClass::Guarded | TargetClass::Verified)) => Some(report_guarded_action(action)),
        // An unproven argument or variable on a known read is not evidence of a write.
        (
            Effect::Unknown(UnknownReason::Argument(_) | UnknownReason::Variable(_)),
            Some(TargetClass::Unresolved),
        ) => None,
        (_, Some(TargetClass::Unresolved)) => Some(report_unresolved_action(action)),
        (_, Some(TargetClass::Remote)) if !context.config.errors.is_empty() => {
            Some(Violation::ask(Rule::GUARD_BROKEN_CONFIG))
        }
        (Effect::Unparsed { guarded: Some(name), .. }, _) => Some(
            Violation::ask(Rule::GUARD_UNPARSED)
                .with_message(format!("cannot be read as Bash, and names {name}, which is guarded")),
        ),
        _ => None,
    }
}

pub(super) fn is_read_only(effect: &Effect) -> bool {
    match effect {
        Effect::Filter
        | Effect::Read
        | Effect::ReadFile { .. }
        | Effect::Download { .. }
        | Effect::PrintSecret(_) => true,
        Effect::Sql(statement) => statement.kind.is_read(),
        _ => false,
    }
}

#[inline(never)]
fn report_guarded_action(action: &Action) -> Violation {
    let ask_unproven = |message: &str| Violation::ask(Rule::PROD_UNPROVEN).with_message(message);
    match (&action.effect, &action.classification) {
        (Effect::Unknown(UnknownReason::Session | UnknownReason::Tunnel), _) => {
            Violation::ask(Rule::PROD_SESSION)
        }
        (_, Some(Classification::Unknown(command))) => {
            ask_unproven(&describe_unknown_command(command, action))
        }
        (Effect::Unknown(UnknownReason::Argument(argument)), _) => {
            ask_unproven(&format!("is not a known read because of {argument}"))
        }
        (Effect::Unknown(UnknownReason::Variable(name)), _) => {
            ask_unproven(&format!("is not a known read: {name} can change what programs do"))
        }
        (Effect::Unknown(UnknownReason::Code), _) => {
            ask_unproven("runs code that is not proven to only read")
        }
        (Effect::Unknown(_), _) => ask_unproven("is not a known read"),
        (Effect::Unparsed { .. }, _) => ask_unproven("runs a script that does not parse"),
        (Effect::Sql(statement), _) if statement.kind == StatementKind::Unknown => {
            ask_unproven("is SQL that is not proven to only read")
        }
        _ => Violation::ask(Rule::PROD_WRITE)
            .with_message(get_change_phrase(action).unwrap_or(Rule::PROD_WRITE.message())),
    }
}

#[inline(never)]
fn report_unresolved_action(action: &Action) -> Violation {
    let violation = Violation::ask(Rule::PROD_UNRESOLVED);
    match get_change_phrase(action) {
        Some(phrase) => {
            violation.with_message(format!("{phrase} on a target that is unknown until run time"))
        }
        None => violation,
    }
}

fn get_change_phrase(action: &Action) -> Option<&'static str> {
    match (&action.effect, &action.classification) {
        // The message of `machine.power` is about the user's own machine.
        (Effect::Destroy { rule }, _) if *rule != Rule::MACHINE_POWER => Some(rule.message()),
        (_, Some(Classification::Change(kind))) => Some(kind.phrase()),
        _ => None,
    }
}

fn describe_unknown_command(command: &UnknownCommand, action: &Action) -> String {
    let program = words::get_command_words(action).first().map(ToString::to_string).unwrap_or_default();
    let message = match command.part {
        UnknownPart::Program if program == "…" => {
            "runs a program that is unknown until run time".to_owned()
        }
        UnknownPart::Program => format!("runs {}, an unknown program", redact_secrets(&program)),
        UnknownPart::Usage => format!("is not a known read of {program}"),
        UnknownPart::McpTool => "is not a known read".to_owned(),
    };
    match command.suspected_change {
        Some(kind) => format!("{message}, and looks like it {}", kind.phrase()),
        None => message,
    }
}
