//! Formats the report for a terminal.

use std::path::PathBuf;
use std::time::SystemTime;

use anstyle::{AnsiColor, Style};
use tagout::agent::Agent;
use tagout::host::Machine;
use tagout::host::paths::abbreviate_home;
use tagout::model::risk::Risk;
use tagout::verdict::Decision;

use super::columns::{BOLD, Cell, DIMMED, format_rows};
use super::report::{Report, SkippedCounts};
use super::table::{Group, GroupKey, GroupTable};
use crate::cli::escape::escape_line;

const COMMAND_STYLE: Style = AnsiColor::Cyan.on_default();

pub fn format_report(report: &Report) -> String {
    let sections = match &report.changes {
        Some(_) => vec![format_changes(report)],
        None => vec![
            format_reads(report),
            format_asks(report),
            format_unguarded_writes(report),
            format_needless_asks(report),
            format_state_dependent_calls(report),
            format_advice(report),
        ],
    };
    let blocks =
        [format_heading(report), format_totals(report)].into_iter().chain(sections.into_iter().flatten());
    Vec::from_iter(blocks).join("\n")
}

/// `roots` are the paths that were searched.
pub fn format_empty_report(report: &Report, roots: &[PathBuf], has_time_limit: bool) -> String {
    let period = if has_time_limit { " in that period" } else { "" };
    let format_root =
        |root: &PathBuf| format!("  {}\n", escape_line(&abbreviate_home(root, &Machine).to_string_lossy()));
    let paths = String::from_iter(roots.iter().map(format_root));
    format!("No tool calls were found{period}. Searched:\n{paths}{}", format_skipped(&report.skipped))
}

fn format_heading(report: &Report) -> String {
    let calls = format_quantity(report.calls, "call");
    let transcripts = format_quantity(report.transcripts, "transcript");
    let period = match [report.first_call, report.last_call].map(format_date) {
        [first, _] if first.is_empty() => first,
        [first, last] if first == last => format!(", on {first}"),
        [first, last] => format!(", from {first} to {last}"),
    };
    let agents = Vec::from_iter(report.agents.iter().map(|(name, count)| {
        format!("{} {}", Agent::from_name(name).map_or(*name, |agent| agent.title), format_number(*count))
    }));
    let (agents, skipped) = (agents.join(", "), format_skipped(&report.skipped));
    format!("{BOLD}Replayed {calls} in {transcripts}{period}{BOLD:#}\n{DIMMED}{agents}{DIMMED:#}\n{skipped}")
}

fn format_skipped(skipped: &SkippedCounts) -> String {
    let counts = [
        (skipped.duplicate_calls, "duplicate call"),
        (skipped.malformed_rows, "truncated or malformed row"),
        (skipped.unknown_rows, "unknown row"),
        (skipped.oversized_rows, "oversized row"),
    ];
    let parts =
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| format_quantity(count, noun));
    match Vec::from_iter(parts).join(", ") {
        parts if parts.is_empty() => parts,
        parts => format!("{DIMMED}Skipped {parts}{DIMMED:#}\n"),
    }
}

fn format_totals(report: &Report) -> String {
    let meanings = [
        (Decision::Allow, "production reads that would have needed no prompt"),
        (Decision::Ask, "would have waited for your approval"),
        (Decision::Deny, "would have been blocked"),
        (Decision::NoOpinion, "left to the agent's own rules"),
    ];
    format_rows(meanings.map(|(decision, meaning)| {
        let count = report.verdicts.get(&decision).copied().unwrap_or_default();
        vec![
            Cell::right_aligned(format_number(count), BOLD),
            create_decision_cell(decision),
            Cell::right_aligned(format!("{:.1}%", 100.0 * count as f64 / report.calls as f64), DIMMED),
            Cell::new(meaning, Style::new()),
        ]
    }))
}

fn format_reads(report: &Report) -> Option<String> {
    let sections = [
        format_section(
            "Production reads that would have needed no prompt",
            &report.allowed_reads,
            None,
            |group| vec![create_target_cell(&group.key.target), create_example_cell(group)],
        ),
        format_section(
            "Production reads that are not allowed until your config lists their target",
            &report.unvouched_reads,
            None,
            |group| vec![create_target_cell(&group.key.target), create_example_cell(group)],
        ),
    ];
    sections.into_iter().flatten().reduce(|first, second| format!("{first}\n{second}"))
}

