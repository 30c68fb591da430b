//! How a command uses the local machine, beyond its effects. Only the decision to allow a call depends on this.

use crate::model::value::SymbolicString;

/// All paths are absolute if `cwd` is known.
#[derive(Debug)]
pub struct CommandUsage {
    pub kind: CommandKind,
    pub cwd: SymbolicString,
    /// No failed `cd`, and no wrapper such as `sudo -i` or `chroot`, can give the command's paths another meaning.
    pub has_certain_paths: bool,
    /// Arguments and exported variables that the program may load as config or code, if they name a file.
    pub config_paths: Vec<SymbolicString>,
}

#[derive(Debug)]
pub enum CommandKind {
    /// Shows the names, sizes or digests of `paths`, or else the state of the session.
    Inspection {
        paths: Vec<SymbolicString>,
    },
    /// Reads the repository at `cwd`, and may show any revision of `shown_paths`.
    GitQuery {
        shown_paths: Vec<SymbolicString>,
    },
    /// Sends its arguments to a name server.
    DnsLookup {
        /// The caller typed all the names.
        is_literal: bool,
        /// A name contains a secret variable or the output of a command.
        has_output: bool,
    },
    /// `mkdir` or `rm`, which has no effect other than those on its operands.
    FileOperation,
    /// A `mktemp` that succeeds if `directory` exists. `None` is the default temporary directory.
    TemporaryPath {
        directory: Option<SymbolicString>,
    },
    /// Copies from another machine. If `is_recursive`, the source decides the names below the destination.
    Download {
        is_recursive: bool,
    },
    Other,
}
