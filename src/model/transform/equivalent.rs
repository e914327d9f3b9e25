//! Finds the transforms that would do what a patch does, where that only sets or deletes keys.

use super::placeholders::{APP_VERSION, CHART_VERSION};
use super::{Action, KeyChange, Transform};
use crate::base::file::Entry;
use crate::base::glob::Rule;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::{self, Tree};
use crate::base::yaml::{self, KeyPath, NewValue, Node};
use crate::model::role::FileRole;

/// A note can show no more keys than this.
const MOST_KEYS: usize = 12;

/// The keys in which two versions of a file differ.
#[derive(Default)]
struct KeyDiff {
    set: Vec<(KeyPath, NewValue)>,
    deleted: Vec<KeyPath>,
}

/// The transforms of the chart in `dest` that lead from `before` to the data of `after`. `None`
/// if the change is more than a few keys of plain YAML in that chart.
pub(crate) fn for_whole_change(
    dest: &TreePath,
    before: &Tree,
    after: &Tree,
    limits: &Limits,
) -> Option<Vec<Transform>> {
    let mut transforms = Vec::new();
    let mut key_count = 0;
    for path in tree::differing(before, after) {
        let diff = KeyDiff::of(dest, &path, before, after, limits)?;
        key_count += diff.set.len() + diff.deleted.len();
        transforms.extend(diff.into_transforms(dest, &path)?);
    }
    (1..=MOST_KEYS).contains(&key_count).then_some(transforms)
}

/// The same for the part of the change that is at or below `key` in the file `path`.
pub(crate) fn for_key(
    dest: &TreePath,
    [before, after]: [&Tree; 2],
    path: &TreePath,
    key: &KeyPath,
    limits: &Limits,
) -> Option<Vec<Transform>> {
    let mut diff = KeyDiff::of(dest, path, before, after, limits)?;
    diff.set.retain(|(own, _)| own.is_within(key));
    diff.deleted.retain(|own| own.is_within(key));
    if !(1..=MOST_KEYS).contains(&(diff.set.len() + diff.deleted.len())) {
        return None;
    }
    diff.into_transforms(dest, path)
}

impl KeyDiff {
    fn of(
        dest: &TreePath,
        path: &TreePath,
        before: &Tree,
        after: &Tree,
        limits: &Limits,
    ) -> Option<KeyDiff> {
        let read = |tree: &Tree| {
            let text = text::decode(tree.get(path).and_then(Entry::known)?.bytes()).ok()?;
            let mut documents = yaml::documents(&text, 2, limits).ok()?;
            documents
                .pop()
                .filter(|root| root.is_map() && documents.is_empty())
        };
        if FileRole::of(path) != FileRole::PlainYaml {
            return None;
        }
        let old = read(before)?;
        let mut diff = KeyDiff::default();
        diff.add_maps(&old, &read(after)?, &KeyPath::default());
        if *path == dest.join(&TreePath::fixed("Chart.yaml")) {
            diff.use_placeholders(&old);
        }
        Some(diff)
    }

    fn add_maps(&mut self, old: &Node, new: &Node, path: &KeyPath) {
        for (key, _) in old.pairs() {
            if new.spelled_pair(key.spelling()).is_none() {
                self.deleted.push(path.key(key.spelling()));
            }
        }
        let nothing = Node::empty_document();
        for (key, value) in new.pairs() {
            let path = path.key(key.spelling());
            let wanted = NewValue::of(value);
            match old.spelled_pair(key.spelling()) {
                Some((_, own)) if wanted.is_in(own) => {}
                Some((_, own)) if own.is_map() && value.is_map() => {
                    self.add_maps(own, value, &path)
                }
                // To set a whole map would undo the keys that upstream may put there.
                None if !value.pairs().is_empty() => self.add_maps(&nothing, value, &path),
                _ => self.set.push((path, wanted)),
            }
        }
    }

    /// Lets a value that holds one of the `old` Chart.yaml's versions follow that from now on.
    fn use_placeholders(&mut self, old: &Node) {
        for (key, value) in &mut self.set {
            let mut fields = [("version", CHART_VERSION), ("appVersion", APP_VERSION)];
            if key.to_string() == "appVersion" {
                fields.reverse();
            }
            for (field, placeholder) in fields {
                if let NewValue::Text(text) = value
                    && let Some(version) = old.field_text(field).filter(|found| found.contains('.'))
                    && names_version(text, version)
                {
                    *text = text.replace(version, placeholder);
                }
            }
        }
    }

    fn into_transforms(self, dest: &TreePath, path: &TreePath) -> Option<Vec<Transform>> {
        let mut files = Vec::new();
        if path != dest {
            files.push(Rule::parse(path.below(dest)?.as_str()).ok()?);
        }
        let transform = |change, optional| Transform {
            files: files.clone(),
            action: Action::Keys {
                selector: Vec::new(),
                change,
            },
            optional,
            line: 1,
        };
        let mut transforms = Vec::new();
        if !self.set.is_empty() {
            transforms.push(transform(KeyChange::Set(self.set), false));
        }
        // The conflict may be that upstream has removed these keys too.
        if !self.deleted.is_empty() {
            transforms.push(transform(KeyChange::Delete(self.deleted), true));
        }
        Some(transforms)
    }
}

/// Whether `text` has `version`, and not just as a part of a longer number.
fn names_version(text: &str, version: &str) -> bool {
    let is_number = |c: char| c.is_ascii_digit() || c == '.';
    text.split_once(version).is_some_and(|(before, after)| {
        !before.ends_with(is_number) && !after.starts_with(is_number)
    })
}
