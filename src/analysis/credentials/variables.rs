//! The commands that list variables, and the text that they print.

use std::collections::{BTreeMap, BTreeSet};

use super::SourceContent;
use super::detect::find_live_credentials;
use crate::analysis::Interpreter;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::analysis::scope::Scope;
use crate::host::Host;
use crate::model::library::split_identifiers;
use crate::model::paths::get_file_name;
use crate::model::provenance::Provenance;
use crate::model::value::{StreamId, SymbolicString};
use crate::syntax::bash::{Operation, Parameter};
use crate::util::redact::redact_secrets;
use crate::util::text::is_variable_name;

/// Which variables a command prints, and in what format.
#[derive(Default)]
pub struct VariableListing {
    /// If this is empty, all are printed.
    names: Vec<String>,
    removed_names: Vec<String>,
    includes_unexported: bool,
    /// Precedes each name.
    prefix: &'static str,
    omits_names: bool,
}

impl VariableListing {
    /// Returns the listing of `program`, or `None` if it prints no variable.
    fn from_command(program: &str, arguments: &[SymbolicString]) -> Option<Self> {
        let words = || arguments.iter().map(|word| word.text.as_str());
        let names = || words().filter(|word| !word.starts_with('-')).map(String::from).collect();
        let has_flag = |letters: &[char]| words().any(|word| word.starts_with('-') && word.contains(letters));
        Some(match program {
            "printenv" => Self { names: names(), omits_names: true, ..Self::default() },
            "env" if words().any(|word| matches!(word, "-" | "-i" | "--ignore-environment")) => return None,
            // The only operands that are names are the values of `-u`.
            "env" => Self { removed_names: names(), ..Self::default() },
            "set" => Self { includes_unexported: true, ..Self::default() },
            "export" | "declare" | "typeset" if !has_flag(&['f', 'F', 'a', 'A', 'i', 'r']) => Self {
                names: names(),
                includes_unexported: program != "export" && !has_flag(&['x']),
                prefix: "declare -x ",
                ..Self::default()
            },
            "jq" | "gojq" | "yq" | "awk" | "gawk" | "mawk" | "nawk" => {
                Self { names: words().flat_map(list_selected_names).collect(), ..Self::default() }
            }
            _ => return None,
        })
    }

    pub fn format(&self, variables: &BTreeMap<String, Variable>) -> String {
        let is_listed = |(name, variable): &(&String, &Variable)| {
            (variable.is_exported || self.includes_unexported)
                && (self.names.is_empty() || self.names.contains(name))
                && !self.removed_names.contains(name)
        };
        let format_line = |(name, Variable { value, .. }): (&String, &Variable)| match self.omits_names
            && !self.names.is_empty()
        {
            true => format!("{value}\n"),
            false => format!("{}{name}={value}\n", self.prefix),
        };
        variables.iter().filter(is_listed).map(format_line).collect()
    }
}

/// Returns the variables that a jq, yq or awk `program` selects, as in `env.NAME` or `ENVIRON["NAME"]`.
fn list_selected_names(program: &str) -> Vec<String> {
    let selectors = ["env.", "env(", "env[\"", "ENV.", "ENV[\"", "ENVIRON[\""];
    let selections = selectors.into_iter().flat_map(|selector| program.split(selector).skip(1));
    selections.filter_map(|rest| split_identifiers(rest).next()).map(String::from).collect()
}

pub struct Variable {
    value: String,
    is_exported: bool,
}

/// Returns a `NAME=value` line for each variable of `host`.
pub fn format_inherited_variables(host: &dyn Host) -> String {
    let format_line = |name: String| Some(format!("{name}={}\n", host.get_variable(&name)?));
    host.list_variable_names().into_iter().filter_map(format_line).collect()
}

impl<'a> Interpreter<'a> {
    /// Records the variables that the command of `frame`, which may print a secret, lists.
    #[inline(never)]
    pub(in crate::analysis) fn trace_variable_listing(&mut self, frame: &Frame) {
        let Some((program, arguments)) = frame.command.argv.split_first() else { return };
        let listing = VariableListing::from_command(get_file_name(&program.text), arguments);
        if let Some(listing) = listing.filter(|_| !frame.location.has_remote_filesystem) {
            self.add_source(frame, frame.stdout, SourceContent::Variables(self.shell.scope.clone(), listing));
        }
    }

    /// Records that `stream` receives the whole environment.
    pub(in crate::analysis) fn trace_environment(&mut self, frame: &Frame, stream: StreamId) {
        let content = SourceContent::Variables(self.shell.scope.clone(), VariableListing::default());
        self.add_source(frame, stream, content);
    }

    /// Returns a stream of the value of `${!reference}`, which the expansion itself leaves unknown.
    #[inline(never)]
    pub(in crate::analysis) fn trace_indirect_variable(
        &mut self,
        frame: &Frame,
        parameter: &Parameter,
    ) -> Option<StreamId> {
        let name = self.shell.scope.get(parameter.name.as_str()).text;
        let keeps_value = matches!(parameter.operation, None | Some(Operation::Fallback { .. }));
        (keeps_value && is_variable_name(&name) && !frame.location.has_remote_filesystem).then(|| {
            self.dataflow.has_untraced_text = true;
            let stream = self.dataflow.open_with(Chunk::Unknown);
            self.trace_known_text(frame, stream, self.shell.scope.get(name.as_str()).text);
            stream
        })
    }

    /// Returns the variables of `scope`. One with several possible values has them all, on separate lines.
    pub(super) fn collect_variables(&self, scope: &Scope) -> BTreeMap<String, Variable> {
        let assigned_keys = scope.find_differing_keys(&Scope::new_remote());
        let assigned_names =
            assigned_keys.iter().filter_map(|key| key.as_key_ref().as_name()).map(String::from);
        let names = BTreeSet::from_iter(assigned_names.chain(scope.list_inherited_names()));
        let collect_variable = |name: String| {
            let alternatives = scope.get_alternatives(name.as_str());
            let values = Vec::from_iter(alternatives.iter().flat_map(|elements| elements.iter().cloned()));
            let value = SymbolicString::join(&values, &format!("\n{name}=")).text;
            let is_exported = scope.is_exported(name.as_str());
            (name, Variable { value, is_exported })
        };
        names.into_iter().map(collect_variable).collect()
    }

    /// Returns the exported variables that hold a live credential.
    pub(in crate::analysis) fn list_credential_variables(&self) -> Vec<String> {
        let text = VariableListing::default().format(&self.collect_variables(&self.shell.scope));
        let credentials = find_live_credentials(&text, Some(&self.resolver));
        credentials.into_iter().filter_map(|credential| credential.key).collect()
    }
}

/// Returns a `NAME=value` line for each of `variables`, exported or not.
pub fn format_all_variables(variables: &BTreeMap<String, Variable>) -> String {
    VariableListing { includes_unexported: true, ..VariableListing::default() }.format(variables)
}

/// Makes reasons show `value` as `$name`, if the call typed it and its assignment would be masked. A URL stays, since
/// it names a target and its password is masked wherever it appears.
#[inline(never)]
pub fn conceal_typed_secret(name: &str, value: &mut SymbolicString) {
    if let Some(text) = value.as_literal().filter(|text| value.provenance.is_typed() && !text.contains("://"))
    {
        let assignment = format!("{name}={text}");
        if redact_secrets(&assignment) != assignment {
            value.provenance = Provenance::EXTERNAL;
        }
    }
}
