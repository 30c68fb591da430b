//! The dataflow graph of pipes, substitutions and files: the content of each stream, and the sinks that it reaches.

use std::cell::Cell;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use crate::host::Host;
use crate::model::action::{ContentKind, FindFilter, Invocation, Sinks};
use crate::model::paths::get_file_name;
use crate::model::value::{Placeholder, StreamId, SymbolicString};
use crate::util::limits::{MAX_STREAM_VISITS, MAX_TEXT_BYTES};

#[derive(Clone)]
pub enum Chunk {
    Text(SymbolicString),
    Unknown,
    /// The path of a local file, which is read only when its text is needed.
    File(String),
    Stream(StreamId),
}

/// The roots and the filter of the `find` command whose output a stream holds.
pub struct FindQuery {
    pub roots: Vec<SymbolicString>,
    pub filter: FindFilter,
}

#[derive(Default)]
pub struct Stream {
    pub sinks: Sinks,
    pub find_query: Option<Rc<FindQuery>>,
    /// The command that last printed to the stream.
    pub producer: Option<Rc<Invocation>>,
    /// The kind of the whole content, or `None` for plain text.
    pub content_kind: Option<ContentKind>,
    /// A command has consumed part of the stream, so the next reader starts at an unknown offset.
    pub is_partly_read: bool,
    /// A command substitution makes the content a value.
    pub is_substituted: bool,
    /// The secret or connection variable whose expansion opened the stream.
    pub variable_name: Option<Box<str>>,
    /// The text assumes the success of a step that can fail, such as opening a file for a redirect.
    pub assumes_success: bool,
    /// `get_text` has returned known text that this stream is a part of.
    is_expanded: Cell<bool>,
    chunks: Vec<Chunk>,
    sources: Vec<StreamId>,
    /// Some of the chunks are printed only on some paths through the control flow.
    is_uncertain: bool,
}

impl Stream {
    /// Whether the stream is empty, or all of its content is of `kind`.
    pub fn holds_only(&self, kind: ContentKind) -> bool {
        self.chunks.is_empty() || self.content_kind == Some(kind)
    }

    /// Returns the content kind relative to `file`, which receives the stream. A revision (`HEAD:directory/file`)
    /// with another file name is `ContentKind::OtherRevision`.
    pub fn get_content_kind_for(&self, file: &SymbolicString) -> Option<ContentKind> {
        let names_file =
            |word: &SymbolicString| word.text.rsplit([':', '/']).next() == Some(get_file_name(&file.text));
        match (self.content_kind?, &self.producer) {
            (ContentKind::Revision, Some(producer)) if !producer.argv.iter().any(names_file) => {
                Some(ContentKind::OtherRevision)
            }
            (kind, _) => Some(kind),
        }
    }
}

pub struct Dataflow {
    streams: Vec<Stream>,
    /// The streams with a lower index were opened outside the current branch.
    branch_start: usize,
    /// How many more chunks and streams the traversals of this call may visit.
    remaining_visits: Cell<usize>,
    /// The call expands unknown text that has lost its stream, so it may be the output of any action.
    pub has_untraced_text: bool,
}

impl Default for Dataflow {
    fn default() -> Self {
        let printed = Stream { sinks: Sinks { printed: true, ..Sinks::default() }, ..Stream::default() };
        Self {
            streams: vec![printed, Stream::default()],
            branch_start: 0,
            has_untraced_text: false,
            remaining_visits: MAX_STREAM_VISITS.into(),
        }
    }
}

impl Dataflow {
    pub const PRINTED: StreamId = StreamId(0);
    pub const DISCARDED: StreamId = StreamId(1);

    pub fn open(&mut self) -> StreamId {
        self.streams.push(Stream::default());
        StreamId(self.streams.len() - 1)
    }

    /// Returns the memory of the streams, assuming one chunk in each.
    pub fn estimate_bytes(&self) -> usize {
        self.streams.len() * (size_of::<Stream>() + size_of::<Chunk>())
    }

    pub fn open_with(&mut self, chunk: Chunk) -> StreamId {
        let stream = self.open();
        self.print(stream, chunk);
        stream
    }

