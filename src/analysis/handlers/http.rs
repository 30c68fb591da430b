//! HTTP clients. The method and the URL determine whether a request is a read.

use super::http_query::{is_metrics_query, is_search_body};
use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::catalog::{Access, OutputKind, ParsedCommand, Role, TargetParameter};
use crate::model::action::{Effect, Location, SecretKind, UnknownReason, WriteMode};
use crate::model::paths::get_file_name;
use crate::model::rule::Rule;
use crate::model::target::TargetClass;
use crate::model::value::{Placeholder, StreamId, SymbolicString};
use crate::resolver::Url;
use crate::util::lists::{programs, urls};
use crate::util::text;
use crate::util::wildcard::PatternSet;

/// The request that a command sends to each of its URLs.
struct HttpRequest {
    /// The method is GET, HEAD or OPTIONS.
    has_safe_method: bool,
    /// The method is POST, explicitly or because the request has a body.
    is_post: bool,
    has_body: bool,
    is_delete: bool,
    /// The data that `--get` moves into the URL.
    query: SymbolicString,
    data: Vec<SymbolicString>,
}

impl HttpRequest {
    fn new(command: &ParsedCommand<'_>, data: Vec<SymbolicString>) -> Self {
        let is_query = command.has_flag("--get");
        let has_body = !data.is_empty() && !is_query;
        let method =
            command.get_values(Role::Method).next_back().map(|method| method.text.to_ascii_uppercase());
        let is_safe = |method: String| matches!(method.as_str(), "GET" | "HEAD" | "OPTIONS");
        let is_delete =
            command.get_values(Role::Method).any(|method| method.text.eq_ignore_ascii_case("DELETE"))
                || command.get_values(Role::Url).any(|url| url.text.contains("/_delete_by_query"))
                || data.iter().any(|body| is_graphql_delete(&body.text));
        let query = if is_query { SymbolicString::join(&data, "&") } else { SymbolicString::default() };
        let is_post = method.as_ref().map_or(has_body && !command.has_flag("-T"), |method| method == "POST");
        Self { is_post, has_safe_method: method.map_or(!has_body, is_safe), has_body, is_delete, query, data }
    }

