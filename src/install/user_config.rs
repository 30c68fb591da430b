//! Copies a project's environments and vaults into the user's config, so that they apply in every directory.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail};
use toml_edit::Item;

use super::change::PlannedChange;
use crate::config::{Config, Environment, Overrides, paths};
use crate::host::Host;
use crate::install::config_edit::{append_missing, change_text, get_or_insert_table, iter_strings};

pub fn copy_from_project(host: &dyn Host, cwd: &Path) -> Result<Option<PlannedChange>> {
    let config = Config::load(host, cwd, &Overrides::default());
    if let Some(error) = config.errors.first() {
        bail!("the config is broken, so nothing was changed: {error}");
    }
    if config.project_files.is_empty() || (config.environments.is_empty() && config.vaults.is_empty()) {
        return Ok(None);
    }
    let path = paths::get_user_config_path(host).context("HOME is not set")?;
    let copy = |root: &mut Item| {
        for environment in config.environments.iter().filter(|environment| !environment.is_managed) {
            copy_environment(get_or_insert_table(root, "environments"), environment);
        }
        if !config.vaults.is_empty() {
            append_missing(get_or_insert_table(root, "secrets"), "vaults", &config.vaults);
        }
    };
    PlannedChange::plan_text_edit(&path, "the project's environments and vaults", |text| {
        change_text(text, copy).map(Some)
    })
    .map(Some)
}

/// An environment from an untrusted file is copied with `vouched = false`: guarded, but never allowed.
fn copy_environment(environments: &mut Item, environment: &Environment) {
    let mut name = environment.name.clone();
    while environments.get(&name).is_some_and(|existing| !can_merge(environment, existing)) {
        name.push_str("-copy");
    }
    let is_new = environments.get(&name).is_none();
    let copy = get_or_insert_table(environments, &name);
    for (key, entries) in get_target_lists(environment) {
        append_missing(copy, key, entries);
    }
    let Some(copy) = copy.as_table_like_mut() else { return };
    if environment.trusted {
        copy.remove("vouched");
    } else if is_new {
        copy.insert("vouched", toml_edit::value(false));
    }
    if is_new && !environment.guarded {
        copy.insert("guarded", toml_edit::value(false));
    }
}

/// Whether `environment` can merge into the table `existing` without relaxing any target's classification.
fn can_merge(environment: &Environment, existing: &Item) -> bool {
    let is_enabled = |key| existing.get(key).and_then(Item::as_bool) != Some(false);
    let mut pairs = get_target_lists(environment).into_iter().map(|(key, new)| {
        (iter_strings(existing, key).collect::<BTreeSet<_>>(), new.iter().map(String::as_str).collect())
    });
    is_enabled("guarded") == environment.guarded
        && match (is_enabled("vouched"), environment.trusted) {
            (true, false) => pairs.all(|(old, new)| old.is_superset(&new)),
            (false, true) => pairs.all(|(old, new)| old.is_subset(&new)),
            _ => true,
        }
}

fn get_target_lists(environment: &Environment) -> [(&'static str, &[String]); 4] {
    [
        ("hosts", &environment.hosts),
        ("databases", &environment.databases),
        ("kube_contexts", &environment.kube_contexts),
        ("cloud_accounts", &environment.cloud_accounts),
    ]
}
