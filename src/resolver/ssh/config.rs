//! Applies an ssh_config as OpenSSH does, but never runs `Match exec`.

use crate::catalog::Tristate;
use crate::model::span::Span;
use crate::model::value::Placeholder;
use crate::util::limits::MAX_POSSIBLE_HOST_NAMES;
use crate::util::wildcard;

/// The directives that affect where ssh connects.
#[derive(Debug, Default)]
pub struct SshConfig {
    pub(super) directives: Vec<Directive>,
    /// The arguments of all directives, separated by newlines. Allocating a string for each argument would
    /// cost a sixth of the time for a large file.
    pub(super) words: String,
    /// The first read or parse error.
    pub error: Option<String>,
}

#[derive(Debug)]
pub(super) enum Directive {
    Host(Span),
    Match(Span),
    HostName(Span),
    Port(Span),
    User(Span),
    /// A local port that is forwarded to `host`, which the ssh server resolves.
    LocalForward {
        port: Span,
        host: Span,
    },
    Include(Vec<Directive>),
}

/// The settings for one destination. The first value of each field takes precedence.
#[derive(Debug, Default)]
pub struct HostSettings {
    pub host_name: Option<String>,
    /// Host names under a `Match` whose result is unknown until run time.
    pub possible_host_names: Vec<String>,
    pub port: Option<String>,
    pub user: Option<String>,
    /// The `Host` patterns that matched the destination.
    pub patterns: Vec<String>,
}

impl HostSettings {
    fn add_possible_host_name(&mut self, name: String) {
        let is_full = self.possible_host_names.len() >= MAX_POSSIBLE_HOST_NAMES;
        let name = if is_full { Placeholder::AnyText.sentinel().to_string() } else { name };
        if !self.possible_host_names.contains(&name) {
            self.possible_host_names.push(name);
        }
    }
}

/// A `Host` or `Match` block, for the reverse lookup from an address to its aliases.
#[derive(Debug, Default)]
pub struct HostBlock<'a> {
    pub patterns: Vec<&'a str>,
    pub host_name: Option<&'a str>,
    pub port: Option<&'a str>,
    pub user: Option<&'a str>,
    pub forwards: Vec<(&'a str, &'a str)>,
}

impl SshConfig {
    pub fn apply(&self, alias: &str, settings: &mut HostSettings) {
        apply_directives(&self.directives, &self.words, Tristate::Yes, alias, settings);
    }

    pub fn for_each_block<'a>(&'a self, visit: &mut dyn FnMut(&HostBlock<'a>)) {
        for_each_block(&self.directives, &self.words, vec!["*"], visit);
    }
}

fn split_words(span: Span, words: &str) -> impl Iterator<Item = &str> + Clone {
    span.of(words).split('\n')
}

fn apply_directives(
    directives: &[Directive],
    words: &str,
    outer: Tristate,
    alias: &str,
    settings: &mut HostSettings,
) {
    let mut applies = outer;
    for line in directives {
        match line {
            Directive::Host(patterns) => {
                let matched = find_matching_pattern(split_words(*patterns, words), alias);
                applies = outer.min(matched.is_some().into());
                settings.patterns.extend(matched.filter(|_| applies == Tristate::Yes).map(str::to_owned));
            }
            Directive::Match(criteria) => {
                applies = outer.min(eval_match_criteria(split_words(*criteria, words), alias, settings))
            }
            _ if applies == Tristate::No => {}
            Directive::Include(directives) => apply_directives(directives, words, applies, alias, settings),
            Directive::HostName(name) if settings.host_name.is_none() => match applies {
                Tristate::Yes => settings.host_name = Some(expand_host_tokens(name.of(words), alias)),
                _ => settings.add_possible_host_name(expand_host_tokens(name.of(words), alias)),
            },
            Directive::Port(port) if applies == Tristate::Yes => {
                settings.port.get_or_insert_with(|| port.of(words).to_owned());
            }
            Directive::User(user) if applies == Tristate::Yes => {
                settings.user.get_or_insert_with(|| user.of(words).to_owned());
            }
            _ => {}
        }
    }
}

