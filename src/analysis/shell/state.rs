//! The state of the shell that is being evaluated.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::analysis::frame::Frame;
use crate::analysis::scope::{Scope, merge_scopes};
use crate::model::paths::{normalize_lexically, remove_dot_segments};
use crate::model::value::{Placeholder, StreamId, SymbolicString};
use crate::syntax::bash::Command;

/// The scope after a command, for each exit status. `None` is an impossible status; both are `None` after `exit`.
#[derive(Default)]
pub struct Flow<'a> {
    pub(super) succeeded: Option<Scope<'a>>,
    pub(super) failed: Option<Scope<'a>>,
}

impl<'a> Flow<'a> {
    pub(super) fn merge(self, other: Self) -> Self {
        Self {
            succeeded: merge_scopes(self.succeeded, other.succeeded),
            failed: merge_scopes(self.failed, other.failed),
        }
    }

    pub(super) fn negate(self) -> Self {
        Self { succeeded: self.failed, failed: self.succeeded }
    }

    pub(super) fn into_scope(self) -> Option<Scope<'a>> {
        merge_scopes(self.succeeded, self.failed)
    }

    pub(super) fn update_scopes(mut self, update: impl Fn(&mut Scope<'a>)) -> Self {
        self.succeeded.iter_mut().chain(&mut self.failed).for_each(update);
        self
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jump {
    Break,
    Continue,
    /// A `break` or `continue` with a count, which any enclosing loop may receive.
    MultiLevel,
    Return,
}

pub struct Trap<'a> {
    pub(super) frame: Frame,
    pub(super) handler: SymbolicString,
    /// The scope of the `trap` command.
    pub(super) defining_scope: Scope<'a>,
}

/// A function, file or recipe that is being evaluated. Meeting an equal entry again is recursion.
#[derive(PartialEq)]
pub enum CallStackEntry {
    /// `definition` tells a recursive call from the call of a function that has redefined its own name.
    Function {
        name: String,
        definition: Option<*const Command>,
        is_recursive_call: bool,
    },
    /// `content` tells a file from a rewritten file at the same path.
    Script {
        path: String,
        content: Option<StreamId>,
        arguments: String,
    },
    GitAlias {
        key: String,
        directory: String,
    },
    Sourced(String),
    Sql(String),
    Recipe {
        directory: PathBuf,
        name: String,
    },
}

/// What `ShellState::leave_child` restores.
pub struct ParentShell<'a> {
    scope: Scope<'a>,
    jump_count: usize,
}

pub struct ShellState<'a> {
    pub scope: Scope<'a>,
    /// The scope at each `break`, `continue` and `return`, until its loop or function takes it.
    jumps: Vec<(Jump, Scope<'a>)>,
    /// The traps whose handlers have not been evaluated yet.
    pub(super) traps: Vec<Trap<'a>>,
    pub(super) read_only_names: BTreeSet<String>,
    /// The variables that have been assigned while a trap was set.
    pub(super) names_assigned_under_trap: BTreeSet<String>,
    /// The connection variables that any shell of the call has assigned. A wrapper may pass them on unseen.
    pub(super) assigned_connection_names: BTreeSet<String>,
    /// The paths in the config variables that any local shell of the call has exported.
    pub exported_config_paths: Vec<SymbolicString>,
    /// The values from commands or files that the call has exported in variables which a client may show.
    pub exported_settings: Vec<SymbolicString>,
    call_stack: Vec<CallStackEntry>,
}

impl<'a> ShellState<'a> {
    pub fn new(scope: Scope<'a>) -> Self {
        Self {
            scope,
            jumps: Vec::new(),
            traps: Vec::new(),
            read_only_names: BTreeSet::new(),
            names_assigned_under_trap: BTreeSet::new(),
            assigned_connection_names: BTreeSet::new(),
            exported_config_paths: Vec::new(),
            exported_settings: Vec::new(),
            call_stack: Vec::new(),
        }
    }

