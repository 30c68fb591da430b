//! Imports. A module of the project is evaluated, and any other is a library.

use super::heap::{Object, ObjectId, ObjectKind};
use super::value::{LazyImport, Value};
use super::{Activation, Evaluator};
use crate::analysis::Interpreter;
use crate::analysis::script::library::get_module_search;
use crate::host::FileKind;
use crate::model::language::Language;
use crate::model::paths::{get_parent, join_lexically, normalize_lexically};
use crate::syntax::scripts::program::ast::{MODULE_EXPORTS, RECEIVER};
use crate::util::limits::MAX_DEPTH;

/// The member of a Python package that holds its directory.
const PACKAGE_DIRECTORY: &str = "<directory>";

/// Finds the project file that an import names.
pub struct ModuleFinder {
    language: Language,
    /// The absolute directories in which a name that is not relative is looked for.
    directories: Vec<String>,
    suffixes: Vec<&'static str>,
    cwd: String,
}

impl ModuleFinder {
    pub fn new(interpreter: &Interpreter, language: Language, script_path: Option<&str>) -> Self {
        let (suffixes, project_directories) = get_module_search(language);
        let cwd = interpreter.shell.scope.get_cwd().text;
        let is_python = language == Language::Python;
        let variable = is_python
            .then(|| interpreter.shell.scope.get_exported("PYTHONPATH"))
            .flatten()
            .unwrap_or_default();
        let beside_script = script_path.filter(|_| is_python).map(get_parent);
        let relative =
            beside_script.into_iter().chain(variable.text.split_terminator(':')).chain(project_directories);
        let mut directories = Vec::from_iter(relative.map(|directory| join_lexically(&cwd, directory)));
        directories.dedup();
        Self { language, directories, suffixes, cwd }
    }

    /// Returns the path of the file that `specifier` names in the file at `importer`, or of a Python package's directory.
    pub fn find_module(
        &self,
        interpreter: &Interpreter,
        specifier: &str,
        importer: Option<&str>,
    ) -> Option<String> {
        let own_directory = importer.map_or(self.cwd.as_str(), get_parent);
        let in_directories = |name: &str| {
            Vec::from_iter(self.directories.iter().map(|directory| join_lexically(directory, name)))
        };
        let stems = match (self.language, specifier.trim_start_matches('.')) {
            (Language::Python, name) if name.len() < specifier.len() => {
                let ascent = "../".repeat(specifier.len() - name.len() - 1);
                vec![join_lexically(own_directory, &format!("{ascent}{}", name.replace('.', "/")))]
            }
            (Language::Python, name) => in_directories(&name.replace('.', "/")),
            (Language::Node, _) if specifier.starts_with(['.', '/']) => {
                // TypeScript names a module by the file that it compiles to.
                [specifier, specifier.trim_end_matches(".js")]
                    .map(|name| join_lexically(own_directory, name))
                    .into()
            }
            (Language::Node, _) => {
                in_directories(specifier.strip_prefix("@/").or(specifier.strip_prefix("~/"))?)
            }
            _ if specifier.starts_with('/') => vec![normalize_lexically(specifier)],
            _ if specifier.starts_with('.') || self.language == Language::Php => {
                [own_directory, &self.cwd].map(|directory| join_lexically(directory, specifier)).into()
            }
            _ => in_directories(specifier),
        };
        self.find_file(interpreter, &stems)
    }

    fn find_file(&self, interpreter: &Interpreter, stems: &[String]) -> Option<String> {
        let is_file = |path: &String| {
            interpreter.vfs.get_written_locally(path).is_some()
                || matches!(
                    interpreter.host.get_file_kind(path.as_ref()),
                    Some(FileKind::File | FileKind::Symlink)
                )
        };
        let stems = || stems.iter().filter(|stem| stem.starts_with('/'));
        let mut files =
            stems().flat_map(|stem| self.suffixes.iter().map(move |suffix| format!("{stem}{suffix}")));
        // A Python package needs no `__init__.py`.
        let is_package = |stem: &&String| {
            self.language == Language::Python && interpreter.vfs.is_directory(&stem.as_str().into())
        };
        files.find(is_file).or_else(|| stems().find(is_package).map(|stem| format!("{stem}/")))
    }
}

impl Evaluator<'_, '_> {
    pub(super) fn add_import_directories(&mut self, paths: &[Value]) {
        for path in paths {
            let directory = self.resolve_directory(path);
            if directory.as_literal().is_some() && !self.module_finder.directories.contains(&directory.text) {
                self.module_finder.directories.insert(0, directory.text);
            }
        }
    }

