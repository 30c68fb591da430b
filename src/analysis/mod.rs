//! The abstract interpreter: evaluates a tool call without running it, and returns its actions.
//!
//! `shell` implements Bash's semantics down to an argv. `command` evaluates the argv by its catalog entry, and
//! passes any nested script or command back to `shell`.

mod budget;
mod command;
mod credentials;
mod dataflow;
mod declared_reads;
mod files;
mod frame;
mod handlers;
mod key;
mod mcp;
mod scope;
mod script;
mod shared_map;
mod shell;
mod source_files;
mod tools;
mod usage;
mod vfs;
mod written_files;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use budget::{Budget, estimate_action_bytes};
use credentials::CredentialTrace;
pub use credentials::{find_guarded_passwords, list_guarded_passwords};
use dataflow::Dataflow;
use frame::Frame;
use scope::Scope;
use shell::{CallStackEntry, ShellState};
use source_files::SourceFiles;
use usage::ActionContext;
use vfs::Vfs;

use crate::config::Config;
use crate::host::Host;
use crate::model::action::{Action, Effect};
use crate::model::call::{Tool, ToolCall};
use crate::model::provenance::Provenance;
use crate::model::source::SourceFile;
use crate::model::target::Target;
use crate::model::value::StreamId;
use crate::resolver::Resolver;
use crate::syntax::scripts::tree::TreeCache;
use crate::util::limits::{Limit, MAX_RETAINED_BYTES};

#[derive(Default)]
pub struct Analysis<'a> {
    /// The actions that the call may perform, in order of evaluation.
    pub actions: Vec<Action<'a>>,
    /// The files that were evaluated, including those that only set variables.
    pub source_files: Vec<Rc<SourceFile>>,
}

pub fn analyze_call<'a>(call: &'a ToolCall<'a>, host: &'a dyn Host, config: &'a Config) -> Analysis<'a> {
    let mut interpreter = Interpreter {
        host,
        config,
        resolver: Resolver::new(host, config),
        source: "",
        source_files: SourceFiles::new(&call.cwd),
        shell: ShellState::new(Scope::new_local(host, &call.cwd)),
        budget: Budget::default(),
        vfs: Vfs::new(host),
        dataflow: Dataflow::default(),
        credentials: CredentialTrace::default(),
        actions: Vec::new(),
        action_outputs: Vec::new(),
        action_contexts: Vec::new(),
        switches: Vec::new(),
        import_paths: Vec::new(),
        trees: TreeCache::default(),
        tunnel_targets: BTreeMap::new(),
        pending_git_index: None,
        ordinary_variable_names: BTreeSet::new(),
        code_provenance: Provenance::default(),
    };
    interpreter.eval_tool(&call.tool);
    interpreter.classify_actions(matches!(call.tool, Tool::Mcp { .. }));
    interpreter.find_marker_writes(&call.tool);
    interpreter.take_analysis()
}

struct Interpreter<'a> {
    host: &'a dyn Host,
    config: &'a Config,
    resolver: Resolver<'a>,
    /// The text of the call, which spans index into.
    source: &'a str,
    source_files: SourceFiles<'a>,
    shell: ShellState<'a>,
    budget: Budget,
    vfs: Vfs<'a>,
    dataflow: Dataflow,
    credentials: CredentialTrace<'a>,
    actions: Vec<Action<'a>>,
    /// The standard output of each of `actions`.
    action_outputs: Vec<StreamId>,
    /// The working directory and the input of each of `actions`.
    action_contexts: Vec<ActionContext>,
    /// The client defaults that commands such as `kubectl config use-context` have changed.
    switches: Vec<command::ContextSwitch>,
    /// The import path of each proven Python filter, for `check_written_modules`.
    import_paths: Vec<script::ImportPath>,
    /// The syntax tree that the filter check passes on to the evaluation of the same program.
    trees: TreeCache,
    /// Cache of the guarded target that each loopback port is forwarded to, or the error of the search.
    tunnel_targets: BTreeMap<u16, Result<Option<Target>, String>>,
    /// The index of the git action that the current simple command emitted, for `record_git_success`.
    pending_git_index: Option<usize>,
    /// Cache of variable names that match neither the production nor the secret name patterns.
    ordinary_variable_names: BTreeSet<String>,
    /// The provenance of the scripts and queries that are being evaluated.
    code_provenance: Provenance,
}

