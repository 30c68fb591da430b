//! Escapes users' text for output that a terminal or a CI runner interprets.

use tagout::util::printable::escape_control_characters;

/// Escapes `text` so that it is one printable line without a workflow command.
pub fn escape_line(text: &str) -> String {
    escape_workflow_commands(&escape_control_characters(text).replace('\n', "\\n"))
}

/// GitHub's runner executes a line that starts with `::` after any whitespace, or that contains `##[`.
pub fn escape_workflow_commands(text: &str) -> String {
    let escape = |line: &str| {
        if line.trim_start().starts_with("::") { line.replacen("::", "\\::", 1) } else { line.to_owned() }
    };
    text.replace("##[", "##\\[").split_inclusive('\n').map(escape).collect()
}
