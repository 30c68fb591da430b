//! Finds `key=value` and `key: value` pairs with their offsets, in text of any format or none: an env file, a shell
//! profile, JSON, YAML, INI or a connection string.

use std::ops::Range;

const MAX_KEY_BYTES: usize = 80;

pub struct Field<'t> {
    pub key: &'t str,
    pub key_range: Range<usize>,
    /// Without quotes, and never empty.
    pub value: &'t str,
    pub value_range: Range<usize>,
    /// Equal for the adjacent fields of one object, mapping, list item or INI section.
    pub section_index: usize,
    /// The key or the header that opens the section, or empty.
    pub section_name: &'t str,
    pub is_comment: bool,
}

#[derive(Default)]
struct FieldScanner<'t> {
    fields: Vec<Field<'t>>,
    section_index: usize,
    section_name: &'t str,
    /// The indentation of the line that opens a YAML mapping.
    section_indent: Option<usize>,
}

/// Returns the fields of `text` in order. Those inside a value, such as a connection string, follow its own field.
pub fn scan_fields(text: &str) -> Vec<Field<'_>> {
    let (mut scanner, mut offset) = (FieldScanner::default(), 0);
    for line in text.split_inclusive('\n') {
        scanner.scan_line(line, offset);
        offset += line.len();
    }
    scanner.fields
}

fn is_key_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

impl<'t> FieldScanner<'t> {
    fn begin_section(&mut self, name: &'t str) {
        self.section_index += 1;
        (self.section_name, self.section_indent) = (name, None);
    }

    fn scan_line(&mut self, line: &'t str, line_offset: usize) {
        let mut rest = line.trim_start();
        let (indent, is_comment) = (line.len() - rest.len(), rest.starts_with(['#', ';']));
        let leaves_mapping = self.section_indent.is_some_and(|outer| indent <= outer) && !rest.is_empty();
        if let Some(header) = rest.trim_end().strip_prefix('[').and_then(|header| header.strip_suffix(']')) {
            self.begin_section(header);
        } else if (leaves_mapping && !is_comment) || (rest.starts_with("- ") && rest.contains(": ")) {
            self.begin_section("");
        }
        let get_offset = |suffix: &str| line_offset + line.len() - suffix.len();
        // The length of the rest of the line after the value that is being scanned for inner fields.
        let mut outer_value_end = usize::MAX;
        while let Some((skipped, at_key)) =
            rest.find(is_key_character).and_then(|at| rest.split_at_checked(at))
        {
            if skipped.contains(['{', '}']) && !skipped.contains('$') {
                self.begin_section(if skipped.contains('}') { "" } else { self.section_name });
            }
            rest = at_key.trim_start_matches(is_key_character);
            let key = at_key.strip_suffix(rest).unwrap_or_default();
            let separator = rest.trim_start_matches(['"', '\'']).trim_start_matches([' ', '\t']);
            let is_inner = at_key.len() > outer_value_end;
            let separators: &[char] = if is_inner { &['='] } else { &['=', ':'] };
            let Some(after) = separator.strip_prefix(separators).filter(|after| !after.starts_with("//"))
            else {
                continue;
            };
            let at_value = after.trim_start_matches([' ', '\t']);
            if at_value.starts_with('{') || (separator.starts_with(':') && at_value.trim().is_empty()) {
                self.begin_section(key);
                self.section_indent = (!at_value.starts_with('{')).then_some(indent);
                rest = at_value.trim_start_matches('{');
                continue;
            }
            let (at_value, value) = split_value(at_value, is_inner);
            let (key_start, value_start) = (get_offset(at_key), get_offset(at_value));
            if !value.is_empty() && !value.starts_with('=') && key.len() <= MAX_KEY_BYTES {
                self.fields.push(Field {
                    key,
                    key_range: key_start..key_start + key.len(),
                    value,
                    value_range: value_start..value_start + value.len(),
                    section_index: self.section_index,
                    section_name: self.section_name,
                    is_comment,
                });
            }
            rest = at_value.get(value.len()..).unwrap_or_default();
            if !is_inner && value.contains('=') {
                (outer_value_end, rest) = (rest.len(), at_value);
            }
        }
        if rest.contains('}') && !line.contains("${") {
            self.begin_section("");
        }
    }
}

/// Returns `text` without an opening quote, and the value that it then starts with. `is_inner` tells that `text` is
/// inside another value.
fn split_value(text: &str, is_inner: bool) -> (&str, &str) {
    let (text, value) = match text.chars().next() {
        Some(quote @ ('"' | '\'')) => {
            let unquoted = text.get(1..).unwrap_or_default();
            (unquoted, unquoted.split([quote, '\n']).next())
        }
        _ => {
            let terminators = if is_inner { ",;&\"'" } else { "," };
            (text, text.split(|c: char| c.is_whitespace() || terminators.contains(c)).next())
        }
    };
    (text, value.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_pairs(text: &str) -> Vec<String> {
        let format = |field: &Field| format!("{}/{}={}", field.section_name, field.key, field.value);
        scan_fields(text).iter().map(format).collect()
    }

    #[test]
    fn each_format_gives_its_pairs_and_sections() {
        assert_eq!(list_pairs("export A=1\nB=\nC='x y' # z\n"), ["/A=1", "/C=x y"]);
        assert_eq!(list_pairs(r#"{"db": {"host": "h"}, "a": "b"}"#), ["db/host=h", "/a=b"]);
        assert_eq!(list_pairs("db:\n  host: h\nurl: pg://u:p@h\n"), ["db/host=h", "/url=pg://u:p@h"]);
        assert_eq!(list_pairs("[main]\nhost = h\n"), ["main/host=h"]);
        assert_eq!(list_pairs("C=\"Server=h;Pwd=p\""), ["/C=Server=h;Pwd=p", "/Server=h", "/Pwd=p"]);
    }

    proptest::proptest! {
        #[test]
        fn ranges_are_ordered_and_locate_their_text(text in "[aé=:\"' {}\\[\\]#;,\n-]{0,40}") {
            let fields = scan_fields(&text);
            proptest::prop_assert!(fields.is_sorted_by_key(|field| field.value_range.start));
            for field in fields {
                proptest::prop_assert_eq!(text.get(field.key_range), Some(field.key));
                proptest::prop_assert_eq!(text.get(field.value_range), Some(field.value));
            }
        }
    }
}
