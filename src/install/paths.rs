//! Locates the agents' settings files, and plans installation and removal.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::change::{self, FileEdit, PlannedChange};
use super::registration::{self, HookEntry};
use super::{claude_settings, json_text, package_cache, user_config};
use crate::agent::{self, Agent, SettingsFormat};
use crate::host::Host;

const MIRROR_DESCRIPTION: &str = "the binary's mirror";
/// Relative to the directory of Claude Code's user settings or managed settings.
const MIRROR_FILE: &str = "hooks/tagout";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstallScope {
    Project,
    User,
    /// Claude Code's managed settings, which apply to every user and which no other settings can disable.
    System,
}

/// Resolves the agents' settings files, and plans the changes to them.
pub struct InstallPaths<'a> {
    pub(super) host: &'a dyn Host,
    home: PathBuf,
    pub(super) cwd: PathBuf,
    pub(super) project: PathBuf,
}

impl<'a> InstallPaths<'a> {
    pub fn new(host: &'a dyn Host, cwd: PathBuf) -> Result<Self> {
        let home = host
            .get_home_directory()
            .filter(|home| home.is_absolute())
            .context("HOME is not set to an absolute path")?;
        let real_home = host.resolve_symlinks(&home);
        // A repository of dotfiles in the home directory is not the project.
        let mut directories = cwd.ancestors().take_while(|directory| *directory != real_home);
        let project = directories.find(|directory| directory.join(".git").exists()).unwrap_or(&cwd).into();
        Ok(Self { host, home, cwd, project })
    }

