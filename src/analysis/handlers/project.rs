//! Finds a project's task file (Makefile, justfile, `package.json`), and evaluates its recipes.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::analysis::shell::CallStackEntry;
use crate::model::action::Effect;
use crate::model::source::SourceFile;
use crate::syntax::scripts::recipes::{RecipePlan, RecipeScript, RecipeStep};

/// The directories in which a program looks for its task file.
#[derive(Clone, Copy)]
pub enum SearchScope {
    Cwd,
    CwdAndAncestors,
}

impl<'a> Interpreter<'a> {
    pub(in crate::analysis) fn find_project_file(
        &self,
        frame: &Frame,
        names: &[&str],
        search_scope: SearchScope,
    ) -> Option<PathBuf> {
        let directory = self.shell.scope.get_cwd();
        let directory_count = match search_scope {
            SearchScope::Cwd => 1,
            SearchScope::CwdAndAncestors => usize::MAX,
        };
        let directories =
            Path::new(directory.as_literal().filter(|_| !frame.location.has_remote_filesystem)?)
                .ancestors()
                .take(directory_count);
        let mut paths = directories.flat_map(|directory| names.iter().map(|name| directory.join(name)));
        paths.find(|path| self.vfs.exists(path))
    }

    pub(in crate::analysis) fn read_project_file(&mut self, frame: &Frame, path: &Path) -> Rc<SourceFile> {
        let stream = self.open_file_content(frame, &path.into());
        let text = self.read_code(frame, stream).text;
        self.source_files.get_or_insert(&path.to_string_lossy(), &text)
    }

    pub(in crate::analysis) fn eval_recipe_plan(
        &mut self,
        frame: &Frame,
        directory: &Path,
        name: &str,
        plan: RecipePlan,
    ) {
        if let Some(limit) = plan.exceeded_limit {
            self.emit(frame, Effect::OverLimit(limit));
        }
        self.budget.add_for_loop(plan.steps.len());
        let mut scope = self.shell.scope.clone();
        scope.set_cwd(directory.into());
        let frame = Frame { skips_dead_code: true, ..frame.clone() };
        self.with_recursion_guard(
            CallStackEntry::Recipe { directory: directory.to_owned(), name: name.to_owned() },
            |interpreter| {
                interpreter.with_child_scope(scope, |interpreter| {
                    let outer_provenance = interpreter.code_provenance.clone();
                    for step in plan.steps {
                        match step {
                            RecipeStep::Export(command) => {
                                drop(interpreter.eval_in_current_shell(&frame, &command.into()))
                            }
                            RecipeStep::Script(RecipeScript { text, source }) => interpreter
                                .eval_in_new_shell(&Frame { source: Some(source), ..frame.clone() }, &text),
                        }
                        interpreter.code_provenance = outer_provenance.clone();
                    }
                });
            },
        );
    }
}
