//! The text that PowerShell or cmd runs.

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::frame::Frame;
use crate::catalog::Role;
use crate::model::action::{Effect, UnknownReason};
use crate::model::paths::get_file_name;
use crate::model::value::{Placeholder, SymbolicString};
use crate::syntax::windows::{self, CodeFlag, WindowsShell};

impl<'a> Interpreter<'a> {
    /// Evaluates the arguments of `pwsh`, `powershell` or `cmd`: a command, a script file or standard input.
    #[inline(never)]
    pub(in crate::analysis) fn eval_windows_program(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        shell: WindowsShell,
    ) {
        let frame = call.client_frame;
        let arguments = frame.command.argv.get(1..).unwrap_or_default();
        let is_script = |word: &SymbolicString| word.text.to_ascii_lowercase().ends_with(".ps1");
        // The words after a script file are its own arguments.
        let mut options = arguments.iter().take_while(|word| !is_script(word)).enumerate();
        let flag = options.find_map(|(index, word)| {
            Some((windows::parse_code_flag(shell, &word.text)?, arguments.get(index + 1..)?))
        });
        let code = match flag {
            Some((_, [operand])) if operand.text == "-" => self.read_windows_stdin(frame),
            Some((CodeFlag::Command, words)) => self.dataflow.join_words(words),
            Some((CodeFlag::EncodedCommand, [encoded, ..])) => self.decode_powershell_command(frame, encoded),
            _ => match (arguments.iter().find(|word| is_script(word)), arguments.last()) {
                (Some(path), _) => {
                    let stream = self.read_file(frame, path, false);
                    self.read_code(frame, stream)
                }
                (None, Some(word)) if !word.text.starts_with('-') => word.clone(),
                _ => self.read_windows_stdin(frame),
            },
        };
        self.mark_executed(&code);
        self.eval_windows_text(frame, shell, &code);
    }

    fn read_windows_stdin(&mut self, frame: &Frame) -> SymbolicString {
        frame.stdin.map(|stdin| self.read_code(frame, stdin)).unwrap_or_default()
    }

    /// Returns the code in `encoded`. If that is the output of `iconv -t UTF-16LE | base64`, returns iconv's input.
    fn decode_powershell_command(&mut self, frame: &Frame, encoded: &SymbolicString) -> SymbolicString {
        if let Some(code) = windows::decode_command(&encoded.text) {
            return encoded.with_text(code);
        }
        let upstream = encoded.stream.into_iter().flat_map(|stream| self.dataflow.iter_upstream(stream));
        let converter = upstream.filter_map(|stream| stream.producer.clone()).find(|producer| {
            producer.argv.first().is_some_and(|program| get_file_name(&program.text) == "iconv")
        });
        let path = converter
            .as_ref()
            .and_then(|converter| self.parse_invocation(converter)?.get_values(Role::File).next().cloned());
        let input = match path {
            Some(path) => Some(self.read_file(frame, &path, false)),
            None => converter.and_then(|converter| self.find_action_context(&converter)?.get_stdin()),
        };
        input.map_or_else(|| Placeholder::AnyText.into(), |input| self.read_code(frame, input))
    }

    /// The translation is approximate, so the text is never a proven read.
    pub(in crate::analysis) fn eval_windows_text(
        &mut self,
        frame: &Frame,
        shell: WindowsShell,
        code: &SymbolicString,
    ) {
        let translation = windows::translate(shell, &code.text);
        self.emit(frame, Effect::Unknown(UnknownReason::Code));
        self.eval_in_new_shell(frame, &SymbolicString { stream: None, ..code.with_text(&translation.bash) });
        if !translation.untranslated.is_empty() {
            self.emit_unparsed(frame, &translation.untranslated);
        }
    }
}
