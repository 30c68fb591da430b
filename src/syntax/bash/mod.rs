//! Parses Bash text into a syntax tree with spans. No program's arguments are interpreted here.

mod ast;
mod command;
mod compound;
mod cursor;
mod escape;
mod expansion;
mod mapped_text;
mod recovery;
mod redirect;
#[cfg(test)]
mod tests;
mod word;
mod zsh;

pub use ast::*;
use cursor::Parser;
pub use escape::decode_escapes;

const BATCH_STATEMENT_COUNT: usize = 32;

/// Parses `text` as Bash does with `extglob`: line by line, so the lines before a syntax error are kept.
pub fn parse(text: &str) -> Script {
    Parser::new(text, &|position| position).parse_script(usize::MAX)
}

/// Like `parse`, but yields batches of whole lines, since a syntax tree is a hundred times the size of its
/// text.
pub fn parse_in_batches(text: &str) -> impl Iterator<Item = Script> {
    let mut parser = Some(Parser::new(text, &|position| position));
    std::iter::from_fn(move || {
        let batch = parser.as_mut()?.parse_script(BATCH_STATEMENT_COUNT);
        parser.take_if(|parser| batch.error.is_some() || parser.peek().is_none());
        Some(batch)
    })
}

/// Returns the commands of `text`, from the byte offset `start` of a syntax error on, that parse by themselves.
pub fn recover_commands(text: &str, start: usize) -> Script {
    Parser { position: start, ..Parser::new(text, &|position| position) }.recover_commands()
}
