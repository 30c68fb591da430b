//! The numbered lines of the call or of a source file, with the spans of findings marked.

use std::ops::Range;

use crate::model::span::Span;
use crate::util::printable::escape_control_characters;
use crate::util::redact::Redactor;
use crate::util::text::merge_ranges;

/// A text with more lines is shown as excerpts.
const MAX_WHOLE_TEXT_LINES: usize = 2000;
/// The number of lines that an excerpt keeps before and after the first line of a span.
const CONTEXT_LINES: usize = 3;
/// The number of leading lines in the excerpts of a text.
const HEAD_LINES: usize = 10;
/// In an excerpt, a longer segment keeps only this many characters, half at each end.
const MAX_SEGMENT_CHARS: usize = 400;

/// How much of a text is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// The first lines, and the lines around each span.
    Excerpts,
    /// Only the text inside the spans.
    SpansOnly,
}

impl Extent {
    pub fn from_size(text: &str, max_whole_bytes: usize) -> Self {
        let is_small = text.len() <= max_whole_bytes && text.lines().count() <= MAX_WHOLE_TEXT_LINES;
        if is_small { Self::Whole } else { Self::Excerpts }
    }
}

pub struct Listing {
    /// The prefix of the element id of each line.
    pub id: String,
    pub rows: Vec<Row>,
    line_starts: Vec<usize>,
}

#[derive(Debug, PartialEq)]
pub enum Row {
    /// A line's number, from 1, and its text.
    Line(usize, Vec<Segment>),
    /// The number of consecutive lines that are not shown.
    Gap(usize),
}

#[derive(Debug, PartialEq)]
pub enum Segment {
    Plain(String),
    Marked(String),
    /// The number of characters that are not shown.
    Omitted(usize),
}

impl Listing {
    /// `spans` may overlap or lie outside `text`. `redactor`, if given, was created for `text`.
    pub fn new(id: String, text: &str, spans: &[Span], extent: Extent, redactor: Option<&Redactor>) -> Self {
        let line_ends = text.strip_suffix('\n').unwrap_or(text).match_indices('\n');
        let line_starts = [0].into_iter().chain(line_ends.map(|(offset, _)| offset + 1)).collect();
        let mut listing = Self { id, rows: Vec::new(), line_starts };
        let formatter = LineFormatter { text, marked_ranges: merge_spans(text, spans), extent, redactor };
        let is_visible = listing.select_lines(spans, extent);
        for (index, (&start, is_visible)) in listing.line_starts.iter().zip(is_visible).enumerate() {
            match listing.rows.last_mut() {
                _ if is_visible => listing.rows.push(Row::Line(index + 1, formatter.format_line(start))),
                Some(Row::Gap(line_count)) => *line_count += 1,
                _ => listing.rows.push(Row::Gap(1)),
            }
        }
        listing
    }

    pub fn count_lines(&self) -> usize {
        self.line_starts.len()
    }

    /// Returns the number, from 1, of the line that contains the byte at `offset`.
    pub fn get_line_number(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// Returns, for each line, whether it is shown.
    fn select_lines(&self, spans: &[Span], extent: Extent) -> Vec<bool> {
        let mut is_visible = vec![extent == Extent::Whole; self.count_lines()];
        let mut show_lines = |range: Range<usize>| {
            is_visible.iter_mut().take(range.end).skip(range.start).for_each(|flag| *flag = true)
        };
        if extent == Extent::Excerpts {
            show_lines(0..HEAD_LINES);
        }
        for span in spans {
            let number = self.get_line_number(span.start);
            show_lines(match extent {
                Extent::SpansOnly => number - 1..self.get_line_number(span.end).min(number + CONTEXT_LINES),
                _ => number.saturating_sub(CONTEXT_LINES + 1)..number + CONTEXT_LINES,
            });
        }
        is_visible
    }
}

struct LineFormatter<'a> {
    text: &'a str,
    /// Sorted and disjoint.
    marked_ranges: Vec<Range<usize>>,
    extent: Extent,
    redactor: Option<&'a Redactor<'a>>,
}

