//! The list of supported agents.

use super::adapter::Agent;
use super::{claude, codex, copilot, cursor, gemini, opencode, vscode};

/// The supported agents, in the order in which `matches_payload` is tried.
pub static AGENTS: [&Agent; 7] = [
    &cursor::AGENT,
    &gemini::AGENT,
    &codex::AGENT,
    &copilot::AGENT,
    &vscode::AGENT,
    &opencode::AGENT,
    &claude::AGENT,
];

impl Agent {
    pub fn from_name(name: &str) -> Option<&'static Self> {
        AGENTS.into_iter().find(|agent| agent.name == name)
    }
}
