//! Loads each source that reaches the conversation, and passes its text through the filters on the way there.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;
use std::rc::Rc;

use super::detect::{LiveCredential, find_live_credentials};
use super::files::is_settings_file;
use super::filters::{FilteredText, OutputFilter};
use super::git::GitRead;
use super::variables::format_all_variables;
use super::{Source, SourceContent};
use crate::analysis::Interpreter;
use crate::analysis::dataflow::Dataflow;
use crate::analysis::scope::Scope;
use crate::model::action::{Effect, PrintedCredential};
use crate::model::paths::normalize_path;
use crate::model::value::StreamId;
use crate::util::limits;
use crate::util::lists::secrets;

/// Filtering this many bytes costs as much as following one edge.
const BYTES_PER_FILTER_STEP: usize = 16 << 10;

/// The text of a file, and the credentials in it.
struct ScannedFile {
    text: Rc<str>,
    credentials: Vec<LiveCredential>,
}

/// The caches and budgets that the sources of one call share.
#[derive(Default)]
struct FlowState {
    /// `None` for a file without credentials.
    files: BTreeMap<Rc<Path>, Option<Rc<ScannedFile>>>,
    /// The credentials in each distinct set of variables.
    variables: BTreeMap<String, Rc<[LiveCredential]>>,
    /// The outputs of each stream that reach the conversation. Built when the first credential is found.
    outputs: Option<BTreeMap<usize, BTreeSet<usize>>>,
    data_file_count: usize,
    scanned_bytes: usize,
    filter_steps: usize,
}

impl<'a> Interpreter<'a> {
    /// Sets `Action::printed_credentials`. The sinks must have been propagated.
    pub(in crate::analysis) fn find_printed_credentials(&mut self) {
        if !self.credentials.sources.is_empty() {
            self.check_sources();
        }
    }

    #[inline(never)]
    fn check_sources(&mut self) {
        let (sources, mut state) = (std::mem::take(&mut self.credentials.sources), FlowState::default());
        for source in &sources {
            if !self.dataflow.get_sinks(source.frame.stdout).printed {
                continue;
            }
            match &source.content {
                SourceContent::File(path) => {
                    if let Some(file) = self.scan_file(source, path.as_ref(), &mut state) {
                        self.report_file(source, path.as_ref(), &file, &mut state);
                    }
                }
                SourceContent::Tree(root, selection) => {
                    for path in self.list_searched_files(&source.frame, root.as_ref(), selection) {
                        if let Some(file) = self.scan_file(source, &path, &mut state)
                            && self.is_searched(&source.frame, root.as_ref(), &path, selection)
                        {
                            self.report_file(source, &path, &file, &mut state);
                        }
                    }
                }
                SourceContent::Variables(scope, listing) => {
                    let credentials = self.scan_variables(scope, source, &mut state);
                    if !credentials.is_empty() {
                        let text =
                            FilteredText::new_unordered(listing.format(&self.collect_variables(scope)));
                        self.report_printed(source, None, text, &credentials, &mut state);
                    }
                }
                SourceContent::Text(scope, text) => {
                    self.check_text(source, scope, text, &sources, &mut state)
                }
                SourceContent::Template(scope, template) => {
                    let text = self.render_template(template, scope);
                    if self.consume_scan_bytes(source, text.len(), &mut state) {
                        self.check_text(source, scope, &text, &sources, &mut state);
                    }
                }
                SourceContent::Git(read) => self.check_git_read(source, read, &mut state),
            }
        }
    }

    /// Checks `text`, whose values come from `scope` or from the files among `sources`.
    fn check_text(
        &mut self,
        source: &Source,
        scope: &Scope,
        text: &str,
        sources: &[Source],
        state: &mut FlowState,
    ) {
        let mut credentials = self.scan_variables(scope, source, state).to_vec();
        for other in sources.iter().take(limits::MAX_CREDENTIAL_DATA_FILES) {
            if let SourceContent::File(path) = &other.content
                && self.dataflow.get_sinks(other.frame.stdout).expanded
                && let Some(file) = self.scan_file(other, path.as_ref(), state)
            {
                credentials.extend_from_slice(&file.credentials);
            }
        }
        credentials.extend(find_live_credentials(text, Some(&self.resolver)));
        remove_duplicate_values(&mut credentials);
        self.report_printed(source, None, FilteredText::new_unordered(text.to_owned()), &credentials, state);
    }

