//! The format of data/mcp/. The build script shares this file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The tools of one MCP server. Each list holds wildcard patterns in snake case, separated by whitespace.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer<Text: Default + Ord> {
    /// A registered server is taken for this one if a word of its name is in this list.
    pub server_words: Text,
    /// The input fields that cannot change the classification of a tool.
    pub fields: Text,
    pub reads: Text,
    /// Tools that change no data, but are never allowed.
    pub unproven_reads: Text,
    /// Tools that have no effect other than running the SQL in their input.
    pub runs_code: Text,
    /// Tools that print a secret of their target.
    pub secrets: Text,
    pub writes: Text,
    /// Tools that destroy data, and whose names do not show it.
    pub deletes: Text,
    /// The template of the equivalent command, by list of tools.
    pub commands: BTreeMap<Text, Text>,
}
