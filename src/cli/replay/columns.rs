//! Aligns styled cells in columns that fit the terminal.

use anstyle::Style;
use tagout::util::printable::truncate_chars;

use crate::cli::escape::escape_line;

pub const BOLD: Style = Style::new().bold();
pub const DIMMED: Style = Style::new().dimmed();

const COLUMN_GAP: &str = "  ";
/// The width that limits the padding if standard output is not a terminal.
const DEFAULT_WIDTH: usize = 160;
const MIN_SHRUNK_WIDTH: usize = 12;

pub struct Cell {
    /// One printable line.
    text: String,
    style: Style,
    is_right_aligned: bool,
    is_shrinkable: bool,
}

impl Cell {
    pub fn new(text: &str, style: Style) -> Self {
        Self {
            text: escape_line(text.trim()).replace('\t', " "),
            style,
            is_right_aligned: false,
            is_shrinkable: false,
        }
    }

    pub fn right_aligned(text: String, style: Style) -> Self {
        Self { is_right_aligned: true, ..Self::new(&text, style) }
    }

    /// A cell that is truncated if its row is wider than the terminal.
    pub fn shrinkable(text: &str, style: Style) -> Self {
        Self { is_shrinkable: true, ..Self::new(text, style) }
    }

    fn format_text(&self, width: usize, is_last: bool, may_truncate: bool) -> String {
        let is_too_long = may_truncate && self.text.chars().count() > width;
        let text = if is_too_long { truncate_chars(&self.text, width - 1) } else { self.text.clone() };
        let (style, padding) = (self.style, " ".repeat(width.saturating_sub(text.chars().count())));
        match (self.is_right_aligned, is_last) {
            (true, _) => format!("{COLUMN_GAP}{padding}{style}{text}{style:#}"),
            (false, false) => format!("{COLUMN_GAP}{style}{text}{style:#}{padding}"),
            (false, true) => format!("{COLUMN_GAP}{style}{text}{style:#}"),
        }
    }
}

/// All `rows` have the same columns. Nothing is truncated unless standard output is a terminal.
pub fn format_rows(rows: impl IntoIterator<Item = Vec<Cell>>) -> String {
    let rows = Vec::from_iter(rows);
    let terminal_width = get_terminal_width();
    let widths = compute_widths(&rows, terminal_width.unwrap_or(DEFAULT_WIDTH));
    let format_row = |row: &Vec<Cell>| {
        let cells = row.iter().zip(&widths).enumerate();
        String::from_iter(cells.map(|(index, (cell, width))| {
            cell.format_text(*width, index + 1 == row.len(), terminal_width.is_some())
        })) + "\n"
    };
    rows.iter().map(format_row).collect()
}

fn get_terminal_width() -> Option<usize> {
    Some(rustix::termios::tcgetwinsize(std::io::stdout()).ok()?.ws_col.into()).filter(|width| *width > 0)
}

/// Narrows the widest shrinkable column until a row fits in `max_width`.
fn compute_widths(rows: &[Vec<Cell>], max_width: usize) -> Vec<usize> {
    let Some(first_row) = rows.first() else { return Vec::new() };
    let measure_column = |index| {
        rows.iter().filter_map(|row| row.get(index)).map(|cell: &Cell| cell.text.chars().count()).max()
    };
    let mut widths = Vec::from_iter((0..first_row.len()).filter_map(measure_column));
    while widths.iter().map(|width| width + COLUMN_GAP.len()).sum::<usize>() > max_width {
        let columns = widths.iter_mut().zip(first_row);
        let shrinkable = columns.filter(|(width, cell)| cell.is_shrinkable && **width > MIN_SHRUNK_WIDTH);
        let Some(width) = shrinkable.map(|(width, _)| width).max() else { break };
        *width -= 1;
    }
    widths
}
