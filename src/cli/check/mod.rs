//! `tagout check`: judges text without running it.

mod formats;
mod result;

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use tagout::Guard;
use tagout::host::Machine;
use tagout::model::call::{Tool, ToolCall};
use tagout::model::verdict::Decision;
use tagout::syntax::bash::{self, ParseErrorKind};
use tagout::syntax::sql;
use tagout::util::limits::{Limit, MAX_TEXT_BYTES};

use self::result::{CheckedInput, get_strictest_decision};
use super::escape::{escape_line, escape_workflow_commands};
use super::explain::SourceText;
use super::output::{join_shell_words, print, print_warning};
use super::settings::{ConfigFlags, get_current_directory};

/// Judge a command, SQL or files without running anything
///
/// Exits 0 if all is safe, 1 if anything is risky, and 2 on a usage or config error.
#[derive(clap::Args)]
pub struct Arguments {
    /// Shell text or SQL. Without it, or with `-`, standard input is read
    #[arg(group = "input")]
    command: Option<String>,
    /// A program and its arguments
    #[arg(last = true, group = "input")]
    argv: Vec<String>,
    /// Shell scripts and .sql files
    #[arg(short, long, num_args = 1.., group = "input", value_hint = clap::ValueHint::FilePath)]
    file: Vec<String>,
    /// What the input is, if its name or first words would mislead
    #[arg(long)]
    language: Option<Language>,
    /// How to print the findings
    #[arg(long, default_value = "text")]
    format: OutputFormat,
    /// Short for `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    settings: ConfigFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Language {
    Shell,
    Sql,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OutputFormat {
    Text,
    Json,
    Github,
    Sarif,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let cwd = get_current_directory()?;
    let config = arguments.settings.load(&cwd)?;
    let guard = Guard::new(&Machine, &config);
    let inputs = read_inputs(&arguments)?;
    let sources = inputs.iter().map(|(path, text)| SourceText::new(*path, text));
    let results: Vec<CheckedInput> =
        sources.map(|source| check_source(&guard, &cwd, source, arguments.language)).collect();
    let output = match if arguments.json { OutputFormat::Json } else { arguments.format } {
        OutputFormat::Text => escape_workflow_commands(&formats::format_text(&results)),
        OutputFormat::Json => formats::format_json(&results),
        OutputFormat::Github => formats::format_github(&results),
        OutputFormat::Sarif => formats::format_sarif(&results),
    };
    print(output)?;
    formats::collect_notices(&results).into_iter().for_each(print_warning);
    Ok(if get_strictest_decision(&results) >= Decision::Ask { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Returns the file path, if any, and the text of each input.
fn read_inputs(arguments: &Arguments) -> anyhow::Result<Vec<(Option<&str>, String)>> {
    if !arguments.file.is_empty() {
        let load = |path: &String| {
            File::open(path)
                .map_err(Into::into)
                .and_then(read_text)
                .with_context(|| format!("cannot read {}", escape_line(path)))
        };
        return arguments.file.iter().map(|path| Ok((Some(&**path), load(path)?))).collect();
    }
    let text = match arguments.command.as_deref() {
        None if !arguments.argv.is_empty() => join_shell_words(&arguments.argv)?,
        None | Some("-") => {
            let should_read_stdin = arguments.command.is_some() || !io::stdin().is_terminal();
            ensure!(should_read_stdin, "give a command, --file, or text on standard input");
            read_text(io::stdin()).context("cannot read standard input")?
        }
        Some(command) => command.to_owned(),
    };
    ensure!(!text.trim().is_empty(), "there is nothing to check");
    Ok(vec![(None, text)])
}

fn read_text(reader: impl Read) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    reader.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_TEXT_BYTES, "the input exceeds the limit of {}", Limit::Text);
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    ensure!(!text.contains('\0'), "the input is not UTF-8 text");
    Ok(text.replace("\r\n", "\n"))
}

fn check_source<'a>(
    guard: &Guard,
    cwd: &Path,
    source: SourceText<'a>,
    language: Option<Language>,
) -> CheckedInput<'a> {
    let is_sql = language.unwrap_or_else(|| detect_language(&source)) == Language::Sql;
    let tool = if is_sql { Tool::Sql(source.text.into()) } else { Tool::Shell(source.text.into()) };
    let mut verdict = guard.judge(&ToolCall { cwd: cwd.to_owned(), tool });
    if !is_sql
        && let Some(error) = bash::parse(source.text).error
        && let ParseErrorKind::Syntax(message) = error.kind
    {
        let (name, line) = (
            escape_line(source.path.unwrap_or("the command")),
            source.get_position(error.unparsed_from).line,
        );
        verdict.notices.push(format!(
            "{name} is not valid Bash from line {line}, so that part is not checked: {message}"
        ));
    }
    CheckedInput { source: source.with_redaction(&verdict.findings), verdict }
}

fn detect_language(source: &SourceText) -> Language {
    let extension = source
        .path
        .and_then(|path| path.rsplit_once('.'))
        .map(|(_, extension)| extension.to_ascii_lowercase());
    match extension.as_deref() {
        Some("sql" | "psql" | "pgsql" | "mysql" | "ddl") => Language::Sql,
        Some("sh" | "bash" | "zsh") => Language::Shell,
        _ if !source.text.starts_with("#!") && sql::looks_like_sql(source.text) => Language::Sql,
        _ => Language::Shell,
    }
}
