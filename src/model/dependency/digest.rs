//! The `digest` of a Chart.lock. Helm hashes the declared and the locked dependencies as Go writes
//! them in JSON (`HashReq` in its `internal/resolver`), so every byte of that matters.

use serde_json::{Map, Value, json};

use super::Dependency;
use super::declared::as_helm_reads;
use crate::base::digest::Digest;
use crate::base::yaml::{self, Node};

/// Each of `declared` has to have its repository as a URL, not as a name.
pub(super) fn of(declared: &[Dependency], locked: &[Dependency]) -> String {
    hash(&json!([list(declared), list(locked)]))
}

/// What Helm 2 wrote, and later ones still accept for a chart of `apiVersion: v1`.
pub(super) fn of_helm_2(declared: &[Dependency]) -> String {
    hash(&json!({ "dependencies": list(declared) }))
}

fn hash(value: &Value) -> String {
    let mut text = value.to_string();
    // Go escapes what would mean something in HTML or end a line of JavaScript.
    for special in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        text = text.replace(special, &format!("\\u{:04x}", u32::from(special)));
    }
    Digest::of(text.as_bytes()).to_string()
}

fn list(dependencies: &[Dependency]) -> Vec<Value> {
    dependencies.iter().map(fields).collect()
}

/// In the order of Helm's struct, which leaves out all empty fields but two.
fn fields(dependency: &Dependency) -> Value {
    let node = &dependency.node;
    let text = |key| node.field(key).map(as_helm_reads).unwrap_or_default();
    let tags = node.field_items("tags").iter().map(as_helm_reads);
    let imports = node.field_items("import-values").iter().map(as_json);
    let is_enabled = node.field("enabled").map(as_json) == Some(json!(true));
    let all = [
        ("name", json!(text("name"))),
        ("version", json!(text("version"))),
        ("repository", json!(dependency.repository)),
        ("condition", json!(text("condition"))),
        ("tags", Value::from_iter(tags)),
        ("enabled", json!(is_enabled)),
        ("import-values", Value::from_iter(imports)),
        ("alias", json!(text("alias"))),
    ];
    let mut fields = Map::new();
    for (key, value) in all {
        let is_empty = [json!(""), json!([]), json!(false)].contains(&value);
        if !is_empty || ["name", "repository"].contains(&key) {
            fields.insert(key.to_owned(), value);
        }
    }
    Value::Object(fields)
}

fn as_json(node: &Node) -> Value {
    match &node.value {
        _ if node.is_null() => Value::Null,
        yaml::Value::Scalar(text) if node.is_string() => json!(**text),
        yaml::Value::Scalar(text) => match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "y" => json!(true),
            "false" | "no" | "off" | "n" => json!(false),
            _ => serde_json::from_str(text).unwrap_or_else(|_| json!(**text)),
        },
        yaml::Value::List(items) => items.iter().map(as_json).collect(),
        yaml::Value::Map(pairs) => {
            let mut pairs = Vec::from_iter(pairs.iter());
            pairs.sort_by_key(|(key, _)| key.spelling());
            let fields = pairs.into_iter();
            Value::from_iter(fields.map(|(key, value)| (key.spelling(), as_json(value))))
        }
    }
}
