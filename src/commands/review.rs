//! `review`: tells apart, for a reviewer, what the patches changed and what upstream did.

use std::path::PathBuf;

use serde::Serialize;

use crate::base::error::Result;
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::{wording, yaml};
use crate::commands::check;
use crate::commands::render::{self, ChartRendering, Values};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::drift::Cause;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::select::{no_package, or_here};
use crate::engine::upstream::Policy;
use crate::engine::{Context, Diagnostics};
use crate::model::lock::LockedChart;
use crate::model::manifest::{LOCK, MANIFEST};
use crate::model::merge::{self, Sides};
use crate::model::patch::{self, Style};
use crate::model::series::SeriesPatch;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Reviewed {
    /// `added`, `removed` or `changed`.
    pub(crate) change: &'static str,
    pub(crate) charts: Vec<ChartChange>,
    pub(crate) patches: Vec<PatchChange>,
    pub(crate) upstream: Vec<FileDiff>,
    /// Files whose hand edits were there at the base, and are gone.
    pub(crate) undone: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) renders: Option<Vec<ChartRendering>>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ChartChange {
    pub(crate) name: String,
    /// A key of the manifest, or `chart` for a whole entry.
    pub(crate) key: &'static str,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct PatchChange {
    pub(crate) path: String,
    /// `added`, `changed`, `reworked`, `dropped`, `absorbed`, `moved` or `reworded`.
    pub(crate) change: &'static str,
    pub(crate) reason: Option<String>,
    /// What it now does differently to the chart's files. For `reworked`, all that it does.
    pub(crate) files: Vec<FileDiff>,
}

#[derive(Debug, Serialize)]
pub(crate) struct FileDiff {
    pub(crate) path: String,
    pub(crate) diff: String,
}

pub(crate) fn review(
    cx: &Context,
    paths: &[PathBuf],
    base: &str,
    values: Option<&Values>,
) -> Result<Vec<Outcome<Reviewed>>> {
    values.map(render::check_values).transpose()?;
    let commit = cx.fork_point(base, &At::Disk, "`--base`")?;
    let (base, mut packages) = (At::Commit(commit.clone()), Vec::new());
    for given in or_here(paths) {
        let found = [
            cx.packages_at(given, &At::Disk)?,
            cx.packages_at(given, &base)?,
        ]
        .concat();
        if found.is_empty() {
            return Err(no_package(given, &At::Disk));
        }
        packages.extend(found);
    }
    let packages = cx.changed_since(cx.narrow(packages, &At::Disk)?, &commit, &At::Disk)?;
    Ok(cx.each(&packages, false, |package, diagnostics| {
        review_package(cx, package, &base, values, diagnostics)
    }))
}

