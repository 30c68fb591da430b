//! The Bash syntax tree. Spans are byte ranges of the parsed text.

use std::rc::Rc;

use crate::model::span::Span;
use crate::util::limits::Limit;

#[derive(Debug, Default)]
pub struct Script {
    /// The complete commands that Bash would run before it met any error.
    pub statements: StatementList,
    pub error: Option<ParseError>,
    /// Whether the script contains syntax that zsh would run differently.
    pub zsh_differs: bool,
    /// Whether the script contains Bash syntax that dash would parse as more commands or as a redirect.
    pub dash_differs: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// The byte offset of the first text that is missing from `Script::statements`.
    pub unparsed_from: usize,
    pub kind: ParseErrorKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseErrorKind {
    Syntax(&'static str),
    Limit(Limit),
}

pub type StatementList = Vec<Statement>;

/// `a && b || c`, perhaps followed by `&`.
#[derive(Debug)]
pub struct Statement {
    pub first: Pipeline,
    pub rest: Vec<(Connector, Pipeline)>,
    pub background: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connector {
    And,
    Or,
}

/// A pipeline. The `time` keyword is dropped, and `|&` becomes a `2>&1` on the preceding command.
#[derive(Debug)]
pub struct Pipeline {
    pub negated: bool,
    pub commands: Vec<Command>,
}

#[derive(Debug)]
pub struct Command {
    pub kind: CommandKind,
    pub redirects: Vec<Redirect>,
    pub span: Span,
}

#[derive(Debug)]
pub enum CommandKind {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    /// `export`, `declare`, `typeset`, `local` or `readonly`, whose arguments can be assignments.
    Declaration {
        prefix: Vec<Assignment>,
        words: Vec<Word>,
        assignments: Vec<Assignment>,
    },
    Subshell(StatementList),
    Group(StatementList),
    /// Each branch is a condition and its body.
    If {
        branches: Vec<(StatementList, StatementList)>,
        otherwise: StatementList,
    },
    /// `while` and `until`; also `for ((…))`, whose header is an arithmetic command as the condition.
    Loop {
        until: bool,
        condition: StatementList,
        body: StatementList,
    },
    /// `for` and `select`. Without `in`, the words are `"$@"`.
    For {
        name: String,
        words: Vec<Word>,
        body: StatementList,
        /// True for `select`, where the user chooses one of the words or none.
        selects: bool,
    },
    Case {
        subject: Word,
        arms: Vec<CaseArm>,
    },
    Function {
        name: String,
        body: Rc<Command>,
    },
    /// `((…))`.
    Arithmetic(Word),
    /// `[[…]]`, with each operator as a literal word.
    Test(Vec<Word>),
    Coprocess(Box<Command>),
}

#[derive(Debug)]
pub struct CaseArm {
    pub patterns: Vec<Word>,
    pub body: StatementList,
    /// Whether the arm ends in `;&` or `;;&`.
    pub falls_through: bool,
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    pub index: Option<Word>,
    /// `+=`.
    pub appends: bool,
    pub value: AssignedValue,
}

#[derive(Debug)]
pub enum AssignedValue {
    Scalar(Word),
    /// A `[key]=value` element stays one word.
    Array(Vec<Word>),
}

#[derive(Debug)]
pub struct Redirect {
    pub descriptor: Descriptor,
    pub kind: RedirectKind,
}

/// The file descriptor that a redirect rebinds, with the operator's default applied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Descriptor {
    Number(u32),
    /// `&>` and `&>>`.
    OutputAndError,
    /// `{name}>`.
    Variable(String),
}

#[derive(Debug)]
pub enum RedirectKind {
    Read(Word),
    /// `>` and `>|`.
    Write(Word),
    Append(Word),
    /// `<>`.
    ReadWrite(Word),
    /// `>&` and `<&`. A word that is neither a number nor `-` names a file to write.
    Duplicate(Word),
    HereString(Word),
    /// The body follows the line, so the parser sets it later. All its parts count as quoted.
    HereDocument(Rc<std::cell::OnceCell<Word>>),
}

#[derive(Debug, Default)]
pub struct Word {
    pub parts: Vec<WordPart>,
    pub span: Span,
}

#[derive(Debug)]
pub enum WordPart {
    /// Unquoted text, in which braces, globs and a leading `~` are not yet expanded.
    Bare(String),
    /// Text after quote removal, with `$'…'` decoded. `""` is an empty one.
    Quoted(String),
    Parameter {
        parameter: Box<Parameter>,
        quoted: bool,
    },
    /// `$(…)` and backticks. Bash parses backticks at run time, so a syntax error in them fails only the
    /// substitution.
    Command {
        script: Box<Script>,
        /// The source text that messages show instead of the substitution's value.
        spelling: Box<str>,
        quoted: bool,
    },
    /// `<(…)`, or `>(…)` when it `consumes`.
    Process {
        body: StatementList,
        consumes: bool,
    },
    /// `$((…))` and `$[…]`.
    Arithmetic(Word),
}

/// `$name` or `${…}`.
#[derive(Debug)]
pub struct Parameter {
    /// A name, a number, or one of `@*#?$!-`; empty in a form that Bash rejects when it runs.
    pub name: String,
    pub index: Option<Word>,
    /// `${!name}`, in any of its forms.
    pub indirect: bool,
    pub operation: Option<Operation>,
}

#[derive(Debug)]
pub enum Operation {
    /// `${#name}`.
    Length,
    /// `-`, `=`, `?` or `+`; with a colon before it, an empty value counts as unset.
    Fallback { kind: Fallback, if_empty: bool, word: Word },
    /// `#`, `##`, `%` and `%%`.
    Trim { suffix: bool, longest: bool, pattern: Word },
    /// `/` and `//`. A leading `#` or `%` stays in the pattern.
    Replace { all: bool, pattern: Word, replacement: Word },
    /// `:offset` and `:offset:length`, which are arithmetic.
    Slice { offset: Word, length: Option<Word> },
    /// Anything else, such as `^^` or `@Q`, with its operator.
    Other(Word),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    Default,
    Assign,
    Error,
    Alternative,
}

impl Word {
    /// The text of a word that has no quotes and no expansions.
    pub fn as_bare_text(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [WordPart::Bare(text)] => Some(text),
            _ => None,
        }
    }
}

impl WordPart {
    /// The text of a part that is not an expansion.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Bare(text) | Self::Quoted(text) => Some(text),
            _ => None,
        }
    }
}

impl Parameter {
    pub fn from_name(name: impl Into<String>) -> Self {
        Self { name: name.into(), index: None, indirect: false, operation: None }
    }
}
