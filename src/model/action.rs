//! The effects of a call, independent of its syntax. Analysis produces actions, and policies check them.

use std::path::PathBuf;
use std::rc::Rc;

use crate::model::call::Content;
use crate::model::change::Classification;
use crate::model::provenance::Provenance;
use crate::model::rule::Rule;
use crate::model::source::SourceLocation;
use crate::model::span::Span;
use crate::model::sql;
use crate::model::target::{Target, TargetClass};
use crate::model::usage::CommandUsage;
use crate::model::value::SymbolicString;
use crate::util::credentials::CredentialKind;
use crate::util::limits::Limit;

#[derive(Debug)]
pub struct Action<'a> {
    pub effect: Effect<'a>,
    pub location: Location,
    /// Set only on a guarded or unresolved target, for a change or an unknown program.
    pub classification: Option<Classification>,
    pub command: Rc<Invocation>,
    /// The part of the call's text that causes the action.
    pub span: Span,
    /// The position of the command in the innermost script, task file or SQL file that holds it.
    pub source: Option<SourceLocation>,
    /// The destinations of the action's output, after every pipe, variable and file of the call.
    pub sinks: Sinks,
    /// A shell redirection causes the action, so the command's argv does not show it.
    pub is_by_redirect: bool,
    /// For `Effect::Git`, the index of the latest change of each `GitState` that succeeded on every path to it.
    pub succeeded_indices: Vec<usize>,
    /// The expansions in the scripts and queries that the action is a part of.
    pub code_provenance: Provenance,
    /// Set only in a call that may be allowed: it has a verified target, no change to a target, and nothing unknown or assumed.
    pub usage: Option<Rc<CommandUsage>>,
    /// The live credentials in the action's output that reach the conversation, after every filter.
    pub printed_credentials: Vec<PrintedCredential>,
    /// The action stores text that has a redaction marker.
    pub writes_marker: bool,
}

/// Describes a credential without its value.
#[derive(Debug, PartialEq, Eq)]
pub struct PrintedCredential {
    /// The variable or setting that holds it.
    pub key: Option<String>,
    pub kind: CredentialKind,
    /// `None` if it is printed from a variable.
    pub path: Option<PathBuf>,
    pub is_multiline: bool,
}

/// One command as it would run. A file tool or an MCP tool is its name alone.
#[derive(Debug)]
pub struct Invocation {
    pub argv: Vec<SymbolicString>,
    /// The command that runs this one, such as `ssh` or `sudo`.
    pub wrapper: Option<Rc<Invocation>>,
}

