//! Which rules a lock was created under.
//!
//! A package keeps those rules, so that a new release never changes its tree. Only
//! `update --migrate` moves it to the latest ones.

/// From the oldest to the newest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Generation {
    /// `patches/series` is a file like any other.
    #[default]
    Original,
    /// `patches/series` is the series. The lock has `quilt: true`, which older releases pass over.
    Quilt,
}

impl Generation {
    /// What a new lock gets.
    pub(crate) const LATEST: Generation = Generation::Quilt;

    pub(crate) fn follows_series_file(self) -> bool {
        self >= Generation::Quilt
    }
}
