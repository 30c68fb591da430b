//! Finds the vaults that a file list passes to an in-place editor, as in `grep -rl a | xargs sed -i s/a/b/`.
//!
//! The list remains unknown text. It is computed only when its items are written to, and only for encrypted files.

mod patterns;

use std::path::{Path, PathBuf};

use patterns::build_text_matcher;
pub use patterns::{build_path_filter, convert_basic_regex};
use regex::{Regex, RegexBuilder};

use crate::analysis::Interpreter;
use crate::analysis::command::call::{ProgramCall, get_program_name};
use crate::analysis::frame::Frame;
use crate::catalog::{Language, OutputKind, ParsedCommand, Role};
use crate::host::vault;
use crate::model::paths;
use crate::model::value::{Placeholder, StreamId, SymbolicString};
use crate::syntax::scripts::sed;
use crate::util::limits;

/// The placeholder for each file in the command of `fd --exec`.
const FILE_PLACEHOLDER: &str = "{}";
/// Flags that limit the depth of a listing. They are not modelled, so a command with one of them yields no vaults.
const DEPTH_FLAGS: [&str; 2] = ["--max-depth", "--exact-depth"];

/// One command of the pipeline that produces a file list.
struct PipelineStage<'a> {
    program: String,
    command: Box<ParsedCommand<'a>>,
}

/// An encrypted file.
struct ListedVault {
    path: PathBuf,
    /// The path as the listing command prints it.
    name: String,
    text: String,
}

impl<'a> Interpreter<'a> {
    /// Returns `words`, the command that `fd --exec` runs for each file, with `{}` bound to the list of files.
    pub(in crate::analysis) fn bind_file_placeholder(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        mut words: Vec<SymbolicString>,
    ) -> Vec<SymbolicString> {
        let list = self.dataflow.open();
        self.dataflow.update(list, |list| list.producer = Some(call.client_frame.command.clone()));
        if !words.iter().any(|word| word.text.contains('{')) {
            words.push(FILE_PLACEHOLDER.into());
        }
        words
            .iter_mut()
            .filter(|word| word.text == FILE_PLACEHOLDER)
            .for_each(|word| word.stream = Some(list));
        words
    }

    /// Returns the encrypted files that `path`, an item of a file list, can be and that `call` would change.
    #[inline(never)]
    pub(in crate::analysis) fn find_edited_vaults(
        &mut self,
        call: &ProgramCall<'_, 'a>,
        path: &SymbolicString,
    ) -> Vec<PathBuf> {
        let is_item = !call.client_frame.location.has_remote_filesystem
            && (path.is_only(Placeholder::AnyText) || path.text == FILE_PLACEHOLDER);
        let Some(stages) = path.stream.filter(|_| is_item).and_then(|list| self.get_listing_pipeline(list))
        else {
            return Vec::new();
        };
        let is_modelled = |PipelineStage { command: lister, .. }: &&PipelineStage| {
            !DEPTH_FLAGS.iter().any(|flag| lister.has_flag(flag))
                && !selects_non_file_type(lister)
                && lister.get_values(Role::Directory).next().is_none()
        };
        let Some(PipelineStage { command: lister, .. }) = stages
            .last()
            .filter(is_modelled)
            .filter(|_| self.consume_steps(call.client_frame, limits::STEPS_PER_FILE_LISTING))
        else {
            return Vec::new();
        };
        let mut vaults = self.list_vaults(call.client_frame, lister);
        for PipelineStage { program, command } in &stages {
            if vaults.is_empty() {
                return Vec::new();
            }
            let (is_selected, matches_text) =
                (build_path_filter(command), build_text_matcher(program, command));
            vaults.retain(|ListedVault { name, text, .. }| {
                let searched = match command.entry.output_kind {
                    OutputKind::MatchingFiles => text,
                    OutputKind::Files => paths::get_file_name(name),
                    _ => name,
                };
                is_selected(name.trim_start_matches("./").as_ref()) && matches_text(searched)
            });
        }
        let would_edit = build_edit_predicate(call);
        vaults.into_iter().filter(|vault| would_edit(&vault.text)).map(|vault| vault.path).collect()
    }

