//! A serde deserializer over toml-spanner, which parses several times as fast as the `toml` crate. Every call
//! reads the config, so the difference matters.

use std::fmt;
use std::slice::Iter;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Unexpected, Visitor};
use toml_spanner::{Arena, Item, Key, Span, Value};

pub fn from_str<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let arena = Arena::new();
    let document = toml_spanner::parse(text, &arena)
        .map_err(|error| Error { message: error.message(text), offset: None }.with_span(error.span()))?;
    T::deserialize(ItemDeserializer(document.table().as_item()))
}

#[derive(Debug)]
pub struct Error {
    pub message: String,
    /// The byte offset at which the error starts.
    pub offset: Option<usize>,
}

impl Error {
    /// Sets `offset` from `span`, unless a nested value has already set it.
    fn with_span(self, span: Span) -> Self {
        Self { offset: self.offset.or(Some(span.start as usize)), ..self }
    }
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { message: message.to_string(), offset: None }
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

struct ItemDeserializer<'a>(&'a Item<'a>);

impl<'a> ItemDeserializer<'a> {
    fn deserialize_with_span<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value, Error> {
        let span = self.0.span();
        seed.deserialize(self).map_err(|error| error.with_span(span))
    }

    /// Keeps a struct's large code for values other than tables away from the code that every call runs.
    #[inline(never)]
    fn deserialize_out_of_line<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_any(self, visitor)
    }
}

impl<'a> de::Deserializer<'a> for ItemDeserializer<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match (self.0.value(), self.0.as_i64()) {
            (Value::String(text), _) => visitor.visit_borrowed_str(text),
            (Value::Boolean(value), _) => visitor.visit_bool(*value),
            (Value::Float(number), _) => visitor.visit_f64(*number),
            (Value::Array(array), _) => visitor.visit_seq(ArrayAccess(array.iter())),
            (Value::Table(table), _) => visitor.visit_map(TableAccess(table.iter())),
            (_, Some(number)) => visitor.visit_i64(number),
            _ => Err(de::Error::invalid_type(Unexpected::Other(self.0.type_str()), &visitor)),
        }
    }

    fn deserialize_struct<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        match self.0.as_table() {
            Some(table) => visitor.visit_map(TableAccess(table.iter())),
            None => self.deserialize_out_of_line(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        match self.0.as_str() {
            Some(name) => visitor.visit_enum(StrDeserializer::new(name)),
            None if self.0.as_table().is_some() => Err(de::Error::custom(
                "expected a string, not a table; a key with a dot needs quotes, as in `\"git.clean\" = \"off\"`",
            )),
            None => Err(de::Error::invalid_type(Unexpected::Other(self.0.type_str()), &"a string")),
        }
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>> bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf
        unit unit_struct newtype_struct seq tuple tuple_struct map identifier ignored_any
    }
}

struct ArrayAccess<'a>(Iter<'a, Item<'a>>);

impl<'a> SeqAccess<'a> for ArrayAccess<'a> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.0.next().map(|item| ItemDeserializer(item).deserialize_with_span(seed)).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

struct TableAccess<'a>(Iter<'a, (Key<'a>, Item<'a>)>);

impl<'a> MapAccess<'a> for TableAccess<'a> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        let Some((key, _)) = self.0.as_slice().first() else { return Ok(None) };
        let name = StrDeserializer::<Error>::new(key.name);
        seed.deserialize(name).map(Some).map_err(|error| error.with_span(key.span))
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let (_, item) = self.0.next().ok_or_else(|| de::Error::custom("a value with no key"))?;
        ItemDeserializer(item).deserialize_with_span(seed)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}
