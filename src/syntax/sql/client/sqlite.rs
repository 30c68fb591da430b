//! The sqlite3 shell's dot commands.

use super::{BufferAction, ClientCommand, classify_output, classify_shell, get_first_line, unquote_argument};
use crate::model::sql::{Destruction, StatementKind};
use crate::util::lists::sql_clients;

/// The command at the start of `text`, if there is one. `before` is all that precedes it.
pub fn parse_command<'a>(before: &str, text: &'a str, is_first: bool) -> Option<ClientCommand<'a>> {
    let indented = before.trim_end_matches([' ', '\t', '\u{FEFF}']);
    if !(indented.is_empty() || indented.ends_with('\n')) || !text.starts_with(['.', '#', '/', 'g', 'G']) {
        return None;
    }
    let line = get_first_line(text);
    // A line with only `go` or a slash ends a statement, as in other vendors' clients.
    let bare = line.split("--").next()?.split("/*").next()?.trim();
    if bare.eq_ignore_ascii_case("go") || bare == "/" {
        return Some(ClientCommand::new(bare.len(), BufferAction::Send, "", None));
    }
    if !is_first || !line.starts_with(['.', '#']) {
        return None;
    }
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    // An indented line goes to the server as SQL, which fails, but may have a statement after a semicolon.
    let hides_sql = indented.len() < before.len() && line.trim_end().trim_end_matches(';').contains(';');
    let kind = name.strip_prefix('.').map(|name| classify_command(name, argument.trim()));
    let kinds = kind.into_iter().chain(hides_sql.then_some(StatementKind::Unknown));
    Some(ClientCommand::new(line.len(), BufferAction::Continue, name, kinds))
}

fn classify_command(name: &str, argument: &str) -> StatementKind {
    let has_option = argument.starts_with('-');
    match name {
        "shell" | "system" => classify_shell(argument),
        "read" if !unquote_argument(argument).starts_with('|') => {
            StatementKind::Include(unquote_argument(argument))
        }
        "output" if matches!(argument, "stdout" | "stderr" | "off") => StatementKind::Read,
        "output" | "once" if !has_option => classify_output(argument),
        "backup" | "save" if !has_option => {
            classify_output(argument.strip_prefix("main ").unwrap_or(argument))
        }
        "open" if !has_option => StatementKind::from_database_switch(unquote_argument(argument)),
        "open" if argument.contains("-new") => StatementKind::Destroy(Destruction::DropDatabase),
        "restore" => StatementKind::Destroy(Destruction::DropDatabase),
        "import" => StatementKind::Write,
        "dump" => StatementKind::ReadPossibleSecret,
        _ if sql_clients::SQLITE_READS.matches(name) => StatementKind::Read,
        _ => StatementKind::Unknown,
    }
}
