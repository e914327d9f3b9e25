//! What the user has decided about an upgrade so far.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::tree::Tree;

/// What a merge's warnings do. A stopped upgrade stores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OnDoubt {
    #[default]
    Warn,
    /// `--strict`.
    Stop,
}

/// Patches are known by their index in the series.
#[derive(Default)]
pub(crate) struct Decisions {
    /// The tree after each patch whose conflicts the user has resolved.
    pub(crate) resolved: BTreeMap<usize, Tree>,
    pub(crate) skipped: BTreeSet<usize>,
    pub(crate) on_doubt: OnDoubt,
}

impl Decisions {
    pub(crate) fn none(on_doubt: OnDoubt) -> Decisions {
        Decisions {
            on_doubt,
            ..Decisions::default()
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.resolved.is_empty() && self.skipped.is_empty()
    }

    pub(super) fn has_settled(&self, index: usize) -> bool {
        self.resolved.contains_key(&index) || self.skipped.contains(&index)
    }

    /// Whether the user has settled this patch or a later one. A later resolution holds this
    /// patch's result, so that must not be put in doubt again.
    pub(crate) fn has_passed(&self, index: usize) -> bool {
        let mut settled = self.resolved.keys().chain(&self.skipped);
        settled.any(|settled| *settled >= index)
    }

    pub(crate) fn forget_from(&mut self, index: usize) {
        self.resolved.retain(|settled, _| *settled < index);
        self.skipped.retain(|settled| *settled < index);
    }
}
