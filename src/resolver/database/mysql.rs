//! The MySQL and MariaDB clients' settings: flags, then option files, then variables.

use std::path::{Path, PathBuf};

use super::MYSQL_PORT;
use crate::catalog::TargetParameter;
use crate::model::sql::Dialect;
use crate::model::target::Connection;
use crate::model::value::has_placeholder;
use crate::resolver::address::{Address, is_url, split_port};
use crate::resolver::context::ResolveContext;
use crate::resolver::database;
use crate::resolver::endpoint::{Endpoint, REROUTING_OPTION};
use crate::syntax::formats::ini;
use crate::util::limits::MAX_CLIENT_CONFIG_FILES;

const OPTION_GROUPS: [&str; 5] = ["client", "mysql", "client-server", "client-mariadb", "mariadb-client"];
/// The client's limit on nested `!include`.
const MAX_INCLUDE_DEPTH: usize = 10;

#[derive(Default)]
struct MysqlSettings {
    host: Option<String>,
    port: Option<String>,
    socket: Option<String>,
    user: Option<String>,
    password: Option<String>,
    database: Option<String>,
    /// The option file that set `host`.
    source: Option<String>,
    file_count: usize,
}

#[inline(never)]
pub fn resolve_endpoints(context: &ResolveContext) -> Vec<Endpoint> {
    let get_arguments = || {
        context.get_parameters(TargetParameter::Database).chain(context.get_parameters(TargetParameter::Host))
    };
    let urls: Vec<Endpoint> =
        get_arguments().filter(|text| is_url(text)).flat_map(database::resolve_url).collect();
    if !urls.is_empty() {
        return urls;
    }
    let mut settings = MysqlSettings::default();
    let explicit_files: Vec<Option<PathBuf>> =
        context.get_parameters(TargetParameter::Config).map(|file| context.resolve_path(file)).collect();
    let error = settings
        .add_files(context, &explicit_files)
        .err()
        .filter(|_| !context.has_parameter(TargetParameter::Host));
    settings.add_arguments(context);
    // An option file can hold SQL to run, and plugins to load.
    let has_untrusted_file = explicit_files
        .iter()
        .any(|path| !path.as_ref().is_some_and(|path| context.is_user_file(path, ".my")));
    let mut names: Vec<&str> = context.get_parameters(TargetParameter::Database).collect();
    if names.is_empty() {
        names.push(settings.database.as_deref().unwrap_or_default());
    }
    let server = |name: &str| {
        let address = Address::new(settings.host.as_deref().unwrap_or_default(), settings.port.as_deref());
        let mut endpoint = database::build_endpoint(address, name, MYSQL_PORT);
        endpoint.source.clone_from(&settings.source);
        endpoint.connection = settings.build_connection(name);
        endpoint.add_names(
            context.get_config_file_names().chain(context.get_parameters(TargetParameter::Context)),
        );
        endpoint.mark_unverified_if(
            has_untrusted_file || context.overrides_any_variable(&["HOME", "MYSQL_HOME"]),
            "the command chooses an option file",
        );
        endpoint.mark_unverified_if(
            context.has_parameter(TargetParameter::Context) || context.has_parameter(TargetParameter::Option),
            REROUTING_OPTION,
        );
        endpoint.mark_unresolved_on_error(error.as_ref());
        endpoint
    };
    names.into_iter().map(server).collect()
}

impl MysqlSettings {
    fn add_files(
        &mut self,
        context: &ResolveContext,
        explicit_files: &[Option<PathBuf>],
    ) -> Result<(), String> {
        if context.request.has_remote_filesystem || is_fully_specified(context) {
            return Ok(());
        }
        let server = context
            .get_target_variable("MYSQL_HOME")
            .and_then(|directory| context.resolve_path(&format!("{directory}/my.cnf")));
        let default_files = [
            context.resolve_path("/etc/my.cnf"),
            context.resolve_path("/etc/mysql/my.cnf"),
            server,
            context.resolve_in_home(".my.cnf"),
        ];
        for path in default_files.iter().flatten() {
            self.add_file(context, path, 0)?;
        }
        for path in explicit_files {
            let path =
                path.as_ref().filter(|path| *path == Path::new("/dev/null") || can_open(context, path));
            self.add_file(context, path.ok_or("its option file cannot be read")?, 0)?;
        }
        Ok(())
    }

    fn add_file(&mut self, context: &ResolveContext, path: &Path, depth: usize) -> Result<(), String> {
        self.file_count += 1;
        if self.file_count > MAX_CLIENT_CONFIG_FILES || depth > MAX_INCLUDE_DEPTH {
            return Err(format!("{}: too many includes", context.format_path(path)));
        }
        let text = match context.read_file(path) {
            // The client, too, skips a file that it cannot open.
            Err(_) if !can_open(context, path) => return Ok(()),
            result => result?.unwrap_or_default(),
        };
        let suffix = get_group_suffix(context).unwrap_or_default();
        let is_group = |section: &str| OPTION_GROUPS.iter().any(|group| section.eq_ignore_ascii_case(group));
        for (section, line) in ini::parse_lines(&text) {
            if line.starts_with('!') {
                for path in list_included_files(context, line)? {
                    self.add_file(context, &path, depth + 1)?;
                }
            } else if is_group(section) || section.strip_suffix(&suffix).is_some_and(is_group) {
                self.add_option(line, || context.format_path(path));
            }
        }
        Ok(())
    }

