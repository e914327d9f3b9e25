//! Makes the Chart.yaml and the Chart.lock of the user's own charts follow their subcharts.

use super::BuiltCharts;
use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, CHART_FILE, Files, Tree};
use crate::base::{address, conflict_markers, text, wording};
use crate::effects::auth;
use crate::effects::snapshot::Snapshot;
use crate::effects::transaction::Plan;
use crate::engine::comparison::Comparison;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::helm_files::{self, ParentFiles};
use crate::model::dependency::{
    self, ChartInfo, DeclarationChange, HelmLockEdit, Identity, VendoredSubchart,
};
use crate::model::layout::Shape;
use crate::model::manifest::{Chart, VersionFrom};
use crate::model::source::{ChartRequest, Source};

/// What a command does to the list of a package's charts.
#[derive(Clone, Copy)]
pub(crate) enum ParentChange<'a> {
    /// It writes the charts in these dests.
    Written(&'a [&'a TreePath]),
    Added(&'a Chart),
    /// It removes the charts of this name, which the built ones still have.
    Removed(&'a str),
}

/// For a command that writes the expected tree of `comparison`.
pub(crate) fn follow(
    comparison: &Comparison<'_>,
    change: ParentChange<'_>,
    plan: &mut Plan,
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let releases = comparison.lock_entries();
    let update = ParentUpdate {
        snapshot: &comparison.snapshot,
        built: BuiltCharts::of(comparison, &releases),
        before: &comparison.actual,
        change,
    };
    update.plan(plan, diagnostics)
}

/// For a change to the series after which it gives `tree`. Only a new name or version matters.
pub(crate) fn follow_revision(
    comparison: &Comparison<'_>,
    tree: &Tree,
    plan: &mut Plan,
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let before = comparison.expected();
    let identity =
        |tree, dest: &TreePath| Identity::in_tree(tree, dest.as_str(), comparison.limits());
    let mut dests = Vec::from_iter(comparison.inputs.manifest.dest_paths());
    dests.retain(|dest| identity(before, dest) != identity(tree, dest));
    if dests.is_empty() {
        return Ok(());
    }
    let releases = comparison.lock_entries();
    let update = ParentUpdate {
        snapshot: &comparison.snapshot,
        built: BuiltCharts {
            tree,
            ..BuiltCharts::of(comparison, &releases)
        },
        before,
        change: ParentChange::Written(&dests),
    };
    update.plan(plan, diagnostics)
}

pub(crate) struct ParentUpdate<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) built: BuiltCharts<'a>,
    /// The vendored files before the command.
    pub(crate) before: &'a Tree,
    pub(crate) change: ParentChange<'a>,
}

impl ParentUpdate<'_> {
    /// Builds on what `plan` has for the same files, as from a stamp.
    pub(crate) fn plan(&self, plan: &mut Plan, diagnostics: &mut Diagnostics) -> Result<()> {
        if !matches!(self.change, ParentChange::Removed(_)) {
            self.built.require_identities_as_declared()?;
        }
        for folder in self.built.parent_folders() {
            let subcharts = self.built.subcharts_of(folder, self.before);
            if !subcharts.iter().any(|chart| self.concerns(chart)) {
                continue;
            }
            let stored = match helm_files::read_through_links(self.snapshot, folder) {
                Ok(stored) => stored,
                Err(error) => {
                    diagnostics.note(unreadable_note(&error));
                    continue;
                }
            };
            let parent = Parent {
                update: self,
                folder,
                stored,
                subcharts,
            };
            parent.plan(plan, diagnostics)?;
        }
        Ok(())
    }

    fn concerns(&self, chart: &VendoredSubchart) -> bool {
        match self.change {
            ParentChange::Written(dests) => dests.contains(&&chart.dest),
            ParentChange::Added(added) => added.layout.dest == chart.dest,
            ParentChange::Removed(name) => chart.entry_name == name,
        }
    }
}

fn unreadable_note(error: &Error) -> String {
    format!("the declared dependencies stay as they are: {error}")
}

struct Parent<'a> {
    update: &'a ParentUpdate<'a>,
    folder: &'a str,
    /// Its files for Helm, as they are on disk.
    stored: ParentFiles,
    subcharts: Vec<VendoredSubchart>,
}

