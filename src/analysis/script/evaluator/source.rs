//! The text that is being evaluated, and the attribution of effects to it.

use super::Evaluator;
use super::arguments::LibraryCall;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::model::action::{Action, Effect, Location, UnknownReason};
use crate::model::language::Language;
use crate::model::span::Span;
use crate::model::sql::StatementKind;
use crate::model::target::TargetClass;
use crate::model::value::{Placeholder, SymbolicString, has_placeholder};
use crate::syntax::scripts::program::parse_program;
use crate::syntax::scripts::tree::Grammar;

/// Parsing this many bytes costs one step, which bounds the total size of the modules of a program.
const PARSED_BYTES_PER_STEP: usize = 2;

pub struct Source {
    pub kind: SourceKind,
    pub text: String,
    /// The command's frame, with spans that refer to `text`.
    pub frame: Frame,
}

#[derive(PartialEq, Eq)]
pub enum SourceKind {
    /// The value of a flag such as `-c`.
    Argument,
    Stdin,
    /// A file that the call itself has written, by its absolute path. It is judged as an inline program.
    WrittenFile(String),
    File(String),
    /// The argument of `eval`. It is on disk if it is a file's content, or if the call of `eval` is.
    Evaluated {
        is_on_disk: bool,
    },
}

impl Source {
    pub fn get_path(&self) -> Option<&str> {
        match &self.kind {
            SourceKind::WrittenFile(path) | SourceKind::File(path) => Some(path),
            SourceKind::Argument | SourceKind::Stdin | SourceKind::Evaluated { .. } => None,
        }
    }

    pub fn is_on_disk(&self) -> bool {
        matches!(self.kind, SourceKind::File(_) | SourceKind::Evaluated { is_on_disk: true })
    }

    fn select_grammar(&self, language: Language) -> Grammar {
        let extension = self.get_path().and_then(|path| path.rsplit('.').next());
        match language {
            Language::Python => Grammar::Python,
            Language::Ruby => Grammar::Ruby,
            Language::Php if matches!(self.kind, SourceKind::Argument | SourceKind::Evaluated { .. }) => {
                Grammar::PhpCode
            }
            Language::Php => Grammar::Php,
            Language::Perl => Grammar::Perl,
            _ if matches!(extension, Some("ts" | "mts" | "cts")) => Grammar::TypeScript,
            _ => Grammar::JavaScript,
        }
    }
}

impl<'a> Evaluator<'_, 'a> {
    /// Parses the source of the current activation, and evaluates its top level.
    pub(super) fn eval_current_source(&mut self) {
        let source = self.activation.source.clone();
        if !self.consume_steps(source.text.len() / PARSED_BYTES_PER_STEP) {
            return;
        }
        match parse_program(source.select_grammar(self.language), &source.text, &self.interpreter.trees) {
            Ok(program) => {
                let result = self.eval_lazily(&program);
                let has_print_flag = || {
                    self.frame.command.argv.iter().any(|word| matches!(&*word.text, "-p" | "-pe" | "--print"))
                };
                if self.language == Language::Node && has_print_flag() {
                    self.print_values(&[result]);
                }
            }
            Err(limit) => self.interpreter.emit(&source.frame, Effect::OverLimit(limit)),
        }
    }

    /// Evaluates the known text that `call` passes to `eval`, in the current scope.
    pub(super) fn eval_code_string(&mut self, call: &LibraryCall) {
        let Some(code) = call.get_operand(0).as_text() else { return };
        let text = self.resolve_content(code);
        if text.is_only(Placeholder::AnyText) {
            return;
        }
        let outer = self.activation.source.clone();
        let kind = SourceKind::Evaluated { is_on_disk: outer.is_on_disk() || code.stream.is_some() };
        let frame = Frame { offset: None, source_offset: None, ..outer.frame.with_span(call.span) };
        let outer_provenance = self.interpreter.code_provenance.clone();
        self.interpreter.code_provenance.merge(&text.provenance);
        self.activation.source = Source { kind, text: text.text, frame }.into();
        self.eval_current_source();
        (self.activation.source, self.interpreter.code_provenance) = (outer, outer_provenance);
    }

    /// Calls `emit` in a child scope, with the frame of the code at `span`. `code` is the text that it runs.
    ///
    /// In a file on disk, an action that is not resolved is no opinion.
    pub(super) fn emit_effect(
        &mut self,
        span: Span,
        code: &SymbolicString,
        emit: impl FnOnce(&mut Interpreter<'a>, &Frame),
    ) {
        self.effect_count += 1;
        if self.is_muted || self.is_exhausted {
            return;
        }
        let (source, interpreter) = (&self.activation.source, &mut *self.interpreter);
        let mut frame = source.frame.with_span(span);
        if source.is_on_disk() {
            // Whether the script prints a subprocess's output is not followed.
            frame.stdout = interpreter.dataflow.open();
            interpreter.dataflow.mark_sinks(Some(frame.stdout), |sinks| sinks.consumed = true);
        }
        let (first_index, outer_provenance) =
            (interpreter.actions.len(), interpreter.code_provenance.clone());
        interpreter.code_provenance.merge(&code.provenance);
        interpreter
            .with_child_scope(interpreter.shell.scope.clone(), |interpreter| emit(interpreter, &frame));
        interpreter.code_provenance = outer_provenance;
        let actions = interpreter.actions.iter_mut().skip(first_index).filter(|_| source.is_on_disk());
        for action in actions.filter(|action| !is_resolved(action)) {
            (action.effect, action.location) = (Effect::Unknown(UnknownReason::Code), Location::default());
        }
    }
}

/// Whether `action` is on a guarded target, or else all that decides its harm is known.
fn is_resolved(action: &Action) -> bool {
    let class = action.location.get_target_class();
    let is_literal_command = !action.command.argv.iter().any(|word| has_placeholder(&word.text));
    match &action.effect {
        Effect::OverLimit(_) | Effect::Unchecked { .. } => true,
        _ if class == Some(TargetClass::Unresolved) => false,
        _ if action.location.is_guarded() => true,
        // Seed and setup scripts rebuild the local database.
        Effect::Sql(statement) => {
            class == Some(TargetClass::Remote) && statement.kind != StatementKind::Unknown
        }
        Effect::Destroy { .. } => is_literal_command && class != Some(TargetClass::Local),
        Effect::WriteFile { path, .. }
        | Effect::RemoveFile { path, .. }
        | Effect::SetPermissions { path, .. } => !has_placeholder(&path.text),
        Effect::Git { directory, .. } => is_literal_command && !has_placeholder(&directory.text),
        Effect::PrintSecret(_) | Effect::ReadFile { .. } | Effect::Download { .. } => is_literal_command,
        _ => true,
    }
}
