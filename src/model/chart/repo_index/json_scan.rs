//! Takes one chart's list out of a JSON index, streaming past every other chart.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use super::{IndexLookup, releases};
use crate::base::limits::Limits;
use crate::base::yaml;

/// `None` if the index is not JSON or lacks the chart. The full parse then has the answer.
pub(super) fn scan(index: &[u8], name: &str, limits: &Limits) -> Option<IndexLookup> {
    let mut json = serde_json::Deserializer::from_slice(index);
    let Ok(Some(list)) = ValueAt(&["entries", name]).deserialize(&mut json) else {
        return None;
    };
    // JSON is YAML too, so the entries are read by the same rules.
    let list = yaml::parse(&list.to_string(), limits).ok()?;
    Some(IndexLookup::Releases(releases(&list, name)))
}

/// Follows these keys into nested objects, and yields the value at the end.
struct ValueAt<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for ValueAt<'_> {
    type Value = Option<Value>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        match self.0.split_first() {
            Some((key, inner_keys)) => json.deserialize_map(KeyFinder { key, inner_keys }),
            None => Value::deserialize(json).map(Some),
        }
    }
}

/// Visits one object on the way, and skips the values of all keys but one.
struct KeyFinder<'a> {
    key: &'a str,
    inner_keys: &'a [&'a str],
}

impl<'de> Visitor<'de> for KeyFinder<'_> {
    type Value = Option<Value>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some(key) = map.next_key::<String>()? {
            if key == self.key {
                found = map.next_value_seed(ValueAt(self.inner_keys))?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }
}
