//! Which vendored chart a declared dependency stands for. Helm goes by name and version alone,
//! which is no help just when the version is wrong.

use super::{Dependency, Identity};
use crate::base::finding::{Code, Finding};
use crate::base::path::TreePath;

/// A chart of the manifest that a parent may declare.
#[derive(Clone, Debug)]
pub(crate) struct VendoredSubchart {
    pub(crate) dest: TreePath,
    /// Its name in the manifest.
    pub(crate) entry_name: String,
    /// As it is built.
    pub(crate) identity: Identity,
    /// What the parent is likely to declare still: the chart before the present command or, where
    /// that is not known, as it was published.
    pub(crate) earlier: Identity,
}

impl VendoredSubchart {
    fn is_named_by_alias_of(&self, dependency: &Dependency) -> bool {
        let Some(alias) = &dependency.alias else {
            return false;
        };
        self.entry_name == *alias || self.dest.name() == alias
    }

    fn is_claimed_by(&self, dependency: &Dependency) -> bool {
        self.is_named_by_alias_of(dependency) || dependency.is_met_by(&self.identity)
    }
}

/// The one of `subcharts` that `dependency`, which is among `all`, is for.
pub(crate) fn owner<'s>(
    dependency: &Dependency,
    all: &[Dependency],
    subcharts: &'s [VendoredSubchart],
) -> Option<&'s VendoredSubchart> {
    let certain = certain_owner(dependency, all, subcharts);
    certain.or_else(|| shared_copy(dependency, all, subcharts))
}

/// The same, but never a chart that only other dependencies agree with.
pub(crate) fn certain_owner<'s>(
    dependency: &Dependency,
    all: &[Dependency],
    subcharts: &'s [VendoredSubchart],
) -> Option<&'s VendoredSubchart> {
    let namesakes = namesakes(dependency, all, subcharts);
    if let Some(named) = namesakes
        .iter()
        .find(|it| it.is_named_by_alias_of(dependency))
    {
        return Some(named);
    }
    if let Some(fitting) = namesakes
        .iter()
        .find(|it| dependency.is_met_by(&it.identity))
    {
        return Some(fitting);
    }
    if let Some(moved) = namesakes
        .iter()
        .find(|it| dependency.is_met_by(&it.earlier))
    {
        return Some(moved);
    }
    let is_claimed = |chart: &VendoredSubchart| all.iter().any(|it| chart.is_claimed_by(it));
    namesakes.into_iter().find(|chart| !is_claimed(chart))
}

/// The copy that serves the other aliases of `dependency`, unless it is one alias's own. From
/// another repository, `dependency` may be a chart that `helm dependency build` is to fetch.
fn shared_copy<'s>(
    dependency: &Dependency,
    all: &[Dependency],
    subcharts: &'s [VendoredSubchart],
) -> Option<&'s VendoredSubchart> {
    let mut copies = namesakes(dependency, all, subcharts);
    copies.retain(|chart| !all.iter().any(|other| chart.is_named_by_alias_of(other)));
    let mut aliases = Vec::from_iter(all);
    aliases.retain(|other| other.repository == dependency.repository);
    let mut copies = copies.into_iter();
    copies.find(|chart| aliases.iter().any(|other| other.is_met_by(&chart.identity)))
}

/// The charts that have the name of `dependency`; or else those that had it, and are not declared
/// under their new one.
fn namesakes<'s>(
    dependency: &Dependency,
    all: &[Dependency],
    subcharts: &'s [VendoredSubchart],
) -> Vec<&'s VendoredSubchart> {
    let mut namesakes = Vec::from_iter(subcharts);
    namesakes.retain(|chart| chart.identity.name == dependency.name);
    if !namesakes.is_empty() {
        return namesakes;
    }
    let mut renamed = Vec::from_iter(subcharts);
    renamed.retain(|chart| {
        let is_declared = all.iter().any(|other| other.name == chart.identity.name);
        chart.earlier.name == dependency.name && !is_declared
    });
    renamed
}

/// For the `chart` at `place`, which does not meet `declared`. The caller names the file.
pub(crate) fn mismatch(declared: &Dependency, place: &TreePath, chart: &Identity) -> Finding {
    let name = &declared.name;
    let mut message = match &declared.version {
        _ if *name != chart.name => {
            format!(
                "`{name}` is declared, but {place} is built as `{}`",
                chart.name
            )
        }
        Some(version) => format!(
            "`{name}` is declared as {version}, but {place} has {}",
            chart.version
        ),
        None => format!("`{name}` is declared with no version"),
    };
    if let Some(alias) = &declared.alias {
        message += &format!(", so Helm drops the alias `{alias}`, with its values and condition");
    }
    Finding::new(Code::DependencyMismatch, message).on_line(declared.line())
}
