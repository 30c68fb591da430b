//! Renders an ERB template as far as that is possible without Ruby.

use crate::resolver::context::ResolveContext;

/// A plain YAML scalar that stands for the value of an expression that is not evaluated.
pub const PLACEHOLDER: &str = "__erb__";

/// Statements are dropped, so every branch of a conditional is kept.
pub fn render_template(context: &ResolveContext, template: &str) -> String {
    let mut chunks = template.split("<%");
    let mut output = chunks.next().unwrap_or_default().to_owned();
    for chunk in chunks {
        let (code, rest) = chunk.split_once("%>").unwrap_or(("", chunk));
        let is_whole_line = output.trim_end_matches(' ').ends_with('\n') && rest.starts_with(['\r', '\n']);
        if let Some(expression) = code.strip_prefix('=').filter(|_| !is_whole_line) {
            let value = evaluate_lookup(context, expression).filter(|value| is_plain_scalar(value));
            output.push_str(value.as_deref().unwrap_or(PLACEHOLDER));
        }
        output.push_str(rest);
    }
    output
}

/// `ENV["A"]` or `ENV.fetch("A")`, with a literal default after `||`, after a comma or in a block.
fn evaluate_lookup(context: &ResolveContext, expression: &str) -> Option<String> {
    let mut parts = expression.trim().splitn(3, ['"', '\'']);
    let (receiver, name, rest) = (parts.next()?, parts.next()?, parts.next()?);
    if !matches!(receiver.trim_end(), "ENV[" | "ENV.fetch(" | "ENV.fetch") {
        return None;
    }
    context.get_variable(name).or_else(|| {
        let default = rest.trim_matches([' ', ']', ')', ',', '|', '{', '}', '-']);
        let literal = default.strip_prefix(['"', '\'']).and_then(|text| text.strip_suffix(['"', '\'']));
        literal.or_else(|| default.parse::<u16>().is_ok().then_some(default)).map(str::to_owned)
    })
}

/// Whether `value` can be inserted without changing the document's structure.
fn is_plain_scalar(value: &str) -> bool {
    value.starts_with(|character: char| character.is_ascii_alphanumeric() || character == '/')
        && !value.ends_with(':')
        && value
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "-_./:@%?=&+".contains(character))
}
