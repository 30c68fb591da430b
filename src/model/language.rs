//! The languages of inline programs and script files. The build script shares this file.

/// A language whose programs are analysed for their effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Sed,
    Awk,
    /// jq and yq.
    Jq,
    Python,
    /// JavaScript and TypeScript.
    Node,
    Ruby,
    Php,
    Perl,
    /// JavaScript for the MongoDB shell.
    Mongo,
}

impl Language {
    /// Whether programs in this language go to the evaluator, and have a table in data/libraries.
    pub fn is_general_purpose(self) -> bool {
        matches!(self, Self::Python | Self::Node | Self::Ruby | Self::Php | Self::Perl)
    }

    /// Returns the general-purpose language that the extension of `name` stands for.
    pub fn from_file_name(name: &str) -> Option<Self> {
        Some(match name.rsplit_once('.')?.1 {
            "py" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Self::Node,
            "rb" => Self::Ruby,
            "php" => Self::Php,
            "pl" => Self::Perl,
            _ => return None,
        })
    }

    /// Returns the general-purpose language of the program `name` in a `#!` line.
    pub fn from_interpreter(name: &str) -> Option<Self> {
        Some(match name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.') {
            "python" | "pypy" | "uv" | "pipx" => Self::Python,
            "node" | "nodejs" | "tsx" | "ts-node" | "bun" | "deno" | "zx" => Self::Node,
            "ruby" => Self::Ruby,
            "php" => Self::Php,
            "perl" => Self::Perl,
            _ => return None,
        })
    }
}