    pub(super) fn import_module(&mut self, specifier: &Value) -> Value {
        let Some(specifier) = specifier.as_literal() else { return Value::Unknown };
        self.consume_steps(self.module_finder.directories.len());
        let path = (!self.frame.location.has_remote_filesystem).then(|| {
            self.module_finder.find_module(self.interpreter, specifier, self.activation.source.get_path())
        });
        match path.flatten() {
            // A directory such as `docker/` does not hide the installed package of that name.
            Some(path) if !(path.ends_with('/') && self.library.has_module(specifier)) => {
                self.create_import(path)
            }
            _ => self.apply_property(
                specifier.trim_start_matches("node:").trim_start_matches("npm:").into(),
                None,
            ),
        }
    }

    fn create_import(&mut self, path: String) -> Value {
        if matches!(self.language, Language::Python | Language::Node) {
            return Value::Import(LazyImport { path, members: Vec::new() }.into());
        }
        self.load_module(&path);
        self.module_results.get(&path).cloned().unwrap_or_default()
    }

    /// Returns the module `name` of the Python package `package`.
    pub(super) fn import_submodule(&mut self, package: ObjectId, name: &str) -> Option<Value> {
        let directory = self.heap[package].members.get(PACKAGE_DIRECTORY)?.as_literal()?;
        let path = self.module_finder.find_file(self.interpreter, &[join_lexically(directory, name)])?;
        Some(self.create_import(path))
    }

    /// Returns `value`, after evaluating its module if it is a lazy import.
    pub(super) fn force_import(&mut self, mut value: Value) -> Value {
        // Modules that import a name from each other never give it a value.
        for _ in 0..MAX_DEPTH {
            let Value::Import(import) = value else { return value };
            let module = self.load_module(&import.path);
            value = self.heap[module].members.get(MODULE_EXPORTS).cloned().unwrap_or(Value::Object(module));
            for name in &import.members {
                value = self.get_member(&value, &Value::from_text(name.as_str()));
                // In `pkg/__init__.py`, `from . import name` binds the member that it reads.
                if matches!(&value, Value::Import(inner) if inner.path == import.path && inner.members == import.members)
                {
                    value = self.import_submodule(module, name).unwrap_or_default();
                }
            }
        }
        Value::Unknown
    }

    /// Evaluates the module at `path` once, and returns its scope. Ruby, PHP and Perl share the main scope.
    fn load_module(&mut self, path: &str) -> ObjectId {
        if let Some(scope) = self.modules.get(path) {
            return *scope;
        }
        let scope = match self.language {
            Language::Python | Language::Node => {
                self.heap.allocate(Object { kind: ObjectKind::Module, ..Object::default() })
            }
            _ => self.main_scope,
        };
        self.modules.insert(path.to_owned(), scope);
        self.heap[scope].members.insert(RECEIVER.into(), Value::Object(scope));
        if let Some(directory) = path.strip_suffix("/__init__.py").or(path.strip_suffix('/')) {
            self.heap[scope].members.insert(PACKAGE_DIRECTORY.into(), Value::from_text(directory));
        }
        let Some(source) = self.interpreter.read_source_file(self.frame, path) else { return scope };
        if path.ends_with(".json") {
            let document = self.parse_json(&Value::from_text(
                crate::model::value::SymbolicString::from_external(source.text),
            ));
            self.heap[scope].members.insert(MODULE_EXPORTS.into(), document);
            return scope;
        }
        // The module stays loaded after the branch that first imports it.
        let undo_logs = self.heap.suspend_branches();
        let activation = Activation { is_import: true, ..Activation::new(scope, source.into()) };
        let importer =
            (std::mem::replace(&mut self.activation, activation), self.jump.take(), self.glob_filter.take());
        self.eval_current_source();
        if let Some(result) = self.activation.results.pop() {
            self.module_results.insert(path.to_owned(), result);
        }
        (self.activation, self.jump, self.glob_filter) = importer;
        self.heap.resume_branches(undo_logs);
        scope
    }

    /// Evaluates `from module import *` and `export * from "module"`.
    pub(super) fn import_all_members(&mut self, module: &Value) {
        let scope = self.activation.scope;
        match self.force_import(module.clone()) {
            Value::Object(id) => {
                let members = self.heap[id].members.clone();
                self.consume_steps(members.len());
                for (name, value) in members.into_iter().filter(|(name, _)| !name.starts_with('<')) {
                    self.heap.set_member(scope, &name, value);
                }
            }
            library @ Value::External(_) if self.heap[scope].kind == ObjectKind::Module => {
                self.heap[scope].base = library
            }
            _ => {}
        }
    }
}
