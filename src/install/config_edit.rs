//! Edits config files, preserving their formatting and trust status.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, Value};

use crate::config::trust::TrustList;
use crate::config::{ConfigError, file, paths};
use crate::host::Host;
use crate::store::atomic_file;

/// Returns the first error in the config `text`. `path` is used in the error message.
pub fn validate_config(path: &Path, text: &str) -> Result<(), ConfigError> {
    file::ConfigFile::parse(path, text).map(drop)
}

/// Returns whether the file changed. A project file that was trusted, or is new, is trusted afterwards.
pub fn change_file(host: &dyn Host, path: &Path, change: impl FnOnce(&mut Item)) -> Result<bool> {
    let _lock = lock_config_directory(host)?;
    let old = match host.read_text(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        result => Some(result.with_context(|| format!("cannot read {}", path.display()))?),
    };
    let old_text = old.as_deref().unwrap_or_default();
    let is_lossless = !old_text.contains(char::REPLACEMENT_CHARACTER);
    anyhow::ensure!(is_lossless, "{} has bytes that an edit would lose: save it as UTF-8", path.display());
    validate_config(path, old_text)?;
    let new = change_text(old_text, change)?;
    if new == old_text {
        return Ok(false);
    }
    let list = path.ends_with(paths::PROJECT_FILE).then(|| TrustList::read(host)).transpose()?;
    let list = list.filter(|list| old.is_none_or(|old| list.is_trusted(host, path, &old)));
    atomic_file::replace_file(path, &new).with_context(|| format!("cannot write {}", path.display()))?;
    if let Some(mut list) = list {
        list.add_file(host, path, &new);
        save_trust_list(host, &list)?;
    }
    Ok(true)
}

pub fn change_trust<T>(host: &dyn Host, change: impl FnOnce(&mut TrustList) -> T) -> Result<T> {
    let _lock = lock_config_directory(host)?;
    let mut list = TrustList::read(host)?;
    let outcome = change(&mut list);
    save_trust_list(host, &list).map(|()| outcome)
}

/// `text` must have passed [`check`], so that each key has its proper type.
pub fn change_text(text: &str, change: impl FnOnce(&mut Item)) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let unchanged = document.to_string();
    change(document.as_item_mut());
    // toml_edit writes neither a byte order mark nor CRLF, so both are restored from `text`.
    let byte_order_mark = if text.starts_with('\u{FEFF}') { "\u{FEFF}" } else { "" };
    let edited = match document.to_string() {
        new if new == unchanged => return Ok(text.to_owned()),
        new if text.contains("\r\n") => new.replace("\r\n", "\n").replace('\n', "\r\n"),
        new => new,
    };
    Ok([byte_order_mark, &edited].concat())
}

/// Returns the table under `key`, inserting it if it is missing.
pub fn get_or_insert_table<'a>(parent: &'a mut Item, key: &str) -> &'a mut Item {
    let mut new = Table::new();
    new.set_implicit(true);
    let new =
        if parent.is_inline_table() { toml_edit::value(new.into_inline_table()) } else { Item::Table(new) };
    parent[key].or_insert(new)
}

pub fn iter_strings<'a>(table: &'a Item, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    table.get(key).and_then(Item::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// Appends the missing `entries` to the array under `key`, one per line if the array is multi-line.
pub fn append_missing(table: &mut Item, key: &str, entries: &[String]) {
    for entry in entries {
        if iter_strings(table, key).all(|old| old != entry)
            && let Some(list) = table[key].or_insert(toml_edit::value(Array::new())).as_array_mut()
        {
            push_entry(list, entry);
        }
    }
}

fn push_entry(list: &mut Array, entry: &str) {
    let last_prefix = list.iter().last().and_then(|last| last.decor().prefix()?.as_str());
    let Some((_, indent)) = last_prefix.and_then(|prefix| prefix.rsplit_once('\n')) else {
        return list.push(entry);
    };
    // A comment after the last entry is stored with the closing bracket, and must stay on its line.
    let trailing = list.trailing().as_str().unwrap_or_default().to_owned();
    let (comment, closing) = trailing.rsplit_once('\n').unwrap_or(("", &trailing));
    let value = Value::from(entry).decorated(format!("{comment}\n{indent}"), "");
    list.push_formatted(value);
    list.set_trailing(format!("\n{closing}"));
}

/// Removes `entry` from `list`, with the comment on the same line. Other comments are preserved.
pub fn remove_entry(list: &mut Array, entry: &str) {
    let get_prefix =
        |value: &Value| value.decor().prefix().and_then(|raw| raw.as_str()).unwrap_or_default().to_owned();
    let find_index = |list: &Array| list.iter().position(|value| value.as_str() == Some(entry));
    while let Some(index) = find_index(list) {
        let before = get_prefix(&list.remove(index));
        let join = |after: &str| match before.rsplit_once('\n').zip(after.split_once('\n')) {
            Some(((earlier_lines, _), (_, later_lines))) => format!("{earlier_lines}\n{later_lines}"),
            None => after.to_owned(),
        };
        match list.get_mut(index) {
            Some(next) => {
                let after = get_prefix(next);
                next.decor_mut().set_prefix(if after.contains('\n') { join(&after) } else { before });
            }
            None => list.set_trailing(join(list.trailing().as_str().unwrap_or_default())),
        }
    }
}

fn save_trust_list(host: &dyn Host, list: &TrustList) -> Result<()> {
    let path = paths::get_trust_list_path(host).context("HOME is not set")?;
    let text = serde_json::to_string_pretty(list)? + "\n";
    atomic_file::replace_file(&path, text).with_context(|| format!("cannot write {}", path.display()))
}

/// Serializes concurrent edits. The lock is on the directory, since an edit replaces the file.
fn lock_config_directory(host: &dyn Host) -> Result<File> {
    let path = paths::get_trust_list_path(host).context("HOME is not set")?;
    let directory = path.parent().unwrap_or(&path);
    let lock = fs::create_dir_all(directory).and_then(|()| File::open(directory));
    lock.and_then(|lock| lock.lock().map(|()| lock))
        .with_context(|| format!("cannot lock {}", directory.display()))
}
