//! One adapter per agent: payload parsing, reply formatting and registration data.

mod adapter;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
pub(crate) mod json;
mod opencode;
mod patch;
mod payload;
mod registry;
mod reply;
mod request;
mod result;
mod tools;
pub mod transcript;
mod vscode;

pub use adapter::{Agent, AgentSetup, Event, SettingsFormat};
pub use claude::AGENT as CLAUDE;
pub use payload::{DecodedCall, Payload};
pub use registry::AGENTS;
pub use reply::HookResponse;
pub use result::ToolOutput;
