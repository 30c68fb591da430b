//! Finds the environment variables that a test configuration sets, in any language.

/// The value of a variable that code computes, such as the URL of a test container.
const COMPUTED_VALUE: &str = ":memory:";
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Returns the uppercase names that `text` assigns, with their values. It recognizes `NAME=value`, `NAME: value`,
/// `env["NAME"] = value`, `setenv("NAME", value)` and XML's `name="NAME" value="value"`.
pub fn parse(text: &str) -> Vec<(String, String)> {
    let outside_xml_comments =
        text.split("<!--").map(|part| part.split_once("-->").map_or(part, |(_, rest)| rest));
    let lines = outside_xml_comments.flat_map(str::lines).map(str::trim);
    let statements = lines.filter(|line| !line.starts_with(['#', ';', '*']) && !line.starts_with("//"));
    statements
        .flat_map(|line| line.match_indices(is_name_character).filter_map(|(index, _)| parse_at(line, index)))
        .collect()
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_uppercase() || character == '_'
}

fn parse_at(line: &str, index: usize) -> Option<(String, String)> {
    let (before, from_name) = line.split_at_checked(index)?;
    if before.ends_with(is_name_character) {
        return None;
    }
    let (name, after) =
        from_name.split_at_checked(from_name.find(|character| !is_name_character(character))?)?;
    let after = after.trim_start_matches(QUOTES).trim_start_matches([']', ' ']);
    let callee = before.trim_end_matches(QUOTES);
    let is_setter =
        ["setenv(", "Setenv(", "setdefault(", "stubEnv("].iter().any(|setter| callee.ends_with(setter));
    let operators = ["value=", "||=", "??=", "=", ":"].into_iter().chain(is_setter.then_some(","));
    let value = operators.into_iter().find_map(|operator| after.strip_prefix(operator))?.trim_start();
    // `NAME == value` compares, and `NAME = getenv("NAME")` copies the variable.
    if value.starts_with('=')
        || value.split(|character| !is_name_character(character)).any(|word| word == name)
    {
        return None;
    }
    let first_word = value.trim_start_matches(QUOTES).split([' ', '"', '\'', '`']).next()?;
    let is_literal = value.starts_with(QUOTES) || first_word.contains("://");
    Some((name.to_owned(), if is_literal { first_word } else { COMPUTED_VALUE }.to_owned()))
}
