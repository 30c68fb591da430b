//! Parses hosts and URLs into a canonical form.

use std::borrow::Cow;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

use super::has_production_word;
use crate::model::value::has_placeholder;
use crate::util::split::split_at_byte;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Address {
    /// The canonical host name. Empty, or a path, for a socket on the client's machine.
    pub host: String,
    pub port: Option<String>,
}

impl Address {
    pub fn new(host: &str, port: Option<&str>) -> Self {
        let canonicalize_port =
            |port: &str| port.parse::<u16>().map_or_else(|_| port.to_owned(), |number| number.to_string());
        Self {
            host: canonicalize_host(host).into_owned(),
            port: port.filter(|port| !port.is_empty()).map(canonicalize_port),
        }
    }

    pub fn parse(text: &str) -> Self {
        let (host, port) = split_port(text);
        Self::new(host, port)
    }

    pub fn is_socket(&self) -> bool {
        self.host.is_empty() || self.host.starts_with(['/', '@'])
    }

    pub fn is_local(&self) -> bool {
        self.is_socket() || is_loopback(&self.host)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A socket's path is shown if it is the reason to guard the target, as with a Cloud SQL instance.
        let host =
            if self.is_socket() && !has_production_word(&self.host) { "localhost" } else { &self.host };
        match &self.port {
            Some(port) if host.contains(':') => write!(formatter, "[{host}]:{port}"),
            Some(port) => write!(formatter, "{host}:{port}"),
            None => formatter.write_str(host),
        }
    }
}

/// Splits `host:port` and `[address]:port`, and leaves a bare IPv6 address whole.
pub fn split_port(text: &str) -> (&str, Option<&str>) {
    if let Some((host, rest)) = text.strip_prefix('[').and_then(|text| text.split_once(']')) {
        return (host, rest.strip_prefix(':'));
    }
    match split_at_byte(text, b':') {
        Some((host, port)) if !port.contains(':') => (host, Some(port)),
        _ => (text, None),
    }
}

/// Lowercases `host`, strips brackets and trailing dots, and converts an IP address to standard notation.
pub fn canonicalize_host(host: &str) -> Cow<'_, str> {
    if host.starts_with('/') {
        return host.into();
    }
    let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
    let mut name = Cow::from(bare.trim_end_matches('.'));
    if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        name.to_mut().make_ascii_lowercase();
    }
    // Fast path: most hosts are names, and most addresses are already in standard notation.
    if !may_be_address(&name) || name.parse::<Ipv4Addr>().is_ok() {
        return name;
    }
    let address = match name.split_once('%').map_or(&*name, |(address, _zone)| address) {
        ipv6 if ipv6.contains(':') => ipv6.parse::<IpAddr>().ok(),
        _ => parse_ipv4(&name).map(IpAddr::from),
    };
    address.map_or(name, |address| address.to_canonical().to_string().into())
}

pub fn may_be_address(host: &str) -> bool {
    matches!(host.as_bytes(), [b'0'..=b'9' | b'[', ..]) || host.as_bytes().contains(&b':')
}

/// Parses like `inet_aton`: parts may be octal or hexadecimal, and the last part fills the remaining bytes.
fn parse_ipv4(text: &str) -> Option<Ipv4Addr> {
    let parse_number = |part: &str| match part.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None if part.starts_with('0') => u32::from_str_radix(part, 8).ok(),
        None => part.parse().ok(),
    };
    let parts: Vec<u32> = text.split('.').map(parse_number).collect::<Option<_>>()?;
    let (&last, leading) = parts.split_last()?;
    let is_in_range = leading.len() < 4
        && leading.iter().all(|&byte| byte < 256)
        && last <= u32::MAX >> (8 * leading.len());
    is_in_range
        .then(|| leading.iter().zip([24, 16, 8]).fold(last, |sum, (byte, shift)| sum | byte << shift).into())
}

pub fn is_loopback(host: &str) -> bool {
    matches!(
        host,
        "localhost" | "localhost.localdomain" | "host.docker.internal" | "host.containers.internal"
    ) || host.ends_with(".localhost")
        || (matches!(host.as_bytes(), [b'1', b'2', b'7', ..] | [b'0' | b':', ..])
            && host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback() || address.is_unspecified()))
}

