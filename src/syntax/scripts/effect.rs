//! The effects that programs can have.

use crate::model::value::Placeholder;
use crate::util::limits::Limit;

/// An effect of a program other than filtering its input. Unknown parts of a string are
/// [`Placeholder::AnyText`] sentinels, and a leading `~` is the home directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ScriptEffect {
    /// The program may have effects other than the listed ones.
    Unproven,
    OverLimit(Limit),
    Write,
    Destroy,
    ShowsEnvironment,
    RunShell(String),
    ReadFile(String),
    WriteFile {
        path: String,
        appends: bool,
    },
}

pub fn create_unknown_text() -> String {
    Placeholder::AnyText.sentinel().into()
}

/// Returns a write to `path`, or `None` if `path` is a standard stream or `/dev/null`.
pub fn create_write_effect(path: &str, appends: bool) -> Option<ScriptEffect> {
    let is_stream = matches!(path, "/dev/stdout" | "/dev/stderr" | "/dev/null");
    (!is_stream).then(|| ScriptEffect::WriteFile { path: path.into(), appends })
}

pub fn create_read_effect(path: &str) -> Option<ScriptEffect> {
    (path != "/dev/stdin").then(|| ScriptEffect::ReadFile(path.into()))
}
