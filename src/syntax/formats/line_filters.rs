//! Computes the output of the filters with which a call extracts a value from an env file.
//!
//! Each function returns `None` for any usage in which GNU, BSD and BusyBox could differ, or that it does not model.

use regex::Regex;

use crate::util::text::is_variable_name;

/// The flags and operands of a filter.
struct Arguments<'w> {
    flags: Vec<(char, &'w str)>,
    operands: &'w [&'w str],
}

impl<'w> Arguments<'w> {
    /// `letters` is an option string of `getopt`. Returns `None` for any other flag, or a flag after an operand.
    fn parse(letters: &str, mut words: &'w [&'w str]) -> Option<Self> {
        let mut flags = Vec::new();
        while let Some(cluster) = words.first().and_then(|word| word.strip_prefix('-')) {
            words.split_off_first();
            let mut characters = cluster.chars();
            while let Some(letter) = characters.next() {
                let (_, after) = letters.split_once(letter).filter(|_| letter != ':')?;
                if !after.starts_with(':') {
                    flags.push((letter, ""));
                    continue;
                }
                let attached = characters.as_str();
                flags.push((letter, if attached.is_empty() { words.split_off_first()? } else { attached }));
                break;
            }
        }
        words.iter().all(|word| !word.starts_with('-')).then_some(Self { flags, operands: words })
    }

    fn get_value(&self, flag: char) -> Option<&'w str> {
        self.flags.iter().rev().find(|(letter, _)| *letter == flag).map(|(_, value)| *value)
    }

    fn has_flag(&self, flag: char) -> bool {
        self.get_value(flag).is_some()
    }
}

/// Returns what `program` prints for `input`, which is its standard input or its only file.
pub fn apply_filter(program: &str, arguments: &[&str], input: &str) -> Option<String> {
    if input.contains(['\0', '\r', char::REPLACEMENT_CHARACTER]) {
        return None;
    }
    let lines = input.lines();
    let output_lines: Vec<String> = match program {
        "grep" => apply_grep(&Arguments::parse("EvFhm:oP", arguments)?, lines)?,
        "cut" => apply_cut(&Arguments::parse("d:f:", arguments)?, lines)?,
        "sed" => apply_sed(&Arguments::parse("nEre:", arguments)?, lines)?,
        "awk" => apply_awk(&Arguments::parse("F:", arguments)?, lines)?,
        "head" | "tail" => {
            let (["-1"] | ["-n1"] | ["-n", "1"]) = arguments else { return None };
            let line = if program == "head" { input.lines().next() } else { lines.last() };
            Vec::from_iter(line.map(String::from))
        }
        "tr" => {
            let ["-d", set] = arguments else { return None };
            let set = set.replace("\\r", "\r").replace("\\n", "\n").replace("\\\"", "\"");
            let is_plain = set.chars().all(|character| "\"' \r\n".contains(character));
            return is_plain.then(|| input.replace(|character| set.contains(character), ""));
        }
        _ => return None,
    };
    Some(output_lines.into_iter().map(|line| line + "\n").collect())
}

fn apply_grep(arguments: &Arguments, lines: std::str::Lines) -> Option<Vec<String>> {
    let pattern = arguments.operands.first().filter(|pattern| !pattern.contains('\n'))?;
    if arguments.has_flag('o') || arguments.has_flag('P') {
        return apply_perl_grep(arguments, pattern, lines);
    }
    let regex = match (arguments.has_flag('F'), arguments.has_flag('E')) {
        (true, true) => None,
        (true, false) => Regex::new(&regex::escape(pattern)).ok(),
        (false, is_extended) => compile_posix_pattern(pattern, is_extended),
    }?;
    let max_count = arguments.get_value('m').map_or(Some(usize::MAX), |count| count.parse().ok())?;
    let selected = lines.filter(|line| regex.is_match(line) != arguments.has_flag('v'));
    Some(selected.take(max_count).map(String::from).collect())
}

/// Supports `grep -oP '^NAME=\K.*'`.
fn apply_perl_grep(arguments: &Arguments, pattern: &str, lines: std::str::Lines) -> Option<Vec<String>> {
    let name = pattern.strip_prefix('^')?.strip_suffix("=\\K.*").filter(|name| is_variable_name(name))?;
    let values =
        lines.filter_map(|line| line.strip_prefix(name)?.strip_prefix('=')).filter(|value| !value.is_empty());
    matches!(arguments.flags[..], [('o', _), ('P', _)] | [('P', _), ('o', _)])
        .then(|| values.map(String::from).collect())
}

fn apply_cut(arguments: &Arguments, lines: std::str::Lines) -> Option<Vec<String>> {
    let delimiter =
        arguments.get_value('d').filter(|delimiter| delimiter.len() == 1 && *delimiter != "\n")?;
    let list = arguments.get_value('f').filter(|_| arguments.flags.len() == 2)?;
    let (first, count) = list.strip_suffix('-').map_or((list, 1), |first| (first, usize::MAX));
    let skip_count = parse_field_index(first)?;
    let cut_line = |line: &str| match line.contains(delimiter) {
        true => Vec::from_iter(line.split(delimiter).skip(skip_count).take(count)).join(delimiter),
        false => line.to_owned(),
    };
    Some(lines.map(cut_line).collect())
}

