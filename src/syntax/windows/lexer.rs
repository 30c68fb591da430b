//! Splits PowerShell or cmd text into commands and their words.

use std::iter::Peekable;
use std::str::Chars;

use super::WindowsShell;

#[derive(Default)]
pub struct Command {
    pub words: Vec<Word>,
    /// The output goes to the next command.
    pub is_piped: bool,
    /// PowerShell's `&` precedes the command, so a quoted first word is a program.
    pub is_invoked: bool,
}

#[derive(Default)]
pub struct Word {
    pub parts: Vec<Part>,
    /// The word starts with a quote.
    pub is_quoted: bool,
    /// A comma follows the word, which makes the next word an item of the same array.
    pub continues_array: bool,
}

pub enum Part {
    Literal(char),
    Variable(String),
}

impl Word {
    /// The word's text, with each variable as `$name`.
    pub fn to_text(&self) -> String {
        let format_part = |part: &Part| match part {
            Part::Literal(character) => character.to_string(),
            Part::Variable(name) => format!("${name}"),
        };
        self.parts.iter().map(format_part).collect()
    }
}

/// Brackets end a command, so the commands in a block or a subexpression are returned like any others.
pub fn split_commands(shell: WindowsShell, text: &str) -> Vec<Command> {
    let is_powershell = shell == WindowsShell::PowerShell;
    let escape = if is_powershell { '`' } else { '^' };
    let (mut commands, mut command, mut word) = (Vec::new(), Command::default(), Word::default());
    let (mut characters, mut quote) = (text.chars().peekable(), None);
    while let Some(character) = characters.next() {
        let is_word_start = word.parts.is_empty() && !word.is_quoted;
        match (character, quote) {
            (_, Some(open)) if character == open => match characters.next_if_eq(&open) {
                Some(doubled) => word.parts.push(Part::Literal(doubled)),
                None => quote = None,
            },
            (_, Some('\'')) => word.parts.push(Part::Literal(character)),
            _ if character == escape && (is_powershell || quote.is_none()) => {
                characters.next_if_eq(&'\r');
                word.parts.extend(characters.next().filter(|next| *next != '\n').map(Part::Literal));
            }
            ('$', _) if is_powershell => word.parts.push(read_variable(&mut characters, character)),
            ('%', _) if !is_powershell => word.parts.push(read_variable(&mut characters, character)),
            (_, Some(_)) => word.parts.push(Part::Literal(character)),
            ('"' | '\'', None) if is_powershell || character == '"' => {
                quote = Some(character);
                word.is_quoted |= is_word_start;
            }
            ('#', None) if is_powershell && is_word_start => {
                while characters.next_if(|next| *next != '\n').is_some() {}
            }
            ('&', None) if matches!(word.parts.last(), Some(Part::Literal('>'))) => {
                word.parts.push(Part::Literal(character));
            }
            (' ' | '\t' | '\r' | ',' | '\n' | ';' | '|' | '&' | '(' | ')' | '{' | '}', None) => {
                word.continues_array = character == ',';
                command.words.extend(Some(std::mem::take(&mut word)).filter(|_| !is_word_start));
                if !matches!(character, ' ' | '\t' | '\r' | ',') {
                    let is_doubled = characters.next_if_eq(&character).is_some();
                    command.is_piped = character == '|' && !is_doubled;
                    let next = Command { is_invoked: character == '&' && !is_doubled, ..Command::default() };
                    commands.push(std::mem::replace(&mut command, next));
                }
            }
            _ => word.parts.push(Part::Literal(character)),
        }
    }
    command.words.extend(Some(word).filter(|word| word.is_quoted || !word.parts.is_empty()));
    commands.push(command);
    commands.retain(|command| !command.words.is_empty());
    commands
}

/// Reads `$name`, `$env:NAME` or `%NAME%` after its `sigil`.
fn read_variable(characters: &mut Peekable<Chars>, sigil: char) -> Part {
    let is_name = |next: &char| next.is_ascii_alphanumeric() || *next == '_';
    let mut name: String = std::iter::from_fn(|| characters.next_if(is_name)).collect();
    if name.eq_ignore_ascii_case("env") && characters.next_if_eq(&':').is_some() {
        name = std::iter::from_fn(|| characters.next_if(is_name)).collect();
    }
    if name.is_empty() {
        return Part::Literal(sigil);
    }
    characters.next_if(|next| sigil == '%' && *next == '%');
    Part::Variable(name.to_ascii_uppercase())
}
