//! The cloud account of a context's cluster, from its ARN, its GKE name or its user's exec plugin.

use serde_json::Value as Json;

use super::KubeconfigSet;
use super::config::KubeconfigEntry;
use crate::model::paths::get_file_name;
use crate::resolver::cloud::{AwsAccountIds, parse_account_reference};
use crate::resolver::context::ResolveContext;

/// The plugins that use the AWS profile of the environment unless they are given another.
const AWS_PLUGINS: [&str; 3] = ["aws", "aws-iam-authenticator", "aws-vault"];

/// What a context shows about its cluster.
#[derive(Default)]
pub struct ClusterOrigin {
    /// The cluster's name at its provider.
    pub cluster_name: Option<String>,
    aws_profile: Option<String>,
    aws_account_ids: Vec<String>,
    google_project: Option<String>,
    has_aws_plugin: bool,
}

impl ClusterOrigin {
    pub(super) fn from_context(files: &KubeconfigSet, kube_context: &KubeconfigEntry) -> Self {
        let (mut origin, fields) = (Self::default(), &kube_context.fields);
        for name in
            [Some(&kube_context.name), fields.cluster.as_ref(), fields.user.as_ref()].into_iter().flatten()
        {
            origin.add_generated_name(name);
        }
        let find_plugin =
            |user: &String| files.configs.iter().find_map(|config| config.find_exec_plugin(user));
        if let Some(plugin) = fields.user.as_ref().and_then(find_plugin) {
            origin.add_exec_plugin(&plugin);
        }
        origin
    }

    /// Parses `arn:aws:eks:REGION:ID:cluster/NAME` and `gke_PROJECT_LOCATION_NAME`.
    fn add_generated_name(&mut self, name: &str) {
        if let Some(id) = parse_account_reference(name) {
            self.aws_account_ids.push(id.to_owned());
            self.cluster_name = Some(get_file_name(name).to_owned());
        } else if let ["gke" | "connectgateway", project, _, cluster] =
            Vec::from_iter(name.splitn(4, '_'))[..]
        {
            self.google_project = Some(project.to_owned());
            self.cluster_name = Some(cluster.to_owned());
        }
    }

    fn add_exec_plugin(&mut self, plugin: &Json) {
        let list_items = |key: &str| plugin.get(key).and_then(Json::as_array).into_iter().flatten();
        let arguments = Vec::from_iter(
            list_items("args").filter_map(Json::as_str).flat_map(|argument| argument.splitn(2, '=')),
        );
        let find_value = |flags: &[&str]| {
            arguments
                .array_windows()
                .rfind(|[flag, _]| flags.contains(flag))
                .map(|[_, value]| (*value).to_owned())
        };
        let program = get_file_name(plugin.get("command").and_then(Json::as_str).unwrap_or_default());
        self.has_aws_plugin = AWS_PLUGINS.contains(&program);
        self.cluster_name = find_value(&["--cluster-name", "--kube-cluster"]).or(self.cluster_name.take());
        self.aws_account_ids.extend(
            arguments.iter().filter_map(|argument| parse_account_reference(argument)).map(str::to_owned),
        );
        let profile_variable =
            list_items("env").find(|variable| variable.get("name").is_some_and(|name| name == "AWS_PROFILE"));
        let profile_flag = if program == "aws-vault" { "exec" } else { "--profile" };
        self.aws_profile = find_value(&[profile_flag])
            .or_else(|| Some(profile_variable?.get("value")?.as_str()?.to_owned()));
        self.google_project = self.google_project.take().or_else(|| find_value(&["--project"]));
    }

    /// Whether the context names a profile or project, and that is not `account`.
    pub fn is_in_other_account(&self, account: &str) -> bool {
        self.aws_profile.as_ref().or(self.google_project.as_ref()).is_some_and(|own| own != account)
    }

    /// Returns every name under which a config may list the cluster's account.
    pub fn list_account_names(self, context: &ResolveContext) -> Vec<String> {
        let get_ambient_profile =
            || context.get_variable("AWS_PROFILE").unwrap_or_else(|| "default".to_owned());
        // The account id in an ARN is exact, whereas the environment's profile may only be allowed to assume a role there.
        let uses_ambient_profile = self.has_aws_plugin
            && (self.aws_account_ids.is_empty() || context.overrides_any_variable(&["AWS_PROFILE"]));
        let profile = self.aws_profile.or_else(|| uses_ambient_profile.then(get_ambient_profile));
        let mut names = Vec::from_iter(self.google_project);
        if profile.is_some() || !self.aws_account_ids.is_empty() {
            let account_ids = AwsAccountIds::read(context);
            let profile_id = profile.as_ref().and_then(|profile| account_ids.find_id(profile));
            let ids = self.aws_account_ids.iter().map(String::as_str).chain(profile_id);
            names.extend(ids.flat_map(|id| account_ids.list_names(id)));
            names.extend(profile);
        }
        names
    }
}