    fn check_git_read(&mut self, source: &Source, read: &GitRead, state: &mut FlowState) {
        let output = self.run_git_read(&source.frame, read);
        let Some(output) = output.filter(|output| self.consume_scan_bytes(source, output.len(), state))
        else {
            return;
        };
        // A password is recognized by its host, which may be outside the printed hunks.
        let files = read.paths.iter().filter_map(|path| self.scan_file(source, path, state));
        let mut credentials = Vec::from_iter(files.flat_map(|file| file.credentials.clone()));
        let is_sample = read.paths.iter().all(|path| secrets::TEMPLATES.matches_path_suffix(path));
        let lines = output.replace("\n+", "\n ").replace("\n-", "\n ");
        // The dashes of a private key's first line must stay, so the output itself is scanned too.
        credentials.extend(find_live_credentials(&lines, (!is_sample).then_some(&self.resolver)));
        credentials.extend(find_live_credentials(&output, None));
        remove_duplicate_values(&mut credentials);
        let path = read.paths.first().filter(|_| read.paths.len() == 1).map(|path| path.as_path());
        self.report_printed(source, path, FilteredText::new_unordered(output), &credentials, state);
    }

    /// Returns whether `byte_count` more bytes may be scanned. Otherwise reports the limit.
    fn consume_scan_bytes(&mut self, source: &Source, byte_count: usize, state: &mut FlowState) -> bool {
        let was_within_limit = state.scanned_bytes <= limits::MAX_CREDENTIAL_SCAN_BYTES;
        state.scanned_bytes += byte_count;
        let is_within_limit = state.scanned_bytes <= limits::MAX_CREDENTIAL_SCAN_BYTES;
        if was_within_limit && !is_within_limit {
            let limit = limits::MAX_CREDENTIAL_SCAN_BYTES >> 20;
            self.emit_unchecked(&source.frame, format!("more than {limit} MiB may hold credentials"));
        }
        is_within_limit
    }

    fn scan_variables(
        &mut self,
        scope: &Scope,
        source: &Source,
        state: &mut FlowState,
    ) -> Rc<[LiveCredential]> {
        if !self.consume_scan_bytes(source, 0, state) {
            return Rc::default();
        }
        let text = format_all_variables(&self.collect_variables(scope));
        self.consume_scan_bytes(source, text.len(), state);
        let scan = |text: &String| find_live_credentials(text, Some(&self.resolver)).into();
        state.variables.entry(text).or_insert_with_key(scan).clone()
    }

    /// Returns the file at `path` if it holds a credential.
    fn scan_file(&mut self, source: &Source, path: &Path, state: &mut FlowState) -> Option<Rc<ScannedFile>> {
        if let Some(file) = state.files.get(path) {
            return file.clone();
        }
        let file = self.read_candidate(source, path, state).and_then(|text| {
            // The password in a sample is not real, but a token that has a provider's format is.
            let resolver = (!secrets::TEMPLATES.matches_path_suffix(path)).then_some(&self.resolver);
            let credentials = find_live_credentials(&text, resolver);
            (!credentials.is_empty()).then(|| Rc::new(ScannedFile { text: text.into(), credentials }))
        });
        state.files.insert(path.into(), file.clone());
        file
    }

    /// A file that is not named like settings is data if it is large, or one of very many, and is then not read.
    fn read_candidate(&mut self, source: &Source, path: &Path, state: &mut FlowState) -> Option<String> {
        let is_settings = is_settings_file(path);
        state.data_file_count += usize::from(!is_settings);
        let max_bytes = match is_settings {
            true if self.consume_scan_bytes(source, 0, state) => limits::MAX_SETTINGS_FILE_BYTES,
            false if state.data_file_count <= limits::MAX_CREDENTIAL_DATA_FILES => {
                limits::MAX_CREDENTIAL_DATA_BYTES
            }
            _ => return None,
        };
        match self.host.read_up_to(path, max_bytes) {
            Ok(text) => (!is_settings || self.consume_scan_bytes(source, text.len(), state)).then_some(text),
            Err(error) => {
                if is_settings && error.kind() == ErrorKind::FileTooLarge {
                    let cause = format!("{} is too large to check for credentials", path.display());
                    self.emit_unchecked(&source.frame, cause);
                }
                None
            }
        }
    }