/// Whether `name` has no character that a client could expand, split on, or parse as an option.
pub fn is_plain_name(name: &str) -> bool {
    !name.starts_with('-')
        && name.chars().all(|character| character.is_ascii_alphanumeric() || "-._:".contains(character))
}

/// The parts of a URL, still percent-encoded. The scheme may be missing.
#[derive(Clone, Copy, Debug)]
pub struct Url<'a> {
    pub scheme: &'a str,
    pub user: Option<&'a str>,
    pub password: Option<&'a str>,
    /// A comma-separated list of `host:port`.
    pub hosts: &'a str,
    /// The path without its leading slash.
    pub path: &'a str,
    query: &'a str,
    /// Whether clients could disagree on where the host starts.
    pub is_ambiguous: bool,
}

impl<'a> Url<'a> {
    pub fn parse_scheme(text: &str) -> Option<&str> {
        let is_scheme = |scheme: &&str| {
            scheme.chars().all(|character| character.is_ascii_alphanumeric() || "+-._:".contains(character))
        };
        text.split_once("://").map(|(scheme, _)| scheme).filter(is_scheme)
    }

    pub fn parse(text: &'a str) -> Self {
        let scheme = Self::parse_scheme(text);
        let rest = scheme.and_then(|scheme| text.get(scheme.len() + "://".len()..)).unwrap_or(text);
        let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
        // In `user:pa/ss@host`, what looks like a port is the start of a password.
        let is_truncated = !authority.contains('@')
            && rest.contains('@')
            && split_port(authority).1.is_some_and(|port| port.parse::<u16>().is_err());
        let at_index = if is_truncated { rest.rfind('@') } else { authority.rfind('@') };
        let (userinfo, rest) = at_index
            .and_then(|at_index| rest.get(..at_index).zip(rest.get(at_index + 1..)))
            .unwrap_or(("", rest));
        let (rest, _fragment) = split_at_byte(rest, b'#').unwrap_or((rest, ""));
        let (rest, query) = split_at_byte(rest, b'?').unwrap_or((rest, ""));
        let (hosts, path) = split_at_byte(rest, b'/').unwrap_or((rest, ""));
        let (user, password) =
            userinfo.split_once(':').map_or((userinfo, None), |(user, password)| (user, Some(password)));
        Self {
            scheme: scheme.unwrap_or_default(),
            user: Some(user).filter(|user| !user.is_empty()),
            password,
            hosts,
            path,
            query,
            is_ambiguous: is_truncated
                || userinfo.contains(['@', '\\', '{', '[', ' '])
                || has_placeholder(userinfo),
        }
    }

    pub fn parameters(self) -> impl Iterator<Item = (String, String)> {
        let pairs = self.query.split('&').filter_map(|pair| pair.split_once('='));
        pairs.map(|(key, value)| (decode_percent(key), decode_percent(value)))
    }
}

pub fn is_url(text: &str) -> bool {
    Url::parse_scheme(text).is_some()
}

pub fn decode_percent(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn address_notations_are_canonicalized() {
        for notation in [
            "203.0.113.10.",
            "3405803786",
            "0xCB00710A",
            "0313.0.0161.012",
            "203.28938",
            "[::ffff:cb00:710a]",
        ] {
            assert_eq!(canonicalize_host(notation), "203.0.113.10", "{notation}");
        }
        assert_eq!(canonicalize_host("2001:DB8:0:0::0010%eth0"), "2001:db8::10");
        assert_eq!(canonicalize_host("1.2.3.4.5"), "1.2.3.4.5");
        assert_eq!(canonicalize_host("256.0.0.1"), "256.0.0.1");
    }

    #[test]
    fn url_host_is_extracted() {
        assert_eq!(Url::parse("https://a.example.com#@b.example.com").hosts, "a.example.com");
        assert_eq!(Url::parse("https://b.example.com:1@a.example.com/x@y").hosts, "a.example.com");
        assert_eq!(Url::parse("a.example.com:80/?to=http://b").hosts, "a.example.com:80");
        assert_eq!(Url::parse("postgres://app:pa/ss@a.example.com/app").hosts, "a.example.com");
    }
}
