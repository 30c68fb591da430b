//! The host patterns of Ansible playbooks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::tasks::{Delegates, TaskScanner};
use crate::catalog::TargetParameter;
use crate::resolver::context::ResolveContext;
use crate::syntax::formats::yaml;
use crate::util::limits::MAX_CLIENT_CONFIG_FILES;

#[derive(Default)]
pub struct Plays {
    pub patterns: Vec<String>,
    /// Whether the plays may reach hosts that `patterns` does not name.
    pub may_reach_any_host: bool,
    pub delegates: Delegates,
    /// The playbooks that remain to be read.
    pending_files: Vec<PathBuf>,
}

impl Plays {
    pub fn read(context: &ResolveContext) -> Self {
        let mut plays = Self::default();
        // Extra variables are also `Name` parameters, and are skipped.
        for name in
            context.get_parameters(TargetParameter::Name).filter(|name| !name.contains(['=', '{', '@']))
        {
            let path = context.resolve_path(name);
            plays.may_reach_any_host |= path.is_none();
            plays.pending_files.extend(path);
        }
        let mut visited = BTreeSet::new();
        while let Some(path) = plays.pending_files.pop() {
            if visited.len() == MAX_CLIENT_CONFIG_FILES {
                context.record_error(format!("more than {MAX_CLIENT_CONFIG_FILES} playbooks are imported"));
                break;
            }
            if visited.insert(context.host.resolve_symlinks(&path)) {
                plays.add_playbook(context, &path);
            }
        }
        plays.may_reach_any_host |= plays.patterns.is_empty() || plays.delegates.has_unknown_host;
        plays
    }

    fn add_playbook(&mut self, context: &ResolveContext, path: &Path) {
        let plays: Option<Vec<Json>> = context.parse_file(Some(path.to_owned()), yaml::parse_document);
        self.may_reach_any_host |= plays.is_none();
        for play in plays.unwrap_or_default() {
            TaskScanner::scan_play(context, &mut self.delegates, path, &play);
            let imported = play.get("import_playbook").or(play.get("ansible.builtin.import_playbook"));
            match (imported.and_then(Json::as_str), play.get("hosts")) {
                (Some(file), _) => self.pending_files.push(path.with_file_name(file)),
                (_, Some(Json::String(pattern))) => self.add_pattern(pattern.clone()),
                (_, Some(Json::Array(terms))) => {
                    self.add_pattern(terms.iter().filter_map(Json::as_str).collect::<Vec<_>>().join(","))
                }
                _ => self.may_reach_any_host = true,
            }
        }
    }

    fn add_pattern(&mut self, pattern: String) {
        if pattern.contains('{') {
            self.may_reach_any_host = true;
        } else {
            self.patterns.push(pattern);
        }
    }
}
