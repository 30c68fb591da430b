//! The AWS CLI's two notations for a map of string lists: JSON, and the shorthand `key=a,b,other=["c"]`.

use std::collections::BTreeMap;

pub type Parameters = BTreeMap<String, Vec<String>>;

/// Returns `None` for invalid `text`, and for shorthand with nested values, `key@=` or a backslash outside quotes.
pub fn parse(text: &str) -> Option<Parameters> {
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(text).ok();
    }
    let (mut parser, mut parameters) = (ShorthandParser { rest: text }, Parameters::new());
    loop {
        let key = parser.parse_key()?;
        if parameters.insert(key.to_owned(), parser.parse_values()?).is_some() {
            return None;
        }
        if !parser.consume(',') {
            return parser.rest.is_empty().then_some(parameters);
        }
    }
}

#[derive(Clone, Copy)]
struct ShorthandParser<'a> {
    rest: &'a str,
}

impl<'a> ShorthandParser<'a> {
    /// Skips `expected` and the whitespace around it. Returns whether it was next.
    fn consume(&mut self, expected: char) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(expected).map(|rest| self.rest = rest.trim_ascii_start()).is_some()
    }

    fn take_while(&mut self, is_accepted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start_matches(is_accepted);
        let taken = self.rest.strip_suffix(rest).unwrap_or_default();
        self.rest = rest;
        taken
    }

    /// Parses a key and its `=`.
    fn parse_key(&mut self) -> Option<&'a str> {
        let key =
            self.take_while(|character| character.is_ascii_alphanumeric() || "-_.#/:".contains(character));
        self.consume('=').then_some(key)
    }

    /// Parses `[a,b]`, or `a,b` up to the next key.
    fn parse_values(&mut self) -> Option<Vec<String>> {
        let mut values = Vec::new();
        if self.consume('[') {
            while !self.consume(']') {
                if !values.is_empty() && !self.consume(',') {
                    return None;
                }
                values.push(self.parse_value(&[])?);
            }
            return Some(values);
        }
        values.push(self.parse_value(&[])?);
        loop {
            let mut lookahead = *self;
            if !lookahead.consume(',') || lookahead.clone().parse_key().is_some() {
                return Some(values);
            }
            *self = lookahead;
            values.push(self.parse_value(&['='])?);
        }
    }

    /// Parses a quoted value, or a bare one, which also ends at any of `terminators`.
    fn parse_value(&mut self, terminators: &[char]) -> Option<String> {
        match self.rest.chars().next()? {
            quote @ ('"' | '\'') => self.parse_quoted_value(quote),
            '[' | '{' | '=' => None,
            _ => {
                let value = self.take_while(|character| {
                    !"\"',]}\\".contains(character) && !terminators.contains(&character)
                });
                Some(value.trim_end().to_owned()).filter(|value| !value.is_empty())
            }
        }
    }

    /// Any backslash before `quote` escapes it, even a backslash that follows another.
    fn parse_quoted_value(&mut self, quote: char) -> Option<String> {
        let body = self.rest.strip_prefix(quote)?;
        let mut parts = body.match_indices(quote).filter_map(|(index, _)| body.split_at_checked(index));
        let (value, rest) = parts.find(|(value, _)| !value.ends_with('\\'))?;
        self.rest = rest.strip_prefix(quote)?;
        Some(value.replace(&format!("\\{quote}"), &quote.to_string()).replace("\\\\", "\\"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are the output of `awscli.shorthand.ShorthandParser`.
    #[test]
    fn shorthand_equals_its_json_form() {
        for (shorthand, json) in [
            ("commands=df -h", r#"{"commands": ["df -h"]}"#),
            ("commands=uptime , df -h,other=1", r#"{"commands": ["uptime", "df -h"], "other": ["1"]}"#),
            (r#"commands = [ "a, b" , 'c]', d e ],x=[]"#, r#"{"commands": ["a, b", "c]", "d e"], "x": []}"#),
            ("commands=LANG=C ls", r#"{"commands": ["LANG=C ls"]}"#),
            (r#"commands="a \"b\" \\ \n",'c'"#, r#"{"commands": ["a \"b\" \\ \\n", "c"]}"#),
            (r#"commands=["a\\", b"]"#, r#"{"commands": ["a\\\", b"]}"#),
        ] {
            assert_eq!(parse(shorthand), Some(parse(json).unwrap()), "{shorthand}");
        }
    }

    #[test]
    fn invalid_and_unsupported_text_is_rejected() {
        for text in [
            "",
            "commands",
            "a=1,a=2",
            "a=[1",
            "a=\"1",
            "a=[[1]]",
            "a={b=1}",
            "a@=file://x",
            r"a=1\,2",
            "a=1,b c=2",
            "a=echo 'b'",
            r#"{"a": "b"}"#,
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
