//! A catalog entry. `Text` is `String` when deserialized from TOML, and `&str` when borrowed from a compiled
//! table.

use serde::{Deserialize, Serialize};

use super::schema::{Access, Client, CopyLayout, FlagSyntax, Handler, OutputKind};

/// An entry as its TOML file defines it. Its examples are not compiled.
pub type EntryDefinition = CatalogEntry<String, Vec<String>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[serde(bound(deserialize = "Text: Deserialize<'de> + Default, Examples: Deserialize<'de> + Default"))]
pub struct CatalogEntry<Text, Examples = ()> {
    pub aliases: Text,
    #[serde(rename = "does")]
    pub access: Option<Access>,
    pub rule: Text,
    pub flags: Text,
    pub shared_flags: Text,
    pub operands: Text,
    pub groups: Text,
    pub release_tracks: Text,
    pub last_wins: Option<Text>,
    pub any_arguments: bool,
    pub stdin: Option<Text>,
    pub then_stdin: bool,
    #[serde(rename = "prints")]
    pub output_kind: OutputKind,
    pub restores: bool,
    pub saves_input: bool,
    pub recursive: bool,
    #[serde(rename = "copies")]
    pub copy_layout: CopyLayout,
    pub runs_inside: bool,
    pub passes_credentials: bool,
    pub interspersed: bool,
    pub client: Option<Client>,
    pub name: Option<Text>,
    pub variables: Option<Text>,
    pub env_files: Option<Text>,
    pub switches: bool,
    pub takes_credentials: Option<Client>,
    pub syntax: Option<FlagSyntax>,
    pub ignore_case: bool,
    pub subcommand_help: bool,
    pub help_operand: bool,
    pub ignores_help: bool,
    pub handler: Option<Handler>,
    #[serde(rename = "when")]
    pub overrides: Vec<Override<Text>>,
    #[serde(skip_serializing)]
    pub reads: Examples,
    #[serde(skip_serializing)]
    pub not_reads: Examples,
    #[serde(skip_serializing)]
    pub allows: Examples,
    #[serde(skip_serializing)]
    pub asks: Examples,
    #[serde(skip_serializing)]
    pub passes: Examples,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Override<Text> {
    #[serde(rename = "if")]
    pub condition: Text,
    #[serde(rename = "does")]
    pub access: Option<Access>,
    pub rule: Option<Text>,
    pub operands: Option<Text>,
    #[serde(rename = "prints")]
    pub output_kind: Option<OutputKind>,
    pub restores: Option<bool>,
    pub recursive: Option<bool>,
    #[serde(rename = "copies")]
    pub copy_layout: Option<CopyLayout>,
    pub stdin: Option<Text>,
    pub then_stdin: Option<bool>,
    pub client: Option<Client>,
    pub name: Option<Text>,
    pub handler: Option<Handler>,
}

impl Override<&str> {
    /// Whether the override makes the command a read, or clears its rule or its client.
    pub fn is_relaxing(&self) -> bool {
        matches!(self.access, Some(Access::Read | Access::Filter))
            || self.rule == Some("")
            || self.client == Some(Client::None)
    }
}

impl CatalogEntry<&str> {
    /// Makes this the entry of a subcommand with the operand `help`, which still contacts its target.
    #[inline(never)]
    pub fn reset_to_help_operand(&mut self) {
        let Self { client, variables, .. } = *self;
        *self = Self { access: Some(Access::Read), operands: "text", client, variables, ..Self::default() };
    }
}

impl<Text: Copy> CatalogEntry<Text> {
    pub fn inherit(&mut self, parent: &Self) {
        self.client = self.client.or(parent.client);
        self.variables = self.variables.or(parent.variables);
        self.env_files = self.env_files.or(parent.env_files);
        self.syntax = self.syntax.or(parent.syntax);
        self.last_wins = self.last_wins.or(parent.last_wins);
        self.help_operand |= parent.help_operand;
        self.ignore_case |= parent.ignore_case;
        self.subcommand_help |= parent.subcommand_help;
    }

    pub fn apply(&mut self, entry_override: &Override<Text>) {
        self.access = entry_override.access.or(self.access);
        self.rule = entry_override.rule.unwrap_or(self.rule);
        self.operands = entry_override.operands.unwrap_or(self.operands);
        self.output_kind = entry_override.output_kind.unwrap_or(self.output_kind);
        self.restores = entry_override.restores.unwrap_or(self.restores);
        self.recursive = entry_override.recursive.unwrap_or(self.recursive);
        self.copy_layout = entry_override.copy_layout.unwrap_or(self.copy_layout);
        self.stdin = entry_override.stdin.or(self.stdin);
        self.then_stdin = entry_override.then_stdin.unwrap_or(self.then_stdin);
        self.client = entry_override.client.or(self.client);
        self.name = entry_override.name.or(self.name);
        self.handler = entry_override.handler.or(self.handler);
    }
}