    pub fn get(&self, stream: StreamId) -> Option<&Stream> {
        self.streams.get(stream.0)
    }

    /// Applies `change` to `stream`, unless that is `PRINTED` or `DISCARDED`.
    pub fn update(&mut self, stream: StreamId, change: impl FnOnce(&mut Stream)) {
        if stream.0 > Self::DISCARDED.0 {
            self.streams.get_mut(stream.0).map(change);
        }
    }

    pub fn mark_sinks(&mut self, stream: Option<StreamId>, change: fn(&mut Sinks)) {
        if let Some(stream) = stream {
            self.update(stream, |stream| change(&mut stream.sinks));
        }
    }

    /// Records that `value` may be shown in a way that the dataflow does not follow.
    pub fn mark_exposed(&mut self, value: &SymbolicString) {
        self.mark_sinks(value.stream, |sinks| sinks.exposed = true);
    }

    pub fn print(&mut self, stream: StreamId, chunk: Chunk) {
        match &chunk {
            Chunk::Text(SymbolicString { stream: Some(source), .. }) | Chunk::Stream(source) => {
                self.connect(*source, stream)
            }
            _ => {}
        }
        let is_conditional = stream.0 < self.branch_start;
        self.update(stream, |stream| {
            stream.is_uncertain |= is_conditional;
            stream.content_kind.take_if(|_| !stream.chunks.is_empty());
            // Most streams get one chunk, and the default capacity would be four.
            stream.chunks.reserve_exact(usize::from(stream.chunks.is_empty()));
            stream.chunks.push(chunk);
        });
    }

    pub fn print_line(&mut self, stream: StreamId, mut line: SymbolicString) {
        line.text.push('\n');
        self.print(stream, Chunk::Text(line));
    }

    /// Adds an edge, so that `source` reaches every sink that `sink` reaches.
    pub fn connect(&mut self, source: StreamId, sink: StreamId) {
        if let Some(sink) = self.streams.get_mut(sink.0) {
            sink.sources.push(source);
        }
    }

    /// Yields the input and the output of each edge.
    pub fn iter_edges(&self) -> impl Iterator<Item = (StreamId, StreamId)> {
        let streams = self.streams.iter().enumerate();
        streams
            .flat_map(|(index, stream)| stream.sources.iter().map(move |source| (*source, StreamId(index))))
    }

    /// Returns a stream that both `left` and `right` flow into.
    pub fn join(&mut self, left: Option<StreamId>, right: Option<StreamId>) -> Option<StreamId> {
        let (Some(left), Some(right)) = (left, right) else { return left.or(right) };
        let joined = self.open();
        self.connect(left, joined);
        self.connect(right, joined);
        Some(joined)
    }

    /// Joins `words` with spaces into one value, whose stream joins all of theirs.
    pub fn join_words(&mut self, words: &[SymbolicString]) -> SymbolicString {
        let stream = words.iter().fold(None, |joined, word| self.join(joined, word.stream));
        SymbolicString { stream, ..SymbolicString::join(words, " ") }
    }

    /// Makes later output to the existing streams conditional. Returns the argument for `leave_branch`.
    pub fn enter_branch(&mut self) -> usize {
        std::mem::replace(&mut self.branch_start, self.streams.len())
    }

    pub fn leave_branch(&mut self, outer_branch_start: usize) {
        self.branch_start = outer_branch_start;
    }

    /// Returns all text that may be printed to `stream`, up to `MAX_TEXT_BYTES`.
    pub fn get_text(&self, stream: StreamId, host: &dyn Host) -> SymbolicString {
        self.get_text_up_to(stream, MAX_TEXT_BYTES, &mut |path, _| host.read_text(path.as_ref()).ok())
    }

    /// Like `get_text`, for a caller whose actions do not depend on the text being right.
    pub fn peek_text(&self, stream: StreamId, host: &dyn Host) -> SymbolicString {
        self.collect_text(stream, MAX_TEXT_BYTES, &mut |path, _| host.read_text(path.as_ref()).ok()).0
    }

