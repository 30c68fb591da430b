//! Runs the commands that tagout allows, and reports those that have side effects.

use std::collections::{BTreeMap, BTreeSet};

use tagout::Guard;
use tagout::model::call::{Tool, ToolCall};
use tagout::model::verdict::Decision;

use crate::entries::{NamedEntry, ProvenCommands, get_program, starts_with_words};
use crate::probes;
use crate::sandbox::Sandbox;
use crate::support::TestEnv;
use crate::tolerated::{self, Exception};
use crate::trace::Event;

/// The number of working argument suffixes to try with each flag, since a flag may conflict with the first.
const MAX_SUFFIXES: usize = 2;

pub struct Oracle<'a> {
    guard: Guard<'a>,
    env: &'a TestEnv,
    sandbox: Sandbox,
    exceptions: BTreeMap<String, Exception>,
    probed_failing_flags: BTreeSet<String>,
    pub run_count: usize,
    pub failures: Vec<String>,
    pub proven: ProvenCommands,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    NotAllowed,
    /// The command failed, often because a server or a device is missing.
    Inconclusive,
    TimedOut,
    Proven,
    SideEffect,
}

impl<'a> Oracle<'a> {
    pub fn new(guard: Guard<'a>, env: &'a TestEnv, sandbox: Sandbox) -> Self {
        let (probed_failing_flags, failures, proven) = Default::default();
        Self {
            guard,
            env,
            sandbox,
            exceptions: tolerated::load_exceptions(),
            probed_failing_flags,
            run_count: 0,
            failures,
            proven,
        }
    }

    pub fn probe_examples(&mut self, catalog_entry: &NamedEntry) {
        let commands = catalog_entry.expand_commands();
        for example in &catalog_entry.definition.reads {
            let command = commands
                .iter()
                .filter(|command| starts_with_words(example, command))
                .max_by_key(|command| command.len());
            if let (Outcome::Proven, Some(command)) = (self.trace_if_allowed(example), command) {
                self.proven.0.entry(command.clone()).or_default();
            }
        }
    }

    /// Finds arguments with which `command` succeeds, then runs it with each of `flags` added.
    pub fn probe_command(
        &mut self,
        command: &str,
        catalog_entry: &NamedEntry,
        flags: &[(&str, Vec<String>)],
    ) {
        let mut working_suffixes = Vec::new();
        let mut failing_suffix = None;
        for suffix in probes::build_argument_suffixes(catalog_entry) {
            if working_suffixes.len() == MAX_SUFFIXES {
                break;
            }
            match self.trace_if_allowed(&format!("{command} {suffix}")) {
                Outcome::Proven => working_suffixes.push(suffix),
                Outcome::Inconclusive => failing_suffix = failing_suffix.or(Some(suffix)),
                Outcome::NotAllowed | Outcome::TimedOut | Outcome::SideEffect => {}
            }
        }
        if !working_suffixes.is_empty() {
            let proven =
                flags.iter().filter(|(_, usages)| self.is_flag_proven(command, usages, &working_suffixes));
            let aliases: Vec<_> = proven.map(|(alias, _)| alias.to_string()).collect();
            self.proven.0.entry(command.into()).or_default().extend(aliases);
        } else if let Some(suffix) = failing_suffix {
            self.probe_failing_command(command, catalog_entry, flags, &suffix);
        }
    }

    /// Runs each flag once per entry and program. The trace still shows the side effects that precede the failure.
    fn probe_failing_command(
        &mut self,
        command: &str,
        catalog_entry: &NamedEntry,
        flags: &[(&str, Vec<String>)],
        suffix: &str,
    ) {
        for (alias, usages) in flags {
            if self.probed_failing_flags.insert(format!(
                "{} {} {alias}",
                catalog_entry.key,
                get_program(command)
            )) {
                usages.iter().find(|flag| {
                    self.trace_if_allowed(&format!("{command} {flag} {suffix}")) != Outcome::NotAllowed
                });
            }
        }
    }

    fn is_flag_proven(&mut self, command: &str, usages: &[String], suffixes: &[String]) -> bool {
        let lines = suffixes
            .iter()
            .flat_map(|suffix| usages.iter().map(move |flag| format!("{command} {flag} {suffix}")));
        let mut outcomes = lines.map(|line| self.trace_if_allowed(&line));
        outcomes.find(|outcome| !matches!(outcome, Outcome::NotAllowed | Outcome::Inconclusive))
            == Some(Outcome::Proven)
    }

    /// The matcher treats `--help` and `--version` as reads for every program in the catalog.
    pub fn probe_help_flags(&mut self, program: &str) {
        for flag in ["--help", "--version"] {
            self.trace_if_allowed(&format!("{program} {flag}"));
        }
    }

    fn trace_if_allowed(&mut self, line: &str) -> Outcome {
        let remote = format!("ssh prod {}", shlex::try_quote(line).unwrap());
        if self.guard.judge_command(&remote, &self.env.project).decision != Decision::Allow {
            return Outcome::NotAllowed;
        }
        self.run_count += 1;
        let (trace, programs) = (self.sandbox.run(line), self.list_programs(line));
        let unexpected: Vec<&Event> = trace
            .events
            .iter()
            .filter(|event| !tolerated::is_tolerated(&self.exceptions, &programs, event))
            .collect();
        if !unexpected.is_empty() {
            self.failures.push(format!("{line}\t{unexpected:?}"));
            Outcome::SideEffect
        } else if trace.succeeded() {
            Outcome::Proven
        } else if trace.timed_out() {
            Outcome::TimedOut
        } else {
            Outcome::Inconclusive
        }
    }

    /// Returns the programs that tagout's analysis finds in `line`.
    fn list_programs(&self, line: &str) -> Vec<String> {
        let call = ToolCall { cwd: self.env.project.clone(), tool: Tool::Shell(line.into()) };
        let actions = self.guard.analyze(&call);
        let commands = actions.iter().flat_map(|action| {
            std::iter::successors(Some(&action.command), |command| command.wrapper.as_ref())
        });
        let paths = commands.filter_map(|command| Some(command.argv.first()?.text.as_str()));
        let paths = paths.chain([get_program(line)]);
        paths.filter_map(|path| path.rsplit('/').next()).map(String::from).collect()
    }
}
