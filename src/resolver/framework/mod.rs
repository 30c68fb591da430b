//! Resolves the database of a framework's command from its stage, variables and `.env` files.

mod env_files;
mod erb;
mod rails;
mod settings;

use env_files::{EnvFiles, ParameterValue};
use settings::DatabaseSettings;

use super::address::{Address, is_url};
use super::context::ResolveContext;
use super::database::{self, postgres, sqlite};
use super::endpoint::Endpoint;
use super::{TargetClass, TargetKind};
use crate::catalog::TargetParameter;

#[inline(never)]
pub fn resolve_endpoints(context: &ResolveContext) -> Vec<Endpoint> {
    let stage = context.get_last_parameter(TargetParameter::Name).map(str::to_owned);
    let stage =
        stage.or_else(|| Some(EnvFiles::read(context, None).find_parameter(TargetParameter::Name)?.text));
    let mut endpoints = resolve_stage(context, stage.as_deref(), &EnvFiles::read(context, stage.as_deref()));
    if stage.is_none() && context.request.env_files.iter().any(|file| file.contains("{}")) {
        endpoints.extend(resolve_stage(context, None, &EnvFiles::read(context, Some("development"))));
    }
    endpoints
}

fn resolve_stage(context: &ResolveContext, stage: Option<&str>, files: &EnvFiles) -> Vec<Endpoint> {
    let [name, host, port] = [TargetParameter::Database, TargetParameter::Host, TargetParameter::Port]
        .map(|parameter| files.find_parameter(parameter));
    let name_or_host = name.as_ref().or(host.as_ref());
    let file = name_or_host.and_then(|parameter| parameter.file.as_deref());
    let text =
        |parameter: &Option<ParameterValue>| parameter.as_ref().map(|parameter| parameter.text.clone());
    let mut endpoints = match name_or_host {
        Some(_) => resolve_databases(
            context,
            &DatabaseSettings { name: text(&name), host: text(&host), port: text(&port) },
        ),
        None => vec![resolve_default_database(context, stage)],
    };
    // The stage `test` has a separate database unless the command names a database. Laravel's `testing` uses
    // the development database unless `.env.testing` overrides it.
    let has_test_database = (stage == Some("test") && (name_or_host.is_none() || file.is_some()))
        || file.is_some_and(|file| file.split('.').any(|part| matches!(part, "test" | "testing")));
    for endpoint in &mut endpoints {
        if has_test_database && endpoint.class == TargetClass::Local {
            endpoint.class = TargetClass::Ephemeral;
        }
        endpoint.class = endpoint.class.min(TargetClass::Remote);
        endpoint.source = file.map(|file| format!("from {file}"));
        endpoint.add_names(stage.into_iter().chain(context.get_config_file_names()));
        endpoint.mark_unverified("the project's code decides what it contacts");
        endpoint.mark_unresolved_on_error(
            files.error.as_ref().filter(|_| !context.has_parameter(TargetParameter::Database)),
        );
    }
    endpoints
}

/// Resolves a database that no variable names, using Rails's config/database.yml if it applies.
#[inline(never)]
fn resolve_default_database(context: &ResolveContext, stage: Option<&str>) -> Endpoint {
    let name = format!("the {} database", stage.unwrap_or("project's"));
    let mut endpoint = Endpoint::new(TargetKind::Database, name, TargetClass::Local);
    if context.request.variable_parameters.iter().any(|(name, _)| *name == "RAILS_ENV") {
        for settings in rails::read_databases(context, stage.unwrap_or("development")) {
            resolve_databases(context, &settings)
                .into_iter()
                .for_each(|database| endpoint.inherit_labels(database));
        }
    }
    endpoint
}

fn resolve_databases(context: &ResolveContext, settings: &DatabaseSettings) -> Vec<Endpoint> {
    let [name, host] = [&settings.name, &settings.host].map(|text| text.as_deref().unwrap_or_default());
    if let Some(path) =
        ["sqlite3:", "sqlite:", "jdbc:sqlite:", "file:"].iter().find_map(|scheme| name.strip_prefix(scheme))
    {
        return vec![sqlite::resolve_file(context, path.strip_prefix("//").unwrap_or(path))];
    }
    match [name, host].into_iter().find(|text| is_url(text)) {
        Some(url) => database::resolve_url(url),
        None if name == ":memory:" || name.contains(".sqlite") => vec![sqlite::resolve_file(context, name)],
        // Go's drivers take `user:password@tcp(host:port)/name`.
        None if name.contains("@tcp(") => {
            database::resolve_url(&format!("mysql://{}", name.replace("@tcp(", "@").replace(")/", "/")))
        }
        None if name.contains('=') => postgres::resolve_connection_string(context, name),
        None => vec![database::build_endpoint(Address::new(host, settings.port.as_deref()), name, "")],
    }
}
