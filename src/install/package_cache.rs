//! Supports a project's registration when tagout runs from the cache of `npx`, `uvx` or a similar runner. Such a binary
//! is not on the agent's PATH and may be evicted, so the registration falls back to the mirror.

use std::path::Path;

use crate::host::Host;
use crate::util::wildcard;

/// The directories in which npx, pnpm, bun, uv and pipx keep a package that is run without being installed.
const CACHE_DIRECTORIES: &str =
    "_npx|dlx|bunx-*|archive-v*|environments-v*|.cache/pipx|Caches/pipx|pipx/.cache";
const PATH_LOOKUP: &str = "command -v tagout";
/// Escaped for a JSON string. The mirror's directory comes last, so that an installed binary takes precedence.
const MIRROR_FALLBACK: &str = r#"PATH=\"$PATH:$HOME/.claude/hooks\"; "#;

pub fn is_run_from_cache(host: &dyn Host) -> bool {
    // npx also runs a project's own dependency, from a directory that is on PATH only during that run.
    host.get_variable("npm_command").as_deref() == Some("exec")
        || std::env::current_exe().is_ok_and(|program| is_in_cache(&program))
}

fn is_in_cache(program: &Path) -> bool {
    let mut directories = program.ancestors().filter_map(Path::to_str);
    directories.any(|directory| wildcard::any_matches_path_suffix(CACHE_DIRECTORIES, directory))
}

pub fn add_mirror_fallback(template: &str) -> String {
    template.replace(PATH_LOOKUP, &[MIRROR_FALLBACK, PATH_LOOKUP].concat())
}

pub fn has_mirror_fallback(settings_file: &Path) -> bool {
    std::fs::read_to_string(settings_file).is_ok_and(|text| text.contains(MIRROR_FALLBACK))
}
