//! Parameter expansion: `$name` and `${…}`.

use std::rc::Rc;

use super::braces::Atom;
use super::expand::{FieldBuilder, Quoting};
use super::glob;
use super::search_path::REMOTE_SEARCH_PATH;
use super::state::ShellState;
use crate::analysis::Interpreter;
use crate::analysis::credentials::conceal_typed_secret;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::analysis::key::Key;
use crate::model::action::{Effect, SecretKind, UnknownReason};
use crate::model::value::{Placeholder, SymbolicString};
use crate::resolver;
use crate::syntax::bash::{Fallback, Operation, Parameter, Word};
use crate::util::limits::MAX_PARAMETER_OPERAND_BYTES;
use crate::util::lists::variables;

/// The special parameters whose values are numbers.
const NUMERIC_PARAMETERS: [&str; 12] =
    ["#", "?", "$", "!", "RANDOM", "SECONDS", "LINENO", "UID", "EUID", "PPID", "BASHPID", "PIPESTATUS"];

impl<'a> Interpreter<'a> {
    pub(super) fn append_parameter(
        &mut self,
        frame: &Frame,
        parameter: &Parameter,
        quoting: Quoting,
        fields: &mut FieldBuilder,
    ) {
        let index = parameter.index.as_ref().map(|index| self.expand_word(frame, index));
        let selector = index.as_ref().map_or(parameter.name.as_str(), |index| &index.text);
        let mut values = self.get_parameter_values(frame, parameter, index.as_ref());
        let is_inherited = |value: &SymbolicString| {
            value.is_only(Placeholder::Unset) && !self.shell.scope.is_set_by_call(&parameter.name)
        };
        self.dataflow.has_untraced_text |= values
            .iter()
            .any(|value| value.stream.is_none() && value.could_hold_syntax() && !is_inherited(value));
        match &parameter.operation {
            None => {}
            Some(Operation::Fallback { kind, if_empty, word }) => {
                let is_unset = |value: &SymbolicString| {
                    value.is_only(Placeholder::Unset) || (*if_empty && value.text.is_empty())
                };
                let is_missing = values.len() <= 1 && values.iter().all(is_unset);
                let may_be_missing = values.iter().all(|value| {
                    value.text.chars().all(|c| {
                        Placeholder::from_sentinel(c)
                            .is_some_and(|placeholder| placeholder != Placeholder::Word)
                    })
                });
                match (kind, is_missing) {
                    (Fallback::Default, true) => return self.append_word(frame, word, quoting, fields),
                    (Fallback::Alternative, false) if !may_be_missing => {
                        return self.append_word(frame, word, quoting, fields);
                    }
                    _ => values = self.eval_fallback(frame, parameter, (*kind, word), values, is_missing),
                }
            }
            Some(operation) => {
                values = self.eval_operation(frame, operation, values, matches!(selector, "@" | "*"))
            }
        }
        if selector == "*" && quoting == Quoting::Quoted {
            values.iter().for_each(|value| self.dataflow.mark_exposed(value));
            values = vec![SymbolicString::join(&values, self.shell.get_ifs().get(..1).unwrap_or_default())];
        } else if values.is_empty() && selector != "@" {
            values.push(SymbolicString::default());
        }
        for (position, mut value) in values.into_iter().enumerate() {
            if position > 0 {
                fields.end_field();
            }
            value.provenance = value.provenance.after_expansion(&value.text, || format_spelling(parameter));
            self.append_to_fields(frame, &value, quoting, fields);
        }
    }

    fn append_word(&mut self, frame: &Frame, word: &Word, quoting: Quoting, fields: &mut FieldBuilder) {
        if quoting == Quoting::Quoted {
            let value = self.expand_word(frame, word);
            return self.append_to_fields(frame, &value, quoting, fields);
        }
        let atoms: Vec<Atom<'_>> = word.parts.iter().map(Atom::from).collect();
        self.append_atoms(frame, &atoms, quoting, fields);
    }

    /// Evaluates `${name:-word}` and its variants. `word` is expanded even if it appears unused, so that its
    /// command substitutions are evaluated.
    fn eval_fallback(
        &mut self,
        frame: &Frame,
        parameter: &Parameter,
        (kind, word): (Fallback, &Word),
        values: Vec<SymbolicString>,
        is_missing: bool,
    ) -> Vec<SymbolicString> {
        let fallback_value = self.expand_word(frame, word);
        self.dataflow.mark_exposed(&fallback_value);
        match (kind, is_missing) {
            (Fallback::Assign, true) => {
                self.assign(frame, &parameter.name, vec![Rc::new([fallback_value.clone()])]);
                vec![fallback_value]
            }
            (Fallback::Error, true) => {
                vec![values.first().unwrap_or(&fallback_value).with_text(Placeholder::AnyText.sentinel())]
            }
            (Fallback::Alternative, true) => Vec::new(),
            (Fallback::Alternative, false) => vec![Placeholder::AnyText.into()],
            _ => values,
        }
    }

