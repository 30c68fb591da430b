//! Evaluates an inline Python or JavaScript program that is proven to only filter.

use super::interpreter_arguments::{
    InterpreterArguments, ProgramSource, parse_node_arguments, parse_python_arguments,
};
use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::credentials::OutputFilter;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::catalog::{Access, Language, Role};
use crate::model::action::{Effect, Invocation, UnknownReason};
use crate::model::value::SymbolicString;
use crate::syntax::scripts::filter::{Dialect, Filter, prove_filter};
use crate::util::limits::MAX_TEXT_BYTES;
use crate::util::lists::{javascript_filter, python_filter};

/// A longer word that starts with one dash is taken for an option with its value, not for a group of switches.
const MAX_SWITCH_GROUP_BYTES: usize = 6;

impl<'a> Interpreter<'a> {
    /// Returns whether `call` runs a proven filter, in which case it has been evaluated completely.
    pub(in crate::analysis) fn eval_filter_program(&mut self, call: &ProgramCall<'_, 'a>) -> bool {
        if runs_json_tool(call) && !self.check_python_imports(call.client_frame, false) {
            self.emit(call.client_frame, Effect::Unknown(UnknownReason::Code));
        }
        let Some(dialect) = get_dialect(call) else { return false };
        let arguments = call.client_frame.command.argv.get(1..).unwrap_or_default();
        let parsed = match dialect {
            Dialect::Node => parse_node_arguments(arguments),
            _ => parse_python_arguments(arguments),
        };
        parsed.and_then(|arguments| self.eval_interpreter(call, dialect, &arguments)).is_some()
    }

    #[inline(never)]
    fn eval_interpreter(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        dialect: Dialect,
        arguments: &InterpreterArguments,
    ) -> Option<()> {
        let frame = call.client_frame;
        let program = match &arguments.source {
            ProgramSource::Argument(program) => program.clone(),
            ProgramSource::Stdin => {
                let stdin = frame.stdin.filter(|_| !may_have_terminal(&frame.command))?;
                self.dataflow.get(stdin).filter(|stream| !stream.is_partly_read)?;
                self.dataflow.get_text_up_to(stdin, MAX_TEXT_BYTES, &mut |_, _| None)
            }
        };
        let is_from_file =
            program.stream.is_some_and(|stream| !self.dataflow.get_source_files(stream).is_empty());
        // The config can replace the interpreter's entry.
        let is_described =
            call.command.entry.access != Some(Access::Unknown) || call.command.get_rule().is_some();
        if is_from_file || is_described || !self.consume_steps(frame, program.text.len() / 8) {
            return None;
        }
        let filter = prove_filter(dialect, &program, &arguments.argv, &mut self.trees)?;
        let loads_no_other_code = match dialect {
            Dialect::Node => self.has_harmless_node_options(),
            _ => self.decodes_as_utf8(&program) && self.check_python_imports(frame, arguments.has_safe_path),
        };
        loads_no_other_code.then(|| {
            self.mark_executed(&program);
            let stdin = frame.stdin.filter(|_| arguments.source != ProgramSource::Stdin);
            self.emit_filter(&Frame { stdin, ..frame.clone() }, &filter, &program.text);
            if !filter.files.is_empty() {
                self.check_secret_name(call, &program);
            }
        })
    }

    /// Reports the reads of `filter`, and connects all that it reads to its output.
    fn emit_filter(&mut self, frame: &Frame, filter: &Filter, program: &str) {
        self.emit(frame, Effect::Filter);
        let mut inputs = Vec::from_iter(filter.files.iter().map(|path| self.read_file(frame, path, false)));
        if let Some(stdin) = frame.stdin.filter(|_| filter.reads_stdin) {
            self.dataflow.update(stdin, |stream| stream.is_partly_read = true);
            inputs.push(stdin);
        }
        for output in [frame.stdout].into_iter().chain(filter.writes_stderr.then_some(frame.stderr)) {
            for input in &inputs {
                self.connect_filtered(*input, output, || OutputFilter::Program(program.into()));
            }
            self.dataflow.print(output, Chunk::Unknown);
        }
        self.dataflow.update(frame.stdout, |stream| stream.producer = Some(frame.command.clone()));
    }

    /// Returns `name` if it is inherited or assigned. On a remote host, an assigned variable may already be exported.
    fn get_interpreter_variable(&self, name: &str) -> Option<SymbolicString> {
        let scope = &self.shell.scope;
        if scope.is_set_by_call(name) { Some(scope.get(name)) } else { scope.get_exported(name) }
    }

    fn has_harmless_node_options(&self) -> bool {
        self.get_interpreter_variable("NODE_OPTIONS").is_none_or(|options| {
            let are_harmless = |text: &str| {
                text.split_whitespace().all(|word| javascript_filter::HARMLESS_OPTIONS.matches(word))
            };
            options.as_literal().is_some_and(are_harmless)
        })
    }

    /// Python decodes `-c` by the locale, and in Shift JIS or GBK a backslash can be the second byte of a character.
    fn decodes_as_utf8(&self, program: &SymbolicString) -> bool {
        let is_utf8 = |locale: SymbolicString| {
            let locale = locale.text.to_ascii_lowercase();
            matches!(locale.as_str(), "" | "c" | "posix")
                || locale.ends_with("utf-8")
                || locale.ends_with("utf8")
        };
        program.text.is_ascii()
            || ["LC_ALL", "LC_CTYPE", "LANG"]
                .into_iter()
                .filter_map(|name| self.get_interpreter_variable(name))
                .all(is_utf8)
    }
}

/// The catalog describes `python -m json.tool`, but a file can shadow that module too.
fn runs_json_tool(call: &ProgramCall) -> bool {
    call.command.get_flag_values("-m").any(|module| module.text == "json.tool")
}

fn get_dialect(call: &ProgramCall) -> Option<Dialect> {
    match call.command.get_stdin_role()? {
        Role::Program(Language::Python) if python_filter::PYTHON3_INTERPRETERS.matches(call.name) => {
            Some(Dialect::Python3)
        }
        Role::Program(Language::Python) if python_filter::AMBIGUOUS_INTERPRETERS.matches(call.name) => {
            Some(Dialect::AnyPython)
        }
        Role::Program(Language::Node) if javascript_filter::INTERPRETERS.matches(call.name) => {
            Some(Dialect::Node)
        }
        _ => None,
    }
}

/// Whether a wrapper such as `ssh -tt` may allocate a terminal. An interpreter then starts its REPL, which has
/// commands of its own and continues after a syntax error.
fn may_have_terminal(command: &Invocation) -> bool {
    let requests_terminal = |SymbolicString { text, .. }: &SymbolicString| {
        let is_switch_group =
            text.starts_with('-') && !text.starts_with("--") && text.len() <= MAX_SWITCH_GROUP_BYTES;
        let lowered = text.to_ascii_lowercase();
        (is_switch_group && text.contains('t'))
            || ["--tty", "--pty", "requesttty"].iter().any(|option| lowered.contains(option))
    };
    iter_wrapper_words(command).any(requests_terminal)
}

/// Yields the argv of each command that wraps `command`.
pub(super) fn iter_wrapper_words(command: &Invocation) -> impl Iterator<Item = &SymbolicString> {
    command.iter_wrappers().flat_map(|wrapper| &wrapper.argv)
}