impl Invocation {
    /// Yields this command and then each of its wrappers, the innermost first.
    pub fn iter_with_wrappers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |command| command.wrapper.as_deref())
    }

    pub fn iter_wrappers(&self) -> impl Iterator<Item = &Self> {
        self.iter_with_wrappers().skip(1)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Location {
    /// The host, database, cluster or account. Where they nest, the one that is guarded most strictly.
    pub target: Option<Rc<Target>>,
    /// Paths belong to another machine or a container, so `Host` cannot inspect them.
    pub has_remote_filesystem: bool,
}

impl Location {
    pub fn get_target_class(&self) -> Option<TargetClass> {
        self.target.as_ref().map(|target| target.class)
    }

    pub fn is_guarded(&self) -> bool {
        self.target.as_ref().is_some_and(|target| target.class.is_guarded())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sinks {
    /// Printed into the conversation.
    pub printed: bool,
    /// Written to a file.
    pub written: bool,
    /// Run as a script, a program or SQL.
    pub executed: bool,
    /// Posted or copied to another machine.
    pub uploaded: bool,
    /// Passed to a program for any other use.
    pub consumed: bool,
    /// An argument or input that its program may show, as in an error message. Complete only if `Action::usage` is set.
    pub exposed: bool,
    /// A script or the input of a command on a target. Complete only if `Action::usage` is set.
    pub forwarded: bool,
    /// The analysis has relied on the text itself, as in `$(cat file)`.
    pub expanded: bool,
}

impl Sinks {
    /// Whether the text is used for nothing but the connection parameters and credentials of clients.
    pub fn only_reach_connections(self) -> bool {
        Self { expanded: false, ..self } == Self::default()
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            printed: self.printed || other.printed,
            written: self.written || other.written,
            executed: self.executed || other.executed,
            uploaded: self.uploaded || other.uploaded,
            consumed: self.consumed || other.consumed,
            exposed: self.exposed || other.exposed,
            forwarded: self.forwarded || other.forwarded,
            expanded: self.expanded || other.expanded,
        }
    }
}

/// Paths are absolute if the working directory is known, and may have placeholders, globs and `..`. On a remote
/// filesystem they may be relative or start with `~`.
#[derive(Debug)]
pub enum Effect<'a> {
    /// Only generates or filters text, or changes the shell's state.
    Filter,
    /// Proven to change nothing.
    Read,
    /// Outputs a file's content. If `recursive`, also outputs the files below a directory.
    ReadFile {
        path: SymbolicString,
        recursive: bool,
    },
    /// Fetches from another machine to the output.
    Download {
        url: SymbolicString,
    },
    /// Prints a secret.
    PrintSecret(SecretKind),
    Write,
    /// Not proven to read.
    Unknown(UnknownReason),
    WriteFile {
        path: SymbolicString,
        write_mode: WriteMode<'a>,
    },
    RemoveFile {
        path: SymbolicString,
        removal_kind: RemovalKind,
    },
    /// May overwrite the local file at `path`, or any file below the directory at `path`. Only snapshots use it.
    MayOverwrite {
        path: SymbolicString,
    },
    /// Changes a file's mode or its owner.
    SetPermissions {
        path: SymbolicString,
        unsafe_mode: Option<UnsafeMode>,
        recursive: bool,
    },
    /// Violates `rule`, unless the target is ephemeral or explicitly unguarded.
    Destroy {
        rule: Rule,
    },
    Git {
        directory: SymbolicString,
        change: GitChange,
    },
    /// An SQL statement. Its result goes to the client's sinks.
    Sql(sql::Statement),
    /// Shell text that Bash would refuse.
    Unparsed {
        text: String,
        /// A guarded target that one of its words names.
        guarded: Option<String>,
    },
    OverLimit(Limit),
    /// A check that could have asked or denied was cut short. `cause` is a clause that names the limit or the error.
    Unchecked {
        cause: String,
    },
}

impl Effect<'_> {
    /// Returns `Read`, or `Unknown` if there is an unproven `argument`.
    pub(crate) fn from_unproven_argument(argument: Option<String>) -> Self {
        argument.map_or(Self::Read, |argument| Self::Unknown(UnknownReason::Argument(argument)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretKind {
    /// A secret wherever it is printed, such as a decrypted vault.
    Credential,
    /// A secret only if the target is guarded, such as the target's environment.
    TargetSecret,
    /// An environment variable with a secret's name. Like `TargetSecret`, it counts only on a guarded target.
    Variable,
    /// Output that might contain a secret of the target.
    Possible,
}

/// Why a command is not proven to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UnknownReason {
    Program,
    /// A flag, subcommand or operand that is not known to read.
    Argument(String),
    /// A variable that can change what programs do.
    Variable(String),
    /// A script, query or program whose text is unavailable or not proven to read.
    Code,
    /// An interactive shell or client.
    Session,
    Tunnel,
    /// A command that tagout itself judges when it runs, as with `tagout run`.
    Deferred,
}

#[derive(Debug)]
pub enum WriteMode<'a> {
    /// Replaces the content. Holds the new content if that is known.
    Replace(Option<Content<'a>>),
    Append(Option<Content<'a>>),
    /// An edit in place. For a file tool, holds the old and the new fragment.
    Edit(Option<(Content<'a>, Content<'a>)>),
    /// Replaced by a copy of another file, or by that file itself.
    CopyOf(SymbolicString),
    /// Replaced by a tool's output, which is not plaintext from the caller.
    Generated(ContentKind),
    /// Emptied by a redirect before the same command reads it.
    EmptiedBeforeRead,
    /// Created if missing, with existing content kept: `mkdir`, `touch`, a directory to unpack into.
    Create,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContentKind {
    Ciphertext,
    /// A revision of the same path from version control.
    Revision,
    /// Content from version control that has another path, or no path.
    OtherRevision,
}

/// What makes a file's new mode dangerous.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnsafeMode {
    WritableByAll,
    SetUid,
    NoAccess,
}

#[derive(Debug)]
pub enum RemovalKind {
    Single,
    Tree,
    /// The file is renamed, so its content is kept.
    Moved,
    /// The files at or below the path that git tracks and the filter matches, as with `git rm`.
    Tracked(FindFilter),
    /// The entries below the path that pass `find`'s tests.
    Matching(FindFilter),
    /// The entries below the path that the source lacks, as with `rsync --delete`.
    MissingFrom(SymbolicString),
}

/// The tests of a `find` that narrow what it acts on.
#[derive(Clone, Debug, Default)]
pub struct FindFilter {
    /// A name must match one of these, if there are any.
    pub names: Vec<String>,
    /// If false, a matching directory is removed with all its contents.
    pub only_files: bool,
    /// Only empty files and directories.
    pub only_empty: bool,
}

/// A git command that can lose work, or that affects whether a later command does.
#[derive(Debug)]
pub enum GitChange {
    /// Uncommitted changes to these pathspecs are overwritten; none means the whole tree.
    Discard {
        paths: Vec<SymbolicString>,
        includes_staged: bool,
    },
    /// Like an unstaged `Discard`, except that it resolves the files that have a conflict.
    TakeSide {
        paths: Vec<SymbolicString>,
    },
    /// Untracked files are deleted.
    Clean {
        /// The options with which `git clean -n` lists the same files.
        options: Vec<String>,
        includes_ignored: bool,
        paths: Vec<SymbolicString>,
    },
    /// All changes are stashed, with or without the `untracked` files.
    Stash {
        untracked: bool,
    },
    /// The changes to all tracked files are committed.
    CommitAll,
    ApplyStash,
    PopStash,
    DropStashes {
        all: bool,
    },
    /// Switches to this branch, unless it is the name of a file.
    Switch(SymbolicString),
    DeleteBranch {
        name: SymbolicString,
        forced: bool,
    },
    Push(Push),
}

/// A part of a repository's state that decides whether a later command is safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GitState {
    Stash,
    Commit,
    Branch,
}

impl GitChange {
    pub fn get_affected_state(&self) -> Option<GitState> {
        match self {
            Self::Stash { .. } | Self::ApplyStash | Self::PopStash => Some(GitState::Stash),
            Self::CommitAll => Some(GitState::Commit),
            Self::Switch(_) => Some(GitState::Branch),
            _ => None,
        }
    }
}

/// One refspec of a push.
#[derive(Debug)]
pub struct Push {
    pub remote: Option<SymbolicString>,
    pub branch: Branch,
    pub mode: PushMode,
}

/// The remote's branch that a push changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Branch {
    Named(String),
    /// The branch with the current branch's name.
    Current,
    /// The branch that git's config selects.
    Upstream,
    Every,
    /// Only tags are pushed.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PushMode {
    /// A fast-forward, or forced with a lease.
    Plain,
    Force,
    Delete,
}
