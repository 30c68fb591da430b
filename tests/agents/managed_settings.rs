use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use tagout::host::{FileKind, Host, Machine};
use tagout::install::{CheckStatus, InstallPaths, check_claude_settings};

use crate::sandbox::Sandbox;

/// Resolves every path under the sandbox's home directory.
struct FakeRoot(Sandbox);

impl FakeRoot {
    fn resolve_path(&self, path: &Path) -> PathBuf {
        self.0.home.join(path.strip_prefix("/").unwrap())
    }
}

impl Host for FakeRoot {
    tagout::delegate_to_machine!(git, processes, clock);

    fn get_variable(&self, name: &str) -> Option<String> {
        (name == "HOME").then(|| "/home/dev".into())
    }

    fn list_variable_names(&self) -> Vec<String> {
        vec!["HOME".into()]
    }

    fn get_file_kind(&self, path: &Path) -> Option<FileKind> {
        Machine.get_file_kind(&self.resolve_path(path))
    }

    fn get_metadata(&self, path: &Path) -> Option<tagout::host::FileMetadata> {
        Machine.get_metadata(&self.resolve_path(path))
    }

    fn is_exclusively_owned(&self, path: &Path) -> bool {
        Machine.is_exclusively_owned(&self.resolve_path(path))
    }

    fn read_up_to(&self, path: &Path, max_bytes: usize) -> io::Result<String> {
        Machine.read_up_to(&self.resolve_path(path), max_bytes)
    }

    fn read_ends(&self, path: &Path, length: usize) -> io::Result<Vec<u8>> {
        Machine.read_ends(&self.resolve_path(path), length)
    }

    fn resolve_symlinks(&self, path: &Path) -> PathBuf {
        path.into()
    }

    fn list_directory(&self, directory: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
        Machine.list_directory(&self.resolve_path(directory))
    }
}

#[test]
fn managed_settings_are_checked_in_order_of_precedence() {
    let managed_hook = r#"{"hooks": {"PreToolUse": [{"hooks": [{"command": "tagout hook"}]}]}}"#;
    for directory in ["etc/claude-code", "Library/Application Support/ClaudeCode"] {
        for (base, drop_in, expected) in [
            (r#"{"disableAllHooks": true}"#, "{}", Some(CheckStatus::Error)),
            (r#"{"disableAllHooks": true}"#, r#"{"disableAllHooks": false}"#, None),
            ("{}", r#"{"allowManagedHooksOnly": true}"#, Some(CheckStatus::Error)),
            (managed_hook, r#"{"allowManagedHooksOnly": true}"#, None),
            ("{", "{}", Some(CheckStatus::Warning)),
        ] {
            let host = FakeRoot(Sandbox::new());
            host.0.write(&format!("{directory}/managed-settings.json"), base);
            host.0.write(&format!("{directory}/managed-settings.d/10-a.json"), drop_in);
            let checks = check_claude_settings(&InstallPaths::new(&host, host.0.project.clone()).unwrap());
            assert_eq!(checks.first().map(|check| check.status), expected, "{base} {drop_in}");
        }
    }
}
