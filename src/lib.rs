//! Judges a coding agent's tool calls: reads on production are free, and writes ask.
//!
//! A [`Guard`] takes a [`call::ToolCall`], or just a command, and gives a [`verdict::Verdict`]. It works
//! under a [`config::Config`], and learns about the machine only through a [`host::Host`].
//!
//! ```
//! use tagout::{Guard, config::Config, host::Machine, verdict::Decision};
//!
//! let config = Config::default();
//! let verdict = Guard::new(&Machine, &config).judge_command("sudo mkfs.ext4 /dev/sda1", "/".as_ref());
//! assert_eq!(verdict.decision, Decision::Ask);
//! println!("{}", verdict.reason());
//! ```

// What clippy.toml lists reaches the machine. Only the modules that lift this may do so.
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

pub use guard::{Guard, ReplayedCall};
pub use model::{action, call, span, verdict};

pub mod catalog;
pub mod config;
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
pub mod host;
pub mod model;
pub mod resolver;

mod analysis;
mod guard;

// The rest is public only for the binary and the tests, and may change in any release.
#[doc(hidden)]
pub mod agent;
#[doc(hidden)]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
pub mod approval;
#[doc(hidden)]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
pub mod install;
#[doc(hidden)]
pub mod policy;
#[doc(hidden)]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
pub mod post_tool;
#[doc(hidden)]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
pub mod store;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod util;
