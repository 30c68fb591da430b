//! Line editing, history and completion of file names.

use std::path::PathBuf;

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Context};
use tagout::host::Machine;
use tagout::store::state;

pub struct Editor {
    line_editor: rustyline::Editor<FileNameHelper, FileHistory>,
    history_path: Option<PathBuf>,
}

impl Editor {
    pub fn new() -> rustyline::Result<Self> {
        let config =
            rustyline::Config::builder().history_ignore_space(true).completion_type(CompletionType::List);
        let mut line_editor = rustyline::Editor::with_config(config.max_history_size(1000)?.build())?;
        line_editor.set_helper(Some(FileNameHelper(FilenameCompleter::new())));
        // History is optional: the shell also works if the file cannot be opened.
        let history_path = state::get_state_path(&Machine, "history")
            .ok()
            .filter(|path| state::open_for_append(path).is_ok());
        if let Some(path) = &history_path {
            line_editor.load_history(path).ok();
        }
        Ok(Self { line_editor, history_path })
    }

    /// Reads the next complete command, which may span several lines. Returns `None` at the end of input.
    pub fn read_command(
        &mut self,
        prompt: &str,
        is_incomplete: impl Fn(&str) -> bool,
    ) -> rustyline::Result<Option<String>> {
        let mut text = String::new();
        while text.trim().is_empty() || is_incomplete(&text) {
            if text.trim().is_empty() {
                text.clear();
            } else {
                text.push('\n');
            }
            match self.line_editor.readline(if text.is_empty() { prompt } else { "> " }) {
                Ok(line) => text += &line,
                Err(ReadlineError::Interrupted) => text.clear(),
                Err(ReadlineError::Eof) if text.is_empty() => return Ok(None),
                Err(ReadlineError::Eof) => break,
                Err(error) => return Err(error),
            }
        }
        self.line_editor.add_history_entry(&text)?;
        if let Some(path) = &self.history_path {
            self.line_editor.append_history(path).ok();
        }
        Ok(Some(text))
    }
}

struct FileNameHelper(FilenameCompleter);

impl Completer for FileNameHelper {
    type Candidate = Pair;

    fn complete(&self, line: &str, position: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        self.0.complete_path(line, position)
    }
}

impl rustyline::hint::Hinter for FileNameHelper {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for FileNameHelper {}
impl rustyline::validate::Validator for FileNameHelper {}
impl rustyline::Helper for FileNameHelper {}
