//! The variables with which a server or container names its own database.

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::model::action::Invocation;
use crate::model::paths::get_file_name;
use crate::model::value::{Placeholder, SymbolicString};
use crate::util::lists::{programs, variables};

impl Interpreter<'_> {
    /// Returns `frame` with each inherited connection variable in the argv of a remote database client as one word
    /// that is no flag. Returns `None` if there is nothing to replace.
    pub(super) fn bind_connection_variables(&self, frame: &Frame) -> Option<Frame> {
        let argv = Some(&frame.command.argv).filter(|_| frame.location.has_remote_filesystem)?;
        let program = get_file_name(&argv.first()?.text);
        let is_sql_client = programs::SQL_CLIENTS.matches(program);
        if !(is_sql_client || programs::OTHER_DATABASE_CLIENTS.matches(program))
            || !argv.iter().any(|word| self.is_connection_variable(word))
        {
            return None;
        }
        // An unquoted variable that is empty leaves no word, and a flag before it then takes the next word instead.
        // For an SQL client that only turns a value into a database name, unless the value resembles a flag or
        // the client then runs its standard input.
        let allows_unquoted = is_sql_client && frame.stdin.is_none() && !self.has_value_like_flag(frame);
        let has_url = argv.iter().any(|word| word.text.contains("://"));
        let bind_word = |(index, word): (usize, &SymbolicString)| {
            // No flag precedes the first argument, and `redis-cli -u` rejects a next word that is not a URL.
            let may_vanish = match argv.get(index.wrapping_sub(1)) {
                _ if is_sql_client => allows_unquoted || (index == 1 && word.is_only(Placeholder::Unset)),
                previous => {
                    program == "redis-cli" && !has_url && previous.is_some_and(|flag| flag.text == "-u")
                }
            };
            if !self.is_connection_variable(word) || (word.may_split && !may_vanish) {
                return word.clone();
            }
            let text =
                word.text.replace(Placeholder::Unset.sentinel(), &Placeholder::Word.sentinel().to_string());
            SymbolicString { may_split: false, ..word.with_text(text) }
        };
        let command = Invocation {
            argv: argv.iter().enumerate().map(bind_word).collect(),
            wrapper: frame.command.wrapper.clone(),
        };
        Some(Frame { command: command.into(), ..frame.clone() })
    }

    /// Whether `word` is one inherited connection variable, alone or attached to a flag for a target parameter.
    fn is_connection_variable(&self, word: &SymbolicString) -> bool {
        let name = word.stream.and_then(|stream| self.dataflow.get(stream)?.variable_name.as_deref());
        let prefix = word.text.strip_suffix(Placeholder::Unset.sentinel());
        prefix.is_some_and(|prefix| prefix.is_empty() || programs::CONNECTION_FLAGS.matches(prefix))
            && name.is_some_and(|name| {
                variables::CONNECTION.matches(name) && !self.shell.assigned_connection_names.contains(name)
            })
    }

    /// Whether an argument that starts with a dash may be a flag's value or an operand.
    fn has_value_like_flag(&self, frame: &Frame) -> bool {
        let Some(command) = self.parse_invocation(&frame.command) else { return true };
        let has_dashed_value =
            |flag: &str| command.get_flag_values(flag).any(|value| value.text.starts_with('-'));
        command.operands_before_dashes.is_some()
            || frame.command.argv.iter().filter(|word| word.text.starts_with('-')).any(|word| {
                has_dashed_value(&word.text)
                    || word.text.chars().any(|letter| has_dashed_value(&format!("-{letter}")))
            })
    }
}
