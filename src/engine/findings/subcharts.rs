//! The subcharts of a vendored chart that are missing, or at another version than it declares.

use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::tree::Tree;
use crate::model::chart::subcharts::{self, Held, HeldSubchart};
use crate::model::dependency::{self, ChartInfo, Dependency, Repository};
use crate::model::layout::Subcharts;
use crate::model::manifest::{Chart, Manifest};

pub(crate) struct SubchartCheck<'a> {
    pub(crate) manifest: &'a Manifest,
    pub(crate) tree: &'a Tree,
    /// The same before the user's changes.
    pub(crate) pristine: &'a Tree,
    pub(crate) in_focus: &'a dyn Fn(&TreePath) -> bool,
    pub(crate) limits: &'a Limits,
}

impl SubchartCheck<'_> {
    pub(crate) fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for chart in &self.manifest.charts {
            let checker = ChartChecker { check: self, chart };
            checker.check_folder(chart.layout.dest.as_str(), &mut findings);
        }
        findings
    }
}

/// Looks at one entry of the manifest.
struct ChartChecker<'a> {
    check: &'a SubchartCheck<'a>,
    chart: &'a Chart,
}

impl ChartChecker<'_> {
    /// Looks at the chart in `folder`, and at its subcharts unless they are entries of their own.
    fn check_folder(&self, folder: &str, findings: &mut Vec<Finding>) {
        let SubchartCheck { tree, limits, .. } = self.check;
        let held = subcharts::held_by(tree, folder, limits);
        if let Ok(Some(info)) = ChartInfo::read(tree, folder, limits) {
            for index in 0..info.declared.items.len() {
                let finding = self.check_dependency(&info, index, &held);
                findings.extend(finding.map(|finding| finding.at(&info.declared.path)));
            }
        }
        for subchart in &held.charts {
            if self.entry_at(&subchart.place).is_none() {
                self.check_folder(subchart.place.as_str(), findings);
            }
        }
    }

    fn check_dependency(&self, info: &ChartInfo, index: usize, held: &Held) -> Option<Finding> {
        let declared = &info.declared.items[index];
        if held.meets(declared) {
            return None;
        }
        let in_focus = self.check.in_focus;
        let is_in_focus = in_focus(&self.chart.layout.dest);
        match held.namesake(declared) {
            // The unknown one may be the right version, but hardly beside an entry of the user's.
            Some(other) if held.has_unknown && self.entry_at(&other.place).is_none() => None,
            Some(other) if is_in_focus || in_focus(&other.place) => {
                Some(self.mismatch(info, index, other))
            }
            None if is_in_focus && !held.has_unknown => {
                self.missing(path::parent(info.declared.path.as_str()), declared)
            }
            _ => None,
        }
    }

    fn entry_at(&self, place: &TreePath) -> Option<&Chart> {
        let mut charts = self.check.manifest.charts.iter();
        charts.find(|chart| chart.layout.dest == *place)
    }

    fn mismatch(&self, info: &ChartInfo, index: usize, held: &HeldSubchart) -> Finding {
        let declared = &info.declared.items[index];
        let finding = dependency::mismatch(declared, &held.place, &held.identity);
        let file = self.chart.layout.upstream_name(&info.declared.path);
        let declare = format!(
            "give `{}` the transform `{{files: {file}, set: {{'dependencies[{index}].version': \
             \"{}\"}}}}`",
            self.chart.request.name, held.identity.version,
        );
        let Some(entry) = self.entry_at(&held.place) else {
            if self.is_upstreams_fault(info, declared) {
                let hint = format!("upstream published it this way; to correct it, {declare}");
                return finding.into_warning().with_hint(hint);
            }
            return finding.with_hint(format!("undo your change to the version, or {declare}"));
        };
        let upgrade = Run::Upgrade
            .arg("--chart")
            .arg(&entry.request.name)
            .arg("--to");
        let hint = match declared.exact_version() {
            Some(version) => hint!("run {}; or {}", upgrade.arg(version), declare),
            None => hint!(
                "choose one in that range with {}; or {}",
                upgrade.arg("VERSION"),
                declare
            ),
        };
        finding.with_hint(hint)
    }

    /// Offline, a transformed file may be all that is known, and upstream is then suspected.
    fn is_upstreams_fault(&self, info: &ChartInfo, declared: &Dependency) -> bool {
        let SubchartCheck {
            pristine, limits, ..
        } = self.check;
        let folder = path::parent(info.declared.path.as_str());
        if pristine
            .get(&info.declared.path)
            .is_some_and(|entry| !entry.is_known())
        {
            return true;
        }
        let Ok(Some(published)) = ChartInfo::read(pristine, folder, limits) else {
            return false;
        };
        let held = subcharts::held_by(pristine, folder, limits);
        let mut items = published.declared.items.iter();
        held.has_unknown || items.any(|item| item.label() == declared.label() && !held.meets(item))
    }

    fn missing(&self, folder: &str, declared: &Dependency) -> Option<Finding> {
        let layout = &self.chart.layout;
        let in_upstream = path::below(folder, layout.dest.as_str()).unwrap_or_default();
        if subcharts::is_left_out(layout, in_upstream, declared) {
            return None;
        }
        let name = &declared.name;
        let message = format!("the dependency `{name}` is not in this chart's charts/");
        let can_be_fetched = self.chart.request.source.serves_source_code()
            && layout.subcharts == Subcharts::AsPublished
            && declared.repository() != Repository::None;
        let hint = if can_be_fetched {
            let entry = self.chart.request.name.as_str();
            hint!(
                "give `{}` the key `subcharts: true`, and run {}",
                entry,
                Run::Update
            )
        } else {
            let place = subcharts::folder_for(folder, name);
            Hint::from(format!(
                "vendor it with an entry whose dest is {place}, or undeclare it"
            ))
        };
        let finding = Finding::new(Code::DependencyMissing, message);
        Some(finding.on_line(declared.line()).with_hint(hint))
    }
}
