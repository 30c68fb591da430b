//! A command that matches a catalog entry.

use crate::analysis::frame::Frame;
use crate::catalog::{Handler, ParsedCommand};
use crate::model::paths::{get_file_name, get_parent};
use crate::model::value::has_placeholder;
use crate::util::lists::programs;

/// A command that matches a catalog entry, with the two frames in which it has effects.
pub struct ProgramCall<'r, 'a> {
    pub name: &'r str,
    pub command: &'r ParsedCommand<'a>,
    /// The frame in which the program runs and opens its files.
    pub client_frame: &'r Frame,
    /// The frame of the program's target if the program is a client, otherwise equal to `client_frame`.
    pub target_frame: &'r Frame,
}

impl ProgramCall<'_, '_> {
    pub fn has_handler(&self, handler: Handler) -> bool {
        self.command.entry.handler == Some(handler)
    }
}

/// Returns the catalog name for a program path, or for an `npx` package such as `prisma@5` or `@railway/cli`.
pub fn get_program_name(path: &str) -> &str {
    let file_name = get_file_name(path);
    let name = file_name.strip_suffix(".exe").unwrap_or(file_name);
    if !path.as_bytes().contains(&b'@') {
        return name;
    }
    let name = name.split('@').next().unwrap_or_default();
    get_parent(path).strip_prefix('@').filter(|_| name == "cli").unwrap_or(name)
}

/// Whether `path` is in a directory in which packages install programs, or in the `/opt` directory of its own name.
pub fn is_in_package_directory(path: &str) -> bool {
    let (directory, name) = (get_parent(path), get_file_name(path));
    let package = directory.strip_suffix("/bin").unwrap_or(directory).strip_prefix("/opt/");
    (package == Some(name) || programs::PACKAGE_DIRECTORIES.matches(directory))
        && !path.contains("..")
        && !has_placeholder(path)
}
