//! The context in which a command is evaluated: its location, its standard streams and its span in the call.

use std::rc::Rc;

use memchr::arch::all::memchr::One;

use super::dataflow::Dataflow;
use crate::model::action::{Invocation, Location};
use crate::model::source::SourceLocation;
use crate::model::span::Span;
use crate::model::target::Target;
use crate::model::value::{StreamId, SymbolicString};

/// How many bytes after a command are searched for the text of its heredoc.
const HEREDOC_SEARCH_BYTES: usize = 512;
/// The maximum number of offsets that are tried as the start of an embedded text.
const MAX_CANDIDATE_OFFSETS: usize = 128;

#[derive(Clone)]
pub struct Frame {
    pub location: Location,
    pub stdin: Option<StreamId>,
    pub stdout: StreamId,
    pub stderr: StreamId,
    pub command: Rc<Invocation>,
    pub span: Span,
    /// The offset of the current text in the text of the call, if it occurs there verbatim.
    pub offset: Option<usize>,
    /// The position of the current command in the file that it was read from.
    pub source: Option<SourceLocation>,
    /// The offset of the current text in the file of `source`, if it occurs there verbatim.
    pub source_offset: Option<usize>,
    /// Whether code that known values make unreachable is skipped. True only in local script files, which are never
    /// allowed, so an error in value tracking cannot cause an `allow`.
    pub skips_dead_code: bool,
}

impl Frame {
    pub fn new(argv: Vec<SymbolicString>) -> Self {
        Self {
            location: Location::default(),
            stdin: None,
            stdout: Dataflow::PRINTED,
            stderr: Dataflow::PRINTED,
            command: Rc::new(Invocation { argv, wrapper: None }),
            span: Span::default(),
            offset: Some(0),
            source: None,
            source_offset: None,
            skips_dead_code: false,
        }
    }

    /// Returns the frame for `span` of the current text.
    pub fn with_span(&self, span: Span) -> Self {
        let shift_span = |offset: usize| Span { start: span.start + offset, end: span.end + offset };
        let mut frame = Self { span: self.offset.map_or(self.span, shift_span), ..self.clone() };
        if let (Some(source), Some(offset)) = (&mut frame.source, self.source_offset) {
            source.span = shift_span(offset);
        }
        frame
    }

    /// Returns the frame for `text`, a script or query in the current command. `call_text` is the text of the call.
    pub fn with_embedded_text(&self, text: &str, call_text: &str) -> Self {
        let find_in_source =
            |source: &SourceLocation| find_embedded_text(text, &source.file.text, source.span);
        Self {
            offset: find_embedded_text(text, call_text, self.span),
            source_offset: self.source.as_ref().and_then(find_in_source),
            ..self.clone()
        }
    }

    /// Returns this frame, with the current text positioned as in `other`.
    pub fn with_text_position_of(&self, other: &Self) -> Self {
        let (offset, source, source_offset) = (other.offset, other.source.clone(), other.source_offset);
        Self { offset, source, source_offset, ..self.clone() }
    }

    /// Returns the frame for `argv`, with the current command as its wrapper.
    pub fn with_command(&self, argv: Vec<SymbolicString>) -> Self {
        let wrapper = (!self.command.argv.is_empty()).then(|| self.command.clone());
        Self { command: Rc::new(Invocation { argv, wrapper }), ..self.clone() }
    }

    pub fn with_stdout(&self, stdout: StreamId) -> Self {
        Self { stdout, ..self.clone() }
    }

    /// Returns the frame for `target`, which is reached from the current location.
    pub fn with_target(&self, target: Target) -> Self {
        let target = match &self.location.target {
            Some(outer) => target.nest_under(outer),
            None => target,
        };
        Self { location: Location { target: Some(Rc::new(target)), ..self.location.clone() }, ..self.clone() }
    }

    /// Returns the frame for the file system of a remote machine or a container.
    pub fn with_remote_filesystem(&self) -> Self {
        let location = Location { has_remote_filesystem: true, ..self.location.clone() };
        Self { location, skips_dead_code: false, ..self.clone() }
    }
}

/// Returns the offset in `outer` at which `text` occurs, in or shortly after `command_span`.
fn find_embedded_text(text: &str, outer: &str, command_span: Span) -> Option<usize> {
    let window = command_span.start..outer.len().min(command_span.end + text.len() + HEREDOC_SEARCH_BYTES);
    let haystack = outer.as_bytes().get(window)?;
    let needle = text.trim_end().as_bytes();
    let first_byte_finder = One::new(*needle.first()?);
    let is_match_at = |index: &usize| haystack.get(*index..).is_some_and(|rest| rest.starts_with(needle));
    let match_index = first_byte_finder.iter(haystack).take(MAX_CANDIDATE_OFFSETS).find(is_match_at)?;
    Some(command_span.start + match_index)
}
