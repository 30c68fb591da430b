//! The enumerated values of catalog entries. `docs/catalog.md` explains each.

use serde::{Deserialize, Serialize};

use crate::model::language::Language;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    Filter,
    Read,
    Write,
    Tunnel,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OutputKind {
    #[default]
    Plain,
    Credential,
    Secret,
    PossibleSecret,
    Ciphertext,
    Words,
    Lines,
    Summary,
    Files,
    MatchingFiles,
    Input,
    Variables,
    Names,
    Date,
    Parent,
    FileName,
    RealPath,
    RepositoryRoot,
    TemporaryPath,
}

impl OutputKind {
    /// Whether the output of a reading program can contain the text of its input.
    pub fn may_show_input(self) -> bool {
        let is_secret =
            matches!(self, Self::Credential | Self::Secret | Self::Variables | Self::PossibleSecret);
        !is_secret
            && !matches!(
                self,
                Self::Ciphertext | Self::Words | Self::Summary | Self::Files | Self::MatchingFiles
            )
    }
}

/// The path that a copy of a source gets in a destination directory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CopyLayout {
    #[default]
    Name,
    Contents,
    Path,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FlagSyntax {
    #[default]
    Gnu,
    Words,
    Tar,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Client {
    #[default]
    None,
    Ssh,
    Postgres,
    Mysql,
    Sqlite,
    Redis,
    Mongo,
    Kube,
    Docker,
    Http,
    Aws,
    Gcloud,
    Azure,
    Terraform,
    Pulumi,
    Ansible,
    Framework,
    Platform,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TargetParameter {
    Host,
    Port,
    User,
    Password,
    Database,
    Context,
    Cluster,
    Namespace,
    Account,
    Config,
    Option,
    Jump,
    Inventory,
    Name,
}

/// The meaning of a flag's value, an operand or standard input for the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Text,
    Pattern,
    Key,
    Include,
    Exclude,
    Extension,
    Diff,
    Path,
    File,
    Out,
    OutIfWrite,
    Append,
    Edit,
    Create,
    Remove,
    Emptied,
    Rebuilt,
    Source,
    Moved,
    Linked,
    Destination,
    Into,
    Mode,
    Permissions,
    Directory,
    Env,
    EnvFile,
    Image,
    Service,
    Entrypoint,
    Command,
    CommandLine,
    Script,
    ScriptFile,
    Argument,
    Sql,
    SqlFile,
    Program(Language),
    Redis,
    Code,
    Url,
    Method,
    Body,
    TargetParameter(TargetParameter),
}

impl Role {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "" | "text" => Self::Text,
            "pattern" => Self::Pattern,
            "key" => Self::Key,
            "include" => Self::Include,
            "exclude" => Self::Exclude,
            "extension" => Self::Extension,
            "diff" => Self::Diff,
            "path" => Self::Path,
            "file" => Self::File,
            "out" => Self::Out,
            "out-if-write" => Self::OutIfWrite,
            "append" => Self::Append,
            "edit" => Self::Edit,
            "create" => Self::Create,
            "remove" => Self::Remove,
            "emptied" => Self::Emptied,
            "rebuilt" => Self::Rebuilt,
            "source" => Self::Source,
            "linked" => Self::Linked,
            "moved" => Self::Moved,
            "destination" => Self::Destination,
            "into" => Self::Into,
            "mode" => Self::Mode,
            "permissions" => Self::Permissions,
            "folder" => Self::Directory,
            "env" => Self::Env,
            "env-file" => Self::EnvFile,
            "image" => Self::Image,
            "service" => Self::Service,
            "entrypoint" => Self::Entrypoint,
            "command" => Self::Command,
            "command-line" => Self::CommandLine,
            "script" => Self::Script,
            "script-file" => Self::ScriptFile,
            "argument" => Self::Argument,
            "sql" => Self::Sql,
            "sql-file" => Self::SqlFile,
            "sed" => Self::Program(Language::Sed),
            "awk" => Self::Program(Language::Awk),
            "jq" => Self::Program(Language::Jq),
            "python" => Self::Program(Language::Python),
            "node" => Self::Program(Language::Node),
            "ruby" => Self::Program(Language::Ruby),
            "php" => Self::Program(Language::Php),
            "perl" => Self::Program(Language::Perl),
            "mongo" => Self::Program(Language::Mongo),
            "redis" => Self::Redis,
            "code" => Self::Code,
            "url" => Self::Url,
            "method" => Self::Method,
            "body" => Self::Body,
            _ => Self::TargetParameter(TargetParameter::from_name(name)?),
        })
    }
}

impl TargetParameter {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::deserialize(serde::de::value::StrDeserializer::<serde::de::value::Error>::new(name)).ok()
    }
}

/// Selects the code that analyses a program whose arguments the catalog's grammar cannot describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Handler {
    None,
    AzureScript,
    Cmd,
    ComposeUp,
    Crontab,
    Find,
    Gate,
    Git,
    HerokuRun,
    Http,
    Just,
    Make,
    NpmScript,
    NpmScripts,
    Pack,
    PackageScript,
    Parallel,
    Powershell,
    Rsync,
    Scp,
    Ssm,
    Unpack,
    Xargs,
}
