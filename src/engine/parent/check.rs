//! What `check` says of the dependencies that the user's own charts declare.

use super::BuiltCharts;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{CommandLine, Hint, Run, hint};
use crate::base::tree::{self, Tree};
use crate::base::{address, text, version};
use crate::effects::auth;
use crate::engine::comparison::Comparison;
use crate::engine::helm_files::{self, ParentFiles};
use crate::model::chart::subcharts;
use crate::model::dependency::{
    self, ChartInfo, Dependency, HelmLockEdit, Repository, VendoredSubchart,
};

pub(crate) fn findings(comparison: &Comparison<'_>) -> Vec<Finding> {
    let releases = comparison.lock_entries();
    let built = BuiltCharts::of(comparison, &releases);
    if let Err(error) = built.require_identities_as_declared() {
        return vec![error.into()];
    }
    let mut findings = Vec::new();
    for folder in built.parent_folders() {
        match ParentCheck::new(comparison, &built, folder) {
            Ok(Some(check)) => findings.extend(check.findings()),
            Ok(None) => {}
            Err(error) => findings.push(not_checked(error)),
        }
    }
    findings
}

fn not_checked(error: Error) -> Finding {
    Finding {
        code: Code::NotChecked,
        ..Finding::from(error.about("the dependencies were not checked")).into_warning()
    }
}

/// One parent, with the vendored charts that Helm loads as its subcharts.
struct ParentCheck<'a> {
    comparison: &'a Comparison<'a>,
    folder: &'a str,
    stored: ParentFiles,
    info: ChartInfo,
    subcharts: Vec<VendoredSubchart>,
}

