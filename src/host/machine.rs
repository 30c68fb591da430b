//! The `Host` implementation for the real machine.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use super::files::{self, FileKind, FileMetadata};
use super::git::{self, GitError};
use super::interface::Host;
use super::listener::{self, Process};

/// The machine that tagout runs on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Machine;

/// Method calls do not coerce `Machine` to `dyn Host`, so these forward explicitly.
impl Machine {
    pub fn read_text(&self, path: &Path) -> io::Result<String> {
        <dyn Host>::read_text(self, path)
    }

    pub fn get_home_directory(&self) -> Option<PathBuf> {
        <dyn Host>::get_home_directory(self)
    }
}

impl Host for Machine {
    fn get_variable(&self, name: &str) -> Option<String> {
        std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
    }

    fn list_variable_names(&self) -> Vec<String> {
        std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).collect()
    }

    fn get_file_kind(&self, path: &Path) -> Option<FileKind> {
        files::get_file_kind(path)
    }

    fn get_metadata(&self, path: &Path) -> Option<FileMetadata> {
        files::get_metadata(path)
    }

    fn is_exclusively_owned(&self, path: &Path) -> bool {
        files::is_exclusively_owned(path)
    }

    fn read_up_to(&self, path: &Path, max_bytes: usize) -> io::Result<String> {
        files::read_text(path, max_bytes)
    }

    fn read_ends(&self, path: &Path, length: usize) -> io::Result<Vec<u8>> {
        files::read_ends(path, length)
    }

    fn list_directory(&self, directory: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
        files::list_directory(directory)
    }

    fn resolve_symlinks(&self, path: &Path) -> PathBuf {
        files::resolve_symlinks(path)
    }

    fn run_git(&self, directory: &Path, arguments: &[&str], deadline: Instant) -> Result<Vec<u8>, GitError> {
        git::run_git(directory, arguments, deadline)
    }

    fn find_listener(&self, port: u16, is_candidate: &dyn Fn(&str) -> bool) -> io::Result<Vec<Process>> {
        listener::find_listener(port, is_candidate)
    }

    fn now(&self) -> SystemTime {
        SystemTime::now()
    }
}

/// Inside an `impl Host`, forwards the named groups of methods to `Machine`: `files`, `git`, `processes` and `clock`.
#[doc(hidden)]
#[macro_export]
macro_rules! delegate_to_machine {
    (files) => {
        $crate::host::delegate_to_machine! {
            fn get_file_kind(path: &std::path::Path) -> Option<$crate::host::FileKind>;
            fn get_metadata(path: &std::path::Path) -> Option<$crate::host::FileMetadata>;
            fn is_exclusively_owned(path: &std::path::Path) -> bool;
            fn read_up_to(path: &std::path::Path, max_bytes: usize) -> std::io::Result<String>;
            fn read_ends(path: &std::path::Path, length: usize) -> std::io::Result<Vec<u8>>;
            fn list_directory(directory: &std::path::Path)
                -> std::io::Result<Vec<(std::ffi::OsString, $crate::host::FileKind)>>;
            fn resolve_symlinks(path: &std::path::Path) -> std::path::PathBuf;
        }
    };
    (git) => {
        $crate::host::delegate_to_machine! {
            fn run_git(directory: &std::path::Path, arguments: &[&str], deadline: std::time::Instant)
                -> Result<Vec<u8>, $crate::host::GitError>;
        }
    };
    (processes) => {
        $crate::host::delegate_to_machine! {
            fn find_listener(port: u16, is_candidate: &dyn Fn(&str) -> bool)
                -> std::io::Result<Vec<$crate::host::Process>>;
        }
    };
    (clock) => {
        $crate::host::delegate_to_machine! { fn now() -> std::time::SystemTime; }
    };
    ($(fn $method:ident($($parameter:ident: $type:ty),*) -> $output:ty;)+) => {
        $(fn $method(&self, $($parameter: $type),*) -> $output {
            $crate::host::Host::$method(&$crate::host::Machine, $($parameter),*)
        })+
    };
    ($($group:ident),+) => {
        $($crate::host::delegate_to_machine!($group);)+
    };
}

pub use delegate_to_machine;
