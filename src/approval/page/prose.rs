//! Converts the backticks of a message to code elements.

use askama::Template;

use crate::util::printable::escape_control_characters;

/// A message, split into parts that are each either code or plain text.
#[derive(Template, PartialEq)]
#[template(
    ext = "html",
    source = "{% for (text, is_code) in parts %}{% if is_code %}<code>{{ text }}</code>{% else %}{{ text }}{% endif %}{% endfor %}"
)]
pub struct Prose {
    parts: Vec<(String, bool)>,
}

impl Prose {
    /// Treats text between two backticks as code. An unpaired backtick is literal.
    pub fn parse(text: &str) -> Self {
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some((before, after)) = rest.split_once('`')
            && let Some((code, after)) = after.split_once('`')
        {
            parts.extend([
                (escape_control_characters(before), false),
                (escape_control_characters(code), true),
            ]);
            rest = after;
        }
        parts.push((escape_control_characters(rest), false));
        Self { parts }
    }

    /// Parses a `message` that starts with `subject`, a command in backticks. Backticks inside the command are literal.
    /// Any other `message` is capitalized.
    pub fn parse_with_subject(message: &str, subject: &str) -> Self {
        let command = subject.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        let Some((command, predicate)) = command.zip(message.strip_prefix(subject)) else {
            let mut sentence = message.to_owned();
            if let Some(initial) = sentence.get_mut(..1) {
                initial.make_ascii_uppercase();
            }
            return Self::parse(&sentence);
        };
        let mut prose = Self::parse(predicate);
        prose.parts.insert(0, (escape_control_characters(command), true));
        prose
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paired_backticks_outside_the_command_are_markup() {
        let prose = Prose::parse_with_subject("`touch <a>`b` runs `c`, not `d", "`touch <a>`b`");
        assert_eq!(prose.to_string(), "<code>touch &#60;a&#62;`b</code> runs <code>c</code>, not `d");
    }
}
