//! A cursor over program text.

pub struct Scanner<'a> {
    pub rest: &'a str,
}

/// How `[…]` ends in a regular expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BracketSyntax {
    /// A `]` at the start is a member, and so are `[:alpha:]` and a backslash.
    Posix,
    /// As POSIX, but a backslash escapes.
    Awk,
}

impl<'a> Scanner<'a> {
    #[inline(always)]
    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    #[inline(always)]
    pub fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    pub fn take_character(&mut self) -> Option<char> {
        self.peek().inspect(|character| {
            self.take(character.len_utf8());
        })
    }

    pub fn take_while(&mut self, predicate: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|character| !predicate(character)).unwrap_or(self.rest.len()))
    }

    /// Consumes the rest of the line, excluding the newline.
    pub fn take_line(&mut self) -> &'a str {
        self.take(self.rest.find('\n').unwrap_or(self.rest.len()))
    }

    /// Returns the text consumed since `rest` was equal to `start`.
    pub fn get_consumed_since(&self, start: &'a str) -> &'a str {
        start.get(..start.len().saturating_sub(self.rest.len())).unwrap_or(start)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }

    /// Skips past the next unescaped `delimiter` on this line. If `brackets` is set, a delimiter inside `[…]`
    /// is ignored.
    pub fn skip_delimited(&mut self, delimiter: char, brackets: Option<BracketSyntax>) -> Option<()> {
        loop {
            match (self.take_character()?, brackets) {
                (character, _) if character == delimiter => return Some(()),
                ('\n', _) => return None,
                ('\\', _) => drop(self.take_character()),
                ('[', Some(brackets)) => self.skip_brackets(brackets)?,
                _ => {}
            }
        }
    }

    fn skip_brackets(&mut self, brackets: BracketSyntax) -> Option<()> {
        self.eat("^");
        self.eat("]");
        loop {
            match self.take_character()? {
                ']' => return Some(()),
                '\n' => return None,
                '\\' if brackets != BracketSyntax::Posix => drop(self.take_character()),
                // Implementations disagree on anything but a plain class name.
                '[' if self.rest.starts_with(['.', '=']) => return None,
                '[' if self.eat(":") => {
                    self.take_while(|letter| letter.is_ascii_lowercase());
                    self.eat(":]").then_some(())?;
                }
                _ => {}
            }
        }
    }
}
