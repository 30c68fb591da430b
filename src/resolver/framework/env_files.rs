//! The `.env` files that a framework loads by itself.

use crate::catalog::TargetParameter;
use crate::resolver::address::{Address, Url};
use crate::resolver::context::ResolveContext;
use crate::resolver::has_production_word;
use crate::syntax::formats::{assignments, dotenv};
use crate::util::lists::tasks;

/// A parameter value from the command or from a `.env` file.
pub struct ParameterValue {
    pub text: String,
    /// The `.env` file that set the value.
    pub file: Option<String>,
}

pub struct EnvFiles<'a> {
    context: &'a ResolveContext<'a>,
    /// File names and their assignments, highest precedence first.
    files: Vec<(String, Vec<(String, String)>)>,
    /// The error from an unreadable file.
    pub error: Option<String>,
}

impl<'a> EnvFiles<'a> {
    pub fn read(context: &'a ResolveContext<'a>, stage: Option<&str>) -> Self {
        let default_files = context.request.env_files.iter().filter_map(|file| match stage {
            _ if !file.contains("{}") => Some((*file).to_owned()),
            stage => Some(file.replace("{}", stage?)),
        });
        let explicit_files = context.get_parameters(TargetParameter::Config).rev().map(str::to_owned);
        let mut error = None;
        let read = |file: String| {
            let text = context
                .resolve_path(&file)
                // Most of these files are missing, which this test tells with one system call instead of three.
                .filter(|path| context.host.get_file_kind(path).is_some())
                .and_then(|path| context.read_file(&path).map_err(|reason| error = Some(reason)).ok()?);
            (file, dotenv::parse(&text.unwrap_or_default()))
        };
        let mut files: Vec<_> = explicit_files.chain(default_files).map(read).collect();
        // Laravel loads `.env.testing` instead of `.env`, not in addition to it.
        if let Some(index) = files.iter().position(|(_, pairs)| !pairs.is_empty())
            && files.get(index).is_some_and(|(file, _)| file == ".env.testing")
        {
            files.truncate(index + 1);
        }
        let mut env_files = Self { context, files, error };
        if stage == Some("test") && env_files.may_name_guarded_database() {
            env_files.prepend_test_settings();
        }
        env_files
    }

    /// Most projects name a local database, and then the many test settings need not be searched.
    fn may_name_guarded_database(&self) -> bool {
        let parameters =
            [TargetParameter::Database, TargetParameter::Host].map(|kind| self.find_parameter(kind));
        parameters.iter().flatten().any(|ParameterValue { text, file }| {
            file.is_some()
                && (!Address::parse(Url::parse(text).hosts).is_local() || has_production_word(text))
        })
    }

    /// A test suite sets its variables before the `.env` files load, and these do not replace a variable that is set.
    #[inline(never)]
    fn prepend_test_settings(&mut self) {
        let read = |file: &str| {
            let text = self.context.read_file(&self.context.resolve_path(file)?).ok()??;
            Some((file.to_owned(), assignments::parse(&text)))
        };
        let settings: Vec<_> = tasks::TEST_SETTINGS.iter().filter_map(read).collect();
        self.files.splice(..0, settings);
    }

    pub fn find_parameter(&self, kind: TargetParameter) -> Option<ParameterValue> {
        if let Some(text) = self.context.get_last_parameter(kind) {
            return Some(ParameterValue { text: text.to_owned(), file: None });
        }
        let mut variables =
            self.context.request.variable_parameters.iter().filter(|(_, parameter)| *parameter == kind);
        variables.find_map(|(variable, _)| {
            self.files.iter().find_map(|(file, pairs)| {
                let (_, text) = pairs
                    .iter()
                    .rfind(|(name, text)| name.eq_ignore_ascii_case(variable) && !text.is_empty())?;
                Some(ParameterValue { text: text.clone(), file: Some(file.clone()) })
            })
        })
    }
}
