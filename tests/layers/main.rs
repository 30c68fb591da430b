//! Checks the order of imports between the top-level modules, which clippy cannot.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A module may import only the modules after it.
const LAYERS: [&str; 16] = [
    "cli",
    "install",
    "approval",
    "post_tool",
    "agent",
    "guard",
    "store",
    "policy",
    "analysis",
    "resolver",
    "config",
    "catalog",
    "syntax",
    "host",
    "model",
    "util",
];
const CRATE_ROOTS: [&str; 2] = ["lib", "main"];

fn get_source_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Returns the concatenated Rust source at or below `path`.
fn read_source(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| read_source(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|extension| extension == "rs") => {
            fs::read_to_string(path).unwrap()
        }
        Err(_) => String::new(),
    }
}

/// Returns the other top-level modules that the code at `path` names, as `crate::a` or in `crate::{a, b}`.
fn find_imports(path: &Path) -> BTreeSet<String> {
    let (source, own_name) = (read_source(path), path.file_stem().unwrap());
    let pattern = Regex::new(r"crate::(?:\{([^;]*)\};|(\w+))").unwrap();
    let names = pattern.captures_iter(&source).flat_map(|captures| captures.extract::<1>().1[0].split(','));
    let modules = names.filter_map(|name| name.trim().split("::").next());
    modules.filter(|name| !name.is_empty() && *name != own_name).map(String::from).collect()
}

fn get_layer_index(module: &str) -> usize {
    let index = LAYERS.iter().position(|layer| *layer == module);
    assert!(index.is_some(), "`{module}` is not in LAYERS");
    index.unwrap()
}

#[test]
fn modules_import_only_lower_layers() {
    let mut failures = Vec::new();
    for entry in fs::read_dir(get_source_directory()).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if !CRATE_ROOTS.contains(&module) {
            let is_higher = |import: &String| get_layer_index(import) < get_layer_index(module);
            let imports = find_imports(&path).into_iter().filter(is_higher);
            failures.extend(imports.map(|import| format!("`{module}` must not use `{import}`")));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn policy_neither_parses_nor_resolves() {
    let imports = find_imports(&get_source_directory().join("policy"));
    assert!(imports.contains("model"));
    assert!(["analysis", "resolver"].iter().all(|module| !imports.contains(*module)), "{imports:?}");
    let source = read_source(&get_source_directory().join("policy"));
    assert!(!source.contains("syntax::bash") && !source.contains("syntax::scripts"));
    let count_uses = |path: &str| read_source(&get_source_directory().join(path)).matches(".argv").count();
    assert_eq!(
        count_uses("policy"),
        count_uses("policy/words.rs"),
        "only words.rs may read a command's argv"
    );
}

#[test]
fn syntax_does_not_use_the_host() {
    let imports = find_imports(&get_source_directory().join("syntax"));
    assert!(imports.contains("model") && !imports.contains("host"), "{imports:?}");
}
