//! The `[section]` and `key = value` files of libpq, MySQL, AWS, gcloud and Ansible.

/// Yields the section and content of each line, except blank lines and comments. The content of a section
/// heading is empty.
pub fn parse_lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut section = "";
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', ';'])).map(
        move |line| match parse_heading(line) {
            Some(name) => {
                section = name;
                (section, "")
            }
            None => (section, line),
        },
    )
}

/// Yields the section, key and value of each assignment.
pub fn parse_entries(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    parse_lines(text).filter_map(|(section, line)| {
        line.split_once('=').map(|(key, value)| (section, key.trim(), value.trim()))
    })
}

/// Each section, lowercase key and value in the dialect of Python's `configparser`: `:` also ends a key, and
/// a line that is indented further than its key continues the value.
pub fn parse_python_entries(text: &str) -> Vec<(&str, String, String)> {
    let mut entries: Vec<(&str, String, String)> = Vec::new();
    let (mut section, mut key_indent) = ("", None);
    for line in text.lines() {
        let content = line.trim();
        let indent = line.len() - line.trim_start().len();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if key_indent.is_some_and(|key_indent| indent > key_indent)
            && let Some((.., value)) = entries.last_mut()
        {
            value.extend(["\n", content]);
        } else if let Some(name) = parse_heading(content) {
            (section, key_indent) = (name, None);
        } else if let Some((key, value)) = content.split_once(['=', ':']) {
            entries.push((section, key.trim().to_lowercase(), value.trim().to_owned()));
            key_indent = Some(indent);
        }
    }
    entries
}

pub fn get_python_value(text: &str, section: &str, key: &str) -> Option<String> {
    let entries = parse_python_entries(text);
    let find_in = |section: &str| entries.iter().rfind(|entry| entry.0 == section && entry.1 == key);
    find_in(section).or_else(|| find_in("DEFAULT")).map(|entry| entry.2.trim().to_owned())
}

fn parse_heading(line: &str) -> Option<&str> {
    Some(line.strip_prefix('[')?.split_once(']')?.0.trim())
}
