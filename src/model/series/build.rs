//! The pipeline behind every command: a list of stages that leads to the expected tree.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::base::{BaseHistory, BaseInputs, ChartInput};
use super::{SeriesPatch, safety};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::input_path::InputPath;
use crate::base::path::TreePath;
use crate::base::snippet;
use crate::base::tree::{self, Tree};
use crate::model::manifest::Manifest;
use crate::model::patch::{self, Applied, Dest};
use crate::model::record::PatchNote;

/// How many warnings one patch gets. The diff of an untidy folder can give thousands.
const MAX_WARNINGS: usize = 20;

/// One step of the pipeline. The stages before the first patch make the base.
enum Stage<'a> {
    /// Puts each chart's upstream files at its dest, as `only` and `remove` allow.
    Place(&'a BaseInputs<'a>),
    Transform(&'a BaseInputs<'a>, &'a ChartInput<'a>),
    Overlay(&'a BaseInputs<'a>),
    Patch(&'a SeriesPatch),
}

/// What the pipeline gave: the base, and the tree after each patch.
#[derive(Clone, Debug)]
pub(crate) struct Build {
    pub(crate) base: Tree,
    /// Empty if the base was given.
    pub(crate) history: Arc<BaseHistory>,
    /// One for each patch of the series.
    pub(crate) applied: Vec<Applied>,
}

/// A hunk that applied only by ignoring some of its context.
pub(crate) struct FuzzyHunk<'a> {
    /// The vendored file that it went into.
    pub(crate) target: &'a TreePath,
    pub(crate) patch: &'a InputPath,
    /// Its line in the patch.
    pub(crate) line: usize,
    number: usize,
    fuzz: usize,
}

impl Build {
    /// Runs the whole pipeline on each chart's upstream files, and refuses a result that is not
    /// safe to write.
    pub(crate) fn new(
        manifest: &Manifest,
        inputs: &BaseInputs<'_>,
        series: &[SeriesPatch],
    ) -> Result<Build> {
        let mut stages = vec![Stage::Place(inputs)];
        for chart in &inputs.charts {
            if !chart.locked.layout.transforms.is_empty() {
                stages.push(Stage::Transform(inputs, chart));
            }
        }
        stages.push(Stage::Overlay(inputs));
        stages.extend(series.iter().map(Stage::Patch));
        let build = Build::run(manifest, Tree::new(), stages)?;
        safety::check(manifest, build.tree())?;
        Ok(build)
    }

    /// Runs only the patches, on a base that is already made.
    pub(crate) fn replay(manifest: &Manifest, base: Tree, series: &[SeriesPatch]) -> Result<Build> {
        Build::run(manifest, base, series.iter().map(Stage::Patch))
    }

