//! The variables, functions and options of a shell at one point of the control flow. Clones are copy-on-write.

use std::path::Path;
use std::rc::Rc;

use super::frame::Frame;
use super::key::{Key, KeyRef, OwnedKey};
use super::shared_map::SharedMap;
use crate::host::Host;
use crate::model::value::{Placeholder, SymbolicString};
use crate::resolver::{has_production_word, is_database_url};
use crate::syntax::bash::Command;
use crate::util::limits::{MAX_FORKS, MAX_VARIABLE_ALTERNATIVES};
use crate::util::lists::variables;

/// The elements of a variable: one for a scalar, none for an unset variable.
pub type Elements = Rc<[SymbolicString]>;

#[derive(Clone)]
struct Variable {
    /// The possible values, one for each path through the control flow that set a different one.
    alternatives: Vec<Elements>,
    is_exported: bool,
}

impl Variable {
    fn may_name_target(&self, name: &str) -> bool {
        let mut values = self.alternatives.iter().filter_map(|elements| elements.first());
        variables::DATABASE.matches(name)
            || variables::STAGES.matches(name)
            || values.any(|value| is_database_url(&value.text))
    }
}

#[derive(Clone)]
pub struct FunctionBody {
    pub command: Rc<Command>,
    /// The frame of the definition, which locates the text of `command`.
    pub definition: Rc<Frame>,
}

#[derive(Clone)]
pub struct Function {
    /// The possible definitions.
    pub bodies: Vec<FunctionBody>,
    /// False if the function may be undefined, so that its name may refer to a program.
    pub is_certain: bool,
}

#[derive(Clone, Default)]
struct Bindings<'a> {
    /// The source of the variables that the call does not set. `None` on a remote machine.
    environment: Option<&'a dyn Host>,
    variables: SharedMap<Variable>,
    /// The subset of `variables` that a child process inherits: the exported ones and the cwd.
    inheritable_variables: SharedMap<Variable>,
    /// The subset of `inheritable_variables` that may name a target to any program: a database or a stage.
    target_variables: SharedMap<Variable>,
    /// The keys of the first `MAX_FORKS` of the `inheritable_variables` that have several alternatives.
    inheritable_forks: Vec<OwnedKey>,
    /// Whether any variable has been exported.
    has_exported: bool,
    /// Whether any variable has had several alternatives.
    has_forked: bool,
    functions: SharedMap<Function>,
    /// The functions of the parent shell, which may or may not have exported them.
    parent_functions: SharedMap<Function>,
}

#[derive(Clone)]
pub struct Scope<'a> {
    bindings: Rc<Bindings<'a>>,
    /// `set -e`.
    pub exits_on_error: bool,
    /// `set -a`.
    pub exports_all: bool,
}

impl<'a> Scope<'a> {
    pub fn new_local(host: &'a dyn Host, cwd: &Path) -> Self {
        Self::new(Some(host), cwd.to_string_lossy().as_ref())
    }

    /// On a remote machine the cwd is empty, so paths stay relative, and the home directory is `~`.
    pub fn new_remote() -> Self {
        let mut scope = Self::new(None, "");
        scope.set("HOME", "~".into());
        scope.export("HOME");
        scope
    }

    fn new(environment: Option<&'a dyn Host>, cwd: &str) -> Self {
        let bindings = Rc::new(Bindings { environment, ..Bindings::default() });
        let mut scope = Self { bindings, exits_on_error: false, exports_all: false };
        scope.set_cwd(cwd.into());
        scope
    }

    /// Returns the initial scope of a shell process that is started from this scope.
    pub fn to_child_process(&self) -> Self {
        let mut bindings = Bindings::clone(&self.bindings);
        bindings.variables = bindings.inheritable_variables.clone();
        bindings.variables.set(Key::AssumedCwd, self.bindings.variables.get(Key::AssumedCwd).cloned());
        bindings.parent_functions = bindings.functions.clone();
        Self { bindings: Rc::new(bindings), exits_on_error: false, exports_all: false }
    }

    pub fn get_cwd(&self) -> SymbolicString {
        self.get(Key::Cwd)
    }