/// Converts a field number, which counts from 1, to an index.
fn parse_field_index(number: &str) -> Option<usize> {
    number.parse::<usize>().ok().filter(|_| !number.starts_with('+'))?.checked_sub(1)
}

/// Supports one script, or several with `-e` and without `-n`.
fn apply_sed(arguments: &Arguments, lines: std::str::Lines) -> Option<Vec<String>> {
    let mut scripts =
        Vec::from_iter(arguments.flags.iter().filter(|(flag, _)| *flag == 'e').map(|(_, script)| *script));
    match scripts.len() {
        0 => scripts.push(arguments.operands.first()?),
        2.. if arguments.has_flag('n') => return None,
        _ => {}
    }
    scripts.into_iter().try_fold(lines.map(String::from).collect(), |lines, script| {
        apply_substitution(arguments, script, lines)
    })
}

/// Supports one `s` command whose replacement is empty or `\1`.
fn apply_substitution(arguments: &Arguments, script: &str, lines: Vec<String>) -> Option<Vec<String>> {
    let command = script.strip_prefix('s')?;
    let delimiter = command.chars().next().filter(|delimiter| "/#|,".contains(*delimiter))?;
    let ["", pattern, replacement @ ("" | "\\1"), flags @ ("" | "p" | "g")] =
        Vec::from_iter(command.split(delimiter))[..]
    else {
        return None;
    };
    // POSIX takes the longest alternative, and the regex crate the first.
    let is_extended = arguments.has_flag('E') || arguments.has_flag('r');
    let regex = compile_posix_pattern(pattern, is_extended).filter(|_| !pattern.contains('|'))?;
    if arguments.has_flag('n') != (flags == "p") || (!replacement.is_empty() && regex.captures_len() != 2) {
        return None;
    }
    let replacement = if replacement.is_empty() { "" } else { "${1}" };
    let printed = lines.iter().filter(|line| flags != "p" || regex.is_match(line));
    Some(
        printed
            .map(|line| regex.replacen(line, usize::from(flags != "g"), replacement).into_owned())
            .collect(),
    )
}