    fn run<'a>(
        manifest: &Manifest,
        start: Tree,
        stages: impl IntoIterator<Item = Stage<'a>>,
    ) -> Result<Build> {
        let dests = manifest.dests();
        let mut build = Build {
            base: start,
            history: Arc::default(),
            applied: Vec::new(),
        };
        let mut history = BaseHistory::default();
        for stage in stages {
            match stage {
                Stage::Place(inputs) => {
                    build.base = inputs.place();
                    history.pristine = build.base.clone();
                }
                Stage::Transform(inputs, chart) => {
                    let done = inputs.transform(chart, &mut build.base)?;
                    tree::set(&mut history.transformed, &chart.locked.layout.dest, done);
                }
                Stage::Overlay(inputs) => inputs.lay_over(manifest, &mut build.base)?,
                Stage::Patch(patch) => build.apply(patch, &dests)?,
            }
        }
        build.history = Arc::new(history);
        Ok(build)
    }

    fn apply(&mut self, patch: &SeriesPatch, dests: &[Dest]) -> Result<()> {
        let _span = tracing::info_span!("patch", file = %patch.entry.file).entered();
        let applied = patch::apply(&patch.patch, &patch.scope(dests), self.tree())
            .map_err(|error| snippet::attach(error.at(patch.file()), &patch.bytes))?;
        self.applied.push(applied);
        Ok(())
    }

    /// The expected tree.
    pub(crate) fn tree(&self) -> &Tree {
        self.before(self.applied.len())
    }

    /// The tree to which patch number `index`, from 0, is applied.
    pub(crate) fn before(&self, index: usize) -> &Tree {
        match index.checked_sub(1) {
            Some(previous) => self.after(previous),
            None => &self.base,
        }
    }

    /// The tree that patch number `index`, from 0, leaves.
    pub(crate) fn after(&self, index: usize) -> &Tree {
        &self.applied[index].tree
    }

    /// The indexes of the patches that touch `path`.
    pub(crate) fn touching(&self, path: &TreePath) -> Vec<usize> {
        let touches = |index: &usize| {
            let applied = &self.applied[*index];
            if applied.sections.is_empty() {
                return self.before(*index).get(path) != applied.tree.get(path);
            }
            applied.paths().contains(path)
        };
        (0..self.applied.len()).filter(touches).collect()
    }

    /// The files that a patch changes without their content being known, so that nothing shows
    /// that it would apply.
    pub(crate) fn patched_unseen(&self) -> BTreeSet<&TreePath> {
        self.applied
            .iter()
            .flat_map(|applied| &applied.sections)
            .filter(|section| section.content_unknown)
            .map(|section| section.path())
            .collect()
    }

    /// The hunks that needed fuzz. `series` is the one that was applied.
    pub(crate) fn fuzzy_hunks<'a>(&'a self, series: &'a [SeriesPatch]) -> Vec<FuzzyHunk<'a>> {
        let mut hunks = Vec::new();
        for (applied, patch) in self.applied.iter().zip(series) {
            for section in &applied.sections {
                for (placement, number) in section.placements.iter().zip(1..) {
                    if placement.fuzz > 0 {
                        hunks.push(FuzzyHunk {
                            target: section.path(),
                            patch: &patch.entry.file,
                            line: placement.line,
                            number,
                            fuzz: placement.fuzz,
                        });
                    }
                }
            }
        }
        hunks
    }

    /// The warnings about changes that a patch mentions and does not hold. `series` is the one
    /// that was applied.
    pub(crate) fn patch_warnings(&self, series: &[SeriesPatch]) -> Vec<Finding> {
        let mut warnings = Vec::new();
        for patch in series.iter().take(self.applied.len()) {
            let of_patch = patch.patch.warnings().take(MAX_WARNINGS);
            warnings.extend(of_patch.map(|warning| warning.at(patch.file())));
        }
        warnings
    }

    /// What a record has of each patch. `series` is the one that was applied.
    pub(crate) fn notes(&self, series: &[SeriesPatch]) -> Vec<PatchNote> {
        let mut notes = Vec::new();
        for (applied, patch) in self.applied.iter().zip(series) {
            let mut offsets: Vec<i64> = applied
                .placements()
                .map(|placement| placement.offset)
                .collect();
            if offsets.iter().all(|offset| *offset == 0) {
                offsets.clear();
            }
            notes.push(PatchNote {
                file: patch.entry.file.clone(),
                digest: patch.digest(),
                offsets,
            });
        }
        notes
    }
}

impl FuzzyHunk<'_> {
    pub(crate) fn describe(&self) -> String {
        format!(
            "hunk {} fits `{}` only with fuzz {}",
            self.number, self.target, self.fuzz
        )
    }

    pub(crate) fn warning(&self) -> Finding {
        let hint = hint!(
            "check that it landed well, then make it exact with {}",
            Run::PatchRefresh.arg_if_nested(self.patch)
        );
        Finding::new(Code::PatchFuzz, self.describe())
            .at(self.patch)
            .on_line(self.line)
            .with_hint(hint)
    }
}
