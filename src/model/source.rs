//! The files whose commands a call runs, and positions in them.

use std::path::PathBuf;
use std::rc::Rc;

use super::span::Span;

/// A script, Makefile, justfile, `package.json` or SQL file, as it was when the call was judged.
#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub path: PathBuf,
    /// The path relative to the call's working directory, if the file is below it.
    pub name: String,
    /// Not redacted, so it must not be printed as it is.
    pub text: String,
    /// Whether the file is sourced, or is data from which code is built. Such a file often holds credentials.
    pub is_sensitive: bool,
}

#[derive(Clone, Debug)]
pub struct SourceLocation {
    pub file: Rc<SourceFile>,
    /// The command or statement in `file.text`.
    pub span: Span,
}

impl SourceLocation {
    /// Returns the number, from 1, of the line on which `span` starts. The cost is linear in `span.start`.
    pub fn get_line_number(&self) -> usize {
        let before = self.file.text.as_bytes().get(..self.span.start).unwrap_or_default();
        memchr::memchr_iter(b'\n', before).count() + 1
    }
}

/// Does not compare the files' text, which can be large.
impl PartialEq for SourceLocation {
    fn eq(&self, other: &Self) -> bool {
        self.span == other.span && self.file.path == other.file.path
    }
}

impl std::fmt::Display for SourceLocation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.file.name, self.get_line_number())
    }
}