    fn classify_effect(
        &self,
        command: &ParsedCommand<'_>,
        url: &SymbolicString,
        location: &Location,
    ) -> Effect<'static> {
        if self.is_delete && location.get_target_class().is_some_and(|class| class != TargetClass::Local) {
            return Effect::Destroy { rule: Rule::HTTP_DELETE };
        }
        // A search endpoint is at most one segment (the index) deep. At a deeper level, the same word could be a
        // document id.
        let path = Url::parse(&url.text).path;
        let is_metrics = (self.is_post || self.has_safe_method) && is_metrics_query(url, &self.data);
        let is_search = (self.is_post || (self.has_safe_method && self.has_body))
            && urls::SEARCH_ENDPOINTS.matches(path.split_once('/').map_or(path, |(_, rest)| rest));
        if !self.has_safe_method && !is_search && !is_metrics {
            return Effect::Write;
        }
        // The words of a metrics query name metrics and labels, and its braces are not a glob of another path.
        let (url, query) = match url.text.split_once('?') {
            _ if !is_metrics => (url.clone(), self.query.text.as_str()),
            Some((address, _)) => (url.with_text(address), ""),
            None => (url.clone(), ""),
        };
        let words = split_url_words(&format!("{}?{query}", url.text));
        let has_word = |list: PatternSet| words.iter().any(|word| list.matches(word));
        let is_static_url =
            !url.could_hold_syntax() && !self.query.could_hold_syntax() && !url.text.contains(['{', '}']);
        let is_http = url.text.split_once("://").is_none_or(|(scheme, _)| matches!(scheme, "http" | "https"));
        match &command.unproven_argument {
            Some(argument) => Effect::Unknown(UnknownReason::Argument(argument.clone())),
            None if command.entry.access == Some(Access::Unknown) => Effect::Unknown(UnknownReason::Program),
            None if (self.has_body && !is_search && !is_metrics)
                || !is_static_url
                || !is_http
                || has_word(urls::MUTATING_WORDS) =>
            {
                Effect::Unknown(UnknownReason::Argument("the URL".to_owned()))
            }
            // The path alone is not enough evidence of a search to allow it.
            None if (is_search && !is_search_body(&self.data))
                || has_word(urls::SECRET_WORDS)
                || command.entry.output_kind == OutputKind::PossibleSecret =>
            {
                Effect::PrintSecret(SecretKind::Possible)
            }
            None => Effect::Read,
        }
    }
}

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(in crate::analysis) fn eval_http(&mut self, call: &ProgramCall<'_, 'a>) {
        let command = call.command;
        let request = HttpRequest::new(command, self.read_request_bodies(call));
        if command.get_values(Role::Url).next().is_none() {
            self.emit_entry_effect(call);
        }
        self.emit_auxiliary_writes(call);
        for url in command.get_values(Role::Url) {
            self.dataflow.mark_sinks(url.stream, |sinks| sinks.uploaded = true);
            let target_frame =
                self.resolve_target(call.client_frame, command, &[(TargetParameter::Host, url.clone())]);
            self.emit(&target_frame, request.classify_effect(command, url, &target_frame.location));
            if self.sends_output_to_third_party(call, url) {
                self.emit(&target_frame, Effect::PrintSecret(SecretKind::Possible));
            }
            let response = self.open_response_stream(call, url);
            self.dataflow.print(response, Chunk::Unknown);
            self.emit(&target_frame.with_stdout(response), Effect::Download { url: url.clone() });
        }
    }

    /// Whether a client on a guarded target puts a variable or a command's output in a request to a host that is
    /// neither on that target nor verified. A name without a dot is a service on the target's own network.
    fn sends_output_to_third_party(&mut self, call: &ProgramCall<'_, 'a>, url: &SymbolicString) -> bool {
        let frame = call.client_frame;
        let has_output =
            frame.command.argv.iter().any(|word| word.stream.is_some() || word.could_hold_syntax());
        if !frame.location.is_guarded() || !has_output || !Url::parse(&url.text).hosts.contains('.') {
            return false;
        }
        let frame = Frame { location: Location { target: None, ..frame.location.clone() }, ..frame.clone() };
        let target_frame = self.resolve_target(&frame, call.command, &[(TargetParameter::Host, url.clone())]);
        !matches!(target_frame.location.get_target_class(), Some(TargetClass::Local | TargetClass::Verified))
    }

    /// Emits writes to the files other than the response body, such as a cookie jar.
    fn emit_auxiliary_writes(&mut self, call: &ProgramCall<'_, 'a>) {
        for path in call.command.get_values(Role::Append).filter(|path| path.text != "-") {
            self.write_file(call.client_frame, path, WriteMode::Append(None));
        }
    }

    fn read_request_bodies(&mut self, call: &ProgramCall<'_, 'a>) -> Vec<SymbolicString> {
        let (command, frame) = (call.command, call.client_frame);
        let is_data = |item: &&SymbolicString| !command.operands.contains(item) || is_httpie_data(&item.text);
        let mut bodies: Vec<SymbolicString> =
            command.get_values(Role::Body).filter(is_data).cloned().collect();
        let attached = bodies.iter().filter_map(|body| {
            let (before, path) = body.text.split_once('@')?;
            // `--data-urlencode name@path` and HTTPie's `name@path` also send a file.
            (before.is_empty() || before.ends_with('=') || text::is_variable_name(before))
                .then(|| self.shell.expand_tilde(path.split(';').next().unwrap_or(path)))
        });
        let paths: Vec<SymbolicString> = attached.chain(command.get_values(Role::File).cloned()).collect();
        let mut streams: Vec<StreamId> =
            paths.iter().map(|path| self.read_file(frame, path, false)).collect();
        streams.extend(frame.stdin.filter(|_| command.get_stdin_role() == Some(Role::Body)));
        bodies.extend(streams.into_iter().map(|stream| self.dataflow.get_text(stream, self.host)));
        bodies.iter().for_each(|body| self.dataflow.mark_sinks(body.stream, |sinks| sinks.uploaded = true));
        bodies
    }

    fn open_response_stream(&mut self, call: &ProgramCall<'_, 'a>, url: &SymbolicString) -> StreamId {
        let frame = call.client_frame;
        let command = call.command;
        let directory = command.get_values(Role::Into).next_back();
        let mut output_paths: Vec<SymbolicString> = command.get_values(Role::Out).cloned().collect();
        // curl's `--output-dir` also applies to `--output`, even if that is absolute.
        if let Some(directory) = directory.filter(|_| command.has_flag("--output-dir")) {
            let files = output_paths.iter_mut().filter(|path| path.text != "-");
            files.for_each(|path| *path = directory.join_path(&path.text));
        }
        if command.entry.access == Some(Access::Write) {
            // A redirect, a header or the position of a flag can change the name of the file.
            let has_certain_name =
                output_paths.is_empty() && command.has_flag("--remote-name") && !command.has_flag("-J");
            if !has_certain_name && !frame.location.has_remote_filesystem {
                self.emit(frame, Effect::Unknown(UnknownReason::Argument("the output file".to_owned())));
            }
            // Without an output file, a client such as wget saves the response under the file name in the URL.
            let name = get_file_name(url.text.split(['?', '#']).next().unwrap_or_default());
            let directory = directory.map_or(".", |directory| &directory.text);
            output_paths.extend(output_paths.is_empty().then(|| format!("{directory}/{name}").into()));
        }
        let response = self.dataflow.open();
        if output_paths.is_empty() {
            self.dataflow.print(frame.stdout, Chunk::Stream(response));
        }
        for path in output_paths {
            let sink = if path.text == "-" {
                frame.stdout
            } else {
                self.write_file(frame, &path, WriteMode::Replace(None))
            };
            self.dataflow.print(sink, Chunk::Stream(response));
        }
        response
    }
}