/// Supports `/pattern/ {print $N}` and `$1 == "name" {print $N}`, with `=` as the field separator. The condition
/// is optional, and the action may also be `sub(/pattern/, ""); print`.
fn apply_awk(arguments: &Arguments, lines: std::str::Lines) -> Option<Vec<String>> {
    let program = arguments.operands.first().filter(|_| arguments.get_value('F') == Some("="))?;
    let (condition, action) = program.trim().strip_suffix('}')?.split_once('{')?;
    // A newline would separate the condition from the action, and an operand with `=` assigns a variable.
    if program.trim().contains('\n') || arguments.operands.iter().skip(1).any(|operand| operand.contains('='))
    {
        return None;
    }
    let condition = condition.trim();
    let regex = match condition.strip_prefix("$1") {
        Some(comparison) => {
            let name =
                comparison.trim_start().strip_prefix("==")?.trim().strip_prefix('"')?.strip_suffix('"')?;
            is_variable_name(name).then(|| Regex::new(&format!("^{name}(=|$)")).ok())?
        }
        None if condition.is_empty() => Regex::new("").ok(),
        None => {
            let pattern = condition.strip_prefix('/')?.strip_suffix('/')?;
            compile_posix_pattern(pattern, true).filter(|_| !pattern.contains(['/', '\\']))
        }
    }?;
    let (print, max_count) =
        action.trim().strip_suffix("; exit").map_or((action, usize::MAX), |print| (print, 1));
    let selected = lines.filter(|line| regex.is_match(line)).take(max_count);
    if let Some(substitution) = print.trim().strip_prefix("sub(/") {
        let (pattern, rest) =
            substitution.split_once('/').filter(|(pattern, _)| !pattern.contains(['\\', '|']))?;
        let removed = compile_posix_pattern(pattern, true)
            .filter(|_| rest.replace(", ", ",").replace("; ", ";") == r#","");print"#)?;
        return Some(selected.map(|line| removed.replace(line, "").into_owned()).collect());
    }
    let index = parse_field_index(print.trim().strip_prefix("print")?.trim_start().strip_prefix('$')?)?;
    Some(selected.map(|line| line.split('=').nth(index).unwrap_or_default().to_owned()).collect())
}

/// Translates the subset of POSIX patterns that means the same to the regex crate: literals, `.`, anchors, simple
/// bracket expressions, groups and alternatives, with quantifiers on single characters only.
fn compile_posix_pattern(pattern: &str, is_extended: bool) -> Option<Regex> {
    let (mut translated, mut rest) = (String::new(), pattern);
    let mut is_repeatable = false;
    while let Some(character) = rest.chars().next() {
        let is_first = rest.len() == pattern.len();
        rest = rest.get(character.len_utf8()..)?;
        let was_repeatable = std::mem::replace(&mut is_repeatable, false);
        match character {
            '^' if is_first || is_extended => translated.push('^'),
            '$' if rest.is_empty() || is_extended => translated.push('$'),
            '*' if was_repeatable => translated.push('*'),
            '+' | '?' if is_extended && was_repeatable => translated.push(character),
            '(' if is_extended && !rest.starts_with(['?', ')']) => translated.push('('),
            ')' | '|' if is_extended => translated.push(character),
            '\\' if !is_extended && rest.starts_with(['(', ')']) => {
                translated.push_str(rest.get(..1)?);
                rest = rest.get(1..)?;
            }
            '[' => {
                let (class, after) = match rest.strip_prefix("[:space:]]") {
                    Some(after) => ("[:space:]", after),
                    None => rest.split_once(']').filter(|(class, _)| is_simple_class(class))?,
                };
                translated.extend(["[", class, "]"]);
                (rest, is_repeatable) = (after, true);
            }
            _ if character.is_ascii_alphanumeric() || "._=#:/\"' -@".contains(character) => {
                translated.push(character);
                is_repeatable = true;
            }
            _ => return None,
        }
    }
    Regex::new(&translated).ok().filter(|_| !pattern.is_empty())
}

/// Whether `class` lists characters without a range, whose meaning depends on the locale.
fn is_simple_class(class: &str) -> bool {
    let members = class.strip_prefix('^').unwrap_or(class);
    !members.is_empty()
        && members.chars().all(|member| member.is_ascii_alphanumeric() || "_=#\"' ".contains(member))
}

#[cfg(test)]
#[allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the real programs are the oracle")]
mod tests {
    use std::process::Command;

    use super::apply_filter;

    const INPUT: &str =
        "# A=0\nA=1\n\nexport URL=\"pg://h/d?a=b\"\nURL='x y'\nMY_URL=z\n  # note\nno separator\n";

    #[test]
    fn output_equals_that_of_the_real_programs() {
        let commands = r#"
            grep URL; grep ^URL=; grep -m1 URL; grep -m 2 =; grep -v '^#'; grep -F 'd?a'; grep -v '^$'; grep '^A.*1$'
            grep -E '^(A|URL)='; grep -Ev '^[[:space:]]*(#|$)'; grep -E '^[^#]+='; grep '^\(A\)='
            cut -d= -f2; cut -d = -f 2-; cut -f3- -d=; cut -d'"' -f2; cut -d= -f1; cut -d= -f9
            sed -n 's/^URL=//p'; sed 's/.*=//'; sed 's/^[^=]*=//'; sed 's/"//g'; sed -n 's|^export URL="\(.*\)"$|\1|p'
            sed -nE 's/^URL=(.*)/\1/p'; sed 's/^.//g'; sed 's/ *//g'; sed -E 's/"?$//'
            awk -F= '/^URL=/{print $2}'; awk -F = '$1 == "URL" { print $2 }'; awk -F= '/URL/ {print $3}'
            awk -F= '{print $2}'; sed -e 's/^export //' -e 's/"//g'
            head -1; tail -n 1; tr -d '"'; tr -d "\"'"; tr -d '\r\n'"#;
        let commands = commands.split([';', '\n']).map(str::trim).filter(|command| !command.is_empty());
        for command in commands
            .chain(["awk -F= '/URL/ {print $2; exit}'", r#"awk -F= '/URL/{sub(/^[^=]*=/, ""); print}'"#])
        {
            let words = shlex::split(command).unwrap();
            let words = Vec::from_iter(words.iter().map(String::as_str));
            let script = format!("printf %s \"$1\" | {command}");
            let expected = Command::new("sh").args(["-c", &script, "sh", INPUT]).output().unwrap().stdout;
            assert_eq!(
                apply_filter(words[0], &words[1..], INPUT),
                String::from_utf8(expected).ok(),
                "{command}"
            );
        }
    }

    #[test]
    fn other_usages_are_unknown() {
        let commands = [
            "grep -i url",
            "grep URL -v",
            "grep -o URL",
            "grep 'A\\|URL'",
            "grep '[a-z]'",
            "grep -E 'A{1}'",
            "grep '*A'",
            "cut -d= -f1,2",
            "cut -c2-",
            "cut -d= -f0",
            "sed s/A/B/",
            "sed -n s/A//",
            "sed s/A//p",
            "sed -E 's/A|AB//'",
            "sed 's/A//;p'",
            "awk '{print $2}'",
            "awk -F= '/A/{print $0}'",
            "awk -F= '/A/{print $2 $3}'",
            "head -2",
            "tr -d a-z",
            "tr = :",
            "sort",
        ];
        for command in commands {
            let words = shlex::split(command).unwrap();
            let words = Vec::from_iter(words.iter().map(String::as_str));
            assert_eq!(apply_filter(words[0], &words[1..], INPUT), None, "{command}");
        }
    }
}