    /// Returns the flow of a command that succeeds, fails, or (`None`) may do either.
    pub(super) fn exit_with_status(&self, succeeds: Option<bool>) -> Flow<'a> {
        let clone_scope_unless = |outcome: bool| (succeeds != Some(outcome)).then(|| self.scope.clone());
        Flow { succeeded: clone_scope_unless(false), failed: clone_scope_unless(true) }
    }

    pub(super) fn record_assignment(&mut self, name: &str) {
        if !self.traps.is_empty() {
            self.names_assigned_under_trap.insert(name.to_owned());
        }
    }

    pub(super) fn get_jump_count(&self) -> usize {
        self.jumps.len()
    }

    /// Returns the flow of the jump command, after which the next command is unreachable.
    pub(super) fn record_jump(&mut self, jump: Jump) -> Flow<'a> {
        self.jumps.push((jump, self.scope.clone()));
        Flow::default()
    }

    /// Removes the jumps of `kind` from index `first_jump` on, and returns their merged scope. A
    /// `Jump::MultiLevel` is merged too, but stays for the outer loops.
    pub(super) fn take_jumps(&mut self, first_jump: usize, kind: Jump) -> Option<Scope<'a>> {
        let mut merged = None;
        for (jump, scope) in self.jumps.split_off(first_jump.min(self.jumps.len())) {
            if jump == kind || jump == Jump::MultiLevel {
                merged = merge_scopes(merged, Some(scope.clone()));
            }
            if jump != kind {
                self.jumps.push((jump, scope));
            }
        }
        merged
    }

    /// Switches to `scope`, which belongs to a subshell or a child process.
    pub fn enter_child(&mut self, scope: Scope<'a>) -> ParentShell<'a> {
        ParentShell { scope: std::mem::replace(&mut self.scope, scope), jump_count: self.jumps.len() }
    }

    /// Discards the scope and the jumps of the child.
    pub fn leave_child(&mut self, parent: ParentShell<'a>) {
        self.scope = parent.scope;
        self.jumps.truncate(parent.jump_count);
    }

    /// Pushes `entry` on the call stack. Returns false, and pushes nothing, if the stack already holds it.
    #[must_use]
    pub fn push_call(&mut self, entry: CallStackEntry) -> bool {
        let is_new = !self.call_stack.contains(&entry);
        if is_new {
            self.call_stack.push(entry);
        }
        is_new
    }

    pub fn pop_call(&mut self) {
        self.call_stack.pop();
    }

    /// Joins a relative `path` to the cwd, if there is one. A path that starts with unknown text is not joined.
    pub fn to_absolute_path(&self, path: &SymbolicString) -> SymbolicString {
        let is_rooted =
            path.text.starts_with(['/', Placeholder::AnyText.sentinel(), Placeholder::Unset.sentinel()]);
        let directory = if is_rooted { SymbolicString::default() } else { self.scope.get_cwd() };
        let is_remote_home =
            !directory.text.starts_with('/') && (path.text == "~" || path.text.starts_with("~/"));
        if directory.text.is_empty() || is_remote_home {
            return path.with_text(remove_dot_segments(&path.text));
        }
        let mut joined = path.with_text(remove_dot_segments(&[&directory.text, "/", &path.text].concat()));
        joined.provenance.merge(&directory.provenance);
        SymbolicString { is_glob: path.is_glob || directory.is_glob, ..joined }
    }

    /// Like `to_absolute_path`, but also resolves `..` lexically, as `cd` does.
    pub fn to_normalized_path(&self, path: &SymbolicString) -> SymbolicString {
        let path = self.to_absolute_path(path);
        path.with_text(normalize_lexically(&path.text))
    }

    /// Expands a leading `~` in a `path` that no shell has expanded, such as the argument of a file tool.
    pub fn expand_tilde(&self, path: &str) -> SymbolicString {
        match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => format!("{}{rest}", self.scope.get("HOME").text).into(),
            None => path.into(),
        }
    }

    /// Returns the output of `pwd`.
    pub(super) fn get_pwd(&self) -> SymbolicString {
        let directory = self.scope.get_cwd();
        if directory.text.is_empty() { ".".into() } else { directory }
    }

    /// Returns the characters of `IFS`. Bash does not inherit that variable from the environment.
    pub(super) fn get_ifs(&self) -> String {
        let elements = self.scope.is_set_by_call("IFS").then(|| self.scope.get_elements("IFS"));
        elements.as_ref().and_then(|elements| elements.first()?.as_literal()).unwrap_or(" \t\n").to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_shell() -> ShellState<'static> {
        ShellState::new(Scope::new_remote())
    }

    #[test]
    fn take_jumps_keeps_other_kinds_and_earlier_jumps() {
        let mut shell = create_shell();
        for (jump, value) in [(Jump::Break, "outer"), (Jump::Return, "return"), (Jump::Break, "inner")] {
            shell.scope.set("A", value.into());
            shell.record_jump(jump);
        }
        assert_eq!(shell.take_jumps(1, Jump::Break).unwrap().get("A").text, "inner");
        assert!(shell.take_jumps(1, Jump::Break).is_none());
        assert_eq!(shell.get_jump_count(), 2);
    }

    #[test]
    fn a_multi_level_jump_reaches_every_loop() {
        let mut shell = create_shell();
        shell.record_jump(Jump::MultiLevel);
        assert!(shell.take_jumps(0, Jump::Continue).is_some() && shell.take_jumps(0, Jump::Break).is_some());
    }

    #[test]
    fn a_child_leaves_no_variables_or_jumps() {
        let mut shell = create_shell();
        let parent = shell.enter_child(shell.scope.clone());
        shell.scope.set("A", "a".into());
        shell.record_jump(Jump::Return);
        shell.leave_child(parent);
        assert_eq!((shell.scope.is_set_by_call("A"), shell.get_jump_count()), (false, 0));
    }

    #[test]
    fn push_call_rejects_recursion() {
        let (mut shell, create_entry) = (create_shell(), || CallStackEntry::Sourced("a.sh".into()));
        assert!(shell.push_call(create_entry()));
        assert!(!shell.push_call(create_entry()));
        shell.pop_call();
        assert!(shell.push_call(create_entry()));
    }

    #[test]
    fn relative_paths_start_at_the_cwd() {
        let mut shell = create_shell();
        assert_eq!(shell.to_absolute_path(&"logs/a".into()).text, "logs/a");
        shell.scope.set_cwd("/srv/app".into());
        assert_eq!(shell.to_absolute_path(&"./a".into()).text, "/srv/app/a");
        assert_eq!(shell.to_normalized_path(&"../a".into()).text, "/srv/a");
        assert_eq!(shell.to_absolute_path(&"/etc/a".into()).text, "/etc/a");
    }
}
