//! `read`, `mapfile` and `getopts`, which fill variables from input.

use std::rc::Rc;

use super::options::BuiltinOptions;
use super::state::Flow;
use crate::analysis::Interpreter;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::analysis::scope::Elements;
use crate::model::action::{Effect, UnknownReason};
use crate::model::value::{Placeholder, StreamId, SymbolicString};
use crate::syntax::bash::{CommandKind, StatementList, Word};
use crate::util::limits::MAX_LOOP_ITEMS;
use crate::util::text::is_variable_name;

/// A loop is evaluated on this many lines of its input at a time, which one variable can hold as alternatives.
const LINES_PER_CHUNK: usize = 4;

impl<'a> Interpreter<'a> {
    /// If `read` fills one variable from known input, its alternatives are the lines, and the empty string at the
    /// end of the input. In every other case the variables become unknown.
    #[inline(never)]
    pub(super) fn eval_read(
        &mut self,
        frame: &Frame,
        builtin: &str,
        arguments: &[SymbolicString],
    ) -> Flow<'a> {
        self.dataflow.mark_sinks(frame.stdin, |sinks| sinks.consumed = true);
        if let Some(stdin) = frame.stdin.filter(|_| builtin != "getopts") {
            self.dataflow.update(stdin, |stream| stream.is_partly_read = true);
        }
        let names = self.parse_assigned_names(frame, builtin, arguments);
        let has_only_raw_flag =
            arguments.iter().all(|word| word.text == "-r" || is_variable_name(&word.text));
        if let ("read", [name], true) = (builtin, names.as_slice(), has_only_raw_flag)
            && let Some(mut lines) = self.get_known_lines(frame)
        {
            let unterminated_line = lines.pop().unwrap_or_default();
            let mut failed = self.shell.scope.clone();
            failed.set_elements(*name, Rc::new([SymbolicString::default()]));
            self.assign(frame, name, vec![unterminated_line.clone()]);
            failed.merge(&self.shell.scope);
            self.assign(frame, name, if lines.is_empty() { vec![unterminated_line] } else { lines });
            return Flow { succeeded: Some(self.shell.scope.clone()), failed: Some(failed) };
        }
        let fills_array = builtin != "read"
            || arguments.iter().any(|word| word.text.starts_with('-') && word.text.contains('a'));
        let unknown =
            SymbolicString { stream: frame.stdin, may_split: fills_array, ..Placeholder::AnyText.into() };
        names.iter().for_each(|name| self.assign(frame, name, vec![Rc::new([unknown.clone()])]));
        if let ([first, _, ..], "read", true) = (names.as_slice(), builtin, has_only_raw_flag) {
            let stream = self.trace_first_field(frame, self.shell.get_ifs());
            self.shell.scope.set(*first, SymbolicString { stream, ..unknown });
        }
        self.shell.exit_with_status(None)
    }

    /// Splits the known input of a `while read` loop into short streams, so that every line is evaluated.
    pub(super) fn split_loop_input(
        &mut self,
        frame: &Frame,
        condition: &StatementList,
    ) -> Option<Vec<StreamId>> {
        let CommandKind::Simple { words, .. } = &condition.first()?.first.commands.first()?.kind else {
            return None;
        };
        let stdin = frame.stdin.filter(|_| words.first().and_then(Word::as_bare_text) == Some("read"))?;
        let input = self.dataflow.get_text(stdin, self.host);
        let lines = Vec::from_iter(input.as_literal()?.split_inclusive('\n'));
        if lines.len() <= LINES_PER_CHUNK || lines.len() > MAX_LOOP_ITEMS {
            return None;
        }
        self.budget.add_for_loop(lines.len());
        let chunks = lines.chunks(LINES_PER_CHUNK).map(|chunk| Chunk::Text(input.with_text(chunk.concat())));
        Some(chunks.map(|chunk| self.dataflow.open_with(chunk)).collect())
    }

    /// Returns the names of the variables that `builtin` assigns.
    fn parse_assigned_names<'w>(
        &mut self,
        frame: &Frame,
        builtin: &str,
        arguments: &'w [SymbolicString],
    ) -> Vec<&'w str> {
        let mut names = Vec::new();
        for argument in arguments {
            self.eval_subscripts(frame, argument);
            match argument.as_literal() {
                Some(name) if is_variable_name(name) => names.push(name),
                Some(flag) if builtin == "read" || !(flag.starts_with('-') && flag.contains('C')) => {}
                _ => self.emit(frame, Effect::Unknown(UnknownReason::Argument(argument.to_string()))),
            }
        }
        // The array's name can be attached to its option.
        let array = BuiltinOptions::parse("ersa:d:i:n:N:p:t:u:", arguments)
            .get_value('a')
            .filter(|_| builtin == "read");
        names.extend(array.filter(|name| !names.contains(name)));
        names.extend(match builtin {
            "getopts" => Some("OPTARG"),
            "read" => names.is_empty().then_some("REPLY"),
            _ => names.is_empty().then_some("MAPFILE"),
        });
        names
    }

    /// Returns the lines of standard input, followed by the text after the last newline. Returns `None` if the
    /// input is unknown, or if escapes or `IFS` could change it.
    fn get_known_lines(&self, frame: &Frame) -> Option<Vec<Elements>> {
        let (input, separators) = (self.dataflow.get_text(frame.stdin?, self.host), self.shell.get_ifs());
        let is_altered = |c: char| c == '\\' || (separators.contains(c) && !c.is_ascii_whitespace());
        let lines = input.text.split('\n');
        let trim_line =
            |line: &str| Rc::from([input.with_text(line.trim_matches(|c| separators.contains(c)))]);
        (!input.could_hold_syntax() && !input.text.contains(is_altered))
            .then(|| lines.map(trim_line).collect())
    }
}
