//! Emits the removals of a program that empties a directory before it writes there.

use std::path::Path;

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::catalog::Role;
use crate::model::value::SymbolicString;
use crate::util::lists::directories;
use crate::util::wildcard::PatternSet;

impl Interpreter<'_> {
    /// Evaluates `Role::Emptied` or `Role::Rebuilt`. These are routine on a new directory, so a `path` that cannot be
    /// inspected is not reported.
    #[inline(never)]
    pub(super) fn eval_emptied_directory(&mut self, frame: &Frame, role: Role, path: &SymbolicString) {
        let directory = self.shell.to_absolute_path(path);
        let Some(literal) = directory.as_literal().filter(|literal| literal.starts_with('/')) else { return };
        if path.text.is_empty() || frame.location.has_remote_filesystem {
            return;
        }
        let Ok(entries) = self.host.list_directory(Path::new(literal)) else { return };
        let names = Vec::from_iter(entries.iter().map(|(name, _)| name.to_string_lossy()));
        let has_entry = |markers: PatternSet| names.iter().any(|name| markers.matches(name));
        if role == Role::Rebuilt
            && has_entry(directories::OUTPUT_MARKERS)
            && !has_entry(directories::SOURCE_MARKERS)
        {
            return;
        }
        // Scaffolders and site generators keep `.git`, so it is not among the patterns.
        let hidden_names = names.iter().filter(|name| name.starts_with('.') && *name != ".git");
        let visible_entries = SymbolicString { is_glob: true, ..directory.with_text(format!("{literal}/*")) };
        self.emit_removal(frame, &visible_entries, true);
        for name in hidden_names {
            self.emit_removal(frame, &directory.with_text(format!("{literal}/{name}")), true);
        }
    }
}
