//! A layer of settings, and the function that merges it into a `Config`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::file::{ApprovalTable, CommandLine, ConfigFile, EnvironmentTable};
use super::managed::ManagedPolicy;
use super::merged::{Config, ProjectFile};
use super::paths;
use super::reads::DeclaredReads;
use super::settings::{
    ApprovalCommand, Environment, Linter, McpAccess, McpTool, Mode, PatternList, RuleVerdict,
};
use super::undo::UndoTable;

pub(super) struct Layer {
    pub source: LayerSource,
    pub authority: Authority,
    pub file: ConfigFile,
}

pub(super) enum LayerSource {
    ManagedFile,
    UserFile(PathBuf),
    ProjectFile(PathBuf),
    /// The file that `--config` or `TAGOUT_CONFIG` names.
    ExplicitFile(PathBuf),
    Variables,
    Flags,
}

impl LayerSource {
    fn get_path(&self) -> Option<&Path> {
        match self {
            Self::ManagedFile => Some(Path::new(paths::MANAGED_FILE)),
            Self::UserFile(path) | Self::ProjectFile(path) | Self::ExplicitFile(path) => Some(path),
            Self::Variables | Self::Flags => None,
        }
    }

    fn format_name(&self) -> String {
        let name = if matches!(self, Self::Flags) { "the flags" } else { "the variables" };
        self.get_path().map_or_else(|| name.to_owned(), |path| path.display().to_string())
    }
}

/// Which settings of earlier layers a layer may change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Authority {
    /// The layer is merged first, and bounds every later layer. See `ManagedPolicy`.
    Managed,
    /// The layer may change any setting that the managed policy permits.
    Trusted,
    /// The layer may only make verdicts stricter.
    TightenOnly,
}

impl Config {
    /// Applies `layer` over the layers that were merged before it.
    pub(super) fn merge_layer(&mut self, layer: Layer) {
        let Layer { source, authority, mut file } = layer;
        let (ignored, rules) = match authority {
            Authority::Managed | Authority::Trusted => (Vec::new(), &mut self.rules),
            Authority::TightenOnly => {
                self.disables_allow |= self.mode < Mode::Interactive && file.mode > Some(self.mode);
                (remove_loosening_settings(&mut file, self.mode), &mut self.rule_floors)
            }
        };
        if authority == Authority::Managed {
            self.managed = Some(Box::new(ManagedPolicy::extract_from(&mut file)));
        } else if let Some(managed) = &mut self.managed {
            managed.restrict_layer(source.format_name(), &mut file);
        }
        rules.extend(file.rules.into_iter().map(|(name, verdict)| (name.0, verdict)));
        self.mode = file.mode.unwrap_or(self.mode);
        self.add_environments(file.environments, authority == Authority::Managed);
        self.vaults.extend(file.secrets.vaults);
        self.redacts_output = file.secrets.redact_output.unwrap_or(self.redacts_output);
        self.log.syslog = file.log.syslog.unwrap_or(self.log.syslog);
        self.protected_branches.extend(file.protected.branches);
        self.protected_paths.extend(file.protected.paths);
        self.whitelist.extend(file.whitelist);
        self.blacklist.extend(file.blacklist);
        self.reads.extend(file.reads);
        if let Some(programs) = file.programs {
            self.programs.extend(programs);
        }
        if !file.mcp.is_empty() {
            self.add_mcp_tools(file.mcp);
        }
        if !file.linters.is_empty() {
            self.add_linters(file.linters);
        }
        self.undo = file.undo.merge_into(self.undo);
        self.add_approval(file.approval, &source);
        if let LayerSource::ProjectFile(path) = source {
            let trusted = authority != Authority::TightenOnly;
            self.project_files.insert(0, ProjectFile { path, trusted, ignored_keys: ignored });
        }
    }

    #[inline(never)]
    fn add_mcp_tools(&mut self, tools: BTreeMap<String, McpTool>) {
        let (globs, names): (Vec<_>, Vec<_>) =
            tools.into_iter().partition(|(name, _)| name.contains(['*', '?']));
        self.mcp.extend(globs.into_iter().chain(names));
    }

