//! Lets a version in the patch's value follow upstream, as when the patch only swaps a registry.

use crate::base::path;
use crate::base::version::{self, Mention};
use crate::model::merge::versions::Versions;

/// The version that upstream has moved from, and the one that it has moved to.
pub(super) struct Followed {
    pub(super) old: String,
    pub(super) new: String,
}

impl Followed {
    /// From the three values of one key. `None` unless upstream has moved exactly one version, and
    /// ours holds it. Upstream may also have moved to another registry, but not to another name.
    ///
    /// A suffix or a digest belongs to one build of the old version, and says nothing of the new.
    /// An upper bound that the patch adds may lie below the new one.
    pub(super) fn find(values: Versions<&str>) -> Option<Followed> {
        let found = values.map(version::mentions);
        let old = sole_missing(&found.base, &found.theirs)?;
        let new = sole_missing(&found.theirs, &found.base)?;
        let is_moved = |mention: &&Mention<'_>| [old, new].contains(&mention.numbers);
        let mut moved = found.as_ref().all().flatten().filter(is_moved);
        let has_suffix = moved.any(|mention| !mention.suffix.is_empty());
        let has_digest = values.ours.contains("sha256:");
        let adds_bound = values.ours.contains('<') && !values.base.contains('<');
        let ours_holds_it = found.ours.iter().any(|mention| mention.numbers == old);
        let followed = Followed {
            old: old.to_owned(),
            new: new.to_owned(),
        };
        let is_only_change = path::name(&followed.apply(values.base)) == path::name(values.theirs);
        let is_safe = !has_suffix && !has_digest && !adds_bound;
        (ours_holds_it && is_only_change && is_safe).then_some(followed)
    }

    pub(super) fn apply(&self, text: &str) -> String {
        let mut changed = text.to_owned();
        for mention in version::mentions(text).into_iter().rev() {
            if mention.numbers == self.old {
                changed.replace_range(mention.span, &self.new);
            }
        }
        changed
    }
}

/// The version that `mentions` has and `others` lacks, if there is just one.
fn sole_missing<'a>(mentions: &[Mention<'a>], others: &[Mention<'_>]) -> Option<&'a str> {
    let mut missing: Vec<&str> = mentions.iter().map(|mention| mention.numbers).collect();
    missing.retain(|numbers| others.iter().all(|other| other.numbers != *numbers));
    missing.dedup();
    match missing.as_slice() {
        [only] => Some(only),
        _ => None,
    }
}
