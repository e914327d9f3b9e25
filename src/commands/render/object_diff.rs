//! Rendered Kubernetes objects, compared field by field. No secret's value gets into a result.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine as _;
use serde::Serialize;

use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::yaml::{self, Node, Value};

const HIDDEN: &str = "(secret)";

/// One object's values, by field path.
type Fields = BTreeMap<String, String>;

/// What one run of Helm gave: each object's label and fields, in order.
#[derive(Clone, Default)]
pub(crate) struct Rendered(Vec<(String, Fields)>);

/// What two runs with the same input gave.
#[derive(Default)]
pub(crate) struct Side {
    objects: BTreeMap<String, Fields>,
    /// The objects and fields that differed between the runs.
    pub(crate) unstable: BTreeSet<(String, String)>,
    secrets: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ObjectChange {
    /// `Kind/name`, or `Kind/namespace/name`.
    pub(crate) object: String,
    /// `added`, `removed` or `changed`.
    pub(crate) change: &'static str,
    pub(crate) fields: Vec<FieldChange>,
}

#[derive(Debug, Serialize)]
pub(crate) struct FieldChange {
    pub(crate) field: String,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

/// Whether a change to `field` makes a workload replace its pods.
pub(crate) fn restarts_pods(object: &str, field: &str) -> bool {
    let is_job = ["Job/", "CronJob/"]
        .iter()
        .any(|kind| object.starts_with(kind));
    !is_job && field.starts_with("spec.template.")
}

fn is_secret(object: &str, field: &str) -> bool {
    object.split(['/', ' ']).next() == Some("Secret")
        && ["data", "stringData"].contains(&field.split(['.', '[']).next().unwrap_or(field))
}

/// A scalar as text, in quotes where that makes it another value.
fn scalar(node: &Node) -> String {
    let Some(text) = node.text() else {
        return "null".into();
    };
    let could_be_other = text.is_empty()
        || text.parse::<f64>().is_ok()
        || ["true", "false", "null", "yes", "no", "on", "off"]
            .contains(&text.to_lowercase().as_str());
    if node.delimited && could_be_other {
        format!("\"{text}\"")
    } else {
        text.to_owned()
    }
}

fn flatten(node: &Node, field: String, fields: &mut Fields) {
    match &node.value {
        Value::Map(pairs) if !pairs.is_empty() => {
            for (key, value) in pairs
                .iter()
                .map(|(key, value)| (key.text().unwrap_or_default(), value))
            {
                let is_plain = key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
                flatten(
                    value,
                    if is_plain {
                        format!("{field}.{key}")
                    } else {
                        format!("{field}[{key}]")
                    },
                    fields,
                );
            }
        }
        Value::List(items)
            if items
                .iter()
                .any(|item| !matches!(item.value, Value::Scalar(_))) =>
        {
            // Items go by their name where they can, so that one insertion does not shift all the others.
            let names: BTreeSet<_> = items
                .iter()
                .filter_map(|item| item.get("name")?.text())
                .collect();
            for (index, item) in items.iter().enumerate() {
                let name = item
                    .get("name")
                    .and_then(Node::text)
                    .filter(|_| names.len() == items.len());
                flatten(
                    item,
                    name.map_or_else(
                        || format!("{field}[{index}]"),
                        |name| format!("{field}[name={name}]"),
                    ),
                    fields,
                );
            }
        }
        other => {
            let value = match other {
                Value::Scalar(_) => scalar(node),
                Value::List(items) => {
                    format!(
                        "[{}]",
                        items.iter().map(scalar).collect::<Vec<_>>().join(", ")
                    )
                }
                Value::Map(_) => "{}".into(),
            };
            fields.insert(field.trim_start_matches('.').to_owned(), value);
        }
    }
}

impl Rendered {
    pub(crate) fn parse(output: &str, limits: &Limits) -> Result<Rendered> {
        fn collect(node: &Node, objects: &mut Vec<(String, Fields)>) {
            let kind = node.get("kind").and_then(Node::text).unwrap_or("(no kind)");
            if let Some(items) = node.get("items").filter(|_| kind.ends_with("List")) {
                return items.items().iter().for_each(|item| collect(item, objects));
            }
            let about = |key: &str| node.get("metadata")?.get(key)?.text();
            let (label, mut fields) = (
                [
                    Some(kind),
                    about("namespace"),
                    about("name").or(about("generateName")),
                ]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("/"),
                Fields::new(),
            );
            flatten(node, String::new(), &mut fields);
            objects.push((label, fields));
        }
        let mut objects = Vec::new();
        yaml::documents(output, usize::MAX, limits)?
            .iter()
            .filter(|node| !node.pairs().is_empty())
            .for_each(|node| collect(node, &mut objects));
        Ok(Rendered(objects))
    }

