//! Names a command in a reason.

use super::disclosure;
use crate::model::action::{Action, Effect};
use crate::model::sql::{Statement, StatementDetail};
use crate::model::value::SymbolicString;
use crate::policy::words;
use crate::util::lists::changes;
use crate::util::printable::truncate_chars;
use crate::util::redact;

/// A longer command is shown without its incidental flags.
const PREFERRED_COMMAND_CHARS: usize = 60;
const MAX_COMMAND_CHARS: usize = 240;
/// Of a command that is still too long, longer words lose their middle.
const MAX_WORD_CHARS: usize = 100;
/// More is scanned than is shown, because redaction recognizes a secret by the text around it.
const MAX_SCANNED_WORD_CHARS: usize = 1000;
const MAX_SCANNED_COMMAND_BYTES: usize = 2000;

/// Which arguments of a command are redacted.
#[derive(Clone, Copy)]
pub enum Redaction<'a> {
    Secrets,
    /// All that could be content for the vault at this path.
    VaultContent(Option<&'a str>),
}

/// Returns the command or the SQL statement of `action`, redacted and shortened. Empty if `action` has no command.
pub fn format_command(action: &Action, redaction: Redaction) -> String {
    if let Effect::Sql(statement) = &action.effect {
        return format_statement(statement, action);
    }
    let all_words = words::get_command_words(action);
    let mut scanned_bytes = 0;
    let scanned_words = all_words.iter().map(|word| format_word(word, action)).take_while(|word| {
        let is_within_limit = scanned_bytes < MAX_SCANNED_COMMAND_BYTES;
        scanned_bytes += word.len() + 1;
        is_within_limit
    });
    let mut words = Vec::from_iter(scanned_words);
    let unscanned_count = all_words.len() - words.len();
    // An unquoted expansion can give several words, each with the same spelling.
    words
        .dedup_by(|word, previous| word == previous && word.trim_start_matches('\'').starts_with(['$', '{']));
    let command = redact::redact_secrets(&words.join(" "));
    match (redaction, command.split_once(' ')) {
        (Redaction::VaultContent(path), Some((program, arguments))) => {
            format!("{program} {}", redact::redact_vault_write(arguments, path, MAX_COMMAND_CHARS))
        }
        _ => shorten_command(command, unscanned_count),
    }
}

/// Returns the program of `action`, or the verb of its SQL statement.
pub fn format_program(action: &Action) -> Option<String> {
    let program = match &action.effect {
        Effect::Sql(statement) => format_statement(statement, action).split(' ').next()?.to_owned(),
        _ => redact::redact_secrets(&format_word(words::get_command_words(action).first()?, action)),
    };
    Some(elide_middle(&program, PREFERRED_COMMAND_CHARS))
}

/// The statement's own text could hold data, so only its summary and its detail without literals are shown.
fn format_statement(statement: &Statement, action: &Action) -> String {
    let summary = disclosure::conceal(&statement.summary, &Default::default(), action);
    let (keyword, detail) = match &statement.detail {
        Some(StatementDetail::Condition(text)) => (" WHERE ", text.as_str()),
        Some(StatementDetail::Arguments(text)) if !text.is_empty() => (" ", text.as_str()),
        _ => ("", ""),
    };
    // Without its literals, the rest of an expanded value might not be recognized.
    let detail = if !detail.is_empty() && disclosure::has_expansions(action) { "…" } else { detail };
    truncate_chars(&SymbolicString::from([&summary, keyword, detail].concat()).to_string(), MAX_COMMAND_CHARS)
}

fn format_word(word: &SymbolicString, action: &Action) -> String {
    let text =
        disclosure::conceal(&truncate_chars(&word.text, MAX_SCANNED_WORD_CHARS), &word.provenance, action);
    let needs_quotes =
        text.is_empty() || (text.contains(char::is_whitespace) && word.text.contains(char::is_whitespace));
    let text = SymbolicString::from(text).to_string();
    // Redaction finds the end of a `NAME=value` secret by the quotes around the value.
    match text.split_once('=').filter(|(name, _)| !name.contains(char::is_whitespace)) {
        _ if !needs_quotes => text,
        Some((name, value)) => format!("{name}='{value}'"),
        None => format!("'{text}'"),
    }
}

/// Removes the least informative parts of the redacted `command` first: incidental flags, then the middle of long
/// words, then the arguments before the last one. `unscanned_count` more arguments follow `command`.
fn shorten_command(command: String, unscanned_count: usize) -> String {
    if command.chars().count() <= PREFERRED_COMMAND_CHARS && unscanned_count == 0 {
        return command;
    }
    let mut words = replace_incidental_flags(split_quoted_words(&command));
    let count_chars = |words: &[String]| words.iter().map(|word| word.chars().count() + 1).sum::<usize>();
    if count_chars(&words) > MAX_COMMAND_CHARS {
        words.iter_mut().for_each(|word| *word = elide_middle(word, MAX_WORD_CHARS));
    }
    let last_word = words.pop_if(|_| unscanned_count == 0);
    let mut available_chars = MAX_COMMAND_CHARS.saturating_sub(count_chars(last_word.as_slice()));
    let fits = |word: &&String| {
        available_chars
            .checked_sub(word.chars().count() + 1)
            .inspect(|rest| available_chars = *rest)
            .is_some()
    };
    let shown_count = words.iter().take_while(fits).count();
    let omitted_count = words.len() - shown_count + unscanned_count;
    words.truncate(shown_count);
    words
        .extend((omitted_count > 0).then(|| format!("…({omitted_count} more)")).into_iter().chain(last_word));
    words.join(" ")
}

/// Splits `command` at the spaces outside single quotes.
fn split_quoted_words(command: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    command.split(move |character| {
        is_quoted ^= character == '\'';
        character == ' ' && !is_quoted
    })
}

/// Replaces each run of incidental flags and their values with `…`.
fn replace_incidental_flags<'a>(words: impl Iterator<Item = &'a str>) -> Vec<String> {
    let (mut words, mut kept) = (words.peekable(), Vec::new());
    while let Some(word) = words.next() {
        let is_header = |value: &&str| word == "-H" && value.contains(": ");
        let is_incidental = match word.split_once('=') {
            Some((flag, _)) => changes::INCIDENTAL_FLAGS.matches(flag),
            None => {
                let takes_value =
                    |value: &&str| changes::INCIDENTAL_FLAGS.matches(word) && !value.starts_with('-');
                words.next_if(|value| is_header(value) || takes_value(value)).is_some()
            }
        };
        if !is_incidental {
            kept.push(word.to_owned());
        } else if kept.last().is_none_or(|last| last != "…") {
            kept.push("…".to_owned());
        }
    }
    kept
}

/// Shortens `text` to `max_chars` characters. Most of them are from its end, which in a path is the specific part.
pub fn elide_middle(text: &str, max_chars: usize) -> String {
    let Some(excess_chars) = text.chars().count().checked_sub(max_chars).filter(|excess| *excess > 0) else {
        return text.to_owned();
    };
    let head_chars = max_chars * 2 / 5;
    let tail = text.chars().skip(head_chars + excess_chars + 1);
    text.chars().take(head_chars).chain(['…']).chain(tail).collect()
}
