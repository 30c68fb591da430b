//! Finds the arguments whose use the catalog's roles do not account for.

use super::get_program;
use crate::analysis::Interpreter;
use crate::catalog::{Access, Handler, ParsedCommand, Role, TargetParameter};
use crate::model::action::{Invocation, Location};
use crate::model::paths::is_environment_file;
use crate::model::value::{Placeholder, SymbolicString};
use crate::syntax::formats::dotenv;
use crate::util::lists::{programs, urls, variables};

/// The flags of HTTP clients whose values are sent to the server as credentials.
const HTTP_CREDENTIAL_FLAGS: [&str; 5] = ["--header", "--user", "--oauth2-bearer", "--password", "--auth"];
/// The flags with which an HTTP client prints or saves its request.
const HTTP_TRACE_FLAGS: [&str; 4] = ["--verbose", "--trace", "--print", "--stderr"];

impl Interpreter<'_> {
    /// Marks as exposed the streams of the arguments that `command` may show.
    pub(super) fn mark_exposed_arguments(
        &mut self,
        command: &Invocation,
        parsed: Option<&ParsedCommand>,
        location: &Location,
    ) {
        let (program, arguments) = (get_program(command), command.argv.get(1..).unwrap_or_default());
        let credentials = parsed.map(|parsed| self.list_credentials(parsed)).unwrap_or_default();
        let shown = remove_values(arguments, &credentials);
        let is_emptiness_test = matches!(program, "[" | "test")
            && arguments.first().is_some_and(|flag| matches!(&*flag.text, "-n" | "-z"))
            && arguments.len() <= 2 + usize::from(program == "[");
        if is_emptiness_test || matches!(program, ":" | "export") {
            return;
        }
        // The dataflow already follows the output of `echo`.
        for word in shown.iter().filter(|_| program != "echo") {
            self.dataflow.mark_exposed(word);
            // A local program can repeat an argument in an error message.
            if location.target.is_none() && parsed.is_some_and(|parsed| !is_pure_filter(parsed)) {
                self.dataflow.mark_sinks(word.stream, |sinks| sinks.consumed = true);
            }
        }
        if location.target.is_some() {
            let scripts = parsed.into_iter().flat_map(|parsed| parsed.get_values(Role::Script));
            scripts
                .for_each(|script| self.dataflow.mark_sinks(script.stream, |sinks| sinks.forwarded = true));
        }
        // A shell that traces its commands prints every assignment.
        self.dataflow.has_untraced_text |= (program == "set" || programs::SHELLS.matches(program))
            && arguments.iter().any(|word| enables_tracing(&word.text));
    }

    /// Returns the values that `parsed` only uses to connect, or passes to a command that has its own actions.
    fn list_credentials<'p>(&self, parsed: &'p ParsedCommand) -> Vec<&'p SymbolicString> {
        let is_credential = |(role, value): &(Role, &SymbolicString)| match role {
            Role::Command | Role::Env | Role::TargetParameter(TargetParameter::Password) => true,
            Role::TargetParameter(TargetParameter::Config | TargetParameter::Option) => false,
            // A client prints its host, user and database when it cannot connect, but no password of a URL.
            Role::TargetParameter(TargetParameter::Database | TargetParameter::Host)
                if self.is_connection_url(value) =>
            {
                true
            }
            Role::TargetParameter(_) => self.is_public_setting(value),
            _ => false,
        };
        let mut credentials = Vec::from_iter(parsed.roles().filter(is_credential).map(|(_, value)| value));
        if parsed.entry.handler == Some(Handler::Http)
            && !HTTP_TRACE_FLAGS.iter().any(|flag| parsed.has_flag(flag))
        {
            credentials.extend(HTTP_CREDENTIAL_FLAGS.iter().flat_map(|flag| parsed.get_flag_values(flag)));
        }
        credentials
    }

    /// Whether `value` is a URL, or a whole inherited variable that holds one.
    fn is_connection_url(&self, value: &SymbolicString) -> bool {
        let variable_name =
            value.stream.and_then(|stream| self.dataflow.get(stream)?.variable_name.as_deref());
        let scheme = value.text.split_once("://").map(|(scheme, _)| scheme);
        scheme.is_some_and(|scheme| {
            urls::DATABASES.matches(&format!("{scheme}://")) || scheme.starts_with("http")
        }) || (value.text.chars().all(|character| Placeholder::from_sentinel(character).is_some())
            && variable_name.is_some_and(|name| variables::CONNECTION_URLS.matches(name)))
    }

    /// Whether `value` has no part of a secret variable, and takes from env files only whole values that are no secret.
    pub(super) fn is_public_setting(&self, value: &SymbolicString) -> bool {
        let Some(stream) = value.stream else { return true };
        let mut names =
            self.dataflow.iter_upstream(stream).filter_map(|stream| stream.variable_name.as_deref());
        if names.any(|name| variables::SECRET.matches(name)) {
            return false;
        }
        let mut files = self.dataflow.get_source_files(stream);
        files.retain(|file| is_environment_file(file.as_ref()));
        let settings = files
            .iter()
            .flat_map(|file| dotenv::parse(&self.host.read_text(file.as_ref()).unwrap_or_default()));
        let public_values = Vec::from_iter(
            settings.filter(|(name, _)| !variables::SECRET.matches(name)).map(|(_, value)| value),
        );
        let is_public = |text: &str| public_values.iter().any(|value| value == text);
        files.is_empty() || is_public(&value.text) || value.text.split(['@', ':']).all(is_public)
    }
}

