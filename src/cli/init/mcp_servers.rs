//! The MCP servers in a project's `.mcp.json`, and the values that may name their targets.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use serde::Deserialize;
use tagout::host::{Host, Machine, is_absent};

const FILE_NAME: &str = ".mcp.json";

#[derive(Deserialize)]
struct McpFile {
    #[serde(default, rename = "mcpServers")]
    servers: BTreeMap<String, McpServer>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct McpServer {
    url: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
}

impl McpServer {
    /// Returns the URL, operands, flag values and variable values. `NODE_ENV` only selects the server's own mode.
    pub fn list_target_values(&self) -> Vec<String> {
        let arguments = self.args.iter().filter_map(|argument| match argument.strip_prefix('-') {
            Some(flag) => flag.split_once('=').map(|(_, value)| value),
            None => Some(argument.as_str()),
        });
        let variables =
            self.env.iter().filter(|(name, _)| *name != "NODE_ENV").map(|(_, value)| value.as_str());
        let values = self.url.as_deref().into_iter().chain(arguments).chain(variables);
        values
            .filter(|value| !value.is_empty() && !value.starts_with(['/', '.', '@']))
            .map(str::to_owned)
            .collect()
    }
}

/// Returns the servers by name. A project without the file has none.
pub fn read_servers(root: &Path) -> anyhow::Result<BTreeMap<String, McpServer>> {
    let path = root.join(FILE_NAME);
    let text = match <dyn Host>::read_text(&Machine, &path) {
        Err(error) if is_absent(&error) => return Ok(BTreeMap::new()),
        result => result.with_context(|| format!("cannot read {}", path.display()))?,
    };
    // serde's message can quote a value, which may be a credential.
    let file: McpFile = serde_json::from_str(&text).map_err(|error| {
        anyhow::anyhow!("{}:{}: not a valid list of MCP servers", path.display(), error.line())
    })?;
    Ok(file.servers)
}

/// Returns the `[mcp]` key that matches every tool of the server `name`. In a tool's name, Claude Code replaces each
/// character other than a letter, a digit, `_` or `-` with `_`.
pub fn format_tool_pattern(name: &str) -> String {
    let name = name.replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_");
    format!("mcp__{name}__*")
}
