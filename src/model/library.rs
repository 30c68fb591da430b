//! The schema of data/libraries, which says what the functions of a language's libraries do. The build script shares
//! this file: it reads a table with owned strings, and the evaluator borrows them from the compiled one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "S: Deserialize<'de> + Ord + Default"))]
pub struct Library<S> {
    // The first three fields are also read on their own, in this order.
    /// Text without a word in it that can have an effect or import a project file, such as a backtick.
    #[serde(default)]
    pub markers: Vec<S>,
    /// What an import may append to its specifier to name a file.
    #[serde(default)]
    pub module_suffixes: Vec<S>,
    /// The directories below the working directory in which an import looks for a module.
    #[serde(default)]
    pub module_directories: Vec<S>,
    /// The role of each keyword argument, or member of an options object.
    #[serde(default)]
    pub keywords: BTreeMap<S, ArgumentRole>,
    /// Applied when a name or a member is read, or a module is imported.
    #[serde(default)]
    pub properties: Vec<LibraryEntry<S>>,
    #[serde(default)]
    pub calls: Vec<LibraryEntry<S>>,
}

/// A program can only reach an effect of its language's table if it contains both words of one of the `pairs`.
#[derive(Default, Serialize, Deserialize)]
pub struct Triggers<S> {
    /// Normalized and sorted.
    pub words: Vec<S>,
    /// Indices of `words`.
    pub pairs: Vec<(usize, usize)>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "S: Deserialize<'de> + Default"))]
pub struct LibraryEntry<S> {
    /// Wildcard patterns of access paths such as `os.path.join`. Compiled, they are normalized and `|`-separated.
    pub names: S,
    #[serde(default, rename = "does")]
    pub operation: Operation,
    /// The roles of the positional arguments, if they are not those of `Operation::get_default_roles`.
    #[serde(default, rename = "arguments")]
    pub roles: Vec<ArgumentRole>,
    /// The last role also applies to all further positional arguments.
    #[serde(default, rename = "variadic")]
    pub is_variadic: bool,
    /// The access path of the result, such as `<ssh>`.
    #[serde(default, rename = "returns")]
    pub result_path: Option<S>,
    /// A constant whose meaning the operation defines.
    #[serde(default)]
    pub text: S,
    /// The catalog program that finds its target as this library does.
    #[serde(default)]
    pub client: Option<S>,
    /// The rule that a `Modify` without a filter breaks.
    #[serde(default)]
    pub rule: Option<S>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    /// Runs its callbacks, like a function that the table does not list.
    #[default]
    Opaque,
    /// Does nothing, and does not run its callbacks.
    Ignore,
    /// Runs its callbacks after the rest of the program.
    Defer,
    Exit,
    /// Returns its first argument.
    Identity,
    /// Returns `text`.
    Constant,
    /// Defines a global constant.
    Define,
    Import,
    AddImportDirectory,
    /// Runs its first argument as code of the same language.
    Evaluate,

    // Strings and collections
    Concatenate,
    Format,
    Join,
    Split,
    SplitShellWords,
    QuoteShellWord,
    Trim,
    Replace,
    StartsWith,
    EndsWith,
    Contains,
    /// Returns a new collection of its arguments' elements and its keyword arguments.
    Collect,
    Get,
    First,
    Values,
    Entries,
    Slice,
    Push,
    Extend,
    Shift,
    Map,
    Filter,
    ParseJson,

    // Paths
    /// An absolute component replaces those before it.
    JoinPaths,
    ConcatenatePaths,
    AbsolutePath,
    /// JavaScript's `new URL(reference, base)`.
    ResolveUrl,
    ParentPath,
    Ancestors,
    FileName,
    ExpandPath,
    HomeDirectory,
    WorkingDirectory,
    TemporaryPath,
    ScriptPath,
    ScriptDirectory,
    /// Tests the existence or type of a file.
    TestFile,
    /// `text` is inserted before the pattern.
    Glob,
    ListNames,

