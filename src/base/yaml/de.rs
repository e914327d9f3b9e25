//! Fills serde types from a YAML tree. An error names its line, and for an unknown key the nearest
//! known one.

use std::collections::HashMap;
use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

use super::node::{Node, Value};
use crate::base::error::{Error, Result};
use crate::base::hint::Hint;
use crate::base::wording;

/// How many characters of an unexpected scalar an error quotes.
const QUOTED_CHARS: usize = 60;

/// Reads `node` as a `T`. `hint` is for errors that bring no hint of their own.
pub(crate) fn read<T: DeserializeOwned>(node: &Node, hint: impl Into<Hint>) -> Result<T> {
    T::deserialize(node).map_err(|error| {
        let hint = match error.hint {
            Some(own) => Hint::from(own),
            None => hint.into(),
        };
        let line = error.line.unwrap_or(node.line);
        Error::invalid(error.message, hint).on_line(line)
    })
}

/// Why a tree does not fit a type.
#[derive(Debug)]
pub(crate) struct ShapeError {
    message: String,
    hint: Option<String>,
    line: Option<usize>,
}

impl ShapeError {
    fn new(message: String) -> ShapeError {
        ShapeError {
            message,
            hint: None,
            line: None,
        }
    }

    fn with_hint(mut self, hint: impl Into<String>) -> ShapeError {
        self.hint = Some(hint.into());
        self
    }

    /// Names the line of `node`, unless a node further in already named its own.
    fn at(mut self, node: &Node) -> ShapeError {
        self.line.get_or_insert(node.line);
        self
    }
}

impl fmt::Display for ShapeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ShapeError {}

impl de::Error for ShapeError {
    fn custom<T: fmt::Display>(message: T) -> ShapeError {
        ShapeError::new(message.to_string())
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> ShapeError {
        let nearest = wording::nearest(key, known.iter().copied()).unwrap_or_default();
        let known = known.join(", ");
        let hint = format!("did you mean `{nearest}`? The keys here are {known}");
        ShapeError::new(format!("unknown key `{key}`")).with_hint(hint)
    }

    fn missing_field(key: &'static str) -> ShapeError {
        ShapeError::new(format!("the key `{key}` is missing"))
    }
}

fn unexpected(node: &Node, expected: &str) -> ShapeError {
    let found = match &node.value {
        Value::Scalar(_) if node.is_null() => "nothing".to_owned(),
        Value::Scalar(text) => format!("`{}`", wording::clip(text, QUOTED_CHARS)),
        Value::List(_) => "a list".to_owned(),
        Value::Map(_) => "a map".to_owned(),
    };
    ShapeError::new(format!("expected {expected}, but found {found}")).at(node)
}

fn require_unique_keys(map: &Node) -> Result<(), ShapeError> {
    let mut lines = HashMap::with_capacity(map.pairs().len());
    for (key, _) in map.pairs() {
        let Some(name) = key.text() else {
            continue;
        };
        if let Some(first_line) = lines.insert(name, key.line) {
            let message = format!("duplicate key `{name}`, first given on line {first_line}");
            let hint = "remove one of the two; each item of a list starts with its own `- `";
            return Err(ShapeError::new(message).with_hint(hint).at(key));
        }
    }
    Ok(())
}

impl<'de> IntoDeserializer<'de, ShapeError> for &Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for &Node {
    type Error = ShapeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        match &self.value {
            Value::Scalar(_) => self.deserialize_str(visitor),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        let Some(text) = self.text() else {
            return Err(unexpected(self, "text"));
        };
        visitor
            .visit_str(text)
            .map_err(|error: ShapeError| error.at(self))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        let Some(number) = self.text().and_then(|text| text.parse().ok()) else {
            return Err(unexpected(self, "a whole number"));
        };
        visitor.visit_u64(number)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        let Some(truth) = self
            .text()
            .and_then(|text| text.to_lowercase().parse().ok())
        else {
            return Err(unexpected(self, "`true` or `false`"));
        };
        visitor.visit_bool(truth)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        let value = if self.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        };
        value.map_err(|error| error.at(self))
    }

    /// Null counts as an empty list.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        if !matches!(self.value, Value::List(_)) && !self.is_null() {
            return Err(unexpected(self, "a list, as in `[a, b]`"));
        }
        visitor
            .visit_seq(SeqDeserializer::new(self.items().iter()))
            .map_err(|error: ShapeError| error.at(self))
    }

    /// Null counts as an empty map.
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        if !matches!(self.value, Value::Map(_)) && !self.is_null() {
            return Err(unexpected(self, "`key: value` pairs"));
        }
        require_unique_keys(self)?;
        let pairs = self.pairs().iter().map(|(key, value)| (key, value));
        visitor
            .visit_map(MapDeserializer::new(pairs))
            .map_err(|error: ShapeError| error.at(self))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        _fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, ShapeError> {
        self.deserialize_map(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 f32 f64 char bytes byte_buf unit unit_struct
        newtype_struct tuple tuple_struct enum identifier
    }
}
