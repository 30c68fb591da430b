//! Word expansion in Bash's order: braces, `~`, substitutions, field splitting and globs.

use super::braces::{Atom, expand_braces};
use crate::analysis::Interpreter;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::analysis::vfs::DESCRIPTOR_DIRECTORY;
use crate::model::paths::get_file_name;
use crate::model::provenance::Provenance;
use crate::model::value::{Placeholder, SymbolicString};
use crate::resolver;
use crate::syntax::bash::{Script, StatementList, Word, WordPart};
use crate::util::limits::{Limit, MAX_TEXT_BYTES};
use crate::util::text::is_variable_name;

/// One result of field splitting, before glob expansion.
#[derive(Default)]
pub struct Field {
    pub value: SymbolicString,
    /// The byte offsets of the unquoted `*`, `?`, `[` and `(` in `value`.
    pub wildcard_offsets: Vec<usize>,
}

/// Accumulates the fields of one word.
pub struct FieldBuilder {
    completed: Vec<Field>,
    current: Option<Field>,
    /// False for an assignment or a `case` subject, which is always one field.
    is_split_enabled: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Quoted,
    /// Unquoted literal text, which is subject to glob expansion but not to field splitting.
    Bare,
    /// The result of an unquoted expansion, which is subject to field splitting and then to glob expansion.
    Expanded,
}

impl FieldBuilder {
    pub fn end_field(&mut self) {
        match &mut self.current {
            Some(field) if !self.is_split_enabled => field.value.text.push(' '),
            current => self.completed.extend(current.take()),
        }
    }
}

impl<'a> Interpreter<'a> {
    pub(super) fn expand_words(&mut self, frame: &Frame, words: &[Word]) -> Vec<SymbolicString> {
        let mut values = Vec::with_capacity(words.len());
        for word in words {
            match word.parts.as_slice() {
                [WordPart::Quoted(text)] => values.push(text.as_str().into()),
                [WordPart::Bare(text)] if !text.bytes().any(|byte| b"*?[{~(".contains(&byte)) => {
                    values.push(text.as_str().into())
                }
                parts => {
                    let Some(expanded_words) = expand_braces(parts) else {
                        self.emit_over_limit(frame, Limit::Expansions);
                        continue;
                    };
                    for atoms in expanded_words {
                        for field in self.expand_atoms(frame, &atoms, true) {
                            self.expand_glob(frame, field, &mut values);
                        }
                    }
                }
            }
        }
        self.consume_steps(frame, values.len() / 4);
        values
    }

    /// Expands `word` to one value, without field splitting or glob expansion.
    pub(super) fn expand_word(&mut self, frame: &Frame, word: &Word) -> SymbolicString {
        self.expand_field(frame, word).value
    }

    pub(super) fn expand_field(&mut self, frame: &Frame, word: &Word) -> Field {
        let atoms: Vec<Atom<'_>> = word.parts.iter().map(Atom::from).collect();
        self.expand_atoms(frame, &atoms, false).pop().unwrap_or_default()
    }

