//! The expanded words that a shell prints under `set -x`.

use super::OutputFilter;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::analysis::key::Key;
use crate::analysis::scope::Scope;
use crate::model::paths::get_file_name;
use crate::model::value::{Placeholder, SymbolicString};
use crate::util::lists::programs;

impl<'a> Interpreter<'a> {
    /// Applies `set -x` or `set +x`.
    pub(in crate::analysis) fn set_xtrace(&mut self, frame: &Frame, is_enabled: bool) {
        if is_enabled {
            self.credentials.xtrace_command = Some(frame.command.clone());
        }
        self.shell.scope.set_number(Key::Xtrace, is_enabled.into());
    }

    /// Enables tracing in `scope`, if the shell of `frame` or the shebang line of its `script` has the option.
    pub(in crate::analysis) fn apply_xtrace_option(
        &mut self,
        frame: &Frame,
        script: &str,
        scope: &mut Scope<'a>,
    ) {
        let mut argv = frame.command.argv.iter().map(|word| word.text.as_str());
        let is_enabled =
            if argv.next().is_some_and(|program| programs::SHELLS.matches(get_file_name(program))) {
                has_xtrace_option(argv)
            } else {
                let shebang =
                    script.strip_prefix("#!").and_then(|text| text.lines().next()).unwrap_or_default();
                has_xtrace_option(shebang.split_ascii_whitespace().skip_while(|word| !word.starts_with('-')))
            };
        if is_enabled {
            self.credentials.xtrace_command = Some(frame.command.clone());
            scope.set_number(Key::Xtrace, 1);
        }
    }

    /// Records that `words` go to standard error if tracing is on. Tracing that depends on an unknown condition, as
    /// in `[ -n "$DEBUG" ] && set -x`, counts as off.
    pub(in crate::analysis) fn trace_xtrace_words(&mut self, frame: &Frame, words: &[SymbolicString]) {
        if let Some(command) = self.credentials.xtrace_command.clone() {
            self.trace_words_if_enabled(&Frame { command, ..frame.clone() }, words);
        }
    }

    #[inline(never)]
    fn trace_words_if_enabled(&mut self, frame: &Frame, words: &[SymbolicString]) {
        if frame.location.has_remote_filesystem || self.shell.scope.get_number(Key::Xtrace) != Some(1) {
            return;
        }
        for word in words.iter().filter(|word| word.stream.is_some() || !word.provenance.is_typed()) {
            if let Some(input) = word.stream.filter(|_| word.text.contains(Placeholder::AnyText.sentinel())) {
                self.connect_filtered(input, frame.stderr, || OutputFilter::UnknownText);
            }
            if super::may_hold_credential(word)
                && self.credentials.xtrace_words.insert((frame.stderr.0, word.text.clone()))
            {
                self.trace_known_text(frame, frame.stderr, word.text.clone());
            }
        }
    }
}

/// Whether the options at the start of a shell's `arguments` include `-x` or `-o xtrace`.
fn has_xtrace_option<'w>(mut arguments: impl Iterator<Item = &'w str>) -> bool {
    while let Some(letters) = arguments.next().and_then(|word| word.strip_prefix('-')) {
        if !letters.starts_with('-')
            && (letters.contains('x') || (letters.ends_with('o') && arguments.next() == Some("xtrace")))
        {
            return true;
        }
    }
    false
}
