//! `xargs` and `parallel`, which build commands from their input.

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::frame::Frame;
use crate::catalog::{Handler, Role};
use crate::model::value::{Placeholder, SymbolicString, could_hold_syntax};

/// The items on one line of the input.
type InputLine = Vec<SymbolicString>;

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(in crate::analysis) fn eval_xargs(&mut self, call: &ProgramCall<'_, 'a>) {
        self.emit_entry_effect(call);
        let (command, frame) = (call.command, &Frame { stdin: None, ..call.client_frame.clone() });
        let command_words: Vec<SymbolicString> = command.get_values(Role::Command).cloned().collect();
        let mut parts = command_words.split(|word| word.text == ":::");
        let is_parallel = call.has_handler(Handler::Parallel);
        let mut words = parts.next().unwrap_or_default().to_vec();
        // With no command, parallel runs each item.
        words.extend((words.is_empty() && !is_parallel).then(|| "echo".into()));
        let marker_flag = command.get_flag_values("-I").chain(command.get_flag_values("-i")).next_back();
        let marker = marker_flag
            .map(|marker| if marker.text.is_empty() { "{}" } else { &marker.text })
            .or(is_parallel.then_some("{}"));
        let mut lines: Vec<InputLine> = parts.flatten().map(|item| vec![item.clone()]).collect();
        if lines.is_empty() {
            lines = self.read_input_lines(call, marker.is_some());
        }
        let commands: Vec<Vec<SymbolicString>> = match marker {
            Some(marker) if words.iter().any(|word| word.text.contains(marker)) => {
                lines.iter().flatten().map(|item| substitute_item(&words, marker, item)).collect()
            }
            _ => {
                split_batches(call, &lines).into_iter().map(|batch| [words.clone(), batch].concat()).collect()
            }
        };
        for words in commands {
            if is_parallel {
                let script = self.dataflow.join_words(&words);
                self.eval_in_new_shell(frame, &script);
            } else {
                self.eval_wrapped_command(frame, &words);
            }
        }
    }

    fn read_input_lines(&mut self, call: &ProgramCall<'_, 'a>, is_item_per_line: bool) -> Vec<InputLine> {
        let file = call
            .command
            .get_values(Role::File)
            .next_back()
            .map(|path| self.read_file(call.client_frame, path, false));
        let stream = file.or(call.client_frame.stdin);
        // Without arguments, xargs passes its input to `echo`, whose output the dataflow follows.
        if call.client_frame.command.argv.len() > 1 {
            self.dataflow.mark_sinks(stream, |sinks| sinks.consumed = true);
        }
        let input = stream.map(|stream| self.dataflow.get_text(stream, self.host)).unwrap_or_default();
        let delimiter = call
            .command
            .get_flag_values("-d")
            .next_back()
            .map(|delimiter| delimiter.text.replace("\\n", "\n"));
        let to_single_item = |text: &str| vec![text.trim().to_owned()];
        let mut lines: Vec<Vec<String>> = match delimiter {
            Some(delimiter) if delimiter.len() == 1 => {
                input.text.split(&delimiter).map(to_single_item).collect()
            }
            Some(_) => Vec::new(),
            None if is_item_per_line || input.is_glob || call.command.has_flag("-0") => {
                input.text.lines().map(to_single_item).collect()
            }
            // A line that ends in a blank continues on the next line.
            None => input.text.replace('\t', " ").replace(" \n", " ").lines().map(split_line).collect(),
        };
        lines.retain(|items| items.iter().any(|text| !text.is_empty()));
        // With `-I`, xargs interprets quotes and backslashes in a line, which is not modelled.
        if lines.is_empty() || (is_item_per_line && input.text.contains(['\'', '"', '\\'])) {
            lines.push(vec![Placeholder::AnyText.sentinel().into()]);
        }
        let item = |text: String| SymbolicString {
            may_split: !is_item_per_line && could_hold_syntax(&text),
            provenance: input.provenance.after_expansion(&text, || "{}".to_owned()),
            ..input.with_text(text)
        };
        lines.into_iter().map(|items| items.into_iter().map(item).collect()).collect()
    }
}

/// Groups the items of `lines` into the argument list of each command.
fn split_batches(call: &ProgramCall<'_, '_>, lines: &[InputLine]) -> Vec<Vec<SymbolicString>> {
    let get_last_value =
        |flag| call.command.get_flag_values(flag).next_back().map(|count| count.text.as_str());
    let parse_count =
        |count: &str| count.parse().ok().or(count.is_empty().then_some(1)).filter(|count| *count > 0);
    let batches = match (get_last_value("-n"), get_last_value("-L").or(get_last_value("-l"))) {
        _ if call.has_handler(Handler::Parallel) => Some(lines.to_vec()),
        (None, None) => Some(vec![lines.concat()]),
        (Some(count), None) => {
            parse_count(count).map(|count| lines.concat().chunks(count).map(<[_]>::to_vec).collect())
        }
        (None, Some(count)) => {
            parse_count(count).map(|count| lines.chunks(count).map(<[_]>::concat).collect())
        }
        (Some(_), Some(_)) => None,
    };
    // If the batch size is unknown until run time, any item may be the first of a batch.
    batches.unwrap_or_else(|| vec![lines.concat(), vec![SymbolicString::any_words()]])
}

/// Splits `line` into items. xargs has the shell's quoting, but no comments.
fn split_line(line: &str) -> Vec<String> {
    shlex::split(&line.replace('#', "\\#")).unwrap_or_else(|| vec![Placeholder::AnyText.sentinel().into()])
}

/// Returns `words` with each `marker` replaced by `item`.
pub fn substitute_item(words: &[SymbolicString], marker: &str, item: &SymbolicString) -> Vec<SymbolicString> {
    words.iter().map(|word| substitute_in_word(word, marker, item)).collect()
}

fn substitute_in_word(word: &SymbolicString, marker: &str, item: &SymbolicString) -> SymbolicString {
    if !word.text.contains(marker) {
        return word.clone();
    }
    let mut substituted = item.with_text(word.text.replace(marker, &item.text));
    substituted.provenance.merge(&word.provenance);
    SymbolicString { stream: item.stream.filter(|_| word.text == marker || !item.is_glob), ..substituted }
}
