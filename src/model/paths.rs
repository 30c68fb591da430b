//! Lexical operations on paths, which may have placeholders and globs, or belong to another machine.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::model::value::{Placeholder, could_hold_syntax};
use crate::util::lists::secrets;

/// Drops `.` and doubled slashes. `..` stays, since what it means depends on symlinks.
pub fn remove_dot_segments(path: &str) -> String {
    if is_normalized(path) {
        return path.to_owned();
    }
    join_components(path, &iter_components(path).collect::<Vec<_>>())
}

/// Like `remove_dot_segments`, but also resolves `..` without regard to symlinks, as `cd` does.
pub fn normalize_lexically(path: &str) -> String {
    if is_normalized(path) {
        return path.to_owned();
    }
    let mut names: Vec<&str> = Vec::new();
    for name in iter_components(path) {
        match (name, names.last()) {
            ("..", None) if path.starts_with('/') => {}
            ("..", Some(last)) if !matches!(*last, ".." | "~") && !could_hold_syntax(last) => {
                names.pop();
            }
            _ => names.push(name),
        }
    }
    join_components(path, &names)
}

/// Resolves `path` against `directory`, without regard to symlinks.
pub fn join_lexically(directory: &str, path: &str) -> String {
    normalize_lexically(&Path::new(directory).join(path).to_string_lossy())
}

pub fn normalize_path(path: &Path) -> PathBuf {
    normalize_lexically(&path.to_string_lossy()).into()
}

/// Whether `path` has no component that is empty, `.` or `..`.
fn is_normalized(path: &str) -> bool {
    let relative = path.strip_prefix('/').unwrap_or(path).as_bytes();
    relative.split(|byte| *byte == b'/').all(|name| !matches!(name, [] | [b'.'] | [b'.', b'.']))
}

fn iter_components(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

/// Joins `names` into a path that is absolute if `path` is.
fn join_components(path: &str, names: &[&str]) -> String {
    match names.join("/") {
        rest if path.starts_with('/') => format!("/{rest}"),
        rest if rest.is_empty() && !path.is_empty() => ".".to_owned(),
        rest => rest,
    }
}

pub fn get_file_name(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.get(path.bytes().rposition(|byte| byte == b'/').map_or(0, |index| index + 1)..).unwrap_or_default()
}

pub fn get_parent(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
        None if path.starts_with('/') => "/",
        None => ".",
    }
}

pub fn path_to_str(path: &Path) -> &str {
    path.to_str().unwrap_or_default()
}

pub fn get_path_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Returns a wildcard pattern that matches every possible value of `path`.
pub fn to_wildcard(path: &str, is_glob: bool) -> String {
    if path.bytes().all(|byte| byte.is_ascii() && !matches!(byte, b'[' | b']')) {
        return path.to_owned();
    }
    let mut in_class = false;
    let to_pattern_character = |character| match character {
        '[' | ']' if is_glob => {
            in_class = character == '[';
            in_class.then_some('?')
        }
        _ if in_class => None,
        _ => Some(Placeholder::from_sentinel(character).map_or(character, |_| '*')),
    };
    path.chars().filter_map(to_pattern_character).collect()
}

/// Whether the name of `path` is that of an env file with real values, unlike `.env.example`.
pub fn is_environment_file(path: &Path) -> bool {
    secrets::ENVIRONMENTS.matches_path_suffix(path) && !secrets::TEMPLATES.matches_path_suffix(path)
}

/// Decodes the C escapes with which git and diff quote a path, such as `caf\303\251`.
pub fn unescape_path(escaped: &[u8]) -> PathBuf {
    let (mut bytes, mut rest) = (Vec::new(), escaped);
    loop {
        let (byte, tail) = match rest {
            [] => return OsString::from_vec(bytes).into(),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', tail @ ..] => {
                (((high & 7) << 6) | ((middle & 7) << 3) | (low & 7), tail)
            }
            [b'\\', b'a', tail @ ..] => (0x07, tail),
            [b'\\', b'b', tail @ ..] => (0x08, tail),
            [b'\\', b'v', tail @ ..] => (0x0B, tail),
            [b'\\', b'f', tail @ ..] => (0x0C, tail),
            [b'\\', b'r', tail @ ..] => (b'\r', tail),
            [b'\\', b't', tail @ ..] => (b'\t', tail),
            [b'\\', b'n', tail @ ..] => (b'\n', tail),
            [b'\\', byte, tail @ ..] | [byte, tail @ ..] => (*byte, tail),
        };
        bytes.push(byte);
        rest = tail;
    }
}
