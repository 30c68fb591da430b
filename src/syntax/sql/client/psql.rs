//! psql's backslash commands.

use super::{
    BufferAction, ClientCommand, classify_output, classify_shell, create_statement, get_first_line,
    unquote_argument,
};
use crate::model::sql::{Dialect, StatementKind};
use crate::syntax::sql::classifier::Classifier;
use crate::syntax::sql::lexer::Lexer;
use crate::syntax::sql::settings;
use crate::syntax::sql::token::{TokenKind, TokenSlice};
use crate::util::lists::sql_clients;

/// The command at the start of `text`, if there is one.
pub fn parse_command<'t>(text: &'t str, classifier: Classifier) -> Option<ClientCommand<'t>> {
    let after = text.strip_prefix('\\')?;
    if after.starts_with(';') {
        return Some(ClientCommand::new(2, BufferAction::Send, "", None));
    }
    if let Some(sql) = after.strip_prefix('\\') {
        // psql drops the rest of the line when a command fails, so a quote there may never open.
        let opening = sql.chars().find(|c| "'\"$/\\\n".contains(*c)).filter(|c| !"\\\n".contains(*c));
        return Some(ClientCommand::new(
            2,
            BufferAction::Continue,
            "\\\\",
            opening.map(|_| StatementKind::Unknown),
        ));
    }
    let name = after.split(|c: char| c.is_ascii_whitespace() || c == '\\').next()?;
    let after = after.get(name.len()..)?;
    let takes_line =
        sql_clients::PSQL_WHOLE_LINE_COMMANDS.matches(name) || after.trim_start_matches(' ').starts_with('|');
    let argument = if takes_line { get_first_line(after) } else { take_arguments(after) };
    let length = 1 + name.len() + argument.len();
    if name == "copy" {
        return Some(parse_copy(length, argument, classifier));
    }
    let (action, kind) = match name {
        "g" | "gx" => (BufferAction::Send, classify_output(strip_options(argument))),
        "gset" | "gdesc" | "crosstabview" | "watch" | "r" | "reset" => {
            (BufferAction::Send, StatementKind::Read)
        }
        "gexec" => (BufferAction::SendAndRunResult, StatementKind::Read),
        _ => (BufferAction::Continue, classify_command(name, argument)),
    };
    // Backquotes run shell text, and a variable can stand for any file, pipe or database.
    let substitutions = argument.split('`').skip(1).step_by(2).filter(|_| !takes_line).map(classify_shell);
    let has_variable = argument.split_whitespace().any(|word| word.starts_with(':'));
    let kind = if has_variable && !kind.is_read() { StatementKind::Unknown } else { kind };
    let is_only_punctuation = action != BufferAction::Continue && kind == StatementKind::Read;
    let kinds = substitutions.chain((!is_only_punctuation).then_some(kind));
    Some(ClientCommand::new(length, action, &format!("\\{name}"), kinds))
}

/// Removes the leading `(format=csv)` from the argument of `\g`.
fn strip_options(argument: &str) -> &str {
    let options = argument.rsplit_once(')').filter(|_| argument.trim().starts_with('('));
    options.map_or(argument, |(_, rest)| rest)
}

/// Returns `text` up to the end of the line, or up to a backslash outside quotes.
fn take_arguments(text: &str) -> &str {
    let mut quote = None;
    let mut bytes = text.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match (byte, quote) {
            (b'\n', _) | (b'\\', None) => return text.get(..index).unwrap_or_default(),
            (b'\\', Some(b'\'')) if text.as_bytes().get(index + 1) != Some(&b'\n') => _ = bytes.next(),
            (b'\'' | b'"' | b'`', None) => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => {}
        }
    }
    text
}

fn classify_command(name: &str, argument: &str) -> StatementKind {
    match name {
        "!" => classify_shell(argument),
        "i" | "include" => StatementKind::Include(unquote_argument(argument)),
        "ir" | "include_relative" => StatementKind::IncludeBeside(unquote_argument(argument)),
        "o" | "out" | "w" | "write" => classify_output(argument),
        "c" | "connect" => classify_connect(argument),
        "password" | "lo_import" | "lo_unlink" => StatementKind::Write,
        _ if name.starts_with('d') => classify_describe(name, argument),
        _ if name == "?" || sql_clients::PSQL_READS.matches(name) => StatementKind::Read,
        _ => StatementKind::Unknown,
    }
}

/// psql selects a `\d` command by its prefix, and accepts `+` anywhere after that.
fn classify_describe(name: &str, argument: &str) -> StatementKind {
    let is_verbose = |prefix: &str| name.starts_with(prefix) && name.contains('+');
    if is_verbose("deu") {
        StatementKind::ReadSecret
    } else if ["des", "dew", "dRs"].into_iter().any(is_verbose)
        || name.starts_with("drds")
        || (name.starts_with("dconfig") && settings::dconfig_exposes_secret(argument))
    {
        StatementKind::ReadPossibleSecret
    } else {
        StatementKind::Read
    }
}

fn classify_connect(argument: &str) -> StatementKind {
    let Some(mut words) = shlex::split(argument.trim()) else { return StatementKind::Unknown };
    words.retain(|word| !word.starts_with("-reuse-previous"));
    let word = |index: usize| words.get(index).filter(|word| *word != "-").cloned();
    StatementKind::Connect { database: word(0), host: word(2), port: word(3) }
}

/// `\copy` is `COPY` with the file or program on the client's side.
fn parse_copy(length: usize, argument: &str, classifier: Classifier) -> ClientCommand<'static> {
    let tokens: Vec<_> = Lexer::new(argument, Dialect::Postgres).collect();
    let direction = tokens.tail(tokens.find_keyword(&["to", "from"]).unwrap_or(tokens.len()));
    let is_export = direction.starts_with_keywords(&["to"]);
    let location =
        direction.tail(1).skip_keywords(&["program"]).first().map_or("", |location| match location.kind {
            TokenKind::String => location.strip_quotes(),
            _ => argument
                .get(location.start..)
                .and_then(|rest| rest.split([' ', ';', '\r']).next())
                .unwrap_or_default(),
        });
    let mut statements = vec![if is_export {
        classifier.classify_copy_source(&tokens)
    } else {
        classifier.classify_copy(&tokens)
    }];
    let client_side = if direction.has_keyword_at(1, &["program"]) {
        Some(classify_shell(location))
    } else {
        (is_export && !direction.has_keyword_at(1, &["stdout", "pstdout"])).then(|| classify_output(location))
    };
    statements.extend(client_side.map(|kind| create_statement(kind, "\\copy")));
    // psql sends the whole line to the server, which also executes any statement after a semicolon.
    let others = tokens.split(|token| token.is(";")).skip(1).filter(|other| !other.is_empty());
    statements.extend(others.map(|other| classifier.classify_statement(other)));
    ClientCommand {
        length,
        action: if direction.starts_with_keywords(&["from", "stdin"]) {
            BufferAction::CopyData
        } else {
            BufferAction::Continue
        },
        statements,
    }
}
