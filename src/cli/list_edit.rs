//! Edits a list in the config files, for `whitelist`, `blacklist` and `reads`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tagout::config::{Config, Overrides, paths};
use tagout::host::paths::find_repository_root;
use tagout::host::{Host, Machine};
use tagout::install::config_edit;

use super::output::{print, print_stderr};

#[derive(clap::Args)]
pub struct FileChoice {
    /// Change only your own config
    #[arg(long, conflicts_with = "project")]
    user: bool,
    /// Change only the project's file
    #[arg(long)]
    project: bool,
}

impl FileChoice {
    /// Appends `entry` to the list `key` of `table`, in the preferred file.
    pub fn add_entry(&self, cwd: &Path, table: &str, key: &str, entry: &str) -> anyhow::Result<()> {
        let path = self.list_config_files(cwd).into_iter().next().context("HOME is not set")?;
        let is_new = config_edit::change_file(&Machine, &path, |root| {
            config_edit::append_missing(
                config_edit::get_or_insert_table(root, table),
                key,
                &[entry.to_owned()],
            )
        })?;
        let outcome = if is_new { "Added to" } else { "Already in" };
        print(format_args!("{outcome} the {table} of {}.", path.display()))?;
        if Config::load(&Machine, cwd, &Overrides::default()).is_overridden(&path, table) {
            print_stderr(format_args!(
                "[{table}] has no effect, as {} does not permit it.",
                paths::MANAGED_FILE
            ));
        }
        Ok(())
    }

    /// Removes `entry` from the list `key` of `table`, or from all its lists if `key` is `None`, in every chosen file.
    pub fn remove_entry(
        &self,
        cwd: &Path,
        table: &str,
        key: Option<&str>,
        entry: &str,
    ) -> anyhow::Result<()> {
        let remove_from_lists = |root: &mut toml_edit::Item| {
            let table = root.as_table_like_mut().and_then(|root| root.get_mut(table)?.as_table_like_mut());
            let lists = table.into_iter().flat_map(|table| table.iter_mut());
            let selected = lists.filter(|(name, _)| key.is_none_or(|key| name.get() == key));
            for list in selected.filter_map(|(_, list)| list.as_array_mut()) {
                config_edit::remove_entry(list, entry);
            }
        };
        let mut was_found = false;
        for path in self.list_config_files(cwd).iter().filter(|path| Machine.get_file_kind(path).is_some()) {
            if config_edit::change_file(&Machine, path, remove_from_lists)? {
                was_found = true;
                print(format_args!("Removed from the {table} of {}.", path.display()))?;
            }
        }
        ensure!(was_found, "`{entry}` is not in the {table}; `tagout {table} list` shows what is");
        Ok(())
    }

    /// Returns the config files that may hold an entry, the preferred file first.
    fn list_config_files(&self, cwd: &Path) -> Vec<PathBuf> {
        let default_path = || find_repository_root(cwd, &Machine).unwrap_or(cwd).join(paths::PROJECT_FILE);
        let project = paths::find_project_file(&Machine, cwd).or_else(|| self.project.then(default_path));
        let user = paths::get_user_config_path(&Machine);
        project.filter(|_| !self.user).into_iter().chain(user.filter(|_| !self.project)).collect()
    }
}

/// Prints a note for each project file whose `table` is ignored because the file is not trusted.
pub fn warn_if_untrusted(cwd: &Path, table: &str) {
    let config = Config::load(&Machine, cwd, &Overrides::default());
    for file in config.project_files.iter().filter(|file| file.ignored_keys.contains(&table)) {
        let path = file.path.display();
        print_stderr(format_args!("[{table}] in {path} has no effect until you run `tagout trust`."));
    }
}