    pub fn set_cwd(&mut self, directory: SymbolicString) {
        self.set(Key::Cwd, directory);
    }

    pub fn mark_cwd_assumed(&mut self) {
        self.set(Key::AssumedCwd, SymbolicString::default());
    }

    pub fn is_set_by_call<'k>(&self, key: impl Into<KeyRef<'k>>) -> bool {
        self.bindings.variables.get(key.into()).is_some()
    }

    /// Returns unknown words if `key` has several alternatives.
    pub fn get_elements<'k>(&self, key: impl Into<KeyRef<'k>>) -> Elements {
        let key = key.into();
        match self.bindings.variables.get(key).map(|variable| variable.alternatives.as_slice()) {
            Some([elements]) => elements.clone(),
            Some(_) => create_unknown_elements(),
            None if key == Key::Arguments => Rc::default(),
            None => Rc::new([self.get_inherited(key).unwrap_or_else(|| Placeholder::Unset.into())]),
        }
    }

    /// Returns the first element, as `"$name"` does.
    pub fn get<'k>(&self, key: impl Into<KeyRef<'k>>) -> SymbolicString {
        SymbolicString {
            may_split: false,
            ..self.get_elements(key.into()).first().cloned().unwrap_or_default()
        }
    }

    /// Returns what `set_number` stored, or `None` if `key` is unset or has several alternatives.
    pub fn get_number(&self, key: KeyRef) -> Option<usize> {
        self.get(key).text.parse().ok()
    }

    pub fn set_number(&mut self, key: KeyRef, number: usize) {
        self.set(key, number.to_string().into());
    }

    /// Returns the value of `name` in the environment of a program that is started from this scope.
    pub fn get_exported(&self, name: &str) -> Option<SymbolicString> {
        let key = Key::Name(name);
        match self.bindings.variables.get(key) {
            Some(variable) => self.get_elements(key).first().filter(|_| variable.is_exported).cloned(),
            None => self.get_inherited(key),
        }
    }

    /// Yields the variables that the call itself has exported.
    pub fn list_exports(&self) -> impl Iterator<Item = (&str, SymbolicString)> {
        self.list_variables(&self.bindings.inheritable_variables)
    }

    /// Like `list_exports`, but only the variables with the name of a database or a stage, or with a database URL as value.
    pub fn list_target_exports(&self) -> impl Iterator<Item = (&str, SymbolicString)> {
        self.list_variables(&self.bindings.target_variables)
    }

    fn list_variables<'s>(
        &'s self,
        variables: &'s SharedMap<Variable>,
    ) -> impl Iterator<Item = (&'s str, SymbolicString)> {
        let entries = variables.list_entries().into_iter();
        entries.filter_map(|(key, _)| Some((key.as_key_ref().as_name()?, self.get(key))))
    }

    pub fn has_exported(&self) -> bool {
        self.bindings.has_exported
    }

    pub fn is_exported<'k>(&self, key: impl Into<KeyRef<'k>>) -> bool {
        let key = key.into();
        match self.bindings.variables.get(key) {
            Some(variable) => variable.is_exported,
            None => self.get_inherited(key).is_some(),
        }
    }

    pub fn list_inherited_names(&self) -> Vec<String> {
        self.bindings.environment.map(Host::list_variable_names).unwrap_or_default()
    }

    fn get_inherited(&self, key: KeyRef) -> Option<SymbolicString> {
        self.bindings.environment?.get_variable(key.as_name()?).map(SymbolicString::from_external)
    }

    pub fn set<'k>(&mut self, key: impl Into<KeyRef<'k>>, value: SymbolicString) {
        self.set_elements(key.into(), Rc::new([value]));
    }

    pub fn set_elements<'k>(&mut self, key: impl Into<KeyRef<'k>>, elements: Elements) {
        self.set_alternatives(key.into(), vec![elements]);
    }

    pub fn set_alternatives<'k>(&mut self, key: impl Into<KeyRef<'k>>, alternatives: Vec<Elements>) {
        let key = key.into();
        let is_exportable =
            key.as_name().is_some_and(|name| name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'));
        let is_exported = is_exportable && (self.exports_all || self.is_exported(key));
        self.store_variable(key, Variable { alternatives, is_exported });
    }

    pub fn export(&mut self, name: &str) {
        let key = Key::Name(name);
        self.store_variable(key, Variable { alternatives: self.get_alternatives(key), is_exported: true });
    }

    /// Stores `variable` with at most `MAX_VARIABLE_ALTERNATIVES` alternatives.
    fn store_variable(&mut self, key: KeyRef, mut variable: Variable) {
        if variable.alternatives.len() > MAX_VARIABLE_ALTERNATIVES {
            // Values that can make a target guarded are kept. One unknown value replaces the others.
            variable
                .alternatives
                .retain(|elements| elements.iter().any(|value| has_production_word(&value.text)));
            variable.alternatives.truncate(MAX_VARIABLE_ALTERNATIVES - 1);
            variable.alternatives.push(create_unknown_elements());
        }
        self.replace_variable(key, Some(Rc::new(variable)));
    }

    /// Gives `key` the value and the export flag that it has in `source`.
    pub fn restore<'k>(&mut self, key: impl Into<KeyRef<'k>>, source: &Self) {
        let key = key.into();
        self.replace_variable(key, source.bindings.variables.get(key).cloned());
    }

    fn replace_variable(&mut self, key: KeyRef, variable: Option<Rc<Variable>>) {
        let bindings = Rc::make_mut(&mut self.bindings);
        let inheritable = variable.clone().filter(|variable| variable.is_exported || key == Key::Cwd);
        let is_fork = variable.as_ref().is_some_and(|variable| variable.alternatives.len() > 1);
        bindings.has_forked |= is_fork;
        bindings.inheritable_forks.retain(|fork| fork.as_key_ref() != key);
        if is_fork && inheritable.is_some() && bindings.inheritable_forks.len() < MAX_FORKS {
            bindings.inheritable_forks.push(key.to_owned_key());
        }
        if let Some(name) = key.as_name() {
            bindings.has_exported |= inheritable.is_some();
            let target_variable = inheritable.clone().filter(|variable| variable.may_name_target(name));
            bindings.target_variables.set(key, target_variable);
        }
        bindings.inheritable_variables.set(key, inheritable);
        bindings.variables.set(key, variable);
    }

    pub fn has_forked(&self) -> bool {
        self.bindings.has_forked
    }

    /// Returns the keys with several alternatives that every command inherits, even without naming them.
    pub fn get_inheritable_forks(&self) -> &[OwnedKey] {
        &self.bindings.inheritable_forks
    }

    pub fn get_alternatives<'k>(&self, key: impl Into<KeyRef<'k>>) -> Vec<Elements> {
        let key = key.into();
        let variable = self.bindings.variables.get(key);
        variable.map_or_else(|| vec![self.get_elements(key)], |variable| variable.alternatives.clone())
    }

    pub fn get_function<'k>(&self, name: impl Into<KeyRef<'k>>) -> Option<Function> {
        let key = name.into();
        let function = self.bindings.functions.get(key)?;
        let is_from_parent =
            self.bindings.parent_functions.get(key).is_some_and(|inherited| Rc::ptr_eq(inherited, function));
        Some(Function { bodies: function.bodies.clone(), is_certain: function.is_certain && !is_from_parent })
    }

    pub fn define_function<'k>(&mut self, name: impl Into<KeyRef<'k>>, function: Function) {
        Rc::make_mut(&mut self.bindings).functions.set(name.into(), Some(Rc::new(function)));
    }

    /// Returns the keys whose values may differ between `self` and `other`.
    pub fn find_differing_keys(&self, other: &Self) -> Vec<OwnedKey> {
        self.bindings.variables.find_differing_keys(&other.bindings.variables)
    }

    /// Adds the alternatives of `other`. Returns whether any of them was new.
    pub fn merge(&mut self, other: &Self) -> bool {
        self.merge_with(other, |elements| elements)
    }

    /// Like `merge`, but adds an unknown value for each new alternative, so that a loop reaches a fixed point.
    pub fn widen(&mut self, other: &Self) -> bool {
        self.merge_with(other, |_| create_unknown_elements())
    }

    fn merge_with(&mut self, other: &Self, map_new_alternative: fn(Elements) -> Elements) -> bool {
        self.exits_on_error &= other.exits_on_error;
        self.exports_all |= other.exports_all;
        self.merge_functions(other);
        let mut has_grown = false;
        for key in &self.find_differing_keys(other) {
            let key = key.as_key_ref();
            let mut alternatives = self.get_alternatives(key);
            let (old_count, was_unknown) =
                (alternatives.len(), alternatives.contains(&create_unknown_elements()));
            for candidate in other.get_alternatives(key) {
                let is_new = |elements: &Elements| {
                    !alternatives.iter().any(|present| has_same_text(present, elements))
                };
                let added = Some(candidate).filter(is_new).map(map_new_alternative).filter(is_new);
                alternatives.extend(added);
            }
            has_grown |= alternatives.len() > old_count && !was_unknown;
            let is_exported = self.is_exported(key) || other.is_exported(key);
            self.store_variable(key, Variable { alternatives, is_exported });
        }
        has_grown
    }

    pub fn merge_functions(&mut self, other: &Self) {
        for name in &self.bindings.functions.find_differing_keys(&other.bindings.functions) {
            let functions = [self.get_function(name), other.get_function(name)];
            let is_certain = functions
                .iter()
                .all(|function| function.as_ref().is_some_and(|function| function.is_certain));
            let mut bodies: Vec<FunctionBody> = Vec::new();
            for body in functions.into_iter().flatten().flat_map(|function| function.bodies) {
                if !bodies.iter().any(|present| Rc::ptr_eq(&present.command, &body.command)) {
                    bodies.push(body);
                }
            }
            self.define_function(name, Function { bodies, is_certain });
        }
    }
}

