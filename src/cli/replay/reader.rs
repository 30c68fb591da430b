//! Streams the calls of one transcript in batches.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tagout::agent::transcript::{OPENCODE_EXPORT_QUERY, RecordedCall, RowError, TranscriptParser};

use super::discover::{Encoding, Transcript};
use super::report::SkippedCounts;

/// Only this much of a row is held in memory. A longer row is skipped.
const MAX_ROW_BYTES: usize = 8 << 20;
/// A batch ends after this much input, which bounds the size of its calls.
const BATCH_BYTES: usize = 256 << 10;
const BUFFER_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Batch {
    pub calls: Vec<RecordedCall>,
    pub skipped: SkippedCounts,
    /// The share of the transcript's size that this batch accounts for.
    pub byte_count: u64,
    /// Set for the last batch.
    pub result: Option<io::Result<()>>,
}

/// The file is open only from the first batch to the last.
pub struct TranscriptReader<'a> {
    transcript: &'a Transcript,
    stream: Option<RowStream>,
    remaining_bytes: u64,
    is_finished: bool,
}

struct RowStream {
    input: BufReader<Box<dyn Read + Send>>,
    /// The process that decodes the file into `input`.
    decoder: Option<Child>,
    parser: TranscriptParser,
}

impl<'a> TranscriptReader<'a> {
    pub fn new(transcript: &'a Transcript) -> Self {
        Self { transcript, stream: None, remaining_bytes: transcript.size, is_finished: false }
    }

    pub fn read_batch(&mut self) -> Option<Batch> {
        if self.is_finished {
            return None;
        }
        let mut batch = Batch::default();
        let stream = self.stream.take().map_or_else(|| RowStream::open(self.transcript), Ok);
        match stream.and_then(|stream| stream.fill_batch(&mut batch)) {
            Ok(Some(stream)) => {
                self.stream = Some(stream);
                batch.byte_count = batch.byte_count.min(self.remaining_bytes);
            }
            result => {
                self.is_finished = true;
                (batch.byte_count, batch.result) = (self.remaining_bytes, Some(result.map(drop)));
            }
        }
        self.remaining_bytes -= batch.byte_count;
        Some(batch)
    }
}

impl RowStream {
    fn open(Transcript { path, encoding, .. }: &Transcript) -> io::Result<Self> {
        let mut decoder = match encoding {
            Encoding::JsonLines => None,
            Encoding::Zstd => Some(spawn_decoder(Command::new("zstd").arg("-dcq").arg(path))?),
            Encoding::Sqlite => Some(spawn_decoder(
                Command::new("sqlite3")
                    .args(["-batch", "-readonly", "-init", "/dev/null", "-cmd", ".timeout 5000"])
                    .arg(path)
                    .arg(OPENCODE_EXPORT_QUERY),
            )?),
        };
        let input: Box<dyn Read + Send> = match decoder.as_mut().and_then(|child| child.stdout.take()) {
            Some(output) => Box::new(output),
            None => Box::new(File::open(path)?),
        };
        let parser = TranscriptParser::new(read_gemini_project_root(path));
        Ok(Self { input: BufReader::with_capacity(BUFFER_BYTES, input), decoder, parser })
    }

    /// Returns `None` at the end of the input.
    fn fill_batch(mut self, batch: &mut Batch) -> io::Result<Option<Self>> {
        let mut row = Vec::new();
        while batch.byte_count < BATCH_BYTES as u64 {
            row.clear();
            let mut length = self.input.by_ref().take(MAX_ROW_BYTES as u64).read_until(b'\n', &mut row)?;
            if length == 0 {
                self.parser.flush_message();
                batch.calls.extend(self.parser.drain_calls());
                return self.decoder.map_or(Ok(()), wait_for_decoder).map(|()| None);
            }
            if length == MAX_ROW_BYTES && !row.ends_with(b"\n") {
                length += self.input.skip_until(b'\n')?;
                batch.skipped.oversized_rows += usize::from(self.parser.is_relevant(&row));
            } else {
                match self.parser.parse_row(&row) {
                    Ok(()) => {}
                    Err(RowError::Malformed) => batch.skipped.malformed_rows += 1,
                    Err(RowError::Unknown) => batch.skipped.unknown_rows += 1,
                }
            }
            batch.calls.extend(self.parser.drain_calls());
            batch.byte_count += length as u64;
        }
        Ok(Some(self))
    }
}

fn spawn_decoder(command: &mut Command) -> io::Result<Child> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(|error| {
        let program = command.get_program().display();
        io::Error::other(match error.kind() {
            io::ErrorKind::NotFound => format!("it needs the program `{program}`, which is not on PATH"),
            _ => format!("`{program}` could not be run: {error}"),
        })
    })
}

fn wait_for_decoder(decoder: Child) -> io::Result<()> {
    let output = decoder.wait_with_output()?;
    if output.status.success() {
        return Ok(());
    }
    let message = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(message.lines().next().map_or_else(|| output.status.to_string(), String::from)))
}

/// Gemini CLI stores the working directory in a file beside the `chats` directory.
fn read_gemini_project_root(transcript: &Path) -> Option<String> {
    let chats = transcript.ancestors().find(|directory| directory.ends_with("chats"))?;
    Some(fs::read_to_string(chats.with_file_name(".project_root")).ok()?.trim_end().to_owned())
}