    /// Returns the commands that produce `list`: its filters first, and last the command that lists the directories.
    fn get_listing_pipeline(&self, list: StreamId) -> Option<Vec<PipelineStage<'a>>> {
        let (mut stages, mut list) = (Vec::new(), Some(list));
        while let Some(stream) = list.take().filter(|_| stages.len() < limits::MAX_DEPTH) {
            for producer in self.dataflow.iter_upstream(stream).filter_map(|stream| stream.producer.as_ref())
            {
                let command = self.parse_invocation(producer)?;
                let output_kind = command.entry.output_kind;
                // As in `git ls-files | xargs grep -l a`.
                list = command
                    .get_values(Role::File)
                    .find(|file| file.is_only(Placeholder::AnyText))
                    .and_then(|file| file.stream);
                let program = get_program_name(&producer.argv.first()?.text).to_owned();
                stages.push(PipelineStage { program, command });
                match output_kind {
                    OutputKind::Lines | OutputKind::Input => {}
                    OutputKind::Files | OutputKind::MatchingFiles if list.is_some() => break,
                    OutputKind::Files | OutputKind::MatchingFiles => return Some(stages),
                    _ => return None,
                }
            }
        }
        None
    }

    fn list_vaults(&mut self, frame: &Frame, lister: &ParsedCommand<'_>) -> Vec<ListedVault> {
        let mut roots =
            Vec::from_iter(lister.get_values(Role::File).chain(lister.get_values(Role::Path)).cloned());
        if roots.is_empty() {
            roots.push(SymbolicString::default());
        }
        let mut vaults = Vec::new();
        for operand in &roots {
            let root = PathBuf::from(self.shell.to_normalized_path(operand).text);
            let files = match lister.entry.recursive {
                true => self.list_tree(frame, &root),
                false => self.list_files(frame, &root, |_| false).into(),
            };
            for path in files.iter().filter(|path| **path == root || vault::has_likely_name(path)) {
                if !self.is_vault(frame, path) {
                    continue;
                }
                let name = Path::new(&operand.text).join(path.strip_prefix(&root).unwrap_or(path));
                let name = name.to_string_lossy().trim_end_matches('/').to_owned();
                match self.host.read_up_to(path, limits::MAX_VAULT_BYTES) {
                    Ok(text) => vaults.push(ListedVault { name, text, path: path.clone() }),
                    Err(error) => self.emit_unchecked(frame, format!("{name} cannot be read: {error}")),
                }
            }
        }
        vaults
    }
}

/// Whether `lister` selects a type other than regular files, as `fd --type symlink` does.
fn selects_non_file_type(lister: &ParsedCommand<'_>) -> bool {
    let mut types =
        lister.get_flag_values("--type").filter(|_| lister.get_values(Role::Extension).next().is_none());
    types.any(|kind| !kind.text.starts_with('f'))
}

/// Returns a predicate for whether the editor in `call` would change a text. It is false for a Perl script that cannot
/// be parsed.
fn build_edit_predicate(call: &ProgramCall<'_, '_>) -> impl Fn(&str) -> bool + use<> {
    let command = call.command;
    let is_perl = call.name == "perl";
    // Perl's `s///` has the same syntax as sed's.
    let scripts = command
        .get_values(Role::Program(Language::Sed))
        .chain(command.get_flag_values("-e").filter(|_| is_perl));
    let script = Vec::from_iter(scripts.map(|script| script.text.as_str())).join("\n");
    let required_patterns = sed::find_required_patterns(&script);
    // yq rewrites the whole file.
    let always_edits = (required_patterns.is_none() && !is_perl)
        || command.get_values(Role::Program(Language::Jq)).next().is_some();
    let sed::RequiredPatterns { pattern_sets: sets, ignores_case } = required_patterns.unwrap_or_default();
    let compile = |pattern: &&str| {
        let is_extended = is_perl || command.has_flag("-E");
        let pattern =
            if is_extended { (*pattern).to_owned() } else { patterns::convert_basic_regex(pattern) };
        RegexBuilder::new(&pattern).case_insensitive(ignores_case).build().ok()
    };
    let required_patterns: Vec<Vec<Regex>> =
        sets.iter().filter_map(|patterns| patterns.iter().map(compile).collect()).collect();
    let matches_text =
        command.get_values(Role::Pattern).next().map(|_| build_text_matcher(call.name, command));
    move |text| {
        always_edits
            || required_patterns
                .iter()
                .any(|all| all.iter().all(|regex| patterns::matches_any_line(regex, text)))
            || matches_text.as_ref().is_some_and(|matches_text| matches_text(text))
    }
}
