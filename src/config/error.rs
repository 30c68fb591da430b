//! Errors in a config file or variable, with line numbers and spelling suggestions.

use std::fmt;
use std::path::Path;

/// The Jaro-Winkler similarity, from 0 to 1, from which a word is suggested as a correction.
const MIN_SIMILARITY: f64 = 0.75;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    /// A file's path or a variable's name.
    pub source: String,
    pub line: Option<usize>,
    pub cause: String,
}

impl ConfigError {
    pub(super) fn from_path(path: &Path, cause: impl ToString) -> Self {
        Self { source: path.display().to_string(), line: None, cause: cause.to_string() }
    }

    pub(super) fn from_toml_error(path: &Path, text: &str, error: &super::toml::Error) -> Self {
        let get_line_number = |offset| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Self {
            line: error.offset.map(get_line_number),
            ..Self::from_path(path, with_suggestion(&error.message))
        }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A key can hold any character, and this text reaches terminals and agents.
        let cause = self.cause.replace(char::is_control, " ");
        match self.line {
            Some(line) => write!(formatter, "{}:{line}: {cause}", self.source),
            None => write!(formatter, "{}: {cause}", self.source),
        }
    }
}

impl std::error::Error for ConfigError {}

/// Rewords serde's "unknown field `x`, expected one of `left`, `right`".
pub(super) fn with_suggestion(message: &str) -> String {
    let reworded =
        message.replacen("unknown field", "unknown key", 1).replacen("unknown variant", "unknown value", 1);
    let Some((prefix, choices)) = reworded.split_once("`, expected ") else { return reworded };
    let word = prefix.split_once('`').map_or("", |(_, word)| word);
    match find_closest_match(word, choices.split('`').skip(1).step_by(2)) {
        Some(choice) => format!("{prefix}`; did you mean `{choice}`?"),
        None => reworded,
    }
}

pub(super) fn find_closest_match<'a>(word: &str, choices: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = choices.map(|choice| (strsim::jaro_winkler(&word, choice), choice));
    scored
        .filter(|(score, _)| *score >= MIN_SIMILARITY)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, choice)| choice)
}