    // The process
    ModuleName,
    /// The command line. `text` has a word for each element that precedes the script's own arguments.
    Arguments,
    DeclareOption,
    /// Declares a subcommand or task, whose callbacks run only if the command line names it.
    DeclareSubcommand,
    /// Runs its callbacks, unless they are the handlers of a server's route.
    DeclareRoute,
    GetVariable,
    /// If `text` is set, an existing value stays.
    SetVariable,
    /// If `text` is set, the file overrides the environment.
    LoadDotenv,
    ParseDotenv,
    ChangeDirectory,
    /// Returns a pair of name and value for each environment variable.
    ListVariables,
    /// Writes its arguments to the output.
    Print,
    /// Converts a collection to text.
    Serialize,

    // Effects
    /// Runs a command. One word is shell text. `text` has the words that precede it.
    Run,
    /// `text` is the mode if no argument gives one.
    Open,
    Remove,
    /// If `text` is set, a path may be a glob.
    RemoveTree,
    /// Copies or moves a file, like the command in `text`.
    Transfer,
    /// An HTTP request. Its method is an argument, `text`, or the function's name.
    Request,
    /// Returns a new connection.
    Connect,
    /// Changes the connection of its receiver.
    Configure,
    Sql,
    /// Changes the target of its connection. If `text` lists keywords, only when one of them is set.
    Modify,
    /// Like the subcommand of the connection's client that has the function's name.
    CallService,
    /// Runs shell text on the host of its connection.
    RunRemote,
}

impl Operation {
    pub fn get_default_roles(self) -> &'static [ArgumentRole] {
        use ArgumentRole::*;
        match self {
            Self::Run | Self::RunRemote => &[Command],
            Self::Open => &[Path, Mode],
            Self::Remove
            | Self::RemoveTree
            | Self::ChangeDirectory
            | Self::LoadDotenv
            | Self::ParseDotenv => &[Path],
            Self::Glob | Self::ListNames => &[Path],
            Self::Transfer => &[Path, Destination],
            Self::Request => &[Url],
            Self::Connect => &[Database],
            Self::Configure => &[Host, Port],
            _ => &[],
        }
    }

    /// Whether a program that never reaches such an operation can have no finding.
    pub fn is_effect(self) -> bool {
        use Operation::*;
        matches!(
            self,
            Run | Open
                | Remove
                | RemoveTree
                | Transfer
                | Request
                | Connect
                | Sql
                | Modify
                | CallService
                | RunRemote
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ArgumentRole {
    /// An operand that the operation takes by its position.
    Value,
    Ignored,
    Path,
    Destination,
    Mode,
    Recursive,
    Command,
    Directory,
    Shell,
    Environment,
    Input,
    Url,
    Method,
    /// Selects the rows that a change applies to.
    Filter,
    /// Values from a dotenv file replace those of the environment.
    Override,
    /// An object whose members are keyword arguments too.
    Options,
    Host,
    Port,
    User,
    Database,
    Account,
    Service,
    Context,
    Namespace,
    Config,
    /// The name under which a command-line option is stored.
    Name,
    Default,
    Action,
    /// The number of words that a command-line option takes.
    Count,
}

/// Appends `name` in lowercase and without the underscores inside its words, so that `deleteMany` equals `delete_many`.
pub fn push_normalized_name(normalized: &mut String, name: &str) {
    let mut characters = name.chars().peekable();
    let mut follows_letter = false;
    while let Some(character) = characters.next() {
        if character != '_' || !follows_letter || !characters.peek().is_some_and(char::is_ascii_alphabetic) {
            normalized.push(character.to_ascii_lowercase());
        }
        follows_letter = character.is_ascii_alphanumeric();
    }
}

pub fn normalize_name(name: &str) -> String {
    let mut normalized = String::with_capacity(name.len());
    push_normalized_name(&mut normalized, name);
    normalized
}

/// Yields the runs of letters, digits and underscores in `text`.
pub fn split_identifiers(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_')
        .filter(|word| !word.is_empty())
}