impl<'a> ParentCheck<'a> {
    /// `None` if `folder` has no chart with a list of dependencies.
    fn new(
        comparison: &'a Comparison<'a>,
        built: &BuiltCharts<'_>,
        folder: &'a str,
    ) -> Result<Option<ParentCheck<'a>>> {
        let stored = helm_files::read_through_links(&comparison.snapshot, folder)?;
        let info = ChartInfo::read(
            &tree::from_files(&stored.files),
            folder,
            comparison.limits(),
        )?;
        let mut subcharts = built.subcharts_of(folder, &Tree::new());
        subcharts.retain(|chart| built.is_loaded_by(folder, &chart.dest));
        Ok(info.map(|info| ParentCheck {
            comparison,
            folder,
            stored,
            info,
            subcharts,
        }))
    }

    fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for index in 0..self.info.declared.items.len() {
            findings.extend(self.for_dependency(index));
        }
        if self.subcharts.iter().any(|chart| self.is_in_focus(chart)) {
            findings.extend(self.broken_helm_lock());
            // What mends the others mends this too.
            if findings.is_empty() {
                findings.extend(self.stale_digest());
            }
        }
        findings.extend(self.twins());
        findings
    }

    fn is_in_focus(&self, chart: &VendoredSubchart) -> bool {
        self.comparison.in_focus(&chart.dest)
    }

    fn for_dependency(&self, index: usize) -> Option<Finding> {
        let all = &self.info.declared.items;
        let declared = &all[index];
        let Some(chart) = dependency::owner(declared, all, &self.subcharts) else {
            return self.alias_without_copy(declared);
        };
        if let Some(finding) = self.rival_copy(declared, chart) {
            return Some(finding);
        }
        if !self.is_in_focus(chart) {
            return None;
        }
        if declared.is_met_by(&chart.identity) {
            return self.stale_pin(index, chart);
        }
        let finding = dependency::mismatch(declared, &chart.dest, &chart.identity);
        let hint = self.mismatch_hint(declared, chart);
        Some(finding.at(&self.info.declared.path).with_hint(hint))
    }

    fn mismatch_hint(&self, declared: &Dependency, chart: &VendoredSubchart) -> Hint {
        let declare = self.remedy("declare the vendored one", self.info.declared.path.as_str());
        let entry = self.comparison.inputs.manifest.owner(&chart.dest);
        let takes_helms_versions = entry.is_some_and(|entry| {
            entry.from.is_none() && entry.request.source.serves_packaged_charts()
        });
        if chart.identity != chart.earlier || !takes_helms_versions || declared.version.is_none() {
            return declare;
        }
        let mut all = self.info.declared.items.iter();
        if all.any(|other| other.is_met_by(&chart.identity))
            && let Some(add) = self.add_command(declared)
        {
            return hint!("vendor a second copy with {}, or {}", add, declare);
        }
        let upgrade = Run::Upgrade
            .arg("--chart")
            .arg(&chart.entry_name)
            .arg("--to");
        let upgrade = upgrade.arg(declared.exact_version().unwrap_or("VERSION"));
        hint!(
            "vendor the declared version with {}, or {}",
            upgrade,
            declare
        )
    }

    /// Vendors a copy for the alias of `declared`.
    fn add_command(&self, declared: &Dependency) -> Option<CommandLine> {
        let add = match declared.repository() {
            Repository::Named(name) => Run::Add.arg(format!("{name}/{}", declared.name)),
            Repository::Url(url) => {
                let url = address::without_login(url);
                Run::Add.arg(&declared.name).arg("--repo").arg(url)
            }
            Repository::None | Repository::Folder(_) => return None,
        };
        let dest = subcharts::folder_for(self.folder, declared.alias.as_ref()?);
        Some(add.arg("--dest").arg(dest))
    }

    /// How to bring the parent's `file` into line, which `goal` puts into words.
    fn remedy(&self, goal: &str, file: &str) -> Hint {
        if self.stored.links.contains(file) {
            return format!("{goal} in the file that this symlink leads to").into();
        }
        hint!("{} with {}", goal, self.comparison.update_command())
    }

    /// Only other aliases are vendored. The user may mean to leave this one to Helm.
    fn alias_without_copy(&self, declared: &Dependency) -> Option<Finding> {
        let mut aliases = self.info.declared.items.iter();
        let other = aliases.find_map(|other| {
            let is_alike = other.name == declared.name && other.repository == declared.repository;
            let mut charts = self.subcharts.iter();
            charts.find(|chart| is_alike && other.is_met_by(&chart.identity))
        });
        let other = other.filter(|chart| self.is_in_focus(chart))?;
        let finding = dependency::mismatch(declared, &other.dest, &other.identity).into_warning();
        let hint = format!(
            "give `{}` an entry of its own in the manifest",
            declared.label()
        );
        Some(finding.at(&self.info.declared.path).with_hint(hint))
    }

    /// Helm takes the first copy that meets a range, and Helm 3 has no fixed order.
    fn rival_copy(&self, declared: &Dependency, chart: &VendoredSubchart) -> Option<Finding> {
        let mut others = self
            .subcharts
            .iter()
            .filter(|it| it.identity != chart.identity);
        let rival = others.find(|other| declared.is_met_by(&other.identity))?;
        let is_shown = self.is_in_focus(chart) || self.is_in_focus(rival);
        if !is_shown || !declared.is_met_by(&chart.identity) {
            return None;
        }
        let message = format!(
            "both {} and {} meet the version of `{}`, and Helm may load either",
            chart.dest,
            rival.dest,
            declared.label()
        );
        let hint = format!(
            "give it a version or range that leaves out {}",
            rival.identity.version
        );
        let finding = Finding::new(Code::DependencyMismatch, message).with_hint(hint);
        Some(
            finding
                .at(&self.info.declared.path)
                .on_line(declared.line()),
        )
    }

    /// It changes nothing until somebody runs `helm dependency build`, so it is only a warning.
    fn stale_pin(&self, index: usize, chart: &VendoredSubchart) -> Option<Finding> {
        let item = self.info.lock_item(index)?;
        let pinned = item.exact_version()?;
        let vendored = &chart.identity.version;
        if item.repository() == Repository::None || version::is_same_release(pinned, vendored) {
            return None;
        }
        let name = &item.name;
        let message = format!(
            "`{name}` is pinned at {pinned}, but {} has {vendored}",
            chart.dest
        );
        Some(self.helm_lock_warning(message)?.on_line(item.line()))
    }

    fn stale_digest(&self) -> Option<Finding> {
        let settings = &self.comparison.cx.settings;
        let lock = HelmLockEdit {
            info: &self.info,
            vendored: &[],
            url_of: &|name| auth::repository_url(settings, name),
        };
        if !lock.has_stale_digest() {
            return None;
        }
        let declarations = self.info.declared.path.name();
        self.helm_lock_warning(format!(
            "this lock is out of sync with {declarations}, so `helm dependency build` refuses it"
        ))
    }

    fn helm_lock_warning(&self, message: String) -> Option<Finding> {
        let path = &self.info.locked.as_ref()?.path;
        let finding = Finding::new(Code::DependencyMismatch, message).into_warning();
        Some(
            finding
                .at(path)
                .with_hint(self.remedy("correct it", path.as_str())),
        )
    }

    fn broken_helm_lock(&self) -> Option<Finding> {
        let fault = self.info.lock_fault.clone()?;
        let path = fault.finding().path()?;
        let Some(line) = text::merge_marker(self.stored.files.get(path)?.bytes()) else {
            return Some(not_checked(fault));
        };
        let message = "this file has git's conflict markers, so Helm cannot load the chart";
        let finding = Finding::new(Code::Conflict, message).at(path).on_line(line);
        Some(finding.with_hint(self.remedy("resolve it", path)))
    }

    /// Of two subcharts with one name and version, Helm uses the first for every alias.
    fn twins(&self) -> Vec<Finding> {
        let files_of = |chart: &VendoredSubchart| {
            let inside = tree::inside(self.comparison.expected(), chart.dest.as_str());
            Vec::from_iter(inside.map(|(path, entry)| (path.below(&chart.dest), entry)))
        };
        let mut findings = Vec::new();
        for (index, chart) in self.subcharts.iter().enumerate() {
            let mut earlier = self.subcharts[..index].iter();
            if let Some(twin) = earlier.find(|other| other.identity == chart.identity)
                && (self.is_in_focus(chart) || self.is_in_focus(twin))
                && files_of(chart) != files_of(twin)
            {
                let message = format!(
                    "{} has the same name and version but other files, and Helm loads only one of \
                     them",
                    twin.dest
                );
                let hint =
                    "make the same changes to both, or give one its own version with a transform";
                let finding = Finding::new(Code::DependencyMismatch, message).into_warning();
                findings.push(finding.at(&chart.dest).with_hint(hint));
            }
        }
        findings
    }
}
