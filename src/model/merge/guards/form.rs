//! Whether a merged file is still well formed, as a template or as YAML.

use std::collections::{BTreeMap, HashSet};

use memchr::memmem;

use super::{MergedTrees, text_at};
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::yaml::{self, KeyPath, Node};
use crate::base::{text, wording};
use crate::model::chart::role::{self, FileRole};
use crate::model::chart::template::{self, Template};
use crate::model::merge::objection::{LineObjection, Objection};

/// Our and their text of a file, and the merged one. `None` if that is just ours, which may have
/// followed a rename.
fn merged_texts<'a>(trees: MergedTrees<'a>, path: &TreePath) -> Option<([&'a [u8]; 2], &'a [u8])> {
    let ours = text_at(trees.sides.ours, path);
    let theirs = text_at(trees.sides.theirs, path);
    let merged = text_at(trees.merged, path);
    (merged != ours).then_some(([ours, theirs], merged))
}

/// A file outside templates/ may be one too, by way of `tpl`.
pub(super) fn unbalanced(trees: MergedTrees<'_>, path: &TreePath) -> Option<LineObjection> {
    let (sides, merged) = merged_texts(trees, path)?;
    // Values hold many templates, each in a string, and comments with examples.
    let role = FileRole::of(path);
    if role == FileRole::PlainYaml && parse_yaml(merged).is_ok() {
        return None;
    }
    let imbalance = Template::parse(merged).err()?;
    let sides_balance = sides.iter().all(|side| Template::parse(side).is_ok());
    sides_balance.then(|| LineObjection {
        line: text::line_at(merged, imbalance.offset),
        objection: Objection::Unbalanced(imbalance.to_string()),
    })
}

/// A subchart may define a name again on purpose, so only the chart's own templates count.
pub(super) fn defined_twice(trees: MergedTrees<'_>, path: &TreePath) -> Option<LineObjection> {
    if !FileRole::of(path).is_template() {
        return None;
    }
    let merged = text_at(trees.merged, path);
    let defines = Template::parse(merged).ok()?.defines;
    if defines.is_empty() {
        return None;
    }
    let now = definers(trees.merged, path);
    let in_ours = definers(trees.sides.ours, path);
    let in_theirs = definers(trees.sides.theirs, path);
    defines.iter().rev().find_map(|define| {
        let files = now.get(define.name)?;
        let sides = [&in_ours, &in_theirs].map(|side| side.get(define.name).map_or(0, Vec::len));
        if files.len() < 2 || sides.iter().any(|count| *count >= files.len()) {
            return None;
        }
        let other = files.iter().find(|file| **file != path).unwrap_or(&path);
        Some(LineObjection {
            line: text::line_at(merged, define.span.start),
            objection: Objection::DefinedTwice {
                quoted: wording::quote_line(define.name),
                other: (*other).clone(),
            },
        })
    })
}

/// For each name that the templates beside `path` define, the file of each definition.
fn definers<'a>(tree: &'a Tree, path: &TreePath) -> BTreeMap<&'a [u8], Vec<&'a TreePath>> {
    let folder = role::templates_folder(path).unwrap_or_else(|| role::chart_folder(tree, path));
    let mut definers: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (file, _) in tree::inside(tree, folder) {
        let template = Template::parse(text_at(tree, file)).unwrap_or_default();
        for define in template.defines {
            definers.entry(define.name).or_default().push(file);
        }
    }
    definers
}

pub(super) fn bad_yaml(trees: MergedTrees<'_>, path: &TreePath) -> Option<LineObjection> {
    let (sides, merged) = merged_texts(trees, path)?;
    let is_plain = match FileRole::of(path) {
        FileRole::PlainYaml => true,
        FileRole::YamlTemplate => memmem::find(merged, template::OPENING).is_none(),
        FileRole::TextTemplate | FileRole::Other => false,
    };
    if !is_plain {
        return None;
    }
    let mut known_repeats = HashSet::new();
    for side in sides {
        let repeats = repeated_keys(&parse_yaml(side).ok()?);
        known_repeats.extend(
            repeats
                .into_iter()
                .map(|repeat| repeat.path.without_items()),
        );
    }
    match parse_yaml(merged) {
        Ok(documents) => {
            let mut repeats = repeated_keys(&documents).into_iter();
            let new =
                repeats.find(|repeat| !known_repeats.contains(&repeat.path.without_items()))?;
            Some(LineObjection {
                line: new.line,
                objection: Objection::KeyTwice(new.path),
            })
        }
        Err(error) => {
            let finding = Finding::from(error);
            Some(LineObjection {
                line: finding.line.unwrap_or(1),
                objection: Objection::NotYaml(finding.message),
            })
        }
    }
}

fn parse_yaml(bytes: &[u8]) -> Result<Vec<Node>> {
    yaml::documents_as_written(&text::decode(bytes)?, &Limits::default())
}

struct RepeatedKey {
    path: KeyPath,
    line: usize,
}

fn repeated_keys(documents: &[Node]) -> Vec<RepeatedKey> {
    let mut repeats = Vec::new();
    for document in documents {
        collect_repeats(document, &KeyPath::default(), &mut repeats);
    }
    repeats
}

fn collect_repeats(node: &Node, path: &KeyPath, repeats: &mut Vec<RepeatedKey>) {
    for (index, item) in node.items().iter().enumerate() {
        collect_repeats(item, &path.item(index), repeats);
    }
    let mut seen = HashSet::new();
    for (key, value) in node.pairs() {
        let path = path.key(key.spelling());
        if !seen.insert(key.spelling()) {
            repeats.push(RepeatedKey {
                path: path.clone(),
                line: key.line,
            });
        }
        collect_repeats(value, &path, repeats);
    }
}
