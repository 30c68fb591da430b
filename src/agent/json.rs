//! Zero-copy JSON parsing that is as lenient as the agents' runtimes: a lone surrogate or a duplicate key
//! must not hide a call.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::util::json_string::decode_json_string;
use crate::util::limits::{Limit, MAX_DEPTH, MAX_JSON_VALUES};

/// A JSON object with undecoded values. Any other JSON value parses as an empty object.
#[derive(Default)]
pub struct RawObject<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> RawObject<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (object, is_valid) = Self::parse_members(text);
        if is_valid { object } else { Self::default() }
    }

    /// Returns the members that precede the first syntax error in `text`, which may be truncated.
    pub fn parse_prefix(text: &'a str) -> Self {
        Self::parse_members(text).0
    }

    fn parse_members(text: &'a str) -> (Self, bool) {
        let mut object = Self(Vec::with_capacity(16));
        let is_valid = serde_json::Deserializer::from_str(text).deserialize_map(&mut object).is_ok();
        (object, is_valid)
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.get_raw(&[key]).is_some()
    }

    /// Returns the value of the first of `keys` that is present and not null. For a duplicate key, the last
    /// value applies.
    pub fn get_raw(&self, keys: &[&str]) -> Option<&'a RawValue> {
        let find_last = |key: &&str| self.0.iter().rfind(|(name, _)| name == key).map(|(_, value)| *value);
        keys.iter().filter_map(find_last).find(|value| value.get() != "null")
    }

    pub fn get_string(&self, keys: &[&str]) -> Option<Cow<'a, str>> {
        self.get_raw(keys).and_then(decode_string)
    }

    pub fn get_integer(&self, keys: &[&str]) -> Option<i32> {
        self.get_raw(keys)?.get().parse().ok()
    }

    pub fn is_true(&self, keys: &[&str]) -> bool {
        self.get_raw(keys).is_some_and(|value| value.get() == "true")
    }

    pub fn get_object(&self, keys: &[&str]) -> Self {
        self.get_raw(keys).map(|value| Self::parse(value.get())).unwrap_or_default()
    }

    pub fn get_array(&self, keys: &[&str]) -> Vec<&'a RawValue> {
        self.get_raw(keys).and_then(|value| Vec::deserialize(value).ok()).unwrap_or_default()
    }
}

pub fn decode_string(value: &RawValue) -> Option<Cow<'_, str>> {
    decode_json_string(value.get())
}

/// Decodes `json`, which may have `MAX_DEPTH` levels and `MAX_JSON_VALUES` values.
pub fn decode(json: &str) -> Result<Value, Limit> {
    decode_nested(json, 0, &Cell::new(MAX_JSON_VALUES))
}

fn decode_nested(json: &str, depth: usize, remaining_values: &Cell<usize>) -> Result<Value, Limit> {
    remaining_values.set(remaining_values.get().checked_sub(1).ok_or(Limit::JsonValues)?);
    let decode_child = |value: &RawValue| decode_nested(value.get(), depth + 1, remaining_values);
    match json.trim_start().bytes().next() {
        _ if depth > MAX_DEPTH => Err(Limit::Depth),
        Some(b'{') => {
            RawObject::parse(json).0.into_iter().map(|(key, value)| Ok((key, decode_child(value)?))).collect()
        }
        Some(b'[') => {
            serde_json::from_str::<Vec<_>>(json).unwrap_or_default().into_iter().map(decode_child).collect()
        }
        Some(b'"') => Ok(decode_json_string(json).into()),
        _ => Ok(serde_json::from_str(json).unwrap_or_default()),
    }
}

impl<'a> Visitor<'a> for &mut RawObject<'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.0.push((decode_string(key).unwrap_or_default(), value));
        }
        Ok(())
    }
}
