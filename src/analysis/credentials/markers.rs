//! Finds the writes whose content has a redaction marker, which would replace the real credential.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::analysis::Interpreter;
use crate::catalog::Role;
use crate::model::action::{Action, Effect, Invocation, WriteMode};
use crate::model::call::{Content, Tool};
use crate::model::value::StreamId;
use crate::util::credentials::contains_marker;
use crate::util::lists::live_credentials;
use crate::util::text::split_words;

/// The number of leading words of a command that can say that it stores a setting.
const MAX_SUBCOMMAND_WORDS: usize = 4;

impl Interpreter<'_> {
    /// Sets `Action::writes_marker`. Only a marker in the call itself counts, so a redacted log can still be copied.
    pub(in crate::analysis) fn find_marker_writes(&mut self, tool: &Tool) {
        let may_have_marker = match tool {
            Tool::ChangeFiles(_) => {
                self.actions.iter().any(|action| get_new_content(action).is_some_and(has_marker))
            }
            Tool::Mcp { input, .. } => contains_marker(&input.to_string()),
            _ => contains_marker(self.source),
        };
        if may_have_marker {
            self.mark_marker_writes(matches!(tool, Tool::Mcp { .. } | Tool::Sql(_)));
        }
    }

    /// If `is_tool_input`, the marker is in the input of the tool that the outermost command stands for.
    #[inline(never)]
    fn mark_marker_writes(&mut self, is_tool_input: bool) {
        let is_in_stream =
            |stream: StreamId| contains_marker(&self.dataflow.peek_text(stream, self.host).text);
        let mut commands = BTreeSet::new();
        for (action, context) in self.actions.iter().zip(&self.action_contexts) {
            if (is_tool_input && action.command.wrapper.is_none())
                || self.has_marker_argument(&action.command)
                || context.get_stdin().is_some_and(is_in_stream)
            {
                commands.insert(Rc::as_ptr(&action.command));
            }
        }
        let writes_marker = |action: &Action| {
            let receives_marker = commands.contains(&Rc::as_ptr(&action.command));
            match (&action.effect, get_new_content(action)) {
                // An edit may keep a marker that the file really has.
                (Effect::WriteFile { path, write_mode: WriteMode::Edit(Some((old, _))) }, Some(new)) => {
                    let is_in_file =
                        || self.host.read_text(path.text.as_ref()).is_ok_and(|text| contains_marker(&text));
                    has_marker(new) && !(has_marker(old) && is_in_file())
                }
                (_, Some(content)) => has_marker(content),
                (Effect::WriteFile { write_mode: WriteMode::Create, .. }, _) => false,
                (Effect::WriteFile { path, .. }, _) => {
                    let content = self.vfs.get_written(&action.location, &path.text);
                    receives_marker || (action.is_by_redirect && content.is_some_and(is_in_stream))
                }
                (Effect::Sql(statement), _) => receives_marker && !statement.kind.is_read(),
                (Effect::Write | Effect::Unknown(_), _) => receives_marker && stores_setting(&action.command),
                _ => false,
            }
        };
        let flags = Vec::from_iter(self.actions.iter().map(writes_marker));
        for (action, writes_marker) in self.actions.iter_mut().zip(flags) {
            action.writes_marker = writes_marker;
        }
    }

    /// A search pattern does not count.
    fn has_marker_argument(&self, command: &Invocation) -> bool {
        let is_pattern = |text: &str| {
            let parsed = self.parse_invocation(command);
            parsed.is_some_and(|parsed| {
                parsed.get_values(Role::Pattern).any(|pattern| text.ends_with(&pattern.text))
            })
        };
        command.argv.iter().any(|word| contains_marker(&word.text) && !is_pattern(&word.text))
    }
}

fn get_new_content<'e, 'a>(action: &'e Action<'a>) -> Option<&'e Content<'a>> {
    match &action.effect {
        Effect::WriteFile { write_mode: WriteMode::Replace(new) | WriteMode::Append(new), .. } => {
            new.as_ref()
        }
        Effect::WriteFile { write_mode: WriteMode::Edit(Some((_, new))), .. } => Some(new),
        _ => None,
    }
}

/// A marker has no character that JSON escapes, so the content is not decoded.
fn has_marker(content: &Content) -> bool {
    contains_marker(match content {
        Content::Text(text) => text,
        Content::Json(raw) => raw.get(),
    })
}

/// Whether `command` is one such as `gh secret set` or `vault kv put`.
fn stores_setting(command: &Invocation) -> bool {
    let names = command.argv.iter().take(MAX_SUBCOMMAND_WORDS).filter(|word| !word.text.contains([' ', '[']));
    names.flat_map(|word| split_words(&word.text)).any(|word| live_credentials::STORE_WORDS.matches(&word))
}
