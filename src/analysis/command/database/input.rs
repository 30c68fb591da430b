//! Reads the SQL that a client takes from files and pipes, which may be far larger than a script.

use std::io::{self, ErrorKind};
use std::path::Path;

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::host::Host;
use crate::model::value::{Placeholder, StreamId, SymbolicString};
use crate::util::limits::{Limit, MAX_SQL_BYTES, MAX_TEXT_BYTES};

/// Two bytes of ASCII text decode as UTF-16 to at least this character.
const MIN_ASCII_PAIR: char = '\u{0909}';
/// Follows the text of a UTF-16 file. Clients do not decode UTF-16, so they run any ASCII bytes in or after such a
/// file as SQL.
const UNKNOWN_STATEMENT: [char; 4] = ['\n', Placeholder::AnyText.sentinel(), ';', '\n'];

impl Interpreter<'_> {
    /// Returns the text of `stream`, with a placeholder for each file that cannot be read.
    pub(in crate::analysis) fn read_sql_stream(&mut self, frame: &Frame, stream: StreamId) -> SymbolicString {
        let mut reader = SqlFileReader::default();
        let (host, mut is_within_budget) = (self.host, true);
        let mut sql = self.read_executed_text(stream, MAX_SQL_BYTES, &mut |budget, path, max_bytes| {
            is_within_budget &= budget.consume(1);
            let content = is_within_budget.then(|| reader.read_file(host, path, max_bytes))?;
            budget.add_for_file(path.to_owned(), &content);
            Some(content)
        });
        if !is_within_budget {
            self.emit_over_limit(frame, Limit::Expansions);
        }
        if sql.text.len() > MAX_TEXT_BYTES + reader.total_bytes {
            self.emit_over_limit(frame, Limit::Text);
        }
        let mut is_too_large = sql.text.len() > MAX_SQL_BYTES;
        for (path, error) in &reader.errors {
            match error.kind() {
                ErrorKind::FileTooLarge => is_too_large = true,
                _ => self.report_read_error(frame, path, error),
            }
        }
        if is_too_large {
            self.emit_unchecked(frame, format!("the SQL exceeds the limit of {} MiB", MAX_SQL_BYTES >> 20));
        }
        // If the stream is one UTF-16 file without ASCII byte pairs, the client has no other text to run.
        if let Some(length) = reader.plain_utf16_length
            && sql.text.get(length..).is_some_and(|suffix| suffix.chars().eq(UNKNOWN_STATEMENT))
        {
            sql.text.truncate(length);
        }
        sql
    }
}

/// Reads the files of one stream.
#[derive(Default)]
struct SqlFileReader {
    total_bytes: usize,
    errors: Vec<(String, io::Error)>,
    /// The decoded length of the first UTF-16 file that has no pair of ASCII bytes.
    plain_utf16_length: Option<usize>,
}

impl SqlFileReader {
    fn read_file(&mut self, host: &dyn Host, path: &str, max_bytes: usize) -> String {
        let mut content = host.read_up_to(Path::new(path), max_bytes).unwrap_or_else(|error| {
            self.errors.push((path.to_owned(), error));
            Placeholder::AnyText.sentinel().into()
        });
        if matches!(host.read_ends(Path::new(path), 2).as_deref(), Ok([0xFF, 0xFE, ..] | [0xFE, 0xFF, ..])) {
            if content.chars().all(|character| character < MIN_ASCII_PAIR) {
                self.plain_utf16_length.get_or_insert(content.len());
            }
            content.extend(UNKNOWN_STATEMENT);
        }
        self.total_bytes += content.len();
        content
    }
}