    /// Returns all text that may be printed to `stream`. It ends in a placeholder if a part is conditional, or if
    /// it is truncated: after `max_bytes` in total, or after `MAX_TEXT_BYTES` that are not from files.
    ///
    /// `read_file` receives a path and the remainder of `max_bytes`, and returns `None` for unknown content.
    pub fn get_text_up_to(
        &self,
        stream: StreamId,
        max_bytes: usize,
        read_file: &mut dyn FnMut(&str, usize) -> Option<String>,
    ) -> SymbolicString {
        let (value, visited) = self.collect_text(stream, max_bytes, read_file);
        if value.text.trim().chars().ne([Placeholder::AnyText.sentinel()]) {
            visited.iter().for_each(|stream| stream.is_expanded.set(true));
        }
        value
    }

    /// Returns the text of `stream`, and the streams that it is made of.
    fn collect_text(
        &self,
        stream: StreamId,
        max_bytes: usize,
        read_file: &mut dyn FnMut(&str, usize) -> Option<String>,
    ) -> (SymbolicString, Vec<&Stream>) {
        let mut visited = Vec::new();
        let mut value = SymbolicString { stream: Some(stream), ..SymbolicString::default() };
        let (root, mut is_uncertain, mut file_bytes) = (Chunk::Stream(stream), false, 0);
        let mut pending = vec![&root];
        while self.try_visit() {
            let is_within_limits = value.text.len() <= max_bytes.min(MAX_TEXT_BYTES + file_bytes);
            match pending.pop().filter(|_| is_within_limits) {
                None => break,
                Some(Chunk::Text(text)) => value.append(text),
                Some(Chunk::Unknown) => value.text.push(Placeholder::AnyText.sentinel()),
                Some(Chunk::File(path)) => match read_file(path, max_bytes - value.text.len()) {
                    Some(text) => {
                        file_bytes += text.len();
                        let content = SymbolicString::from_external(text);
                        if value.text.is_empty() {
                            value = SymbolicString { stream: value.stream, ..content };
                        } else {
                            value.append(&content);
                        }
                    }
                    None => value.text.push(Placeholder::AnyText.sentinel()),
                },
                Some(Chunk::Stream(source)) => {
                    let source = self.get(*source);
                    visited.extend(source);
                    is_uncertain |= source.is_some_and(|source| source.is_uncertain);
                    pending.extend(source.iter().flat_map(|source| source.chunks.iter().rev()));
                }
            }
        }
        if is_uncertain || !pending.is_empty() {
            value.text.extend(['\n', Placeholder::AnyText.sentinel()]);
        }
        (value, visited)
    }

    /// Whether the analysis has relied on text that may not be printed at run time.
    pub fn has_expanded_assumed_text(&self) -> bool {
        self.streams.iter().any(|stream| stream.assumes_success && stream.is_expanded.get())
    }

    fn try_visit(&self) -> bool {
        self.remaining_visits.set(self.remaining_visits.get().saturating_sub(1));
        !self.is_exhausted()
    }

    /// Whether a traversal was cut short by `limits::MAX_STREAM_VISITS`.
    pub fn is_exhausted(&self) -> bool {
        self.remaining_visits.get() == 0
    }

    pub fn is_uncertain(&self, stream: StreamId) -> bool {
        self.iter_upstream(stream).any(|stream| stream.is_uncertain)
    }

    /// Yields `stream` and the streams that flow into it, breadth first.
    pub fn iter_upstream(&self, stream: StreamId) -> impl Iterator<Item = &Stream> {
        let (mut pending, mut seen) = (VecDeque::from([stream]), BTreeSet::new());
        std::iter::from_fn(move || {
            let stream = self.get(pending.pop_front()?)?;
            let sources = stream.sources.iter().take_while(|_| self.try_visit());
            pending.extend(sources.filter(|source| seen.insert(source.0)));
            Some(stream)
        })
    }

    /// Returns the path of the file on disk that is the whole content of `stream`, if there is one.
    pub fn find_sole_file(&self, mut stream: StreamId) -> Option<&str> {
        for _ in 0..self.streams.len() {
            match self.get(stream)?.chunks.as_slice() {
                [Chunk::File(path)] => return Some(path),
                [Chunk::Stream(source)] => stream = *source,
                _ => break,
            }
        }
        None
    }

