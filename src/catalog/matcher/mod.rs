//! Parses an argv as its program would, and assigns a role to each value.

mod options;

use super::condition::{self, ConditionContext, Tristate};
use super::entry::CatalogEntry;
use super::flags::FlagLists;
use super::grammar::{self, Operand};
use super::parsed_command::ParsedCommand;
use super::schema::{Access, FlagSyntax, Role, TargetParameter};
use super::subcommand;
use super::table::Program;
use crate::model::value::SymbolicString;

/// The maximum number of arguments after an unlisted flag that are searched for a subcommand.
const MAX_LOOKAHEAD_ARGUMENTS: usize = 64;

/// Fills `command`, which is empty. It is too large to be moved cheaply.
pub fn parse_argv<'a>(
    command: &mut ParsedCommand<'a>,
    sources: &[Program<'a>],
    arguments: &[SymbolicString],
    context: &dyn ConditionContext,
) {
    let mut parser = ArgvParser {
        sources,
        context,
        rest: arguments.iter(),
        command,
        lists: FlagLists::default(),
        pending: Vec::new(),
        allows_recursive_patterns: true,
        has_release_track: false,
    };
    parser.enter_program();
    parser.parse_arguments();
    parser.finish(arguments);
}

struct ArgvParser<'a, 'v> {
    sources: &'v [Program<'a>],
    context: &'v dyn ConditionContext,
    rest: std::slice::Iter<'v, SymbolicString>,
    command: &'v mut ParsedCommand<'a>,
    lists: FlagLists<'a>,
    /// Words that form a prefix of a subcommand name. They become operands if no name is completed.
    pending: Vec<&'v SymbolicString>,
    /// Whether subcommand patterns with `**` can still match.
    allows_recursive_patterns: bool,
    /// A word of the entry's `release_tracks` has been skipped.
    has_release_track: bool,
}

impl<'a, 'v> ArgvParser<'a, 'v> {
    #[inline(never)]
    fn enter_program(&mut self) {
        if let Some(entry) = subcommand::find_subcommand(self.sources, &[], false).entry {
            self.enter_entry(entry);
        }
    }

    fn enter_entry(&mut self, mut entry: CatalogEntry<&'a str>) {
        entry.inherit(&self.command.entry);
        self.lists.own = entry.flags;
        self.lists.shared.extend(Some(entry.shared_flags).filter(|list| !list.is_empty()));
        self.command.entry = entry;
    }

    fn parse_arguments(&mut self) {
        if self.command.entry.syntax == Some(FlagSyntax::Tar) {
            self.parse_tar_flags();
        }
        let mut follows_unknown_flag = false;
        while let Some(argument) = self.rest.next() {
            let may_be_flag_value = std::mem::take(&mut follows_unknown_flag);
            if argument.text == "--" {
                self.move_pending_to_operands();
                self.command.operands_before_dashes = Some(self.command.operands.len());
                self.command.operands.extend(self.rest.by_ref().cloned());
            } else if argument.text.len() > 1 && argument.text.starts_with('-') {
                if self.is_in_interspersed_command() && !self.is_listed_flag(argument) {
                    // The program either rejects the flag or passes it to the wrapped command.
                    self.command.mark_unlisted(argument);
                    self.command.operands.push(argument.clone());
                    continue;
                }
                follows_unknown_flag = !self.parse_dashed_flag(argument) && !argument.text.contains('=');
            } else {
                let is_consumed = self.skip_release_track(argument)
                    || self.parse_subcommand_word(argument)
                    || self.parse_dashless_flag(argument)
                    || (may_be_flag_value && self.has_subcommand_ahead());
                if !is_consumed {
                    self.parse_operand(argument);
                }
            }
        }
    }

    /// Whether the wrapped command of an `interspersed` entry has started.
    fn is_in_interspersed_command(&self) -> bool {
        self.command.entry.interspersed
            && find_end_of_flags(&self.get_operand_slots())
                .is_some_and(|start| self.command.operands.len() > start)
    }

    /// Returns whether `word` selects a release track, as in `gcloud beta`, which has the same subcommands.
    fn skip_release_track(&mut self, word: &SymbolicString) -> bool {
        let command = &self.command;
        let is_track = !self.has_release_track
            && command.subcommand.is_empty()
            && command.operands.is_empty()
            && command.entry.release_tracks.split_ascii_whitespace().any(|track| track == word.text);
        self.has_release_track |= is_track;
        is_track
    }