    /// Returns the elements that `parameter` selects, which are none if it is unset.
    fn get_parameter_values(
        &mut self,
        frame: &Frame,
        parameter: &Parameter,
        index: Option<&SymbolicString>,
    ) -> Vec<SymbolicString> {
        let name = parameter.name.as_str();
        if parameter.indirect {
            // Bash prints a value that is not a variable name in its error message.
            self.dataflow.mark_exposed(&self.shell.scope.get(name));
            let stream = self.trace_indirect_variable(frame, parameter);
            return vec![SymbolicString { stream, ..Placeholder::AnyText.into() }];
        }
        if let Some(values) = get_special_parameter(&self.shell, frame, name) {
            return values;
        }
        let values = self.shell.scope.get_elements(name);
        let mut values = match index.map(|index| (index.text.as_str(), index.text.parse::<usize>())) {
            Some(("@" | "*", _)) => values.iter().map(to_array_expansion).collect(),
            None if values.len() > 1 && values.first().is_some_and(|first| first.may_split) => {
                vec![Placeholder::AnyText.into()]
            }
            None => Vec::from_iter(
                values.first().map(|first| SymbolicString { may_split: false, ..first.clone() }),
            ),
            Some((_, Ok(position))) if values.iter().all(|value| value.as_literal().is_some()) => {
                values.get(position).cloned().into_iter().collect()
            }
            Some(_) => vec![Placeholder::AnyText.into()],
        };
        values.iter_mut().for_each(|value| self.classify_variable(frame, name, value));
        values
    }

    /// Marks `value` if `name` matches the production patterns, and reports a read if it matches the secret
    /// patterns.
    fn classify_variable(&mut self, frame: &Frame, name: &str, value: &mut SymbolicString) {
        if self.ordinary_variable_names.contains(name) {
            return;
        }
        let is_secret = variables::SECRET.matches(name);
        let is_traced = is_secret || variables::CONNECTION.matches(name);
        if resolver::has_production_word(name) {
            value.production_variable = Some(name.into());
        } else if !is_traced {
            self.ordinary_variable_names.insert(name.to_owned());
        }
        if is_secret {
            conceal_typed_secret(name, value);
        }
        let is_inherited = !self.shell.scope.is_set_by_call(name);
        let stream = match value.stream {
            Some(source) if is_secret => self.dataflow.open_with(Chunk::Stream(source)),
            None if is_inherited && (is_secret || (is_traced && frame.location.has_remote_filesystem)) => {
                self.dataflow.open()
            }
            _ => return,
        };
        self.dataflow.update(stream, |stream| stream.variable_name = Some(name.into()));
        value.stream = Some(stream);
        if is_secret && is_inherited {
            self.emit(
                &frame.with_command(vec![format!("${name}").into()]).with_stdout(stream),
                Effect::PrintSecret(SecretKind::Variable),
            );
        }
    }

