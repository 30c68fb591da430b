use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::io::{BufRead, BufReader};
use std::process::ExitCode;
use std::time::SystemTime;

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use tagout::host::Machine;
use tagout::store::audit::{self, Event, LogEntry};
use tagout::util::printable::{escape_control_characters, truncate_chars};

/// Show what was allowed, asked, denied, approved and run, oldest first
#[derive(clap::Args)]
pub struct Arguments {
    /// Only since a time ago (2h, 7d), or a UTC date or time (2030-01-31, 2030-01-31T09:00:00)
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    since: Option<SystemTime>,
    /// Only these events
    #[arg(long, visible_alias = "verdict", value_delimiter = ',')]
    event: Vec<Event>,
    /// Only this rule, or this family of rules
    #[arg(long)]
    rule: Option<String>,
    /// Only this environment
    #[arg(long, visible_alias = "env")]
    environment: Option<String>,
    /// Only this agent or subcommand
    #[arg(long)]
    source: Option<String>,
    /// Only this user
    #[arg(long)]
    user: Option<String>,
    /// Only this machine
    #[arg(long)]
    machine: Option<String>,
    /// Only the agent sessions whose id starts with this text
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only commands that hold this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    grep: Option<String>,
    /// Only the last COUNT records
    #[arg(short = 'n', long, value_name = "COUNT")]
    limit: Option<usize>,
    /// Count the records by rule and by environment, and the asks by command
    #[arg(long)]
    summary: bool,
    /// Print JSON Lines, or one object for a summary
    #[arg(long)]
    json: bool,
}

/// The table of a summary lists this many commands, each cut to `MAX_COMMAND_CHARS`.
const MAX_SUMMARY_COMMANDS: usize = 20;
const MAX_COMMAND_CHARS: usize = 60;

/// The number of entries for each rule, environment or command, by event.
type EventCounts<'a> = BTreeMap<&'a str, BTreeMap<Event, usize>>;

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let mut entries = read_entries(&arguments).context("cannot read the log")?;
    entries.drain(..entries.len().saturating_sub(arguments.limit.unwrap_or(usize::MAX)));
    let by_rule = || count_events(&entries, |entry| entry.rule.as_deref());
    let by_environment = || count_events(&entries, |entry| entry.environment.as_deref());
    let output = match (arguments.summary, arguments.json) {
        (true, true) => serde_json::json!({"rules": by_rule(), "environments": by_environment(), "commands": count_asked_commands(&entries)}).to_string(),
        _ if entries.is_empty() => {
            super::print_stderr("No records.");
            return Ok(ExitCode::SUCCESS);
        }
        (true, false) => {
            let tables = [
                format_table("rule", Vec::from_iter(by_rule()))?,
                format_table("environment", Vec::from_iter(by_environment()))?,
                format_command_table(count_asked_commands(&entries))?,
            ];
            tables.join("\n")
        }
        (false, true) => entries.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?.join("\n"),
        (false, false) => entries.iter().map(format_row).collect(),
    };
    super::print(output.trim_end())?;
    Ok(ExitCode::SUCCESS)
}

fn read_entries(arguments: &Arguments) -> std::io::Result<Vec<LogEntry<'static>>> {
    let (mut entries, mut invalid_line_count) = (Vec::new(), 0);
    for file in audit::open_log_files(&Machine)? {
        for bytes in BufReader::new(file).split(b'\n') {
            match serde_json::from_slice(&bytes?) {
                Ok(entry) if arguments.matches_entry(&entry) => entries.push(entry),
                Ok(_) => {}
                Err(_) => invalid_line_count += 1,
            }
        }
    }
    if invalid_line_count > 0 {
        super::print_stderr(format_args!("Lines of the log that could not be read: {invalid_line_count}"));
    }
    Ok(entries)
}

impl Arguments {
    fn matches_entry(&self, entry: &LogEntry) -> bool {
        let rule = entry.rule.as_deref().unwrap_or_default();
        let family = rule.split('.').next().unwrap_or_default();
        (self.event.is_empty() || self.event.contains(&entry.event))
            && self.rule.as_ref().is_none_or(|expected| expected == rule || expected == family)
            && self
                .environment
                .as_deref()
                .is_none_or(|expected| entry.environment.as_deref() == Some(expected))
            && self.source.as_ref().is_none_or(|expected| *expected == entry.source)
            && self.user.as_deref().is_none_or(|expected| entry.user.as_deref() == Some(expected))
            && self.machine.as_deref().is_none_or(|expected| entry.machine.as_deref() == Some(expected))
            && self
                .session
                .as_ref()
                .is_none_or(|prefix| entry.session_id.as_ref().is_some_and(|id| id.starts_with(prefix)))
            && self.grep.as_ref().is_none_or(|expected| entry.command.contains(expected))
            && self
                .since
                .is_none_or(|since| humantime::parse_rfc3339(&entry.time).is_ok_and(|time| time >= since))
    }
}

