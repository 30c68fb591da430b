//! Checks whether a git revision such as `HEAD:directory/file` is a version of the file that it is written to.

use std::path::Path;

use crate::analysis::Interpreter;
use crate::host::paths::find_repository_root;
use crate::model::action::ContentKind;
use crate::model::value::{StreamId, SymbolicString};

impl Interpreter<'_> {
    /// Classifies the content of `stream` relative to the `file` that it is written to.
    pub(in crate::analysis) fn classify_content(
        &self,
        stream: StreamId,
        file: &SymbolicString,
    ) -> Option<ContentKind> {
        let stream = self.dataflow.get(stream)?;
        match (stream.get_content_kind_for(file)?, &stream.producer) {
            (ContentKind::Revision, Some(producer))
                if !producer.argv.iter().any(|word| self.is_revision_of(word, file)) =>
            {
                Some(ContentKind::OtherRevision)
            }
            (content_kind, _) => Some(content_kind),
        }
    }

    /// git resolves the path from the repository's root, unless it starts with `./` or `../`.
    fn is_revision_of(&self, word: &SymbolicString, file: &SymbolicString) -> bool {
        let Some((_, path)) = word.text.rsplit_once(':') else { return false };
        let resolve = |path: &SymbolicString| {
            self.host.resolve_symlinks(self.shell.to_normalized_path(path).text.as_ref())
        };
        let file = resolve(file);
        if path.starts_with("./") || path.starts_with("../") {
            return resolve(&path.into()) == file;
        }
        match find_repository_root(&file, self.host) {
            Some(root) => root.join(path) == file,
            None => file.ends_with(Path::new(path)),
        }
    }
}