    fn add_option(&mut self, line: &str, file: impl Fn() -> String) {
        let Some((key, value)) = line.split_once('=') else { return };
        let setting = match key.trim().to_ascii_lowercase().as_str() {
            "host" => {
                self.source = Some(format!("host from {}", file()));
                &mut self.host
            }
            "port" => &mut self.port,
            "socket" => &mut self.socket,
            "user" => &mut self.user,
            "password" => &mut self.password,
            "database" => &mut self.database,
            _ => return,
        };
        let value = value.trim();
        let quoted = ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.split(quote).next());
        *setting = quoted.or_else(|| value.split('#').next().map(str::trim)).map(str::to_owned);
    }

    fn add_arguments(&mut self, context: &ResolveContext) {
        let get_flag = |parameter| context.get_last_parameter(parameter).map(str::to_owned);
        let (sockets, hosts): (Vec<_>, Vec<_>) =
            context.get_parameters(TargetParameter::Host).partition(|host| is_socket(host));
        self.socket = sockets.last().map(|&socket| socket.to_owned()).or(self.socket.take());
        self.source.take_if(|_| !hosts.is_empty());
        self.host = hosts
            .last()
            .map(|&host| host.to_owned())
            .or(self.host.take())
            .or_else(|| context.get_target_variable("MYSQL_HOST"));
        self.port = get_flag(TargetParameter::Port)
            .or(self.port.take())
            .or_else(|| context.get_target_variable("MYSQL_TCP_PORT"));
        self.user = get_flag(TargetParameter::User).or(self.user.take());
        self.password = get_flag(TargetParameter::Password)
            .or(self.password.take())
            .or_else(|| context.get_variable("MYSQL_PWD"));
        if let Some(socket) = self.host.take_if(|host| host.starts_with('/')) {
            self.socket = Some(socket);
        }
    }

    fn build_connection(&self, database: &str) -> Option<Connection> {
        let database = Some(database.to_owned()).filter(|name| !name.is_empty());
        let options = [
            ("host", &self.host),
            ("port", &self.port),
            ("socket", &self.socket),
            ("user", &self.user),
            ("database", &database),
        ];
        let arguments: Vec<String> =
            options.iter().filter_map(|(key, value)| Some(format!("--{key}={}", value.as_ref()?))).collect();
        let variables =
            self.password.iter().map(|password| ("MYSQL_PWD".to_owned(), password.clone())).collect();
        let is_known = !arguments.iter().chain(&self.password).any(|text| has_placeholder(text));
        is_known.then_some(Connection { dialect: Dialect::MySql, arguments, variables })
    }
}

/// Whether the arguments make the default option files, of which there can be ten, irrelevant to the verdict.
/// The client that queries table statistics reads those files itself.
fn is_fully_specified(context: &ResolveContext) -> bool {
    let is_remote = |host: &str| !is_socket(host) && !Address::new(host, None).is_local();
    let could_port_matter = || {
        let mut listed = context.config.environments.iter().flat_map(|environment| &environment.databases);
        context.get_target_variable("MYSQL_TCP_PORT").is_some()
            || listed.any(|entry| entry.contains(':') && is_remote(split_port(entry).0))
    };
    context.get_last_parameter(TargetParameter::Host).is_some_and(is_remote)
        && context.has_parameter(TargetParameter::Database)
        && !context.has_parameter(TargetParameter::Config)
        && get_group_suffix(context).is_none()
        && (context.has_parameter(TargetParameter::Port) || !could_port_matter())
}

fn get_group_suffix(context: &ResolveContext) -> Option<String> {
    context.get_setting(TargetParameter::Name, &["MYSQL_GROUP_SUFFIX"])
}

fn is_socket(host: &str) -> bool {
    host.contains('/') || host.ends_with(".sock")
}

fn can_open(context: &ResolveContext, path: &Path) -> bool {
    context.host.read_ends(path, 0).is_ok()
}

/// The files of an `!include` or `!includedir` line.
fn list_included_files(context: &ResolveContext, line: &str) -> Result<Vec<PathBuf>, String> {
    let (directive, name) = line.split_once([' ', '\t']).unwrap_or_default();
    let path = context.resolve_path(name.trim()).ok_or("the path of an included option file is unknown")?;
    if directive != "!includedir" {
        return Ok(vec![path]);
    }
    context.list_directory(&path, |name| name.ends_with(".cnf"))
}