fn format_asks(report: &Report) -> Option<String> {
    format_section(
        "Would have asked or been denied, worst first",
        &report.asks,
        None,
        |Group { key, latest, .. }| {
            let color = match key.risk {
                Risk::Critical => AnsiColor::Red.on_default().bold(),
                Risk::High => AnsiColor::Yellow.on_default(),
                Risk::Medium | Risk::Low => Style::new(),
            };
            let prefix = if key.verdict == Decision::Deny { "denied: " } else { "" };
            vec![
                Cell::new(&key.risk.to_string(), color),
                Cell::new(&format_date(latest.time), DIMMED),
                create_target_cell(key.target.as_deref().unwrap_or("local")),
                Cell::shrinkable(&key.command, COMMAND_STYLE),
                Cell::shrinkable(&format!("{prefix}{}", key.effect), Style::new()),
            ]
        },
    )
}

fn format_unguarded_writes(report: &Report) -> Option<String> {
    let note =
        "If one of these is production, list it under [environments.prod]; `tagout init` writes that table.";
    format_section("Written to, and not guarded", &report.unguarded_writes, Some(note), |group| {
        vec![
            Cell::new(group.key.kind, DIMMED),
            create_target_cell(&group.key.target),
            create_example_cell(group),
        ]
    })
}

fn format_needless_asks(report: &Report) -> Option<String> {
    let note = "Run a command only if you agree that its entry needs no prompt.";
    format_section(
        "Asks that look needless, and the command that fixes each",
        &report.needless_asks,
        Some(note),
        |group| vec![Cell::new(&group.key.fix, AnsiColor::Green.on_default())],
    )
}

fn format_state_dependent_calls(report: &Report) -> Option<String> {
    let title = "Counted as no opinion, but the verdict depends on files as they were then";
    format_section(title, &report.state_dependent, None, |group| {
        vec![Cell::shrinkable(&group.key.command, COMMAND_STYLE)]
    })
}

fn format_changes(report: &Report) -> Option<String> {
    let changes = report.changes.as_ref()?;
    let title =
        format!("The compared config would change {}", format_quantity(changes.call_count, "verdict"));
    let section = format_section(&title, changes, None, |Group { key, .. }| {
        vec![
            create_decision_cell(key.from),
            Cell::new("→", DIMMED),
            create_decision_cell(key.to),
            Cell::new(key.rule.unwrap_or_default(), DIMMED),
            Cell::shrinkable(&key.command, COMMAND_STYLE),
        ]
    });
    section.or_else(|| Some("The compared config would change no verdict.\n".to_owned()))
}

fn format_advice(report: &Report) -> Option<String> {
    (!report.has_environments).then(|| {
        format!(
            "No config lists a target yet, so only names with prod, production or prd are guarded.\n\
             Next: {BOLD}tagout init{BOLD:#} lists yours, and {BOLD}tagout install{BOLD:#} turns the guard on.\n"
        )
    })
}

/// Returns `None` for an empty `table`. Each row starts with the group's number of calls.
fn format_section<K: GroupKey>(
    title: &str,
    table: &GroupTable<K>,
    note: Option<&str>,
    create_cells: impl Fn(&Group<K>) -> Vec<Cell>,
) -> Option<String> {
    let groups = table.rank_groups();
    let rows = groups.iter().map(|group| {
        let count = Cell::right_aligned(format!("{}×", format_number(group.count)), Style::new());
        [count].into_iter().chain(create_cells(group)).collect()
    });
    let omitted_count = table.call_count - groups.iter().map(|group| group.count).sum::<usize>();
    let omission = (omitted_count > 0)
        .then(|| format!("and {}; -n lists more", format_quantity(omitted_count, "other call")));
    let notes =
        omission.as_deref().into_iter().chain(note).map(|line| format!("  {DIMMED}{line}{DIMMED:#}\n"));
    (table.call_count > 0)
        .then(|| format!("{BOLD}{title}{BOLD:#}\n{}{}", format_rows(rows), String::from_iter(notes)))
}

fn create_decision_cell(decision: Decision) -> Cell {
    match decision {
        Decision::Allow => Cell::new("allow", AnsiColor::Green.on_default().bold()),
        Decision::Ask => Cell::new("ask", AnsiColor::Yellow.on_default().bold()),
        Decision::Deny => Cell::new("deny", AnsiColor::Red.on_default().bold()),
        Decision::NoOpinion => Cell::new("no opinion", Style::new()),
    }
}

fn create_target_cell(name: &str) -> Cell {
    Cell::shrinkable(name, Style::new())
}

fn create_example_cell<K>(group: &Group<K>) -> Cell {
    let prefix = if group.count > 1 { "e.g. " } else { "" };
    Cell::shrinkable(&format!("{prefix}{}", group.latest.text), COMMAND_STYLE)
}

fn format_date(time: Option<SystemTime>) -> String {
    time.map(|time| format!("{:.10}", humantime::format_rfc3339_seconds(time).to_string()))
        .unwrap_or_default()
}

fn format_quantity(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", format_number(count), if count == 1 { "" } else { "s" })
}

fn format_number(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", format_number(number / 1000), number % 1000),
    }
}