    fn eval_operation(
        &mut self,
        frame: &Frame,
        operation: &Operation,
        values: Vec<SymbolicString>,
        is_list: bool,
    ) -> Vec<SymbolicString> {
        let map_values = |transform: &dyn Fn(&str) -> Option<String>| {
            let map_value = |value: &SymbolicString| {
                let text = value
                    .as_literal()
                    .filter(|text| text.len() <= MAX_PARAMETER_OPERAND_BYTES)
                    .and_then(transform);
                SymbolicString {
                    is_glob: false,
                    ..value.with_text(text.unwrap_or_else(|| Placeholder::AnyText.sentinel().into()))
                }
            };
            values.iter().map(map_value).collect()
        };
        match operation {
            Operation::Length | Operation::Fallback { .. } => vec![Placeholder::Word.into()],
            Operation::Trim { suffix, longest, pattern } => {
                let pattern = self.expand_field(frame, pattern).to_pattern();
                map_values(&|text| trim_pattern(text, pattern.as_deref()?, *suffix, *longest))
            }
            Operation::Replace { all, pattern, replacement } => {
                let (pattern, replacement) =
                    (self.expand_field(frame, pattern), self.expand_word(frame, replacement));
                self.dataflow.mark_exposed(&replacement);
                let is_literal_pattern = |old: &&str| {
                    pattern.wildcard_offsets.is_empty() && !old.is_empty() && !old.starts_with(['#', '%'])
                };
                let (old, new) = (
                    pattern.value.as_literal().filter(is_literal_pattern),
                    replacement.as_literal().filter(|new| !new.contains('&')),
                );
                let mut replaced: Vec<SymbolicString> =
                    map_values(&|text| Some(text.replacen(old?, new?, if *all { usize::MAX } else { 1 })));
                replaced.iter_mut().for_each(|value| value.provenance.merge(&replacement.provenance));
                replaced
            }
            Operation::Slice { offset, length } => {
                let offset = self.eval_arithmetic(frame, offset).text.parse::<usize>().ok();
                let length = length
                    .as_ref()
                    .map_or(Some(usize::MAX), |word| self.eval_arithmetic(frame, word).text.parse().ok());
                match (offset, length) {
                    (Some(offset @ 1..), Some(length))
                        if is_list
                            && has_known_count(&values)
                            && *values == *self.shell.scope.get_elements(Key::Arguments) =>
                    {
                        values.into_iter().skip(offset - 1).take(length).collect()
                    }
                    _ if is_list => vec![SymbolicString::any_words()],
                    _ => map_values(&|text| Some(text.chars().skip(offset?).take(length?).collect())),
                }
            }
            Operation::Other(word) => match self.expand_word(frame, word).text.as_str() {
                "^^" => map_values(&|text| Some(text.to_uppercase())),
                ",," => map_values(&|text| Some(text.to_lowercase())),
                operator => {
                    // Prompt expansion runs the commands in the value.
                    if operator == "@P" {
                        self.emit(frame, Effect::Unknown(UnknownReason::Code));
                    }
                    map_values(&|_| None)
                }
            },
        }
    }
}

/// Returns `$NAME`, or `${NAME…}` if the expansion has an index or an operation.
fn format_spelling(Parameter { name, index, operation, .. }: &Parameter) -> String {
    if index.is_some() || operation.is_some() { format!("${{{name}…}}") } else { format!("${name}") }
}

/// Whether each of `values` is exactly one word, so that their count is known.
pub fn has_known_count(values: &[SymbolicString]) -> bool {
    !values.iter().any(|value| value.may_split || value.is_glob)
}

/// Returns `element` as `${name[@]}` expands it: an unknown variable may be an array of any length.
fn to_array_expansion(element: &SymbolicString) -> SymbolicString {
    let is_unknown = element.is_only(Placeholder::Unset) || element.is_only(Placeholder::AnyText);
    SymbolicString {
        may_split: element.may_split || (is_unknown && element.stream.is_none()),
        ..element.clone()
    }
}

fn trim_pattern(text: &str, pattern: &str, suffix: bool, longest: bool) -> Option<String> {
    let matches = glob::compile_pattern(pattern)?;
    let splits = (0..=text.len()).filter_map(|offset| text.split_at_checked(offset));
    let mut remainders =
        splits.filter_map(
            |(head, tail)| if suffix { matches(tail).then_some(head) } else { matches(head).then_some(tail) },
        );
    Some(
        if suffix == longest { remainders.next() } else { remainders.next_back() }.unwrap_or(text).to_owned(),
    )
}

/// Returns the value of a positional or special parameter, or `None` if `name` is an ordinary variable.
fn get_special_parameter(shell: &ShellState, frame: &Frame, name: &str) -> Option<Vec<SymbolicString>> {
    let arguments = shell.scope.get_elements(Key::Arguments);
    let is_count_known = has_known_count(&arguments);
    let value = match (name, name.parse::<usize>()) {
        ("@" | "*", _) => return Some(arguments.to_vec()),
        ("#", _) if is_count_known => arguments.len().to_string().into(),
        (_, Ok(number @ 1..)) if is_count_known || number == 1 => match arguments.get(number - 1) {
            Some(argument) => SymbolicString { may_split: false, ..argument.clone() },
            None => return Some(Vec::new()),
        },
        (_, Ok(1..)) | ("_" | "-" | "BASH_REMATCH", _) => Placeholder::AnyText.into(),
        _ if NUMERIC_PARAMETERS.contains(&name) => Placeholder::Word.into(),
        ("USER" | "LOGNAME" | "HOSTNAME", _)
            if frame.location.has_remote_filesystem && !shell.scope.is_set_by_call(name) =>
        {
            Placeholder::Word.into()
        }
        ("PATH", _) if frame.location.has_remote_filesystem && !shell.scope.is_set_by_call(name) => {
            REMOTE_SEARCH_PATH.into()
        }
        ("PWD", _) if !shell.scope.is_set_by_call(name) => shell.get_pwd(),
        _ => return None,
    };
    Some(vec![value])
}
