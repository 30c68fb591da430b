//! Judges a value that is unknown until run time by the commands that produce it.

use std::collections::BTreeSet;

use super::call::get_program_name;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::catalog::Role;
use crate::model::target::{Target, TargetClass, TargetKind};
use crate::model::value::{Placeholder, StreamId, SymbolicString};
use crate::resolver::has_production_word;
use crate::syntax::formats::line_templates::guess_line_template;
use crate::util::lists::variables;
use crate::util::text::decode_base64;

impl Interpreter<'_> {
    /// Returns the indices of the actions whose output flows into `stream`.
    pub(super) fn list_upstream_actions(&self, stream: StreamId) -> Vec<usize> {
        let upstream = BTreeSet::from_iter(self.dataflow.iter_upstream(stream).map(std::ptr::from_ref));
        let is_upstream = |output: &StreamId| {
            self.dataflow.get(*output).is_some_and(|output| upstream.contains(&std::ptr::from_ref(output)))
        };
        let outputs = self.action_outputs.iter().enumerate();
        outputs.filter(|(_, output)| is_upstream(output)).map(|(index, _)| index).collect()
    }

    /// Returns a guarded database if the call exports its address from the output of a command that runs on a guarded
    /// target or names production, as in `DATABASE_URL=$(heroku config:get DATABASE_URL -a shop-prod)`.
    pub(super) fn find_fetched_database(&self, frame: &Frame) -> Option<Target> {
        let mut exports = self.shell.scope.list_target_exports();
        exports.find_map(|(name, value)| {
            let is_fetched = value.is_only(Placeholder::AnyText) && variables::DATABASE.matches(name);
            let origin = self.find_guarded_origin(frame, value.stream.filter(|_| is_fetched)?)?;
            Some(Target {
                kind: TargetKind::Database,
                name: format!("${name} (from {})", origin.name),
                class: TargetClass::Guarded,
                is_local: false,
                connection: None,
                ..origin
            })
        })
    }

    #[inline(never)]
    fn find_guarded_origin(&self, frame: &Frame, stream: StreamId) -> Option<Target> {
        let indices = self.list_upstream_actions(stream);
        indices.into_iter().filter_map(|index| self.actions.get(index)).find_map(|action| {
            if action.location.is_guarded() {
                return action.location.target.as_deref().cloned();
            }
            let words = action.command.argv.iter().filter(|word| word.provenance.is_typed());
            let names = words.flat_map(|word| word.text.split(['/', ':', '=']));
            self.find_first_guarded(frame, names.filter(|name| has_production_word(name)))
        })
    }

    /// Returns the probable text of `stream`: what `base64` decodes, or the shape of the lines that awk, jq or sed
    /// generates.
    pub(super) fn guess_generated_code(&self, stream: StreamId) -> Option<SymbolicString> {
        let mut producers = self.dataflow.iter_upstream(stream).filter_map(|stream| stream.producer.as_ref());
        producers.find_map(|producer| {
            let command = self.parse_invocation(producer)?;
            if get_program_name(&producer.argv.first()?.text) == "base64" && command.has_flag("--decode") {
                let input =
                    self.dataflow.peek_text(self.find_action_context(producer)?.get_stdin()?, self.host);
                let bytes = decode_base64(&input.text)?;
                return Some(SymbolicString {
                    stream: None,
                    ..input.with_text(String::from_utf8(bytes).ok()?)
                });
            }
            command.roles().find_map(|(role, program)| {
                let Role::Program(language) = role else { return None };
                let template = guess_line_template(language, &program.text)?;
                Some(SymbolicString { stream: None, ..program.with_text(template) })
            })
        })
    }
}
