//! Parses the options of a builtin as Bash does.

use crate::model::value::SymbolicString;

pub struct BuiltinOptions<'w> {
    /// Each option letter with its value, which is empty if the option takes none.
    parsed: Vec<(char, &'w str)>,
    pub operands: &'w [SymbolicString],
}

impl<'w> BuiltinOptions<'w> {
    /// `letters` is an option string of `getopts`: a letter that takes a value is followed by a colon.
    pub fn parse(letters: &str, mut rest: &'w [SymbolicString]) -> Self {
        let mut parsed = Vec::new();
        let is_option = |text: &&str| *text == "-" || text.starts_with(|letter| letters.contains(letter));
        while let Some(word) = rest.first().and_then(|word| word.text.strip_prefix('-')).filter(is_option) {
            rest.split_off_first();
            if word == "-" {
                break;
            }
            let mut cluster = word.chars();
            while let Some(letter) = cluster.next() {
                if letters.split_once(letter).is_some_and(|(_, after)| after.starts_with(':')) {
                    let attached = Some(cluster.as_str()).filter(|text| !text.is_empty());
                    parsed.push((
                        letter,
                        attached.or_else(|| Some(&rest.split_off_first()?.text)).unwrap_or(""),
                    ));
                    break;
                }
                parsed.push((letter, ""));
            }
        }
        Self { parsed, operands: rest }
    }

    pub fn has_flag(&self, letter: char) -> bool {
        self.get_value(letter).is_some()
    }

    pub fn get_value(&self, option: char) -> Option<&'w str> {
        self.parsed.iter().rev().find(|(letter, _)| *letter == option).map(|(_, value)| *value)
    }

    /// Returns the first operand if at run time it could be an option that is followed by another word.
    pub fn find_possible_option(&self) -> Option<&'w SymbolicString> {
        self.operands
            .first()
            .filter(|first| first.could_be_flag() && (first.may_split || self.operands.len() > 1))
    }
}
