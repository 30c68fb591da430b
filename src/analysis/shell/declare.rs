//! The declaration builtins: `export`, `local`, `declare`, `typeset` and `readonly`.

use std::rc::Rc;

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::analysis::scope::Scope;
use crate::model::action::{Effect, SecretKind, UnknownReason};
use crate::model::value::{Placeholder, SymbolicString};
use crate::syntax::bash::{Assignment, Word};
use crate::util::text::is_variable_name;

impl<'a> Interpreter<'a> {
    pub(super) fn eval_declaration(
        &mut self,
        frame: &Frame,
        prefix: &[Assignment],
        words: &[Word],
        assignments: &[Assignment],
    ) {
        let argv = self.expand_words(frame, words);
        let names = assignments.iter().map(|assignment| assignment.name.as_str());
        declare_locals(&mut self.shell.scope, &argv, names);
        prefix.iter().chain(assignments).for_each(|assignment| self.eval_assignment(frame, assignment));
        self.eval_declare(
            &frame.with_command(argv),
            assignments.iter().map(|assignment| assignment.name.as_str()).collect(),
        );
    }

    /// Applies the flags of a declaration builtin. Its assignments, to `assigned_names`, have already been
    /// evaluated.
    pub(super) fn eval_declare(&mut self, frame: &Frame, assigned_names: Vec<&str>) {
        let Some((builtin, arguments)) = frame.command.argv.split_first() else { return };
        let (flags, operands): (Vec<&SymbolicString>, Vec<&SymbolicString>) =
            arguments.iter().partition(|word| word.text.starts_with(['-', '+']));
        let has_flag = |letters: &[char]| flags.iter().any(|flag| flag.text.contains(letters));
        let is_export = builtin.text == "export" || has_flag(&['x']);
        let prints_variables = (assigned_names.is_empty() && operands.is_empty()) || has_flag(&['p']);
        self.emit(
            frame,
            if prints_variables { Effect::PrintSecret(SecretKind::TargetSecret) } else { Effect::Filter },
        );
        let operand_names = operands.iter().filter_map(|operand| operand.text.split('=').next());
        declare_locals(&mut self.shell.scope, &frame.command.argv, operand_names.clone());
        for name in &assigned_names {
            // With a name reference, a case conversion or the integer attribute, the value differs from the
            // assigned text.
            if has_flag(&['n', 'l', 'u', 'i']) {
                let placeholder = if has_flag(&['i']) { Placeholder::Word } else { Placeholder::AnyText };
                self.assign(frame, name, vec![Rc::new([placeholder.into()])]);
            }
            if is_export {
                self.export(frame, name, None);
            }
        }
        // Outside a function, `local` fails and sets nothing.
        if has_flag(&['n', 'l', 'u', 'g']) || (builtin.text == "local" && !self.shell.scope.is_in_function())
        {
            self.emit(frame, Effect::Unknown(UnknownReason::Code));
        }
        for operand in operands.iter().filter(|_| !has_flag(&['f', 'p'])) {
            self.eval_subscripts(frame, operand);
            match (is_variable_name(&operand.text), is_export) {
                (true, true) => self.export(frame, &operand.text, None),
                (true, false) if builtin.text == "local" => {
                    self.assign(frame, &operand.text, vec![Rc::default()])
                }
                (true, false) => {}
                (false, true) if self.export_word(frame, operand) => {}
                // The value is tracked as exported, which it may not be.
                (false, false) if self.export_word(frame, operand) => {
                    self.emit(frame, Effect::Unknown(UnknownReason::Code))
                }
                (false, _) => self.emit(frame, Effect::Unknown(UnknownReason::Argument(operand.to_string()))),
            }
        }
        if builtin.text == "readonly" || has_flag(&['r']) {
            self.shell
                .read_only_names
                .extend(operand_names.chain(assigned_names.iter().copied()).map(String::from));
        }
    }
}

/// Declares `names` local if `argv` is a `local`, `declare` or `typeset` without `-g`.
fn declare_locals<'n>(scope: &mut Scope, argv: &[SymbolicString], names: impl Iterator<Item = &'n str>) {
    let is_global = argv.iter().any(|word| word.text.starts_with('-') && word.text.contains('g'));
    let builtin = argv.first().map_or("", |builtin| &builtin.text);
    if matches!(builtin, "local" | "declare" | "typeset") && !is_global {
        names.for_each(|name| scope.declare_local(name));
    }
}