fn is_pure_filter(parsed: &ParsedCommand) -> bool {
    parsed.entry.access == Some(Access::Filter)
        && !parsed.roles().any(|(role, _)| matches!(role, Role::File | Role::Path))
}

fn enables_tracing(option: &str) -> bool {
    matches!(option, "xtrace" | "verbose") || (option.starts_with('-') && option.contains(['x', 'v']))
}

/// Returns the parts of the arguments of `command` that may name a file which the analysis does not see it open.
pub(super) fn list_config_candidates(command: &Invocation, parsed: &ParsedCommand) -> Vec<SymbolicString> {
    let is_analyzed = |role: Role| match role {
        Role::Path => parsed.entry.client.is_none(),
        Role::TargetParameter(_) | Role::Directory | Role::Env | Role::Key => false,
        _ => true,
    };
    if parsed.entry.access == Some(Access::Filter) {
        return Vec::new();
    }
    let analyzed =
        Vec::from_iter(parsed.roles().filter(|(role, _)| is_analyzed(*role)).map(|(_, value)| value));
    let words = remove_values(command.argv.get(1..).unwrap_or_default(), &analyzed);
    let parts = words.iter().flat_map(|word| word.text.split(['=', '@', ',', ':', ' ', '\t', '"', '\'']));
    // A short flag can have the path attached, after any number of other flags.
    let with_attached_values = parts.flat_map(|part| {
        let is_short_flag = part.starts_with('-') && !part.starts_with("--");
        let flag_count = part.bytes().skip(1).take_while(u8::is_ascii_alphanumeric).count().min(8);
        let starts = if is_short_flag { 2..flag_count + 2 } else { 0..1 };
        starts.filter_map(|start| part.get(start..))
    });
    with_attached_values.filter(|part| !part.is_empty()).map(SymbolicString::from).collect()
}

/// Returns `words` without one word for each of `values`: the value itself, or a flag that it is attached to.
fn remove_values<'w>(words: &'w [SymbolicString], values: &[&SymbolicString]) -> Vec<&'w SymbolicString> {
    let mut remaining = Vec::from_iter(words);
    for value in values.iter().rev() {
        let is_attached =
            |word: &SymbolicString| word.text.starts_with('-') && word.text.ends_with(&value.text);
        let find_word = |is_match: &dyn Fn(&SymbolicString) -> bool| {
            remaining.iter().rposition(|word| word.stream == value.stream && is_match(word))
        };
        if let Some(index) = find_word(&|word| word.text == value.text).or_else(|| find_word(&is_attached)) {
            remaining.remove(index);
        }
    }
    remaining
}
