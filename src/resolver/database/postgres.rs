//! libpq's connection parameters: a URL or connection string, then flags, the service file and variables.

use std::collections::BTreeMap;

use super::{POSTGRES_PORT, could_be_url};
use crate::catalog::TargetParameter;
use crate::model::sql::Dialect;
use crate::model::target::Connection;
use crate::model::value::{could_hold_syntax, has_placeholder};
use crate::resolver::address::{Address, Url, decode_percent, is_url, split_port};
use crate::resolver::context::ResolveContext;
use crate::resolver::database;
use crate::resolver::endpoint::{Endpoint, Identifier, LabelRelation};
use crate::syntax::formats::ini;

type ConnectionParameters = BTreeMap<String, String>;

const FLAGS: [(&str, TargetParameter); 4] = [
    ("host", TargetParameter::Host),
    ("port", TargetParameter::Port),
    ("user", TargetParameter::User),
    ("password", TargetParameter::Password),
];
const TARGET_VARIABLES: [(&str, &str); 4] =
    [("host", "PGHOST"), ("hostaddr", "PGHOSTADDR"), ("port", "PGPORT"), ("dbname", "PGDATABASE")];
const OTHER_VARIABLES: [(&str, &str); 4] =
    [("user", "PGUSER"), ("password", "PGPASSWORD"), ("sslmode", "PGSSLMODE"), ("options", "PGOPTIONS")];
/// The keys that table statistics connect with, besides the password.
const CONNECTION_KEYS: [&str; 9] =
    ["host", "hostaddr", "port", "dbname", "user", "sslmode", "sslrootcert", "sslcert", "sslkey"];

/// Resolves every `Database` parameter, since a later value may be a `\connect` or the operand that names the
/// user.
#[inline(never)]
pub fn resolve_endpoints(context: &ResolveContext) -> Vec<Endpoint> {
    let get_flag = |&(key, parameter): &(&str, TargetParameter)| {
        Some((key.to_owned(), context.get_last_parameter(parameter)?.to_owned()))
    };
    let mut explicit: ConnectionParameters = FLAGS.iter().filter_map(get_flag).collect();
    let mut endpoints = Vec::new();
    for text in context.get_parameters(TargetParameter::Database) {
        let is_certain = add_database(text, &mut explicit);
        let is_unknown = could_be_url(text) && !explicit.contains_key("host");
        for mut endpoint in resolve_servers(context, explicit.clone()) {
            endpoint.mark_unverified_if(!is_certain, "its connection string is not wholly known");
            if is_unknown {
                endpoint = database::build_unresolved_endpoint(endpoint);
            }
            endpoints.push(endpoint);
        }
    }
    // A `\connect` to another host overrides a URL, which a flag does not.
    let after_database = context
        .request
        .parameters
        .iter()
        .skip_while(|(parameter, _)| *parameter != TargetParameter::Database);
    let later_flags = FLAGS
        .iter()
        .filter(|(_, kind)| after_database.clone().any(|(parameter, _)| parameter == kind))
        .filter_map(get_flag);
    let previous = explicit.clone();
    explicit.extend(later_flags);
    if endpoints.is_empty() || explicit != previous {
        endpoints.extend(resolve_servers(context, explicit));
    }
    endpoints
}

/// Also accepts .NET's `Host=db;Database=app`, so that its password is never parsed as a database name.
#[inline(never)]
pub fn resolve_connection_string(context: &ResolveContext, text: &str) -> Vec<Endpoint> {
    let normalize_key = |key: String| match key.to_ascii_lowercase().as_str() {
        "server" | "source" => "host".to_owned(),
        "database" | "catalog" => "dbname".to_owned(),
        other => other.to_owned(),
    };
    let pairs = parse_connection_string(&text.replace(';', " ")).into_iter();
    resolve_servers(context, pairs.map(|(key, value)| (normalize_key(key), value)).collect())
}

/// Adds the URL, connection string or database name `text`, and returns whether it is unambiguous.
fn add_database(text: &str, parameters: &mut ConnectionParameters) -> bool {
    if is_url(text) {
        let url = Url::parse(text);
        add_url(url, parameters);
        // libpq has no URL fragments, so it parses past a `#` where other URL parsers stop.
        if url.is_ambiguous || text.contains('#') {
            return false;
        }
    } else if text.contains('=') {
        parameters.extend(parse_connection_string(text));
    } else if !text.is_empty() {
        parameters.insert("dbname".to_owned(), text.to_owned());
    }
    !could_hold_syntax(text)
}

fn add_url(url: Url, parameters: &mut ConnectionParameters) {
    let servers = url.hosts.split(',').map(split_port);
    let (hosts, ports): (Vec<_>, Vec<_>) =
        servers.map(|(host, port)| (host, port.unwrap_or_default())).unzip();
    let parts = [
        ("host", &*hosts.join(",")),
        ("port", &ports.join(",")),
        ("dbname", url.path),
        ("user", url.user.unwrap_or_default()),
        ("password", url.password.unwrap_or_default()),
    ];
    let explicit = parts.into_iter().filter(|(_, text)| !text.is_empty());
    parameters
        .extend(explicit.map(|(key, text)| (key.to_owned(), decode_percent(text))).chain(url.parameters()));
}

