//! Redirects: the files that they read and write, and the streams that they give to a command.

use super::sockets::{Socket, parse_socket_address};
use super::state::Flow;
use crate::analysis::Interpreter;
use crate::analysis::dataflow::{Chunk, Dataflow};
use crate::analysis::frame::Frame;
use crate::model::action::WriteMode;
use crate::model::value::{Placeholder, StreamId, SymbolicString};
use crate::syntax::bash::{Descriptor, Redirect, RedirectKind, Word};

/// The streams that a redirect assigns to its descriptor.
struct RedirectStreams {
    input: Option<StreamId>,
    output: Option<StreamId>,
}

/// The destinations whose content is known once the command has been evaluated.
#[derive(Default)]
struct RedirectOutputs {
    /// The action index and the stream of each written file.
    files: Vec<(usize, StreamId)>,
    sockets: Vec<Socket>,
}

impl<'a> Interpreter<'a> {
    /// Calls `eval` with `redirects` applied to `frame`. Their words are expanded in `outer_frame`.
    pub(super) fn with_redirects(
        &mut self,
        outer_frame: &Frame,
        frame: &Frame,
        redirects: &[Redirect],
        eval: impl FnOnce(&mut Self, &Frame) -> Flow<'a>,
    ) -> Flow<'a> {
        if redirects.is_empty() {
            return eval(self, frame);
        }
        let outer_stdout = frame.stdout;
        let (mut frame, mut outputs) = (frame.clone(), RedirectOutputs::default());
        for Redirect { descriptor, kind } in redirects {
            let streams = self.open_redirect(outer_frame, &frame, kind, &mut outputs);
            self.attach_streams(&mut frame, descriptor, streams);
        }
        // A command is skipped when its redirect fails.
        let may_fail = |redirect: &Redirect| match &redirect.kind {
            RedirectKind::Read(word)
            | RedirectKind::Write(word)
            | RedirectKind::Append(word)
            | RedirectKind::ReadWrite(word) => word.as_bare_text() != Some("/dev/null"),
            RedirectKind::Duplicate(word) => !matches!(word.as_bare_text(), Some("1" | "2" | "-")),
            _ => false,
        };
        let skipped_scope =
            (!frame.skips_dead_code && redirects.iter().any(may_fail)).then(|| self.shell.scope.clone());
        // The output of `cat < file` is already unknown if the file cannot be read.
        let only_copies_input = matches!(redirects, [Redirect { kind: RedirectKind::Read(_), .. }])
            && matches!(&frame.command.argv[..], [program] if program.text == "cat");
        if skipped_scope.is_some() && !only_copies_input {
            self.dataflow.update(outer_stdout, |stream| stream.assumes_success = true);
        }
        let flow = eval(self, &frame);
        for (index, stream) in outputs.files {
            self.record_written_content(index, stream);
        }
        outputs.sockets.iter().for_each(|socket| self.emit_socket_effect(&frame, socket));
        flow.merge(Flow { succeeded: None, failed: skipped_scope })
    }

    /// Adds to `outputs` the file or the socket that `kind` writes, if any.
    fn open_redirect(
        &mut self,
        outer_frame: &Frame,
        frame: &Frame,
        kind: &RedirectKind,
        outputs: &mut RedirectOutputs,
    ) -> RedirectStreams {
        let from_input = |stream| RedirectStreams { input: Some(stream), output: None };
        let (word, write_mode) = match kind {
            RedirectKind::Read(word) => {
                let path = self.expand_path(outer_frame, word);
                return from_input(self.read_file(frame, &path, false));
            }
            RedirectKind::HereString(word) => {
                return from_input(self.open_here_text(outer_frame, Some(word), "\n"));
            }
            RedirectKind::HereDocument(body) => {
                return from_input(self.open_here_text(outer_frame, body.get(), ""));
            }
            RedirectKind::Write(word) | RedirectKind::Duplicate(word) => (word, WriteMode::Replace(None)),
            RedirectKind::Append(word) => (word, WriteMode::Append(None)),
            RedirectKind::ReadWrite(word) => (word, WriteMode::Edit(None)),
        };
        let path = self.expand_path(outer_frame, word);
        let descriptor = path.text.trim_end_matches('-');
        if matches!(kind, RedirectKind::Duplicate(_)) && descriptor.bytes().all(|byte| byte.is_ascii_digit())
        {
            return duplicate_descriptor(&mut self.dataflow, frame, descriptor);
        }
        if let Some(address) = parse_socket_address(&path.text) {
            let stream = self.dataflow.open();
            self.dataflow.mark_sinks(Some(stream), |sinks| sinks.uploaded = true);
            outputs.sockets.push(Socket { address: address.to_owned(), stream });
            return RedirectStreams {
                input: Some(self.dataflow.open_with(Chunk::Unknown)),
                output: Some(stream),
            };
        }
        let index = self.actions.len();
        let stream = self.write_file(frame, &path, write_mode);
        if self.actions.len() > index {
            outputs.files.push((index, stream));
        }
        self.actions.iter_mut().skip(index).for_each(|action| action.is_by_redirect = true);
        RedirectStreams { input: Some(self.dataflow.open_with(Chunk::Unknown)), output: Some(stream) }
    }

    fn attach_streams(
        &mut self,
        frame: &mut Frame,
        descriptor: &Descriptor,
        RedirectStreams { input, output }: RedirectStreams,
    ) {
        if let Descriptor::Number(2) | Descriptor::OutputAndError = descriptor {
            frame.stderr = output.unwrap_or(frame.stderr);
        }
        if let Descriptor::Variable(name) = descriptor {
            self.assign(frame, name, vec![[Placeholder::Word.into()].into()]);
        }
        match (descriptor, input, output) {
            (Descriptor::Number(0), ..) => frame.stdin = input,
            (Descriptor::Number(1) | Descriptor::OutputAndError, ..) => {
                frame.stdout = output.unwrap_or(frame.stdout)
            }
            // Reads from other descriptors are not tracked, so the input is assumed to be printed.
            (_, Some(input), None) => self.dataflow.connect(input, Dataflow::PRINTED),
            _ => {}
        }
    }

    fn expand_path(&mut self, frame: &Frame, word: &Word) -> SymbolicString {
        self.expand_words(frame, std::slice::from_ref(word)).into_iter().next().unwrap_or_default()
    }

    fn open_here_text(&mut self, frame: &Frame, word: Option<&Word>, terminator: &str) -> StreamId {
        let mut text = word.map(|word| self.expand_word(frame, word)).unwrap_or_default();
        text.text.push_str(terminator);
        let stream = self.dataflow.open();
        self.trace_text(frame, stream, &text);
        self.dataflow.print(stream, Chunk::Text(text));
        stream
    }
}

fn duplicate_descriptor(dataflow: &mut Dataflow, frame: &Frame, descriptor: &str) -> RedirectStreams {
    let output = match descriptor {
        "1" => frame.stdout,
        "2" => frame.stderr,
        _ => Dataflow::PRINTED,
    };
    let stdin = frame.stdin.filter(|_| matches!(descriptor, "0" | ""));
    let input = stdin.unwrap_or_else(|| dataflow.open_with(Chunk::Unknown));
    RedirectStreams { input: Some(input), output: Some(output) }
}
