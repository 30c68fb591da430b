//! sed scripts, as GNU sed reads them.

use super::effect::{ScriptEffect, create_read_effect, create_write_effect};
use super::scanner::{BracketSyntax, Scanner};

pub fn find_effects(program: &str) -> Vec<ScriptEffect> {
    let mut parser = SedParser::new(program);
    if parser.parse_commands().is_none() {
        parser.effects.push(ScriptEffect::Unproven);
    }
    parser.effects
}

/// A file is changed only if it contains all the patterns of one of `pattern_sets`.
#[derive(Default)]
pub struct RequiredPatterns<'a> {
    /// For each command outside braces, the patterns of its first address and of its substitution.
    pub pattern_sets: Vec<Vec<&'a str>>,
    /// True if any pattern has the `I` flag.
    pub ignores_case: bool,
}

/// Returns the patterns that a file must contain for `program` to change it, or `None` if any file may change.
pub fn find_required_patterns(program: &str) -> Option<RequiredPatterns<'_>> {
    let mut parser = SedParser::new(program);
    // A parse failure is most often a pattern that is unknown until run time, so the commands before it decide.
    parser.parse_commands();
    (!parser.is_unconditional).then_some(parser.required_patterns)
}

/// Whether `program` is one substitution that replaces everything after a line's first `=`.
pub fn masks_values(program: &str) -> bool {
    let mut characters = program.chars();
    let (Some('s'), Some(delimiter)) = (characters.next(), characters.next()) else { return false };
    let [pattern, replacement, "" | "g" | "p"] = Vec::from_iter(characters.as_str().split(delimiter))[..]
    else {
        return false;
    };
    // sed refuses `\1` if the group is not in its dialect.
    let mask = match pattern.trim_end_matches('$') {
        "=.*" => Some(replacement),
        r"\(=\).*" | "(=).*" | r"^\([^=]*\)=.*" | "^([^=]*)=.*" | "^([^=]+)=.*" => {
            replacement.strip_prefix(r"\1")
        }
        _ => None,
    };
    mask.is_some_and(|mask| !mask.contains(['&', '\\']))
}

/// The `parse_*` methods return `None` on a syntax error or unsupported syntax.
struct SedParser<'a> {
    scanner: Scanner<'a>,
    effects: Vec<ScriptEffect>,
    required_patterns: RequiredPatterns<'a>,
    is_unconditional: bool,
    /// The last pattern of the current command.
    pattern: Option<&'a str>,
}

impl<'a> SedParser<'a> {
    fn new(program: &'a str) -> Self {
        let scanner = Scanner { rest: program };
        Self {
            scanner,
            effects: Vec::new(),
            required_patterns: RequiredPatterns::default(),
            is_unconditional: false,
            pattern: None,
        }
    }

    /// Also records the patterns of each top-level command, and sets `is_unconditional` if one has none.
    fn parse_commands(&mut self) -> Option<()> {
        let mut depth = 0_usize;
        loop {
            self.scanner.take_while(|character| character.is_ascii_whitespace() || character == ';');
            if self.scanner.rest.is_empty() {
                return Some(());
            }
            self.parse_address()?;
            let first = self.pattern;
            if self.scanner.eat(",") {
                self.parse_address()?;
            }
            self.pattern = first;
            self.scanner.take_while(|character| is_blank(character) || character == '!');
            let name = self.scanner.peek()?;
            self.parse_command()?;
            let pattern = self.pattern.take().filter(|pattern| !pattern.is_empty()).or(first);
            if depth == 0 {
                // Comments, labels, branches and `n` or `N` change no text.
                self.is_unconditional |= pattern.is_none() && !"#:btNn".contains(name);
                self.required_patterns
                    .pattern_sets
                    .extend(pattern.map(|pattern| first.into_iter().chain([pattern]).collect()));
            }
            depth = (depth + usize::from(name == '{')).saturating_sub(usize::from(name == '}'));
        }
    }

    fn parse_address(&mut self) -> Option<()> {
        self.scanner.take_while(is_blank);
        if self.scanner.eat("\\") || self.scanner.rest.starts_with('/') {
            let delimiter = self.parse_delimiter()?;
            self.parse_pattern(delimiter, Some(BracketSyntax::Posix))?;
            self.required_patterns.ignores_case |=
                self.scanner.take_while(|flag| " \tIM".contains(flag)).contains('I');
        } else {
            self.scanner.take_while(|character| " \t0123456789$~+".contains(character));
        }
        Some(())
    }

