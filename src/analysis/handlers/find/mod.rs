//! Evaluates `find`, and expands the symbolic paths that it prints to real files.

mod expression;

use std::path::PathBuf;
use std::rc::Rc;

use expression::FindExpression;

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::dataflow::{Chunk, FindQuery};
use crate::analysis::frame::Frame;
use crate::analysis::handlers::xargs::substitute_item;
use crate::model::action::{Effect, FindFilter, RemovalKind, WriteMode};
use crate::model::paths::get_file_name;
use crate::model::value::{Placeholder, StreamId, SymbolicString};
use crate::util::{limits, wildcard};

/// Returns one glob per root and name. Together they match every path that `find` lists.
fn build_result_globs(
    roots: &[SymbolicString],
    filter: &FindFilter,
    listing: StreamId,
) -> Vec<SymbolicString> {
    let any_name = ["*".to_owned()];
    let names = if filter.names.is_empty() { &any_name[..] } else { &filter.names };
    let globs = roots.iter().flat_map(|root| {
        names.iter().map(move |name| format!("{}/**/{name}", root.text.trim_end_matches('/')))
    });
    let to_glob =
        |text| SymbolicString { text, is_glob: true, stream: Some(listing), ..SymbolicString::default() };
    if roots.len() * names.len() > limits::MAX_FIND_GLOBS {
        return vec![to_glob(format!("{}/**/*", Placeholder::AnyText.sentinel()))];
    }
    globs.map(to_glob).collect()
}

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(in crate::analysis) fn eval_find(&mut self, call: &ProgramCall<'_, 'a>) {
        let frame = call.client_frame;
        let mut expression = FindExpression::parse(frame.command.argv.get(1..).unwrap_or_default());
        self.emit(
            frame,
            Effect::from_unproven_argument(expression.unproven_argument.map(SymbolicString::to_string)),
        );
        let filter = expression.get_filter();
        if expression.roots.is_empty() {
            expression.roots.push(".".into());
        }
        let roots = expression.roots.iter().map(|root| self.shell.to_absolute_path(root)).collect();
        let query = Rc::new(FindQuery { roots, filter });
        let listing = self.dataflow.open();
        self.dataflow.update(listing, |stream| stream.find_query = Some(query.clone()));
        let items = build_result_globs(&expression.roots, &query.filter, listing);
        for root in query.roots.iter().filter(|_| expression.deletes) {
            let filter = FindFilter { only_files: true, ..query.filter.clone() };
            self.emit(
                frame,
                Effect::RemoveFile { path: root.clone(), removal_kind: RemovalKind::Matching(filter) },
            );
        }
        for path in expression.outputs {
            self.write_file(frame, path, WriteMode::Replace(None));
        }
        for words in &expression.commands {
            for item in &items {
                self.eval_wrapped_command(frame, &substitute_item(words, "{}", item));
            }
        }
        if !expression.prints_details && expression.commands.is_empty() {
            items.into_iter().for_each(|item| self.dataflow.print_line(frame.stdout, item));
        } else {
            self.dataflow.print(frame.stdout, Chunk::Unknown);
        }
    }

    /// Returns the query of the `find` command that listed `path`, if one did.
    pub(in crate::analysis) fn get_find_query(&self, path: &SymbolicString) -> Option<Rc<FindQuery>> {
        let stream = path.stream.filter(|_| path.is_glob && path.text.contains("/**/"))?;
        self.dataflow.iter_upstream(stream).find_map(|stream| stream.find_query.clone())
    }

    /// Returns `path`, followed by the local files that it matches if `find` listed it.
    pub(in crate::analysis) fn expand_found_path(
        &mut self,
        frame: &Frame,
        path: &SymbolicString,
    ) -> Vec<SymbolicString> {
        let files = self.list_found_files(frame, path);
        [path.clone()].into_iter().chain(files.iter().map(|file| SymbolicString::from(&**file))).collect()
    }

    /// Returns the local files that `path` matches if `find` listed it.
    pub(in crate::analysis) fn list_found_files(
        &mut self,
        frame: &Frame,
        path: &SymbolicString,
    ) -> Vec<PathBuf> {
        let Some(query) = self.get_find_query(path).filter(|_| !frame.location.has_remote_filesystem) else {
            return Vec::new();
        };
        let glob = self.shell.to_absolute_path(path).text;
        let matching_root = query.roots.iter().find(|root| glob.split("/**/").next() == Some(&root.text));
        let roots = matching_root.map_or(&query.roots[..], std::slice::from_ref);
        let pattern = get_file_name(&path.text);
        let is_match = |file: &&PathBuf| {
            file.file_name().is_some_and(|name| wildcard::matches(pattern, &name.to_string_lossy()))
        };
        let mut files = Vec::new();
        for root in roots.iter().filter_map(SymbolicString::as_literal) {
            let root = self.host.resolve_symlinks(root.as_ref());
            files.extend(self.list_tree(frame, &root).iter().filter(is_match).cloned());
        }
        files
    }
}
