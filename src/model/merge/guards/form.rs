//! Whether a merged file is still well formed, as a template or as YAML.

use std::collections::{BTreeMap, HashSet};

use memchr::memmem;

use super::{MergedTrees, text_at};
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::yaml::{self, KeyPath, Node};
use crate::base::{text, wording};
use crate::model::chart::template::{self, Template};
use crate::model::merge::bundle::Bundle;
use crate::model::merge::objection::{LineObjection, Objection};
use crate::model::merge::outline;
use crate::model::role::FileRole;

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
    let parses = |part: &Part<'_>| parse_yaml(part.merged).is_ok();
    if role == FileRole::PlainYaml && changed_parts(sides, merged).iter().all(parses) {
        return None;
    }
    let imbalance = Template::parse(merged).err()?;
    let sides_balance = sides.iter().all(|side| Template::parse(side).is_ok());
    sides_balance.then(|| LineObjection {
        line: text::line_at(merged, imbalance.offset),
        objection: Objection::Unbalanced(imbalance.to_string()),
    })
}

pub(super) fn undeclared(trees: MergedTrees<'_>, path: &TreePath) -> Option<LineObjection> {
    let (sides, merged) = merged_texts(trees, path)?;
    let undeclared_in = |text| Template::parse(text).ok()?.undeclared;
    let name = undeclared_in(merged).filter(|_| FileRole::of(path).is_template())?;
    if sides.into_iter().any(|side| undeclared_in(side).is_some()) {
        return None;
    }
    Some(LineObjection {
        line: text::line_at(merged, name.start),
        objection: Objection::Undeclared {
            quoted: wording::quote_line(&merged[name]),
        },
    })
}

/// An alias means the last anchor of its name, so a second one takes the first one's aliases.
pub(super) fn anchor_twice(trees: MergedTrees<'_>, path: &TreePath) -> Option<LineObjection> {
    let (sides, merged) = merged_texts(trees, path)?;
    if FileRole::of(path) != FileRole::PlainYaml {
        return None;
    }
    let [ours, theirs] = sides.map(anchors);
    anchors(merged).into_iter().find_map(|(anchor, lines)| {
        let most = [&ours, &theirs].map(|side| side.get(anchor).map_or(1, Vec::len));
        let line = *lines.get(most[0].max(most[1]))?;
        let quoted = wording::quote_line(anchor);
        let objection = Objection::AnchorTwice { quoted };
        Some(LineObjection { line, objection })
    })
}

/// The numbers of the lines on which each anchor is put on a key's value.
fn anchors(bytes: &[u8]) -> BTreeMap<&[u8], Vec<usize>> {
    let mut anchors: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (line, number) in text::lines(bytes).into_iter().zip(1..) {
        let value = outline::key_and_value(line).map(|(_, value)| value);
        let word = value.and_then(|value| value.split(|byte| *byte == b' ').next());
        if let Some(anchor) = word.filter(|word| word.starts_with(b"&")) {
            anchors.entry(anchor).or_default().push(number);
        }
    }
    anchors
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
    changed_parts(sides, merged).into_iter().find_map(|part| {
        let mut objection = bad_part(&part)?;
        objection.line += part.lines_before;
        Some(objection)
    })
}

/// Some documents of a merged file, and what the two sides have there.
struct Part<'a> {
    sides: [&'a [u8]; 2],
    merged: &'a [u8],
    lines_before: usize,
}

/// Of a large file, each document that is not just theirs. Otherwise the whole file.
fn changed_parts<'a>(sides: [&'a [u8]; 2], merged: &'a [u8]) -> Vec<Part<'a>> {
    let ([Some(ours), Some(theirs)], Some(result)) =
        (sides.map(Bundle::if_large), Bundle::if_large(merged))
    else {
        return vec![Part {
            sides,
            merged,
            lines_before: 0,
        }];
    };
    let upstreams: HashSet<&[u8]> = theirs.documents.iter().map(|it| it.text).collect();
    let mut parts = Vec::new();
    for document in &result.documents {
        if upstreams.contains(document.text) {
            continue;
        }
        let found = [&ours, &theirs].map(|side| side.counterpart(document));
        parts.push(Part {
            sides: found.map(|side| side.map_or(&[][..], |side| side.text)),
            merged: document.text,
            lines_before: document.lines_before,
        });
    }
    parts
}

fn bad_part(&Part { sides, merged, .. }: &Part<'_>) -> Option<LineObjection> {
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
