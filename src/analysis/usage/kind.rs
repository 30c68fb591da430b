//! Recognizes the local commands that may accompany an allowed read.

use super::{get_program, git, join_cwd};
use crate::catalog::{Access, Handler, OutputKind, ParsedCommand, Role};
use crate::model::action::Invocation;
use crate::model::paths::get_parent;
use crate::model::usage::CommandKind;
use crate::model::value::SymbolicString;
use crate::util::lists::local;

/// With its random part, a longer template could exceed the file system's limit for a name.
const MAX_TEMPLATE_BYTES: usize = 200;

pub(super) fn classify_command(
    command: &Invocation,
    parsed: Option<&ParsedCommand>,
    cwd: &SymbolicString,
) -> CommandKind {
    let program = get_program(command);
    let subcommand = parsed.into_iter().flat_map(|parsed| &parsed.subcommand).map(String::as_str);
    let name = Vec::from_iter([program].into_iter().chain(subcommand)).join(":");
    if local::SESSION_INSPECTIONS.matches(&name) {
        return CommandKind::Inspection { paths: Vec::new() };
    }
    let Some(parsed) = parsed else { return CommandKind::Other };
    let arguments = command.argv.get(1..).unwrap_or_default();
    let kind = match program {
        "git" => git::classify_query(arguments, parsed, cwd),
        "mkdir" | "rm" => {
            let mut flags = arguments.iter().filter(|word| word.text.starts_with('-'));
            flags
                .all(|flag| local::FILE_OPERATION_FLAGS.matches(&flag.text))
                .then_some(CommandKind::FileOperation)
        }
        _ if parsed.entry.output_kind == OutputKind::TemporaryPath => classify_mktemp(arguments, parsed, cwd),
        _ if matches!(parsed.entry.handler, Some(Handler::Scp | Handler::Rsync)) => {
            classify_copy(parsed, cwd)
        }
        _ if local::DNS_LOOKUPS.matches(&name) => Some(classify_lookup(arguments, parsed)),
        _ if local::PATH_INSPECTIONS.matches(&name) => {
            let mut paths = Vec::from_iter(parsed.get_values(Role::Path).map(|path| join_cwd(cwd, path)));
            paths.extend(paths.is_empty().then(|| cwd.clone()));
            Some(CommandKind::Inspection { paths })
        }
        _ => None,
    };
    kind.unwrap_or(CommandKind::Other)
}

/// Without a name, or with `-` for it, nslookup takes names from its standard input.
fn classify_lookup(arguments: &[SymbolicString], parsed: &ParsedCommand) -> CommandKind {
    let is_typed = |word: &SymbolicString| {
        word.as_literal().is_some_and(|text| !text.is_empty() && text != "-")
            && word.stream.is_none()
            && word.matched_by.is_none()
            && word.provenance.is_typed()
    };
    let has_name = !parsed.operands.is_empty() || parsed.has_flag("-x");
    let has_file = parsed.roles().any(|(role, _)| matches!(role, Role::File | Role::Path));
    CommandKind::DnsLookup {
        is_literal: has_name && !has_file && arguments.iter().all(is_typed),
        has_output: arguments.iter().any(|word| word.stream.is_some()),
    }
}

/// Returns `None` if `mktemp` could fail, since a path that is built on its empty output is not temporary.
#[inline(never)]
fn classify_mktemp(
    arguments: &[SymbolicString],
    parsed: &ParsedCommand,
    cwd: &SymbolicString,
) -> Option<CommandKind> {
    let is_plain =
        |word: &SymbolicString| word.as_literal().is_some_and(|text| text.len() <= MAX_TEMPLATE_BYTES);
    let has_unportable_flag = parsed.has_flag("--suffix") || parsed.has_flag("--tmpdir");
    if parsed.unproven_argument.is_some() || has_unportable_flag || !arguments.iter().all(is_plain) {
        return None;
    }
    let flag_directory = parsed.get_flag_values("-p").next_back().map(|directory| join_cwd(cwd, directory));
    let Some(template) = parsed.operands.first() else {
        return Some(CommandKind::TemporaryPath { directory: flag_directory });
    };
    let directory = if flag_directory.is_some() || parsed.has_flag("-t") {
        (!template.text.contains('/')).then_some(flag_directory)?
    } else {
        Some(join_cwd(cwd, &get_parent(&template.text).into()))
    };
    let (before_suffix, suffix) = template.text.rsplit_once('X')?;
    let is_valid =
        before_suffix.ends_with("XX") && !suffix.contains('/') && arguments.last() == Some(template);
    is_valid.then_some(CommandKind::TemporaryPath { directory })
}

fn classify_copy(parsed: &ParsedCommand, cwd: &SymbolicString) -> Option<CommandKind> {
    if parsed.entry.handler == Some(Handler::Rsync) {
        // rsync prints the lines of these files in its error messages.
        if ["--files-from", "--filter", "--exclude-from", "--include-from"]
            .iter()
            .any(|flag| parsed.has_flag(flag))
        {
            return None;
        }
        if parsed.entry.access == Some(Access::Read) {
            let is_local =
                |path: &&SymbolicString| !path.text.split('/').next().unwrap_or_default().contains(':');
            let paths = parsed.operands.iter().filter(is_local).map(|path| join_cwd(cwd, path));
            return Some(CommandKind::Inspection { paths: paths.collect() });
        }
        // A copied symlink or device would redirect later reads and writes. `--relative` writes at another path.
        if ["--archive", "--links", "-D", "--relative", "--link-dest", "--chmod", "--chown", "--dirs"]
            .iter()
            .any(|flag| parsed.has_flag(flag))
        {
            return None;
        }
    }
    let has_wildcard = |source: &SymbolicString| source.text.contains(['*', '?', '[', '{']);
    Some(CommandKind::Download {
        is_recursive: parsed.entry.recursive || parsed.get_values(Role::Source).any(has_wildcard),
    })
}