impl Parent<'_> {
    fn plan(&self, plan: &mut Plan, diagnostics: &mut Diagnostics) -> Result<()> {
        let info = match self.planned_info(plan) {
            Ok(Some(info)) => info,
            Ok(None) => {
                if let Some(note) = self.undeclared_note() {
                    diagnostics.note(note);
                }
                return Ok(());
            }
            Err(error) => {
                diagnostics.note(unreadable_note(&error));
                return Ok(());
            }
        };
        let changes = self.changes(&info);
        if changes.is_empty() {
            return Ok(());
        }
        let path = &info.declared.path;
        let old = self.planned_files(plan)[path].clone();
        let new =
            dependency::edit_declarations(&info, old.bytes(), &changes, self.update.built.limits)?;
        if !self.plan_file(path, &new, plan, diagnostics) {
            return Ok(());
        }
        self.save_overruled(&info, &changes, plan, diagnostics);
        match self.planned_info(plan)? {
            Some(info) => self.plan_helm_lock(&info, plan, diagnostics),
            None => Ok(()),
        }
    }

    /// For a chart that is added to a parent with no list of dependencies.
    fn undeclared_note(&self) -> Option<String> {
        let ParentChange::Added(added) = self.update.change else {
            return None;
        };
        let chart_file = path::join(self.folder, CHART_FILE);
        if !self.stored.files.contains_key(chart_file.as_str()) {
            return None;
        }
        let DeclarationChange::Add { chart, repository } = self.declaration_for(added)? else {
            return None;
        };
        let Identity { name, version } = chart;
        let item = format!(r#"name: {name}, version: "{version}", repository: "{repository}""#);
        Some(format!(
            "{chart_file} has no `dependencies`, so `helm lint` fails until you declare the chart: \
             `dependencies: [{{{item}}}]`"
        ))
    }

    /// Whether `path` will have `bytes`.
    fn plan_file(
        &self,
        path: &TreePath,
        bytes: &[u8],
        plan: &mut Plan,
        diagnostics: &mut Diagnostics,
    ) -> bool {
        let stored = &self.stored.files[path];
        if !self.stored.links.contains(path) {
            plan.put_text(path, Some(stored), bytes);
        } else if stored.bytes() != bytes {
            diagnostics.note(format!(
                "{path} is a symlink, so it stays as it is; give its dependencies the vendored \
                 versions yourself"
            ));
            return false;
        }
        true
    }

    fn planned_files(&self, plan: &Plan) -> Files {
        let mut files = self.stored.files.clone();
        for (path, file) in &mut files {
            if let Some(planned) = plan.planned(path) {
                *file = planned.clone();
            }
        }
        files
    }

    fn planned_info(&self, plan: &Plan) -> Result<Option<ChartInfo>> {
        let files = tree::from_files(&self.planned_files(plan));
        ChartInfo::read(&files, self.folder, self.update.built.limits)
    }

    /// One for each dependency that the command concerns, even if that is right already.
    fn changes(&self, info: &ChartInfo) -> Vec<DeclarationChange> {
        let mut changes = Vec::new();
        for index in 0..info.declared.items.len() {
            let Some(chart) = self.concerned_owner(info, index) else {
                continue;
            };
            changes.push(match self.update.change {
                ParentChange::Removed(_) => DeclarationChange::Remove(index),
                _ => DeclarationChange::Follow(index, chart.identity.clone()),
            });
        }
        if let ParentChange::Added(added) = self.update.change
            && changes.is_empty()
        {
            changes.extend(self.declaration_for(added));
        }
        changes
    }

    /// The chart that the dependency at `index` is for, if the command concerns that.
    fn concerned_owner(&self, info: &ChartInfo, index: usize) -> Option<&VendoredSubchart> {
        let all = &info.declared.items;
        let owner = match self.update.change {
            ParentChange::Removed(_) => {
                dependency::certain_owner(&all[index], all, &self.subcharts)
            }
            _ => dependency::owner(&all[index], all, &self.subcharts),
        };
        owner.filter(|chart| self.update.concerns(chart))
    }

    /// Saves the file first where `changes` take away something that the user wrote.
    fn save_overruled(
        &self,
        info: &ChartInfo,
        changes: &[DeclarationChange],
        plan: &mut Plan,
        diagnostics: &mut Diagnostics,
    ) {
        let path = &info.declared.path;
        for change in changes {
            match change {
                DeclarationChange::Remove(_) => plan.keep_copy(path, &self.stored.files[path]),
                DeclarationChange::Follow(index, chart) if self.is_overruled(info, *index) => {
                    let declared = &info.declared.items[*index];
                    plan.keep_copy(path, &self.stored.files[path]);
                    diagnostics.note(format!(
                        "{path} declared `{}` {}, and now declares the vendored {}",
                        declared.label(),
                        declared.version.as_deref().unwrap_or("with no version"),
                        chart.version,
                    ));
                }
                DeclarationChange::Follow(..) | DeclarationChange::Add { .. } => {}
            }
        }
    }

    /// Whether somebody has given the dependency at `index` a version that was never vendored.
    fn is_overruled(&self, info: &ChartInfo, index: usize) -> bool {
        let declared = &info.declared.items[index];
        self.concerned_owner(info, index).is_some_and(|chart| {
            let was_met = declared.is_met_by(&chart.earlier) || self.takes_version_from(chart);
            !was_met && !declared.is_met_by(&chart.identity)
        })
    }

    fn takes_version_from(&self, subchart: &VendoredSubchart) -> bool {
        let entry = self.update.built.manifest.owner(&subchart.dest);
        entry.is_some_and(|entry| entry.from == Some(VersionFrom::Parent))
    }

    /// `None` where Helm's own commands would fail on it.
    fn declaration_for(&self, added: &Chart) -> Option<DeclarationChange> {
        let Identity { name, version } = self.update.built.identity(added)?;
        let source = &added.request.source;
        let is_remote = source.serves_packaged_charts() && !source.is_local();
        let is_where_helm_looks =
            added.layout.shape == Shape::Folder && path::name(added.layout.dest.as_str()) == name;
        let repository = if is_remote && added.layout.path.is_none() {
            repository_for_helm(&added.request)?
        } else if is_where_helm_looks {
            String::new()
        } else {
            return None;
        };
        Some(DeclarationChange::Add {
            chart: Identity { name, version },
            repository,
        })
    }

    fn plan_helm_lock(
        &self,
        info: &ChartInfo,
        plan: &mut Plan,
        diagnostics: &mut Diagnostics,
    ) -> Result<()> {
        let files = self.planned_files(plan);
        let fault = info.lock_fault.as_ref();
        let path = match (&info.locked, fault.and_then(|it| it.finding().path())) {
            (Some(lock), _) => lock.path.as_str(),
            (None, Some(path)) => path,
            (None, None) => return Ok(()),
        };
        let Some((path, old)) = files.get_key_value(path) else {
            return Ok(());
        };
        let edited = match fault {
            None => Some(self.edited_helm_lock(info, old.bytes())?),
            Some(_) => self.reconciled_helm_lock(&files, path),
        };
        let Some((new, unknown)) = edited else {
            diagnostics.note(format!(
                "{path} cannot be read, so it stays as it is; correct it, or delete it"
            ));
            return Ok(());
        };
        self.plan_file(path, &new, plan, diagnostics);
        if !unknown.is_empty() {
            diagnostics.note(format!(
                "{path} lacks a version of {}, which is not vendored; `helm dependency update` \
                 adds it",
                wording::list_some(&unknown, 5),
            ));
        }
        Ok(())
    }

    /// The new text of the lock of `info`, and the dependencies that it cannot be given.
    fn edited_helm_lock(&self, info: &ChartInfo, old: &[u8]) -> Result<(Vec<u8>, Vec<String>)> {
        let mut vendored = Vec::new();
        for (index, declared) in info.declared.items.iter().enumerate() {
            let owner = self.concerned_owner(info, index);
            let chart = owner.filter(|chart| declared.is_met_by(&chart.identity));
            vendored.push(chart.map(|chart| chart.identity.version.clone()));
        }
        let settings = &self.update.snapshot.package.workspace.settings;
        let edit = HelmLockEdit {
            info,
            vendored: &vendored,
            url_of: &|name| auth::repository_url(settings, name),
        };
        dependency::edit_helm_lock(&edit, old, &settings.limits)
    }

    /// The same for a lock with git's conflict markers, which any two bumps cause in its digest.
    /// `None` unless both sides lead to the same versions.
    fn reconciled_helm_lock(
        &self,
        files: &Files,
        path: &TreePath,
    ) -> Option<(Vec<u8>, Vec<String>)> {
        text::merge_marker(files[path].bytes())?;
        let read_with = |lock: &[u8]| {
            let mut files = tree::from_files(files);
            files.insert(path.clone(), File::plain(lock).into());
            let info = ChartInfo::read(&files, self.folder, self.update.built.limits).ok()??;
            info.locked.is_some().then_some(info)
        };
        let mut edited = Vec::new();
        let mut versions = Vec::new();
        for side in conflict_markers::sides(files[path].bytes()) {
            let (new, unknown) = self.edited_helm_lock(&read_with(&side)?, &side).ok()?;
            let items = read_with(&new)?.locked?.items;
            versions.push(Vec::from_iter(items.into_iter().map(|item| item.version)));
            edited.push((new, unknown));
        }
        (versions[0] == versions[1]).then(|| edited.swap_remove(0))
    }
}

/// Where Helm finds the chart of `request` by the last part of its name. `None` for an `org/demo`
/// in an index, which a dependency cannot name.
fn repository_for_helm(request: &ChartRequest) -> Option<String> {
    let address = address::without_login(request.source.address());
    match (path::parent(request.chart_name()), &request.source) {
        ("", _) => Some(address.into_owned()),
        (org, Source::Registry(_)) => Some(format!("{}/{org}", address.trim_end_matches('/'))),
        _ => None,
    }
}