    fn report_file(&mut self, source: &Source, path: &Path, file: &ScannedFile, state: &mut FlowState) {
        let is_in_tree = matches!(source.content, SourceContent::Tree(..));
        let text = FilteredText::from_file(file.text.clone(), path, is_in_tree);
        self.report_printed(source, Some(path), text, &file.credentials, state);
    }

    /// Records those of `credentials` that remain when `text`, the content of `source`, reaches the conversation.
    fn report_printed(
        &mut self,
        source: &Source,
        path: Option<&Path>,
        text: FilteredText,
        credentials: &[LiveCredential],
        state: &mut FlowState,
    ) {
        // The conversation already has a credential that the call itself spells out.
        let is_shown = |credential: &&LiveCredential| {
            credential.is_shown_in(&text.text) && !self.source.contains(&credential.value)
        };
        let credentials = Vec::from_iter(credentials.iter().filter(is_shown));
        if credentials.is_empty() {
            return;
        }
        let source_index =
            self.actions.iter().position(|action| Rc::ptr_eq(&action.command, &source.frame.command));
        for (read_index, output) in self.list_printed_texts(source.frame.stdout, text, state) {
            let index = read_index.or(source_index).unwrap_or(self.actions.len().saturating_sub(1));
            let Some(action) = self.actions.get_mut(index) else { continue };
            for credential in credentials.iter().filter(|credential| credential.is_shown_in(&output)) {
                let printed = PrintedCredential {
                    key: credential.key.clone(),
                    kind: credential.kind,
                    path: path.map(normalize_path),
                    is_multiline: credential.is_multiline(),
                };
                if !action.printed_credentials.contains(&printed) {
                    action.printed_credentials.push(printed);
                }
            }
        }
    }

    /// Returns what remains of `text` on each route from `start` to the conversation, with the index of the first
    /// action on that route that reads a file.
    fn list_printed_texts(
        &self,
        start: StreamId,
        text: FilteredText,
        state: &mut FlowState,
    ) -> Vec<(Option<usize>, Rc<str>)> {
        let outputs = state.outputs.get_or_insert_with(|| {
            let mut outputs = BTreeMap::<usize, BTreeSet<usize>>::new();
            for (input, output) in self.dataflow.iter_edges() {
                if self.dataflow.get_sinks(output).printed {
                    outputs.entry(input.0).or_default().insert(output.0);
                }
            }
            outputs
        });
        let find_read = |stream: usize| {
            let mut actions = self.actions.iter().zip(&self.action_outputs);
            actions.position(|(action, output)| {
                output.0 == stream && matches!(action.effect, Effect::ReadFile { .. })
            })
        };
        let (mut printed, mut visited) = (Vec::new(), BTreeSet::new());
        let mut pending = vec![(start.0, None, text)];
        while let Some((stream, read_index, text)) = pending.pop() {
            if text.text.is_empty() || !visited.insert((stream, text.text.clone())) {
                continue;
            }
            let read_index =
                read_index.or_else(|| find_read(stream).filter(|_| stream != Dataflow::PRINTED.0));
            let filters = outputs.get(&stream).into_iter().flatten().flat_map(|output| {
                let filters = self.credentials.filters.get(&(stream, *output));
                filters
                    .map_or(&[OutputFilter::Copy][..], Vec::as_slice)
                    .iter()
                    .map(|filter| (*output, filter))
            });
            // Past the limit, the remaining filters are taken to copy their input.
            state.filter_steps += 1 + text.text.len() / BYTES_PER_FILTER_STEP;
            if stream == Dataflow::PRINTED.0 || state.filter_steps > limits::MAX_CREDENTIAL_FILTER_STEPS {
                printed.push((read_index, text.text));
                continue;
            }
            for (output, filter) in filters {
                state.filter_steps += 1;
                let filter = if state.filter_steps > limits::MAX_CREDENTIAL_FILTER_STEPS {
                    &OutputFilter::Copy
                } else {
                    filter
                };
                pending.push((output, read_index, self.apply_output_filter(filter, &text)));
            }
        }
        printed
    }
}

/// The first entry for a value names it, so the entries with the most useful keys must come first.
fn remove_duplicate_values(credentials: &mut Vec<LiveCredential>) {
    let mut values = BTreeSet::new();
    credentials.retain(|credential| values.insert(credential.value.clone()));
}
