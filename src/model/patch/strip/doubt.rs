//! Refuses a reading that fits, but that the patch's author may not have meant.
//!
//! Stripping enough of any path leads to some `README.md` or `values.yaml`, and a new file fits
//! anywhere. So what was stripped, and what was not, has to make sense too. These rules only ever
//! refuse: they never move a file, and a `strip` in the manifest overrules them.

use std::collections::{BTreeMap, BTreeSet};

use super::Resolved;
use super::scope::{Dest, Scope};
use super::spelling::{self, HELM_FOLDERS, RootKind, Spelling, is_usual_folder, parts};
use crate::base::error::{Error, Result};
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, CHART_FILE, Tree};

/// The folder in which repositories and charts keep charts.
const CHARTS: &str = "charts";

/// A list that is started for one patch would leave out the others.
pub(super) const CONFIRM: &str =
    "say so in the manifest's `patches` list, which has to name every patch";

/// Fails if the paths of `sections` leave doubt that they mean the files of `tree` that were found.
pub(in crate::model::patch) fn require_none(
    sections: &[Resolved<'_>],
    scope: &Scope<'_>,
    tree: &Tree,
) -> Result<()> {
    if scope.strip.is_some() {
        return Ok(());
    }
    let files = Spelling::all(sections, scope, tree);
    // This comes first, because no option can mend it.
    if files.iter().any(|file| file.kind != RootKind::Dest) {
        require_one_root(&files)?;
    }
    let doubts = Doubts::new(&files, scope, tree);
    for file in &files {
        doubts.check(file)?;
    }
    Ok(())
}

/// Fails if a file of the patch lies beside the folder in which the others have the chart.
fn require_one_root(files: &[Spelling<'_>]) -> Result<()> {
    let mut surest: BTreeMap<&TreePath, &Spelling<'_>> = BTreeMap::new();
    for file in files {
        let known = surest.entry(&file.dest.path).or_insert(file);
        if sureness(file) > sureness(known) {
            *known = file;
        }
    }
    for file in files {
        if let Some(sure) = surest.values().find(|sure| lies_beside(file, sure)) {
            if is_as_likely_inside(file, sure) {
                return Err(two_roots(file, sure));
            }
            return Err(outside_the_others(file, sure));
        }
    }
    Ok(())
}

/// Whether nothing shows that `file`, and not `other`, is the one that lies outside the chart.
fn is_as_likely_inside(file: &Spelling<'_>, other: &Spelling<'_>) -> bool {
    let is_less_typical = !file.is_typical_of_a_chart() && other.is_typical_of_a_chart();
    let is_above = file.is_bare() && !file.is_typical_of_a_chart();
    file.kind == other.kind && !is_less_typical && !is_above
}

fn sureness(file: &Spelling<'_>) -> (RootKind, bool, usize) {
    let is_typical = file.is_typical_of_a_chart() && !file.is_bare();
    (file.kind, is_typical, file.root().len())
}

/// Whether `file` is outside the chart, given that `sure` is inside one.
fn lies_beside(file: &Spelling<'_>, sure: &Spelling<'_>) -> bool {
    if file.is_bare() && file.is_typical_of_a_chart() && may_be_joined_to_others(sure) {
        return false;
    }
    if file.dest.path == sure.dest.path {
        return !file.agrees_with(sure);
    }
    let fits_any_chart = file.is_new || file.rest.len() == 1;
    let names_no_chart = file.is_bare() && file.kind == RootKind::Unknown;
    fits_any_chart && names_no_chart && !sure.is_bare()
}

/// Whether the diff of `file` may share a patch with one that was made inside the chart.
fn may_be_joined_to_others(file: &Spelling<'_>) -> bool {
    match file.kind {
        RootKind::Dest | RootKind::ChartName => true,
        // This is a diff of upstream's repository, whose top is not the chart's.
        RootKind::SourceFolder => false,
        RootKind::Unknown => file.is_typical_of_a_chart(),
    }
}

/// The rules for one file, with what the rest of the patch shows.
struct Doubts<'a> {
    scope: &'a Scope<'a>,
    tree: &'a Tree,
    /// The dests in which the patch finds a file that little but a chart has.
    recognised: BTreeSet<&'a TreePath>,
    /// The folders in which the patch creates a Chart.yaml.
    new_charts: BTreeSet<&'a str>,
    compares_two_copies: bool,
}

impl<'a> Doubts<'a> {
    fn new(files: &'a [Spelling<'a>], scope: &'a Scope<'a>, tree: &'a Tree) -> Doubts<'a> {
        Doubts {
            scope,
            tree,
            recognised: files
                .iter()
                .filter(|file| file.is_typical_of_a_chart())
                .map(|file| &file.dest.path)
                .collect(),
            new_charts: files
                .iter()
                .filter(|file| file.is_new && file.path.name() == CHART_FILE)
                .map(|file| path::parent(file.path.as_str()))
                .collect(),
            compares_two_copies: files.iter().any(Spelling::compares_two_copies),
        }
    }

    fn check(&self, file: &Spelling<'_>) -> Result<()> {
        match file.kind {
            RootKind::Unknown => self.check_unknown_root(file),
            RootKind::ChartName | RootKind::Dest if self.may_name_a_subfolder(file) => {
                Err(unsure_place(file))
            }
            RootKind::ChartName | RootKind::Dest | RootKind::SourceFolder => Ok(()),
        }
    }

    /// Whether the name of the chart, in the path of a new file, may be that of a folder inside it,
    /// as in `dashboards/app/x.json`.
    fn may_name_a_subfolder(&self, file: &Spelling<'_>) -> bool {
        let root = file.root();
        let is_dest = root == parts(file.dest.path.as_str());
        if !file.is_new || root.len() < 2 || is_dest || self.recognised.contains(&file.dest.path) {
            return false;
        }
        if is_usual_folder(root[0]) {
            return true;
        }
        let goes_on_as_a_chart = HELM_FOLDERS.contains(&file.rest[0]);
        let leads_to_charts = self.holds_charts(&root[..root.len() - 1])
            || root.iter().any(|part| spelling::speaks_of_charts(part));
        file.kind == RootKind::ChartName && !goes_on_as_a_chart && !leads_to_charts
    }

    fn check_unknown_root(&self, file: &Spelling<'_>) -> Result<()> {
        if self.scope.chart.is_none()
            && let Some(folder) = self.other_chart(file)
        {
            return Err(for_another_chart(file, &folder));
        }
        if let Some(folder) = self.missed_source_folder(file) {
            let why = format!("is not below `{folder}`, where the source has the chart");
            return Err(outside_the_chart(file, &why));
        }
        if self.strips_a_folder_of_the_chart(file) {
            if file.is_new {
                return Err(unsure_place(file));
            }
            let why = "seems to mean a file that is not vendored";
            return Err(outside_the_chart(file, why));
        }
        if file.is_new && !self.recognised.contains(&file.dest.path) && self.strips_too_little(file)
        {
            return Err(unsure_place(file));
        }
        Ok(())
    }

    /// The stripped folder that looks like that of some other chart, if there is one.
    fn other_chart(&self, file: &Spelling<'_>) -> Option<String> {
        let root = file.root();
        let is_listed = self
            .scope
            .dests
            .iter()
            .any(|dest| dest.path != file.dest.path && ends_at(root, dest));
        if is_listed {
            return Some(root.join("/"));
        }
        // Offline, the name may be one that cannot be read. It could when the tree was written.
        if spelling::hides_its_name(file.dest, self.tree) {
            return None;
        }
        let end = (1..root.len()).rfind(|&end| self.holds_charts(&root[..end]))?;
        if spelling::is_name_of(root[end], file.dest) || spelling::says_only_chart(root[end]) {
            return None;
        }
        Some(root[..=end].join("/"))
    }

    /// Whether `folder` is one whose folders are charts: `charts`, or the one around a dest or
    /// around a chart in its source.
    fn holds_charts(&self, folder: &[&str]) -> bool {
        let mut known = self
            .scope
            .dests
            .iter()
            .flat_map(|dest| dest.source_folder.iter().chain([&dest.path]))
            .map(|chart| parts(path::parent(chart.as_str())));
        folder.last() == Some(&CHARTS)
            || known.any(|parent| !parent.is_empty() && folder.ends_with(&parent))
    }

    /// The chart's `path`, if the name spells out some other folder in its place.
    fn missed_source_folder<'f>(&self, file: &'f Spelling<'_>) -> Option<&'f TreePath> {
        let is_vouched_for =
            self.scope.chart.is_some() && self.recognised.contains(&file.dest.path);
        if file.strip <= 1 || self.compares_two_copies || is_vouched_for {
            return None;
        }
        file.dest.source_folder.as_ref()
    }

    /// Whether the name means a file further down in the chart, and only a namesake was found.
    fn strips_a_folder_of_the_chart(&self, file: &Spelling<'_>) -> bool {
        match file.root() {
            [] | [CHARTS] => false,
            _ if file.is_bare() || self.compares_two_copies => false,
            root => is_usual_folder(root[0]) || self.ends_inside_chart(root, file.dest),
        }
    }

    /// Whether `root` ends in a folder that is, or could well be, inside the chart at `dest`.
    fn ends_inside_chart(&self, root: &[&str], dest: &Dest) -> bool {
        let name = root
            .iter()
            .rposition(|part| spelling::is_name_of(part, dest));
        let inner = &root[name.map_or(0, |index| index + 1)..];
        let Some(last) = inner.last() else {
            return false;
        };
        is_usual_folder(last)
            || self.chart_has(dest, inner)
            || self.chart_has(dest, &[CHARTS, last])
    }

    /// Whether the new file's folders in the chart look like the way to a chart.
    fn strips_too_little(&self, file: &Spelling<'_>) -> bool {
        let Some((_, folders)) = file.rest.split_last() else {
            return false;
        };
        if let Some(top) = folders.first() {
            let is_own = *top != CHARTS && self.chart_has(file.dest, &[top]);
            let has_helm_folder = folders.iter().any(|part| HELM_FOLDERS.contains(part));
            let is_source = file.dest.source_folder.is_some();
            if is_usual_folder(top) || (is_own && !has_helm_folder && !is_source) {
                return false;
            }
        }
        for end in 1..=folders.len() {
            let folder = &folders[..end];
            if self.is_subchart(file.dest, folder) {
                return false;
            }
            if !self.chart_has(file.dest, folder) && self.looks_like_a_chart(folders, end) {
                return true;
            }
        }
        // The chart has a folder with the name of its own `path`, so the name can mean either.
        let source_folder = file.dest.source_folder.as_ref();
        source_folder.is_some_and(|folder| folders.starts_with(&parts(folder.as_str())))
    }

    /// Whether the first `end` of `folders` look like the folder of a chart.
    fn looks_like_a_chart(&self, folders: &[&str], end: usize) -> bool {
        let has_a_helm_folder = folders
            .get(end)
            .is_some_and(|next| HELM_FOLDERS.contains(next));
        let folder = &folders[..end];
        has_a_helm_folder
            || (folders[end - 1] != CHARTS && spelling::speaks_of_charts(folders[end - 1]))
            || self.holds_charts(&folders[..end - 1])
            || self.scope.dests.iter().any(|dest| ends_at(folder, dest))
    }

    fn is_subchart(&self, dest: &Dest, folder: &[&str]) -> bool {
        let path = path::join(dest.path.as_str(), &folder.join("/"));
        matches!(folder, [CHARTS, _])
            && (self.chart_has(dest, folder) || self.new_charts.contains(path.as_str()))
    }

    fn chart_has(&self, dest: &Dest, folder: &[&str]) -> bool {
        let folder = path::join(dest.path.as_str(), &folder.join("/"));
        tree::inside(self.tree, &folder).next().is_some()
    }
}

/// Whether `folder` ends in the name of the chart at `dest`, or in its `path`.
fn ends_at(folder: &[&str], dest: &Dest) -> bool {
    let source_folder = dest.source_folder.as_ref();
    folder
        .last()
        .is_some_and(|last| spelling::is_name_of(last, dest))
        || source_folder.is_some_and(|source| folder.ends_with(&parts(source.as_str())))
}

fn outside_the_others(file: &Spelling<'_>, sure: &Spelling<'_>) -> Error {
    let message = format!(
        "`{}` seems to be outside the chart `{}`",
        file.name, file.dest.chart
    );
    let cause = format!(
        "it would be read as `{}`, but its path does not start like `{}`",
        file.path, sure.name
    );
    let hint = "take this file's diff out of the patch; if it is meant for the chart, give it a \
                patch of its own";
    Error::invalid(message, hint)
        .with_cause(cause)
        .on_line(file.section.line)
}

fn two_roots(file: &Spelling<'_>, other: &Spelling<'_>) -> Error {
    let message = format!(
        "either `{}` or `{}` seems to be outside the chart `{}`",
        other.name, file.name, file.dest.chart
    );
    let hint = "take that file's diff out of the patch; if both are meant for the chart, give each \
                a patch of its own";
    Error::invalid(message, hint)
        .with_cause("their paths have the chart in different folders")
        .on_line(file.section.line)
}

fn for_another_chart(file: &Spelling<'_>, folder: &str) -> Error {
    let message = format!(
        "`{}` seems to be for another chart, or for one that is gone: `{folder}`",
        file.name
    );
    let hint = format!(
        "if that chart is gone, delete the patch and any item for it in the manifest; if it is \
         for `{}`, {}",
        file.dest.chart,
        how_to_confirm(file)
    );
    refusal(file, message, hint)
}

fn outside_the_chart(file: &Spelling<'_>, why: &str) -> Error {
    let hint = format!(
        "take this file's diff out of the patch; if it is meant for the chart, {}",
        how_to_confirm(file)
    );
    refusal(file, format!("`{}` {why}", file.name), hint)
}

fn unsure_place(file: &Spelling<'_>) -> Error {
    let message = format!(
        "the paths do not show where the new file `{}` belongs",
        file.name
    );
    let otherwise = match file.other_strip() {
        Some((strip, rest)) => format!("give the `strip` {strip} there to get `{rest}`"),
        None => "give the `strip` that leaves its path in the chart".to_owned(),
    };
    let hint = format!(
        "if that is right, {}, or {otherwise}; if it is for a chart that is gone, delete the patch",
        how_to_confirm(file)
    );
    refusal(file, message, hint)
}

fn refusal(file: &Spelling<'_>, message: String, hint: String) -> Error {
    Error::invalid(message, hint)
        .with_cause(format!("it would be read as `{}`", file.path))
        .on_line(file.section.line)
}

fn how_to_confirm(file: &Spelling<'_>) -> String {
    format!(
        "{CONFIRM}: `{{file: …, chart: {}, strip: {}}}`",
        file.dest.chart,
        file.strip_to_chart()
    )
}
