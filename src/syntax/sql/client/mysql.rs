//! The mysql client's commands, which have a name and a backslash form.

use super::{BufferAction, ClientCommand, classify_output, classify_shell, get_first_line, unquote_argument};
use crate::model::sql::StatementKind;

/// The letter of a command's backslash form.
fn get_command_letter(name: &str) -> Option<&'static str> {
    Some(match name.to_ascii_lowercase().as_str() {
        "use" => "u",
        "source" => ".",
        "system" => "!",
        "delimiter" => "d",
        "connect" => "r",
        "tee" => "T",
        "pager" => "P",
        "status" => "s",
        "quit" | "exit" => "q",
        "warnings" => "W",
        "nowarning" => "w",
        "notee" => "t",
        "nopager" => "n",
        "edit" => "e",
        "charset" => "C",
        "prompt" => "R",
        "go" => "g",
        "ego" => "G",
        "clear" => "c",
        "print" => "p",
        _ => return None,
    })
}

/// Parses the command at the start of `text`, if any. Long names are commands only if `is_first`: no statement
/// has begun.
pub fn parse_command<'a>(text: &'a str, is_first: bool, delimiter: &str) -> Option<ClientCommand<'a>> {
    let (name, letter) = match text.strip_prefix('\\') {
        Some(after) => (text.get(..2)?, after.get(..1)?),
        None if is_first => {
            let word = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
            (word, get_command_letter(word)?)
        }
        None => return None,
    };
    let after = text.get(name.len()..)?;
    let create_command =
        |action, kind: Option<StatementKind>| Some(ClientCommand::new(name.len(), action, name, kind));
    match letter {
        // `\N` is NULL, and `\-` only switches dangerous commands off.
        "N" => return None,
        "g" | "G" | "c" => return create_command(BufferAction::Send, None),
        "q" | "-" => return create_command(BufferAction::Continue, None),
        "s" | "W" | "w" | "t" | "n" | "p" => {
            return create_command(BufferAction::Continue, Some(StatementKind::Read));
        }
        "d" => return Some(parse_delimiter_command(name, after)),
        "!" | "." | "T" | "P" | "u" | "r" => {}
        _ => return create_command(BufferAction::Continue, Some(StatementKind::Unknown)),
    }
    let argument =
        if name == "\\!" { get_first_line(after) } else { get_text_before_delimiter(after, delimiter) };
    let get_word = |index| argument.split_whitespace().nth(index).map(unquote_argument);
    let kind = match letter {
        "!" | "P" => classify_shell(argument),
        "." => StatementKind::Include(unquote_argument(argument)),
        "T" => classify_output(argument),
        "u" if get_word(1).is_none() => {
            StatementKind::Connect { database: get_word(0), host: None, port: None }
        }
        "r" if get_word(2).is_none() => {
            StatementKind::Connect { database: get_word(0), host: get_word(1), port: None }
        }
        _ => StatementKind::Unknown,
    };
    Some(ClientCommand::new(name.len() + argument.len(), BufferAction::Continue, name, [kind]))
}

/// The text before the delimiter or the end of the line.
fn get_text_before_delimiter<'a>(text: &'a str, delimiter: &str) -> &'a str {
    let ends = |&(index, c): &(usize, char)| {
        c == '\n' || text.get(index..).is_some_and(|rest| rest.starts_with(delimiter))
    };
    text.char_indices().find(ends).and_then(|(index, _)| text.get(..index)).unwrap_or(text)
}

fn parse_delimiter_command<'a>(name: &str, after: &'a str) -> ClientCommand<'a> {
    let argument = after.trim_start_matches([' ', '\t']);
    let rest = argument.trim_start_matches(|c| "$/;|@%^&~!".contains(c));
    let is_alone = matches!(rest.trim_start_matches([' ', '\t', '\r']).chars().next(), None | Some('\n'));
    match argument
        .get(..argument.len() - rest.len())
        .filter(|delimiter| is_alone && (1..16).contains(&delimiter.len()))
    {
        Some(delimiter) => ClientCommand::new(
            name.len() + after.len() - rest.len(),
            BufferAction::SetDelimiter(delimiter),
            name,
            None,
        ),
        None => ClientCommand::new(name.len(), BufferAction::Continue, name, [StatementKind::Unknown]),
    }
}
