//! A tool call, independent of any agent's payload format.

use std::borrow::Cow;
use std::path::PathBuf;

#[derive(Debug)]
pub struct ToolCall<'a> {
    /// The absolute directory that relative paths start from.
    pub cwd: PathBuf,
    pub tool: Tool<'a>,
}

#[derive(Debug)]
pub enum Tool<'a> {
    Shell(Cow<'a, str>),
    /// Only its plain commands are evaluated, so it is never allowed.
    PowerShell(Cow<'a, str>),
    /// Bare SQL, for a database that is not named.
    Sql(Cow<'a, str>),
    /// A VS Code task. The call's `cwd` is its workspace.
    RunTask(Task),
    /// Removes the session's git worktree with its uncommitted changes and unmerged commits.
    DiscardWorktree,
    ChangeFiles(Vec<FileChange<'a>>),
    ReadFile(PathBuf, Option<LineRange>),
    /// A search that prints matching lines from files, or from the files in directories that match `glob`.
    Search {
        paths: Vec<PathBuf>,
        glob: Option<String>,
        /// `None` if any line may be printed.
        query: Option<SearchQuery>,
    },
    /// `server` is empty where the agent joins it to `name` ambiguously.
    Mcp {
        server: String,
        name: String,
        input: serde_json::Value,
    },
}

/// The lines of a file that a tool may print.
#[derive(Clone, Copy, Debug)]
pub struct LineRange {
    pub skipped_count: usize,
    pub count: usize,
}

/// Selects the lines that a search prints.
#[derive(Clone, Debug)]
pub struct SearchQuery {
    /// A regular expression in ripgrep's syntax.
    pub pattern: String,
    pub ignores_case: bool,
    pub lines_before: usize,
    pub lines_after: usize,
}

#[derive(Debug)]
pub enum Task {
    /// An object in the format of `tasks.json`.
    Definition(serde_json::Value),
    Id(String),
}

impl Tool<'_> {
    /// The call as a person reads it. The spans of findings refer to this text.
    pub fn format_text(&self) -> Cow<'_, str> {
        match self {
            Self::Shell(text) | Self::PowerShell(text) | Self::Sql(text) => Cow::Borrowed(text),
            Self::ChangeFiles(changes) => {
                changes.iter().map(FileChange::format_text).collect::<Vec<_>>().join("\n").into()
            }
            Self::RunTask(Task::Definition(definition)) => format!("Run task {definition}").into(),
            Self::RunTask(Task::Id(id)) => format!("Run task {id}").into(),
            Self::DiscardWorktree => "ExitWorktree".into(),
            Self::ReadFile(path, _) => format!("Read {}", path.display()).into(),
            Self::Search { paths, .. } => {
                paths.iter().fold("Search".into(), |text, path| format!("{text} {}", path.display()).into())
            }
            Self::Mcp { server, name, input } => {
                let fields =
                    input.as_object().into_iter().flatten().map(|(key, value)| match value.as_str() {
                        Some(text) => format!("\n{key}: \"{text}\""),
                        None => format!("\n{key}: {value}"),
                    });
                format!("{server} {name}{}", fields.collect::<String>()).trim_start().to_owned().into()
            }
        }
    }
}

impl FileChange<'_> {
    fn format_text(&self) -> String {
        let verb = match self.kind {
            ChangeKind::Write(_) => "Write",
            ChangeKind::Edit { .. } => "Edit",
            ChangeKind::Delete => "Delete",
        };
        format!("{verb} {}", self.path.display())
    }
}

#[derive(Debug)]
pub struct FileChange<'a> {
    pub path: PathBuf,
    pub kind: ChangeKind<'a>,
}

#[derive(Debug)]
pub enum ChangeKind<'a> {
    Write(Content<'a>),
    /// For an edit with several fragments, `old` and `new` are their concatenations.
    Edit {
        old: Content<'a>,
        new: Content<'a>,
    },
    Delete,
}

/// Text to be written to a file. It can be large and few verdicts need it, so it is decoded on demand.
#[derive(Clone, Debug)]
pub enum Content<'a> {
    Text(Cow<'a, str>),
    /// An undecoded JSON string from the payload.
    Json(&'a serde_json::value::RawValue),
}

impl Content<'_> {
    pub fn decode_text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Text(text) => Some(Cow::Borrowed(text)),
            Self::Json(raw) => crate::util::json_string::decode_json_string(raw.get()),
        }
    }
}
