//! Classifies what each action on a guarded or unresolved target changes, for its phrase and its risk.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::call::get_program_name;
use super::unknown::get_subcommand_words;
use crate::analysis::Interpreter;
use crate::catalog::{Handler, ParsedCommand, Role};
use crate::model::action::{Action, Effect, Invocation, RemovalKind, UnknownReason, WriteMode};
use crate::model::call::Content;
use crate::model::change::{self, ChangeKind, Classification, UnknownCommand, UnknownPart};
use crate::model::sql::{Statement, StatementKind};
use crate::model::target::TargetClass;
use crate::model::value::SymbolicString;
use crate::util::lists::{changes, mcp, programs, system};
use crate::util::text::split_words;
use crate::util::wildcard;

/// The number of leading words of a command that a pattern can match.
const MAX_POSITIONAL_WORDS: usize = 8;
/// The number of operands that can hold the verb, if the entry names no subcommand.
const MAX_VERB_OPERANDS: usize = 2;

impl<'a> Interpreter<'a> {
    /// Sets `Action::classification`. `is_mcp_call` tells that a command without a wrapper is the name of an MCP tool.
    pub(in crate::analysis) fn classify_actions(&mut self, is_mcp_call: bool) {
        if self.actions.iter().any(needs_classification) {
            let mut actions = std::mem::take(&mut self.actions);
            self.classify_each(&mut actions, is_mcp_call);
            self.actions = actions;
        }
    }

