//! Resolves the account that aws, gcloud or az would use.

use std::path::PathBuf;

use serde::Deserialize;

use super::context::ResolveContext;
use super::endpoint::{Endpoint, Identifier, LabelRelation};
use super::{TargetClass, TargetKind};
use crate::catalog::TargetParameter;
use crate::syntax::formats::ini;

pub fn list_account_names(context: &ResolveContext) -> Vec<String> {
    let subscriptions = read_azure_subscriptions(context).into_iter().map(|subscription| subscription.name);
    list_aws_profiles(context, &read_aws_config(context))
        .into_iter()
        .chain(list_google_projects(context))
        .chain(subscriptions)
        .collect()
}

#[inline(never)]
pub fn resolve_aws(context: &ResolveContext) -> Endpoint {
    let explicit_account =
        context.get_setting(TargetParameter::Account, &["AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_VAULT"]);
    let profile = explicit_account.as_deref().unwrap_or("default");
    // Access keys in the environment take precedence over a profile that no flag names.
    let has_keys = context.get_target_variable("AWS_ACCESS_KEY_ID").is_some();
    let mut endpoint = build_account_endpoint(context, "AWS profile", profile, !has_keys);
    let config = read_aws_config(context);
    let account_ids = AwsAccountIds::parse(&config);
    let own_id = account_ids.find_id(profile);
    if let Some(id) = own_id.filter(|_| !has_keys) {
        endpoint.add_label(LabelRelation::Exact, Identifier::Account(id.to_owned()));
    }
    // A role or a resource can be in another account than the profile.
    let named_ids = context.get_parameters(TargetParameter::Name).filter_map(parse_account_reference);
    for name in own_id.into_iter().chain(named_ids).flat_map(|id| account_ids.list_names(id)) {
        endpoint.add_label(LabelRelation::Alias, Identifier::Account(name));
    }
    endpoint.is_user_configured = list_aws_profiles(context, &config).iter().any(|name| name == profile);
    let files = ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"];
    endpoint.mark_unverified_if(context.overrides_any_variable(&files), "the command chooses AWS's config");
    if let Some(url) = context.get_setting(TargetParameter::Host, &["AWS_ENDPOINT_URL"]) {
        let service = Endpoint::from_url(TargetKind::Service, &url).cap_class_at_remote();
        endpoint.class = service.class;
        endpoint.inherit_labels(service);
        endpoint.mark_unverified("the command chooses the endpoint");
    }
    endpoint
}

/// Each AWS profile that specifies an account, with that account's id.
pub struct AwsAccountIds(Vec<(String, String)>);

impl AwsAccountIds {
    pub fn read(context: &ResolveContext) -> Self {
        Self::parse(&read_aws_config(context))
    }

    fn parse(config: &str) -> Self {
        let entries = ini::parse_python_entries(config);
        let pairs =
            entries.iter().filter_map(|(section, key, value)| parse_aws_account_id((section, key, value)));
        Self(pairs.map(|(profile, id)| (profile.to_owned(), id.to_owned())).collect())
    }

    pub fn find_id(&self, profile: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == profile).map(|(_, id)| id.as_str())
    }

    /// Returns `id` and the profiles of that account.
    pub fn list_names(&self, id: &str) -> Vec<String> {
        let profiles = self.0.iter().filter(|(_, other)| other == id).map(|(profile, _)| profile.clone());
        [id.to_owned()].into_iter().chain(profiles).collect()
    }
}

/// Returns the account id in `text`, if that is an ARN or an id.
pub fn parse_account_reference(text: &str) -> Option<&str> {
    let id = if text.starts_with("arn:") { text.split(':').nth(4)? } else { text };
    (id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_digit())).then_some(id)
}

fn read_aws_config(context: &ResolveContext) -> String {
    context.read_or_empty(context.resolve_configured_path("AWS_CONFIG_FILE", ".aws/config"))
}

fn list_aws_profiles(context: &ResolveContext, config: &str) -> Vec<String> {
    let credentials = context
        .read_or_empty(context.resolve_configured_path("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"));
    let headings =
        ini::parse_lines(config).chain(ini::parse_lines(&credentials)).filter(|(_, line)| line.is_empty());
    let is_profile =
        |section: &&str| !section.starts_with("sso-session ") && !section.starts_with("services ");
    headings
        .map(|(section, _)| section)
        .filter(is_profile)
        .map(|section| parse_profile_name(section).to_owned())
        .collect()
}

fn parse_profile_name(section: &str) -> &str {
    section.strip_prefix("profile ").unwrap_or(section).trim().trim_matches('"')
}

/// Returns the profile name and the account id, if the entry specifies an account.
fn parse_aws_account_id<'a>((section, key, value): (&'a str, &str, &'a str)) -> Option<(&'a str, &'a str)> {
    let id = match key {
        "sso_account_id" | "aws_account_id" | "granted_sso_account_id" => value,
        "role_arn" => value.split(':').nth(4)?,
        _ => return None,
    };
    Some((parse_profile_name(section), id))
}