impl LineFormatter<'_> {
    fn format_line(&self, start: usize) -> Vec<Segment> {
        let end = start + self.text.get(start..).and_then(|rest| rest.lines().next()).map_or(0, str::len);
        let first_index = self.marked_ranges.partition_point(|range| range.end <= start);
        let (mut segments, mut position) = (Vec::new(), start);
        for range in self.marked_ranges.iter().skip(first_index).take_while(|range| range.start < end) {
            let marked = range.start.max(start)..range.end.min(end);
            segments.extend(self.format_range(position..marked.start, false));
            position = marked.end;
            segments.extend(self.format_range(marked, true));
        }
        segments.extend(self.format_range(position..end, false));
        segments
    }

    fn format_range(&self, range: Range<usize>, is_marked: bool) -> Vec<Segment> {
        let text = match self.redactor {
            _ if range.is_empty() => return Vec::new(),
            Some(redactor) => redactor.replace_secrets(range),
            None => self.text.get(range).unwrap_or_default().to_owned(),
        };
        let create_segment = |text: &str| match is_marked {
            true => Segment::Marked(escape_control_characters(text)),
            false => Segment::Plain(escape_control_characters(text)),
        };
        let char_count = text.chars().count();
        if self.extent == Extent::SpansOnly && !is_marked && !text.trim().is_empty() {
            return vec![Segment::Omitted(char_count)];
        }
        if self.extent == Extent::Whole || char_count <= MAX_SEGMENT_CHARS {
            return vec![create_segment(&text)];
        }
        let [head, tail] = [0, char_count - MAX_SEGMENT_CHARS / 2].map(|skip_count| {
            create_segment(&String::from_iter(text.chars().skip(skip_count).take(MAX_SEGMENT_CHARS / 2)))
        });
        vec![head, Segment::Omitted(char_count - MAX_SEGMENT_CHARS), tail]
    }
}

/// Returns the union of the `spans` that are valid in `text`.
fn merge_spans(text: &str, spans: &[Span]) -> Vec<Range<usize>> {
    let valid_spans = spans.iter().filter(|span| !span.of(text).is_empty());
    merge_ranges(valid_spans.map(|span| span.start..span.end).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns one string per row, with marked text in brackets and omitted counts in angle brackets.
    fn format_rows(text: &str, spans: &[(usize, usize)], extent: Extent) -> Vec<String> {
        let spans = Vec::from_iter(spans.iter().map(|&(start, end)| Span { start, end }));
        let format_segment = |segment: &Segment| match segment {
            Segment::Plain(text) => text.clone(),
            Segment::Marked(text) => format!("[{text}]"),
            Segment::Omitted(char_count) => format!("<{char_count}>"),
        };
        let format_row = |row: &Row| match row {
            Row::Line(number, segments) => {
                format!("{number} {}", String::from_iter(segments.iter().map(format_segment)))
            }
            Row::Gap(line_count) => format!("<{line_count}>"),
        };
        Listing::new(String::new(), text, &spans, extent, None).rows.iter().map(format_row).collect()
    }

    #[test]
    fn overlapping_and_invalid_spans_lose_no_text() {
        let spans = [(7, 99), (3, 6), (0, 4), (8, 9), (0, 0), (200, 100)];
        assert_eq!(format_rows("abcdef é", &spans, Extent::Whole), ["1 [abcdef] é"]);
    }

    #[test]
    fn span_is_marked_on_each_of_its_lines() {
        assert_eq!(format_rows("ab\r\n\ncd\re\n", &[(1, 6)], Extent::Whole), ["1 a[b]", "2 ", "3 [c]d\\re"]);
    }

    #[test]
    fn excerpts_omit_distant_lines_and_the_middle_of_long_ones() {
        let text = format!("{}drop{}\n{}", "x\n".repeat(50), "é".repeat(1000), "x\n".repeat(50));
        let rows = format_rows(&text, &[(100, 104)], Extent::Excerpts);
        let long_line = format!("51 [drop]{0}<600>{0}", "é".repeat(200));
        assert_eq!(
            rows[9..],
            ["10 x", "<37>", "48 x", "49 x", "50 x", &long_line, "52 x", "53 x", "54 x", "<47>"]
        );
    }

    #[test]
    fn spans_only_omits_all_other_text() {
        assert_eq!(
            format_rows("A=1\nB=2; stop\nC=3", &[(9, 13)], Extent::SpansOnly),
            ["<1>", "2 <5>[stop]", "<1>"]
        );
    }
}
