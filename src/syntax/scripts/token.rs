//! Tokens of awk, jq and just, nested by their brackets.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Awk,
    Jq,
    Just,
}

#[derive(Debug, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    /// A string, with its escapes decoded.
    Text(String),
    /// A string with expressions in it: `Text` and `Group` in turn.
    Template(Vec<Token<'a>>),
    /// A number, a regular expression, or a field of jq.
    Literal,
    /// Punctuation, or a newline that could end a statement.
    Symbol(&'a str),
    /// The opening bracket, and the tokens up to the matching closing bracket.
    Group(char, Vec<Token<'a>>),
}

/// Calls `visit` on the tokens, and on those of every group inside them, with the group's bracket.
pub fn visit_groups<'a>(bracket: char, tokens: &[Token<'a>], visit: &mut impl FnMut(char, &[Token<'a>])) {
    visit(bracket, tokens);
    for token in tokens {
        match token {
            Token::Group(bracket, inner) => visit_groups(*bracket, inner, visit),
            Token::Template(inner) => visit_groups('`', inner, visit),
            _ => {}
        }
    }
}

/// Yields each token with the slices before and after it.
pub fn iterate_with_neighbors<'t, 'a>(
    tokens: &'t [Token<'a>],
) -> impl Iterator<Item = (&'t [Token<'a>], &'t Token<'a>, &'t [Token<'a>])> {
    (0..tokens.len())
        .filter_map(|index| Some((tokens.get(..index)?, tokens.get(index)?, tokens.get(index + 1..)?)))
}
