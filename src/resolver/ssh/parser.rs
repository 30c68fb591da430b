//! Reads an ssh_config, with the files that it includes.

use std::path::{Path, PathBuf};

use super::config::{Directive, SshConfig};
use crate::model::span::Span;
use crate::resolver::address::Address;
use crate::resolver::context::ResolveContext;
use crate::util::limits::MAX_CLIENT_CONFIG_FILES;
use crate::util::wildcard;

/// OpenSSH's limit on nested `Include`.
const MAX_INCLUDE_DEPTH: usize = 16;

impl SshConfig {
    pub fn load_user_config<'a>(context: &ResolveContext<'a>) -> &'a Self {
        let load = |home: PathBuf| parse_config(context, &home.join(".ssh/config"), &home.join(".ssh"));
        context
            .cache
            .user_ssh_config
            .get_or_init(|| context.host.get_home_directory().map(load).unwrap_or_default())
    }

    pub fn load_system_config<'a>(context: &ResolveContext<'a>) -> &'a Self {
        let load = || parse_config(context, Path::new("/etc/ssh/ssh_config"), Path::new("/etc/ssh"));
        context.cache.system_ssh_config.get_or_init(load)
    }
}

/// Parses the file at `path`. A relative `Include` is resolved against `base`.
pub fn parse_config(context: &ResolveContext, path: &Path, base: &Path) -> SshConfig {
    let mut parser = SshConfigParser { context, base, file_count: 0, words: String::new(), error: None };
    SshConfig { directives: parser.parse_file(path, 0), words: parser.words, error: parser.error }
}

struct SshConfigParser<'a> {
    context: &'a ResolveContext<'a>,
    base: &'a Path,
    file_count: usize,
    words: String,
    error: Option<String>,
}

impl SshConfigParser<'_> {
    fn parse_file(&mut self, path: &Path, depth: usize) -> Vec<Directive> {
        self.file_count += 1;
        let text = if depth > MAX_INCLUDE_DEPTH || self.file_count > MAX_CLIENT_CONFIG_FILES {
            Err(format!("{}: too many includes", self.context.format_path(path)))
        } else {
            self.context.read_file(path).map(Option::unwrap_or_default)
        };
        let text = text.unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            String::new()
        });
        let mut directives = Vec::new();
        for (number, line) in (1..).zip(text.lines()) {
            if self.parse_line(line, depth, &mut directives).is_none() {
                self.error
                    .get_or_insert_with(|| format!("{}:{number}: bad line", self.context.format_path(path)));
            }
        }
        directives
    }

    /// Returns `None` if ssh would reject `line`, or if its included files cannot be determined.
    fn parse_line(&mut self, line: &str, depth: usize, directives: &mut Vec<Directive>) -> Option<()> {
        let (keyword, rest) = split_option(line);
        let is_keyword = |name: &str| keyword.eq_ignore_ascii_case(name);
        if is_keyword("Host") {
            directives.push(Directive::Host(self.store_arguments(rest, usize::MAX)?));
        } else if is_keyword("Match") {
            directives.push(Directive::Match(self.store_arguments(rest, usize::MAX)?));
        } else if is_keyword("HostName") {
            directives.push(Directive::HostName(self.store_arguments(rest, 1)?));
        } else if is_keyword("Port") {
            directives.push(Directive::Port(self.store_arguments(rest, 1)?));
        } else if is_keyword("User") {
            directives.push(Directive::User(self.store_arguments(rest, 1)?));
        } else if is_keyword("LocalForward") {
            let mut ends = shlex::split(rest)?.into_iter();
            let port = self.store_words(ends.next()?.rsplit(':').take(1))?;
            let host = self.store_words([Address::parse(&ends.next()?).host])?;
            directives.push(Directive::LocalForward { port, host });
        } else if is_keyword("Include") {
            for pattern in shlex::split(rest).filter(|patterns| !patterns.is_empty())? {
                for path in self.expand_include(&pattern)? {
                    directives.push(Directive::Include(self.parse_file(&path, depth + 1)));
                }
            }
        }
        Some(())
    }

    /// Returns `None` if `text` has no arguments or has an unclosed quote.
    fn store_arguments(&mut self, text: &str, max_count: usize) -> Option<Span> {
        if text.bytes().any(|byte| matches!(byte, b'"' | b'\'' | b'\\' | b'#')) {
            self.store_words(shlex::split(text)?.iter().take(max_count))
        } else {
            self.store_words(text.split_ascii_whitespace().take(max_count))
        }
    }

    fn store_words(&mut self, words: impl IntoIterator<Item: AsRef<str>>) -> Option<Span> {
        let start = self.words.len();
        for word in words {
            self.words.push_str(word.as_ref());
            self.words.push('\n');
        }
        (self.words.len() > start).then(|| Span { start, end: self.words.len() - 1 })
    }

    /// Returns `None` if `pattern` has tokens or character classes, which could match files that are not
    /// read.
    fn expand_include(&mut self, pattern: &str) -> Option<Vec<PathBuf>> {
        let home = ["~/", "%d/", "${HOME}/"].iter().find_map(|home| pattern.strip_prefix(home));
        let (start, pattern) = match home {
            Some(rest) => (self.context.host.get_home_directory()?, rest),
            None => (self.base.to_owned(), pattern),
        };
        if self.file_count > MAX_CLIENT_CONFIG_FILES || pattern.contains(['%', '$', '[']) {
            return None;
        }
        let mut paths = vec![start];
        for part in Path::new(pattern).iter().filter_map(|part| part.to_str()) {
            let mut children = Vec::new();
            for directory in &paths {
                children.extend(self.expand_path_component(directory, part));
                if children.len() > MAX_CLIENT_CONFIG_FILES {
                    self.error.get_or_insert_with(|| {
                        format!("Include {pattern} matches more than {MAX_CLIENT_CONFIG_FILES} files")
                    });
                    return None;
                }
            }
            paths = children;
        }
        paths.sort_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
        Some(paths)
    }

    fn expand_path_component(&mut self, directory: &Path, pattern: &str) -> Vec<PathBuf> {
        if !pattern.contains(['*', '?']) {
            return vec![directory.join(pattern)];
        }
        let is_match = |name: &str| {
            wildcard::matches(pattern, name) && (pattern.starts_with('.') || !name.starts_with('.'))
        };
        self.context.list_directory(directory, is_match).unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            Vec::new()
        })
    }
}

/// `Keyword value` or `Keyword=value`, in a file or after `-o`.
pub fn split_option(line: &str) -> (&str, &str) {
    let line = line.trim_ascii();
    let end = line.bytes().position(|byte| matches!(byte, b' ' | b'\t' | b'='));
    let (keyword, rest) = end.and_then(|end| line.split_at_checked(end)).unwrap_or((line, ""));
    (keyword.trim_matches('"'), rest.trim_start_matches([' ', '\t', '=']))
}