pub(super) fn parse_time(text: &str) -> Result<SystemTime, &'static str> {
    let ago = humantime::parse_duration(text).ok().and_then(|ago| SystemTime::now().checked_sub(ago));
    ago.or_else(|| humantime::parse_rfc3339_weak(text).ok())
        .or_else(|| humantime::parse_rfc3339_weak(&format!("{text} 00:00:00")).ok())
        .ok_or("expected a duration such as 2h, or a date such as 2030-01-31")
}

fn format_row(entry: &LogEntry) -> String {
    let style = match entry.event {
        Event::Allow | Event::Approved | Event::Ran | Event::Locked => AnsiColor::Green,
        Event::Ask | Event::NoOpinion | Event::Waived | Event::Bypassed | Event::Unlocked => {
            AnsiColor::Yellow
        }
        Event::Deny
        | Event::Refused
        | Event::TimedOut
        | Event::Unasked
        | Event::Invalidated
        | Event::Failed => AnsiColor::Red,
    };
    let (style, dim) = (style.on_default(), Style::new().dimmed());
    let time = entry.time.split('.').next().unwrap_or_default();
    let (rule, environment) =
        (entry.rule.as_deref().unwrap_or("-"), entry.environment.as_deref().unwrap_or("-"));
    let status = entry.exit_status.map(|status| format!("  (exit status {status})")).unwrap_or_default();
    let rest = escape_control_characters(&format!(
        "{:8} {rule:20} {environment:8} {}{status}",
        entry.source, entry.command
    ));
    format!(
        "{dim}{time}Z{dim:#} {style}{:11}{style:#} {}\n",
        super::get_variant_name(entry.event),
        rest.replace('\n', "\\n")
    )
}

fn count_events<'a>(
    entries: &'a [LogEntry],
    key: impl Fn(&'a LogEntry) -> Option<&'a str>,
) -> EventCounts<'a> {
    let mut counts = EventCounts::new();
    for entry in entries {
        *counts.entry(key(entry).unwrap_or("(none)")).or_default().entry(entry.event).or_default() += 1;
    }
    counts
}

/// Counts every event of each command that asked, so that a row shows how its asks ended.
fn count_asked_commands<'a>(entries: &'a [LogEntry]) -> EventCounts<'a> {
    let mut counts = count_events(entries, |entry| Some(&entry.command));
    counts.retain(|_, row| row.contains_key(&Event::Ask));
    counts
}

/// Lists the commands that asked most often first.
fn format_command_table(counts: EventCounts) -> Result<String, std::fmt::Error> {
    if counts.is_empty() {
        return Ok(String::new());
    }
    let mut rows = Vec::from_iter(counts);
    rows.sort_by_key(|(_, row)| Reverse(row.get(&Event::Ask).copied()));
    let omitted_count = rows.len().saturating_sub(MAX_SUMMARY_COMMANDS);
    rows.truncate(MAX_SUMMARY_COMMANDS);
    let mut text = format_table("command that asked", rows)?;
    if omitted_count > 0 {
        writeln!(text, "and {omitted_count} more, which --json lists")?;
    }
    Ok(text)
}

fn format_table(heading: &str, rows: Vec<(&str, BTreeMap<Event, usize>)>) -> Result<String, std::fmt::Error> {
    let events: BTreeSet<Event> = rows.iter().flat_map(|(_, row)| row.keys()).copied().collect();
    let format_name =
        |name| truncate_chars(&escape_control_characters(name).replace('\n', "\\n"), MAX_COMMAND_CHARS);
    let rows = Vec::from_iter(rows.into_iter().map(|(name, row)| (format_name(name), row)));
    let width = rows.iter().map(|(name, _)| name.chars().count()).fold(heading.len(), usize::max);
    let bold = Style::new().bold();
    let headings: String =
        events.iter().map(|event| format!("{:>12}", super::get_variant_name(event))).collect();
    let mut text = format!("{bold}{heading:width$}{headings}{bold:#}\n");
    for (name, row) in rows {
        let cells: String =
            events.iter().map(|event| format!("{:12}", row.get(event).unwrap_or(&0))).collect();
        writeln!(text, "{name:width$}{cells}")?;
    }
    Ok(text)
}
