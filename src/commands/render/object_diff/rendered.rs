//! Reads the objects in Helm's output.

use super::fields::{self, Fields};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::yaml::{self, Node};

/// What one run of Helm gave.
#[derive(Clone, Default)]
pub(crate) struct Rendered {
    /// In the order of the output.
    pub(super) objects: Vec<RenderedObject>,
}

#[derive(Clone)]
pub(super) struct RenderedObject {
    /// `Kind/name`, or `Kind/namespace/name`.
    pub(super) label: String,
    pub(super) fields: Fields,
}

impl Rendered {
    pub(crate) fn parse(output: &str, limits: &Limits) -> Result<Rendered> {
        let mut rendered = Rendered::default();
        for document in yaml::documents(output, usize::MAX, limits)? {
            if !document.pairs().is_empty() {
                rendered.add(&document, None);
            }
        }
        Ok(rendered)
    }

    /// Adds one object, or each object in a `List`. The items of a list such as `SecretList` may
    /// leave out their kind, which is then `implied_kind`.
    fn add(&mut self, node: &Node, implied_kind: Option<&str>) {
        let kind = node.get("kind").and_then(Node::text).or(implied_kind);
        if let Some(item_kind) = kind.and_then(|kind| kind.strip_suffix("List"))
            && let Some(list) = node.get("items")
        {
            for item in list.items() {
                self.add(item, Some(item_kind).filter(|kind| !kind.is_empty()));
            }
            return;
        }
        let mut fields = fields::flatten(node);
        if let Some(kind) = kind {
            fields.insert("kind".to_owned(), kind.to_owned());
        }
        self.objects.push(RenderedObject {
            label: label(kind.unwrap_or("(no kind)"), node),
            fields,
        });
    }

    pub(super) fn has_label(&self, label: &str) -> bool {
        self.objects.iter().any(|object| object.label == label)
    }
}

impl RenderedObject {
    pub(super) fn kind(&self) -> &str {
        match self.label.split_once('/') {
            Some((kind, _)) => kind,
            None => &self.label,
        }
    }
}

fn label(kind: &str, object: &Node) -> String {
    let namespace = metadata(object, "namespace");
    let name = metadata(object, "name").or(metadata(object, "generateName"));
    let mut parts = vec![kind];
    parts.extend(namespace);
    parts.extend(name);
    parts.join("/")
}

fn metadata<'a>(object: &'a Node, key: &str) -> Option<&'a str> {
    object.get("metadata")?.get(key)?.text()
}
