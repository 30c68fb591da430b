//! A SQLite database is a file on the machine where the client runs.

use std::path::{Component, Path, PathBuf};

use crate::catalog::TargetParameter;
use crate::host::paths::find_repository_root;
use crate::model::sql::Dialect;
use crate::model::target::{Connection, TargetClass, TargetKind};
use crate::resolver::address::{Address, decode_percent};
use crate::resolver::context::ResolveContext;
use crate::resolver::endpoint::{Endpoint, Identifier, LabelRelation};
use crate::resolver::names::is_test_name;
use crate::util::lists::system;

#[inline(never)]
pub fn resolve_endpoints(context: &ResolveContext) -> Vec<Endpoint> {
    let files: Vec<Endpoint> =
        context.get_parameters(TargetParameter::Database).map(|text| resolve_file(context, text)).collect();
    if files.is_empty() { vec![resolve_file(context, "")] } else { files }
}

pub fn resolve_file(context: &ResolveContext, text: &str) -> Endpoint {
    let uri = text.strip_prefix("file:").map(|rest| rest.split_once('?').unwrap_or((rest, "")));
    let name = uri
        .map_or_else(|| text.to_owned(), |(path, _)| decode_percent(path.strip_prefix("//").unwrap_or(path)));
    if matches!(name.as_str(), "" | ":memory:")
        || uri.is_some_and(|(_, options)| options.contains("mode=memory"))
    {
        return Endpoint::new(TargetKind::Database, ":memory:", TargetClass::Ephemeral);
    }
    let file_name = name.rsplit('/').next().unwrap_or(&name);
    let is_test = is_test_name(file_name.split('.').next().unwrap_or(file_name));
    let path = context.request.cwd.map_or_else(|| PathBuf::from(&name), |cwd| cwd.join(&name));
    let class =
        if is_test || is_temporary(context, &path) { TargetClass::Ephemeral } else { TargetClass::Local };
    let mut endpoint = Endpoint::new(TargetKind::Database, &name, class);
    endpoint.add_label(
        LabelRelation::Exact,
        Identifier::Database { address: Address::default(), name: file_name.to_owned() },
    );
    endpoint.connection = context.resolve_path(&name).map(|path| Connection {
        dialect: Dialect::Sqlite,
        arguments: vec![path.to_string_lossy().into_owned()],
        variables: Vec::new(),
    });
    endpoint
}

/// The home and project directories are never temporary, wherever they are.
fn is_temporary(context: &ResolveContext, path: &Path) -> bool {
    let is_under_variable = |variable| {
        context
            .host
            .get_variable(variable)
            .is_some_and(|directory| directory.len() > 1 && path.starts_with(directory))
    };
    (is_under_variable("TMPDIR") || system::TEMPORARY.iter().any(|directory| path.starts_with(directory)))
        && !path.components().any(|component| component == Component::ParentDir)
        && !(is_under_variable("HOME")
            || is_under_variable("CLAUDE_PROJECT_DIR")
            || find_repository_root(path, context.host).is_some())
}