    #[inline(never)]
    fn classify_each(&self, actions: &mut [Action<'a>], is_mcp_call: bool) {
        let mut actions = Vec::from_iter(actions.iter_mut().filter(|action| needs_classification(action)));
        // For each command, whether all the files that it changes are temporary.
        let mut are_files_temporary = BTreeMap::new();
        for action in actions.iter().filter(|action| !action.is_by_redirect) {
            if let Effect::RemoveFile { path, .. } | Effect::WriteFile { path, .. } = &action.effect {
                *are_files_temporary.entry(Rc::as_ptr(&action.command)).or_insert(true) &= is_temporary(path);
            }
        }
        let mut command_kinds = BTreeMap::new();
        for action in &mut actions {
            let key = Rc::as_ptr(&action.command);
            let is_tool_name = is_mcp_call && action.command.wrapper.is_none();
            let kind = match &action.effect {
                Effect::Unknown(_) => {
                    let unknown = self.describe_unknown_command(&action.command, is_tool_name);
                    action.classification = Some(Classification::Unknown(Box::new(unknown)));
                    continue;
                }
                Effect::Sql(statement) => classify_statement(statement),
                effect => match classify_file_effect(effect) {
                    Some(kind) if action.is_by_redirect => kind,
                    // The command's own kind is more specific, unless it understates the effect on this file.
                    Some(kind) => command_kinds
                        .get(&key)
                        .copied()
                        .filter(|own: &ChangeKind| own.risk() >= kind.risk() && *own != ChangeKind::Other)
                        .unwrap_or(kind),
                    None => *command_kinds.entry(key).or_insert_with(|| {
                        let kind = self.classify_command(&action.command, is_tool_name);
                        if are_files_temporary.get(&key) == Some(&true) {
                            lower_for_temporary(kind)
                        } else {
                            kind
                        }
                    }),
                },
            };
            action.classification = Some(Classification::Change(kind));
        }
    }

    fn classify_command(&self, command: &Invocation, is_tool_name: bool) -> ChangeKind {
        let program = command.argv.first().map_or("", |word| &word.text);
        let kind = if is_tool_name {
            find_tool_kind(program)
        } else {
            // The catalog lists some programs, such as init scripts, by their path.
            [program, get_program_name(program)].into_iter().find_map(|name| {
                let parsed = self.config.programs.parse_command(name, command.argv.get(1..)?, self)?;
                classify_parsed_command(name, &parsed, &command.argv)
            })
        };
        kind.unwrap_or(ChangeKind::Other)
    }

    #[inline(never)]
    fn describe_unknown_command(&self, command: &Invocation, is_tool_name: bool) -> UnknownCommand {
        let (program, arguments) = match command.argv.split_first() {
            Some((program, arguments)) => (program.text.as_str(), arguments),
            None => ("", &[][..]),
        };
        if is_tool_name {
            let suspected_change = find_tool_kind(program);
            return UnknownCommand { part: UnknownPart::McpTool, suspected_change, read_entry: None };
        }
        let parsed = self.parse_invocation(command).filter(|_| !program.contains('/'));
        let mut words = vec![get_program_name(program)];
        words.extend(get_subcommand_words(arguments).into_iter().take_while(|word| is_plain_word(word)));
        let read_verb_index = words.iter().skip(1).position(|word| is_read_word(word)).map(|index| index + 1);
        // In `backup list` the first word is a noun, but in `delete logs` it is the verb.
        let reads = words.iter().skip(1).any(|word| mcp::READ_VERBS.matches(word) || *word == "status");
        let suspected_change = find_verb_kind(&words, &words).filter(|_| !reads);
        // An interpreter's operand is a script, which an entry must not cover.
        let is_declarable = suspected_change.is_none()
            && parsed.as_ref().is_none_or(|parsed| {
                parsed.entry.access.is_none() && parsed.entry.operands.is_empty() && words.len() > 1
            });
        // A word after the verb may be an operand.
        let last_subcommand_word = words.get(read_verb_index.unwrap_or(1)).copied();
        UnknownCommand {
            part: if parsed.is_some() { UnknownPart::Usage } else { UnknownPart::Program },
            suspected_change,
            read_entry: is_declarable
                .then(|| build_read_entry(&command.argv, last_subcommand_word))
                .flatten(),
        }
    }
}

/// Returns the words of `argv` up to `last_subcommand_word`, and the names of its flags. `None` unless the caller typed
/// them all, and they need no quoting.
fn build_read_entry(argv: &[SymbolicString], last_subcommand_word: Option<&str>) -> Option<String> {
    let last_index = argv.iter().skip(1).position(|word| Some(&*word.text) == last_subcommand_word);
    let word_count = last_index.map_or(1, |index| index + 2);
    let selected =
        argv.iter().enumerate().filter(|(index, word)| *index < word_count || word.text.starts_with('-'));
    let names = selected.map(|(_, word)| {
        let name = word.text.split('=').next()?;
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:./".contains(&byte));
        (is_plain && word.provenance.is_typed()).then_some(name)
    });
    Some(names.collect::<Option<Vec<_>>>()?.join(" ")).filter(|entry| !entry.is_empty())
}

fn needs_classification(action: &Action) -> bool {
    action.location.get_target_class() >= Some(TargetClass::Unresolved)
        && match &action.effect {
            Effect::Sql(statement) => {
                matches!(statement.kind, StatementKind::Write | StatementKind::Destroy(_))
            }
            Effect::Unknown(reason) => *reason == UnknownReason::Program,
            Effect::Write | Effect::Destroy { .. } | Effect::Git { .. } => true,
            effect => classify_file_effect(effect).is_some(),
        }
}

fn classify_parsed_command(
    program: &str,
    parsed: &ParsedCommand,
    argv: &[SymbolicString],
) -> Option<ChangeKind> {
    if parsed.entry.handler == Some(Handler::Http) && parsed.get_values(Role::Url).next().is_some() {
        return change::HTTP.find_word_kind(&get_http_method(parsed));
    }
    let operands = || parsed.operands.iter().map(|operand| operand.text.as_str());
    let subcommand = || parsed.subcommand.iter().map(String::as_str);
    let words = [program].into_iter().chain(subcommand()).chain(operands()).take(MAX_POSITIONAL_WORDS);
    let words = Vec::from_iter(words.map(str::to_lowercase));
    let has_argument = |alternatives: &str| {
        alternatives.split('|').any(|flag| parsed.has_flag(flag))
            || argv.iter().skip(1).any(|word| wildcard::any_matches(alternatives, &word.text))
    };
    let find_by_verb = || {
        // In a subcommand the verb follows the groups, which can look like verbs: `gcloud run deploy`.
        let long_flags = argv.iter().filter_map(|word| word.text.strip_prefix("--")?.split('=').next());
        let candidates = subcommand()
            .next_back()
            .into_iter()
            .chain(operands().take(MAX_VERB_OPERANDS).filter(|word| is_plain_word(word)))
            .chain([program])
            .chain(long_flags.filter(|_| parsed.subcommand.is_empty()));
        find_verb_kind(&Vec::from_iter(candidates.take(MAX_POSITIONAL_WORDS)), &words)
    };
    change::COMMANDS
        .find_kind(&words, has_argument)
        .or_else(find_by_verb)
        .or_else(|| change::FALLBACKS.find_kind(&words, has_argument))
}

/// Returns the lowercase method of a request that is not a read.
fn get_http_method(parsed: &ParsedCommand) -> String {
    let implied = if parsed.has_flag("-T") { "put" } else { "post" };
    parsed.get_values(Role::Method).next_back().map_or(implied, |method| &method.text).to_lowercase()
}

/// Returns the kind of the first verb in `names`, each of which can have several words, as `delete-bucket` has. `None`
/// if that verb reads. A noun in `objects` tells whether a deletion loses data.
fn find_verb_kind(names: &[&str], objects: &[impl AsRef<str>]) -> Option<ChangeKind> {
    let mut words =
        names.iter().flat_map(|name| split_words(name)).take_while(|word| !mcp::READ_VERBS.matches(word));
    let kind = words.find_map(|word| change::VERBS.find_word_kind(&word))?;
    let mut nouns = objects.iter().flat_map(|object| split_words(object.as_ref()));
    let deletes_data =
        kind == ChangeKind::DeleteResource && nouns.any(|noun| changes::DATA_NOUNS.matches(&noun));
    Some(if deletes_data { ChangeKind::DeleteData } else { kind })
}

/// Classifies an MCP tool by its name without the server.
fn find_tool_kind(qualified_name: &str) -> Option<ChangeKind> {
    let name = [qualified_name.rsplit("__").next()?];
    find_verb_kind(&name, &name)
}

fn is_plain_word(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:".contains(&byte))
}

fn is_read_word(word: &str) -> bool {
    let is_read_verb = |word: &str| mcp::READ_VERBS.matches(word) || programs::HARMLESS_VERBS.matches(word);
    change::VERBS.find_word_kind(word).is_none()
        && (mcp::READ_NOUNS.matches(word)
            || split_words(word).first().is_some_and(|first| is_read_verb(first)))
}

fn classify_statement(statement: &Statement) -> ChangeKind {
    let summary = statement.summary.to_lowercase();
    // `EXPLAIN ANALYZE` runs its statement.
    let words = Vec::from_iter(summary.trim_start_matches("explain of ").split(' '));
    change::SQL.find_kind(&words, |_| false).unwrap_or(ChangeKind::ChangeDatabase)
}

fn classify_file_effect(effect: &Effect) -> Option<ChangeKind> {
    let (path, kind) = match effect {
        Effect::RemoveFile { path, removal_kind: RemovalKind::Moved } => (path, ChangeKind::MoveFiles),
        Effect::RemoveFile { path, .. } => (path, ChangeKind::RemoveFiles),
        Effect::SetPermissions { path, .. } => (path, ChangeKind::ChangePermissions),
        Effect::WriteFile { path, write_mode } => match write_mode {
            WriteMode::Create => (path, ChangeKind::CreateFile),
            WriteMode::Append(_) => (path, ChangeKind::AppendFile),
            WriteMode::CopyOf(_) => (path, ChangeKind::CopyFiles),
            WriteMode::Edit(_) => (path, ChangeKind::EditFile),
            WriteMode::EmptiedBeforeRead => (path, ChangeKind::EmptyFile),
            WriteMode::Replace(Some(Content::Text(text))) if text.trim().is_empty() => {
                (path, ChangeKind::EmptyFile)
            }
            _ => (path, ChangeKind::WriteFile),
        },
        _ => return None,
    };
    Some(if is_temporary(path) { lower_for_temporary(kind) } else { kind })
}

/// Returns the kind of a change of `kind` that only affects temporary files.
fn lower_for_temporary(kind: ChangeKind) -> ChangeKind {
    match kind {
        ChangeKind::RemoveFiles => ChangeKind::RemoveTemporaryFiles,
        ChangeKind::EmptyFile | ChangeKind::TruncateFile => ChangeKind::WriteFile,
        _ => kind,
    }
}

/// Judges `path` by its text, as it is on another machine.
fn is_temporary(path: &SymbolicString) -> bool {
    let is_below = |root: &str| path.text.strip_prefix(root).is_some_and(|rest| rest.starts_with('/'));
    !path.could_hold_syntax()
        && !path.text.contains("..")
        && (system::TEMPORARY.iter().any(is_below) || changes::RUNTIME_FILES.matches(&path.text))
}