impl<'a> Interpreter<'a> {
    /// Appends an action with `effect`, attributed to the command of `frame`.
    fn emit(&mut self, frame: &Frame, effect: Effect<'a>) {
        let is_new_command =
            self.actions.last().is_none_or(|last| !Rc::ptr_eq(&last.command, &frame.command));
        self.budget.action_bytes += estimate_action_bytes(&effect, frame, is_new_command);
        if matches!(effect, Effect::PrintSecret(_)) {
            self.trace_variable_listing(frame);
        }
        self.actions.push(Action {
            effect,
            location: frame.location.clone(),
            classification: None,
            command: frame.command.clone(),
            span: frame.span,
            source: frame.source.clone(),
            sinks: Default::default(),
            is_by_redirect: false,
            succeeded_indices: Vec::new(),
            code_provenance: self.code_provenance.clone(),
            usage: None,
            printed_credentials: Vec::new(),
            writes_marker: false,
        });
        self.action_outputs.push(frame.stdout);
        self.action_contexts.push(ActionContext::new(&self.shell.scope, frame));
    }

    /// Reports that a check was cut short. `cause` is a clause that names the limit or the error.
    fn emit_unchecked(&mut self, frame: &Frame, cause: impl ToString) {
        self.emit(frame, Effect::Unchecked { cause: cause.to_string() });
    }

    /// Ends the evaluation. Only the first exceeded `limit` is reported.
    fn emit_over_limit(&mut self, frame: &Frame, limit: Limit) {
        if self.budget.exhaust() {
            self.emit(frame, Effect::OverLimit(limit));
        }
    }

    /// Returns whether the budget covers `step_count` and the estimated memory. Otherwise reports the limit and
    /// ends the evaluation.
    fn consume_steps(&mut self, frame: &Frame, step_count: usize) -> bool {
        if self.budget.action_bytes + self.dataflow.estimate_bytes() > MAX_RETAINED_BYTES {
            self.emit_over_limit(frame, Limit::Memory);
        }
        let is_within_budget = self.budget.consume(step_count);
        if !is_within_budget {
            self.emit_over_limit(frame, Limit::Expansions);
        }
        is_within_budget
    }

    /// Like `consume_steps`, for copying `byte_count` bytes into a value that is not split into words.
    fn consume_copied_bytes(&mut self, frame: &Frame, byte_count: usize) -> bool {
        if !self.budget.record_copy(byte_count) {
            self.emit_over_limit(frame, Limit::Expansions);
        }
        self.consume_steps(frame, 0)
    }

    /// Calls `eval` one nesting level deeper, unless that exceeds the limit of depth, memory or steps.
    fn with_depth_guard<T: Default>(&mut self, frame: &Frame, eval: impl FnOnce(&mut Self) -> T) -> T {
        if self.budget.is_at_max_depth() {
            self.emit_over_limit(frame, Limit::CallDepth);
        }
        if !self.consume_steps(frame, 1) {
            return T::default();
        }
        self.budget.increment_depth();
        let result = eval(self);
        self.budget.decrement_depth();
        result
    }

    /// Calls `eval` with `entry` on the call stack. Returns `None` if the stack already holds `entry`.
    fn with_recursion_guard<T>(
        &mut self,
        entry: CallStackEntry,
        eval: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        if !self.shell.push_call(entry) {
            return None;
        }
        let result = eval(self);
        self.shell.pop_call();
        Some(result)
    }

    /// Calls `eval` as a child process with `scope`, and discards its changes to the shell state.
    fn with_child_scope<T>(&mut self, scope: Scope<'a>, eval: impl FnOnce(&mut Self) -> T) -> T {
        let parent = self.shell.enter_child(scope);
        let result = eval(self);
        self.shell.leave_child(parent);
        result
    }

    /// Returns the actions, each with the sinks that its output reaches.
    fn take_analysis(&mut self) -> Analysis<'a> {
        declared_reads::apply_declared_reads(&mut self.actions, &self.config.reads.commands);
        self.check_written_modules();
        self.describe_usage();
        if self.dataflow.is_exhausted() {
            self.emit_over_limit(&Frame::new(Vec::new()), Limit::Expansions);
        }
        self.dataflow.propagate_sinks();
        self.find_printed_credentials();
        for (action, stream) in self.actions.iter_mut().zip(&self.action_outputs) {
            action.sinks = self.dataflow.get_sinks(*stream);
        }
        Analysis {
            actions: std::mem::take(&mut self.actions),
            source_files: std::mem::take(&mut self.source_files.files),
        }
    }
}