#[inline(never)]
pub fn resolve_gcloud(context: &ResolveContext) -> Endpoint {
    let configuration = context.get_last_parameter(TargetParameter::Config).map(str::to_owned);
    let configuration = configuration
        .or_else(|| context.get_setting(TargetParameter::Context, &["CLOUDSDK_ACTIVE_CONFIG_NAME"]));
    let configuration = configuration.unwrap_or_else(|| {
        context.read_or_empty(resolve_gcloud_path(context, "active_config")).trim().to_owned()
    });
    let configuration = if configuration.is_empty() { "default" } else { &configuration };
    let explicit_account = context.get_setting(TargetParameter::Account, &["CLOUDSDK_CORE_PROJECT"]);
    let project = explicit_account.clone().or_else(|| {
        read_project(context, resolve_gcloud_path(context, &format!("configurations/config_{configuration}")))
    });
    let mut endpoint = build_account_endpoint(
        context,
        "Google project",
        project.as_deref().unwrap_or("default"),
        project.is_some(),
    );
    if explicit_account.is_none() {
        endpoint.source = Some(format!("gcloud configuration {configuration}"));
        endpoint.add_name(configuration);
    }
    endpoint.is_user_configured =
        project.is_some_and(|project| list_google_projects(context).contains(&project));
    endpoint.mark_unverified_if(
        context.overrides_any_variable(&["CLOUDSDK_CONFIG"]),
        "the command chooses gcloud's config",
    );
    endpoint
}

fn resolve_gcloud_path(context: &ResolveContext, name: &str) -> Option<PathBuf> {
    Some(context.resolve_configured_path("CLOUDSDK_CONFIG", ".config/gcloud")?.join(name))
}

fn read_project(context: &ResolveContext, configuration_file: Option<PathBuf>) -> Option<String> {
    ini::get_python_value(&context.read_or_empty(configuration_file), "core", "project")
}

fn list_google_projects(context: &ResolveContext) -> Vec<String> {
    let files = resolve_gcloud_path(context, "configurations")
        .map(|directory| context.list_or_empty(&directory, |name| name.starts_with("config_")));
    files.into_iter().flatten().filter_map(|file| read_project(context, Some(file))).collect()
}

#[derive(Default, Deserialize)]
struct AzureProfile {
    #[serde(default)]
    subscriptions: Vec<Subscription>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Subscription {
    id: String,
    name: String,
    #[serde(default)]
    is_default: bool,
}

fn read_azure_subscriptions(context: &ResolveContext) -> Vec<Subscription> {
    let file = context
        .resolve_configured_path("AZURE_CONFIG_DIR", ".azure")
        .map(|directory| directory.join("azureProfile.json"));
    context
        .parse_file(file, |text| serde_json::from_str::<AzureProfile>(text).ok())
        .unwrap_or_default()
        .subscriptions
}

#[inline(never)]
pub fn resolve_azure(context: &ResolveContext) -> Endpoint {
    let explicit_account = context.get_last_parameter(TargetParameter::Account);
    let subscription =
        read_azure_subscriptions(context).into_iter().find(|subscription| match explicit_account {
            Some(name) => [&subscription.id, &subscription.name]
                .iter()
                .any(|identifier| identifier.eq_ignore_ascii_case(name)),
            None => subscription.is_default,
        });
    let name = subscription.as_ref().map(|subscription| subscription.name.as_str()).or(explicit_account);
    let mut endpoint =
        build_account_endpoint(context, "Azure subscription", name.unwrap_or("default"), name.is_some());
    if let Some(subscription) = subscription {
        endpoint.is_user_configured = true;
        endpoint.add_label(LabelRelation::Exact, Identifier::Account(subscription.id));
    }
    endpoint.mark_unverified_if(
        context.overrides_any_variable(&["AZURE_CONFIG_DIR"]),
        "the command chooses az's config",
    );
    endpoint
}

fn build_account_endpoint(
    context: &ResolveContext,
    account_kind: &str,
    name: &str,
    is_certain: bool,
) -> Endpoint {
    let mut endpoint =
        Endpoint::new(TargetKind::Account, format!("{account_kind} {name}"), TargetClass::Remote);
    endpoint.add_label(
        if is_certain { LabelRelation::Exact } else { LabelRelation::Alias },
        Identifier::Account(name.to_owned()),
    );
    endpoint.add_names(
        [TargetParameter::Cluster, TargetParameter::Namespace, TargetParameter::Database]
            .into_iter()
            .flat_map(|parameter| context.get_parameters(parameter)),
    );
    endpoint.mark_unverified_if(
        context.overrides_any_variable(&["HOME"]) || context.has_parameter(TargetParameter::Host),
        "the command chooses the config or the endpoint",
    );
    endpoint
}
