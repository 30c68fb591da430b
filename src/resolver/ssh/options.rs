//! ssh's own flags and `-o` options.

use super::config::SshConfig;
use super::parser::{parse_config, split_option};
use crate::catalog::TargetParameter;
use crate::model::value::SymbolicString;
use crate::resolver::address::Address;
use crate::resolver::context::ResolveContext;
use crate::util::lists::targets;

/// The options on the command line, without the destination.
#[derive(Default)]
pub struct SshOptions {
    /// Lowercase keywords and their values.
    pairs: Vec<(String, String)>,
    /// The file of `-F`, which replaces both the user and the system config.
    pub config: Option<SshConfig>,
}

impl SshOptions {
    pub fn from_context(context: &ResolveContext) -> Self {
        let parse_option = |(parameter, value): &(TargetParameter, SymbolicString)| {
            let (keyword, value) = match parameter {
                TargetParameter::Port => ("port", value.text.as_str()),
                TargetParameter::User => ("user", value.text.as_str()),
                TargetParameter::Jump => ("proxyjump", value.text.as_str()),
                TargetParameter::Option => split_option(&value.text),
                _ => return None,
            };
            Some((keyword.to_ascii_lowercase(), value.trim_matches(['"', '\'']).to_owned()))
        };
        let config = context
            .get_last_parameter(TargetParameter::Config)
            .map(|file| read_explicit_config(context, file));
        Self { pairs: context.request.parameters.iter().filter_map(parse_option).collect(), config }
    }

    pub fn get_value(&self, keyword: &str) -> Option<&str> {
        self.pairs.iter().find(|(key, _)| key == keyword).map(|(_, value)| value.as_str())
    }

    pub fn list_jump_hosts(&self) -> impl Iterator<Item = &str> {
        self.get_value("proxyjump")
            .filter(|jumps| *jumps != "none")
            .into_iter()
            .flat_map(|jumps| jumps.split(','))
    }

    /// Yields the destinations of `-L [bind:]port:host:port`, `-W host:port` and `LocalForward`.
    pub fn list_tunnel_destinations(&self) -> impl Iterator<Item = Address> {
        self.pairs.iter().filter_map(|(keyword, value)| {
            let (rest, port) = if keyword == "localforward" { value } else { keyword }.rsplit_once(':')?;
            let separators: &[char] = if rest.ends_with(']') { &['['] } else { &[':', ' '] };
            Some(Address::new(rest.trim_end_matches(']').rsplit(separators).next()?, Some(port)))
        })
    }

    pub fn are_harmless(&self) -> bool {
        self.pairs.iter().all(|(keyword, value)| {
            targets::HARMLESS_SSH_OPTIONS.matches(&format!("{keyword}={}", value.to_ascii_lowercase()))
        })
    }

    /// Whether a `ProxyCommand` ignores the destination, so that the real endpoint is unknown.
    pub fn has_opaque_proxy(&self) -> bool {
        self.get_value("proxycommand").is_some_and(|command| command != "none" && !command.contains("%h"))
    }
}

fn read_explicit_config(context: &ResolveContext, file: &str) -> SshConfig {
    match context.resolve_path(file).zip(context.resolve_in_home(".ssh")) {
        _ if file == "none" || file == "/dev/null" || context.request.has_remote_filesystem => {
            SshConfig::default()
        }
        Some((path, base)) if context.host.get_file_kind(&path).is_some() => {
            parse_config(context, &path, &base)
        }
        _ => SshConfig { error: Some(format!("{file} cannot be read")), ..SshConfig::default() },
    }
}