    fn search_subcommand(&self, word: &SymbolicString) -> Option<subcommand::SubcommandSearch<'a>> {
        let expects_subcommand =
            self.command.operands.is_empty() && self.sources.iter().any(Program::has_subcommands);
        let word = expects_subcommand.then_some(word)?.as_literal()?;
        let lowered = self.command.entry.ignore_case.then(|| word.to_ascii_lowercase());
        let earlier = self.command.subcommand.iter().map(String::as_str);
        let words: Vec<&str> = earlier.chain([lowered.as_deref().unwrap_or(word)]).collect();
        let search = subcommand::find_subcommand(self.sources, &words, self.allows_recursive_patterns);
        (search.entry.is_some() || search.can_continue).then_some(search)
    }

    #[inline(never)]
    fn has_subcommand_ahead(&self) -> bool {
        self.rest
            .clone()
            .take(MAX_LOOKAHEAD_ARGUMENTS)
            .any(|word| self.search_subcommand(word).is_some_and(|search| search.entry.is_some()))
    }

    /// Returns whether `word` continues a subcommand name.
    #[inline(never)]
    fn parse_subcommand_word(&mut self, word: &'v SymbolicString) -> bool {
        let Some(search) = self.search_subcommand(word) else { return false };
        let lowers = self.command.entry.ignore_case;
        self.command.subcommand.push(if lowers { word.text.to_ascii_lowercase() } else { word.text.clone() });
        self.pending.push(word);
        if let Some(entry) = search.entry {
            self.allows_recursive_patterns &=
                !search.completes_recursive_pattern && entry.operands.is_empty();
            self.pending.clear();
            self.enter_entry(entry);
        }
        true
    }

    fn move_pending_to_operands(&mut self) {
        let named = self.command.subcommand.len().saturating_sub(self.pending.len());
        self.command.subcommand.truncate(named);
        self.command.operands.extend(self.pending.drain(..).cloned());
    }

    fn parse_operand(&mut self, argument: &SymbolicString) {
        self.move_pending_to_operands();
        let position = self.command.operands.len();
        let slots = self.get_operand_slots();
        self.command.operands.push(argument.clone());
        if find_end_of_flags(&slots).is_some_and(|start| position >= start) {
            if !self.command.entry.interspersed {
                self.command.operands.extend(self.rest.by_ref().cloned());
            } else if argument.could_be_flag() {
                self.command.mark_unlisted(argument);
            }
        } else if argument.could_be_flag() {
            // An unknown host leaves the target unresolved, which is never allowed.
            let is_host = slots
                .get(position)
                .is_some_and(|operand| operand.slot.role == Role::TargetParameter(TargetParameter::Host));
            if !is_host {
                self.command.mark_unlisted(argument);
            }
        }
    }

    /// The roles of the operands before `--`, given the arguments read so far.
    fn get_operand_slots(&self) -> Vec<Operand<'a>> {
        self.parse_slots(grammar::split_operands(self.select_operand_roles()).0)
    }

    /// Returns the `operands` of the last override that applies, or else those of the entry.
    fn select_operand_roles(&self) -> &'a str {
        let entry = &self.command.entry;
        let is_true =
            |condition| condition::eval_condition(condition, self.command, self.context) == Tristate::Yes;
        let changed =
            entry.overrides.iter().rev().find_map(|entry_override| {
                entry_override.operands.filter(|_| is_true(entry_override.condition))
            });
        changed.unwrap_or(entry.operands)
    }

    fn parse_slots(&self, roles: &'a str) -> Vec<Operand<'a>> {
        let is_supplied = |operand: &Operand<'_>| {
            operand.yields_to_flag && self.command.get_values(operand.slot.role).next().is_some()
        };
        let operands = roles.split_ascii_whitespace().filter_map(Operand::parse);
        operands.filter(|operand| !is_supplied(operand)).collect()
    }

    fn finish(&mut self, arguments: &[SymbolicString]) {
        match self.get_help_access(arguments) {
            Some(access) => self.command.reset_to_help(access),
            None => self.assign_roles(),
        }
    }

    fn assign_roles(&mut self) {
        self.move_pending_to_operands();
        if self.has_help_operand() {
            self.command.entry.reset_to_help_operand();
        }
        for entry_override in &std::mem::take(&mut self.command.entry.overrides) {
            match condition::eval_condition(entry_override.condition, self.command, self.context) {
                Tristate::Yes
                    if entry_override.is_relaxing()
                        && condition::requires_uncertain_switch(entry_override.condition, self.command) =>
                {
                    self.command.mark_unproven(&"a switch that may be turned off");
                }
                Tristate::Yes => self.command.entry.apply(entry_override),
                Tristate::Maybe => self.command.unproven_argument = Some("an unknown value".to_owned()),
                Tristate::No => {}
            }
        }
        self.assign_operands();
    }

    /// Returns the access of a command that only requests help or the version. A script may ignore `--help`
    /// after a subcommand, so that form is a read only if the entry sets `subcommand_help`.
    fn get_help_access(&self, arguments: &[SymbolicString]) -> Option<Access> {
        let (command, last) = (&self.command, &arguments.last()?.text);
        let is_program = command.subcommand.is_empty();
        let stands_alone = arguments.len()
            == command.subcommand.len() + usize::from(self.has_release_track) + 1
            && (last == "--help" || (is_program && last == "--version"));
        // If `last` is the first unproven argument, no flag consumed it and the entry does not define it, so it
        // requests help.
        let follows_known_flags = command.entry.subcommand_help
            && command.entry.handler.is_none()
            && command.operands.is_empty()
            && matches!(last.as_str(), "--help" | "-help" | "-h")
            && command.unproven_argument.as_ref() == Some(last);
        let reads = is_program || command.entry.subcommand_help;
        (!command.entry.ignores_help && (stands_alone || follows_known_flags)).then_some(if reads {
            Access::Read
        } else {
            Access::Unknown
        })
    }

    /// Whether the only operand is `help`, with global flags at most. With other arguments, `help` is an
    /// ordinary operand or a flag's value.
    fn has_help_operand(&self) -> bool {
        let command = &self.command;
        command.entry.help_operand
            && command.operands_before_dashes.is_none()
            && matches!(command.operands.as_slice(), [operand] if operand.text == "help")
            && command.has_only_flags_of(self.lists.shared.first().copied().unwrap_or_default())
    }

    fn assign_operands(&mut self) {
        if self.command.operands.is_empty() {
            return;
        }
        let (leading_roles, trailing_roles) = grammar::split_operands(self.select_operand_roles());
        let slots = [self.parse_slots(leading_roles), self.parse_slots(trailing_roles)];
        let operands = std::mem::take(&mut self.command.operands);
        let dashes_index = self.command.operands_before_dashes.filter(|_| !trailing_roles.is_empty());
        let groups = dashes_index.and_then(|index| operands.split_at_checked(index));
        for (slots, operands) in slots.iter().zip(<[_; 2]>::from(groups.unwrap_or((&operands, &[])))) {
            self.assign_slots(slots, operands);
        }
        self.command.operands = operands;
    }

    /// Assigns a role to each of `operands`. The repeating slot receives all operands that the other slots do not.
    fn assign_slots(&mut self, slots: &[Operand<'a>], operands: &[SymbolicString]) {
        let repeated = slots.iter().position(|operand| operand.repeats).unwrap_or(usize::MAX);
        let surplus = operands.len().saturating_sub(slots.len());
        for (position, value) in operands.iter().enumerate() {
            let index =
                if position > repeated { position.saturating_sub(surplus).max(repeated) } else { position };
            let Some(operand) = slots.get(index) else {
                self.command.mark_unlisted(value);
                continue;
            };
            // A glob can match several files, which would push the later ones into other roles.
            if value.is_glob && index < repeated && operand.slot.role == Role::File {
                self.command.mark_unlisted(value);
            }
            self.command.assign_value(operand.slot, value);
        }
    }
}

/// Returns the index of the operand from which all arguments belong to a wrapped command or script.
fn find_end_of_flags(slots: &[Operand<'_>]) -> Option<usize> {
    slots.iter().enumerate().find_map(|(index, operand)| match operand.slot.role {
        Role::Command | Role::ScriptFile | Role::Image | Role::Service => Some(index),
        Role::Script if operand.repeats => Some(index),
        Role::Argument => Some(index.saturating_sub(1)),
        _ => None,
    })
}
