//! Where a patch may reach, and which readings of its paths the manifest allows.

use std::iter;
use std::ops::RangeInclusive;

use super::stripped;
use crate::base::path::{self, TreePath};
use crate::model::patch::section::Section;

/// The most that is stripped unless the manifest asks for more. It bounds the search.
const MAX_GUESSED_STRIP: usize = 64;

/// A chart's place in the package.
#[derive(Clone, Debug)]
pub(crate) struct Dest {
    pub(crate) chart: String,
    pub(crate) path: TreePath,
    /// The chart's `path` in its source, with which the names in upstream's own diffs start.
    pub(crate) source_folder: Option<TreePath>,
}

/// The package's dests, and what the manifest says about reading one patch.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) dests: &'a [Dest],
    pub(crate) chart: Option<&'a str>,
    pub(crate) strip: Option<usize>,
}

impl Scope<'_> {
    pub(super) fn allowed_dests(&self) -> impl Iterator<Item = &Dest> {
        self.dests
            .iter()
            .filter(|dest| self.chart.is_none_or(|chart| dest.chart == chart))
    }

    pub(super) fn is_inside_a_dest(&self, path: &str) -> bool {
        self.allowed_dests()
            .any(|dest| path::is_within(path, dest.path.as_str()))
    }

    /// The innermost dest that is `path` or holds it.
    pub(super) fn dest_around(&self, path: &TreePath) -> Option<&Dest> {
        self.allowed_dests()
            .filter(|dest| path.is_within(&dest.path))
            .max_by_key(|dest| &dest.path)
    }

    /// The strip level that takes the `path` of the chart at `dest` off `name`, if `name` starts
    /// with it, at once or after a part such as `b/`. `None` too if `name` can mean a vendored
    /// folder of that name.
    pub(super) fn source_level(
        &self,
        name: &str,
        dest: &TreePath,
        had_folder: impl Fn(&str) -> bool,
    ) -> Option<usize> {
        let folder = self.dest_around(dest)?.source_folder.as_ref()?;
        let lead = (0..=1).find(|&lead| {
            stripped(name, lead).is_some_and(|rest| path::below(rest, folder.as_str()).is_some())
        })?;
        let level = lead + depth(folder);
        let is_vendored_folder = self
            .allowed_dests()
            .any(|dest| had_folder(dest.path.join(folder).as_str()));
        if is_vendored_folder || self.spells_a_dest_down_to(name, level) {
            return None;
        }
        Some(level)
    }

    /// Whether `name` spells out a dest that ends no earlier than its first `level` parts do.
    fn spells_a_dest_down_to(&self, name: &str, level: usize) -> bool {
        self.allowed_dests().any(|dest| {
            (level.saturating_sub(depth(&dest.path))..=MAX_GUESSED_STRIP)
                .map_while(|strip| stripped(name, strip))
                .any(|rest| path::is_within(rest, dest.path.as_str()))
        })
    }

    /// Whether `word` is the last part of `dest`, or the name of the chart there.
    pub(super) fn is_name_of_dest(&self, word: &str, dest: &TreePath) -> bool {
        dest.name() == word
            || self
                .allowed_dests()
                .any(|allowed| allowed.path == *dest && allowed.chart == word)
    }

    /// The strip levels that are worth trying on `section`.
    pub(super) fn strip_levels(&self, section: &Section) -> RangeInclusive<usize> {
        if let Some(strip) = self.strip {
            return strip..=strip;
        }
        let slashes = section.names().map(|name| name.matches('/').count());
        0..=slashes.max().unwrap_or(0).min(MAX_GUESSED_STRIP)
    }

    /// Where a reading may start; `None` is the package.
    pub(super) fn starts(&self) -> Vec<Option<TreePath>> {
        let dests = self.allowed_dests().map(|dest| Some(dest.path.clone()));
        match (self.strip, self.chart) {
            (Some(_), None) => vec![None],
            (Some(_), Some(_)) => dests.collect(),
            (None, _) => iter::once(None).chain(dests).collect(),
        }
    }

    /// Says why `name` is not a safe path. All of it has to be one, unless the manifest says what
    /// to strip.
    pub(super) fn check_name(&self, name: &str) -> Result<(), String> {
        if let Some(rest) = stripped(name, self.strip.unwrap_or(0)) {
            TreePath::parse(rest)?;
        }
        Ok(())
    }
}

/// How many parts `path` has.
fn depth(path: &TreePath) -> usize {
    path.folders().count() + 1
}