fn review_package(
    cx: &Context,
    package: &Package,
    base: &At,
    values: Option<&Values>,
    diagnostics: &mut Diagnostics,
) -> Result<Reviewed> {
    let _guard = check::hold_still(package, &At::Disk)?;
    let (now, then) = (
        Snapshot::new(package, At::Disk)?,
        Snapshot::new(package, base.clone())?,
    );
    if now.kind(MANIFEST)?.is_none() && now.kind(LOCK)?.is_none() {
        diagnostics.note("the manifest is gone, so nothing checks this folder any more");
        return Ok(Reviewed {
            change: "removed",
            ..Reviewed::default()
        });
    }
    let inputs = Inputs::load(&now, Conflicted::Refuse)?;
    let lenient = Policy {
        choose: true,
        ..Policy::lenient(cx.fetch_mode())
    };
    // Where `check` stops early, as after a bare version bump, the change can often be explained all the same.
    let new = match Comparison::new(
        cx,
        &now,
        inputs.clone(),
        Policy {
            narrow: false,
            ..Policy::verifying(cx.fetch_mode())
        },
    ) {
        Ok(new) => {
            diagnostics.verified = Some(new.verified());
            diagnostics.findings.extend(new.verdict()?);
            new
        }
        Err(error) => Comparison::new(cx, &now, inputs, lenient)
            .map_err(|_| error.clone())
            .inspect(|_| diagnostics.findings.push(error.into()))?,
    };
    let existed = then.kind(MANIFEST)?.is_some();
    let old = existed.then(|| {
        Inputs::load(&then, Conflicted::Reconcile)
            .and_then(|inputs| Comparison::new(cx, &then, inputs, lenient))
    });
    let old = old.and_then(|old| {
        old.map_err(|error| {
            diagnostics.note(format!(
                "the package cannot be built at the base, so all of it is shown as new: {error}"
            ))
        })
        .ok()
    });

    let entries = |comparison: Option<&Comparison<'_>>| {
        comparison
            .into_iter()
            .flat_map(|comparison| {
                comparison
                    .lock_entries()
                    .into_iter()
                    .filter(|chart| comparison.in_focus(&chart.layout.dest))
            })
            .collect::<Vec<_>>()
    };
    let mut reviewed = Reviewed {
        change: if existed { "changed" } else { "added" },
        charts: chart_changes(&entries(old.as_ref()), &entries(Some(&new))),
        ..Reviewed::default()
    };
    reviewed.patches = patch_changes(old.as_ref(), &new);
    if let Some(old) = &old {
        reviewed.upstream = new.diffs(&old.build.base, &new.build.base);
        reviewed.undone = undone_edits(old, &new)
            .iter()
            .map(|path| package.shown(path))
            .collect();
        let rules = |comparison: &Comparison<'_>| {
            Some(yaml::inline_list(&comparison.inputs.manifest.ignore))
                .filter(|rules| rules != "[]")
        };
        reviewed
            .charts
            .extend((rules(old) != rules(&new)).then(|| ChartChange {
                name: MANIFEST.into(),
                key: "ignore",
                before: rules(old),
                after: rules(&new),
            }));
    }
    let rendering = values
        .map(|values| new.render(Some(base), values, diagnostics))
        .transpose();
    reviewed.renders = rendering
        .map_err(|error| diagnostics.findings.push(error.into()))
        .ok()
        .flatten()
        .map(|rendering| rendering.renders);
    Ok(reviewed)
}

/// The files that had a hand edit at the base which is no longer in them.
fn undone_edits(old: &Comparison<'_>, new: &Comparison<'_>) -> Vec<TreePath> {
    let is_gone = |path: &TreePath| {
        let alone = |files: &Tree| {
            files
                .get_key_value(path)
                .map(|(path, file)| (path.clone(), file.clone()))
                .into_iter()
                .collect::<Tree>()
        };
        let merged = merge::trees(
            &alone(old.expected()),
            &alone(&old.actual),
            &alone(&new.actual),
            Sides::OWN,
        );
        merged.conflicts.is_empty() && merged.tree != alone(&new.actual)
    };
    let edits = old
        .causes(old.cx.fetch_mode())
        .into_iter()
        .filter(|(path, cause)| {
            *cause != Cause::OutOfDate
                && old.actual.contains_key(path)
                && new.inputs.manifest.manages(path)
        });
    edits.map(|(path, _)| path).filter(is_gone).collect()
}

fn chart_changes(old: &[LockedChart], new: &[LockedChart]) -> Vec<ChartChange> {
    let whole =
        |chart: &LockedChart| format!("{} from {}", chart.pin.label(), chart.source.address());
    let keys = |chart: &LockedChart| {
        let (layout, list) = (&chart.layout, |rules: &[_]| {
            (!rules.is_empty()).then(|| yaml::inline_list(rules))
        });
        [
            ("version", Some(chart.pin.label())),
            ("source", Some(chart.source.address().to_owned())),
            ("name", Some(chart.name.clone())),
            ("ref", chart.git_ref.clone()),
            ("path", layout.path.as_ref().map(TreePath::to_string)),
            ("only", list(&layout.only)),
            ("remove", list(&layout.remove)),
            ("dest", Some(layout.dest.to_string())),
        ]
    };
    let (mut left, mut changes): (Vec<&LockedChart>, _) = (old.iter().collect(), Vec::new());
    for chart in new {
        let change = |key, before, after| ChartChange {
            name: chart.name.clone(),
            key,
            before,
            after,
        };
        let is_moved = |other: &&LockedChart| {
            other.name == chart.name
                && !new.iter().any(|kept| kept.layout.dest == other.layout.dest)
        };
        let Some(was) = left
            .iter()
            .position(|other| other.layout.dest == chart.layout.dest)
            .or_else(|| left.iter().position(is_moved))
            .map(|at| left.remove(at))
        else {
            changes.push(change("chart", None, Some(whole(chart))));
            continue;
        };
        changes.extend(
            keys(was)
                .into_iter()
                .zip(keys(chart))
                .filter(|(before, after)| before != after)
                .map(|((key, before), (_, after))| change(key, before, after)),
        );
        changes.extend(
            (was.pin.label() == chart.pin.label() && was.pin.id() != chart.pin.id())
                .then(|| change("digest", Some(was.pin.id()), Some(chart.pin.id()))),
        );
    }
    changes.extend(left.into_iter().map(|chart| ChartChange {
        name: chart.name.clone(),
        key: "chart",
        before: Some(whole(chart)),
        after: None,
    }));
    changes
}

