//! Plans to write vendored files in the shape that their dest is to have: as they are, or in an
//! archive. All other steps see only files.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::path::TreePath;
use crate::base::tree::{self, CHART_FILE, Files, Tree};
use crate::base::version;
use crate::effects::snapshot::{Archives, StoredArchive};
use crate::effects::transaction::Plan;
use crate::effects::workspace::Package;
use crate::engine::plan;
use crate::model::chart::archive;
use crate::model::dependency::Identity;
use crate::model::layout::Shape;

/// The shapes that some dests are to have. The others keep theirs.
pub(crate) type Shapes = BTreeMap<TreePath, Shape>;

/// The vendored tree as it is stored.
pub(crate) struct StoredTree<'a> {
    pub(crate) package: &'a Package,
    /// The files that lie in the dests themselves.
    pub(crate) loose: Files,
    pub(crate) archives: &'a Archives,
    /// All its files, as git sees them.
    pub(crate) actual: &'a Tree,
}

/// What a command wants of the vendored tree.
pub(crate) struct TreeChange<'a> {
    pub(crate) wanted: &'a Tree,
    /// The files that are to be as `wanted` has them.
    pub(crate) paths: &'a BTreeSet<TreePath>,
    pub(crate) shapes: Shapes,
    /// Archives to take as they are where they hold the right files, such as upstream's own.
    pub(crate) ready_made: &'a [File],
}

impl StoredTree<'_> {
    pub(crate) fn plan(&self, plan: &mut Plan, change: &TreeChange<'_>) -> Result<()> {
        let mut shapes = change.shapes.clone();
        shapes.retain(|dest, shape| {
            *shape == Shape::Packed || self.archives.by_dest.contains_key(dest)
        });
        for path in change.paths {
            if let Some(dest) = self.archives.dest_around(path) {
                shapes.entry(dest.clone()).or_insert(Shape::Packed);
            }
        }
        let mut wanted = change.wanted.clone();
        let mut paths = change.paths.clone();
        let mut to_pack = Vec::new();
        for (dest, shape) in &shapes {
            let files = self.files_after(dest, change)?;
            wanted.retain(|path, _| !path.is_within(dest));
            paths.extend(tree::inside(&self.loose, dest.as_str()).map(|(path, _)| path.clone()));
            if let Some(old) = self.archives.by_dest.get(dest) {
                plan.put(&old.path, Some(&old.file), None);
                if old.content.is_err() {
                    plan.keep_copy(&old.path, &old.file);
                }
            }
            if *shape != Shape::Packed {
                paths.extend(files.keys().cloned());
                wanted.extend(tree::from_files(&files));
            } else if !files.is_empty() {
                to_pack.push(self.to_pack(dest, files)?);
            }
        }
        self.settle_names(&mut to_pack, &shapes);
        for chart in &to_pack {
            self.plan_archive(plan, chart, change.ready_made);
        }
        plan::vendored_files(plan, self.package, &self.loose, &wanted, &paths)
    }

    fn files_after(&self, dest: &TreePath, change: &TreeChange<'_>) -> Result<Files> {
        let kept = tree::inside(self.actual, dest.as_str());
        let kept = kept.filter(|(path, _)| !change.paths.contains(*path));
        let written = tree::inside(change.wanted, dest.as_str());
        let written = written.filter(|(path, _)| change.paths.contains(*path));
        let mut files = Files::new();
        for (path, entry) in kept.chain(written) {
            files.insert(path.clone(), entry.require(path)?.clone());
        }
        Ok(files)
    }

    fn to_pack<'d>(&self, dest: &'d TreePath, files: Files) -> Result<ChartToPack<'d>> {
        let limits = &self.package.workspace.settings.limits;
        let old = self.archives.by_dest.get(dest);
        let identity = Identity::in_tree(&tree::from_files(&files), dest.as_str(), limits);
        let path = identity
            .as_ref()
            .and_then(|chart| archive_path(dest, chart, old));
        let Some((identity, path)) = identity.zip(path) else {
            let message = "a packed chart needs a `name`, and a `version` that can be part of a \
                           file's name";
            let error = Error::invalid(
                message,
                "correct this file, or remove `packed` from the chart",
            );
            return Err(error.at(dest.join(&TreePath::fixed(CHART_FILE))));
        };
        Ok(ChartToPack {
            dest,
            files,
            identity,
            path,
        })
    }

    /// Two aliases at one version would get the same name from Helm. The one that has it keeps it,
    /// and the other is called after its dest. The dests in `shapes` are being rewritten.
    fn settle_names(&self, charts: &mut [ChartToPack<'_>], shapes: &Shapes) {
        let stored = &self.archives.by_dest;
        let untouched = stored
            .iter()
            .filter(|(dest, _)| !shapes.contains_key(*dest));
        let mut taken = BTreeSet::from_iter(untouched.map(|(_, archive)| archive.path.clone()));
        charts.sort_by_key(|chart| {
            let has_no_other =
                archive_path(chart.dest, &chart.identity, None).as_ref() == Some(&chart.path);
            let has_it = stored
                .get(chart.dest)
                .is_some_and(|old| old.path == chart.path);
            (!has_no_other, !has_it)
        });
        for chart in charts {
            if taken.contains(&chart.path)
                && let Some(path) = archive_path(chart.dest, &chart.identity, None)
            {
                chart.path = path;
            }
            taken.insert(chart.path.clone());
        }
    }

    /// An archive that has the right files is never written anew, whoever packed it.
    fn plan_archive(&self, plan: &mut Plan, chart: &ChartToPack<'_>, ready_made: &[File]) {
        let ChartToPack {
            dest,
            files,
            identity,
            path,
        } = chart;
        let limits = &self.package.workspace.settings.limits;
        let old = self.archives.by_dest.get(*dest).map(|old| &old.file);
        let replaced = self.archives.file_at(path);
        let mut candidates = old.into_iter().chain(replaced).chain(ready_made);
        let file = match candidates.find(|it| archive::holds(it.bytes(), dest, files, limits)) {
            Some(fitting) => fitting.clone(),
            None => File::plain(archive::pack_chart(&identity.name, dest, files)),
        };
        if let Some(other) = replaced.filter(|other| Some(*other) != old)
            && *other != file
            && !ready_made.contains(other)
        {
            plan.keep_copy(path, other);
        }
        plan.put(path, replaced, Some(&file));
    }
}

struct ChartToPack<'a> {
    dest: &'a TreePath,
    files: Files,
    identity: Identity,
    /// Of its archive.
    path: TreePath,
}

/// What the archive of `chart` has to be called. If the `old` one had the chart's own name, as Helm
/// gives it, the new one has too.
pub(crate) fn archive_path(
    dest: &TreePath,
    chart: &Identity,
    old: Option<&StoredArchive>,
) -> Option<TreePath> {
    let has_helms_name = old.is_some_and(|old| {
        let version = archive::version_in_name(old.path.as_str(), &chart.name);
        version.is_some_and(|version| version::Version::parse(version).is_some())
    });
    let name = if has_helms_name {
        &chart.name
    } else {
        dest.name()
    };
    archive::archive_path(dest, name, &chart.version)
}
