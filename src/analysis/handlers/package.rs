//! The scripts of a `package.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::dataflow::Chunk;
use crate::analysis::handlers::project::SearchScope;
use crate::catalog::{Handler, Role};
use crate::model::source::{SourceFile, SourceLocation};
use crate::model::span::Span;
use crate::model::value::SymbolicString;
use crate::syntax::scripts::recipes::{RecipePlan, RecipeScript, RecipeStep};
use crate::util::wildcard;

/// The globs that are searched for the manifest of a workspace package that a command selects by name.
const WORKSPACE_MANIFESTS: [&str; 2] = ["*/package.json", "*/*/package.json"];

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Manifest {
    name: Option<String>,
    scripts: BTreeMap<String, serde_json::Value>,
}

impl Manifest {
    /// Parses `text` as JSONC, because Bun accepts comments and trailing commas.
    fn parse(text: &str) -> Option<Self> {
        jsonc_parser::parse_to_serde_value(text, &Default::default()).ok()
    }
}

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(in crate::analysis) fn eval_package_script(&mut self, call: &ProgramCall<'_, 'a>) {
        self.emit_entry_effect(call);
        self.dataflow.print(call.client_frame.stdout, Chunk::Unknown);
        let command = call.command;
        let entry_script = command.entry.name.map(SymbolicString::from);
        let words: Vec<SymbolicString> = entry_script
            .into_iter()
            .chain(command.operands.iter().filter(|word| word.text != "--").cloned())
            .collect();
        let Some((name, arguments)) = words.split_first() else { return };
        let mut has_script = false;
        for (file, manifest) in self.load_manifests(call) {
            let script = |prefix: &str| {
                manifest.scripts.get(&format!("{prefix}{}", name.text)).and_then(|script| script.as_str())
            };
            let Some(main) = script("") else { continue };
            has_script = true;
            let quoted = arguments.iter().map(|word| shlex::try_quote(&word.text).unwrap_or_default());
            let main = [main.into()].into_iter().chain(quoted).collect::<Vec<_>>().join(" ");
            let provenance = SymbolicString::join(arguments, " ").provenance;
            let scripts = [("pre", script("pre")), ("", Some(&main)), ("post", script("post"))];
            let create_step = |(prefix, script): (&str, Option<&str>)| {
                let text = SymbolicString { provenance: provenance.clone(), ..script?.into() };
                let span = find_script_key(&file.text, &format!("{prefix}{}", name.text));
                Some(RecipeStep::Script(RecipeScript {
                    text,
                    source: SourceLocation { file: file.clone(), span },
                }))
            };
            let steps = scripts.into_iter().filter_map(create_step).collect();
            self.eval_recipe_plan(
                call.client_frame,
                file.path.parent().unwrap_or(&file.path),
                &name.text,
                RecipePlan { steps, exceeded_limit: None },
            );
        }
        // Every package manager except npm falls back to an installed program of that name.
        match (has_script, call.has_handler(Handler::NpmScript)) {
            (true, _) => {}
            (false, true) => {
                self.emit_unknown_program(call.client_frame, &[]);
                self.emit_on_test_database(call.client_frame);
            }
            (false, false) => self.eval_wrapped_command(call.client_frame, &words),
        }
    }

    /// Evaluates the scripts that the operands of `npm-run-all` match. Each is a pattern, followed by arguments.
    #[inline(never)]
    pub(in crate::analysis) fn eval_script_patterns(&mut self, call: &ProgramCall<'_, 'a>) {
        self.eval_by_roles(call);
        let manifests = self.load_manifests(call);
        let task_count = call.command.operands_before_dashes.unwrap_or(usize::MAX);
        for task in call.command.operands.iter().take(task_count) {
            let words = shlex::split(&task.text).unwrap_or_default();
            let Some((pattern, arguments)) = words.split_first() else { continue };
            let names = manifests.iter().flat_map(|(_, manifest)| manifest.scripts.keys());
            for name in names.filter(|name| matches_script_name(pattern, name)) {
                let argv = ["npm", "run", name].into_iter().chain(arguments.iter().map(String::as_str));
                self.eval_wrapped_command(
                    call.client_frame,
                    &Vec::from_iter(argv.map(|word| task.with_text(word))),
                );
            }
        }
    }

    /// Returns the nearest manifest, or those of the workspace packages that `call` selects, each with its file.
    fn load_manifests(&mut self, call: &ProgramCall<'_, 'a>) -> Vec<(Rc<SourceFile>, Manifest)> {
        let filters: Vec<&SymbolicString> = call.command.get_values(Role::Pattern).collect();
        let paths: Vec<PathBuf> = if filters.is_empty() && !call.command.has_flag("--recursive") {
            self.find_project_file(call.client_frame, &["package.json"], SearchScope::CwdAndAncestors)
                .into_iter()
                .collect()
        } else {
            let glob_matches = WORKSPACE_MANIFESTS.map(|pattern| self.list_glob_matches(pattern));
            if glob_matches.contains(&None)
                && !call.client_frame.location.has_remote_filesystem
                && self.shell.scope.get_cwd().as_literal().is_some()
            {
                self.emit_unchecked(call.client_frame, "the packages of the workspace cannot be listed");
            }
            glob_matches
                .into_iter()
                .flatten()
                .flatten()
                .filter(|path| !path.contains("node_modules"))
                .map(|path| self.shell.to_absolute_path(&path.into()).text.into())
                .collect()
        };
        let manifests = paths.into_iter().filter_map(|path| {
            let file = self.read_project_file(call.client_frame, &path);
            Manifest::parse(&file.text).map(|manifest| (file, manifest))
        });
        let is_selected = |(file, manifest): &(Rc<SourceFile>, Manifest)| {
            let matches_filter = |filter: &str| {
                wildcard::matches(&format!("*{filter}"), manifest.name.as_deref().unwrap_or_default())
                    || file.path.parent().is_some_and(|directory| directory.ends_with(filter))
            };
            filters.is_empty()
                || filters.iter().any(|filter| matches_filter(filter.text.trim_matches(['.', '/'])))
        };
        manifests.filter(is_selected).collect()
    }
}

/// The parts of a name are separated by `:`, which only `**` matches.
fn matches_script_name(pattern: &str, name: &str) -> bool {
    wildcard::matches(pattern, name)
        && (pattern.contains("**") || pattern.matches(':').count() == name.matches(':').count())
}

/// Returns the span of the key of the script `name` in `manifest_text`. It is only used for display, so a text search
/// is enough.
fn find_script_key(manifest_text: &str, name: &str) -> Span {
    let (key, scripts_start) = (format!("\"{name}\""), manifest_text.find("\"scripts\"").unwrap_or_default());
    let scripts = manifest_text.get(scripts_start..).unwrap_or_default();
    let is_key = |index: &usize| {
        scripts.get(index + key.len()..).is_some_and(|rest| rest.trim_start().starts_with(':'))
    };
    let start =
        scripts_start + scripts.match_indices(&key).map(|(index, _)| index).find(is_key).unwrap_or_default();
    Span { start, end: start + key.len() }
}
