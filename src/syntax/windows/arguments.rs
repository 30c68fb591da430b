//! The arguments of `pwsh`, `powershell` and `cmd` that supply code.

use super::WindowsShell;
use crate::util::text::decode_base64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeFlag {
    /// All following words are the code.
    Command,
    /// The next word is the code, as Base64 of UTF-16LE.
    EncodedCommand,
    /// The next word is a script file, and the others are its arguments.
    File,
}

/// PowerShell accepts any letter case, the prefixes `-`, `--` and `/`, and abbreviations.
pub fn parse_code_flag(shell: WindowsShell, word: &str) -> Option<CodeFlag> {
    let name = word.strip_prefix("--").or_else(|| word.strip_prefix(['-', '/', '–', '—', '―']))?;
    match (shell, name.to_ascii_lowercase().as_str()) {
        (_, "") => None,
        (WindowsShell::Cmd, name) => matches!(name, "c" | "k" | "/c").then_some(CodeFlag::Command),
        (_, "cwa" | "commandwithargs") => Some(CodeFlag::Command),
        (_, name) if "command".starts_with(name) => Some(CodeFlag::Command),
        (_, name) if name == "ec" || "encodedcommand".starts_with(name) => Some(CodeFlag::EncodedCommand),
        (_, name) => "file".starts_with(name).then_some(CodeFlag::File),
    }
}

/// Decodes the value of `-EncodedCommand`. Like .NET, it ignores whitespace in the Base64 text.
pub fn decode_command(encoded: &str) -> Option<String> {
    Some(encoding_rs::UTF_16LE.decode_with_bom_removal(&decode_base64(encoded)?).0.into_owned())
}
