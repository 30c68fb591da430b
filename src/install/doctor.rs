//! Verifies that the hook works, by running each registered command on a payload that it must deny.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::change::FileEdit;
use super::check::Check;
use super::paths::{InstallPaths, InstallScope, read_entries};
use super::registration::{self, HookEntry};
use super::snapshot_check::check_snapshot_store;
use super::{claude_settings, config_layers};
use crate::agent::{Agent, CLAUDE};
use crate::config::{Config, Mode, Overrides};
use crate::host::child::{ChildProcess, ProcessOutput, StderrMode};
use crate::store::unlock;

const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

/// A missing registration is an error if the user selected `agents` (`is_explicit`) or if no agent is
/// registered, and otherwise a warning.
pub fn run_checks(paths: &InstallPaths, agents: &[&Agent], is_explicit: bool) -> Result<Vec<Check>> {
    let reports = agents.iter().map(|agent| check_agent(paths, agent)).collect::<Result<Vec<_>>>()?;
    let report_unregistered =
        if is_explicit || reports.iter().all(Vec::is_empty) { Check::error } else { Check::warning };
    let mut checks = Vec::new();
    for (agent, report) in agents.iter().zip(reports) {
        if report.is_empty() {
            let fix = format!(
                "run `{}`, or add --user for every project",
                format_install_command(agent, InstallScope::Project)
            );
            checks.push(report_unregistered(format!("{}: the hook is not registered", agent.title), fix));
        }
        checks.extend(report);
    }
    checks.extend(check_mirror(paths, agents, InstallScope::User)?);
    checks.extend(check_mirror(paths, agents, InstallScope::System)?);
    if agents.contains(&&CLAUDE) {
        checks.extend(claude_settings::check_claude_settings(paths));
    }
    let config = Config::load(paths.host, &paths.cwd, &Overrides::default());
    checks.extend(check_config(&config));
    checks.push(check_snapshot_store(paths.host, &config.undo));
    checks.extend(config_layers::check_layers(paths.host, &paths.cwd, &config));
    let grants = if config.permits_grants() { unlock::read_active_grants(paths.host) } else { Vec::new() };
    checks
        .extend(grants.iter().map(|grant| Check::warning(unlock::format_grant(grant), "run `tagout lock`")));
    checks.push(match which::which("shellcheck") {
        Ok(_) => Check::passed("shellcheck is installed".into()),
        Err(_) => Check::warning(
            "shellcheck is not installed, so edited scripts are not linted",
            "install shellcheck",
        ),
    });
    Ok(checks)
}

fn check_agent(paths: &InstallPaths, agent: &Agent) -> Result<Vec<Check>> {
    let mut files = vec![(InstallScope::User, paths.get_settings_path(agent, InstallScope::User))];
    let mut checks = Vec::new();
    if paths.has_project() {
        files.push((InstallScope::Project, paths.get_settings_path(agent, InstallScope::Project)));
    }
    if *agent == CLAUDE {
        files.push((InstallScope::Project, claude_settings::get_local_settings_path(paths)));
        let managed = claude_settings::find_managed_entries(paths);
        if !managed.is_empty() {
            checks.push(probe_entries(
                paths,
                agent,
                &managed,
                &format!("{}: the managed hook", agent.title),
                InstallScope::System,
            ));
        }
        if claude_settings::has_plugin(paths) {
            let registered = registration::parse_entries(agent.setup.template, agent.setup.format)?;
            let name = format!("{}: the plugin", agent.title);
            checks.push(probe_entries(paths, agent, &registered, &name, InstallScope::Project));
        }
    }
    for (scope, file) in files {
        checks.extend(check_settings_file(paths, agent, scope, &file)?);
    }
    if let Some(step) = agent.setup.manual_step.filter(|_| !checks.is_empty()) {
        checks.push(Check::warning(format!("{}: one step cannot be checked from here", agent.title), step));
    }
    Ok(checks)
}

fn check_settings_file(
    paths: &InstallPaths,
    agent: &Agent,
    scope: InstallScope,
    file: &Path,
) -> Result<Vec<Check>> {
    let name = format!("{}: {}", agent.title, file.display());
    let registered = match read_entries(file, agent) {
        Ok(registered) if registered.is_empty() => return Ok(Vec::new()),
        Ok(registered) => registered,
        Err(error) => {
            return Ok(vec![Check::error(format!("{name} cannot be read: {error:#}"), "correct the file")]);
        }
    };
    let mut checks = vec![probe_entries(paths, agent, &registered, &name, scope)];
    let expected =
        registration::parse_entries(&paths.render_registration(agent, scope)?, agent.setup.format)?;
    if let Some(difference) = registration::describe_difference(&registered, &expected) {
        let message = format!("{name} {difference}");
        checks.push(Check::warning(message, format!("run `{}`", format_install_command(agent, scope))));
    }
    Ok(checks)
}