/// Returns a pattern that matches `name`, unless a negated pattern also matches.
fn find_matching_pattern<'a>(patterns: impl Iterator<Item = &'a str> + Clone, name: &str) -> Option<&'a str> {
    let matched = patterns
        .clone()
        .filter(|pattern| wildcard::matches(pattern, name))
        .max_by_key(|pattern| *pattern == name)?;
    let mut negated = patterns.filter_map(|pattern| pattern.strip_prefix('!'));
    (!negated.any(|pattern| wildcard::matches(pattern, name))).then_some(matched)
}

fn eval_match_criteria<'a>(
    criteria: impl Iterator<Item = &'a str>,
    alias: &str,
    settings: &HostSettings,
) -> Tristate {
    let mut words = criteria.flat_map(|word| word.splitn(2, '=')).filter(|word| !word.is_empty());
    let mut combined = Tristate::Yes;
    while let Some(word) = words.next() {
        let keyword = word.trim_start_matches('!').to_ascii_lowercase();
        let list =
            if matches!(keyword.as_str(), "all" | "final" | "canonical") { None } else { words.next() };
        let list = list.unwrap_or_default();
        let has_host = |host: &str| {
            find_matching_pattern(list.to_lowercase().split(','), &host.to_lowercase()).is_some().into()
        };
        let result = match keyword.as_str() {
            "all" => Tristate::Yes,
            // These match only on the second pass, when the host name is already fixed.
            "final" | "canonical" => Tristate::No,
            "originalhost" => has_host(alias),
            "host" if settings.possible_host_names.is_empty() => {
                has_host(settings.host_name.as_deref().unwrap_or(alias))
            }
            "user" => settings.user.as_ref().map_or(Tristate::Maybe, |user| {
                find_matching_pattern(list.split(','), user).is_some().into()
            }),
            _ => Tristate::Maybe,
        };
        let is_negated = word.starts_with('!') && result != Tristate::Maybe;
        combined = combined.min(if is_negated { (result == Tristate::No).into() } else { result });
    }
    combined
}

pub fn expand_host_tokens(host_name: &str, alias: &str) -> String {
    host_name.split("%%").map(|part| part.replace("%h", alias)).collect::<Vec<_>>().join("%")
}

fn for_each_block<'a>(
    directives: &'a [Directive],
    words: &'a str,
    patterns: Vec<&'a str>,
    visit: &mut dyn FnMut(&HostBlock<'a>),
) {
    let mut block = HostBlock { patterns, ..HostBlock::default() };
    for line in directives {
        let mut start_block =
            |patterns| visit(&std::mem::replace(&mut block, HostBlock { patterns, ..HostBlock::default() }));
        match line {
            Directive::Host(patterns) => start_block(split_words(*patterns, words).collect()),
            Directive::Match(criteria) => {
                let is_host = |word: &str| {
                    word.eq_ignore_ascii_case("host") || word.eq_ignore_ascii_case("originalhost")
                };
                let criteria = split_words(*criteria, words);
                let lists = criteria.clone().zip(criteria.skip(1)).filter(|(keyword, _)| is_host(keyword));
                start_block(lists.flat_map(|(_, list)| list.split(',')).collect());
            }
            Directive::HostName(name) => block.host_name = block.host_name.or(Some(name.of(words))),
            Directive::Port(port) => block.port = block.port.or(Some(port.of(words))),
            Directive::User(user) => block.user = block.user.or(Some(user.of(words))),
            Directive::LocalForward { port, host } => block.forwards.push((port.of(words), host.of(words))),
            Directive::Include(directives) => {
                for_each_block(directives, words, block.patterns.clone(), visit)
            }
        }
    }
    visit(&block);
}
