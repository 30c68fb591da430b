//! Resolves the infrastructure that Terraform or Pulumi would change. The code in the working directory
//! determines the real endpoints, so the target is guarded by its names and is never verified.

use std::path::Path;

use super::context::ResolveContext;
use super::endpoint::{Endpoint, Identifier, LabelRelation};
use super::{TargetClass, TargetKind};
use crate::catalog::TargetParameter;
use crate::host::paths::find_repository_root;
use crate::syntax::formats::yaml;
use crate::util::lists::targets;

#[derive(Default, serde::Deserialize)]
struct PulumiProject {
    name: Option<String>,
}

#[inline(never)]
pub fn resolve_terraform(context: &ResolveContext) -> Endpoint {
    let data_directory =
        context.get_target_variable("TF_DATA_DIR").unwrap_or_else(|| ".terraform".to_owned());
    let selected = || {
        context
            .read_or_empty(context.resolve_path(&format!("{data_directory}/environment")))
            .trim()
            .to_owned()
    };
    let workspace = context
        .get_target_variable("TF_WORKSPACE")
        .or_else(|| context.get_setting(TargetParameter::Context, &[]))
        .unwrap_or_else(selected);
    let mut endpoint = build_stack_endpoint(context, "workspace", &workspace);
    targets::TERRAFORM_NAMES
        .iter()
        .filter_map(|name| context.get_target_variable(name))
        .for_each(|value| endpoint.add_name(value));
    endpoint
}

#[inline(never)]
pub fn resolve_pulumi(context: &ResolveContext) -> Endpoint {
    let explicit_stack = context
        .get_last_parameter(TargetParameter::Name)
        .map(str::to_owned)
        .or_else(|| context.get_setting(TargetParameter::Context, &["PULUMI_STACK"]));
    let stacks = explicit_stack.map_or_else(|| read_selected_stacks(context), |stack| vec![stack]);
    let mut endpoint = build_stack_endpoint(context, "stack", stacks.first().map_or("", String::as_str));
    endpoint.add_names(stacks.iter().map(String::as_str));
    endpoint
}

/// Returns the stacks that `pulumi stack select` stored for every checkout of this project.
fn read_selected_stacks(context: &ResolveContext) -> Vec<String> {
    let name = find_project_name(context);
    let Some((name, home)) = name.zip(context.resolve_configured_path("PULUMI_HOME", ".pulumi")) else {
        return Vec::new();
    };
    let is_project_workspace = |file: &str| {
        let stem = file.strip_suffix("-workspace.json").and_then(|stem| stem.rsplit_once('-'));
        stem.is_some_and(|(project, _hash)| project == name)
    };
    let read_stack = |file| context.read_json(Some(file)).get("stack")?.as_str().map(str::to_owned);
    context
        .list_or_empty(&home.join("workspaces"), is_project_workspace)
        .into_iter()
        .filter_map(read_stack)
        .collect()
}

/// Pulumi uses the nearest project file at or above the working directory.
fn find_project_name(context: &ResolveContext) -> Option<String> {
    let cwd = context.request.cwd.filter(|_| !context.request.has_remote_filesystem)?;
    let mut files = cwd
        .ancestors()
        .flat_map(|directory| ["Pulumi.json", "Pulumi.yaml", "Pulumi.yml"].map(|name| directory.join(name)));
    context
        .parse_file(
            files.find(|file| context.host.get_file_kind(file).is_some()),
            yaml::parse_document::<PulumiProject>,
        )?
        .name
}

fn build_stack_endpoint(context: &ResolveContext, selection_kind: &str, selected: &str) -> Endpoint {
    let directory = context.request.cwd.map(|cwd| get_relative_directory(context, cwd)).unwrap_or_default();
    let selection = (!selected.is_empty()).then(|| format!("{selection_kind} {selected}"));
    let names = context
        .get_parameters(TargetParameter::Name)
        .filter(|name| *name != selected && !name.contains('='))
        .map(str::to_owned);
    let parts: Vec<String> = [directory.clone()]
        .into_iter()
        .chain(selection)
        .chain(names)
        .filter(|part| !part.is_empty())
        .collect();
    let name = if parts.is_empty() { "this directory's infrastructure".to_owned() } else { parts.join(", ") };
    let mut endpoint = Endpoint::new(TargetKind::Account, name, TargetClass::Remote);
    endpoint
        .add_names([selected, &directory].into_iter().chain(context.get_parameters(TargetParameter::Config)));
    let accounts = targets::ACCOUNT_VARIABLES.iter().filter_map(|name| context.get_target_variable(name));
    for account in accounts.chain(context.get_parameters(TargetParameter::Account).map(str::to_owned)) {
        endpoint.add_label(LabelRelation::Alias, Identifier::Account(account));
    }
    endpoint.mark_unverified("the directory's code decides what it contacts");
    endpoint
}

/// Returns `cwd` relative to its repository, whose parent directories do not describe the target. Outside a
/// repository, returns the last two components.
fn get_relative_directory(context: &ResolveContext, cwd: &Path) -> String {
    let repository =
        (!context.request.has_remote_filesystem).then(|| find_repository_root(cwd, context.host)).flatten();
    let root = repository.or_else(|| cwd.ancestors().nth(2));
    root.and_then(|root| cwd.strip_prefix(root).ok()).unwrap_or(cwd).to_string_lossy().into_owned()
}
