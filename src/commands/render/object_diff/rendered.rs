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
                rendered.add(&document);
            }
        }
        Ok(rendered)
    }

    /// Adds one object, or each object in a `List`.
    fn add(&mut self, node: &Node) {
        let kind = node.get("kind").and_then(Node::text).unwrap_or("(no kind)");
        if kind.ends_with("List")
            && let Some(list) = node.get("items")
        {
            for item in list.items() {
                self.add(item);
            }
            return;
        }
        self.objects.push(RenderedObject {
            label: label(kind, node),
            fields: fields::flatten(node),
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
