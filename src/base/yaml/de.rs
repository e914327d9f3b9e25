//! Fills serde types from a YAML tree. Errors carry the line, and an unknown key the nearest known one.

use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

use super::{Node, Value};
use crate::base::error::{Error, Result};
use crate::base::hint::Hint;
use crate::base::wording;

/// Reads `node` as a `T`. `hint` is the advice for a value of the wrong kind.
pub(crate) fn read<T: DeserializeOwned>(node: &Node, hint: impl Into<Hint>) -> Result<T> {
    T::deserialize(node).map_err(|fault| {
        Error::invalid(
            fault.message,
            fault.hint.map_or_else(|| hint.into(), Hint::from),
        )
        .on_line(fault.line.unwrap_or(node.line))
    })
}

#[derive(Debug)]
pub(crate) struct Fault {
    message: String,
    hint: Option<String>,
    line: Option<usize>,
}

impl Fault {
    fn new(message: String, hint: Option<String>) -> Fault {
        Fault {
            message,
            hint,
            line: None,
        }
    }

    fn near(mut self, node: &Node) -> Fault {
        self.line.get_or_insert(node.line);
        self
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Fault {
        Fault::new(message.to_string(), None)
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Fault {
        let nearest = wording::nearest(key, known.iter().copied()).unwrap_or_default();
        let hint = format!(
            "did you mean `{nearest}`? The keys here are {}",
            known.join(", ")
        );
        Fault::new(format!("unknown key `{key}`"), Some(hint))
    }

    fn missing_field(key: &'static str) -> Fault {
        Fault::new(format!("the key `{key}` is missing"), None)
    }
}

impl Node {
    fn wrong(&self, wanted: &str) -> Fault {
        let found = match &self.value {
            _ if self.is_null() => "nothing".to_owned(),
            Value::Scalar(text) => format!("`{}`", wording::clip(text, 60)),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "a map".to_owned(),
        };
        Fault::new(format!("expected {wanted}, but found {found}"), None).near(self)
    }

    fn repeated_key(&self) -> Option<Fault> {
        let mut seen = std::collections::HashMap::with_capacity(self.pairs().len());
        self.pairs().iter().find_map(|(key, _)| {
            let first = seen.insert(key.text()?, key.line)?;
            let message = format!(
                "duplicate key `{}`, first given on line {first}",
                key.text()?
            );
            let hint =
                "remove one of the two; each item of a list starts with its own `- `".to_owned();
            Some(Fault::new(message, Some(hint)).near(key))
        })
    }
}

impl<'de> IntoDeserializer<'de, Fault> for &Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for &Node {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.value {
            Value::Scalar(_) => self.deserialize_str(visitor),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor
            .visit_str(self.text().ok_or_else(|| self.wrong("text"))?)
            .map_err(|fault: Fault| fault.near(self))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_u64(
            self.text()
                .and_then(|text| text.parse().ok())
                .ok_or_else(|| self.wrong("a whole number"))?,
        )
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let value = if self.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        };
        value.map_err(|fault: Fault| fault.near(self))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if !matches!(self.value, Value::List(_)) && !self.is_null() {
            return Err(self.wrong("a list, as in `[a, b]`"));
        }
        visitor
            .visit_seq(SeqDeserializer::new(self.items().iter()))
            .map_err(|fault: Fault| fault.near(self))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if !matches!(self.value, Value::Map(_)) && !self.is_null() {
            return Err(self.wrong("`key: value` pairs"));
        }
        if let Some(fault) = self.repeated_key() {
            return Err(fault);
        }
        let pairs = MapDeserializer::new(self.pairs().iter().map(|(key, value)| (key, value)));
        visitor
            .visit_map(pairs)
            .map_err(|fault: Fault| fault.near(self))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.deserialize_map(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 f32 f64 char bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct enum identifier
    }
}
