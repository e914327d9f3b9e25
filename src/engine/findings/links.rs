//! Vendored symlinks that lead nowhere, on which Helm fails.

use crate::base::file::{Entry, Mode};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, CHART_FILE};
use crate::base::wording;
use crate::engine::comparison::Comparison;
use crate::model::chart::links::{self, LinkEnd};

pub(super) fn dangling_links(comparison: &Comparison<'_>) -> Vec<Finding> {
    let expected = comparison.expected();
    let manifest = &comparison.inputs.manifest;
    let exists = |end: &str| {
        let is_own = !TreePath::parse(end).is_ok_and(|end| manifest.manages(&end));
        expected.contains_key(end)
            || tree::inside(expected, end).next().is_some()
            || (is_own && !matches!(comparison.snapshot.kind(end), Ok(None)))
    };
    let mut findings = Vec::new();
    for (path, entry) in expected {
        let Some(link) = entry.known().filter(|file| file.mode == Mode::Symlink) else {
            continue;
        };
        let fault = match links::follow(path.as_str(), |at| expected.get(at).and_then(Entry::known))
        {
            _ if !comparison.in_focus(path) => continue,
            LinkEnd::Inside(end) if path::is_within(path.as_str(), &end) => "leads in a circle",
            LinkEnd::Inside(end) if exists(&end) => continue,
            LinkEnd::Inside(_) | LinkEnd::Outside => "leads nowhere",
            LinkEnd::Loop => "leads in a circle",
        };
        let target = wording::quote_line(link.bytes());
        let mut message = format!("this symlink to {target} {fault}");
        if path
            .folders()
            .any(|folder| expected.contains_key(path::join(folder, CHART_FILE).as_str()))
        {
            message += ", so Helm cannot load the chart";
        }
        let finding = Finding::new(Code::LinkDangling, message).at(path);
        findings.push(finding.with_hint(link_hint(comparison, path)));
    }
    findings
}

fn link_hint(comparison: &Comparison<'_>, link: &TreePath) -> Hint {
    let leave_out = "leave it out with the chart's `remove`";
    let mut upstreams = comparison.upstreams.iter();
    let Some(upstream) = upstreams.find(|upstream| upstream.has_leaving_link(link)) else {
        return leave_out.into();
    };
    let locked = &upstream.locked;
    let release = locked.pin.version.clone().or(locked.pin.commit.clone());
    let upgrade = Run::Upgrade.arg("--chart").arg(&locked.name).arg("--to");
    let upgrade = upgrade.arg(release.unwrap_or_else(|| locked.pin.label()));
    hint!(
        "if the source has its target, {} vendors that; or {}",
        upgrade,
        leave_out
    )
}
