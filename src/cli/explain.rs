//! Renders findings for a terminal.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use tagout::model::risk::Risk;
use tagout::model::span::Span;
use tagout::model::verdict::{Decision, Finding};
use tagout::policy::format::create_redactor;
use tagout::util::printable::escape_control_characters;
use tagout::util::redact::Redactor;

use super::get_variant_name;

/// How much of a very long line is kept on each side of a span.
const CONTEXT_BYTES: usize = 500;

/// Judged text, and where its lines start.
pub struct SourceText<'a> {
    pub path: Option<&'a str>,
    pub text: &'a str,
    line_starts: Vec<usize>,
    redactor: Option<Redactor<'a>>,
}

/// Both count from 1, and columns count characters.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl<'a> SourceText<'a> {
    pub fn new(path: Option<&'a str>, text: &'a str) -> Self {
        let line_starts =
            [0].into_iter().chain(text.match_indices('\n').map(|(offset, _)| offset + 1)).collect();
        Self { path, text, line_starts, redactor: None }
    }

    /// Redacts secrets in every excerpt, for a report that can end up in a CI log.
    pub fn with_redaction(self, findings: &[Finding]) -> Self {
        let redactor = (!findings.is_empty()).then(|| create_redactor(self.text, findings));
        Self { redactor, ..self }
    }

    pub fn get_excerpt(&self, span: Span) -> String {
        self.redactor.as_ref().map_or_else(
            || span.of(self.text).to_owned(),
            |redactor| redactor.redact_span(span.start..span.end),
        )
    }

    pub fn get_position(&self, offset: usize) -> Position {
        let (line, start) = self.find_line(offset);
        Position { line, column: Span { start, end: offset }.of(self.text).chars().count() + 1 }
    }

    /// The number and the start of the line that holds `offset`.
    fn find_line(&self, offset: usize) -> (usize, usize) {
        let number = self.line_starts.partition_point(|&start| start <= offset);
        (number, self.line_starts.get(number.saturating_sub(1)).copied().unwrap_or(0))
    }

    /// Renders the decision, the underlined span with its risk, the target, and then the labelled `extra_notes`.
    pub fn format_finding(&self, finding: &Finding, extra_notes: &[(&str, String)]) -> String {
        let name = if finding.decision == Decision::NoOpinion {
            "waived".into()
        } else {
            get_variant_name(finding.decision)
        };
        let title = Level::ERROR.with_name(name).primary_title(&finding.message);
        let risk = format!("{} risk", finding.risk);
        let group = Group::with_title(title.id(finding.rule.id()));
        let group = match self.build_snippet(finding.span) {
            Some((snippet, span)) => group
                .element(snippet.annotation(AnnotationKind::Primary.span(span.start..span.end).label(risk))),
            None => group.element(Level::NOTE.no_name().message(risk)),
        };
        let target =
            finding.target.iter().map(|target| ("target", format!("{}: {}", target.name, target.resolution)));
        let source = finding.source.iter().map(|source| ("in", source.to_string()));
        let notes = source
            .chain(target)
            .chain(finding.suggestion.clone().map(|suggestion| ("instead", suggestion)))
            .chain(extra_notes.iter().cloned());
        let group = group.elements(
            notes.map(|(label, text)| Level::NOTE.with_name(label).message(escape_control_characters(&text))),
        );
        let renderer = Renderer::styled().error(get_style(finding)).line_num(Style::new().dimmed());
        renderer.render(&[group])
    }

    /// Returns the text around `span` on its lines, and the position of `span` within that text.
    fn build_snippet<T: Clone>(&self, span: Span) -> Option<(Snippet<'a, T>, Span)> {
        let length = Some(span.of(self.text).trim_end().len()).filter(|length| *length > 0)?;
        let (end, (line, line_start)) = (span.start + length, self.find_line(span.start));
        let line_end = self.line_starts.get(self.find_line(end).0).map_or(self.text.len(), |next| next - 1);
        let start = line_start.max(self.text.floor_char_boundary(span.start.saturating_sub(CONTEXT_BYTES)));
        let excerpt_end = line_end.min(self.text.ceil_char_boundary(end + CONTEXT_BYTES));
        let get_excerpt_until = |end| self.get_excerpt(Span { start, end });
        let excerpt = get_excerpt_until(excerpt_end);
        let [start, end] =
            [span.start, end].map(|offset| excerpt.floor_char_boundary(get_excerpt_until(offset).len()));
        Some((
            Snippet::source(excerpt).line_start(line).path(self.path.map(super::escape::escape_line)),
            Span { start: start.min(end), end },
        ))
    }
}

fn get_style(finding: &Finding) -> Style {
    let get_style = match finding.risk {
        _ if finding.decision == Decision::Allow => AnsiColor::Green,
        Risk::Low => AnsiColor::Cyan,
        Risk::Medium => AnsiColor::Yellow,
        Risk::High => AnsiColor::Red,
        Risk::Critical => AnsiColor::Magenta,
    };
    get_style.on_default().bold()
}