    fn secrets(&self) -> impl Iterator<Item = String> {
        let values = self.0.iter().flat_map(|(object, fields)| {
            fields
                .iter()
                .filter(|(field, _)| is_secret(object, field))
                .map(|(_, value)| value.trim_matches('"').trim())
        });
        let base64 = base64::prelude::BASE64_STANDARD;
        let spellings = move |value: &str| {
            [
                Some(value.to_owned()),
                Some(base64.encode(value)),
                base64
                    .decode(value)
                    .ok()
                    .and_then(|bytes| String::from_utf8(bytes).ok()),
            ]
        };
        // Shorter text would match all over the place, and is no secret worth the name.
        values
            .filter(|value| value.len() >= 6)
            .flat_map(spellings)
            .flatten()
            .map(|value| value.trim().to_owned())
            .filter(|value| value.len() >= 6)
    }
}

impl Side {
    pub(crate) fn new(first: &Rendered, second: &Rendered) -> Side {
        let mut side = Side {
            secrets: first.secrets().chain(second.secrets()).collect(),
            ..Side::default()
        };
        let (mut others, kind): (Vec<_>, _) = (second.0.iter().collect(), |label: &str| {
            label.split('/').next().unwrap_or_default().to_owned()
        });
        for (label, fields) in &first.0 {
            // An object with a random name is matched to one of its kind that has no namesake either.
            let is_stray = |other: &str| {
                kind(other) == kind(label) && !first.0.iter().any(|(known, _)| known == other)
            };
            let twin = others
                .iter()
                .position(|(other, _)| other == label)
                .or_else(|| others.iter().position(|(other, _)| is_stray(other)))
                .map(|at| others.remove(at));
            let mut label = match twin.filter(|(other, _)| other != label) {
                Some((other, _)) => {
                    let shared: String = label
                        .chars()
                        .zip(other.chars())
                        .take_while(|(a, b)| a == b)
                        .map(|(c, _)| c)
                        .collect();
                    format!("{}*", shared.trim_end_matches(char::is_alphanumeric))
                }
                None => label.clone(),
            };
            let repeats = side
                .objects
                .range(label.clone()..)
                .take_while(|(known, _)| known.starts_with(&label))
                .filter(|(known, _)| **known == label || known[label.len()..].starts_with(" ("))
                .count();
            if repeats > 0 {
                label = format!("{label} ({})", repeats + 1);
            }
            let empty = Fields::new();
            let again = twin.map_or(&empty, |(_, fields)| fields);
            side.unstable.extend(
                fields
                    .keys()
                    .chain(again.keys())
                    .filter(|field| fields.get(*field) != again.get(*field))
                    .map(|field| (label.clone(), field.clone())),
            );
            side.objects.insert(label, fields.clone());
        }
        side
    }

    /// `text` without the values of this side's Secrets.
    pub(crate) fn hide_secrets(&self, text: &str) -> String {
        self.secrets
            .iter()
            .fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }
}

/// What differs, leaving out each field that either side renders differently each time.
pub(crate) fn compare(before: &Side, after: &Side) -> Vec<ObjectChange> {
    let (empty, mut changes) = (Fields::new(), Vec::new());
    for object in before
        .objects
        .keys()
        .chain(after.objects.keys())
        .collect::<BTreeSet<_>>()
    {
        let (old, new) = (before.objects.get(object), after.objects.get(object));
        let (old_fields, new_fields) = (old.unwrap_or(&empty), new.unwrap_or(&empty));
        let field = |field: &String| {
            let hide = |value: &String| {
                if is_secret(object, field) {
                    HIDDEN.to_owned()
                } else {
                    before.hide_secrets(&after.hide_secrets(value))
                }
            };
            let (old, new) = (old_fields.get(field), new_fields.get(field));
            let is_noise = [before, after]
                .iter()
                .any(|side| side.unstable.contains(&(object.clone(), field.clone())));
            (old != new && !is_noise).then(|| FieldChange {
                field: field.clone(),
                before: old.map(hide),
                after: new.map(hide),
            })
        };
        let fields: Vec<_> = old_fields
            .keys()
            .chain(new_fields.keys())
            .filter(|_| new.is_some())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(field)
            .collect();
        let change = if old.is_none() {
            "added"
        } else if new.is_none() {
            "removed"
        } else {
            "changed"
        };
        if change != "changed" || !fields.is_empty() {
            changes.push(ObjectChange {
                object: object.clone(),
                change,
                fields,
            });
        }
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn side(first: &str, second: &str) -> Side {
        let [first, second] =
            [first, second].map(|text| Rendered::parse(text, &Limits::default()).unwrap());
        Side::new(&first, &second)
    }

    fn lines(before: &Side, after: &Side) -> Vec<String> {
        let show = |object: &ObjectChange| {
            object
                .fields
                .iter()
                .map(|field| {
                    format!(
                        "{} {} {:?} {:?}",
                        object.object, field.field, field.before, field.after
                    )
                })
                .collect::<Vec<_>>()
        };
        compare(before, after).iter().flat_map(show).collect()
    }

    #[test]
    fn named_items_do_not_shift_and_types_count() {
        let (old, new) = (
            "kind: Pod\nenv: [{name: B, value: 1}]",
            "kind: Pod\nenv: [{name: A}, {name: B, value: '1'}]",
        );
        assert_eq!(
            lines(&side(old, old), &side(new, new)),
            [
                r#"Pod env[name=A].name None Some("A")"#,
                r#"Pod env[name=B].value Some("1") Some("\"1\"")"#
            ]
        );
    }

    #[test]
    fn a_secret_is_hidden_wherever_it_turns_up() {
        let text = |password: &str| {
            format!(
                "kind: Secret\nstringData: {{p: {password}}}\n---\nkind: ConfigMap\ndata: {{url: 'db://u:{password}@h'}}"
            )
        };
        let changes = lines(
            &side(&text("hunter2"), &text("hunter2")),
            &side(&text("swordfish"), &text("swordfish")),
        )
        .join("\n");
        assert!(
            changes.contains("stringData.p")
                && changes.contains("db://u:(secret)@h")
                && !changes.contains("hunter2")
                && !changes.contains("swordfish")
        );
    }

    #[test]
    fn a_random_name_is_unstable_and_no_change() {
        let pod = |name: &str| format!("kind: Pod\nmetadata: {{name: test-{name}}}");
        let (before, after) = (
            side(&pod("ab1"), &pod("ax2")),
            side(&pod("qq3"), &pod("zz4")),
        );
        assert!(compare(&before, &after).is_empty());
        assert_eq!(
            after.unstable,
            BTreeSet::from([("Pod/test-*".into(), "metadata.name".into())])
        );
    }
}
