//! Resolves the hosts that ssh connects to.

pub(super) mod aliases;
pub(super) mod config;
mod options;
mod parser;

use config::{HostSettings, SshConfig};
use options::SshOptions;

use super::address::{Address, Url, canonicalize_host, decode_percent, is_plain_name, is_url, split_port};
use super::context::ResolveContext;
use super::endpoint::{Endpoint, Identifier, LabelRelation};
use super::environment_match::stays_in_domain;
use super::{TargetClass, TargetKind, classify, has_production_word};
use crate::catalog::TargetParameter;
use crate::model::value::has_placeholder;

#[inline(never)]
pub fn resolve_endpoints(context: &ResolveContext) -> Vec<Endpoint> {
    let options = SshOptions::from_context(context);
    let destinations = context
        .get_parameters(TargetParameter::Host)
        .flat_map(|text| resolve_destination_with_options(context, text, &options));
    let mut endpoints: Vec<Endpoint> = destinations.collect();
    let tunnel_destinations = options.list_tunnel_destinations().filter(|address| !address.is_local());
    endpoints.extend(
        tunnel_destinations
            .map(|address| Endpoint::from_address(TargetKind::Host, address).cap_class_at_remote()),
    );
    let jumps: Vec<Endpoint> =
        options.list_jump_hosts().flat_map(|jump| resolve_destination(context, jump)).collect();
    let are_jump_hosts_known = jumps.iter().all(|jump| classify::is_known_jump_host(context, jump));
    for endpoint in &mut endpoints {
        endpoint.mark_unverified_if(
            !options.are_harmless(),
            "an option could run a command or change the endpoint",
        );
        endpoint.mark_unverified_if(options.config.is_some(), "the command chooses ssh's config file");
        endpoint.mark_unverified_if(!are_jump_hosts_known, "no config of yours names its jump host");
        // Behind a jump host, localhost is the jump host.
        if let Some(jump) = jumps.last().filter(|_| endpoint.class == TargetClass::Local) {
            endpoint.class = jump.class;
            endpoint.inherit_labels(jump.clone());
        }
        if options.has_opaque_proxy() {
            endpoint.class = TargetClass::Unresolved;
        }
    }
    endpoints
}

/// Resolves `[user@]host[:port]` or an ssh URL. A `Match` with an unknown result yields several endpoints.
pub fn resolve_destination(context: &ResolveContext, text: &str) -> Vec<Endpoint> {
    resolve_destination_with_options(context, text, &SshOptions::default())
}

fn resolve_destination_with_options(
    context: &ResolveContext,
    text: &str,
    options: &SshOptions,
) -> Vec<Endpoint> {
    let (user, alias, port) = split_destination(text);
    let mut settings = HostSettings {
        host_name: options.get_value("hostname").map(|name| config::expand_host_tokens(name, &alias)),
        port: options.get_value("port").or(port).map(str::to_owned),
        user: options.get_value("user").or(user).map(str::to_owned),
        ..HostSettings::default()
    };
    let is_redirected =
        settings.host_name.is_some() || options.config.is_some() || options.has_opaque_proxy();
    let has_special_characters = !is_plain_name(&alias)
        || settings.user.as_ref().is_some_and(|user| !is_plain_name(&user.replace('@', "")));
    let error = apply_configs(context, &alias, options, &mut settings);
    let is_named = settings
        .patterns
        .iter()
        .any(|pattern| *pattern == alias || (pattern != "*" && stays_in_domain(pattern, &alias)));
    let build_endpoint = |host_name: Option<&String>| {
        let address = Address::new(host_name.unwrap_or(&alias), settings.port.as_deref());
        let mut endpoint = Endpoint::from_address(TargetKind::Host, address.clone());
        endpoint.name = address.host.clone();
        if host_name.is_some() && address.host != canonicalize_host(&alias) {
            endpoint.name = format!("{alias} ({})", address.host);
            endpoint.source = Some(format!("{alias} is {} to ssh", address.host));
            let relation = if is_redirected { LabelRelation::Alias } else { LabelRelation::Exact };
            endpoint.add_label(relation, Identifier::Host(Address::new(&alias, None)));
        }
        // `Address` lowercases the host, which removes the word boundary in `shopProd`.
        if alias.contains(char::is_uppercase) && has_production_word(&alias) {
            endpoint.add_name(&alias);
        }
        endpoint.is_user_configured = is_named;
        endpoint.mark_unverified_if(has_special_characters, "its name or user is not plain text");
        if has_placeholder(&alias) || alias.is_empty() {
            endpoint.class = TargetClass::Unresolved;
        }
        endpoint.mark_unresolved_on_error(error.as_ref());
        endpoint
    };
    let possible = settings.possible_host_names.iter().rev().map(Some);
    [settings.host_name.as_ref()].into_iter().chain(possible).map(build_endpoint).collect()
}

fn split_destination(text: &str) -> (Option<&str>, String, Option<&str>) {
    if is_url(text) {
        let url = Url::parse(text);
        let (host, port) = split_port(url.hosts);
        return (url.user, decode_percent(host), port);
    }
    let (user, rest) = text.rsplit_once('@').map_or((None, text), |(user, rest)| (Some(user), rest));
    let (host, port) = split_port(rest);
    (user, host.to_owned(), port.filter(|port| port.parse::<u16>().is_ok()))
}

/// Applies the config files to `settings`, and returns the error of a file that was needed.
fn apply_configs(
    context: &ResolveContext,
    alias: &str,
    options: &SshOptions,
    settings: &mut HostSettings,
) -> Option<String> {
    if context.request.has_remote_filesystem {
        return None;
    }
    let primary_config = options.config.as_ref().unwrap_or_else(|| SshConfig::load_user_config(context));
    primary_config.apply(alias, settings);
    if primary_config.error.is_some() || options.config.is_some() || settings.host_name.is_some() {
        return primary_config.error.clone();
    }
    let system = SshConfig::load_system_config(context);
    system.apply(alias, settings);
    system.error.clone()
}
