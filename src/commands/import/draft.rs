//! What the recipes say that one package's manifest should hold.

use serde::Serialize;

use super::recipe::edit::Fidelity;
use super::recipe::{Recipe, RecipeLine};
use crate::base::error::Error;
use crate::base::file::File;
use crate::base::finding::Finding;
use crate::base::glob::Rule;
use crate::base::input_path::InputPath;
use crate::base::path::{self, TreePath};
use crate::effects::workspace::Package;
use crate::model::manifest::{Chart, Tracking, VersionFrom};
use crate::model::transform::Action;

pub(super) struct Draft {
    pub(super) package: Package,
    /// The recipe's file, from the workspace's root. It is a sibling's if the package has none.
    pub(super) recipe: String,
    pub(super) charts: Vec<Chart>,
    /// In the recipe's order. Each is kept only if the vendored files bear it out.
    pub(super) changes: Vec<Change>,
    /// Each is kept only if it leads to the same release.
    pub(super) links: Vec<VersionLink>,
    pub(super) ignore: Vec<String>,
    pub(super) tracking: Tracking,
    /// The untracked dests for which git has no rule yet.
    pub(super) unignored: Vec<TreePath>,
    pub(super) targets: Vec<ImportedTarget>,
    pub(super) untranslated: Vec<RecipeLine>,
    /// Those of them that pull a chart.
    pub(super) unread_downloads: Vec<RecipeLine>,
    pub(super) notes: Vec<String>,
    pub(super) warnings: Vec<Finding>,
    /// The charts near it that no recipe accounts for.
    pub(super) unclaimed: Vec<UnclaimedChart>,
    /// Why the package cannot be imported.
    pub(super) failure: Option<Error>,
    /// The same, unless another of its recipes has charts.
    pub(super) no_charts: Option<Error>,
}

/// Something that a recipe does after a download.
#[derive(Clone)]
pub(super) struct Change {
    pub(super) place: RecipeLine,
    pub(super) work: Work,
}

#[derive(Clone)]
pub(super) enum Work {
    Patch(PatchStep),
    /// The chart has this rule under `remove` from the start.
    Removal {
        dest: TreePath,
        rule: String,
    },
    Transform {
        dest: TreePath,
        files: Vec<Rule>,
        /// One for each placeholder that may be meant, the likeliest first.
        variants: Vec<Action>,
        fidelity: Fidelity,
    },
    Stamp {
        files: Vec<Rule>,
        /// The same, each with the dest of the chart whose version it writes.
        variants: Vec<(TreePath, Action)>,
    },
    OwnFiles {
        dest: TreePath,
        files: Vec<OwnFile>,
    },
    /// The chart declares these subcharts as its own, and Helm may write its Chart.yaml anew.
    DeclareLocal {
        dest: TreePath,
        subcharts: Vec<String>,
    },
}

#[derive(Clone)]
pub(super) struct PatchStep {
    /// A file, or a glob.
    pub(super) file: InputPath,
    /// As it is from the package's folder, if the patch is applied there.
    pub(super) strip: Option<usize>,
    /// The charts that it may be for, each with the strip that starts its paths at that dest.
    pub(super) charts: Vec<(TreePath, Option<usize>)>,
}

/// A file of the user's that is laid over a chart.
#[derive(Clone)]
pub(super) struct OwnFile {
    /// From the chart's dest.
    pub(super) name: TreePath,
    pub(super) source: InputPath,
    pub(super) file: File,
}

/// That the chart at `dest` may take its version from elsewhere, under the name `name`.
#[derive(Clone)]
pub(super) struct VersionLink {
    pub(super) dest: TreePath,
    pub(super) from: VersionFrom,
    pub(super) name: String,
}

/// A Makefile's target, with what `--rewrite` has to know of it.
pub(super) struct ImportedTarget {
    /// From the workspace's root.
    pub(super) file: String,
    pub(super) recipe: Recipe,
    /// The virtual paths of the dests that it fills, in any package.
    pub(super) dests: Vec<String>,
    pub(super) charts: Vec<TargetChart>,
    /// The folders of the other packages that it fills, from its own.
    pub(super) siblings: Vec<String>,
}

