//! Finds the live credentials that a call would print.
//!
//! During evaluation, `CredentialTrace` records each text that may hold one, and what each later dataflow edge does to
//! its input. Afterwards, the sources that reach the conversation are loaded, and their text is passed along the edges.
//! A call without such a source opens nothing.

mod detect;
mod files;
mod filters;
mod flow;
mod git;
mod markers;
mod passwords;
mod programs;
mod templates;
mod variables;
mod xtrace;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub use files::{FileSelection, is_secret_search};
pub use filters::OutputFilter;
pub use passwords::{find_guarded_passwords, list_guarded_passwords};
use variables::VariableListing;
pub use variables::conceal_typed_secret;

use super::Interpreter;
use super::dataflow::Chunk;
use super::frame::Frame;
use super::scope::Scope;
use crate::model::action::Invocation;
use crate::model::value::{Placeholder, StreamId, SymbolicString};

/// Every provider's token has a run of at least this many letters, digits, `_` and `-`.
const MIN_TOKEN_RUN_BYTES: usize = 16;

#[derive(Default)]
pub struct CredentialTrace<'a> {
    sources: Vec<Source<'a>>,
    /// The filters on each edge, by the indices of its input and output. Any other edge copies its input.
    filters: BTreeMap<(usize, usize), Vec<OutputFilter>>,
    /// The latest command that has enabled `set -x`, which a reason names as the one that prints.
    xtrace_command: Option<Rc<Invocation>>,
    /// The traced words that are already sources, each with the index of its stream.
    xtrace_words: BTreeSet<(usize, String)>,
}

/// Text that may hold a credential.
struct Source<'a> {
    /// The frame of the command that produces the text, with the stream that receives it as `stdout`.
    frame: Frame,
    content: SourceContent<'a>,
}

enum SourceContent<'a> {
    File(String),
    /// A file, or the files below a directory.
    Tree(String, FileSelection),
    Variables(Scope<'a>, VariableListing),
    /// Expanded text, whose values come from the scope or from a file that the call reads.
    Text(Scope<'a>, String),
    Template(Scope<'a>, templates::Template),
    Git(git::GitRead),
}

impl<'a> Interpreter<'a> {
    fn add_source(&mut self, frame: &Frame, stream: StreamId, content: SourceContent<'a>) {
        self.credentials.sources.push(Source { frame: frame.with_stdout(stream), content });
    }

    /// Connects `input` to `output` through a filter.
    pub(super) fn connect_filtered(
        &mut self,
        input: StreamId,
        output: StreamId,
        create_filter: impl FnOnce() -> OutputFilter,
    ) {
        self.dataflow.connect(input, output);
        self.trace_filter(input, output, create_filter);
    }

    /// Records the filter on the edge from `input` to `output`, unless no credential can flow there.
    pub(super) fn trace_filter(
        &mut self,
        input: StreamId,
        output: StreamId,
        create_filter: impl FnOnce() -> OutputFilter,
    ) {
        if !self.credentials.sources.is_empty() {
            self.credentials.filters.entry((input.0, output.0)).or_default().push(create_filter());
        }
    }

    /// Records that the command of `frame` writes the expanded `text` to `output`.
    pub(super) fn trace_text(&mut self, frame: &Frame, output: StreamId, text: &SymbolicString) {
        if text.stream.is_some() || !text.provenance.is_typed() || !self.code_provenance.is_typed() {
            self.trace_expanded_text(frame, output, text);
        }
    }

    #[inline(never)]
    fn trace_expanded_text(&mut self, frame: &Frame, output: StreamId, text: &SymbolicString) {
        if let Some(input) = text.stream {
            // Known text is a source of its own, so it discloses no other part of the file that it came from.
            let is_known = !text.text.contains(Placeholder::AnyText.sentinel());
            self.trace_filter(input, output, || {
                if is_known { OutputFilter::Discard } else { OutputFilter::UnknownText }
            });
        }
        if may_hold_credential(text) {
            self.trace_known_text(frame, output, text.text.clone());
        }
    }

    /// Returns the stream of what `read` assigns to the first of several variables.
    pub(super) fn trace_first_field(&mut self, frame: &Frame, separators: String) -> Option<StreamId> {
        let Some(stdin) = frame.stdin.filter(|_| !self.credentials.sources.is_empty()) else {
            return frame.stdin;
        };
        let field = self.dataflow.open_with(Chunk::Unknown);
        self.connect_filtered(stdin, field, || OutputFilter::FirstField(separators));
        Some(field)
    }

    pub(super) fn trace_known_text(&mut self, frame: &Frame, output: StreamId, text: String) {
        self.add_source(frame, output, SourceContent::Text(self.shell.scope.clone(), text));
    }

    /// Like `trace_text` for `printf`. If its output `text` is unknown, it prints all of `operands`, unless the format
    /// has a precision that truncates them.
    pub(super) fn trace_formatted_text(
        &mut self,
        frame: &Frame,
        text: &SymbolicString,
        operands: &[SymbolicString],
    ) {
        let printed = match operands.first() {
            _ if !text.is_only(Placeholder::AnyText) => return self.trace_text(frame, frame.stdout, text),
            Some(format) if format.text.contains("%.") => String::new(),
            _ => SymbolicString::join(operands, " ").text,
        };
        self.trace_text(frame, frame.stdout, &text.with_text(printed));
    }
}

fn may_hold_credential(text: &SymbolicString) -> bool {
    let mut runs = text.text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-'));
    text.stream.is_some() || text.text.contains('@') || runs.any(|run| run.len() >= MIN_TOKEN_RUN_BYTES)
}
