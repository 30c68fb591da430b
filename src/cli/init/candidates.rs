//! The targets that `init` discovers, and the user's selection of those to guard.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use tagout::config::Config;
use tagout::host::Machine;
use tagout::model::target::TargetClass;
use tagout::resolver::{self, DiscoveredTarget, Resolver, has_production_word};
use tagout::util::lists::targets;

use super::mcp_servers::{self, McpServer};
use crate::cli::output::print_stderr;

/// Maximum number of unselected names per kind that the generated file lists in a comment.
const MAX_UNSELECTED_NAMES: usize = 12;
const PRODUCTION: &str = "prod";

#[derive(Clone, Copy, PartialEq, Eq)]
enum CandidateKind {
    Host,
    KubeContext,
    CloudAccount,
    McpServer,
}

impl CandidateKind {
    /// The kinds that an environment lists, each with its key.
    const LISTS: [(Self, &str); 3] =
        [(Self::Host, "hosts"), (Self::KubeContext, "kube_contexts"), (Self::CloudAccount, "cloud_accounts")];

    fn get_label(self) -> &'static str {
        match self {
            Self::Host => "ssh host",
            Self::KubeContext => "kube context",
            Self::CloudAccount => "cloud account",
            Self::McpServer => "MCP server",
        }
    }

    /// Returns the kind whose list holds the address of a candidate of this kind.
    fn get_address_kind(self) -> Self {
        if self == Self::CloudAccount { self } else { Self::Host }
    }
}

struct Candidate {
    kind: CandidateKind,
    name: String,
    address: Option<String>,
    /// The names and URLs of the targets that it is in or connects to. They may hold credentials, and are never shown.
    references: Vec<String>,
    /// `None` if the candidate is not selected.
    environment: Option<String>,
}

impl Candidate {
    fn from_target(
        kind: CandidateKind,
        DiscoveredTarget { name, address, account_names }: DiscoveredTarget,
    ) -> Self {
        Self { kind, name, address, references: account_names, environment: None }
    }

    /// Returns the environment that guards the candidate today, by a list of the config or by a production word.
    fn find_guarding_environment(&self, resolver: &Resolver) -> Option<String> {
        let targets =
            [&self.name].into_iter().chain(&self.references).map(|name| resolver.resolve_name(name));
        let target = targets
            .take_while(|target| target.class != TargetClass::Unguarded)
            .find(|target| target.class.is_guarded())?;
        Some(target.environments.into_iter().next().unwrap_or_else(|| PRODUCTION.to_owned()))
    }

    /// Returns the stage in the name, as in `api-beta-1`, so that unlocking that stage does not unlock production.
    fn choose_environment(&self) -> String {
        let name = self.name.to_lowercase().replace("pre-prod", "preprod");
        let stage = name
            .split(|character: char| !character.is_alphabetic())
            .find(|word| targets::STAGE_NAMES.matches(word));
        stage.filter(|_| !has_production_word(&self.name)).unwrap_or(PRODUCTION).to_owned()
    }

    fn refers_to(&self, names: &[String]) -> bool {
        let parts = self.references.iter().flat_map(|reference| reference.split(['/', ':', '@', '?', '=']));
        parts
            .chain(self.references.iter().map(String::as_str))
            .any(|part| names.iter().any(|name| name == part))
    }
}

pub fn quote_toml(text: &str) -> String {
    toml_edit::Value::from(text).to_string()
}

pub struct Candidates(Vec<Candidate>);

impl Candidates {
    /// Selects the candidates that `config` already guards.
    pub fn discover(config: &Config, servers: BTreeMap<String, McpServer>) -> Self {
        let discovered = resolver::discover_targets(&Machine);
        let lists = CandidateKind::LISTS.into_iter().zip([
            discovered.hosts,
            discovered.kube_contexts,
            discovered.cloud_accounts,
        ]);
        let targets = lists.flat_map(|((kind, _), targets)| {
            targets.into_iter().map(move |target| Candidate::from_target(kind, target))
        });
        let servers = servers.into_iter().map(|(name, server)| Candidate {
            kind: CandidateKind::McpServer,
            name,
            address: None,
            references: server.list_target_values(),
            environment: None,
        });
        let resolver = Resolver::new(&Machine, config);
        let printable = targets.chain(servers).filter(|candidate| !candidate.name.contains(char::is_control));
        Self(
            printable
                .map(|candidate| Candidate {
                    environment: candidate.find_guarding_environment(&resolver),
                    ..candidate
                })
                .collect(),
        )
    }

