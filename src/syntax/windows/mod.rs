//! Translates the plain commands of PowerShell and cmd text to Bash, so that one interpreter evaluates both.

mod arguments;
mod lexer;

use std::collections::BTreeSet;

pub use arguments::{CodeFlag, decode_command, parse_code_flag};
use lexer::{Command, Part, Word};

use crate::util::lists::windows;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WindowsShell {
    PowerShell,
    Cmd,
}

#[derive(Default)]
pub struct Translation {
    pub bash: String,
    /// The words of the cmdlets and expressions that have no Bash equivalent.
    pub untranslated: String,
    /// The variables that `bash` assigns.
    assigned_names: BTreeSet<String>,
}

pub fn translate(shell: WindowsShell, text: &str) -> Translation {
    let mut translation = Translation::default();
    let commands = lexer::split_commands(shell, text);
    let mut upstream = None;
    for command in &commands {
        match translation.translate_command(&command.words, command, upstream) {
            Some(line) => translation.bash += &(line + if command.is_piped { " | " } else { "\n" }),
            None => {
                translation.untranslated.extend(command.words.iter().map(|word| word.to_text() + " "));
                translation.bash += if command.is_piped { "cmdlet | " } else { "cmdlet\n" };
            }
        }
        upstream = Some(command).filter(|command| command.is_piped);
    }
    if upstream.is_some() {
        translation.bash += "cmdlet";
    }
    translation
}

impl Translation {
    /// Translates `words`, the end of `command`. `upstream` is the command whose output it reads.
    fn translate_command(
        &mut self,
        words: &[Word],
        command: &Command,
        upstream: Option<&Command>,
    ) -> Option<String> {
        let (first, arguments) = words.split_first()?;
        let name = first.to_text().to_lowercase();
        if let [Part::Variable(variable), rest @ ..] = &first.parts[..]
            && !first.is_quoted
            && !command.is_invoked
        {
            return match (rest, arguments) {
                ([Part::Literal('='), value @ ..], []) => Some(self.assign_variable(variable, value)),
                ([], [operator, value]) if operator.to_text() == "=" && value.is_quoted => {
                    Some(self.assign_variable(variable, &value.parts))
                }
                ([], [operator, program, ..])
                    if operator.to_text() == "=" && !program.to_text().starts_with('$') =>
                {
                    self.assigned_names.remove(variable);
                    self.translate_command(arguments.get(1..)?, command, None)
                }
                ([], []) if command.is_piped => Some(format!("echo {}", self.format_word(&first.parts))),
                _ => None,
            };
        }
        if first.is_quoted && !command.is_invoked && arguments.is_empty() {
            Some(format!("echo {}", self.format_word(&first.parts)))
        } else if windows::REMOVALS.matches(&name) {
            Some(self.translate_removal(arguments, upstream))
        } else if windows::DIRECTORY_CHANGES.matches(&name) {
            Some(format!("cd {}", self.format_paths(arguments)))
        } else if name == "set" {
            Some(format!("export {}", self.format_word(&arguments.first()?.parts)))
        } else if windows::CMDLETS.matches(&name) {
            None
        } else {
            let program = self.format_path(first);
            let arguments = arguments.iter().map(|word| {
                let text = word.to_text();
                let separator = if word.continues_array { "," } else { " " };
                match text.as_str() {
                    ">" | ">>" | "2>&1" if !word.is_quoted => text + " ",
                    _ if text.starts_with(".\\") => self.format_path(word) + separator,
                    _ => self.format_word(&word.parts) + separator,
                }
            });
            Some(format!("{program} {}", arguments.collect::<String>()))
        }
    }

    fn assign_variable(&mut self, name: &str, value: &[Part]) -> String {
        let assignment = format!("export {name}={}", self.format_word(value));
        self.assigned_names.insert(name.to_owned());
        assignment
    }

    /// Translates `Remove-Item`, `del` or `rd`. `Get-ChildItem DIRECTORY | Remove-Item` removes the directory's entries.
    fn translate_removal(&self, arguments: &[Word], upstream: Option<&Command>) -> String {
        if has_flag(arguments, |flag| flag.starts_with("-wh")) {
            return ":".to_owned();
        }
        let is_recursive =
            has_flag(arguments, |flag| flag == "/s" || flag.starts_with("-r") || flag == "-fr");
        let is_filtered = |words| has_flag(words, |flag| windows::FILTER_FLAGS.matches(flag));
        let paths = match upstream.and_then(|command| command.words.split_first()) {
            _ if is_filtered(arguments) => UNKNOWN_WORD.to_owned(),
            Some((lister, words))
                if windows::LISTERS.matches(&lister.to_text().to_lowercase()) && !is_filtered(words) =>
            {
                match self.format_paths(words) {
                    paths if paths.is_empty() => "*".to_owned(),
                    paths => paths,
                }
            }
            _ => self.format_paths(arguments),
        };
        format!("rm {} -- {paths}", if is_recursive { "-rf" } else { "-f" })
    }

    /// Formats the words that are neither flags nor the values of flags.
    fn format_paths(&self, words: &[Word]) -> String {
        let mut paths = Vec::new();
        let mut is_flag_value = false;
        for word in words {
            let text = word.to_text().to_lowercase();
            if !is_flag_value && (word.is_quoted || !windows::FLAGS.matches(&text)) {
                paths.push(self.format_path(word));
            }
            is_flag_value = windows::VALUE_FLAGS.matches(&text);
        }
        paths.join(" ")
    }

    /// Formats a path as WSL spells it. Cmdlets expand `~` and wildcards even in quotes.
    fn format_path(&self, word: &Word) -> String {
        let (prefix, parts) = match &word.parts[..] {
            [Part::Literal('~'), rest @ ..] => ("\"$HOME\"".to_owned(), rest),
            [Part::Literal(drive), Part::Literal(':'), rest @ ..] if drive.is_ascii_alphabetic() => {
                (format!("/mnt/{}", drive.to_ascii_lowercase()), rest)
            }
            parts => (String::new(), parts),
        };
        let format_part = |part: &Part| match part {
            Part::Literal('\\') => "/".to_owned(),
            Part::Literal(wildcard @ ('*' | '?')) => wildcard.to_string(),
            part => self.format_part(part),
        };
        prefix + &parts.iter().map(format_part).collect::<String>()
    }

    fn format_word(&self, parts: &[Part]) -> String {
        parts.iter().map(|part| self.format_part(part)).chain(["''".to_owned()]).collect()
    }

    fn format_part(&self, part: &Part) -> String {
        match part {
            Part::Literal(character) if character.is_alphanumeric() || "-_./:=@".contains(*character) => {
                character.to_string()
            }
            Part::Literal('\n') => "'\n'".to_owned(),
            Part::Literal(character) => format!("\\{character}"),
            Part::Variable(name) => match name.as_str() {
                "HOME" | "USERPROFILE" => "\"$HOME\"".to_owned(),
                "PWD" | "CD" => "\"$PWD\"".to_owned(),
                "NULL" => "/dev/null".to_owned(),
                _ if self.assigned_names.contains(name) => format!("\"${name}\""),
                _ => UNKNOWN_WORD.to_owned(),
            },
        }
    }
}

/// Bash text whose value the interpreter cannot know.
const UNKNOWN_WORD: &str = "\"$(cmdlet)\"";

fn has_flag(words: &[Word], is_flag: impl Fn(&str) -> bool) -> bool {
    words.iter().any(|word| !word.is_quoted && is_flag(&word.to_text().to_lowercase()))
}