    fn expand_atoms(&mut self, frame: &Frame, atoms: &[Atom<'_>], is_split_enabled: bool) -> Vec<Field> {
        let mut fields = FieldBuilder { completed: Vec::new(), current: None, is_split_enabled };
        self.append_atoms(frame, atoms, Quoting::Bare, &mut fields);
        fields.completed.extend(fields.current);
        fields.completed
    }

    pub(super) fn append_atoms(
        &mut self,
        frame: &Frame,
        atoms: &[Atom<'_>],
        bare_quoting: Quoting,
        fields: &mut FieldBuilder,
    ) {
        for (index, atom) in atoms.iter().enumerate() {
            let quoting = |quoted: bool| if quoted { Quoting::Quoted } else { Quoting::Expanded };
            match atom {
                Atom::Bare(text) => {
                    let text = if index == 0 {
                        self.append_tilde_prefix(frame, text, atoms.len() == 1, fields)
                    } else {
                        text
                    };
                    self.append_to_fields(frame, &text.into(), bare_quoting, fields);
                }
                Atom::Part(WordPart::Bare(text) | WordPart::Quoted(text)) => {
                    self.append_to_fields(frame, &text.as_str().into(), Quoting::Quoted, fields)
                }
                Atom::Part(WordPart::Parameter { parameter, quoted }) => {
                    self.with_depth_guard(frame, |interpreter| {
                        interpreter.append_parameter(frame, parameter, quoting(*quoted), fields)
                    });
                }
                Atom::Part(WordPart::Command { script, quoted, spelling }) => {
                    let mut output = self.eval_command_substitution(frame, script);
                    let get_spelling = || self.code_provenance.conceal(spelling).into_owned();
                    output.provenance = output.provenance.after_expansion(&output.text, get_spelling);
                    self.append_to_fields(frame, &output, quoting(*quoted), fields);
                }
                Atom::Part(WordPart::Process { body, consumes }) => {
                    let path = self.eval_process_substitution(frame, body, *consumes);
                    self.append_to_fields(frame, &path, Quoting::Quoted, fields);
                }
                Atom::Part(WordPart::Arithmetic(word)) => {
                    let number =
                        self.with_depth_guard(frame, |interpreter| interpreter.eval_arithmetic(frame, word));
                    self.append_to_fields(frame, &number, Quoting::Quoted, fields);
                }
            }
        }
    }

    /// Appends the directory that a leading `~` expands to, and returns the rest of `text`.
    fn append_tilde_prefix<'t>(
        &mut self,
        frame: &Frame,
        text: &'t str,
        is_whole_word: bool,
        fields: &mut FieldBuilder,
    ) -> &'t str {
        let Some((before, after)) = text.split_once('~') else { return text };
        let (user, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
        let starts_value = before.is_empty() || before.strip_suffix('=').is_some_and(is_variable_name);
        if !starts_value || (rest.is_empty() && !is_whole_word) {
            return text;
        }
        let home = match user {
            "" => self.shell.scope.get("HOME"),
            "root" => "/root".into(),
            user if is_variable_name(user) => format!("/home/{user}").into(),
            _ => Placeholder::AnyText.into(),
        };
        let home = SymbolicString {
            provenance: Provenance::default(),
            ..home.with_text(format!("{before}{}", home.text))
        };
        self.append_to_fields(frame, &home, Quoting::Quoted, fields);
        rest
    }

    pub(super) fn append_to_fields(
        &mut self,
        frame: &Frame,
        value: &SymbolicString,
        quoting: Quoting,
        fields: &mut FieldBuilder,
    ) {
        let is_within_budget = match fields.is_split_enabled {
            true => self.consume_steps(frame, value.text.len() / 32),
            false => self.consume_copied_bytes(frame, value.text.len()),
        };
        if !is_within_budget {
            return;
        }
        if quoting != Quoting::Expanded || !fields.is_split_enabled {
            return self.append_to_current_field(frame, value, quoting, fields);
        }
        if self.shell.scope.is_set_by_call("IFS")
            && self.shell.scope.get("IFS").text.contains(Placeholder::AnyText.sentinel())
        {
            let unknown =
                SymbolicString { may_split: true, ..value.with_text(Placeholder::AnyText.sentinel()) };
            return self.append_to_current_field(frame, &unknown, quoting, fields);
        }
        let separators = self.shell.get_ifs();
        for (index, text) in value.text.split(|c| separators.contains(c)).enumerate() {
            if index > 0 {
                fields.end_field();
            }
            if !text.is_empty() {
                let mut fragment = value.with_text(text);
                fragment.provenance = value.provenance.for_field(&value.text, text);
                fragment.may_split = fragment.could_hold_syntax();
                self.append_to_current_field(frame, &fragment, quoting, fields);
            }
        }
    }

    fn append_to_current_field(
        &mut self,
        frame: &Frame,
        fragment: &SymbolicString,
        quoting: Quoting,
        fields: &mut FieldBuilder,
    ) {
        let field = fields.current.get_or_insert_default();
        if quoting != Quoting::Quoted && !fragment.is_glob {
            let start = field.value.text.len();
            field
                .wildcard_offsets
                .extend(fragment.text.match_indices(['*', '?', '[', '(']).map(|(offset, _)| start + offset));
        }
        field.value.append(fragment);
        field.value.may_split |= fragment.may_split && fields.is_split_enabled;
        field.value.stream = self.dataflow.join(field.value.stream, fragment.stream);
        if field.value.text.len() > MAX_TEXT_BYTES {
            self.emit_over_limit(frame, Limit::Text);
        }
    }

    fn eval_command_substitution(&mut self, frame: &Frame, script: &Script) -> SymbolicString {
        let stream = self.dataflow.open();
        self.dataflow.update(stream, |stream| stream.is_substituted = true);
        let inner_frame = frame.with_stdout(stream);
        self.with_subshell(|interpreter| interpreter.eval_script(&inner_frame, script, ""));
        let mut output = self.dataflow.get_text(stream, self.host);
        if self.dataflow.is_uncertain(stream) {
            output.text = Placeholder::AnyText.sentinel().into();
        }
        output.text.truncate(output.text.trim_end_matches('\n').len());
        let files = self.dataflow.get_source_files(stream);
        let production_name =
            files.iter().map(|path| get_file_name(path)).find(|name| resolver::has_production_word(name));
        output.production_variable = output.production_variable.take().or(production_name.map(Into::into));
        output
    }

    fn eval_process_substitution(
        &mut self,
        frame: &Frame,
        body: &StatementList,
        consumes: bool,
    ) -> SymbolicString {
        let stream = if consumes { self.dataflow.open_with(Chunk::Unknown) } else { self.dataflow.open() };
        let inner_frame =
            if consumes { Frame { stdin: Some(stream), ..frame.clone() } } else { frame.with_stdout(stream) };
        self.with_subshell(|interpreter| interpreter.eval_list(&inner_frame, body));
        let path = format!("{DESCRIPTOR_DIRECTORY}{}", 1000 + stream.0);
        self.vfs.record_write(&frame.location, &path, stream);
        path.into()
    }
}