/// Merges the scopes of two paths through the control flow. `None` is an unreachable path.
pub fn merge_scopes<'a>(left: Option<Scope<'a>>, right: Option<Scope<'a>>) -> Option<Scope<'a>> {
    match (left, right) {
        (Some(mut left), Some(right)) => {
            left.merge(&right);
            Some(left)
        }
        (left, right) => left.or(right),
    }
}

fn create_unknown_elements() -> Elements {
    Rc::new([SymbolicString::any_words()])
}

/// Ignores stream ids, since each evaluation of a substitution opens a new stream for the same value.
fn has_same_text(left: &[SymbolicString], right: &[SymbolicString]) -> bool {
    left.iter().map(|value| &value.text).eq(right.iter().map(|value| &value.text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_variable_name_aliases_other_state() {
        let mut scope = Scope::new(None, "/app");
        [".", "..", "@"].into_iter().for_each(|name| scope.set(name, "x".into()));
        assert_eq!(scope.get_cwd().text, "/app");
        assert!(!scope.is_set_by_call(Key::DirectoryStack) && scope.get_elements(Key::Arguments).is_empty());
    }

    #[test]
    fn a_child_process_inherits_only_the_cwd_and_exports() {
        let mut scope = Scope::new(None, "/app");
        scope.set("PRIVATE", "a".into());
        scope.exports_all = true;
        scope.set("PUBLIC", "b".into());
        scope.set(Key::Arguments, "c".into());
        let child = scope.to_child_process();
        assert_eq!(child.get_cwd().text, "/app");
        assert_eq!(Vec::from_iter(child.list_exports()), [("PUBLIC", "b".into())]);
        assert!(!child.is_set_by_call("PRIVATE") && !child.is_set_by_call(Key::Arguments));
    }

    #[test]
    fn merging_forks_the_cwd() {
        let (mut scope, other) = (Scope::new(None, "/a"), Scope::new(None, "/b"));
        assert!(scope.merge(&other));
        assert!(!scope.merge(&other));
        assert_eq!(scope.get_inheritable_forks(), [Key::Cwd]);
        assert_eq!((scope.get_alternatives(Key::Cwd).len(), scope.get_cwd().as_literal()), (2, None));
    }

    #[test]
    fn widening_reaches_a_fixed_point() {
        let mut scope = Scope::new(None, "/a");
        assert!(scope.widen(&Scope::new(None, "/b")));
        assert!(!scope.widen(&Scope::new(None, "/c")));
    }
}
