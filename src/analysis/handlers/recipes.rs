//! The recipes of `make` and `just`.

use std::path::PathBuf;
use std::rc::Rc;

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::analysis::handlers::project::SearchScope;
use crate::catalog::Role;
use crate::model::source::SourceFile;
use crate::model::value::SymbolicString;
use crate::syntax::scripts::{just, make};

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const JUSTFILES: [&str; 3] = ["justfile", "Justfile", ".justfile"];

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(in crate::analysis) fn eval_make(&mut self, call: &ProgramCall<'_, 'a>) {
        let Some(file) = self.load_recipe_file(call, &MAKEFILES, SearchScope::Cwd) else { return };
        let (assignments, goals): (Vec<&str>, Vec<&str>) =
            call.command.operands.iter().map(|word| word.text.as_str()).partition(|word| word.contains('='));
        let directory = PathBuf::from(self.shell.scope.get_cwd().text);
        for assignment in &assignments {
            self.export_word(call.client_frame, &SymbolicString::from(*assignment));
        }
        let frame = call.client_frame;
        let default_goal = goals.is_empty().then_some(None);
        for goal in goals.into_iter().map(Some).chain(default_goal) {
            let plan = make::plan_recipe(&file, goal, &assignments, &mut |name| {
                self.load_included_files(frame, name)
            });
            self.eval_recipe_plan(frame, &directory, goal.unwrap_or_default(), plan);
        }
    }

    /// Returns the existing files that `name`, an operand of make's `include`, refers to. It may be a glob.
    fn load_included_files(&mut self, frame: &Frame, name: &str) -> Vec<Rc<SourceFile>> {
        let is_glob = name.contains(['*', '?', '[']);
        let names =
            if is_glob { self.list_glob_matches(name).unwrap_or_default() } else { vec![name.to_owned()] };
        let mut files = Vec::new();
        for name in names {
            let path = PathBuf::from(self.shell.to_absolute_path(&name.into()).text);
            if self.consume_steps(frame, 1) && self.vfs.exists(&path) {
                files.push(self.read_project_file(frame, &path));
            }
        }
        files
    }

    #[inline(never)]
    pub(in crate::analysis) fn eval_just(&mut self, call: &ProgramCall<'_, 'a>) {
        let Some(file) = self.load_recipe_file(call, &JUSTFILES, SearchScope::CwdAndAncestors) else {
            return;
        };
        let operands: Vec<&str> = call.command.operands.iter().map(|word| word.text.as_str()).collect();
        let plan = just::plan_recipes(&file, &operands);
        self.eval_recipe_plan(
            call.client_frame,
            file.path.parent().unwrap_or(&file.path),
            &operands.join(" "),
            plan,
        );
    }

    /// Emits the effect of the command itself, and returns its recipe file.
    fn load_recipe_file(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        names: &[&str],
        search_scope: SearchScope,
    ) -> Option<Rc<SourceFile>> {
        self.emit_entry_effect(call);
        self.dataflow.print(call.client_frame.stdout, Chunk::Unknown);
        let path = match call.command.get_values(Role::Path).next_back() {
            Some(explicit_path) => PathBuf::from(self.shell.to_absolute_path(explicit_path).text),
            None => self.find_project_file(call.client_frame, names, search_scope)?,
        };
        Some(self.read_project_file(call.client_frame, &path))
    }
}