pub(super) struct TargetChart {
    pub(super) name: String,
    pub(super) choice: ReleaseChoice,
}

/// Which release a recipe takes when it runs.
#[derive(Clone, PartialEq)]
pub(super) enum ReleaseChoice {
    Fixed,
    Latest,
    /// What this branch, or `latest` for an address, has at that time.
    Moving(String),
}

/// A chart that looks vendored.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct UnclaimedChart {
    pub(crate) path: String,
    /// What adopts it, perhaps with `URL` for a repository that only the user knows.
    pub(crate) command: String,
}

impl Draft {
    pub(super) fn new(package: Package, recipe: &str) -> Draft {
        Draft {
            package,
            recipe: recipe.to_owned(),
            charts: Vec::new(),
            changes: Vec::new(),
            links: Vec::new(),
            ignore: Vec::new(),
            tracking: Tracking::Untracked,
            unignored: Vec::new(),
            targets: Vec::new(),
            untranslated: Vec::new(),
            unread_downloads: Vec::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
            unclaimed: Vec::new(),
            failure: None,
            no_charts: None,
        }
    }

    /// Whether the recipe is the package's own, and not a sibling's.
    pub(super) fn has_own_recipe(&self) -> bool {
        path::parent(&self.recipe) == self.package.dir
    }

    /// The package is untracked as long as each of its charts is.
    pub(super) fn add_chart(&mut self, chart: Chart, tracking: Tracking) {
        self.charts.push(chart);
        if tracking == Tracking::Tracked {
            self.tracking = tracking;
        }
    }

    pub(super) fn follows_another_package(&self) -> bool {
        self.links
            .iter()
            .any(|link| link.from != VersionFrom::Parent)
    }

    pub(super) fn reformatting_commands(&self) -> Vec<RecipeLine> {
        let mut places = Vec::new();
        for Change { place, work } in &self.changes {
            if let Work::Transform { fidelity, .. } = work
                && *fidelity == Fidelity::SideEffect
            {
                places.push(place.clone());
            }
        }
        places
    }

    pub(super) fn has_patches(&self) -> bool {
        self.changes
            .iter()
            .any(|change| matches!(change.work, Work::Patch(_)))
    }

    /// Adds what another recipe says of the same package. Of two that fill one dest, the first
    /// counts.
    pub(super) fn merge(&mut self, mut other: Draft) {
        if other.has_own_recipe() && (!self.has_own_recipe() || self.charts.is_empty()) {
            self.recipe = other.recipe;
        }
        let taken = Vec::from_iter(self.charts.iter().map(|chart| chart.layout.dest.clone()));
        other
            .charts
            .retain(|chart| !taken.contains(&chart.layout.dest));
        other.links.retain(|link| !taken.contains(&link.dest));
        other.changes.retain(|change| match &change.work {
            Work::Transform { dest, .. }
            | Work::Removal { dest, .. }
            | Work::OwnFiles { dest, .. }
            | Work::DeclareLocal { dest, .. } => !taken.contains(dest),
            Work::Patch(_) | Work::Stamp { .. } => {
                let is_same = |earlier: &Change| {
                    earlier.place.file == change.place.file
                        && earlier.place.line == change.place.line
                        && earlier.place.text == change.place.text
                };
                !self.changes.iter().any(is_same)
            }
        });
        for chart in other.charts {
            self.add_chart(chart, other.tracking);
        }
        self.changes.append(&mut other.changes);
        self.links.append(&mut other.links);
        self.ignore.append(&mut other.ignore);
        self.unignored.append(&mut other.unignored);
        self.targets.append(&mut other.targets);
        self.untranslated.append(&mut other.untranslated);
        self.unread_downloads.append(&mut other.unread_downloads);
        self.notes.append(&mut other.notes);
        self.warnings.append(&mut other.warnings);
        self.failure = self.failure.take().or(other.failure);
        self.no_charts = self.no_charts.take().or(other.no_charts);
    }
}
