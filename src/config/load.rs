//! Finds and reads the config layers, and merges them in order of precedence.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::error::{ConfigError, with_suggestion};
use super::file::{ApprovalTable, ConfigFile};
use super::layer::{Authority, Layer, LayerSource};
use super::links::{check_links, read_optional_file};
use super::merged::Config;
use super::paths;
use super::settings::Mode;
use super::trust::TrustList;
use crate::host::Host;

/// The variables that set a config key.
pub(crate) const SETTING_VARIABLES: [&str; 5] =
    ["TAGOUT_MODE", "TAGOUT_PAGE", "TAGOUT_TIMEOUT", "TAGOUT_OPEN", "TAGOUT_REQUIRE_REASON"];

/// Settings from command-line flags.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub mode: Option<Mode>,
    /// An additional config file, which is trusted because the user named it.
    pub file: Option<PathBuf>,
}

impl Config {
    /// Loads the config that applies in `cwd`. An invalid layer is skipped and reported in `errors`.
    pub fn load(host: &dyn Host, cwd: &Path, flags: &Overrides) -> Self {
        let mut loader = LayerLoader { host, errors: Vec::new() };
        let mut config = Self::default();
        let mut merge_if_present = |layer: Option<Layer>| {
            if let Some(layer) = layer {
                config.merge_layer(layer);
            }
        };
        // Unlike the file, the directory is also found if it is a dangling symlink or cannot be searched.
        if host.get_file_kind(Path::new(paths::MANAGED_DIRECTORY)).is_some() {
            merge_if_present(loader.read_managed_layer());
        }
        merge_if_present(loader.read_user_layer());
        let mut project_layers = loader.read_project_layers(cwd);
        merge_if_present(project_layers.pop_if(|layer| layer.authority == Authority::Trusted));
        merge_if_present(loader.read_explicit_layer(cwd, flags));
        // Untrusted files follow every trusted file, so that they tighten the combined settings.
        project_layers.into_iter().rev().for_each(|layer| config.merge_layer(layer));
        if let Some(layer) = loader.read_variable_layer() {
            config.merge_layer(layer);
        }
        if flags.mode.is_some() {
            let file = ConfigFile { mode: flags.mode, ..ConfigFile::default() };
            config.merge_layer(Layer { source: LayerSource::Flags, authority: Authority::Trusted, file });
        }
        config.errors = loader.errors;
        config
    }
}

struct LayerLoader<'a> {
    host: &'a dyn Host,
    errors: Vec<ConfigError>,
}

