//! Decodes one JSON string literal, with U+FFFD for a lone surrogate.

use std::borrow::Cow;
use std::fmt;

use serde::Deserializer;
use serde::de::{Error, Visitor};

pub fn decode_json_string(json: &str) -> Option<Cow<'_, str>> {
    match json.strip_prefix('"')?.strip_suffix('"') {
        Some(unescaped) if !unescaped.as_bytes().contains(&b'\\') => Some(unescaped.into()),
        _ => decode_escapes(json),
    }
}

/// serde_json accepts a lone surrogate only when it reads a string as bytes. That is slower, so it is the fallback.
#[inline(never)]
fn decode_escapes(json: &str) -> Option<Cow<'_, str>> {
    let create_deserializer = || serde_json::Deserializer::from_str(json);
    create_deserializer()
        .deserialize_str(LossyStringVisitor)
        .or_else(|_| create_deserializer().deserialize_bytes(LossyStringVisitor))
        .ok()
}

struct LossyStringVisitor;

impl<'a> Visitor<'a> for LossyStringVisitor {
    type Value = Cow<'a, str>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Cow<'a, str>, E> {
        Ok(text.to_owned().into())
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Cow<'a, str>, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned().into())
    }
}
