//! Looks up a tool among the servers that data/mcp/ describes.

use super::call::McpCall;
use super::schema::McpServer;
use crate::util::text::split_words;
use crate::util::wildcard;

static COMPILED_SERVERS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/mcp_servers"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    Read,
    UnprovenRead,
    RunsCode,
    PrintsSecret,
    Write,
    Delete,
    /// Equivalent to the command that this template expands to.
    Command(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub struct KnownTool {
    pub kind: ToolKind,
    /// The server's name matches, and not only the tool's name and fields.
    pub has_known_server: bool,
    pub has_only_known_fields: bool,
}

impl KnownTool {
    pub fn is_exact_match(self) -> bool {
        self.has_known_server && self.has_only_known_fields
    }
}

fn load_servers() -> Vec<McpServer<&'static str>> {
    postcard::from_bytes(COMPILED_SERVERS).unwrap_or_default()
}

/// Returns the closest match for `call`. Users choose a server's name, so the tool's name and fields also match alone.
pub fn find_known_tool(call: &McpCall<'_>) -> Option<KnownTool> {
    let (tool_name, server_words) = (call.format_snake_case_name(), split_words(call.server));
    let match_server = |server: &McpServer<&'static str>| {
        Some(KnownTool {
            kind: classify_tool(server, &tool_name)?,
            has_known_server: server_words.iter().any(|word| is_listed(server.server_words, word)),
            has_only_known_fields: call.iter_fields().all(|(name, _)| is_listed(server.fields, &name)),
        })
    };
    load_servers()
        .iter()
        .filter_map(match_server)
        .filter(|tool| tool.has_known_server || tool.has_only_known_fields || tool.kind == ToolKind::Write)
        .max_by_key(|tool| (tool.has_known_server, tool.has_only_known_fields))
}

fn list_tools(server: &McpServer<&'static str>) -> impl Iterator<Item = (&'static str, ToolKind)> {
    let lists = [
        (server.deletes, ToolKind::Delete),
        (server.writes, ToolKind::Write),
        (server.secrets, ToolKind::PrintsSecret),
        (server.runs_code, ToolKind::RunsCode),
        (server.unproven_reads, ToolKind::UnprovenRead),
        (server.reads, ToolKind::Read),
    ];
    lists
        .into_iter()
        .chain(server.commands.iter().map(|(tools, template)| (*tools, ToolKind::Command(template))))
}

fn classify_tool(server: &McpServer<&'static str>, tool_name: &str) -> Option<ToolKind> {
    list_tools(server).find_map(|(tools, kind)| is_listed(tools, tool_name).then_some(kind))
}

fn is_listed(patterns: &str, name: &str) -> bool {
    patterns.split_ascii_whitespace().any(|pattern| wildcard::matches(pattern, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tool_is_in_snake_case_and_in_one_list() {
        let servers = load_servers();
        assert!(!servers.is_empty());
        for server in &servers {
            for (tools, kind) in list_tools(server) {
                for name in tools.split_ascii_whitespace().map(|pattern| pattern.replace('*', "x")) {
                    assert_eq!(split_words(&name).join("_"), name);
                    assert_eq!(classify_tool(server, &name), Some(kind), "{name}");
                }
            }
        }
    }
}
