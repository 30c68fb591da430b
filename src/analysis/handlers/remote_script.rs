//! Clients that encode a remote script in their arguments: SSM documents, Azure's Run Command and `heroku run`.

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::frame::Frame;
use crate::catalog::Role;
use crate::model::action::{Effect, UnknownReason};
use crate::model::value::SymbolicString;
use crate::syntax::formats::aws_parameters::{self, Parameters};

/// The names that SSM substitutes in `{{ name }}` before the shell sees the script.
const SSM_TEMPLATE_PREFIXES: [&str; 4] = ["ssm", "command", "workingDirectory", "executionTimeout"];

impl<'a> Interpreter<'a> {
    /// Evaluates the `--parameters` of a document that runs shell text: `commands` or `command`.
    pub(in crate::analysis) fn eval_ssm_document(&mut self, call: &ProgramCall<'_, 'a>) {
        self.emit_entry_effect(call);
        let argument = call.command.get_flag_values("--parameters").next_back().cloned().unwrap_or_default();
        let text = self.read_file_argument(call, &argument, "file://");
        let parameters = aws_parameters::parse(&text.text).unwrap_or_default();
        let get_lines = |name: &str| {
            let lines = parameters.get(name).filter(|lines| !lines.is_empty())?;
            Some(text.with_text(lines.join("\n")))
        };
        let (script, command_line) = (get_lines("commands"), get_lines("command"));
        if text.could_hold_syntax()
            || has_ssm_template(&parameters)
            || script.as_ref().or(command_line.as_ref()).is_none()
        {
            self.emit(call.target_frame, Effect::Unknown(UnknownReason::Code));
        }
        self.eval_on_target(call, |interpreter, frame| {
            if let Some(directory) = get_lines("workingDirectory") {
                interpreter.shell.scope.set_cwd(directory);
            }
            if let Some(script) = script {
                interpreter.eval_uploaded_script(frame, &script);
            }
            if let Some(command_line) = command_line {
                interpreter.eval_command_line(frame, &command_line);
            }
        });
    }

    /// Evaluates the `script` values as the lines of one script. az replaces `@path` with the file's text.
    pub(in crate::analysis) fn eval_azure_script(&mut self, call: &ProgramCall<'_, 'a>) {
        self.emit_entry_effect(call);
        let lines =
            call.command.get_values(Role::Script).map(|line| self.read_file_argument(call, line, "@"));
        let script = SymbolicString::join(&Vec::from_iter(lines), "\n");
        self.eval_on_target(call, |interpreter, frame| interpreter.eval_uploaded_script(frame, &script));
    }

    /// Evaluates the script that the Heroku CLI builds. One argument is the script itself. Of several, it quotes only
    /// those that contain a space or a double quote.
    pub(in crate::analysis) fn eval_heroku_run(&mut self, call: &ProgramCall<'_, 'a>) {
        self.emit_entry_effect(call);
        let operands = &call.command.operands;
        let quote_word = |word: &SymbolicString| {
            if operands.len() > 1 && word.text.contains([' ', '"']) {
                word.with_text(format!("\"{}\"", word.text.replace('"', "\\\"")))
            } else {
                word.clone()
            }
        };
        let script = self.dataflow.join_words(&Vec::from_iter(operands.iter().map(quote_word)));
        self.eval_on_target(call, |interpreter, frame| interpreter.eval_in_new_shell(frame, &script));
    }

    /// Returns the text of the file that `argument` names after `prefix`, or `argument` itself without that prefix.
    fn read_file_argument(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        argument: &SymbolicString,
        prefix: &str,
    ) -> SymbolicString {
        let Some(path) = argument.text.strip_prefix(prefix) else { return argument.clone() };
        let path = argument.with_text(self.shell.expand_tilde(path).text);
        let stream = self.read_file(call.client_frame, &path, false);
        // A file can change after it is checked, so its commands are never a proven read.
        self.emit(call.client_frame, Effect::Unknown(UnknownReason::Code));
        self.read_code(call.client_frame, stream)
    }

    /// Evaluates `script` as an agent runs a file that it has saved: with its shebang's interpreter, or else `sh`.
    fn eval_uploaded_script(&mut self, frame: &Frame, script: &SymbolicString) {
        let shebang = script.text.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let interpreter_words = shebang.unwrap_or("sh").split_ascii_whitespace().chain(["-c"]);
        let argv = Vec::from_iter(interpreter_words.map(SymbolicString::from).chain([script.clone()]));
        self.eval_wrapped_command(&Frame { stdin: None, ..frame.clone() }, &argv);
    }
}

fn has_ssm_template(parameters: &Parameters) -> bool {
    let mut templates = parameters.values().flatten().flat_map(|value| value.split("{{").skip(1));
    templates.any(|template| {
        let name =
            template.trim_start_matches(|character: char| character == '{' || character.is_whitespace());
        SSM_TEMPLATE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    })
}
