//! Programs whose arguments the catalog cannot describe by roles alone.

mod archive;
mod crontab;
pub mod find;
pub mod git;
mod git_alias;
pub mod http;
mod http_query;
pub mod package;
pub mod project;
pub mod recipes;
pub mod remote_copy;
pub mod remote_script;
pub mod windows;
pub mod xargs;
