//! Finds the passwords of guarded targets, which have no format of their own, by the settings next to them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::variables::format_inherited_variables;
use crate::config::Config;
use crate::host::Host;
use crate::model::paths::is_environment_file;
use crate::resolver::{Resolver, has_production_word};
use crate::syntax::formats::fields::{Field, scan_fields};
use crate::util::limits::{MAX_CREDENTIALS_PER_TEXT, MAX_ENV_FILE_BYTES};
use crate::util::lists::live_credentials as lists;
use crate::util::wildcard::PatternSet;

/// A shorter value occurs in too much unrelated text.
const MIN_PASSWORD_BYTES: usize = 4;

/// Returns the passwords of guarded targets in the environment, and in the env files of `directory`.
pub fn list_guarded_passwords(directory: &Path, host: &dyn Host, config: &Config) -> Vec<String> {
    let resolver = Resolver::new(host, config);
    let names = host.list_directory(directory).unwrap_or_default().into_iter().map(|(name, _)| name);
    let files = names
        .filter(|name| is_environment_file(name.as_ref()))
        .filter_map(|name| host.read_up_to(&directory.join(name), MAX_ENV_FILE_BYTES).ok());
    let mut passwords = Vec::new();
    for text in files.chain([format_inherited_variables(host)]) {
        let ranges = find_guarded_passwords(&text, &scan_fields(&text), &resolver);
        passwords.extend(ranges.into_iter().filter_map(|range| text.get(range)).map(String::from));
    }
    passwords.sort();
    passwords.dedup();
    passwords
}

/// `fields` are those of `text`.
pub fn find_guarded_passwords(text: &str, fields: &[Field], resolver: &Resolver) -> Vec<Range<usize>> {
    let mut cache = BTreeMap::new();
    let mut is_guarded = |name: String| {
        *cache.entry(name).or_insert_with_key(|name| resolver.resolve_name(name).class.is_guarded())
    };
    let mut ranges = Vec::new();
    for (url, password) in find_url_passwords(text).take(MAX_CREDENTIALS_PER_TEXT) {
        let is_named_production =
            |field: &Field| field.value_range.contains(&password.start) && has_production_word(field.key);
        if fields.iter().any(is_named_production) || is_guarded(url.to_owned()) {
            ranges.push(password);
        }
    }
    let passwords =
        fields.iter().filter_map(|field| Some((field, get_stem(field, lists::PASSWORD_SUFFIXES)?)));
    let passwords =
        passwords.filter(|(field, stem)| is_real_password(field.value) && !stem.contains("public"));
    for (field, stem) in passwords.take(MAX_CREDENTIALS_PER_TEXT) {
        if has_production_word(field.key)
            || has_production_word(field.section_name)
            || find_address(fields, field, &stem).is_some_and(&mut is_guarded)
        {
            ranges.push(field.value_range.clone());
        }
    }
    ranges
}

fn is_real_password(value: &str) -> bool {
    value.len() >= MIN_PASSWORD_BYTES && !lists::PLACEHOLDERS.matches(&value.to_lowercase())
}

/// Yields each URL that has a password, in its user information or its query, and the range of that password.
fn find_url_passwords(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let mut previous_end = 0;
    text.match_indices("://").filter_map(move |(scheme_end, separator)| {
        let before = text.get(..scheme_end).filter(|_| scheme_end >= previous_end)?;
        let start = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '+').len();
        let rest_start = scheme_end + separator.len();
        let rest = text.get(rest_start..)?.split(|c: char| c.is_whitespace() || "\"'`".contains(c)).next()?;
        previous_end = rest_start + rest.len();
        let (offset, password) = match rest.split_once("password=") {
            Some((before, after)) => (before.len() + "password=".len(), after.split(['&', ';']).next()?),
            None => {
                let (user, password) = rest.rsplit_once('@')?.0.split_once(':')?;
                (!user.contains('/')).then_some((user.len() + 1, password))?
            }
        };
        let range = rest_start + offset..rest_start + offset + password.len();
        is_real_password(password).then_some((text.get(start..previous_end)?, range))
    })
}

/// Returns the key of `field` in lowercase, without separators and without the first of `suffixes` that it ends with.
fn get_stem(field: &Field, suffixes: PatternSet) -> Option<String> {
    let mut key = field.key.to_ascii_lowercase();
    key.retain(|character| character.is_ascii_alphanumeric());
    let stem_length = suffixes.iter().find_map(|suffix| key.strip_suffix(suffix))?.len();
    key.truncate(stem_length);
    Some(key)
}

/// Returns the host or URL to which `password`, whose key has `stem`, belongs.
fn find_address(fields: &[Field], password: &Field, stem: &str) -> Option<String> {
    let find_sibling = |suffixes: PatternSet| {
        let rank_sibling = |field: &Field| {
            let other_stem = get_stem(field, suffixes).filter(|_| field.is_comment == password.is_comment)?;
            let is_same_section = field.section_index == password.section_index;
            let are_databases = [stem, &other_stem].iter().all(|stem| lists::DATABASE_STEMS.matches(stem));
            let is_related = if stem.is_empty() || other_stem != stem {
                is_same_section && (are_databases || other_stem == stem)
            } else {
                true
            };
            let distance = field.key_range.start.abs_diff(password.key_range.start);
            is_related.then_some((other_stem != stem, !is_same_section, distance))
        };
        let ranked = fields.iter().filter_map(|field| Some((rank_sibling(field)?, field.value)));
        ranked.min().map(|(_, value)| value)
    };
    let host = find_sibling(lists::HOST_SUFFIXES)?.trim_start_matches("jdbc:");
    // The config can list a database by its port, as for a tunnel.
    Some(match (host.contains(':'), find_sibling(lists::PORT_SUFFIXES)) {
        _ if host.contains("://") => host.to_owned(),
        (true, _) => format!("postgres://{host}"),
        (false, Some(port)) if port.parse::<u16>().is_ok() => format!("postgres://{host}:{port}"),
        (false, _) => host.to_owned(),
    })
}