    pub fn prompt_for_selection(&mut self) -> io::Result<()> {
        while !self.0.is_empty() {
            for (number, Candidate { kind, name, environment, .. }) in (1..).zip(&self.0) {
                let (mark, suffix) =
                    environment.as_ref().map_or((' ', String::new()), |name| ('x', format!(" ({name})")));
                print_stderr(format_args!("{number:>3} [{mark}] {:14} {name}{suffix}", kind.get_label()));
            }
            print_stderr(
                "Which should be guarded? Type numbers to select or deselect them, or press Enter to continue.",
            );
            let mut answer = String::new();
            io::stdin().read_line(&mut answer)?;
            if answer.trim().is_empty() {
                break;
            }
            answer.replace(',', " ").split_whitespace().for_each(|word| self.toggle_selection(word));
        }
        Ok(())
    }

    /// Toggles the candidate with the number or name `word`. Selecting it also selects those that refer to it.
    fn toggle_selection(&mut self, word: &str) {
        let is_match = |(number, candidate): &(usize, &mut Candidate)| {
            word.parse() == Ok(*number) || candidate.name == word
        };
        let Some((_, toggled)) = (1..).zip(&mut self.0).find(is_match) else {
            return print_stderr(format_args!("`{word}` is not in the list."));
        };
        if toggled.environment.take().is_some() {
            return;
        }
        let environment = toggled.environment.insert(toggled.choose_environment()).clone();
        let names = Vec::from_iter([toggled.name.clone()].into_iter().chain(toggled.address.clone()));
        for candidate in self.0.iter_mut().filter(|candidate| candidate.refers_to(&names)) {
            candidate.environment.get_or_insert_with(|| environment.clone());
        }
    }

    /// Returns the TOML lines of the production environment's table.
    pub fn format_production_lists(&self) -> String {
        let format_line = |(kind, key): (CandidateKind, &str)| {
            let mut unselected =
                Vec::from_iter(self.iter_candidates(kind, None).map(|candidate| quote_toml(&candidate.name)));
            if unselected.len() > MAX_UNSELECTED_NAMES {
                unselected.splice(MAX_UNSELECTED_NAMES.., ["…".to_owned()]);
            }
            let comment = if unselected.is_empty() {
                String::new()
            } else {
                format!("  # also found: {}", unselected.join(", "))
            };
            format!("{key} = [{}]{comment}\n", self.list_entries(kind, PRODUCTION).join(", "))
        };
        CandidateKind::LISTS.into_iter().map(format_line).collect()
    }

    /// Returns the TOML tables of the other environments, and of the selected MCP servers.
    pub fn format_other_tables(&self) -> String {
        let environments =
            BTreeSet::from_iter(self.0.iter().filter_map(|candidate| candidate.environment.as_deref()));
        let mut text = String::new();
        for environment in environments {
            if environment != PRODUCTION {
                text += &format!("[environments.{}]\n", toml_edit::Key::new(environment));
                for (kind, key) in CandidateKind::LISTS {
                    text += &format!("{key} = [{}]\n", self.list_entries(kind, environment).join(", "));
                }
                text.push('\n');
            }
            let servers = self.iter_candidates(CandidateKind::McpServer, Some(environment));
            for pattern in
                BTreeSet::from_iter(servers.map(|server| mcp_servers::format_tool_pattern(&server.name)))
            {
                text +=
                    &format!("[mcp.{}]\nenvironment = {}\n\n", quote_toml(&pattern), quote_toml(environment));
            }
        }
        text
    }

    fn iter_candidates(
        &self,
        kind: CandidateKind,
        environment: Option<&str>,
    ) -> impl Iterator<Item = &Candidate> {
        self.0.iter().filter(move |candidate| {
            candidate.kind == kind && candidate.environment.as_deref() == environment
        })
    }

    /// Returns the quoted names of `kind` in `environment`, and then the addresses that belong in the same list. An
    /// address that a candidate outside `environment` shares, such as a gateway's, is left out.
    fn list_entries(&self, kind: CandidateKind, environment: &str) -> Vec<String> {
        let (members, others): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|candidate| candidate.environment.as_deref() == Some(environment));
        let with_address = members.iter().filter(|candidate| candidate.kind.get_address_kind() == kind);
        let addresses = with_address
            .filter_map(|candidate| candidate.address.as_ref())
            .filter(|address| others.iter().all(|other| other.address.as_ref() != Some(address)));
        let names = self.iter_candidates(kind, Some(environment)).map(|candidate| &candidate.name);
        let mut seen = BTreeSet::new();
        names
            .chain(addresses)
            .filter(|entry| seen.insert(entry.to_lowercase()))
            .map(|entry| quote_toml(entry))
            .collect()
    }
}
