//! Finds the endpoint that a client would contact, and whether it is guarded.

mod address;
mod ansible;
mod classify;
mod cloud;
mod context;
mod database;
mod discover;
mod dispatch;
mod docker;
mod endpoint;
mod environment_match;
mod files;
mod framework;
mod kube;
mod names;
mod overlay;
mod request;
mod service;
mod ssh;
mod stack;

pub(crate) use address::Url;
pub use discover::{DiscoveredTarget, DiscoveredTargets, discover_targets};
pub use dispatch::Resolver;
pub use endpoint::ALL_NAMESPACES;
pub use names::{has_production_word, is_database_url, is_test_name};
pub use overlay::WrittenFiles;
pub use request::ResolveRequest;

use crate::model::target::{Connection, Target, TargetClass, TargetKind};