    fn parse_command(&mut self) -> Option<()> {
        match self.scanner.take_character()? {
            '{' => return Some(()),
            '}' | '=' | 'd' | 'D' | 'F' | 'g' | 'G' | 'h' | 'H' | 'n' | 'N' | 'p' | 'P' | 'x' | 'z' => {}
            'l' | 'q' | 'Q' => {
                self.scanner.take_while(|digit| is_blank(digit) || digit.is_ascii_digit());
            }
            '#' => _ = self.scanner.take_line(),
            ':' | 'b' | 't' | 'T' | 'v' => return self.parse_label(),
            'a' | 'i' | 'c' => _ = self.parse_text_argument(),
            'e' => self.parse_execute_command(),
            'r' | 'R' => {
                let path = self.parse_file_name()?;
                self.effects.extend(create_read_effect(path));
            }
            'w' | 'W' => self.parse_write_command()?,
            's' => self.parse_substitution()?,
            'y' => self.parse_delimited_pair(None)?,
            _ => return None,
        }
        self.scanner.take_while(is_blank);
        matches!(self.scanner.peek(), None | Some('\n' | ';' | '}' | '#')).then_some(())
    }

    /// Versions of sed disagree on which punctuation ends a label.
    fn parse_label(&mut self) -> Option<()> {
        self.scanner.take_while(is_blank);
        self.scanner.take_while(|character| character.is_alphanumeric() || "_-.".contains(character));
        matches!(self.scanner.peek(), None | Some(' ' | '\t' | '\n' | ';' | '}')).then_some(())
    }

    /// The text of `a`, `i`, `c` or `e`, which runs to an unescaped newline.
    fn parse_text_argument(&mut self) -> &'a str {
        self.scanner.take_while(is_blank);
        let start = self.scanner.rest;
        while self.scanner.peek().is_some_and(|character| character != '\n') {
            self.scanner.eat("\\");
            self.scanner.take_character();
        }
        self.scanner.get_consumed_since(start)
    }

    fn parse_execute_command(&mut self) {
        let command = self.parse_text_argument();
        self.effects.extend((!command.is_empty()).then(|| ScriptEffect::RunShell(command.into())));
        self.effects.push(ScriptEffect::Unproven);
    }

    fn parse_file_name(&mut self) -> Option<&'a str> {
        Some(self.scanner.take_line().trim_start_matches(is_blank)).filter(|name| !name.is_empty())
    }

    fn parse_write_command(&mut self) -> Option<()> {
        let path = self.parse_file_name()?;
        self.effects.extend(create_write_effect(path, false));
        Some(())
    }

    /// Parses a blank or punctuation delimiter. Letters and digits are rejected, since a placeholder could
    /// contain them.
    fn parse_delimiter(&mut self) -> Option<char> {
        let is_plain = |delimiter: &char| is_blank(*delimiter) || delimiter.is_ascii_punctuation();
        self.scanner.take_character().filter(|delimiter| is_plain(delimiter) && *delimiter != '\\')
    }

    /// Consumes text through `delimiter` and stores it in `self.pattern`, unless `brackets` is `None`, as for `y`.
    fn parse_pattern(&mut self, delimiter: char, brackets: Option<BracketSyntax>) -> Option<()> {
        let start = self.scanner.rest;
        self.scanner.skip_delimited(delimiter, brackets)?;
        self.pattern = brackets.and(self.scanner.get_consumed_since(start).strip_suffix(delimiter));
        Some(())
    }

    /// The `/first/second/` of `s` and `y`.
    fn parse_delimited_pair(&mut self, brackets: Option<BracketSyntax>) -> Option<()> {
        let delimiter = self.parse_delimiter()?;
        self.parse_pattern(delimiter, brackets)?;
        self.scanner.skip_delimited(delimiter, None)
    }

    fn parse_substitution(&mut self) -> Option<()> {
        self.parse_delimited_pair(Some(BracketSyntax::Posix))?;
        let flags = self.scanner.take_while(|flag| " \t0123456789gpiImMe".contains(flag));
        self.required_patterns.ignores_case |= flags.contains(['i', 'I']);
        if flags.contains('e') {
            self.effects.push(ScriptEffect::Unproven);
        }
        if self.scanner.eat("w") { self.parse_write_command() } else { Some(()) }
    }
}

fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t')
}
