//! Programs in files: finds the file and the language that a command runs.

use super::evaluator::{ModuleFinder, Source, SourceKind};
use super::library::has_trigger;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::analysis::shell::CallStackEntry;
use crate::catalog::Role;
use crate::model::action::Effect;
use crate::model::language::Language;
use crate::model::library::split_identifiers;
use crate::model::paths::get_file_name;
use crate::model::source::SourceLocation;
use crate::model::span::Span;
use crate::model::value::SymbolicString;
use crate::util::limits::{Limit, MAX_BUNDLE_BYTES};
use crate::util::lists::{inline, programs};

/// The number of bytes of a file that are searched for its `#!` line.
const SHEBANG_BYTES: usize = 128;

impl<'a> Interpreter<'a> {
    /// Evaluates the command of `frame` if it is a program in a file: the operand of an interpreter or of a runner such
    /// as `uv run`, a module after `-m`, or a path with a `#!` line.
    #[inline(never)]
    pub(in crate::analysis) fn eval_program_file(&mut self, frame: &Frame) {
        let Some((name, arguments)) = frame.command.argv.split_first() else { return };
        let Some((language, path)) = name.as_literal().and_then(|name| self.find_program_file(frame, name))
        else {
            return;
        };
        let content = self.vfs.get_written(&frame.location, &path);
        let entry = CallStackEntry::Script { path: path.clone(), content, arguments: String::new() };
        self.with_recursion_guard(entry, |interpreter| {
            let Some(source) = interpreter.read_source_file(frame, &path) else { return };
            if !source.is_on_disk() {
                interpreter.check_selected_account(frame, &source.text);
            }
            if has_trigger(language, &source.text) || interpreter.has_python_project_import(language, &source)
            {
                interpreter.eval_source_as_process(frame, language, source, arguments.to_vec());
            }
        });
    }

    /// Returns the language and the absolute path of the program that the command `name` runs.
    fn find_program_file(&mut self, frame: &Frame, name: &str) -> Option<(Language, String)> {
        let wrapper = frame.command.wrapper.as_ref().and_then(|wrapper| self.parse_invocation(wrapper));
        // A shell script or a recipe is a wrapper too, but does not have the command among its operands.
        let runner =
            wrapper.filter(|wrapper| wrapper.get_values(Role::Command).any(|word| word.text == name));
        let interpreted = runner.as_ref().and_then(|runner| match runner.get_stdin_role() {
            Some(Role::Program(language)) if language.is_general_purpose() => Some(language),
            _ => None,
        });
        if runner.is_none() && !name.contains('/') {
            return None;
        }
        if runner.is_some_and(|runner| runner.get_flag_values("-m").any(|module| module.text == name)) {
            let finder = ModuleFinder::new(self, Language::Python, None);
            let find = |module: &str| finder.find_module(self, module, None);
            let is_package = |path: &String| path.ends_with('/') || path.ends_with("/__init__.py");
            let path = find(name).filter(|_| !frame.location.has_remote_filesystem)?;
            return Some((
                Language::Python,
                if is_package(&path) { find(&format!("{name}.__main__"))? } else { path },
            ));
        }
        let path = self.shell.to_normalized_path(&name.into());
        let path = path.as_literal().filter(|path| !is_dependency(path))?;
        let language = interpreted.or_else(|| Language::from_file_name(name));
        let language =
            language.or_else(|| self.read_shebang_language(frame, path).filter(|_| name.contains('/')))?;
        // Node completes the name of its script as it does that of a module.
        let is_incomplete = language == Language::Node
            && Language::from_file_name(name).is_none()
            && !frame.location.has_remote_filesystem;
        let completed =
            is_incomplete.then(|| ModuleFinder::new(self, language, None).find_module(self, path, None));
        Some((language, completed.flatten().unwrap_or_else(|| path.to_owned())))
    }

    fn read_shebang_language(&self, frame: &Frame, path: &str) -> Option<Language> {
        let start = match self.vfs.get_written(&frame.location, path) {
            Some(stream) => self.dataflow.get_text(stream, self.host).text.into_bytes(),
            None if frame.location.has_remote_filesystem => return None,
            None => self.host.read_ends(path.as_ref(), SHEBANG_BYTES).ok()?,
        };
        let line =
            std::str::from_utf8(start.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?).ok()?;
        line.split_whitespace().find_map(|word| Language::from_interpreter(get_file_name(word)))
    }

    /// Reads the program at the absolute `path`. Returns `None` for third-party or compiled code, and a missing file.
    pub(super) fn read_source_file(&mut self, frame: &Frame, path: &str) -> Option<Source> {
        let (kind, text) = match self.vfs.get_written(&frame.location, path) {
            Some(stream) => (SourceKind::WrittenFile(path.into()), self.dataflow.get_text(stream, self.host)),
            None if frame.location.has_remote_filesystem || is_dependency(path) => return None,
            None => (
                SourceKind::File(path.into()),
                SymbolicString::from(self.read_program_from_disk(frame, path)?),
            ),
        };
        self.budget.add_for_file(path.to_owned(), &text.text);
        self.code_provenance.merge(&text.provenance);
        let file = self.source_files.get_or_insert(path, &text.text);
        let source = Some(SourceLocation { file, span: Span::default() });
        let frame = Frame { offset: None, source, source_offset: Some(0), ..frame.clone() };
        self.consume_steps(&frame, text.text.len() / 8).then_some(Source { kind, text: text.text, frame })
    }

    fn read_program_from_disk(&mut self, frame: &Frame, path: &str) -> Option<String> {
        let may_be_generated = inline::BUNDLE_PATHS.matches(path) || path.ends_with(".json");
        let result = if may_be_generated {
            self.host.read_up_to(path.as_ref(), MAX_BUNDLE_BYTES)
        } else {
            self.host.read_text(path.as_ref())
        };
        match result {
            // A zip application or a compiled file is not source text.
            Ok(text) => return Some(text).filter(|text| !text.contains('\0')),
            Err(error) if error.kind() != std::io::ErrorKind::FileTooLarge => {
                self.report_read_error(frame, path, &error)
            }
            Err(_) if may_be_generated || self.is_binary_file(path) => {}
            Err(_) => self.emit(frame, Effect::OverLimit(Limit::Text)),
        }
        None
    }

    fn is_binary_file(&self, path: &str) -> bool {
        self.host.read_ends(path.as_ref(), SHEBANG_BYTES).is_ok_and(|ends| ends.contains(&0))
    }

    /// Whether a word of an `import` line of `source` names a module of the project. Other languages have markers.
    fn has_python_project_import(&self, language: Language, source: &Source) -> bool {
        if language != Language::Python || !source.text.contains("import") {
            return false;
        }
        let finder = ModuleFinder::new(self, language, source.get_path());
        let text = source.text.replace("\\\n", " ");
        let statements = text.split(['\n', ';', ':']).filter_map(|statement| match statement.trim_start() {
            statement if statement.starts_with("from") => {
                statement.split_once("import").map(|(module, _)| module)
            }
            statement => statement.strip_prefix("import"),
        });
        let mut words = statements.flat_map(split_identifiers).filter(|word| !matches!(*word, "from" | "as"));
        words.any(|word| finder.find_module(self, word, source.get_path()).is_some())
    }
}

fn is_dependency(path: &str) -> bool {
    programs::INSTALLED_SCRIPTS.matches(path) || inline::DEPENDENCY_PATHS.matches(path)
}
