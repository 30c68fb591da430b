//! Resolves the engine that docker or podman would use.

use serde_json::Value as Json;

use super::address::{Address, Url};
use super::context::ResolveContext;
use super::endpoint::{Endpoint, Identifier, LabelRelation};
use super::{TargetClass, TargetKind, ssh};
use crate::catalog::TargetParameter;
use crate::config::trust::compute_sha256_hex;
use crate::model::value::has_placeholder;

/// Docker versions differ on whether `DOCKER_HOST` or `DOCKER_CONTEXT` takes precedence, so both are
/// resolved.
#[inline(never)]
pub fn resolve_endpoints(context: &ResolveContext) -> Vec<Endpoint> {
    let mut host = context.get_last_parameter(TargetParameter::Host).map(str::to_owned);
    let mut context_name = context.get_last_parameter(TargetParameter::Context).map(str::to_owned);
    if host.is_none() && context_name.is_none() {
        host = context.get_setting(TargetParameter::Host, &["DOCKER_HOST", "CONTAINER_HOST"]);
        context_name = context.get_target_variable("DOCKER_CONTEXT");
    }
    let directory = context.get_last_parameter(TargetParameter::Config).map_or_else(
        || context.resolve_configured_path("DOCKER_CONFIG", ".docker"),
        |text| context.resolve_path(text),
    );
    let read_config_file =
        |file: &str| context.read_json(directory.as_ref().map(|directory| directory.join(file)));
    if host.is_none() && context_name.is_none() {
        context_name = get_json_string(&read_config_file("config.json"), "/currentContext");
    }
    let mut endpoints = host.map(|host| resolve_engine(context, &host)).unwrap_or_default();
    if let Some(name) = context_name.filter(|name| name != "default") {
        let stored_host = get_json_string(
            &read_config_file(&format!("contexts/meta/{}/meta.json", compute_sha256_hex(&name))),
            "/Endpoints/docker/Host",
        );
        endpoints.extend(resolve_docker_context(
            context,
            &name,
            stored_host.or_else(|| read_podman_connection(context, &name)),
        ));
    }
    let is_config_overridden = context.overrides_any_variable(&["HOME", "DOCKER_CONFIG"])
        || context.get_last_parameter(TargetParameter::Config).is_some_and(|directory| {
            context.get_target_variable("DOCKER_CONFIG").as_deref() != Some(directory)
        });
    for endpoint in &mut endpoints {
        endpoint.mark_unverified_if(is_config_overridden, "the command chooses Docker's config");
    }
    endpoints
}

fn resolve_docker_context(context: &ResolveContext, name: &str, host: Option<String>) -> Vec<Endpoint> {
    let fallback_class = if has_placeholder(name) { TargetClass::Unresolved } else { TargetClass::Remote };
    let mut endpoints = host.as_ref().map_or_else(
        || vec![Endpoint::new(TargetKind::Host, name, fallback_class)],
        |host| resolve_engine(context, host),
    );
    for endpoint in &mut endpoints {
        endpoint.is_user_configured |= host.is_some();
        endpoint.source = Some(format!("Docker context {name}"));
        endpoint.add_name(name);
        endpoint.add_label(LabelRelation::Alias, Identifier::Host(Address::new(name, None)));
    }
    endpoints
}

fn resolve_engine(context: &ResolveContext, host: &str) -> Vec<Endpoint> {
    match Url::parse_scheme(host) {
        Some("ssh") => ssh::resolve_destination(context, host),
        Some("unix" | "npipe" | "fd") => {
            let mut endpoint = Endpoint::new(TargetKind::Host, "this machine", TargetClass::Local);
            endpoint.add_name(host.rsplit('/').next().unwrap_or(host));
            vec![endpoint]
        }
        _ => vec![Endpoint::from_url(TargetKind::Host, host)],
    }
}

fn read_podman_connection(context: &ResolveContext, name: &str) -> Option<String> {
    let file = context
        .resolve_configured_path("XDG_CONFIG_HOME", ".config")?
        .join("containers/podman-connections.json");
    get_json_string(&context.read_json(Some(file)), &format!("/Connection/Connections/{name}/URI"))
}

fn get_json_string(json: &Json, pointer: &str) -> Option<String> {
    json.pointer(pointer)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}
