//! Parses a user's crontab.

use crate::util::text::is_variable_name;

/// The fields of a schedule, unless it is one word such as `@daily`.
const SCHEDULE_FIELD_COUNT: usize = 5;

#[derive(Debug, PartialEq, Eq)]
pub enum CrontabLine<'a> {
    /// A variable of the later jobs.
    Variable { name: &'a str, value: &'a str },
    /// The shell text of a job.
    Job(String),
}

/// Returns `None` for a comment, and for a blank or incomplete `line`.
pub fn parse_line(line: &str) -> Option<CrontabLine<'_>> {
    let line = Some(line.trim()).filter(|line| !line.starts_with('#'))?;
    if let Some((name, value)) = line.split_once('=').filter(|(name, _)| is_variable_name(name.trim_end())) {
        return Some(CrontabLine::Variable {
            name: name.trim_end(),
            value: value.trim_start().trim_matches(['"', '\'']),
        });
    }
    let field_count = if line.starts_with('@') { 1 } else { SCHEDULE_FIELD_COUNT };
    let command =
        (0..field_count).try_fold(line, |rest, _| Some(rest.split_once([' ', '\t'])?.1.trim_start()))?;
    // The text after a `%` without a backslash is the job's standard input.
    let mut is_escaped = false;
    let ends_command = |character| !std::mem::replace(&mut is_escaped, character == '\\') && character == '%';
    Some(CrontabLine::Job(command.split(ends_command).next()?.replace("\\%", "%")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_variables_or_jobs() {
        let create_job = |text: &str| Some(CrontabLine::Job(text.to_owned()));
        assert_eq!(parse_line(" HOST = 'a b'\r"), Some(CrontabLine::Variable { name: "HOST", value: "a b" }));
        assert_eq!(parse_line("*/5\t*  * * mon A=1 run"), create_job("A=1 run"));
        assert_eq!(parse_line(r"@daily date +\%F%input"), create_job("date +%F"));
        for line in ["", "# 0 3 * * * run", "0 3 * * *", "@daily"] {
            assert_eq!(parse_line(line), None, "{line}");
        }
    }
}