fn probe_entries(
    paths: &InstallPaths,
    agent: &Agent,
    entries: &[HookEntry],
    name: &str,
    scope: InstallScope,
) -> Check {
    let commands: BTreeSet<_> =
        entries.iter().filter(|entry| entry.runs_before_tools()).map(|entry| &entry.command).collect();
    let run_probes = || {
        ensure!(!commands.is_empty(), "nothing runs before a tool call");
        commands.iter().try_for_each(|command| run_probe(paths, agent, command))
    };
    match run_probes() {
        Ok(()) => Check::passed(format!("{name} is live: it denied a test write to a vault")),
        Err(error) => {
            let on_path = if scope == InstallScope::Project { "put tagout on PATH, " } else { "" };
            let fix = format!(
                "{on_path}run `{}`, and check the config's mode and rules",
                format_install_command(agent, scope)
            );
            Check::error(format!("{name} is not live: {error:#}"), fix)
        }
    }
}

fn run_probe(paths: &InstallPaths, agent: &Agent, command: &str) -> Result<()> {
    // A temporary state directory keeps the probe out of the user's log.
    let state = tempfile::tempdir()?;
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", command])
        .current_dir(&paths.project)
        .env("CLAUDE_PROJECT_DIR", &paths.project)
        .env("XDG_STATE_HOME", state.path());
    let child = ChildProcess::spawn(&mut shell, Some(agent.setup.probe_payload), StderrMode::Discard)?;
    let ProcessOutput { status, output: reply } = child.wait_until(Instant::now() + PROBE_TIMEOUT)?;
    let status = status.context("its command did not answer")?;
    ensure!(status.success(), "its command failed ({status})");
    let is_one_object = serde_json::from_str::<serde_json::Value>(&reply).is_ok();
    ensure!(
        is_one_object && reply.contains(r#":"deny""#),
        "a test write to a vault got the reply `{}`",
        reply.trim()
    );
    Ok(())
}

fn check_mirror(paths: &InstallPaths, agents: &[&Agent], scope: InstallScope) -> Result<Option<Check>> {
    let mut registered = agents
        .iter()
        .filter_map(|agent| read_entries(&paths.get_settings_path(agent, scope), agent).ok())
        .flatten();
    let mirror_path = paths.get_mirror_path(scope);
    let get_program = |entry: HookEntry| shlex::split(&entry.command)?.into_iter().next();
    let is_fallback =
        scope == InstallScope::User && agents.iter().any(|agent| paths.has_mirror_fallback(agent));
    if !is_fallback
        && !registered
            .any(|entry| get_program(entry).is_some_and(|program| mirror_path == Path::new(&program)))
    {
        return Ok(None);
    }
    let mirror = paths.plan_mirror_update(scope)?;
    let format_state = |state| format!("the mirror {} is {state}", mirror.path.display());
    Ok(Some(match mirror.edit {
        FileEdit::Keep => Check::passed(format_state("current")),
        _ => Check::error(
            format_state(if mirror.path.exists() { "stale" } else { "missing" }),
            format!("run `tagout install{}`", if is_fallback { "" } else { format_scope_flag(scope) }),
        ),
    }))
}

fn check_config(config: &Config) -> Vec<Check> {
    let report_error = |error| {
        Check::error(format!("the config is broken: {error}"), "correct it; until then nothing is allowed")
    };
    let mut checks: Vec<_> = config.errors.iter().map(report_error).collect();
    checks.extend(config.project_files.iter().filter(|file| !file.trusted).map(|file| {
        let message = format!("{} is not trusted, so it can only tighten", file.path.display());
        Check::warning(message, "read it, then run `tagout trust`")
    }));
    if config.mode < Mode::Interactive {
        checks.push(Check::error(
            "the mode is off or warn, so nothing is stopped",
            "set mode = \"interactive\"",
        ));
    }
    let guarded = config.environments.iter().filter(|environment| {
        environment.guarded
            && [
                &environment.hosts,
                &environment.databases,
                &environment.kube_contexts,
                &environment.cloud_accounts,
            ]
            .iter()
            .any(|list| !list.is_empty())
    });
    let names: BTreeSet<_> = guarded.map(|environment| environment.name.as_str()).collect();
    checks.push(if names.is_empty() {
        Check::warning(
            "nothing is guarded but names with the word prod, production or prd",
            "run `tagout init`",
        )
    } else {
        Check::passed(format!("guarded environments: {}", Vec::from_iter(names).join(", ")))
    });
    checks
}

fn format_install_command(agent: &Agent, scope: InstallScope) -> String {
    format!("tagout install --agent {}{}", agent.name, format_scope_flag(scope))
}

fn format_scope_flag(scope: InstallScope) -> &'static str {
    match scope {
        InstallScope::Project => "",
        InstallScope::User => " --user",
        InstallScope::System => " --system",
    }
}
