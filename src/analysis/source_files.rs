//! Attributes commands and statements to the file that they were read from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use super::Interpreter;
use super::frame::Frame;
use crate::model::source::{SourceFile, SourceLocation};
use crate::model::span::Span;
use crate::model::value::SymbolicString;

/// Shares one `SourceFile` between all the evaluations of a file.
pub struct SourceFiles<'a> {
    cwd: &'a Path,
    /// The latest version of each file.
    by_path: BTreeMap<String, Rc<SourceFile>>,
    /// Every version of every file, in order of first use.
    pub files: Vec<Rc<SourceFile>>,
    sensitive_paths: BTreeSet<String>,
}

impl<'a> SourceFiles<'a> {
    /// `cwd` is the working directory of the call, to which file names are relative.
    pub fn new(cwd: &'a Path) -> Self {
        Self { cwd, by_path: BTreeMap::new(), files: Vec::new(), sensitive_paths: BTreeSet::new() }
    }

    /// Whether the shell has evaluated the file at `path` for its variables.
    pub fn is_sourced(&self, path: &Path) -> bool {
        path.to_str().is_some_and(|path| self.sensitive_paths.contains(path))
    }

    pub fn get_or_insert(&mut self, path: &str, text: &str) -> Rc<SourceFile> {
        let is_sensitive = self.sensitive_paths.contains(path);
        if let Some(file) =
            self.by_path.get(path).filter(|file| file.text == text && file.is_sensitive == is_sensitive)
        {
            return file.clone();
        }
        let name = Path::new(path).strip_prefix(self.cwd).ok().and_then(Path::to_str).unwrap_or(path);
        let file = Rc::new(SourceFile {
            path: path.into(),
            name: name.to_owned(),
            text: text.to_owned(),
            is_sensitive,
        });
        self.files.push(file.clone());
        self.by_path.insert(path.to_owned(), file.clone());
        file
    }
}

impl Interpreter<'_> {
    /// Records that the current shell evaluates `code`, if it is the content of a file.
    pub(super) fn mark_sourced(&mut self, code: &SymbolicString) {
        if let Some(path) = code.stream.and_then(|stream| self.dataflow.find_sole_file(stream)) {
            self.source_files.sensitive_paths.insert(path.to_owned());
        }
    }

    /// Returns the frame for evaluating `code`, a script or query of the command in `frame`. If `code` is the content
    /// of a file, its actions are located in that file.
    pub(super) fn enter_code(&mut self, frame: &Frame, code: &SymbolicString) -> Frame {
        let Some(file) = self.register_code_files(code) else {
            return frame.with_embedded_text(&code.text, self.source);
        };
        let location = SourceLocation { file, span: Span::default() };
        Frame { offset: None, source: Some(location), source_offset: Some(0), ..frame.clone() }
    }

    /// Registers the files that `code` is built from. Returns the file whose whole content `code` is, if there is one.
    fn register_code_files(&mut self, code: &SymbolicString) -> Option<Rc<SourceFile>> {
        let (stream, is_unexpanded) = (code.stream?, code.provenance.is_unexpanded_external());
        let sole_path = self.dataflow.find_sole_file(stream);
        if let Some(path) = sole_path.filter(|_| is_unexpanded) {
            return Some(self.source_files.get_or_insert(path, &code.text));
        }
        // `ssh host "$(cat deploy.sh)"` runs a script, but a file that holds one word could be a token.
        let is_whole_code =
            |text: &str| text.trim_end() == code.text.trim_end() && text.trim().contains(char::is_whitespace);
        for path in self.dataflow.get_source_files(stream) {
            if !self.source_files.by_path.contains_key(&path)
                && let Ok(text) = self.host.read_text(path.as_ref())
            {
                let is_executed = is_whole_code(&text) || (is_unexpanded && code.text.contains(&text));
                if !is_executed {
                    self.source_files.sensitive_paths.insert(path.clone());
                }
                self.source_files.get_or_insert(&path, &text);
            }
        }
        self.source_files.by_path.get(sole_path?).filter(|file| is_whole_code(&file.text)).cloned()
    }
}
