//! The input of the resolver.

use std::path::Path;

use crate::catalog::{Client, TargetParameter};
use crate::model::value::SymbolicString;

/// The arguments and environment from which a command's target is resolved.
pub struct ResolveRequest<'a> {
    pub client: Client,
    /// The parameters of an earlier context switch, then the command's own in order, then those from the
    /// catalog entry's `variables` for any kind that is still missing.
    pub parameters: &'a [(TargetParameter, SymbolicString)],
    /// The command's environment.
    pub get_variable: &'a dyn Fn(&str) -> Option<SymbolicString>,
    /// The catalog entry's `variables`, to look up in `env_files` when the environment lacks them.
    pub variable_parameters: &'a [(&'a str, TargetParameter)],
    /// The `.env` files that the program loads, highest precedence first. `{}` expands to the `Name`
    /// parameter.
    pub env_files: &'a [&'a str],
    /// `None` if the working directory is unknown until run time.
    pub cwd: Option<&'a Path>,
    /// The client runs on another machine or in a container, where this machine's files do not apply.
    pub has_remote_filesystem: bool,
}
