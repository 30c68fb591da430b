//! The jobs that `crontab` installs.

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::frame::Frame;
use crate::model::value::Placeholder;
use crate::syntax::formats::crontab::{CrontabLine, parse_line};

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(in crate::analysis) fn eval_crontab(&mut self, call: &ProgramCall<'_, 'a>) {
        self.eval_by_roles(call);
        let stream = match call.command.operands.first().filter(|path| path.text != "-") {
            // On a guarded machine, the installation itself asks.
            _ if call.client_frame.location.is_guarded() => None,
            Some(path) => Some(self.read_file(call.client_frame, path, false)),
            None => call.client_frame.stdin,
        };
        let Some(table) = stream.map(|stream| self.read_code(call.client_frame, stream)) else { return };
        let frame = &Frame { stdin: None, ..call.client_frame.clone() };
        self.with_child_scope(self.shell.scope.clone(), |interpreter| {
            let home = interpreter.shell.scope.get("HOME");
            interpreter.shell.scope.set_cwd(home);
            // A new job often follows the unknown output of `crontab -l`.
            let lines =
                table.text.lines().map(|line| line.trim_start_matches(Placeholder::AnyText.sentinel()));
            for line in lines.filter_map(parse_line) {
                match line {
                    CrontabLine::Variable { name, value } => {
                        interpreter.export_word(frame, &table.with_text(format!("{name}={value}")));
                    }
                    CrontabLine::Job(text) => interpreter.eval_in_new_shell(frame, &table.with_text(text)),
                }
            }
        });
    }
}
