//! Tokenizes awk, jq and the expressions of just.

use super::scanner::{BracketSyntax, Scanner};
use super::token::{Syntax, Token};
use crate::syntax::bash::decode_escapes;
use crate::util::limits;

const JQ_INTERPOLATION: &str = "\\(";

pub struct TokenizedProgram<'a> {
    pub tokens: Vec<Token<'a>>,
    /// Whether every quote and bracket is closed, and no token is ambiguous.
    pub is_unambiguous: bool,
}

pub fn tokenize(syntax: Syntax, program: &str) -> TokenizedProgram<'_> {
    let mut lexer = Lexer { syntax, scanner: Scanner { rest: program }, depth: 0, is_unambiguous: true };
    let tokens = lexer.lex_until(None);
    TokenizedProgram { tokens, is_unambiguous: lexer.is_unambiguous }
}

struct Lexer<'a> {
    syntax: Syntax,
    scanner: Scanner<'a>,
    depth: usize,
    is_unambiguous: bool,
}

impl<'a> Lexer<'a> {
    fn lex_until(&mut self, closing: Option<char>) -> Vec<Token<'a>> {
        let mut tokens = Vec::new();
        loop {
            self.skip_blanks();
            let Some(next) = self.scanner.peek().filter(|next| Some(*next) != closing) else { break };
            if next != '\n' {
                let token = self.lex_token(next, &tokens);
                tokens.push(token);
            } else if self.scanner.eat("\n") && self.ends_statement(closing, &tokens) {
                tokens.push(Token::Symbol("\n"));
            }
        }
        self.is_unambiguous &= self.scanner.take_character() == closing;
        tokens
    }

    fn ends_statement(&self, closing: Option<char>, tokens: &[Token]) -> bool {
        let is_block = matches!(closing, None | Some('}'));
        let is_complete = match tokens.last() {
            Some(Token::Symbol(symbol)) => matches!(*symbol, "++" | "--"),
            last => last.is_some(),
        };
        self.syntax != Syntax::Jq && is_block && is_complete
    }

    fn skip_blanks(&mut self) {
        while let [first @ (b' ' | b'\t' | b'\r' | b'#' | b'\\'), ..] = self.scanner.rest.as_bytes() {
            if first.is_ascii_whitespace() {
                self.scanner.take(1);
            } else if self.scanner.eat("#") {
                // Some implementations end a comment at these characters, or continue it after a backslash.
                let comment = self.scanner.take_line().trim_end_matches('\r');
                self.is_unambiguous &=
                    !comment.ends_with('\\') && !comment.contains(['\r', '\u{2028}', '\u{2029}']);
            } else if !self.scanner.eat("\\\n") {
                return;
            }
        }
    }

    fn lex_token(&mut self, first: char, before: &[Token]) -> Token<'a> {
        match first {
            '(' | '[' | '{' => {
                self.scanner.take(1);
                self.lex_group(first)
            }
            '"' => self.lex_string(),
            '\'' if self.syntax == Syntax::Just => self.lex_string(),
            '/' if self.starts_regex(before) => self.lex_regex(),
            '0'..='9' => {
                // In awk, `1system("…")` is a number and a call.
                let number = self.scanner.take_while(|digit| digit.is_ascii_alphanumeric() || digit == '.');
                self.is_unambiguous &=
                    number.chars().all(|digit| digit.is_ascii_hexdigit() || ".xX".contains(digit));
                Token::Literal
            }
            '.' if self.syntax == Syntax::Jq && !self.scanner.rest.starts_with("..") => {
                self.scanner.take(1);
                self.scanner.take_while(|character| is_name_character(Syntax::Awk, character));
                Token::Literal
            }
            _ if is_name_character(self.syntax, first) => self.lex_name(),
            _ => self.lex_symbol(first),
        }
    }

    fn lex_group(&mut self, bracket: char) -> Token<'a> {
        if self.depth >= limits::MAX_DEPTH {
            // The open brackets then make the program ambiguous.
            self.scanner.rest = "";
        }
        self.depth += 1;
        let inner = self.lex_until(Some(match bracket {
            '(' => ')',
            '[' => ']',
            _ => '}',
        }));
        self.depth -= 1;
        Token::Group(bracket, inner)
    }

    fn lex_name(&mut self) -> Token<'a> {
        let syntax = self.syntax;
        let name = self.scanner.take_while(|character| is_name_character(syntax, character));
        self.is_unambiguous &= name.is_ascii();
        Token::Name(name)
    }

    fn lex_symbol(&mut self, first: char) -> Token<'a> {
        let is_pair = |pair| {
            matches!(
                pair,
                "==" | "!=" | "<=" | ">=" | "=>" | ">>" | "||" | "&&" | "++" | "--" | "+=" | ".." | "?."
            )
        };
        let length = if self.scanner.rest.get(..2).is_some_and(is_pair) { 2 } else { first.len_utf8() };
        self.is_unambiguous &=
            first.is_ascii_punctuation() && !matches!(first, ')' | ']' | '}' | '\\' | '#' | '\'' | '`');
        Token::Symbol(self.scanner.take(length))
    }

    /// Whether a `/` here opens a regular expression, as opposed to dividing.
    fn starts_regex(&mut self, before: &[Token]) -> bool {
        let starts = match (self.syntax, before) {
            (Syntax::Jq | Syntax::Just, _) => Some(false),
            (_, [.., Token::Symbol("++" | "--") | Token::Name("case")]) => None,
            (_, [.., Token::Name("if" | "while" | "for"), Token::Group('(', _)]) => None,
            (_, [.., Token::Symbol("."), Token::Name(_)]) => Some(false),
            (Syntax::Awk, [.., Token::Symbol("$"), Token::Literal | Token::Group('(', _)]) => Some(false),
            // For gawk, `/=` opens a regular expression after anything that cannot be assigned to.
            (Syntax::Awk, [.., Token::Text(_) | Token::Literal | Token::Group('(', _)])
                if self.scanner.rest.starts_with("/=") =>
            {
                None
            }
            (Syntax::Awk, [.., Token::Name("length" | "getline")]) => None,
            (Syntax::Awk, [.., Token::Name(name)]) => {
                Some(matches!(*name, "print" | "printf" | "return" | "exit" | "else" | "do" | "in"))
            }
            (Syntax::Awk, [.., Token::Group('{', _)]) => Some(true),
            (_, [] | [.., Token::Symbol(_)]) => Some(true),
            _ => Some(false),
        };
        self.is_unambiguous &= starts.is_some();
        starts == Some(true)
    }

    fn lex_regex(&mut self) -> Token<'a> {
        self.scanner.take(1);
        self.is_unambiguous &= self.scanner.skip_delimited('/', Some(BracketSyntax::Awk)).is_some();
        Token::Literal
    }

    fn lex_string(&mut self) -> Token<'a> {
        let quote = self.scanner.take(1);
        let mut pieces = vec![Token::Text(decode_escapes(self.take_string_segment(quote)))];
        while self.syntax == Syntax::Jq && self.scanner.eat(JQ_INTERPOLATION) {
            pieces.push(self.lex_group('('));
            pieces.push(Token::Text(decode_escapes(self.take_string_segment(quote))));
        }
        self.is_unambiguous &= self.scanner.eat(quote);
        match <[Token; 1]>::try_from(pieces) {
            Ok([text]) => text,
            Err(pieces) => Token::Template(pieces),
        }
    }

    /// Takes a string's source up to its end or to an expression in it.
    fn take_string_segment(&mut self, quote: &str) -> &'a str {
        let start = self.scanner.rest;
        loop {
            self.scanner.take_while(|character| !matches!(character, '"' | '\'' | '\\' | '\n'));
            let rest = self.scanner.rest;
            let interruption = if self.syntax == Syntax::Jq { JQ_INTERPOLATION } else { "\n" };
            if rest.is_empty() || rest.starts_with(quote) || rest.starts_with(interruption) {
                return self.scanner.get_consumed_since(start);
            }
            self.scanner.eat("\\");
            self.scanner.take_character();
        }
    }
}

#[inline(always)]
fn is_name_character(syntax: Syntax, character: char) -> bool {
    match character {
        '$' => syntax == Syntax::Jq,
        '-' => syntax == Syntax::Just,
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => true,
        _ => !character.is_ascii() && character.is_alphanumeric(),
    }
}
