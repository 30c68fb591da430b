//! Bash syntax that means something else in zsh, which may be the agent's shell.

use super::*;

/// Whether zsh ties `name` to a variable such as `PATH`, or runs its value as a command.
pub fn is_special_variable(name: &str) -> bool {
    matches!(
        name,
        "path" | "cdpath" | "fpath" | "module_path" | "argv" | "NULLCMD" | "READNULLCMD" | "ARGV0" | "STTY"
    )
}

/// In zsh, `=program` expands to the program's path, `**/` recurses, and `}` closes a group without a `;`.
pub fn words_differ(words: &[Word]) -> bool {
    words.iter().any(|word| {
        let is_program_path = match word.parts.as_slice() {
            [WordPart::Bare(text)] => text.starts_with('=') && text.bytes().any(|byte| byte != b'='),
            [WordPart::Bare(text), ..] => text.starts_with('='),
            _ => false,
        };
        let recurses = |part: &WordPart| match part {
            WordPart::Bare(text) => text.as_bytes().array_windows().any(|bytes| bytes == b"**/"),
            _ => false,
        };
        is_program_path || word.as_bare_text() == Some("}") || word.parts.iter().any(recurses)
    })
}

/// Whether zsh runs a program for `redirects` without a command. It opens no socket, so a redirect to one fails first.
pub fn runs_null_command(redirects: &[Redirect]) -> bool {
    !redirects.iter().any(|redirect| match &redirect.kind {
        RedirectKind::Read(word) | RedirectKind::Write(word) => {
            matches!(word.parts.first(), Some(WordPart::Bare(path)) if path.starts_with("/dev/tcp/"))
        }
        _ => false,
    })
}

/// Whether `following`, the text after an unquoted `$name`, is a brace expansion that may extend the name. Bash reads
/// `$x{a,b}` as `$xa $xb`, and zsh as `${x}a ${x}b`.
pub fn braces_may_extend_name(following: &str) -> bool {
    const MAX_SCANNED_BYTES: usize = 256;
    let pairs = following.as_bytes().array_windows().take_while(|[byte, _]| !byte.is_ascii_whitespace());
    following.starts_with('{')
        && pairs.enumerate().any(|(index, [byte, next])| {
            index == MAX_SCANNED_BYTES
                || (b"{,}".contains(byte) && (next.is_ascii_alphanumeric() || b"_\\".contains(next)))
        })
}

/// `$=name`, `$~name`, `$#name`, `$10`, `$name[1]`, and modifiers such as `$name:h`.
pub fn parameter_differs(name: &str, following: &str) -> bool {
    let starts_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_@*".contains(byte);
    match (name, following.as_bytes()) {
        ("", [b'=' | b'~' | b'^' | b'+', next, ..]) => starts_name(next) || b"=~^+#".contains(next),
        ("", _) => false,
        (_, [b'[', ..]) => true,
        (_, [b':', modifier, ..]) => b"aAcefFghlPqQrstuwW&".contains(modifier),
        ("#", [next, ..]) => starts_name(next),
        (_, [next, ..]) => next.is_ascii_digit() && name.bytes().all(|byte| byte.is_ascii_digit()),
        _ => false,
    }
}

/// Flags as in `${(e)name}`, modifiers as in `${name:h}`, indexes, which count from one, and nested braces.
pub fn braces_differ(parameter: &Parameter) -> bool {
    let has_brace = |word: &Word| word.parts.iter().filter_map(WordPart::text).any(|text| text.contains('{'));
    let is_number = |word: &Word| match word.parts.first() {
        Some(WordPart::Bare(text)) => {
            text.starts_with(|first: char| first.is_ascii_digit() || " (-".contains(first))
        }
        first => first.is_some(),
    };
    let operation_differs = match &parameter.operation {
        None | Some(Operation::Length) => false,
        Some(Operation::Fallback { word, .. } | Operation::Trim { pattern: word, .. }) => has_brace(word),
        Some(Operation::Replace { pattern, replacement, .. }) => has_brace(pattern) || has_brace(replacement),
        Some(Operation::Slice { offset, length }) => !(is_number(offset) && length.iter().all(is_number)),
        Some(Operation::Other(_)) => true,
    };
    let selects_element =
        parameter.index.as_ref().is_some_and(|index| !matches!(index.as_bare_text(), Some("@" | "*")));
    operation_differs || selects_element || parameter.indirect
}

/// In `$'…'`, zsh drops the backslash of an unknown escape, and decodes control characters and NUL differently.
pub fn escapes_differ(source: &str) -> bool {
    let mut rest = source;
    while let Some((_, escape)) = rest.split_once('\\') {
        if !escape.starts_with(|letter| "abtnvfreE\\'\"01234567xuU".contains(letter))
            || escape.starts_with("x{")
        {
            return true;
        }
        rest = escape.get(1..).unwrap_or_default();
    }
    decode_escapes(source).contains('\0')
}

/// `>!` overwrites the next word, `<1-5>` is a glob, and only one digit makes a descriptor.
pub fn redirect_differs(named: Option<&Descriptor>, from_operator: &str) -> bool {
    let past_digits = |text| str::trim_start_matches(text, |digit: char| digit.is_ascii_digit());
    let range_end = from_operator.strip_prefix('<').and_then(|range| past_digits(range).strip_prefix('-'));
    matches!(named, Some(Descriptor::Number(10..)))
        || range_end.is_some_and(|end| past_digits(end).starts_with('>'))
        || from_operator.trim_start_matches(['>', '&']).starts_with('!')
}

/// zsh concatenates multiple inputs and copies to multiple outputs, including pipes, whereas Bash uses only the
/// last. zsh also runs the last command of a pipeline in the current shell, so its assignments persist.
pub fn pipeline_differs(commands: &[Command]) -> bool {
    let has_multiple_streams = |(index, command): (usize, &Command)| {
        let count = |is_bound: fn(&Descriptor) -> bool| {
            command.redirects.iter().filter(|redirect| is_bound(&redirect.descriptor)).count()
        };
        let inputs = count(|descriptor| *descriptor == Descriptor::Number(0));
        let outputs =
            count(|descriptor| matches!(descriptor, Descriptor::Number(1) | Descriptor::OutputAndError));
        inputs + usize::from(index > 0) > 1 || outputs + usize::from(index + 1 < commands.len()) > 1
    };
    let assigns = |command: &Command| match &command.kind {
        CommandKind::Simple { words, .. } => words.is_empty(),
        kind => matches!(kind, CommandKind::Declaration { .. } | CommandKind::Function { .. }),
    };
    commands.iter().enumerate().any(has_multiple_streams)
        || matches!(commands, [_, .., last] if assigns(last))
}