    #[inline(never)]
    fn add_linters(&mut self, commands: BTreeMap<String, CommandLine>) {
        self.linters.retain(|linter| !commands.contains_key(&linter.glob));
        self.linters.extend(commands.into_iter().map(|(glob, command)| Linter { glob, command: command.0 }));
    }

    /// A managed environment is never merged with a later one of the same name, which could change its keys.
    fn add_environments(&mut self, tables: BTreeMap<String, EnvironmentTable>, is_managed: bool) {
        let environments = &mut self.environments;
        let mut earlier_count = environments.len();
        environments.reserve_exact(tables.len());
        for (name, table) in tables {
            let trusted = table.vouched != Some(false);
            let existing_index = environments.iter().take(earlier_count).position(|existing| {
                existing.name == name && existing.trusted == trusted && !existing.is_managed
            });
            earlier_count -= usize::from(existing_index.is_some());
            let create_environment =
                || Environment { name, guarded: true, trusted, is_managed, ..Environment::default() };
            let base = existing_index.map_or_else(create_environment, |index| environments.remove(index));
            environments.push(table.merge_into(base));
        }
    }

    fn add_approval(&mut self, table: ApprovalTable, source: &LayerSource) {
        let approval = &mut self.approval;
        approval.page = table.page.unwrap_or(approval.page);
        approval.timeout =
            table.timeout.map_or(approval.timeout, |seconds| Duration::from_secs(seconds.get().into()));
        approval.open_browser = table.open_browser.unwrap_or(approval.open_browser);
        approval.require_reason = table.require_reason.unwrap_or(approval.require_reason);
        if let Some(command) = table.command {
            approval.command = (!command.0.is_empty()).then(|| ApprovalCommand {
                words: command.0,
                directory: source.get_path().and_then(Path::parent).unwrap_or(Path::new("/")).into(),
                is_managed: matches!(source, LayerSource::ManagedFile),
            });
        }
    }
}

/// Removes the settings of `file` that could loosen a verdict, and returns their keys.
#[inline(never)]
fn remove_loosening_settings(file: &mut ConfigFile, current_mode: Mode) -> Vec<&'static str> {
    let write_tool = McpTool { does: Some(McpAccess::Write), ..McpTool::default() };
    let require_reason = file.approval.require_reason.take_if(|is_required| *is_required);
    let keys = [
        ("mode", file.mode.is_some_and(|mode| mode < current_mode)),
        ("guarded", file.environments.values().any(|table| table.guarded == Some(false))),
        ("live_facts", file.environments.values().any(|table| table.live_facts == Some(true))),
        ("rules", file.rules.values().any(|verdict| *verdict == RuleVerdict::Off)),
        ("whitelist", !file.whitelist.is_empty()),
        ("reads", !file.reads.is_empty()),
        ("programs", file.programs.is_some()),
        ("mcp", file.mcp.values().any(|tool| *tool != write_tool)),
        ("redact_output", file.secrets.redact_output.take_if(|is_on| !*is_on).is_some()),
        ("log", file.log.syslog.take().is_some()),
        ("linters", !file.linters.is_empty()),
        ("approval", file.approval != ApprovalTable::default()),
        ("undo", std::mem::take(&mut file.undo) != UndoTable::default()),
    ];
    file.mode.take_if(|mode| *mode < current_mode);
    file.environments.retain(|_, table| table.guarded != Some(false));
    for table in file.environments.values_mut() {
        (table.live_facts, table.vouched) = (None, Some(false));
    }
    file.rules.retain(|_, verdict| *verdict != RuleVerdict::Off);
    file.whitelist = PatternList::default();
    file.reads = DeclaredReads::default();
    file.programs = None;
    file.mcp.retain(|_, tool| tool.does == write_tool.does);
    file.mcp.values_mut().for_each(|tool| tool.clone_from(&write_tool));
    file.linters.clear();
    file.approval = ApprovalTable { require_reason, ..ApprovalTable::default() };
    keys.into_iter().filter_map(|(key, is_loosening)| is_loosening.then_some(key)).collect()
}
