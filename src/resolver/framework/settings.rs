//! The database settings of a project.

pub struct DatabaseSettings {
    /// A database name, URL or connection string.
    pub name: Option<String>,
    pub host: Option<String>,
    pub port: Option<String>,
}
