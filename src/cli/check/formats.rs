//! The output formats of `check`, documented in `docs/commands.md`.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::AnsiColor;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tagout::model::risk::Risk;
use tagout::model::verdict::{Decision, Finding};
use tagout::util::printable::escape_control_characters;
use tagout::util::text::format_count;

use super::result::{CheckedInput, get_strictest_decision};
use crate::cli::explain::Position;

const JSON_VERSION: u32 = 1;
const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A finding with its input and its line and column range.
struct LocatedFinding<'a> {
    checked: &'a CheckedInput<'a>,
    finding: &'a Finding,
    start: Position,
    end: Position,
}

impl LocatedFinding<'_> {
    fn is_violation(&self) -> bool {
        self.finding.decision != Decision::Allow
    }

    fn get_level(&self) -> &'static str {
        if self.finding.decision >= Decision::Ask { "error" } else { "warning" }
    }
}

/// Returns the findings of each input in source order.
fn locate_findings<'a>(results: &'a [CheckedInput]) -> impl Iterator<Item = LocatedFinding<'a>> {
    results.iter().flat_map(|checked| {
        let allows = checked.verdict.findings.iter().filter(|finding| finding.decision == Decision::Allow);
        let mut findings: Vec<&Finding> = checked.verdict.iter_violations().chain(allows).collect();
        findings.sort_by_key(|finding| finding.span.start);
        findings.into_iter().map(move |finding| {
            let [start, end] =
                [finding.span.start, finding.span.end].map(|offset| checked.source.get_position(offset));
            LocatedFinding { checked, finding, start, end }
        })
    })
}

pub fn collect_notices<'a>(results: &'a [CheckedInput]) -> BTreeSet<&'a String> {
    results.iter().flat_map(|checked| &checked.verdict.notices).collect()
}

pub fn format_text(results: &[CheckedInput]) -> String {
    let explain = |located: LocatedFinding| {
        let rule_hint = located.is_violation().then(|| ("rule", format_rule_hint(located.finding)));
        located.checked.source.format_finding(located.finding, rule_hint.as_slice())
    };
    let mut parts: Vec<String> = locate_findings(results).map(explain).collect();
    if parts.is_empty() || results.iter().any(|checked| checked.source.path.is_some()) {
        parts.push(format_summary(results));
    }
    parts.join("\n\n")
}

fn format_rule_hint(finding: &Finding) -> String {
    format!("change it under [rules] in the config: \"{}\" = \"off\", \"ask\" or \"deny\"", finding.rule.id())
}

fn format_summary(results: &[CheckedInput]) -> String {
    let (green, red) = (AnsiColor::Green.on_default().bold(), AnsiColor::Red.on_default().bold());
    let omitted_count: usize = results.iter().map(|checked| checked.verdict.omitted_finding_count).sum();
    let count = locate_findings(results).filter(LocatedFinding::is_violation).count() + omitted_count;
    let mut findings = format_count(count, "finding");
    findings.extend((omitted_count > 0).then(|| format!(" ({omitted_count} not listed)")));
    match get_strictest_decision(results) {
        Decision::Ask | Decision::Deny => format!("{red}risky{red:#}: {findings}"),
        _ if count > 0 => format!("{green}passed{green:#}: {findings} waived"),
        Decision::Allow => format!("{green}safe{green:#}: only reads"),
        Decision::NoOpinion => format!("{green}safe{green:#}: no rule objects, so tagout has no opinion"),
    }
}

pub fn format_json(results: &[CheckedInput]) -> String {
    let to_json = |located: LocatedFinding| {
        let LocatedFinding { checked, finding, start, end } = located;
        let target = finding.target.as_ref().map(|target| {
            json!({
                "name": target.name,
                "resolution": target.resolution,
                "environment": tagout::store::unlock::get_environment_name(target),
                "guarded": target.class.is_guarded(),
            })
        });
        json!({
            "rule": finding.rule.id(),
            "verdict": finding.decision,
            "risk": finding.risk,
            "reason": finding.reason,
            "file": checked.source.path,
            "span": {"start": start, "end": end, "text": checked.source.get_excerpt(finding.span)},
            "source": finding.source.as_ref().map(|source| json!({"file": source.file.name, "line": source.get_line_number()})),
            "target": target,
        })
    };
    let report = json!({
        "version": JSON_VERSION,
        "verdict": get_strictest_decision(results),
        "safe": get_strictest_decision(results) < Decision::Ask,
        "risk": locate_findings(results).map(|located| located.finding.risk).max(),
        "findings": locate_findings(results).map(to_json).collect::<Value>(),
        "notices": collect_notices(results),
    });
    format!("{report:#}")
}

/// Workflow commands, which GitHub Actions shows as annotations.
pub fn format_github(results: &[CheckedInput]) -> String {
    let escape_data = |text: &str| {
        escape_control_characters(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
    };
    let escape_property = |text: &str| escape_data(text).replace(':', "%3A").replace(',', "%2C");
    let annotate = |located: LocatedFinding| {
        let LocatedFinding { checked, finding, start, end } = located;
        let mut location = String::new();
        if let Some(path) = checked.source.path.map(strip_dot_prefix) {
            location = format!("file={},line={},endLine={},", escape_property(path), start.line, end.line);
            // GitHub accepts columns only for a single-line range.
            if start.line == end.line {
                location += &format!("col={},endColumn={},", start.column, end.column);
            }
        }
        let title = escape_property(&format!("{} ({} risk)", finding.rule.id(), finding.risk));
        format!("::{} {location}title={title}::{}\n", located.get_level(), escape_data(&finding.reason))
    };
    locate_findings(results).filter(LocatedFinding::is_violation).map(annotate).collect::<String>()
        + &format_summary(results)
}

pub fn format_sarif(results: &[CheckedInput]) -> String {
    let violations = || locate_findings(results).filter(LocatedFinding::is_violation);
    let rules: BTreeMap<_, _> =
        violations().map(|located| (located.finding.rule.id(), located.finding.rule)).collect();
    let rules = rules.into_iter().map(|(id, rule)| {
        json!({
            "id": id,
            "shortDescription": {"text": format!("The command {}.", rule.message())},
            "defaultConfiguration": {"level": if rule.risk() >= Risk::High { "error" } else { "warning" }},
        })
    });
    let driver =
        json!({"name": "tagout", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Value>()});
    let results: Value = violations().map(build_sarif_result).collect();
    let run = json!({"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results});
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    format!("{:#}", json!({"$schema": schema, "version": "2.1.0", "runs": [run]}))
}

fn build_sarif_result(located: LocatedFinding) -> Value {
    let LocatedFinding { checked, finding, start, end } = located;
    let location = checked.source.path.map(|path| {
        let uri = utf8_percent_encode(strip_dot_prefix(path), ESCAPED_IN_URI).to_string();
        let region =
            json!({"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column});
        json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}})
    });
    json!({
        "ruleId": finding.rule.id(),
        "level": located.get_level(),
        // In a SARIF message, `[text](target)` is a link.
        "message": {"text": finding.reason.replace("](", "\\](")},
        "locations": location.as_slice(),
        "properties": {"verdict": finding.decision, "risk": finding.risk},
    })
}

/// GitHub matches only repository-relative paths without a leading `./`.
fn strip_dot_prefix(path: &str) -> &str {
    path.trim_start_matches("./")
}