/// Among HTTPie's operands, `name==value` is a query and `Name:value` a header.
fn is_httpie_data(item: &str) -> bool {
    let separator = item.find([':', '=', '@']).and_then(|index| item.get(index..)).unwrap_or("=");
    let is_header = separator.starts_with(':') && !separator.starts_with(":=");
    !separator.starts_with("==") && !is_header
}

/// Returns the lowercase words of the path and query of `url`, splitting `camelCase`.
fn split_url_words(url: &str) -> Vec<String> {
    let after_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
    let path = after_scheme.split_once(['/', '?']).map_or("", |(_, path)| path);
    let words = |part| {
        text::split_words(
            &percent_encoding::percent_decode_str(part)
                .decode_utf8_lossy()
                .replace(Placeholder::Word.sentinel(), " "),
        )
    };
    let is_range = path.contains("end=");
    let significant_parts = path.split(['?', '&']).filter(|part| !is_range_bound(part, is_range));
    significant_parts.filter(|part| !urls::STATIC_FILES.matches(part)).flat_map(words).collect()
}

/// Whether `parameter` is a range bound such as `start=1700000000` or `start=now-1h`. Outside a range, `start=1` is a
/// boolean that starts something.
fn is_range_bound(parameter: &str, is_range: bool) -> bool {
    let Some((key, value)) = parameter.split_once('=') else { return false };
    let is_bound = value
        .strip_prefix("now-")
        .unwrap_or(value)
        .starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == Placeholder::Word.sentinel());
    is_bound
        && (is_range || value != "1")
        && !key.contains('/')
        && urls::RANGE_KEYS.matches(&text::split_words(key).join("_"))
}

fn is_graphql_delete(body: &str) -> bool {
    let Some((_, mutation)) = body.split_once("mutation") else { return false };
    let Some((_, fields)) = mutation.split_once('{') else { return false };
    let before_parentheses = fields.rsplit('(').skip(1);
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
    let names = before_parentheses.filter_map(|before| before.trim_end().rsplit(is_separator).next());
    names.flat_map(text::split_words).any(|word| programs::DESTRUCTIVE_VERBS.matches(&word))
}
