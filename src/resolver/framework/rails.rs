//! Reads the databases of a stage from Rails's config/database.yml.

use serde_json::Value as Json;
use serde_saphyr::DuplicateKeyPolicy::{FirstWins, LastWins};

use super::erb;
use super::settings::DatabaseSettings;
use crate::resolver::context::ResolveContext;
use crate::syntax::formats::yaml;

/// A value that requires evaluating Ruby is `None`.
pub(super) fn read_databases(context: &ResolveContext, stage: &str) -> Vec<DatabaseSettings> {
    let parse_template = |template: &str| {
        let text = erb::render_template(context, template);
        // The branches of an ERB conditional repeat a key, and either may apply.
        let policies = [LastWins].into_iter().chain(template.contains("<%").then_some(FirstWins));
        policies.map(|policy| yaml::parse_with_policy(&text, policy)).collect::<Option<Vec<Json>>>()
    };
    let variants = context.parse_file(context.resolve_path("config/database.yml"), parse_template);
    variants.iter().flatten().flat_map(|stages| collect_settings(stages, stage)).collect()
}

fn collect_settings(stages: &Json, stage: &str) -> Vec<DatabaseSettings> {
    let Some(stage_config) = stages.get(stage) else { return Vec::new() };
    let named_databases = stage_config.as_object().into_iter().flat_map(|databases| databases.values());
    let settings = |database: &Json| {
        let text = |key| match database.get(key)? {
            Json::Number(number) => Some(number.to_string()),
            other => {
                other.as_str().map(|text| text.replace(erb::PLACEHOLDER, "")).filter(|text| !text.is_empty())
            }
        };
        DatabaseSettings {
            name: text("url").or_else(|| text("database")),
            host: text("host"),
            port: text("port"),
        }
    };
    named_databases.chain([stage_config]).filter(|database| database.is_object()).map(settings).collect()
}
