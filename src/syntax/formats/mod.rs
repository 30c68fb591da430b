//! Parsers for the configuration formats that clients use.

pub mod assignments;
pub mod aws_parameters;
pub mod compose;
pub mod crontab;
pub mod dotenv;
pub mod fields;
pub mod ini;
pub mod line_filters;
pub mod line_templates;
pub mod manifest;
pub mod template;
pub mod yaml;
