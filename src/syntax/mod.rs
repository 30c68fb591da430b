//! Parsers from text to typed values. None of them uses a `Host`.

pub mod bash;
pub mod formats;
pub mod scripts;
pub mod sql;
pub mod windows;