fn patch_changes(old: Option<&Comparison<'_>>, new: &Comparison<'_>) -> Vec<PatchChange> {
    let change = |member: &SeriesPatch, change, files| {
        let about = member.patch.about();
        let reason = about
            .subject
            .map(|subject| wording::clip(format!("{subject}\n\n{}", about.body).trim_end(), 1500));
        PatchChange {
            path: new.snapshot.package.shown(&member.entry.file),
            change,
            reason,
            files,
        }
    };
    // What the old patch would do if it were simply carried to where the new one applies.
    let carried = |old: &Comparison<'_>, index: usize, onto: &Tree| {
        Some(merge::trees(
            old.build.before(index),
            &old.build.applied[index].tree,
            onto,
            Sides {
                independent: true,
                ..Sides::OWN
            },
        ))
        .filter(|merged| merged.conflicts.is_empty())
        .map(|merged| merged.tree)
    };
    let (mut left, mut changes): (Vec<(usize, &SeriesPatch)>, _) = (
        old.iter()
            .flat_map(|old| old.inputs.series.iter().enumerate())
            .collect(),
        Vec::new(),
    );
    for (index, member) in new.inputs.series.iter().enumerate() {
        let (before, after) = (new.build.before(index), &new.build.applied[index].tree);
        let is_renamed = |(_, other): &(usize, &SeriesPatch)| {
            other.bytes == member.bytes && !new.inputs.files.contains_key(&other.entry.file)
        };
        let was = left
            .iter()
            .position(|(_, other)| other.entry.file == member.entry.file)
            .or_else(|| left.iter().position(is_renamed))
            .map(|at| left.remove(at));
        let news = |(old, (index, was))| {
            (
                was,
                carried(old, index, before).map(|tree| new.diffs(&tree, after)),
            )
        };
        changes.extend(match old.zip(was).map(news) {
            None => Some(change(member, "added", new.diffs(before, after))),
            Some((_, None)) => Some(change(member, "reworked", new.diffs(before, after))),
            Some((_, Some(files))) if !files.is_empty() => Some(change(member, "changed", files)),
            Some((was, _))
                if was.patch.header() != member.patch.header()
                    || was.entry.file != member.entry.file =>
            {
                Some(change(member, "reworded", Vec::new()))
            }
            Some((was, _)) => {
                (was.digest() != member.digest()).then(|| change(member, "moved", Vec::new()))
            }
        });
    }
    for (old, (index, member)) in old.into_iter().cycle().zip(left) {
        changes.push(match carried(old, index, &new.build.base) {
            Some(tree) if tree == new.build.base && old.build.base != new.build.base => {
                change(member, "absorbed", Vec::new())
            }
            _ => change(
                member,
                "dropped",
                new.diffs(&old.build.applied[index].tree, old.build.before(index)),
            ),
        });
    }
    changes
}

impl Comparison<'_> {
    fn diffs(&self, old: &Tree, new: &Tree) -> Vec<FileDiff> {
        let diff = |path: TreePath| {
            let (old, new) = (old.get(&path), new.get(&path));
            let diff = match old
                .iter()
                .chain(&new)
                .find(|file| !file.is_known() || file.bytes_or_empty().contains(&0))
            {
                Some(file) => format!(
                    "{path}: {}\n",
                    if file.is_known() {
                        "a binary file changed"
                    } else {
                        "changed, but the content is out of reach"
                    }
                ),
                None => String::from_utf8_lossy(
                    &patch::diff_file(&path, old, new, &Style::git("", None).plain())
                        .unwrap_or_default(),
                )
                .into_owned(),
            };
            FileDiff {
                path: self.snapshot.package.shown(path),
                diff,
            }
        };
        tree::differing(old, new)
            .into_iter()
            .filter(|path| self.in_focus(path))
            .map(diff)
            .collect()
    }
}
