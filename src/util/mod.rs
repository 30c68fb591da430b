//! Pure helpers: patterns, redaction and limits.

pub mod credentials;
pub mod hash;
pub mod json_string;
pub mod limits;
pub mod printable;
pub mod redact;
pub(crate) mod split;
pub mod text;
pub mod wildcard;

/// The lists of `data/lists/*.toml`: a module for each file, and a constant for each list.
pub mod lists {
    use super::wildcard::PatternSet;

    include!(concat!(env!("OUT_DIR"), "/lists.rs"));
}
