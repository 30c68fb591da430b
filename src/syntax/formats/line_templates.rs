//! The shape of the lines that an awk, jq or sed program generates, such as the commands that it pipes to a shell.

use crate::model::language::Language;
use crate::model::value::Placeholder;

/// Returns the literal text that `program` prints on each line, with a placeholder for each part of its input. It is
/// a guess, and `None` if the line does not start with literal text.
pub fn guess_line_template(language: Language, program: &str) -> Option<String> {
    let template = match language {
        Language::Awk => match program.rsplit_once("print")?.1 {
            statement if statement.starts_with('f') => replace_conversions(statement.split('"').nth(1)?),
            statement => join_string_literals(statement.trim_start_matches([' ', '('])),
        },
        Language::Jq => {
            let start = program.match_indices('|').map(|(index, _)| index + 1).chain([0]);
            let mut stages = start.filter_map(|index| Some(program.get(index..)?.trim_start()));
            join_string_literals(stages.find(|stage| stage.starts_with('"'))?)
        }
        Language::Sed => parse_replacement(program)?,
        _ => return None,
    };
    template.starts_with(|character: char| character.is_ascii_alphabetic()).then_some(template)
}

/// Joins the double-quoted strings of `expression`, up to the end of its statement. The code between them, and jq's
/// `\(…)`, become placeholders.
fn join_string_literals(expression: &str) -> String {
    let (mut template, mut is_quoted, mut characters) = (String::new(), false, expression.chars());
    let unknown = Placeholder::Word.sentinel();
    while let Some(character) = characters.next() {
        match (is_quoted, character) {
            (_, '"') => is_quoted = !is_quoted,
            (true, '\\') => match characters.next() {
                Some('(') => template.extend(characters.find(|next| *next == ')').map(|_| unknown)),
                Some('n') => template.push('\n'),
                escaped => template.extend(escaped),
            },
            (true, _) => template.push(character),
            (false, ';' | '}' | '\n') => break,
            (false, ',') => template.push(' '),
            (false, ' ' | '+') => {}
            (false, _) => template.extend((!template.ends_with(unknown)).then_some(unknown)),
        }
    }
    template
}

fn replace_conversions(format: &str) -> String {
    let unknown = Placeholder::Word.sentinel().to_string();
    format.replace("%s", &unknown).replace("%d", &unknown).replace("\\n", "\n")
}

/// Parses the first command of `program`, if it is `s` with a pattern that starts at the beginning of the line.
fn parse_replacement(program: &str) -> Option<String> {
    let mut characters = program.strip_prefix('s')?.chars();
    let delimiter = characters.next()?;
    let (pattern, rest) = characters.as_str().split_once(delimiter)?;
    if !pattern.trim_start_matches(['\\', '(']).starts_with(['^', '.']) {
        return None;
    }
    let (mut template, mut characters) = (String::new(), rest.chars());
    let unknown = Placeholder::Word.sentinel();
    while let Some(character) = characters.next().filter(|character| *character != delimiter) {
        template.push(match character {
            '&' => unknown,
            '\\' => characters.next().filter(|escaped| !escaped.is_ascii_digit()).unwrap_or(unknown),
            _ => character,
        });
    }
    template.extend((pattern == "^").then_some(unknown));
    Some(template)
}
