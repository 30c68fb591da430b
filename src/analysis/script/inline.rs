//! Evaluates inline programs in sed, awk, Python and other languages, and converts their effects to actions.

use super::evaluator::{Source, SourceKind};
use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::catalog::Role;
use crate::model::action::{Effect, SecretKind, UnknownReason, WriteMode};
use crate::model::rule::Rule;
use crate::model::value::SymbolicString;
use crate::syntax::scripts::{self, Language, ScriptEffect};
use crate::util::lists::inline;

impl<'a> Interpreter<'a> {
    /// Returns whether the arguments contain a program, in which case standard input is data and not code.
    pub(in crate::analysis) fn eval_inline_programs(&mut self, call: &ProgramCall<'_, 'a>) -> bool {
        let get_language = |(role, _)| if let Role::Program(language) = role { Some(language) } else { None };
        let Some(language) = call.command.roles().find_map(get_language) else { return false };
        let fragments: Vec<SymbolicString> =
            call.command.get_values(Role::Program(language)).cloned().collect();
        fragments.iter().for_each(|fragment| self.mark_executed(fragment));
        let program = SymbolicString::join(&fragments, "\n");
        self.eval_inline_program(call, language, &program);
        if self.prints_only_names(call, language, &program.text) {
            self.print_without_values(call);
        } else {
            self.print_output(call);
        }
        true
    }

    #[inline(never)]
    pub(in crate::analysis) fn eval_inline_program(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        language: Language,
        program: &SymbolicString,
    ) {
        if language == Language::Mongo {
            self.check_secret_name(call, program);
        }
        if !self.consume_steps(call.client_frame, program.text.len() / 8) {
            return;
        }
        if language.is_general_purpose() {
            self.eval_general_program(call, language, program);
        }
        for effect in scripts::find_effects(language, &program.text) {
            self.eval_script_effect(call, effect);
        }
    }

    fn eval_general_program(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        language: Language,
        program: &SymbolicString,
    ) {
        let (command, frame) = (call.command, call.client_frame);
        self.check_selected_account(frame, &program.text);
        let is_argument = command.get_values(Role::Program(language)).next().is_some();
        // The first word of the command is the `-` that names standard input.
        let arguments = command.get_values(Role::Argument).chain(command.get_values(Role::Command).skip(1));
        let kind = if is_argument { SourceKind::Argument } else { SourceKind::Stdin };
        let source = Source { kind, text: program.text.clone(), frame: self.enter_code(frame, program) };
        self.eval_source_as_process(frame, language, source, arguments.cloned().collect());
    }

    /// A `program` that imports a cloud SDK is not proven to only read the account that the call selects for it.
    pub(super) fn check_selected_account(&mut self, frame: &Frame, program: &str) {
        if self.shell.scope.has_exported() && imports_cloud_sdk(program) {
            self.emit_on_selected_account(frame);
        }
    }

    fn eval_script_effect(&mut self, call: &ProgramCall<'_, 'a>, effect: ScriptEffect) {
        let frame = call.client_frame;
        match effect {
            ScriptEffect::Unproven => self.emit(call.target_frame, Effect::Unknown(UnknownReason::Code)),
            ScriptEffect::OverLimit(limit) => self.emit(call.target_frame, Effect::OverLimit(limit)),
            ScriptEffect::Write => self.emit(call.target_frame, Effect::Write),
            ScriptEffect::Destroy => {
                self.emit(call.target_frame, Effect::Destroy { rule: Rule::MONGO_DESTROY })
            }
            ScriptEffect::ShowsEnvironment => self.emit(frame, Effect::PrintSecret(SecretKind::TargetSecret)),
            ScriptEffect::RunShell(text) => {
                self.emit(frame, Effect::Unknown(UnknownReason::Code));
                self.eval_in_new_shell(frame, &text.into());
            }
            ScriptEffect::ReadFile(path) => {
                let content = self.read_file(frame, &self.shell.expand_tilde(&path), false);
                self.dataflow.connect(content, frame.stdout);
            }
            ScriptEffect::WriteFile { path, appends } => {
                let write_mode = if appends { WriteMode::Append(None) } else { WriteMode::Replace(None) };
                let content = self.write_file(frame, &self.shell.expand_tilde(&path), write_mode);
                self.dataflow.print(content, Chunk::Unknown);
            }
        }
    }
}

fn imports_cloud_sdk(program: &str) -> bool {
    let mut imports =
        program.split(['\n', ';']).filter(|line| line.contains("import ") || line.contains("require("));
    imports.any(|line| inline::CLOUD_MODULES.iter().any(|module| line.contains(module)))
}