    /// Returns the paths of the files that flow into `stream`, even through filters.
    pub fn get_source_files(&self, stream: StreamId) -> Vec<String> {
        let first_chunks = self.iter_upstream(stream).filter_map(|stream| stream.chunks.first());
        first_chunks
            .filter_map(|chunk| if let Chunk::File(path) = chunk { Some(path.clone()) } else { None })
            .collect()
    }

    /// Propagates the sinks of each stream to all the streams that flow into it.
    pub fn propagate_sinks(&mut self) {
        let mut pending: Vec<usize> = (0..self.streams.len()).collect();
        while let Some(stream) = pending.pop().and_then(|index| self.streams.get(index)) {
            let sinks = stream.sinks;
            for StreamId(index) in stream.sources.clone() {
                if let Some(source) =
                    self.streams.get_mut(index).filter(|source| source.sinks.union(sinks) != source.sinks)
                {
                    source.sinks = source.sinks.union(sinks);
                    pending.push(index);
                }
            }
        }
    }

    pub fn get_sinks(&self, stream: StreamId) -> Sinks {
        self.get(stream)
            .map(|stream| Sinks { expanded: stream.is_expanded.get(), ..stream.sinks })
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_file_names(dataflow: &Dataflow, stream: StreamId) -> SymbolicString {
        dataflow.get_text_up_to(stream, MAX_TEXT_BYTES, &mut |path, _| Some(format!("<{path}>")))
    }

    #[test]
    fn text_follows_nested_streams_in_order() {
        let mut dataflow = Dataflow::default();
        let (file, pipe) = (dataflow.open_with(Chunk::File("/a".into())), dataflow.open());
        dataflow.print_line(pipe, "first".into());
        dataflow.print(pipe, Chunk::Stream(file));
        assert_eq!(get_file_names(&dataflow, pipe).as_literal(), Some("first\n</a>"));
        assert_eq!(dataflow.get_source_files(pipe), ["/a"]);
    }

    #[test]
    fn output_in_a_branch_is_uncertain_only_in_outer_streams() {
        let mut dataflow = Dataflow::default();
        let outer = dataflow.open();
        let outer_branch_start = dataflow.enter_branch();
        let inner = dataflow.open_with(Chunk::Text("a".into()));
        dataflow.print(outer, Chunk::Stream(inner));
        dataflow.leave_branch(outer_branch_start);
        assert_eq!(get_file_names(&dataflow, inner).as_literal(), Some("a"));
        assert!(get_file_names(&dataflow, outer).could_hold_syntax());
    }

    #[test]
    fn max_bytes_raises_the_limit_only_for_files() {
        let large_text = "a".repeat(MAX_TEXT_BYTES + 1);
        let is_complete = |first_chunk: Chunk, max_bytes: usize| {
            let mut dataflow = Dataflow::default();
            let stream = dataflow.open_with(first_chunk);
            ["b", "c"].into_iter().for_each(|line| dataflow.print_line(stream, line.into()));
            let value = dataflow.get_text_up_to(stream, max_bytes, &mut |_, _| Some(large_text.clone()));
            value.text.ends_with("b\nc\n")
        };
        assert!(is_complete(Chunk::File("/a".into()), 2 * MAX_TEXT_BYTES));
        assert!(!is_complete(Chunk::File("/a".into()), MAX_TEXT_BYTES));
        assert!(!is_complete(Chunk::Text(large_text.as_str().into()), 2 * MAX_TEXT_BYTES));
    }

    #[test]
    fn sinks_propagate_upstream_through_cycles() {
        let mut dataflow = Dataflow::default();
        let [source, pipe, unconnected] = [(); 3].map(|()| dataflow.open());
        dataflow.connect(source, pipe);
        dataflow.connect(pipe, source);
        dataflow.connect(pipe, Dataflow::PRINTED);
        dataflow.propagate_sinks();
        assert!(dataflow.get_sinks(source).printed && !dataflow.get_sinks(unconnected).printed);
    }
}