    /// Returns Claude Code and each agent whose program or config directory exists.
    pub fn detect_agents(&self) -> Vec<&'static Agent> {
        let is_installed = |agent: &&Agent| {
            let project_directory =
                Path::new(agent.setup.project_file).iter().next().filter(|name| *name != ".github");
            **agent == agent::CLAUDE
                || which::which(agent.setup.program).is_ok()
                || self.get_user_directory(agent).is_dir()
                || project_directory.is_some_and(|name| self.project.join(name).is_dir())
        };
        agent::AGENTS.into_iter().rev().filter(is_installed).collect()
    }

    /// Plans an installation. The binary is copied first, so that no registration refers to a missing file.
    pub fn plan_install(&self, agents: &[&Agent], scope: InstallScope) -> Result<Vec<PlannedChange>> {
        let mut changes = Vec::new();
        if scope != InstallScope::Project || self.uses_mirror_fallback(agents) {
            changes.push(self.plan_mirror_update(scope)?);
        }
        if scope == InstallScope::User {
            changes.extend(user_config::copy_from_project(self.host, &self.cwd)?);
        }
        changes.extend(self.plan_file_changes(agents, scope, |text, expected, format| {
            registration::add_entries(text, expected, format).map(Some)
        })?);
        Ok(changes)
    }

    pub fn plan_uninstall(&self, agents: &[&Agent], scope: InstallScope) -> Result<Vec<PlannedChange>> {
        let mut changes = self.plan_file_changes(agents, scope, |text, expected, format| match format {
            _ if json_text::is_blank(text) => Ok(Some(text.into())),
            // A file that equals the template was created by `install`, so it is deleted.
            _ if text == expected => Ok(None),
            SettingsFormat::Plugin => {
                Ok(registration::parse_entries(text, format)?.is_empty().then(|| text.into()))
            }
            _ => registration::remove_entries(text, format).map(Some),
        })?;
        let stays_registered = |agent: &Agent| {
            let file = self.get_settings_path(agent, scope);
            changes.iter().all(|change| change.path != file)
                && !read_entries(&file, agent).is_ok_and(|registered| registered.is_empty())
        };
        if scope != InstallScope::Project
            && self.get_mirror_path(scope).exists()
            && !agent::AGENTS.into_iter().any(stays_registered)
        {
            changes.push(PlannedChange {
                path: self.get_mirror_path(scope),
                description: MIRROR_DESCRIPTION.into(),
                edit: FileEdit::Delete,
            });
        }
        Ok(changes)
    }

    /// Plans one change per settings file. `edit` receives the file's text and the expected registration.
    fn plan_file_changes(
        &self,
        agents: &[&Agent],
        scope: InstallScope,
        edit: impl Fn(&str, &str, SettingsFormat) -> Result<Option<String>>,
    ) -> Result<Vec<PlannedChange>> {
        ensure!(
            scope != InstallScope::Project || self.has_project(),
            "the home directory is not a project; use --user"
        );
        ensure!(
            scope != InstallScope::System || agents.iter().all(|agent| **agent == agent::CLAUDE),
            "--system supports only --agent claude"
        );
        let mut changes: Vec<PlannedChange> = Vec::new();
        for agent in agents {
            let (file, expected) =
                (self.get_settings_path(agent, scope), self.render_registration(agent, scope)?);
            match changes.iter_mut().find(|change| change.path == file) {
                Some(shared) if shared.description == agent.title => {}
                Some(shared) => shared.description.extend([", ", agent.title]),
                None => changes.push(PlannedChange::plan_text_edit(&file, agent.title, |text| {
                    edit(text, &expected, agent.setup.format)
                })?),
            }
        }
        Ok(changes)
    }

    /// Whether the project's registration for one of `agents` runs the mirror if tagout is not on PATH.
    pub fn uses_mirror_fallback(&self, agents: &[&Agent]) -> bool {
        package_cache::is_run_from_cache(self.host)
            || agents.iter().any(|agent| self.has_mirror_fallback(agent))
    }

    pub(super) fn has_mirror_fallback(&self, agent: &Agent) -> bool {
        package_cache::has_mirror_fallback(&self.get_settings_path(agent, InstallScope::Project))
    }

    pub(super) fn has_project(&self) -> bool {
        self.project != self.host.resolve_symlinks(&self.home)
    }

    pub(super) fn render_registration(&self, agent: &Agent, scope: InstallScope) -> Result<String> {
        match scope {
            InstallScope::Project if self.uses_mirror_fallback(&[agent]) => {
                Ok(package_cache::add_mirror_fallback(agent.setup.template))
            }
            InstallScope::Project => Ok(agent.setup.template.into()),
            InstallScope::User | InstallScope::System => registration::render_template(
                &agent.setup,
                self.get_mirror_path(scope).to_str().context("HOME is not UTF-8")?,
            ),
        }
    }

    pub(super) fn get_settings_path(&self, agent: &Agent, scope: InstallScope) -> PathBuf {
        match scope {
            InstallScope::Project => self.project.join(agent.setup.project_file),
            InstallScope::User => self.get_user_directory(agent).join(agent.setup.user_file),
            InstallScope::System => {
                claude_settings::get_managed_directory().join(claude_settings::MANAGED_FILE_NAME)
            }
        }
    }

    pub fn get_user_directory(&self, agent: &Agent) -> PathBuf {
        let overridden = agent.setup.directory_variable.and_then(|(variable, rest)| {
            Some(PathBuf::from(self.host.get_variable(variable)?).join(rest))
                .filter(|directory| directory.is_absolute())
        });
        overridden.unwrap_or_else(|| self.home.join(agent.setup.user_directory))
    }

    /// Returns the path of the mirror: a copy of the binary that is independent of PATH and `cargo clean`.
    pub(super) fn get_mirror_path(&self, scope: InstallScope) -> PathBuf {
        match scope {
            InstallScope::System => claude_settings::get_managed_directory().join(MIRROR_FILE),
            InstallScope::User | InstallScope::Project => self.home.join(".claude").join(MIRROR_FILE),
        }
    }

    pub(super) fn plan_mirror_update(&self, scope: InstallScope) -> Result<PlannedChange> {
        let program =
            std::env::current_exe().and_then(fs::read).context("cannot read tagout's own binary")?;
        let path = self.get_mirror_path(scope);
        let is_current = which::which(&path).is_ok() && fs::read(&path).is_ok_and(|mirror| mirror == program);
        Ok(PlannedChange {
            path,
            description: MIRROR_DESCRIPTION.into(),
            edit: if is_current { FileEdit::Keep } else { FileEdit::WriteProgram(program) },
        })
    }
}

pub(super) fn read_entries(file: &Path, agent: &Agent) -> Result<Vec<HookEntry>> {
    let text = change::read_text_or_empty(file)?;
    if json_text::is_blank(&text) {
        Ok(Vec::new())
    } else {
        registration::parse_entries(&text, agent.setup.format)
    }
}