impl LayerLoader<'_> {
    /// A managed file that cannot be read or parsed gives an empty layer, which permits nothing.
    #[inline(never)]
    fn read_managed_layer(&mut self) -> Option<Layer> {
        let path = Path::new(paths::MANAGED_FILE);
        let text = read_optional_file(self.host, path).map_err(|error| ConfigError::from_path(path, error));
        let file = text.transpose()?.and_then(|text| ConfigFile::parse(path, &text));
        let file = self.record_error(file).unwrap_or_default();
        Some(Layer { source: LayerSource::ManagedFile, authority: Authority::Managed, file })
    }

    fn read_user_layer(&mut self) -> Option<Layer> {
        let path = paths::get_user_config_path(self.host)?;
        let text = self.read_optional_text(&path)?;
        let file = self.record_error(ConfigFile::parse(&path, &text))?;
        Some(Layer { source: LayerSource::UserFile(path), authority: Authority::Trusted, file })
    }

    /// Reads the file that `--config` or `TAGOUT_CONFIG` names. A missing file is an error.
    fn read_explicit_layer(&mut self, cwd: &Path, flags: &Overrides) -> Option<Layer> {
        let path = flags.file.clone().or_else(|| self.get_variable("TAGOUT_CONFIG").map(PathBuf::from));
        let path = cwd.join(path?);
        let text = self.host.read_text(&path).map_err(|error| ConfigError::from_path(&path, error));
        let file = self.record_error(text.and_then(|text| ConfigFile::parse(&path, &text)))?;
        Some(Layer { source: LayerSource::ExplicitFile(path), authority: Authority::Trusted, file })
    }

    /// Returns the project files from `cwd` upward, through the first trusted file. The search continues past
    /// untrusted files, because an empty file in a subdirectory would otherwise disable the project's config.
    fn read_project_layers(&mut self, cwd: &Path) -> Vec<Layer> {
        let host = self.host;
        // The session's project still applies after the agent has changed to a directory outside it.
        let session = host.get_variable("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        let session = session.as_deref().filter(|session| !cwd.starts_with(session));
        for directory in session.into_iter().chain([cwd]) {
            let result = check_links(host, directory);
            self.record_error(result.map_err(|error| ConfigError::from_path(directory, error)));
        }
        let session_ancestors =
            session.into_iter().flat_map(Path::ancestors).take_while(|directory| !cwd.starts_with(directory));
        let mut layers: Vec<Layer> = Vec::new();
        let mut trust_list = None;
        for directory in cwd.ancestors().chain(session_ancestors) {
            let path = directory.join(paths::PROJECT_FILE);
            if host.get_file_kind(&path).is_none() {
                continue;
            }
            layers.extend(self.read_project_layer(path, &mut trust_list));
            if layers.last().is_some_and(|layer| layer.authority == Authority::Trusted) {
                break;
            }
        }
        layers
    }

    /// Reads `trust_list` on first use.
    #[inline(never)]
    fn read_project_layer(&mut self, path: PathBuf, trust_list: &mut Option<TrustList>) -> Option<Layer> {
        let (host, text) = (self.host, self.read_optional_text(&path)?);
        let file = self.record_error(ConfigFile::parse(&path, &text))?;
        let is_trusted = trust_list
            .get_or_insert_with(|| self.record_error(TrustList::read(host)).unwrap_or_default())
            .is_trusted(host, &path, &text);
        let authority = if is_trusted { Authority::Trusted } else { Authority::TightenOnly };
        Some(Layer { source: LayerSource::ProjectFile(path), authority, file })
    }

    fn read_variable_layer(&mut self) -> Option<Layer> {
        let is_any_set = SETTING_VARIABLES.iter().any(|name| self.host.get_variable(name).is_some());
        is_any_set.then(|| Layer {
            source: LayerSource::Variables,
            authority: Authority::Trusted,
            file: self.read_variables(),
        })
    }

    #[inline(never)]
    fn read_variables(&mut self) -> ConfigFile {
        let [mode, page, timeout, open_browser, require_reason] = SETTING_VARIABLES;
        let mode = self.parse_variable(mode);
        let approval = ApprovalTable {
            page: self.parse_variable(page).map(|Boolean(value)| value),
            timeout: self.parse_variable(timeout),
            open_browser: self.parse_variable(open_browser).map(|Boolean(value)| value),
            require_reason: self.parse_variable(require_reason).map(|Boolean(value)| value),
            command: None,
        };
        ConfigFile { mode, approval, ..ConfigFile::default() }
    }

    fn read_optional_text(&mut self, path: &Path) -> Option<String> {
        let result = read_optional_file(self.host, path);
        self.record_error(result.map_err(|error| ConfigError::from_path(path, error)))?
    }

    fn get_variable(&self, name: &str) -> Option<String> {
        self.host.get_variable(name).filter(|text| !text.is_empty())
    }

    fn parse_variable<T: FromStr<Err: ToString>>(&mut self, name: &str) -> Option<T> {
        let text = self.get_variable(name)?;
        self.record_error(text.trim().parse().map_err(|error: T::Err| ConfigError {
            source: name.to_owned(),
            line: None,
            cause: with_suggestion(&error.to_string()),
        }))
    }

    /// Returns the value of `result`, or appends its error to `errors`.
    fn record_error<T>(&mut self, result: Result<T, ConfigError>) -> Option<T> {
        result.map_err(|error| self.errors.push(error)).ok()
    }
}

/// The value of a boolean environment variable.
struct Boolean(bool);

impl FromStr for Boolean {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Ok(Self(true)),
            "0" | "false" | "no" | "off" => Ok(Self(false)),
            _ => Err("expected 1 or 0"),
        }
    }
}
