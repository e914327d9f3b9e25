//! `upgrade` and `outdated`: move to another upstream release, and carry the patches there.
//!
//! [`start`] has [`target`] choose the releases, and hands them to a [`run`]. A run that meets a
//! conflict saves its [`state`], and [`mod@resume`] or [`mod@abort`] takes it from there. In
//! between, the user may open a merge [`tool`]; [`resolve`] reads what they have made of the files.
//!
//! A conflict changes only vendored files. The manifest, the lock and the patches are written
//! together when the last patch has been carried, so an upgrade that is given up has nothing else
//! to undo.

mod abort;
mod git_work;
mod manifest_edit;
mod outdated;
mod parent_range;
mod paused_package;
mod report;
mod resolve;
mod resume;
mod run;
mod start;
mod state;
mod stopped;
mod suggestion;
mod target;
mod tool;
mod upstream_change;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub(crate) use self::abort::abort;
pub(crate) use self::outdated::{Outdated, OutdatedChart, WhenOutdated, outdated};
pub(crate) use self::resolve::Choices;
pub(crate) use self::resume::{Resume, ResumeOptions, resume};
pub(crate) use self::start::{UpgradeOptions, upgrade};
pub(crate) use self::stopped::{ConflictedFile, StoppedUpgrade, describe_stopped, stopped_moves};
pub(crate) use self::target::UpgradeTo;
pub(crate) use self::tool::open_tool;
use crate::effects::workspace::Package;
use crate::engine::written::Written;
use crate::model::series::SeriesPatch;
use crate::model::series::carry::{Carried, Fate};

#[derive(Debug, Default, Serialize)]
pub(crate) struct Upgraded {
    pub(crate) charts: Vec<Move>,
    pub(crate) patches: Vec<PatchFate>,
    pub(crate) aborted: bool,
    /// With `--tool`: the files that it was opened on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) opened_in_tool: Option<Vec<String>>,
    #[serde(flatten)]
    pub(crate) written: Written,
}

/// A chart that goes from one release to another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Move {
    pub(crate) name: String,
    pub(crate) from: String,
    pub(crate) to: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct PatchFate {
    pub(crate) path: String,
    pub(crate) fate: Fate,
    /// The files that are in conflict.
    pub(crate) conflicts: Vec<String>,
}

impl PatchFate {
    fn new(package: &Package, patch: &SeriesPatch, carried: &Carried) -> PatchFate {
        let mut conflicts = BTreeSet::new();
        for conflict in &carried.merged.conflicts {
            conflicts.insert(package.shown(&conflict.path));
        }
        PatchFate {
            path: package.shown(patch.file()),
            fate: carried.fate,
            conflicts: conflicts.into_iter().collect(),
        }
    }
}