/// `key=value key = 'quoted \' value'`
fn parse_connection_string(text: &str) -> ConnectionParameters {
    let mut parameters = ConnectionParameters::new();
    let mut rest = text;
    while let Some((key, after)) = rest.split_once('=') {
        let quoted = after.trim_start().strip_prefix('\'');
        let mut characters = quoted.unwrap_or(after.trim_start()).chars();
        let mut value = String::new();
        while let Some(character) = characters.next() {
            match character {
                '\\' => value.extend(characters.next()),
                '\'' if quoted.is_some() => break,
                _ if character.is_ascii_whitespace() && quoted.is_none() => break,
                _ => value.push(character),
            }
        }
        parameters.insert(key.split_whitespace().last().unwrap_or_default().to_owned(), value);
        rest = characters.as_str();
    }
    parameters
}

fn resolve_servers(context: &ResolveContext, mut parameters: ConnectionParameters) -> Vec<Endpoint> {
    let service = parameters.get("service").cloned().or_else(|| context.get_target_variable("PGSERVICE"));
    let service_source =
        service.as_ref().map_or(Ok(None), |service| add_service(context, service, &mut parameters));
    add_variables(&mut parameters, &TARGET_VARIABLES, |name| context.get_target_variable(name));
    add_variables(&mut parameters, &OTHER_VARIABLES, |name| context.get_variable(name));
    let get = |key: &str| parameters.get(key).map_or("", String::as_str);
    let name = if get("dbname").is_empty() { get("user") } else { get("dbname") };
    let [hosts, addresses, ports] =
        ["host", "hostaddr", "port"].map(|key| get(key).split(',').collect::<Vec<_>>());
    let build_server_endpoint = |index: usize| {
        let [host, address] = [&hosts, &addresses].map(|list| list.get(index).copied().unwrap_or_default());
        let port = ports.get(index).or(ports.first()).copied();
        let contacted = Address::new(if address.is_empty() { host } else { address }, port);
        let mut endpoint = database::build_endpoint(contacted, name, POSTGRES_PORT);
        if !address.is_empty() && !host.is_empty() {
            endpoint.add_label(LabelRelation::Alias, Identifier::Host(Address::new(host, port)));
        }
        endpoint.add_names(service.as_deref());
        match &service_source {
            Ok(source) => endpoint.source.clone_from(source),
            Err(error) => endpoint.mark_unresolved_on_error(Some(error)),
        }
        endpoint.connection = build_connection(&parameters);
        endpoint
    };
    (0..hosts.len().max(addresses.len())).map(build_server_endpoint).collect()
}

fn add_variables(
    parameters: &mut ConnectionParameters,
    variables: &[(&str, &str)],
    get_variable: impl Fn(&str) -> Option<String>,
) {
    for &(key, name) in variables {
        if !parameters.contains_key(key) {
            parameters.extend(get_variable(name).map(|value| (key.to_owned(), value)));
        }
    }
}

/// Adds the parameters of `service`, and returns a description of the file that defines it.
#[inline(never)]
fn add_service(
    context: &ResolveContext,
    service: &str,
    parameters: &mut ConnectionParameters,
) -> Result<Option<String>, String> {
    if context.request.has_remote_filesystem {
        return Ok(None);
    }
    let system =
        context.get_target_variable("PGSYSCONFDIR").unwrap_or_else(|| "/etc/postgresql-common".to_owned());
    let files = [
        context.resolve_configured_path("PGSERVICEFILE", ".pg_service.conf"),
        context.resolve_path(&format!("{system}/pg_service.conf")),
    ];
    for path in files.into_iter().flatten() {
        let text = context.read_file(&path)?.unwrap_or_default();
        if ini::parse_lines(&text).any(|(section, _)| section == service) {
            for (_, key, value) in ini::parse_entries(&text).filter(|(section, ..)| *section == service) {
                parameters.entry(key.to_ascii_lowercase()).or_insert_with(|| value.to_owned());
            }
            return Ok(Some(format!("service {service} in {}", context.format_path(&path))));
        }
    }
    Err(format!("no service file has {service}"))
}

fn build_connection(parameters: &ConnectionParameters) -> Option<Connection> {
    // With another search path, the statistics could describe different tables with the same names.
    if parameters
        .iter()
        .any(|(key, value)| has_placeholder(value) || (key == "options" && value.contains("search_path")))
    {
        return None;
    }
    let format_pair = |key: &&str| {
        Some(format!("{key}='{}'", parameters.get(*key)?.replace('\\', "\\\\").replace('\'', "\\'")))
    };
    let pairs: Vec<String> = CONNECTION_KEYS.iter().filter_map(format_pair).collect();
    Some(Connection {
        dialect: Dialect::Postgres,
        arguments: vec![format!("--dbname={}", pairs.join(" "))],
        variables: parameters
            .get("password")
            .map(|password| ("PGPASSWORD".to_owned(), password.clone()))
            .into_iter()
            .collect(),
    })
}
