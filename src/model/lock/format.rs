//! The formats of a lock, each of which stands for a set of rules.
//!
//! A package keeps its format, so that a new release never changes its tree. It moves on only with
//! `update --migrate`, or when its manifest uses something that needs a later one.

use crate::model::layout::Subcharts;
use crate::model::manifest::{Manifest, Tracking};

/// From the oldest to the newest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LockFormat {
    /// The lock records what was last written, so every change to a patch changes it.
    /// `patches/series` is a file like any other.
    #[default]
    One = 1,
    /// The lock has only what follows from upstream and the manifest. `patches/series` is the
    /// series.
    Two = 2,
}

impl LockFormat {
    /// What a new lock gets.
    pub(crate) const LATEST: LockFormat = LockFormat::Two;

    /// The oldest format that can go with `manifest`. Format 1 has no way to note a patch that lies
    /// outside the package, or that is for several charts. It knows no base but upstream, no `from`
    /// or `subcharts`, and no tree but a folder in git.
    pub(crate) fn needed_by(manifest: &Manifest) -> LockFormat {
        let mut rules = manifest.patches.iter().flatten();
        let shares_patches = rules.any(|rule| rule.file.levels_up() > 0 || rule.charts.len() > 1);
        let has_edits = manifest.charts.iter().any(|chart| {
            !chart.layout.transforms.is_empty()
                || chart.overlay.is_some()
                || !chart.stamps.is_empty()
        });
        let knows_dependencies = manifest.charts.iter().any(|chart| {
            let layout = &chart.layout;
            let has_other_name = chart.request.upstream_name.is_some();
            has_other_name
                || chart.from.is_some()
                || layout.is_packed()
                || layout.subcharts == Subcharts::Fetched
        });
        let is_untracked = manifest.tracking == Tracking::Untracked;
        if shares_patches || has_edits || knows_dependencies || is_untracked {
            return LockFormat::Two;
        }
        LockFormat::One
    }

    pub(super) fn from_number(number: u64) -> Option<LockFormat> {
        let mut formats = [LockFormat::One, LockFormat::Two].into_iter();
        formats.find(|format| format.number() == number)
    }

    pub(super) fn number(self) -> u64 {
        self as u64
    }

    pub(crate) fn follows_series_file(self) -> bool {
        self >= LockFormat::Two
    }

    /// Whether the lock holds the record of what was last written.
    pub(crate) fn holds_record(self) -> bool {
        self == LockFormat::One
    }
}
